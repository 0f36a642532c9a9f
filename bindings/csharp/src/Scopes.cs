using System;
using System.Collections.Generic;
using System.Linq;
using System.Runtime.InteropServices;
using static ChunkVault.Interop;

namespace ChunkVault
{
    /// <summary>A scope, or a grid that a scope hosts. As a field, it stands for its voxel types.</summary>
    public sealed class Scope : Field<ushort>, IDisposable
    {
        internal readonly ScopeHandle Handle;
        readonly FieldHandle types;

        internal Scope(ScopeHandle handle)
        {
            Handle = handle;
            Key = Native.cv_scope_key(handle).ToText();
            Check(Native.cv_scope_types(handle, out types));
        }

        public string Key { get; }
        internal override FieldHandle FieldHandle => types;
        public void Dispose() { Handle.Dispose(); types.Dispose(); }
    }

    /// <summary>The shape of a grid's cells, by which poses are read.</summary>
    [StructLayout(LayoutKind.Sequential)]
    public struct Layout
    {
        public readonly float CellX, CellY, CellZ;
        readonly byte isPlanar, centred;

        public Layout(float cellX, float cellY, float cellZ, bool isPlanar = false, bool centred = false)
        {
            CellX = cellX; CellY = cellY; CellZ = cellZ;
            this.isPlanar = Flag(isPlanar);
            this.centred = Flag(centred);
        }

        public bool IsPlanar => isPlanar != 0;
        public bool Centred => centred != 0;
    }

    /// <summary>HostKey is null but for a hosted grid, and TemplateKey but for an instance.</summary>
    public struct ScopeInfo
    {
        public string Key, HostKey, TemplateKey;
        public ulong Chunks, Records, Instances;
        public Layout Layout;
        public bool Sealed, Partial, HasGenerator;
    }

    /// <summary>An entry of a palette. The colour is 0xRRGGBBAA.</summary>
    public struct TypeInfo
    {
        public string Name;
        public uint? Colour;
    }

    public sealed partial class Snapshot
    {
        /// <summary>Every scope and hosted grid.</summary>
        public List<ScopeInfo> Scopes() => Infos(None<ScopeHandle>.Handle);

        public ScopeInfo ScopeInfo(Scope scope) => Infos(Of(scope))[0];

        List<ScopeInfo> Infos(ScopeHandle only) => Collect(
            (NativeScopeInfo info) => new ScopeInfo
            {
                Key = info.Key.ToText(), HostKey = info.HostKey.ToText(), TemplateKey = info.TemplateKey.ToText(),
                Chunks = info.Chunks, Records = info.Records, Instances = info.Instances,
                Layout = info.Layout, Sealed = info.Sealed != 0, Partial = info.Partial != 0, HasGenerator = info.HasGenerator != 0,
            },
            user => Native.cv_snapshot_scopes(Handle, only, Visit, user));

        public Dictionary<ushort, TypeInfo> Palette(Scope scope) => Collect(
            (NativeTypeInfo info) => new KeyValuePair<ushort, TypeInfo>(info.VoxelType, new TypeInfo
            {
                Name = info.Name.ToText(),
                Colour = info.HasColour != 0 ? (uint)(info.Colour0 << 24 | info.Colour1 << 16 | info.Colour2 << 8 | info.Colour3) : (uint?)null,
            }),
            user => Native.cv_snapshot_palette(Handle, Of(scope), Visit, user)).ToDictionary(entry => entry.Key, entry => entry.Value);

        /// <summary>One of the game's settings for a scope, such as its seed.</summary>
        public byte[] Setting(Scope scope, string name)
        {
            BufferHandle value;
            Check(Native.cv_snapshot_setting(Handle, Of(scope), Text(name), out value));
            return Take(value);
        }

        public Dictionary<string, byte[]> Settings(Scope scope) => Collect(
            (NativeSetting setting) => new KeyValuePair<string, byte[]>(setting.Name.ToText(), setting.Value.ToArray()),
            user => Native.cv_snapshot_settings(Handle, Of(scope), Visit, user)).ToDictionary(entry => entry.Key, entry => entry.Value);
    }

    public sealed partial class Transaction
    {
        public void SetLayout(Scope scope, Layout layout) => Check(Native.cv_tx_set_layout(Tx, Of(scope), ref layout));

        /// <summary>Sets an entry of a scope's palette, or with null removes it.</summary>
        public void SetType(Scope scope, ushort voxelType, TypeInfo? info)
        {
            using (var pins = new Pins())
            {
                var colour = info?.Colour ?? 0;
                var native = new NativeTypeInfo
                {
                    Name = pins.Of(info?.Name), VoxelType = voxelType, HasColour = Flag(info?.Colour != null),
                    Colour0 = (byte)(colour >> 24), Colour1 = (byte)(colour >> 16 & 255), Colour2 = (byte)(colour >> 8 & 255), Colour3 = (byte)(colour & 255),
                };
                Check(Native.cv_tx_set_type(Tx, Of(scope), ref native));
            }
        }

        /// <summary>Sets a setting, or with null removes it.</summary>
        public void SetSetting(Scope scope, string name, byte[] value)
        {
            using (var pins = new Pins()) Check(Native.cv_tx_set_setting(Tx, Of(scope), Text(name), pins.Of(value)));
        }
    }
}
