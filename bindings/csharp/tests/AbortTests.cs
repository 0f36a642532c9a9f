// Only Mono and .NET Framework can abort a thread.
#if !NET
using System;
using System.Threading;
using ChunkVault;
using static Check;

static class AbortTests
{
    static Thread Start(Action work)
    {
        var thread = new Thread(() => work()) { IsBackground = true };
        thread.Start();
        return thread;
    }

    static void ExpectNothingHeldOrWritten(Thread aborted, Store store, Scope world)
    {
        Expect(aborted.Join(10000) && store.ReadChunk(world, Spawn) == null);
        store.Write(tx => tx.PinHistory("after", 1), wait: false);
    }

    public static void AnAbortEndsAWriteWhateverItIsDoing(Store store, Scope world)
    {
        Action<Transaction>[] ways =
        {
            tx => Thread.Sleep(Timeout.Infinite),
            tx => new ManualResetEvent(false).WaitOne(),
            tx => { for (;;) tx.SetVoxel(world, 1, 0, 0, new Voxel(1)); },
            tx => { while ((Thread.CurrentThread.ThreadState & ThreadState.AbortRequested) == 0) { } },
        };
        Action<Action<Transaction>>[] writes =
        {
            work => store.Write(work),
            work => store.Write(work, (tx, run) => run(tx)),
            work => store.WriteInSteps(world, Cube(0, 0), (tx, part) => { work(tx); return 1; }),
        };
        foreach (var write in writes)
        {
            foreach (var way in ways)
            {
                var started = new ManualResetEventSlim();
                var wasAbort = false;
                var thread = Start(() =>
                {
                    try { write(tx => { tx.SetVoxel(world, 0, 0, 0, new Voxel(1)); started.Set(); way(tx); }); }
                    catch (ThreadAbortException) { wasAbort = true; }
                });
                started.Wait();
                thread.Abort();
                ExpectNothingHeldOrWritten(thread, store, world);
                Expect(wasAbort);
            }
            var wentOn = false;
            var itself = Start(() =>
            {
                try { write(tx => { tx.SetVoxel(world, 0, 0, 0, new Voxel(1)); Thread.CurrentThread.Abort(); }); }
                catch (ThreadAbortException) { }
                wentOn = true;
            });
            ExpectNothingHeldOrWritten(itself, store, world);
            Expect(!wentOn);
        }
    }

    public static void AnAbortWhileWaitingForTheLock(Store store, Scope world)
    {
        Thread waiting = null;
        store.Write(held =>
        {
            waiting = Start(() => store.Write(tx => tx.SetVoxel(world, 0, 0, 0, new Voxel(1))));
            Thread.Sleep(200);
            waiting.Abort();
        });
        ExpectNothingHeldOrWritten(waiting, store, world);
    }

    public static void AbortsAtAnyMomentLeaveNothingHeld(Store store, Scope world)
    {
        var random = new Random(1);
        for (var round = 0; round < 200; round++)
        {
            var started = new ManualResetEventSlim();
            var thread = Start(() =>
            {
                var gaps = new Gaps();
                var types = new ushort[8];
                for (;; started.Set())
                    store.Write(tx => { tx.ReadBox<ushort>(world, Cube(15, 16), types, gaps); using (var now = tx.Snapshot()) now.Scopes(); });
            });
            started.Wait();
            Thread.SpinWait(random.Next(20000));
            thread.Abort();
            ExpectNothingHeldOrWritten(thread, store, world);
        }
    }

    public static void AbortsAtAnyMomentLeaveARecordAsItIsStored(Store store, Scope world)
    {
        var random = new Random(2);
        var player = new Record("player", "Player");
        for (var round = 0; round < 200; round++)
        {
            var started = new ManualResetEventSlim();
            var thread = Start(() =>
            {
                for (;; started.Set()) store.Write(tx => tx.MoveRecord(player, world, new WorldPosition(16 * player.Version + 1, 0, 0)));
            });
            started.Wait();
            Thread.SpinWait(random.Next(20000));
            thread.Abort();
            ExpectNothingHeldOrWritten(thread, store, world);
            var stored = store.ReadRecord("player");
            Expect(player.Version == stored.Version && player.PartId == stored.PartId);
        }
    }

    public static void AnAbortEndsAUsingBlock(Store store, Scope world)
    {
        var player = new Record("player", "Player");
        var started = new ManualResetEventSlim();
        var thread = Start(() =>
        {
            using (var tx = store.Begin())
            {
                tx.SetVoxel(world, 0, 0, 0, new Voxel(1));
                tx.SaveRecord(player);
                started.Set();
                Thread.Sleep(Timeout.Infinite);
            }
        });
        started.Wait();
        thread.Abort();
        ExpectNothingHeldOrWritten(thread, store, world);
        Expect(player.Version == 0);
    }

    public static void AnAbortedThreadMayStillSave(Store store, Scope world)
    {
        var started = new ManualResetEventSlim();
        var thread = Start(() =>
        {
            try { started.Set(); Thread.Sleep(Timeout.Infinite); }
            finally { store.Write(tx => tx.SetVoxel(world, 0, 0, 0, new Voxel(7))); }
        });
        started.Wait();
        thread.Abort();
        Expect(thread.Join(10000) && TypeAt(store, world, 0, 0, 0) == 7);
    }

    /// <summary>As Unity's reload, in the middle of a write that waits for good.</summary>
    internal static void UnloadingADomainEndsAWrite(string path)
    {
        var domain = AppDomain.CreateDomain("scripts");
        domain.SetData("path", path);
        domain.DoCallBack(() =>
        {
            var store = Store.Open((string)AppDomain.CurrentDomain.GetData("path"));
            var world = store.Scope("");
            var started = new ManualResetEventSlim();
            store.Write(tx => tx.SetVoxel(world, 0, 0, 0, new Voxel(1)));
            Start(() => store.Write(tx => { tx.SetVoxel(world, 0, 0, 0, new Voxel(2)); started.Set(); Thread.Sleep(Timeout.Infinite); }));
            started.Wait();
        });
        AppDomain.Unload(domain);
        using (var store = Store.Open(path)) Expect(TypeAt(store, store.Scope(""), 0, 0, 0) == 1);
    }
}
#endif
