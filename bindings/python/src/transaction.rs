//! A transaction as a `with` block.

use std::sync::Arc;
use std::thread::{ThreadId, current};

use chunkvault::{ErrorKind, Intent};
use parking_lot::Mutex;
use pyo3::prelude::*;

use crate::closing::Opened;
use crate::failure::{Outcome, closed, invalid};
use crate::jobs::PATIENCE;
use crate::values::{Value, tuple};

enum Stage {
    New(Intent),
    /// Dropping it undoes the transaction.
    Open {
        tx: Box<chunkvault::Transaction<'static>>,
        owner: ThreadId,
    },
    Ended(Option<Receipt>),
}

/// The key of a scope, and a cell of it.
type Skipped = (String, (i32, i32, i32));

struct Receipt {
    revision: Option<u64>,
    skipped: Vec<Skipped>,
}

/// The reads and writes of one `with store.write()` block. After a ConflictError or a FencedError it may
/// go on; after any other error of the store's it cannot commit.
#[pyclass(frozen, module = "chunkvault")]
pub struct Transaction {
    /// The store closes when its last reference goes.
    _store: Py<PyAny>,
    opened: Arc<Opened>,
    stage: Mutex<Stage>,
}

fn not_open() -> crate::failure::Failure {
    invalid("a transaction can be used only within its `with` block, and only once")
}

impl Transaction {
    pub fn new(store: Py<PyAny>, opened: Arc<Opened>, intent: Intent) -> Self {
        Self { _store: store, opened, stage: Stage::New(intent).into() }
    }

    /// Other threads run meanwhile.
    pub fn run<T: Send>(
        &self,
        py: Python<'_>,
        work: impl FnOnce(&mut chunkvault::Transaction<'_>) -> chunkvault::Result<T> + Send,
    ) -> Outcome<T> {
        let opened = &self.opened;
        opened.refuse_child()?;
        let answer = py.detach(|| match &mut *self.stage.lock() {
            Stage::Open { tx, .. } if !opened.is_closing() => Some(work(tx)),
            _ => None,
        });
        Ok(answer
            .ok_or_else(|| if opened.is_closing() { closed("store") } else { not_open() })??)
    }
}

#[pymethods]
impl Transaction {
    fn __enter__<'py>(own: Bound<'py, Self>) -> Outcome<Bound<'py, Self>> {
        let (this, py) = (own.get(), own.py());
        let store = this.opened.writer()?.clone();
        let intent = match &*this.stage.lock() {
            Stage::New(intent) => Some(intent.clone()),
            _ => None,
        };
        let intent = intent.ok_or_else(not_open)?;
        let tx = loop {
            match py.detach(|| store.try_begin(&intent, PATIENCE)) {
                Err(error) if error.kind() == ErrorKind::Busy => py.check_signals()?,
                begun => break begun?.into(),
            }
        };
        this.opened.in_transaction.lock().insert(current().id());
        *this.stage.lock() = Stage::Open { tx, owner: current().id() };
        Ok(own)
    }

    #[pyo3(signature = (kind, _exception, _traceback, /))]
    fn __exit__(
        &self,
        py: Python<'_>,
        kind: Option<Value>,
        _exception: Value,
        _traceback: Value,
    ) -> Outcome {
        let stage = std::mem::replace(&mut *self.stage.lock(), Stage::Ended(None));
        let opened = &self.opened;
        if opened.is_inherited() {
            // What it holds is the parent's.
            std::mem::forget(stage);
            return if kind.is_none() { opened.refuse_child() } else { Ok(()) };
        }
        let Stage::Open { tx, owner } = stage else { return Err(not_open()) };
        self.opened.in_transaction.lock().remove(&owner);
        if kind.is_none() {
            let commit = py.detach(move || tx.commit())?;
            let revision = commit.changed().then(|| commit.revision());
            let skipped = commit
                .skipped()
                .iter()
                .map(|(scope, at)| (scope.key().into(), tuple(*at)))
                .collect();
            *self.stage.lock() = Stage::Ended(Some(Receipt { revision, skipped }));
        }
        Ok(())
    }

    /// After the block, the revision of its commit. None if it changed nothing, or did not commit.
    #[getter]
    fn revision(&self) -> Option<u64> {
        match &*self.stage.lock() {
            Stage::Ended(Some(receipt)) => receipt.revision,
            _ => None,
        }
    }

    /// The cells that its brushes have left out, wholly or in part, each as a scope's key and a coordinate.
    #[getter]
    fn skipped(&self, py: Python<'_>) -> Outcome<Vec<Skipped>> {
        if let Stage::Ended(Some(receipt)) = &*self.stage.lock() {
            return Ok(receipt.skipped.clone());
        }
        self.run(py, |tx| {
            Ok(tx.skipped().map(|(scope, at)| (scope.key().into(), tuple(at))).collect())
        })
    }
}

impl Drop for Transaction {
    fn drop(&mut self) {
        let stage = std::mem::replace(self.stage.get_mut(), Stage::Ended(None));
        if self.opened.is_inherited() {
            std::mem::forget(stage);
        } else if let Stage::Open { owner, .. } = stage {
            self.opened.in_transaction.lock().remove(&owner);
        }
    }
}
