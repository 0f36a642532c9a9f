from collections.abc import Callable, Iterator, Mapping, Sequence
from os import PathLike
from types import GenericAlias
from typing import Any, Generic, Literal, TypeAlias, TypeVar, final, overload

import numpy as np
from numpy.typing import NDArray
from typing_extensions import Self, disjoint_base

from ._values import (
    CommitInfo,
    Copied,
    Drawn,
    Edit,
    Exported,
    Head,
    HistoryFilter,
    Imported,
    Intent,
    Painted,
    Point,
    Progress,
    Pruned,
    Record,
    RecordEdit,
    RenumberedType,
    Restored,
    Reversal,
    SavePoint,
    ScopeInfo,
    TypeInfo,
    Types,
    Verified,
    Voxel,
    _Origin,
)

__all__ = [
    "Brush",
    "Channel",
    "Chunk",
    "Listing",
    "Reader",
    "Scope",
    "Snapshot",
    "Store",
    "Transaction",
    "VoxelBox",
    "add_luanti_nodes_mod",
    "backup",
    "compact",
    "copy_voxels",
    "draw_map",
    "export_anvil",
    "export_json",
    "export_luanti",
    "export_schematic",
    "export_vox",
    "import_anvil",
    "import_json",
    "import_luanti",
    "import_schematic",
    "import_vox",
    "prune",
    "read_nbt",
    "renumber",
    "restore_record",
    "restore_scope",
    "set_luanti_nodes",
    "verify",
]

_T = TypeVar("_T")
_Path: TypeAlias = str | PathLike[str]
_Axes: TypeAlias = Sequence[int]
_Area: TypeAlias = Sequence[_Axes]
_Field: TypeAlias = Scope | Channel
_Brush: TypeAlias = VoxelBox | Brush
_Values: TypeAlias = NDArray[np.unsignedinteger[Any]]
_Observer: TypeAlias = Callable[[Progress], object] | None
_OnConflict: TypeAlias = Literal["refuse", "skip", "force", "force_unrecorded"]
_Axis: TypeAlias = Literal["x", "y", "z"]

@final
class VoxelBox:
    def __new__(cls, corner: _Axes, opposite: _Axes) -> Self: ...
    @staticmethod
    def of_chunk(at: _Axes, opposite: _Axes | None = None) -> VoxelBox: ...
    def grown(self, by: int) -> VoxelBox: ...
    @property
    def min(self) -> Point: ...
    @property
    def max(self) -> Point: ...
    @property
    def size(self) -> Point: ...

@final
class Brush:
    def __new__(cls, voxels: VoxelBox) -> Self: ...
    @staticmethod
    def sphere(centre: _Axes, radius: int) -> Brush: ...
    def within(self, limits: VoxelBox) -> Brush: ...
    def unpaged(self, rule: Literal["keep", "skip", "overrides", "zeros"]) -> Brush: ...

@final
class Scope:
    @property
    def key(self) -> str: ...

@final
class Channel:
    @property
    def name(self) -> str: ...
    @property
    def bits(self) -> int: ...
    @property
    def default(self) -> int: ...
    @property
    def derived(self) -> bool: ...

@final
class Chunk:
    @property
    def at(self) -> Point: ...
    @property
    def head(self) -> Head: ...
    @property
    def types(self) -> Types | None: ...
    def resolved_types(self) -> NDArray[np.uint16]: ...
    @property
    def is_whole(self) -> bool: ...
    def written(self) -> NDArray[np.bool_]: ...
    def overrides(self) -> dict[Point, Voxel]: ...

@final
class Listing(Iterator[_T], Generic[_T]):
    def __iter__(self) -> Self: ...
    def __next__(self) -> _T: ...
    @classmethod
    def __class_getitem__(cls, item: Any, /) -> GenericAlias: ...

@disjoint_base
class Reader:
    @property
    def revision(self) -> int: ...
    @property
    def game_version(self) -> int: ...
    def save_points(self, *, with_bytes: bool = False) -> list[SavePoint]: ...
    def as_of(self, name: str) -> Snapshot: ...
    def scopes(self) -> Listing[Scope]: ...
    def find_scope(self, key: str) -> Scope | None: ...
    def scope_info(self, scope: Scope) -> ScopeInfo: ...
    def palette(self, scope: Scope) -> dict[int, TypeInfo]: ...
    def settings(self, scope: Scope) -> dict[str, bytes]: ...
    def channels(self, scope: Scope) -> dict[str, Channel]: ...
    def cell(self, scope: Scope, at: _Axes) -> Literal["unknown", "ungenerated", "generated"]: ...
    def chunk(self, scope: Scope, at: _Axes) -> Chunk | None: ...
    def chunks(self, scope: Scope, area: _Area | None = None) -> Listing[Chunk]: ...
    def chunk_state(self, scope: Scope, at: _Axes) -> bytes | None: ...
    def voxel(self, scope: Scope, at: _Axes) -> Voxel | None: ...
    @overload
    def read_box(
        self, field: Scope, voxels: VoxelBox, *, out: NDArray[np.uint16] | None = None, gaps: list[Point] | None = None
    ) -> NDArray[np.uint16]: ...
    @overload
    def read_box(
        self, field: Channel, voxels: VoxelBox, *, out: _Values | None = None, gaps: list[Point] | None = None
    ) -> _Values: ...
    def record(self, key: str) -> Record | None: ...
    def records(self, scope: Scope | None = None) -> Listing[Record]: ...
    def records_in_area(self, scope: Scope, area: _Area) -> Listing[Record]: ...
    def record_position(self, key: str) -> tuple[Scope, tuple[float, float, float]] | None: ...
    def history(self, filter: HistoryFilter | None = None) -> Listing[Edit]: ...
    def record_history(self, filter: HistoryFilter | None = None) -> Listing[RecordEdit]: ...
    def commits(self, filter: HistoryFilter | None = None) -> Listing[CommitInfo]: ...
    def actor_name(self, actor: int) -> str | None: ...
    def find_actor(self, name: str) -> int | None: ...

