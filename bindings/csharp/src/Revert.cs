using System;
using System.Collections.Generic;
using static ChunkVault.Interop;

namespace ChunkVault
{
    /// <summary>How a rollback or an undo goes.</summary>
    [Flags]
    public enum RevertFlags : uint
    {
        None = 0,
        /// <summary>Only reports what would be done.</summary>
        DryRun = 1,
        /// <summary>If anything has changed since, changes nothing and throws Conflict. The default of an undo.</summary>
        Refuse = 2,
        /// <summary>Leaves what has changed since. The default of a rollback.</summary>
        Skip = 4,
        /// <summary>Overwrites what has changed since.</summary>
        Force = 8,
        /// <summary>Leaves records and settings. The default of a rollback.</summary>
        VoxelsOnly = 16,
        /// <summary>Puts back records too. The default of an undo.</summary>
        WithRecords = 32,
        /// <summary>Overwrites only what unrecorded commits have changed since, such as water.</summary>
        ForceUnrecorded = 64,
    }

    public enum ConflictKind : byte { Voxel, ChunkState, Record, Setting, Scope, Channel }

    /// <summary>Something that no longer has the value which the commit at Revision gave it.</summary>
    public struct Conflict
    {
        public ConflictKind Kind;
        public ulong Revision;
        public string ScopeKey;
        /// <summary>A record's key, or a channel's name.</summary>
        public string Name;
        /// <summary>A voxel's world coordinate, or for ChunkState the chunk's.</summary>
        public Point At;
    }

    /// <summary>What a rollback or an undo did, or in a dry run would do.</summary>
    public sealed class Reversal
    {
        public readonly ulong Reverted, ConflictCount, Forced, RecordsLeftCount, PurgedCommits;
        /// <summary>The commits that it made. Undoing them is a redo.</summary>
        public readonly ulong[] Revisions;
        /// <summary>The last of them, to wait until all is durable. Null if it made none.</summary>
        public readonly Commit Commit;
        /// <summary>The first 10,000.</summary>
        public readonly List<Conflict> Conflicts;
        /// <summary>The keys of the first 10,000 records that the commits changed, and that were not asked to be put back.</summary>
        public readonly List<string> RecordsLeft;
        public readonly bool ReachesPastJournal;

        internal Reversal(ReversalHandle handle)
        {
            using (handle)
            {
                NativeReversalFields fields;
                Check(Native.cv_reversal_fields(handle, out fields));
                Reverted = fields.Reverted;
                ConflictCount = fields.ConflictCount;
                Forced = fields.Forced;
                RecordsLeftCount = fields.RecordsLeftCount;
                RecordsLeft = Collect((Bytes key) => key.ToText(), user => Native.cv_reversal_records_left(handle, Visit, user));
                PurgedCommits = fields.PurgedCommits;
                Revisions = fields.Revisions.ToArray();
                var last = Native.cv_reversal_commit(handle);
                Commit = last.IsInvalid ? null : new Commit(last);
                ReachesPastJournal = fields.ReachesPastJournal != 0;
                Conflicts = Collect(
                    (NativeConflict lent) => new Conflict { Kind = (ConflictKind)lent.Kind, Revision = lent.Revision, ScopeKey = lent.ScopeKey.ToText(), Name = lent.Name.ToText(), At = lent.At },
                    user => Native.cv_reversal_conflicts(handle, Visit, user));
            }
        }
    }

    public sealed partial class Store
    {
        /// <summary>Puts back what the matching edits changed. What has changed since is left, and reported.</summary>
        public Reversal Rollback(HistoryFilter filter, RevertFlags flags = RevertFlags.None, Intent intent = default(Intent), Job job = null)
        {
            using (var pins = new Pins())
            using (var matching = HistoryFilter.Open(filter))
            {
                var native = pins.Of(intent);
                ReversalHandle reversal;
                var status = Native.cv_revert_rollback(handle, matching, (uint)flags, ref native, Job.HandleOf(job), out reversal);
                return Report(status, reversal);
            }
        }

        /// <summary>
        /// Puts back all that some commits changed. If any of it has changed since, by default it changes nothing
        /// and throws Conflict, with the report as the exception's Reversal.
        /// </summary>
        public Reversal Undo(ulong[] revisions, RevertFlags flags = RevertFlags.None, Intent intent = default(Intent), Job job = null)
        {
            using (var pins = new Pins())
            {
                var native = pins.Of(intent);
                ReversalHandle reversal;
                var status = Native.cv_undo(handle, pins.Of(NotNull(revisions, nameof(revisions))), (uint)flags, ref native, Job.HandleOf(job), out reversal);
                return Report(status, reversal);
            }
        }

        static Reversal Report(Status status, ReversalHandle reversal)
        {
            var failure = Failure(status);
            ProgramEnd.SaveIfBegun();
            var report = reversal.IsInvalid ? null : new Reversal(reversal);
            if (failure == null) return report;
            failure.Reversal = report;
            throw failure;
        }
    }
}
