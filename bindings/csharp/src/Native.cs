using System;
using System.Runtime.InteropServices;

namespace ChunkVault
{
    /// <summary>The calls of chunkvault.h. Text goes in as UTF-8 with a NUL, and a C bool is a byte.</summary>
    internal static class Native
    {
#if CHUNKVAULT_STATIC || (UNITY_IOS && !UNITY_EDITOR)
        const string Library = "__Internal";
#else
        const string Library = "chunkvault_c";
#endif
        const CallingConvention C = CallingConvention.Cdecl;

        /// <summary>Every visitor but one has this shape.</summary>
        [UnmanagedFunctionPointer(C)] internal delegate byte Visitor(IntPtr user, IntPtr item);
        [UnmanagedFunctionPointer(C)] internal delegate byte OverrideVisitor(IntPtr user, short x, short y, short z, IntPtr voxel);
        [UnmanagedFunctionPointer(C)] internal delegate Status Work(IntPtr user, IntPtr tx);
        [UnmanagedFunctionPointer(C)] internal delegate Status Step(IntPtr user, IntPtr tx, IntPtr part, IntPtr changed);
        [UnmanagedFunctionPointer(C)] internal delegate Status TurnType(IntPtr user, ushort type, IntPtr turn, IntPtr turned);

        [DllImport(Library, CallingConvention = C)] internal static extern IntPtr cv_last_error();
        [DllImport(Library, CallingConvention = C)] internal static extern Bytes cv_buffer_bytes(BufferHandle buffer);
        [DllImport(Library, CallingConvention = C)] internal static extern void cv_buffer_free(IntPtr buffer);

        [DllImport(Library, CallingConvention = C)] internal static extern Status cv_id_of_chunk(byte[] key, Coord at, out ulong id);
        [DllImport(Library, CallingConvention = C)] internal static extern Status cv_id_of_part(byte[] scopeKey, byte[] part, out ulong id);
        [DllImport(Library, CallingConvention = C)] internal static extern Coord cv_id_unpack(ulong id);
        [DllImport(Library, CallingConvention = C)] internal static extern Status cv_parse_part_id(byte[] text, out Coord at);
        [DllImport(Library, CallingConvention = C)] internal static extern Status cv_parse_hosted_part_id(byte[] text, out UIntPtr keyLength, out Coord at);
        [DllImport(Library, CallingConvention = C)] internal static extern Status cv_parse_container_id(byte[] text, out ulong id);
        [DllImport(Library, CallingConvention = C)] internal static extern Status cv_locate(StoreHandle store, ulong id, out ScopeHandle scope, out Coord at);

        [DllImport(Library, CallingConvention = C)] internal static extern Status cv_open_in_memory(out StoreHandle store);
        [DllImport(Library, CallingConvention = C)] internal static extern Status cv_close(StoreHandle store);
        [DllImport(Library, CallingConvention = C)] internal static extern void cv_store_free(IntPtr store);
        [DllImport(Library, CallingConvention = C)] internal static extern Status cv_flush(StoreHandle store);
        [DllImport(Library, CallingConvention = C)] internal static extern Status cv_save_status(StoreHandle store);
        [DllImport(Library, CallingConvention = C)] internal static extern Status cv_backup(StoreHandle store, byte[] path, out ulong revision);
        [DllImport(Library, CallingConvention = C)] internal static extern Status cv_scope(StoreHandle store, byte[] key, out ScopeHandle scope);
        [DllImport(Library, CallingConvention = C)] internal static extern Status cv_find_scope(StoreHandle store, byte[] key, out ScopeHandle scope);
        [DllImport(Library, CallingConvention = C)] internal static extern Bytes cv_scope_key(ScopeHandle scope);
        [DllImport(Library, CallingConvention = C)] internal static extern void cv_scope_free(IntPtr scope);
        [DllImport(Library, CallingConvention = C)] internal static extern Status cv_prefetch(StoreHandle store, ScopeHandle scope, Coord corner, Coord opposite, out PrefetchHandle prefetch);
        [DllImport(Library, CallingConvention = C)] internal static extern Status cv_prefetch_wait(PrefetchHandle prefetch);
        [DllImport(Library, CallingConvention = C)] internal static extern byte cv_prefetch_is_done(PrefetchHandle prefetch);
        [DllImport(Library, CallingConvention = C)] internal static extern void cv_prefetch_cancel(PrefetchHandle prefetch);
        [DllImport(Library, CallingConvention = C)] internal static extern void cv_prefetch_free(IntPtr prefetch);

