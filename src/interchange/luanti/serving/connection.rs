//! One client's conversation.

use std::io::{Read, Write};
use std::sync::Arc;

use foldhash::{HashMap, HashSet};
use pgwire::messages::data::{FieldDescription, NoData, ParameterDescription, RowDescription};
use pgwire::messages::extendedquery::{
    Bind, BindComplete, CloseComplete, ParseComplete, TARGET_TYPE_BYTE_STATEMENT,
};
use pgwire::messages::response::{
    CommandComplete, GssEncResponse, ReadyForQuery, SslResponse, TransactionStatus,
};
use pgwire::messages::startup::{Authentication, NegotiateProtocolVersion, ParameterStatus};
use pgwire::messages::{
    PgWireFrontendMessage as Incoming, ProtocolVersion, SslNegotiationMetaMessage as Negotiation,
};

use super::blocks_out::BlocksOut;
use super::messages::Messages;
use super::save::{LiveMap, Save};
use super::statements::Statement;
use crate::Coord;
use crate::error::{Error, Result};

/// From 9.5 on, the server writes a block in one statement.
const SERVER_VERSION: &str = "15.0";
const MAX_STATEMENTS: usize = 64;
const BINARY: i16 = 1;

/// Returns whether the client may go on. `password` is `None` where the socket itself keeps others out.
pub(super) fn log_in<S: Read + Write>(
    messages: &mut Messages<S>,
    password: Option<&str>,
) -> Result<bool> {
    let startup = loop {
        match messages.receive()? {
            Some(Incoming::SslNegotiation(Negotiation::PostgresSsl(_))) => {
                messages.send(SslResponse::Refuse)?
            }
            Some(Incoming::SslNegotiation(Negotiation::PostgresGss(_))) => {
                messages.send(GssEncResponse::Refuse)?
            }
            Some(Incoming::SslNegotiation(Negotiation::None)) => {
                messages.context.awaiting_frontend_ssl = false
            }
            Some(Incoming::Startup(startup)) => break startup,
            _ => return Ok(false),
        }
    };
    messages.context.awaiting_frontend_startup = false;
    if startup.protocol_number_minor > 0 {
        messages
            .send(NegotiateProtocolVersion::new(ProtocolVersion::PROTOCOL3_0.into(), Vec::new()))?;
    }
    if let Some(password) = password {
        messages.send(Authentication::CleartextPassword)?;
        let Some(Incoming::PasswordMessageFamily(given)) = messages.receive()? else {
            return Ok(false);
        };
        // Digests compare in constant time.
        let digest = |text: &str| blake3::hash(text.as_bytes());
        if !given.into_password().is_ok_and(|given| digest(&given.password) == digest(password)) {
            return Err(Error::invalid("the password is wrong"));
        }
    }
    messages.is_trusted = true;
    messages.send(Authentication::Ok)?;
    for (name, value) in [("server_version", SERVER_VERSION), ("client_encoding", "UTF8")] {
        messages.send(ParameterStatus::new(name.into(), value.into()))?;
    }
    messages.send(ReadyForQuery::new(TransactionStatus::Idle)).map(|()| true)
}

enum Saving {
    No,
    Yes(Box<Save>),
    /// A part of it has failed, so the rest must not be saved.
    Failed,
}

/// A statement with its arguments.
#[derive(Default)]
struct Call {
    at: Coord,
    block: bytes::Bytes,
    wants_binary: bool,
}

pub(super) struct Connection<'a, S> {
    messages: &'a mut Messages<S>,
    map: &'a Arc<LiveMap>,
    blocks: BlocksOut,
    statements: HashMap<Option<String>, Statement>,
    bound: Option<(Statement, Call)>,
    saving: Saving,
    has_just_read: bool,
}

