//! Comparing the content of two stores.

use std::cmp::Ordering;
use std::collections::BTreeMap;
use std::fmt::Debug;

use crate::access::Snapshot;
use crate::error::Result;
use crate::job::Job;
use crate::keys::{Area, Coord, morton};
use crate::model::{Chunk, Files, Head};
use crate::page::{PAGE_BYTES, position_of};
use crate::runtime::Scope;

/// One thing in which two stores differ.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Difference {
    /// The scope or hosted grid, unless it is a record.
    pub scope_key: Option<String>,
    /// The chunk, if it is one.
    pub at: Option<Coord>,
    /// The record, if it is one.
    pub record_key: Option<String>,
    /// `only in the first`, `only in the second`, or the first part found to differ: `host`, `layout`,
    /// `palette`, `settings`, `files`, `channels`, `voxels`,
    /// `state`, `LODs`, `owner`, `authors`, or a field of a record.
    /// It is `unknown to the first` or `unknown to the second` if that side lacks the thing and is
    /// [partial](crate::scopes::ScopeInfo::partial).
    pub what: &'static str,
}

/// Calls `found` for each scope, chunk and record in which two snapshots differ, and counts them.
///
/// Minted ids, times, versions, revisions, origins and history are no difference; nor is whether a
/// page or an override holds a value, or an instance inherits it; nor a private file that only one side has.
///
/// ```
/// # use chunkvault::*;
/// # let store = Store::in_memory()?;
/// # let world = store.scope("")?;
/// let before = store.snapshot()?;
/// store.write(|tx| tx.set_voxel(&world, [0, 0, 0], 1))?;
/// let print = |found| Ok(println!("{found:?}"));
/// assert_eq!(maintenance::diff(&before, &store.snapshot()?, &Job::new(), print)?, 1);
/// # Ok::<(), Error>(())
/// ```
///
/// # Errors
/// `Cancelled`, `Damaged`, and any that `found` returns.
pub fn diff(
    first: &Snapshot,
    second: &Snapshot,
    job: &Job,
    mut found: impl FnMut(Difference) -> Result<()>,
) -> Result<u64> {
    let (sides, mut count, mut compared) = ([first, second], 0, 0_u64);
    let mut report = |what: Option<&'static str>, place: &dyn Fn() -> Difference| {
        compared += 1;
        if compared % 256 == 1 {
            job.step("comparing", compared, 0)?;
        }
        count += u64::from(what.is_some());
        what.map_or(Ok(()), |what| found(Difference { what, ..place() }))
    };
    join(
        first.scopes(),
        second.scopes(),
        |a, b| a.key().cmp(b.key()),
        |pair| {
            let in_scope = |at| Difference {
                scope_key: Some(pair.either().key().into()),
                at,
                ..Difference::default()
            };
            let what = pair.compare(
                |a, b| compare_scopes([(first, a), (second, b)]),
                |side, grid| {
                    grid.host().map_or(Ok(false), |host| is_partial(sides[side], host.key()))
                },
            )?;
            report(what, &|| in_scope(None))?;
            let Pair::Both(a, b) = &pair else { return Ok(()) };
            let order = |a: &Chunk, b: &Chunk| morton::encode(a.at()).cmp(&morton::encode(b.at()));
            join(first.chunks(a, Area::ALL), second.chunks(b, Area::ALL), order, |chunks| {
                let what = chunks.compare(
                    |ours, theirs| compare_chunks([(first, a, ours), (second, b, theirs)]),
                    |side, chunk| sides[side].is_unknown([a, b][side], chunk.at()),
                )?;
                report(what, &|| in_scope(Some(chunks.either().at())))
            })
        },
    )?;
    join(
        first.all_records(),
        second.all_records(),
        |a, b| a.key.cmp(&b.key),
        |pair| {
            let what = pair.compare(
                |a, b| {
                    Ok((!a.same_content(b)).then(|| a.changed_fields(b).next().unwrap_or("lists")))
                },
                |side, record| is_partial(sides[side], &record.place.scope_key),
            )?;
            report(what, &|| Difference {
                record_key: Some(pair.either().key.clone()),
                ..Difference::default()
            })
        },
    )?;
    Ok(count)
}

fn is_partial(snapshot: &Snapshot, scope_key: &str) -> Result<bool> {
    snapshot.find_scope(scope_key)?.map_or(Ok(false), |scope| snapshot.is_partial(&scope))
}

enum Pair<T> {
    First(T),
    Second(T),
    Both(T, T),
}

impl<T> Pair<T> {
    fn either(&self) -> &T {
        let (Self::First(item) | Self::Second(item) | Self::Both(item, _)) = self;
        item
    }

    /// `is_unknown` is asked about the side, 0 or 1, that lacks the item.
    fn compare(
        &self,
        both: impl FnOnce(&T, &T) -> Result<Option<&'static str>>,
        is_unknown: impl FnOnce(usize, &T) -> Result<bool>,
    ) -> Result<Option<&'static str>> {
        match self {
            Self::First(item) => Ok(Some(if is_unknown(1, item)? {
                "unknown to the second"
            } else {
                "only in the first"
            })),
            Self::Second(item) => Ok(Some(if is_unknown(0, item)? {
                "unknown to the first"
            } else {
                "only in the second"
            })),
            Self::Both(a, b) => both(a, b),
        }
    }
}