        [DllImport(Library, CallingConvention = C)] internal static extern Status cv_chunk(StoreHandle store, ScopeHandle scope, Coord at, out ChunkHandle chunk);
        [DllImport(Library, CallingConvention = C)] internal static extern Status cv_try_chunk(StoreHandle store, ScopeHandle scope, Coord at, out byte isLoaded, out ChunkHandle chunk);
        [DllImport(Library, CallingConvention = C)] internal static extern Status cv_chunks_near(StoreHandle store, ScopeHandle scope, Coord centre, uint radius, Visitor visit, IntPtr user);
        [DllImport(Library, CallingConvention = C)] internal static extern Status cv_chunk_state(StoreHandle store, ScopeHandle scope, Coord at, out BufferHandle state);
        [DllImport(Library, CallingConvention = C)] internal static extern Status cv_chunk_head(ChunkHandle chunk, out Head head);
        [DllImport(Library, CallingConvention = C)] internal static extern Status cv_chunk_voxel(ChunkHandle chunk, short x, short y, short z, out byte isPresent, out NativeVoxel voxel);
        [DllImport(Library, CallingConvention = C)] internal static extern Status cv_chunk_overrides(ChunkHandle chunk, OverrideVisitor visit, IntPtr user);
        [DllImport(Library, CallingConvention = C)] internal static extern ChunkHandle cv_chunk_keep(IntPtr chunk);
        [DllImport(Library, CallingConvention = C)] internal static extern void cv_chunk_free(IntPtr chunk);
        [DllImport(Library, CallingConvention = C)] internal static extern Status cv_chunk_written(ChunkHandle chunk, [Out] byte[] written, UIntPtr bytes);
        [DllImport(Library, CallingConvention = C)] internal static extern Status cv_cell(StoreHandle store, ScopeHandle scope, Coord at, out Cell cell);
        [DllImport(Library, CallingConvention = C)] internal static extern Status cv_snapshot_cell(SnapshotHandle snapshot, ScopeHandle scope, Coord at, out Cell cell);
        [DllImport(Library, CallingConvention = C)] internal static extern Status cv_tx_cell(IntPtr tx, ScopeHandle scope, Coord at, out Cell cell);
        [DllImport(Library, CallingConvention = C)] internal static extern Status cv_tx_set_has_generator(IntPtr tx, ScopeHandle scope, byte hasGenerator);
        [DllImport(Library, CallingConvention = C)] internal static extern Status cv_tx_skipped(IntPtr tx, Visitor visit, IntPtr user);
        [DllImport(Library, CallingConvention = C)] internal static extern Status cv_commit_skipped(CommitHandle commit, Visitor visit, IntPtr user);

        [DllImport(Library, CallingConvention = C)] internal static extern Status cv_tx_chunk(IntPtr tx, ScopeHandle scope, Coord at, out ChunkHandle chunk);
        [DllImport(Library, CallingConvention = C)] internal static extern Status cv_tx_require(IntPtr tx, ScopeHandle scope, Coord at, ulong revision);
        [DllImport(Library, CallingConvention = C)] internal static extern Status cv_tx_put_page(IntPtr tx, ScopeHandle scope, Coord at, Bytes page);
        [DllImport(Library, CallingConvention = C)] internal static extern Status cv_tx_set_voxel(IntPtr tx, ScopeHandle scope, long x, long y, long z, ref NativeVoxel voxel);
        [DllImport(Library, CallingConvention = C)] internal static extern Status cv_tx_set_override(IntPtr tx, ScopeHandle scope, Coord at, short x, short y, short z, NativeVoxel[] voxel);
        [DllImport(Library, CallingConvention = C)] internal static extern Status cv_tx_set_chunk_state(IntPtr tx, ScopeHandle scope, Coord at, Bytes state);
        [DllImport(Library, CallingConvention = C)] internal static extern Status cv_tx_set_lod(IntPtr tx, ScopeHandle scope, Coord at, uint level, ulong builtFrom, Bytes data);
        [DllImport(Library, CallingConvention = C)] internal static extern Status cv_tx_delete_chunk(IntPtr tx, ScopeHandle scope, Coord at);
        [DllImport(Library, CallingConvention = C)] internal static extern Status cv_tx_pin_history(IntPtr tx, byte[] name, ulong revision);
        [DllImport(Library, CallingConvention = C)] internal static extern Status cv_tx_host_grid(IntPtr tx, ScopeHandle host, byte[] key);
        [DllImport(Library, CallingConvention = C)] internal static extern Status cv_tx_set_sealed(IntPtr tx, ScopeHandle scope, byte isSealed);
        [DllImport(Library, CallingConvention = C)] internal static extern Status cv_tx_fork(IntPtr tx, ScopeHandle template, byte[] key, out ScopeHandle instance);
        [DllImport(Library, CallingConvention = C)] internal static extern Status cv_tx_drop_scope(IntPtr tx, ScopeHandle scope, UnplacedKind unplaced, ScopeHandle refuge);
        [DllImport(Library, CallingConvention = C)] internal static extern Status cv_write(StoreHandle store, ref NativeIntent intent, byte wait, Work work, IntPtr user, out IntPtr commit);