@final
class Snapshot(Reader):
    def close(self) -> None: ...
    def __enter__(self) -> Self: ...
    def __exit__(self, *_exception: object) -> None: ...

@final
class Store(Reader):
    @staticmethod
    def open(
        path: _Path,
        mode: Literal["write", "read_only", "scratch"] = "write",
        *,
        create: bool = True,
        memory_budget: int | None = None,
        exclusive: bool = False,
        pass_host_flags: bool = False,
        game_version: int | None = None,
        auto_compact: bool = True,
        progress: _Observer = None,
    ) -> Store: ...
    @staticmethod
    def in_memory() -> Store: ...
    def close(self) -> None: ...
    def __enter__(self) -> Self: ...
    def __exit__(self, *_exception: object) -> None: ...
    def flush(self) -> None: ...
    def compact(self, *, dense: bool = False, progress: _Observer = None) -> None: ...
    def create_save_point(self, name: str) -> int: ...
    def drop_save_point(self, name: str) -> None: ...
    def schedule_save_points(self, keep: Sequence[tuple[int, float]] | None = None) -> None: ...
    def snapshot(self) -> Snapshot: ...
    def scope(self, key: str = "") -> Scope: ...
    def write(self, intent: Intent | None = None) -> Transaction: ...
    def fill(
        self,
        field: _Field,
        brush: _Brush,
        value: int | str,
        *,
        ungenerated: bool = False,
        intent: Intent | None = None,
        dry_run: bool = False,
        progress: _Observer = None,
    ) -> Painted: ...
    def replace(
        self,
        field: _Field,
        brush: _Brush,
        old: Sequence[int],
        new: int | str,
        *,
        ungenerated: bool = False,
        intent: Intent | None = None,
        dry_run: bool = False,
        progress: _Observer = None,
    ) -> Painted: ...
    def rollback(
        self,
        filter: HistoryFilter,
        *,
        on_conflict: _OnConflict = "skip",
        with_records: bool = False,
        intent: Intent | None = None,
        dry_run: bool = False,
        progress: _Observer = None,
    ) -> Reversal: ...
    def undo(
        self,
        revisions: Sequence[int],
        *,
        on_conflict: _OnConflict = "refuse",
        voxels_only: bool = False,
        intent: Intent | None = None,
        dry_run: bool = False,
        progress: _Observer = None,
    ) -> Reversal: ...

@final
class Transaction:
    def __enter__(self) -> Self: ...
    def __exit__(self, kind: object, exception: object, traceback: object, /) -> None: ...
    @property
    def revision(self) -> int | None: ...
    @property
    def skipped(self) -> list[tuple[str, Point]]: ...
    def snapshot(self) -> Snapshot: ...
    def scope(self, key: str) -> Scope: ...
    def drop_scope(
        self, scope: Scope, *, move_unplaced: Scope | None = None, delete_unplaced: bool = False
    ) -> None: ...
    def fill(self, field: _Field, brush: _Brush, value: int) -> int: ...
    def replace(self, field: _Field, brush: _Brush, old: Sequence[int], new: int) -> int: ...
    def write_box(
        self, field: _Field, brush: _Brush, values: _Values, *, leave: int | NDArray[np.bool_] | None = None
    ) -> int: ...
    def put_page(self, scope: Scope, at: _Axes, types: NDArray[np.uint16]) -> None: ...
    def generate_page(self, scope: Scope, at: _Axes, types: NDArray[np.uint16]) -> bool: ...
    def set_has_generator(self, scope: Scope, has_generator: bool) -> None: ...
    def set_voxel(self, scope: Scope, at: _Axes, voxel_type: int, state: bytes | None = None) -> None: ...
    def set_chunk_state(self, scope: Scope, at: _Axes, state: bytes | None) -> None: ...
    def delete_chunk(self, scope: Scope, at: _Axes) -> bool: ...
    def require(self, scope: Scope, at: _Axes, revision: int | None) -> None: ...
    def set_type(
        self, scope: Scope, voxel_type: int, name: str | None, colour: Sequence[int] | None = None
    ) -> None: ...
    def set_setting(self, scope: Scope, name: str, value: bytes | None) -> None: ...
    def declare_channel(
        self, scope: Scope, name: str, bits: int, *, derived: bool = False, default: int = 0
    ) -> Channel: ...
    def save_record(self, record: Record) -> Record: ...
    def create_record(self, record: Record) -> Record: ...
    def move_record(self, record: Record, scope: Scope, position: Sequence[float]) -> Record: ...
    def delete_record(
        self, key: str, epoch: int = 0, *, cargo: Literal["refuse", "delete", "set_down"] = "refuse"
    ) -> bool: ...
    def set_record_position(self, key: str, scope: Scope, position: Sequence[float]) -> Record: ...
    def require_record(self, key: str, version: int | None) -> None: ...
    def name_actor(self, actor: int, name: str | None) -> None: ...

