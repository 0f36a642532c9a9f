// A world over the years: a save point, a restore, a compaction, and an update of the game. Usage: years STORE

#include "expect.h"

static const CvCoord SPAWN = {0, 0, 0};

static void place(CvStore *store, CvScope *world, uint16_t type) {
    CvTransaction *tx;
    CvVoxel voxel = {.voxel_type = type};
    CHECK(cv_begin(store, NULL, UINT64_MAX, &tx));
    CHECK(cv_tx_set_voxel(tx, world, 0, 0, 0, &voxel));
    CHECK(cv_tx_commit(tx, NULL));
    cv_tx_free(tx);
}

static uint16_t type_at_spawn(const CvSnapshot *snapshot) {
    CvScope *world;
    CvChunk *chunk;
    static uint16_t types[4096];
    CHECK(cv_snapshot_find_scope(snapshot, "", &world));
    CHECK(cv_snapshot_chunk(snapshot, world, SPAWN, &chunk));
    CHECK(cv_chunk_resolved_types(chunk, types, sizeof types));
    cv_chunk_free(chunk);
    cv_scope_free(world);
    return types[0];
}

static bool count_voxels(void *total, const CvRenumberedType *type) {
    *(uint64_t *)total += type->voxels;
    return true;
}

static void grief_and_restore(const char *path) {
    CvStore *store;
    CvScope *world;
    CvSnapshot *now, *then;
    CvRestored *restored;
    CvRestoredCounts counts;
    CHECK(cv_open(path, CV_OPEN_WRITE, 0, &store));
    CHECK(cv_scope(store, "", &world));
    CHECK(cv_schedule_save_points(store, NULL));
    place(store, world, 3);
    CHECK(cv_create_save_point(store, "monday", NULL));
    EXPECT(cv_create_save_point(store, "monday", NULL) == CV_STATUS_CONFLICT);
    place(store, world, 4);

    CHECK(cv_snapshot(store, &now));
    CHECK(cv_snapshot_as_of(now, "monday", &then));
    CHECK(cv_compact(store, false, NULL));
    EXPECT(type_at_spawn(now) == 4 && type_at_spawn(then) == 3);
    CHECK(cv_restore_scope(then, store, "", true, SPAWN, SPAWN, NULL, false, NULL, &restored));
    CHECK(cv_restored_counts(restored, &counts));
    EXPECT(counts.chunks == 1 && counts.revisions.count == 1);

    cv_restored_free(restored);
    cv_snapshot_free(then);
    cv_snapshot_free(now);
    cv_scope_free(world);
    CHECK(cv_close(store));
    cv_store_free(store);
}

static void update_the_game(const char *path) {
    CvOptions *second = cv_options_new();
    CvRenumbering *update = cv_renumbering_new();
    CvStore *store;
    CvSnapshot *now;
    uint64_t voxels = 0;
    CHECK(cv_options_set(second, CV_OPTION_GAME_VERSION, 2));
    EXPECT(cv_open_with(path, CV_OPEN_WRITE, second, NULL, &store) == CV_STATUS_WRONG_VERSION);
    CHECK(cv_renumbering_number(update, 3, 300));
    CHECK(cv_renumbering_to_version(update, 2));
    CHECK(cv_renumber(path, update, NULL, false, NULL, NULL, NULL, count_voxels, &voxels));
    CHECK(cv_open_with(path, CV_OPEN_WRITE, second, NULL, &store));
    CHECK(cv_snapshot(store, &now));
    EXPECT(voxels == 1 && type_at_spawn(now) == 300);

    cv_snapshot_free(now);
    cv_store_free(store);
    cv_renumbering_free(update);
    cv_options_free(second);
}

int main(int count, char **arguments) {
    EXPECT(count >= 2);
    grief_and_restore(arguments[1]);
    update_the_game(arguments[1]);
    puts("The world came through a restore, a compaction and an update.");
    return 0;
}
