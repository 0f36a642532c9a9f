using System;
using System.Diagnostics;
using ChunkVault;

/// <summary>As yardstick.rs. Usage: Bench STORE</summary>
static class Bench
{
    static Scope world;

    static void Time(string name, int batches, int calls, Action<int> call)
    {
        var times = new double[batches];
        for (var batch = 0; batch < batches; batch++)
        {
            var started = Stopwatch.GetTimestamp();
            for (var index = 0; index < calls; index++) call(batch * calls + index);
            times[batch] = (Stopwatch.GetTimestamp() - started) * 1e9 / Stopwatch.Frequency / calls;
        }
        Array.Sort(times);
        Console.WriteLine($"{name} {(long)times[batches / 2]}");
    }

    static void Main(string[] arguments)
    {
        using (var store = Store.Open(arguments[0]))
        {
            var types = new ushort[18 * 18 * 18];
            world = store.Scope("");
            Time("read-18", 2001, 64, call =>
                store.ReadBox<ushort>(world, VoxelBox.OfChunk(new Coord(call % 8 + 1, call / 8 % 8 + 1, call / 64 % 8 + 1)).Grown(1), types));
            Time("brush", 1001, 1, number => store.Write(number, (tx, call) =>
                tx.Fill(world, Brush.Sphere(new Point(20 + call % 6 * 23, 20 + call / 6 % 6 * 23, 20 + call / 36 % 6 * 23), 12), (ushort)(1000 + call))));
        }
    }
}
