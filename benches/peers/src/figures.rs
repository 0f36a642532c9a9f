//! What is measured, and in which units.

/// What is measured. Less is better for all.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Work {
    Resident,
    ResidentOnTwoThreads,
    ResidentShared,
    AreaWarm,
    AreaCold,
    AreaNearestFirst,
    AreaAlone,
    AreaBesideWriter,
    Open,
    OpenChecked,
    Load,
    Scan,
    SaveOnCaller,
    SaveDurable,
    Sustained,
    Edits,
    AutosaveOnCaller,
    AutosaveDurable,
    SmallGameWear,
    LargeGameWear,
    UsualTick,
    StalledTick,
    OneCommit,
    Size,
    DenseSize,
    WideLoad,
    WideScan,
    WideArea,
    WideSave,
    WideSize,
}

impl Work {
    /// With its unit, and that unit's part of a second.
    pub fn label(self) -> (&'static str, f64) {
        match self {
            Self::Resident => ("resident read, ns", 1e9),
            Self::ResidentOnTwoThreads => ("two threads, an area each, ns", 1e9),
            Self::ResidentShared => ("two threads, one area, ns", 1e9),
            Self::AreaWarm => ("area, OS cache warm, µs a chunk", 1e6),
            Self::AreaCold => ("area, OS cache cold, µs a chunk", 1e6),
            Self::AreaNearestFirst => ("area, nearest first, µs a chunk", 1e6),
            Self::AreaAlone => ("areas in turn, µs a chunk", 1e6),
            Self::AreaBesideWriter => ("the same beside a writer, µs", 1e6),
            Self::Open => ("open and read a chunk, ms", 1e3),
            Self::OpenChecked => ("the same with the full check, ms", 1e3),
            Self::Load => ("bulk load, µs a chunk", 1e6),
            Self::Scan => ("scan, µs a chunk", 1e6),
            Self::SaveOnCaller => ("save 1,000: on the caller, ms", 1e3),
            Self::SaveDurable => ("save 1,000: until durable, ms", 1e3),
            Self::Sustained => ("sustained saves of 1,000, ms each", 1e3),
            Self::AutosaveOnCaller => ("2,000 records: on the caller, ms", 1e3),
            Self::AutosaveDurable => ("2,000 records: until durable, ms", 1e3),
            Self::SmallGameWear => ("written by 20 players, kB/s", 1e-3),
            Self::LargeGameWear => ("by 100 players and mobs, kB/s", 1e-3),
            Self::Edits => ("2,000 edits, ms a tick", 1e3),
            Self::UsualTick => ("p99 of a tick, ms", 1e3),
            Self::StalledTick => ("the same in a 5 s sync, ms", 1e3),
            Self::OneCommit => ("one commit until durable, ms", 1e3),
            Self::Size => ("compacted, bytes a chunk", 1.0),
            Self::DenseSize => ("compacted densely, bytes a chunk", 1.0),
            Self::WideLoad => ("wide: bulk load, µs a chunk", 1e6),
            Self::WideScan => ("wide: scan, µs a chunk", 1e6),
            Self::WideArea => ("wide: area, warm, µs a chunk", 1e6),
            Self::WideSave => ("wide: save 1,000 until durable, ms", 1e3),
            Self::WideSize => ("wide: compacted, bytes a chunk", 1.0),
        }
    }

    /// The same work on wide terrain, if that is reported.
    pub fn widened(self) -> Option<Self> {
        match self {
            Self::Load => Some(Self::WideLoad),
            Self::Scan => Some(Self::WideScan),
            Self::AreaWarm => Some(Self::WideArea),
            Self::SaveDurable => Some(Self::WideSave),
            Self::Size => Some(Self::WideSize),
            _ => None,
        }
    }
}

/// Seconds, bytes or bytes a second, as each work has it.
pub type Samples = Vec<(Work, f64)>;

pub fn median(samples: &[f64]) -> f64 {
    let mut sorted = samples.to_vec();
    sorted.sort_by(f64::total_cmp);
    sorted
        .get(sorted.len() / 2)
        .map_or(f64::NAN, |upper| upper.midpoint(sorted[(sorted.len() - 1) / 2]))
}

/// What one size of world costs.
#[derive(Clone, Copy, Default)]
pub struct Figures {
    /// Seconds a chunk to load, to scan, and to read an area.
    pub times: [f64; 3],
    pub peak_bytes: f64,
    pub reopen: f64,
}
