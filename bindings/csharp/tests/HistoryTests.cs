using System;
using System.Linq;
using ChunkVault;
using static Check;

static class HistoryTests
{
    public static void AGrieferIsFoundAndRolledBack(Store store, Scope world)
    {
        store.Write(tx => tx.Fill(world, Cube(0, 15), (ushort)700), Generation);
        var blast = store.Write(tx => tx.Fill(world, Brush.Sphere(new Point(8, 8, 8), 1), (ushort)0), new Intent { Actor = 13, Cause = "tnt" }).Revision;
        store.Write(tx => tx.SetVoxel(world, 8, 7, 8, new Voxel(54, Bytes("gold"))), new Intent { Actor = 7 });

        var griefing = new HistoryFilter { Actor = 13, Cause = "tnt", Since = 0, Until = long.MaxValue, Scope = world };
        var snapshot = store.Snapshot();
        string cursor = null;
        var edits = snapshot.History(griefing, ref cursor, 5).Concat(snapshot.History(griefing, ref cursor)).ToList();
        Expect(edits.Select(edit => edit.At).Distinct().Count() == 7 && edits.Count == 7);
        Expect(edits.All(edit => edit.Before.Value.Type == 700 && edit.Commit.Cause == "tnt" && edit.Channel == null));
        cursor = null;
        Expect(Text(snapshot.History(new HistoryFilter { Scope = world, Voxels = Cube(7, 8) }, ref cursor)[0].After.Value.State) == "gold");
        cursor = null;
        Expect(snapshot.Commits(new HistoryFilter(), ref cursor).Select(commit => commit.Actor.Value).SequenceEqual(new ulong[] { 7, 13 }));

        Expect(Complaint(() => store.Undo(new[] { blast })).Contains("8,7,8"));
        var conflict = Thrown<ChunkVaultException>(() => store.Undo(new[] { blast })).Reversal.Conflicts.Single();
        Expect(conflict.Kind == ConflictKind.Voxel && conflict.At.Equals(new Point(8, 7, 8)) && conflict.Revision == blast && conflict.ScopeKey == "");
        Expect(store.Rollback(griefing, RevertFlags.DryRun).Reverted == 6 && TypeAt(store, world, 8, 8, 8) == 0);
        var done = store.Rollback(griefing);
        Expect(done.ConflictCount == 1 && TypeAt(store, world, 8, 8, 8) == 700);
        Expect(store.Undo(done.Revisions).Reverted == 6 && TypeAt(store, world, 8, 8, 8) == 0);
        Expect(store.Purge(new HistoryFilter { Actor = 13 }) == 1 && Refusal(() => store.Undo(new[] { blast })) == Status.NotFound);
    }

    public static void AnUndoChoosesItsConflictsAndRecords(Store store, Scope world)
    {
        var player = new Record("player", "Player");
        store.Write(tx => { tx.Fill(world, Cube(0, 15), (ushort)700); tx.NameActor(13, "Zoë"); }, Generation);
        var blast = new[] { store.Write(tx => { tx.Fill(world, Cube(0, 1), (ushort)0); tx.SaveRecord(player); }, new Intent { Actor = 13 }).Revision };
        store.Write(tx => tx.SetVoxel(world, 0, 0, 0, new Voxel(9)), new Intent { Actor = 7 });

        var snapshot = store.Snapshot();
        Func<HistoryFilter, int> count = filter => { string cursor = null; return snapshot.History(filter, ref cursor).Count; };
        Expect(count(new HistoryFilter { Actors = new ulong[] { 7, 13 } }) == 9 && count(new HistoryFilter { ExceptActors = new ulong[] { 7 } }) == 8);
        Expect(count(new HistoryFilter { Types = new ushort[] { 9 } }) == 1 && count(new HistoryFilter { Scope = world, Centre = new Point(2, 1, 1), Radius = 1 }) == 1);
        Expect(snapshot.ActorName(13) == "Zoë" && snapshot.FindActor("Zoë") == 13 && snapshot.FindActor("Zoe") == null);

        Expect(Refusal(() => store.Undo(blast, RevertFlags.Skip | RevertFlags.Force)) == Status.InvalidInput);
        Expect(Refusal(() => store.Rollback(new HistoryFilter { Actor = 13 }, RevertFlags.Refuse)) == Status.Conflict);
        Expect(store.Rollback(new HistoryFilter { Actor = 13 }, RevertFlags.WithRecords | RevertFlags.DryRun).Reverted == 8);
        Expect(store.Undo(blast, RevertFlags.Skip | RevertFlags.VoxelsOnly | RevertFlags.DryRun).Reverted == 7);
        var done = store.Undo(blast, RevertFlags.Force | RevertFlags.VoxelsOnly);
        Expect(done.Forced == 1 && done.RecordsLeftCount == 1 && done.RecordsLeft.Single() == "player" && TypeAt(store, world, 0, 0, 0) == 700);
    }

    public static void AnEmptyStrokeUndoesNothing(Store store, Scope world)
    {
        store.Write(tx => tx.Fill(world, Cube(0, 0), (ushort)1));
        var empty = store.Write(tx => tx.Fill(world, Cube(0, 0), (ushort)1));
        Expect(store.Undo(new[] { empty.Revision }).Reverted == 0 && TypeAt(store, world, 0, 0, 0) == 1);
    }

    public static void ARollbackTakesTheWaterAndSparesTheBuilder(Store store, Scope world)
    {
        store.Write(tx => tx.Fill(world, Cube(0, 15), (ushort)700), Generation);
        store.Write(tx => tx.Fill(world, Cube(0, 1), (ushort)0), new Intent { Actor = 13 });
        store.Write(tx => tx.Fill(world, Cube(0, 0), (ushort)9), new Intent { Unrecorded = true });
        store.Write(tx => tx.Fill(world, Cube(1, 1), (ushort)5), new Intent { Actor = 7 });
        store.Rollback(new HistoryFilter { Actor = 13 }, RevertFlags.ForceUnrecorded);
        Expect(TypeAt(store, world, 0, 0, 0) == 700 && TypeAt(store, world, 1, 1, 1) == 5);
    }

    public static void ChangesOfRecordsAreListed(Store store, Scope world)
    {
        store.Write(tx => tx.MoveRecord(new Record("chest", "Chest") { State = Bytes("gold") }, world, new WorldPosition(33, 33, 33)));
        store.Write(tx => tx.DeleteRecord("chest"), new Intent { Actor = 13 });
        string cursor = null;
        var edits = store.Snapshot().RecordHistory(new HistoryFilter { Scope = world, Voxels = Cube(32, 47) }, ref cursor);
        Expect(edits.Count == 2 && edits[1].Before == null && edits[0].Deleted && edits[0].Commit.Actor == 13);
        Expect(edits[0].Key == "chest" && Text(edits[0].Before.State) == "gold" && edits[0].Chunk.Equals(Far));
    }

    public static void RetentionIsStored(Store store, Scope world)
    {
        ulong bytes;
        var usual = store.Snapshot().Retention(out bytes);
        Expect(usual.MaxAge == null && usual.MaxBytes == 1 << 30);
        store.Write(tx => tx.SetVoxel(world, 0, 0, 0, new Voxel(1)));
        store.Write(tx => tx.SetRetention(new Retention { MaxAge = TimeSpan.FromDays(30) }));
        var own = store.Snapshot().Retention(out bytes);
        Expect(own.MaxAge == TimeSpan.FromDays(30) && own.MaxBytes == null && bytes > 0);
    }
}
