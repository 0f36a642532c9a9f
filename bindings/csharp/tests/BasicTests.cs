using System;
using System.IO;
using System.Linq;
using ChunkVault;
using static Check;

/// <summary>Chunks, records and ids, through a file and back.</summary>
static class BasicTests
{
    /// <summary>The vectors are lines of fields with tabs between.</summary>
    public static void Run(string idVectors, string folder)
    {
        IdVectorsHold(idVectors);
        Play(Path.Combine(folder, "wörld.vault"), Path.Combine(folder, "backup.vault"));
        AllCameBack(Path.Combine(folder, "wörld.vault"));
        AllCameBack(Path.Combine(folder, "backup.vault"));
        MisuseThrows();
        NothingSurvivesAThousandReloads(Path.Combine(folder, "reloaded.vault"));
    }

    static void IdVectorsHold(string path)
    {
        var vectors = File.ReadAllLines(path).Select(line => line.Split('\t')).ToList();
        Expect(vectors.Count > 50);
        foreach (var vector in vectors)
        {
            string text = vector[1], found, key;
            Coord at;
            ulong id;
            if (vector[0] == "partIds") found = Ids.TryParsePartId(text, out at) ? $"{at}" : "";
            else if (vector[0] == "hostedPartIds") found = Ids.TryParseHostedPartId(text, out key, out at) ? $"{key},{at}" : "";
            else if (vector[0] == "containerIds") found = Ids.TryParseContainerId(text, out id) ? $"{id}" : "";
            else
            {
                var axes = vector[2].Split(',').Select(int.Parse).ToArray();
                at = new Coord(axes[0], axes[1], axes[2]);
                try { id = Ids.OfChunk(text, at); found = $"{id}"; Expect(text != "" || Ids.Unpack(id).Equals(at)); }
                catch (ChunkVaultException) { found = ""; }
            }
            if (found != vector.Last()) throw new Exception($"{string.Join(" ", vector)} gave {found}");
        }
        Expect(Ids.OfPart("home/12", "interior") == 10240171616072880498);
    }

    static void Play(string path, string backup)
    {
        using (var store = Store.Open(path))
        using (var template = store.Scope("dungeon"))
        using (var player = new Record("player:7", "Player") { Name = "Zoë", Epoch = 3, Owned = true })
        using (var pack = new Record("pack", "Pack") { CarrierKey = "player:7" })
        {
            Scope dungeon = null;
            store.Write(tx =>
            {
                tx.PutTypes(template, Spawn, Enumerable.Repeat((byte)1, Chunk.PageBytes).ToArray());
                tx.SetChunkState(template, Spawn, new byte[0]);
                tx.SetVoxel(template, 32, 32, 32, new Voxel(2));
                tx.SetType(template, 1, new TypeInfo { Name = "stone" });
                tx.HostGrid(template, "raft");
                tx.SetSealed(template, true);
                dungeon = tx.Fork(template, "dungeon/7");
            }, new Intent { Origin = Origin.Generated });

            string cursor = null;
            store.Changes(ref cursor);
            player.PlaceIn(dungeon, Spawn);
            player.Pose.VelocityZ = 1.5f;
            foreach (var item in new[] { "torch", "sword" }) player.PutElement("inventory", new Element { Data = Bytes(item) });
            var byPlayer = new Intent { Actor = 7, Cause = "hand" };
            store.Write(tx =>
            {
                tx.RequireRecord("player:7", 0);
                tx.SetLod(dungeon, Spawn, 2, tx.ReadChunk(dungeon, Spawn).Head.VoxelRevision, Bytes("coarse"));
                tx.SetOverride(dungeon, Spawn, new Position(3, 4, -5), new Voxel(54, Bytes("gold")));
                tx.DeleteChunk(dungeon, Far);
                tx.CreateRecord(player);
                tx.SaveRecord(pack);
            }, byPlayer).WhenDurable().Wait();
            var changes = store.Changes(ref cursor, 3).Concat(store.Changes(ref cursor)).ToList();
            Expect(changes.Count == 4 && changes.All(change => change.Actor == 7));
            Expect(changes.Single(change => change.Deleted).At.Equals(Far) && changes[0].Key == "player:7");

            player.RemoveElement("inventory", player.Elements("inventory")[0].Id);
            store.Write(tx => tx.SaveRecord(player), byPlayer);
            var mistake = store.Write(tx => tx.SetOverride(dungeon, Spawn, new Position(3, 4, -5), null), byPlayer);
            var undone = store.Undo(new[] { mistake.Revision }, intent: byPlayer);
            Expect(Refusal(() => store.Undo(new[] { mistake.Revision })) == Status.Conflict);
            Expect(store.Write(tx => tx.PinHistory("undo", 0)).Changed && !store.Write(tx => { }).Changed);
            undone.Commit.WaitDurable();
            Expect(undone.Commit.IsDurable && store.SaveFailure == null && store.Backup(backup) == undone.Revisions.Single() + 1);
            Expect(Refusal(() => Store.Open(path)) == Status.InUse);
            store.Close();
        }
    }

