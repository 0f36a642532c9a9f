using System;
using System.Runtime.ExceptionServices;
using System.Runtime.InteropServices;
using static ChunkVault.Interop;

namespace ChunkVault
{
    public sealed partial class Store
    {
        /// <summary>
        /// As the other Write, for a game's tick: with a lambda that captures nothing, it makes no garbage.
        /// Returns the commit's revision, or 0 if nothing changed. Counters.DurableRevision tells when it is saved.
        /// </summary>
        public ulong Write<TState>(TState state, Action<Transaction, TState> work, Intent intent = default(Intent), bool wait = true)
        {
            // It is taken out while in use, since the work may write to another store.
            var call = ReusedWrite<TState>.Idle ?? new ReusedWrite<TState>();
            ReusedWrite<TState>.Idle = null;
            call.State = state;
            call.Work = NotNull(work, nameof(work));
            try { return call.Commit(handle, intent, wait); }
            finally
            {
                call.State = default(TState);
                call.Work = null;
                ReusedWrite<TState>.Idle = call;
            }
        }
    }

    /// <summary>All that a write needs on the heap, kept by each thread for its next one.</summary>
    internal abstract class ReusedWrite
    {
        static readonly Native.Work Enter = OnWork;
        readonly Transaction tx = new Transaction();
        byte[] cause = new byte[64];
        ExceptionDispatchInfo thrown;

        protected abstract void Run(Transaction tx);

        public ulong Commit(StoreHandle store, Intent intent, bool wait)
        {
            if (intent.Cause != null) Encode(intent.Cause, ref cause);
            GCHandle self = GCHandle.Alloc(this), pin = GCHandle.Alloc(cause, GCHandleType.Pinned);
            var commit = IntPtr.Zero;
            try
            {
                var native = NativeIntent.Of(intent, intent.Cause == null ? IntPtr.Zero : pin.AddrOfPinnedObject());
                var status = Native.cv_write(store, ref native, Flag(wait), Enter, GCHandle.ToIntPtr(self), out commit);
                thrown?.Throw();
                Check(status);
                return Native.cv_commit_changed(commit) != 0 ? Native.cv_commit_revision(commit) : 0;
            }
            finally
            {
                thrown = null;
                Native.cv_commit_free(commit);
                pin.Free();
                self.Free();
            }
        }

        [MonoPInvokeCallback(typeof(Native.Work))]
        static Status OnWork(IntPtr user, IntPtr lent)
        {
            var call = (ReusedWrite)GCHandle.FromIntPtr(user).Target;
            call.tx.Lent = lent;
            try { call.Run(call.tx); return Status.Ok; }
            catch (Exception failure) { call.thrown = ExceptionDispatchInfo.Capture(failure); return Status.Aborted; }
            finally { call.tx.Lent = IntPtr.Zero; }
        }
    }

    internal sealed class ReusedWrite<TState> : ReusedWrite
    {
        [ThreadStatic] public static ReusedWrite<TState> Idle;
        public TState State;
        public Action<Transaction, TState> Work;

        protected override void Run(Transaction tx) => Work(tx, State);
    }
}
