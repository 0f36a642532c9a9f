using System;
using System.Runtime.InteropServices;
using static ChunkVault.Interop;

namespace ChunkVault
{
    /// <summary>What a view is to keep ready: the chunks around a point with their pages and overrides, and whatever else is named.</summary>
    public sealed partial class ViewPlan : IDisposable
    {
        internal readonly ViewPlanHandle Handle;

        /// <summary>The radius along y is the same, unless one is given.</summary>
        public ViewPlan(Scope scope, Coord centre, uint radius, uint? vertical = null, bool state = false, bool records = false)
        {
            Check(Native.cv_view_plan_new(Of(scope), centre, radius, vertical ?? radius, Flag(state), Flag(records), out Handle));
        }

        public ViewPlan Channel<T>(Channel<T> channel) where T : struct
        {
            lock (Handle) Check(Native.cv_view_plan_channel(Handle, FieldOf(channel)));
            return this;
        }

        /// <summary>Also the records, with news of each that enters, moves, changes or leaves.</summary>
        public ViewPlan WatchRecords()
        {
            lock (Handle) Check(Native.cv_view_plan_watch_records(Handle));
            return this;
        }

        /// <summary>Also a ring of distant terrain: the pages of one level of the pyramid within a radius of pages.</summary>
        public ViewPlan Distant(byte level, uint radius, uint? vertical = null)
        {
            lock (Handle) Check(Native.cv_view_plan_distant(Handle, level, radius, vertical ?? radius));
            return this;
        }

        public void Dispose() => Handle.Dispose();
    }

    /// <summary>What a view has to tell. A later release may add kinds.</summary>
    public enum ViewEventKind : byte
    {
        Nothing,
        /// <summary>A generated cell has come into the view, or one in it has been generated.</summary>
        Ready,
        /// <summary>A chunk that was ready has been written.</summary>
        Changed,
        /// <summary>The cell has no terrain yet. Answer with GeneratePage.</summary>
        Ungenerated,
        /// <summary>A partial scope does not know the cell.</summary>
        NotPulled,
        /// <summary>A cell that was reported is no longer held.</summary>
        Left,
        /// <summary>The memory budget keeps the view to a radius, or no longer does.</summary>
        Limited, Unlimited,
        /// <summary>Send View.DeltaBytes to the client, in order.</summary>
        Delta,
        /// <summary>View.Record has the record.</summary>
        RecordEntered, RecordMoved, RecordChanged, RecordLeft,
        /// <summary>A distant page has come or changed, and View.DistantTypes has it; or it has gone.</summary>
        Distant, DistantLeft,
        /// <summary>The memory budget keeps the farthest distant pages out, or no longer does.</summary>
        DistantLimited, DistantUnlimited,
    }

    /// <summary>What a delta does on the client.</summary>
    public enum DeltaKind : byte
    {
        None,
        /// <summary>All that the client has is out of sight, until a later delta vouches for it.</summary>
        Start,
        /// <summary>It brings the whole chunk, or what has changed.</summary>
        Whole, Patch,
        /// <summary>The chunk that the client has kept is still right, and is in sight again.</summary>
        Same,
        /// <summary>The chunk is out of sight, and the client keeps it or forgets it.</summary>
        Left, Gone,
    }

    /// <summary>A record in a view. Its bytes are good until the view's next Record.</summary>
    public struct SeenRecord
    {
        /// <summary>It can stand for the key in a dictionary or a message.</summary>
        public ulong KeyHash;
        /// <summary>In UTF-8.</summary>
        public ArraySegment<byte> Key, Kind, Name, CarrierKey;
        public ArraySegment<byte> State;
        public long PrefabId;
        /// <summary>Cargo has that of its outermost carrier.</summary>
        public WorldPosition Position;
        /// <summary>Within its chunk, or its carrier.</summary>
        public Pose Pose;
    }

