//! RocksDB with LZ4 blocks, set up after its "Setup Options and Basic Tuning".
//!
//! It is the system's library, through its C API: the Rust crate would compile a copy of its own.

use std::ffi::{CStr, CString, c_char, c_int, c_void};
use std::ops::RangeInclusive;
use std::path::Path;
use std::ptr::{null, null_mut};

use chunkvault::Coord;

use super::packing::HEAD;
use super::{MEMORY_BYTES, Packing, Peer, Rows, Visit, directory_rows};
use crate::Outcome;
use crate::world::{Column, World, key};

type Handle = *mut c_void;
type Failure = *mut *mut c_char;

#[link(name = "rocksdb")]
unsafe extern "C" {
    safe fn rocksdb_options_create() -> Handle;
    safe fn rocksdb_readoptions_create() -> Handle;
    safe fn rocksdb_writeoptions_create() -> Handle;
    safe fn rocksdb_writebatch_create() -> Handle;
    safe fn rocksdb_flushoptions_create() -> Handle;
    fn rocksdb_options_destroy(options: Handle);
    fn rocksdb_get_options_from_string(
        base: Handle,
        text: *const c_char,
        out: Handle,
        failure: Failure,
    );
    fn rocksdb_writeoptions_set_sync(options: Handle, sync: u8);
    fn rocksdb_writeoptions_disable_WAL(options: Handle, disable: c_int);
    fn rocksdb_open(options: Handle, path: *const c_char, failure: Failure) -> Handle;
    fn rocksdb_close(db: Handle);
    fn rocksdb_writebatch_put(
        batch: Handle,
        key: *const u8,
        key_length: usize,
        value: *const u8,
        length: usize,
    );
    fn rocksdb_writebatch_destroy(batch: Handle);
    fn rocksdb_write(db: Handle, options: Handle, batch: Handle, failure: Failure);
    fn rocksdb_flush(db: Handle, options: Handle, failure: Failure);
    fn rocksdb_property_int(db: Handle, name: *const c_char, value: *mut u64) -> c_int;
    fn rocksdb_compact_range(
        db: Handle,
        first: *const u8,
        first_length: usize,
        last: *const u8,
        length: usize,
    );
    fn rocksdb_get_pinned(
        db: Handle,
        options: Handle,
        key: *const u8,
        length: usize,
        failure: Failure,
    ) -> Handle;
    fn rocksdb_pinnableslice_value(slice: Handle, length: *mut usize) -> *const u8;
    fn rocksdb_pinnableslice_destroy(slice: Handle);
    fn rocksdb_create_iterator(db: Handle, options: Handle) -> Handle;
    fn rocksdb_iter_seek(iterator: Handle, key: *const u8, length: usize);
    fn rocksdb_iter_valid(iterator: Handle) -> u8;
    fn rocksdb_iter_next(iterator: Handle);
    fn rocksdb_iter_key(iterator: Handle, length: *mut usize) -> *const u8;
    fn rocksdb_iter_value(iterator: Handle, length: *mut usize) -> *const u8;
    fn rocksdb_iter_destroy(iterator: Handle);
}

/// Sets the directory's keys apart from the chunks', which begin with zeros.
const DIRECTORY: u8 = 0xff;

pub struct RocksDb {
    db: Handle,
    reading: Handle,
    synced: Handle,
    /// A bulk load skips the log, and is made durable by a flush.
    unlogged: Handle,
    scope: &'static str,
}

// SAFETY: a database may be shared among threads, and the options are only read.
unsafe impl Sync for RocksDb {}

fn checked<T>(call: impl FnOnce(Failure) -> T) -> Outcome<T> {
    let mut failure = null_mut();
    let value = call(&raw mut failure);
    // SAFETY: RocksDB leaves null, or a C string.
    if failure.is_null() {
        Ok(value)
    } else {
        Err(unsafe { CStr::from_ptr(failure) }.to_string_lossy().into())
    }
}

/// # Safety
/// `get` must give bytes that stay valid while the slice is used.
unsafe fn bytes<'a>(
    get: unsafe extern "C" fn(Handle, *mut usize) -> *const u8,
    from: Handle,
) -> &'a [u8] {
    let mut length = 0;
    // SAFETY: the caller's promise.
    unsafe { std::slice::from_raw_parts(get(from, &raw mut length), length) }
}

impl RocksDb {
    pub fn open(folder: &Path, scope: &'static str) -> Outcome<Self> {
        let (half, quarter) = (MEMORY_BYTES / 2, MEMORY_BYTES / 4);
        let settings = CString::new(format!(
            "create_if_missing=true;compression=kLZ4Compression;write_buffer_size={quarter};max_background_jobs=2;\
             level_compaction_dynamic_level_bytes=true;bytes_per_sync=1048576;block_based_table_factory={{block_cache={half};\
             block_size=16384;cache_index_and_filter_blocks=true;pin_l0_filter_and_index_blocks_in_cache=true;\
             filter_policy=bloomfilter:10:false}}"
        ))?;
        let (path, options) =
            (CString::new(folder.as_os_str().as_encoded_bytes())?, rocksdb_options_create());
        let (synced, unlogged) = (rocksdb_writeoptions_create(), rocksdb_writeoptions_create());
        // SAFETY: every handle was just made, and the strings outlive the calls.
        let db = unsafe {
            rocksdb_writeoptions_set_sync(synced, 1);
            rocksdb_writeoptions_disable_WAL(unlogged, 1);
            checked(|failure| {
                rocksdb_get_options_from_string(options, settings.as_ptr(), options, failure)
            })?;
            let db = checked(|failure| rocksdb_open(options, path.as_ptr(), failure))?;
            rocksdb_options_destroy(options);
            db
        };
        Ok(Self { db, reading: rocksdb_readoptions_create(), synced, unlogged, scope })
    }

