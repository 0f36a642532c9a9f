using System;
using System.Collections.Generic;
using System.Linq;
using ChunkVault;
using static Check;

static class MultiplayerTests
{
    const ushort Stone = 700, Water = 9;

    static void LayGround(Store store, Scope world) => store.Write(tx =>
    {
        var types = Enumerable.Range(0, 4096).Select(index => index / 16 % 16 < 8 ? Stone : (ushort)0).ToArray();
        for (var x = 0; x < 4; x++) tx.PutTypes(world, new Coord(x, 0, 0), types);
    });

    static List<ViewEvent> Follow(View view, ClientWorld client, Action<ViewEvent> look = null)
    {
        var all = new List<ViewEvent>();
        ViewEvent news;
        view.Wait();
        while (view.Poll(out news))
        {
            if (news.Kind == ViewEventKind.Delta) Expect(client.Apply(view.DeltaBytes()).Kind == news.DeltaKind);
            look?.Invoke(news);
            all.Add(news);
        }
        return all;
    }

    static string TextOf(ArraySegment<byte> bytes) => Text(bytes.ToArray());

    public static void AClientKeepsUpAndComesBack(Store store, Scope world)
    {
        LayGround(store, world);
        Channel<byte> light = null;
        store.Write(tx => light = tx.DeclareChannel<byte>(world, "light", ChannelKind.Derived, 3));
        store.BuildPyramid(world, 1);
        var plan = new ViewPlan(world, Spawn, 1).Deltas(new WireParts().Channel(light)).Distant(1, 1);
        var view = store.View(plan);
        var client = new ClientWorld();
        ushort[] seen = new ushort[4096], sent = new ushort[4096];
        var distant = Follow(view, client, news => { if (news.Kind == ViewEventKind.Distant) view.DistantTypes(seen); }).Single(news => news.Kind == ViewEventKind.Distant);
        Expect(client.Types(distant.At, sent, distant.Level) && sent.SequenceEqual(seen) && seen[0] == Stone);
        Expect(store.Snapshot().Pyramid(world, 1, Far, new Coord(2, 0, 0)).Single().Tag == distant.Tag);

        store.Write(tx => tx.SetVoxel(world, 3, 9, 5, new Voxel(54)));
        var voxels = new Position[4];
        var delta = Follow(view, client, news => { if (news.Kind == ViewEventKind.Delta && news.Level == 0) Expect(view.DeltaVoxels(voxels) == 1); })
            .Single(news => news.DeltaKind == DeltaKind.Patch && news.Level == 0);
        var levels = new byte[4096];
        Expect(voxels[0].Equals(new Position(3, 9, 5)) && client.Voxel(new Point(3, 9, 5)) == 54 && client.Voxel(new Point(-1, 0, 0)) == null);
        Expect(client.Chunk(Spawn).Tag == delta.Tag && client.Chunk(Far) == null && client.Channel<byte>(Spawn, "light", levels) && levels[7] == 3);
        Expect(Refusal(() => client.Apply(Bytes("nonsense"))) == Status.InvalidInput);

        client = new ClientWorld(client.ToBytes());
        view = store.View(plan);
        view.ClientHas(client.Holdings());
        var kinds = Follow(view, client).Select(news => news.DeltaKind).ToList();
        Expect(kinds.Count(kind => kind == DeltaKind.Same) == 3 && !kinds.Contains(DeltaKind.Whole));
        view.SetPlan(new ViewPlan(store.Scope("nether"), Spawn, 0).Deltas(new WireParts()));
        Expect(Follow(view, client).Count(news => news.DeltaKind == DeltaKind.Left) == 3 && client.Voxel(new Point(3, 9, 5)) == null);
    }

    public static void RecordsAreSeenAndListed(Store store, Scope world)
    {
        var cow = new Record("cow:1", "Cow") { State = Bytes("hungry") };
        store.Write(tx => { tx.MoveRecord(cow, world, new WorldPosition(4.5, 8, 4.5)); tx.SaveRecord(new Record("pig:1", "Pig")); });
        var view = store.View(new ViewPlan(world, Spawn, 1).WatchRecords());
        var told = new List<string>();
        Action<ViewEvent> note = news =>
        {
            if (news.Kind < ViewEventKind.RecordEntered) return;
            var seen = view.Record();
            Expect(view.CopyRecord().Kind == TextOf(seen.Kind));
            told.Add($"{news.Kind} {TextOf(seen.Key)} {(int)seen.Position.X} {TextOf(seen.State)}");
        };
        Follow(view, null, note);
        store.Write(tx => tx.MoveRecord(cow, world, new WorldPosition(20, 8, 4.5)));
        Follow(view, null, note);
        Expect(cow.PartId == store.Snapshot().ReadRecord("cow:1").PartId && cow.RootChunk().Equals(new Coord(1, 0, 0)));
        cow.State = Bytes("fed");
        store.Write(tx => tx.SaveRecord(cow));
        Follow(view, null, note);
        store.Write(tx => tx.SetRecordPosition("cow:1", world, new WorldPosition(99, 8, 0)));
        Follow(view, null, note);
        Expect(string.Join(", ", told) == "RecordEntered cow:1 4 hungry, RecordMoved cow:1 20 hungry, RecordChanged cow:1 20 fed, RecordLeft cow:1 20 fed");
        string byKind = null, byPrefix = null;
        Expect(store.Snapshot().RecordsOfKind("Pig", ref byKind).Single().Key == "pig:1" && store.Snapshot().RecordsWithPrefix("cow:", ref byPrefix).Single().Kind == "Cow");
    }

