//! Output that stops waiting for a reader who has stalled.
//!
//! While a command holds a snapshot, a server beside it cannot reuse space, and its file grows. So
//! a thread does the writing, and once that has taken too long the rest goes to a temporary file.

use std::cell::RefCell;
use std::fs::File;
use std::io::{self, Read, Seek, Write};
use std::rc::Rc;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::time::{Duration, Instant};

/// How long a reader may keep the command waiting, in all.
const PATIENCE: Duration = Duration::from_secs(2);
/// So much of each wait is not counted, so that a reader who keeps up costs no temporary file.
const ORDINARY_WAIT: Duration = Duration::from_millis(10);
const PIECE_BYTES: u64 = 1 << 16;

type Open = Box<dyn FnOnce() -> io::Result<Box<dyn Write>> + Send>;
/// The thread's ends of the two channels.
type Ends = (Receiver<Vec<u8>>, Sender<io::Result<()>>);

/// Clones write to the same output. [`drain`](Self::drain) it at the end.
#[derive(Clone)]
pub struct Spool(Rc<RefCell<State>>);

struct State {
    /// What the thread starts with, until it has started.
    unstarted: Option<(Open, Ends)>,
    pieces: Sender<Vec<u8>>,
    answers: Receiver<io::Result<()>>,
    is_answer_due: bool,
    /// `None` once there is no choice but to wait.
    patience: Option<Duration>,
    is_stalled: bool,
    rest: Option<File>,
}

impl Spool {
    pub fn new(open: impl FnOnce() -> io::Result<Box<dyn Write>> + Send + 'static) -> Self {
        let ((pieces, to_write), (to_answer, answers)) = (mpsc::channel(), mpsc::channel());
        Self(Rc::new(RefCell::new(State {
            unstarted: Some((Box::new(open), (to_write, to_answer))),
            pieces,
            answers,
            is_answer_due: false,
            patience: Some(PATIENCE),
            is_stalled: false,
            rest: None,
        })))
    }

    /// Opens the output now, instead of with the first write.
    pub fn open(&self) -> io::Result<()> {
        self.0.borrow_mut().send(Vec::new())
    }

    pub fn is_stalled(&self) -> bool {
        self.0.borrow().is_stalled
    }

    /// Puts aside all that is written from now on.
    pub fn stall(&self) {
        self.0.borrow_mut().is_stalled = true;
    }

    /// Waits until the reader has everything.
    pub fn drain(&self) -> io::Result<()> {
        self.0.borrow_mut().drain()
    }
}

impl Write for Spool {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let state = &mut *self.0.borrow_mut();
        if state.is_stalled {
            // A reader who has left meanwhile ends the command.
            state.await_answer(Duration::ZERO)?;
            match state.put_aside(bytes) {
                Ok(written) => return Ok(written),
                Err(error) => crate::text::warn(format_args!(
                    "warning: the output is not being read, and a temporary file cannot take it ({error}); a server's file grows while this waits"
                )),
            }
            state.drain()?;
        }
        state.send(bytes.into()).map(|()| bytes.len())
    }

    /// Each write is flushed, unless it is put aside.
    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl State {
    fn send(&mut self, piece: Vec<u8>) -> io::Result<()> {
        if let Some((open, (pieces, answers))) = self.unstarted.take() {
            std::thread::Builder::new().spawn(move || {
                if let Err(error) = write_pieces(open, &pieces, &answers) {
                    let _ = answers.send(Err(error));
                }
            })?;
        }
        // If the thread has ended, its answer says why.
        let _ = self.pieces.send(piece);
        self.is_answer_due = true;
        let Some(patience) = self.patience else { return self.await_answer(Duration::MAX) };
        let started = Instant::now();
        self.await_answer(patience + ORDINARY_WAIT)?;
        let lost = started.elapsed().saturating_sub(ORDINARY_WAIT);
        (self.patience, self.is_stalled) =
            (Some(patience.saturating_sub(lost)), self.is_answer_due);
        Ok(())
    }

    fn await_answer(&mut self, timeout: Duration) -> io::Result<()> {
        if !self.is_answer_due {
            return Ok(());
        }
        let answer = match self.answers.recv_timeout(timeout) {
            Ok(answer) => answer,
            Err(RecvTimeoutError::Timeout) => return Ok(()),
            // The failure that ended the thread has been reported.
            Err(RecvTimeoutError::Disconnected) => Err(io::ErrorKind::BrokenPipe.into()),
        };
        self.is_answer_due = false;
        answer
    }

    fn put_aside(&mut self, bytes: &[u8]) -> io::Result<usize> {
        match &mut self.rest {
            Some(file) => file.write(bytes),
            none => none.insert(tempfile::tempfile()?).write(bytes),
        }
    }

    fn drain(&mut self) -> io::Result<()> {
        (self.patience, self.is_stalled) = (None, false);
        let rest = self.rest.take();
        self.await_answer(Duration::MAX)?;
        let Some(mut rest) = rest else { return Ok(()) };
        rest.rewind()?;
        loop {
            let mut piece = Vec::new();
            if (&rest).take(PIECE_BYTES).read_to_end(&mut piece)? == 0 {
                return Ok(());
            }
            self.send(piece)?;
        }
    }
}

fn write_pieces(
    open: Open,
    pieces: &Receiver<Vec<u8>>,
    answers: &Sender<io::Result<()>>,
) -> io::Result<()> {
    let mut out = open()?;
    for piece in pieces {
        out.write_all(&piece)?;
        out.flush()?;
        let _ = answers.send(Ok(()));
    }
    Ok(())
}
