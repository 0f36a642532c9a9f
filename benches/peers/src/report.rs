//! Medians, and the ratios that the targets are about.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use crate::engines::{Kind, MEMORY_BYTES};
use crate::figures::{Figures, Work, median};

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
    fn of(&self, work: Work, kind: Kind) -> f64 {
        self.samples.get(&(work, kind)).map_or(f64::NAN, |samples| median(samples))
    }

    fn ratios(&self) -> Vec<(&'static str, f64, Target)> {
        use Target::{AtLeast, AtMost, Reported};
        let ours = |work| self.of(work, Kind::Chunkvault);
        let lead = |work, peers: &[Kind]| {
            peers.iter().map(|&peer| self.of(work, peer)).fold(f64::NAN, f64::min) / ours(work)
        };
        let mut ratios = vec![
            (
                "Read a resident chunk, against the best peer",
                lead(Work::Resident, Kind::PEERS),
                AtLeast(4.0),
            ),
            (
                "Read a resident chunk, two threads against one",
                ours(Work::Resident) / ours(Work::ResidentOnTwoThreads),
                AtLeast(1.8),
            ),
            (
                "The same, both threads in one area",
                ours(Work::Resident) / ours(Work::ResidentShared),
                Reported,
            ),
            (
                "Load an area, OS cache warm, against the best compressing peer",
                lead(Work::AreaWarm, Kind::COMPRESSING),
                AtLeast(3.0),
            ),
            (
                "Load an area, OS cache cold, against the best peer",
                lead(Work::AreaCold, Kind::PEERS),
                AtLeast(2.0),
            ),
            (
                "Bulk load until durable, against the best peer",
                lead(Work::Load, Kind::PEERS),
                AtLeast(2.0),
            ),
            (
                "Scan a whole world, against the best compressing peer",
                lead(Work::Scan, Kind::COMPRESSING),
                AtLeast(3.0),
            ),
            (
                "Save 1,000 chunks, time on the caller, against the best peer",
                lead(Work::SaveOnCaller, Kind::PEERS),
                AtLeast(3.0),
            ),
            (
                "Save 1,000 chunks until durable, against SQLite",
                lead(Work::SaveDurable, &[Kind::Sqlite]),
                AtLeast(1.3),
            ),
            (
                "Save 1,000 chunks until durable, against RocksDB",
                lead(Work::SaveDurable, &[Kind::RocksDb]),
                Reported,
            ),
            (
                "2,000 edits a tick with history, against SQLite",
                lead(Work::Edits, &[Kind::Sqlite]),
                AtLeast(3.0),
            ),
            (
                "p99 of a tick during a 5 s sync, over its usual value",
                ours(Work::StalledTick) / ours(Work::UsualTick),
                AtMost(2.0),
            ),
            (
                "One small commit until durable, against the best peer",
                lead(Work::OneCommit, Kind::PEERS),
                Reported,
            ),
            (
                "File after compact, over SQLite's",
                1.0 / lead(Work::Size, &[Kind::Sqlite]),
                AtMost(1.25),
            ),
            (
                "File after compact --dense, over the smallest peer's",
                1.0 / lead(Work::DenseSize, Kind::PEERS),
                AtMost(0.7),
            ),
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

    pub fn targets(&self, scope: &str) -> Vec<Value> {
        let row = |(work, ratio, target): (&str, f64, Target)| {
            let (bound, target, met) = match target {
                Target::AtLeast(target) => ("at least", Some(target), Some(ratio >= target)),
                Target::AtMost(target) => ("at most", Some(target), Some(ratio <= target)),
                Target::Reported => ("reported", None, None),
            };
            json!({ "work": work, "scope": scope, "ratio": (ratio * 100.0).round() / 100.0, "bound": bound, "target": target, "met": met })
        };
        self.ratios().into_iter().map(row).collect()
    }

    pub fn medians(&self) -> Value {
        let mut medians = json!({});
        for (&(work, kind), samples) in &self.samples {
            let (label, scale) = work.label();
            medians[label][kind.name()] = json!((median(samples) * scale * 100.0).round() / 100.0);
        }
        medians
    }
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
