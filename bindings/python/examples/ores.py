"""Counts a Minecraft world's ores by height, and turns its coal into diamonds. Usage: ores.py WORLD NEW_WORLD"""

import sys
from collections import Counter

import numpy as np

import chunkvault as cv

with cv.Store.in_memory() as store:  # for a large world: cv.Store.open("world.vault")
    cv.import_anvil(store, sys.argv[1])
    world, by_height = store.scope(), Counter[int]()
    ore = {info.name: number for number, info in store.palette(world).items() if info.name.endswith("_ore")}
    with store.write(cv.Intent(cause="alchemy")) as tx:
        for chunk in store.chunks(world):
            heights = np.isin(chunk.resolved_types(), list(ore.values())).nonzero()[1] + 16 * chunk.at[1]
            by_height.update(heights.tolist())
            tx.replace(world, cv.VoxelBox.of_chunk(chunk.at), [ore["minecraft:coal_ore"]], ore["minecraft:diamond_ore"])
    print(*(f"y {y}: {count}" for y, count in sorted(by_height.items())), sep="\n")
    cv.export_anvil(store, world, sys.argv[2])
