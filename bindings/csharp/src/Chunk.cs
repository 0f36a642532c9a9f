using System;
using System.Collections.Generic;
using System.Runtime.InteropServices;
using static ChunkVault.Interop;

namespace ChunkVault
{
    /// <summary>One chunk at one revision. It never changes, and outlives its store.</summary>
    public sealed class Chunk : IDisposable
    {
        public const int PageBytes = 4096;
        readonly ChunkHandle handle;

        Chunk(ChunkHandle handle) { this.handle = handle; }
        internal static Chunk OrNull(ChunkHandle handle) => handle.IsInvalid ? null : new Chunk(handle);
        internal static Chunk Keep(IntPtr lent) => new Chunk(Native.cv_chunk_keep(lent));

        public Head Head
        {
            get { Head head; Check(Native.cv_chunk_head(handle, out head)); return head; }
        }

        /// <summary>
        /// The page itself, without the overrides, or zero if there is none: to wrap in a span or a
        /// NativeArray. Do not write to it, and keep this chunk alive and undisposed while it is used.
        /// </summary>
        public IntPtr PagePointer => Native.cv_chunk_page(handle);

        /// <summary>Copies the page, at index x + 16y + 256z. Returns false if there is none.</summary>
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
            Check(Native.cv_chunk_voxel(handle, at.X, at.Y, at.Z, out isPresent, out voxel));
            return isPresent != 0 ? voxel.Copy() : (Voxel?)null;
        });

        /// <summary>The overrides, ordered by x, y, z.</summary>
        public List<KeyValuePair<Position, Voxel>> Overrides()
        {
            var found = new List<KeyValuePair<Position, Voxel>>();
            Check(WithCallback(
                (voxel, at) => { found.Add(new KeyValuePair<Position, Voxel>(at, Marshal.PtrToStructure<NativeVoxel>(voxel).Copy())); return true; },
                user => Native.cv_chunk_overrides(handle, VisitOverride, user)));
            return found;
        }

        public void Dispose() => handle.Dispose();

        /// <summary>Keeps another thread or the finalizer from freeing bytes that are being read.</summary>
        T Holding<T>(Func<T> read)
        {
            var held = false;
            try { handle.DangerousAddRef(ref held); return read(); }
            finally { if (held) handle.DangerousRelease(); }
        }
    }
}