def backup(source: Reader, to: _Path, *, dense: bool = False, progress: _Observer = None) -> Copied: ...
def compact(path: _Path, *, dense: bool = False, progress: _Observer = None) -> Copied: ...
def verify(store: Store, *, progress: _Observer = None) -> Verified: ...
def restore_scope(
    source: Reader,
    store: Store,
    scope_key: str = "",
    *,
    area: _Area | None = None,
    intent: Intent | None = None,
    dry_run: bool = False,
    progress: _Observer = None,
) -> Restored: ...
def restore_record(
    source: Reader, store: Store, key: str, *, intent: Intent | None = None, dry_run: bool = False
) -> Restored: ...
def renumber(
    path: _Path,
    table: Mapping[int, int] | Mapping[str, int] | Mapping[int | str, int],
    *,
    scope_key: str | None = None,
    from_version: int | None = None,
    to_version: int | None = None,
    records: Callable[[Record], object] | None = None,
    voxel_states: Callable[[int, bytes], bytes] | None = None,
    dry_run: bool = False,
    progress: _Observer = None,
) -> list[RenumberedType]: ...
def prune(
    store: Store,
    scope: Scope,
    *,
    area: _Area | None = None,
    except_area: _Area | None = None,
    updated_before: int | None = None,
    origins: Sequence[_Origin] | None = None,
    margin: int | None = None,
    with_records: bool = False,
    dry_run: bool = False,
    progress: _Observer = None,
) -> Pruned: ...
def copy_voxels(
    source: Reader,
    scope: Scope,
    voxels: VoxelBox,
    target: Store,
    into: Scope,
    to: _Axes,
    *,
    mirrored: _Axis | None = None,
    quarters: int = 0,
    about: _Axis = "y",
    ungenerated: bool = False,
    drop_state: bool = False,
    intent: Intent | None = None,
    dry_run: bool = False,
    progress: _Observer = None,
) -> Painted: ...
def read_nbt(state: bytes | None) -> dict[str, Any] | None: ...
def import_anvil(
    store: Store,
    source: _Path,
    scope_key: str = "",
    *,
    whole: bool = True,
    dry_run: bool = False,
    progress: _Observer = None,
) -> Imported: ...
def export_anvil(
    source: Reader, scope: Scope, to: _Path, *, data_version: int | None = None, progress: _Observer = None
) -> Exported: ...
def import_luanti(
    store: Store,
    source: _Path,
    scope_key: str = "",
    *,
    whole: bool = True,
    dry_run: bool = False,
    progress: _Observer = None,
) -> Imported: ...
def add_luanti_nodes_mod(world: _Path) -> None: ...
def set_luanti_nodes(store: Store, scope: Scope, text: str) -> int: ...
def export_luanti(source: Reader, scope: Scope, to: _Path, *, progress: _Observer = None) -> Exported: ...
def import_schematic(
    store: Store,
    source: _Path,
    scope_key: str = "",
    *,
    offset: _Axes | None = None,
    ungenerated: bool = False,
    drop_state: bool = False,
    intent: Intent | None = None,
    dry_run: bool = False,
    progress: _Observer = None,
) -> Imported: ...
def export_schematic(
    source: Reader,
    scope: Scope,
    to: _Path,
    voxels: VoxelBox,
    *,
    version: Literal[2, 3] = 3,
    data_version: int | None = None,
    progress: _Observer = None,
) -> Exported: ...
def import_vox(
    store: Store,
    source: _Path,
    scope_key: str = "",
    *,
    offset: _Axes | None = None,
    intent: Intent | None = None,
    dry_run: bool = False,
    progress: _Observer = None,
) -> Imported: ...
def export_vox(source: Reader, scope: Scope, to: _Path, voxels: VoxelBox, *, progress: _Observer = None) -> int: ...
def import_json(
    store: Store,
    source: _Path,
    scope_key: str = "",
    *,
    dry_run: bool = False,
    progress: _Observer = None,
) -> Imported: ...
def export_json(source: Reader, to: _Path, scope: Scope | None = None, *, progress: _Observer = None) -> None: ...
def draw_map(
    source: Reader,
    scope: Scope,
    to: _Path,
    voxels: VoxelBox | None = None,
    *,
    max_side: int = 2048,
    ceiling: int | None = None,
    grid: bool = False,
    changed_since: Reader | None = None,
    progress: _Observer = None,
) -> Drawn: ...