    static void AllCameBack(string path)
    {
        using (var store = Store.Open(path, OpenMode.Scratch))
        {
            Coord at;
            Chunk chunk;
            bool isStale;
            var dungeon = store.Locate(Ids.OfChunk("dungeon/7", Spawn), out at);
            Expect(dungeon.Key == "dungeon/7" && !store.TryReadChunk(dungeon, at, out chunk));
            store.Prefetch(dungeon, Spawn, Far).Wait();
            Expect(store.TryReadChunk(dungeon, Far, out chunk) && chunk == null);

            chunk = store.ChunksNear(dungeon, Spawn, 8).Single();
            var page = new byte[Chunk.PageBytes];
            System.Runtime.InteropServices.Marshal.Copy(chunk.Types.Bytes, page, 0, page.Length);
            Expect(page.All(voxel => voxel == 1) && chunk.Voxel(new Position(-1, 0, 0)) == null);
            Expect(Text(chunk.Voxel(new Position(3, 4, -5)).Value.State) == "gold" && chunk.Overrides().Single().Key.Z == -5);
            Expect(chunk.Head.Owner == 7 && chunk.Head.HasState && chunk.Head.LodCount == 1 && chunk.Head.Origin == Origin.Edited);
            Expect(store.ReadChunkState(dungeon, at).Length == 0 && store.ReadChunkState(dungeon, Far) == null);
            Expect(Text(store.Snapshot().ReadLod(dungeon, at, 2, out isStale)) == "coarse" && isStale);
            Expect(store.Snapshot().ChunksInBox(store.Scope("dungeon"), Spawn, Far).Count == 2);

            var player = store.Snapshot().RecordsInBox(dungeon, Spawn, Far).Single();
            Expect(player.Name == "Zoë" && player.Version == 2 && player.Owned && player.Pose.VelocityZ == 1.5f && player.Pose.RotationW == 1);
            Expect(Text(player.Elements("inventory").Single().Data) == "sword" && store.Snapshot().CargoOf("player:7").Single().Key == "pack");
            Expect(store.Snapshot().RecordsIn("dungeon/7", player.ContainerId).Count == 1);
            Expect(Refusal(() => store.Write(tx => tx.DeleteRecord("player:7", 2))) == Status.Fenced);
            store.Write(tx => tx.DropScope(dungeon));
            Expect(store.FindScope("dungeon/7") == null && store.ReadRecord("player:7") == null);
        }
    }

    static void MisuseThrows()
    {
        var store = Store.InMemory();
        var world = store.Scope("");
        Transaction escaped = null;
        Thrown<DivideByZeroException>(() => store.Write(tx => { escaped = tx; tx.SetVoxel(world, 0, 0, 0, new Voxel(1)); throw new DivideByZeroException(); }));
        Expect(store.ReadChunk(world, Spawn) == null);
        Thrown<InvalidOperationException>(() => escaped.DeleteChunk(world, Spawn));
        Expect(Refusal(() => store.Write(tx => tx.PutTypes(world, Spawn, new byte[5]))) == Status.InvalidInput);
        Expect(Refusal(() => store.Write(tx => tx.Require(world, Spawn, 9))) == Status.Conflict);
        Expect(Refusal(() => store.Scope(null)) == Status.InvalidInput && Refusal(() => store.Scope("a\0b")) == Status.InvalidInput);
        store.Dispose();
        Thrown<ObjectDisposedException>(store.Flush);
    }

    /// <summary>Nothing but the store is disposed of, as in an editor that reloads its scripts.</summary>
    static void NothingSurvivesAThousandReloads(string path)
    {
        for (ushort round = 0; round < 1000; round++)
        {
            using (var store = Store.Open(path))
            {
                var world = store.Scope("");
                Expect(round == 0 || store.ReadChunk(world, Spawn).Voxel(default(Position)).Value.Type == round - 1);
                store.Write(tx => tx.SetVoxel(world, 0, 0, 0, new Voxel(round))).WhenDurable();
                store.Prefetch(world, Spawn, Far);
            }
        }
        // A thread that has been joined can stay listed for a moment.
        System.Threading.Thread.Sleep(100);
        Expect(!Directory.GetDirectories("/proc/self/task").Any(task => File.ReadAllText(task + "/comm").StartsWith("chunkvault")));
        Expect(Directory.GetFiles("/proc/self/fd").Length < 50);
    }
}
