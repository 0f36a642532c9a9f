//! The records of a rollback or an undo, while they are worked out in memory.

use std::collections::BTreeMap;

use foldhash::HashSet;
use foldhash::fast::RandomState;
use indexmap::IndexMap;

use super::agenda::Agenda;
use super::forcing::Forcing;
use crate::model::{Element, Record};

/// An item, and where it was when a commit changed that record.
#[derive(Clone)]
pub(super) struct Slot {
    pub id: u64,
    pub record: usize,
    pub list: String,
    pub index: usize,
    pub element: Element,
    pub revision: u64,
}

/// What taking back the entries has done to items, or has failed to do.
#[derive(Default)]
pub(super) struct Moves {
    pub revision: u64,
    /// Of the commit at hand, the records that were left, each with the items that it had.
    pub left: Vec<(usize, HashSet<u64>)>,
    /// What records that were left had, and lack now. Those of the commit at hand begin at `first_new`.
    pub claims: Vec<Slot>,
    pub first_new: usize,
    /// Each item that was taken out of a record, in that order.
    pub taken: BTreeMap<u64, Vec<Slot>>,
    /// Those that a commit cannot be shown to have made.
    pub must_turn_up: HashSet<u64>,
    /// For each item, the records that got it back, with the revision of that.
    pub given: BTreeMap<u64, BTreeMap<usize, u64>>,
}

/// One record, as it is stored and as it is to be.
#[derive(Default)]
pub(super) struct Planned {
    pub now: Option<Record>,
    pub stored_items: HashSet<u64>,
    pub is_changed: bool,
    pub is_sealed: bool,
    /// Set if an entry was not put back: the items that the record had before every such one.
    pub had_all_along: Option<HashSet<u64>>,
    pub is_reported: bool,
    /// The commit whose creation of it was taken back.
    pub created_by: Option<u64>,
    pub epoch: u32,
    pub version: u64,
    pub fence: u64,
}

pub(super) struct RecordPlan<'a> {
    pub agenda: &'a Agenda,
    pub forcing: &'a Forcing<'a>,
    pub records: IndexMap<String, Planned, RandomState>,
    pub moves: Moves,
    pub bytes: usize,
}

pub(super) fn item_ids(record: Option<&Record>) -> HashSet<u64> {
    record.into_iter().flat_map(Record::items).map(|(id, ..)| id).collect()
}
