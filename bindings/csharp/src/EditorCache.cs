using System;
using System.Collections.Generic;
using static ChunkVault.Interop;

namespace ChunkVault
{
    /// <summary>The parts of a chunk to replace. What it does not name stays as it is.</summary>
    public sealed partial class ChunkUpdate : IDisposable
    {
        /// <summary>It is locked, since the native update is not for two threads at once.</summary>
        internal readonly ChunkUpdateHandle Handle;

        public ChunkUpdate() : this(Native.cv_chunk_update_new()) { }
        internal ChunkUpdate(ChunkUpdateHandle handle) { Handle = handle; }

        /// <summary>Adds one to the overrides that replace the chunk's.</summary>
        public ChunkUpdate Override(Position at, Voxel voxel)
        {
            lock (Handle) using (var pins = new Pins())
            {
                var native = pins.Of(voxel);
                Check(Native.cv_chunk_update_override(Handle, at.X, at.Y, at.Z, ref native));
            }
            return this;
        }

        /// <summary>Sets the chunk's state, or with null clears it.</summary>
        public ChunkUpdate State(byte[] state)
        {
            lock (Handle) using (var pins = new Pins()) Check(Native.cv_chunk_update_state(Handle, pins.Of(state)));
            return this;
        }

        public void Dispose() => Handle.Dispose();
    }

    /// <summary>How a chunk stands to the remote world that its scope is a cache of.</summary>
    public enum SyncState : byte { Unknown, InSync, RemoteEmpty, Dirty }

    public sealed partial class Transaction
    {
        public void UpdateChunk(Scope scope, Coord at, ChunkUpdate update)
        {
            lock (NotNull(update, nameof(update)).Handle) Check(Native.cv_tx_update_chunk(Tx, Of(scope), at, update.Handle));
        }

        /// <summary>Says that a scope holds only some of a remote world, so that what it lacks counts as unknown.</summary>
        public void SetPartial(Scope scope, bool isPartial) => Check(Native.cv_tx_set_partial(Tx, Of(scope), Flag(isPartial)));

        /// <summary>Stores the remote's chunk, or with null that it has none. Throws Conflict if the chunk is dirty.</summary>
        public void FillFromRemote(Scope scope, Coord at, ChunkUpdate chunk, byte[] tag)
        {
            var update = chunk?.Handle ?? None<ChunkUpdateHandle>.Handle;
            lock (update) using (var pins = new Pins()) Check(Native.cv_tx_fill_from_remote(Tx, Of(scope), at, update, pins.Of(tag)));
        }

        /// <summary>Says that the remote now has the chunk as it is here, under this tag. For a dirty chunk, first Require the revision that was uploaded.</summary>
        public void MarkInSync(Scope scope, Coord at, byte[] tag)
        {
            using (var pins = new Pins()) Check(Native.cv_tx_mark_in_sync(Tx, Of(scope), at, pins.Of(tag)));
        }
    }

    public sealed partial class Snapshot
    {
        public SyncState SyncState(Scope scope, Coord at, out byte[] tag)
        {
            byte state;
            BufferHandle last;
            Check(Native.cv_snapshot_sync_state(Handle, Of(scope), at, out state, out last));
            tag = Take(last);
            return (SyncState)state;
        }

        /// <summary>The chunks to upload, deletions included.</summary>
        public List<Coord> DirtyChunks(Scope scope) => Collect((Coord at) => at, user => Native.cv_snapshot_dirty_chunks(Handle, Of(scope), Visit, user));
    }

    public sealed partial class Store
    {
        /// <summary>Removes chunks that are in sync, farthest first, down to a size. Returns how many.</summary>
        public ulong Evict(Scope scope, Coord centre, ulong keepBytes, Job job = null)
        {
            ulong evicted;
            CheckCommitting(Native.cv_evict(handle, Of(scope), centre, keepBytes, Job.HandleOf(job), out evicted));
            return evicted;
        }
    }
}
