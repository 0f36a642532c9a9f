using System;
using System.Collections.Generic;
using System.Runtime.InteropServices;
using System.Text;

namespace ChunkVault
{
    /// <summary>Keeps arrays in place for one call.</summary>
    internal sealed class Pins : IDisposable
    {
        readonly List<GCHandle> pinned = new List<GCHandle>();

        public Bytes Of(byte[] bytes)
        {
            if (bytes == null) return default(Bytes);
            // An empty array may pin as null, which would mean "none".
            var pin = GCHandle.Alloc(bytes.Length == 0 ? new byte[1] : bytes, GCHandleType.Pinned);
            pinned.Add(pin);
            return new Bytes { Data = pin.AddrOfPinnedObject(), Length = (UIntPtr)bytes.Length };
        }

        public Bytes Of(string text) => Of(text == null ? null : Interop.Utf8.GetBytes(text));

        public NativeVoxel Of(Voxel voxel) => new NativeVoxel { VoxelType = voxel.Type, State = Of(voxel.State) };

        public NativeIntent Of(Intent intent) => NativeIntent.Of(intent, Of(Interop.Text(intent.Cause)).Data);

        public NativeRevisions Of(ulong[] revisions)
        {
            pinned.Add(GCHandle.Alloc(revisions, GCHandleType.Pinned));
            return new NativeRevisions { Data = pinned[pinned.Count - 1].AddrOfPinnedObject(), Count = (UIntPtr)revisions.Length };
        }

        public void Dispose() => pinned.ForEach(pin => pin.Free());
    }

    /// <summary>IL2CPP knows a method that native code calls by an attribute of this name.</summary>
    [AttributeUsage(AttributeTargets.Method)]
    internal sealed class MonoPInvokeCallbackAttribute : Attribute
    {
        public MonoPInvokeCallbackAttribute(Type type) { }
    }

    internal static class Interop
    {
        public static readonly Encoding Utf8 = new UTF8Encoding(false, true);
        public static readonly Native.Visitor Visit = OnVisit;
        public static readonly Native.OverrideVisitor VisitOverride = OnOverride;

        public static byte Flag(bool value) => value ? (byte)1 : (byte)0;

        public static T NotNull<T>(T value, string name) where T : class => value ?? throw new ArgumentNullException(name);
        public static ScopeHandle Of(Scope scope) => NotNull(scope, nameof(scope)).Handle;
        public static FieldHandle FieldOf<T>(Field<T> field) where T : struct => NotNull(field, nameof(field)).FieldHandle;

        public static ulong Milliseconds(TimeSpan span) =>
            span == System.Threading.Timeout.InfiniteTimeSpan ? ulong.MaxValue : (ulong)Math.Max(0, span.TotalMilliseconds);

        public static byte[] Text(string text)
        {
            byte[] bytes = null;
            if (text != null) Encode(text, ref bytes);
            return bytes;
        }

        [ThreadStatic] static byte[] lentText;

        /// <summary>As Text, without garbage, for a call that takes one text and no callback. The thread's next use overwrites it.</summary>
        public static byte[] LentText(string text)
        {
            if (text == null) return null;
            Encode(text, ref lentText);
            return lentText;
        }

        /// <summary>Writes UTF-8 and a NUL, into a larger array if need be.</summary>
        public static void Encode(string text, ref byte[] bytes)
        {
            if (text.IndexOf('\0') >= 0) throw new ChunkVaultException(Status.InvalidInput, "the text holds a NUL");
            var length = Utf8.GetByteCount(text);
            if (bytes == null || bytes.Length <= length) bytes = new byte[length + 1];
            bytes[Utf8.GetBytes(text, 0, text.Length, bytes, 0)] = 0;
        }

        public static ChunkVaultException Failure(Status status)
        {
            if (status == Status.Ok) return null;
            var message = new Bytes { Data = Native.cv_last_error() };
            while (Marshal.ReadByte(message.Data, (int)message.Length) != 0) message.Length += 1;
            return new ChunkVaultException(status, message.ToText());
        }

        public static void Check(Status status)
        {
            if (status != Status.Ok) throw Failure(status);
        }

        /// <summary>As Check, for a call that may have committed.</summary>
        public static void CheckCommitting(Status status)
        {
            var failure = Failure(status);
            ProgramEnd.SaveIfBegun();
            if (failure != null) throw failure;
        }

        public static byte[] Take(BufferHandle buffer)
        {
            using (buffer) return Native.cv_buffer_bytes(buffer).ToArray();
        }

        public static string TakeText(BufferHandle buffer)
        {
            using (buffer) return Native.cv_buffer_bytes(buffer).ToText();
        }

        /// <summary>Carries a closure into native code, and its exception back out.</summary>
        sealed class Callback
        {
            public Func<IntPtr, Position, bool> Run;
            public readonly Shelter Shelter = new Shelter();
        }

        public static Status WithCallback(Func<IntPtr, Position, bool> run, Func<IntPtr, Status> call)
        {
            var callback = new Callback { Run = run };
            return callback.Shelter.Call(callback, call);
        }

        public static List<T> Collect<T>(Func<IntPtr, T> copy, int limit, Func<IntPtr, Status> call)
        {
            if (limit < 1) throw new ArgumentOutOfRangeException(nameof(limit));
            var items = new List<T>();
            Check(WithCallback((item, _) => { items.Add(copy(item)); return items.Count < limit; }, call));
            return items;
        }

        public static List<T> Collect<TLent, T>(Func<TLent, T> copy, Func<IntPtr, Status> call) where TLent : struct =>
            Collect(lent => copy(Marshal.PtrToStructure<TLent>(lent)), int.MaxValue, call);

        public static List<KeyValuePair<Position, Voxel>> CollectOverrides(Func<IntPtr, Status> call)
        {
            var found = new List<KeyValuePair<Position, Voxel>>();
            Check(WithCallback(
                (voxel, at) => { found.Add(new KeyValuePair<Position, Voxel>(at, Marshal.PtrToStructure<NativeVoxel>(voxel).Copy())); return true; },
                call));
            return found;
        }

        static bool Run(IntPtr user, IntPtr item, Position position)
        {
            var callback = (Callback)GCHandle.FromIntPtr(user).Target;
            try { return callback.Run(item, position); }
            catch (Exception thrown) { callback.Shelter.Keep(thrown); return false; }
        }

        [MonoPInvokeCallback(typeof(Native.Visitor))]
        static byte OnVisit(IntPtr user, IntPtr item) => Flag(Run(user, item, default(Position)));

        [MonoPInvokeCallback(typeof(Native.OverrideVisitor))]
        static byte OnOverride(IntPtr user, short x, short y, short z, IntPtr voxel) => Flag(Run(user, voxel, new Position(x, y, z)));
    }
}