        [DllImport(Library, CallingConvention = C)] internal static extern ulong cv_commit_revision(CommitHandle commit);
        [DllImport(Library, CallingConvention = C)] internal static extern byte cv_commit_changed(CommitHandle commit);
        [DllImport(Library, CallingConvention = C)] internal static extern Status cv_commit_wait_durable(CommitHandle commit, ulong timeoutMs);
        [DllImport(Library, CallingConvention = C)] internal static extern void cv_commit_free(IntPtr commit);
        [DllImport(Library, CallingConvention = C)] internal static extern Status cv_changes(StoreHandle store, byte[] cursor, Visitor visit, IntPtr user, out BufferHandle next);

        [DllImport(Library, CallingConvention = C)] internal static extern Status cv_record_new(byte[] key, byte[] kind, out RecordHandle record);
        [DllImport(Library, CallingConvention = C)] internal static extern RecordHandle cv_record_copy(IntPtr record);
        [DllImport(Library, CallingConvention = C)] internal static extern void cv_record_free(IntPtr record);
        [DllImport(Library, CallingConvention = C)] internal static extern Status cv_record_fields(RecordHandle record, out NativeRecord fields);
        [DllImport(Library, CallingConvention = C)] internal static extern Status cv_record_set_fields(RecordHandle record, ref NativeRecord fields);
        [DllImport(Library, CallingConvention = C)] internal static extern Status cv_record_place(RecordHandle record, ScopeHandle scope, Coord at);
        [DllImport(Library, CallingConvention = C)] internal static extern Status cv_record_elements(RecordHandle record, byte[] list, Visitor visit, IntPtr user);
        [DllImport(Library, CallingConvention = C)] internal static extern Status cv_record_put_element(RecordHandle record, byte[] list, ref NativeElement element);
        [DllImport(Library, CallingConvention = C)] internal static extern Status cv_record_remove_element(RecordHandle record, byte[] list, byte[] id);
        [DllImport(Library, CallingConvention = C)] internal static extern Status cv_record(StoreHandle store, byte[] key, out RecordHandle record);
        [DllImport(Library, CallingConvention = C)] internal static extern Status cv_tx_record(IntPtr tx, byte[] key, out RecordHandle record);
        [DllImport(Library, CallingConvention = C)] internal static extern Status cv_tx_require_record(IntPtr tx, byte[] key, ulong version);
        [DllImport(Library, CallingConvention = C)] internal static extern Status cv_tx_save_record(IntPtr tx, RecordHandle record, byte create);
        [DllImport(Library, CallingConvention = C)] internal static extern Status cv_tx_delete_record(IntPtr tx, byte[] key, uint epoch, Cargo cargo);

        // For a commit that has no object of its own.
        [DllImport(Library, CallingConvention = C)] internal static extern ulong cv_commit_revision(IntPtr commit);
        [DllImport(Library, CallingConvention = C)] internal static extern Status cv_commit_wait_durable(IntPtr commit, ulong timeoutMs);

        [DllImport(Library, CallingConvention = C)] internal static extern Status cv_tx_set_partial(IntPtr tx, ScopeHandle scope, byte isPartial);
        [DllImport(Library, CallingConvention = C)] internal static extern Status cv_tx_fill_from_remote(IntPtr tx, ScopeHandle scope, Coord at, ChunkUpdateHandle chunk, Bytes tag);
        [DllImport(Library, CallingConvention = C)] internal static extern Status cv_tx_mark_in_sync(IntPtr tx, ScopeHandle scope, Coord at, Bytes tag);
        [DllImport(Library, CallingConvention = C)] internal static extern Status cv_snapshot_sync_state(SnapshotHandle snapshot, ScopeHandle scope, Coord at, out byte state, out BufferHandle tag);
        [DllImport(Library, CallingConvention = C)] internal static extern Status cv_snapshot_dirty_chunks(SnapshotHandle snapshot, ScopeHandle scope, Visitor visit, IntPtr user);
        [DllImport(Library, CallingConvention = C)] internal static extern Status cv_evict(StoreHandle store, ScopeHandle scope, Coord centre, ulong keepBytes, JobHandle job, out ulong evicted);

        [DllImport(Library, CallingConvention = C)] internal static extern Status cv_record_add_derived_element(RecordHandle record, byte[] list, byte[] name, Bytes data);
        [DllImport(Library, CallingConvention = C)] internal static extern Status cv_record_insert_element(RecordHandle record, byte[] list, byte[] after, ref NativeElement element);
        [DllImport(Library, CallingConvention = C)] internal static extern Status cv_record_move_element(RecordHandle record, byte[] list, byte[] id, byte[] after);
        [DllImport(Library, CallingConvention = C)] internal static extern Status cv_record_lists(RecordHandle record, Visitor visit, IntPtr user);

