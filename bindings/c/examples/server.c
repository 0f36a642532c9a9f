// A server's day: generate, mesh, stream, suffer a blast, find who did it, and roll it back. Usage: server STORE

#include "expect.h"

enum { AIR = 0, STONE = 700, WATER = 9, GRIEFER = 13 };

typedef struct {
    CvStore *store;
    CvScope *world;
    CvField *types, *light;
    uint64_t changed;
} Server;

static int32_t generate(void *user, CvTransaction *tx) {
    Server *server = user;
    CvBrush ground = {.voxels = {{0, 0, 0}, {31, 31, 31}}};
    uint8_t daylight[4096];
    memset(daylight, 15, sizeof daylight);
    cv_tx_declare_channel(tx, server->world, "light", 8, true, 0, &server->light);
    cv_tx_fill(tx, server->types, &ground, STONE, NULL);
    return cv_tx_put_channel(tx, server->light, (CvCoord){0, 1, 0}, daylight, sizeof daylight);
}

static int32_t blast(void *user, CvTransaction *tx) {
    Server *server = user;
    CvBrush crater = {.is_sphere = true, .centre = {8, 8, 8}, .radius = 1, .unpaged = CV_UNPAGED_SKIP};
    return cv_tx_fill(tx, server->types, &crater, AIR, &server->changed);
}

static int32_t drip(void *user, CvTransaction *tx) {
    CvVoxel water = {.voxel_type = WATER};
    return cv_tx_set_voxel(tx, ((Server *)user)->world, 8, 7, 8, &water);
}

static int32_t flood(void *user, CvTransaction *tx, const CvBrush *part, uint64_t *changed) {
    uint16_t air = AIR;
    return cv_tx_replace(tx, ((Server *)user)->types, part, &air, sizeof air, WATER, changed);
}

static bool count_gap(void *user, const CvGap *gap) {
    *(int *)user += gap->is_absent;
    return true;
}

static bool count_dig(void *user, const CvEdit *edit) {
    *(int *)user += edit->before.voxel_type == STONE && equals(edit->commit.cause, "tnt");
    return true;
}

static bool keep_place(void *user, const CvConflict *conflict) {
    *(CvPoint *)user = conflict->at;
    return false;
}

static bool count_line(void *user, const CvLogLine *line) {
    *(int *)user += line->level == CV_LOG_INFO;
    return true;
}

// A mesher's input: a chunk with a border of its neighbours.
static uint16_t type_in_crater(Server *server) {
    uint16_t types[18][18][18];
    CvVoxelBox with_border = {{-1, -1, -1}, {16, 16, 16}};
    int absent = 0;
    CHECK(cv_read_box(server->store, server->types, &with_border, types, sizeof types, count_gap, &absent));
    EXPECT(absent == 27 - 8);
    EXPECT(cv_read_box(server->store, server->types, &with_border, types, 100, NULL, NULL) == CV_STATUS_INVALID_INPUT);
    EXPECT(strstr(cv_last_error(), "50 values"));
    return types[9][9][9];
}

static void borrow_pages(Server *server) {
    CvChunk *chunk;
    CvTypes page;
    CvChannelPage *light;
    CHECK(cv_chunk(server->store, server->world, (CvCoord){0, 0, 0}, &chunk));
    CHECK(cv_chunk_types(chunk, &page));
    EXPECT(page.palette && page.palette[page.bytes[0]] == STONE);
    CHECK(cv_channel_page(server->store, server->light, (CvCoord){0, 1, 0}, &light));
    EXPECT(cv_channel_page_values(light).data[4095] == 15);
    cv_channel_page_free(light);
    cv_chunk_free(chunk);
}

