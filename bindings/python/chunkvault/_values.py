"""Plain values. Times are UTC milliseconds, and a voxel type is 0 to 65,535."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Literal

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

    from ._native import Scope, VoxelBox

    _Origin = Literal["edited", "generated", "imported"]

Point = tuple[int, int, int]


@dataclass(frozen=True)
class Intent:
    """Who makes a transaction, and why. Only edits are recorded for history, unless `recorded` says otherwise."""

    actor: int | None = None
    cause: str | None = None
    origin: _Origin = "edited"
    recorded: bool | None = None


@dataclass(frozen=True)
class Voxel:
    voxel_type: int
    state: bytes | None = None

    @property
    def block_entity(self) -> dict[str, Any] | None:
        """The state as a dict, if it is a block entity of Minecraft's."""
        from ._native import read_nbt

        return read_nbt(self.state)


@dataclass(frozen=True, eq=False)
class Types:
    """A page as it lies in memory, in one of three forms. The fields of the other two are None.

    The types are `bytes` where each fits one, or `palette[indices]`, or `low + 256 * high.astype("uint16")`.
    """

    bytes: NDArray[np.uint8] | None = None
    indices: NDArray[np.uint8] | None = None
    palette: NDArray[np.uint16] | None = None
    low: NDArray[np.uint8] | None = None
    high: NDArray[np.uint8] | None = None


@dataclass(frozen=True)
class Head:
    """What the store knows about a chunk besides its voxels."""

    id: int
    revision: int
    voxel_revision: int
    origin: _Origin
    owner: int | None
    created_at: int
    updated_at: int
    has_state: bool


@dataclass(frozen=True)
class TypeInfo:
    name: str
    colour: tuple[int, int, int, int] | None


@dataclass(frozen=True)
class ScopeInfo:
    chunks: int
    records: int
    instances: int
    sealed: bool
    partial: bool
    has_generator: bool


@dataclass
class Element:
    """An entry of a record's list. It gets an id when it is first saved: its name if `derived`, else a random one."""

    data: bytes = b""
    name: str | None = None
    id: str | None = None
    derived: bool = False


@dataclass
class Record:
    """A saved entity or other game object. The store sets `version` and `saved_at`."""

    key: str
    kind: str
    scope_key: str = ""
    container_id: str = ""
    part_id: str = ""
    carrier_key: str = ""
    position: tuple[float, float, float] = (0, 0, 0)
    rotation: tuple[float, float, float, float] = (0, 0, 0, 1)
    velocity: tuple[float, float, float] = (0, 0, 0)
    name: str = ""
    state: bytes = b""
    lists: dict[str, list[Element]] = field(default_factory=dict)
    epoch: int = 0
    prefab_id: int = 0
    scene_id: int = 0
    server_driven: bool = False
    owned: bool = False
    saved_by: str = ""
    version: int = 0
    saved_at: int = 0


@dataclass(frozen=True, kw_only=True)
class HistoryFilter:
    """Which edits a query or a rollback is about. `sphere` is a centre and a radius. It and `voxels` need a `scope`."""

    actors: Sequence[int] | None = None
    except_actors: Sequence[int] = ()
    cause: str | None = None
    since: int | None = None
    until: int | None = None
    types: Sequence[int] | None = None
    scope: Scope | None = None
    voxels: VoxelBox | None = None
    sphere: tuple[Sequence[int], int] | None = None


@dataclass(frozen=True)
class CommitInfo:
    revision: int
    time: int
    actor: int | None
    cause: str | None


@dataclass(frozen=True)
class ChannelEdit:
    name: str
    before: int
    after: int


@dataclass(frozen=True)
class Edit:
    """A change of one voxel, or if `channel` is set, of its value in a channel."""

    commit: CommitInfo
    scope_key: str
    at: Point
    before: Voxel | None
    after: Voxel | None
    channel: ChannelEdit | None


@dataclass(frozen=True)
class RecordEdit:
    """A change of one record, and where it was. `before` is None if the commit created it."""

    commit: CommitInfo
    key: str
    before: Record | None
    deleted: bool
    scope_key: str
    chunk: Point | None


@dataclass(frozen=True)
class Conflict:
    """Something that has changed since the commit at `revision`. `name` is a record's key or a channel's name."""

    kind: Literal["voxel", "chunk_state", "record", "setting", "scope", "channel", "other"]
    revision: int
    scope_key: str | None
    name: str | None
    at: Point | None


@dataclass(frozen=True)
class Reversal:
    """What a rollback or an undo did. Undoing its `revisions` is a redo. The lists stop at 10,000."""

    revisions: list[int]
    reverted: int
    forced: int
    conflict_count: int
    conflicts: list[Conflict]
    records_left_count: int
    records_left: list[str]
    purged_commits: int
    reaches_past_journal: bool


@dataclass(frozen=True)
class Progress:
    """`total` is 0 if it is not known."""

    stage: str
    done: int
    total: int


@dataclass(frozen=True)
class Painted:
    """What a large job did. Undo its `revisions` together. `skipped` has the cells that it left out.

    `states_lost` counts the voxels whose state it wrote over, and the states and entities that a copy dropped.
    `entities` counts those that a copy took along.
    """

    changed: int
    revisions: list[int]
    skipped: list[Point]
    states_lost: int
    entities: int


@dataclass(frozen=True)
class Imported:
    """`unreadable` names the first 10,000 parts that were damaged or refused. `revisions` undo what was replaced."""

    scopes: list[str]
    chunks: int
    records: int
    replaced_chunks: int
    replaced_records: int
    revisions: list[int]
    notes: list[str]
    warnings: list[str]
    unreadable_count: int
    unreadable: list[str]


@dataclass(frozen=True)
class Exported:
    """`warnings` names what was left out, or what the game will drop."""

    scopes: list[str]
    columns: int
    edited_columns: int
    chunks: int
    block_entities: int
    entities: int
    files: int
    notes: list[str]
    warnings: list[str]


@dataclass(frozen=True)
class Drawn:
    """`corner` is the world x and z of the top left pixel. A map of a whole scope leaves far outliers out."""

    width: int
    height: int
    voxels_per_pixel: int
    corner: tuple[int, int]
    is_z_up: bool
    chunks_left_out: int


@dataclass(frozen=True)
class Copied:
    revision: int
    rows: int
    file_bytes: int


@dataclass(frozen=True)
class Verified:
    rows: int
    damage_count: int
    damage: list[str]


@dataclass(frozen=True)
class Pruned:
    chunks: int
    records: int
    chunks_with_state: int
    voxels_with_state: int
    columns_cut: int
    kept_for_origin: int
    kept_for_age: int
    kept_for_margin: int
    kept_for_records: int
    kept_for_map_chunk: int


@dataclass(frozen=True)
class SavePoint:
    """A moment of the whole store that has a name. `bytes` is what it costs, if that was asked for."""

    name: str
    revision: int
    time: int
    is_scheduled: bool
    bytes: int | None


@dataclass(frozen=True)
class Restored:
    """What a restore wrote, and in place of what. Undo its `revisions` together."""

    chunks: int
    records: int
    chunks_replaced: int
    records_replaced: int
    revisions: list[int]


@dataclass(frozen=True)
class RenumberedType:
    """A type that gets a new number, with the voxels that have it."""

    old: int
    new: int
    name: str | None
    voxels: int
