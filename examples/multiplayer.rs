//! A server and three clients on loopback. The players dig and pour water, one of them reconnects, and
//! then the world is restored from a backup. At the end each client must have just what the server has.
//!
//! `cargo run --example multiplayer`. It works in a temporary folder.

use std::collections::BTreeMap;
use std::io::{self, BufReader, BufWriter, Read, Write};
use std::net::{SocketAddr, TcpListener, TcpStream};
use std::path::Path;
use std::thread::{self, JoinHandle};

use chunkvault::boxes::{Sight, VoxelCursor};
use chunkvault::maintenance::{Packing, backup};
use chunkvault::streaming::ClientWorld;
use chunkvault::{
    Area, Brush, Channel, ChannelKind, Coord, Intent, Job, Page, Record, Result, Scope, Store,
    View, ViewEvent, ViewPlan, VoxelBox, WireParts, split_voxel,
};

const AIR: u16 = 0;
const WATER: u16 = 9;
const ROCKS: [u16; 4] = [1200, 1200, 1201, 3];
const RADIUS: u32 = 2;

// A message is its length in four bytes, one of these, and a body.
const HELLO: u8 = 0;
const DELTA: u8 = 1;
const ENTITY: u8 = 2;
const ENTITY_LEFT: u8 = 3;

fn send(socket: &mut impl Write, kind: u8, body: &[u8]) -> io::Result<()> {
    socket.write_all(&[&(body.len() as u32).to_le_bytes()[..], &[kind], body].concat())
}

/// `None` once the other side has hung up.
fn receive(socket: &mut impl Read) -> io::Result<Option<(u8, Vec<u8>)>> {
    let (mut head, mut body) = ([0; 5], Vec::new());
    match socket.read_exact(&mut head) {
        Err(error) if error.kind() == io::ErrorKind::UnexpectedEof => return Ok(None),
        outcome => outcome?,
    }
    let [length @ .., kind] = head;
    socket.take(u32::from_le_bytes(length).into()).read_to_end(&mut body)?;
    Ok(Some((kind, body)))
}

/// What a player's machine has. It needs no store.
#[derive(Default)]
struct Client {
    world: ClientWorld,
    entities: BTreeMap<String, String>,
}

impl Client {
    /// Plays until the server hangs up.
    fn connect(mut self, server: SocketAddr) -> JoinHandle<Result<Self>> {
        thread::spawn(move || {
            let mut socket = BufReader::new(TcpStream::connect(server)?);
            send(socket.get_mut(), HELLO, &self.world.holdings())?;
            self.entities.clear();
            while let Some((kind, body)) = receive(&mut socket)? {
                if kind == DELTA {
                    self.world.apply(&body)?;
                    continue;
                }
                let text = String::from_utf8_lossy(&body);
                match text.split_once(' ') {
                    Some((key, position)) => self.entities.insert(key.into(), position.into()),
                    None => self.entities.remove(&*text),
                };
            }
            Ok(self)
        })
    }
}

struct Player {
    key: String,
    position: [f64; 3],
    view: View,
    socket: BufWriter<TcpStream>,
    /// The thread that stands in for the player's machine.
    client: JoinHandle<Result<Client>>,
}

struct Server {
    store: Store,
    world: Scope,
    light: Channel<u8>,
    ticks: Channel<u32>,
    cursor: VoxelCursor,
    listener: TcpListener,
    players: BTreeMap<u64, Player>,
    sent_bytes: usize,
}

fn chunk_of(position: [f64; 3]) -> Result<Coord> {
    Ok(split_voxel(position.map(|axis| axis.floor() as i64))?.0)
}

fn terrain([x, y, z]: Coord) -> Page {
    Page::from_types(&std::array::from_fn(|index| {
        let [dx, dy, dz] = [index % 16, index / 16 % 16, index / 256].map(|axis| axis as i32);
        let [x, y, z] = [16 * x + dx, 16 * y + dy, 16 * z + dz];
        let is_ground = y < 4 + (x / 5 + z / 7).rem_euclid(4);
        if is_ground { ROCKS[(x / 3 + y / 2 + z / 4).rem_euclid(4) as usize] } else { AIR }
    }))
}

