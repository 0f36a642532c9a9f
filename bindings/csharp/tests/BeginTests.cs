using System;
using System.Linq;
using System.Threading;
using ChunkVault;
using static Check;

/// <summary>Transactions that are begun and ended by hand.</summary>
static class BeginTests
{
    static void OnAnotherThread(Action work)
    {
        Exception failure = null;
        var thread = new Thread(() => { try { work(); } catch (Exception thrown) { failure = thrown; } });
        thread.Start();
        thread.Join();
        if (failure != null) throw new Exception("the other thread failed", failure);
    }

    static bool IsFree(Store store)
    {
        try { store.Begin(timeout: TimeSpan.Zero).Dispose(); }
        catch (ChunkVaultException) { return false; }
        return true;
    }

    public static void ACommitShowsAllAtOnce(Store store, Scope world)
    {
        var player = new Record("player", "Player");
        using (var tx = store.Begin(new Intent { Actor = 7, Cause = "hand" }))
        {
            tx.SetVoxel(world, 0, 0, 0, new Voxel(5));
            tx.SaveRecord(player);
            Expect(Refusal(() => tx.Require(world, Far, 9)) == Status.Conflict);
            Expect(tx.ReadChunk(world, Spawn) != null && store.ReadChunk(world, Spawn) == null);
            var revision = tx.Revision;
            Expect(tx.Commit().Revision == revision && IsFree(store));
            Thrown<InvalidOperationException>(() => tx.Commit());
            Thrown<InvalidOperationException>(() => tx.DeleteChunk(world, Spawn));
        }
        string cursor = null;
        var commit = store.Snapshot().Commits(new HistoryFilter(), ref cursor).Single();
        Expect(commit.Actor == 7 && commit.Cause == "hand" && TypeAt(store, world, 0, 0, 0) == 5 && player.Version == 1);
    }

    public static void WithoutACommitNothingChanges(Store store, Scope world)
    {
        var player = new Record("player", "Player");
        using (var tx = store.Begin())
        {
            tx.SetVoxel(world, 0, 0, 0, new Voxel(5));
            tx.SaveRecord(player);
            Expect(player.Version == 1);
        }
        Expect(IsFree(store) && store.ReadChunk(world, Spawn) == null && player.Version == 0);
    }

    public static void ASpoiltTransactionDoesNotCommit(Store store, Scope world)
    {
        var player = new Record("player", "Player");
        using (var tx = store.Begin())
        {
            tx.SaveRecord(player);
            Refusal(() => tx.PutTypes(world, Spawn, new byte[1]));
            Expect(Refusal(() => tx.Commit()) == Status.InvalidInput);
            Expect(IsFree(store) && store.ReadRecord("player") == null && player.Version == 0);
        }
    }

    public static void OthersWaitAndMayOnlyDispose(Store store, Scope world)
    {
        var tx = store.Begin();
        Expect(Refusal(() => store.Begin()) == Status.InvalidInput);
        OnAnotherThread(() =>
        {
            Expect(Refusal(() => store.Begin(timeout: TimeSpan.FromMilliseconds(20))) == Status.Busy);
            Expect(Refusal(() => store.Write(other => { }, wait: false)) == Status.Busy);
            Thrown<InvalidOperationException>(() => tx.Commit());
        });
        tx.SetVoxel(world, 0, 0, 0, new Voxel(5));
        OnAnotherThread(tx.Dispose);
        Expect(IsFree(store) && store.ReadChunk(world, Spawn) == null);
    }

    public static void AForgottenTransactionEndsWhenItIsCollected(Store store, Scope world)
    {
        OnAnotherThread(() => store.Begin().SetVoxel(world, 0, 0, 0, new Voxel(5)));
        for (var round = 0; round < 100 && !IsFree(store); round++, Thread.Sleep(10)) GC.Collect();
        Expect(IsFree(store) && store.ReadChunk(world, Spawn) == null);
    }

    public static void ALambdaCannotEndItsTransaction(Store store, Scope world)
    {
        store.Write(tx =>
        {
            Thrown<InvalidOperationException>(() => tx.Commit());
            tx.Dispose();
            tx.SetVoxel(world, 0, 0, 0, new Voxel(5));
        });
        Expect(TypeAt(store, world, 0, 0, 0) == 5);
    }

    /// <summary>A filter runs when a handler of unhandled exceptions would, which may want to close the store.</summary>
    public static void AWriteHasEndedBeforeItsExceptionIsSeen(Store store, Scope world)
    {
        var wasFree = false;
        try { store.Write(tx => { throw new DivideByZeroException(); }); }
        catch (DivideByZeroException) when (wasFree = IsFree(store)) { }
        Expect(wasFree);
    }
}
