// The structs of chunkvault.h that the public classes do not show as they are.
// The library fills their fields, which the compiler cannot see.
#pragma warning disable 649

using System;
using System.Runtime.InteropServices;

namespace ChunkVault
{
    internal enum LeaveKind : byte { Nothing, Value, Masked }

    internal enum UnplacedKind : byte { Refuse, Move, Delete }

    [StructLayout(LayoutKind.Sequential)]
    internal struct Bytes
    {
        public IntPtr Data;
        public UIntPtr Length;

        public byte[] ToArray()
        {
            if (Data == IntPtr.Zero) return null;
            var bytes = new byte[(int)Length];
            if (bytes.Length > 0) Marshal.Copy(Data, bytes, 0, bytes.Length);
            return bytes;
        }

        public string ToText() => Data == IntPtr.Zero ? null : Interop.Utf8.GetString(ToArray());
    }

    [StructLayout(LayoutKind.Sequential)]
    internal struct NativeVoxel
    {
        public ushort Type;
        public Bytes State;

        public Voxel Copy() => new Voxel(Type, State.ToArray());
    }

    [StructLayout(LayoutKind.Sequential)]
    internal struct NativeIntent
    {
        public ulong Actor;
        public IntPtr Cause;
        public byte HasActor;
        public Origin Origin;
        public byte Unrecorded;

        public static NativeIntent Of(Intent intent, IntPtr cause) => new NativeIntent
        {
            Actor = intent.Actor ?? 0,
            HasActor = Interop.Flag(intent.Actor.HasValue),
            Cause = cause,
            Origin = intent.Origin,
            Unrecorded = Interop.Flag(intent.Unrecorded),
        };
    }

    [StructLayout(LayoutKind.Sequential)]
    internal struct NativeChange
    {
        public ulong Revision;
        public long Time;
        public ulong Actor;
        public Bytes Key;
        public Coord At;
        public Subject Subject;
        public byte HasActor, Deleted;
    }

    [StructLayout(LayoutKind.Sequential)]
    internal struct NativeRecord
    {
        public Bytes Key, Kind, ScopeKey, ContainerId, PartId, CarrierKey, Name, SavedBy, State;
        public long PrefabId, SceneId;
        public ulong Version;
        public long SavedAt;
        public Pose Pose;
        public uint Epoch;
        public byte ServerDriven, Owned;
    }

    [StructLayout(LayoutKind.Sequential)]
    internal struct NativeElement
    {
        public Bytes Id, Name, Data;
    }

    [StructLayout(LayoutKind.Sequential)]
    internal struct NativeRevisions
    {
        public IntPtr Data;
        public UIntPtr Count;

        public ulong[] ToArray()
        {
            var revisions = new ulong[(int)Count];
            for (var index = 0; index < revisions.Length; index++) revisions[index] = (ulong)Marshal.ReadInt64(Data, 8 * index);
            return revisions;
        }
    }

    [StructLayout(LayoutKind.Sequential)]
    internal struct NativeCommitInfo
    {
        public ulong Revision;
        public long Time;
        public ulong Actor;
        public Bytes Cause;
        public byte HasActor;

        public CommitInfo Copy() => new CommitInfo { Revision = Revision, Time = Time, Actor = HasActor != 0 ? Actor : (ulong?)null, Cause = Cause.ToText() };
    }

    [StructLayout(LayoutKind.Sequential)]
    internal struct NativeEdit
    {
        public NativeCommitInfo Commit;
        public Bytes ScopeKey;
        public Point At;
        public NativeVoxel Before, After;
        public Bytes Channel;
        public uint ChannelBefore, ChannelAfter;
        public byte HasBefore, HasAfter;

