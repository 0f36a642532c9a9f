using System;
using System.Collections.Generic;
using System.Runtime.InteropServices;
using static ChunkVault.Interop;

namespace ChunkVault
{
    /// <summary>The new numbers of some types. All take effect at once, so two can swap, and several may become one.</summary>
    public sealed class Renumbering
    {
        public readonly Dictionary<ushort, ushort> ByNumber = new Dictionary<ushort, ushort>();
        /// <summary>By the names in each scope's palette.</summary>
        public readonly Dictionary<string, ushort> ByName = new Dictionary<string, ushort>();
        /// <summary>Only this scope, with its hosted grids and instances. Null is every scope.</summary>
        public string ScopeKey;
        /// <summary>The version of the game that the store has afterwards.</summary>
        public uint? ToVersion;
        /// <summary>
        /// Changes the types in a record's state and items. It also gets earlier records, some twice, and must do
        /// the same each time. It cannot change a key, a kind or a place, nor add an element.
        /// </summary>
        public Action<Record> Records;
        /// <summary>Gives a voxel's new state, for its old type and state.</summary>
        public Func<ushort, byte[], byte[]> VoxelStates;

        internal void CopyTo(RenumberingHandle native)
        {
            foreach (var entry in ByNumber) Check(Native.cv_renumbering_number(native, entry.Key, entry.Value));
            foreach (var entry in ByName) Check(Native.cv_renumbering_name(native, Text(entry.Key), entry.Value));
            if (ScopeKey != null) Check(Native.cv_renumbering_scope(native, Text(ScopeKey)));
            if (ToVersion != null) Check(Native.cv_renumbering_to_version(native, ToVersion.Value));
        }
    }

    /// <summary>A type that gets a new number, with the voxels that have it.</summary>
    public struct RenumberedType
    {
        public ushort From, To;
        public string Name;
        public ulong Voxels;
    }

    internal sealed class RenumberCall : IDisposable
    {
        public static readonly Native.ChangeRecord EnterRecord = OnRecord;
        public static readonly Native.ChangeState EnterState = OnState;
        public static readonly Native.Visitor EnterType = OnType;
        public Renumbering Request;
        public readonly List<RenumberedType> Types = new List<RenumberedType>();
        public readonly Shelter Shelter = new Shelter();
        /// <summary>Holds the latest state until the library has copied it.</summary>
        Pins state = new Pins();

        static RenumberCall Of(IntPtr user) => (RenumberCall)GCHandle.FromIntPtr(user).Target;

        [MonoPInvokeCallback(typeof(Native.ChangeRecord))]
        static int OnRecord(IntPtr user, IntPtr lent) => (int)Of(user).Shelter.RunHostCode(() =>
        {
            using (var record = Record.Copy(lent))
            {
                Of(user).Request.Records(record);
                record.Change(changed => Native.cv_record_assign(lent, changed));
            }
        });

        [MonoPInvokeCallback(typeof(Native.ChangeState))]
        static int OnState(IntPtr user, ushort oldType, IntPtr lent) => (int)Of(user).Shelter.RunHostCode(() =>
        {
            var call = Of(user);
            var changed = call.Request.VoxelStates(oldType, Marshal.PtrToStructure<Bytes>(lent).ToArray());
            call.state.Dispose();
            call.state = new Pins();
            Marshal.StructureToPtr(call.state.Of(NotNull(changed, "the new state")), lent, false);
        });

        [MonoPInvokeCallback(typeof(Native.Visitor))]
        static byte OnType(IntPtr user, IntPtr lent) => Flag(Status.Ok == Of(user).Shelter.RunHostCode(() =>
        {
            var type = Marshal.PtrToStructure<NativeRenumberedType>(lent);
            Of(user).Types.Add(new RenumberedType { From = type.From, To = type.To, Name = type.Name.ToText(), Voxels = type.Voxels });
        }));

        public void Dispose() => state.Dispose();
    }

    public sealed partial class Store
    {
        /// <summary>
        /// Gives types new numbers throughout a closed store, history and save points included, or changes nothing.
        /// The options state the version of the game that it has now.
        /// </summary>
        public static List<RenumberedType> Renumber(string path, Renumbering renumbering, StoreOptions options = null, bool dryRun = false, Job job = null)
        {
            using (var request = Native.cv_renumbering_new())
            using (var native = Native.cv_options_new())
            using (var call = new RenumberCall { Request = NotNull(renumbering, nameof(renumbering)) })
            {
                renumbering.CopyTo(request);
                options?.CopyTo(native);
                Check(call.Shelter.Call(call, user => Native.cv_renumber(Text(path), request, native, Flag(dryRun), Job.HandleOf(job),
                    renumbering.Records == null ? null : RenumberCall.EnterRecord,
                    renumbering.VoxelStates == null ? null : RenumberCall.EnterState, RenumberCall.EnterType, user)));
                return call.Types;
            }
        }
    }

    public sealed partial class Snapshot
    {
        /// <summary>The version of the game whose types the store holds.</summary>
        public uint GameVersion
        {
            get { uint version; Check(Native.cv_snapshot_game_version(Handle, out version)); return version; }
        }
    }
}
