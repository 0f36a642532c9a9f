// A server and its client: deltas, a reconnect, records in a view, a ray, and water. Usage: multiplayer STORE

#include "expect.h"

enum { AIR = 0, STONE = 700, WATER = 9 };

typedef struct {
    int whole, same, changed_voxels, entered, moved, distant;
    double cow_x;
} News;

static News follow(CvView *view, CvClientWorld *client) {
    News news = {0};
    CvViewEvent event;
    CHECK(cv_view_wait(view));
    do {
        CHECK(cv_view_poll(view, &event));
        if (event.kind == CV_VIEW_DELTA) {
            CvBytes bytes = cv_view_delta_bytes(view);
            CvApplied applied;
            size_t count;
            CHECK(cv_client_apply(client, bytes.data, bytes.length, &applied));
            CHECK(cv_view_delta_voxels(view, NULL, 0, &count));
            EXPECT(applied.kind == event.delta_kind && applied.level == event.level);
            news.whole += applied.kind == CV_DELTA_WHOLE;
            news.same += applied.kind == CV_DELTA_SAME;
            news.changed_voxels += applied.level == 0 ? (int)count : 0;
        } else if (event.kind == CV_VIEW_RECORD_ENTERED || event.kind == CV_VIEW_RECORD_MOVED) {
            CvSeenRecord seen;
            CHECK(cv_view_record(view, &seen));
            EXPECT(equals(seen.fields.key, "cow:1"));
            news.entered += event.kind == CV_VIEW_RECORD_ENTERED;
            news.moved += event.kind == CV_VIEW_RECORD_MOVED;
            news.cow_x = seen.position.x;
        } else if (event.kind == CV_VIEW_DISTANT) {
            uint16_t types[4096];
            CHECK(cv_view_distant_types(view, types, sizeof types));
            EXPECT(event.level == 1 && event.tag != 0 && types[0] == STONE);
            news.distant++;
        }
    } while (event.kind != CV_VIEW_NOTHING);
    return news;
}

int main(int argc, char **argv) {
    CvStore *store;
    CvScope *world;
    CvField *types, *ticks;
    CvTransaction *tx;
    CvRecord *cow;
    EXPECT(argc > 1);
    CHECK(cv_open(argv[1], CV_OPEN_WRITE, 0, &store));
    CHECK(cv_scope(store, "", &world));
    CHECK(cv_scope_types(world, &types));
    CHECK(cv_record_new("cow:1", "Cow", &cow));

    CvBrush ground = {.voxels = {{0, 0, 0}, {63, 7, 15}}, .unpaged = CV_UNPAGED_ZEROS};
    CHECK(cv_begin(store, NULL, UINT64_MAX, &tx));
    CHECK(cv_tx_declare_channel(tx, world, "ticks", 32, true, 0, &ticks));
    CHECK(cv_tx_fill(tx, types, &ground, STONE, NULL));
    CHECK(cv_tx_move_record(tx, cow, world, (CvWorldPosition){4.5, 8, 4.5}));
    CHECK(cv_tx_commit(tx, NULL));
    cv_tx_free(tx);
    CHECK(cv_build_pyramid(store, world, 1, NULL));

    CvViewPlan *plan;
    CvView *view;
    CvClientWorld *client;
    CvWireParts *parts = cv_wire_parts_new(false, false, false);
    CHECK(cv_view_plan_new(world, (CvCoord){0, 0, 0}, 1, 1, false, false, &plan));
    CHECK(cv_view_plan_deltas(plan, parts));
    CHECK(cv_view_plan_watch_records(plan));
    CHECK(cv_view_plan_distant(plan, 1, 1, 0));
    CHECK(cv_view(store, plan, &view));
    CHECK(cv_client_new(NULL, 0, &client));
    News news = follow(view, client);
    EXPECT(news.whole == 3 && news.distant == 1 && news.entered == 1 && news.cow_x == 4.5);

    uint64_t holder;
    size_t count;
    CHECK(cv_views_holding(store, world, (CvCoord){1, 0, 0}, &holder, sizeof holder, &count));
    EXPECT(count == 1 && holder == cv_view_id(view));

    // Two voxels of water are due, and a third is not.
    CvPoint springs[3] = {{3, 8, 3}, {20, 8, 3}, {5, 8, 5}}, due[8];
    uint32_t times[3] = {10, 11, 50};
    uint16_t water[2] = {WATER, WATER};
    CHECK(cv_begin(store, NULL, UINT64_MAX, &tx));
    CHECK(cv_tx_schedule_ticks(tx, ticks, springs, sizeof springs, times, sizeof times));
    CHECK(cv_tx_take_due_ticks(tx, ticks, (CvCoord){0, 0, 0}, (CvCoord){1, 0, 0}, 20, due, sizeof due, &count));
    EXPECT(count == 2 && due[1].x == 20);
    CHECK(cv_tx_set_voxels(tx, types, due, count * sizeof *due, water, sizeof water));
    CHECK(cv_tx_set_record_position(tx, "cow:1", world, (CvWorldPosition){17.5, 8, 4.5}));
    CHECK(cv_tx_commit(tx, NULL));
    cv_tx_free(tx);
    news = follow(view, client);
    EXPECT(news.whole == 0 && news.changed_voxels == 2 && news.moved == 1 && news.cow_x == 17.5);

    CvCursor *cursor;
    CvHit hit;
    CvWorldPosition above = {3.5, 12, 3.5}, down = {0, -1, 0};
    CHECK(cv_cursor(store, world, &cursor));
    CHECK(cv_cursor_set_solid(cursor, water, sizeof water, false));
    CHECK(cv_cursor_ray(cursor, above, down, 10, &hit));
    EXPECT(hit.sight == CV_SIGHT_TYPE && hit.voxel_type == STONE && hit.distance == 4 && hit.normal.y == 1);
    CHECK(cv_cursor_obstacle(cursor, above, (CvWorldPosition){3.9, 17, 3.9}, &hit));
    EXPECT(hit.sight == CV_SIGHT_ABSENT);

    // The client comes back, and is sent no chunk again.
    CvBuffer *holdings;
    bool is_in_sight;
    uint16_t type;
    cv_view_free(view);
    CHECK(cv_view(store, plan, &view));
    CHECK(cv_client_holdings(client, &holdings));
    CHECK(cv_view_client_has(view, cv_buffer_bytes(holdings).data, cv_buffer_bytes(holdings).length));
    news = follow(view, client);
    EXPECT(news.whole == 0 && news.same == 3);
    CHECK(cv_client_voxel(client, springs[1], &is_in_sight, &type));
    EXPECT(is_in_sight && type == WATER);
    EXPECT(cv_client_apply(client, "nonsense", 8, NULL) == CV_STATUS_INVALID_INPUT);

    cv_buffer_free(holdings);
    cv_cursor_free(cursor);
    cv_client_free(client);
    cv_view_free(view);
    cv_view_plan_free(plan);
    cv_wire_parts_free(parts);
    cv_record_free(cow);
    cv_field_free(ticks);
    cv_field_free(types);
    cv_scope_free(world);
    CHECK(cv_close(store));
    cv_store_free(store);
    puts("The client has the server's water.");
    return 0;
}
