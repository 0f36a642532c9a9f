using System;
using System.Collections.Generic;
using System.Runtime.InteropServices;
using static ChunkVault.Interop;

namespace ChunkVault
{
    /// <summary>An entry of one of a record's lists. Its id is null until the record is saved.</summary>
    public struct Element
    {
        public string Id, Name;
        public byte[] Data;
    }

    /// <summary>What becomes of the records that a deleted one carries: a Conflict, their deletion, or they stay where it stood.</summary>
    public enum Cargo : byte { Refuse, Delete, SetDown }

    /// <summary>A saved entity or other game object. Change its fields and lists, then save it.</summary>
    public sealed class Record : IDisposable
    {
        public string Key, Kind, ScopeKey, CarrierKey, Name, SavedBy;
        public string ContainerId { get => containerId.Text; set => containerId.Text = value; }
        public string PartId { get => partId.Text; set => partId.Text = value; }
        public byte[] State;
        public long PrefabId, SceneId;
        public Pose Pose;
        /// <summary>A save from an earlier epoch than the stored one throws Fenced.</summary>
        public uint Epoch;
        public bool ServerDriven, Owned;
        public ulong Version { get; private set; }
        public long SavedAt { get; private set; }

        /// <summary>Holds the lists. It is locked, since the native record is not for two threads at once.</summary>
        readonly RecordHandle handle;
        /// <summary>These change whenever it moves to another chunk, and are seldom read.</summary>
        readonly LazyText containerId = new LazyText(), partId = new LazyText();

        public Record(string key, string kind)
        {
            Check(Native.cv_record_new(Text(key), Text(kind), out handle));
            ReadFields();
        }

        Record(RecordHandle handle) { this.handle = handle; ReadFields(); }
        internal static Record OrNull(RecordHandle handle) => handle.IsInvalid ? null : new Record(handle);
        internal static Record Copy(IntPtr lent) => new Record(Native.cv_record_copy(lent));

        /// <summary>Sets the scope, container and part to those of a chunk.</summary>
        public void PlaceIn(Scope scope, Coord at) => Change(record => Native.cv_record_place(record, Of(scope), at));

        /// <summary>The chunk of its scope that it lies in, worked out from its ids without a store.</summary>
        public Coord? RootChunk()
        {
            byte isFound = 0;
            var at = default(Coord);
            Change(record => Native.cv_record_root_chunk(record, out isFound, out at));
            return isFound != 0 ? at : (Coord?)null;
        }

        /// <summary>As RootChunk, for a record in a hosted grid.</summary>
        public Coord? HostedChunk(out string gridKey)
        {
            BufferHandle key = null;
            var at = default(Coord);
            Change(record => Native.cv_record_hosted_chunk(record, out key, out at));
            gridKey = TakeText(key);
            return gridKey != null ? at : (Coord?)null;
        }

        /// <summary>Whether two records differ only in minted ids, times and versions.</summary>
        public bool SameContent(Record other)
        {
            RecordHandle copy = null;
            var isSame = false;
            // A copy, so that the two are never locked at once.
            NotNull(other, nameof(other)).Change(record => { copy = Native.cv_record_copy(record.DangerousGetHandle()); return Status.Ok; });
            using (copy) Change(record => { isSame = Native.cv_record_same_content(record, copy) != 0; return Status.Ok; });
            return isSame;
        }

        /// <summary>The names of its lists.</summary>
        public List<string> Lists()
        {
            lock (handle) return Collect((Bytes name) => name.ToText(), user => Native.cv_record_lists(handle, Visit, user));
        }

        public List<Element> Elements(string list)
        {
            Func<IntPtr, Element> copy = lent =>
            {
                var element = Marshal.PtrToStructure<NativeElement>(lent);
                return new Element { Id = element.Id.ToText(), Name = element.Name.ToText(), Data = element.Data.ToArray() };
            };
            lock (handle) return Collect(copy, int.MaxValue, user => Native.cv_record_elements(handle, Text(list), Visit, user));
        }

        /// <summary>Changes the element with this id. Without an id, appends a new one.</summary>
        public void PutElement(string list, Element element)
        {
            using (var pins = new Pins())
            {
                var native = new NativeElement { Id = pins.Of(element.Id), Name = pins.Of(element.Name), Data = pins.Of(element.Data) };
                lock (handle) Check(Native.cv_record_put_element(handle, Text(list), ref native));
            }
        }

        /// <summary>Appends an element whose id is its name. A later change of the name leaves the id.</summary>
        public void AddDerivedElement(string list, string name, byte[] data)
        {
            lock (handle) using (var pins = new Pins()) Check(Native.cv_record_add_derived_element(handle, Text(list), Text(name), pins.Of(data)));
        }