impl Server {
    fn open(path: &Path) -> Result<Self> {
        let store = Store::open(path)?;
        let world = store.scope("")?;
        let channels = store.write(|tx| {
            let light = tx.declare_channel(&world, "light", ChannelKind::Derived, 0_u8)?;
            Ok((light, tx.declare_channel(&world, "ticks", ChannelKind::Derived, 0_u32)?))
        })?;
        let ((light, ticks), cursor) = (channels.into_value(), store.cursor(&world)?);
        let listener = TcpListener::bind("127.0.0.1:0")?;
        Ok(Self {
            store,
            world,
            light,
            ticks,
            cursor,
            listener,
            players: BTreeMap::new(),
            sent_bytes: 0,
        })
    }

    fn join(&mut self, id: u64, client: Client) -> Result<()> {
        let client = client.connect(self.listener.local_addr()?);
        let (mut socket, key) = (self.listener.accept()?.0, format!("player:{id}"));
        let saved = self.store.snapshot()?.record_position(&key)?;
        let position = saved.map_or([0.5, 12.0, 9.0 * id as f64], |(_, position)| position);
        self.store
            .write(|tx| tx.move_record(&Record::new(&*key, "Player"), &self.world, position))?;

        // The view holds the ticks too, but the client is sent only types and light.
        let plan = ViewPlan::new(&self.world, chunk_of(position)?, RADIUS).channel(&self.ticks);
        let mut view =
            self.store.view(plan.watch_records().deltas(WireParts::new().channel(&self.light)))?;
        let (_, holdings) = receive(&mut socket)?.unwrap_or_default();
        view.client_has(&holdings)?;
        self.players
            .insert(id, Player { key, position, view, socket: BufWriter::new(socket), client });

        let before = self.sent_bytes;
        self.tell_players()?;
        println!("player {id} joins, and is sent {} bytes", self.sent_bytes - before);
        Ok(())
    }

    fn play(&mut self, times: std::ops::Range<u32>, heading: f64) -> Result<()> {
        for now in times {
            self.move_players(now, heading)?;
            self.let_water_flow(now)?;
            self.tell_players()?;
        }
        Ok(())
    }

    /// Each walks on unless something is in the way, and now and then digs or pours where it looks.
    fn move_players(&mut self, now: u32, heading: f64) -> Result<()> {
        let Self { store, world, light, ticks, cursor, players, .. } = self;
        let is_solid = |kind| kind != AIR && kind != WATER;
        for (&id, player) in players {
            let [x, y, z] = player.position;
            if cursor
                .obstacle([x + heading, y, z], [x + heading + 0.6, y + 1.8, z + 0.6], is_solid)?
                .is_none()
            {
                player.position[0] += heading;
            }
            player.view.move_to(chunk_of(player.position)?);
            let hit = cursor.ray(player.position, [heading, -2.0, 0.3], 20.0, is_solid)?;
            let aim = hit.filter(|hit| matches!(hit.sight, Sight::Type(_))).map(|hit| hit.at);
            store.write_as(&Intent::edit().actor(id), |tx| {
                match (aim, now % 8) {
                    (Some(at), 0) => {
                        tx.fill(world, Brush::sphere(at, 3), AIR)?;
                        tx.fill(light, Brush::sphere(at, 3), 12)?;
                    }
                    (Some([x, y, z]), 1) => {
                        tx.set_voxel(world, [x, y + 4, z], WATER)?;
                        tx.schedule_ticks(ticks, [([x, y + 4, z], now + 1)])?;
                    }
                    _ => {}
                }
                tx.set_record_position(&player.key, world, player.position)
            })?;
        }
        Ok(())
    }

    /// Water whose tick is due runs down into air.
    fn let_water_flow(&mut self, now: u32) -> Result<()> {
        let Self { store, world, ticks, cursor, players, .. } = self;
        let flow = store.write_as(&Intent::edit().recorded(false), |tx| {
            let mut flooded = Vec::new();
            for player in players.values() {
                let due = tx.take_due_ticks(
                    ticks,
                    Area::around(chunk_of(player.position)?, 1),
                    now,
                    5000,
                )?;
                let below = due.iter().map(|tick| [tick.at[0], tick.at[1] - 1, tick.at[2]]);
                flooded.extend(below.filter(|&at| cursor.get(at) == Sight::Type(AIR)));
            }
            tx.set_voxels(world, flooded.iter().map(|&at| (at, WATER)))?;
            tx.schedule_ticks(ticks, flooded.iter().map(|&at| (at, now + 2)))
        });
        flow.map(drop)
    }