impl<'a, S: Read + Write> Connection<'a, S> {
    /// Until the client hangs up. A save that has not ended by then leaves no trace.
    pub fn serve(messages: &'a mut Messages<S>, map: &'a Arc<LiveMap>) -> Result<()> {
        let (blocks, statements) = (BlocksOut::new(&map.store)?, HashMap::default());
        let mut own = Self {
            messages,
            map,
            blocks,
            statements,
            bound: None,
            saving: Saving::No,
            has_just_read: false,
        };
        let mut is_skipping = false;
        while let Some(message) = own.messages.receive()? {
            let ends_a_request = matches!(message, Incoming::Sync(_) | Incoming::Query(_));
            if matches!(message, Incoming::Terminate(_)) {
                break;
            }
            // After an error, all up to the end of the request is passed over.
            if !is_skipping && let Err(error) = own.answer(message) {
                log::error!("{}: {error}", map.folder.display());
                own.messages.send_error("ERROR", &error)?;
                own.saving =
                    if matches!(own.saving, Saving::No) { Saving::No } else { Saving::Failed };
                is_skipping = true;
            }
            if ends_a_request {
                is_skipping = false;
                own.messages.send(ReadyForQuery::new(match own.saving {
                    Saving::No => TransactionStatus::Idle,
                    Saving::Yes(_) => TransactionStatus::Transaction,
                    Saving::Failed => TransactionStatus::Error,
                }))?;
                if std::mem::take(&mut own.has_just_read) {
                    own.messages.flush()?;
                    own.blocks.read_ahead();
                }
            }
        }
        Ok(())
    }

    fn answer(&mut self, message: Incoming) -> Result<()> {
        let unbound = || Error::invalid("no statement is bound");
        match message {
            Incoming::Query(query) => {
                let statement = Statement::recognise(&query.query)?;
                if !statement.parameters().is_empty() {
                    return Err(Error::invalid("the statement needs its parameters"));
                }
                if !statement.columns().is_empty() {
                    self.describe(statement, false)?;
                }
                self.run(statement, &Call::default())
            }
            Incoming::Parse(_) if self.statements.len() >= MAX_STATEMENTS => {
                Err(Error::invalid("too many statements are prepared"))
            }
            Incoming::Parse(parse) => {
                self.statements.insert(parse.name, Statement::recognise(&parse.query)?);
                self.messages.send(ParseComplete::new())
            }
            Incoming::Bind(bind) => {
                let statement = self.prepared(&bind.statement_name)?;
                self.bound = Some((statement, call_of(statement, bind)?));
                self.messages.send(BindComplete::new())
            }
            Incoming::Describe(asked) if asked.target_type == TARGET_TYPE_BYTE_STATEMENT => {
                let statement = self.prepared(&asked.name)?;
                self.messages.send(ParameterDescription::new(statement.parameters().into()))?;
                self.describe(statement, false)
            }
            Incoming::Describe(_) => {
                let (statement, call) = self.bound.as_ref().ok_or_else(unbound)?;
                self.describe(*statement, call.wants_binary)
            }
            Incoming::Execute(_) => {
                let (statement, call) = self.bound.take().ok_or_else(unbound)?;
                self.run(statement, &call)
            }
            Incoming::Close(close) => {
                if close.target_type == TARGET_TYPE_BYTE_STATEMENT {
                    self.statements.remove(&close.name);
                }
                self.messages.send(CloseComplete::new())
            }
            Incoming::Sync(_) | Incoming::Flush(_) => Ok(()),
            _ => Err(Error::invalid("a Luanti server's map needs no such message")),
        }
    }

    fn prepared(&self, name: &Option<String>) -> Result<Statement> {
        self.statements
            .get(name)
            .copied()
            .ok_or_else(|| Error::invalid("no statement of that name is prepared"))
    }

    fn describe(&mut self, statement: Statement, is_binary: bool) -> Result<()> {
        let field = |&(name, kind): &(&str, u32)| {
            FieldDescription::new(name.into(), 0, 0, kind, -1, -1, is_binary.into())
        };
        match statement.columns() {
            [] => self.messages.send(NoData::new()),
            columns => self.messages.send(RowDescription::new(columns.iter().map(field).collect())),
        }
    }

