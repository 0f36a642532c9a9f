using System;
using System.Threading;
using static ChunkVault.Interop;

namespace ChunkVault
{
    /// <summary>
    /// The reads and writes of one Store.Write, on its thread. After Conflict or Fenced it may go on;
    /// after any other failure it cannot commit, even if the exception is caught.
    /// </summary>
    public sealed class Transaction
    {
        IntPtr lent;
        readonly Thread owner = Thread.CurrentThread;

        Transaction() { }

        IntPtr Tx => lent != IntPtr.Zero && Thread.CurrentThread == owner
            ? lent
            : throw new InvalidOperationException("a transaction can be used only within its Write, on that thread");

        internal static bool Run(IntPtr lent, Action<Transaction> work)
        {
            var tx = new Transaction { lent = lent };
            try { work(tx); return true; }
            finally { tx.lent = IntPtr.Zero; }
        }

        public Chunk ReadChunk(Scope scope, Coord at)
        {
            ChunkHandle chunk;
            Check(Native.cv_tx_chunk(Tx, scope.Handle, at, out chunk));
            return Chunk.OrNull(chunk);
        }

        /// <summary>Throws Conflict unless the chunk is at this revision. 0 demands that it is absent.</summary>
        public void Require(Scope scope, Coord at, ulong revision) => Check(Native.cv_tx_require(Tx, scope.Handle, at, revision));

        /// <summary>Replaces a chunk's page with these 4,096 bytes, and removes its overrides.</summary>
        public void PutPage(Scope scope, Coord at, byte[] page)
        {
            using (var pins = new Pins()) Check(Native.cv_tx_put_page(Tx, scope.Handle, at, pins.Of(page)));
        }

        /// <summary>Sets the override at a world voxel coordinate.</summary>
        public void SetVoxel(Scope scope, long x, long y, long z, Voxel voxel)
        {
            using (var pins = new Pins())
            {
                var native = pins.Of(voxel);
                Check(Native.cv_tx_set_voxel(Tx, scope.Handle, x, y, z, ref native));
            }
        }

        /// <summary>Sets the override at a position of a chunk, or with null clears it.</summary>
        public void SetOverride(Scope scope, Coord at, Position position, Voxel? voxel)
        {
            using (var pins = new Pins())
            {
                var native = voxel.HasValue ? new[] { pins.Of(voxel.Value) } : null;
                Check(Native.cv_tx_set_override(Tx, scope.Handle, at, position.X, position.Y, position.Z, native));
            }
        }

        /// <summary>Sets a chunk's state, or with null clears it.</summary>
        public void SetChunkState(Scope scope, Coord at, byte[] state)
        {
            using (var pins = new Pins()) Check(Native.cv_tx_set_chunk_state(Tx, scope.Handle, at, pins.Of(state)));
        }

        /// <summary>Sets a LOD that was built from a Head.VoxelRevision, or with null removes it.</summary>
        public void SetLod(Scope scope, Coord at, uint level, ulong builtFrom, byte[] data)
        {
            using (var pins = new Pins()) Check(Native.cv_tx_set_lod(Tx, scope.Handle, at, level, builtFrom, pins.Of(data)));
        }

        public void DeleteChunk(Scope scope, Coord at) => Check(Native.cv_tx_delete_chunk(Tx, scope.Handle, at));

        public void NameType(Scope scope, short voxelType, string name) => Check(Native.cv_tx_name_type(Tx, scope.Handle, voxelType, Text(name)));

        /// <summary>Keeps the commits from a revision on from retention, for an undo stack. 0 removes the pin.</summary>
        public void PinHistory(string name, ulong revision) => Check(Native.cv_tx_pin_history(Tx, Text(name), revision));

        /// <summary>Makes a grid that lives in a scope. Store.Scope gives its handle afterwards.</summary>
        public void HostGrid(Scope host, string key) => Check(Native.cv_tx_host_grid(Tx, host.Handle, Text(key)));

        /// <summary>Makes a scope refuse writes, so that it can be forked, or take them again.</summary>
        public void SetSealed(Scope scope, bool isSealed) => Check(Native.cv_tx_set_sealed(Tx, scope.Handle, Flag(isSealed)));

        /// <summary>Makes an instance of a sealed scope.</summary>
        public Scope Fork(Scope template, string key)
        {
            ScopeHandle instance;
            Check(Native.cv_tx_fork(Tx, template.Handle, Text(key), out instance));
            return new Scope(instance);
        }

        public void DropScope(Scope scope) => Check(Native.cv_tx_drop_scope(Tx, scope.Handle));

        public Record ReadRecord(string key)
        {
            RecordHandle record;
            Check(Native.cv_tx_record(Tx, Text(key), out record));
            return Record.OrNull(record);
        }

        /// <summary>Throws Conflict unless the record has this version. 0 demands that it is absent.</summary>
        public void RequireRecord(string key, ulong version) => Check(Native.cv_tx_require_record(Tx, Text(key), version));

        /// <summary>Saves a record, and gives it its version, time and element ids.</summary>
        public void SaveRecord(Record record) => record.Change(handle => Native.cv_tx_save_record(Tx, handle, 0));

        /// <summary>As SaveRecord, for a record that must not exist. It passes a delete marker.</summary>
        public void CreateRecord(Record record) => record.Change(handle => Native.cv_tx_save_record(Tx, handle, 1));

        /// <summary>Deletes a record, and fences saves from this epoch and before.</summary>
        public void DeleteRecord(string key, uint epoch, bool withCargo = false) =>
            Check(Native.cv_tx_delete_record(Tx, Text(key), epoch, Flag(withCargo)));
    }
}
