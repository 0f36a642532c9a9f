using System;
using System.Runtime.InteropServices;

namespace ChunkVault
{
    /// <summary>What kind of thing went wrong.</summary>
    public enum Status
    {
        Ok,
        /// <summary>Stored bytes are not what was written.</summary>
        Damaged,
        /// <summary>The file needs a later release, or a flag that this program lacks.</summary>
        TooNew,
        NotAStore,
        NotFound,
        /// <summary>Another writer has the file.</summary>
        InUse,
        /// <summary>A condition does not hold, or a name is taken.</summary>
        Conflict,
        /// <summary>The copy of a record is outdated for good, or another store has taken over the bucket.</summary>
        Fenced,
        /// <summary>A cursor cannot go on. Read everything afresh.</summary>
        StartAgain,
        /// <summary>The write needs a flag that StoreOptions.AllowFlags lacks.</summary>
        FlagNotAllowed,
        /// <summary>Two places claim one runtime id.</summary>
        IdClash,
        OverLimit,
        InvalidInput,
        /// <summary>The call would have had to wait.</summary>
        Busy,
        DiskFull,
        Io,
        /// <summary>The store is read-only, or the scope is sealed.</summary>
        ReadOnly,
        Closed,
        TimedOut,
        Cancelled,
        /// <summary>The caller's own code gave up.</summary>
        Aborted,
        /// <summary>A fault of the library, in this call.</summary>
        Internal,
        /// <summary>A fault on one of the store's own threads.</summary>
        Panicked,
        /// <summary>A partial scope does not know the cell.</summary>
        NotPulled,
        /// <summary>The store is of another version of the game.</summary>
        WrongVersion,
    }

    /// <summary>Any call can throw this.</summary>
    public sealed class ChunkVaultException : Exception
    {
        internal ChunkVaultException(Status status, string message) : base(message) { Status = status; }
        public Status Status { get; }
        /// <summary>The report of an undo or a rollback that was refused. Otherwise null.</summary>
        public Reversal Reversal { get; internal set; }
    }

    /// <summary>A scratch store reads the file as it is now, and never saves its own commits.</summary>
    public enum OpenMode : uint { Write, ReadOnly, Scratch }

    public enum Origin : byte { Edited, Generated, Imported }

    public enum Subject : byte { Chunk, Record, Scope }

    /// <summary>A chunk's coordinate.</summary>
    [StructLayout(LayoutKind.Sequential)]
    public struct Coord : IEquatable<Coord>
    {
        public readonly int X, Y, Z;

        public Coord(int x, int y, int z) { X = x; Y = y; Z = z; }
        public bool Equals(Coord other) => X == other.X && Y == other.Y && Z == other.Z;
        public override bool Equals(object other) => other is Coord && Equals((Coord)other);
        public override int GetHashCode() => unchecked((X * 7919 + Y) * 104729 + Z);
        public override string ToString() => $"{X},{Y},{Z}";
    }

    /// <summary>A voxel's place within its chunk. The page covers 0 to 15; an override may lie anywhere.</summary>
    public struct Position
    {
        public readonly short X, Y, Z;

        public Position(short x, short y, short z) { X = x; Y = y; Z = z; }
    }

    /// <summary>A type, and state that may be null.</summary>
    public struct Voxel
    {
        public readonly ushort Type;
        public readonly byte[] State;

        public Voxel(ushort type, byte[] state = null) { Type = type; State = state; }
    }

    /// <summary>Who makes a transaction, and why. The default is a recorded edit by nobody in particular.</summary>
    public struct Intent
    {
        public ulong? Actor;
        public string Cause;
        /// <summary>Only edits are recorded for history and undo.</summary>
        public Origin Origin;
        /// <summary>Keeps an edit out of the history too.</summary>
        public bool Unrecorded;
    }

    /// <summary>What the store knows about a chunk besides its voxels. Times are UTC milliseconds.</summary>
    [StructLayout(LayoutKind.Sequential)]
    public struct Head
    {
        public readonly ulong Id, Revision, VoxelRevision;
        readonly ulong owner;
        public readonly long CreatedAt, UpdatedAt;
        public readonly Coord At;
        public readonly uint OverrideCount, LodCount;
        public readonly Origin Origin;
        readonly byte hasOwner, hasState;

        public ulong? Owner => hasOwner != 0 ? owner : (ulong?)null;
        public bool HasState => hasState != 0;
    }

    /// <summary>Position, rotation and velocity, local to a record's container.</summary>
    public struct Pose
    {
        public float X, Y, Z, RotationX, RotationY, RotationZ, RotationW, VelocityX, VelocityY, VelocityZ;
    }

    /// <summary>A position in a scope or hosted grid, in the units of its layout.</summary>
    [StructLayout(LayoutKind.Sequential)]
    public struct WorldPosition
    {
        public readonly double X, Y, Z;

        public WorldPosition(double x, double y, double z) { X = x; Y = y; Z = z; }
    }

    /// <summary>One thing that a commit wrote or deleted.</summary>
    public sealed class Change
    {
        readonly NativeChange change;

        internal Change(NativeChange change) { this.change = change; Key = change.Key.ToText(); }
        public ulong Revision => change.Revision;
        public long Time => change.Time;
        public ulong? Actor => change.HasActor != 0 ? change.Actor : (ulong?)null;
        public Subject Subject => (Subject)change.Subject;
        /// <summary>The key of the record, or else of the scope.</summary>
        public string Key { get; }
        /// <summary>For a chunk.</summary>
        public Coord At => change.At;
        public bool Deleted => change.Deleted != 0;
    }
}