    /// <summary>News from a view. For Changed, it says which parts were written.</summary>
    [StructLayout(LayoutKind.Sequential)]
    public struct ViewEvent
    {
        public readonly Coord At;
        public readonly ViewEventKind Kind;
        readonly byte types, state, lods;
        /// <summary>Bit n stands for the nth channel that was added to the plan.</summary>
        public readonly uint Channels;
        /// <summary>For a distant page and for its deltas.</summary>
        public readonly byte Level;
        public readonly DeltaKind DeltaKind;
        /// <summary>For a distant page and for a delta, the tag of what is there now, or 0.</summary>
        public readonly ulong Tag;

        /// <summary>The page or an override: the chunk needs a new mesh.</summary>
        public bool Types => types != 0;
        public bool State => state != 0;
        public bool Lods => lods != 0;
        /// <summary>For Limited, the distance in chunks that all views now keep to, since they do not fit the memory budget.</summary>
        public uint? Limit => Kind == ViewEventKind.Limited ? (uint)At.X : (uint?)null;
    }

    /// <summary>The chunks around a player. It loads them in the background, keeps them resident, and has news of them for the tick.</summary>
    public sealed partial class View : IDisposable
    {
        /// <summary>It is locked while the bytes of the latest news are read, so that no other thread frees them.</summary>
        readonly ViewHandle handle;
        byte[] delta, key, kind, name, carrierKey, state;

        internal View(ViewHandle handle) { this.handle = handle; }

        /// <summary>Costs as much as the cells that enter and leave, so call it every tick.</summary>
        public void MoveTo(Coord centre) => Check(Native.cv_view_move_to(handle, centre));

        /// <summary>Returns false if there is no more news. It never touches the disk, and makes no garbage.</summary>
        public bool Poll(out ViewEvent news)
        {
            lock (handle) Check(Native.cv_view_poll(handle, out news));
            return news.Kind != ViewEventKind.Nothing;
        }

        /// <summary>The chunk of the latest news, if that was Ready or Changed. Store.TryReadBox reads it without garbage.</summary>
        public Chunk Chunk() => ChunkVault.Chunk.OrNull(Native.cv_view_chunk(handle));

        /// <summary>The bytes to send, if the latest news was a Delta. They are good until the next call of this.</summary>
        public ArraySegment<byte> DeltaBytes()
        {
            lock (handle) return Native.cv_view_delta_bytes(handle).CopyTo(ref delta);
        }

        /// <summary>The record of the latest news, without garbage.</summary>
        public SeenRecord Record()
        {
            lock (handle)
            {
                NativeSeenRecord seen;
                Check(Native.cv_view_record(handle, out seen));
                var fields = seen.Fields;
                return new SeenRecord
                {
                    KeyHash = seen.KeyHash, Position = seen.Position, Pose = fields.Pose, PrefabId = fields.PrefabId,
                    Key = fields.Key.CopyTo(ref key), Kind = fields.Kind.CopyTo(ref kind), Name = fields.Name.CopyTo(ref name),
                    CarrierKey = fields.CarrierKey.CopyTo(ref carrierKey), State = fields.State.CopyTo(ref state),
                };
            }
        }

        /// <summary>The whole record of the latest news, with its lists, or null.</summary>
        public Record CopyRecord() => ChunkVault.Record.OrNull(Native.cv_view_record_copy(handle));

        /// <summary>Its name in Store.ViewsHolding.</summary>
        public ulong Id => Native.cv_view_id(handle);

        /// <summary>Gives it another radius or another scope. It keeps its Id, and its client is not sent what it has already.</summary>
        public void SetPlan(ViewPlan plan)
        {
            lock (NotNull(plan, nameof(plan)).Handle) Check(Native.cv_view_set_plan(handle, plan.Handle));
        }

        /// <summary>How many cells are still to be loaded.</summary>
        public ulong Pending => Native.cv_view_pending(handle);

        /// <summary>Waits until all is loaded that can be. It is not for the tick.</summary>
        public void Wait() => Check(Native.cv_view_wait(handle));

        public void Dispose()
        {
            lock (handle) handle.Dispose();
        }
    }

    public sealed partial class Store
    {
        public View View(ViewPlan plan)
        {
            ViewHandle view;
            lock (NotNull(plan, nameof(plan)).Handle) Check(Native.cv_view(handle, plan.Handle, out view));
            return new View(view);
        }
    }
}
