//! Hooks for this project's own tests, fuzzers and benchmarks. Not part of the stable API.
#![allow(missing_docs)]

use std::path::Path;
use std::sync::Arc;

use crate::bucket::Bucket;
use crate::bucket::objects::Objects;
use crate::channels::Sample;
use crate::format::log::{FIRST_FRAME, Frame, Mark};
use crate::format::meta::{self, Revisions};
use crate::format::stream::{Base, Content, PartId, Segment, State, decode_part, rows_of};
use crate::format::{Format, Table};
use crate::modes::Access;
use crate::page::{Effort, Samples, Window, codec};
pub use crate::storage::Disk;
use crate::storage::{FileReader, Medium, NewFile, Source};
use crate::{Options, PAGE_BYTES, Page, Result, Revert, Store};

type Voxels = [u8; PAGE_BYTES];

/// Opens the store on a disk of the test's own, and makes one if the disk is empty.
pub fn open_disk(options: &Options, disk: Arc<dyn Disk>) -> Result<Store> {
    options.open_disk(disk)
}

/// Adds a frame with sound checksums to a log that has not wrapped yet.
pub fn append_frame(log: &mut Vec<u8>, body: &[u8]) {
    let at = |offset: u64| Frame::read_head(log.get(offset as usize..)?, offset);
    let frames = std::iter::successors(at(FIRST_FRAME), |frame| at(frame.end()));
    let Some(last) = frames.last() else { return };
    let mark = Mark { sequence: last.mark.sequence + 1, offset: last.end(), ..last.mark };
    log.resize(mark.offset as usize, 0);
    Frame::new(mark, [last.through, last.through + 1], body).write_head(log);
    log.extend_from_slice(body);
}

/// Makes a rollback or an undo go as a large one does, with a step for each chunk or record.
pub fn in_smallest_steps(mut request: Revert) -> Revert {
    request.step_items = Some(1);
    request
}

/// The name of the page codec's fastest code on this processor.
pub fn kernel_name() -> &'static str {
    codec::fastest().name
}

pub fn with_encoded_page<T>(page: &Voxels, portable: bool, take: impl FnOnce(&[u8]) -> T) -> T {
    codec::encode_using(if portable { codec::portable() } else { codec::fastest() }, page, take)
}

pub fn encode_page_densely(page: &Voxels) -> Vec<u8> {
    codec::encode_densely(page)
}

pub fn decode_page(encoded: &[u8], portable: bool, page: &mut Voxels) -> Result<()> {
    codec::decode_using(if portable { codec::portable() } else { codec::fastest() }, encoded, page)
}

/// The fast encoding of a page of any types.
pub fn with_encoded_types<T>(types: &[u16; PAGE_BYTES], take: impl FnOnce(&[u8]) -> T) -> T {
    Page::from_types(types).with_encoded(take)
}

/// Decodes a page of any kind, as a read of a chunk does.
pub fn decode_types(encoded: &[u8], types: &mut [u16; PAGE_BYTES]) -> Result<()> {
    Page::decode(encoded).map(|page| page.types().copy_to(&Window::PAGE, types))
}

pub fn encode_samples<T: Sample>(values: &[T; PAGE_BYTES]) -> Vec<u8> {
    Samples::new(values).encode(Effort::Fast)
}

/// Lends the values of a channel's page to `take`, if they have this width.
pub fn with_decoded_samples<T: Sample, R>(
    encoded: &[u8],
    take: impl FnOnce(&[T; PAGE_BYTES]) -> R,
) -> Option<R> {
    Samples::decode(encoded).ok()?.values().map(take)
}

pub use crate::format::round_trip::round_trip_row;

#[cfg(feature = "anvil")]
pub fn read_region(bytes: &[u8]) -> Result<usize> {
    crate::interchange::anvil::probes::read_region_bytes(bytes)
}

#[cfg(feature = "anvil")]
pub fn inflate_region(bytes: &[u8]) -> Result<Vec<Vec<u8>>> {
    crate::interchange::anvil::probes::inflate_region_bytes(bytes)
}

/// Parses a Minecraft chunk's NBT, and unpacks its blocks.
#[cfg(feature = "anvil")]
pub fn read_column(nbt: &[u8]) -> Result<()> {
    crate::interchange::anvil::probes::read_column(nbt)
}

