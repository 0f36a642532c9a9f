//! From an item's fields to what it asks the store to do.

use std::collections::BTreeSet;

use super::channels::{self, NamedPages};
use super::files::GivenPiece;
use super::land::{self, GivenLand};
use super::node::{Node, Object, Parsed, note_unknown};
use super::{FULL_VERSION, names, wide};
use crate::channels::ChannelInfo;
use crate::chunks::Origin;
use crate::records::Pose;
use crate::{
    Coord, Element, ElementId, FlagGuards, Layout, Override, PAGE_BYTES, Page, Place, Position,
    Record, Shape, TypeInfo, Voxel, ids::SavedPlace,
};

pub(super) enum Action {
    Chunk(Box<GivenChunk>),
    Record(Box<Record>),
    /// The first line of a full export, with the host's flags.
    Begin {
        flags: Vec<(String, FlagGuards)>,
        game_version: u32,
    },
    Scope(Box<GivenScope>),
    Land(GivenLand),
    File(Box<GivenPiece>),
    NameActor {
        actor: u64,
        name: String,
    },
    /// The part of a scope's line that no undo can take back.
    Reshape {
        scope_key: String,
        layout: Layout,
    },
    DeleteChunk {
        scope_key: String,
        at: Coord,
    },
    Register {
        scope_key: String,
        part_id: String,
        at: Option<Coord>,
    },
    Seal {
        scope_key: String,
    },
    DeleteRecord {
        key: String,
        epoch: u32,
    },
    End,
}

/// An outer `None` leaves what is stored; an inner one clears it.
pub(super) struct GivenChunk {
    pub scope_key: Option<String>,
    pub at: Coord,
    pub id: Option<Option<u64>>,
    pub app_id: Option<String>,
    pub page: Option<Option<Page>>,
    pub overrides: Option<Vec<(Position, Override)>>,
    pub is_truncated: bool,
    pub state: Option<Option<Vec<u8>>>,
    pub lods: Option<Vec<GivenLod>>,
    pub origin: Option<Origin>,
    pub owner: Option<Option<u64>>,
    pub created_at: Option<i64>,
    pub updated_at: Option<i64>,
    pub voxels_updated_at: Option<Option<i64>>,
    pub uploaded_at: Option<Option<i64>>,
    pub sync_tag: Option<Vec<u8>>,
    /// The names of its types, if no line of its scope gives them.
    pub palette: Vec<(u16, TypeInfo)>,
    /// Likewise the channels of the scope that it came from.
    pub declared_channels: Option<Vec<ChannelInfo>>,
    pub channels: Option<NamedPages>,
    /// It speaks of the derived channels alone, and leaves all else of a chunk as it is.
    pub derived_only: bool,
}

impl GivenChunk {
    /// Whether leaving out this channel's page means that it has its default.
    pub fn speaks_of(&self, channel: &str) -> bool {
        let declared = self.declared_channels.as_ref();
        declared.is_none_or(|declared| declared.iter().any(|info| info.name == channel))
    }
}

pub(super) struct GivenLod {
    pub level: u32,
    pub data: Vec<u8>,
    pub is_stale: bool,
}

pub(super) struct GivenScope {
    pub key: String,
    pub host: Option<String>,
    pub template: Option<String>,
    pub layout: Layout,
    pub partial: bool,
    pub palette: Vec<(u16, TypeInfo)>,
    pub settings: Vec<(String, Vec<u8>)>,
    pub channels: Vec<ChannelInfo>,
}

type Unknown = BTreeSet<String>;

