using System;
using System.Runtime.InteropServices;
using System.Threading.Tasks;
using static ChunkVault.Interop;

namespace ChunkVault
{
    /// <summary>The receipt of a transaction. The commit is saved whatever becomes of it.</summary>
    public sealed class Commit : IDisposable
    {
        static readonly Native.DurableCallback Settle = OnDurable;
        readonly CommitHandle handle;

        internal Commit(CommitHandle handle) { this.handle = handle; Revision = Native.cv_commit_revision(handle); }

        public ulong Revision { get; }

        /// <summary>If the transaction changed nothing, Revision is an earlier commit's.</summary>
        public bool Changed => Native.cv_commit_changed(handle) != 0;

        /// <summary>Does not wait. Throws while saving is failing.</summary>
        public bool IsDurable => WaitDurable(TimeSpan.Zero);

        /// <summary>Waits until the commit would survive a power cut. Throws if an attempt to save it fails.</summary>
        public void WaitDurable() => Check(Native.cv_commit_wait_durable(handle, ulong.MaxValue));

        /// <summary>Returns false if the time runs out.</summary>
        public bool WaitDurable(TimeSpan timeout)
        {
            var status = Native.cv_commit_wait_durable(handle, (ulong)Math.Max(0, timeout.TotalMilliseconds));
            if (status != Status.TimedOut) Check(status);
            return status == Status.Ok;
        }

        /// <summary>Ends as WaitDurable would. Its continuations never run on a thread of the store's.</summary>
        public Task WhenDurable()
        {
            var done = new TaskCompletionSource<bool>(TaskCreationOptions.RunContinuationsAsynchronously);
            var user = GCHandle.Alloc(done);
            try { Check(Native.cv_commit_on_durable(handle, Settle, GCHandle.ToIntPtr(user))); }
            catch { user.Free(); throw; }
            return done.Task;
        }

        public void Dispose() => handle.Dispose();

        [MonoPInvokeCallback(typeof(Native.DurableCallback))]
        static void OnDurable(IntPtr user, Status status)
        {
            var pin = GCHandle.FromIntPtr(user);
            var done = (TaskCompletionSource<bool>)pin.Target;
            pin.Free();
            if (status == Status.Ok) done.SetResult(true); else done.SetException(Failure(status));
        }
    }
}
