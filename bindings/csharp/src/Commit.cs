using System;
using System.Collections.Generic;
using System.Threading.Tasks;
using static ChunkVault.Interop;

namespace ChunkVault
{
    /// <summary>The receipt of a transaction. The commit is saved whatever becomes of it.</summary>
    public sealed class Commit : IDisposable
    {
        readonly CommitHandle handle;

        internal Commit(CommitHandle handle) { this.handle = handle; Revision = Native.cv_commit_revision(handle); }

        public ulong Revision { get; }

        /// <summary>If the transaction changed nothing, Revision is 0, and undoing that does nothing.</summary>
        public bool Changed => Native.cv_commit_changed(handle) != 0;

        /// <summary>The cells that its brushes left out.</summary>
        public List<Skipped> Skipped() => ChunkVault.Skipped.All(user => Native.cv_commit_skipped(handle, Visit, user));

        /// <summary>Neither waits nor hurries the save. Throws while saving is failing.</summary>
        public bool IsDurable => WaitDurable(TimeSpan.Zero);

        /// <summary>Waits until the commit would survive a power cut. Throws if an attempt to save it fails.</summary>
        public void WaitDurable() => Check(Native.cv_commit_wait_durable(handle, ulong.MaxValue));

        /// <summary>Returns false if the time runs out.</summary>
        public bool WaitDurable(TimeSpan timeout)
        {
            var status = Native.cv_commit_wait_durable(handle, Milliseconds(timeout));
            if (status != Status.TimedOut) Check(status);
            return status == Status.Ok;
        }

        /// <summary>Ends as WaitDurable would, but does not hurry the save. Its continuations never run on a thread of the store's.</summary>
        public Task WhenDurable() => DurableWaits.For(handle);

        /// <summary>Whether it is in the bucket. Neither waits nor hurries. Throws while replication is failing.</summary>
        public bool IsReplicated => WaitReplicated(TimeSpan.Zero);

        /// <summary>Waits until every recovery and take-over would have the commit. Throws if an attempt to send it fails.</summary>
        public void WaitReplicated() => Check(Native.cv_commit_wait_replicated(handle, ulong.MaxValue));

        /// <summary>Returns false if the time runs out.</summary>
        public bool WaitReplicated(TimeSpan timeout)
        {
            var status = Native.cv_commit_wait_replicated(handle, Milliseconds(timeout));
            if (status != Status.TimedOut) Check(status);
            return status == Status.Ok;
        }

        public void Dispose() => handle.Dispose();
    }
}
