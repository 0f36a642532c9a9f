using System;
using System.Runtime.InteropServices;

namespace ChunkVault
{
    /// <summary>A voxel's world coordinate.</summary>
    [StructLayout(LayoutKind.Sequential)]
    public struct Point : IEquatable<Point>
    {
        public readonly long X, Y, Z;

        public Point(long x, long y, long z) { X = x; Y = y; Z = z; }
        public bool Equals(Point other) => X == other.X && Y == other.Y && Z == other.Z;
        public override bool Equals(object other) => other is Point && Equals((Point)other);
        public override int GetHashCode() => unchecked((X * 7919 + Y) * 104729 + Z).GetHashCode();
        public override string ToString() => $"{X},{Y},{Z}";
    }

    /// <summary>A box of voxels, with both its corners. In a span for it x runs fastest, then y, then z.</summary>
    [StructLayout(LayoutKind.Sequential)]
    public struct VoxelBox
    {
        public readonly Point Min, Max;

        public VoxelBox(Point corner, Point opposite)
        {
            Min = new Point(Math.Min(corner.X, opposite.X), Math.Min(corner.Y, opposite.Y), Math.Min(corner.Z, opposite.Z));
            Max = new Point(Math.Max(corner.X, opposite.X), Math.Max(corner.Y, opposite.Y), Math.Max(corner.Z, opposite.Z));
        }

        public static VoxelBox OfChunk(Coord at) =>
            new VoxelBox(new Point(at.X * 16L, at.Y * 16L, at.Z * 16L), new Point(at.X * 16L + 15, at.Y * 16L + 15, at.Z * 16L + 15));

        public VoxelBox Grown(uint by) => checked(new VoxelBox(new Point(Min.X - by, Min.Y - by, Min.Z - by), new Point(Max.X + by, Max.Y + by, Max.Z + by)));

        /// <summary>The length of a span for it.</summary>
        public int Volume => checked((int)((Max.X - Min.X + 1) * (Max.Y - Min.Y + 1) * (Max.Z - Min.Z + 1)));

        public override string ToString() => $"{Min}:{Max}";
    }

    /// <summary>What a brush does in a cell that is not generated.</summary>
    public enum Unpaged : byte
    {
        /// <summary>Its voxels are written, and no others. The generator fills the rest when it comes.</summary>
        Keep,
        /// <summary>The cell is left alone, and reported by Commit.Skipped. So is an unknown one.</summary>
        Skip,
        /// <summary>As Keep, but the voxels always become overrides, with author and time.</summary>
        Overrides,
        /// <summary>The rest of the cell becomes 0, so that it is generated.</summary>
        Zeros,
    }

    /// <summary>The voxels that a bulk edit may write. A plain VoxelBox serves as one too.</summary>
    [StructLayout(LayoutKind.Sequential)]
    public struct Brush
    {
        VoxelBox voxels, within;
        Point centre;
        uint radius;
        byte isSphere, hasWithin;
        Unpaged unpaged;

        public static implicit operator Brush(VoxelBox voxels) => new Brush { voxels = voxels };
        public static Brush Sphere(Point centre, uint radius) => new Brush { centre = centre, radius = radius, isSphere = 1 };

        /// <summary>Leaves out what lies outside a box, such as a claim. A brush takes one such box.</summary>
        public Brush Within(VoxelBox limits)
        {
            if (hasWithin != 0) throw new InvalidOperationException("the brush is within a box already");
            var brush = this;
            brush.within = limits;
            brush.hasWithin = 1;
            return brush;
        }

        public Brush Unpaged(Unpaged rule)
        {
            var brush = this;
            brush.unpaged = rule;
            return brush;
        }
    }
}
