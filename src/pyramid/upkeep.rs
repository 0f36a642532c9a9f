//! Building a pyramid and keeping it up, in steps. A step is worked out from a snapshot, and takes
//! the write lock only to store its rows.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;

use crate::access::Snapshot;
use crate::access::transaction::STEP_ROWS;
use crate::commit::changes::{Changes, News};
use crate::error::{Error, Result};
use crate::format::pyramid::{self, Plan, Stage, read_mark};
use crate::format::{Flag, Key, Span, Table, key};
use crate::job::Job;
use crate::keys::{Area, Coord, morton};
use crate::limits::check_limit;
use crate::model::{Chunk, Intent};
use crate::page::{PAGE_BYTES, Page, WideVoxels, halve_into, seen_from_above};
use crate::runtime::core::Listener;
use crate::runtime::options::Rule;
use crate::runtime::rounds::Rounds;
use crate::runtime::{Core, Scope};
use crate::storage::{Mode, Step};

/// Lets edits gather, since each round writes a page at every level.
const REST: Duration = Duration::from_millis(250);
const STEP_MARKS: usize = 512;
const STEP_CHUNKS: usize = 4096;

pub(crate) struct Pyramids {
    core: Arc<Core>,
    /// The grids that may have work.
    due: Mutex<BTreeSet<u32>>,
    /// Held through a step, so that no other changes the pages that it has read.
    turn: Mutex<()>,
    pub keeper: Rounds,
}

impl Listener for Pyramids {
    fn committed(self: Arc<Self>, changes: &Changes) {
        if !changes.pyramids.is_empty() {
            self.note_due(changes.pyramids.iter().copied());
        }
    }
}

impl Pyramids {
    pub fn new(core: &Arc<Core>) -> Arc<Self> {
        let (due, turn, keeper) = Default::default();
        core.listen(Self { core: core.clone(), due, turn, keeper })
    }

    pub fn build_pyramid(
        self: &Arc<Self>,
        scope: &Scope,
        levels: u8,
        rule: Option<&str>,
        job: &Job,
    ) -> Result<()> {
        check_limit!(MAX_PYRAMID_LEVELS, "the number of levels", levels.into())?;
        if let Some(tag) = rule.filter(|&tag| !self.core.options.pyramid_rules.contains_key(tag)) {
            return Err(Error::not_found(format_args!(
                "the pyramid rule {tag:?} was not supplied"
            )));
        }
        self.core.refuse_inside_transaction()?;
        let turn = self.turn.lock();
        let wanted =
            Plan { levels, rule: rule.map(String::from), inherits: false, stage: Stage::Clearing };
        let chunks = self.core.write(&Intent::imported(), |tx| {
            let (chunks, instances) = (tx.grid(scope)?.chunks, tx.grid(scope.root())?.instances);
            match tx.snapshot.pyramid_plan(scope.number())? {
                None if levels == 0 => {}
                Some(old) if (old.levels, &old.rule) == (levels, &wanted.rule) => {}
                Some(old) if old.levels > 0 && instances > 0 => {
                    return Err(Error::conflict(format_args!(
                        "the pyramid of {scope} cannot change while it has instances ({instances})"
                    )));
                }
                _ => {
                    tx.set_flag(Flag::Pyramid)?;
                    tx.set_pyramid_plan(scope.number(), &wanted);
                    tx.news.push(((scope.number(), [0; 3]), News::Pyramid));
                }
            }
            Ok(chunks)
        })?;
        drop(turn);
        let outcome = self.keep_up(scope.number(), job, chunks.into_value());
        if outcome.is_err() {
            self.note_due([scope.number()]);
        }
        outcome
    }

    pub(crate) fn note_due(self: &Arc<Self>, grids: impl IntoIterator<Item = u32>) {
        let mut due = self.due.lock();
        let was_idle = due.is_empty();
        due.extend(grids);
        if was_idle && !due.is_empty() && self.core.engine.mode() == Mode::Write {
            let (own, incidents) = (self.clone(), self.core.engine.incidents());
            let round = move || {
                if own.core.engine.status().failure.is_none() {
                    let due = own.due.lock().clone();
                    own.core
                        .engine
                        .incidents()
                        .watch("keeping up a pyramid", || own.keep_all_up(due, &Job::new()));
                }
            };
            incidents.watch("keeping up a pyramid", || {
                self.keeper.start_or_nudge("chunkvault-pyramid", REST, round)
            });
        }
    }

    /// After a crash or a close, any pyramid may have work left.
    pub(crate) fn find(&self) -> Result<Vec<u32>> {
        let mut grids = Vec::new();
        self.core.engine.tables()?.scan(Table::Pyramid, &Span::all(), |key, _| {
            let grid = pyramid::parse_key(key)?.0;
            grids.push(grid);
            Ok(key::past(&key::grid(grid)).map_or(Step::Stop, Step::SkipTo))
        })?;
        Ok(grids)
    }

