using System;
using System.Collections.Generic;

namespace ChunkVault
{
    /// <summary>
    /// Saves the stores that are still open when the program ends, since .NET then runs no finalizer. They stay
    /// open for the host's own handlers, which may run later, and from then on each write waits for the disk.
    /// </summary>
    internal static class ProgramEnd
    {
        static readonly List<WeakReference> stores = new List<WeakReference>();
        static volatile bool hasBegun;

        static ProgramEnd() { AppDomain.CurrentDomain.ProcessExit += (sender, arguments) => SaveAll(); }

        public static void Watch(StoreHandle store)
        {
            lock (stores)
            {
                stores.RemoveAll(weak => (weak.Target as StoreHandle)?.IsClosed ?? true);
                // One that waits for its finalizer is still open.
                stores.Add(new WeakReference(store, trackResurrection: true));
            }
        }

        /// <summary>For after each call that commits.</summary>
        public static void SaveIfBegun()
        {
            if (hasBegun) SaveAll();
        }

        static void SaveAll()
        {
            hasBegun = true;
            lock (stores) foreach (var weak in stores) Save(weak.Target as StoreHandle);
        }

        static void Save(StoreHandle store)
        {
            if (store == null) return;
            try
            {
                var failure = Interop.Failure(Native.cv_flush(store));
                if (failure != null && failure.Status != Status.Closed) Console.Error.WriteLine($"chunkvault: {failure.Message}");
            }
            catch (ObjectDisposedException) { }
        }
    }
}
