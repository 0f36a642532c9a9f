using System;
using System.Linq;
using System.Runtime.InteropServices;
using ChunkVault;
using static Check;

static class VoxelTests
{
    public static void ADigShows(Store store, Scope world)
    {
        store.Write(tx => tx.PutTypes(world, Spawn, Enumerable.Repeat((ushort)40000, 4096).ToArray()), Generation);
        store.Write(tx => tx.SetVoxel(world, 1, 0, 0, new Voxel(0)));
        var types = new ushort[4096];
        var chunk = store.ReadChunk(world, Spawn);
        chunk.ResolvedTypes(types);
        Expect(types[0] == 40000 && types[1] == 0);
        Expect((ushort)Marshal.ReadInt16(chunk.Types.Palette, 2 * Marshal.ReadByte(chunk.Types.Indices, 1)) == 40000);
        Expect(chunk.Types.Bytes == IntPtr.Zero && chunk.Types.Low == IntPtr.Zero && chunk.Voxel(new Position(2, 0, 0)).Value.Type == 40000);
        Expect(Complaint(() => store.Write(tx => tx.PutTypes(world, Far, new ushort[2048]))).Contains("2048 values"));
        Expect(Complaint(() => store.Write(tx => tx.PutTypes(world, Far, new byte[8192]))).Contains("8192 values"));
        Expect(Complaint(() => chunk.ResolvedTypes(new ushort[5])).Contains("has 5 values"));
        store.Write(tx => Expect(tx.Fold(world, Spawn) == 1 && tx.Revision == 3));
    }

    public static void EveryTypeIsUnsigned(Store store, Scope world)
    {
        store.Write(tx => { tx.SetVoxel(world, 0, 0, 0, new Voxel(40000)); tx.SetType(world, 40000, new TypeInfo { Name = "high" }); });
        string cursor = null;
        var snapshot = store.Snapshot();
        Expect(TypeAt(store, world, 0, 0, 0) == 40000 && snapshot.Palette(world)[40000].Name == "high");
        Expect(snapshot.History(new HistoryFilter { Types = new ushort[] { 40000 } }, ref cursor).Single().After.Value.Type == 40000);
    }

    public static void BoxesAndBrushes(Store store, Scope world)
    {
        var before = store.Snapshot();
        var values = Enumerable.Range(0, 8).Select(value => (ushort)value).ToArray();
        store.Write(tx =>
        {
            Expect(tx.Fill(world, Cube(0, 15), (ushort)700) == 4096);
            Expect(tx.WriteBox<ushort>(world, Cube(0, 1), values, 0) == 7);
            Expect(tx.WriteBox<ushort>(world, Cube(4, 5), values, values.Select(value => value > 1).ToArray()) == 2);
            Expect(tx.Replace<ushort>(world, Cube(0, 1), new ushort[] { 6, 7 }, 9) == 2);
            Expect(tx.Fill(world, Brush.Sphere(new Point(15, 8, 8), 1).Unpaged(Unpaged.Skip), (ushort)3) == 6);
            Expect(tx.Fill(world, Brush.Sphere(new Point(8, 8, 8), 1).Within(Cube(0, 8)), (ushort)3) == 4);
            tx.ReadBox<ushort>(world, Cube(0, 1), values);
        });
        Expect(values.SequenceEqual(new ushort[] { 700, 1, 2, 3, 4, 5, 9, 9 }));

        var gaps = new Gaps();
        Expect(!store.TryReadBox<ushort>(world, Cube(99, 100), values, gaps) && gaps.NotLoaded.Single().Equals(new Coord(6, 6, 6)));
        store.ReadBox<ushort>(world, Cube(15, 16), values, gaps);
        Expect(gaps.Absent.Count == 7 && gaps.NotLoaded.Count == 0 && values[0] == 700);
        before.ReadBox<ushort>(world, Cube(15, 16), values);
        Expect(values[0] == 0);
        Expect(Complaint(() => store.ReadBox<ushort>(world, Cube(0, 2), values)).Contains("8 values"));
        Expect(Thrown<ArgumentNullException>(() => store.ReadBox<ushort>(null, Cube(0, 1), values)).ParamName == "field");
        before.Dispose();
        Thrown<ObjectDisposedException>(() => before.ReadChunk(world, Spawn));

        var copy = new VoxelCopy { From = world, Into = world, Voxels = Cube(0, 1), To = new Point(32, 0, 0), MirroredAlong = Axis.X };
        Expect(store.CopyVoxels(store.Snapshot(), copy).Changed == 8 && TypeAt(store, world, 33, 0, 0) == 700);
        var turned = new VoxelCopy { From = world, Into = world, Voxels = Cube(0, 1), To = new Point(32, 0, 0), TurnedAbout = Axis.Y, Quarters = 1 };
        turned.TurnType = (type, turn) => type == 700 && turn.X.Z == -1 && !turn.IsMirrored ? (ushort)40000 : type;
        store.CopyVoxels(store.Snapshot(), turned);
        Expect(TypeAt(store, world, 32, 0, 1) == 40000);
        turned.TurnType = (type, turn) => { throw new FormatException("no such stair"); };
        Expect(Thrown<FormatException>(() => store.CopyVoxels(store.Snapshot(), turned)).Message == "no such stair");
    }

