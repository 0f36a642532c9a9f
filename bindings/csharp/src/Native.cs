using System;
using System.Runtime.InteropServices;

namespace ChunkVault
{
    /// <summary>The calls of chunkvault.h. Text goes in as UTF-8 with a NUL, and a C bool is a byte.</summary>
    internal static class Native
    {
        const string Library = "chunkvault_c";
        const CallingConvention C = CallingConvention.Cdecl;

        /// <summary>Every visitor but one has this shape.</summary>
        [UnmanagedFunctionPointer(C)] internal delegate byte Visitor(IntPtr user, IntPtr item);
        [UnmanagedFunctionPointer(C)] internal delegate byte OverrideVisitor(IntPtr user, short x, short y, short z, IntPtr voxel);
        [UnmanagedFunctionPointer(C)] internal delegate Status Work(IntPtr user, IntPtr tx);
        [UnmanagedFunctionPointer(C)] internal delegate void DurableCallback(IntPtr user, Status status);

        [DllImport(Library, CallingConvention = C)] internal static extern IntPtr cv_last_error();
        [DllImport(Library, CallingConvention = C)] internal static extern Bytes cv_buffer_bytes(BufferHandle buffer);
        [DllImport(Library, CallingConvention = C)] internal static extern void cv_buffer_free(IntPtr buffer);

        [DllImport(Library, CallingConvention = C)] internal static extern Status cv_id_of_chunk(byte[] key, Coord at, out ulong id);
        [DllImport(Library, CallingConvention = C)] internal static extern Status cv_id_of_part(byte[] scopeKey, byte[] part, out ulong id);
        [DllImport(Library, CallingConvention = C)] internal static extern Coord cv_id_unpack(ulong id);
        [DllImport(Library, CallingConvention = C)] internal static extern Status cv_parse_part_id(byte[] text, out Coord at);
        [DllImport(Library, CallingConvention = C)] internal static extern Status cv_parse_hosted_part_id(byte[] text, out UIntPtr keyLength, out Coord at);
        [DllImport(Library, CallingConvention = C)] internal static extern Status cv_parse_container_id(byte[] text, out ulong id);
        [DllImport(Library, CallingConvention = C)] internal static extern Status cv_locate(StoreHandle store, ulong id, out ScopeHandle scope, out Coord at);

        [DllImport(Library, CallingConvention = C)] internal static extern Status cv_open(byte[] path, OpenMode mode, UIntPtr memoryBytes, out StoreHandle store);
        [DllImport(Library, CallingConvention = C)] internal static extern Status cv_open_in_memory(out StoreHandle store);
        [DllImport(Library, CallingConvention = C)] internal static extern Status cv_close(StoreHandle store);
        [DllImport(Library, CallingConvention = C)] internal static extern void cv_store_free(IntPtr store);
        [DllImport(Library, CallingConvention = C)] internal static extern Status cv_flush(StoreHandle store);
        [DllImport(Library, CallingConvention = C)] internal static extern Status cv_save_status(StoreHandle store);
        [DllImport(Library, CallingConvention = C)] internal static extern Status cv_backup(StoreHandle store, byte[] path, out ulong revision);
        [DllImport(Library, CallingConvention = C)] internal static extern Status cv_scope(StoreHandle store, byte[] key, out ScopeHandle scope);
        [DllImport(Library, CallingConvention = C)] internal static extern Status cv_find_scope(StoreHandle store, byte[] key, out ScopeHandle scope);
        [DllImport(Library, CallingConvention = C)] internal static extern Bytes cv_scope_key(ScopeHandle scope);
        [DllImport(Library, CallingConvention = C)] internal static extern void cv_scope_free(IntPtr scope);
        [DllImport(Library, CallingConvention = C)] internal static extern Status cv_prefetch(StoreHandle store, ScopeHandle scope, Coord corner, Coord opposite, out PrefetchHandle prefetch);
        [DllImport(Library, CallingConvention = C)] internal static extern Status cv_prefetch_wait(PrefetchHandle prefetch);
        [DllImport(Library, CallingConvention = C)] internal static extern byte cv_prefetch_is_done(PrefetchHandle prefetch);
        [DllImport(Library, CallingConvention = C)] internal static extern void cv_prefetch_cancel(PrefetchHandle prefetch);
        [DllImport(Library, CallingConvention = C)] internal static extern void cv_prefetch_free(IntPtr prefetch);

