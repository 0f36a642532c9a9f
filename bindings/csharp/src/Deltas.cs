using System;
using System.Runtime.InteropServices;
using static ChunkVault.Interop;
#if !NETFRAMEWORK && !NETSTANDARD2_0
using static ChunkVault.Spans;
#endif

namespace ChunkVault
{
    /// <summary>What a delta has done to a ClientWorld, so that the game knows what to mesh or to unload.</summary>
    [StructLayout(LayoutKind.Sequential)]
    public struct Applied
    {
        public readonly Coord At;
        public readonly DeltaKind Kind;
        /// <summary>0 for a chunk, else the level of a distant page.</summary>
        public readonly byte Level;
    }

    // These frameworks have no spans.
#if !NETFRAMEWORK && !NETSTANDARD2_0
    /// <summary>What a client knows of a world. It needs no store: give it each of a view's deltas, in order.</summary>
    public sealed class ClientWorld : IDisposable
    {
        readonly ClientWorldHandle handle;

        /// <summary>An empty one, or the one that ToBytes saved.</summary>
        public ClientWorld(ReadOnlySpan<byte> saved = default(ReadOnlySpan<byte>))
        {
            Check(Native.cv_client_new(ref Start(saved), Size(saved), out handle));
        }

        /// <summary>
        /// It is safe on anything that a server may send. A delta that builds on another chunk throws Conflict.
        /// After any exception, send the server the Holdings.
        /// </summary>
        public Applied Apply(ReadOnlySpan<byte> delta)
        {
            Applied applied;
            Check(Native.cv_client_apply(handle, ref Start(delta), Size(delta), out applied));
            return applied;
        }

        /// <summary>The tags of all that it has, for View.ClientHas. Send them first on each connection.</summary>
        public byte[] Holdings()
        {
            BufferHandle holdings;
            Check(Native.cv_client_holdings(handle, out holdings));
            return Take(holdings);
        }

        /// <summary>All that it has, to keep in a file until the game is next started.</summary>
        public byte[] ToBytes()
        {
            BufferHandle saved;
            Check(Native.cv_client_to_bytes(handle, out saved));
            return Take(saved);
        }

        /// <summary>Fills 4,096 types with a chunk, or with a distant page of a level. Returns false unless that is in sight.</summary>
        public bool Types(Coord at, Span<ushort> types, byte level = 0)
        {
            byte isInSight;
            Check(Native.cv_client_types(handle, level, at, ref Start<ushort>(types), Size<ushort>(types), out isInSight));
            return isInSight != 0;
        }

        /// <summary>Null unless its chunk is in sight.</summary>
        public ushort? Voxel(Point at)
        {
            byte isInSight;
            ushort type;
            Check(Native.cv_client_voxel(handle, at, out isInSight, out type));
            return isInSight != 0 ? type : (ushort?)null;
        }

        /// <summary>Fills 4,096 values. Returns false unless the chunk is in sight and has the channel, in this width.</summary>
        public bool Channel<T>(Coord at, string name, Span<T> values) where T : struct
        {
            byte isPresent;
            if (values.Length != ChunkVault.Chunk.PageBytes) throw new ChunkVaultException(Status.InvalidInput, $"the span has {values.Length} values, and a page has 4,096");
            Check(Native.cv_client_channel(handle, at, LentText(name), ref Start<T>(values), Size<T>(values), out isPresent));
            return isPresent != 0;
        }

        /// <summary>A chunk in sight, for its state, its LODs and the state of its voxels. Otherwise null.</summary>
        public WireChunk Chunk(Coord at)
        {
            var chunk = Native.cv_client_chunk(handle, at);
            return chunk.IsInvalid ? null : new WireChunk(chunk);
        }

        public void Dispose() => handle.Dispose();
    }

    public sealed partial class ViewPlan
    {
        /// <summary>Also deltas, which keep a ClientWorld's copy of these parts up to date.</summary>
        public ViewPlan Deltas(WireParts parts)
        {
            lock (Handle) lock (NotNull(parts, nameof(parts)).Handle) Check(Native.cv_view_plan_deltas(Handle, parts.Handle));
            return this;
        }
    }

    public sealed partial class View
    {
        /// <summary>Tells it what its client has. Call it when a client connects, and whenever it has refused a delta.</summary>
        public void ClientHas(ReadOnlySpan<byte> holdings) => Check(Native.cv_view_client_has(handle, ref Start(holdings), Size(holdings)));

        /// <summary>Fills a span with the voxels that the latest Delta changes. Returns their number, also if not all fit.</summary>
        public int DeltaVoxels(Span<Position> voxels)
        {
            UIntPtr count;
            Check(Native.cv_view_delta_voxels(handle, ref Start<Position>(voxels), Size<Position>(voxels), out count));
            return (int)count;
        }

        /// <summary>Fills 4,096 types with the Distant page of the latest news.</summary>
        public void DistantTypes(Span<ushort> types) => Check(Native.cv_view_distant_types(handle, ref Start<ushort>(types), Size<ushort>(types)));
    }

    public sealed partial class Store
    {
        /// <summary>Fills a span with the Id of each view that has reported a cell and still holds it. Returns their number, also if not all fit.</summary>
        public int ViewsHolding(Scope scope, Coord at, Span<ulong> ids)
        {
            UIntPtr count;
            Check(Native.cv_views_holding(handle, Of(scope), at, ref Start<ulong>(ids), Size<ulong>(ids), out count));
            return (int)count;
        }
    }
#endif
}