        [DllImport(Library, CallingConvention = C)] internal static extern HistoryFilterHandle cv_filter_new();
        [DllImport(Library, CallingConvention = C)] internal static extern Status cv_filter_actor(HistoryFilterHandle filter, ulong actor);
        [DllImport(Library, CallingConvention = C)] internal static extern Status cv_filter_cause(HistoryFilterHandle filter, byte[] cause);
        [DllImport(Library, CallingConvention = C)] internal static extern Status cv_filter_since(HistoryFilterHandle filter, long time);
        [DllImport(Library, CallingConvention = C)] internal static extern Status cv_filter_until(HistoryFilterHandle filter, long time);
        [DllImport(Library, CallingConvention = C)] internal static extern Status cv_filter_scope(HistoryFilterHandle filter, ScopeHandle scope);
        [DllImport(Library, CallingConvention = C)] internal static extern Status cv_filter_voxels(HistoryFilterHandle filter, ScopeHandle scope, ref VoxelBox voxels);
        [DllImport(Library, CallingConvention = C)] internal static extern void cv_filter_free(IntPtr filter);

        [DllImport(Library, CallingConvention = C)] internal static extern Status cv_snapshot_history(SnapshotHandle snapshot, HistoryFilterHandle filter, byte[] after, Visitor visit, IntPtr user, out BufferHandle next);
        [DllImport(Library, CallingConvention = C)] internal static extern Status cv_snapshot_record_history(SnapshotHandle snapshot, HistoryFilterHandle filter, byte[] after, Visitor visit, IntPtr user, out BufferHandle next);
        [DllImport(Library, CallingConvention = C)] internal static extern Status cv_snapshot_commits(SnapshotHandle snapshot, HistoryFilterHandle filter, byte[] after, Visitor visit, IntPtr user, out BufferHandle next);

        [DllImport(Library, CallingConvention = C)] internal static extern Status cv_snapshot_retention(SnapshotHandle snapshot, out NativeRetention retention, out ulong journalBytes);
        [DllImport(Library, CallingConvention = C)] internal static extern Status cv_tx_set_retention(IntPtr tx, NativeRetention retention);
        [DllImport(Library, CallingConvention = C)] internal static extern Status cv_purge(StoreHandle store, HistoryFilterHandle filter, byte dryRun, JobHandle job, out ulong commits);
        [DllImport(Library, CallingConvention = C)] internal static extern Status cv_purge_delete_markers(StoreHandle store, long before, byte dryRun, JobHandle job, out ulong markers);

        [DllImport(Library, CallingConvention = C)] internal static extern Status cv_revert_rollback(StoreHandle store, HistoryFilterHandle filter, uint flags, ref NativeIntent intent, JobHandle job, out ReversalHandle reversal);
        [DllImport(Library, CallingConvention = C)] internal static extern Status cv_undo(StoreHandle store, NativeRevisions revisions, uint flags, ref NativeIntent intent, JobHandle job, out ReversalHandle reversal);
        [DllImport(Library, CallingConvention = C)] internal static extern Status cv_reversal_fields(ReversalHandle reversal, out NativeReversalFields fields);
        [DllImport(Library, CallingConvention = C)] internal static extern CommitHandle cv_reversal_commit(ReversalHandle reversal);
        [DllImport(Library, CallingConvention = C)] internal static extern Status cv_reversal_conflicts(ReversalHandle reversal, Visitor visit, IntPtr user);
        [DllImport(Library, CallingConvention = C)] internal static extern void cv_reversal_free(IntPtr reversal);

        [DllImport(Library, CallingConvention = C)] internal static extern Status cv_format_part_id(byte[] gridKey, Coord at, out BufferHandle text);
        [DllImport(Library, CallingConvention = C)] internal static extern Status cv_format_container_id(ulong id, out BufferHandle text);

        [DllImport(Library, CallingConvention = C)] internal static extern Status cv_id_find_near(byte[] key, ulong id, Coord hint, uint radius, byte planar, out byte isFound, out Coord at);
        [DllImport(Library, CallingConvention = C)] internal static extern Status cv_record_root_chunk(RecordHandle record, out byte isFound, out Coord at);
        [DllImport(Library, CallingConvention = C)] internal static extern Status cv_record_hosted_chunk(RecordHandle record, out BufferHandle gridKey, out Coord at);
        [DllImport(Library, CallingConvention = C)] internal static extern Status cv_snapshot_record_location(SnapshotHandle snapshot, byte[] key, out ScopeHandle scope, out Coord at);
        [DllImport(Library, CallingConvention = C)] internal static extern Status cv_tx_find_record_near(IntPtr tx, byte[] key, ScopeHandle grid, Coord hint, uint radius, out byte isFound, out Coord at);
        [DllImport(Library, CallingConvention = C)] internal static extern Status cv_tx_register(IntPtr tx, ScopeHandle scope, Coord at, out ulong id);

