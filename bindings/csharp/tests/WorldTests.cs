using System;
using System.Linq;
using ChunkVault;
using static Check;

static class WorldTests
{
    public static void PaletteSettingsAndLayout(Store store, Scope world)
    {
        var island = store.Scope("island");
        store.Write(tx =>
        {
            tx.SetType(island, 700, new TypeInfo { Name = "grès", Colour = 0xf1020304 });
            tx.SetType(island, 1, new TypeInfo { Name = "gone" });
            tx.SetType(island, 1, null);
            tx.SetSetting(island, "seed", Bytes("42"));
            tx.SetLayout(island, new Layout(64, 512, 64, isPlanar: true));
            Expect(Text(tx.Snapshot().Setting(island, "seed")) == "42");
        });
        var snapshot = store.Snapshot();
        var type = snapshot.Palette(island).Single();
        Expect(type.Key == 700 && type.Value.Name == "grès" && type.Value.Colour == 0xf1020304);
        Expect(snapshot.Settings(island).Single().Key == "seed" && snapshot.Setting(world, "seed") == null);
        Expect(snapshot.Scopes().Count == 2 && snapshot.ScopeInfo(island).Layout.IsPlanar && snapshot.ScopeInfo(island).Layout.CellY == 512);
    }

    public static void AnEditorsCache(Store store, Scope world)
    {
        var update = new ChunkUpdate().Types(Enumerable.Repeat((ushort)300, 4096).ToArray()).Override(new Position(1, 0, 0), new Voxel(54)).State(Bytes("damp"));
        store.Write(tx =>
        {
            tx.SetPartial(world, true);
            tx.FillFromRemote(world, Spawn, update.Channel<byte>(tx.DeclareChannel<byte>(world, "light", ChannelKind.Derived), new byte[4096]), Bytes("v1"));
            tx.FillFromRemote(world, Far, null, Bytes("v1"));
        }, new Intent { Origin = Origin.Imported });
        byte[] tag;
        var filled = store.Snapshot();
        Expect(filled.SyncState(world, Far, out tag) == SyncState.RemoteEmpty && Text(tag) == "v1" && filled.ScopeInfo(world).Partial);
        Expect(TypeAt(store, world, 0, 0, 0) == 300 && TypeAt(store, world, 1, 0, 0) == 54);

        store.Write(tx => tx.UpdateChunk(world, Spawn, new ChunkUpdate().State(null)));
        Expect(Text(filled.ReadChunkState(world, Spawn)) == "damp" && filled.ChunksInBox(world, Spawn, Far).Count == 1);
        var cursor = filled.FeedCursor();
        Expect(store.Changes(ref cursor).Count == 1 && store.Snapshot().DirtyChunks(world).Single().Equals(Spawn));
        Expect(Refusal(() => store.Write(tx => tx.FillFromRemote(world, Spawn, update, Bytes("v2")))) == Status.Conflict);
        var uploaded = store.ReadChunk(world, Spawn).Head.Revision;
        store.Write(tx => { tx.Require(world, Spawn, uploaded); tx.MarkInSync(world, Spawn, Bytes("v2")); });
        Expect(store.Evict(world, Spawn, 0) == 1 && store.ReadChunk(world, Spawn) == null && filled.ReadChunk(world, Spawn) != null);
    }

    public static void RecordsArePlaced(Store store, Scope world)
    {
        var home = store.Scope("home");
        var id = Ids.OfChunk("home", Far);
        Expect(Ids.PartId(new Coord(5, 0, -3)) == "c/5/0/-3" && Ids.PartId(Far, "raft") == "raft/c/2/2/2" && Ids.ContainerId(11) == "rt_11");
        Expect(Ids.FindNear("home", id, Spawn, 2).Equals(Far) && Ids.FindNear("home", id, Spawn, 1) == null);

        var cat = new Record("cat", "Cat") { ScopeKey = "home", ContainerId = Ids.ContainerId(id) };
        Expect(cat.RootChunk() == null);
        store.Write(tx => { tx.SaveRecord(cat); Expect(tx.FindRecordNear("cat", home, Spawn, 2).Equals(Far)); });
        Coord at;
        string key, cursor = null;
        var snapshot = store.Snapshot();
        Expect(snapshot.RecordLocation("cat", out at).Key == "home" && at.Equals(Far) && snapshot.RecordsInBox(home, Far, Far).Count == 1);
        Expect(snapshot.Records(null, ref cursor).Single().Key == "cat" && snapshot.Records(null, ref cursor).Count == 0);
        cat.PartId = Ids.PartId(Far);
        Expect(cat.RootChunk().Equals(Far) && cat.HostedChunk(out key) == null);
        var sailor = new Record("sailor", "Cat") { ScopeKey = "home", ContainerId = Ids.ContainerId(Ids.OfChunk("raft", Far)), PartId = Ids.PartId(Far, "raft") };
        Expect(sailor.HostedChunk(out key).Equals(Far) && key == "raft");

        store.Write(tx => { id = tx.Register(home, Spawn); tx.DeleteRecord("cat", 0); });
        Expect(store.Locate(id, out at).Key == "home" && store.PurgeDeleteMarkers(long.MaxValue) == 1 && snapshot.ReadRecord("cat") != null);
    }

