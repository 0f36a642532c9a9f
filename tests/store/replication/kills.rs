//! Real processes, killed at random moments: the writer, the standby, and the server of the bucket.

use std::io::{BufRead, BufReader, Write};
use std::net::{TcpListener, TcpStream};
use std::process::{Child, Command, Stdio};
use std::thread::{self, JoinHandle};

use super::*;

/// It is killed when it is dropped.
struct Process(Child);

impl Drop for Process {
    fn drop(&mut self) {
        let _ = self.0.kill();
        self.0.wait().unwrap();
    }
}

/// `edit --replicate`, which is fed a line for one voxel after another.
struct Writer {
    process: Process,
    /// Gives the voxel and the revision of each line that was acknowledged.
    acknowledged: JoinHandle<Vec<(i64, u64)>>,
    count: Arc<AtomicU64>,
}

struct Game {
    folder: Folder,
    url: String,
    settings: Vec<(&'static str, String)>,
    /// The MinIO of this test, and its port.
    server: Option<(Option<Process>, u16)>,
    next_voxel: i64,
    acknowledged: Vec<(i64, u64)>,
}

impl Game {
    fn command(&self, arguments: &str) -> Command {
        let mut command = self.folder.command(arguments);
        command.envs(self.settings.clone()).stderr(Stdio::null()).stdout(Stdio::null());
        command
    }

    /// Tries again while the server is starting.
    fn run(&self, arguments: &str) {
        eventually(|| {
            let ran = cli::Ran::of(self.command(arguments).stderr(Stdio::piped()));
            assert!(
                ran.status == 0 || self.server.is_some() && !ran.err.contains("revision"),
                "{ran:?}"
            );
            ran.status == 0
        });
    }

    fn restart_server(&mut self) {
        let Some((process, port)) = &mut self.server else { return };
        process.take();
        let mut minio =
            Command::new(std::env::var("CHUNKVAULT_TEST_MINIO").expect("run this through .ci/s3"));
        minio.args([
            "--certs-dir",
            "certs",
            "server",
            "minio",
            "--address",
            &format!("127.0.0.1:{port}"),
        ]);
        minio.envs([
            ("MINIO_ROOT_USER", &self.settings[0].1),
            ("MINIO_ROOT_PASSWORD", &self.settings[1].1),
        ]);
        minio.envs(
            ["MINIO_UPDATE", "MINIO_BROWSER", "MINIO_CALLHOME_ENABLE"].map(|name| (name, "off")),
        );
        minio.current_dir(self.folder.path()).stdout(Stdio::null()).stderr(Stdio::null());
        *process = Some(Process(minio.spawn().unwrap()));
        eventually(|| TcpStream::connect(("127.0.0.1", *port)).is_ok());
    }