        [DllImport(Library, CallingConvention = C)] internal static extern Status cv_chunk(StoreHandle store, ScopeHandle scope, Coord at, out ChunkHandle chunk);
        [DllImport(Library, CallingConvention = C)] internal static extern Status cv_try_chunk(StoreHandle store, ScopeHandle scope, Coord at, out byte isLoaded, out ChunkHandle chunk);
        [DllImport(Library, CallingConvention = C)] internal static extern Status cv_chunks_near(StoreHandle store, ScopeHandle scope, Coord centre, uint radius, Visitor visit, IntPtr user);
        [DllImport(Library, CallingConvention = C)] internal static extern Status cv_chunks_in_box(StoreHandle store, ScopeHandle scope, Coord corner, Coord opposite, Visitor visit, IntPtr user);
        [DllImport(Library, CallingConvention = C)] internal static extern Status cv_chunk_state(StoreHandle store, ScopeHandle scope, Coord at, out BufferHandle state);
        [DllImport(Library, CallingConvention = C)] internal static extern Status cv_chunk_lod(StoreHandle store, ScopeHandle scope, Coord at, uint level, out byte isStale, out BufferHandle data);
        [DllImport(Library, CallingConvention = C)] internal static extern IntPtr cv_chunk_page(ChunkHandle chunk);
        [DllImport(Library, CallingConvention = C)] internal static extern Status cv_chunk_head(ChunkHandle chunk, out Head head);
        [DllImport(Library, CallingConvention = C)] internal static extern Status cv_chunk_voxel(ChunkHandle chunk, short x, short y, short z, out byte isPresent, out NativeVoxel voxel);
        [DllImport(Library, CallingConvention = C)] internal static extern Status cv_chunk_overrides(ChunkHandle chunk, OverrideVisitor visit, IntPtr user);
        [DllImport(Library, CallingConvention = C)] internal static extern ChunkHandle cv_chunk_keep(IntPtr chunk);
        [DllImport(Library, CallingConvention = C)] internal static extern void cv_chunk_free(IntPtr chunk);

        [DllImport(Library, CallingConvention = C)] internal static extern Status cv_write(StoreHandle store, ref NativeIntent intent, byte wait, Work work, IntPtr user, out CommitHandle commit);
        [DllImport(Library, CallingConvention = C)] internal static extern Status cv_tx_chunk(IntPtr tx, ScopeHandle scope, Coord at, out ChunkHandle chunk);
        [DllImport(Library, CallingConvention = C)] internal static extern Status cv_tx_require(IntPtr tx, ScopeHandle scope, Coord at, ulong revision);
        [DllImport(Library, CallingConvention = C)] internal static extern Status cv_tx_put_page(IntPtr tx, ScopeHandle scope, Coord at, Bytes page);
        [DllImport(Library, CallingConvention = C)] internal static extern Status cv_tx_set_voxel(IntPtr tx, ScopeHandle scope, long x, long y, long z, ref NativeVoxel voxel);
        [DllImport(Library, CallingConvention = C)] internal static extern Status cv_tx_set_override(IntPtr tx, ScopeHandle scope, Coord at, short x, short y, short z, NativeVoxel[] voxel);
        [DllImport(Library, CallingConvention = C)] internal static extern Status cv_tx_set_chunk_state(IntPtr tx, ScopeHandle scope, Coord at, Bytes state);
        [DllImport(Library, CallingConvention = C)] internal static extern Status cv_tx_set_lod(IntPtr tx, ScopeHandle scope, Coord at, uint level, ulong builtFrom, Bytes data);
        [DllImport(Library, CallingConvention = C)] internal static extern Status cv_tx_delete_chunk(IntPtr tx, ScopeHandle scope, Coord at);
        [DllImport(Library, CallingConvention = C)] internal static extern Status cv_tx_name_type(IntPtr tx, ScopeHandle scope, short voxelType, byte[] name);
        [DllImport(Library, CallingConvention = C)] internal static extern Status cv_tx_pin_history(IntPtr tx, byte[] name, ulong revision);
        [DllImport(Library, CallingConvention = C)] internal static extern Status cv_tx_host_grid(IntPtr tx, ScopeHandle host, byte[] key);
        [DllImport(Library, CallingConvention = C)] internal static extern Status cv_tx_set_sealed(IntPtr tx, ScopeHandle scope, byte isSealed);
        [DllImport(Library, CallingConvention = C)] internal static extern Status cv_tx_fork(IntPtr tx, ScopeHandle template, byte[] key, out ScopeHandle instance);
        [DllImport(Library, CallingConvention = C)] internal static extern Status cv_tx_drop_scope(IntPtr tx, ScopeHandle scope);

