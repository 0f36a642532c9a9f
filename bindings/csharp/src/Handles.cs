using System;
using System.Runtime.InteropServices;

namespace ChunkVault
{
    internal abstract class NativeHandle : SafeHandle
    {
        protected NativeHandle(bool isOwner = true) : base(IntPtr.Zero, isOwner) { }
        public override bool IsInvalid => handle == IntPtr.Zero;
        protected override bool ReleaseHandle() { Free(); return true; }
        protected abstract void Free();
    }

    /// <summary>Passes null, which the marshaller refuses for a handle.</summary>
    internal static class None<T> where T : NativeHandle, new()
    {
        public static readonly T Handle = new T();
    }

    internal sealed class StoreHandle : NativeHandle { protected override void Free() => Native.cv_store_free(handle); }
    internal sealed class ScopeHandle : NativeHandle { protected override void Free() => Native.cv_scope_free(handle); }
    internal sealed class ChunkHandle : NativeHandle { protected override void Free() => Native.cv_chunk_free(handle); }
    internal sealed class CommitHandle : NativeHandle
    {
        public CommitHandle() { }
        public CommitHandle(IntPtr owned) { SetHandle(owned); }
        protected override void Free() => Native.cv_commit_free(handle);
    }

    internal sealed class TransactionHandle : NativeHandle
    {
        public TransactionHandle() { }
        /// <summary>One that is no owner has no finalizer, and can stand for one transaction after another.</summary>
        public TransactionHandle(bool isOwner) : base(isOwner) { }
        public void Hold(IntPtr tx) => SetHandle(tx);
        public void FreeForReuse() { Free(); SetHandle(IntPtr.Zero); }
        protected override void Free() => Native.cv_tx_free(handle);
    }

    internal sealed class PrefetchHandle : NativeHandle { protected override void Free() => Native.cv_prefetch_free(handle); }
    internal sealed class RecordHandle : NativeHandle { protected override void Free() => Native.cv_record_free(handle); }
    internal sealed class BufferHandle : NativeHandle { protected override void Free() => Native.cv_buffer_free(handle); }
    internal sealed class SnapshotHandle : NativeHandle { protected override void Free() => Native.cv_snapshot_free(handle); }
    internal sealed class FieldHandle : NativeHandle { protected override void Free() => Native.cv_field_free(handle); }
    internal sealed class ChannelPageHandle : NativeHandle { protected override void Free() => Native.cv_channel_page_free(handle); }
    internal sealed class ChunkUpdateHandle : NativeHandle { protected override void Free() => Native.cv_chunk_update_free(handle); }
    internal sealed class PaintedHandle : NativeHandle { protected override void Free() => Native.cv_painted_free(handle); }
    internal sealed class RestoredHandle : NativeHandle { protected override void Free() => Native.cv_restored_free(handle); }
    internal sealed class ScheduleHandle : NativeHandle { protected override void Free() => Native.cv_schedule_free(handle); }
    internal sealed class BucketHandle : NativeHandle { protected override void Free() => Native.cv_bucket_free(handle); }
    internal sealed class StandbyHandle : NativeHandle { protected override void Free() => Native.cv_standby_free(handle); }
    internal sealed class RenumberingHandle : NativeHandle { protected override void Free() => Native.cv_renumbering_free(handle); }
    internal sealed class ReversalHandle : NativeHandle { protected override void Free() => Native.cv_reversal_free(handle); }
    internal sealed class OptionsHandle : NativeHandle { protected override void Free() => Native.cv_options_free(handle); }
    internal sealed class JobHandle : NativeHandle { protected override void Free() => Native.cv_job_free(handle); }
    internal sealed class HistoryFilterHandle : NativeHandle { protected override void Free() => Native.cv_filter_free(handle); }
    internal sealed class ViewPlanHandle : NativeHandle { protected override void Free() => Native.cv_view_plan_free(handle); }
    internal sealed class ViewHandle : NativeHandle { protected override void Free() => Native.cv_view_free(handle); }
    internal sealed class ClientWorldHandle : NativeHandle { protected override void Free() => Native.cv_client_free(handle); }
    internal sealed class CursorHandle : NativeHandle { protected override void Free() => Native.cv_cursor_free(handle); }
    internal sealed class WirePartsHandle : NativeHandle { protected override void Free() => Native.cv_wire_parts_free(handle); }
    internal sealed class WireChunkHandle : NativeHandle { protected override void Free() => Native.cv_wire_chunk_free(handle); }
}