        [DllImport(Library, CallingConvention = C)] internal static extern byte cv_record_same_content(RecordHandle record, RecordHandle other);

        [DllImport(Library, CallingConvention = C)] internal static extern Status cv_counters(StoreHandle store, out Counters counters);
        [DllImport(Library, CallingConvention = C)] internal static extern Status cv_background_status(StoreHandle store);
        [DllImport(Library, CallingConvention = C)] internal static extern Status cv_refresh(StoreHandle store);

        [DllImport(Library, CallingConvention = C)] internal static extern JobHandle cv_job_new();
        [DllImport(Library, CallingConvention = C)] internal static extern void cv_job_cancel(JobHandle job);
        [DllImport(Library, CallingConvention = C)] internal static extern Status cv_job_progress(JobHandle job, out NativeProgress progress);
        [DllImport(Library, CallingConvention = C)] internal static extern void cv_job_free(IntPtr job);

        [DllImport(Library, CallingConvention = C)] internal static extern Status cv_set_log_level(byte level);
        [DllImport(Library, CallingConvention = C)] internal static extern Status cv_take_log(Visitor visit, IntPtr user);

        [DllImport(Library, CallingConvention = C)] internal static extern OptionsHandle cv_options_new();
        [DllImport(Library, CallingConvention = C)] internal static extern Status cv_options_set(OptionsHandle options, uint option, ulong value);
        [DllImport(Library, CallingConvention = C)] internal static extern Status cv_options_allow_flags(OptionsHandle options, byte[] flags);
        [DllImport(Library, CallingConvention = C)] internal static extern Status cv_options_host_flag(OptionsHandle options, byte[] name);
        [DllImport(Library, CallingConvention = C)] internal static extern void cv_options_free(IntPtr options);
        [DllImport(Library, CallingConvention = C)] internal static extern Status cv_open_with(byte[] path, uint mode, OptionsHandle options, JobHandle job, out StoreHandle store);
        [DllImport(Library, CallingConvention = C)] internal static extern Status cv_tx_set_host_flag(IntPtr tx, byte[] name, byte guardsReading);

        [DllImport(Library, CallingConvention = C)] internal static extern Status cv_prune_plan(ScopeHandle scope, out NativePrunePlan plan);
        [DllImport(Library, CallingConvention = C)] internal static extern Status cv_prune(StoreHandle store, ScopeHandle scope, ref NativePrunePlan plan, byte dryRun, JobHandle job, out Pruned pruned);

        [DllImport(Library, CallingConvention = C)] internal static extern Status cv_snapshot_scopes(SnapshotHandle snapshot, ScopeHandle only, Visitor visit, IntPtr user);
        [DllImport(Library, CallingConvention = C)] internal static extern Status cv_tx_set_layout(IntPtr tx, ScopeHandle scope, ref Layout layout);
        [DllImport(Library, CallingConvention = C)] internal static extern Status cv_snapshot_palette(SnapshotHandle snapshot, ScopeHandle scope, Visitor visit, IntPtr user);
        [DllImport(Library, CallingConvention = C)] internal static extern Status cv_tx_set_type(IntPtr tx, ScopeHandle scope, ref NativeTypeInfo info);
        [DllImport(Library, CallingConvention = C)] internal static extern Status cv_snapshot_setting(SnapshotHandle snapshot, ScopeHandle scope, byte[] name, out BufferHandle value);
        [DllImport(Library, CallingConvention = C)] internal static extern Status cv_snapshot_settings(SnapshotHandle snapshot, ScopeHandle scope, Visitor visit, IntPtr user);
        [DllImport(Library, CallingConvention = C)] internal static extern Status cv_tx_set_setting(IntPtr tx, ScopeHandle scope, byte[] name, Bytes value);

