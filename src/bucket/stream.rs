//! A bucket's objects by their meaning. Each failure names its object.

use std::fmt::Display;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::thread;

use super::settings::Bucket;
use crate::error::{Error, ErrorKind, Result};
use crate::format::stream::{Base, Content, Digest, PartId, Segment, decode_part, encode_part};
use crate::modes::Access;

const SEGMENTS: &str = "segments";
const BASES: &str = "bases";
const PARTS: &str = "parts";
const PAUSE: &str = "pause";
/// So many requests are under way at once.
pub(crate) const BATCH: usize = 8;

fn numbered(folder: &str, number: u64) -> String {
    format!("{folder}/{number:020}")
}

pub(crate) fn segment_name(number: u64) -> String {
    numbered(SEGMENTS, number)
}

pub(crate) fn base_name(number: u64) -> String {
    numbered(BASES, number)
}

pub(crate) fn part_name(id: PartId) -> String {
    format!("{PARTS}/{}-{}", hex::encode(id.digest), hex::encode(id.upload))
}

/// Does the work for each item on a thread of its own.
pub(crate) fn all_at_once<I: Sync, T: Send>(
    items: &[I],
    work: impl Fn(&I) -> Result<T> + Sync,
) -> Vec<Result<T>> {
    let Some((first, others)) = items.split_first() else { return Vec::new() };
    let work = &work;
    thread::scope(|scope| {
        let start = |item| thread::Builder::new().spawn_scoped(scope, move || work(item));
        let threads: Vec<_> = others.iter().map(start).collect();
        let mut outcomes = vec![work(first)];
        for thread in threads {
            let join = |thread: thread::ScopedJoinHandle<'_, _>| {
                thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
            };
            outcomes.push(thread.map_err(Error::from).and_then(join));
        }
        outcomes
    })
}

#[derive(Default)]
pub(crate) struct Activity {
    /// Rises for as long as work goes on.
    pub steps: AtomicU64,
    pub sent_bytes: AtomicU64,
}

/// What a listing shows of a stream's end.
pub(crate) struct Survey {
    /// Oldest first. Some may never have been made valid.
    pub bases: Vec<u64>,
    /// The numbers and sizes of the segments, from just before the last base.
    pub latest_segments: Vec<(u64, u64)>,
}

impl Survey {
    pub fn last_segment(&self) -> Option<u64> {
        self.latest_segments.last().map(|&(number, _)| number)
    }
}

#[derive(Clone)]
pub(crate) struct Stream {
    pub bucket: Bucket,
    pub activity: Arc<Activity>,
    /// The file whose mode limits that of new objects. It is asked each time, since an import may narrow it.
    store: Option<PathBuf>,
}

impl Stream {
    pub fn new(bucket: &Bucket, store: Option<&Path>) -> Self {
        Self { bucket: bucket.clone(), activity: Arc::default(), store: store.map(PathBuf::from) }
    }

    fn access(&self) -> Access {
        self.store.as_deref().map_or(Access::ANY, Access::of)
    }

    /// Closes a copy of the stream to those who cannot read its latest segments.
    pub fn narrow(&self, copy: &Path) {
        let segments = self.bucket.objects.folder().map(|folder| folder.join(SEGMENTS));
        if let Some(segments) = segments.filter(|segments| segments.exists()) {
            Access::of(&segments).narrow_at(copy);
        }
    }

    fn request<T>(&self, name: &str, outcome: Result<T>) -> Result<T> {
        self.activity.steps.fetch_add(1, Ordering::Relaxed);
        outcome.map_err(|error| error.within(format_args!("{}/{name}", self.bucket.name)))
    }

    pub fn damage(&self, name: &str, what: impl Display) -> Error {
        Error::damaged(format_args!("{}/{name}: {what}", self.bucket.name))
    }

    pub fn missing(&self, name: &str) -> Error {
        self.damage(name, "it is missing")
    }

    fn read<T>(&self, name: &str, decode: impl FnOnce(&[u8]) -> Result<T>) -> Result<Option<T>> {
        let bytes = self.bucket.objects.get(name);
        self.request(name, bytes.and_then(|bytes| bytes.as_deref().map(decode).transpose()))
    }

    pub fn has(&self, name: &str) -> Result<bool> {
        self.request(name, self.bucket.objects.has(name))
    }

    pub fn put(&self, name: &str, bytes: Vec<u8>) -> Result<()> {
        let length = bytes.len() as u64;
        self.request(name, self.bucket.objects.put(name, bytes, self.access()))?;
        self.activity.sent_bytes.fetch_add(length, Ordering::Relaxed);
        Ok(())
    }

