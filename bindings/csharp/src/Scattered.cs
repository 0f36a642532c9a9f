// These frameworks have no spans.
#if !NETFRAMEWORK && !NETSTANDARD2_0
using System;
using static ChunkVault.Interop;
using static ChunkVault.Spans;

namespace ChunkVault
{
    public sealed partial class Transaction
    {
        /// <summary>
        /// Gives each point the value at its place, in order. It is the call for water, sand and fire. Types go straight into
        /// the pages, unless the transaction has an actor or a chunk has no page: then they become overrides.
        /// </summary>
        public void SetVoxels<T>(Field<T> field, ReadOnlySpan<Point> points, ReadOnlySpan<T> values) where T : struct =>
            Check(Native.cv_tx_set_voxels(Tx, FieldOf(field), ref Start(points), Size(points), ref Start(values), Size(values)));

        /// <summary>Schedules a tick for each point, at the time at its place. A voxel keeps its sooner tick. The channel is derived, with the default 0.</summary>
        public void ScheduleTicks(Channel<uint> ticks, ReadOnlySpan<Point> points, ReadOnlySpan<uint> times) =>
            Check(Native.cv_tx_schedule_ticks(Tx, FieldOf(ticks), ref Start(points), Size(points), ref Start(times), Size(times)));

        /// <summary>Removes the ticks in a box of chunks that are due by now, the earliest first and as many as fit the span. Returns how many.</summary>
        public int TakeDueTicks(Channel<uint> ticks, Coord corner, Coord opposite, uint now, Span<Point> points)
        {
            UIntPtr count;
            Check(Native.cv_tx_take_due_ticks(Tx, FieldOf(ticks), corner, opposite, now, ref Start<Point>(points), Size<Point>(points), out count));
            return (int)count;
        }
    }
}
#endif