    /// One that fails fails it, but only after the others are done.
    pub(crate) fn keep_all_up(
        self: &Arc<Self>,
        grids: impl IntoIterator<Item = u32>,
        job: &Job,
    ) -> Result<()> {
        let mut outcome = Ok(());
        for grid in grids {
            self.due.lock().remove(&grid);
            if let Err(error) = self.keep_up(grid, job, 0) {
                self.due.lock().insert(grid);
                outcome = outcome.and(Err(error));
            }
        }
        if outcome.is_ok() && !self.due.lock().is_empty() {
            self.keeper.nudge();
        }
        outcome
    }

    /// Takes in all that was committed before the call.
    fn keep_up(self: &Arc<Self>, grid: u32, job: &Job, total: u64) -> Result<()> {
        let (mut done, mut marks_from) = (0, Some(Key::new()));
        loop {
            job.step("building the pyramid", done.min(total), total)?;
            self.core.engine.refuse_if_closing()?;
            let turn = self.turn.lock();
            let snapshot = self.core.snapshot()?;
            let Some((scope, plan)) =
                snapshot.scope_by_number(grid)?.zip(snapshot.pyramid_plan(grid)?)
            else {
                return Ok(());
            };
            let rule = plan.rule.as_ref().map(|tag| self.core.options.pyramid_rules.get(tag));
            let template = scope.identity().template.filter(|_| plan.inherits);
            let mut round = Round {
                snapshot: &snapshot,
                scope: &scope,
                plan,
                rule: rule.flatten(),
                template,
                open: Vec::new(),
                rows: Vec::new(),
                marks: Vec::new(),
            };
            match (round.plan.stage, marks_from.take()) {
                (Stage::Clearing, _) => round.clear()?,
                // A tool that lacks the game's rule leaves the work to the game.
                _ if rule.is_some_and(|rule| rule.is_none()) => return Ok(()),
                (Stage::Building(next), _) => done += round.build(next)?,
                (Stage::Built, None) => return Ok(()),
                (Stage::Built, Some(from)) => {
                    // An instance's pages start as copies of the template's, which must be current.
                    if let Some(template) =
                        template.filter(|&template| !snapshot.is_current(template).unwrap_or(false))
                    {
                        drop(turn);
                        self.keep_up(template, job, 0)?;
                        if !self.core.snapshot()?.is_current(template)? {
                            return Ok(());
                        }
                        marks_from = Some(from);
                        continue;
                    }
                    marks_from = round.take_marks(&from)?;
                    round.store()?;
                    continue;
                }
            }
            marks_from = Some(Key::new());
            round.store()?;
        }
    }
}

impl Snapshot {
    fn is_current(&self, grid: u32) -> Result<bool> {
        let mut is_current =
            self.pyramid_plan(grid)?.is_some_and(|plan| plan.stage == Stage::Built);
        self.tables.scan(Table::Pyramid, &Span::prefix(&pyramid::level(grid, 0)), |_, _| {
            is_current = false;
            Ok(Step::Stop)
        })?;
        Ok(is_current)
    }
}

/// One step. It is given chunks in storage order, so each level has one page open at a time.
struct Round<'a> {
    snapshot: &'a Snapshot,
    scope: &'a Scope,
    plan: Plan,
    rule: Option<&'a Rule>,
    template: Option<u32>,
    /// From level 1 on.
    open: Vec<Option<(Coord, Box<WideVoxels>)>>,
    /// `None` deletes.
    rows: Vec<(Key, Option<Vec<u8>>)>,
    marks: Vec<(Key, u64)>,
}

