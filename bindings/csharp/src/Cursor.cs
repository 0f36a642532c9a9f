using System;
using System.Runtime.InteropServices;
using static ChunkVault.Interop;

namespace ChunkVault
{
    /// <summary>What a cursor has found. Land that is not there is Absent or NotLoaded, never air.</summary>
    public enum Sight : byte { Nothing, Type, Absent, NotLoaded }

    /// <summary>A voxel that a cursor has found, unless its Sight is Nothing.</summary>
    [StructLayout(LayoutKind.Sequential)]
    public struct Hit
    {
        public readonly Point At;
        /// <summary>For a ray, from its start to where it enters the voxel.</summary>
        public readonly double Distance;
        /// <summary>For a ray, it points out of the face through which it enters.</summary>
        public readonly Coord Normal;
        readonly ushort type;
        public readonly Sight Sight;

        /// <summary>Null where the voxel has none.</summary>
        public ushort? Type => Sight == Sight.Type ? type : (ushort?)null;
    }

    /// <summary>Reads voxels as of the latest commit. It never touches the disk, and makes no garbage. Keep one for each thread.</summary>
    public sealed class VoxelCursor : IDisposable
    {
        /// <summary>It is locked, since the native cursor is not for two threads at once.</summary>
        readonly CursorHandle handle;

        internal VoxelCursor(CursorHandle handle) { this.handle = handle; }

        public Hit Get(Point at)
        {
            Hit found;
            lock (handle) Check(Native.cv_cursor_get(handle, at, out found));
            return found;
        }

        /// <summary>Follows a ray to the first voxel that is solid or that has no type. The direction may have any length.</summary>
        public Hit Ray(WorldPosition start, WorldPosition direction, double reach)
        {
            Hit found;
            lock (handle) Check(Native.cv_cursor_ray(handle, start, direction, reach, out found));
            return found;
        }

        /// <summary>A solid voxel that a box overlaps, or failing that one that has no type. To touch a face is no overlap.</summary>
        public Hit Obstacle(WorldPosition corner, WorldPosition opposite)
        {
            Hit found;
            lock (handle) Check(Native.cv_cursor_obstacle(handle, corner, opposite, out found));
            return found;
        }

        /// <summary>Says whether these types are solid to its rays and boxes. At first every type but 0 is.</summary>
        public void SetSolid(ushort[] types, bool isSolid)
        {
            var bytes = (UIntPtr)(2L * NotNull(types, nameof(types)).Length);
            lock (handle) Check(Native.cv_cursor_set_solid(handle, types, bytes, Flag(isSolid)));
        }

        public void Dispose() => handle.Dispose();
    }

    public sealed partial class Store
    {
        public VoxelCursor Cursor(Scope scope)
        {
            CursorHandle cursor;
            Check(Native.cv_cursor(handle, Of(scope), out cursor));
            return new VoxelCursor(cursor);
        }
    }
}
