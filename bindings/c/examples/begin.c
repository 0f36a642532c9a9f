// Begins and ends transactions by hand, and checks each way that one can end. Usage: begin STORE

#include "expect.h"

static const CvCoord SPAWN = {0, 0, 0};
static const CvVoxel CHEST = {.voxel_type = 54};

typedef struct {
    CvStore *store;
    CvScope *world;
    CvRecord *player;
} Game;

static uint64_t version_of(const CvRecord *record) {
    CvRecordFields fields;
    CHECK(cv_record_fields(record, &fields));
    return fields.version;
}

static bool has_chunk(const Game *game) {
    CvChunk *chunk;
    CHECK(cv_chunk(game->store, game->world, SPAWN, &chunk));
    bool is_there = chunk != NULL;
    cv_chunk_free(chunk);
    return is_there;
}

// With a timeout of 0, this also checks that the transaction before it has let go.
static CvTransaction *place_chest(const Game *game) {
    CvTransaction *tx;
    CvIntent by_player = {.actor = 7, .has_actor = true};
    uint64_t version = version_of(game->player);
    CHECK(cv_begin(game->store, &by_player, 0, &tx));
    CHECK(cv_tx_set_voxel(tx, game->world, 3, 4, 5, &CHEST));
    CHECK(cv_tx_save_record(tx, game->player, false));
    EXPECT(version_of(game->player) == version + 1);
    return tx;
}

static void freeing_abandons(const Game *game) {
    cv_tx_free(place_chest(game));
    EXPECT(!has_chunk(game) && version_of(game->player) == 0);
}

static void a_failed_write_spoils(const Game *game) {
    CvTransaction *tx = place_chest(game);
    EXPECT(cv_tx_delete_chunk(tx, NULL, SPAWN) == CV_STATUS_INVALID_INPUT);
    EXPECT(cv_tx_require(tx, game->world, SPAWN, 99) == CV_STATUS_CONFLICT);
    EXPECT(cv_tx_commit(tx, NULL) == CV_STATUS_INVALID_INPUT && strstr(cv_last_error(), "`scope` is null"));
    EXPECT(!has_chunk(game) && version_of(game->player) == 0);
    cv_tx_free(tx);
}

static void a_conflict_does_not_spoil(const Game *game) {
    CvTransaction *tx = place_chest(game), *next;
    CvCommit *commit;
    uint64_t revision = cv_tx_revision(tx);
    EXPECT(cv_tx_require(tx, game->world, SPAWN, 99) == CV_STATUS_CONFLICT && !has_chunk(game));
    // It would wait for itself.
    EXPECT(cv_begin(game->store, NULL, UINT64_MAX, &next) == CV_STATUS_INVALID_INPUT);
    CHECK(cv_tx_commit(tx, &commit));
    EXPECT(cv_commit_revision(commit) == revision && has_chunk(game));
    CHECK(cv_commit_wait_durable(commit, UINT64_MAX));

    // It has ended and holds up no other, though it is not freed yet.
    CHECK(cv_begin(game->store, NULL, UINT64_MAX, &next));
    EXPECT(cv_tx_delete_chunk(tx, game->world, SPAWN) == CV_STATUS_INVALID_INPUT && cv_tx_revision(tx) == 0);
    EXPECT(cv_tx_commit(tx, NULL) == CV_STATUS_INVALID_INPUT && strstr(cv_last_error(), "has ended"));
    cv_tx_free(next);
    cv_tx_free(tx);
    cv_commit_free(commit);
    EXPECT(version_of(game->player) == 1);
}

static int32_t try_to_end_it(void *world, CvTransaction *lent) {
    EXPECT(cv_tx_commit(lent, NULL) == CV_STATUS_INVALID_INPUT);
    cv_tx_free(lent);
    return cv_tx_delete_chunk(lent, world, SPAWN);
}

static void a_callback_cannot_end_its_transaction(const Game *game) {
    CHECK(cv_write(game->store, NULL, true, try_to_end_it, game->world, NULL));
    EXPECT(!has_chunk(game));
}

static void the_store_may_be_freed_first(const Game *game) {
    CvTransaction *tx = place_chest(game);
    cv_store_free(game->store);
    EXPECT(cv_tx_commit(tx, NULL) == CV_STATUS_CLOSED && version_of(game->player) == 1);
    cv_tx_free(tx);
}

int main(int argc, char **argv) {
    Game game;
    EXPECT(argc >= 2);
    CHECK(cv_open(argv[1], CV_OPEN_WRITE, 0, &game.store));
    CHECK(cv_scope(game.store, "", &game.world));
    CHECK(cv_record_new("player:7", "Player", &game.player));

    freeing_abandons(&game);
    a_failed_write_spoils(&game);
    a_conflict_does_not_spoil(&game);
    a_callback_cannot_end_its_transaction(&game);
    the_store_may_be_freed_first(&game);

    cv_record_free(game.player);
    cv_scope_free(game.world);
    puts("Each transaction ended as it should.");
    return 0;
}
