//! A transaction as a `with` block. Rust's lives within one call of a closure, so a thread stays in
//! that call for as long as the block lasts, and does what the block asks.

use std::sync::mpsc::{Receiver, RecvTimeoutError, Sender, channel};
use std::thread::{ThreadId, current};

use chunkvault::{Commit, Error, Intent};
use parking_lot::Mutex;
use pyo3::prelude::*;

use crate::failure::{Outcome, closed, invalid};
use crate::jobs::PATIENCE;
use crate::store::Store;
use crate::values::{Value, tuple};

enum Request {
    Do(Box<dyn FnOnce(&mut chunkvault::Transaction<'_>) + Send>),
    Commit,
}

enum Stage {
    New(Intent),
    /// Dropping it undoes the transaction.
    Open {
        requests: Sender<Request>,
        end: Receiver<chunkvault::Result<Commit>>,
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
    store: Py<Store>,
    stage: Mutex<Stage>,
}

/// `None` if the other side has gone.
fn receive<T: Send>(py: Python<'_>, from: &mut Receiver<T>) -> Outcome<Option<T>> {
    loop {
        let from = &mut *from;
        match py.detach(move || from.recv_timeout(PATIENCE)) {
            Err(RecvTimeoutError::Timeout) => py.check_signals()?,
            received => return Ok(received.ok()),
        }
    }
}

fn not_open() -> crate::failure::Failure {
    invalid("a transaction can be used only within its `with` block, and only once")
}

impl Transaction {
    pub fn new(store: Py<Store>, intent: Intent) -> Self {
        Self { store, stage: Stage::New(intent).into() }
    }

    pub fn run<T: Send + 'static>(
        &self,
        py: Python<'_>,
        work: impl FnOnce(&mut chunkvault::Transaction<'_>) -> chunkvault::Result<T> + Send + 'static,
    ) -> Outcome<T> {
        self.store.get().opened.refuse_child()?;
        let (answer, mut answered) = channel();
        let request = Request::Do(Box::new(move |tx| _ = answer.send(work(tx))));
        let is_sent = matches!(&*self.stage.lock(), Stage::Open { requests, .. } if requests.send(request).is_ok());
        let answer = if is_sent { receive(py, &mut answered)? } else { None };
        let is_closing = self.store.get().opened.is_closing();
        Ok(answer.ok_or_else(|| if is_closing { closed("store") } else { not_open() })??)
    }
}

#[pymethods]
impl Transaction {
    fn __enter__<'py>(own: Bound<'py, Self>) -> Outcome<Bound<'py, Self>> {
        let (this, py) = (own.get(), own.py());
        let store = this.store.get().writer()?.clone();
        let opened = this.store.get().opened.clone();
        let intent = match &*this.stage.lock() {
            Stage::New(intent) => Some(intent.clone()),
            _ => None,
        };
        let intent = intent.ok_or_else(not_open)?;
        let ((requests, requested), (ending, mut end), (beginning, mut begun)) =
            (channel(), channel(), channel());
        std::thread::spawn(move || {
            let serve = move |tx: &mut chunkvault::Transaction<'_>| {
                _ = beginning.send(());
                while !opened.is_closing() {
                    match requested.recv_timeout(PATIENCE) {
                        Ok(Request::Do(work)) => work(tx),
                        Ok(Request::Commit) => return Ok(()),
                        Err(RecvTimeoutError::Timeout) => {}
                        Err(RecvTimeoutError::Disconnected) => break,
                    }
                }
                Err(Error::aborted("the block did not reach its end"))
            };
            _ = ending.send(store.write_as(&intent, serve));
        });
        if receive(py, &mut begun)?.is_none() {
            receive(py, &mut end)?.transpose()?;
            return Err(not_open());
        }
        this.store.get().in_transaction.lock().insert(current().id());
        *this.stage.lock() = Stage::Open { requests, end, owner: current().id() };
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
        let opened = &self.store.get().opened;
        if opened.is_inherited() {
            // Its channels lead to a thread of the parent's, which may have held their locks.
            std::mem::forget(stage);
            return if kind.is_none() { opened.refuse_child() } else { Ok(()) };
        }
        let Stage::Open { requests, end, owner } = stage else { return Err(not_open()) };
        self.store.get().in_transaction.lock().remove(&owner);
        if kind.is_none() {
            _ = requests.send(Request::Commit);
        }
        drop(requests);
        // Ctrl-C waits here, so that the caller can know whether it committed.
        let ended = py.detach(move || end.recv());
        if kind.is_none() {
            let commit = match ended.map_err(|_| not_open())? {
                Err(_) if opened.is_closing() => return Err(closed("store")),
                outcome => outcome?,
            };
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
        if self.store.get().opened.is_inherited() {
            std::mem::forget(stage);
        } else if let Stage::Open { owner, .. } = stage {
            self.store.get().in_transaction.lock().remove(&owner);
        }
    }
}
