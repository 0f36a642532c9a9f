//! What a Luanti server says to PostgreSQL, byte by byte.

use std::io::{Read, Write};
use std::os::unix::net::UnixStream;
use std::path::Path;

const STATEMENTS: [(&str, &str); 4] = [
    (
        "read",
        "SELECT data FROM blocks WHERE posX = $1::int4 AND posY = $2::int4 AND posZ = $3::int4",
    ),
    (
        "write",
        "INSERT INTO blocks (posX, posY, posZ, data) VALUES ($1::int4, $2::int4, $3::int4, $4::bytea) \
         ON CONFLICT ON CONSTRAINT blocks_pkey DO UPDATE SET data = $4::bytea",
    ),
    ("delete", "DELETE FROM blocks WHERE posX = $1::int4 AND posY = $2::int4 AND posZ = $3::int4"),
    ("list", "SELECT posX, posY, posZ FROM blocks"),
];

pub fn message(kind: u8, body: &[u8]) -> Vec<u8> {
    [&[kind], &(body.len() as u32 + 4).to_be_bytes()[..], body].concat()
}

pub fn startup() -> Vec<u8> {
    message(0, b"\0\x03\0\0user\0luanti\0\0")[1..].into()
}

pub fn preparation() -> Vec<u8> {
    let parse = |(name, text)| message(b'P', format!("{name}\0{text}\0\0\0").as_bytes());
    [STATEMENTS.map(parse).concat(), message(b'S', b"")].concat()
}

pub fn query(text: &str) -> Vec<u8> {
    message(b'Q', format!("{text}\0").as_bytes())
}

pub fn call(name: &str, at: &[i32], block: Option<&[u8]>) -> Vec<u8> {
    let values = Vec::from_iter(
        at.iter().map(|axis| axis.to_be_bytes().to_vec()).chain(block.map(Vec::from)),
    );
    let mut bind =
        [format!("\0{name}\0").as_bytes(), &[0, 1, 0, 1, 0, values.len() as u8]].concat();
    values
        .iter()
        .for_each(|value| bind.extend([&(value.len() as u32).to_be_bytes(), &value[..]].concat()));
    bind.extend([0, 1, 0, u8::from(name != "list")]);
    [message(b'B', &bind), message(b'D', b"P\0"), message(b'E', &[0; 5]), message(b'S', b"")]
        .concat()
}

pub type Rows = Vec<Vec<Vec<u8>>>;

/// Reads up to the end of one answer. The error is the server's, or that it has hung up.
pub fn answer(from: &mut impl Read) -> Result<Rows, String> {
    let mut outcome = Ok(Vec::new());
    loop {
        let mut head = [0; 5];
        if from.read_exact(&mut head).is_err() {
            return outcome.and(Err("it has hung up".into()));
        }
        let mut body = vec![0; u32::from_be_bytes(head[1..].try_into().unwrap()) as usize - 4];
        from.read_exact(&mut body).unwrap();
        match head[0] {
            b'Z' => return outcome,
            b'E' => outcome = Err(String::from_utf8_lossy(&body).into()),
            b'D' => {
                let (mut rest, mut row) = (&body[2..], Vec::new());
                while let Some((length, after)) = rest.split_first_chunk() {
                    let value;
                    (value, rest) = after.split_at(u32::from_be_bytes(*length) as usize);
                    row.push(value.to_vec());
                }
                outcome.as_mut().unwrap().push(row);
            }
            _ => {}
        }
    }
}

pub struct Client(pub UnixStream);

impl Client {
    /// The folder that a world's settings name.
    pub fn host(world: &Path) -> Option<String> {
        let settings = std::fs::read_to_string(world.join("world.mt")).ok()?;
        Some(settings.split_once("host='")?.1.split_once('\'')?.0.into())
    }

    pub fn connect(world: &Path) -> Self {
        let mut client = Self(
            UnixStream::connect(Path::new(&Self::host(world).unwrap()).join(".s.PGSQL.5432"))
                .unwrap(),
        );
        client.ask(&startup()).unwrap();
        assert_eq!(
            client
                .ask(&query("SELECT relname FROM pg_class WHERE relname='blocks';"))
                .unwrap()
                .len(),
            1
        );
        client.ask(&preparation()).unwrap();
        client
    }

    pub fn ask(&mut self, bytes: &[u8]) -> Result<Rows, String> {
        self.0.write_all(bytes).map_err(|error| error.to_string())?;
        answer(&mut self.0)
    }

    pub fn read(&mut self, at: [i32; 3]) -> Option<Vec<u8>> {
        self.ask(&call("read", &at, None)).unwrap().pop().map(|mut row| row.remove(0))
    }

    pub fn write(&mut self, at: [i32; 3], block: &[u8]) {
        self.ask(&call("write", &at, Some(block))).unwrap();
    }

    pub fn save(&mut self, blocks: &[([i32; 3], Vec<u8>)]) {
        self.ask(&query("BEGIN;")).unwrap();
        blocks.iter().for_each(|(at, block)| self.write(*at, block));
        self.ask(&query("COMMIT;")).unwrap();
    }

    pub fn list(&mut self) -> Vec<String> {
        let rows = self.ask(&call("list", &[], None)).unwrap();
        let mut places =
            Vec::from_iter(rows.iter().map(|row| String::from_utf8(row.join(&b',')).unwrap()));
        places.sort();
        places
    }
}
