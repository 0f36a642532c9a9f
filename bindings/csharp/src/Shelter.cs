using System;
using System.Collections.Generic;
using System.Runtime.ExceptionServices;
using System.Runtime.InteropServices;
using System.Threading;

namespace ChunkVault
{
    /// <summary>
    /// Keeps exceptions from passing through the library while it has called back. Mono would skip the
    /// library's frames, and what they hold, such as the store's lock, would stay held for good.
    ///
    /// Catching is enough for all but Thread.Abort, which Unity uses for a reload. That can strike between
    /// the library and any try block, and goes on after a catch. But the runtime puts it off while the thread
    /// is in a finally block, so every call that calls back is made in one. A shelter serves one call.
    /// </summary>
    internal sealed class Shelter
    {
        const int WatchIntervalMs = 100, PatienceMs = 1000;
        static readonly List<Shelter> watched = new List<Shelter>();
        static Thread watcher;

        readonly Thread thread = Thread.CurrentThread;
        readonly LaterAbort abort = LaterAbort.FromNow();
        ExceptionDispatchInfo thrown;
        bool isWatched;
        volatile bool isInHostCode;

        /// <summary>Makes a call whose callbacks get the target as their user pointer, and throws what they threw.</summary>
        public Status Call(object target, Func<IntPtr, Status> call)
        {
            Status status;
            try { }
            finally
            {
                var user = GCHandle.Alloc(target);
                try { status = call(GCHandle.ToIntPtr(user)); }
                finally
                {
                    user.Free();
                    if (isWatched) lock (watched) watched.Remove(this);
                }
            }
            if (thrown == null) return status;
#if !NETCOREAPP
            if (thrown.SourceException is ThreadAbortException) thread.Abort();
#endif
            abort.LetStrike();
            thrown.Throw();
            return status;
        }

        /// <summary>Call it in the catch block of a callback.</summary>
        public void Keep(Exception failure)
        {
            thrown = ExceptionDispatchInfo.Capture(failure);
#if !NETCOREAPP
            // A thread's abort of itself is not put off, and on Mono nor is one whose wait the watcher has ended.
            if (!(failure is ThreadAbortException) || !LaterAbort.IsAborting(thread)) return;
            lock (watched) isInHostCode = false;
            Thread.ResetAbort();
            // The watcher's interrupt is then still to come.
            try { Thread.Sleep(1); }
            catch (ThreadInterruptedException) { }
#endif
        }

        public void GiveUpIfAborted() => abort.GiveUpIfRequested();

        /// <summary>The host's code may wait for good, and an abort that is put off ends no wait. So a watcher does.</summary>
        public Status RunHostCode(Action work)
        {
            try
            {
                if (LaterAbort.IsPossible && !isWatched) Watch();
                isInHostCode = true;
                work();
                GiveUpIfAborted();
                return Status.Ok;
            }
            catch (Exception failure) { Keep(failure); return Status.Aborted; }
            finally { isInHostCode = false; }
        }

        void Watch()
        {
            lock (watched)
            {
                watched.Add(this);
                isWatched = true;
                if (watcher != null) return;
                watcher = new Thread(KeepWatch) { IsBackground = true, Name = "ChunkVault aborts" };
                watcher.Start();
                AppDomain.CurrentDomain.DomainUnload += (sender, arguments) => AbortTheStuck();
            }
        }

        static void KeepWatch()
        {
            try
            {
                for (;; Thread.Sleep(WatchIntervalMs)) WakeTheAborted();
            }
            finally
            {
                // The end of the program aborts this thread too, and perhaps before the others.
                while (WakeTheAborted()) Thread.Sleep(WatchIntervalMs);
            }
        }

        /// <summary>The abort of an unloading domain cannot be held back at all, so an ordinary one goes before it.</summary>
        static void AbortTheStuck()
        {
#if !NETCOREAPP
            List<Shelter> busy;
            lock (watched) busy = watched.FindAll(shelter => shelter.isInHostCode && shelter.thread != Thread.CurrentThread);
            for (var waited = 0; busy.Count > 0; waited += WatchIntervalMs)
            {
                if (waited == PatienceMs) busy.ForEach(shelter => shelter.thread.Abort());
                Thread.Sleep(WatchIntervalMs);
                busy.RemoveAll(shelter => !shelter.isInHostCode);
            }
#endif
        }

        /// <summary>Returns whether any thread is in the host's code.</summary>
        static bool WakeTheAborted()
        {
            var isAnyBusy = false;
            lock (watched)
            {
                watched.RemoveAll(shelter => !shelter.thread.IsAlive);
                foreach (var shelter in watched)
                {
                    if (!shelter.isInHostCode) continue;
                    isAnyBusy = true;
                    if (shelter.abort.IsRequested && (shelter.thread.ThreadState & ThreadState.WaitSleepJoin) != 0) shelter.thread.Interrupt();
                }
            }
            return isAnyBusy;
        }
    }
}
