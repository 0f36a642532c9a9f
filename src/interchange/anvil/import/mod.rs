//! The import of a world with nothing left out, in one pass over its files.

mod details;
mod dimensions;
mod leftovers;
mod live;
mod numbering;
mod split;

use std::path::Path;

use parking_lot::RwLock;

use super::kept::{self, ANCHOR_Y};
use super::prepared::Prepared;
use super::walk::{Stored, Visit, Walk};
use super::writer::Writer;
use crate::chunks::Origin;
use crate::error::{Error, Result};
use crate::importing::{ImportOptions, Imported};
use crate::interchange::dimensions::{PREFIX as DIMENSIONS, key as dimension_key};
use crate::interchange::incoming::declare_channel;
use crate::interchange::left_out::remember_unreadable;
use crate::interchange::replacing::{Commits, set_setting, stand_in};
use crate::interchange::world_files::Keeper;
use crate::interchange::world_folder::guard_store;
use crate::runtime::AnyChannel;
use crate::{Area, ChannelKind, Job, Run, Scope, Store};
use dimensions::{Dimension, World};
use live::Watch;
use numbering::{Numbering, Numbers};
use split::Split;

pub use details::ImportDetails;
pub(super) use dimensions::name_of as dimension_name;
pub(super) use numbering::biome_names;

/// Imports a world's folder, a server's, a `region` folder or one region file, so that
/// [`export`](super::export) can give it back.
///
/// The overworld goes into the options' scope, and each other dimension into one named after it,
/// such as `minecraft:the_nether` or `<scope>/minecraft:the_nether`. Blocks go into pages, light and
/// biomes into the channels `light` and `biome`, and all else into the state of each column's chunk
/// at y 0 and into settings. Names that a palette has already keep their types.
///
/// A column replaces the earlier import of it, sections and entities alike. What cannot be read is
/// listed in the result, and the rest is imported.
///
/// ```no_run
/// use chunkvault::importing::ImportOptions;
/// use chunkvault::{Job, Run, Store, anvil};
///
/// let (store, options) = (Store::open("world.vault")?, ImportOptions::new().scope("survival"));
/// let done = anvil::import(&store, "saves/MyWorld", &options, Run::Apply, &Job::new())?;
/// done.unreadable.iter().for_each(|column| eprintln!("{column}"));
/// # Ok::<(), chunkvault::Error>(())
/// ```
///
/// # Errors
/// `InvalidInput` if there is no Anvil world there. `InUse` if the game has it open, or if it changes
/// meanwhile: what was imported until then stays. `FlagNotAllowed` for the flag `channels` or
/// `wide-pages`. `Cancelled`, and those of [`Store::write`].
pub fn import(
    store: &Store,
    source: impl AsRef<Path>,
    options: &ImportOptions,
    run: Run,
    job: &Job,
) -> Result<Imported<ImportDetails>> {
    options.refuse_a_shift()?;
    let (source, scope_key) = (source.as_ref(), &*options.scope_key);
    let world = World::find(source).map_err(|error| error.within(source.display()))?;
    let watch = Watch::begin(world.dimensions.iter().flat_map(Dimension::files))?;
    let mut report: Imported<ImportDetails> =
        Imported { notes: world.notes, warnings: world.warnings, ..Default::default() };
    let files = world.other_files.map(|folder| folder.find_files(store, job)).transpose()?;
    let terrain = world.dimensions.iter().flat_map(Dimension::files).chain([source]);
    report.notes.extend(guard_store(store, terrain, files.as_ref(), run));
    let only_file = source.file_name().and_then(|name| name.to_str()).filter(|_| source.is_file());
    let walk = Walk { threads: options.threads, job };
    for dimension in &world.dimensions {
        let key =
            dimension.name.as_ref().map_or(scope_key.into(), |name| dimension_key(scope_key, name));
        let empty = stand_in(store, &key, run)?;
        let store = empty.as_ref().unwrap_or(store);
        let commits = Commits::of_chunks(store, options, run);
        let scope = store.scope(&key)?;
        let mut done = import_dimension(commits, &scope, dimension, &walk)?;
        watch.check()?;
        let mut commits = Commits::of_chunks(store, options, run);
        let folder = dimension.files().next().and_then(|file| file.parent()?.parent());
        remember_unreadable(
            &mut commits,
            &scope,
            kept::GAME,
            &done,
            folder.unwrap_or(source),
            only_file,
        )?;
        done.add_commits(commits);
        let start = dimension.name.as_ref().map(|name| format!("In {name}: ")).unwrap_or_default();
        let details = report.absorb(done, &start);
        report.details.add(details);
        report.scopes.push(key);
    }

    let empty = stand_in(store, scope_key, run)?;
    let store = empty.as_ref().unwrap_or(store);
    let (mut commits, scope) = (Commits::of_chunks(store, options, run), store.scope(scope_key)?);
    for name in world.dimensions.iter().filter_map(|dimension| dimension.name.as_ref()) {
        set_setting(&mut commits, &scope, &format!("{DIMENSIONS}{name}"), Some(&[]))?;
    }
    if let Some(files) = files {
        let keeper = Keeper {
            commits: &mut commits,
            scope: &scope,
            game: kept::GAME,
            which: options.files,
            job,
        };
        report.details.files = keeper.keep(files, &mut report)?;
    }
    watch.check()?;
    report.add_commits(commits);
    Ok(report)
}

