using System;
using System.Collections.Generic;
using System.Runtime.InteropServices;
using static ChunkVault.Interop;

namespace ChunkVault
{
    /// <summary>Lets other threads watch and cancel a long call.</summary>
    public sealed class Job : IDisposable
    {
        readonly JobHandle handle = Native.cv_job_new();

        internal static JobHandle HandleOf(Job job) => job?.handle ?? None<JobHandle>.Handle;

        /// <summary>Makes the call throw Cancelled at its next step.</summary>
        public void Cancel() => Native.cv_job_cancel(handle);

        /// <summary>What is being done, or null before the first step. The total is 0 if it is not known.</summary>
        public string Progress(out ulong done, out ulong total)
        {
            NativeProgress progress;
            Check(Native.cv_job_progress(handle, out progress));
            done = progress.Done;
            total = progress.Total;
            return progress.Stage.ToText();
        }

        public void Dispose() => handle.Dispose();
    }

    /// <summary>What a large job did, or in a dry run would do.</summary>
    public sealed class Painted
    {
        public readonly ulong Changed;
        /// <summary>Its commits, to undo together.</summary>
        public readonly ulong[] Revisions;
        /// <summary>The cells that it left out, wholly or in part.</summary>
        public readonly List<Coord> Skipped;

        internal Painted(PaintedHandle handle)
        {
            using (handle)
            {
                Changed = Native.cv_painted_changed(handle);
                Revisions = Native.cv_painted_revisions(handle).ToArray();
                Skipped = Collect((Coord at) => at, user => Native.cv_painted_skipped(handle, Visit, user));
            }
        }
    }

    public enum Axis : byte { X, Y, Z }

    /// <summary>Where a box of voxels is copied to. It is mirrored first, and then turned.</summary>
    public struct VoxelCopy
    {
        public Scope From, Into;
        public VoxelBox Voxels;
        /// <summary>The lowest corner of the copy.</summary>
        public Point To;
        public Axis? MirroredAlong;
        public Axis TurnedAbout;
        public int Quarters;
        /// <summary>
        /// Gives the type of the source that a type becomes in a turned or mirrored copy. It is called before
        /// anything is written, and an exception refuses the copy. Null leaves every type as it is.
        /// </summary>
        public Func<ushort, Orientation, ushort> TurnType;
    }

    /// <summary>Where the original's +x, +y and +z point in a copy.</summary>
    [StructLayout(LayoutKind.Sequential)]
    public struct Orientation
    {
        public readonly Coord X, Y, Z;
        readonly byte isMirrored;

        /// <summary>Whether left and right change places.</summary>
        public bool IsMirrored => isMirrored != 0;
    }

    internal sealed class TurnCall
    {
        static readonly Native.TurnType enter = OnType;
        public static readonly IntPtr Pointer = Marshal.GetFunctionPointerForDelegate(enter);
        public Func<ushort, Orientation, ushort> Turn;
        public readonly Shelter Shelter = new Shelter();

        [MonoPInvokeCallback(typeof(Native.TurnType))]
        static int OnType(IntPtr user, ushort type, IntPtr turn, IntPtr turned)
        {
            var call = (TurnCall)GCHandle.FromIntPtr(user).Target;
            return (int)call.Shelter.RunHostCode(
                () => Marshal.WriteInt16(turned, unchecked((short)call.Turn(type, Marshal.PtrToStructure<Orientation>(turn)))));
        }
    }

    /// <summary>Which chunks a prune deletes. What is null keeps its default.</summary>
    public sealed class PrunePlan
    {
        /// <summary>Only in this box of chunks, and not in that one. Each needs both its corners.</summary>
        public Coord? Corner, Opposite, ExceptCorner, ExceptOpposite;
        /// <summary>Only those last written before this time, in UTC milliseconds.</summary>
        public long? UpdatedBefore;
        /// <summary>By default, generated ones alone.</summary>
        public Origin[] Origins;
        /// <summary>Not within this many chunks of a chunk of another origin. 1 by default.</summary>
        public uint? Margin;
        /// <summary>Whether a chunk that holds records goes too, with them.</summary>
        public bool WithRecords;

