//! Counting and finding voxels by type, at about the speed at which pages decode.

use chunkvault::{Chunk, Coord, Job, PAGE_BYTES, Result, Scope, Snapshot, Types, VoxelBox};

const TYPES: usize = 1 << 16;
const CHUNKS_PER_STEP: u64 = 1024;
const LANES: usize = 32;
/// Each value takes a pass over the rest of the page. Past this many, one slow pass is faster.
const MOST_PASSES: usize = 32;

/// Calls `add` with each value in a page and how often it occurs.
fn count_bytes(page: &[u8; PAGE_BYTES], mut add: impl FnMut(u8, u64)) {
    let first = page[0];
    if page[1..] == page[..PAGE_BYTES - 1] {
        return add(first, PAGE_BYTES as u64);
    }
    // Groups that have a value yet to count, as their difference from the first. A pass clears one
    // value and drops the groups that it empties, so the rare values cost next to nothing.
    let (mut groups, mut left) = ([[0; LANES]; PAGE_BYTES / LANES], 0);
    let is_in_use = |group: &[u8; LANES]| group.iter().fold(0, |bits, byte| bits | byte) != 0;
    for group in page.as_chunks::<LANES>().0 {
        groups[left] = group.map(|byte| byte ^ first);
        left += usize::from(is_in_use(&groups[left]));
    }
    let mut others = 0;
    for _ in 0..MOST_PASSES {
        let Some(&value) = groups[..left].as_flattened().iter().find(|&&byte| byte != 0) else {
            break;
        };
        let (mut counts, mut kept) = ([0_u8; LANES], 0);
        for index in 0..left {
            let mut group = groups[index];
            for (byte, count) in group.iter_mut().zip(&mut counts) {
                *count += u8::from(*byte == value);
                *byte = if *byte == value { 0 } else { *byte };
            }
            groups[kept] = group;
            kept += usize::from(is_in_use(&group));
        }
        let count = u64::from(counts.iter().map(|&count| u16::from(count)).sum::<u16>());
        add(value ^ first, count);
        (left, others) = (kept, others + count);
    }
    for &value in groups[..left].as_flattened().iter().filter(|&&byte| byte != 0) {
        add(value ^ first, 1);
        others += 1;
    }
    add(first, PAGE_BYTES as u64 - others);
}

/// The voxels of a scope that a count or a search goes through.
#[derive(Clone, Copy)]
pub struct Range {
    voxels: VoxelBox,
    has_generator: bool,
}

impl Range {
    pub fn new(snapshot: &Snapshot, scope: &Scope, voxels: VoxelBox) -> Result<Self> {
        Ok(Self { voxels, has_generator: snapshot.scope_info(scope)?.has_generator })
    }

    fn is_generated(self, chunk: &Chunk) -> bool {
        chunk.is_whole() || chunk.types().is_some() && !self.has_generator
    }
}

/// Calls `visit` with each voxel of a chunk that is in the range, and its type. Overrides outside the
/// 16³ grid are in no box, and a cell that is not generated has only the voxels that reached in.
pub fn each_voxel(chunk: &Chunk, range: Range, mut visit: impl FnMut([i64; 3], u16)) {
    let whole = VoxelBox::of_chunk(chunk.at());
    let Some(part) = range.voxels.intersection(whole) else { return };
    let ([x0, y0, z0], low, high) = (whole.min(), part.min(), part.max());
    let is_generated = range.is_generated(chunk);
    if chunk.types().is_none() && chunk.overrides().len() == 0 {
        return;
    }
    let mut types = [0; PAGE_BYTES];
    chunk.resolved_types(&mut types);
    for z in low[2]..=high[2] {
        for y in low[1]..=high[1] {
            for x in low[0]..=high[0] {
                if is_generated
                    || chunk.voxel([x - x0, y - y0, z - z0].map(|axis| axis as i16)).is_some()
                {
                    visit([x, y, z], types[(x - x0 + 16 * (y - y0) + 256 * (z - z0)) as usize]);
                }
            }
        }
    }
}

/// The page's bytes and their palette, if they are all there is to the chunk within the box, but for
/// a few overrides.
fn whole_page(chunk: &Chunk, range: Range) -> Option<(&[u8; PAGE_BYTES], Option<&[u16]>)> {
    let whole = VoxelBox::of_chunk(chunk.at());
    let is_within = range.voxels.contains(whole.min()) && range.voxels.contains(whole.max());
    match chunk.types().filter(|_| is_within && range.is_generated(chunk))? {
        Types::Bytes { types, .. } => Some((types, None)),
        Types::Indexed { indices, palette, .. } => Some((indices, Some(palette))),
        _ => None,
    }
}