        [DllImport(Library, CallingConvention = C)] internal static extern Status cv_snapshot(StoreHandle store, out SnapshotHandle snapshot);
        [DllImport(Library, CallingConvention = C)] internal static extern Status cv_tx_snapshot(IntPtr tx, out SnapshotHandle snapshot);
        [DllImport(Library, CallingConvention = C)] internal static extern ulong cv_snapshot_revision(SnapshotHandle snapshot);
        [DllImport(Library, CallingConvention = C)] internal static extern Status cv_snapshot_feed_cursor(SnapshotHandle snapshot, out BufferHandle cursor);
        [DllImport(Library, CallingConvention = C)] internal static extern void cv_snapshot_free(IntPtr snapshot);
        [DllImport(Library, CallingConvention = C)] internal static extern Status cv_snapshot_chunk(SnapshotHandle snapshot, ScopeHandle scope, Coord at, out ChunkHandle chunk);
        [DllImport(Library, CallingConvention = C)] internal static extern Status cv_snapshot_chunks_in_box(SnapshotHandle snapshot, ScopeHandle scope, Coord corner, Coord opposite, Visitor visit, IntPtr user);
        [DllImport(Library, CallingConvention = C)] internal static extern Status cv_snapshot_chunk_state(SnapshotHandle snapshot, ScopeHandle scope, Coord at, out BufferHandle state);
        [DllImport(Library, CallingConvention = C)] internal static extern Status cv_snapshot_lod(SnapshotHandle snapshot, ScopeHandle scope, Coord at, uint level, out byte isStale, out BufferHandle data);
        [DllImport(Library, CallingConvention = C)] internal static extern Status cv_snapshot_record(SnapshotHandle snapshot, byte[] key, out RecordHandle record);
        [DllImport(Library, CallingConvention = C)] internal static extern Status cv_snapshot_records_in_box(SnapshotHandle snapshot, ScopeHandle scope, Coord corner, Coord opposite, Visitor visit, IntPtr user);
        [DllImport(Library, CallingConvention = C)] internal static extern Status cv_snapshot_records_in(SnapshotHandle snapshot, byte[] scopeKey, byte[] containerId, byte[] carrierKey, Visitor visit, IntPtr user);
        [DllImport(Library, CallingConvention = C)] internal static extern Status cv_snapshot_records(SnapshotHandle snapshot, ScopeHandle scope, byte[] after, Visitor visit, IntPtr user, out BufferHandle next);

        [DllImport(Library, CallingConvention = C)] internal static extern ulong cv_tx_revision(IntPtr tx);

        [DllImport(Library, CallingConvention = C)] internal static extern Status cv_read_box(StoreHandle store, FieldHandle field, ref VoxelBox voxels, ref byte values, UIntPtr bytes, Visitor visit, IntPtr user);
        [DllImport(Library, CallingConvention = C)] internal static extern Status cv_try_read_box(StoreHandle store, FieldHandle field, ref VoxelBox voxels, ref byte values, UIntPtr bytes, Visitor visit, IntPtr user, out byte isLoaded);
        [DllImport(Library, CallingConvention = C)] internal static extern Status cv_snapshot_read_box(SnapshotHandle snapshot, FieldHandle field, ref VoxelBox voxels, ref byte values, UIntPtr bytes, Visitor visit, IntPtr user);
        [DllImport(Library, CallingConvention = C)] internal static extern Status cv_tx_read_box(IntPtr tx, FieldHandle field, ref VoxelBox voxels, ref byte values, UIntPtr bytes, Visitor visit, IntPtr user);
        [DllImport(Library, CallingConvention = C)] internal static extern Status cv_tx_fill(IntPtr tx, FieldHandle field, ref Brush brush, uint value, out ulong changed);
        [DllImport(Library, CallingConvention = C)] internal static extern Status cv_tx_replace(IntPtr tx, FieldHandle field, ref Brush brush, ref byte from, UIntPtr bytes, uint to, out ulong changed);
        [DllImport(Library, CallingConvention = C)] internal static extern Status cv_tx_write_box(IntPtr tx, FieldHandle field, ref Brush brush, ref byte values, UIntPtr bytes, LeaveKind leaveKind, ref byte leave, UIntPtr leaveBytes, out ulong changed);

        [DllImport(Library, CallingConvention = C)] internal static extern Status cv_tx_declare_channel(IntPtr tx, ScopeHandle scope, byte[] name, byte bits, byte isDerived, uint defaultValue, out FieldHandle channel);
        [DllImport(Library, CallingConvention = C)] internal static extern Status cv_snapshot_channel(SnapshotHandle snapshot, ScopeHandle scope, byte[] name, byte bits, out FieldHandle channel);
        [DllImport(Library, CallingConvention = C)] internal static extern Status cv_snapshot_channels(SnapshotHandle snapshot, ScopeHandle scope, Visitor visit, IntPtr user);
        [DllImport(Library, CallingConvention = C)] internal static extern Status cv_tx_put_channel(IntPtr tx, FieldHandle channel, Coord at, ref byte values, UIntPtr bytes);
        [DllImport(Library, CallingConvention = C)] internal static extern Status cv_channel_page(StoreHandle store, FieldHandle channel, Coord at, out ChannelPageHandle page);
        [DllImport(Library, CallingConvention = C)] internal static extern Bytes cv_channel_page_values(ChannelPageHandle page);
        [DllImport(Library, CallingConvention = C)] internal static extern void cv_channel_page_free(IntPtr page);
        [DllImport(Library, CallingConvention = C)] internal static extern Status cv_prefetch_channel(StoreHandle store, FieldHandle channel, Coord corner, Coord opposite, out PrefetchHandle prefetch);

