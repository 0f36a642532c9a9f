//! PostgreSQL's messages on a stream. `pgwire` has their bytes.

use std::io::{Read, Write};

use bytes::{BufMut, BytesMut};
use pgwire::messages::data::DataRow;
use pgwire::messages::response::ErrorResponse;
use pgwire::messages::{DecodeContext, Message, PgWireFrontendMessage};

use crate::error::{Error, ErrorKind, Result};
use crate::limits::MAX_LUANTI_BLOCK_BYTES;

const READ_BYTES: usize = 16 << 10;
const FLUSH_BYTES: usize = 64 << 10;
/// For all but a block.
const MAX_SMALL_BYTES: usize = 8 << 10;
const BIND: u8 = b'B';

pub(super) struct Messages<S> {
    stream: S,
    pub context: DecodeContext,
    /// Only one who has logged in may send a block.
    pub is_trusted: bool,
    input: BytesMut,
    output: BytesMut,
    scratch: Box<[u8]>,
}

fn ill_formed(error: impl std::fmt::Display) -> Error {
    Error::invalid(format_args!("a message is not well formed: {error}"))
}

impl<S: Read + Write> Messages<S> {
    pub fn new(stream: S) -> Self {
        let (context, input, output) = Default::default();
        Self {
            stream,
            context,
            is_trusted: false,
            input,
            output,
            scratch: vec![0; READ_BYTES].into(),
        }
    }

    /// `None` once the other side has hung up. What is due is sent before it waits.
    pub fn receive(&mut self) -> Result<Option<PgWireFrontendMessage>> {
        loop {
            self.check_length()?;
            if let Some(message) =
                PgWireFrontendMessage::decode(&mut self.input, &self.context).map_err(ill_formed)?
            {
                return Ok(Some(message));
            }
            self.flush()?;
            match self.stream.read(&mut self.scratch) {
                Ok(0) => return Ok(None),
                Ok(count) => self.input.extend_from_slice(&self.scratch[..count]),
                Err(error) if error.kind() == std::io::ErrorKind::Interrupted => {}
                Err(error) => return Err(error.into()),
            }
        }
    }

    /// Refuses a message by its first bytes, before the rest has come.
    fn check_length(&self) -> Result<()> {
        let has_kind = !self.context.awaiting_frontend_startup;
        let Some(length) = self.input.get(usize::from(has_kind)..).and_then(<[u8]>::first_chunk)
        else {
            return Ok(());
        };
        let may_have_a_block = self.is_trusted && self.input[0] == BIND;
        let most = MAX_SMALL_BYTES + if may_have_a_block { MAX_LUANTI_BLOCK_BYTES } else { 0 };
        match u32::from_be_bytes(*length) as usize {
            length if length > most => Err(Error::new(
                ErrorKind::OverLimit,
                format_args!("a message of {length} bytes is longer than {most}"),
            )),
            _ => Ok(()),
        }
    }

    pub fn send(&mut self, message: impl Message) -> Result<()> {
        message.encode(&mut self.output).map_err(Error::invalid)?;
        if self.output.len() < FLUSH_BYTES { Ok(()) } else { self.flush() }
    }

    pub fn send_row(&mut self, values: &[&[u8]]) -> Result<()> {
        let mut row = BytesMut::with_capacity(values.iter().map(|value| 4 + value.len()).sum());
        for value in values {
            row.put_u32(value.len() as u32);
            row.put_slice(value);
        }
        self.send(DataRow::new(row, values.len() as i16))
    }

    pub fn send_error(&mut self, severity: &str, error: &Error) -> Result<()> {
        let code = match error.kind() {
            ErrorKind::InvalidInput => "0A000",
            ErrorKind::OverLimit => "54000",
            ErrorKind::DiskFull => "53100",
            ErrorKind::Damaged => "XX001",
            _ => "58000",
        };
        let text = format!("chunkvault: {error}").replace('\0', "");
        let fields = [
            (b'S', severity),
            (b'V', severity),
            (b'C', code),
            (b'M', &text[..text.floor_char_boundary(2000)]),
        ];
        self.send(ErrorResponse::new(fields.map(|(kind, value)| (kind, value.into())).into()))
    }

    pub fn flush(&mut self) -> Result<()> {
        let outcome = self.stream.write_all(&self.output);
        self.output.clear();
        Ok(outcome?)
    }
}
