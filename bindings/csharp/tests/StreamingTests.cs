using System.Collections.Generic;
using System.Linq;
using ChunkVault;
using static Check;

static class StreamingTests
{
    static readonly ushort[] Stone = Enumerable.Repeat((ushort)700, 4096).ToArray();

    static List<ViewEvent> News(View view)
    {
        var all = new List<ViewEvent>();
        ViewEvent news;
        view.Wait();
        while (view.Poll(out news)) all.Add(news);
        return all;
    }

    public static void AViewTellsWhatToGenerateAndToMesh(Store store, Scope world)
    {
        Channel<byte> light = null;
        store.Write(tx =>
        {
            tx.DeclareChannel<byte>(world, "heat", ChannelKind.Derived);
            light = tx.DeclareChannel<byte>(world, "light", ChannelKind.Derived);
        });
        var view = store.View(new ViewPlan(world, Spawn, 1, vertical: 0, state: true, records: true).Channel(light));
        Expect(News(view).Count(cell => cell.Kind == ViewEventKind.Ungenerated) == 9 && view.Pending == 0);
        store.Write(tx => Expect(tx.GeneratePage(world, Spawn, Stone) && !tx.GeneratePage(world, Spawn, Stone)), Generation);
        ViewEvent news;
        view.Wait();
        Expect(view.Poll(out news) && news.Kind == ViewEventKind.Ready && view.Chunk().Head.At.Equals(Spawn));
        store.Write(tx => tx.Fill(light, Cube(0, 0), (byte)15));
        news = News(view).Single();
        Expect(news.Kind == ViewEventKind.Changed && news.Channels == 1 && !news.Types && view.Chunk() == null);

        Expect(VoxelTests.GarbageOf(() =>
        {
            store.Write(world, (tx, scope) => tx.Fill(scope, Cube(0, 0), (ushort)tx.Revision));
            view.MoveTo(Spawn);
            view.Wait();
            Expect(view.Poll(out news) && news.Types && !view.Poll(out news));
        }) == 0);
        view.MoveTo(new Coord(1, 0, 0));
        Expect(News(view).Count(cell => cell.Kind == ViewEventKind.Left && cell.At.X == -1) == 3);
        view.Dispose();
    }

    internal static void AViewThatDoesNotFitIsLimited(string path)
    {
        using (var store = Store.Open(path, options: new StoreOptions { MemoryBudget = 4 << 20 }))
        {
            var world = store.Scope("");
            var terrain = Enumerable.Range(0, 4096).Select(index => (ushort)(index % 7)).ToArray();
            for (var x = -6; x <= 6; x++)
                store.Write(tx => { for (var cell = 0; cell < 169; cell++) tx.PutTypes(world, new Coord(x, cell % 13 - 6, cell / 13 - 6), terrain); }, Generation);
            using (var view = store.View(new ViewPlan(world, Spawn, 6)))
            {
                var all = News(view).Concat(News(view)).ToList();
                Expect(all.Last(news => news.Kind == ViewEventKind.Limited).Limit < 6 && all.Any(news => news.Kind == ViewEventKind.Ready && news.At.Equals(Spawn)));
            }
        }
    }

    public static void ThePyramidHalvesTheWorld(Store store, Scope world)
    {
        store.Write(tx => tx.PutTypes(world, Far, Stone));
        store.BuildPyramid(world, 2);
        var snapshot = store.Snapshot();
        var types = new ushort[4096];
        bool isBehind;
        snapshot.PyramidPage(world, 2, Spawn, types, out isBehind);
        Expect(snapshot.PyramidLevels(world) == 2 && !isBehind && types.Count(type => type == 700) == 64);
        var page = snapshot.Pyramid(world, 1, Spawn, Far).Single();
        Expect(page.At.Equals(new Coord(1, 1, 1)) && page.Types.Count(type => type == 700) == 512);
    }

    public static void AChunkCrossesTheWire(Store store, Scope world)
    {
        Channel<ushort> distance = null;
        store.Write(tx =>
        {
            tx.PutTypes(world, Far, Stone);
            tx.SetOverride(world, Far, new Position(1, 0, 0), new Voxel(54, Bytes("gold")));
            tx.SetChunkState(world, Far, Bytes("damp"));
            tx.SetLod(world, Far, 2, tx.Revision, Bytes("coarse"));
            tx.PutChannel<ushort>(distance = tx.DeclareChannel<ushort>(world, "distance", ChannelKind.Authored), Far, Stone);
        });
        var snapshot = store.Snapshot();
        var bytes = snapshot.WireBytes(world, Far, new WireParts(true, true, true).Channel(distance));
        var chunk = WireChunk.FromBytes(bytes);
        var values = new ushort[4096];
        chunk.ResolvedTypes(values);
        Expect(chunk.At.Equals(Far) && chunk.Revision == 1 && chunk.HasPage && values[0] == 700 && values[1] == 54);
        Expect(Text(chunk.State) == "damp" && Text(chunk.Lod(2)) == "coarse" && Text(chunk.Overrides().Single().Value.State) == "gold");
        Expect(chunk.Channel<ushort>("distance", values) && values[1] == 700 && !chunk.Channel<byte>("distance", new byte[4096]));
        Expect(WireChunk.FromBytes(snapshot.WireBytes(world, Far, new WireParts())).Overrides().Single().Value.State == null);
        Expect(snapshot.WireBytes(world, Spawn, new WireParts()) == null);
        Expect(Refusal(() => WireChunk.FromBytes(bytes.Take(bytes.Length - 1).ToArray())) == Status.InvalidInput);
        store.Write(tx => tx.UpdateChunk(world, Spawn, chunk.Update()));
        Expect(TypeAt(store, world, 0, 0, 0) == 700 && TypeAt(store, world, 1, 0, 0) == 54);
    }
}