        [DllImport(Library, CallingConvention = C)] internal static extern Status cv_scope_types(ScopeHandle scope, out FieldHandle field);
        [DllImport(Library, CallingConvention = C)] internal static extern void cv_field_free(IntPtr field);

        [DllImport(Library, CallingConvention = C)] internal static extern Status cv_write_in_steps(StoreHandle store, ScopeHandle scope, ref Brush brush, ref NativeIntent intent, byte dryRun, JobHandle job, Step step, IntPtr user, out PaintedHandle painted);
        [DllImport(Library, CallingConvention = C)] internal static extern Status cv_copy_voxels(SnapshotHandle source, ScopeHandle from, StoreHandle target, ScopeHandle into, ref NativeVoxelCopy copy, ref NativeIntent intent, byte dryRun, JobHandle job, out PaintedHandle painted);
        [DllImport(Library, CallingConvention = C)] internal static extern ulong cv_painted_changed(PaintedHandle painted);
        [DllImport(Library, CallingConvention = C)] internal static extern NativeRevisions cv_painted_revisions(PaintedHandle painted);
        [DllImport(Library, CallingConvention = C)] internal static extern Status cv_painted_skipped(PaintedHandle painted, Visitor visit, IntPtr user);
        [DllImport(Library, CallingConvention = C)] internal static extern void cv_painted_free(IntPtr painted);

        [DllImport(Library, CallingConvention = C)] internal static extern Status cv_chunk_types(ChunkHandle chunk, out PageTypes types);
        [DllImport(Library, CallingConvention = C)] internal static extern Status cv_chunk_resolved_types(ChunkHandle chunk, ref byte types, UIntPtr bytes);
        [DllImport(Library, CallingConvention = C)] internal static extern Status cv_chunk_resolved_types(ChunkHandle chunk, [Out] ushort[] types, UIntPtr bytes);
        [DllImport(Library, CallingConvention = C)] internal static extern Status cv_tx_fold(IntPtr tx, ScopeHandle scope, Coord at, out ulong moved);
        [DllImport(Library, CallingConvention = C)] internal static extern ChunkUpdateHandle cv_chunk_update_new();
        [DllImport(Library, CallingConvention = C)] internal static extern Status cv_chunk_update_types(ChunkUpdateHandle update, ref byte types, UIntPtr bytes, byte keepOverrides);
        [DllImport(Library, CallingConvention = C)] internal static extern Status cv_chunk_update_override(ChunkUpdateHandle update, short x, short y, short z, ref NativeVoxel voxel);
        [DllImport(Library, CallingConvention = C)] internal static extern Status cv_chunk_update_state(ChunkUpdateHandle update, Bytes state);
        [DllImport(Library, CallingConvention = C)] internal static extern Status cv_chunk_update_channel(ChunkUpdateHandle update, FieldHandle channel, ref byte values, UIntPtr bytes);
        [DllImport(Library, CallingConvention = C)] internal static extern void cv_chunk_update_free(IntPtr update);
        [DllImport(Library, CallingConvention = C)] internal static extern Status cv_tx_update_chunk(IntPtr tx, ScopeHandle scope, Coord at, ChunkUpdateHandle update);

        [DllImport(Library, CallingConvention = C)] internal static extern Status cv_tx_name_actor(IntPtr tx, ulong actor, byte[] name);
        [DllImport(Library, CallingConvention = C)] internal static extern Status cv_snapshot_actor_name(SnapshotHandle snapshot, ulong actor, out BufferHandle name);
        [DllImport(Library, CallingConvention = C)] internal static extern Status cv_snapshot_find_actor(SnapshotHandle snapshot, byte[] name, out byte isFound, out ulong actor);

        [DllImport(Library, CallingConvention = C)] internal static extern Status cv_filter_actors(HistoryFilterHandle filter, ulong[] actors, UIntPtr bytes, byte except);
        [DllImport(Library, CallingConvention = C)] internal static extern Status cv_filter_types(HistoryFilterHandle filter, ushort[] types, UIntPtr bytes);
        [DllImport(Library, CallingConvention = C)] internal static extern Status cv_filter_sphere(HistoryFilterHandle filter, ScopeHandle scope, Point centre, uint radius);

        [DllImport(Library, CallingConvention = C)] internal static extern Status cv_reversal_records_left(ReversalHandle reversal, Visitor visit, IntPtr user);

        [DllImport(Library, CallingConvention = C)] internal static extern Status cv_tx_move_record(IntPtr tx, RecordHandle record, ScopeHandle grid, WorldPosition position);
        [DllImport(Library, CallingConvention = C)] internal static extern Status cv_tx_set_record_position(IntPtr tx, byte[] key, ScopeHandle grid, WorldPosition position);
        [DllImport(Library, CallingConvention = C)] internal static extern Status cv_snapshot_record_position(SnapshotHandle snapshot, byte[] key, out ScopeHandle grid, out WorldPosition position);

