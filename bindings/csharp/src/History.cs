using System;
using System.Collections.Generic;
using System.Runtime.InteropServices;
using static ChunkVault.Interop;

namespace ChunkVault
{
    /// <summary>Which edits a query, a rollback or a purge is about. Each field that is not null narrows it.</summary>
    public sealed class HistoryFilter
    {
        public ulong? Actor;
        public ulong[] Actors, ExceptActors;
        /// <summary>Voxels that had or got one of these.</summary>
        public ushort[] Types;
        public string Cause;
        /// <summary>UTC milliseconds, both included.</summary>
        public long? Since, Until;
        public Scope Scope;
        /// <summary>Needs a Scope.</summary>
        public VoxelBox? Voxels;
        /// <summary>A sphere. It needs a Scope.</summary>
        public Point? Centre;
        public uint Radius;

        internal static HistoryFilterHandle Open(HistoryFilter filter)
        {
            var handle = Native.cv_filter_new();
            NotNull(filter, nameof(filter)).Narrow(handle);
            return handle;
        }

        void Narrow(HistoryFilterHandle handle)
        {
            var voxels = Voxels.GetValueOrDefault();
            if (Actor != null) Check(Native.cv_filter_actor(handle, Actor.Value));
            if (Actors != null) Check(Native.cv_filter_actors(handle, Actors, (UIntPtr)(8L * Actors.Length), 0));
            if (ExceptActors != null) Check(Native.cv_filter_actors(handle, ExceptActors, (UIntPtr)(8L * ExceptActors.Length), 1));
            if (Types != null) Check(Native.cv_filter_types(handle, Types, (UIntPtr)(2L * Types.Length)));
            if (Cause != null) Check(Native.cv_filter_cause(handle, Text(Cause)));
            if (Since != null) Check(Native.cv_filter_since(handle, Since.Value));
            if (Until != null) Check(Native.cv_filter_until(handle, Until.Value));
            if (Scope != null) Check(Native.cv_filter_scope(handle, Scope.Handle));
            if (Voxels != null) Check(Native.cv_filter_voxels(handle, Of(Scope), ref voxels));
            if (Centre != null) Check(Native.cv_filter_sphere(handle, Of(Scope), Centre.Value, Radius));
        }
    }

    /// <summary>Who made a commit, when and why. The time is in UTC milliseconds.</summary>
    public struct CommitInfo
    {
        public ulong Revision;
        public long Time;
        public ulong? Actor;
        public string Cause;
    }

    /// <summary>A change of one voxel, or if Channel is not null, of its value in the channel with that name.</summary>
    public sealed class Edit
    {
        public CommitInfo Commit;
        public string ScopeKey, Channel;
        public Point At;
        public Voxel? Before, After;
        public uint ChannelBefore, ChannelAfter;
    }

    /// <summary>A change of one record.</summary>
    public sealed class RecordEdit
    {
        public CommitInfo Commit;
        public string Key;
        /// <summary>Null if the commit created it.</summary>
        public Record Before;
        /// <summary>The scope or hosted grid that it was in, or else was created in.</summary>
        public string ScopeKey;
        public Coord? Chunk;
        public bool Deleted;
    }

    /// <summary>The bounds past which the oldest commits leave the journal. Null is no bound.</summary>
    public struct Retention
    {
        public TimeSpan? MaxAge;
        public ulong? MaxBytes;
    }

    public sealed partial class Snapshot
    {
        /// <summary>The next edits that match, newest first. The cursor starts as null, and is moved on.</summary>
        public List<Edit> History(HistoryFilter filter, ref string cursor, int limit = 1000) =>
            PageOf(Native.cv_snapshot_history, lent => Marshal.PtrToStructure<NativeEdit>(lent).Copy(), filter, ref cursor, limit);

