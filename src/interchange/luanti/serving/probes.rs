//! For the tests and the fuzzer.

use std::io::{self, Read, Write};
use std::sync::Arc;

use super::blocks_in::furnish;
use super::connection::{Connection, log_in};
use super::messages::Messages;
use super::save::LiveMap;
use crate::{Result, Store};

struct Script<'a> {
    said: &'a [u8],
    answers: Vec<u8>,
}

impl Read for Script<'_> {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        self.said.read(out)
    }
}

impl Write for Script<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.answers.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// Serves a client that says this and hangs up. Returns what it is answered.
pub(crate) fn converse(
    store: &Store,
    said: &[u8],
    password: Option<&str>,
    most_blocks: usize,
) -> Result<Vec<u8>> {
    furnish(store)?;
    let mut map = LiveMap::new(store, std::env::temp_dir())?;
    map.most_blocks = most_blocks;
    map.finish_large_save()?;
    let mut script = Script { said, answers: Vec::new() };
    let mut messages = Messages::new(&mut script);
    if log_in(&mut messages, password)? {
        Connection::serve(&mut messages, &Arc::new(map))?;
    }
    messages.flush().map(|()| script.answers)
}
