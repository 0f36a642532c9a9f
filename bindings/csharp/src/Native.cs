// Generated from chunkvault.h by bindings/csharp/generate_native.py. Do not edit.

// The library fills the structs' fields, which the compiler cannot see.
#pragma warning disable 649

using System;
using System.Runtime.InteropServices;

namespace ChunkVault
{
    [StructLayout(LayoutKind.Sequential)]
    internal partial struct NativeIntent
    {
        public ulong Actor;
        public IntPtr Cause;
        public byte HasActor;
        public byte Origin;
        public byte Unrecorded;
    }

    [StructLayout(LayoutKind.Sequential)]
    internal partial struct Bytes
    {
        public IntPtr Data;
        public UIntPtr Length;
    }

    [StructLayout(LayoutKind.Sequential)]
    internal partial struct NativeSkipped
    {
        public Bytes ScopeKey;
        public Coord At;
    }

    [StructLayout(LayoutKind.Sequential)]
    internal partial struct NativeChange
    {
        public ulong Revision;
        public long Time;
        public ulong Actor;
        public Bytes Key;
        public Coord At;
        public byte Subject;
        public byte HasActor;
        public byte Deleted;
    }

    [StructLayout(LayoutKind.Sequential)]
    internal partial struct NativeVoxel
    {
        public ushort VoxelType;
        public Bytes State;
    }

    [StructLayout(LayoutKind.Sequential)]
    internal partial struct NativeElement
    {
        public Bytes Id;
        public Bytes Name;
        public Bytes Data;
    }

    [StructLayout(LayoutKind.Sequential)]
    internal partial struct NativeCommitInfo
    {
        public ulong Revision;
        public long Time;
        public ulong Actor;
        public Bytes Cause;
        public byte HasActor;
    }

    [StructLayout(LayoutKind.Sequential)]
    internal partial struct NativeEdit
    {
        public NativeCommitInfo Commit;
        public Bytes ScopeKey;
        public Point At;
        public NativeVoxel Before;
        public NativeVoxel After;
        public Bytes Channel;
        public uint ChannelBefore;
        public uint ChannelAfter;
        public byte HasBefore;
        public byte HasAfter;
    }

    [StructLayout(LayoutKind.Sequential)]
    internal partial struct NativeRecordEdit
    {
        public NativeCommitInfo Commit;
        public Bytes Key;
        public Bytes ScopeKey;
        public IntPtr Before;
        public Coord Chunk;
        public byte HasChunk;
        public byte Deleted;
    }

    [StructLayout(LayoutKind.Sequential)]
    internal partial struct NativeRetention
    {
        public ulong MaxAgeMs;
        public ulong MaxBytes;
    }

    [StructLayout(LayoutKind.Sequential)]
    internal partial struct NativeRevisions
    {
        public IntPtr Data;
        public UIntPtr Count;
    }

    [StructLayout(LayoutKind.Sequential)]
    internal partial struct NativeReversalFields
    {
        public ulong Reverted;
        public ulong ConflictCount;
        public ulong Forced;
        public ulong RecordsLeftCount;
        public ulong PurgedCommits;
        public NativeRevisions Revisions;
        public byte ReachesPastJournal;
    }

    [StructLayout(LayoutKind.Sequential)]
    internal partial struct NativeConflict
    {
        public ulong Revision;
        public Bytes ScopeKey;
        public Bytes Name;
        public Point At;
        public byte Kind;
    }

    [StructLayout(LayoutKind.Sequential)]
    internal partial struct NativeRecordFields
    {
        public Bytes Key;
        public Bytes Kind;
        public Bytes ScopeKey;
        public Bytes ContainerId;
        public Bytes PartId;
        public Bytes CarrierKey;
        public Bytes Name;
        public Bytes SavedBy;
        public Bytes State;
        public long PrefabId;
        public long SceneId;
        public ulong Version;
        public long SavedAt;
        public float Position0, Position1, Position2;
        public float Rotation0, Rotation1, Rotation2, Rotation3;
        public float Velocity0, Velocity1, Velocity2;
        public uint Epoch;
        public byte ServerDriven;
        public byte Owned;
    }

    [StructLayout(LayoutKind.Sequential)]
    internal partial struct NativeProgress
    {
        public Bytes Stage;
        public ulong Done;
        public ulong Total;
    }

    [StructLayout(LayoutKind.Sequential)]
    internal partial struct NativeLogLine
    {
        public Bytes Text;
        public byte Level;
    }

    [StructLayout(LayoutKind.Sequential)]
    internal partial struct NativePrunePlan
    {
        public long UpdatedBefore;
        public Coord Corner;
        public Coord Opposite;
        public Coord ExceptCorner;
        public Coord ExceptOpposite;
        public uint Margin;
        public byte HasExcept;
        public byte Generated;
        public byte Imported;
        public byte Edited;
        public byte WithRecords;
    }

    [StructLayout(LayoutKind.Sequential)]
    internal partial struct NativeRenumberedType
    {
        public Bytes Name;
        public ulong Voxels;
        public ushort From;
        public ushort To;
    }

    [StructLayout(LayoutKind.Sequential)]
    internal partial struct NativeRestoredCounts
    {
        public ulong Chunks;
        public ulong Records;
        public ulong ChunksReplaced;
        public ulong RecordsReplaced;
        public NativeRevisions Revisions;
    }

    [StructLayout(LayoutKind.Sequential)]
    internal partial struct NativeSavePoint
    {
        public Bytes Name;
        public ulong Revision;
        public long Time;
        public ulong Bytes;
        public byte IsScheduled;
    }

    [StructLayout(LayoutKind.Sequential)]
    internal partial struct NativeScopeInfo
    {
        public Bytes Key;
        public Bytes HostKey;
        public Bytes TemplateKey;
        public ulong Chunks;
        public ulong Records;
        public ulong Instances;
        public Layout Layout;
        public byte Sealed;
        public byte Partial;
        public byte HasGenerator;
    }

    [StructLayout(LayoutKind.Sequential)]
    internal partial struct NativeTypeInfo
    {
        public Bytes Name;
        public ushort VoxelType;
        public byte Colour0, Colour1, Colour2, Colour3;
        public byte HasColour;
    }

    [StructLayout(LayoutKind.Sequential)]
    internal partial struct NativeSetting
    {
        public Bytes Name;
        public Bytes Value;
    }

    [StructLayout(LayoutKind.Sequential)]
    internal partial struct NativeSeenRecord
    {
        public NativeRecordFields Fields;
        public WorldPosition Position;
        public ulong KeyHash;
    }

    [StructLayout(LayoutKind.Sequential)]
    internal partial struct NativePyramidPage
    {
        public IntPtr Types;
        public ulong Tag;
        public Coord At;
        public byte IsBehind;
    }

    [StructLayout(LayoutKind.Sequential)]
    internal partial struct NativeWireFields
    {
        public ulong Revision;
        public Bytes State;
        public Coord At;
        public byte HasPage;
        public byte IsWhole;
    }

    [StructLayout(LayoutKind.Sequential)]
    internal partial struct NativeGap
    {
        public Coord At;
        public byte IsAbsent;
    }

    [StructLayout(LayoutKind.Sequential)]
    internal partial struct NativeChannelInfo
    {
        public Bytes Name;
        public uint DefaultValue;
        public byte Bits;
        public byte IsDerived;
    }

    [StructLayout(LayoutKind.Sequential)]
    internal partial struct NativeVoxelCopy
    {
        public VoxelBox Voxels;
        public Point To;
        public int Quarters;
        public byte TurnedAbout;
        public byte MirroredAlong;
        public byte IsMirrored;
        public IntPtr TurnType;
        public IntPtr User;
    }

    /// <summary>
    /// Text goes in as UTF-8 with a NUL, a C bool is a byte, and an array is its first byte.
    ///
    /// Each call is made in a finally block, which puts off Thread.Abort. One that strikes on the way into
    /// or out of native code can crash Mono, and one in a callback skips the library's frames.
    /// </summary>
    internal static class Native
    {
#if CHUNKVAULT_STATIC || (UNITY_IOS && !UNITY_EDITOR)
        const string Library = "__Internal";
#else
        const string Library = "chunkvault_c";
#endif
        const CallingConvention C = CallingConvention.Cdecl;

        [UnmanagedFunctionPointer(C)] internal delegate byte OverrideVisitor(IntPtr user, short x, short y, short z, IntPtr voxel);
        [UnmanagedFunctionPointer(C)] internal delegate byte Visitor(IntPtr user, IntPtr item);
        [UnmanagedFunctionPointer(C)] internal delegate int ChangeRecord(IntPtr user, IntPtr record);
        [UnmanagedFunctionPointer(C)] internal delegate int ChangeState(IntPtr user, ushort oldType, IntPtr state);
        [UnmanagedFunctionPointer(C)] internal delegate int Step(IntPtr user, IntPtr tx, IntPtr part, IntPtr changed);
        [UnmanagedFunctionPointer(C)] internal delegate int TurnType(IntPtr user, ushort voxelType, IntPtr turn, IntPtr turned);