        /// <summary>As History, for the changes of records. A place matches where one was and where it went.</summary>
        public List<RecordEdit> RecordHistory(HistoryFilter filter, ref string cursor, int limit = 1000) =>
            PageOf(Native.cv_snapshot_record_history, lent => Marshal.PtrToStructure<NativeRecordEdit>(lent).Copy(), filter, ref cursor, limit);

        /// <summary>As History, for the commits that can still be undone: an editor's undo list.</summary>
        public List<CommitInfo> Commits(HistoryFilter filter, ref string cursor, int limit = 1000) =>
            PageOf(Native.cv_snapshot_commits, lent => Marshal.PtrToStructure<NativeCommitInfo>(lent).Copy(), filter, ref cursor, limit);

        delegate Status Query(SnapshotHandle snapshot, HistoryFilterHandle filter, byte[] after, Native.Visitor visit, IntPtr user, out BufferHandle next);

        List<T> PageOf<T>(Query query, Func<IntPtr, T> copy, HistoryFilter filter, ref string cursor, int limit)
        {
            var after = Text(cursor);
            BufferHandle next = null;
            using (var native = HistoryFilter.Open(filter))
            {
                var items = Collect(copy, limit, user => query(Handle, native, after, Visit, user, out next));
                cursor = TakeText(next);
                return items;
            }
        }

        public string ActorName(ulong actor)
        {
            BufferHandle name;
            Check(Native.cv_snapshot_actor_name(Handle, actor, out name));
            return TakeText(name);
        }

        public ulong? FindActor(string name)
        {
            byte isFound;
            ulong actor;
            Check(Native.cv_snapshot_find_actor(Handle, Text(name), out isFound, out actor));
            return isFound != 0 ? actor : (ulong?)null;
        }

        /// <summary>The stored retention, and the size of the journal as it counts that.</summary>
        public Retention Retention(out ulong journalBytes)
        {
            NativeRetention stored;
            Check(Native.cv_snapshot_retention(Handle, out stored, out journalBytes));
            return new Retention
            {
                MaxAge = stored.MaxAgeMs > 0 && stored.MaxAgeMs < TimeSpan.MaxValue.TotalMilliseconds ? TimeSpan.FromMilliseconds((double)stored.MaxAgeMs) : (TimeSpan?)null,
                MaxBytes = stored.MaxBytes > 0 ? stored.MaxBytes : (ulong?)null,
            };
        }
    }

    public sealed partial class Transaction
    {
        /// <summary>Gives an actor a name or a UUID that no other has, or with null removes it.</summary>
        public void NameActor(ulong actor, string name) => Check(Native.cv_tx_name_actor(Tx, actor, Text(name)));

        /// <summary>Stores a retention, which is applied in the background.</summary>
        public void SetRetention(Retention retention) => Check(Native.cv_tx_set_retention(Tx, new NativeRetention
        {
            MaxAgeMs = retention.MaxAge == null ? 0 : Math.Max(1, Milliseconds(retention.MaxAge.Value)),
            MaxBytes = retention.MaxBytes == null ? 0 : Math.Max(1, retention.MaxBytes.Value),
        }));
    }

    public sealed partial class Store
    {
        /// <summary>Strips the values from the commits that match by actor, cause and time. Returns how many.</summary>
        public ulong Purge(HistoryFilter filter, bool dryRun = false, Job job = null)
        {
            ulong commits;
            using (var native = HistoryFilter.Open(filter)) CheckCommitting(Native.cv_purge(handle, native, Flag(dryRun), Job.HandleOf(job), out commits));
            return commits;
        }

        /// <summary>Forgets the fences of the records that were deleted before a time, as the store does by itself after a week. Returns how many.</summary>
        public ulong PurgeDeleteMarkers(long before, bool dryRun = false, Job job = null)
        {
            ulong markers;
            CheckCommitting(Native.cv_purge_delete_markers(handle, before, Flag(dryRun), Job.HandleOf(job), out markers));
            return markers;
        }
    }
}
