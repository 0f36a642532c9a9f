//! Checks each file page before the writing handle first builds on it.
//!
//! redb copies a page that it changes, and gives the copy a new checksum, so it would seal damage in.
//! Checking the whole file first would make opening as slow as the file is large.

use std::io;
use std::sync::Arc;

use foldhash::HashMap;
use parking_lot::Mutex;

use super::disk::Disk;
use super::tree::{Below, HEADER_BYTES, Header, Layout, Link};
use crate::error::{Error, Result};

/// Past this many, the leaves of a branch are checked along with it, rather than remembered.
const MAX_WAITING: usize = 1 << 15;
/// redb opens no file with pages of another size.
const PAGE_BYTES: usize = 4096;

pub(in crate::storage) struct Checked {
    disk: Arc<dyn Disk>,
    layout: Layout,
    /// By offset, the pages that are not checked, below those that are. All that redb can reach is
    /// one of these, lies below one, or is its own writing.
    waiting: Mutex<Waiting>,
    most_waiting: usize,
}

type Waiting = HashMap<u64, Link>;

impl Checked {
    /// Checks what every commit needs, so that damage there is found before anything is written.
    pub fn over(disk: Arc<dyn Disk>) -> Result<Arc<dyn Disk>> {
        Self::remembering(disk, MAX_WAITING)
    }

    fn remembering(disk: Arc<dyn Disk>, most_waiting: usize) -> Result<Arc<dyn Disk>> {
        let mut header = [0; HEADER_BYTES];
        disk.read(0, &mut header)?;
        let Some(Header { layout, latest, earlier }) = Header::read(&header) else {
            return Ok(disk);
        };
        let checked = Self { disk, layout, waiting: Mutex::default(), most_waiting };
        let mut waiting = Waiting::default();
        checked.remember(earlier, &mut waiting);
        latest.into_iter().try_for_each(|list| checked.check_vital(list, true, &mut waiting))?;
        Ok(Arc::new(Self { waiting: waiting.into(), ..checked }))
    }

    fn remember(&self, links: Vec<Link>, waiting: &mut Waiting) {
        waiting.extend(links.into_iter().map(|link| (link.place(self.layout).0, link)));
    }

    fn check_vital(&self, link: Link, is_list: bool, waiting: &mut Waiting) -> Result<()> {
        if !is_list && !link.tree.is_vital {
            self.remember(vec![link], waiting);
            return Ok(());
        }
        let (links, are_lists) = match self.fetch(link)? {
            Below::Rows => return Ok(()),
            Below::Pages(pages) => (pages, is_list),
            Below::Tables(roots) => (roots, false),
        };
        links.into_iter().try_for_each(|link| self.check_vital(link, are_lists, waiting))
    }

    fn fetch(&self, link: Link) -> Result<Below> {
        let (offset, bytes) = link.place(self.layout);
        if offset.saturating_add(bytes) > self.disk.size()? {
            return Err(damage(offset));
        }
        let mut page = vec![0; usize::try_from(bytes).map_err(|_| damage(offset))?];
        self.disk.read(offset, &mut page)?;
        link.follow(&page).ok_or_else(|| damage(offset))
    }

    fn check(&self, offset: u64, page: &[u8]) -> Result<()> {
        let mut waiting = self.waiting.lock();
        let Some(link) = waiting.get(&offset) else { return Ok(()) };
        let mut links = match link.follow(page).ok_or_else(|| damage(offset))? {
            Below::Rows => Vec::new(),
            Below::Pages(links) | Below::Tables(links) => links,
        };
        while waiting.len() >= self.most_waiting
            && let Some(&last) = links.last()
            && let Below::Rows = self.fetch(last)?
        {
            links.pop();
        }
        waiting.remove(&offset);
        self.remember(links, &mut waiting);
        Ok(())
    }
}

fn damage(offset: u64) -> Error {
    Error::damaged(format_args!(
        "the file page at byte {offset} does not match its checksum, so nothing more is written to the file; close the store, and salvage it"
    ))
}

impl Disk for Checked {
    fn size(&self) -> io::Result<u64> {
        self.disk.size()
    }

    fn resize(&self, size: u64) -> io::Result<()> {
        self.disk.resize(size)
    }

    fn read(&self, offset: u64, out: &mut [u8]) -> io::Result<()> {
        self.disk.read(offset, out)?;
        self.check(offset, out).map_err(io::Error::other)
    }

    fn write(&self, offset: u64, bytes: &[u8]) -> io::Result<()> {
        let written =
            offset.next_multiple_of(PAGE_BYTES as u64)..offset.saturating_add(bytes.len() as u64);
        let mut waiting = self.waiting.lock();
        written.step_by(PAGE_BYTES).for_each(|page| _ = waiting.remove(&page));
        drop(waiting);
        self.disk.write(offset, bytes)
    }

    fn sync(&self) -> io::Result<()> {
        self.disk.sync()
    }
}

#[cfg(test)]
mod tests {
    use redb::{ReadableDatabase, ReadableTable, TableDefinition};

    use super::*;
    use crate::ErrorKind;
    use crate::storage::failure::Ours;
    use crate::storage::file::backend::builder;
    use crate::storage::{Medium, MemoryDisk};

    const ROWS: TableDefinition<&[u8], &[u8]> = TableDefinition::new("rows");

    fn open(disk: Arc<dyn Disk>) -> Result<redb::Database> {
        builder(1 << 16).create_with_backend(Medium::private(disk).backend(true)?).ours()
    }

    fn write_all(database: &redb::Database, value: u8) -> Result<()> {
        let mut transaction = database.begin_write().ours()?;
        transaction.set_quick_repair(true);
        let mut rows = transaction.open_table(ROWS).ours()?;
        for key in 0..3000_u32 {
            rows.insert(&key.to_be_bytes()[..], &[value; 400][..]).ours()?;
        }
        drop(rows);
        transaction.commit().ours()
    }

    #[test]
    fn a_sound_file_passes_and_a_flipped_bit_does_not_however_little_is_remembered() -> Result<()> {
        for most_waiting in [0, 50, MAX_WAITING] {
            let disk = Arc::new(MemoryDisk::default());
            write_all(&open(disk.clone())?, 1)?;
            let database = open(Checked::remembering(disk.clone(), most_waiting)?)?;
            [2, 3].into_iter().try_for_each(|value| write_all(&database, value))?;
            let rows = database.begin_read().ours()?.open_table(ROWS).ours()?;
            assert_eq!(rows.last().ours()?.unwrap().1.value(), [3; 400]);
            drop((rows, database));

            let mut bytes = vec![0; disk.size()? as usize];
            disk.read(0, &mut bytes)?;
            let at = bytes.windows(400).position(|row| row == [3; 400]).unwrap();
            disk.write(at as u64 + 9, &[7])?;
            let database = open(Checked::remembering(disk, most_waiting)?)?;
            assert_eq!(write_all(&database, 4).unwrap_err().kind(), ErrorKind::Damaged);
        }
        Ok(())
    }
}
