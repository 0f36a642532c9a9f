using System;
using System.Collections.Generic;
using System.Runtime.InteropServices;
using static ChunkVault.Interop;

namespace ChunkVault
{
    /// <summary>
    /// A page as it lies in memory, at index x + 16y + 256z. It has one of three forms, and the pointers of
    /// the other two are zero. All are zero for a chunk without a page.
    /// </summary>
    [StructLayout(LayoutKind.Sequential)]
    public struct PageTypes
    {
        readonly IntPtr bytes;
        /// <summary>The high byte of each type, beside Low.</summary>
        public readonly IntPtr High;
        /// <summary>The page's types as ushort, beside Indices.</summary>
        public readonly IntPtr Palette;
        public readonly UIntPtr PaletteLength;
        readonly byte isWhole;

        /// <summary>Whether each voxel has a type. If not, the others show as 0, and Chunk.Written tells which.</summary>
        public bool IsWhole => isWhole != 0;

        /// <summary>The 4,096 types, where each fits a byte.</summary>
        public IntPtr Bytes => High == IntPtr.Zero && Palette == IntPtr.Zero ? bytes : IntPtr.Zero;
        /// <summary>Each voxel's place in the Palette, as a byte.</summary>
        public IntPtr Indices => Palette != IntPtr.Zero ? bytes : IntPtr.Zero;
        /// <summary>The low byte of each type, where the page has more than 256 kinds.</summary>
        public IntPtr Low => High != IntPtr.Zero ? bytes : IntPtr.Zero;
    }

    /// <summary>One chunk at one revision. It never changes, and outlives its store.</summary>
    public sealed partial class Chunk : IDisposable
    {
        public const int PageBytes = 4096;
        internal readonly ChunkHandle Handle;

        Chunk(ChunkHandle handle) { Handle = handle; }
        internal static Chunk OrNull(ChunkHandle handle) => handle.IsInvalid ? null : new Chunk(handle);
        internal static Chunk Keep(IntPtr lent) => new Chunk(Native.cv_chunk_keep(lent));

        public Head Head
        {
            get { Head head; Check(Native.cv_chunk_head(Handle, out head)); return head; }
        }

        /// <summary>
        /// The page itself, without the overrides, to wrap in a span or a NativeArray. Do not write to it,
        /// and keep this chunk alive and undisposed while it is used.
        /// </summary>
        public PageTypes Types
        {
            get { PageTypes types; Check(Native.cv_chunk_types(Handle, out types)); return types; }
        }

        /// <summary>Fills 4,096 types with what a player sees: the page, or zeros, with the overrides applied.</summary>
        public void ResolvedTypes(ushort[] types) =>
            Check(Native.cv_chunk_resolved_types(Handle, types, (UIntPtr)(2L * NotNull(types, nameof(types)).Length)));

        /// <summary>The override at a position, else the page's type, else null.</summary>
        public Voxel? Voxel(Position at) => Holding(() =>
        {
            byte isPresent;
            NativeVoxel voxel;
            Check(Native.cv_chunk_voxel(Handle, at.X, at.Y, at.Z, out isPresent, out voxel));
            return isPresent != 0 ? voxel.Copy() : (Voxel?)null;
        });

        /// <summary>The overrides, ordered by x, y, z.</summary>
        public List<KeyValuePair<Position, Voxel>> Overrides() => CollectOverrides(user => Native.cv_chunk_overrides(Handle, VisitOverride, user));

        public void Dispose() => Handle.Dispose();

        /// <summary>Keeps another thread or the finalizer from freeing bytes that are being read.</summary>
        T Holding<T>(Func<T> read)
        {
            var held = false;
            try { Handle.DangerousAddRef(ref held); return read(); }
            finally { if (held) Handle.DangerousRelease(); }
        }
    }
}
