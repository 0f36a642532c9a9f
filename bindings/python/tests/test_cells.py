import numpy as np

import chunkvault as cv

ROCK = np.full((16, 16, 16), 700, np.uint16)
AT_THE_EDGE, NEXT_DOOR = cv.Brush.sphere((14, 8, 8), 3), (1, 0, 0)


def generate(store, world, at):
    with store.write(cv.Intent(origin="generated")) as tx:
        return tx.generate_page(world, at, ROCK)


def test_a_blast_at_the_edge_leaves_a_dent_in_later_terrain(store, world):
    assert generate(store, world, (0, 0, 0)) and store.scope_info(world).has_generator
    store.fill(world, AT_THE_EDGE, 0)
    gaps, reached = [], store.chunk(world, NEXT_DOOR)
    store.read_box(world, cv.VoxelBox.of_chunk((0, 0, 0), NEXT_DOOR), gaps=gaps)
    assert gaps == [NEXT_DOOR] and store.cell(world, NEXT_DOOR) == "ungenerated"
    assert not reached.is_whole and reached.written().sum() == 22 and reached.written()[1, 8, 8]

    assert generate(store, world, NEXT_DOOR) and not generate(store, world, NEXT_DOOR)
    assert np.array_equal(store.chunk(world, NEXT_DOOR).resolved_types(), np.where(reached.written(), 0, ROCK))
    assert store.cell(world, NEXT_DOOR) == "generated"


def test_a_replace_reports_what_it_cannot_know(store, world):
    with store.write() as tx:
        tx.set_has_generator(world, True)
        tx.fill(world, cv.Brush.sphere((0, 0, 0), 0).unpaged("zeros"), 1)
        assert tx.replace(world, AT_THE_EDGE, [0], 18) == 101 and tx.skipped == [("", NEXT_DOOR)]
    assert tx.skipped == [("", NEXT_DOOR)] and store.replace(world, AT_THE_EDGE, [0], 18).skipped == [NEXT_DOOR]
