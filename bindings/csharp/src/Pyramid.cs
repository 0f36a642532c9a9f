// These frameworks have no spans.
#if !NETFRAMEWORK && !NETSTANDARD2_0
using System;
using System.Collections.Generic;
using static ChunkVault.Interop;
using static ChunkVault.Spans;

namespace ChunkVault
{
    /// <summary>A page of a pyramid. At level n it covers 2^n chunks each way.</summary>
    public struct PyramidPage
    {
        /// <summary>The coordinate of any of its chunks, shifted right by the level.</summary>
        public Coord At;
        /// <summary>Null where all are 0.</summary>
        public ushort[] Types;
        /// <summary>The tag of those, or 0.</summary>
        public ulong Tag;
        /// <summary>Whether a chunk beneath it has changed and is not taken in yet.</summary>
        public bool IsBehind;
    }

    public sealed partial class Store
    {
        /// <summary>Gives a scope coarser copies of its types, which the store then keeps up. With 0 levels it removes them.</summary>
        public void BuildPyramid(Scope scope, byte levels, Job job = null) => CheckCommitting(Native.cv_build_pyramid(handle, Of(scope), levels, Job.HandleOf(job)));
    }

    public sealed partial class Snapshot
    {
        public byte PyramidLevels(Scope scope)
        {
            byte levels;
            Check(Native.cv_snapshot_pyramid_levels(Handle, Of(scope), out levels));
            return levels;
        }

        /// <summary>Fills 4,096 types with the page at a level, from 1 on, and at a coordinate of that level.</summary>
        public void PyramidPage(Scope scope, byte level, Coord at, Span<ushort> types, out bool isBehind)
        {
            byte behind;
            Check(Native.cv_snapshot_pyramid_page(Handle, Of(scope), level, at, ref Start<ushort>(types), Size<ushort>(types), out behind));
            isBehind = behind != 0;
        }

        /// <summary>The pages of a level that cover a box of chunks, but for those that are empty and not behind.</summary>
        public List<PyramidPage> Pyramid(Scope scope, byte level, Coord corner, Coord opposite) => Collect(
            (NativePyramidPage lent) => new PyramidPage { At = lent.At, Types = TypesAt(lent.Types), Tag = lent.Tag, IsBehind = lent.IsBehind != 0 },
            user => Native.cv_snapshot_pyramid(Handle, Of(scope), level, corner, opposite, Visit, user));

        static ushort[] TypesAt(IntPtr lent)
        {
            if (lent == IntPtr.Zero) return null;
            var types = new ushort[Chunk.PageBytes];
            var bytes = new Bytes { Data = lent, Length = (UIntPtr)(2 * types.Length) }.ToArray();
            Buffer.BlockCopy(bytes, 0, types, 0, bytes.Length);
            return types;
        }
    }
}
#endif