        internal static Status cv_begin(StoreHandle store, ref NativeIntent intent, ulong timeoutMs, out TransactionHandle tx)
        { Status result; try { } finally { result = Imports.cv_begin(store, ref intent, timeoutMs, out tx); } return result; }
        internal static Status cv_begin(StoreHandle store, ref NativeIntent intent, ulong timeoutMs, out IntPtr tx)
        { Status result; try { } finally { result = Imports.cv_begin(store, ref intent, timeoutMs, out tx); } return result; }
        internal static Status cv_tx_commit(TransactionHandle tx, out CommitHandle commit)
        { Status result; try { } finally { result = Imports.cv_tx_commit(tx, out commit); } return result; }
        internal static Status cv_tx_commit(TransactionHandle tx, out IntPtr commit)
        { Status result; try { } finally { result = Imports.cv_tx_commit(tx, out commit); } return result; }
        internal static void cv_tx_free(IntPtr tx)
        { try { } finally { Imports.cv_tx_free(tx); } }
        internal static Status cv_cell(StoreHandle store, ScopeHandle scope, Coord at, out byte cell)
        { Status result; try { } finally { result = Imports.cv_cell(store, scope, at, out cell); } return result; }
        internal static Status cv_snapshot_cell(SnapshotHandle snapshot, ScopeHandle scope, Coord at, out byte cell)
        { Status result; try { } finally { result = Imports.cv_snapshot_cell(snapshot, scope, at, out cell); } return result; }
        internal static Status cv_tx_cell(TransactionHandle tx, ScopeHandle scope, Coord at, out byte cell)
        { Status result; try { } finally { result = Imports.cv_tx_cell(tx, scope, at, out cell); } return result; }
        internal static Status cv_tx_set_has_generator(TransactionHandle tx, ScopeHandle scope, byte hasGenerator)
        { Status result; try { } finally { result = Imports.cv_tx_set_has_generator(tx, scope, hasGenerator); } return result; }
        internal static Status cv_chunk_written(ChunkHandle chunk, ref byte written, UIntPtr bytes)
        { Status result; try { } finally { result = Imports.cv_chunk_written(chunk, ref written, bytes); } return result; }
        internal static Status cv_tx_skipped(TransactionHandle tx, Visitor visit, IntPtr user)
        { Status result; try { } finally { result = Imports.cv_tx_skipped(tx, visit, user); } return result; }
        internal static Status cv_commit_skipped(CommitHandle commit, Visitor visit, IntPtr user)
        { Status result; try { } finally { result = Imports.cv_commit_skipped(commit, visit, user); } return result; }
        internal static ulong cv_commit_revision(CommitHandle commit)
        { ulong result; try { } finally { result = Imports.cv_commit_revision(commit); } return result; }
        internal static ulong cv_commit_revision(IntPtr commit)
        { ulong result; try { } finally { result = Imports.cv_commit_revision(commit); } return result; }
        internal static byte cv_commit_changed(CommitHandle commit)
        { byte result; try { } finally { result = Imports.cv_commit_changed(commit); } return result; }
        internal static Status cv_commit_wait_durable(CommitHandle commit, ulong timeoutMs)
        { Status result; try { } finally { result = Imports.cv_commit_wait_durable(commit, timeoutMs); } return result; }
        internal static Status cv_commit_wait_durable(IntPtr commit, ulong timeoutMs)
        { Status result; try { } finally { result = Imports.cv_commit_wait_durable(commit, timeoutMs); } return result; }
        internal static void cv_commit_free(IntPtr commit)
        { try { } finally { Imports.cv_commit_free(commit); } }
        internal static Status cv_changes(StoreHandle store, byte[] cursor, Visitor visit, IntPtr user, out BufferHandle next)
        { Status result; try { } finally { result = Imports.cv_changes(store, cursor, visit, user, out next); } return result; }
        internal static Status cv_chunk(StoreHandle store, ScopeHandle scope, Coord at, out ChunkHandle chunk)
        { Status result; try { } finally { result = Imports.cv_chunk(store, scope, at, out chunk); } return result; }
        internal static Status cv_try_chunk(StoreHandle store, ScopeHandle scope, Coord at, out byte isLoaded, out ChunkHandle chunk)
        { Status result; try { } finally { result = Imports.cv_try_chunk(store, scope, at, out isLoaded, out chunk); } return result; }
        internal static Status cv_chunks_near(StoreHandle store, ScopeHandle scope, Coord centre, uint radius, Visitor visit, IntPtr user)
        { Status result; try { } finally { result = Imports.cv_chunks_near(store, scope, centre, radius, visit, user); } return result; }
        internal static Status cv_chunk_state(StoreHandle store, ScopeHandle scope, Coord at, out BufferHandle state)
        { Status result; try { } finally { result = Imports.cv_chunk_state(store, scope, at, out state); } return result; }
        internal static Status cv_chunk_head(ChunkHandle chunk, out Head head)
        { Status result; try { } finally { result = Imports.cv_chunk_head(chunk, out head); } return result; }
        internal static Status cv_chunk_voxel(ChunkHandle chunk, short x, short y, short z, out byte isPresent, out NativeVoxel voxel)
        { Status result; try { } finally { result = Imports.cv_chunk_voxel(chunk, x, y, z, out isPresent, out voxel); } return result; }
        internal static Status cv_chunk_overrides(ChunkHandle chunk, OverrideVisitor visit, IntPtr user)
        { Status result; try { } finally { result = Imports.cv_chunk_overrides(chunk, visit, user); } return result; }
        internal static ChunkHandle cv_chunk_keep(ChunkHandle chunk)
        { ChunkHandle result; try { } finally { result = Imports.cv_chunk_keep(chunk); } return result; }
        internal static ChunkHandle cv_chunk_keep(IntPtr chunk)
        { ChunkHandle result; try { } finally { result = Imports.cv_chunk_keep(chunk); } return result; }
        internal static void cv_chunk_free(IntPtr chunk)
        { try { } finally { Imports.cv_chunk_free(chunk); } }
        internal static Status cv_tx_set_partial(TransactionHandle tx, ScopeHandle scope, byte partial)
        { Status result; try { } finally { result = Imports.cv_tx_set_partial(tx, scope, partial); } return result; }
        internal static Status cv_tx_fill_from_remote(TransactionHandle tx, ScopeHandle scope, Coord at, ChunkUpdateHandle chunk, Bytes tag)
        { Status result; try { } finally { result = Imports.cv_tx_fill_from_remote(tx, scope, at, chunk, tag); } return result; }
        internal static Status cv_tx_mark_in_sync(TransactionHandle tx, ScopeHandle scope, Coord at, Bytes tag)
        { Status result; try { } finally { result = Imports.cv_tx_mark_in_sync(tx, scope, at, tag); } return result; }
        internal static Status cv_snapshot_sync_state(SnapshotHandle snapshot, ScopeHandle scope, Coord at, out byte state, out BufferHandle tag)
        { Status result; try { } finally { result = Imports.cv_snapshot_sync_state(snapshot, scope, at, out state, out tag); } return result; }
        internal static Status cv_snapshot_dirty_chunks(SnapshotHandle snapshot, ScopeHandle scope, Visitor visit, IntPtr user)
        { Status result; try { } finally { result = Imports.cv_snapshot_dirty_chunks(snapshot, scope, visit, user); } return result; }
        internal static Status cv_evict(StoreHandle store, ScopeHandle scope, Coord centre, ulong keepBytes, JobHandle job, out ulong evicted)
        { Status result; try { } finally { result = Imports.cv_evict(store, scope, centre, keepBytes, job, out evicted); } return result; }
        internal static Status cv_record_elements(RecordHandle record, byte[] list, Visitor visit, IntPtr user)
        { Status result; try { } finally { result = Imports.cv_record_elements(record, list, visit, user); } return result; }
        internal static Status cv_record_put_element(RecordHandle record, byte[] list, ref NativeElement element)
        { Status result; try { } finally { result = Imports.cv_record_put_element(record, list, ref element); } return result; }
        internal static Status cv_record_remove_element(RecordHandle record, byte[] list, byte[] id)
        { Status result; try { } finally { result = Imports.cv_record_remove_element(record, list, id); } return result; }
        internal static Status cv_record_add_derived_element(RecordHandle record, byte[] list, byte[] name, Bytes data)
        { Status result; try { } finally { result = Imports.cv_record_add_derived_element(record, list, name, data); } return result; }
        internal static Status cv_record_insert_element(RecordHandle record, byte[] list, byte[] after, ref NativeElement element)
        { Status result; try { } finally { result = Imports.cv_record_insert_element(record, list, after, ref element); } return result; }
        internal static Status cv_record_move_element(RecordHandle record, byte[] list, byte[] id, byte[] after)
        { Status result; try { } finally { result = Imports.cv_record_move_element(record, list, id, after); } return result; }
        internal static Status cv_record_lists(RecordHandle record, Visitor visit, IntPtr user)
        { Status result; try { } finally { result = Imports.cv_record_lists(record, visit, user); } return result; }
        internal static Status cv_tx_name_actor(TransactionHandle tx, ulong actor, byte[] name)
        { Status result; try { } finally { result = Imports.cv_tx_name_actor(tx, actor, name); } return result; }
        internal static Status cv_snapshot_actor_name(SnapshotHandle snapshot, ulong actor, out BufferHandle name)
        { Status result; try { } finally { result = Imports.cv_snapshot_actor_name(snapshot, actor, out name); } return result; }
        internal static Status cv_snapshot_find_actor(SnapshotHandle snapshot, byte[] name, out byte isFound, out ulong actor)
        { Status result; try { } finally { result = Imports.cv_snapshot_find_actor(snapshot, name, out isFound, out actor); } return result; }
        internal static HistoryFilterHandle cv_filter_new()
        { HistoryFilterHandle result; try { } finally { result = Imports.cv_filter_new(); } return result; }
        internal static Status cv_filter_actor(HistoryFilterHandle filter, ulong actor)
        { Status result; try { } finally { result = Imports.cv_filter_actor(filter, actor); } return result; }
        internal static Status cv_filter_actors(HistoryFilterHandle filter, ref byte actors, UIntPtr bytes, byte except)
        { Status result; try { } finally { result = Imports.cv_filter_actors(filter, ref actors, bytes, except); } return result; }
        internal static Status cv_filter_actors(HistoryFilterHandle filter, ulong[] actors, UIntPtr bytes, byte except)
        { Status result; try { } finally { result = Imports.cv_filter_actors(filter, actors, bytes, except); } return result; }
        internal static Status cv_filter_types(HistoryFilterHandle filter, ref byte types, UIntPtr bytes)
        { Status result; try { } finally { result = Imports.cv_filter_types(filter, ref types, bytes); } return result; }
        internal static Status cv_filter_types(HistoryFilterHandle filter, ushort[] types, UIntPtr bytes)
        { Status result; try { } finally { result = Imports.cv_filter_types(filter, types, bytes); } return result; }
        internal static Status cv_filter_cause(HistoryFilterHandle filter, byte[] cause)
        { Status result; try { } finally { result = Imports.cv_filter_cause(filter, cause); } return result; }
        internal static Status cv_filter_since(HistoryFilterHandle filter, long time)
        { Status result; try { } finally { result = Imports.cv_filter_since(filter, time); } return result; }
        internal static Status cv_filter_until(HistoryFilterHandle filter, long time)
        { Status result; try { } finally { result = Imports.cv_filter_until(filter, time); } return result; }
        internal static Status cv_filter_scope(HistoryFilterHandle filter, ScopeHandle scope)
        { Status result; try { } finally { result = Imports.cv_filter_scope(filter, scope); } return result; }
        internal static Status cv_filter_voxels(HistoryFilterHandle filter, ScopeHandle scope, ref VoxelBox voxels)
        { Status result; try { } finally { result = Imports.cv_filter_voxels(filter, scope, ref voxels); } return result; }
        internal static Status cv_filter_sphere(HistoryFilterHandle filter, ScopeHandle scope, Point centre, uint radius)
        { Status result; try { } finally { result = Imports.cv_filter_sphere(filter, scope, centre, radius); } return result; }
        internal static void cv_filter_free(IntPtr filter)
        { try { } finally { Imports.cv_filter_free(filter); } }
        internal static Status cv_snapshot_history(SnapshotHandle snapshot, HistoryFilterHandle filter, byte[] after, Visitor visit, IntPtr user, out BufferHandle next)
        { Status result; try { } finally { result = Imports.cv_snapshot_history(snapshot, filter, after, visit, user, out next); } return result; }
        internal static Status cv_snapshot_commits(SnapshotHandle snapshot, HistoryFilterHandle filter, byte[] after, Visitor visit, IntPtr user, out BufferHandle next)
        { Status result; try { } finally { result = Imports.cv_snapshot_commits(snapshot, filter, after, visit, user, out next); } return result; }
        internal static Status cv_snapshot_record_history(SnapshotHandle snapshot, HistoryFilterHandle filter, byte[] after, Visitor visit, IntPtr user, out BufferHandle next)
        { Status result; try { } finally { result = Imports.cv_snapshot_record_history(snapshot, filter, after, visit, user, out next); } return result; }
        internal static Status cv_snapshot_retention(SnapshotHandle snapshot, out NativeRetention retention, out ulong journalBytes)
        { Status result; try { } finally { result = Imports.cv_snapshot_retention(snapshot, out retention, out journalBytes); } return result; }
        internal static Status cv_tx_set_retention(TransactionHandle tx, NativeRetention retention)
        { Status result; try { } finally { result = Imports.cv_tx_set_retention(tx, retention); } return result; }
        internal static Status cv_purge(StoreHandle store, HistoryFilterHandle filter, byte dryRun, JobHandle job, out ulong commits)
        { Status result; try { } finally { result = Imports.cv_purge(store, filter, dryRun, job, out commits); } return result; }
        internal static Status cv_purge_delete_markers(StoreHandle store, long before, byte dryRun, JobHandle job, out ulong markers)
        { Status result; try { } finally { result = Imports.cv_purge_delete_markers(store, before, dryRun, job, out markers); } return result; }
        internal static Status cv_revert_rollback(StoreHandle store, HistoryFilterHandle filter, uint flags, ref NativeIntent intent, JobHandle job, out ReversalHandle reversal)
        { Status result; try { } finally { result = Imports.cv_revert_rollback(store, filter, flags, ref intent, job, out reversal); } return result; }
        internal static Status cv_undo(StoreHandle store, NativeRevisions revisions, uint flags, ref NativeIntent intent, JobHandle job, out ReversalHandle reversal)
        { Status result; try { } finally { result = Imports.cv_undo(store, revisions, flags, ref intent, job, out reversal); } return result; }
        internal static Status cv_reversal_fields(ReversalHandle reversal, out NativeReversalFields fields)
        { Status result; try { } finally { result = Imports.cv_reversal_fields(reversal, out fields); } return result; }
        internal static CommitHandle cv_reversal_commit(ReversalHandle reversal)
        { CommitHandle result; try { } finally { result = Imports.cv_reversal_commit(reversal); } return result; }
        internal static Status cv_reversal_conflicts(ReversalHandle reversal, Visitor visit, IntPtr user)
        { Status result; try { } finally { result = Imports.cv_reversal_conflicts(reversal, visit, user); } return result; }
        internal static Status cv_reversal_records_left(ReversalHandle reversal, Visitor visit, IntPtr user)
        { Status result; try { } finally { result = Imports.cv_reversal_records_left(reversal, visit, user); } return result; }
        internal static void cv_reversal_free(IntPtr reversal)
        { try { } finally { Imports.cv_reversal_free(reversal); } }
        internal static Status cv_id_of_chunk(byte[] key, Coord at, out ulong id)
        { Status result; try { } finally { result = Imports.cv_id_of_chunk(key, at, out id); } return result; }
        internal static Status cv_id_of_part(byte[] scopeKey, byte[] part, out ulong id)
        { Status result; try { } finally { result = Imports.cv_id_of_part(scopeKey, part, out id); } return result; }
        internal static Coord cv_id_unpack(ulong id)
        { Coord result; try { } finally { result = Imports.cv_id_unpack(id); } return result; }
        internal static Status cv_format_part_id(byte[] gridKey, Coord at, out BufferHandle text)
        { Status result; try { } finally { result = Imports.cv_format_part_id(gridKey, at, out text); } return result; }
        internal static Status cv_format_container_id(ulong id, out BufferHandle text)
        { Status result; try { } finally { result = Imports.cv_format_container_id(id, out text); } return result; }
        internal static Status cv_parse_part_id(byte[] text, out Coord at)
        { Status result; try { } finally { result = Imports.cv_parse_part_id(text, out at); } return result; }
        internal static Status cv_parse_hosted_part_id(byte[] text, out UIntPtr keyLength, out Coord at)
        { Status result; try { } finally { result = Imports.cv_parse_hosted_part_id(text, out keyLength, out at); } return result; }
        internal static Status cv_parse_container_id(byte[] text, out ulong id)
        { Status result; try { } finally { result = Imports.cv_parse_container_id(text, out id); } return result; }
        internal static Status cv_locate(StoreHandle store, ulong id, out ScopeHandle scope, out Coord at)
        { Status result; try { } finally { result = Imports.cv_locate(store, id, out scope, out at); } return result; }
        internal static Status cv_id_find_near(byte[] key, ulong id, Coord hint, uint radius, byte planar, out byte isFound, out Coord at)
        { Status result; try { } finally { result = Imports.cv_id_find_near(key, id, hint, radius, planar, out isFound, out at); } return result; }
        internal static Status cv_record_root_chunk(RecordHandle record, out byte isFound, out Coord at)
        { Status result; try { } finally { result = Imports.cv_record_root_chunk(record, out isFound, out at); } return result; }
        internal static Status cv_record_hosted_chunk(RecordHandle record, out BufferHandle gridKey, out Coord at)
        { Status result; try { } finally { result = Imports.cv_record_hosted_chunk(record, out gridKey, out at); } return result; }
        internal static Status cv_snapshot_record_location(SnapshotHandle snapshot, byte[] key, out ScopeHandle scope, out Coord at)
        { Status result; try { } finally { result = Imports.cv_snapshot_record_location(snapshot, key, out scope, out at); } return result; }
        internal static Status cv_tx_find_record_near(TransactionHandle tx, byte[] key, ScopeHandle grid, Coord hint, uint radius, out byte isFound, out Coord at)
        { Status result; try { } finally { result = Imports.cv_tx_find_record_near(tx, key, grid, hint, radius, out isFound, out at); } return result; }
        internal static Status cv_tx_register(TransactionHandle tx, ScopeHandle scope, Coord at, out ulong id)
        { Status result; try { } finally { result = Imports.cv_tx_register(tx, scope, at, out id); } return result; }
        internal static Status cv_tx_set_record_position(TransactionHandle tx, byte[] key, ScopeHandle grid, WorldPosition position)
        { Status result; try { } finally { result = Imports.cv_tx_set_record_position(tx, key, grid, position); } return result; }
        internal static Status cv_tx_move_record(TransactionHandle tx, RecordHandle record, ScopeHandle grid, WorldPosition position)
        { Status result; try { } finally { result = Imports.cv_tx_move_record(tx, record, grid, position); } return result; }
        internal static Status cv_snapshot_record_position(SnapshotHandle snapshot, byte[] key, out ScopeHandle grid, out WorldPosition position)
        { Status result; try { } finally { result = Imports.cv_snapshot_record_position(snapshot, key, out grid, out position); } return result; }
        internal static Status cv_record_new(byte[] key, byte[] kind, out RecordHandle record)
        { Status result; try { } finally { result = Imports.cv_record_new(key, kind, out record); } return result; }
        internal static RecordHandle cv_record_copy(RecordHandle record)
        { RecordHandle result; try { } finally { result = Imports.cv_record_copy(record); } return result; }
        internal static RecordHandle cv_record_copy(IntPtr record)
        { RecordHandle result; try { } finally { result = Imports.cv_record_copy(record); } return result; }
        internal static void cv_record_free(IntPtr record)
        { try { } finally { Imports.cv_record_free(record); } }
        internal static Status cv_record_fields(RecordHandle record, out NativeRecordFields fields)
        { Status result; try { } finally { result = Imports.cv_record_fields(record, out fields); } return result; }
        internal static Status cv_record_set_fields(RecordHandle record, ref NativeRecordFields fields)
        { Status result; try { } finally { result = Imports.cv_record_set_fields(record, ref fields); } return result; }
        internal static Status cv_record_place(RecordHandle record, ScopeHandle scope, Coord at)
        { Status result; try { } finally { result = Imports.cv_record_place(record, scope, at); } return result; }
        internal static byte cv_record_same_content(RecordHandle record, RecordHandle other)
        { byte result; try { } finally { result = Imports.cv_record_same_content(record, other); } return result; }
        internal static Status cv_record(StoreHandle store, byte[] key, out RecordHandle record)
        { Status result; try { } finally { result = Imports.cv_record(store, key, out record); } return result; }
        internal static Status cv_tx_record(TransactionHandle tx, byte[] key, out RecordHandle record)
        { Status result; try { } finally { result = Imports.cv_tx_record(tx, key, out record); } return result; }
        internal static Status cv_tx_require_record(TransactionHandle tx, byte[] key, ulong version)
        { Status result; try { } finally { result = Imports.cv_tx_require_record(tx, key, version); } return result; }
        internal static Status cv_tx_save_record(TransactionHandle tx, RecordHandle record, byte create)
        { Status result; try { } finally { result = Imports.cv_tx_save_record(tx, record, create); } return result; }
        internal static Status cv_tx_delete_record(TransactionHandle tx, byte[] key, uint epoch, byte cargo)
        { Status result; try { } finally { result = Imports.cv_tx_delete_record(tx, key, epoch, cargo); } return result; }
        internal static Status cv_compact(StoreHandle store, byte dense, JobHandle job)
        { Status result; try { } finally { result = Imports.cv_compact(store, dense, job); } return result; }
        internal static Status cv_snapshot_backup(SnapshotHandle snapshot, byte[] path, byte dense, JobHandle job)
        { Status result; try { } finally { result = Imports.cv_snapshot_backup(snapshot, path, dense, job); } return result; }
        internal static Status cv_counters(StoreHandle store, out Counters counters)
        { Status result; try { } finally { result = Imports.cv_counters(store, out counters); } return result; }
        internal static Status cv_background_status(StoreHandle store)
        { Status result; try { } finally { result = Imports.cv_background_status(store); } return result; }
        internal static Status cv_refresh(StoreHandle store)
        { Status result; try { } finally { result = Imports.cv_refresh(store); } return result; }
        internal static JobHandle cv_job_new()
        { JobHandle result; try { } finally { result = Imports.cv_job_new(); } return result; }
        internal static void cv_job_cancel(JobHandle job)
        { try { } finally { Imports.cv_job_cancel(job); } }
        internal static Status cv_job_progress(JobHandle job, out NativeProgress progress)
        { Status result; try { } finally { result = Imports.cv_job_progress(job, out progress); } return result; }
        internal static void cv_job_free(IntPtr job)
        { try { } finally { Imports.cv_job_free(job); } }
        internal static Status cv_set_log_level(byte level)
        { Status result; try { } finally { result = Imports.cv_set_log_level(level); } return result; }
        internal static Status cv_take_log(Visitor visit, IntPtr user)
        { Status result; try { } finally { result = Imports.cv_take_log(visit, user); } return result; }
        internal static OptionsHandle cv_options_new()
        { OptionsHandle result; try { } finally { result = Imports.cv_options_new(); } return result; }
        internal static Status cv_options_set(OptionsHandle options, uint option, ulong value)
        { Status result; try { } finally { result = Imports.cv_options_set(options, option, value); } return result; }
        internal static Status cv_options_allow_flags(OptionsHandle options, byte[] flags)
        { Status result; try { } finally { result = Imports.cv_options_allow_flags(options, flags); } return result; }
        internal static Status cv_options_host_flag(OptionsHandle options, byte[] name)
        { Status result; try { } finally { result = Imports.cv_options_host_flag(options, name); } return result; }
        internal static void cv_options_free(IntPtr options)
        { try { } finally { Imports.cv_options_free(options); } }
        internal static Status cv_open_with(byte[] path, uint mode, OptionsHandle options, JobHandle job, out StoreHandle store)
        { Status result; try { } finally { result = Imports.cv_open_with(path, mode, options, job, out store); } return result; }
        internal static Status cv_tx_set_host_flag(TransactionHandle tx, byte[] name, byte guardsReading)
        { Status result; try { } finally { result = Imports.cv_tx_set_host_flag(tx, name, guardsReading); } return result; }
        internal static Status cv_prune_plan(ScopeHandle scope, out NativePrunePlan plan)
        { Status result; try { } finally { result = Imports.cv_prune_plan(scope, out plan); } return result; }
        internal static Status cv_prune(StoreHandle store, ScopeHandle scope, ref NativePrunePlan plan, byte dryRun, JobHandle job, out Pruned pruned)
        { Status result; try { } finally { result = Imports.cv_prune(store, scope, ref plan, dryRun, job, out pruned); } return result; }
        internal static RenumberingHandle cv_renumbering_new()
        { RenumberingHandle result; try { } finally { result = Imports.cv_renumbering_new(); } return result; }
        internal static Status cv_renumbering_number(RenumberingHandle renumbering, ushort from, ushort to)
        { Status result; try { } finally { result = Imports.cv_renumbering_number(renumbering, from, to); } return result; }
        internal static Status cv_renumbering_name(RenumberingHandle renumbering, byte[] name, ushort to)
        { Status result; try { } finally { result = Imports.cv_renumbering_name(renumbering, name, to); } return result; }
        internal static Status cv_renumbering_scope(RenumberingHandle renumbering, byte[] key)
        { Status result; try { } finally { result = Imports.cv_renumbering_scope(renumbering, key); } return result; }
        internal static Status cv_renumbering_to_version(RenumberingHandle renumbering, uint version)
        { Status result; try { } finally { result = Imports.cv_renumbering_to_version(renumbering, version); } return result; }
        internal static void cv_renumbering_free(IntPtr renumbering)
        { try { } finally { Imports.cv_renumbering_free(renumbering); } }
        internal static Status cv_renumber(byte[] path, RenumberingHandle renumbering, OptionsHandle options, byte dryRun, JobHandle job, ChangeRecord changeRecord, ChangeState changeState, Visitor visit, IntPtr user)
        { Status result; try { } finally { result = Imports.cv_renumber(path, renumbering, options, dryRun, job, changeRecord, changeState, visit, user); } return result; }
        internal static Status cv_record_assign(RecordHandle record, RecordHandle source)
        { Status result; try { } finally { result = Imports.cv_record_assign(record, source); } return result; }
        internal static Status cv_record_assign(IntPtr record, RecordHandle source)
        { Status result; try { } finally { result = Imports.cv_record_assign(record, source); } return result; }
        internal static Status cv_snapshot_game_version(SnapshotHandle snapshot, out uint version)
        { Status result; try { } finally { result = Imports.cv_snapshot_game_version(snapshot, out version); } return result; }
        internal static Status cv_bucket_new(byte[] place, byte[] settings, out BucketHandle bucket)
        { Status result; try { } finally { result = Imports.cv_bucket_new(place, settings, out bucket); } return result; }
        internal static Status cv_bucket_set(BucketHandle bucket, uint setting, ulong value)
        { Status result; try { } finally { result = Imports.cv_bucket_set(bucket, setting, value); } return result; }
        internal static void cv_bucket_free(IntPtr bucket)
        { try { } finally { Imports.cv_bucket_free(bucket); } }
        internal static Status cv_options_replicate(OptionsHandle options, BucketHandle bucket)
        { Status result; try { } finally { result = Imports.cv_options_replicate(options, bucket); } return result; }
        internal static Status cv_commit_wait_replicated(CommitHandle commit, ulong timeoutMs)
        { Status result; try { } finally { result = Imports.cv_commit_wait_replicated(commit, timeoutMs); } return result; }
        internal static Status cv_replication_status(StoreHandle store)
        { Status result; try { } finally { result = Imports.cv_replication_status(store); } return result; }
        internal static Status cv_recover(BucketHandle bucket, byte[] path, byte moment, long at, OptionsHandle options, JobHandle job, out ulong revision)
        { Status result; try { } finally { result = Imports.cv_recover(bucket, path, moment, at, options, job, out revision); } return result; }
        internal static Status cv_standby_follow(BucketHandle bucket, byte[] path, OptionsHandle options, JobHandle job, out StandbyHandle standby)
        { Status result; try { } finally { result = Imports.cv_standby_follow(bucket, path, options, job, out standby); } return result; }
        internal static Status cv_standby_store(StandbyHandle standby, out StoreHandle store)
        { Status result; try { } finally { result = Imports.cv_standby_store(standby, out store); } return result; }
        internal static Status cv_standby_status(StandbyHandle standby)
        { Status result; try { } finally { result = Imports.cv_standby_status(standby); } return result; }
        internal static Status cv_standby_take_over(StandbyHandle standby, out StoreHandle store)
        { Status result; try { } finally { result = Imports.cv_standby_take_over(standby, out store); } return result; }
        internal static void cv_standby_free(IntPtr standby)
        { try { } finally { Imports.cv_standby_free(standby); } }
        internal static Status cv_restore_scope(SnapshotHandle source, StoreHandle store, byte[] scopeKey, byte hasBox, Coord corner, Coord opposite, ref NativeIntent intent, byte dryRun, JobHandle job, out RestoredHandle restored)
        { Status result; try { } finally { result = Imports.cv_restore_scope(source, store, scopeKey, hasBox, corner, opposite, ref intent, dryRun, job, out restored); } return result; }
        internal static Status cv_restore_record(SnapshotHandle source, StoreHandle store, byte[] key, ref NativeIntent intent, byte dryRun, out RestoredHandle restored)
        { Status result; try { } finally { result = Imports.cv_restore_record(source, store, key, ref intent, dryRun, out restored); } return result; }
        internal static Status cv_restored_counts(RestoredHandle restored, out NativeRestoredCounts counts)
        { Status result; try { } finally { result = Imports.cv_restored_counts(restored, out counts); } return result; }
        internal static void cv_restored_free(IntPtr restored)
        { try { } finally { Imports.cv_restored_free(restored); } }
        internal static Status cv_create_save_point(StoreHandle store, byte[] name, out CommitHandle commit)
        { Status result; try { } finally { result = Imports.cv_create_save_point(store, name, out commit); } return result; }
        internal static Status cv_drop_save_point(StoreHandle store, byte[] name)
        { Status result; try { } finally { result = Imports.cv_drop_save_point(store, name); } return result; }
        internal static Status cv_snapshot_save_points(SnapshotHandle snapshot, byte withBytes, JobHandle job, Visitor visit, IntPtr user)
        { Status result; try { } finally { result = Imports.cv_snapshot_save_points(snapshot, withBytes, job, visit, user); } return result; }
        internal static Status cv_snapshot_as_of(SnapshotHandle snapshot, byte[] name, out SnapshotHandle then)
        { Status result; try { } finally { result = Imports.cv_snapshot_as_of(snapshot, name, out then); } return result; }
        internal static Status cv_snapshot_find_scope(SnapshotHandle snapshot, byte[] key, out ScopeHandle scope)
        { Status result; try { } finally { result = Imports.cv_snapshot_find_scope(snapshot, key, out scope); } return result; }
        internal static ScheduleHandle cv_schedule_new()
        { ScheduleHandle result; try { } finally { result = Imports.cv_schedule_new(); } return result; }
        internal static Status cv_schedule_keep(ScheduleHandle schedule, uint count, ulong everyMs)
        { Status result; try { } finally { result = Imports.cv_schedule_keep(schedule, count, everyMs); } return result; }
        internal static void cv_schedule_free(IntPtr schedule)
        { try { } finally { Imports.cv_schedule_free(schedule); } }
        internal static Status cv_schedule_save_points(StoreHandle store, ScheduleHandle schedule)
        { Status result; try { } finally { result = Imports.cv_schedule_save_points(store, schedule); } return result; }
        internal static Status cv_snapshot_scopes(SnapshotHandle snapshot, ScopeHandle only, Visitor visit, IntPtr user)
        { Status result; try { } finally { result = Imports.cv_snapshot_scopes(snapshot, only, visit, user); } return result; }
        internal static Status cv_tx_set_layout(TransactionHandle tx, ScopeHandle scope, ref Layout layout)
        { Status result; try { } finally { result = Imports.cv_tx_set_layout(tx, scope, ref layout); } return result; }
        internal static Status cv_snapshot_palette(SnapshotHandle snapshot, ScopeHandle scope, Visitor visit, IntPtr user)
        { Status result; try { } finally { result = Imports.cv_snapshot_palette(snapshot, scope, visit, user); } return result; }
        internal static Status cv_tx_set_type(TransactionHandle tx, ScopeHandle scope, ref NativeTypeInfo info)
        { Status result; try { } finally { result = Imports.cv_tx_set_type(tx, scope, ref info); } return result; }
        internal static Status cv_snapshot_setting(SnapshotHandle snapshot, ScopeHandle scope, byte[] name, out BufferHandle value)
        { Status result; try { } finally { result = Imports.cv_snapshot_setting(snapshot, scope, name, out value); } return result; }
        internal static Status cv_snapshot_settings(SnapshotHandle snapshot, ScopeHandle scope, Visitor visit, IntPtr user)
        { Status result; try { } finally { result = Imports.cv_snapshot_settings(snapshot, scope, visit, user); } return result; }
        internal static Status cv_tx_set_setting(TransactionHandle tx, ScopeHandle scope, byte[] name, Bytes value)
        { Status result; try { } finally { result = Imports.cv_tx_set_setting(tx, scope, name, value); } return result; }
        internal static Status cv_tx_drop_scope(TransactionHandle tx, ScopeHandle scope, byte unplaced, ScopeHandle refuge)
        { Status result; try { } finally { result = Imports.cv_tx_drop_scope(tx, scope, unplaced, refuge); } return result; }
        internal static Status cv_snapshot(StoreHandle store, out SnapshotHandle snapshot)
        { Status result; try { } finally { result = Imports.cv_snapshot(store, out snapshot); } return result; }
        internal static Status cv_tx_snapshot(TransactionHandle tx, out SnapshotHandle snapshot)
        { Status result; try { } finally { result = Imports.cv_tx_snapshot(tx, out snapshot); } return result; }
        internal static ulong cv_snapshot_revision(SnapshotHandle snapshot)
        { ulong result; try { } finally { result = Imports.cv_snapshot_revision(snapshot); } return result; }
        internal static Status cv_snapshot_feed_cursor(SnapshotHandle snapshot, out BufferHandle cursor)
        { Status result; try { } finally { result = Imports.cv_snapshot_feed_cursor(snapshot, out cursor); } return result; }
        internal static void cv_snapshot_free(IntPtr snapshot)
        { try { } finally { Imports.cv_snapshot_free(snapshot); } }
        internal static Status cv_snapshot_chunk(SnapshotHandle snapshot, ScopeHandle scope, Coord at, out ChunkHandle chunk)
        { Status result; try { } finally { result = Imports.cv_snapshot_chunk(snapshot, scope, at, out chunk); } return result; }
        internal static Status cv_snapshot_chunks_in_box(SnapshotHandle snapshot, ScopeHandle scope, Coord corner, Coord opposite, Visitor visit, IntPtr user)
        { Status result; try { } finally { result = Imports.cv_snapshot_chunks_in_box(snapshot, scope, corner, opposite, visit, user); } return result; }
        internal static Status cv_snapshot_chunk_state(SnapshotHandle snapshot, ScopeHandle scope, Coord at, out BufferHandle state)
        { Status result; try { } finally { result = Imports.cv_snapshot_chunk_state(snapshot, scope, at, out state); } return result; }
        internal static Status cv_snapshot_lod(SnapshotHandle snapshot, ScopeHandle scope, Coord at, uint level, out byte isStale, out BufferHandle data)
        { Status result; try { } finally { result = Imports.cv_snapshot_lod(snapshot, scope, at, level, out isStale, out data); } return result; }
        internal static Status cv_snapshot_record(SnapshotHandle snapshot, byte[] key, out RecordHandle record)
        { Status result; try { } finally { result = Imports.cv_snapshot_record(snapshot, key, out record); } return result; }
        internal static Status cv_snapshot_records_in_box(SnapshotHandle snapshot, ScopeHandle scope, Coord corner, Coord opposite, Visitor visit, IntPtr user)
        { Status result; try { } finally { result = Imports.cv_snapshot_records_in_box(snapshot, scope, corner, opposite, visit, user); } return result; }
        internal static Status cv_snapshot_records_in(SnapshotHandle snapshot, byte[] scopeKey, byte[] containerId, byte[] carrierKey, Visitor visit, IntPtr user)
        { Status result; try { } finally { result = Imports.cv_snapshot_records_in(snapshot, scopeKey, containerId, carrierKey, visit, user); } return result; }
        internal static Status cv_snapshot_records(SnapshotHandle snapshot, ScopeHandle scope, byte[] after, Visitor visit, IntPtr user, out BufferHandle next)
        { Status result; try { } finally { result = Imports.cv_snapshot_records(snapshot, scope, after, visit, user, out next); } return result; }
        internal static Status cv_snapshot_records_with_prefix(SnapshotHandle snapshot, byte[] prefix, byte[] after, Visitor visit, IntPtr user, out BufferHandle next)
        { Status result; try { } finally { result = Imports.cv_snapshot_records_with_prefix(snapshot, prefix, after, visit, user, out next); } return result; }
        internal static Status cv_snapshot_records_of_kind(SnapshotHandle snapshot, byte[] kind, byte[] after, Visitor visit, IntPtr user, out BufferHandle next)
        { Status result; try { } finally { result = Imports.cv_snapshot_records_of_kind(snapshot, kind, after, visit, user, out next); } return result; }
        internal static IntPtr cv_last_error()
        { IntPtr result; try { } finally { result = Imports.cv_last_error(); } return result; }
        internal static Status cv_open_in_memory(out StoreHandle store)
        { Status result; try { } finally { result = Imports.cv_open_in_memory(out store); } return result; }
        internal static Status cv_close(StoreHandle store)
        { Status result; try { } finally { result = Imports.cv_close(store); } return result; }
        internal static void cv_store_free(IntPtr store)
        { try { } finally { Imports.cv_store_free(store); } }
        internal static Status cv_flush(StoreHandle store)
        { Status result; try { } finally { result = Imports.cv_flush(store); } return result; }
        internal static Status cv_save_status(StoreHandle store)
        { Status result; try { } finally { result = Imports.cv_save_status(store); } return result; }
        internal static Status cv_backup(StoreHandle store, byte[] path, out ulong revision)
        { Status result; try { } finally { result = Imports.cv_backup(store, path, out revision); } return result; }
        internal static Status cv_scope(StoreHandle store, byte[] key, out ScopeHandle scope)
        { Status result; try { } finally { result = Imports.cv_scope(store, key, out scope); } return result; }
        internal static Status cv_find_scope(StoreHandle store, byte[] key, out ScopeHandle scope)
        { Status result; try { } finally { result = Imports.cv_find_scope(store, key, out scope); } return result; }
        internal static Bytes cv_scope_key(ScopeHandle scope)
        { Bytes result; try { } finally { result = Imports.cv_scope_key(scope); } return result; }
        internal static void cv_scope_free(IntPtr scope)
        { try { } finally { Imports.cv_scope_free(scope); } }
        internal static Status cv_prefetch(StoreHandle store, ScopeHandle scope, Coord corner, Coord opposite, out PrefetchHandle prefetch)
        { Status result; try { } finally { result = Imports.cv_prefetch(store, scope, corner, opposite, out prefetch); } return result; }
        internal static Status cv_prefetch_wait(PrefetchHandle prefetch)
        { Status result; try { } finally { result = Imports.cv_prefetch_wait(prefetch); } return result; }
        internal static byte cv_prefetch_is_done(PrefetchHandle prefetch)
        { byte result; try { } finally { result = Imports.cv_prefetch_is_done(prefetch); } return result; }
        internal static void cv_prefetch_cancel(PrefetchHandle prefetch)
        { try { } finally { Imports.cv_prefetch_cancel(prefetch); } }
        internal static void cv_prefetch_free(IntPtr prefetch)
        { try { } finally { Imports.cv_prefetch_free(prefetch); } }
        internal static Status cv_client_new(ref byte saved, UIntPtr bytes, out ClientWorldHandle client)
        { Status result; try { } finally { result = Imports.cv_client_new(ref saved, bytes, out client); } return result; }
        internal static Status cv_client_apply(ClientWorldHandle client, ref byte delta, UIntPtr bytes, out Applied applied)
        { Status result; try { } finally { result = Imports.cv_client_apply(client, ref delta, bytes, out applied); } return result; }
        internal static Status cv_client_holdings(ClientWorldHandle client, out BufferHandle holdings)
        { Status result; try { } finally { result = Imports.cv_client_holdings(client, out holdings); } return result; }
        internal static Status cv_client_to_bytes(ClientWorldHandle client, out BufferHandle saved)
        { Status result; try { } finally { result = Imports.cv_client_to_bytes(client, out saved); } return result; }
        internal static Status cv_client_types(ClientWorldHandle client, byte level, Coord at, ref byte types, UIntPtr bytes, out byte isInSight)
        { Status result; try { } finally { result = Imports.cv_client_types(client, level, at, ref types, bytes, out isInSight); } return result; }
        internal static Status cv_client_voxel(ClientWorldHandle client, Point at, out byte isInSight, out ushort voxelType)
        { Status result; try { } finally { result = Imports.cv_client_voxel(client, at, out isInSight, out voxelType); } return result; }
        internal static Status cv_client_channel(ClientWorldHandle client, Coord at, byte[] name, ref byte values, UIntPtr bytes, out byte isPresent)
        { Status result; try { } finally { result = Imports.cv_client_channel(client, at, name, ref values, bytes, out isPresent); } return result; }
        internal static WireChunkHandle cv_client_chunk(ClientWorldHandle client, Coord at)
        { WireChunkHandle result; try { } finally { result = Imports.cv_client_chunk(client, at); } return result; }
        internal static void cv_client_free(IntPtr client)
        { try { } finally { Imports.cv_client_free(client); } }
        internal static Bytes cv_view_delta_bytes(ViewHandle view)
        { Bytes result; try { } finally { result = Imports.cv_view_delta_bytes(view); } return result; }
        internal static Status cv_view_delta_voxels(ViewHandle view, ref byte positions, UIntPtr bytes, out UIntPtr count)
        { Status result; try { } finally { result = Imports.cv_view_delta_voxels(view, ref positions, bytes, out count); } return result; }
        internal static Status cv_view_record(ViewHandle view, out NativeSeenRecord record)
        { Status result; try { } finally { result = Imports.cv_view_record(view, out record); } return result; }
        internal static RecordHandle cv_view_record_copy(ViewHandle view)
        { RecordHandle result; try { } finally { result = Imports.cv_view_record_copy(view); } return result; }
        internal static Status cv_view_distant_types(ViewHandle view, ref byte types, UIntPtr bytes)
        { Status result; try { } finally { result = Imports.cv_view_distant_types(view, ref types, bytes); } return result; }
        internal static Status cv_build_pyramid(StoreHandle store, ScopeHandle scope, byte levels, JobHandle job)
        { Status result; try { } finally { result = Imports.cv_build_pyramid(store, scope, levels, job); } return result; }
        internal static Status cv_snapshot_pyramid_levels(SnapshotHandle snapshot, ScopeHandle scope, out byte levels)
        { Status result; try { } finally { result = Imports.cv_snapshot_pyramid_levels(snapshot, scope, out levels); } return result; }
        internal static Status cv_snapshot_pyramid_page(SnapshotHandle snapshot, ScopeHandle scope, byte level, Coord at, ref byte types, UIntPtr bytes, out byte isBehind)
        { Status result; try { } finally { result = Imports.cv_snapshot_pyramid_page(snapshot, scope, level, at, ref types, bytes, out isBehind); } return result; }
        internal static Status cv_snapshot_pyramid(SnapshotHandle snapshot, ScopeHandle scope, byte level, Coord corner, Coord opposite, Visitor visit, IntPtr user)
        { Status result; try { } finally { result = Imports.cv_snapshot_pyramid(snapshot, scope, level, corner, opposite, visit, user); } return result; }
        internal static Status cv_view_plan_new(ScopeHandle scope, Coord centre, uint radius, uint vertical, byte state, byte records, out ViewPlanHandle plan)
        { Status result; try { } finally { result = Imports.cv_view_plan_new(scope, centre, radius, vertical, state, records, out plan); } return result; }
        internal static Status cv_view_plan_channel(ViewPlanHandle plan, FieldHandle channel)
        { Status result; try { } finally { result = Imports.cv_view_plan_channel(plan, channel); } return result; }
        internal static Status cv_view_plan_watch_records(ViewPlanHandle plan)
        { Status result; try { } finally { result = Imports.cv_view_plan_watch_records(plan); } return result; }
        internal static Status cv_view_plan_deltas(ViewPlanHandle plan, WirePartsHandle parts)
        { Status result; try { } finally { result = Imports.cv_view_plan_deltas(plan, parts); } return result; }
        internal static Status cv_view_plan_distant(ViewPlanHandle plan, byte level, uint radius, uint vertical)
        { Status result; try { } finally { result = Imports.cv_view_plan_distant(plan, level, radius, vertical); } return result; }
        internal static void cv_view_plan_free(IntPtr plan)
        { try { } finally { Imports.cv_view_plan_free(plan); } }
        internal static Status cv_view(StoreHandle store, ViewPlanHandle plan, out ViewHandle view)
        { Status result; try { } finally { result = Imports.cv_view(store, plan, out view); } return result; }
        internal static Status cv_view_move_to(ViewHandle view, Coord centre)
        { Status result; try { } finally { result = Imports.cv_view_move_to(view, centre); } return result; }
        internal static Status cv_view_set_plan(ViewHandle view, ViewPlanHandle plan)
        { Status result; try { } finally { result = Imports.cv_view_set_plan(view, plan); } return result; }
        internal static Status cv_view_client_has(ViewHandle view, ref byte data, UIntPtr bytes)
        { Status result; try { } finally { result = Imports.cv_view_client_has(view, ref data, bytes); } return result; }
        internal static ulong cv_view_id(ViewHandle view)
        { ulong result; try { } finally { result = Imports.cv_view_id(view); } return result; }
        internal static Status cv_views_holding(StoreHandle store, ScopeHandle scope, Coord at, ref byte ids, UIntPtr bytes, out UIntPtr count)
        { Status result; try { } finally { result = Imports.cv_views_holding(store, scope, at, ref ids, bytes, out count); } return result; }
        internal static Status cv_view_poll(ViewHandle view, out ViewEvent @event)
        { Status result; try { } finally { result = Imports.cv_view_poll(view, out @event); } return result; }
        internal static ChunkHandle cv_view_chunk(ViewHandle view)
        { ChunkHandle result; try { } finally { result = Imports.cv_view_chunk(view); } return result; }
        internal static ulong cv_view_pending(ViewHandle view)
        { ulong result; try { } finally { result = Imports.cv_view_pending(view); } return result; }
        internal static Status cv_view_wait(ViewHandle view)
        { Status result; try { } finally { result = Imports.cv_view_wait(view); } return result; }
        internal static void cv_view_free(IntPtr view)
        { try { } finally { Imports.cv_view_free(view); } }
        internal static WirePartsHandle cv_wire_parts_new(byte voxelState, byte state, byte lods)
        { WirePartsHandle result; try { } finally { result = Imports.cv_wire_parts_new(voxelState, state, lods); } return result; }
        internal static Status cv_wire_parts_channel(WirePartsHandle parts, FieldHandle channel)
        { Status result; try { } finally { result = Imports.cv_wire_parts_channel(parts, channel); } return result; }
        internal static void cv_wire_parts_free(IntPtr parts)
        { try { } finally { Imports.cv_wire_parts_free(parts); } }
        internal static Status cv_snapshot_wire_bytes(SnapshotHandle snapshot, ScopeHandle scope, Coord at, WirePartsHandle parts, out BufferHandle bytes)
        { Status result; try { } finally { result = Imports.cv_snapshot_wire_bytes(snapshot, scope, at, parts, out bytes); } return result; }
        internal static Status cv_wire_chunk_from_bytes(ref byte data, UIntPtr bytes, out WireChunkHandle chunk)
        { Status result; try { } finally { result = Imports.cv_wire_chunk_from_bytes(ref data, bytes, out chunk); } return result; }
        internal static Status cv_wire_chunk_fields(WireChunkHandle chunk, out NativeWireFields fields)
        { Status result; try { } finally { result = Imports.cv_wire_chunk_fields(chunk, out fields); } return result; }
        internal static Status cv_wire_chunk_resolved_types(WireChunkHandle chunk, ref byte types, UIntPtr bytes)
        { Status result; try { } finally { result = Imports.cv_wire_chunk_resolved_types(chunk, ref types, bytes); } return result; }
        internal static Status cv_wire_chunk_overrides(WireChunkHandle chunk, OverrideVisitor visit, IntPtr user)
        { Status result; try { } finally { result = Imports.cv_wire_chunk_overrides(chunk, visit, user); } return result; }
        internal static Status cv_wire_chunk_channel(WireChunkHandle chunk, byte[] name, ref byte values, UIntPtr bytes, out byte isPresent)
        { Status result; try { } finally { result = Imports.cv_wire_chunk_channel(chunk, name, ref values, bytes, out isPresent); } return result; }
        internal static ulong cv_wire_chunk_tag(WireChunkHandle chunk)
        { ulong result; try { } finally { result = Imports.cv_wire_chunk_tag(chunk); } return result; }
        internal static Bytes cv_wire_chunk_lod(WireChunkHandle chunk, uint level)
        { Bytes result; try { } finally { result = Imports.cv_wire_chunk_lod(chunk, level); } return result; }
        internal static ChunkUpdateHandle cv_wire_chunk_update(WireChunkHandle chunk)
        { ChunkUpdateHandle result; try { } finally { result = Imports.cv_wire_chunk_update(chunk); } return result; }
        internal static void cv_wire_chunk_free(IntPtr chunk)
        { try { } finally { Imports.cv_wire_chunk_free(chunk); } }
        internal static ulong cv_tx_revision(TransactionHandle tx)
        { ulong result; try { } finally { result = Imports.cv_tx_revision(tx); } return result; }
        internal static Status cv_tx_chunk(TransactionHandle tx, ScopeHandle scope, Coord at, out ChunkHandle chunk)
        { Status result; try { } finally { result = Imports.cv_tx_chunk(tx, scope, at, out chunk); } return result; }
        internal static Status cv_tx_require(TransactionHandle tx, ScopeHandle scope, Coord at, ulong revision)
        { Status result; try { } finally { result = Imports.cv_tx_require(tx, scope, at, revision); } return result; }
        internal static Status cv_tx_set_voxel(TransactionHandle tx, ScopeHandle scope, long x, long y, long z, ref NativeVoxel voxel)
        { Status result; try { } finally { result = Imports.cv_tx_set_voxel(tx, scope, x, y, z, ref voxel); } return result; }
        internal static Status cv_tx_set_override(TransactionHandle tx, ScopeHandle scope, Coord at, short x, short y, short z, ref NativeVoxel voxel)
        { Status result; try { } finally { result = Imports.cv_tx_set_override(tx, scope, at, x, y, z, ref voxel); } return result; }
        internal static Status cv_tx_set_override(TransactionHandle tx, ScopeHandle scope, Coord at, short x, short y, short z, IntPtr voxel)
        { Status result; try { } finally { result = Imports.cv_tx_set_override(tx, scope, at, x, y, z, voxel); } return result; }
        internal static Status cv_tx_set_chunk_state(TransactionHandle tx, ScopeHandle scope, Coord at, Bytes state)
        { Status result; try { } finally { result = Imports.cv_tx_set_chunk_state(tx, scope, at, state); } return result; }
        internal static Status cv_tx_set_lod(TransactionHandle tx, ScopeHandle scope, Coord at, uint level, ulong builtFrom, Bytes data)
        { Status result; try { } finally { result = Imports.cv_tx_set_lod(tx, scope, at, level, builtFrom, data); } return result; }
        internal static Status cv_tx_delete_chunk(TransactionHandle tx, ScopeHandle scope, Coord at)
        { Status result; try { } finally { result = Imports.cv_tx_delete_chunk(tx, scope, at); } return result; }
        internal static Status cv_tx_pin_history(TransactionHandle tx, byte[] name, ulong revision)
        { Status result; try { } finally { result = Imports.cv_tx_pin_history(tx, name, revision); } return result; }
        internal static Status cv_tx_host_grid(TransactionHandle tx, ScopeHandle host, byte[] key)
        { Status result; try { } finally { result = Imports.cv_tx_host_grid(tx, host, key); } return result; }
        internal static Status cv_tx_set_sealed(TransactionHandle tx, ScopeHandle scope, byte @sealed)
        { Status result; try { } finally { result = Imports.cv_tx_set_sealed(tx, scope, @sealed); } return result; }
        internal static Status cv_tx_fork(TransactionHandle tx, ScopeHandle @sealed, byte[] key, out ScopeHandle instance)
        { Status result; try { } finally { result = Imports.cv_tx_fork(tx, @sealed, key, out instance); } return result; }
        internal static Status cv_tx_fork_with_records(TransactionHandle tx, ScopeHandle @sealed, byte[] key, byte[] suffix, out ScopeHandle instance)
        { Status result; try { } finally { result = Imports.cv_tx_fork_with_records(tx, @sealed, key, suffix, out instance); } return result; }
        internal static Bytes cv_buffer_bytes(BufferHandle buffer)
        { Bytes result; try { } finally { result = Imports.cv_buffer_bytes(buffer); } return result; }
        internal static void cv_buffer_free(IntPtr buffer)
        { try { } finally { Imports.cv_buffer_free(buffer); } }
        internal static Status cv_read_box(StoreHandle store, FieldHandle field, ref VoxelBox voxels, ref byte values, UIntPtr bytes, Visitor visit, IntPtr user)
        { Status result; try { } finally { result = Imports.cv_read_box(store, field, ref voxels, ref values, bytes, visit, user); } return result; }
        internal static Status cv_try_read_box(StoreHandle store, FieldHandle field, ref VoxelBox voxels, ref byte values, UIntPtr bytes, Visitor visit, IntPtr user, out byte isLoaded)
        { Status result; try { } finally { result = Imports.cv_try_read_box(store, field, ref voxels, ref values, bytes, visit, user, out isLoaded); } return result; }
        internal static Status cv_snapshot_read_box(SnapshotHandle snapshot, FieldHandle field, ref VoxelBox voxels, ref byte values, UIntPtr bytes, Visitor visit, IntPtr user)
        { Status result; try { } finally { result = Imports.cv_snapshot_read_box(snapshot, field, ref voxels, ref values, bytes, visit, user); } return result; }
        internal static Status cv_tx_read_box(TransactionHandle tx, FieldHandle field, ref VoxelBox voxels, ref byte values, UIntPtr bytes, Visitor visit, IntPtr user)
        { Status result; try { } finally { result = Imports.cv_tx_read_box(tx, field, ref voxels, ref values, bytes, visit, user); } return result; }
        internal static Status cv_tx_fill(TransactionHandle tx, FieldHandle field, ref Brush brush, uint value, out ulong changed)
        { Status result; try { } finally { result = Imports.cv_tx_fill(tx, field, ref brush, value, out changed); } return result; }
        internal static Status cv_tx_replace(TransactionHandle tx, FieldHandle field, ref Brush brush, ref byte from, UIntPtr bytes, uint to, out ulong changed)
        { Status result; try { } finally { result = Imports.cv_tx_replace(tx, field, ref brush, ref from, bytes, to, out changed); } return result; }
        internal static Status cv_tx_write_box(TransactionHandle tx, FieldHandle field, ref Brush brush, ref byte values, UIntPtr bytes, byte leaveKind, ref byte leave, UIntPtr leaveBytes, out ulong changed)
        { Status result; try { } finally { result = Imports.cv_tx_write_box(tx, field, ref brush, ref values, bytes, leaveKind, ref leave, leaveBytes, out changed); } return result; }
        internal static Status cv_tx_declare_channel(TransactionHandle tx, ScopeHandle scope, byte[] name, byte bits, byte isDerived, uint defaultValue, out FieldHandle channel)
        { Status result; try { } finally { result = Imports.cv_tx_declare_channel(tx, scope, name, bits, isDerived, defaultValue, out channel); } return result; }
        internal static Status cv_snapshot_channel(SnapshotHandle snapshot, ScopeHandle scope, byte[] name, byte bits, out FieldHandle channel)
        { Status result; try { } finally { result = Imports.cv_snapshot_channel(snapshot, scope, name, bits, out channel); } return result; }
        internal static Status cv_snapshot_channels(SnapshotHandle snapshot, ScopeHandle scope, Visitor visit, IntPtr user)
        { Status result; try { } finally { result = Imports.cv_snapshot_channels(snapshot, scope, visit, user); } return result; }
        internal static Status cv_tx_put_channel(TransactionHandle tx, FieldHandle channel, Coord at, ref byte values, UIntPtr bytes)
        { Status result; try { } finally { result = Imports.cv_tx_put_channel(tx, channel, at, ref values, bytes); } return result; }
        internal static Status cv_channel_page(StoreHandle store, FieldHandle channel, Coord at, out ChannelPageHandle page)
        { Status result; try { } finally { result = Imports.cv_channel_page(store, channel, at, out page); } return result; }
        internal static Bytes cv_channel_page_values(ChannelPageHandle page)
        { Bytes result; try { } finally { result = Imports.cv_channel_page_values(page); } return result; }
        internal static void cv_channel_page_free(IntPtr page)
        { try { } finally { Imports.cv_channel_page_free(page); } }
        internal static Status cv_prefetch_channel(StoreHandle store, FieldHandle channel, Coord corner, Coord opposite, out PrefetchHandle prefetch)
        { Status result; try { } finally { result = Imports.cv_prefetch_channel(store, channel, corner, opposite, out prefetch); } return result; }
        internal static Status cv_cursor(StoreHandle store, ScopeHandle scope, out CursorHandle cursor)
        { Status result; try { } finally { result = Imports.cv_cursor(store, scope, out cursor); } return result; }
        internal static Status cv_cursor_set_solid(CursorHandle cursor, ref byte types, UIntPtr bytes, byte isSolid)
        { Status result; try { } finally { result = Imports.cv_cursor_set_solid(cursor, ref types, bytes, isSolid); } return result; }
        internal static Status cv_cursor_set_solid(CursorHandle cursor, ushort[] types, UIntPtr bytes, byte isSolid)
        { Status result; try { } finally { result = Imports.cv_cursor_set_solid(cursor, types, bytes, isSolid); } return result; }
        internal static Status cv_cursor_get(CursorHandle cursor, Point at, out Hit found)
        { Status result; try { } finally { result = Imports.cv_cursor_get(cursor, at, out found); } return result; }
        internal static Status cv_cursor_ray(CursorHandle cursor, WorldPosition start, WorldPosition direction, double reach, out Hit found)
        { Status result; try { } finally { result = Imports.cv_cursor_ray(cursor, start, direction, reach, out found); } return result; }
        internal static Status cv_cursor_obstacle(CursorHandle cursor, WorldPosition corner, WorldPosition opposite, out Hit found)
        { Status result; try { } finally { result = Imports.cv_cursor_obstacle(cursor, corner, opposite, out found); } return result; }
        internal static void cv_cursor_free(IntPtr cursor)
        { try { } finally { Imports.cv_cursor_free(cursor); } }
        internal static Status cv_scope_types(ScopeHandle scope, out FieldHandle field)
        { Status result; try { } finally { result = Imports.cv_scope_types(scope, out field); } return result; }
        internal static void cv_field_free(IntPtr field)
        { try { } finally { Imports.cv_field_free(field); } }
        internal static Status cv_write_in_steps(StoreHandle store, ScopeHandle scope, ref Brush brush, ref NativeIntent intent, byte dryRun, JobHandle job, Step step, IntPtr user, out PaintedHandle painted)
        { Status result; try { } finally { result = Imports.cv_write_in_steps(store, scope, ref brush, ref intent, dryRun, job, step, user, out painted); } return result; }
        internal static Status cv_copy_voxels(SnapshotHandle source, ScopeHandle from, StoreHandle target, ScopeHandle into, ref NativeVoxelCopy copy, ref NativeIntent intent, byte dryRun, JobHandle job, out PaintedHandle painted)
        { Status result; try { } finally { result = Imports.cv_copy_voxels(source, from, target, into, ref copy, ref intent, dryRun, job, out painted); } return result; }
        internal static ulong cv_painted_changed(PaintedHandle painted)
        { ulong result; try { } finally { result = Imports.cv_painted_changed(painted); } return result; }
        internal static NativeRevisions cv_painted_revisions(PaintedHandle painted)
        { NativeRevisions result; try { } finally { result = Imports.cv_painted_revisions(painted); } return result; }
        internal static Status cv_painted_skipped(PaintedHandle painted, Visitor visit, IntPtr user)
        { Status result; try { } finally { result = Imports.cv_painted_skipped(painted, visit, user); } return result; }
        internal static void cv_painted_free(IntPtr painted)
        { try { } finally { Imports.cv_painted_free(painted); } }
        internal static Status cv_chunk_types(ChunkHandle chunk, out PageTypes types)
        { Status result; try { } finally { result = Imports.cv_chunk_types(chunk, out types); } return result; }
        internal static Status cv_chunk_resolved_types(ChunkHandle chunk, ref byte types, UIntPtr bytes)
        { Status result; try { } finally { result = Imports.cv_chunk_resolved_types(chunk, ref types, bytes); } return result; }
        internal static Status cv_chunk_resolved_types(ChunkHandle chunk, [Out] ushort[] types, UIntPtr bytes)
        { Status result; try { } finally { result = Imports.cv_chunk_resolved_types(chunk, types, bytes); } return result; }
        internal static Status cv_tx_put_page(TransactionHandle tx, ScopeHandle scope, Coord at, Bytes page)
        { Status result; try { } finally { result = Imports.cv_tx_put_page(tx, scope, at, page); } return result; }
        internal static Status cv_tx_generate_page(TransactionHandle tx, ScopeHandle scope, Coord at, ref byte types, UIntPtr bytes, out byte isPut)
        { Status result; try { } finally { result = Imports.cv_tx_generate_page(tx, scope, at, ref types, bytes, out isPut); } return result; }
        internal static Status cv_tx_fold(TransactionHandle tx, ScopeHandle scope, Coord at, out ulong moved)
        { Status result; try { } finally { result = Imports.cv_tx_fold(tx, scope, at, out moved); } return result; }
        internal static ChunkUpdateHandle cv_chunk_update_new()
        { ChunkUpdateHandle result; try { } finally { result = Imports.cv_chunk_update_new(); } return result; }
        internal static Status cv_chunk_update_types(ChunkUpdateHandle update, ref byte types, UIntPtr bytes, byte keepOverrides)
        { Status result; try { } finally { result = Imports.cv_chunk_update_types(update, ref types, bytes, keepOverrides); } return result; }
        internal static Status cv_chunk_update_override(ChunkUpdateHandle update, short x, short y, short z, ref NativeVoxel voxel)
        { Status result; try { } finally { result = Imports.cv_chunk_update_override(update, x, y, z, ref voxel); } return result; }
        internal static Status cv_chunk_update_state(ChunkUpdateHandle update, Bytes state)
        { Status result; try { } finally { result = Imports.cv_chunk_update_state(update, state); } return result; }
        internal static Status cv_chunk_update_channel(ChunkUpdateHandle update, FieldHandle channel, ref byte values, UIntPtr bytes)
        { Status result; try { } finally { result = Imports.cv_chunk_update_channel(update, channel, ref values, bytes); } return result; }
        internal static void cv_chunk_update_free(IntPtr update)
        { try { } finally { Imports.cv_chunk_update_free(update); } }
        internal static Status cv_tx_update_chunk(TransactionHandle tx, ScopeHandle scope, Coord at, ChunkUpdateHandle update)
        { Status result; try { } finally { result = Imports.cv_tx_update_chunk(tx, scope, at, update); } return result; }
        internal static Status cv_tx_set_voxels(TransactionHandle tx, FieldHandle field, ref byte points, UIntPtr pointBytes, ref byte values, UIntPtr valueBytes)
        { Status result; try { } finally { result = Imports.cv_tx_set_voxels(tx, field, ref points, pointBytes, ref values, valueBytes); } return result; }
        internal static Status cv_tx_schedule_ticks(TransactionHandle tx, FieldHandle ticks, ref byte points, UIntPtr pointBytes, ref byte times, UIntPtr timeBytes)
        { Status result; try { } finally { result = Imports.cv_tx_schedule_ticks(tx, ticks, ref points, pointBytes, ref times, timeBytes); } return result; }
        internal static Status cv_tx_take_due_ticks(TransactionHandle tx, FieldHandle ticks, Coord corner, Coord opposite, uint now, ref byte points, UIntPtr bytes, out UIntPtr count)
        { Status result; try { } finally { result = Imports.cv_tx_take_due_ticks(tx, ticks, corner, opposite, now, ref points, bytes, out count); } return result; }

