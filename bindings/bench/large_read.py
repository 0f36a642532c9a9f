"""As yardstick.rs. Usage: large_read.py STORE"""

import sys
from statistics import median
from timeit import repeat

import chunkvault as cv
import numpy as np

with cv.Store.open(sys.argv[1]) as store:
    world, cube = store.scope(), cv.VoxelBox((0, 0, 0), (255, 255, 255))
    for name, out in [("read-256", np.zeros(cube.size, np.uint16, order="F")), ("read-256-new", None)]:
        times = repeat("store.read_box(world, cube, out=out)", globals=globals(), repeat=21, number=1)
        print(name, round(median(times) * 1e9))