    fn start_writer(&mut self, store: &str) -> Writer {
        let mut command =
            self.command(&format!("edit {store} --replicate {} --retention 5s", self.url));
        let mut process =
            Process(command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap());
        let (mut input, output) =
            (process.0.stdin.take().unwrap(), process.0.stdout.take().unwrap());
        let (first, count) = (self.next_voxel, Arc::<AtomicU64>::default());
        self.next_voxel += 50_000;
        thread::spawn(move || {
            (first..first + 50_000).try_for_each(|x| {
                thread::sleep(Duration::from_millis(4));
                writeln!(input, r#"{{"edits": [{{"at": [{x}, 0, 0], "voxelType": 7}}]}}"#)
            })
        });
        let counted = count.clone();
        let acknowledged = thread::spawn(move || {
            let lines = BufReader::new(output)
                .lines()
                .map_while(|line| serde_json::from_str(&line.ok()?).ok());
            let revisions = lines.map(|line: serde_json::Value| line["revision"].as_u64().unwrap());
            (first..)
                .zip(revisions)
                .inspect(|_| _ = counted.fetch_add(1, Ordering::Relaxed))
                .collect()
        });
        Writer { process, acknowledged, count }
    }

    fn start_standby(&self, store: &str) -> Process {
        Process(self.command(&format!("recover {} {store} --follow", self.url)).spawn().unwrap())
    }

    fn kill(&mut self, Writer { process, acknowledged, .. }: Writer) {
        drop(process);
        self.acknowledged.extend(acknowledged.join().unwrap());
    }

    fn assert_nothing_is_lost_in(&self, name: &str) {
        let store = Options::new().read_only().open(self.folder.file(name)).unwrap();
        assert_sound(&store);
        let lost = self.acknowledged.iter().find(|(x, _)| type_at(&store, *x) != Some(7));
        assert_eq!(lost, None, "in {name}");
        assert!(self.acknowledged.is_sorted_by(|a, b| a.1 < b.1), "a revision was repeated");
    }

    fn play(mut self, kills: u64) {
        let mut rng = fastrand::Rng::with_seed(size_from_env("CHUNKVAULT_SEED", 0));
        let (mut live, mut spare) = ("store0".to_owned(), "store1".to_owned());
        Store::open(self.folder.file(&live)).unwrap().close().unwrap();
        self.restart_server();
        self.run(&format!("replicate {live} {}", self.url));
        let (mut writer, mut standby) = (self.start_writer(&live), self.start_standby(&spare));
        for round in 0..kills {
            if rng.bool() {
                let before = writer.count.load(Ordering::Relaxed);
                eventually(|| writer.count.load(Ordering::Relaxed) > before);
            }
            thread::sleep(Duration::from_millis(rng.u64(..150)));
            match rng.u8(..6) {
                0 => self.restart_server(),
                1 => {
                    drop(standby);
                    standby = self.start_standby(&spare);
                }
                2 | 3 => {
                    self.kill(writer);
                    writer = self.start_writer(&live);
                }
                fate => {
                    if fate == 4 {
                        writer.process.0.kill().unwrap();
                    }
                    drop(standby);
                    self.run(&format!("recover {} {spare} --take-over", self.url));
                    // One that is still running must give up by itself.
                    assert_ne!(writer.process.0.wait().unwrap().code(), Some(0));
                    self.kill(writer);
                    self.assert_nothing_is_lost_in(&spare);
                    (live, spare) = (spare, format!("store{}", round + 2));
                    (writer, standby) = (self.start_writer(&live), self.start_standby(&spare));
                }
            }
        }
        eventually(|| writer.count.load(Ordering::Relaxed) > 0);
        self.kill(writer);
        self.run(&format!("recover {} cold", self.url));
        self.assert_nothing_is_lost_in("cold");
        println!("{} commits were acknowledged, through {kills} kills", self.acknowledged.len());
    }
}

#[test]
fn with_a_folder_no_acknowledged_commit_is_lost() {
    let folder = Folder::new();
    Game {
        url: folder.url(),
        folder,
        settings: Vec::new(),
        server: None,
        next_voxel: 0,
        acknowledged: Vec::new(),
    }
    .play(12);
}

#[test]
#[ignore = "needs the MinIO that .ci/s3 names"]
fn with_minio_no_acknowledged_commit_is_lost() {
    let (folder, port) =
        (Folder::new(), TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port());
    std::fs::create_dir_all(folder.file("minio/worlds")).unwrap();
    let settings = vec![
        ("AWS_ACCESS_KEY_ID", format!("key{}", fastrand::u64(..))),
        ("AWS_SECRET_ACCESS_KEY", format!("secret{}", fastrand::u64(..))),
        ("AWS_ENDPOINT", format!("http://127.0.0.1:{port}")),
        ("AWS_ALLOW_HTTP", "true".into()),
    ];
    let (url, server) = ("s3://worlds/game".into(), Some((None, port)));
    Game { folder, url, settings, server, next_voxel: 0, acknowledged: Vec::new() }
        .play(size_from_env("CHUNKVAULT_KILLS", 200));
}
