//! Opening and closing.

use std::path::PathBuf;
use std::sync::Arc;

use chunkvault::Options;
use pyo3::prelude::*;

use crate::closing::Opened;
use crate::failure::{Outcome, choose};
use crate::fields::Scope;
use crate::jobs::watch;
use crate::reader::{Reader, Snapshot, Source};
use crate::transaction::Transaction;
use crate::values::{Intent, Value, intent_of};

/// An open world. Use it in a `with` block, or close it, so that a failure to save is raised.
#[pyclass(frozen, extends = Reader, module = "chunkvault")]
pub struct Store {
    pub opened: Arc<Opened>,
}

impl Store {
    pub fn writer(&self) -> Outcome<&chunkvault::Store> {
        self.opened.writer()
    }

    fn new(py: Python<'_>, store: chunkvault::Store) -> Outcome<Py<Self>> {
        let reader = PyClassInitializer::from(Reader(Source::Latest(store.clone())));
        let own = Self { opened: Opened::new(py, store)? };
        Ok(Py::new(py, reader.add_subclass(own))?)
    }
}

impl Drop for Store {
    fn drop(&mut self) {
        self.opened.abandon();
    }
}

#[pymethods]
impl Store {
    /// Opens a store. "read_only" follows a live writer, and "scratch" never saves its own commits.
    #[staticmethod]
    #[pyo3(signature = (path, mode = "write", *, create = true, memory_budget = None, exclusive = false,
        pass_host_flags = false, game_version = None, auto_compact = true, progress = None))]
    #[allow(clippy::too_many_arguments, reason = "they are keywords")]
    fn open(
        py: Python<'_>,
        path: PathBuf,
        mode: &str,
        create: bool,
        memory_budget: Option<usize>,
        exclusive: bool,
        pass_host_flags: bool,
        game_version: Option<u32>,
        auto_compact: bool,
        progress: Option<Value>,
    ) -> Outcome<Py<Self>> {
        let new = Options::new;
        let modes =
            [("write", new()), ("read_only", new().read_only()), ("scratch", new().scratch())];
        let options = choose("mode", mode, &modes)?.create(create).exclusive(exclusive);
        let options = memory_budget.into_iter().fold(options, Options::memory_budget);
        let options = game_version
            .into_iter()
            .fold(options.auto_compact(auto_compact), Options::game_version);
        let options = if pass_host_flags { options.pass_host_flags() } else { options };
        Self::new(py, watch(py, progress, |job| options.job(job).open(path))?)
    }

    /// A store that lives in memory alone, for tests.
    #[staticmethod]
    fn in_memory(py: Python<'_>) -> Outcome<Py<Self>> {
        Self::new(py, chunkvault::Store::in_memory()?)
    }

    /// Saves what is pending, and lets go of the file. In a forked child it does nothing.
    fn close(&self, py: Python<'_>) -> Outcome {
        if !self.opened.is_inherited() {
            self.writer()?;
        }
        self.opened.close(py)
    }

    fn __enter__(own: Py<Self>) -> Py<Self> {
        own
    }

    #[pyo3(signature = (*_exception))]
    fn __exit__(&self, py: Python<'_>, _exception: Value) -> Outcome {
        self.close(py)
    }

    /// Waits until every commit so far is in the store's file.
    fn flush(&self, py: Python<'_>) -> Outcome {
        Ok(py.detach(|| self.opened.store.flush())?)
    }

    fn snapshot(&self, py: Python<'_>) -> Outcome<Py<Snapshot>> {
        Snapshot::new(py, self.opened.store.snapshot()?)
    }

    /// The scope with this key, made if need be. "" is the public scope.
    #[pyo3(signature = (key = ""))]
    fn scope(&self, py: Python<'_>, key: &str) -> Outcome<Scope> {
        if let Some(found) = py.detach(|| self.opened.store.snapshot()?.find_scope(key))? {
            return Ok(Scope(found));
        }
        let store = self.writer()?;
        Ok(Scope(py.detach(|| store.scope(key))?))
    }

    /// A transaction, for a `with` block. It commits at the block's end, and an exception undoes it.
    #[pyo3(signature = (intent = None))]
    fn write(own: Py<Self>, intent: Option<Intent>) -> Outcome<Transaction> {
        let opened = own.get().opened.clone();
        Ok(Transaction::new(own.into_any(), opened, intent_of(intent)?))
    }
}
