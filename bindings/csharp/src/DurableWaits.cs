using System;
using System.Collections.Generic;
using System.Threading;
using System.Threading.Tasks;

namespace ChunkVault
{
    /// <summary>
    /// Ends the tasks of Commit.WhenDurable. It asks, where C would be called back: Mono can neither
    /// exit nor unload a domain while a thread of the store's that has run managed code is alive.
    /// </summary>
    internal static class DurableWaits
    {
        const int IntervalMs = 4;
        static readonly List<Wait> waits = new List<Wait>();
        static readonly Timer timer = new Timer(_ => Ask());

        struct Wait
        {
            public CommitHandle Commit;
            public TaskCompletionSource<bool> Done;
        }

        public static Task For(CommitHandle commit)
        {
            var wait = new Wait { Commit = commit, Done = new TaskCompletionSource<bool>(TaskCreationOptions.RunContinuationsAsynchronously) };
            var held = false;
            commit.DangerousAddRef(ref held);
            if (!HasEnded(wait)) lock (waits)
            {
                waits.Add(wait);
                if (waits.Count == 1) timer.Change(IntervalMs, Timeout.Infinite);
            }
            return wait.Done.Task;
        }

        static void Ask()
        {
            lock (waits)
            {
                waits.RemoveAll(HasEnded);
                if (waits.Count > 0) timer.Change(IntervalMs, Timeout.Infinite);
            }
        }

        static bool HasEnded(Wait wait)
        {
            var status = Native.cv_commit_wait_durable(wait.Commit.DangerousGetHandle(), 0);
            if (status == Status.TimedOut) return false;
            if (status == Status.Ok) wait.Done.SetResult(true); else wait.Done.SetException(Interop.Failure(status));
            wait.Commit.DangerousRelease();
            return true;
        }
    }
}
