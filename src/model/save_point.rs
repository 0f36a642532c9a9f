//! Named moments of a store, and the schedule that makes and thins them.

use std::collections::BTreeSet;
use std::time::Duration;

const HOUR: Duration = Duration::from_secs(3600);

/// A moment of the whole store that has a name. See [`Store::create_save_point`](crate::Store::create_save_point).
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct SavePoint {
    /// What it is opened and dropped by.
    pub name: String,
    /// The commit that made it. It shows all before that one.
    pub revision: u64,
    /// When it was made, in UTC milliseconds.
    pub time: i64,
    /// Whether a [`Schedule`] made it, and so may drop it.
    pub is_scheduled: bool,
}

/// When a store makes save points by itself, and which of those it keeps. The default is hourly for a
/// day, and daily for a month.
///
/// ```
/// use chunkvault::save_points::Schedule;
/// use std::time::Duration;
///
/// let and_the_last_hour = Schedule::default().keep(12, Duration::from_secs(300));
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
#[must_use]
pub struct Schedule {
    pub(crate) tiers: Vec<Tier>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Tier {
    pub count: usize,
    pub every: Duration,
}

impl Tier {
    fn period_of(self, time: i64) -> i128 {
        i128::from(time).div_euclid(self.every.as_millis().max(1).cast_signed())
    }
}

impl Schedule {
    /// Makes none, and leaves those that there are.
    pub fn none() -> Self {
        Self { tiers: Vec::new() }
    }

    /// Also keeps the first save point of each of the last `count` such periods that have one. Periods
    /// follow the clock in UTC. One in which nothing changed gets no point, so a pause costs none.
    pub fn keep(mut self, count: usize, every: Duration) -> Self {
        self.tiers.extend((count > 0).then_some(Tier { count, every }));
        self
    }

    /// `latest` is the time of the last scheduled point.
    pub(crate) fn is_due(&self, latest: Option<i64>, now: i64) -> bool {
        let is_new_period =
            |tier: &Tier| latest.is_none_or(|time| tier.period_of(time) != tier.period_of(now));
        self.tiers.iter().any(is_new_period)
    }

    /// Those of the scheduled points that no tier keeps. They are given oldest first.
    pub(crate) fn spare<'a>(&self, points: &'a [SavePoint]) -> Vec<&'a SavePoint> {
        let mut scheduled = Vec::from_iter(points.iter().filter(|point| point.is_scheduled));
        let mut kept = BTreeSet::new();
        for tier in &self.tiers {
            let periods =
                scheduled.chunk_by(|a, b| tier.period_of(a.time) == tier.period_of(b.time));
            kept.extend(periods.rev().take(tier.count).map(|period| period[0].revision));
        }
        scheduled.retain(|point| !self.tiers.is_empty() && !kept.contains(&point.revision));
        scheduled
    }
}

impl Default for Schedule {
    fn default() -> Self {
        Self::none().keep(24, HOUR).keep(30, 24 * HOUR)
    }
}