// What a player's client is sent: the chunks that its view reports, as bytes.
static void stream(Server *server) {
    CvViewPlan *plan;
    CvView *view;
    CvSnapshot *snapshot;
    CvWireParts *parts = cv_wire_parts_new(false, false, false);
    CHECK(cv_view_plan_new(server->world, (CvCoord){0, 1, 0}, 1, 0, false, false, &plan));
    CHECK(cv_view(server->store, plan, &view));
    CHECK(cv_view_wait(view));
    CHECK(cv_snapshot(server->store, &snapshot));

    int sent = 0, to_generate = 0;
    CvViewEvent news;
    while (cv_view_poll(view, &news) == CV_STATUS_OK && news.kind != CV_VIEW_NOTHING) {
        to_generate += news.kind == CV_VIEW_UNGENERATED;
        if (news.kind != CV_VIEW_READY) continue;
        CvBuffer *packet;
        CvWireChunk *received;
        uint16_t types[4096];
        CHECK(cv_snapshot_wire_bytes(snapshot, server->world, news.at, parts, &packet));
        CHECK(cv_wire_chunk_from_bytes(cv_buffer_bytes(packet).data, cv_buffer_bytes(packet).length, &received));
        CHECK(cv_wire_chunk_resolved_types(received, types, sizeof types));
        sent += types[0] == STONE;
        cv_wire_chunk_free(received);
        cv_buffer_free(packet);
    }
    EXPECT(sent == 4 && to_generate == 5);
    cv_snapshot_free(snapshot);
    cv_wire_parts_free(parts);
    cv_view_free(view);
    cv_view_plan_free(plan);
}

static void roll_back(Server *server) {
    CvSnapshot *snapshot;
    CvHistoryFilter *griefing = cv_filter_new();
    int digs = 0;
    CHECK(cv_filter_actor(griefing, GRIEFER));
    CHECK(cv_snapshot(server->store, &snapshot));
    CHECK(cv_snapshot_history(snapshot, griefing, NULL, count_dig, &digs, NULL));
    EXPECT(digs == 7);
    cv_snapshot_free(snapshot);

    CvReversal *reversal;
    CvReversalFields done;
    CvPoint left;
    CHECK(cv_revert_rollback(server->store, griefing, 0, NULL, NULL, &reversal));
    CHECK(cv_reversal_fields(reversal, &done));
    CHECK(cv_reversal_conflicts(reversal, keep_place, &left));
    EXPECT(done.reverted == 6 && done.conflict_count == 1 && left.y == 7);
    cv_reversal_free(reversal);
    cv_filter_free(griefing);
}

int main(int argc, char **argv) {
    EXPECT(argc >= 2);
    Server server;
    CvOptions *options = cv_options_new();
    CHECK(cv_set_log_level(CV_LOG_INFO));
    CHECK(cv_options_set(options, CV_OPTION_MEMORY_BUDGET, 64 << 20));
    CHECK(cv_open_with(argv[1], CV_OPEN_WRITE, options, NULL, &server.store));
    CHECK(cv_scope(server.store, "overworld", &server.world));
    CHECK(cv_scope_types(server.world, &server.types));

    CvIntent generation = {.origin = CV_ORIGIN_GENERATED}, machine = {.unrecorded = true};
    CvIntent griefer = {.actor = GRIEFER, .has_actor = true, .cause = "tnt"};
    CHECK(cv_write(server.store, &generation, true, generate, &server, NULL));
    CHECK(cv_write(server.store, &griefer, true, blast, &server, NULL));
    CHECK(cv_write(server.store, &machine, true, drip, &server, NULL));
    EXPECT(server.changed == 7 && type_in_crater(&server) == AIR);
    borrow_pages(&server);
    stream(&server);
    roll_back(&server);
    EXPECT(type_in_crater(&server) == STONE);

    CvBrush sea = {.voxels = {{0, 40, 0}, {199, 40, 9}}};
    CvPainted *painted;
    CHECK(cv_write_in_steps(server.store, server.world, &sea, NULL, false, NULL, flood, &server, &painted));
    EXPECT(cv_painted_changed(painted) == 2000 && cv_painted_revisions(painted).count == 2);

    int lines = 0;
    CHECK(cv_close(server.store));
    CHECK(cv_take_log(count_line, &lines));
    EXPECT(lines >= 2);

    cv_painted_free(painted);
    cv_field_free(server.light);
    cv_field_free(server.types);
    cv_scope_free(server.world);
    cv_options_free(options);
    cv_store_free(server.store);
    puts("The crater is gone.");
    return 0;
}