/// `None` in a dry run, where the scope does not have them yet.
struct Channels {
    light: Option<AnyChannel>,
    biome: Option<AnyChannel>,
}

#[allow(clippy::large_enum_variant, reason = "nearly all are of the large one")]
enum Converted<'a> {
    Ready(Vec<(usize, Error)>, Option<Prepared<'a>>),
    /// It has a name that has no number yet.
    Waiting(Box<Split>),
}

fn import_dimension(
    mut commits: Commits<'_>,
    scope: &Scope,
    dimension: &Dimension,
    walk: &Walk<'_>,
) -> Result<Imported<ImportDetails>> {
    let channels = Channels {
        light: declare_channel(&mut commits, scope, kept::LIGHT, ChannelKind::Derived, 0_u8)?,
        biome: declare_channel(&mut commits, scope, kept::BIOME, ChannelKind::Authored, 0_u16)?,
    };
    if let Some(folder) = &dimension.folder {
        set_setting(&mut commits, scope, kept::FOLDER, Some(folder.as_bytes()))?;
    }
    let numbers = RwLock::<Numbers>::default();
    let mut numbering = Numbering::new(&mut commits, scope, &numbers)?;
    let newest = std::sync::atomic::AtomicI32::new(-1);
    let mut writer = Writer::new(commits, scope)?;
    let convert = |stored: Stored| {
        let position = stored.first.map(|[x, z]| [x + stored.slot[0], z + stored.slot[1]]);
        let (mut split, numbers) = (Split::new(stored), numbers.read());
        newest.fetch_max(split.data_version.unwrap_or(-1), std::sync::atomic::Ordering::Relaxed);
        if !numbers.has_all_of(&split) {
            return Converted::Waiting(split.into());
        }
        let faults = std::mem::take(&mut split.faults);
        Converted::Ready(faults, prepare(split, position, scope, &numbers, &channels))
    };
    walk.groups("importing", &dimension.groups, convert, |batch| {
        for visit in batch {
            let (files, at, converted) = match visit {
                Visit::Column(files, at, converted) => (files, Some(at), converted),
                Visit::UnreadableFile(path, error) => {
                    writer.skip(path, None, error)?;
                    continue;
                }
            };
            let (faults, prepared) = match converted {
                Converted::Ready(faults, prepared) => (faults, prepared),
                Converted::Waiting(mut split) => {
                    if !numbers.read().has_all_of(&split) {
                        numbering.add_all_of(&split, &mut writer.commits)?;
                    }
                    let faults = std::mem::take(&mut split.faults);
                    (faults, prepare(*split, at, scope, &numbers.read(), &channels))
                }
            };
            let file = |index: usize| {
                files[index..].iter().flatten().next().map_or(Path::new(""), |path| path)
            };
            for (index, fault) in faults {
                writer.skip(file(index), at, fault)?;
            }
            prepared.map_or(Ok(()), |prepared| writer.write(file(0), at, prepared))?;
        }
        writer.flush().map(|()| std::mem::take(&mut writer.spent))
    })?;
    let known = super::export::newest_version(&writer.commits.store.snapshot()?, scope)?;
    if let Some(newest) = Some(newest.into_inner()).filter(|&newest| newest > known.unwrap_or(-1)) {
        keep_own_version(&mut writer.commits, scope)?;
        let text = newest.to_string();
        set_setting(&mut writer.commits, scope, kept::DATA_VERSION, Some(text.as_bytes()))?;
    }
    let mut report = writer.finish(walk.job)?;
    report.details.states = numbers.read().count_states();
    Ok(report)
}

