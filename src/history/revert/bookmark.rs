//! How far each rollback or undo in steps has come. A bookmark is a setting of the public scope, and
//! no content, so the journal does not hear of it.

use super::agenda::{Agenda, Item, Thing};
use super::request::What;
use super::{OnConflict, Revert};
use crate::access::Transaction;
use crate::error::Result;
use crate::format::grid::{read_setting, write_setting};
use crate::format::{Key, Reader, Span, Table, Writer, key};
use crate::history::filter::HistoryFilter;
use crate::keys::VoxelBox;
use crate::model::PUBLIC_GRID;
use crate::storage::Step;

/// Followed by a slash and the request's digest. Without those it is the first format's one bookmark.
const SETTING: &str = "chunkvault/revert";

#[derive(Clone, Copy)]
pub(super) struct Bookmark {
    request: [u8; 32],
    /// The latest revision when the work began.
    began_at: u64,
    pub last_done: Thing,
    /// The latest step that put something back.
    pub last_step: u64,
}

/// The stored bookmarks that bear on one request.
pub(super) struct Bookmarks {
    /// A fresh one, unless the request is taken up again.
    pub own: Bookmark,
    pub is_resumed: bool,
    pub of_first_format: Option<Bookmark>,
    /// Those of other requests whose steps this one takes back, so that they must start afresh.
    outdated: Vec<Key>,
}

fn setting_key(suffix: &str) -> Key {
    key::setting(PUBLIC_GRID, &key::setting_name(&format!("{SETTING}{suffix}")))
}

impl Bookmark {
    fn key(&self) -> Key {
        setting_key(&format!("/{}", blake3::Hash::from(self.request).to_hex()))
    }

    fn read(row: &mut Reader<'_>) -> Result<Self> {
        Ok(Self {
            request: row.array()?,
            began_at: row.number()?,
            last_done: Thing(row.array()?),
            last_step: row.when(!row.is_empty(), Reader::number)?.unwrap_or(0),
        })
    }

    pub fn save(&self, tx: &mut Transaction<'_>) {
        let value = Writer::default()
            .raw(&self.request)
            .number(self.began_at)
            .raw(&self.last_done.0)
            .number(self.last_step)
            .finish();
        tx.put(Table::Settings, self.key(), |out| write_setting(out, Some(&value)));
    }

    /// A thing with later matches is gone through again from the top, which comes out the same.
    pub fn covers(&self, of_thing: &[Item]) -> bool {
        of_thing[0].thing <= self.last_done && of_thing[0].revision <= self.began_at
    }
}

impl Bookmarks {
    pub fn find(agenda: &Agenda, request: &Revert) -> Result<Self> {
        let own = Bookmark {
            request: digest(request, agenda),
            began_at: agenda.past.revision(),
            last_done: Thing([0; 17]),
            last_step: 0,
        };
        let mut found =
            Self { own, is_resumed: false, of_first_format: None, outdated: Vec::new() };
        agenda.past.tables.scan(Table::Settings, &Span::prefix(&setting_key("")), |key, row| {
            // A host may have put a setting of its own under the name.
            match read_setting(row)?
                .and_then(|value| Reader::row(Table::Settings, &value, Bookmark::read).ok())
            {
                Some(stored) if stored.request == own.request => {
                    (found.own, found.is_resumed) = (stored, true)
                }
                Some(stored) if stored.request == first_format_digest(request) => {
                    (found.of_first_format, found.is_resumed) = (Some(stored), true)
                }
                Some(stored) if agenda.revisions.contains(&stored.last_step) => {
                    found.outdated.push(key.into())
                }
                _ => {}
            }
            Ok(Step::Next)
        })?;
        Ok(found)
    }

    pub fn remove_outdated(&self, tx: &mut Transaction<'_>) {
        self.outdated.iter().for_each(|key| tx.delete(Table::Settings, key.clone()));
    }

    pub fn finish(&self, tx: &mut Transaction<'_>) {
        tx.delete(Table::Settings, self.own.key());
        if self.of_first_format.is_some() {
            tx.delete(Table::Settings, setting_key(""));
        }
    }
}