    /// Passes on the news of each view, until none has any.
    fn tell_players(&mut self) -> Result<()> {
        let mut has_news = true;
        while std::mem::take(&mut has_news) {
            for Player { view, socket, .. } in self.players.values_mut() {
                view.wait(); // a game would go on with its tick
                while let Some(event) = view.poll()? {
                    has_news = true;
                    match event {
                        ViewEvent::Ungenerated(at) => {
                            self.store.write_as(&Intent::generated(), |tx| {
                                tx.generate_page(&self.world, at, terrain(at))
                            })?;
                        }
                        ViewEvent::Delta(delta) => {
                            self.sent_bytes += delta.bytes().len();
                            send(socket, DELTA, delta.bytes())?;
                        }
                        ViewEvent::RecordEntered(seen)
                        | ViewEvent::RecordMoved(seen)
                        | ViewEvent::RecordChanged(seen) => send(
                            socket,
                            ENTITY,
                            format!("{} {:?}", seen.key, seen.position()).as_bytes(),
                        )?,
                        ViewEvent::RecordLeft(seen) => {
                            send(socket, ENTITY_LEFT, seen.key.as_bytes())?
                        }
                        _ => {}
                    }
                }
                socket.flush()?;
            }
        }
        Ok(())
    }

    /// Hangs up, and checks the client against the store.
    fn part_with(&mut self, id: u64) -> Result<Client> {
        let Player { position, socket, client, .. } =
            self.players.remove(&id).expect("it has joined");
        drop(socket);
        let client = client.join().expect("it does not panic")?;
        let (snapshot, area) = (self.store.snapshot()?, Area::around(chunk_of(position)?, RADIUS));

        assert_eq!(client.world.chunks().count(), (2 * RADIUS as usize + 1).pow(3));
        for chunk in client.world.chunks() {
            let (mut seen, mut types, mut light) = ([0; 4096], [0; 4096], [0; 4096]);
            chunk.resolved_types(&mut seen);
            let gaps = snapshot.read_box(&self.world, VoxelBox::of_chunk(chunk.at), &mut types)?;
            _ = snapshot.read_box(&self.light, VoxelBox::of_chunk(chunk.at), &mut light)?;
            assert!(area.contains(chunk.at) && gaps.absent().is_empty());
            assert!(
                seen == types && chunk.channel("light") == Some(&light),
                "{:?} differs",
                chunk.at
            );
        }
        let mut entities = BTreeMap::new();
        for record in snapshot.records_in_area(&self.world, area) {
            let key = record?.key;
            entities
                .extend(snapshot.record_position(&key)?.map(|(_, at)| (key, format!("{at:?}"))));
        }
        assert_eq!(client.entities, entities);
        println!(
            "player {id} leaves with the server's voxels, light and {} entities",
            entities.len()
        );
        Ok(client)
    }
}

fn main() -> Result<()> {
    let folder = tempfile::tempdir()?;
    let (live, saved) = (folder.path().join("world.vault"), folder.path().join("backup.vault"));
    let mut server = Server::open(&live)?;
    (0..3).try_for_each(|id| server.join(id, Client::default()))?;
    server.play(0..30, 1.0)?;
    backup(&server.store.snapshot()?, &saved, Packing::Unchanged, &Job::new())?;

    println!("\nOne player loses the connection for a while.");
    let away = server.part_with(0)?;
    server.play(30..40, 1.0)?;
    server.join(0, away)?;
    server.play(40..50, 1.0)?;

    println!("\nThe world goes back to the backup, and its revisions repeat with other edits.");
    let clients = (0..3).map(|id| server.part_with(id)).collect::<Result<Vec<_>>>()?;
    server.store.close()?;
    let mut server = Server::open(&saved)?;
    (0..).zip(clients).try_for_each(|(id, client)| server.join(id, client))?;
    server.play(30..60, -1.0)?;
    (0..3).try_for_each(|id| server.part_with(id).map(drop))?;
    server.store.close()
}