pub(super) fn action(item: &mut Object<'_>, unknown: &mut Unknown) -> Parsed<Action> {
    let scope_key = |item: &mut Object<'_>| item.required("scopeKey", Node::text);
    item.note_beside_axes::<3>("coordinates", unknown);
    let action = match item.optional("entry", Node::text)?.as_deref() {
        None if item.has("Key") && (item.has("px") || item.has("PrefabName")) => {
            return Err(item.fault("this is the shape of Nebula's backup tool (Key, px, ...); export the records from its store instead"));
        }
        None if item.has("edits") => {
            return Err(
                item.fault("this is a line of edits, which `edit` takes and `import` does not")
            );
        }
        None if item.has("key") || item.has("prefabName") => {
            Action::Record(record(item, unknown)?.into())
        }
        None | Some("chunk") => Action::Chunk(chunk(item, unknown)?.into()),
        Some("record") => Action::Record(record(item, unknown)?.into()),
        Some("store") => begin(item, unknown)?,
        Some("scope") => Action::Scope(scope(item, unknown)?.into()),
        Some("land") => Action::Land(GivenLand::parse(item)?),
        Some("file") => Action::File(GivenPiece::parse(item)?.into()),
        Some("actor") => Action::NameActor {
            actor: item.required("actor", Node::integer)?,
            name: item.required("name", Node::text)?,
        },
        Some("deletedChunk") => Action::DeleteChunk {
            scope_key: scope_key(item)?,
            at: item.required("coordinates", coord)?,
        },
        Some("part") => Action::Register {
            scope_key: scope_key(item)?,
            part_id: item.required("partId", Node::text)?,
            at: item.optional("coordinates", coord)?,
        },
        Some("seal") => Action::Seal { scope_key: scope_key(item)? },
        Some("deletedRecord") => Action::DeleteRecord {
            key: item.required("key", Node::text)?,
            epoch: item.or_default("epoch", Node::integer)?,
        },
        Some("end") => Action::End,
        Some(other) => {
            return Err(item.fault(format_args!(
                "the entry {:.40} is not one that this build knows",
                other.escape_debug().to_string()
            )));
        }
    };
    item.finish("", unknown);
    Ok(action)
}

fn coord(node: Node<'_>) -> Parsed<Coord> {
    node.vector(Node::integer)
}

fn chunk(item: &mut Object<'_>, unknown: &mut Unknown) -> Parsed<GivenChunk> {
    let at = item.required("coordinates", coord)?;
    let page = |node: Node<'_>| {
        let bytes = node.bytes()?;
        let wrong_size = |_| {
            node.fault(format_args!("a page has {PAGE_BYTES} bytes, and this has {}", bytes.len()))
        };
        <&[u8; PAGE_BYTES]>::try_from(&*bytes).map(Page::new).map_err(wrong_size)
    };
    let packed_page =
        |node: Node<'_>| Page::decode(&node.bytes()?).map_err(|error| node.fault(error));
    let origin = |node: Node<'_>| match &*node.text()? {
        "generated" => Ok(Origin::Generated),
        "imported" => Ok(Origin::Imported),
        "edited" => Ok(Origin::Edited),
        _ => Err(node.fault("expected generated, imported or edited")),
    };
    let rivals = [
        ("voxels", "packedVoxels"),
        ("wideVoxels", "packedVoxels"),
        ("channels", "packedChannels"),
    ];
    for (loser, winner) in rivals.into_iter().filter(|(a, b)| item.has(a) && item.has(b)) {
        note_unknown("", &format!("{loser} (beside {winner})"), unknown);
    }
    let packed = item.nullable("packedVoxels", packed_page)?;
    let wide = item.optional("wideVoxels", wide::parse)?;
    let bytes = item.nullable("voxels", page)?;
    let mut overrides = item
        .nullable("voxelStates", |node| node.list(|node| voxel_state(node, unknown)))?
        .map(Option::unwrap_or_default);
    let page = match (packed, bytes, wide) {
        (Some(packed), ..) => Some(packed),
        (None, Some(Some(bytes)), Some(wide)) => {
            Some(Some(wide::rejoin(&bytes, &wide, overrides.as_mut())))
        }
        (None, bytes, wide) => bytes.or(wide.map(Some)),
    };
    let page = match (page, item.optional("writtenVoxels", land::parse_written_bits)?) {
        (Some(Some(page)), Some(bits)) => Some(land::only_written(&page, &bits)),
        (page, _) => page,
    };
    Ok(GivenChunk {
        at,
        scope_key: item.optional("scopeKey", Node::text)?,
        id: item.nullable("chunkId", Node::integer)?,
        app_id: item.optional("appId", Node::text)?,
        page,
        overrides,
        is_truncated: item.or_default("voxelStatesTruncated", Node::boolean)?,
        state: item.nullable("chunkState", Node::bytes)?,
        lods: item
            .nullable("lods", |node| node.list(|node| lod(node, unknown)))?
            .map(Option::unwrap_or_default),
        origin: item.optional("origin", origin)?,
        owner: item.nullable("owner", Node::integer)?,
        created_at: item.optional("createdAt", Node::time)?,
        updated_at: item.optional("updatedAt", Node::time)?,
        voxels_updated_at: item.nullable("voxelsUpdatedAt", Node::time)?,
        uploaded_at: item.nullable("cdnUploadedAt", Node::time)?,
        sync_tag: item.optional("syncTag", Node::bytes)?,
        palette: item.or_default("palette", |node| names::parse_palette(node, unknown))?,
        declared_channels: item.optional("declaredChannels", |node| {
            node.list(|node| channels::parse_declaration(node, unknown))
        })?,
        channels: item
            .optional("packedChannels", |node| channels::parse_pages(node, true))?
            .or(item.optional("channels", |node| channels::parse_pages(node, false))?),
        derived_only: item.or_default("derivedOnly", Node::boolean)?,
    })
}