/// For each override in the grid, the page's type there and its own.
fn changes(chunk: &Chunk) -> impl Iterator<Item = [u16; 2]> {
    let within = chunk.overrides().filter(|([x, y, z], _)| (x | y | z) & !15 == 0);
    within.filter_map(|([x, y, z], entry)| {
        let under = chunk.types()?.get((x + 16 * y + 256 * z) as usize);
        Some([under, entry.voxel.voxel_type()])
    })
}

/// One thread's share of a scan.
#[derive(Default)]
struct Share<T> {
    found: Vec<T>,
    chunks: u64,
}

impl<T> Share<T> {
    fn step(&mut self, stage: &'static str, job: &Job) -> Result<()> {
        self.chunks += 1;
        if self.chunks.is_multiple_of(CHUNKS_PER_STEP) {
            job.step(stage, self.chunks, 0)
        } else {
            Ok(())
        }
    }
}

/// How many voxels of each type a box has, by type.
pub fn count(snapshot: &Snapshot, scope: &Scope, voxels: VoxelBox, job: &Job) -> Result<Vec<u64>> {
    let range = Range::new(snapshot, scope, voxels)?;
    let shares = snapshot.scan(scope, voxels.chunks()?, |share: &mut Share<u64>, chunk| {
        if share.found.is_empty() {
            share.found = vec![0; TYPES];
        }
        let counts = &mut share.found;
        match whole_page(chunk, range) {
            Some((bytes, palette)) => {
                count_bytes(bytes, |byte, count| {
                    let kind = palette.map_or(byte.into(), |palette| palette[usize::from(byte)]);
                    counts[usize::from(kind)] += count;
                });
                for [under, over] in changes(chunk) {
                    counts[usize::from(under)] -= 1;
                    counts[usize::from(over)] += 1;
                }
            }
            None => each_voxel(chunk, range, |_, kind| counts[usize::from(kind)] += 1),
        }
        share.step("counting", job)
    })?;
    let mut counts = vec![0; TYPES];
    for share in shares {
        counts.iter_mut().zip(share.found).for_each(|(all, own)| *all += own);
    }
    Ok(counts)
}

/// A set of types.
pub struct Wanted {
    has: Vec<bool>,
    /// Those that a page of bytes can have.
    bytes: Vec<u8>,
}

impl Wanted {
    pub fn new(types: &[u16]) -> Self {
        let mut has = vec![false; TYPES];
        types.iter().for_each(|&kind| has[usize::from(kind)] = true);
        Self { bytes: (0..=u8::MAX).filter(|&byte| has[usize::from(byte)]).collect(), has }
    }

    pub fn has(&self, kind: u16) -> bool {
        self.has[usize::from(kind)]
    }

    fn count_in(&self, chunk: &Chunk, range: Range) -> u64 {
        let mut found = 0;
        let Some((bytes, palette)) = whole_page(chunk, range) else {
            each_voxel(chunk, range, |_, kind| found += u64::from(self.has(kind)));
            return found;
        };
        let count = |wanted: u8| {
            let in_group =
                |group: &[u8; 128]| group.iter().map(|&byte| u8::from(byte == wanted)).sum::<u8>();
            bytes.as_chunks().0.iter().map(|group| u64::from(in_group(group))).sum::<u64>()
        };
        match palette {
            Some(palette) => {
                let wanted = (0..=u8::MAX).zip(palette).filter(|&(_, &kind)| self.has(kind));
                found = wanted.map(|(index, _)| count(index)).sum();
            }
            None if self.bytes.len() <= 4 => found = self.bytes.iter().copied().map(count).sum(),
            None => {
                count_bytes(bytes, |byte, count| found += count * u64::from(self.has(byte.into())))
            }
        }
        changes(chunk).fold(found, |found, [under, over]| {
            found + u64::from(self.has(over)) - u64::from(self.has(under))
        })
    }
}

/// The chunks that have any of the types within the box, each with how many, in order of x, y and z.
pub fn find(
    snapshot: &Snapshot,
    scope: &Scope,
    voxels: VoxelBox,
    wanted: &Wanted,
    job: &Job,
) -> Result<Vec<(Coord, u16)>> {
    let range = Range::new(snapshot, scope, voxels)?;
    let shares = snapshot.scan(scope, voxels.chunks()?, |share: &mut Share<_>, chunk| {
        let count = wanted.count_in(chunk, range) as u16;
        share.found.extend((count > 0).then_some((chunk.at(), count)));
        share.step("searching", job)
    })?;
    let mut found: Vec<_> = shares.into_iter().flat_map(|share| share.found).collect();
    found.sort_unstable();
    Ok(found)
}