    public static void ARecordMovesAndIsForked(Store store, Scope world)
    {
        var dungeon = store.Scope("dungeon");
        store.Write(tx =>
        {
            tx.MoveRecord(new Record("bat", "Bat"), dungeon, new WorldPosition(33.5, 34, 35));
            tx.SetSealed(dungeon, true);
            tx.ForkWithRecords(dungeon, "dungeon/7", "/7");
        });
        WorldPosition position;
        Expect(store.Snapshot().RecordPosition("bat/7", out position).Key == "dungeon/7" && position.X == 33.5);
        Expect(store.ReadRecord("bat").RootChunk().Equals(Far));
    }

    public static void ARecordOutlivesItsCarrierAndItsScope(Store store, Scope world)
    {
        Scope crypt = store.Scope("crypt"), cave = store.Scope("cave");
        store.Write(tx =>
        {
            tx.SaveRecord(new Record("sleeper", "Player") { ScopeKey = "crypt", State = Bytes("hearts") });
            tx.SaveRecord(new Record("ghost", "Ghost") { ScopeKey = "cave" });
            tx.MoveRecord(new Record("boat", "Boat"), world, new WorldPosition(1, 2, 3));
            tx.SaveRecord(new Record("rider", "Player") { CarrierKey = "boat" });
            Expect(Refusal(() => tx.DeleteRecord("boat")) == Status.Conflict && Refusal(() => tx.DropScope(crypt)) == Status.Conflict);
            tx.DeleteRecord("boat", cargo: Cargo.SetDown);
            Thrown<ArgumentException>(() => tx.DropScope(crypt, moveUnplacedTo: world, deleteUnplaced: true));
            tx.DropScope(crypt, moveUnplacedTo: world);
            tx.DropScope(cave, deleteUnplaced: true);
            tx.SetRecordPosition("sleeper", world, new WorldPosition(40, 0, 0));
        });
        WorldPosition position;
        Expect(store.Snapshot().RecordPosition("rider", out position).Key == "" && position.Z == 3 && store.ReadRecord("ghost") == null);
        Expect(Text(store.ReadRecord("sleeper").State) == "hearts" && store.ReadRecord("sleeper").RootChunk().Value.X == 2);
    }

    public static void ASaveThatIsUndoneLeavesTheRecord(Store store, Scope world)
    {
        var player = new Record("player", "Player");
        player.PutElement("bag", new Element { Data = Bytes("sword") });
        Action<Transaction> saveTwice = tx => { tx.SaveRecord(player); tx.MoveRecord(player, world, new WorldPosition(40, 0, 0)); };
        Thrown<DivideByZeroException>(() => store.Write(tx => { saveTwice(tx); Expect(player.Version == 2); throw new DivideByZeroException(); }));
        Expect(player.Version == 0 && player.SavedAt == 0 && player.RootChunk() == null && player.Elements("bag").Single().Id == null);

        store.Write(saveTwice);
        player.Name = "changed since";
        // The commit itself fails, for the write that was refused.
        Refusal(() => store.Write(tx => { saveTwice(tx); Refusal(() => tx.PutTypes(world, Spawn, new byte[1])); }));
        store.WriteInSteps(world, Cube(0, 0), (tx, part) => { saveTwice(tx); return 0; }, dryRun: true);
        Expect(player.Version == 2 && player.Name == "changed since");
        store.Write(tx => { tx.RequireRecord("player", player.Version); tx.SaveRecord(player); });

        var twoSteps = new VoxelBox(new Point(0, 0, 0), new Point(199, 0, 0));
        var job = new Job();
        Refusal(() => store.WriteInSteps(world, twoSteps, (tx, part) => { tx.SaveRecord(player); job.Cancel(); return 0; }, job: job));
        Refusal(() => store.WriteInSteps(world, twoSteps, (tx, part) => { tx.RequireRecord("player", 4); tx.SaveRecord(player); return 0; }));
        Expect(player.Version == 5 && store.ReadRecord("player").Version == 5);

        var bare = new Record("player", "Player");
        Action<Transaction> move = tx => tx.MoveRecord(bare, world, new WorldPosition(1, 0, 0));
        store.WriteInSteps(world, twoSteps, (tx, part) => { move(tx); return 0; }, dryRun: true);
        Expect(bare.Version == 0 && bare.RootChunk() == null);
        store.Write(move);
        Expect(store.ReadRecord("player").Elements("bag").Count == 1);
    }

    public static void ElementsKeepTheirIds(Store store, Scope world)
    {
        var player = new Record("player", "Player");
        player.AddDerivedElement("skills", "mining", Bytes("3"));
        player.AddDerivedElement("skills", "fishing", Bytes("1"));
        player.InsertElement("skills", "mining", new Element { Name = "secret", Data = Bytes("9") });
        player.MoveElement("skills", "fishing", null);
        player.PutElement("skills", new Element { Id = "mining", Name = "digging", Data = Bytes("4") });
        store.Write(tx => tx.SaveRecord(player));
        var stored = store.ReadRecord("player");
        Expect(stored.Lists().Single() == "skills" && stored.SameContent(player) && !stored.SameContent(new Record("player", "Player")));
        Expect(stored.Elements("skills").Select(skill => skill.Name).SequenceEqual(new[] { "fishing", "digging", "secret" }));
        Expect(stored.Elements("skills")[1].Id == "mining");
    }
}
