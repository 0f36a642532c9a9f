using System.Threading;

namespace ChunkVault
{
    /// <summary>
    /// Tells of a Thread.Abort that comes after a call has begun. An earlier one does not count, since a
    /// thread that is cleaning up after it may still save.
    /// </summary>
    internal struct LaterAbort
    {
#if NETCOREAPP
        public static readonly bool IsPossible = false;
#else
        public static readonly bool IsPossible = true;
#endif
        const int PatienceMs = 1000;

        Thread thread;
        bool wasAborting;

        public static LaterAbort FromNow() => new LaterAbort { thread = Thread.CurrentThread, wasAborting = IsAborting(Thread.CurrentThread) };

        public static bool IsAborting(Thread thread) => IsPossible && (thread.ThreadState & ThreadState.AbortRequested) != 0;

        public bool IsRequested => !wasAborting && IsAborting(thread);

        /// <summary>An abort shows in the thread's state just before it strikes, and it is the exception to end with.</summary>
        public void LetStrike()
        {
            if (IsRequested) Thread.Sleep(PatienceMs);
        }

        /// <summary>Ends the work after an abort that is put off, so that it commits nothing.</summary>
        public void GiveUpIfRequested()
        {
            if (IsRequested) throw new ChunkVaultException(Status.Aborted, "the thread was aborted");
        }
    }
}