        internal void CopyTo(ref NativePrunePlan plan)
        {
            if (Corner.HasValue != Opposite.HasValue || ExceptCorner.HasValue != ExceptOpposite.HasValue)
                throw new ChunkVaultException(Status.InvalidInput, "a box of the prune plan has only one corner");
            plan.Corner = Corner ?? plan.Corner;
            plan.Opposite = Opposite ?? plan.Opposite;
            plan.ExceptCorner = ExceptCorner.GetValueOrDefault();
            plan.ExceptOpposite = ExceptOpposite.GetValueOrDefault();
            plan.HasExcept = Flag(ExceptCorner.HasValue);
            plan.UpdatedBefore = UpdatedBefore ?? plan.UpdatedBefore;
            plan.Margin = Margin ?? plan.Margin;
            plan.WithRecords = Flag(WithRecords);
            if (Origins == null) return;
            plan.Generated = Flag(Array.IndexOf(Origins, Origin.Generated) >= 0);
            plan.Imported = Flag(Array.IndexOf(Origins, Origin.Imported) >= 0);
            plan.Edited = Flag(Array.IndexOf(Origins, Origin.Edited) >= 0);
        }
    }

    /// <summary>What a prune did, or in a dry run would do.</summary>
    [StructLayout(LayoutKind.Sequential)]
    public struct Pruned
    {
        public readonly ulong Chunks, Records, ChunksWithState, VoxelsWithState, ColumnsCut;
        public readonly ulong KeptForOrigin, KeptForAge, KeptForMargin, KeptForRecords;
    }

    internal sealed class StepCall
    {
        public static readonly Native.Step Enter = OnStep;
        public Func<Transaction, Brush, ulong> Step;
        public readonly Shelter Shelter = new Shelter();
        public readonly Transaction Tx = new Transaction(isEndedByHost: false);

        [MonoPInvokeCallback(typeof(Native.Step))]
        static int OnStep(IntPtr user, IntPtr lent, IntPtr part, IntPtr changed)
        {
            var call = (StepCall)GCHandle.FromIntPtr(user).Target;
            return (int)call.Tx.RunLent(lent, call.Shelter,
                () =>
                {
                    // A dry run has taken back the step before.
                    call.Tx.SettleRecords(hasCommitted: false);
                    Marshal.WriteInt64(changed, (long)call.Step(call.Tx, Marshal.PtrToStructure<Brush>(part)));
                });
        }
    }

    public sealed partial class Store
    {
        /// <summary>
        /// Cuts a brush of any size into parts, and calls step with each in a transaction of its own. That
        /// returns how many values it changed. If one fails, those before it stay.
        /// </summary>
        public Painted WriteInSteps(Scope scope, Brush brush, Func<Transaction, Brush, ulong> step, Intent intent = default(Intent), bool dryRun = false, Job job = null)
        {
            using (var pins = new Pins())
            {
                var native = pins.Of(intent);
                PaintedHandle painted = null;
                var call = new StepCall { Step = NotNull(step, nameof(step)) };
                CheckCommitting(call.Shelter.Call(call, user =>
                {
                    var status = Native.cv_write_in_steps(handle, Of(scope), ref brush, ref native, Flag(dryRun), Job.HandleOf(job), StepCall.Enter, user, out painted);
                    call.Tx.SettleRecords(status == Status.Ok && !dryRun);
                    return status;
                }));
                return new Painted(painted);
            }
        }

        /// <summary>Copies a box with its voxel state and channels into this store, from a snapshot of any.</summary>
        public Painted CopyVoxels(Snapshot source, VoxelCopy copy, Intent intent = default(Intent), bool dryRun = false, Job job = null)
        {
            using (var pins = new Pins())
            {
                var native = pins.Of(intent);
                var plan = new NativeVoxelCopy
                {
                    Voxels = copy.Voxels, To = copy.To, Quarters = copy.Quarters, TurnedAbout = (byte)copy.TurnedAbout,
                    MirroredAlong = (byte)copy.MirroredAlong.GetValueOrDefault(), IsMirrored = Flag(copy.MirroredAlong.HasValue),
                    TurnType = copy.TurnType == null ? IntPtr.Zero : TurnCall.Pointer,
                };
                PaintedHandle painted = null;
                var call = new TurnCall { Turn = copy.TurnType };
                CheckCommitting(call.Shelter.Call(call, user =>
                {
                    plan.User = user;
                    return Native.cv_copy_voxels(NotNull(source, nameof(source)).Handle, Of(copy.From), handle, Of(copy.Into),
                        ref plan, ref native, Flag(dryRun), Job.HandleOf(job), out painted);
                }));
                return new Painted(painted);
            }
        }

        /// <summary>Deletes the chunks that a plan selects, in steps that let other commits through. It cannot be undone.</summary>
        public Pruned Prune(Scope scope, PrunePlan plan, bool dryRun = false, Job job = null)
        {
            NativePrunePlan native;
            Pruned pruned;
            Check(Native.cv_prune_plan(Of(scope), out native));
            NotNull(plan, nameof(plan)).CopyTo(ref native);
            CheckCommitting(Native.cv_prune(handle, Of(scope), ref native, Flag(dryRun), Job.HandleOf(job), out pruned));
            return pruned;
        }
    }
}
