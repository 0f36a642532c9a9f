//! The targets that need no peer, each as a ratio from one run. `cargo bench -- NAME` runs one part.

mod boxes;
mod channels;
mod codec;
mod game;
mod growth;
mod history;
mod holds;
mod instances;
mod multiplayer;
mod opening;
mod pushes;
mod records;
mod replication;
mod streaming;
#[path = "../support/terrain.rs"]
mod terrain;
mod wide;
mod worlds;
mod years;

use std::time::Instant;

use chunkvault::Result;

type Part = fn() -> Result<()>;

const PARTS: &[(&str, Part)] = &[
    ("codec", codec::run),
    ("wide", wide::run),
    ("channels", channels::run),
    ("boxes", boxes::run),
    ("records", records::run),
    ("history", history::run),
    ("instances", instances::run),
    ("views", streaming::views),
    ("pyramid", streaming::pyramid),
    ("wire", streaming::wire),
    ("deltas", multiplayer::deltas),
    ("cursor", multiplayer::cursor),
    ("scattered", multiplayer::scattered),
    ("worlds", worlds::run),
    ("turning", worlds::turning::run),
    ("opening", opening::run),
    ("pushes", pushes::run),
    ("holds", holds::run),
    ("refusals", holds::refusals),
    ("save-points", years::save_points),
    ("renumbering", years::renumbering),
    ("compaction", years::compaction),
    ("replication", replication::sending),
    ("recovery", replication::recovery),
    ("growth", growth::run),
];

fn main() -> Result<()> {
    if let [_, flag, work, size] = &std::env::args().collect::<Vec<_>>()[..]
        && flag == growth::CHILD_FLAG
    {
        return growth::child(work.parse().expect("a number"), size.parse().expect("a number"));
    }
    if let [_, flag, regions] = &std::env::args().collect::<Vec<_>>()[..]
        && flag == worlds::CHILD_FLAG
    {
        return worlds::child(regions.parse().expect("a number"));
    }
    if let [_, flag, path, revisions @ ..] = &std::env::args().collect::<Vec<_>>()[..]
        && flag == holds::CHILD_FLAG
    {
        return holds::child(path, &Vec::from_iter(revisions.iter().flat_map(|text| text.parse())));
    }
    if let [_, flag, path] = &std::env::args().collect::<Vec<_>>()[..]
        && flag == years::CHILD_FLAG
    {
        return years::child(path);
    }
    let wanted: Vec<String> =
        std::env::args().skip(1).filter(|argument| !argument.starts_with('-')).collect();
    PARTS
        .iter()
        .filter(|(name, _)| wanted.is_empty() || wanted.iter().any(|wanted| wanted == name))
        .try_for_each(|(name, run)| {
            println!("\n{name}");
            run()
        })
}

/// The median seconds of each piece of work. They take turns, so that a slow spell hits all alike.
fn medians<const N: usize>(
    rounds: usize,
    mut work: [&mut dyn FnMut(usize) -> Result<()>; N],
) -> Result<[f64; N]> {
    let mut times = [const { Vec::new() }; N];
    for round in 0..rounds {
        for (work, times) in work.iter_mut().zip(&mut times) {
            let started = Instant::now();
            work(round)?;
            times.push(started.elapsed());
        }
    }
    Ok(times.map(|mut times| times.select_nth_unstable(rounds / 2).1.as_secs_f64()))
}

fn verdict(what: &str, figure: f64, target: impl std::ops::RangeBounds<f64> + std::fmt::Debug) {
    println!(
        "  {what}: {figure:.2} (target {target:?}, {})",
        if target.contains(&figure) { "met" } else { "MISSED" }
    );
}
