// As yardstick.rs. Usage: bench STORE

#define _POSIX_C_SOURCE 199309L
#include <time.h>

#include "../c/examples/expect.h"

static CvStore *store;
static CvField *types;

static int64_t now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec * 1000000000 + time.tv_nsec;
}

static int compare(const void *a, const void *b) { return (*(const int64_t *)a > *(const int64_t *)b) - (*(const int64_t *)a < *(const int64_t *)b); }

static void time_calls(const char *name, int batches, int calls, void (*call)(int64_t)) {
    int64_t *times = calloc(batches, sizeof *times);
    for (int batch = 0; batch < batches; batch++) {
        int64_t started = now();
        for (int index = 0; index < calls; index++) call(batch * calls + index);
        times[batch] = (now() - started) / calls;
    }
    qsort(times, batches, sizeof *times, compare);
    printf("%s %lld\n", name, (long long)times[batches / 2]);
    free(times);
}

static void read_box(int64_t call) {
    static uint16_t values[18 * 18 * 18];
    int64_t x = call % 8 * 16 + 15, y = call / 8 % 8 * 16 + 15, z = call / 64 % 8 * 16 + 15;
    CvVoxelBox voxels = {{x, y, z}, {x + 17, y + 17, z + 17}};
    CHECK(cv_read_box(store, types, &voxels, values, sizeof values, NULL, NULL));
}

static int32_t fill(void *user, CvTransaction *tx) {
    int64_t call = *(int64_t *)user;
    CvBrush sphere = {.is_sphere = true, .radius = 12};
    sphere.centre = (CvPoint){20 + call % 6 * 23, 20 + call / 6 % 6 * 23, 20 + call / 36 % 6 * 23};
    return cv_tx_fill(tx, types, &sphere, 1000 + call, NULL);
}

static void brush(int64_t call) { CHECK(cv_write(store, NULL, true, fill, &call, NULL)); }

int main(int argc, char **argv) {
    CvScope *world;
    EXPECT(argc == 2);
    CHECK(cv_open(argv[1], CV_OPEN_WRITE, 0, &store));
    CHECK(cv_scope(store, "", &world));
    CHECK(cv_scope_types(world, &types));
    time_calls("read-18", 2001, 64, read_box);
    time_calls("brush", 1001, 1, brush);
    CHECK(cv_close(store));
    return 0;
}