    pub fn delete_all(&self, names: &[String]) -> Result<()> {
        let delete = |name: &String| self.request(name, self.bucket.objects.delete(name));
        names.chunks(BATCH).flat_map(|batch| all_at_once(batch, delete)).collect()
    }

    pub fn check_creation(&self) -> Result<()> {
        self.bucket.objects.check_creation().map_err(|error| error.within(&self.bucket.name))
    }

    /// `None` if the segment has these bytes now, by this call or an earlier one whose answer was lost.
    /// Else it is what another writer has put there.
    pub fn create_segment(&self, number: u64, bytes: &[u8]) -> Result<Option<Vec<u8>>> {
        let name = segment_name(number);
        match self.request(&name, self.bucket.objects.create(&name, bytes.into(), self.access())) {
            Ok(()) => {}
            Err(refusal) if refusal.kind() == ErrorKind::Conflict => {
                // S3 also refuses while another request for the name is under way.
                let found = self.read(&name, |found| Ok(found.to_vec()))?;
                let found = found.ok_or_else(|| Error::new(ErrorKind::Io, refusal))?;
                if found != bytes {
                    return Ok(Some(found));
                }
            }
            Err(error) => return Err(error),
        }
        self.activity.sent_bytes.fetch_add(bytes.len() as u64, Ordering::Relaxed);
        Ok(None)
    }

    /// Asks the writer to leave a gap between its segments. Nothing but speed depends on it.
    pub fn ask_for_a_pause(&self) -> Result<()> {
        self.put(PAUSE, Vec::new())
    }

    /// Removes that request, and returns whether there was one.
    pub fn take_request_for_a_pause(&self) -> Result<bool> {
        let is_asked = self.has(PAUSE)?;
        if is_asked { self.delete_all(&[PAUSE.into()]).map(|()| true) } else { Ok(false) }
    }

    pub fn segment(&self, number: u64) -> Result<Option<(Segment, Digest)>> {
        self.read(&segment_name(number), |bytes| match Segment::decode(bytes)? {
            (found, _) if found.number != number => {
                Err(Error::damaged(format_args!("it holds segment {}", found.number)))
            }
            found => Ok(found),
        })
    }

    pub fn required_segment(&self, number: u64) -> Result<(Segment, Digest)> {
        self.segment(number)?.ok_or_else(|| self.missing(&segment_name(number)))
    }

    /// With the segment that made it valid. `None` if its writer never got that far.
    pub fn base(&self, number: u64) -> Result<Option<(Base, Segment)>> {
        let Some((segment, _)) = self.segment(number)? else { return Ok(None) };
        let Content::Base { digest, .. } = segment.content else { return Ok(None) };
        let name = base_name(number);
        match self.read(&name, Base::decode)? {
            Some((base, found)) if found == digest => Ok(Some((base, segment))),
            Some(_) => Err(self.damage(&name, "it belongs to another stream")),
            None => Err(self.missing(&name)),
        }
    }

    pub fn part(&self, id: PartId) -> Result<Vec<u8>> {
        let name = part_name(id);
        self.read(&name, |bytes| decode_part(bytes, id))?.ok_or_else(|| self.missing(&name))
    }

    pub fn put_part(&self, id: PartId, rows: &[u8]) -> Result<()> {
        self.put(&part_name(id), encode_part(rows))
    }

    pub fn list_parts(&self) -> Result<Vec<String>> {
        let files = self.request(PARTS, self.bucket.objects.list(PARTS, ""))?;
        Ok(files.into_iter().map(|(file, _)| format!("{PARTS}/{file}")).collect())
    }

    fn list_numbered(&self, folder: &str, after: u64) -> Result<Vec<(u64, u64)>> {
        let files =
            self.request(folder, self.bucket.objects.list(folder, &format!("{after:020}")))?;
        let numbered = |(file, bytes): (String, u64)| {
            Some((file.parse().ok().filter(|&number| file.len() == 20 && number > after)?, bytes))
        };
        let mut files: Vec<_> = files.into_iter().filter_map(numbered).collect();
        files.sort_unstable();
        Ok(files)
    }

    /// Their numbers and sizes, oldest first.
    pub fn list_segments(&self, after: u64) -> Result<Vec<(u64, u64)>> {
        self.list_numbered(SEGMENTS, after)
    }

    pub fn list_bases(&self) -> Result<Vec<u64>> {
        Ok(self.list_numbered(BASES, 0)?.into_iter().map(|(number, _)| number).collect())
    }

    pub fn survey(&self) -> Result<Survey> {
        let bases = self.list_bases()?;
        let after = bases.last().map_or(0, |last| last.saturating_sub(2));
        let mut latest_segments = self.list_segments(after)?;
        if latest_segments.is_empty() && after > 0 {
            latest_segments = self.list_segments(0)?;
        }
        Ok(Survey { bases, latest_segments })
    }
}