    fn run(&mut self, statement: Statement, call: &Call) -> Result<()> {
        let tag = match (statement, &mut self.saving) {
            (Statement::Rollback, saving) => {
                *saving = Saving::No;
                "ROLLBACK".into()
            }
            (Statement::Commit, saving) => match std::mem::replace(saving, Saving::No) {
                Saving::No => "COMMIT".into(),
                Saving::Yes(save) => save.commit().map(|()| "COMMIT".into())?,
                Saving::Failed => {
                    return Err(Error::invalid(
                        "a part of the save has failed, so none of it is saved",
                    ));
                }
            },
            (_, Saving::Failed) => {
                return Err(Error::invalid("a part of this save has failed; end it"));
            }
            (Statement::Begin, Saving::Yes(_)) => "BEGIN".into(),
            (Statement::Begin, saving) => {
                *saving = Saving::Yes(Save::new(self.map).into());
                "BEGIN".into()
            }
            (Statement::FindTable, _) => {
                self.messages.send_row(&[b"blocks"]).map(|()| "SELECT 1".into())?
            }
            (Statement::Read, _) => format!("SELECT {}", self.read(call)?),
            (Statement::List, _) => format!("SELECT {}", self.list(call.wants_binary)?),
            (Statement::Write, _) => {
                self.put(call.at, Some(&call.block)).map(|()| "INSERT 0 1".into())?
            }
            (Statement::Delete, _) => self.put(call.at, None).map(|()| "DELETE 1".into())?,
        };
        self.messages.send(CommandComplete::new(tag))
    }

    fn put(&mut self, at: Coord, block: Option<&[u8]>) -> Result<()> {
        if let Saving::Yes(save) = &mut self.saving {
            return save.put(at, block);
        }
        let mut save = Save::new(self.map);
        save.put(at, block).and_then(|()| save.commit())
    }

    fn read(&mut self, call: &Call) -> Result<usize> {
        self.has_just_read = true;
        let unsaved =
            if let Saving::Yes(save) = &mut self.saving { save.spool.find(call.at)? } else { None };
        let Some(block) =
            unsaved.map_or_else(|| self.blocks.read(call.at), |(_, block)| Ok(block))?
        else {
            return Ok(0);
        };
        let value =
            if call.wants_binary { block } else { format!("\\x{}", hex::encode(block)).into() };
        self.messages.send_row(&[&value]).map(|()| 1)
    }

    fn list(&mut self, is_binary: bool) -> Result<usize> {
        let (messages, mut count) = (&mut *self.messages, 0);
        let mut send = |at: Coord| {
            let [x, y, z] = at.map(|axis| {
                if is_binary { axis.to_be_bytes().into() } else { axis.to_string().into_bytes() }
            });
            count += 1;
            messages.send_row(&[&x, &y, &z])
        };
        let mut unsaved = HashSet::default();
        if let Saving::Yes(save) = &mut self.saving {
            unsaved.extend(save.spool.places());
            for &at in &unsaved {
                save.spool.find(at)?.and_then(|(_, block)| block).map_or(Ok(()), |_| send(at))?;
            }
        }
        self.blocks.each_place(|at| if unsaved.contains(&at) { Ok(()) } else { send(at) })?;
        Ok(count)
    }
}

fn call_of(statement: Statement, bind: Bind) -> Result<Call> {
    let wants_binary = bind.result_column_format_codes.first() == Some(&BINARY);
    let formats = &bind.parameter_format_codes;
    let values: Option<Vec<_>> = bind.parameters.into_iter().collect();
    let values = values.filter(|values| values.len() == statement.parameters().len());
    let values = values.ok_or_else(|| Error::invalid("the statement has other parameters"))?;
    let mut call = Call { wants_binary, ..Call::default() };
    for (index, value) in values.into_iter().enumerate() {
        if formats.get(index).or(formats.first()) != Some(&BINARY) {
            return Err(Error::invalid("parameters must be binary, as a Luanti server sends them"));
        }
        let Some(axis) = call.at.get_mut(index) else {
            crate::limits::check_limit!(MAX_LUANTI_BLOCK_BYTES, "the block", value.len())?;
            call.block = value;
            continue;
        };
        let number = <[u8; 4]>::try_from(&*value).ok().map(i32::from_be_bytes);
        *axis = number
            .filter(|&number| i16::try_from(number).is_ok())
            .ok_or_else(|| Error::invalid("no block has that coordinate"))?;
    }
    Ok(call)
}