        /// <summary>Inserts a new element after the one with an id, or with null first.</summary>
        public void InsertElement(string list, string after, Element element)
        {
            using (var pins = new Pins())
            {
                var native = new NativeElement { Name = pins.Of(element.Name), Data = pins.Of(element.Data) };
                lock (handle) Check(Native.cv_record_insert_element(handle, Text(list), Text(after), ref native));
            }
        }

        /// <summary>Moves an element to just after another, or with null to the front.</summary>
        public void MoveElement(string list, string id, string after)
        {
            lock (handle) Check(Native.cv_record_move_element(handle, Text(list), Text(id), Text(after)));
        }

        public void RemoveElement(string list, string id)
        {
            lock (handle) Check(Native.cv_record_remove_element(handle, Text(list), Text(id)));
        }

        public void Dispose()
        {
            lock (handle) handle.Dispose();
        }

        /// <summary>Runs a native call on the record as its fields are now, and takes over the result.</summary>
        internal void Change(Func<RecordHandle, Status> call) => Change(call, (record, run) => run(record));

        /// <summary>With a lambda that captures nothing, it makes no garbage.</summary>
        internal void Change<TState>(TState state, Func<RecordHandle, TState, Status> call)
        {
            lock (handle)
            {
                ForgetUndoneVersion();
                WriteFields();
                Check(call(handle, state));
                ReadFields();
            }
        }

        /// <summary>A dry run's step, or the collector, may have taken a save back. Its version would vouch for lists that the record lacks.</summary>
        void ForgetUndoneVersion()
        {
            NativeRecordFields fields;
            Check(Native.cv_record_fields(handle, out fields));
            Version = fields.Version;
            SavedAt = fields.SavedAt;
        }

        void WriteFields()
        {
            var texts = PackedTexts.OfThisThread();
            var fields = new NativeRecordFields
            {
                Key = texts.Add(Key), Kind = texts.Add(Kind), Name = texts.Add(Name), SavedBy = texts.Add(SavedBy), ScopeKey = texts.Add(ScopeKey),
                ContainerId = containerId.AddTo(texts), PartId = partId.AddTo(texts), CarrierKey = texts.Add(CarrierKey),
                PrefabId = PrefabId, SceneId = SceneId, Version = Version, SavedAt = SavedAt, Pose = Pose, Epoch = Epoch,
                ServerDriven = Flag(ServerDriven), Owned = Flag(Owned),
            };
            var state = State;
            GCHandle textPin = default(GCHandle), statePin = default(GCHandle);
            try
            {
                textPin = GCHandle.Alloc(texts.Buffer, GCHandleType.Pinned);
                fields.PlaceTextsAt(textPin.AddrOfPinnedObject());
                if (state != null && state.Length > 0)
                {
                    statePin = GCHandle.Alloc(state, GCHandleType.Pinned);
                    fields.State = new Bytes { Data = statePin.AddrOfPinnedObject(), Length = (UIntPtr)state.Length };
                }
                Check(Native.cv_record_set_fields(handle, ref fields));
            }
            finally
            {
                if (textPin.IsAllocated) textPin.Free();
                if (statePin.IsAllocated) statePin.Free();
            }
        }

        internal void FollowUndoneSave()
        {
            lock (handle)
            {
                if (handle.IsClosed) return;
                NativeRecordFields fields;
                Check(Native.cv_record_fields(handle, out fields));
                if (fields.Version != Version) ReadFields();
            }
        }

        void ReadFields()
        {
            NativeRecordFields fields;
            Check(Native.cv_record_fields(handle, out fields));
            // It comes first, so that FollowUndoneSave also sees a read that an abort has cut short.
            Version = fields.Version;
            Key = fields.Key.ToTextOr(Key);
            Kind = fields.Kind.ToTextOr(Kind);
            ScopeKey = fields.ScopeKey.ToTextOr(ScopeKey);
            containerId.Take(fields.ContainerId);
            partId.Take(fields.PartId);
            CarrierKey = fields.CarrierKey.ToTextOr(CarrierKey);
            Name = fields.Name.ToTextOr(Name);
            SavedBy = fields.SavedBy.ToTextOr(SavedBy);
            State = fields.State.ToArrayOr(State);
            PrefabId = fields.PrefabId;
            SceneId = fields.SceneId;
            SavedAt = fields.SavedAt;
            Pose = fields.Pose;
            Epoch = fields.Epoch;
            ServerDriven = fields.ServerDriven != 0;
            Owned = fields.Owned != 0;
            GC.KeepAlive(handle);
        }
    }
}
