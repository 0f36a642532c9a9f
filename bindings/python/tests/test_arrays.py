import gc

import numpy as np
import pytest

import chunkvault as cv

BOX = cv.VoxelBox((-3, 14, 5), (20, 17, 6))


def noise(shape, high=65536, dtype=np.uint16):
    return np.random.default_rng(1).integers(0, high, shape, dtype)


@pytest.mark.parametrize("layout", [np.ascontiguousarray, np.asfortranarray, lambda a: np.repeat(a, 2, 1)[:, ::2]])
def test_a_box_is_indexed_x_y_z_whatever_the_layout(store, world, layout):
    values = noise(BOX.size)
    with store.write() as tx:
        assert tx.write_box(world, BOX, layout(values)) == np.count_nonzero(values)
    assert np.array_equal(store.read_box(world, BOX), values)
    assert store.voxel(world, (-3 + 7, 14 + 2, 5 + 1)) == cv.Voxel(values[7, 2, 1])
    out = np.empty(BOX.size, np.uint16, order="F")
    assert store.read_box(world, BOX, out=out) is out and np.array_equal(out, values)


def test_a_write_leaves_a_value_or_a_mask(store, world):
    values = noise(BOX.size, 3)
    with store.write() as tx:
        tx.fill(world, BOX, 9)
        tx.write_box(world, BOX, values, leave=0)
        assert np.array_equal(tx.snapshot().read_box(world, BOX), np.where(values == 0, 9, values))
        tx.write_box(world, BOX, values + 10, leave=values != 1)
        assert tx.replace(world, cv.Brush(BOX).unpaged("skip"), [2, 9], 5) == np.count_nonzero(values != 1)
    assert np.array_equal(store.read_box(world, BOX), np.where(values == 1, 11, 5))


@pytest.mark.parametrize("dtype", [np.uint8, np.uint16, np.uint32])
def test_a_channel_has_its_own_width(store, world, dtype):
    values = noise(BOX.size, np.iinfo(dtype).max, dtype)
    with store.write() as tx:
        tx.write_box(tx.declare_channel(world, "heat", np.iinfo(dtype).bits, default=7), BOX, values)
    found = store.read_box(store.channels(world)["heat"], BOX.grown(1))
    assert found.dtype == dtype and found[0, 0, 0] == 7 and np.array_equal(found[1:-1, 1:-1, 1:-1], values)


def test_any_byte_but_zero_protects_a_voxel(store, world):
    flags = noise(BOX.size, 4, np.uint8) * 85 & 0xFE
    with store.write() as tx:
        tx.fill(world, BOX, 9)
        tx.write_box(world, BOX, np.ones(BOX.size, np.uint16), leave=flags.view(bool))
    assert np.array_equal(store.read_box(world, BOX), np.where(flags != 0, 9, 1))


@pytest.mark.parametrize(
    ("kinds", "form"), [(np.arange(200), "bytes"), (np.arange(200) + 40000, "indices"), (np.arange(2000), "low")]
)
def test_a_page_is_a_read_only_view_that_outlives_its_store(kinds, form):
    values = kinds.astype(np.uint16)[noise((16, 16, 16), len(kinds))]
    with cv.Store.in_memory() as store:
        with store.write() as tx:
            tx.put_page(store.scope(), (1, 2, 3), values)
            tx.set_voxel(store.scope(), (17, 32, 48), 54, b"gold")
        chunk = store.chunk(store.scope(), (1, 2, 3))
    page = chunk.types
    lent = getattr(page, form)
    assert np.shares_memory(lent, getattr(chunk.types, form)) and chunk.head.origin == "edited"
    assert chunk.resolved_types()[1, 0, 0] == 54 and chunk.overrides() == {(1, 0, 0): cv.Voxel(54, b"gold")}
    del chunk, store
    gc.collect()
    types = {
        "bytes": lambda: page.bytes,
        "indices": lambda: page.palette[page.indices],
        "low": lambda: page.low + 256 * page.high.astype("uint16"),
    }
    assert np.array_equal(types[form](), values) and (page.bytes is None) == (form != "bytes")
    with pytest.raises(ValueError, match="read-only"):
        lent[0, 0, 0] = 1
    with pytest.raises(ValueError, match="WRITEABLE"):
        lent.setflags(write=True)


def test_a_wrong_array_is_named(store, world):
    right = np.zeros(BOX.size, np.uint16, order="F")
    frozen = right.copy(order="F")
    frozen.setflags(write=False)
    wrong = [
        (right.astype(float), TypeError, "of uint16, not of float64"),
        (right.astype(">u2"), TypeError, "not of >u2"),
        (right.tolist(), TypeError, "not list"),
        (np.ma.masked_equal(right, 0), TypeError, "mask would be ignored"),
        (right.T, cv.InvalidInputError, r"shape \(2, 4, 24\), and the box has \(24, 4, 2\)"),
        (right.ravel(), cv.InvalidInputError, r"shape \(192,\)"),
    ]
    for array, kind, saying in wrong:
        with pytest.raises(kind, match=saying), store.write() as tx:
            tx.write_box(world, BOX, array)
    unaligned = np.zeros(2 * 192 + 1, np.uint8)[1:].view(np.uint16).reshape(BOX.size, order="F")
    wrong += [(right.copy("C"), ValueError, "order"), (frozen, ValueError, "write"), (unaligned, ValueError, "align")]
    for array, kind, saying in wrong:
        with pytest.raises(kind, match=saying):
            store.read_box(world, BOX, out=array)
    with pytest.raises(cv.InvalidInputError, match="70000 does not fit"):
        store.fill(world, BOX, 70000)
    with pytest.raises(TypeError, match="Scope or a Channel, not NoneType"):
        store.read_box(None, BOX)
    with pytest.raises((MemoryError, ValueError)):
        store.read_box(world, cv.VoxelBox((0, 0, 0), (10**6, 10**6, 10**6)))