/// Walks two sorted listings side by side.
fn join<T>(
    mut first: impl Iterator<Item = Result<T>>,
    mut second: impl Iterator<Item = Result<T>>,
    order: impl Fn(&T, &T) -> Ordering,
    mut visit: impl FnMut(Pair<T>) -> Result<()>,
) -> Result<()> {
    let (mut a, mut b) = (None, None);
    loop {
        let next_a = a.take().map(Ok).or_else(|| first.next()).transpose()?;
        let next_b = b.take().map(Ok).or_else(|| second.next()).transpose()?;
        visit(match (next_a, next_b) {
            (None, None) => return Ok(()),
            (Some(only), None) => Pair::First(only),
            (None, Some(only)) => Pair::Second(only),
            (Some(ours), Some(theirs)) => match order(&ours, &theirs) {
                Ordering::Equal => Pair::Both(ours, theirs),
                Ordering::Less => {
                    b = Some(theirs);
                    Pair::First(ours)
                }
                Ordering::Greater => {
                    a = Some(ours);
                    Pair::Second(theirs)
                }
            },
        })?;
    }
}

/// Whether the two sides give different answers.
fn differ<S: Copy, T: PartialEq>([a, b]: [S; 2], read: impl Fn(S) -> Result<T>) -> Result<bool> {
    Ok(read(a)? != read(b)?)
}

fn first_difference<const N: usize>(parts: [(&'static str, bool); N]) -> Option<&'static str> {
    parts.into_iter().find_map(|(name, differs)| differs.then_some(name))
}

fn compare_scopes(sides: [(&Snapshot, &Scope); 2]) -> Result<Option<&'static str>> {
    let channels = |(snapshot, scope): (&Snapshot, &Scope)| {
        let declared = snapshot.channels(scope)?.into_iter();
        Ok(declared.map(|info| (info.name.clone(), info.describe())).collect::<BTreeMap<_, _>>())
    };
    Ok(first_difference([
        ("host", differ(sides, |(_, scope)| Ok(scope.host().map(Scope::key)))?),
        ("layout", differ(sides, |(snapshot, scope)| Ok(snapshot.scope_info(scope)?.layout))?),
        ("palette", differ(sides, |(snapshot, scope)| snapshot.palette(scope))?),
        ("settings", differ(sides, |(snapshot, scope)| snapshot.settings(scope))?),
        ("files", files_differ(sides)?),
        ("channels", differ(sides, channels)?),
    ]))
}

fn files_differ(sides: [(&Snapshot, &Scope); 2]) -> Result<bool> {
    let private = |(snapshot, scope): (&Snapshot, &Scope)| {
        let files = snapshot.files(scope)?.into_iter().filter(|file| !file.defines_world());
        Ok::<_, crate::Error>(
            files.map(|file| (file.name, file.digest)).collect::<BTreeMap<_, _>>(),
        )
    };
    let (ours, theirs) = (private(sides[0])?, private(sides[1])?);
    let private_differ =
        ours.iter().any(|(name, own)| theirs.get(name).is_some_and(|other| other != own));
    Ok(private_differ
        || differ(sides, |(snapshot, scope)| Ok(snapshot.luggage(scope, Files::Defining)?.files))?)
}

/// Whether another scope has just this chunk, with its origin and its times.
pub(super) fn is_same_chunk(
    ours @ (_, _, chunk): (&Snapshot, &Scope, &Chunk),
    (other, scope): (&Snapshot, &Scope),
) -> Result<bool> {
    let stamp = |head: &Head| {
        let times = (head.created_at, head.updated_at, head.voxels_updated_at);
        (head.has_content(), head.origin, head.outside_id, head.override_count(), times)
    };
    if other.head(scope, chunk.at())?.as_ref().map(stamp) != Some(stamp(chunk.head())) {
        return Ok(false);
    }
    let theirs = other.chunks(scope, Area::new(chunk.at(), chunk.at())).next().transpose()?;
    theirs
        .map_or(Ok(false), |theirs| Ok(compare_chunks([ours, (other, scope, &theirs)])?.is_none()))
}

fn compare_chunks(
    sides @ [(_, _, a), (_, _, b)]: [(&Snapshot, &Scope, &Chunk); 2],
) -> Result<Option<&'static str>> {
    let same_overrides = a
        .overrides()
        .chain(b.overrides())
        .all(|(position, _)| a.voxel(position) == b.voxel(position));
    let same_pages = a.0.page == b.0.page
        || a.0.page.is_some() == b.0.page.is_some()
            && (0..PAGE_BYTES)
                .map(position_of)
                .all(|position| a.voxel(position) == b.voxel(position));
    let same_authors = a.overrides().all(|(position, ours)| {
        b.override_at(position).is_none_or(|theirs| ours.author == theirs.author)
    });
    let state =
        |(snapshot, scope, chunk): (&Snapshot, &Scope, &Chunk)| match chunk.head().has_state() {
            true => snapshot.chunk_state(scope, chunk.at()),
            false => Ok(None),
        };
    let lods = |(snapshot, scope, chunk): (&Snapshot, &Scope, &Chunk)| {
        let lods = if chunk.head().lod_count() > 0 {
            snapshot.lods(scope, chunk.at(), ..)?
        } else {
            Vec::new()
        };
        Ok(lods.into_iter().map(|lod| (lod.level, lod.data)).collect::<Vec<_>>())
    };
    let channels =
        |(snapshot, scope, chunk): (&Snapshot, &Scope, &Chunk)| snapshot.named_pages(scope, chunk);
    Ok(first_difference([
        ("voxels", !same_overrides || !same_pages),
        ("channels", differ(sides, channels)?),
        ("state", differ(sides, state)?),
        ("LODs", differ(sides, lods)?),
        ("owner", a.head().owner != b.head().owner),
        ("authors", !same_authors),
    ]))
}
