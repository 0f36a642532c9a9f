using System;
using System.Collections.Generic;
using static ChunkVault.Interop;

namespace ChunkVault
{
    /// <summary>What there is at a chunk coordinate. Only a generated cell has a type for every voxel.</summary>
    public enum Cell : byte
    {
        /// <summary>A partial scope lacks it, and the remote may have a chunk there. A write throws NotPulled.</summary>
        Unknown,
        /// <summary>It waits for GeneratePage. It may have a chunk all the same, with voxels that reached in.</summary>
        Ungenerated,
        /// <summary>It has its terrain. In a scope without a generator, so has any cell that a brush has touched.</summary>
        Generated,
    }

    /// <summary>A cell that a brush has left out, wholly or in part: for Unpaged.Skip, or because Replace cannot know what is not generated.</summary>
    public struct Skipped
    {
        public string ScopeKey;
        public Coord At;

        internal static List<Skipped> All(Func<IntPtr, Status> call) =>
            Collect((NativeSkipped lent) => new Skipped { ScopeKey = lent.ScopeKey.ToText(), At = lent.At }, call);
    }

    public sealed partial class Store
    {
        /// <summary>It may read the disk.</summary>
        public Cell ReadCell(Scope scope, Coord at)
        {
            byte cell;
            Check(Native.cv_cell(handle, Of(scope), at, out cell));
            return (Cell)cell;
        }
    }

    public sealed partial class Snapshot
    {
        public Cell ReadCell(Scope scope, Coord at)
        {
            byte cell;
            Check(Native.cv_snapshot_cell(Handle, Of(scope), at, out cell));
            return (Cell)cell;
        }
    }

    public sealed partial class Transaction
    {
        public Cell ReadCell(Scope scope, Coord at)
        {
            byte cell;
            Check(Native.cv_tx_cell(Tx, Of(scope), at, out cell));
            return (Cell)cell;
        }

        /// <summary>Says whether a generator will fill the scope's empty land. The first GeneratePage says so by itself.</summary>
        public void SetHasGenerator(Scope scope, bool hasGenerator) => Check(Native.cv_tx_set_has_generator(Tx, Of(scope), Flag(hasGenerator)));

        /// <summary>The cells that its brushes have left out so far.</summary>
        public List<Skipped> Skipped() => ChunkVault.Skipped.All(user => Native.cv_tx_skipped(Tx, Visit, user));
    }

    public sealed partial class Chunk
    {
        /// <summary>For each of the 4,096 voxels, whether the page or an override has a type for it.</summary>
        public bool[] Written()
        {
            var flags = new byte[PageBytes];
            Check(Native.cv_chunk_written(Handle, ref flags[0], (UIntPtr)flags.Length));
            return Array.ConvertAll(flags, flag => flag != 0);
        }
    }
}
