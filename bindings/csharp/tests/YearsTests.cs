using System;
using System.Linq;
using ChunkVault;
using static Check;

/// <summary>Save points, compaction and updates of the game.</summary>
static class YearsTests
{
    public static void SavePointsAndAnUpdate(string path)
    {
        using (var store = Store.Open(path, options: new StoreOptions { GameVersion = 1, AutoCompact = false }))
        {
            var world = store.Scope("");
            var player = new Record("player", "Player") { State = Bytes("rich") };
            store.Write(tx => { tx.SetVoxel(world, 0, 0, 0, new Voxel(3, Bytes("sign"))); tx.SaveRecord(player); });
            store.CreateSavePoint("monday").WaitDurable();
            Expect(Refusal(() => store.CreateSavePoint("monday")) == Status.Conflict);
            Expect(Refusal(() => store.ScheduleSavePoints(new Schedule().Keep(5, TimeSpan.FromSeconds(1)))) == Status.InvalidInput);
            player.State = Bytes("robbed");
            store.Write(tx => { tx.SetVoxel(world, 0, 0, 0, new Voxel(4)); tx.SaveRecord(player); });
            store.Compact(dense: true);
            using (var now = store.Snapshot())
            using (var monday = now.AsOf("monday"))
            {
                var point = now.SavePoints(withBytes: true).Single();
                Expect(point.Name == "monday" && point.Bytes > 0 && monday.FindScope("") != null && now.GameVersion == 1);
                Expect(store.RestoreRecord(monday, "player").Records == 1 && Text(store.ReadRecord("player").State) == "rich");
                Expect(store.RestoreScope(monday, "", dryRun: true).Chunks == 1 && TypeAt(store, world, 0, 0, 0) == 4);
                Expect(store.RestoreScope(monday, "", Spawn, Spawn).Revisions.Length == 1 && TypeAt(store, world, 0, 0, 0) == 3);
                monday.Backup(path + ".monday");
            }
            store.DropSavePoint("monday");
        }

        StoreOptions first = new StoreOptions { GameVersion = 1 }, second = new StoreOptions { GameVersion = 2 };
        Expect(Refusal(() => Store.Open(path, options: second)) == Status.WrongVersion);
        var update = new Renumbering { ByNumber = { { 3, 300 } }, ToVersion = 2, Records = record => { throw new FormatException(); } };
        Thrown<FormatException>(() => Store.Renumber(path, update, first));
        update.Records = record => record.State = Bytes(Text(record.State).ToUpperInvariant());
        update.VoxelStates = (type, state) => Bytes(Text(state) + type);
        Expect(Store.Renumber(path, update, first).Single().Voxels == 1);
        using (var store = Store.Open(path, options: second))
        {
            var voxel = store.ReadChunk(store.Scope(""), Spawn).Overrides().Single().Value;
            Expect(voxel.Type == 300 && Text(voxel.State) == "sign3" && Text(store.ReadRecord("player").State) == "RICH");
        }
    }
}
