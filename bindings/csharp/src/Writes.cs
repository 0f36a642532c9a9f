using System;
using System.Runtime.InteropServices;
using static ChunkVault.Interop;

namespace ChunkVault
{
    public sealed partial class Store
    {
        /// <summary>
        /// Runs a transaction. An exception undoes it and is thrown on. The commit is visible when this
        /// returns, and is saved in the background. Without wait, it throws Busy rather than wait.
        /// </summary>
        public Commit Write(Action<Transaction> work, Intent intent = default(Intent), bool wait = true)
        {
            var commit = IntPtr.Zero;
            Commit receipt = null;
            try { ReusedWrite<Action<Transaction>>.Commit(handle, NotNull(work, nameof(work)), (tx, run) => run(tx), intent, wait, ref commit); }
            finally { if (commit != IntPtr.Zero) receipt = new Commit(new CommitHandle(commit)); }
            return receipt;
        }

        /// <summary>
        /// As the other Write, for a game's tick: with a lambda that captures nothing, it makes no garbage.
        /// Returns the commit's revision, or 0 if nothing changed. Counters.DurableRevision tells when it is saved.
        /// </summary>
        public ulong Write<TState>(TState state, Action<Transaction, TState> work, Intent intent = default(Intent), bool wait = true)
        {
            var commit = IntPtr.Zero;
            try
            {
                ReusedWrite<TState>.Commit(handle, state, NotNull(work, nameof(work)), intent, wait, ref commit);
                return Native.cv_commit_revision(commit);
            }
            finally { Native.cv_commit_free(commit); }
        }
    }

    /// <summary>All that a write needs on the heap, kept by each thread for its next one.</summary>
    internal abstract class ReusedWrite
    {
        static readonly Native.Work Enter = OnWork;
        protected readonly Shelter Shelter = new Shelter();
        protected readonly Transaction Tx = new Transaction();
        byte[] cause = new byte[64];

        protected abstract Status Run(IntPtr lent);

        protected void Commit(StoreHandle store, Intent intent, bool wait, ref IntPtr commit)
        {
            if (intent.Cause != null) Encode(intent.Cause, ref cause);
            Status status;
            Shelter.Enter();
            try { }
            finally
            {
                GCHandle self = GCHandle.Alloc(this), pin = GCHandle.Alloc(cause, GCHandleType.Pinned);
                var native = NativeIntent.Of(intent, intent.Cause == null ? IntPtr.Zero : pin.AddrOfPinnedObject());
                try { status = Native.cv_write(store, ref native, Flag(wait), Enter, GCHandle.ToIntPtr(self), out commit); }
                finally { pin.Free(); self.Free(); }
                Tx.SettleRecords(status == Status.Ok);
            }
            Shelter.Leave();
            CheckCommitting(status);
        }

        [MonoPInvokeCallback(typeof(Native.Work))]
        static Status OnWork(IntPtr user, IntPtr lent) => ((ReusedWrite)GCHandle.FromIntPtr(user).Target).Run(lent);
    }

    internal sealed class ReusedWrite<TState> : ReusedWrite
    {
        [ThreadStatic] static ReusedWrite<TState> idle;
        TState state;
        Action<Transaction, TState> work;

        /// <summary>The caller frees the commit.</summary>
        public static void Commit(StoreHandle store, TState state, Action<Transaction, TState> work, Intent intent, bool wait, ref IntPtr commit)
        {
            // It is taken out while in use, since the work may write to another store.
            var call = idle ?? new ReusedWrite<TState>();
            idle = null;
            call.state = state;
            call.work = work;
            try { call.Commit(store, intent, wait, ref commit); }
            finally
            {
                call.state = default(TState);
                call.work = null;
                idle?.Shelter.Retire();
                idle = call;
            }
        }

        protected override Status Run(IntPtr lent) => Tx.Run(lent, Shelter, state, work);
    }
}
