// These frameworks have no spans.
#if !NETFRAMEWORK && !NETSTANDARD2_0
using System;
using System.Collections.Generic;
using System.Runtime.InteropServices;
using static ChunkVault.Interop;
using static ChunkVault.Spans;

namespace ChunkVault
{
    /// <summary>Takes the cells for which a read of a box has no values. Use one again and again, and it makes no garbage.</summary>
    public sealed class Gaps
    {
        static readonly Native.Visitor Note = OnGap;

        /// <summary>The cells that are ungenerated or unknown. Their voxels read as 0, or as a channel's default, but for those that reached in.</summary>
        public readonly List<Coord> Absent = new List<Coord>(27);
        /// <summary>The chunks that only the disk knows. Only TryReadBox leaves any.</summary>
        public readonly List<Coord> NotLoaded = new List<Coord>(27);

        internal struct Filling : IDisposable
        {
            GCHandle gaps;

            public Filling(Gaps given)
            {
                given?.Absent.Clear();
                given?.NotLoaded.Clear();
                gaps = given == null ? default(GCHandle) : GCHandle.Alloc(given);
            }

            public Native.Visitor Visit => gaps.IsAllocated ? Note : null;
            public IntPtr User => GCHandle.ToIntPtr(gaps);
            public void Dispose() { if (gaps.IsAllocated) gaps.Free(); }
        }

        [MonoPInvokeCallback(typeof(Native.Visitor))]
        static byte OnGap(IntPtr user, IntPtr gap)
        {
            var gaps = (Gaps)GCHandle.FromIntPtr(user).Target;
            // Marshal.PtrToStructure would box it.
            var at = new Coord(Marshal.ReadInt32(gap, 0), Marshal.ReadInt32(gap, 4), Marshal.ReadInt32(gap, 8));
            (Marshal.ReadByte(gap, 12) != 0 ? gaps.Absent : gaps.NotLoaded).Add(at);
            return 1;
        }
    }

    /// <summary>A span as the library takes it: its first byte, which the call pins, and its size.</summary>
    internal static class Spans
    {
        public static ref byte Start<T>(ReadOnlySpan<T> values) where T : struct => ref MemoryMarshal.GetReference(MemoryMarshal.Cast<T, byte>(values));
        public static UIntPtr Size<T>(ReadOnlySpan<T> values) where T : struct => (UIntPtr)MemoryMarshal.Cast<T, byte>(values).Length;
    }

    public sealed partial class Store
    {
        /// <summary>Reads a box, with the overrides applied and all from one revision. The span has the box's Volume.</summary>
        public void ReadBox<T>(Field<T> field, VoxelBox voxels, Span<T> values, Gaps gaps = null) where T : struct
        {
            using (var filling = new Gaps.Filling(gaps))
                Check(Native.cv_read_box(handle, FieldOf(field), ref voxels, ref Start<T>(values), Size<T>(values), filling.Visit, filling.User));
        }

        /// <summary>As ReadBox, but never touches the disk. Returns false if only the disk knows some chunk.</summary>
        public bool TryReadBox<T>(Field<T> field, VoxelBox voxels, Span<T> values, Gaps gaps = null) where T : struct
        {
            byte isLoaded;
            using (var filling = new Gaps.Filling(gaps))
                Check(Native.cv_try_read_box(handle, FieldOf(field), ref voxels, ref Start<T>(values), Size<T>(values), filling.Visit, filling.User, out isLoaded));
            return isLoaded != 0;
        }
    }

    public sealed partial class Snapshot
    {
        public void ReadBox<T>(Field<T> field, VoxelBox voxels, Span<T> values, Gaps gaps = null) where T : struct
        {
            using (var filling = new Gaps.Filling(gaps))
                Check(Native.cv_snapshot_read_box(Handle, FieldOf(field), ref voxels, ref Start<T>(values), Size<T>(values), filling.Visit, filling.User));
        }
    }

    public sealed partial class Transaction
    {
        public void ReadBox<T>(Field<T> field, VoxelBox voxels, Span<T> values, Gaps gaps = null) where T : struct
        {
            using (var filling = new Gaps.Filling(gaps))
                Check(Native.cv_tx_read_box(Tx, FieldOf(field), ref voxels, ref Start<T>(values), Size<T>(values), filling.Visit, filling.User));
        }

