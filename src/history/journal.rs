//! Reading commits back from the journal.

use crate::access::Snapshot;
use crate::error::Result;
use crate::format::journal::{read_entries, read_header};
use crate::format::{Key, Span, Table, key, meta};
use crate::model::{CommitHeader, Entry, JournalState};
use crate::storage::Step;

pub(crate) struct JournalRow<'a> {
    pub revision: u64,
    pub number: u32,
    pub header: &'a CommitHeader,
    pub entries: Vec<Entry<'a>>,
    pub key: &'a [u8],
    pub bytes: &'a [u8],
}

impl Snapshot {
    pub(crate) fn journal_state(&self) -> Result<JournalState> {
        self.tables.required(meta::JOURNAL, meta::read_journal_state)
    }

    pub(crate) fn commit_header(&self, revision: u64) -> Result<Option<CommitHeader>> {
        self.tables.get(Table::Journal, &key::journal(revision, 0), |row| Ok(read_header(row)?.0))
    }

    /// Visits the rows from the key `from` on, through those of the revision `last`.
    pub(crate) fn scan_journal(
        &self,
        from: Key,
        last: u64,
        mut visit: impl FnMut(JournalRow<'_>) -> Result<Step>,
    ) -> Result<()> {
        let mut current: Option<(u64, CommitHeader)> = None;
        self.tables.scan(Table::Journal, &Span::through(from, &last.to_be_bytes()), |key, bytes| {
            let ((revision, number), mut entries) = (key::parse_journal(key)?, bytes);
            if number == 0 {
                let header;
                (header, entries) = read_header(bytes)?;
                current = Some((revision, header));
            } else if current.as_ref().is_none_or(|(of, _)| *of != revision) {
                current = self.commit_header(revision)?.map(|header| (revision, header));
            }
            let headless =
                || Table::Journal.damage(format_args!("revision {revision} has no header"));
            let header = &current.as_ref().ok_or_else(headless)?.1;
            visit(JournalRow {
                revision,
                number,
                header,
                entries: read_entries(entries)?,
                key,
                bytes,
            })
        })
    }

    /// Visits all rows from those of a revision on.
    #[cfg(feature = "object-storage")]
    pub(crate) fn read_journal_from(
        &self,
        revision: u64,
        mut visit: impl FnMut(JournalRow<'_>) -> Result<()>,
    ) -> Result<()> {
        self.scan_journal(key::journal(revision, 0), u64::MAX, |row| {
            visit(row).map(|()| Step::Next)
        })
    }

    /// The first commit at or after a revision.
    pub(crate) fn commit_from(&self, revision: u64) -> Result<Option<(u64, CommitHeader)>> {
        let mut found = None;
        self.tables.scan(
            Table::Journal,
            &Span::all().from(&key::journal(revision, 0)),
            |key, row| {
                found = Some((key::parse_journal(key)?.0, read_header(row)?.0));
                Ok(Step::Stop)
            },
        )?;
        Ok(found)
    }
}