        [DllImport(Library, CallingConvention = C)] internal static extern ulong cv_commit_revision(CommitHandle commit);
        [DllImport(Library, CallingConvention = C)] internal static extern byte cv_commit_changed(CommitHandle commit);
        [DllImport(Library, CallingConvention = C)] internal static extern Status cv_commit_wait_durable(CommitHandle commit, ulong timeoutMs);
        [DllImport(Library, CallingConvention = C)] internal static extern Status cv_commit_on_durable(CommitHandle commit, DurableCallback callback, IntPtr user);
        [DllImport(Library, CallingConvention = C)] internal static extern void cv_commit_free(IntPtr commit);
        [DllImport(Library, CallingConvention = C)] internal static extern Status cv_undo(StoreHandle store, ulong[] revisions, UIntPtr count, ref NativeIntent intent, out CommitHandle commit);
        [DllImport(Library, CallingConvention = C)] internal static extern Status cv_changes(StoreHandle store, byte[] cursor, Visitor visit, IntPtr user, out BufferHandle next);

        [DllImport(Library, CallingConvention = C)] internal static extern Status cv_record_new(byte[] key, byte[] kind, out RecordHandle record);
        [DllImport(Library, CallingConvention = C)] internal static extern RecordHandle cv_record_copy(IntPtr record);
        [DllImport(Library, CallingConvention = C)] internal static extern void cv_record_free(IntPtr record);
        [DllImport(Library, CallingConvention = C)] internal static extern Status cv_record_fields(RecordHandle record, out NativeRecord fields);
        [DllImport(Library, CallingConvention = C)] internal static extern Status cv_record_set_fields(RecordHandle record, ref NativeRecord fields);
        [DllImport(Library, CallingConvention = C)] internal static extern Status cv_record_place(RecordHandle record, ScopeHandle scope, Coord at);
        [DllImport(Library, CallingConvention = C)] internal static extern Status cv_record_elements(RecordHandle record, byte[] list, Visitor visit, IntPtr user);
        [DllImport(Library, CallingConvention = C)] internal static extern Status cv_record_put_element(RecordHandle record, byte[] list, ref NativeElement element);
        [DllImport(Library, CallingConvention = C)] internal static extern Status cv_record_remove_element(RecordHandle record, byte[] list, byte[] id);
        [DllImport(Library, CallingConvention = C)] internal static extern Status cv_record(StoreHandle store, byte[] key, out RecordHandle record);
        [DllImport(Library, CallingConvention = C)] internal static extern Status cv_records_in_box(StoreHandle store, ScopeHandle scope, Coord corner, Coord opposite, Visitor visit, IntPtr user);
        [DllImport(Library, CallingConvention = C)] internal static extern Status cv_records_in(StoreHandle store, byte[] scopeKey, byte[] containerId, byte[] carrierKey, Visitor visit, IntPtr user);
        [DllImport(Library, CallingConvention = C)] internal static extern Status cv_tx_record(IntPtr tx, byte[] key, out RecordHandle record);
        [DllImport(Library, CallingConvention = C)] internal static extern Status cv_tx_require_record(IntPtr tx, byte[] key, ulong version);
        [DllImport(Library, CallingConvention = C)] internal static extern Status cv_tx_save_record(IntPtr tx, RecordHandle record, byte create);
        [DllImport(Library, CallingConvention = C)] internal static extern Status cv_tx_delete_record(IntPtr tx, byte[] key, uint epoch, byte withCargo);
    }

    internal abstract class NativeHandle : SafeHandle
    {
        protected NativeHandle() : base(IntPtr.Zero, true) { }
        public override bool IsInvalid => handle == IntPtr.Zero;
    }

    internal sealed class StoreHandle : NativeHandle
    {
        protected override bool ReleaseHandle() { Native.cv_store_free(handle); return true; }
    }

    internal sealed class ScopeHandle : NativeHandle
    {
        protected override bool ReleaseHandle() { Native.cv_scope_free(handle); return true; }
    }

    internal sealed class ChunkHandle : NativeHandle
    {
        protected override bool ReleaseHandle() { Native.cv_chunk_free(handle); return true; }
    }

    internal sealed class CommitHandle : NativeHandle
    {
        protected override bool ReleaseHandle() { Native.cv_commit_free(handle); return true; }
    }

    internal sealed class PrefetchHandle : NativeHandle
    {
        protected override bool ReleaseHandle() { Native.cv_prefetch_free(handle); return true; }
    }

    internal sealed class RecordHandle : NativeHandle
    {
        protected override bool ReleaseHandle() { Native.cv_record_free(handle); return true; }
    }

    internal sealed class BufferHandle : NativeHandle
    {
        protected override bool ReleaseHandle() { Native.cv_buffer_free(handle); return true; }
    }
}