        /// <summary>As Fill, but only where a voxel has one of some values. What a generator is still to fill has none yet, and is Skipped.</summary>
        public ulong Replace<T>(Field<T> field, Brush brush, ReadOnlySpan<T> from, T to) where T : struct
        {
            ulong changed;
            Check(Native.cv_tx_replace(Tx, FieldOf(field), ref brush, ref Start(from), Size(from), Sample<T>.Widen(to), out changed));
            return changed;
        }

        /// <summary>As Fill, with a value for each voxel of the box around the brush. Voxels that would get the value leave stay.</summary>
        public ulong WriteBox<T>(Field<T> field, Brush brush, ReadOnlySpan<T> values, T? leave = null) where T : struct
        {
            var value = leave.GetValueOrDefault();
            var left = MemoryMarshal.CreateReadOnlySpan(ref value, 1);
            return WriteBox(field, brush, values, leave.HasValue ? LeaveKind.Value : LeaveKind.Nothing, left);
        }

        /// <summary>As Fill, with a value for each voxel of the box around the brush. The voxels for which leave is true stay.</summary>
        public ulong WriteBox<T>(Field<T> field, Brush brush, ReadOnlySpan<T> values, ReadOnlySpan<bool> leave) where T : struct =>
            WriteBox(field, brush, values, LeaveKind.Masked, leave);

        ulong WriteBox<T, TLeave>(Field<T> field, Brush brush, ReadOnlySpan<T> values, LeaveKind kind, ReadOnlySpan<TLeave> leave)
            where T : struct where TLeave : struct
        {
            ulong changed;
            Check(Native.cv_tx_write_box(Tx, FieldOf(field), ref brush, ref Start(values), Size(values), (byte)kind, ref Start(leave), Size(leave), out changed));
            return changed;
        }

        /// <summary>A span can be pinned only as an argument, and the library takes a page in a struct.</summary>
        [ThreadStatic] static ushort[] pageToPin;

        /// <summary>Replaces a chunk's page with 4,096 types, and removes its overrides.</summary>
        public void PutTypes(Scope scope, Coord at, ReadOnlySpan<ushort> types)
        {
            var page = pageToPin ?? (pageToPin = new ushort[Chunk.PageBytes]);
            types.TryCopyTo(page);
            PutPage(scope, at, page, types.Length, sizeof(ushort));
        }

        /// <summary>Gives a cell its terrain, and keeps what reached in from next door. Returns false if it was generated already.</summary>
        public bool GeneratePage(Scope scope, Coord at, ReadOnlySpan<ushort> types)
        {
            byte isPut;
            Check(Native.cv_tx_generate_page(Tx, Of(scope), at, ref Start(types), Size(types), out isPut));
            return isPut != 0;
        }

        /// <summary>Replaces one chunk's 4,096 values of a channel.</summary>
        public void PutChannel<T>(Channel<T> channel, Coord at, ReadOnlySpan<T> values) where T : struct =>
            Check(Native.cv_tx_put_channel(Tx, FieldOf(channel), at, ref Start(values), Size(values)));
    }

    public sealed partial class Chunk
    {
        /// <summary>Fills 4,096 types with what a player sees: the page, or zeros, with the overrides applied.</summary>
        public void ResolvedTypes(Span<ushort> types) =>
            Check(Native.cv_chunk_resolved_types(Handle, ref Start<ushort>(types), Size<ushort>(types)));
    }

    public sealed partial class ChunkUpdate
    {
        /// <summary>Replaces the page with 4,096 types. The earlier overrides go, unless they are kept.</summary>
        public ChunkUpdate Types(ReadOnlySpan<ushort> types, bool keepOverrides = false)
        {
            lock (Handle) Check(Native.cv_chunk_update_types(Handle, ref Start(types), Size(types), Flag(keepOverrides)));
            return this;
        }

        public ChunkUpdate Channel<T>(Channel<T> channel, ReadOnlySpan<T> values) where T : struct
        {
            lock (Handle) Check(Native.cv_chunk_update_channel(Handle, FieldOf(channel), ref Start(values), Size(values)));
            return this;
        }
    }
}
#endif
