using System;
using System.Collections.Generic;
using System.Runtime.InteropServices;
using System.Threading;
using static ChunkVault.Interop;

namespace ChunkVault
{
    public sealed partial class Store
    {
        /// <summary>Each thread keeps the object of its last Write for its next, so that a tick makes no garbage.</summary>
        [ThreadStatic] static Transaction idle;

        /// <summary>
        /// Starts a transaction for a using block. Unless Commit is called before it is disposed of, nothing changes.
        /// Other transactions wait for it. With a timeout, it throws Busy once it has waited that long itself.
        /// </summary>
        public Transaction Begin(Intent intent = default(Intent), TimeSpan? timeout = null)
        {
            var tx = new Transaction(isEndedByHost: true);
            try
            {
                tx.Begin(handle, intent, Milliseconds(timeout ?? Timeout.InfiniteTimeSpan));
                return tx;
            }
            catch
            {
                tx.Dispose();
                throw;
            }
        }

        /// <summary>
        /// Runs a transaction. An exception undoes it and is thrown on. The commit is visible when this
        /// returns, and is saved in the background. Without wait, it throws Busy rather than wait.
        /// </summary>
        public Commit Write(Action<Transaction> work, Intent intent = default(Intent), bool wait = true)
        {
            var commit = IntPtr.Zero;
            Commit receipt = null;
            try { Transact(NotNull(work, nameof(work)), (tx, run) => run(tx), intent, wait, ref commit); }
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
                Transact(state, NotNull(work, nameof(work)), intent, wait, ref commit);
                return Native.cv_commit_revision(commit);
            }
            finally { Native.cv_commit_free(commit); }
        }

        /// <summary>The caller frees the commit.</summary>
        void Transact<TState>(TState state, Action<Transaction, TState> work, Intent intent, bool wait, ref IntPtr commit)
        {
            // It is taken out while in use, since the work may write to another store.
            var tx = idle ?? new Transaction(isEndedByHost: false);
            idle = null;
            var abort = LaterAbort.FromNow();
            try
            {
                try
                {
                    tx.Begin(handle, intent, wait ? ulong.MaxValue : 0);
                    work(tx, state);
                    abort.LetStrike();
                    abort.GiveUpIfRequested();
                    tx.Publish(ref commit);
                }
                finally
                {
                    tx.End();
                    idle = tx;
                }
            }
            // Without a catch, the host's filters and its handler of unhandled exceptions would run before
            // the finally block, and find the store locked.
            catch { throw; }
        }
    }

    // How a transaction begins and ends. Thread.Abort is put off in a finally block, so the steps that it
    // must not part stand in one. No such block holds another, since Mono lets it strike when the inner one ends.
    public sealed partial class Transaction : IDisposable
    {
        [ThreadStatic] static byte[] cause;
        readonly Thread owner = Thread.CurrentThread;
        readonly bool isEndedByHost;
        readonly TransactionHandle handle;
        /// <summary>The records to put back if it does not commit.</summary>
        readonly List<Record> saved = new List<Record>();
        /// <summary>Keeps the collector from closing the store meanwhile.</summary>
        StoreHandle keptOpen;
        /// <summary>Null but for a step of WriteInSteps.</summary>
        Shelter shelter;

        internal Transaction(bool isEndedByHost)
        {
            this.isEndedByHost = isEndedByHost;
            handle = new TransactionHandle(isEndedByHost);
        }

        TransactionHandle Tx
        {
            get
            {
                if (Thread.CurrentThread != owner) throw new InvalidOperationException("a transaction can be used only on the thread that began it");
                if (handle.IsInvalid || handle.IsClosed) throw new InvalidOperationException("the transaction has ended");
                shelter?.GiveUpIfAborted();
                return handle;
            }
        }

        /// <summary>
        /// Ends a transaction from Store.Begin, even if it throws. The commit is visible when this returns, and
        /// is saved in the background.
        /// </summary>
        public Commit Commit()
        {
            if (!isEndedByHost) throw new InvalidOperationException("this transaction commits when its lambda returns");
            var commit = IntPtr.Zero;
            Commit receipt = null;
            try { Publish(ref commit); }
            finally
            {
                if (commit != IntPtr.Zero) receipt = new Commit(new CommitHandle(commit));
                if (Thread.CurrentThread == owner) End();
            }
            return receipt;
        }

        /// <summary>Abandons a transaction from Store.Begin, unless it has committed. Any thread may call it. In a lambda it does nothing.</summary>
        public void Dispose()
        {
            try { }
            finally { if (isEndedByHost) End(); }
        }

        internal void Begin(StoreHandle store, Intent intent, ulong timeoutMs)
        {
            keptOpen = store;
            if (intent.Cause != null) Encode(intent.Cause, ref cause);
            var pin = intent.Cause == null ? default(GCHandle) : GCHandle.Alloc(cause, GCHandleType.Pinned);
            try
            {
                var native = NativeIntent.Of(intent, pin.IsAllocated ? pin.AddrOfPinnedObject() : IntPtr.Zero);
                Status status;
                try { }
                finally
                {
                    IntPtr begun;
                    status = Native.cv_begin(store, ref native, timeoutMs, out begun);
                    if (status == Status.Ok) handle.Hold(begun);
                }
                Check(status);
            }
            finally { if (pin.IsAllocated) pin.Free(); }
        }

        /// <summary>The caller frees the commit, and calls End.</summary>
        internal void Publish(ref IntPtr commit)
        {
            var tx = Tx;
            Status status;
            try { }
            finally
            {
                status = Native.cv_tx_commit(tx, out commit);
                if (status == Status.Ok) SettleRecords(hasCommitted: true);
            }
            CheckCommitting(status);
        }

        /// <summary>Frees the native transaction, which abandons it unless it has committed.</summary>
        internal void End()
        {
            if (isEndedByHost) handle.Dispose();
            else handle.FreeForReuse();
            GC.KeepAlive(keptOpen);
            keptOpen = null;
            SettleRecords(hasCommitted: false);
        }

        /// <summary>Runs the host's work on a transaction that the library lends. It never throws: the shelter keeps that for later.</summary>
        internal Status RunLent(IntPtr lent, Shelter around, Action work)
        {
            handle.Hold(lent);
            shelter = around;
            try { return around.RunHostCode(work); }
            finally { handle.Hold(IntPtr.Zero); }
        }

        /// <summary>For when the native transaction has ended, and so has taken back the saves that did not commit.</summary>
        internal void SettleRecords(bool hasCommitted)
        {
            // An abort inside the list's Add leaves a null, for a record that was not saved yet.
            if (!hasCommitted) foreach (var record in saved) record?.FollowUndoneSave();
            saved.Clear();
        }
    }
}
