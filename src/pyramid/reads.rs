//! Reading a pyramid's pages, and finding out which are behind.

use std::collections::BTreeMap;
use std::fmt::Debug;

use crate::access::listing::{BATCH_ITEMS, Kind};
use crate::access::{Listing, Snapshot};
use crate::error::{Error, Result};
use crate::format::pyramid::{self, Plan, Stage, read_page, read_plan};
use crate::format::{Reader, Span, Table, key};
use crate::keys::{Area, Coord, morton};
use crate::model::{Tag, WireChunk};
use crate::page::Page;
use crate::runtime::Scope;
use crate::storage::Step;

/// One page of a [pyramid](crate::Store::build_pyramid). At level n it covers 2^n chunks each way, and
/// each of its 16³ cells stands for 2^n voxels each way.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct PyramidPage {
    /// The coordinate of any of its chunks, shifted right by the level.
    pub at: Coord,
    /// `None` where all types are 0, or nothing is generated.
    pub page: Option<Page>,
    /// Whether a chunk beneath it has changed and is not taken in yet.
    pub is_behind: bool,
}

impl PyramidPage {
    /// The tag of its types, unless it is empty. It is the one that a [view](crate::ViewPlan::distant)
    /// and its client have for them.
    pub fn tag(&self) -> Option<Tag> {
        Some(WireChunk { page: Some(self.page.clone()?), ..WireChunk::default() }.tag())
    }
}

/// The Morton codes of the first and the last chunk beneath a page.
fn codes_beneath(level: u8, at: Coord) -> [u128; 2] {
    let first = morton::encode(at.map(|axis| axis << level));
    [first, first + ((1 << (3 * level)) - 1)]
}

/// A pyramid that can be read, and that of the template if it takes pages from there.
struct Sources(Vec<(u32, Plan)>);

impl Snapshot {
    /// How many levels a scope's pyramid has: 0 if it has none.
    pub fn pyramid_levels(&self, scope: &Scope) -> Result<u8> {
        self.reader(scope)?;
        Ok(self.pyramid_plan(scope.number())?.map_or(0, |plan| plan.levels))
    }

    /// The page at a level, from 1 on, and at a coordinate of that level.
    ///
    /// ```
    /// # use chunkvault::*;
    /// # let store = Store::in_memory()?;
    /// # let world = store.scope("")?;
    /// # store.build_pyramid(&world, 4, None, &Job::new())?;
    /// let (chunk, level) = ([100, 4, -30], 3);
    /// let distant = store.snapshot()?.pyramid_page(&world, level, chunk.map(|axis: i32| axis >> level))?;
    /// assert!(distant.page.is_none()); // nothing is generated there
    /// # Ok::<(), Error>(())
    /// ```
    ///
    /// # Errors
    /// `NotFound` if the scope's pyramid lacks the level.
    pub fn pyramid_page(&self, scope: &Scope, level: u8, at: Coord) -> Result<PyramidPage> {
        let sources = self.sources(scope, level)?;
        if at.iter().any(|&axis| axis << level >> level != axis) {
            return Ok(PyramidPage { at, page: None, is_behind: false });
        }
        let [first, last] = codes_beneath(level, at);
        let mut is_behind = false;
        for (grid, plan) in &sources.0 {
            let [low, high] = [first, last]
                .map(|code| key::join(&[&pyramid::level(*grid, 0), &key::code_bytes(code)]));
            is_behind |= !plan.stage.has_taken_in(last);
            self.tables.scan(Table::Pyramid, &Span::through(low, &high), |_, _| {
                is_behind = true;
                Ok(Step::Stop)
            })?;
        }
        let grids = sources.readable().map(|(grid, _)| *grid);
        Ok(PyramidPage { at, page: self.stored_pyramid_page(grids, level, at)?, is_behind })
    }

    /// The pages of a level that cover a box of chunks, in storage order. Those that are empty and not
    /// behind are left out.
    ///
    /// ```
    /// use chunkvault::{Area, Job, Store};
    ///
    /// let store = Store::in_memory()?;
    /// let world = store.scope("")?;
    /// store.write(|tx| tx.put_page(&world, [100, 0, 0], &[1; 4096]))?;
    /// store.build_pyramid(&world, 4, None, &Job::new())?;
    /// for found in store.snapshot()?.pyramid(&world, 3, Area::around([0; 3], 128)) {
    ///     let found = found?;
    ///     assert!(found.at == [100 >> 3, 0, 0] && !found.is_behind);
    /// }
    /// # Ok::<(), chunkvault::Error>(())
    /// ```
    ///
    /// While the pyramid is still being built, pages that are yet to come are left out too.
    pub fn pyramid(&self, scope: &Scope, level: u8, chunks: Area) -> Listing<PyramidPage> {
        let scope = scope.clone();
        self.listing(Kind::Pyramid, move |snapshot, batch| {
            let sources = snapshot.sources(&scope, level)?;
            let area = Area::new(
                chunks.min().map(|axis| axis >> level),
                chunks.max().map(|axis| axis >> level),
            );
            let mut found = Found {
                pages: BTreeMap::new(),
                from: Reader(batch.from()).code().unwrap_or(0),
                until: None,
            };
            // A batch's last key with a byte added is where the next one begins.
            found.from += u128::from(batch.from().len() > 12);
            for (grid, _) in sources.readable().rev() {
                found.take_pages(snapshot, *grid, level, area)?;
            }
            for (grid, _) in &sources.0 {
                found.take_marks(snapshot, *grid, level, area)?;
            }
            for (code, mut page) in found
                .pages
                .into_iter()
                .take_while(|(code, _)| found.until.is_none_or(|until| *code < until))
            {
                let [_, last] = codes_beneath(level, page.at);
                page.is_behind |= sources.0.iter().any(|(_, plan)| !plan.stage.has_taken_in(last));
                if page.page.is_some() || page.is_behind {
                    batch.push(key::join(&[&key::code_bytes(code)]), Ok(page));
                }
            }
            found
                .until
                .into_iter()
                .for_each(|until| batch.resume(key::join(&[&key::code_bytes(until)])));
            Ok(())
        })
    }

