using System;
using System.Collections.Generic;
using System.Linq;
using static ChunkVault.Interop;

namespace ChunkVault
{
    /// <summary>A place that one store is replicated to, and how. It holds all of the store, so guard it as a backup.</summary>
    public sealed class Bucket
    {
        readonly string place;
        /// <summary>For S3: AWS_ACCESS_KEY_ID and the like. Null takes them from the environment.</summary>
        public IDictionary<string, string> Settings;
        /// <summary>How often commits that nobody waits for are sent, and a standby asks for them. A second by default.</summary>
        public TimeSpan? Interval;
        /// <summary>How far back any moment can be recovered. A day by default.</summary>
        public TimeSpan? Retention;
        /// <summary>The bytes of commits that may wait beside the store while the bucket is down. 1 GiB by default.</summary>
        public ulong? MaxBacklog;
        /// <summary>The bucket goes on from this store's state although another copy of its world wrote last.</summary>
        public bool TakeOver;

        /// <summary>A folder's path; or s3://bucket/prefix, if the native library has the feature object-storage.</summary>
        public Bucket(string place) { this.place = NotNull(place, nameof(place)); }

        enum Setting : uint { IntervalMs, RetentionMs, MaxBacklog, TakeOver }

        internal BucketHandle Open()
        {
            BucketHandle bucket;
            var lines = Settings == null ? null : Text(string.Join("\n", Settings.Select(entry => entry.Key + "=" + entry.Value)));
            Check(Native.cv_bucket_new(Text(place), lines, out bucket));
            Action<Setting, ulong> set = (setting, value) => Check(Native.cv_bucket_set(bucket, (uint)setting, value));
            if (Interval != null) set(Setting.IntervalMs, Milliseconds(Interval.Value));
            if (Retention != null) set(Setting.RetentionMs, Milliseconds(Retention.Value));
            if (MaxBacklog != null) set(Setting.MaxBacklog, MaxBacklog.Value);
            if (TakeOver) set(Setting.TakeOver, 1);
            return bucket;
        }
    }

    /// <summary>What to recover. The default is the last commit that reached the bucket.</summary>
    public struct Moment
    {
        internal byte Kind;
        internal long At;

        public static Moment Revision(ulong revision) => new Moment { Kind = 1, At = (long)revision };
        public static Moment Time(DateTimeOffset time) => new Moment { Kind = 2, At = time.ToUnixTimeMilliseconds() };
    }

    /// <summary>A copy of a replicated store that keeps up with its bucket, and can become its writer.</summary>
    public sealed class Standby : IDisposable
    {
        readonly StandbyHandle handle;

        Standby(StandbyHandle handle) { this.handle = handle; }

        /// <summary>Recovers the latest commit, and keeps the file up to date. The options are those of the store that it may become.</summary>
        public static Standby Follow(Bucket bucket, string path, StoreOptions options = null, Job job = null)
        {
            using (var place = NotNull(bucket, nameof(bucket)).Open())
            using (var native = Native.cv_options_new())
            {
                StandbyHandle standby;
                options?.CopyTo(native);
                Check(Native.cv_standby_follow(place, Text(path), native, Job.HandleOf(job), out standby));
                return new Standby(standby);
            }
        }

        /// <summary>The copy, for reading. Ask again for each piece of work, since it may have become another store.</summary>
        public Store Store()
        {
            StoreHandle store;
            Check(Native.cv_standby_store(handle, out store));
            return new Store(store, isLent: true);
        }

        /// <summary>Why it cannot keep up, or null. It keeps trying.</summary>
        public ChunkVaultException Failure => Interop.Failure(Native.cv_standby_status(handle));

        /// <summary>Fences the old writer out, and opens the copy for writing, replicated to the same bucket.</summary>
        public Store TakeOver()
        {
            StoreHandle store;
            Check(Native.cv_standby_take_over(handle, out store));
            ProgramEnd.Watch(store);
            return new Store(store);
        }

        public void Dispose() => handle.Dispose();
    }

    public sealed partial class Store
    {
        /// <summary>Why replication is failing, or null. Only the status Fenced is final.</summary>
        public ChunkVaultException ReplicationFailure => Failure(Native.cv_replication_status(handle));

        /// <summary>Makes a store from a bucket, or brings one from an earlier recovery up to date. Returns its revision.</summary>
        public static ulong Recover(Bucket bucket, string path, Moment moment = default(Moment), StoreOptions options = null, Job job = null)
        {
            using (var place = NotNull(bucket, nameof(bucket)).Open())
            using (var native = Native.cv_options_new())
            {
                ulong revision;
                options?.CopyTo(native);
                Check(Native.cv_recover(place, Text(path), moment.Kind, moment.At, native, Job.HandleOf(job), out revision));
                return revision;
            }
        }
    }
}
