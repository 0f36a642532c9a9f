using System;
using System.Runtime.InteropServices;
using static ChunkVault.Interop;

namespace ChunkVault
{
    /// <summary>
    /// The reads and writes of one Store.Write or Store.Begin, on its thread. After Conflict or Fenced it may
    /// go on; after any other failure of a write it cannot commit, even if the exception is caught. An argument
    /// that is refused before the write begins has changed nothing.
    /// </summary>
    public sealed partial class Transaction
    {
        /// <summary>The revision that the commit will have, if it changes anything.</summary>
        public ulong Revision => Native.cv_tx_revision(Tx);

        /// <summary>The store with this transaction's writes so far, for the reads that a transaction does not have.</summary>
        public Snapshot Snapshot()
        {
            SnapshotHandle snapshot;
            Check(Native.cv_tx_snapshot(Tx, out snapshot));
            return new Snapshot(snapshot);
        }

        public Chunk ReadChunk(Scope scope, Coord at)
        {
            ChunkHandle chunk;
            Check(Native.cv_tx_chunk(Tx, Of(scope), at, out chunk));
            return Chunk.OrNull(chunk);
        }

        /// <summary>Throws Conflict unless the chunk is at this revision. 0 demands that it is absent.</summary>
        public void Require(Scope scope, Coord at, ulong revision) => Check(Native.cv_tx_require(Tx, Of(scope), at, revision));

        /// <summary>Replaces a chunk's page with 4,096 types that each fit a byte, and removes its overrides.</summary>
        public void PutTypes(Scope scope, Coord at, byte[] types)
        {
            PutPage(scope, at, NotNull(types, nameof(types)), types.Length, sizeof(byte));
        }

        void PutPage(Scope scope, Coord at, Array types, int count, int width)
        {
            // The library tells the width by the size, so the wrong count must never reach it as another width's right one.
            var size = count == Chunk.PageBytes ? count * width : 0;
            var pin = GCHandle.Alloc(types, GCHandleType.Pinned);
            try
            {
                var status = Native.cv_tx_put_page(Tx, Of(scope), at, new Bytes { Data = pin.AddrOfPinnedObject(), Length = (UIntPtr)size });
                if (size == 0) throw new ChunkVaultException(status, $"`types` has {count} values, and a page has 4,096");
                Check(status);
            }
            finally { pin.Free(); }
        }

        /// <summary>Sets the override at a world voxel coordinate.</summary>
        public void SetVoxel(Scope scope, long x, long y, long z, Voxel voxel)
        {
            using (var pins = voxel.State == null ? null : new Pins())
            {
                var native = pins?.Of(voxel) ?? new NativeVoxel { VoxelType = voxel.Type };
                Check(Native.cv_tx_set_voxel(Tx, Of(scope), x, y, z, ref native));
            }
        }

        /// <summary>Sets the override at a position of a chunk, or with null clears it.</summary>
        public void SetOverride(Scope scope, Coord at, Position position, Voxel? voxel)
        {
            using (var pins = new Pins())
            {
                var native = pins.Of(voxel.GetValueOrDefault());
                Check(voxel.HasValue
                    ? Native.cv_tx_set_override(Tx, Of(scope), at, position.X, position.Y, position.Z, ref native)
                    : Native.cv_tx_set_override(Tx, Of(scope), at, position.X, position.Y, position.Z, IntPtr.Zero));
            }
        }

        /// <summary>Sets a chunk's state, or with null clears it.</summary>
        public void SetChunkState(Scope scope, Coord at, byte[] state)
        {
            using (var pins = new Pins()) Check(Native.cv_tx_set_chunk_state(Tx, Of(scope), at, pins.Of(state)));
        }

        /// <summary>Sets a LOD that was built from a Head.VoxelRevision, or with null removes it.</summary>
        public void SetLod(Scope scope, Coord at, uint level, ulong builtFrom, byte[] data)
        {
            using (var pins = new Pins()) Check(Native.cv_tx_set_lod(Tx, Of(scope), at, level, builtFrom, pins.Of(data)));
        }

        /// <summary>Moves the overrides that have no state into the page. Returns how many.</summary>
        public ulong Fold(Scope scope, Coord at)
        {
            ulong moved;
            Check(Native.cv_tx_fold(Tx, Of(scope), at, out moved));
            return moved;
        }

        /// <summary>Enters a place in the directory without writing a chunk, so that Store.Locate knows its id.</summary>
        public ulong Register(Scope scope, Coord at)
        {
            ulong id;
            Check(Native.cv_tx_register(Tx, Of(scope), at, out id));
            return id;
        }

        public void DeleteChunk(Scope scope, Coord at) => Check(Native.cv_tx_delete_chunk(Tx, Of(scope), at));

        /// <summary>Keeps the commits from a revision on from retention, for an undo stack. 0 removes the pin.</summary>
        public void PinHistory(string name, ulong revision) => Check(Native.cv_tx_pin_history(Tx, Text(name), revision));

