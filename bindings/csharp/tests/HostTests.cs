using System;
using System.Collections.Generic;
using System.IO;
using System.Linq;
using System.Reflection;
using System.Runtime.InteropServices;
using System.Threading;
using System.Threading.Tasks;
using ChunkVault;
using static Check;

/// <summary>Living in someone else's process.</summary>
static class HostTests
{
    static readonly StoreOptions Unhurried = new StoreOptions { SaveInterval = TimeSpan.FromHours(1) };
    static Store undisposed;

    public static void OptionsAndTheLog(string path)
    {
        Expect(Refusal(() => Store.Open(path, options: new StoreOptions { Create = false })) == Status.NotFound);
        StoreLog.SetLevel(StoreLogLevel.Info);
        var options = new StoreOptions { Exclusive = true, FoldAbove = 1, AllowFlags = new[] { "wide-pages" }, HostFlags = new[] { "v2" } };
        using (var store = Store.Open(path, options: options))
        {
            var world = store.Scope("");
            store.Write(tx => { tx.PutTypes(world, Spawn, new byte[4096]); tx.SetHostFlag("v2", true); });
            store.Write(tx => { tx.SetVoxel(world, 0, 0, 0, new Voxel(700)); tx.SetVoxel(world, 1, 0, 0, new Voxel(700)); }).WaitDurable();
            Expect(store.ReadChunk(world, Spawn).Head.OverrideCount == 0 && store.Counters.DurableRevision == 2 && store.BackgroundFailure == null);
            Expect(Refusal(() => store.Write(tx => tx.DeclareChannel<byte>(world, "light", ChannelKind.Derived))) == Status.FlagNotAllowed);
            Expect(Refusal(() => Store.Open(path, OpenMode.ReadOnly)) == Status.InUse);
        }
        Expect(Refusal(() => Store.Open(path)) == Status.TooNew);
        using (var reader = Store.Open(path, OpenMode.ReadOnly, new StoreOptions { PassHostFlags = true })) reader.Refresh();
        var lines = new List<string>();
        StoreLog.Take((level, line) => lines.Add(line));
        StoreLog.SetLevel(StoreLogLevel.Off);
        Expect(lines.Count >= 2 && lines.All(line => line.StartsWith(path)));
    }

    public static void DisposingFreesTheFileDuringAWrite(string path)
    {
        var store = Store.Open(path, options: Unhurried);
        Expect(store.Write(tx => tx.PinHistory("first", 1)).WaitDurable(Timeout.InfiniteTimeSpan));
        var commit = store.Write(tx => tx.PinHistory("second", 1));
        var durable = commit.WhenDurable();
        commit.Dispose();
        var started = new ManualResetEventSlim();
        var writing = Task.Run(() => store.Write(tx => { started.Set(); Thread.Sleep(300); }));
        started.Wait();
        store.Dispose();
        Store.Open(path).Dispose();
        store.Dispose();
        durable.Wait();
        ((IAsyncResult)writing).AsyncWaitHandle.WaitOne();
        Coord at;
        Expect(!Ids.TryParsePartId("c/1/2/\ud800", out at));
    }

    public static void AskingHurriesNoSave(string path)
    {
        using (var store = Store.Open(path, options: Unhurried))
        {
            store.Write(tx => tx.PinHistory("first", 1)).WaitDurable();
            var commit = store.Write(tx => tx.PinHistory("second", 1));
            var durable = commit.WhenDurable();
            for (var round = 0; round < 30; round++, Thread.Sleep(10)) Expect(!commit.IsDurable && !durable.IsCompleted);
            commit.WaitDurable();
            Expect(commit.IsDurable && durable.Wait(10000));
        }
    }

    public static void DisposingTellsOfALoss(string path)
    {
        var store = Store.Open(path, options: Unhurried);
        store.Write(tx => Expect(Refusal(store.Dispose) == Status.InvalidInput));
        store.Write(tx => tx.PinHistory("lost", 1));
        File.Delete(path);
        Expect(Refusal(store.Dispose) == Status.Io);
        store.Dispose();
    }

    /// <summary>The next run, with the same path, finds both voxels.</summary>
    public static void EndWithUnsavedCommits(string path)
    {
        var store = undisposed = Store.Open(path, options: Unhurried);
        var world = store.Scope("");
        store.Write(tx => tx.PinHistory("first", 1)).WaitDurable();
        store.Write(tx => tx.SetVoxel(world, 0, 0, 0, new Voxel(1)));
        AppDomain.CurrentDomain.ProcessExit += (sender, arguments) => store.Write(tx => tx.SetVoxel(world, 1, 0, 0, new Voxel(2)));
    }

    public static void TheLastRunLostNothing(string path)
    {
        using (var store = Store.Open(path)) Expect(TypeAt(store, store.Scope(""), 0, 0, 0) == 1 && TypeAt(store, store.Scope(""), 1, 0, 0) == 2);
        File.Delete(path);
    }

    /// <summary>The script that runs the tests fails them if the process, or on Mono the domain, then hangs.</summary>
    public static void LeaveAStoreOpen(string path)
    {
        undisposed = Store.Open(path);
        undisposed.Write(tx => tx.PinHistory("undo", tx.Revision)).WhenDurable().Wait();
    }

#if !NET
    public static void UnloadingADomainFreesTheFile(string path)
    {
        var domain = AppDomain.CreateDomain("scripts");
        domain.SetData("path", path);
        domain.DoCallBack(() => LeaveAStoreOpen((string)AppDomain.CurrentDomain.GetData("path")));
        AppDomain.Unload(domain);
        Store.Open(path).Dispose();
    }
#endif

    /// <summary>The lines give the name and the size of each of the header's structs.</summary>
    public static void StructsAreAsLargeAsInC(string path)
    {
        var assembly = typeof(Store).GetTypeInfo().Assembly;
        var lines = File.ReadAllLines(path).Select(line => line.Split(' ')).ToList();
        Expect(lines.Count > 25);
        foreach (var line in lines)
        {
            var name = line[0] == "Types" ? "PageTypes" : line[0];
            var type = assembly.GetType("ChunkVault.Native" + name) ?? assembly.GetType("ChunkVault." + name, true);
            if (Marshal.SizeOf(type) != int.Parse(line[1])) throw new Exception($"{type} does not have {line[1]} bytes");
        }
    }
}
