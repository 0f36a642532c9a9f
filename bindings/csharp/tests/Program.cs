using System;
using System.IO;
using System.Reflection;
using ChunkVault;

/// <summary>Usage: Tests FOLDER, which holds ids.tsv and sizes.txt. Then: Tests FOLDER again.</summary>
static class Program
{
    static void Main(string[] arguments)
    {
        var unsaved = Path.Combine(arguments[0], "unsaved.vault");
        if (arguments.Length > 1)
        {
            HostTests.TheLastRunLostNothing(unsaved);
            return;
        }
        var folder = Directory.CreateDirectory(Path.Combine(arguments[0], Path.GetRandomFileName())).FullName;
        HostTests.StructsAreAsLargeAsInC(Path.Combine(arguments[0], "sizes.txt"));
        foreach (var subject in new[] { typeof(VoxelTests), typeof(CellTests), typeof(HistoryTests), typeof(WorldTests), typeof(StreamingTests), typeof(MultiplayerTests), typeof(BeginTests) }) RunAll(subject);
        StreamingTests.AViewThatDoesNotFitIsLimited(Path.Combine(folder, "limited.vault"));
        YearsTests.SavePointsAndAnUpdate(Path.Combine(folder, "years.vault"));
        ReplicationTests.AStandbyTakesOver(Path.Combine(folder, "replicated.vault"));
        HostTests.AskingHurriesNoSave(Path.Combine(folder, "asked.vault"));
        HostTests.DisposingTellsOfALoss(Path.Combine(folder, "lost.vault"));
        HostTests.OptionsAndTheLog(Path.Combine(folder, "options.vault"));
        HostTests.DisposingFreesTheFileDuringAWrite(Path.Combine(folder, "disposed.vault"));
        BasicTests.Run(Path.Combine(arguments[0], "ids.tsv"), folder);
#if !NET
        RunAll(typeof(AbortTests));
        AbortTests.UnloadingADomainEndsAWrite(Path.Combine(folder, "aborted.vault"));
        HostTests.UnloadingADomainFreesTheFile(Path.Combine(folder, "unloaded.vault"));
#endif
        HostTests.LeaveAStoreOpen(Path.Combine(folder, "open.vault"));
        HostTests.EndWithUnsavedCommits(unsaved);
        Console.WriteLine("The C# tests pass.");
    }

    static void RunAll(Type subject)
    {
        foreach (var test in subject.GetMethods(BindingFlags.Public | BindingFlags.Static))
            if (test.ReturnType == typeof(void))
                using (var store = Store.InMemory()) test.Invoke(null, new object[] { store, store.Scope("") });
    }
}
