//! Medians, and the ratios that the targets are about.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use crate::engines::{Kind, MEMORY_BYTES};
use crate::figures::{Figures, Samples, Work, median};

enum Target {
    AtLeast(f64),
    AtMost(f64),
    Reported,
}

/// All that was measured in one scope.
#[derive(Default)]
pub struct Results {
    pub samples: BTreeMap<(Work, Kind), Vec<f64>>,
    /// At the base size, and at ten times that.
    pub growth: Option<[Figures; 2]>,
}

impl Results {
    pub fn note(&mut self, kind: Kind, samples: Samples) {
        for (work, value) in samples {
            self.samples.entry((work, kind)).or_default().push(value);
        }
    }

    /// Not a number, if it was not measured.
    pub fn of(&self, work: Work, kind: Kind) -> f64 {
        self.samples.get(&(work, kind)).map_or(f64::NAN, |samples| median(samples))
    }

    pub fn best(&self, work: Work, peers: &[Kind]) -> f64 {
        peers.iter().map(|&peer| self.of(work, peer)).fold(f64::NAN, f64::min)
    }

    #[rustfmt::skip]
    fn ratios(&self, is_hashed: bool) -> Vec<(&'static str, f64, Target)> {
        use Target::{AtLeast, AtMost, Reported};
        use Work::*;
        let (all, compressing) = (Kind::PEERS, Kind::COMPRESSING);
        // No other peer has history or records.
        let sqlite = &[Kind::Sqlite][..];
        let (cached, log_off) = (&[Kind::LmdbCached][..], &[Kind::LogOff][..]);
        let ours = |work| self.of(work, Kind::Chunkvault);
        let lead = |work, peers| self.best(work, peers) / ours(work);
        let share = |work, peers| 1.0 / lead(work, peers);
        // A hashed scope has only to keep level where the public one has to lead.
        let ahead = |factor| AtLeast(if is_hashed { 1.0 } else { factor });
        let below = |part| AtMost(if is_hashed { 1.0 } else { part });
        let mut ratios = vec![
            ("One small commit until durable, against the best peer", lead(OneCommit, all), ahead(1.1)),
            ("Save 1,000 chunks until durable, against the best peer", lead(SaveDurable, all), ahead(2.0)),
            ("Save 1,000 chunks, on the caller, against the peer with a cache", lead(SaveOnCaller, cached), AtLeast(0.7)),
            ("Sustained saves, against the best peer", lead(Sustained, all), ahead(1.2)),
            ("Bulk load until durable, against the best peer", lead(Load, all), ahead(1.6)),
            ("Scan a whole world, against the best compressing peer", lead(Scan, compressing), ahead(1.8)),
            ("Load an area, OS cache warm, against the best compressing peer", lead(AreaWarm, compressing), ahead(1.5)),
            ("Load an area, OS cache cold, against the best peer", lead(AreaCold, all), ahead(1.1)),
            ("An area nearest first, over the time in any order", ours(AreaNearestFirst) / ours(AreaWarm), Reported),
            ("An area while a writer saves, over the time with none", ours(AreaBesideWriter) / ours(AreaAlone), AtMost(1.3)),
            ("Read a resident chunk, against the peer with a cache", lead(Resident, cached), AtLeast(1.0)),
            ("Read a resident chunk, two threads against one", ours(Resident) / ours(ResidentOnTwoThreads), Reported),
            ("The same, both threads in one area", ours(Resident) / ours(ResidentShared), Reported),
            ("2,000 edits a tick with history, against SQLite", lead(Edits, sqlite), ahead(2.0)),
            ("Autosave 2,000 records until durable, against SQLite", lead(AutosaveDurable, sqlite), ahead(2.0)),
            ("Autosave 2,000 records, on the caller, against SQLite", lead(AutosaveOnCaller, sqlite), AtLeast(0.6)),
            ("Bytes written for 20 players, over those with the log off", share(SmallGameWear, log_off), below(0.2)),
            ("Bytes written for 20 players, over SQLite's", share(SmallGameWear, sqlite), below(0.5)),
            ("Bytes written for 100 with mobs, over those with the log off", share(LargeGameWear, log_off), below(0.2)),
            ("Bytes written for 100 with mobs, over SQLite's", share(LargeGameWear, sqlite), below(0.5)),
            ("Open, against the best peer", lead(Open, all), Reported),
            ("Open with the full check, over the time without", ours(OpenChecked) / ours(Open), Reported),
            ("Wide terrain: bulk load, against the best compressing peer", lead(WideLoad, compressing), Reported),
            ("Wide terrain: scan, against the best compressing peer", lead(WideScan, compressing), Reported),
            ("Wide terrain: warm area, against the best compressing peer", lead(WideArea, compressing), Reported),
            ("Wide terrain: save 1,000, against the best compressing peer", lead(WideSave, compressing), Reported),
            ("Wide terrain: file after compact, against SQLite's", lead(WideSize, sqlite), Reported),
            ("p99 of a tick during a 5 s sync, over its usual value", ours(StalledTick) / ours(UsualTick), AtMost(2.0)),
            ("File after compact, over the smallest peer's", share(Size, all), AtMost(1.25)),
            ("File after compact --dense, over the smallest peer's", share(DenseSize, all), AtMost(0.7)),
        ];
        if let Some([small, large]) = self.growth {
            let [load, scan, area] = [0, 1, 2].map(|work| large.times[work] / small.times[work]);
            ratios.extend([
                ("At ten times the world: bulk load, time a chunk", load, AtMost(1.5)),
                ("At ten times the world: scan, time a chunk", scan, AtMost(1.5)),
                ("At ten times the world: area, time a chunk", area, AtMost(1.5)),
                (
                    "At ten times the world: peak memory over the budget",
                    large.peak_bytes / MEMORY_BYTES as f64,
                    AtMost(1.25),
                ),
                (
                    "At ten times the world: reopening after a kill",
                    large.reopen / small.reopen,
                    AtMost(2.0),
                ),
            ]);
        }
        ratios.retain(|(_, ratio, _)| !ratio.is_nan());
        ratios
    }

