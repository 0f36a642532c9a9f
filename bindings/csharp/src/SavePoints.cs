using System;
using System.Collections.Generic;
using static ChunkVault.Interop;

namespace ChunkVault
{
    /// <summary>A moment of the whole store that has a name.</summary>
    public struct SavePoint
    {
        public string Name;
        public ulong Revision;
        /// <summary>UTC milliseconds.</summary>
        public long Time;
        /// <summary>The rows that changed between it and the next, if that was asked for.</summary>
        public ulong Bytes;
        public bool IsScheduled;
    }

    /// <summary>When a store makes save points by itself, and which of those it keeps. A new one makes none.</summary>
    public sealed class Schedule
    {
        internal readonly ScheduleHandle Handle = Native.cv_schedule_new();

        /// <summary>Also keeps the first save point of each of the last periods of that length that have one.</summary>
        public Schedule Keep(uint count, TimeSpan every)
        {
            lock (Handle) Check(Native.cv_schedule_keep(Handle, count, Milliseconds(every)));
            return this;
        }
    }

    /// <summary>What a restore did, or in a dry run would do.</summary>
    public sealed class Restored
    {
        public readonly ulong Chunks, Records, ChunksReplaced, RecordsReplaced;
        /// <summary>Its commits, to undo together.</summary>
        public readonly ulong[] Revisions;

        internal Restored(RestoredHandle handle)
        {
            using (handle)
            {
                NativeRestoredCounts counts;
                Check(Native.cv_restored_counts(handle, out counts));
                Chunks = counts.Chunks;
                Records = counts.Records;
                ChunksReplaced = counts.ChunksReplaced;
                RecordsReplaced = counts.RecordsReplaced;
                Revisions = counts.Revisions.ToArray();
            }
        }
    }

    public sealed partial class Store
    {
        /// <summary>Names the present moment, in one small commit. A name that is taken throws Conflict.</summary>
        public Commit CreateSavePoint(string name)
        {
            CommitHandle commit;
            CheckCommitting(Native.cv_create_save_point(handle, Text(name), out commit));
            return new Commit(commit);
        }

        public void DropSavePoint(string name) => CheckCommitting(Native.cv_drop_save_point(handle, Text(name)));

        /// <summary>Makes save points and thins them out while the store is open. By default hourly for a day, and daily for a month.</summary>
        public void ScheduleSavePoints(Schedule schedule = null)
        {
            var native = schedule?.Handle ?? None<ScheduleHandle>.Handle;
            lock (native) Check(Native.cv_schedule_save_points(handle, native));
        }

        /// <summary>Puts a scope back as a save point or a backup has it. It can be undone.</summary>
        public Restored RestoreScope(Snapshot source, string scopeKey, Intent intent = default(Intent), bool dryRun = false, Job job = null) =>
            Restore(source, scopeKey, false, default(Coord), default(Coord), intent, dryRun, job);

        /// <summary>The same for a box of chunks with their records.</summary>
        public Restored RestoreScope(Snapshot source, string scopeKey, Coord corner, Coord opposite, Intent intent = default(Intent), bool dryRun = false, Job job = null) =>
            Restore(source, scopeKey, true, corner, opposite, intent, dryRun, job);

        /// <summary>Puts one record back with all that it carried, in one commit.</summary>
        public Restored RestoreRecord(Snapshot source, string key, Intent intent = default(Intent), bool dryRun = false)
        {
            using (var pins = new Pins())
            {
                var native = pins.Of(intent);
                RestoredHandle restored;
                CheckCommitting(Native.cv_restore_record(NotNull(source, nameof(source)).Handle, handle, Text(key), ref native, Flag(dryRun), out restored));
                return new Restored(restored);
            }
        }

        Restored Restore(Snapshot source, string scopeKey, bool hasBox, Coord corner, Coord opposite, Intent intent, bool dryRun, Job job)
        {
            using (var pins = new Pins())
            {
                var native = pins.Of(intent);
                RestoredHandle restored;
                CheckCommitting(Native.cv_restore_scope(NotNull(source, nameof(source)).Handle, handle, Text(scopeKey), Flag(hasBox), corner, opposite,
                    ref native, Flag(dryRun), Job.HandleOf(job), out restored));
                return new Restored(restored);
            }
        }
    }

    public sealed partial class Snapshot
    {
        /// <summary>The save points, oldest first. With their bytes it reads all that they keep.</summary>
        public List<SavePoint> SavePoints(bool withBytes = false, Job job = null) => Collect(
            (NativeSavePoint point) => new SavePoint
            {
                Name = point.Name.ToText(), Revision = point.Revision, Time = point.Time, Bytes = point.Bytes, IsScheduled = point.IsScheduled != 0,
            },
            user => Native.cv_snapshot_save_points(Handle, Flag(withBytes), Job.HandleOf(job), Visit, user));

        /// <summary>The store as it was at a save point.</summary>
        public Snapshot AsOf(string name)
        {
            SnapshotHandle then;
            Check(Native.cv_snapshot_as_of(Handle, Text(name), out then));
            return new Snapshot(then);
        }

        /// <summary>The scope with this key, which may have been dropped since, or null.</summary>
        public Scope FindScope(string key)
        {
            ScopeHandle scope;
            Check(Native.cv_snapshot_find_scope(Handle, Text(key), out scope));
            return scope.IsInvalid ? null : new Scope(scope);
        }

        /// <summary>Writes a verified copy to a new file, which is itself a store.</summary>
        public void Backup(string path, bool dense = false, Job job = null) =>
            Check(Native.cv_snapshot_backup(Handle, Text(path), Flag(dense), Job.HandleOf(job)));
    }
}