        [DllImport(Library, CallingConvention = C)] internal static extern Status cv_build_pyramid(StoreHandle store, ScopeHandle scope, byte levels, JobHandle job);
        [DllImport(Library, CallingConvention = C)] internal static extern Status cv_snapshot_pyramid_levels(SnapshotHandle snapshot, ScopeHandle scope, out byte levels);
        [DllImport(Library, CallingConvention = C)] internal static extern Status cv_snapshot_pyramid_page(SnapshotHandle snapshot, ScopeHandle scope, byte level, Coord at, ref byte types, UIntPtr bytes, out byte isBehind);
        [DllImport(Library, CallingConvention = C)] internal static extern Status cv_snapshot_pyramid(SnapshotHandle snapshot, ScopeHandle scope, byte level, Coord corner, Coord opposite, Visitor visit, IntPtr user);

        [DllImport(Library, CallingConvention = C)] internal static extern Status cv_view_plan_new(ScopeHandle scope, Coord centre, uint radius, uint vertical, byte state, byte records, out ViewPlanHandle plan);
        [DllImport(Library, CallingConvention = C)] internal static extern Status cv_view_plan_channel(ViewPlanHandle plan, FieldHandle channel);
        [DllImport(Library, CallingConvention = C)] internal static extern void cv_view_plan_free(IntPtr plan);
        [DllImport(Library, CallingConvention = C)] internal static extern Status cv_view(StoreHandle store, ViewPlanHandle plan, out ViewHandle view);
        [DllImport(Library, CallingConvention = C)] internal static extern Status cv_view_move_to(ViewHandle view, Coord centre);
        [DllImport(Library, CallingConvention = C)] internal static extern Status cv_view_poll(ViewHandle view, out ViewEvent news);
        [DllImport(Library, CallingConvention = C)] internal static extern ChunkHandle cv_view_chunk(ViewHandle view);
        [DllImport(Library, CallingConvention = C)] internal static extern ulong cv_view_pending(ViewHandle view);
        [DllImport(Library, CallingConvention = C)] internal static extern Status cv_view_wait(ViewHandle view);
        [DllImport(Library, CallingConvention = C)] internal static extern void cv_view_free(IntPtr view);

        [DllImport(Library, CallingConvention = C)] internal static extern WirePartsHandle cv_wire_parts_new(byte voxelState, byte state, byte lods);
        [DllImport(Library, CallingConvention = C)] internal static extern Status cv_wire_parts_channel(WirePartsHandle parts, FieldHandle channel);
        [DllImport(Library, CallingConvention = C)] internal static extern void cv_wire_parts_free(IntPtr parts);
        [DllImport(Library, CallingConvention = C)] internal static extern Status cv_snapshot_wire_bytes(SnapshotHandle snapshot, ScopeHandle scope, Coord at, WirePartsHandle parts, out BufferHandle bytes);
        [DllImport(Library, CallingConvention = C)] internal static extern Status cv_wire_chunk_from_bytes(ref byte data, UIntPtr bytes, out WireChunkHandle chunk);
        [DllImport(Library, CallingConvention = C)] internal static extern Status cv_wire_chunk_fields(WireChunkHandle chunk, out NativeWireFields fields);
        [DllImport(Library, CallingConvention = C)] internal static extern Status cv_wire_chunk_resolved_types(WireChunkHandle chunk, ref byte types, UIntPtr bytes);
        [DllImport(Library, CallingConvention = C)] internal static extern Status cv_wire_chunk_overrides(WireChunkHandle chunk, OverrideVisitor visit, IntPtr user);
        [DllImport(Library, CallingConvention = C)] internal static extern Status cv_wire_chunk_channel(WireChunkHandle chunk, byte[] name, ref byte values, UIntPtr bytes, out byte isPresent);
        [DllImport(Library, CallingConvention = C)] internal static extern Bytes cv_wire_chunk_lod(WireChunkHandle chunk, uint level);
        [DllImport(Library, CallingConvention = C)] internal static extern ChunkUpdateHandle cv_wire_chunk_update(WireChunkHandle chunk);
        [DllImport(Library, CallingConvention = C)] internal static extern void cv_wire_chunk_free(IntPtr chunk);

        [DllImport(Library, CallingConvention = C)] internal static extern Status cv_tx_fork_with_records(IntPtr tx, ScopeHandle template, byte[] key, byte[] suffix, out ScopeHandle instance);

        [DllImport(Library, CallingConvention = C)] internal static extern Status cv_tx_generate_page(IntPtr tx, ScopeHandle scope, Coord at, ref byte types, UIntPtr bytes, out byte isPut);
    }
}