    pub fn targets(&self, scope: &str, is_hashed: bool) -> Vec<Value> {
        let row = |(work, ratio, target): (&str, f64, Target)| {
            let (bound, target, met) = match target {
                Target::AtLeast(target) => ("at least", Some(target), Some(ratio >= target)),
                Target::AtMost(target) => ("at most", Some(target), Some(ratio <= target)),
                Target::Reported => ("reported", None, None),
            };
            json!({ "work": work, "scope": scope, "ratio": rounded(ratio), "bound": bound, "target": target, "met": met })
        };
        self.ratios(is_hashed).into_iter().map(row).collect()
    }

    pub fn medians(&self) -> Value {
        let mut medians = json!({});
        for (&(work, kind), samples) in &self.samples {
            let (label, scale) = work.label();
            medians[label][kind.name()] = json!(rounded(median(samples) * scale));
        }
        medians
    }
}

/// To two decimals, or to more where that would leave too little of a small number.
fn rounded(number: f64) -> f64 {
    let scale = if number < 0.1 { 1e4 } else { 1e2 };
    (number * scale).round() / scale
}

pub fn print(report: &Value) {
    let text = |value: &Value| {
        value.as_str().map_or_else(
            || value.as_f64().map(|number| number.to_string()).unwrap_or_default(),
            String::from,
        )
    };
    println!(
        "{} chunks of {}; medians of {} rounds.",
        report["chunks"],
        text(&report["terrain"]),
        report["rounds"]
    );
    for (scope, medians) in report["medians"].as_object().into_iter().flatten() {
        println!(
            "\n{:<34}{}",
            format!("{scope} scope"),
            Kind::ALL.map(|kind| format!("{:>15}", kind.name())).concat()
        );
        for (label, row) in medians.as_object().into_iter().flatten() {
            println!(
                "{label:<34}{}",
                Kind::ALL.map(|kind| format!("{:>15}", text(&row[kind.name()]))).concat()
            );
        }
        println!();
        for row in
            report["targets"].as_array().into_iter().flatten().filter(|row| row["scope"] == **scope)
        {
            let verdict = row["met"].as_bool().map_or("", |met| if met { "met" } else { "MISSED" });
            println!(
                "{:<66}{:>7}×  {} {:<5} {verdict}",
                text(&row["work"]),
                text(&row["ratio"]),
                text(&row["bound"]),
                text(&row["target"])
            );
        }
    }
}