        static class Imports
        {
            [DllImport(Library, CallingConvention = C)] internal static extern Status cv_begin(StoreHandle store, ref NativeIntent intent, ulong timeoutMs, out TransactionHandle tx);
            [DllImport(Library, CallingConvention = C)] internal static extern Status cv_begin(StoreHandle store, ref NativeIntent intent, ulong timeoutMs, out IntPtr tx);
            [DllImport(Library, CallingConvention = C)] internal static extern Status cv_tx_commit(TransactionHandle tx, out CommitHandle commit);
            [DllImport(Library, CallingConvention = C)] internal static extern Status cv_tx_commit(TransactionHandle tx, out IntPtr commit);
            [DllImport(Library, CallingConvention = C)] internal static extern void cv_tx_free(IntPtr tx);
            [DllImport(Library, CallingConvention = C)] internal static extern Status cv_cell(StoreHandle store, ScopeHandle scope, Coord at, out byte cell);
            [DllImport(Library, CallingConvention = C)] internal static extern Status cv_snapshot_cell(SnapshotHandle snapshot, ScopeHandle scope, Coord at, out byte cell);
            [DllImport(Library, CallingConvention = C)] internal static extern Status cv_tx_cell(TransactionHandle tx, ScopeHandle scope, Coord at, out byte cell);
            [DllImport(Library, CallingConvention = C)] internal static extern Status cv_tx_set_has_generator(TransactionHandle tx, ScopeHandle scope, byte hasGenerator);
            [DllImport(Library, CallingConvention = C)] internal static extern Status cv_chunk_written(ChunkHandle chunk, ref byte written, UIntPtr bytes);
            [DllImport(Library, CallingConvention = C)] internal static extern Status cv_tx_skipped(TransactionHandle tx, Visitor visit, IntPtr user);
            [DllImport(Library, CallingConvention = C)] internal static extern Status cv_commit_skipped(CommitHandle commit, Visitor visit, IntPtr user);
            [DllImport(Library, CallingConvention = C)] internal static extern ulong cv_commit_revision(CommitHandle commit);
            [DllImport(Library, CallingConvention = C)] internal static extern ulong cv_commit_revision(IntPtr commit);
            [DllImport(Library, CallingConvention = C)] internal static extern byte cv_commit_changed(CommitHandle commit);
            [DllImport(Library, CallingConvention = C)] internal static extern Status cv_commit_wait_durable(CommitHandle commit, ulong timeoutMs);
            [DllImport(Library, CallingConvention = C)] internal static extern Status cv_commit_wait_durable(IntPtr commit, ulong timeoutMs);
            [DllImport(Library, CallingConvention = C)] internal static extern void cv_commit_free(IntPtr commit);
            [DllImport(Library, CallingConvention = C)] internal static extern Status cv_changes(StoreHandle store, byte[] cursor, Visitor visit, IntPtr user, out BufferHandle next);
            [DllImport(Library, CallingConvention = C)] internal static extern Status cv_chunk(StoreHandle store, ScopeHandle scope, Coord at, out ChunkHandle chunk);
            [DllImport(Library, CallingConvention = C)] internal static extern Status cv_try_chunk(StoreHandle store, ScopeHandle scope, Coord at, out byte isLoaded, out ChunkHandle chunk);
            [DllImport(Library, CallingConvention = C)] internal static extern Status cv_chunks_near(StoreHandle store, ScopeHandle scope, Coord centre, uint radius, Visitor visit, IntPtr user);
            [DllImport(Library, CallingConvention = C)] internal static extern Status cv_chunk_state(StoreHandle store, ScopeHandle scope, Coord at, out BufferHandle state);
            [DllImport(Library, CallingConvention = C)] internal static extern Status cv_chunk_head(ChunkHandle chunk, out Head head);
            [DllImport(Library, CallingConvention = C)] internal static extern Status cv_chunk_voxel(ChunkHandle chunk, short x, short y, short z, out byte isPresent, out NativeVoxel voxel);
            [DllImport(Library, CallingConvention = C)] internal static extern Status cv_chunk_overrides(ChunkHandle chunk, OverrideVisitor visit, IntPtr user);
            [DllImport(Library, CallingConvention = C)] internal static extern ChunkHandle cv_chunk_keep(ChunkHandle chunk);
            [DllImport(Library, CallingConvention = C)] internal static extern ChunkHandle cv_chunk_keep(IntPtr chunk);
            [DllImport(Library, CallingConvention = C)] internal static extern void cv_chunk_free(IntPtr chunk);
            [DllImport(Library, CallingConvention = C)] internal static extern Status cv_tx_set_partial(TransactionHandle tx, ScopeHandle scope, byte partial);
            [DllImport(Library, CallingConvention = C)] internal static extern Status cv_tx_fill_from_remote(TransactionHandle tx, ScopeHandle scope, Coord at, ChunkUpdateHandle chunk, Bytes tag);
            [DllImport(Library, CallingConvention = C)] internal static extern Status cv_tx_mark_in_sync(TransactionHandle tx, ScopeHandle scope, Coord at, Bytes tag);
            [DllImport(Library, CallingConvention = C)] internal static extern Status cv_snapshot_sync_state(SnapshotHandle snapshot, ScopeHandle scope, Coord at, out byte state, out BufferHandle tag);
            [DllImport(Library, CallingConvention = C)] internal static extern Status cv_snapshot_dirty_chunks(SnapshotHandle snapshot, ScopeHandle scope, Visitor visit, IntPtr user);
            [DllImport(Library, CallingConvention = C)] internal static extern Status cv_evict(StoreHandle store, ScopeHandle scope, Coord centre, ulong keepBytes, JobHandle job, out ulong evicted);
            [DllImport(Library, CallingConvention = C)] internal static extern Status cv_record_elements(RecordHandle record, byte[] list, Visitor visit, IntPtr user);
            [DllImport(Library, CallingConvention = C)] internal static extern Status cv_record_put_element(RecordHandle record, byte[] list, ref NativeElement element);
            [DllImport(Library, CallingConvention = C)] internal static extern Status cv_record_remove_element(RecordHandle record, byte[] list, byte[] id);
            [DllImport(Library, CallingConvention = C)] internal static extern Status cv_record_add_derived_element(RecordHandle record, byte[] list, byte[] name, Bytes data);
            [DllImport(Library, CallingConvention = C)] internal static extern Status cv_record_insert_element(RecordHandle record, byte[] list, byte[] after, ref NativeElement element);
            [DllImport(Library, CallingConvention = C)] internal static extern Status cv_record_move_element(RecordHandle record, byte[] list, byte[] id, byte[] after);
            [DllImport(Library, CallingConvention = C)] internal static extern Status cv_record_lists(RecordHandle record, Visitor visit, IntPtr user);
            [DllImport(Library, CallingConvention = C)] internal static extern Status cv_tx_name_actor(TransactionHandle tx, ulong actor, byte[] name);
            [DllImport(Library, CallingConvention = C)] internal static extern Status cv_snapshot_actor_name(SnapshotHandle snapshot, ulong actor, out BufferHandle name);
            [DllImport(Library, CallingConvention = C)] internal static extern Status cv_snapshot_find_actor(SnapshotHandle snapshot, byte[] name, out byte isFound, out ulong actor);
            [DllImport(Library, CallingConvention = C)] internal static extern HistoryFilterHandle cv_filter_new();
            [DllImport(Library, CallingConvention = C)] internal static extern Status cv_filter_actor(HistoryFilterHandle filter, ulong actor);
            [DllImport(Library, CallingConvention = C)] internal static extern Status cv_filter_actors(HistoryFilterHandle filter, ref byte actors, UIntPtr bytes, byte except);
            [DllImport(Library, CallingConvention = C)] internal static extern Status cv_filter_actors(HistoryFilterHandle filter, ulong[] actors, UIntPtr bytes, byte except);
            [DllImport(Library, CallingConvention = C)] internal static extern Status cv_filter_types(HistoryFilterHandle filter, ref byte types, UIntPtr bytes);
            [DllImport(Library, CallingConvention = C)] internal static extern Status cv_filter_types(HistoryFilterHandle filter, ushort[] types, UIntPtr bytes);
            [DllImport(Library, CallingConvention = C)] internal static extern Status cv_filter_cause(HistoryFilterHandle filter, byte[] cause);
            [DllImport(Library, CallingConvention = C)] internal static extern Status cv_filter_since(HistoryFilterHandle filter, long time);
            [DllImport(Library, CallingConvention = C)] internal static extern Status cv_filter_until(HistoryFilterHandle filter, long time);
            [DllImport(Library, CallingConvention = C)] internal static extern Status cv_filter_scope(HistoryFilterHandle filter, ScopeHandle scope);
            [DllImport(Library, CallingConvention = C)] internal static extern Status cv_filter_voxels(HistoryFilterHandle filter, ScopeHandle scope, ref VoxelBox voxels);
            [DllImport(Library, CallingConvention = C)] internal static extern Status cv_filter_sphere(HistoryFilterHandle filter, ScopeHandle scope, Point centre, uint radius);
            [DllImport(Library, CallingConvention = C)] internal static extern void cv_filter_free(IntPtr filter);
            [DllImport(Library, CallingConvention = C)] internal static extern Status cv_snapshot_history(SnapshotHandle snapshot, HistoryFilterHandle filter, byte[] after, Visitor visit, IntPtr user, out BufferHandle next);
            [DllImport(Library, CallingConvention = C)] internal static extern Status cv_snapshot_commits(SnapshotHandle snapshot, HistoryFilterHandle filter, byte[] after, Visitor visit, IntPtr user, out BufferHandle next);
            [DllImport(Library, CallingConvention = C)] internal static extern Status cv_snapshot_record_history(SnapshotHandle snapshot, HistoryFilterHandle filter, byte[] after, Visitor visit, IntPtr user, out BufferHandle next);
            [DllImport(Library, CallingConvention = C)] internal static extern Status cv_snapshot_retention(SnapshotHandle snapshot, out NativeRetention retention, out ulong journalBytes);
            [DllImport(Library, CallingConvention = C)] internal static extern Status cv_tx_set_retention(TransactionHandle tx, NativeRetention retention);
            [DllImport(Library, CallingConvention = C)] internal static extern Status cv_purge(StoreHandle store, HistoryFilterHandle filter, byte dryRun, JobHandle job, out ulong commits);
            [DllImport(Library, CallingConvention = C)] internal static extern Status cv_purge_delete_markers(StoreHandle store, long before, byte dryRun, JobHandle job, out ulong markers);
            [DllImport(Library, CallingConvention = C)] internal static extern Status cv_revert_rollback(StoreHandle store, HistoryFilterHandle filter, uint flags, ref NativeIntent intent, JobHandle job, out ReversalHandle reversal);
            [DllImport(Library, CallingConvention = C)] internal static extern Status cv_undo(StoreHandle store, NativeRevisions revisions, uint flags, ref NativeIntent intent, JobHandle job, out ReversalHandle reversal);
            [DllImport(Library, CallingConvention = C)] internal static extern Status cv_reversal_fields(ReversalHandle reversal, out NativeReversalFields fields);
            [DllImport(Library, CallingConvention = C)] internal static extern CommitHandle cv_reversal_commit(ReversalHandle reversal);
            [DllImport(Library, CallingConvention = C)] internal static extern Status cv_reversal_conflicts(ReversalHandle reversal, Visitor visit, IntPtr user);
            [DllImport(Library, CallingConvention = C)] internal static extern Status cv_reversal_records_left(ReversalHandle reversal, Visitor visit, IntPtr user);
            [DllImport(Library, CallingConvention = C)] internal static extern void cv_reversal_free(IntPtr reversal);
            [DllImport(Library, CallingConvention = C)] internal static extern Status cv_id_of_chunk(byte[] key, Coord at, out ulong id);
            [DllImport(Library, CallingConvention = C)] internal static extern Status cv_id_of_part(byte[] scopeKey, byte[] part, out ulong id);
            [DllImport(Library, CallingConvention = C)] internal static extern Coord cv_id_unpack(ulong id);
            [DllImport(Library, CallingConvention = C)] internal static extern Status cv_format_part_id(byte[] gridKey, Coord at, out BufferHandle text);
            [DllImport(Library, CallingConvention = C)] internal static extern Status cv_format_container_id(ulong id, out BufferHandle text);
            [DllImport(Library, CallingConvention = C)] internal static extern Status cv_parse_part_id(byte[] text, out Coord at);
            [DllImport(Library, CallingConvention = C)] internal static extern Status cv_parse_hosted_part_id(byte[] text, out UIntPtr keyLength, out Coord at);
            [DllImport(Library, CallingConvention = C)] internal static extern Status cv_parse_container_id(byte[] text, out ulong id);
            [DllImport(Library, CallingConvention = C)] internal static extern Status cv_locate(StoreHandle store, ulong id, out ScopeHandle scope, out Coord at);
            [DllImport(Library, CallingConvention = C)] internal static extern Status cv_id_find_near(byte[] key, ulong id, Coord hint, uint radius, byte planar, out byte isFound, out Coord at);
            [DllImport(Library, CallingConvention = C)] internal static extern Status cv_record_root_chunk(RecordHandle record, out byte isFound, out Coord at);
            [DllImport(Library, CallingConvention = C)] internal static extern Status cv_record_hosted_chunk(RecordHandle record, out BufferHandle gridKey, out Coord at);
            [DllImport(Library, CallingConvention = C)] internal static extern Status cv_snapshot_record_location(SnapshotHandle snapshot, byte[] key, out ScopeHandle scope, out Coord at);
            [DllImport(Library, CallingConvention = C)] internal static extern Status cv_tx_find_record_near(TransactionHandle tx, byte[] key, ScopeHandle grid, Coord hint, uint radius, out byte isFound, out Coord at);
            [DllImport(Library, CallingConvention = C)] internal static extern Status cv_tx_register(TransactionHandle tx, ScopeHandle scope, Coord at, out ulong id);
            [DllImport(Library, CallingConvention = C)] internal static extern Status cv_tx_set_record_position(TransactionHandle tx, byte[] key, ScopeHandle grid, WorldPosition position);
            [DllImport(Library, CallingConvention = C)] internal static extern Status cv_tx_move_record(TransactionHandle tx, RecordHandle record, ScopeHandle grid, WorldPosition position);
            [DllImport(Library, CallingConvention = C)] internal static extern Status cv_snapshot_record_position(SnapshotHandle snapshot, byte[] key, out ScopeHandle grid, out WorldPosition position);
            [DllImport(Library, CallingConvention = C)] internal static extern Status cv_record_new(byte[] key, byte[] kind, out RecordHandle record);
            [DllImport(Library, CallingConvention = C)] internal static extern RecordHandle cv_record_copy(RecordHandle record);
            [DllImport(Library, CallingConvention = C)] internal static extern RecordHandle cv_record_copy(IntPtr record);
            [DllImport(Library, CallingConvention = C)] internal static extern void cv_record_free(IntPtr record);
            [DllImport(Library, CallingConvention = C)] internal static extern Status cv_record_fields(RecordHandle record, out NativeRecordFields fields);
            [DllImport(Library, CallingConvention = C)] internal static extern Status cv_record_set_fields(RecordHandle record, ref NativeRecordFields fields);
            [DllImport(Library, CallingConvention = C)] internal static extern Status cv_record_place(RecordHandle record, ScopeHandle scope, Coord at);
            [DllImport(Library, CallingConvention = C)] internal static extern byte cv_record_same_content(RecordHandle record, RecordHandle other);
            [DllImport(Library, CallingConvention = C)] internal static extern Status cv_record(StoreHandle store, byte[] key, out RecordHandle record);
            [DllImport(Library, CallingConvention = C)] internal static extern Status cv_tx_record(TransactionHandle tx, byte[] key, out RecordHandle record);
            [DllImport(Library, CallingConvention = C)] internal static extern Status cv_tx_require_record(TransactionHandle tx, byte[] key, ulong version);
            [DllImport(Library, CallingConvention = C)] internal static extern Status cv_tx_save_record(TransactionHandle tx, RecordHandle record, byte create);
            [DllImport(Library, CallingConvention = C)] internal static extern Status cv_tx_delete_record(TransactionHandle tx, byte[] key, uint epoch, byte cargo);
            [DllImport(Library, CallingConvention = C)] internal static extern Status cv_compact(StoreHandle store, byte dense, JobHandle job);
            [DllImport(Library, CallingConvention = C)] internal static extern Status cv_snapshot_backup(SnapshotHandle snapshot, byte[] path, byte dense, JobHandle job);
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
            [DllImport(Library, CallingConvention = C)] internal static extern Status cv_tx_set_host_flag(TransactionHandle tx, byte[] name, byte guardsReading);
            [DllImport(Library, CallingConvention = C)] internal static extern Status cv_prune_plan(ScopeHandle scope, out NativePrunePlan plan);
            [DllImport(Library, CallingConvention = C)] internal static extern Status cv_prune(StoreHandle store, ScopeHandle scope, ref NativePrunePlan plan, byte dryRun, JobHandle job, out Pruned pruned);
            [DllImport(Library, CallingConvention = C)] internal static extern RenumberingHandle cv_renumbering_new();
            [DllImport(Library, CallingConvention = C)] internal static extern Status cv_renumbering_number(RenumberingHandle renumbering, ushort from, ushort to);
            [DllImport(Library, CallingConvention = C)] internal static extern Status cv_renumbering_name(RenumberingHandle renumbering, byte[] name, ushort to);
            [DllImport(Library, CallingConvention = C)] internal static extern Status cv_renumbering_scope(RenumberingHandle renumbering, byte[] key);
            [DllImport(Library, CallingConvention = C)] internal static extern Status cv_renumbering_to_version(RenumberingHandle renumbering, uint version);
            [DllImport(Library, CallingConvention = C)] internal static extern void cv_renumbering_free(IntPtr renumbering);
            [DllImport(Library, CallingConvention = C)] internal static extern Status cv_renumber(byte[] path, RenumberingHandle renumbering, OptionsHandle options, byte dryRun, JobHandle job, ChangeRecord changeRecord, ChangeState changeState, Visitor visit, IntPtr user);
            [DllImport(Library, CallingConvention = C)] internal static extern Status cv_record_assign(RecordHandle record, RecordHandle source);
            [DllImport(Library, CallingConvention = C)] internal static extern Status cv_record_assign(IntPtr record, RecordHandle source);
            [DllImport(Library, CallingConvention = C)] internal static extern Status cv_snapshot_game_version(SnapshotHandle snapshot, out uint version);
            [DllImport(Library, CallingConvention = C)] internal static extern Status cv_bucket_new(byte[] place, byte[] settings, out BucketHandle bucket);
            [DllImport(Library, CallingConvention = C)] internal static extern Status cv_bucket_set(BucketHandle bucket, uint setting, ulong value);
            [DllImport(Library, CallingConvention = C)] internal static extern void cv_bucket_free(IntPtr bucket);
            [DllImport(Library, CallingConvention = C)] internal static extern Status cv_options_replicate(OptionsHandle options, BucketHandle bucket);
            [DllImport(Library, CallingConvention = C)] internal static extern Status cv_commit_wait_replicated(CommitHandle commit, ulong timeoutMs);
            [DllImport(Library, CallingConvention = C)] internal static extern Status cv_replication_status(StoreHandle store);
            [DllImport(Library, CallingConvention = C)] internal static extern Status cv_recover(BucketHandle bucket, byte[] path, byte moment, long at, OptionsHandle options, JobHandle job, out ulong revision);
            [DllImport(Library, CallingConvention = C)] internal static extern Status cv_standby_follow(BucketHandle bucket, byte[] path, OptionsHandle options, JobHandle job, out StandbyHandle standby);
            [DllImport(Library, CallingConvention = C)] internal static extern Status cv_standby_store(StandbyHandle standby, out StoreHandle store);
            [DllImport(Library, CallingConvention = C)] internal static extern Status cv_standby_status(StandbyHandle standby);
            [DllImport(Library, CallingConvention = C)] internal static extern Status cv_standby_take_over(StandbyHandle standby, out StoreHandle store);
            [DllImport(Library, CallingConvention = C)] internal static extern void cv_standby_free(IntPtr standby);
            [DllImport(Library, CallingConvention = C)] internal static extern Status cv_restore_scope(SnapshotHandle source, StoreHandle store, byte[] scopeKey, byte hasBox, Coord corner, Coord opposite, ref NativeIntent intent, byte dryRun, JobHandle job, out RestoredHandle restored);
            [DllImport(Library, CallingConvention = C)] internal static extern Status cv_restore_record(SnapshotHandle source, StoreHandle store, byte[] key, ref NativeIntent intent, byte dryRun, out RestoredHandle restored);
            [DllImport(Library, CallingConvention = C)] internal static extern Status cv_restored_counts(RestoredHandle restored, out NativeRestoredCounts counts);
            [DllImport(Library, CallingConvention = C)] internal static extern void cv_restored_free(IntPtr restored);
            [DllImport(Library, CallingConvention = C)] internal static extern Status cv_create_save_point(StoreHandle store, byte[] name, out CommitHandle commit);
            [DllImport(Library, CallingConvention = C)] internal static extern Status cv_drop_save_point(StoreHandle store, byte[] name);
            [DllImport(Library, CallingConvention = C)] internal static extern Status cv_snapshot_save_points(SnapshotHandle snapshot, byte withBytes, JobHandle job, Visitor visit, IntPtr user);
            [DllImport(Library, CallingConvention = C)] internal static extern Status cv_snapshot_as_of(SnapshotHandle snapshot, byte[] name, out SnapshotHandle then);
            [DllImport(Library, CallingConvention = C)] internal static extern Status cv_snapshot_find_scope(SnapshotHandle snapshot, byte[] key, out ScopeHandle scope);
            [DllImport(Library, CallingConvention = C)] internal static extern ScheduleHandle cv_schedule_new();
            [DllImport(Library, CallingConvention = C)] internal static extern Status cv_schedule_keep(ScheduleHandle schedule, uint count, ulong everyMs);
            [DllImport(Library, CallingConvention = C)] internal static extern void cv_schedule_free(IntPtr schedule);
            [DllImport(Library, CallingConvention = C)] internal static extern Status cv_schedule_save_points(StoreHandle store, ScheduleHandle schedule);
            [DllImport(Library, CallingConvention = C)] internal static extern Status cv_snapshot_scopes(SnapshotHandle snapshot, ScopeHandle only, Visitor visit, IntPtr user);
            [DllImport(Library, CallingConvention = C)] internal static extern Status cv_tx_set_layout(TransactionHandle tx, ScopeHandle scope, ref Layout layout);
            [DllImport(Library, CallingConvention = C)] internal static extern Status cv_snapshot_palette(SnapshotHandle snapshot, ScopeHandle scope, Visitor visit, IntPtr user);
            [DllImport(Library, CallingConvention = C)] internal static extern Status cv_tx_set_type(TransactionHandle tx, ScopeHandle scope, ref NativeTypeInfo info);
            [DllImport(Library, CallingConvention = C)] internal static extern Status cv_snapshot_setting(SnapshotHandle snapshot, ScopeHandle scope, byte[] name, out BufferHandle value);
            [DllImport(Library, CallingConvention = C)] internal static extern Status cv_snapshot_settings(SnapshotHandle snapshot, ScopeHandle scope, Visitor visit, IntPtr user);
            [DllImport(Library, CallingConvention = C)] internal static extern Status cv_tx_set_setting(TransactionHandle tx, ScopeHandle scope, byte[] name, Bytes value);
            [DllImport(Library, CallingConvention = C)] internal static extern Status cv_tx_drop_scope(TransactionHandle tx, ScopeHandle scope, byte unplaced, ScopeHandle refuge);
            [DllImport(Library, CallingConvention = C)] internal static extern Status cv_snapshot(StoreHandle store, out SnapshotHandle snapshot);
            [DllImport(Library, CallingConvention = C)] internal static extern Status cv_tx_snapshot(TransactionHandle tx, out SnapshotHandle snapshot);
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
            [DllImport(Library, CallingConvention = C)] internal static extern Status cv_snapshot_records_with_prefix(SnapshotHandle snapshot, byte[] prefix, byte[] after, Visitor visit, IntPtr user, out BufferHandle next);
            [DllImport(Library, CallingConvention = C)] internal static extern Status cv_snapshot_records_of_kind(SnapshotHandle snapshot, byte[] kind, byte[] after, Visitor visit, IntPtr user, out BufferHandle next);
            [DllImport(Library, CallingConvention = C)] internal static extern IntPtr cv_last_error();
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
            [DllImport(Library, CallingConvention = C)] internal static extern Status cv_client_new(ref byte saved, UIntPtr bytes, out ClientWorldHandle client);
            [DllImport(Library, CallingConvention = C)] internal static extern Status cv_client_apply(ClientWorldHandle client, ref byte delta, UIntPtr bytes, out Applied applied);
            [DllImport(Library, CallingConvention = C)] internal static extern Status cv_client_holdings(ClientWorldHandle client, out BufferHandle holdings);
            [DllImport(Library, CallingConvention = C)] internal static extern Status cv_client_to_bytes(ClientWorldHandle client, out BufferHandle saved);
            [DllImport(Library, CallingConvention = C)] internal static extern Status cv_client_types(ClientWorldHandle client, byte level, Coord at, ref byte types, UIntPtr bytes, out byte isInSight);
            [DllImport(Library, CallingConvention = C)] internal static extern Status cv_client_voxel(ClientWorldHandle client, Point at, out byte isInSight, out ushort voxelType);
            [DllImport(Library, CallingConvention = C)] internal static extern Status cv_client_channel(ClientWorldHandle client, Coord at, byte[] name, ref byte values, UIntPtr bytes, out byte isPresent);
            [DllImport(Library, CallingConvention = C)] internal static extern WireChunkHandle cv_client_chunk(ClientWorldHandle client, Coord at);
            [DllImport(Library, CallingConvention = C)] internal static extern void cv_client_free(IntPtr client);
            [DllImport(Library, CallingConvention = C)] internal static extern Bytes cv_view_delta_bytes(ViewHandle view);
            [DllImport(Library, CallingConvention = C)] internal static extern Status cv_view_delta_voxels(ViewHandle view, ref byte positions, UIntPtr bytes, out UIntPtr count);
            [DllImport(Library, CallingConvention = C)] internal static extern Status cv_view_record(ViewHandle view, out NativeSeenRecord record);
            [DllImport(Library, CallingConvention = C)] internal static extern RecordHandle cv_view_record_copy(ViewHandle view);
            [DllImport(Library, CallingConvention = C)] internal static extern Status cv_view_distant_types(ViewHandle view, ref byte types, UIntPtr bytes);
            [DllImport(Library, CallingConvention = C)] internal static extern Status cv_build_pyramid(StoreHandle store, ScopeHandle scope, byte levels, JobHandle job);
            [DllImport(Library, CallingConvention = C)] internal static extern Status cv_snapshot_pyramid_levels(SnapshotHandle snapshot, ScopeHandle scope, out byte levels);
            [DllImport(Library, CallingConvention = C)] internal static extern Status cv_snapshot_pyramid_page(SnapshotHandle snapshot, ScopeHandle scope, byte level, Coord at, ref byte types, UIntPtr bytes, out byte isBehind);
            [DllImport(Library, CallingConvention = C)] internal static extern Status cv_snapshot_pyramid(SnapshotHandle snapshot, ScopeHandle scope, byte level, Coord corner, Coord opposite, Visitor visit, IntPtr user);
            [DllImport(Library, CallingConvention = C)] internal static extern Status cv_view_plan_new(ScopeHandle scope, Coord centre, uint radius, uint vertical, byte state, byte records, out ViewPlanHandle plan);
            [DllImport(Library, CallingConvention = C)] internal static extern Status cv_view_plan_channel(ViewPlanHandle plan, FieldHandle channel);
            [DllImport(Library, CallingConvention = C)] internal static extern Status cv_view_plan_watch_records(ViewPlanHandle plan);
            [DllImport(Library, CallingConvention = C)] internal static extern Status cv_view_plan_deltas(ViewPlanHandle plan, WirePartsHandle parts);
            [DllImport(Library, CallingConvention = C)] internal static extern Status cv_view_plan_distant(ViewPlanHandle plan, byte level, uint radius, uint vertical);
            [DllImport(Library, CallingConvention = C)] internal static extern void cv_view_plan_free(IntPtr plan);
            [DllImport(Library, CallingConvention = C)] internal static extern Status cv_view(StoreHandle store, ViewPlanHandle plan, out ViewHandle view);
            [DllImport(Library, CallingConvention = C)] internal static extern Status cv_view_move_to(ViewHandle view, Coord centre);
            [DllImport(Library, CallingConvention = C)] internal static extern Status cv_view_set_plan(ViewHandle view, ViewPlanHandle plan);
            [DllImport(Library, CallingConvention = C)] internal static extern Status cv_view_client_has(ViewHandle view, ref byte data, UIntPtr bytes);
            [DllImport(Library, CallingConvention = C)] internal static extern ulong cv_view_id(ViewHandle view);
            [DllImport(Library, CallingConvention = C)] internal static extern Status cv_views_holding(StoreHandle store, ScopeHandle scope, Coord at, ref byte ids, UIntPtr bytes, out UIntPtr count);
            [DllImport(Library, CallingConvention = C)] internal static extern Status cv_view_poll(ViewHandle view, out ViewEvent @event);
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
            [DllImport(Library, CallingConvention = C)] internal static extern ulong cv_wire_chunk_tag(WireChunkHandle chunk);
            [DllImport(Library, CallingConvention = C)] internal static extern Bytes cv_wire_chunk_lod(WireChunkHandle chunk, uint level);
            [DllImport(Library, CallingConvention = C)] internal static extern ChunkUpdateHandle cv_wire_chunk_update(WireChunkHandle chunk);
            [DllImport(Library, CallingConvention = C)] internal static extern void cv_wire_chunk_free(IntPtr chunk);
            [DllImport(Library, CallingConvention = C)] internal static extern ulong cv_tx_revision(TransactionHandle tx);
            [DllImport(Library, CallingConvention = C)] internal static extern Status cv_tx_chunk(TransactionHandle tx, ScopeHandle scope, Coord at, out ChunkHandle chunk);
            [DllImport(Library, CallingConvention = C)] internal static extern Status cv_tx_require(TransactionHandle tx, ScopeHandle scope, Coord at, ulong revision);
            [DllImport(Library, CallingConvention = C)] internal static extern Status cv_tx_set_voxel(TransactionHandle tx, ScopeHandle scope, long x, long y, long z, ref NativeVoxel voxel);
            [DllImport(Library, CallingConvention = C)] internal static extern Status cv_tx_set_override(TransactionHandle tx, ScopeHandle scope, Coord at, short x, short y, short z, ref NativeVoxel voxel);
            [DllImport(Library, CallingConvention = C)] internal static extern Status cv_tx_set_override(TransactionHandle tx, ScopeHandle scope, Coord at, short x, short y, short z, IntPtr voxel);
            [DllImport(Library, CallingConvention = C)] internal static extern Status cv_tx_set_chunk_state(TransactionHandle tx, ScopeHandle scope, Coord at, Bytes state);
            [DllImport(Library, CallingConvention = C)] internal static extern Status cv_tx_set_lod(TransactionHandle tx, ScopeHandle scope, Coord at, uint level, ulong builtFrom, Bytes data);
            [DllImport(Library, CallingConvention = C)] internal static extern Status cv_tx_delete_chunk(TransactionHandle tx, ScopeHandle scope, Coord at);
            [DllImport(Library, CallingConvention = C)] internal static extern Status cv_tx_pin_history(TransactionHandle tx, byte[] name, ulong revision);
            [DllImport(Library, CallingConvention = C)] internal static extern Status cv_tx_host_grid(TransactionHandle tx, ScopeHandle host, byte[] key);
            [DllImport(Library, CallingConvention = C)] internal static extern Status cv_tx_set_sealed(TransactionHandle tx, ScopeHandle scope, byte @sealed);
            [DllImport(Library, CallingConvention = C)] internal static extern Status cv_tx_fork(TransactionHandle tx, ScopeHandle @sealed, byte[] key, out ScopeHandle instance);
            [DllImport(Library, CallingConvention = C)] internal static extern Status cv_tx_fork_with_records(TransactionHandle tx, ScopeHandle @sealed, byte[] key, byte[] suffix, out ScopeHandle instance);
            [DllImport(Library, CallingConvention = C)] internal static extern Bytes cv_buffer_bytes(BufferHandle buffer);
            [DllImport(Library, CallingConvention = C)] internal static extern void cv_buffer_free(IntPtr buffer);
            [DllImport(Library, CallingConvention = C)] internal static extern Status cv_read_box(StoreHandle store, FieldHandle field, ref VoxelBox voxels, ref byte values, UIntPtr bytes, Visitor visit, IntPtr user);
            [DllImport(Library, CallingConvention = C)] internal static extern Status cv_try_read_box(StoreHandle store, FieldHandle field, ref VoxelBox voxels, ref byte values, UIntPtr bytes, Visitor visit, IntPtr user, out byte isLoaded);
            [DllImport(Library, CallingConvention = C)] internal static extern Status cv_snapshot_read_box(SnapshotHandle snapshot, FieldHandle field, ref VoxelBox voxels, ref byte values, UIntPtr bytes, Visitor visit, IntPtr user);
            [DllImport(Library, CallingConvention = C)] internal static extern Status cv_tx_read_box(TransactionHandle tx, FieldHandle field, ref VoxelBox voxels, ref byte values, UIntPtr bytes, Visitor visit, IntPtr user);
            [DllImport(Library, CallingConvention = C)] internal static extern Status cv_tx_fill(TransactionHandle tx, FieldHandle field, ref Brush brush, uint value, out ulong changed);
            [DllImport(Library, CallingConvention = C)] internal static extern Status cv_tx_replace(TransactionHandle tx, FieldHandle field, ref Brush brush, ref byte from, UIntPtr bytes, uint to, out ulong changed);
            [DllImport(Library, CallingConvention = C)] internal static extern Status cv_tx_write_box(TransactionHandle tx, FieldHandle field, ref Brush brush, ref byte values, UIntPtr bytes, byte leaveKind, ref byte leave, UIntPtr leaveBytes, out ulong changed);
            [DllImport(Library, CallingConvention = C)] internal static extern Status cv_tx_declare_channel(TransactionHandle tx, ScopeHandle scope, byte[] name, byte bits, byte isDerived, uint defaultValue, out FieldHandle channel);
            [DllImport(Library, CallingConvention = C)] internal static extern Status cv_snapshot_channel(SnapshotHandle snapshot, ScopeHandle scope, byte[] name, byte bits, out FieldHandle channel);
            [DllImport(Library, CallingConvention = C)] internal static extern Status cv_snapshot_channels(SnapshotHandle snapshot, ScopeHandle scope, Visitor visit, IntPtr user);
            [DllImport(Library, CallingConvention = C)] internal static extern Status cv_tx_put_channel(TransactionHandle tx, FieldHandle channel, Coord at, ref byte values, UIntPtr bytes);
            [DllImport(Library, CallingConvention = C)] internal static extern Status cv_channel_page(StoreHandle store, FieldHandle channel, Coord at, out ChannelPageHandle page);
            [DllImport(Library, CallingConvention = C)] internal static extern Bytes cv_channel_page_values(ChannelPageHandle page);
            [DllImport(Library, CallingConvention = C)] internal static extern void cv_channel_page_free(IntPtr page);
            [DllImport(Library, CallingConvention = C)] internal static extern Status cv_prefetch_channel(StoreHandle store, FieldHandle channel, Coord corner, Coord opposite, out PrefetchHandle prefetch);
            [DllImport(Library, CallingConvention = C)] internal static extern Status cv_cursor(StoreHandle store, ScopeHandle scope, out CursorHandle cursor);
            [DllImport(Library, CallingConvention = C)] internal static extern Status cv_cursor_set_solid(CursorHandle cursor, ref byte types, UIntPtr bytes, byte isSolid);
            [DllImport(Library, CallingConvention = C)] internal static extern Status cv_cursor_set_solid(CursorHandle cursor, ushort[] types, UIntPtr bytes, byte isSolid);
            [DllImport(Library, CallingConvention = C)] internal static extern Status cv_cursor_get(CursorHandle cursor, Point at, out Hit found);
            [DllImport(Library, CallingConvention = C)] internal static extern Status cv_cursor_ray(CursorHandle cursor, WorldPosition start, WorldPosition direction, double reach, out Hit found);
            [DllImport(Library, CallingConvention = C)] internal static extern Status cv_cursor_obstacle(CursorHandle cursor, WorldPosition corner, WorldPosition opposite, out Hit found);
            [DllImport(Library, CallingConvention = C)] internal static extern void cv_cursor_free(IntPtr cursor);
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
            [DllImport(Library, CallingConvention = C)] internal static extern Status cv_tx_put_page(TransactionHandle tx, ScopeHandle scope, Coord at, Bytes page);
            [DllImport(Library, CallingConvention = C)] internal static extern Status cv_tx_generate_page(TransactionHandle tx, ScopeHandle scope, Coord at, ref byte types, UIntPtr bytes, out byte isPut);
            [DllImport(Library, CallingConvention = C)] internal static extern Status cv_tx_fold(TransactionHandle tx, ScopeHandle scope, Coord at, out ulong moved);
            [DllImport(Library, CallingConvention = C)] internal static extern ChunkUpdateHandle cv_chunk_update_new();
            [DllImport(Library, CallingConvention = C)] internal static extern Status cv_chunk_update_types(ChunkUpdateHandle update, ref byte types, UIntPtr bytes, byte keepOverrides);
            [DllImport(Library, CallingConvention = C)] internal static extern Status cv_chunk_update_override(ChunkUpdateHandle update, short x, short y, short z, ref NativeVoxel voxel);
            [DllImport(Library, CallingConvention = C)] internal static extern Status cv_chunk_update_state(ChunkUpdateHandle update, Bytes state);
            [DllImport(Library, CallingConvention = C)] internal static extern Status cv_chunk_update_channel(ChunkUpdateHandle update, FieldHandle channel, ref byte values, UIntPtr bytes);
            [DllImport(Library, CallingConvention = C)] internal static extern void cv_chunk_update_free(IntPtr update);
            [DllImport(Library, CallingConvention = C)] internal static extern Status cv_tx_update_chunk(TransactionHandle tx, ScopeHandle scope, Coord at, ChunkUpdateHandle update);
            [DllImport(Library, CallingConvention = C)] internal static extern Status cv_tx_set_voxels(TransactionHandle tx, FieldHandle field, ref byte points, UIntPtr pointBytes, ref byte values, UIntPtr valueBytes);
            [DllImport(Library, CallingConvention = C)] internal static extern Status cv_tx_schedule_ticks(TransactionHandle tx, FieldHandle ticks, ref byte points, UIntPtr pointBytes, ref byte times, UIntPtr timeBytes);
            [DllImport(Library, CallingConvention = C)] internal static extern Status cv_tx_take_due_ticks(TransactionHandle tx, FieldHandle ticks, Coord corner, Coord opposite, uint now, ref byte points, UIntPtr bytes, out UIntPtr count);
        }
    }
}
