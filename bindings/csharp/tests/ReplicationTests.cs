using System;
using ChunkVault;
using static Check;

static class ReplicationTests
{
    public static void AStandbyTakesOver(string path)
    {
        var bucket = new Bucket(path + ".bucket") { Interval = TimeSpan.FromMilliseconds(20), Retention = TimeSpan.FromDays(2) };
        var options = new StoreOptions { Replicate = bucket };
        var old = Store.Open(path, options: options);
        Func<Store, ushort, Commit> place = (store, type) =>
        {
            var world = store.Scope("");
            return store.Write(tx => tx.SetVoxel(world, 0, 0, 0, new Voxel(type)));
        };
        var first = place(old, 3);
        first.WaitReplicated();
        Expect(first.IsReplicated && old.Counters.ReplicatedRevision == first.Revision && old.ReplicationFailure == null);
        using (var standby = Standby.Follow(bucket, path + ".standby"))
        {
            for (var time = 0; time < 2; time++)
                using (var copy = standby.Store()) Expect(TypeAt(copy, copy.Scope(""), 0, 0, 0) == 3 && standby.Failure == null);
            Expect(place(old, 4).WaitReplicated(TimeSpan.FromMinutes(1)));
            using (var store = standby.TakeOver())
            {
                Expect(TypeAt(store, store.Scope(""), 0, 0, 0) == 4);
                Expect(Refusal(() => place(old, 5).WaitReplicated()) == Status.Fenced && old.ReplicationFailure.Status == Status.Fenced);
            }
        }
        Expect(Refusal(old.Dispose) == Status.Fenced && Refusal(() => Store.Open(path, options: options)) == Status.Fenced);
        Expect(Store.Recover(bucket, path + ".past", Moment.Revision(first.Revision)) == first.Revision);
        Expect(Store.Recover(bucket, path + ".past", Moment.Time(DateTimeOffset.UtcNow)) > first.Revision);
    }
}
