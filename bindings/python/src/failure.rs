//! An exception for each kind of error.

use pyo3::prelude::*;

pub enum Failure {
    Store(chunkvault::Error),
    Python(PyErr),
}

pub type Outcome<T = ()> = Result<T, Failure>;

impl From<chunkvault::Error> for Failure {
    fn from(error: chunkvault::Error) -> Self {
        Self::Store(error)
    }
}

impl From<PyErr> for Failure {
    fn from(error: PyErr) -> Self {
        Self::Python(error)
    }
}

impl From<Failure> for PyErr {
    fn from(failure: Failure) -> Self {
        match failure {
            Failure::Store(error) => exception(&format!("{:?}", error.kind()), error.to_string()),
            Failure::Python(error) => error,
        }
    }
}

fn exception(kind: &str, message: String) -> PyErr {
    let made = Python::attach(|py| {
        py.import("chunkvault._errors")?
            .call_method1("of_kind", (kind, message))
            .map(PyErr::from_value)
    });
    made.unwrap_or_else(|error| error)
}

pub fn invalid(message: impl Into<String>) -> Failure {
    exception("InvalidInput", message.into()).into()
}

pub fn closed(what: &str) -> Failure {
    exception("Closed", format!("the {what} is closed")).into()
}

/// The value that one of a few words stands for.
pub fn choose<T: Clone>(name: &str, given: &str, choices: &[(&str, T)]) -> Outcome<T> {
    let found = choices.iter().find(|(word, _)| *word == given);
    found.map(|(_, value)| value.clone()).ok_or_else(|| {
        let words: Vec<_> = choices.iter().map(|(word, _)| *word).collect();
        invalid(format!("`{name}` is \"{given}\", and must be one of: {}", words.join(", ")))
    })
}
