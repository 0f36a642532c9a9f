//! chunkvault alone, at two sizes. Each runs in a process of its own, to measure its memory and to
//! be killed.

use std::io::{BufRead, BufReader};
use std::path::Path;
use std::process::{Command, Stdio};

use crate::Outcome;
use crate::engines::{Engine, Kind, vault};
use crate::figures::{Figures, median};
use crate::terrain::Terrain;
use crate::workloads::{Contestant, timed};
use crate::world::World;

pub const CHILD_FLAG: &str = "--growth-child";
const REOPENS: usize = 9;

fn open(folder: &Path, scope: &str) -> Outcome<vault::Vault> {
    vault::Vault::open(&vault::options(), folder, scope, false)
}

fn memory(field: &str) -> Outcome<f64> {
    let status = std::fs::read_to_string("/proc/self/status")?;
    let kib = status.lines().find_map(|line| line.strip_prefix(field)?.trim().strip_suffix(" kB"));
    Ok(kib.ok_or("the system does not report memory")?.parse::<f64>()? * 1024.0)
}

/// Without `chunks`, only commits something. Then it reports, and waits to be killed.
pub fn child(folder: &Path, scope: &'static str, chunks: usize) -> Outcome {
    let mut figures = [0.0; 4];
    if chunks > 0 {
        let terrain = Terrain::load()?;
        let world = World::tiled(&terrain, chunks);
        let mut contestant = Contestant::new(Kind::Chunkvault, scope, folder, &world);
        std::fs::write("/proc/self/clear_refs", "5")?;
        let before = memory("VmRSS:")?;
        figures = [contestant.load()?, contestant.scan()?, contestant.warm_areas()?, 0.0];
        // Fills the chunk cache and the pending layer at once.
        let vault = open(folder, scope)?;
        for step in 0..64 {
            let centre =
                [8 + step % 8 * 17, 2, 8 + step / 8 * 17].map(|axis| axis % (world.side - 9));
            vault.area(centre)?;
            let columns = crate::world::columns_around([centre[0].max(8), 2, centre[2].max(8)], 4);
            vault.save(&world, &world.chunks_in(&columns))?;
        }
        figures[3] = memory("VmHWM:")? - before;
    }
    let vault = open(folder, scope)?;
    vault.store.write(|tx| tx.set_voxel(&vault.scope, [0; 3], 1))?.wait_durable()?;
    println!("{}", serde_json::json!(figures));
    Ok(std::io::stdin().read_line(&mut String::new()).map(drop)?)
}

fn run_and_kill(folder: &Path, scope: &str, chunks: usize) -> Outcome<[f64; 4]> {
    let mut command = Command::new(std::env::current_exe()?);
    let mut child = command
        .args([CHILD_FLAG, scope, &chunks.to_string()])
        .arg(folder)
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .spawn()?;
    let line = BufReader::new(child.stdout.take().ok_or("no output")?).lines().next();
    child.kill().and_then(|()| child.wait())?;
    Ok(serde_json::from_str(&line.ok_or("the child failed")??)?)
}

pub fn measure(folder: &Path, scope: &'static str, chunks: usize) -> Outcome<Figures> {
    let ([load, scan, area, peak_bytes], mut reopens) =
        (run_and_kill(folder, scope, chunks)?, Vec::new());
    for _ in 0..REOPENS {
        reopens.push(timed(|| open(folder, scope))?.0);
        run_and_kill(folder, scope, 0)?;
    }
    Ok(Figures { times: [load, scan, area], peak_bytes, reopen: median(&reopens) })
}
