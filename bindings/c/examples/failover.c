// A server that is replicated to a folder, and a standby that takes over from it. Usage: failover STORE STANDBY

#include "expect.h"

static CvStatus place(CvStore *store, uint16_t type, CvCommit **commit) {
    CvScope *world;
    CvTransaction *tx;
    CvVoxel voxel = {.voxel_type = type};
    CvStatus status = cv_begin(store, NULL, UINT64_MAX, &tx);
    if (status != CV_STATUS_OK) return status;
    CHECK(cv_find_scope(store, "", &world));
    CHECK(cv_tx_set_voxel(tx, world, 0, 0, 0, &voxel));
    status = cv_tx_commit(tx, commit);
    cv_tx_free(tx);
    cv_scope_free(world);
    return status;
}

static CvStatus place_for_good(CvStore *store, uint16_t type) {
    CvCommit *commit;
    CvStatus status = place(store, type, &commit);
    if (status != CV_STATUS_OK) return status;
    status = cv_commit_wait_replicated(commit, UINT64_MAX);
    cv_commit_free(commit);
    return status;
}

int main(int count, char **arguments) {
    char folder[4096], past[4096];
    CvBucket *bucket;
    CvStore *old_server, *new_server, *copy;
    CvStandby *standby;
    CvCounters counters;
    uint64_t revision;
    CvOptions *options = cv_options_new();
    EXPECT(count == 3);
    snprintf(folder, sizeof folder, "%s.bucket", arguments[1]);
    snprintf(past, sizeof past, "%s.past", arguments[1]);
    CHECK(cv_bucket_new(folder, NULL, &bucket));
    CHECK(cv_bucket_set(bucket, CV_BUCKET_INTERVAL_MS, 100));
    CHECK(cv_options_replicate(options, bucket));
    CHECK(cv_open_with(arguments[1], CV_OPEN_WRITE, options, NULL, &old_server));
    CHECK(place_for_good(old_server, 3));
    CHECK(cv_counters(old_server, &counters));
    EXPECT(counters.replicated_revision == 1 && counters.replication_lag_ms == 0);

    CHECK(cv_standby_follow(bucket, arguments[2], options, NULL, &standby));
    CHECK(cv_standby_status(standby));
    CHECK(cv_standby_store(standby, &copy));
    EXPECT(place(copy, 4, NULL) == CV_STATUS_READ_ONLY);
    CHECK(place_for_good(old_server, 4));
    CHECK(cv_standby_take_over(standby, &new_server));
    CHECK(place_for_good(new_server, 5));
    EXPECT(place_for_good(old_server, 6) == CV_STATUS_FENCED);
    EXPECT(cv_replication_status(old_server) == CV_STATUS_FENCED && cv_close(old_server) == CV_STATUS_FENCED);
    CHECK(cv_close(new_server));

    CHECK(cv_recover(bucket, past, CV_MOMENT_REVISION, 2, options, NULL, &revision));
    EXPECT(revision == 2);
    cv_store_free(copy);
    cv_store_free(old_server);
    cv_store_free(new_server);
    cv_standby_free(standby);
    cv_bucket_free(bucket);
    cv_options_free(options);
    puts("The standby has taken over.");
    return 0;
}
