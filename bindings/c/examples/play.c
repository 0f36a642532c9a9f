// Plays on a store, closes it, and checks what comes back. Usage: play STORE BACKUP

#include "expect.h"

static const CvCoord SPAWN = {0, 0, 0};

typedef struct {
    CvScope *dungeon;
    CvScope *instance;
    CvRecord *player;
} Game;

// A write that fails keeps its transaction from committing, so only the last needs to be returned.
static int32_t build(void *user, CvTransaction *tx) {
    Game *game = user;
    uint8_t page[4096];
    memset(page, 1, sizeof page);
    cv_tx_put_page(tx, game->dungeon, SPAWN, (CvBytes){page, sizeof page});
    cv_tx_set_chunk_state(tx, game->dungeon, SPAWN, bytes_of("damp"));
    cv_tx_set_sealed(tx, game->dungeon, true);
    return cv_tx_fork(tx, game->dungeon, "dungeon/7", &game->instance);
}

static int32_t place_chest(void *user, CvTransaction *tx) {
    Game *game = user;
    CvVoxel chest = {54, bytes_of("3 torches")};
    cv_tx_set_voxel(tx, game->instance, 3, 4, 5, &chest);
    return cv_tx_save_record(tx, game->player, false);
}

static int32_t dig(void *user, CvTransaction *tx) {
    CvVoxel air = {0};
    return cv_tx_set_voxel(tx, ((Game *)user)->instance, 3, 4, 5, &air);
}

static void note_saved(void *user, CvStatus status) { *(CvStatus *)user = status; }

static bool count_change(void *user, const CvChange *change) {
    *(int *)user += change->has_actor && change->actor == 7;
    return true;
}

static bool keep_chunk(void *user, const CvChunk *chunk) {
    *(CvChunk **)user = cv_chunk_keep(chunk);
    return false;
}

static bool find_sword(void *user, const CvElement *element) {
    *(bool *)user = element->id.length == 12 && equals(element->data, "sword");
    return true;
}

static void play(const char *path, const char *backup) {
    CvStore *store;
    Game game;
    CHECK(cv_open(path, CV_OPEN_WRITE, 0, &store));
    CHECK(cv_scope(store, "dungeon", &game.dungeon));
    CvIntent generation = {.origin = CV_ORIGIN_GENERATED}, by_player = {.actor = 7, .has_actor = true};
    CHECK(cv_write(store, &generation, true, build, &game, NULL));

    int changes = 0;
    CvBuffer *start, *end;
    CHECK(cv_changes(store, NULL, count_change, &changes, &start));

    CvElement sword = {.data = bytes_of("sword")};
    CHECK(cv_record_new("player:7", "Player", &game.player));
    CHECK(cv_record_place(game.player, game.instance, SPAWN));
    CHECK(cv_record_put_element(game.player, "inventory", &sword));
    CHECK(cv_write(store, &by_player, true, place_chest, &game, NULL));

    CvCommit *dug, *undone;
    CvStatus saved = CV_STATUS_INTERNAL;
    CHECK(cv_write(store, &by_player, true, dig, &game, &dug));
    CHECK(cv_commit_on_durable(dug, note_saved, &saved));
    uint64_t revision = cv_commit_revision(dug);
    CvReversal *reversal;
    CHECK(cv_undo(store, (CvRevisions){&revision, 1}, 0, NULL, NULL, &reversal));
    undone = cv_reversal_commit(reversal);
    CHECK(cv_commit_wait_durable(undone, UINT64_MAX));

    char cursor[128];
    CvBytes text = cv_buffer_bytes(start);
    snprintf(cursor, sizeof cursor, "%.*s", (int)text.length, (const char *)text.data);
    CHECK(cv_changes(store, cursor, count_change, &changes, &end));
    EXPECT(changes == 3);

    CHECK(cv_backup(store, backup, &revision));
    EXPECT(cv_write(store, NULL, true, dig, &(Game){0}, NULL) == CV_STATUS_INVALID_INPUT);
    EXPECT(strstr(cv_last_error(), "`scope` is null"));
    CHECK(cv_close(store));
    CHECK(saved);

    cv_buffer_free(start);
    cv_buffer_free(end);
    cv_commit_free(dug);
    cv_commit_free(undone);
    cv_reversal_free(reversal);
    cv_record_free(game.player);
    cv_scope_free(game.instance);
    cv_scope_free(game.dungeon);
    cv_store_free(store);
}

static void check(const char *path) {
    CvStore *store;
    CvScope *instance;
    CvCoord at;
    uint64_t id;
    CHECK(cv_open(path, CV_OPEN_SCRATCH, 8 << 20, &store));
    CHECK(cv_id_of_chunk("dungeon/7", SPAWN, &id));
    CHECK(cv_locate(store, id, &instance, &at));
    EXPECT(equals(cv_scope_key(instance), "dungeon/7"));

    CvPrefetch *prefetch;
    CvChunk *chunk = NULL, *absent;
    bool is_loaded, is_present, has_sword = false;
    CHECK(cv_prefetch(store, instance, (CvCoord){-2, -2, -2}, (CvCoord){2, 2, 2}, &prefetch));
    CHECK(cv_prefetch_wait(prefetch));
    CHECK(cv_try_chunk(store, instance, (CvCoord){1, 1, 1}, &is_loaded, &absent));
    EXPECT(is_loaded && !absent);
    CHECK(cv_chunks_near(store, instance, at, 8, keep_chunk, &chunk));

    CvBuffer *state;
    CvRecord *player;
    CHECK(cv_chunk_state(store, instance, at, &state));
    CHECK(cv_record(store, "player:7", &player));
    CHECK(cv_record_elements(player, "inventory", find_sword, &has_sword));
    EXPECT(equals(cv_buffer_bytes(state), "damp") && has_sword);
    cv_store_free(store);

    // A chunk outlives its store.
    CvVoxel voxel;
    CHECK(cv_chunk_voxel(chunk, 3, 4, 5, &is_present, &voxel));
    EXPECT(is_present && voxel.voxel_type == 54 && equals(voxel.state, "3 torches"));
    CvTypes page;
    CHECK(cv_chunk_types(chunk, &page));
    EXPECT(!page.palette && !page.high && page.bytes[4095] == 1);

    cv_record_free(player);
    cv_buffer_free(state);
    cv_chunk_free(chunk);
    cv_prefetch_free(prefetch);
    cv_scope_free(instance);
}

int main(int argc, char **argv) {
    EXPECT(argc == 3);
    play(argv[1], argv[2]);
    check(argv[1]);
    check(argv[2]);
    puts("Everything came back.");
    return 0;
}
