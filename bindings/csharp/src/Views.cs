using System;
using System.Runtime.InteropServices;
using static ChunkVault.Interop;

namespace ChunkVault
{
    /// <summary>What a view is to keep ready: the chunks around a point with their pages and overrides, and whatever else is named.</summary>
    public sealed class ViewPlan : IDisposable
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

        public void Dispose() => Handle.Dispose();
    }

    /// <summary>chunkvault.h describes each. A later release may add kinds.</summary>
    public enum ViewEventKind : byte { Nothing, Ready, Changed, Ungenerated, NotPulled, Left, Limited, Unlimited }

    /// <summary>News from a view. For Changed, it says which parts were written.</summary>
    [StructLayout(LayoutKind.Sequential)]
    public struct ViewEvent
    {
        public readonly Coord At;
        public readonly ViewEventKind Kind;
        readonly byte types, state, lods;
        /// <summary>Bit n stands for the nth channel that was added to the plan.</summary>
        public readonly uint Channels;

        /// <summary>The page or an override: the chunk needs a new mesh.</summary>
        public bool Types => types != 0;
        public bool State => state != 0;
        public bool Lods => lods != 0;
        /// <summary>For Limited, the distance in chunks that all views now keep to, since they do not fit the memory budget.</summary>
        public uint? Limit => Kind == ViewEventKind.Limited ? (uint)At.X : (uint?)null;
    }

    /// <summary>The chunks around a player. It loads them in the background, keeps them resident, and has news of them for the tick.</summary>
    public sealed class View : IDisposable
    {
        readonly ViewHandle handle;

        internal View(ViewHandle handle) { this.handle = handle; }

        /// <summary>Costs as much as the cells that enter and leave, so call it every tick.</summary>
        public void MoveTo(Coord centre) => Check(Native.cv_view_move_to(handle, centre));

        /// <summary>Returns false if there is no more news. It never touches the disk, and makes no garbage.</summary>
        public bool Poll(out ViewEvent news)
        {
            Check(Native.cv_view_poll(handle, out news));
            return news.Kind != ViewEventKind.Nothing;
        }

        /// <summary>The chunk of the latest news, if that was Ready or Changed. Store.TryReadBox reads it without garbage.</summary>
        public Chunk Chunk() => ChunkVault.Chunk.OrNull(Native.cv_view_chunk(handle));

        /// <summary>How many cells are still to be loaded.</summary>
        public ulong Pending => Native.cv_view_pending(handle);

        /// <summary>Waits until all is loaded that can be. It is not for the tick.</summary>
        public void Wait() => Check(Native.cv_view_wait(handle));

        public void Dispose() => handle.Dispose();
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