impl Round<'_> {
    fn clear(&mut self) -> Result<()> {
        let grid = self.scope.number();
        let rows = Span::prefix(&key::grid(grid)).from(&pyramid::level(grid, 0));
        self.snapshot.tables.scan(Table::Pyramid, &rows, |key, _| {
            self.rows.push((key.into(), None));
            Ok(if self.rows.len() < STEP_ROWS { Step::Next } else { Step::Stop })
        })?;
        if self.rows.len() < STEP_ROWS {
            self.plan.stage = Stage::Building(0);
        }
        Ok(())
    }

    /// Returns how many chunks it took in.
    fn build(&mut self, from: u128) -> Result<u64> {
        let mut count = 0;
        self.plan.stage = Stage::Built;
        for chunk in self.snapshot.chunks_from(self.scope, Area::ALL, from) {
            let chunk = chunk?;
            if count == STEP_CHUNKS {
                self.plan.stage = Stage::Building(morton::encode(chunk.at()));
                break;
            }
            self.take_chunk(chunk.at(), Some(&chunk))?;
            count += 1;
        }
        self.close_all().map(|()| count as u64)
    }

    /// Returns the key to go on from, if there are more.
    fn take_marks(&mut self, from: &[u8]) -> Result<Option<Key>> {
        let (snapshot, marks) =
            (self.snapshot, Span::prefix(&pyramid::level(self.scope.number(), 0)));
        snapshot.tables.scan(Table::Pyramid, &marks.from(from), |key, row| {
            self.marks.push((key.into(), read_mark(row)?));
            Ok(if self.marks.len() < STEP_MARKS { Step::Next } else { Step::Stop })
        })?;
        let reader = snapshot.reader(self.scope)?;
        for index in 0..self.marks.len() {
            let Some((_, at)) = pyramid::parse_key(&self.marks[index].0)?.1 else { continue };
            let chunk =
                reader.resident(self.scope.number(), at).map_or_else(|| reader.load(at), Ok)?;
            self.take_chunk(at, chunk.as_ref())?;
        }
        self.close_all()?;
        Ok(self.marks.get(STEP_MARKS - 1).map(|(last, _)| key::after(last)))
    }

    fn take_chunk(&mut self, at: Coord, chunk: Option<&Chunk>) -> Result<()> {
        let mut types = [0; PAGE_BYTES];
        chunk.inspect(|chunk| chunk.resolved_types(&mut types));
        self.take(0, at, &types)
    }

    /// Puts a page of one level into the page above it.
    fn take(&mut self, level: u8, at: Coord, types: &WideVoxels) -> Result<()> {
        let (index, above) = (usize::from(level), at.map(|axis| axis >> 1));
        self.open.resize(self.plan.levels.into(), None);
        if level == self.plan.levels {
            return Ok(());
        }
        if self.open[index].as_ref().is_none_or(|(open, _)| *open != above) {
            self.close(level + 1)?;
            let grids = [self.scope.number()].into_iter().chain(self.template);
            let stored = self.snapshot.stored_pyramid_page(grids, level + 1, above)?;
            self.open[index] = Some((
                above,
                stored.map_or([0; PAGE_BYTES], |page| page.types().to_array()).into(),
            ));
        }
        let (Some((_, parent)), octant) = (&mut self.open[index], at.map(|axis| axis as usize & 1))
        else {
            return Ok(());
        };
        match self.rule {
            None => halve_into(parent, octant, types, seen_from_above),
            Some(rule) => {
                halve_into(
                    parent,
                    octant,
                    types,
                    |eight| if eight == [0; 8] { 0 } else { rule(eight) },
                )
            }
        }
        Ok(())
    }

    fn close(&mut self, level: u8) -> Result<()> {
        let Some((at, types)) = self.open.get_mut(usize::from(level) - 1).and_then(Option::take)
        else {
            return Ok(());
        };
        let row = match *types == [0; PAGE_BYTES] {
            true => self.template.map(|_| Vec::new()),
            false => Some(Page::from_types(&types).with_encoded(<[u8]>::to_vec)),
        };
        self.rows.push((pyramid::cell(self.scope.number(), level, at), row));
        self.take(level, at, &types)
    }

    fn close_all(&mut self) -> Result<()> {
        (1..=self.plan.levels).try_for_each(|level| self.close(level))
    }

    fn store(self) -> Result<()> {
        let Self { snapshot, scope, plan, rows, marks, .. } = self;
        let grid = scope.number();
        let has_new_plan = snapshot.pyramid_plan(grid)?.as_ref() != Some(&plan);
        let stored = snapshot.core.write(&Intent::edit().recorded(false), |tx| {
            if tx.grid_by_number(grid)?.is_none() {
                return Ok(());
            }
            for (key, row) in rows {
                if let (_, Some((level @ 1.., at))) = pyramid::parse_key(&key)? {
                    tx.news.push(((grid, at), News::Distant(level)));
                }
                match row {
                    Some(row) => tx.put(Table::Pyramid, key, |out| _ = out.raw(&row)),
                    None => tx.delete(Table::Pyramid, key),
                }
            }
            for (key, revision) in marks {
                // A chunk that has changed again since keeps its mark.
                if tx.snapshot.tables.get(Table::Pyramid, &key, read_mark)? == Some(revision) {
                    tx.delete(Table::Pyramid, key);
                }
            }
            match (has_new_plan, plan.levels) {
                (true, 0) => tx.delete(Table::Pyramid, pyramid::plan_key(grid)),
                (true, _) => tx.set_pyramid_plan(grid, &plan),
                (false, _) => {}
            }
            Ok(())
        });
        stored.map(drop)
    }
}