        /// <summary>Makes a grid that lives in a scope. Store.Scope gives its handle afterwards.</summary>
        public void HostGrid(Scope host, string key) => Check(Native.cv_tx_host_grid(Tx, Of(host), Text(key)));

        /// <summary>Makes a scope refuse writes, so that it can be forked, or take them again.</summary>
        public void SetSealed(Scope scope, bool isSealed) => Check(Native.cv_tx_set_sealed(Tx, Of(scope), Flag(isSealed)));

        /// <summary>Makes an instance of a sealed scope.</summary>
        public Scope Fork(Scope template, string key)
        {
            ScopeHandle instance;
            Check(Native.cv_tx_fork(Tx, Of(template), Text(key), out instance));
            return new Scope(instance);
        }

        /// <summary>As Fork, with a copy of each of the template's records, under its key with a suffix added.</summary>
        public Scope ForkWithRecords(Scope template, string key, string suffix)
        {
            ScopeHandle instance;
            Check(Native.cv_tx_fork_with_records(Tx, Of(template), Text(key), Text(suffix), out instance));
            return new Scope(instance);
        }

        /// <summary>
        /// Drops a scope with its chunks, records and hosted grids, for good. Records that stand nowhere, such as
        /// players who logged out there, make it throw Conflict, unless they are to be moved or deleted.
        /// </summary>
        public void DropScope(Scope scope, Scope moveUnplacedTo = null, bool deleteUnplaced = false)
        {
            if (deleteUnplaced && moveUnplacedTo != null) throw new ArgumentException("unplaced records are either moved or deleted", nameof(deleteUnplaced));
            var unplaced = deleteUnplaced ? UnplacedKind.Delete : moveUnplacedTo != null ? UnplacedKind.Move : UnplacedKind.Refuse;
            Check(Native.cv_tx_drop_scope(Tx, Of(scope), (byte)unplaced, moveUnplacedTo?.Handle ?? None<ScopeHandle>.Handle));
        }

        public Record ReadRecord(string key)
        {
            RecordHandle record;
            Check(Native.cv_tx_record(Tx, Text(key), out record));
            return Record.OrNull(record);
        }

        /// <summary>Searches near a hint for the chunk of a record that was saved without a part id, and saves what it learns.</summary>
        public Coord? FindRecordNear(string key, Scope grid, Coord hint, uint radius)
        {
            byte isFound;
            Coord at;
            Check(Native.cv_tx_find_record_near(Tx, Text(key), Of(grid), hint, radius, out isFound, out at));
            return isFound != 0 ? at : (Coord?)null;
        }

        /// <summary>Throws Conflict unless the record has this version. 0 demands that it is absent.</summary>
        public void RequireRecord(string key, ulong version) => Check(Native.cv_tx_require_record(Tx, LentText(key), version));

        /// <summary>Saves a record, and gives it its version, time and element ids. If the transaction does not commit, the record is as it was before.</summary>
        public void SaveRecord(Record record) => Save(record, new Saving { Tx = Tx }, (handle, how) => Native.cv_tx_save_record(how.Tx, handle, 0));

        /// <summary>As SaveRecord, at a position. A bare new Record stands for the stored one, if there is one.</summary>
        public void MoveRecord(Record record, Scope grid, WorldPosition position) =>
            Save(record, new Saving { Tx = Tx, Grid = Of(grid), Position = position }, (handle, how) => Native.cv_tx_move_record(how.Tx, handle, how.Grid, how.Position));

        /// <summary>As SaveRecord, for a record that must not exist. It passes a delete marker.</summary>
        public void CreateRecord(Record record) => Save(record, new Saving { Tx = Tx }, (handle, how) => Native.cv_tx_save_record(how.Tx, handle, 1));

        /// <summary>What a save needs, so that its lambda captures nothing.</summary>
        struct Saving
        {
            public TransactionHandle Tx;
            public ScopeHandle Grid;
            public WorldPosition Position;
        }

        void Save(Record record, Saving how, Func<RecordHandle, Saving, Status> call)
        {
            // It is noted first, since an abort may strike just after the save.
            saved.Add(NotNull(record, nameof(record)));
            record.Change(how, call);
        }

        /// <summary>Moves a stored record to a position, and changes nothing else of it.</summary>
        public void SetRecordPosition(string key, Scope grid, WorldPosition position) =>
            Check(Native.cv_tx_set_record_position(Tx, LentText(key), Of(grid), position));

        /// <summary>Deletes a record, and keeps late saves of it out. The epoch is 0 in a game that has no use for epochs.</summary>
        public void DeleteRecord(string key, uint epoch = 0, Cargo cargo = Cargo.Refuse) => Check(Native.cv_tx_delete_record(Tx, LentText(key), epoch, (byte)cargo));
    }
}