    public static void Channels(Store store, Scope world)
    {
        Channel<uint> colour = null;
        store.Write(tx =>
        {
            colour = tx.DeclareChannel(world, "colour", ChannelKind.Authored, 0xff0000ffu);
            tx.Fill(colour, Cube(0, 0), 7u);
            tx.PutChannel<byte>(tx.DeclareChannel<byte>(world, "light", ChannelKind.Derived), Spawn, Enumerable.Repeat((byte)15, 4096).ToArray());
        });
        var values = new uint[8];
        store.ReadBox<uint>(colour, Cube(0, 1), values);
        Expect(values[0] == 7 && values[1] == 0xff0000ff);
        var snapshot = store.Snapshot();
        var light = snapshot.Channel<byte>(world, "light");
        store.PrefetchChannel(light, Spawn, Far).Wait();
        using (var page = store.ReadChannelPage(light, Spawn)) Expect(Marshal.ReadByte(page.Pointer, 4095) == 15);
        Expect(store.ReadChannelPage(light, Far) == null);
        Expect(snapshot.Channels(world).Select(info => $"{info.Name} {info.Bits} {info.Kind}").SequenceEqual(new[] { "colour 32 Authored", "light 8 Derived" }));
        Expect(Complaint(() => snapshot.Channel<ushort>(world, "light")).Contains("8 bits"));
        Expect(Complaint(() => snapshot.Channel<float>(world, "colour")).Contains("Single"));
    }

    public static void LargeJobs(Store store, Scope world)
    {
        var sea = new VoxelBox(new Point(0, 0, 0), new Point(299, 0, 0));
        var job = new Job();
        Expect(store.WriteInSteps(world, sea, (tx, part) => tx.Fill(world, part, (ushort)9), dryRun: true).Changed == 300 && TypeAt(store, world, 0, 0, 0) == 0);
        Expect(Refusal(() => store.WriteInSteps(world, sea, (tx, part) => { job.Cancel(); return tx.Fill(world, part, (ushort)9); }, job: job)) == Status.Cancelled);
        ulong done, total;
        Expect(job.Progress(out done, out total) == "writing" && done == 1 && total == 3);
        Thrown<DivideByZeroException>(() => store.WriteInSteps(world, sea, (tx, part) => { throw new DivideByZeroException(); }));
        var rest = store.WriteInSteps(world, sea, (tx, part) => tx.Fill(world, part, (ushort)9), Generation);
        Expect(rest.Changed == 300 - 128 && rest.Revisions.Length == 2);

        var plan = new PrunePlan { ExceptCorner = new Coord(18, 0, 0), ExceptOpposite = new Coord(99, 0, 0) };
        var pruned = store.Prune(world, plan);
        Expect(pruned.Chunks == 9 && pruned.KeptForOrigin == 8 && pruned.KeptForMargin == 1);
        Expect(store.Prune(world, new PrunePlan { Origins = new[] { Origin.Edited }, Margin = 0 }, dryRun: true).Chunks == 8);
    }

    public static void ATickMakesNoGarbage(Store store, Scope world)
    {
        var types = new ushort[18 * 18 * 18];
        var gaps = new Gaps();
        var byPlayer = new Intent { Actor = 7, Cause = "pickaxe" };
        Action tick = () =>
        {
            var revision = store.Write(world, (tx, scope) =>
            {
                tx.Fill(scope, Brush.Sphere(new Point(8, 8, 8), 5), (ushort)tx.Revision);
                tx.SetVoxel(scope, 0, 0, 0, new Voxel(3));
            }, byPlayer);
            store.ReadBox<ushort>(world, VoxelBox.OfChunk(Spawn).Grown(1), types, gaps);
            Expect(store.TryReadBox<ushort>(world, VoxelBox.OfChunk(Spawn).Grown(1), types));
            Expect(types[9 + 9 * 18 + 9 * 18 * 18] == revision && gaps.Absent.Count == 26 && store.Counters.Revision == revision);
        };
        Expect(GarbageOf(tick) == 0);
        Expect(GarbageOf(() => store.Write(tx => { })) > 0);
        Thrown<DivideByZeroException>(() => store.Write(0, (tx, zero) => Expect(1 / zero == 0)));
        Expect(store.Write(0, (tx, zero) => { }) == 0);
    }

    public static long GarbageOf(Action tick)
    {
        tick();
        var before = GC.GetAllocatedBytesForCurrentThread();
        for (var round = 0; round < 100; round++) tick();
        return GC.GetAllocatedBytesForCurrentThread() - before;
    }
}
