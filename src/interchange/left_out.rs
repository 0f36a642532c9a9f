//! Remembers what the import of a world could not take, so that an export can name what it lacks.

use std::path::{Path, PathBuf};

use super::replacing::{Commits, set_setting};
use crate::error::{Error, Result};
use crate::importing::Imported;
use crate::model::census_setting;
use crate::{Run, Scope, Snapshot};

const MAX_NAMED: usize = 20;
/// After the game's prefix, the setting with a line for each part of the terrain that was not read.
const UNREADABLE: &str = "unreadable";
/// Even the names of files can be private, so they are in a note.
const FILES_NOTE: &str = "chunkvault/left-out";

/// The first of some lines, and one that counts the rest.
fn shortened(lines: impl Iterator<Item = String>, count: u64, what: &str) -> Vec<String> {
    let mut lines: Vec<String> = lines.take(MAX_NAMED).collect();
    let more = count.saturating_sub(lines.len() as u64);
    lines.extend((more > 0).then(|| format!("So are {more} more {what}.")));
    lines
}

fn lines_of(text: Option<&[u8]>) -> Vec<String> {
    String::from_utf8_lossy(text.unwrap_or_default()).lines().map(String::from).collect()
}

pub(super) fn describe_files(root: &Path, files: &[(PathBuf, Error)]) -> Vec<String> {
    let describe = |(name, cause): &(PathBuf, Error)| {
        format!("{} is left out: {cause}.", root.join(name).display())
    };
    shortened(files.iter().map(describe), files.len() as u64, "files")
}

/// The start of a digest of a game's private files, by which to tell them from those of another import.
fn private_digest(snapshot: &Snapshot, scope: &Scope, game: &str) -> Result<String> {
    let mut hasher = blake3::Hasher::new();
    for file in snapshot.files(scope)? {
        if file.name.starts_with(game) && !file.defines_world() {
            hasher.update(file.name.as_bytes()).update(&file.digest);
        }
    }
    Ok(hasher.finalize().to_hex()[..8].into())
}

/// What became of a world's files in an import.
pub(super) struct Census<'a> {
    pub kept: u64,
    /// The private ones, if they were not wanted.
    pub unwanted: u64,
    pub lacking: &'a [(PathBuf, Error)],
}

impl Census<'_> {
    pub fn remember(&self, commits: &mut Commits<'_>, scope: &Scope, game: &str) -> Result<()> {
        if commits.run == Run::Dry {
            return Ok(());
        }
        let snapshot = commits.store.snapshot()?;
        let count = self.kept + self.unwanted + self.lacking.len() as u64;
        let digest = if self.unwanted > 0 {
            "unread".into()
        } else {
            private_digest(&snapshot, scope, game)?
        };
        let names = describe_files(Path::new(""), self.lacking).join("\n");
        let note = Some(names.as_bytes()).filter(|names| !names.is_empty());
        let is_new_note = snapshot.note(scope, FILES_NOTE)?.as_deref() != note;
        commits.write(|commits, tx, tally| {
            tally.continues_recorded = !commits.recorded.is_empty();
            if is_new_note {
                tx.set_note(scope, FILES_NOTE, note);
            }
            tx.set_setting(
                scope,
                &census_setting(game),
                Some(format!("{count} {digest}").as_bytes()),
            )
        })
    }
}

/// Warnings for an export that has written so many files.
pub(super) fn lacking_files(
    snapshot: &Snapshot,
    scope: &Scope,
    game: &str,
    written: u64,
) -> Result<Vec<String>> {
    let census = lines_of(snapshot.setting(scope, &census_setting(game))?.as_deref()).concat();
    let mut words = census.split(' ');
    let count: u64 = words.next().and_then(|count| count.parse().ok()).unwrap_or(0);
    let own_digest = private_digest(snapshot, scope, game)?;
    let has_other_files = words.next().is_some_and(|digest| digest != own_digest);
    let named = lines_of(snapshot.note(scope, FILES_NOTE)?.as_deref());
    if count > written && !named.is_empty() && !has_other_files {
        return Ok(named.iter().map(|line| format!("Since the import: {line}")).collect());
    }
    let warning = match count.saturating_sub(written) {
        0 if !has_other_files => return Ok(Vec::new()),
        0 => "The private files, such as players' data, are not those that the world had at its last import.".into(),
        missing => format!(
            "{missing} of the world's {count} files are left out, as this store does not have them. Private ones, such as players' data, travel only when they are asked for."
        ),
    };
    Ok(vec![warning])
}

/// Keeps the parts that were unreadable, without the path of their `folder`. After an import of
/// `only_file`, what is known of other files stays.
pub(super) fn remember_unreadable<Details>(
    commits: &mut Commits<'_>,
    scope: &Scope,
    game: &str,
    report: &Imported<Details>,
    folder: &Path,
    only_file: Option<&str>,
) -> Result<()> {
    let (name, folder) = (format!("{game}{UNREADABLE}"), folder.join("").display().to_string());
    let mut lines = lines_of(commits.store.snapshot()?.setting(scope, &name)?.as_deref());
    lines.retain(|line| only_file.is_some_and(|file| !line.contains(file)));
    let describe = |fault: &Error| {
        let fault = fault.to_string().replace('\n', " ");
        format!(
            "Missing or outdated, as the import could not read it: {}.",
            fault.strip_prefix(&folder).unwrap_or(&fault)
        )
    };
    let what = format!("parts of {}", only_file.unwrap_or("the terrain"));
    lines.extend(shortened(report.unreadable.iter().map(describe), report.unreadable_count, &what));
    let text = lines.join("\n");
    set_setting(commits, scope, &name, Some(text.as_bytes()).filter(|text| !text.is_empty()))
}

/// Warnings for an export of the scope.
pub(super) fn lacking_terrain(
    snapshot: &Snapshot,
    scope: &Scope,
    game: &str,
) -> Result<Vec<String>> {
    let lines = lines_of(snapshot.setting(scope, &format!("{game}{UNREADABLE}"))?.as_deref());
    let place = if scope.key().is_empty() { String::new() } else { format!("In {scope}: ") };
    Ok(lines.iter().map(|line| format!("{place}{line}")).collect())
}
