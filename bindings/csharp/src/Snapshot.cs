using System;
using System.Collections.Generic;
using static ChunkVault.Interop;

namespace ChunkVault
{
    /// <summary>The whole store at one revision. Dispose of it soon: the file cannot reuse the space that it reads.</summary>
    public sealed partial class Snapshot : IDisposable
    {
        internal readonly SnapshotHandle Handle;

        internal Snapshot(SnapshotHandle handle) { Handle = handle; Revision = Native.cv_snapshot_revision(handle); }

        public ulong Revision { get; }

        /// <summary>The cursor from which Store.Changes lists all that comes after this snapshot.</summary>
        public string FeedCursor()
        {
            BufferHandle cursor;
            Check(Native.cv_snapshot_feed_cursor(Handle, out cursor));
            return TakeText(cursor);
        }

        public Chunk ReadChunk(Scope scope, Coord at)
        {
            ChunkHandle chunk;
            Check(Native.cv_snapshot_chunk(Handle, Of(scope), at, out chunk));
            return Chunk.OrNull(chunk);
        }

        public List<Chunk> ChunksInBox(Scope scope, Coord corner, Coord opposite) =>
            Collect(Chunk.Keep, int.MaxValue, user => Native.cv_snapshot_chunks_in_box(Handle, Of(scope), corner, opposite, Visit, user));

        public byte[] ReadChunkState(Scope scope, Coord at)
        {
            BufferHandle state;
            Check(Native.cv_snapshot_chunk_state(Handle, Of(scope), at, out state));
            return Take(state);
        }

        public byte[] ReadLod(Scope scope, Coord at, uint level, out bool isStale)
        {
            byte stale;
            BufferHandle data;
            Check(Native.cv_snapshot_lod(Handle, Of(scope), at, level, out stale, out data));
            isStale = stale != 0;
            return Take(data);
        }

        public Record ReadRecord(string key)
        {
            RecordHandle record;
            Check(Native.cv_snapshot_record(Handle, Text(key), out record));
            return Record.OrNull(record);
        }

        public List<Record> RecordsInBox(Scope scope, Coord corner, Coord opposite) =>
            Collect(Record.Copy, int.MaxValue, user => Native.cv_snapshot_records_in_box(Handle, Of(scope), corner, opposite, Visit, user));

        public List<Record> RecordsIn(string scopeKey, string containerId) =>
            Collect(Record.Copy, int.MaxValue, user => Native.cv_snapshot_records_in(Handle, Text(scopeKey), Text(containerId), null, Visit, user));

        public List<Record> CargoOf(string carrierKey) =>
            Collect(Record.Copy, int.MaxValue, user => Native.cv_snapshot_records_in(Handle, Text(""), null, Text(carrierKey), Visit, user));

        /// <summary>The next records of a scope, or with null of the whole store. The cursor starts as null, and is moved on.</summary>
        public List<Record> Records(Scope scope, ref string cursor, int limit = 1000)
        {
            var after = Text(cursor);
            BufferHandle next = null;
            var records = Collect(Record.Copy, limit,
                user => Native.cv_snapshot_records(Handle, scope?.Handle ?? None<ScopeHandle>.Handle, after, Visit, user, out next));
            cursor = TakeText(next);
            return records;
        }

        /// <summary>As Records, for those whose keys begin with a prefix, ordered by key.</summary>
        public List<Record> RecordsWithPrefix(string prefix, ref string cursor, int limit = 1000)
        {
            var after = Text(cursor);
            BufferHandle next = null;
            var records = Collect(Record.Copy, limit, user => Native.cv_snapshot_records_with_prefix(Handle, Text(prefix), after, Visit, user, out next));
            cursor = TakeText(next);
            return records;
        }

        /// <summary>As Records, for those of one kind, ordered by key. It looks at each record in the store.</summary>
        public List<Record> RecordsOfKind(string kind, ref string cursor, int limit = 1000)
        {
            var after = Text(cursor);
            BufferHandle next = null;
            var records = Collect(Record.Copy, limit, user => Native.cv_snapshot_records_of_kind(Handle, Text(kind), after, Visit, user, out next));
            cursor = TakeText(next);
            return records;
        }

        /// <summary>The scope and coordinate of the chunk that a record lies in, or null.</summary>
        public Scope RecordLocation(string key, out Coord at)
        {
            ScopeHandle scope;
            Check(Native.cv_snapshot_record_location(Handle, Text(key), out scope, out at));
            return scope.IsInvalid ? null : new Scope(scope);
        }

        /// <summary>A record's grid and position, as Transaction.MoveRecord takes them. Null unless its chunk is known.</summary>
        public Scope RecordPosition(string key, out WorldPosition position)
        {
            ScopeHandle grid;
            Check(Native.cv_snapshot_record_position(Handle, Text(key), out grid, out position));
            return grid.IsInvalid ? null : new Scope(grid);
        }

        public void Dispose() => Handle.Dispose();
    }
}