/// A rollback's times count by the commits that they select, so "the last two hours" is the same
/// request a minute later.
fn digest(request: &Revert, agenda: &Agenda) -> [u8; 32] {
    fn list<T: Copy + Into<u64>>(out: &mut Writer, numbers: Option<&[T]>) {
        out.flags([numbers.is_some()]).count(numbers.map_or(0, <[T]>::len));
        numbers.into_iter().flatten().for_each(|&number| _ = out.number(number));
    }
    let choice = match request.on_conflict {
        OnConflict::Refuse => 0,
        OnConflict::Skip => 1,
        OnConflict::Force => 2,
        OnConflict::ForceUnrecorded => 3,
    };
    let mut out = Writer::default();
    out.byte(choice).flags([request.takes_records, matches!(request.what, What::Undo(_))]);
    match &request.what {
        What::Undo(revisions) => revisions.iter().for_each(|&revision| _ = out.number(revision)),
        What::Rollback(filter) => {
            let HistoryFilter {
                actors,
                except_actors,
                types,
                cause,
                since,
                until,
                scope,
                area,
                voxels,
                spheres,
                is_void: _,
            } = &**filter;
            list(&mut out, actors.as_deref());
            list(&mut out, Some(except_actors));
            list(&mut out, types.as_deref());
            out.flags([cause.is_some(), scope.is_some(), area.is_some(), voxels.is_some()]);
            out.when(cause.as_deref(), Writer::text)
                .when(scope.as_ref().map(|scope| scope.number()), Writer::number);
            out.when(*area, |out, area| out.coord(area.min()).coord(area.max()));
            for axis in voxels.iter().flat_map(|voxels| [voxels.min(), voxels.max()]).flatten() {
                out.signed(axis);
            }
            for revision in
                [since.and(agenda.revisions.iter().min()), until.and(agenda.revisions.iter().max())]
            {
                out.number(revision.copied().unwrap_or(0));
            }
            for &([x, y, z], radius) in spheres {
                out.signed(x).signed(y).signed(z).number(radius);
            }
        }
    }
    blake3::hash(&out.0).into()
}

/// The first format hashed this text.
fn first_format_digest(request: &Revert) -> [u8; 32] {
    let optional =
        |text: Option<String>| text.map_or("None".into(), |text| format!("Some({text})"));
    let of_box = |voxels: VoxelBox| {
        format!("VoxelBox {{ min: {:?}, max: {:?} }}", voxels.min(), voxels.max())
    };
    let what = match &request.what {
        What::Undo(revisions) => format!("Undo({revisions:?})"),
        What::Rollback(filter) => {
            let HistoryFilter { actors, except_actors, cause, since, until, .. } = &**filter;
            let mut types = filter
                .types
                .as_ref()
                .map(|types| Vec::from_iter(types.iter().map(|kind| kind.cast_signed())));
            types.iter_mut().for_each(|types| types.sort_unstable());
            let scope =
                optional(filter.scope.as_ref().map(|scope| format!("Scope({:?})", scope.key())));
            let area =
                optional(filter.area.map(|area| {
                    format!("Area {{ min: {:?}, max: {:?} }}", area.min(), area.max())
                }));
            let voxels = optional(filter.voxels.map(of_box));
            let sphere = optional(filter.spheres.first().zip(filter.voxels.map(of_box)).map(|(sphere, frame)| {
format!("Brush {{ frame: {frame}, bounds: Some({frame}), sphere: Some({sphere:?}), unpaged: Zeros }}")
}));
            format!(
                "Rollback(HistoryFilter {{ actors: {actors:?}, except_actors: {except_actors:?}, types: {types:?}, \
                 cause: {cause:?}, since: {since:?}, until: {until:?}, scope: {scope}, area: {area}, \
                 voxels: {voxels}, sphere: {sphere} }})"
            )
        }
    };
    blake3::hash(
        format!("({what}, {:?}, {})", request.on_conflict, request.takes_records).as_bytes(),
    )
    .into()
}
