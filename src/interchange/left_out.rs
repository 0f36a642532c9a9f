//! Remembers what the import of a world could not take, so that an export can name what it lacks.

use std::path::{Path, PathBuf};

use super::replacing::Commits;
use super::world_files::set;
use crate::error::{Error, Result};
use crate::importing::Imported;
use crate::{Run, Scope, Snapshot};

const MAX_NAMED: usize = 20;
/// After the game's prefix, the setting with a line for each part of the terrain that was not read.
const UNREADABLE: &str = "unreadable";
/// Likewise, the setting that counts the world's files. It travels, where most of them do not.
const FILE_COUNT: &str = "file-count";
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

pub(super) fn remember_files(
    commits: &mut Commits<'_>,
    scope: &Scope,
    game: &str,
    kept: u64,
    lacking: &[(PathBuf, Error)],
) -> Result<()> {
    let count = (kept + lacking.len() as u64).to_string();
    let names = describe_files(Path::new(""), lacking).join("\n");
    let replaces_others = !commits.recorded.is_empty();
    commits.write(|commits, tx, tally| {
        tally.continues_recorded = replaces_others;
        if commits.run == Run::Apply
            && tx.snapshot().note(scope, FILES_NOTE)?.as_deref().unwrap_or_default()
                != names.as_bytes()
        {
            tx.set_note(
                scope,
                FILES_NOTE,
                Some(names.as_bytes()).filter(|names| !names.is_empty()),
            );
        }
        tx.set_setting(scope, &format!("{game}{FILE_COUNT}"), Some(count.as_bytes()))
    })
}

/// Warnings for an export that has written so many files.
pub(super) fn lacking_files(
    snapshot: &Snapshot,
    scope: &Scope,
    game: &str,
    written: u64,
) -> Result<Vec<String>> {
    let count = lines_of(snapshot.setting(scope, &format!("{game}{FILE_COUNT}"))?.as_deref());
    let count: u64 = count.concat().parse().unwrap_or(0);
    if count <= written {
        return Ok(Vec::new());
    }
    let named = lines_of(snapshot.note(scope, FILES_NOTE)?.as_deref());
    if !named.is_empty() {
        return Ok(named.iter().map(|line| format!("Since the import: {line}")).collect());
    }
    Ok(vec![format!(
        "{} of the world's {count} files are left out. Private ones, such as players' data, stay in the store that imported them unless they are asked for.",
        count - written
    )])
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
    set(commits, scope, &name, Some(text.as_bytes()).filter(|text| !text.is_empty()))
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
