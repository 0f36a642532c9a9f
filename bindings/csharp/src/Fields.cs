using System;
using System.Runtime.InteropServices;
using static ChunkVault.Interop;

namespace ChunkVault
{
    /// <summary>What a box is read from or written to: a Scope for its voxel types, or a Channel.</summary>
    public abstract class Field<T> where T : struct
    {
        internal Field() { }
        internal abstract FieldHandle FieldHandle { get; }
    }

    /// <summary>A derived channel, such as light, stays out of history.</summary>
    public enum ChannelKind : byte { Authored, Derived }

    /// <summary>A further byte, ushort or uint for each voxel of a scope.</summary>
    public sealed class Channel<T> : Field<T>, IDisposable where T : struct
    {
        readonly FieldHandle handle;

        internal Channel(FieldHandle handle) { this.handle = handle; }
        internal override FieldHandle FieldHandle => handle;
        public void Dispose() => handle.Dispose();
    }

    public struct ChannelInfo
    {
        public string Name;
        public uint Default;
        public int Bits;
        public ChannelKind Kind;
    }

    /// <summary>One chunk's values of a channel. They never change, and outlive their store.</summary>
    public sealed class ChannelPage : IDisposable
    {
        readonly ChannelPageHandle handle;

        internal ChannelPage(ChannelPageHandle handle) { this.handle = handle; }

        /// <summary>The 4,096 values themselves, under the rules of Chunk.Types.</summary>
        public IntPtr Pointer => Native.cv_channel_page_values(handle).Data;

        public void Dispose() => handle.Dispose();
    }

    /// <summary>Tells the library of a value's width, without boxing the value.</summary>
    internal static class Sample<T> where T : struct
    {
        public static readonly Func<T, uint> Widen =
            new Func<byte, uint>(value => value) as Func<T, uint> ??
            new Func<ushort, uint>(value => value) as Func<T, uint> ??
            new Func<uint, uint>(value => value) as Func<T, uint>;

        public static byte Bits => Widen != null
            ? (byte)(8 * Marshal.SizeOf<T>())
            : throw new ChunkVaultException(Status.InvalidInput, $"a channel holds byte, ushort or uint, not {typeof(T).Name}");
    }

    public sealed partial class Store
    {
        /// <summary>Borrows one chunk's values of a channel. Null where all have the default.</summary>
        public ChannelPage ReadChannelPage<T>(Channel<T> channel, Coord at) where T : struct
        {
            ChannelPageHandle page;
            Check(Native.cv_channel_page(handle, FieldOf(channel), at, out page));
            return page.IsInvalid ? null : new ChannelPage(page);
        }

        /// <summary>As Prefetch, with the chunks' pages of a channel.</summary>
        public Prefetch PrefetchChannel<T>(Channel<T> channel, Coord corner, Coord opposite) where T : struct
        {
            PrefetchHandle prefetch;
            Check(Native.cv_prefetch_channel(handle, FieldOf(channel), corner, opposite, out prefetch));
            return new Prefetch(prefetch);
        }
    }

    public sealed partial class Snapshot
    {
        public Channel<T> Channel<T>(Scope scope, string name) where T : struct
        {
            FieldHandle channel;
            Check(Native.cv_snapshot_channel(Handle, Of(scope), Text(name), Sample<T>.Bits, out channel));
            return new Channel<T>(channel);
        }

        public System.Collections.Generic.List<ChannelInfo> Channels(Scope scope) => Collect(
            (NativeChannelInfo info) => new ChannelInfo { Name = info.Name.ToText(), Default = info.DefaultValue, Bits = info.Bits, Kind = (ChannelKind)info.IsDerived },
            user => Native.cv_snapshot_channels(Handle, Of(scope), Visit, user));
    }

    public sealed partial class Transaction
    {
        /// <summary>Declaring a channel again in the same way changes nothing, so a game can do it at each start.</summary>
        public Channel<T> DeclareChannel<T>(Scope scope, string name, ChannelKind kind, T defaultValue = default(T)) where T : struct
        {
            FieldHandle channel;
            Check(Native.cv_tx_declare_channel(Tx, Of(scope), Text(name), Sample<T>.Bits, (byte)kind, Sample<T>.Widen(defaultValue), out channel));
            return new Channel<T>(channel);
        }

        /// <summary>Gives every voxel under a brush one value, and returns how many changed. Their overrides and state go.</summary>
        public ulong Fill<T>(Field<T> field, Brush brush, T value) where T : struct
        {
            ulong changed;
            Check(Native.cv_tx_fill(Tx, FieldOf(field), ref brush, Sample<T>.Widen(value), out changed));
            return changed;
        }
    }
}