        public Edit Copy() => new Edit
        {
            Commit = Commit.Copy(), ScopeKey = ScopeKey.ToText(), At = At,
            Before = HasBefore != 0 ? Before.Copy() : (Voxel?)null, After = HasAfter != 0 ? After.Copy() : (Voxel?)null,
            Channel = Channel.ToText(), ChannelBefore = ChannelBefore, ChannelAfter = ChannelAfter,
        };
    }

    [StructLayout(LayoutKind.Sequential)]
    internal struct NativeRecordEdit
    {
        public NativeCommitInfo Commit;
        public Bytes Key, ScopeKey;
        public IntPtr Before;
        public Coord Chunk;
        public byte HasChunk, Deleted;

        public RecordEdit Copy() => new RecordEdit
        {
            Commit = Commit.Copy(), Key = Key.ToText(), ScopeKey = ScopeKey.ToText(), Deleted = Deleted != 0,
            Before = Before == IntPtr.Zero ? null : Record.Copy(Before), Chunk = HasChunk != 0 ? Chunk : (Coord?)null,
        };
    }

    [StructLayout(LayoutKind.Sequential)]
    internal struct NativeReversalFields
    {
        public ulong Reverted, ConflictCount, Forced, RecordsLeftCount, PurgedCommits;
        public NativeRevisions Revisions;
        public byte ReachesPastJournal;
    }

    [StructLayout(LayoutKind.Sequential)]
    internal struct NativeConflict
    {
        public ulong Revision;
        public Bytes ScopeKey, Name;
        public Point At;
        public ConflictKind Kind;
    }

    [StructLayout(LayoutKind.Sequential)]
    internal struct NativeSkipped
    {
        public Bytes ScopeKey;
        public Coord At;
    }

    [StructLayout(LayoutKind.Sequential)]
    internal struct NativeRetention
    {
        public ulong MaxAgeMs, MaxBytes;
    }

    [StructLayout(LayoutKind.Sequential)]
    internal struct NativeChannelInfo
    {
        public Bytes Name;
        public uint Default;
        public byte Bits;
        public ChannelKind Kind;
    }

    [StructLayout(LayoutKind.Sequential)]
    internal struct NativeScopeInfo
    {
        public Bytes Key, HostKey, TemplateKey;
        public ulong Chunks, Records, Instances;
        public Layout Layout;
        public byte Sealed, Partial, HasGenerator;
    }

    [StructLayout(LayoutKind.Sequential)]
    internal struct NativeTypeInfo
    {
        public Bytes Name;
        public ushort Type;
        public byte Red, Green, Blue, Alpha, HasColour;
    }

    [StructLayout(LayoutKind.Sequential)]
    internal struct NativeSetting
    {
        public Bytes Name, Value;
    }

    [StructLayout(LayoutKind.Sequential)]
    internal struct NativeProgress
    {
        public Bytes Stage;
        public ulong Done, Total;
    }

    [StructLayout(LayoutKind.Sequential)]
    internal struct NativeLogLine
    {
        public Bytes Text;
        public StoreLogLevel Level;
    }

    [StructLayout(LayoutKind.Sequential)]
    internal struct NativeVoxelCopy
    {
        public VoxelBox Voxels;
        public Point To;
        public int Quarters;
        public Axis TurnedAbout, MirroredAlong;
        public byte IsMirrored;
        public IntPtr TurnType, User;
    }

    [StructLayout(LayoutKind.Sequential)]
    internal struct NativePrunePlan
    {
        public long UpdatedBefore;
        public Coord Corner, Opposite, ExceptCorner, ExceptOpposite;
        public uint Margin;
        public byte HasExcept, Generated, Imported, Edited, WithRecords;
    }

    [StructLayout(LayoutKind.Sequential)]
    internal struct NativePyramidPage
    {
        public IntPtr Types;
        public Coord At;
        public byte IsBehind;
    }

    [StructLayout(LayoutKind.Sequential)]
    internal struct NativeWireFields
    {
        public ulong Revision;
        public Bytes State;
        public Coord At;
        public byte HasPage, IsWhole;
    }
}