    fn ranges(&self, ranges: impl Iterator<Item = [Coord; 2]>, visit: Visit<'_>) -> Outcome {
        // SAFETY: a key and a value are used only until the iterator moves, and only while it is valid.
        unsafe {
            let iterator = rocksdb_create_iterator(self.db, self.reading);
            for [first, last] in ranges.map(|ends| ends.map(|at| key(at).to_be_bytes())) {
                if rocksdb_iter_valid(iterator) == 0
                    || bytes(rocksdb_iter_key, iterator) < &first[..]
                {
                    rocksdb_iter_seek(iterator, first.as_ptr(), first.len());
                }
                while rocksdb_iter_valid(iterator) != 0
                    && bytes(rocksdb_iter_key, iterator) <= &last[..]
                {
                    let key = u64::from_be_bytes(bytes(rocksdb_iter_key, iterator).try_into()?);
                    visit(
                        crate::world::coordinate(key),
                        page_of(bytes(rocksdb_iter_value, iterator))?,
                    );
                    rocksdb_iter_next(iterator);
                }
            }
            rocksdb_iter_destroy(iterator);
        }
        Ok(())
    }
}

fn page_of(row: &[u8]) -> Outcome<&[u8]> {
    Ok(row.get(HEAD.len()..).ok_or("a row is short")?)
}

impl Peer for RocksDb {
    fn encode(&self, world: &World, chunks: &[Coord]) -> Rows {
        Packing::Raw.rows(world, chunks)
    }

    fn commit(&self, rows: &[Rows], is_load: bool) -> Outcome {
        let batch = rocksdb_writebatch_create();
        // SAFETY: the batch copies what it is given.
        let put = |key: &[u8], value: &[u8]| unsafe {
            rocksdb_writebatch_put(batch, key.as_ptr(), key.len(), value.as_ptr(), value.len())
        };
        rows.iter().flatten().for_each(|(key, row)| put(&key.to_be_bytes(), row));
        for (id, key) in directory_rows(self.scope, if is_load { rows } else { &[] })? {
            put(&[&[DIRECTORY][..], &id.to_be_bytes()].concat(), &key.to_be_bytes());
        }
        // SAFETY: the handles are live, and the batch is not used again.
        checked(|failure| unsafe {
            rocksdb_write(
                self.db,
                if is_load { self.unlogged } else { self.synced },
                batch,
                failure,
            );
            rocksdb_writebatch_destroy(batch);
        })
    }

    fn checkpoint(&self) -> Outcome {
        // SAFETY: the handles are live.
        checked(|failure| unsafe { rocksdb_flush(self.db, rocksdb_flushoptions_create(), failure) })
    }

    fn await_compactions(&self) -> Outcome {
        let count = |name: &CStr| {
            let mut value = 0;
            // SAFETY: the handle is live, and the name is a C string.
            let status = unsafe { rocksdb_property_int(self.db, name.as_ptr(), &raw mut value) };
            (status == 0).then_some(value).ok_or("RocksDB lacks a property")
        };
        while count(c"rocksdb.compaction-pending")? + count(c"rocksdb.num-running-compactions")? > 0
        {
            std::thread::sleep(std::time::Duration::from_millis(1));
        }
        Ok(())
    }

    fn read(&self, _: usize, chunks: &[Coord], visit: Visit<'_>) -> Outcome {
        for &at in chunks {
            let key = key(at).to_be_bytes();
            // SAFETY: the slice is not null, and is destroyed after its last use.
            unsafe {
                let slice = checked(|failure| {
                    rocksdb_get_pinned(self.db, self.reading, key.as_ptr(), key.len(), failure)
                })?;
                (!slice.is_null()).then_some(()).ok_or("a chunk is missing")?;
                visit(at, page_of(bytes(rocksdb_pinnableslice_value, slice))?);
                rocksdb_pinnableslice_destroy(slice);
            }
        }
        Ok(())
    }

    fn read_columns(
        &self,
        _: usize,
        columns: &[Column],
        heights: RangeInclusive<i32>,
        visit: Visit<'_>,
    ) -> Outcome {
        self.ranges(super::column_spans(columns, heights), visit)
    }

    fn scan(&self, _: usize, columns: &[Column], visit: Visit<'_>) -> Outcome {
        self.ranges([super::span(columns)].into_iter(), visit)
    }

    fn compact(self) -> Outcome {
        // SAFETY: null stands for both ends of the table.
        unsafe { rocksdb_compact_range(self.db, null(), 0, null(), 0) };
        Ok(())
    }
}

impl Drop for RocksDb {
    fn drop(&mut self) {
        // SAFETY: no iterator or slice outlives the call that made it.
        unsafe { rocksdb_close(self.db) };
    }
}
