//! Where the server reaches us, and nobody else can: a socket in a private folder, or else loopback with a password.

use std::io;
use std::net::Shutdown;
#[cfg(not(unix))]
use std::net::{TcpListener as Socket, TcpStream as Stream};
#[cfg(unix)]
use std::os::unix::net::{UnixListener as Socket, UnixStream as Stream};
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread::{self, JoinHandle};
use std::time::Duration;

use tempfile::TempDir;

use super::connection::{Connection, log_in};
use super::messages::Messages;
use super::save::LiveMap;
use super::world_settings::MARK;
use crate::background::contain;
use crate::error::{Error, ErrorKind, Result};
use crate::interchange::luanti::database::private_folder;

/// The server needs one. Past this, the oldest that has not logged in makes way.
const MAX_CONNECTIONS: usize = 16;
const LOG_IN_PATIENCE: Duration = Duration::from_secs(10);

pub(super) struct Listener {
    /// For `pgsql_connection`. It has no secret.
    pub address: String,
    socket: Arc<Socket>,
    is_stopped: Arc<AtomicBool>,
    thread: Option<JoinHandle<()>>,
    _folder: TempDir,
}

struct Client {
    stream: Stream,
    has_logged_in: Arc<AtomicBool>,
    thread: JoinHandle<()>,
}

fn quoted(path: &Path) -> Result<String> {
    let text = path.to_str().filter(|text| !text.contains(['\n', '\r', ',']));
    let text = text.ok_or_else(|| {
        Error::invalid("the folder for temporary files has a name that the server cannot take")
    })?;
    Ok(format!("'{}'", text.replace('\\', "\\\\").replace('\'', "\\'")))
}

/// The socket, what the server needs to know, and any password.
#[cfg(unix)]
fn bind(folder: &Path) -> Result<(Socket, String, Option<String>)> {
    let socket = Socket::bind(folder.join(".s.PGSQL.5432"))
        .map_err(|error| Error::from(error).within(folder.display()))?;
    Ok((socket, format!("host={} port=5432", quoted(folder)?), None))
}

#[cfg(not(unix))]
fn bind(folder: &Path) -> Result<(Socket, String, Option<String>)> {
    let (socket, file) = (Socket::bind("127.0.0.1:0")?, folder.join("password"));
    let password = hex::encode(crate::format::meta::random_bytes::<24>()?);
    std::fs::write(&file, format!("*:*:*:*:{password}\n"))?;
    let address =
        format!("host=127.0.0.1 port={} passfile={}", socket.local_addr()?.port(), quoted(&file)?);
    Ok((socket, address, Some(password)))
}

fn knock(socket: &Socket) -> io::Result<Stream> {
    #[cfg(unix)]
    return Stream::connect_addr(&socket.local_addr()?);
    #[cfg(not(unix))]
    Stream::connect(socket.local_addr()?)
}

impl Listener {
    pub fn start(map: Arc<LiveMap>) -> Result<Self> {
        let folder = private_folder()?;
        let (socket, place, password) = bind(folder.path())?;
        let (socket, is_stopped) = (Arc::new(socket), Arc::<AtomicBool>::default());
        let (own, stops, password) = (socket.clone(), is_stopped.clone(), password.map(Arc::from));
        let thread = thread::Builder::new().name("chunkvault-luanti".into()).spawn(move || {
            let mut clients = Vec::new();
            for stream in own.incoming().take_while(|_| !stops.load(Ordering::SeqCst)) {
                if let Err(error) =
                    stream.and_then(|stream| admit(stream, &mut clients, &map, password.clone()))
                {
                    log::error!("{}: a connection failed: {error}", map.folder.display());
                    thread::sleep(Duration::from_millis(10));
                }
            }
            clients.into_iter().for_each(Client::end);
        })?;
        let address = format!("{place} user=luanti dbname=map sslmode=disable {MARK}");
        Ok(Self { address, socket, is_stopped, thread: Some(thread), _folder: folder })
    }
}

impl Client {
    fn end(self) {
        let _ = self.stream.shutdown(Shutdown::Both);
        let _ = self.thread.join();
    }
}

fn admit(
    stream: Stream,
    clients: &mut Vec<Client>,
    map: &Arc<LiveMap>,
    password: Option<Arc<str>>,
) -> io::Result<()> {
    clients.retain(|client| !client.thread.is_finished());
    if clients.len() >= MAX_CONNECTIONS {
        let stranger =
            clients.iter().position(|client| !client.has_logged_in.load(Ordering::Relaxed));
        clients.remove(stranger.ok_or_else(|| io::Error::other("there are too many"))?).end();
    }
    #[cfg(not(unix))]
    stream.set_nodelay(true)?;
    let (own, map, has_logged_in) =
        (stream.try_clone()?, map.clone(), Arc::<AtomicBool>::default());
    let noted = has_logged_in.clone();
    let thread = thread::Builder::new().name("chunkvault-luanti-map".into()).spawn(move || {
        let mut messages = Messages::new(&own);
        let outcome = contain(|| {
            own.set_read_timeout(Some(LOG_IN_PATIENCE))?;
            if !log_in(&mut messages, password.as_deref())? {
                return Ok(());
            }
            noted.store(true, Ordering::Relaxed);
            own.set_read_timeout(None)?;
            Connection::serve(&mut messages, &map)
        });
        // A failure of the socket itself is the other side's going away.
        if let Some(error) = outcome.err().filter(|error| error.kind() != ErrorKind::Io) {
            log::warn!("{}: a connection is closed: {error}", map.folder.display());
            let _ = messages.send_error("FATAL", &error);
        }
        let _ = messages.flush();
        let _ = own.shutdown(Shutdown::Both);
    })?;
    clients.push(Client { stream, has_logged_in, thread });
    Ok(())
}

impl Drop for Listener {
    fn drop(&mut self) {
        self.is_stopped.store(true, Ordering::SeqCst);
        // Someone may have cleared the folder for temporary files. The thread then ends with the process.
        if let Some(thread) = self.thread.take().filter(|_| knock(&self.socket).is_ok()) {
            let _ = thread.join();
        }
    }
}
