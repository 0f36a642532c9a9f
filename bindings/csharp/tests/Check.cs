using System;
using System.Runtime.CompilerServices;
using System.Text;
using ChunkVault;

static class Check
{
    public static readonly Coord Spawn = new Coord(0, 0, 0), Far = new Coord(2, 2, 2);
    public static readonly Intent Generation = new Intent { Origin = Origin.Generated };

    public static void Expect(bool holds, [CallerFilePath] string file = "", [CallerLineNumber] int line = 0)
    {
        if (!holds) throw new Exception($"{file}:{line} does not hold");
    }

    public static T Thrown<T>(Action action) where T : Exception
    {
        try { action(); } catch (T thrown) { return thrown; }
        throw new Exception($"no {typeof(T).Name} was thrown");
    }

    public static Status Refusal(Action action) => Thrown<ChunkVaultException>(action).Status;
    public static string Complaint(Action action) => Thrown<ChunkVaultException>(action).Message;
    public static byte[] Bytes(string text) => Encoding.UTF8.GetBytes(text);
    public static string Text(byte[] bytes) => Encoding.UTF8.GetString(bytes);
    public static VoxelBox Cube(long from, long to) => new VoxelBox(new Point(from, from, from), new Point(to, to, to));

    public static ushort TypeAt(Store store, Scope scope, long x, long y, long z)
    {
        var type = new ushort[1];
        store.ReadBox<ushort>(scope, new VoxelBox(new Point(x, y, z), new Point(x, y, z)), type);
        return type[0];
    }
}
