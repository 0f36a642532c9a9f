//! Closes the stores that a program leaves open. Python frees nothing that a daemon thread can reach.

use std::collections::HashSet;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread::{ThreadId, current};

use parking_lot::Mutex;
use pyo3::prelude::*;

use crate::failure::{Outcome, invalid};

/// It is locked only with the GIL, so no fork and no end of a thread leaves it locked.
static OPEN: Mutex<Vec<Arc<Opened>>> = Mutex::new(Vec::new());

/// A store, from its opening to its closing.
pub struct Opened {
    pub store: chunkvault::Store,
    process: u32,
    is_closing: AtomicBool,
    /// The threads that are within a transaction's block. The library cannot tell for long
    /// work, which runs on another.
    pub in_transaction: Mutex<HashSet<ThreadId>>,
}

impl Opened {
    pub fn new(py: Python<'_>, store: chunkvault::Store) -> Outcome<Arc<Self>> {
        py.import("chunkvault._exit")?
            .call_method1("watch_worker", (wrap_pyfunction!(close_all, py)?,))?;
        let own = Arc::new(Self {
            store,
            process: std::process::id(),
            is_closing: false.into(),
            in_transaction: Mutex::default(),
        });
        OPEN.lock().push(own.clone());
        Ok(own)
    }

    /// Whether this process was forked from the one that opened it, and so has none of its threads.
    pub fn is_inherited(&self) -> bool {
        self.process != std::process::id()
    }

    /// Fails as the library does in a child, for the calls that would not reach the library.
    pub fn refuse_child(&self) -> Outcome {
        if self.is_inherited() {
            self.store.snapshot()?;
        }
        Ok(())
    }

    /// For a call that takes its turn among the transactions.
    pub fn writer(&self) -> Outcome<&chunkvault::Store> {
        self.refuse_child()?;
        let is_inside = self.in_transaction.lock().contains(&current().id());
        match is_inside {
            true => Err(invalid("this cannot be done inside a transaction; use the transaction")),
            false => Ok(&self.store),
        }
    }

    /// Tells a transaction that is still open to give up.
    pub fn is_closing(&self) -> bool {
        self.is_closing.load(Ordering::Relaxed)
    }

    /// Returns whether it was still on the list.
    fn strike_off(self: &Arc<Self>) -> bool {
        OPEN.lock().extract_if(.., |other| Arc::ptr_eq(self, other)).count() > 0
    }

    fn close_here(&self) -> chunkvault::Result<()> {
        if self.is_inherited() {
            return Ok(());
        }
        self.is_closing.store(true, Ordering::Relaxed);
        self.store.clone().close()
    }

    pub fn close(self: &Arc<Self>, py: Python<'_>) -> Outcome {
        // It stays listed meanwhile, so that the end of the program waits for a daemon thread's close.
        let outcome = py.detach(|| self.close_here());
        self.strike_off();
        Ok(outcome?)
    }

    /// For a store that nobody can reach any more.
    pub fn abandon(self: &Arc<Self>) {
        if self.strike_off() {
            self.close_or_complain();
        }
    }

    fn close_or_complain(&self) {
        if let Err(error) = self.close_here() {
            use std::io::Write;
            _ = writeln!(
                std::io::stderr(),
                "chunkvault: a store was left open, and closing it failed: {error}"
            );
        }
    }
}

#[pyfunction]
fn close_all() {
    let mut open = std::mem::take(&mut *OPEN.lock());
    open.retain(|opened| !opened.is_inherited());
    if open.is_empty() {
        return;
    }
    // This thread may have left a transaction's block unfinished, and may not close a store from within.
    std::thread::scope(|threads| {
        _ = threads.spawn(|| open.iter().for_each(|opened| opened.close_or_complain()))
    });
}

/// Has the stores closed after all Python code, so that any `atexit` handler can still use them.
pub fn close_all_at_exit(py: Python<'_>) -> PyResult<()> {
    extern "C" fn hook() {
        close_all();
    }
    // SAFETY: the GIL is held, and the hook calls nothing of Python's.
    if unsafe { pyo3::ffi::Py_AtExit(Some(hook)) } != 0 {
        // Python has room for only 32 such hooks.
        py.import("atexit")?.call_method1("register", (wrap_pyfunction!(close_all, py)?,))?;
    }
    Ok(())
}