fn voxel(object: &mut Object<'_>) -> Parsed<Voxel> {
    let voxel_type = object.required("voxelType", Node::voxel_type_of_either_sign)?;
    Ok(object
        .optional("state", Node::bytes)?
        .map_or(Voxel::from(voxel_type), |state| Voxel::with_state(voxel_type, state)))
}

fn voxel_state(node: Node<'_>, unknown: &mut Unknown) -> Parsed<(Position, Override)> {
    let mut object = node.object()?;
    object.note_beside_axes::<3>("voxelCoord", unknown);
    let position = object.required("voxelCoord", |node| node.vector(Node::integer))?;
    let mut entry = Override::new(voxel(&mut object)?);
    (entry.author, entry.written_at) =
        (object.optional("author", Node::integer)?, object.optional("updatedAt", Node::time)?);
    object.finish("voxelStates.", unknown);
    Ok((position, entry))
}

fn lod(node: Node<'_>, unknown: &mut Unknown) -> Parsed<GivenLod> {
    let mut object = node.object()?;
    let (level, data) =
        (object.required("level", Node::integer)?, object.required("data", Node::bytes)?);
    let is_stale = object.or_default("stale", Node::boolean)?;
    object.finish("lods.", unknown);
    Ok(GivenLod { level, data, is_stale })
}

fn record(item: &mut Object<'_>, unknown: &mut Unknown) -> Parsed<Record> {
    let mut record =
        Record::new(item.required("key", Node::text)?, item.or_default("prefabName", Node::text)?);
    let [scope, container, part, carrier] = ["scopeKey", "containerId", "partId", "carrierKey"]
        .map(|name| item.or_default(name, Node::text));
    record.place = Place::from(SavedPlace {
        scope_key: &scope?,
        container_id: &container?,
        part_id: &part?,
        carrier_key: &carrier?,
    });
    item.note_beside_axes::<3>("position", unknown);
    item.note_beside_axes::<3>("velocity", unknown);
    item.note_beside_axes::<4>("rotation", unknown);
    record.pose.position = item.or_default("position", |node| node.vector(Node::float))?;
    record.pose.velocity = item.or_default("velocity", |node| node.vector(Node::float))?;
    record.pose.rotation = item
        .optional("rotation", |node| node.vector(Node::float))?
        .unwrap_or(Pose::default().rotation);
    record.prefab_id = item.or_default("prefabId", Node::integer)?;
    record.scene_id = item.or_default("sceneId", Node::integer)?;
    record.epoch = item.or_default("epoch", Node::integer)?;
    record.server_driven = item.or_default("serverDriven", Node::boolean)?;
    record.owned = item.or_default("owned", Node::boolean)?;
    record.name = item.or_default("name", Node::text)?;
    record.state = item.or_default("state", Node::bytes)?;
    record.version = item.or_default("version", Node::integer)?;
    record.saved_at = item.or_default("savedAt", |node| node.integer().or_else(|_| node.time()))?;
    record.saved_by = item.or_default("savedBy", Node::text)?;
    let key = &record.key;
    let lists = |node: Node<'_>| {
        node.object()?.entries(|name, list| {
            Ok((name.into(), list.list(|node| element(node, key, unknown))?.into_iter().collect()))
        })
    };
    record.lists = item.or_default("lists", lists)?.into_iter().collect();
    Ok(record)
}

