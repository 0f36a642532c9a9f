using System;
using System.Collections.Generic;
using System.Runtime.InteropServices;
using static ChunkVault.Interop;

namespace ChunkVault
{
    /// <summary>A page as it lies in memory. CvTypes in chunkvault.h says how to read it.</summary>
    [StructLayout(LayoutKind.Sequential)]
    public struct PageTypes
    {
        public readonly IntPtr Bytes, High, Palette;
        public readonly UIntPtr PaletteLength;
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
        /// The page itself, without the overrides, or zero if there is none: to wrap in a span or a
        /// NativeArray. Do not write to it, and keep this chunk alive and undisposed while it is used.
        /// </summary>
        public IntPtr PagePointer => Native.cv_chunk_page(Handle);

        /// <summary>The page itself, narrow or wide, under the rules of PagePointer.</summary>
        public PageTypes Types
        {
            get { PageTypes types; Check(Native.cv_chunk_types(Handle, out types)); return types; }
        }

        /// <summary>
        /// Copies the page, at index x + 16y + 256z. Returns false if there is none. It lacks the overrides,
        /// such as a voxel that was dug, and shows a type above 255 as 0: ResolvedTypes has both.
        /// </summary>
        public bool CopyPage(byte[] into) => Holding(() =>
        {
            var page = PagePointer;
            if (page != IntPtr.Zero) Marshal.Copy(page, into, 0, PageBytes);
            return page != IntPtr.Zero;
        });

        /// <summary>The override at a position, else the page's byte, else null.</summary>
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