#[cfg(feature = "luanti")]
pub fn read_luanti_block(bytes: &[u8]) -> Result<()> {
    crate::interchange::luanti::read_block(bytes)
}

#[cfg(feature = "luanti")]
pub fn rewrite_luanti_block(bytes: &[u8]) -> Result<Vec<u8>> {
    crate::interchange::luanti::rewrite_block(bytes)
}

#[cfg(feature = "schematic")]
pub fn rewrite_schematic(bytes: &[u8], version: crate::schematic::Version) -> Result<Vec<u8>> {
    crate::interchange::schematic::rewrite(bytes, version)
}

/// A table's name, a key and a value.
pub type Row = (&'static str, Vec<u8>, Vec<u8>);

pub fn table_number(name: &str) -> Option<u8> {
    Table::ALL.into_iter().find(|table| table.name() == name).map(|table| table as u8)
}

/// Every row of a closed store.
pub fn read_rows(path: &Path) -> Result<Vec<Row>> {
    let (tables, mut rows) = (
        FileReader::open(&Medium::for_reading(&Source::Path(path.into()))?, 1 << 20)?.tables()?,
        Vec::new(),
    );
    for table in Table::ALL {
        tables.scan_whole(table, |key, value| {
            value.map(|value| rows.push((table.name(), key.into(), value.into())))
        })?;
    }
    Ok(rows)
}

/// Replaces a closed store with one of these rows, each with a sound checksum.
pub fn write_rows(path: &Path, rows: &[Row]) -> Result<()> {
    let (mut file, mut revisions) = (NewFile::beside(path)?, Revisions::default());
    for (name, key, value) in rows {
        match Table::ALL.into_iter().find(|table| table.name() == *name) {
            Some(Table::Meta) if key == meta::REVISIONS => revisions = Revisions::read(value)?,
            Some(table) => file.put(table, key, value)?,
            None => return Err(crate::Error::not_found(format_args!("there is no table {name}"))),
        }
    }
    file.finish(revisions, false)?;
    match path.exists() {
        true => file.publish_over(
            Medium::for_writing(&Source::Path(path.into()), false).map(|(_, held)| held)?,
        ),
        false => file.publish(),
    }
}

/// Makes a closed store look as if a later build had written it.
pub fn set_format(path: &Path, version: u32, to_read: &[&str], to_write: &[&str]) -> Result<()> {
    let flags = |flags: &[&str]| flags.iter().copied().map(String::from).collect();
    let (format, mut rows) =
        (Format { version, to_read: flags(to_read), to_write: flags(to_write) }, read_rows(path)?);
    for (_, _, value) in rows
        .iter_mut()
        .filter(|(table, key, _)| *table == Table::Meta.name() && key.starts_with(meta::FORMAT))
    {
        *value = format.to_row();
    }
    write_rows(path, &rows)
}

/// Whether the settings for S3 would be accepted. No client is built.
#[cfg(feature = "object-storage")]
pub fn check_s3_settings(settings: impl IntoIterator<Item = (String, String)>) -> Result<()> {
    crate::object_storage::s3_settings::S3Settings::check(settings).map(drop)
}

/// What a push to a folder says when the system will not give a manifest its name.
#[cfg(feature = "object-storage")]
pub fn explain_refused_name(error: std::io::Error) -> crate::Error {
    crate::bucket::folder::explain_refused_name(error)
}

/// The indices of the voxels that a chunk's page lacks, whether or not an override hides them.
pub fn unwritten_in_page(chunk: &crate::Chunk) -> Vec<usize> {
    let Some(page) = chunk.0.page.as_ref().filter(|page| !page.is_whole()) else {
        return Vec::new();
    };
    (0..crate::PAGE_BYTES).filter(|&index| page.type_at(index).is_none()).collect()
}

/// The bookmarks of the rollbacks that have not ended, by name.
pub fn bookmarks(store: &Store) -> Result<std::collections::BTreeMap<String, Arc<[u8]>>> {
    let (snapshot, public) = (store.snapshot()?, store.scope("")?);
    let text = |name: &mut crate::format::Reader<'_>| name.rest_as_text().map(String::from);
    let mut all = snapshot.tagged(&public, crate::format::key::SETTING_TAG, text, Ok)?;
    all.retain(|name, _| name.starts_with("chunkvault/revert"));
    Ok(all)
}

pub fn set_bookmark(store: &Store, name: &str, value: Option<&[u8]>) -> Result<()> {
    let (public, name) = (store.scope("")?, crate::format::key::setting_name(name));
    store
        .write_as(&crate::Intent::imported(), |tx| {
            tx.set_raw_setting(&public, &name, value.map(Arc::from))
        })
        .map(drop)
}

/// A request to a bucket: its kind (`get`, `has`, `create`, `put`, `list` or `delete`), its name, and
/// the step that carries it out.
pub type Interceptor =
    dyn Fn(&str, &str, &mut dyn FnMut() -> Result<()>) -> Result<()> + Send + Sync;

/// Makes each request go through `around`, which may delay it, skip it, or fail after it.
pub fn intercepted(bucket: &Bucket, around: Arc<Interceptor>) -> Bucket {
    let mut bucket = bucket.clone();
    bucket.objects = Arc::new(Intercepted { inner: bucket.objects.clone(), around });
    bucket
}

struct Intercepted {
    inner: Arc<dyn Objects>,
    around: Arc<Interceptor>,
}

impl Intercepted {
    fn pass<T>(&self, kind: &str, name: &str, request: impl Fn() -> Result<T>) -> Result<T> {
        let mut answer = None;
        (self.around)(kind, name, &mut || request().map(|value| answer = Some(value)))?;
        answer.ok_or_else(|| crate::Error::invalid("the request was skipped without an error"))
    }
}

impl Objects for Intercepted {
    fn get(&self, name: &str) -> Result<Option<Vec<u8>>> {
        self.pass("get", name, || self.inner.get(name))
    }

    fn has(&self, name: &str) -> Result<bool> {
        self.pass("has", name, || self.inner.has(name))
    }

    fn create(&self, name: &str, bytes: Vec<u8>, access: Access) -> Result<()> {
        self.pass("create", name, || self.inner.create(name, bytes.clone(), access))
    }

    fn put(&self, name: &str, bytes: Vec<u8>, access: Access) -> Result<()> {
        self.pass("put", name, || self.inner.put(name, bytes.clone(), access))
    }

    fn list(&self, folder: &str, after: &str) -> Result<Vec<(String, u64)>> {
        self.pass("list", folder, || self.inner.list(folder, after))
    }

    fn delete(&self, name: &str) -> Result<()> {
        self.pass("delete", name, || self.inner.delete(name))
    }
}

/// Parses an object of a stream, first as it is and then under a sound digest. What parses must survive a round trip.
pub fn read_stream_object(bytes: &[u8]) {
    let covered = bytes.split_at(bytes.len().saturating_sub(32)).0;
    for bytes in [bytes, &[covered, blake3::hash(covered).as_bytes()].concat()] {
        if let Ok((segment, _)) = Segment::decode(bytes) {
            assert_eq!(
                Segment::decode(&segment.encode().0).expect("it was just encoded").0,
                segment
            );
            if let Content::Commits(commits) = &segment.content {
                let state = commits.iter().fold(segment.state, State::after);
                assert!(commits.last().is_none_or(|last| last.revision == state.revision));
                commits.iter().for_each(|commit| _ = rows_of(&commit.rows).count());
            }
        }
        if let Ok((base, _)) = Base::decode(bytes) {
            assert_eq!(Base::decode(&base.encode().0).expect("it was just encoded").0, base);
        }
        let _ = decode_part(bytes, PartId { digest: [0; 32], upload: [0; 8] });
    }
}

/// Serves a live map to a client that says this and hangs up, and returns the answers. A save of more
/// than `most_blocks` enters in steps.
#[cfg(feature = "luanti-server")]
pub fn serve_luanti(
    store: &Store,
    said: &[u8],
    password: Option<&str>,
    most_blocks: usize,
) -> Result<Vec<u8>> {
    crate::interchange::luanti::serving::probes::converse(store, said, password, most_blocks)
}