fn element(node: Node<'_>, record_key: &str, unknown: &mut Unknown) -> Parsed<Element> {
    let mut object = node.object()?;
    let minted = |node: Node<'_>| {
        ElementId::parse_minted(&node.text()?)
            .map_err(|error| node.fault(format_args!("record {record_key:?}: {error}")))
    };
    let data = object.or_default("data", Node::bytes)?;
    let mut element =
        match (object.optional("id", minted)?, object.optional("derivedId", Node::text)?) {
            (Some(_), Some(_)) => {
                return Err(node.fault("an element has an id or a derivedId, not both"));
            }
            (Some(id), None) => Element::with_id(id, data),
            (None, Some(name)) => Element::with_id(ElementId::Derived(name), data),
            (None, None) => Element::new(data),
        };
    element.name = object.optional("name", Node::text)?;
    object.finish("lists.", unknown);
    Ok(element)
}

fn begin(item: &mut Object<'_>, unknown: &mut Unknown) -> Parsed<Action> {
    item.required("version", |node| match node.integer::<u32>()? {
        ..=FULL_VERSION => Ok(()),
        version => {
            Err(node
                .fault(format_args!("the export is too new: version {version}; use a newer build")))
        }
    })?;
    let guards = |name: &str, node: Node<'_>| {
        let guards = match &*node.text()? {
            "writing" => FlagGuards::Writing,
            "reading" => FlagGuards::Reading,
            other => {
                note_unknown("hostFlags.", &format!("{name}={other} (taken as reading)"), unknown);
                FlagGuards::Reading
            }
        };
        Ok((name.into(), guards))
    };
    let flags = item.or_default("hostFlags", |node| node.object()?.entries(guards))?;
    Ok(Action::Begin { flags, game_version: item.or_default("gameVersion", Node::integer)? })
}

fn scope(item: &mut Object<'_>, unknown: &mut Unknown) -> Parsed<GivenScope> {
    let shape =
        match (item.optional("geometry", Node::text)?, item.or_default("planar", Node::boolean)?) {
            (Some(tag), _) => Shape::Custom(tag),
            (None, true) => Shape::Planar,
            (None, false) => Shape::Lattice,
        };
    item.note_beside_axes::<3>("cellSize", unknown);
    let cell_size = item.optional("cellSize", |node| node.vector(Node::float))?;
    let mut layout = Layout::new(shape, cell_size.unwrap_or(Layout::default().cell_size));
    layout.centred = item.or_default("centred", Node::boolean)?;
    Ok(GivenScope {
        layout,
        key: item.required("scopeKey", Node::text)?,
        host: item.optional("host", Node::text)?,
        template: item.optional("template", Node::text)?,
        partial: item.or_default("partial", Node::boolean)?,
        palette: item.or_default("palette", |node| names::parse_palette(node, unknown))?,
        channels: item.or_default("channels", |node| {
            node.list(|node| channels::parse_declaration(node, unknown))
        })?,
        settings: item.or_default("settings", |node| {
            node.object()?.entries(|name, value| Ok((name.into(), value.bytes()?)))
        })?,
    })
}
