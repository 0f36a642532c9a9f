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

        [ThreadStatic] static byte[] piece;

        /// <summary>The known array if it has these bytes, which makes no garbage.</summary>
        public byte[] ToArrayOr(byte[] known) => known != null && Are(known, known.Length) ? known : ToArray();

        /// <summary>Likewise for a text.</summary>
        public string ToTextOr(string known)
        {
            if (known == null) return ToText();
            var texts = PackedTexts.OfThisThread();
            var length = (int)texts.Add(known).Length;
            return Are(texts.Buffer, length) ? known : ToText();
        }

        /// <summary>Copies them to the start of an array that is used again and again, and grows if need be.</summary>
        public ArraySegment<byte> CopyTo(ref byte[] buffer)
        {
            var length = (int)Length;
            if (buffer == null || buffer.Length < length) buffer = new byte[Math.Max(64, 2 * length)];
            if (length > 0) Marshal.Copy(Data, buffer, 0, length);
            return new ArraySegment<byte>(buffer, 0, length);
        }

        bool Are(byte[] other, int length)
        {
            if (length != (int)Length) return false;
            var own = piece ?? (piece = new byte[1024]);
            for (var start = 0; start < length; start += own.Length)
            {
                var count = Math.Min(own.Length, length - start);
                Marshal.Copy(Data + start, own, 0, count);
                for (var index = 0; index < count; index++)
                    if (own[index] != other[start + index]) return false;
            }
            return true;
        }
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
        /// <summary>Turns the offsets that PackedTexts gave into addresses.</summary>
        public void PlaceTextsAt(IntPtr start)
        {
            Key.Data = start + (int)Key.Data;
            Kind.Data = start + (int)Kind.Data;
            Name.Data = start + (int)Name.Data;
            SavedBy.Data = start + (int)SavedBy.Data;
            ScopeKey.Data = start + (int)ScopeKey.Data;
            ContainerId.Data = start + (int)ContainerId.Data;
            PartId.Data = start + (int)PartId.Data;
            CarrierKey.Data = start + (int)CarrierKey.Data;
        }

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