/// What was built beside the imported columns is not upgraded with them.
fn keep_own_version(commits: &mut Commits<'_>, scope: &Scope) -> Result<()> {
    let snapshot = commits.store.snapshot()?;
    let Some(version) = super::export::own_version(&snapshot, scope)? else { return Ok(()) };
    for found in snapshot.heads(scope, Area::ALL) {
        let ([x, _, z], head) = found?;
        let is_built = head.has_content() && head.origin != Origin::Imported;
        if is_built
            && !snapshot.head(scope, [x, ANCHOR_Y, z])?.is_some_and(|anchor| anchor.has_state())
        {
            return set_setting(
                commits,
                scope,
                kept::OWN_VERSION,
                Some(version.to_string().as_bytes()),
            );
        }
    }
    Ok(())
}

fn prepare<'a>(
    split: Split,
    position: Option<[i32; 2]>,
    scope: &Scope,
    numbers: &Numbers,
    channels: &'a Channels,
) -> Option<Prepared<'a>> {
    let Split { terrain, entities, top, mut light, biomes, state, .. } = split;
    let own = terrain.iter().chain(&entities).next().map(|column| column.position);
    let mut prepared = match terrain {
        Some(terrain) => {
            let type_of = |state: &str| numbers.types.get(state).copied().unwrap_or(0);
            let is_wanted = |y| Some(y) <= top || y == ANCHOR_Y;
            Prepared::new(terrain, scope, type_of, is_wanted)
        }
        None if entities.is_none() && state.is_none() => return None,
        None => Prepared::empty(own.or(position)?),
    };
    if let Some(column) = entities {
        prepared.remarks.absorb(column.remarks);
        prepared.add_entities(column.entities, column.own_position, scope);
    }

    for (&y, page) in &light {
        if page.is_some() {
            prepared.sections.entry(y).or_default().get_or_insert_default();
        }
    }
    let number_of = |name: &str| numbers.biomes.get(name).copied().unwrap_or(0);
    let biomes =
        biomes.into_iter().filter_map(|(run, cells)| Some((run, cells?.to_page(number_of))));
    let mut biomes = biomes.peekable();
    for (&y, section) in &mut prepared.sections {
        while biomes.next_if(|(run, _)| *run.end() < y).is_some() {}
        let biome = biomes.peek().filter(|(run, _)| run.contains(&y)).map(|(_, page)| page);
        let Some(section) = section else { continue };
        let light = light.remove(&y).flatten();
        section.channels.extend(channels.light.as_ref().map(|channel| (channel, light)));
        if section.page.is_some() {
            section
                .channels
                .extend(channels.biome.as_ref().map(|channel| (channel, biome.cloned())));
        }
    }
    if state.is_some() {
        prepared.sections.entry(ANCHOR_Y).or_default().get_or_insert_default().state = state;
    }
    prepared.light = channels.light.as_ref().filter(|_| prepared.is_terrain);
    Some(prepared)
}
