using System;
using System.Collections.Generic;
using System.Runtime.InteropServices;
using static ChunkVault.Interop;

namespace ChunkVault
{
    /// <summary>How to open a store. What is null keeps its default.</summary>
    public sealed class StoreOptions
    {
        /// <summary>The bytes for all caches and unsaved commits together. 256 MiB by default.</summary>
        public ulong? MemoryBudget;
        /// <summary>How long a commit that nobody waits for may stay unsaved. 100 ms by default.</summary>
        public TimeSpan? SaveInterval;
        /// <summary>The threads that load chunks. By default one fewer than the processor has, up to 4.</summary>
        public uint? WorkerThreads;
        /// <summary>Folds a chunk once it has more overrides than this. Off by default.</summary>
        public uint? FoldAbove;
        /// <summary>The version of the game's type numbers, 0 by default. A store of another throws WrongVersion.</summary>
        public uint? GameVersion;
        /// <summary>Whether a missing file is created. It is by default.</summary>
        public bool? Create;
        /// <summary>Keeps readers in other processes out too.</summary>
        public bool? Exclusive;
        /// <summary>True checks the whole file as it opens, and false nothing. By default a writer checks what it builds on.</summary>
        public bool? FullCheck;
        /// <summary>Whether a busy store keeps a log beside its file, which makes commits durable sooner. It does by default.</summary>
        public bool? WriteAheadLog;
        /// <summary>Whether the store compacts itself once most of its file is waste. It does by default.</summary>
        public bool? AutoCompact;
        /// <summary>Opens a crashed store whose log is missing or damaged. The commits after the fault are lost.</summary>
        public bool AbandonLog;
        /// <summary>Accepts any game's flags and version. It is for tools.</summary>
        public bool PassHostFlags;
        /// <summary>The only format flags that this program may set.</summary>
        public string[] AllowFlags;
        /// <summary>The game's own format flags that this build knows.</summary>
        public string[] HostFlags;
        /// <summary>Keeps a copy of the whole store there, about a second behind.</summary>
        public Bucket Replicate;

        enum Option : uint { MemoryBudget, SaveIntervalMs, WorkerThreads, Create, Exclusive, FullCheck, WriteAheadLog, FoldAbove, AbandonLog = 9, PassHostFlags, AutoCompact, GameVersion }

        internal void CopyTo(OptionsHandle options)
        {
            Action<Option, ulong?> set = (option, value) => { if (value != null) Check(Native.cv_options_set(options, (uint)option, value.Value)); };
            Action<Option, bool?> turn = (option, flag) => { if (flag != null) set(option, Flag(flag.Value)); };
            set(Option.MemoryBudget, MemoryBudget);
            if (SaveInterval != null) set(Option.SaveIntervalMs, Milliseconds(SaveInterval.Value));
            set(Option.WorkerThreads, WorkerThreads);
            set(Option.FoldAbove, FoldAbove);
            set(Option.GameVersion, GameVersion);
            turn(Option.AutoCompact, AutoCompact);
            turn(Option.Create, Create);
            turn(Option.Exclusive, Exclusive);
            turn(Option.FullCheck, FullCheck);
            turn(Option.WriteAheadLog, WriteAheadLog);
            if (AbandonLog) turn(Option.AbandonLog, true);
            if (PassHostFlags) turn(Option.PassHostFlags, true);
            if (AllowFlags != null) Check(Native.cv_options_allow_flags(options, Text(string.Join(" ", AllowFlags))));
            foreach (var name in HostFlags ?? new string[0]) Check(Native.cv_options_host_flag(options, Text(name)));
            if (Replicate != null)
                using (var bucket = Replicate.Open()) Check(Native.cv_options_replicate(options, bucket));
        }
    }

    /// <summary>Figures for a server to graph.</summary>
    [StructLayout(LayoutKind.Sequential)]
    public struct Counters
    {
        /// <summary>The latest commit, and the latest that is on the disk.</summary>
        public readonly ulong Revision, DurableRevision;
        /// <summary>The memory of the commits that are not in the file yet, and the age of the oldest.</summary>
        public readonly ulong PendingBytes, OldestUnsavedMs;
        /// <summary>For how long a snapshot has kept the file from reusing space.</summary>
        public readonly ulong OldestSnapshotMs;
        /// <summary>Counts since the store was opened.</summary>
        public readonly ulong Saves, BackgroundFailures, CacheHits, CacheMisses;
        public readonly ulong CacheEntries, CacheBytes, FileBytes;
        /// <summary>The latest commit in the bucket, for how long that has been behind, and all that was sent to it.</summary>
        public readonly ulong ReplicatedRevision, ReplicationLagMs, ReplicatedBytes;
    }

    public enum StoreLogLevel : byte { Off, Error, Warn, Info, Debug }

    /// <summary>What all stores tell of their work in the background. The last 1,024 lines wait until they are taken.</summary>
    public static class StoreLog
    {
        public static void SetLevel(StoreLogLevel level) => Check(Native.cv_set_log_level((byte)level));

        /// <summary>Passes on the lines that are waiting, oldest first, on this thread.</summary>
        public static void Take(Action<StoreLogLevel, string> take)
        {
            NotNull(take, nameof(take));
            var lines = Collect(
                (NativeLogLine line) => new KeyValuePair<StoreLogLevel, string>((StoreLogLevel)line.Level, line.Text.ToText()),
                user => Native.cv_take_log(Visit, user));
            foreach (var line in lines) take(line.Key, line.Value);
        }
    }

    public sealed partial class Store
    {
        public Counters Counters
        {
            get { Counters counters; Check(Native.cv_counters(handle, out counters)); return counters; }
        }

        /// <summary>The latest failure of background work other than saving, or null.</summary>
        public ChunkVaultException BackgroundFailure => Failure(Native.cv_background_status(handle));

        /// <summary>Gives the file's free space back while commits go on. Call it on a thread that can wait.</summary>
        public void Compact(bool dense = false, Job job = null) => Check(Native.cv_compact(handle, Flag(dense), Job.HandleOf(job)));

        /// <summary>Makes a read-only store look for new commits now.</summary>
        public void Refresh() => Check(Native.cv_refresh(handle));
    }

    public sealed partial class Transaction
    {
        /// <summary>Sets one of StoreOptions.HostFlags for good. Builds that lack it can then not write the store, or not even read it.</summary>
        public void SetHostFlag(string name, bool guardsReading) => Check(Native.cv_tx_set_host_flag(Tx, Text(name), Flag(guardsReading)));
    }
}
