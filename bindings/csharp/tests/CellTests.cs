using System.Linq;
using ChunkVault;
using static Check;

static class CellTests
{
    static readonly ushort[] Rock = Enumerable.Repeat((ushort)700, 4096).ToArray();
    static readonly Coord NextDoor = new Coord(1, 0, 0);
    static readonly Brush AtTheEdge = Brush.Sphere(new Point(14, 8, 8), 3);

    public static void ABlastAtTheEdgeLeavesADentInLaterTerrain(Store store, Scope world)
    {
        store.Write(tx => tx.GeneratePage(world, Spawn, Rock), Generation);
        store.Write(tx => { tx.Fill(world, AtTheEdge, (ushort)0); Expect(tx.ReadCell(world, NextDoor) == Cell.Ungenerated); });

        var before = store.Snapshot();
        var reached = store.ReadChunk(world, NextDoor);
        var gaps = new Gaps();
        store.ReadBox<ushort>(world, VoxelBox.OfChunk(NextDoor), new ushort[4096], gaps);
        Expect(gaps.Absent.Single().Equals(NextDoor) && !reached.Types.IsWhole && reached.Written().Count(written => written) == 22);
        Expect(!WireChunk.FromBytes(before.WireBytes(world, NextDoor, new WireParts())).IsWhole);
        Expect(WireChunk.FromBytes(before.WireBytes(world, Spawn, new WireParts())).IsWhole);

        store.Write(tx => Expect(tx.GeneratePage(world, NextDoor, Rock)), Generation);
        Expect(TypeAt(store, world, 16, 8, 8) == 0 && TypeAt(store, world, 20, 8, 8) == 700 && store.ReadChunk(world, NextDoor).Types.IsWhole);
        Expect(store.ReadCell(world, NextDoor) == Cell.Generated && before.ReadCell(world, NextDoor) == Cell.Ungenerated);
    }

    public static void AReplaceReportsWhatItCannotKnow(Store store, Scope world)
    {
        var air = new ushort[] { 0 };
        store.Write(tx => { tx.SetHasGenerator(world, true); tx.Fill(world, ((Brush)Cube(0, 0)).Unpaged(Unpaged.Zeros), (ushort)1); });
        var commit = store.Write(tx => Expect(tx.Replace<ushort>(world, AtTheEdge, air, 18) == 101 && tx.Skipped().Count == 1));
        Expect(commit.Skipped().Single().At.Equals(NextDoor) && commit.Skipped()[0].ScopeKey == "" && store.Snapshot().ScopeInfo(world).HasGenerator);
        Expect(store.WriteInSteps(world, AtTheEdge, (tx, part) => tx.Replace<ushort>(world, part, air, 18)).Skipped.Single().Equals(NextDoor));
    }

    public static void AnUnknownCellTakesNoWrite(Store store, Scope world)
    {
        store.Write(tx => tx.SetPartial(world, true));
        Expect(store.ReadCell(world, Far) == Cell.Unknown);
        Expect(Refusal(() => store.Write(tx => tx.SetVoxel(world, 32, 32, 32, new Voxel(1)))) == Status.NotPulled);
    }
}
