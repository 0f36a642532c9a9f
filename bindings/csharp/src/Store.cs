using System;
using System.Collections.Generic;
using System.Runtime.InteropServices;
using static ChunkVault.Interop;

namespace ChunkVault
{
    /// <summary>An open world. Any thread may use it. A read gives null for what is absent.</summary>
    public sealed partial class Store : IDisposable
    {
        readonly StoreHandle handle;
        volatile bool isClosed;

        /// <summary>One that is lent stays open when it is disposed of.</summary>
        internal Store(StoreHandle handle, bool isLent = false) { this.handle = handle; isClosed = isLent; }

        /// <summary>Opens a store. The job watches the check of the file.</summary>
        public static Store Open(string path, OpenMode mode = OpenMode.Write, StoreOptions options = null, Job job = null)
        {
            using (var native = Native.cv_options_new())
            {
                StoreHandle store;
                options?.CopyTo(native);
                Check(Native.cv_open_with(Text(path), (uint)mode, native, Job.HandleOf(job), out store));
                if (mode == OpenMode.Write) ProgramEnd.Watch(store);
                return new Store(store);
            }
        }

        /// <summary>Makes a store that lives in memory alone, for tests.</summary>
        public static Store InMemory()
        {
            StoreHandle store;
            Check(Native.cv_open_in_memory(out store));
            return new Store(store);
        }

        /// <summary>Saves what is pending, stops the store's threads and lets go of the file. Throws if commits are lost.</summary>
        public void Close()
        {
            var status = Native.cv_close(handle);
            // Inside a transaction it is refused, and the store stays open.
            if (status != Status.InvalidInput) isClosed = true;
            Check(status);
        }

        /// <summary>As Close, unless that was called already, and frees the store.</summary>
        public void Dispose()
        {
            // The handle is freed only once no other thread's call uses it, and the file must be free now.
            try { if (!isClosed) Close(); }
            catch (ObjectDisposedException) { }
            finally { if (isClosed) handle.Dispose(); }
        }

        /// <summary>Waits until every commit so far is in the store's file. For one commit, WaitDurable is quicker.</summary>
        public void Flush() => Check(Native.cv_flush(handle));

        /// <summary>Why saving is failing, or null. The store keeps trying, and keeps every commit.</summary>
        public ChunkVaultException SaveFailure => Failure(Native.cv_save_status(handle));

        /// <summary>Writes a verified copy to a new file, and returns its revision.</summary>
        public ulong Backup(string path)
        {
            ulong revision;
            Check(Native.cv_backup(handle, Text(path), out revision));
            return revision;
        }

        /// <summary>The scope or hosted grid with this key, made if need be. "" is the public scope.</summary>
        public Scope Scope(string key)
        {
            ScopeHandle scope;
            CheckCommitting(Native.cv_scope(handle, Text(key), out scope));
            return new Scope(scope);
        }

        public Scope FindScope(string key)
        {
            ScopeHandle scope;
            Check(Native.cv_find_scope(handle, Text(key), out scope));
            return scope.IsInvalid ? null : new Scope(scope);
        }

        /// <summary>The scope and coordinate of the chunk with this id.</summary>
        public Scope Locate(ulong id, out Coord at)
        {
            ScopeHandle scope;
            Check(Native.cv_locate(handle, id, out scope, out at));
            return scope.IsInvalid ? null : new Scope(scope);
        }

        /// <summary>The whole store at the latest commit. It copies nothing.</summary>
        public Snapshot Snapshot()
        {
            SnapshotHandle snapshot;
            Check(Native.cv_snapshot(handle, out snapshot));
            return new Snapshot(snapshot);
        }

        public Chunk ReadChunk(Scope scope, Coord at)
        {
            ChunkHandle chunk;
            Check(Native.cv_chunk(handle, Of(scope), at, out chunk));
            return Chunk.OrNull(chunk);
        }

        /// <summary>Never touches the disk. Returns false where only the disk knows.</summary>
        public bool TryReadChunk(Scope scope, Coord at, out Chunk chunk)
        {
            byte isLoaded;
            ChunkHandle found;
            Check(Native.cv_try_chunk(handle, Of(scope), at, out isLoaded, out found));
            chunk = Chunk.OrNull(found);
            return isLoaded != 0;
        }

        /// <summary>The chunks within a Chebyshev distance, nearest first, all at one revision.</summary>
        public List<Chunk> ChunksNear(Scope scope, Coord centre, uint radius, int limit = int.MaxValue) =>
            Collect(Chunk.Keep, limit, user => Native.cv_chunks_near(handle, Of(scope), centre, radius, Visit, user));

        public byte[] ReadChunkState(Scope scope, Coord at)
        {
            BufferHandle state;
            Check(Native.cv_chunk_state(handle, Of(scope), at, out state));
            return Take(state);
        }

        /// <summary>Starts to load a box of chunks, so that TryReadChunk can answer for them.</summary>
        public Prefetch Prefetch(Scope scope, Coord corner, Coord opposite)
        {
            PrefetchHandle prefetch;
            Check(Native.cv_prefetch(handle, Of(scope), corner, opposite, out prefetch));
            return new Prefetch(prefetch);
        }

        public Record ReadRecord(string key)
        {
            RecordHandle record;
            Check(Native.cv_record(handle, Text(key), out record));
            return Record.OrNull(record);
        }

        /// <summary>The changes after a cursor, oldest first, and moves it on. A null cursor stands for now.</summary>
        public List<Change> Changes(ref string cursor, int limit = 1000)
        {
            var since = Text(cursor);
            BufferHandle next = null;
            var changes = Collect(
                change => new Change(Marshal.PtrToStructure<NativeChange>(change)), limit,
                user => Native.cv_changes(handle, since, Visit, user, out next));
            cursor = TakeText(next);
            return changes;
        }
    }

    /// <summary>An area that is being loaded. Disposing of it lets the loading go on.</summary>
    public sealed class Prefetch : IDisposable
    {
        readonly PrefetchHandle handle;

        internal Prefetch(PrefetchHandle handle) { this.handle = handle; }
        public bool IsDone => Native.cv_prefetch_is_done(handle) != 0;
        public void Wait() => Check(Native.cv_prefetch_wait(handle));
        public void Cancel() => Native.cv_prefetch_cancel(handle);
        public void Dispose() => handle.Dispose();
    }
}
