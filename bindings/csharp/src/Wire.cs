// These frameworks have no spans.
#if !NETFRAMEWORK && !NETSTANDARD2_0
using System;
using System.Collections.Generic;
using static ChunkVault.Interop;
using static ChunkVault.Spans;

namespace ChunkVault
{
    /// <summary>Which parts of a chunk are sent besides its page and its overrides.</summary>
    public sealed class WireParts : IDisposable
    {
        internal readonly WirePartsHandle Handle;

        public WireParts(bool voxelState = false, bool state = false, bool lods = false)
        {
            Handle = Native.cv_wire_parts_new(Flag(voxelState), Flag(state), Flag(lods));
        }

        public WireParts Channel<T>(Channel<T> channel) where T : struct
        {
            lock (Handle) Check(Native.cv_wire_parts_channel(Handle, FieldOf(channel)));
            return this;
        }

        public void Dispose() => Handle.Dispose();
    }

    /// <summary>A chunk that came over the wire. It needs no store.</summary>
    public sealed class WireChunk : IDisposable
    {
        /// <summary>It is locked while its bytes are read, so that no other thread frees them.</summary>
        readonly WireChunkHandle handle;
        public readonly Coord At;
        /// <summary>Its revision at the sender, by which a receiver can tell the later of two.</summary>
        public readonly ulong Revision;
        public readonly bool HasPage;
        /// <summary>Whether it has a page with a type for each voxel. If not, the rest may still be generated.</summary>
        public readonly bool IsWhole;
        public readonly byte[] State;

        internal WireChunk(WireChunkHandle handle)
        {
            NativeWireFields fields;
            Check(Native.cv_wire_chunk_fields(handle, out fields));
            At = fields.At;
            Revision = fields.Revision;
            HasPage = fields.HasPage != 0;
            IsWhole = fields.IsWhole != 0;
            State = fields.State.ToArray();
            this.handle = handle;
            GC.KeepAlive(handle);
        }

        /// <summary>It is safe on anything that the other side may send.</summary>
        public static WireChunk FromBytes(ReadOnlySpan<byte> bytes)
        {
            WireChunkHandle chunk;
            Check(Native.cv_wire_chunk_from_bytes(ref Start(bytes), Size(bytes), out chunk));
            return new WireChunk(chunk);
        }

        /// <summary>The tag of its content, which changes whenever that does.</summary>
        public ulong Tag => Native.cv_wire_chunk_tag(handle);

        public void ResolvedTypes(Span<ushort> types) => Check(Native.cv_wire_chunk_resolved_types(handle, ref Start<ushort>(types), Size<ushort>(types)));

        public List<KeyValuePair<Position, Voxel>> Overrides() => CollectOverrides(user => Native.cv_wire_chunk_overrides(handle, VisitOverride, user));

        /// <summary>Fills 4,096 values. Returns false unless it has the channel, in this width.</summary>
        public bool Channel<T>(string name, Span<T> values) where T : struct
        {
            byte isPresent;
            if (values.Length != Chunk.PageBytes) throw new ChunkVaultException(Status.InvalidInput, $"the span has {values.Length} values, and a page has 4,096");
            Check(Native.cv_wire_chunk_channel(handle, Text(name), ref Start<T>(values), Size<T>(values), out isPresent));
            return isPresent != 0;
        }

        public byte[] Lod(uint level)
        {
            lock (handle) return Native.cv_wire_chunk_lod(handle, level).ToArray();
        }

        /// <summary>An update with its page, overrides and state, for a receiver that has a store.</summary>
        public ChunkUpdate Update() => new ChunkUpdate(Native.cv_wire_chunk_update(handle));

        public void Dispose()
        {
            lock (handle) handle.Dispose();
        }
    }

    public sealed partial class Snapshot
    {
        /// <summary>A chunk as bytes for WireChunk.FromBytes, or null if there is none.</summary>
        public byte[] WireBytes(Scope scope, Coord at, WireParts parts)
        {
            BufferHandle bytes;
            lock (NotNull(parts, nameof(parts)).Handle) Check(Native.cv_snapshot_wire_bytes(Handle, Of(scope), at, parts.Handle, out bytes));
            return Take(bytes);
        }
    }
}
#endif
