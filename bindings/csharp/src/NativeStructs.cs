// Conversions to and from the structs of Native.cs.

using System;
using System.Runtime.InteropServices;

namespace ChunkVault
{
    internal enum LeaveKind : byte { Nothing, Value, Masked }

    internal enum UnplacedKind : byte { Refuse, Move, Delete }

    internal partial struct Bytes
    {
        public byte[] ToArray()
        {
            if (Data == IntPtr.Zero) return null;
            var bytes = new byte[(int)Length];
            if (bytes.Length > 0) Marshal.Copy(Data, bytes, 0, bytes.Length);
            return bytes;
        }

        public string ToText() => Data == IntPtr.Zero ? null : Interop.Utf8.GetString(ToArray());
    }

    internal partial struct NativeVoxel
    {
        public Voxel Copy() => new Voxel(VoxelType, State.ToArray());
    }

    internal partial struct NativeIntent
    {
        public static NativeIntent Of(Intent intent, IntPtr cause) => new NativeIntent
        {
            Actor = intent.Actor ?? 0,
            HasActor = Interop.Flag(intent.Actor.HasValue),
            Cause = cause,
            Origin = (byte)intent.Origin,
            Unrecorded = Interop.Flag(intent.Unrecorded),
        };
    }

    internal partial struct NativeRecordFields
    {
        public Pose Pose
        {
            get => new Pose
            {
                X = Position0, Y = Position1, Z = Position2,
                RotationX = Rotation0, RotationY = Rotation1, RotationZ = Rotation2, RotationW = Rotation3,
                VelocityX = Velocity0, VelocityY = Velocity1, VelocityZ = Velocity2,
            };
            set
            {
                Position0 = value.X; Position1 = value.Y; Position2 = value.Z;
                Rotation0 = value.RotationX; Rotation1 = value.RotationY; Rotation2 = value.RotationZ; Rotation3 = value.RotationW;
                Velocity0 = value.VelocityX; Velocity1 = value.VelocityY; Velocity2 = value.VelocityZ;
            }
        }
    }

    internal partial struct NativeRevisions
    {
        public ulong[] ToArray()
        {
            var revisions = new ulong[(int)Count];
            for (var index = 0; index < revisions.Length; index++) revisions[index] = (ulong)Marshal.ReadInt64(Data, 8 * index);
            return revisions;
        }
    }

    internal partial struct NativeCommitInfo
    {
        public CommitInfo Copy() => new CommitInfo { Revision = Revision, Time = Time, Actor = HasActor != 0 ? Actor : (ulong?)null, Cause = Cause.ToText() };
    }

    internal partial struct NativeEdit
    {
        public Edit Copy() => new Edit
        {
            Commit = Commit.Copy(), ScopeKey = ScopeKey.ToText(), At = At,
            Before = HasBefore != 0 ? Before.Copy() : (Voxel?)null, After = HasAfter != 0 ? After.Copy() : (Voxel?)null,
            Channel = Channel.ToText(), ChannelBefore = ChannelBefore, ChannelAfter = ChannelAfter,
        };
    }

    internal partial struct NativeRecordEdit
    {
        public RecordEdit Copy() => new RecordEdit
        {
            Commit = Commit.Copy(), Key = Key.ToText(), ScopeKey = ScopeKey.ToText(), Deleted = Deleted != 0,
            Before = Before == IntPtr.Zero ? null : Record.Copy(Before), Chunk = HasChunk != 0 ? Chunk : (Coord?)null,
        };
    }
}