    public static void ACursorAimsAndCollides(Store store, Scope world)
    {
        LayGround(store, world);
        store.Write(tx => tx.SetVoxel(world, 3, 8, 3, new Voxel(Water)));
        var cursor = store.Cursor(world);
        WorldPosition above = new WorldPosition(3.5, 12, 3.5), down = new WorldPosition(0, -1, 0);
        Expect(cursor.Ray(above, down, 10).Type == Water && cursor.Ray(above, down, 2).Sight == Sight.Nothing);
        cursor.SetSolid(new[] { Water }, false);
        var hit = cursor.Ray(above, down, 10);
        Expect(hit.Type == Stone && hit.Distance == 4 && hit.At.Equals(new Point(3, 7, 3)) && hit.Normal.Equals(new Coord(0, 1, 0)));
        Expect(cursor.Obstacle(new WorldPosition(3, 8, 3), above).Sight == Sight.Nothing && cursor.Get(new Point(0, 99, 0)).Sight == Sight.NotLoaded);
        Expect(Refusal(() => cursor.Ray(above, default(WorldPosition), 1)) == Status.InvalidInput);
    }

    sealed class Game
    {
        public Scope World;
        public Channel<uint> Ticks;
        public Record Cow = new Record("cow:1", "Cow") { State = new byte[3000], Name = "Bérénice" };
        public Point[] Points = { new Point(3, 9, 3), new Point(20, 9, 3) }, Due = new Point[8];
        public ushort[] Types = new ushort[2];
        public uint[] Times = { 1, 1 };
    }

    public static void AWholeTickMakesNoGarbage(Store store, Scope world)
    {
        LayGround(store, world);
        var game = new Game { World = world };
        store.Write(tx => { game.Ticks = tx.DeclareChannel<uint>(world, "ticks", ChannelKind.Derived); tx.SaveRecord(new Record("pig:1", "Pig")); });
        var view = store.View(new ViewPlan(world, Spawn, 1).Deltas(new WireParts()).WatchRecords().Channel(game.Ticks));
        var client = new ClientWorld();
        var cursor = store.Cursor(world);
        var ids = new ulong[4];
        var voxels = new Position[4];
        var types = new ushort[4096];
        Follow(view, client);
        Expect(VoxelTests.GarbageOf(() =>
        {
            var revision = store.Write(game, (tx, own) =>
            {
                // Both records cross the border of a chunk on each tick.
                var position = new WorldPosition(8 + 16 * (tx.Revision % 2), 9, 4);
                tx.MoveRecord(own.Cow, own.World, position);
                tx.SetRecordPosition("pig:1", own.World, position);
                tx.ScheduleTicks(own.Ticks, own.Points, own.Times);
                var count = tx.TakeDueTicks(own.Ticks, Spawn, Far, 1, own.Due);
                own.Types[0] = own.Types[1] = (ushort)tx.Revision;
                tx.SetVoxels<ushort>(own.World, new ReadOnlySpan<Point>(own.Due, 0, count), own.Types);
            });
            int records = 0, changed = 0;
            ViewEvent news;
            while (view.Poll(out news))
            {
                if (news.Kind == ViewEventKind.Delta && client.Types(client.Apply(view.DeltaBytes()).At, types)) changed += view.DeltaVoxels(voxels);
                if (news.Kind >= ViewEventKind.RecordEntered && view.Record().Position.Y == 9) records++;
            }
            Expect(records == 2 && changed == 2 && client.Voxel(game.Points[1]) == (ushort)revision && cursor.Get(game.Points[0]).Type == (ushort)revision);
            Expect(cursor.Ray(new WorldPosition(5, 12, 5), new WorldPosition(0, -1, 0), 9).Type == Stone);
            Expect(cursor.Obstacle(new WorldPosition(5, 7, 5), new WorldPosition(6, 9, 6)).Type == Stone);
            Expect(store.ViewsHolding(world, Spawn, ids) == 1 && ids[0] == view.Id);
        }) == 0);
    }
}