    /// As [`pyramid_levels`](Self::pyramid_levels), but 0 while a listing would leave out pages
    /// that are yet to come.
    #[cfg(feature = "map")]
    pub(crate) fn built_pyramid_levels(&self, scope: &Scope) -> Result<u8> {
        let levels = self.pyramid_levels(scope)?;
        let is_built = |(_, plan): &(u32, Plan)| plan.stage == Stage::Built;
        Ok(if levels > 0 && self.sources(scope, 1)?.0.iter().all(is_built) { levels } else { 0 })
    }

    pub(crate) fn admit_pyramid_level(&self, scope: &Scope, level: u8) -> Result<()> {
        self.sources(scope, level).map(drop)
    }

    pub(crate) fn pyramid_plan(&self, grid: u32) -> Result<Option<Plan>> {
        self.tables.get(Table::Pyramid, &pyramid::plan_key(grid), read_plan)
    }

    /// From the first of the grids that has a row.
    pub(super) fn stored_pyramid_page(
        &self,
        grids: impl Iterator<Item = u32>,
        level: u8,
        at: Coord,
    ) -> Result<Option<Page>> {
        for grid in grids {
            if let Some(page) =
                self.tables.get(Table::Pyramid, &pyramid::cell(grid, level, at), read_page)?
            {
                return Ok(page);
            }
        }
        Ok(None)
    }

    fn sources(&self, scope: &Scope, level: u8) -> Result<Sources> {
        let template = self.reader(scope)?.template;
        let plan =
            self.pyramid_plan(scope.number())?.filter(|plan| (1..=plan.levels).contains(&level));
        let plan = plan.ok_or_else(|| {
            Error::not_found(format_args!("{scope} has no pyramid with a level {level}"))
        })?;
        let inherited = template.filter(|_| plan.inherits).map(|template| {
            let missing =
                || Table::Pyramid.damage(format_args!("the template of {scope} has no pyramid"));
            self.pyramid_plan(template)?.map(|plan| (template, plan)).ok_or_else(missing)
        });
        Ok(Sources([(scope.number(), plan)].into_iter().chain(inherited.transpose()?).collect()))
    }
}

impl Sources {
    /// The rows of an earlier pyramid mean nothing.
    fn readable(&self) -> impl DoubleEndedIterator<Item = &(u32, Plan)> {
        self.0.iter().filter(|(_, plan)| plan.stage != Stage::Clearing)
    }
}

impl Stage {
    fn has_taken_in(self, code: u128) -> bool {
        match self {
            Self::Clearing => false,
            Self::Building(next) => code < next,
            Self::Built => true,
        }
    }
}

/// One batch of a listing: the pages with Morton codes from one up to another.
struct Found {
    pages: BTreeMap<u128, PyramidPage>,
    from: u128,
    until: Option<u128>,
}

impl Found {
    /// The entry for a page, unless the batch ends before it. `count` is that of one scan.
    fn entry(&mut self, at: Coord, count: &mut usize) -> Option<&mut PyramidPage> {
        let code = morton::encode(at);
        *count += 1;
        if *count > BATCH_ITEMS {
            self.until = Some(self.until.map_or(code, |until| until.min(code)));
        }
        let blank = PyramidPage { at, page: None, is_behind: false };
        self.until.is_none_or(|until| code < until).then(|| self.pages.entry(code).or_insert(blank))
    }

    fn take_pages(&mut self, snapshot: &Snapshot, grid: u32, level: u8, area: Area) -> Result<()> {
        let (prefix, mut count) = (pyramid::level(grid, level), 0);
        let from = key::join(&[&prefix, &key::code_bytes(self.from)]);
        snapshot.tables.scan_area(Table::Pyramid, &prefix, area, &from, |at, _, row| {
            let row = row?;
            let Some(entry) = self.entry(at, &mut count) else { return Ok(Step::Stop) };
            entry.page = read_page(row)?;
            Ok(Step::Next)
        })
    }

    fn take_marks(&mut self, snapshot: &Snapshot, grid: u32, level: u8, area: Area) -> Result<()> {
        let (prefix, mut count, first) = (pyramid::level(grid, 0), 0, self.from);
        let chunks = Area::new(
            area.min().map(|axis| axis << level),
            area.max().map(|axis| axis << level | ((1 << level) - 1)),
        );
        let mut from = pyramid::cell(grid, 0, chunks.min());
        // Shifting keeps the spatial order, but only the codes of real pages can be shifted back.
        let start = morton::decode(first);
        if start.iter().all(|&axis| axis << level >> level == axis) {
            from = pyramid::cell(grid, 0, start.map(|axis| axis << level));
        }
        snapshot.tables.scan_area(Table::Pyramid, &prefix, chunks, &from, |chunk, key, row| {
            row?;
            let at = chunk.map(|axis| axis >> level);
            if morton::encode(at) >= first {
                let Some(entry) = self.entry(at, &mut count) else { return Ok(Step::Stop) };
                entry.is_behind = true;
            }
            let last =
                key::join(&[&key[..prefix.len()], &key::code_bytes(codes_beneath(level, at)[1])]);
            Ok(Step::SkipTo(key::after(&last)))
        })
    }
}
