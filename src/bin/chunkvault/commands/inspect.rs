//! Commands that describe a store.

use std::collections::BTreeSet;
use std::path::PathBuf;

use chunkvault::channels::ChannelInfo;
use chunkvault::maintenance::diff;
use chunkvault::scopes::ScopeInfo;
use chunkvault::{Area, ChannelKind, ErrorKind, Scope, Snapshot, VoxelBox, anvil};
use clap::Args;
use serde_json::{Map, Value, json};

use super::InScope;
use crate::console::{Answer, Console, Failure, Outcome};
use crate::open;
use crate::values::{coordinates, quoted, show_bytes, show_triple};

#[derive(Args)]
pub struct Palette {
    #[command(flatten)]
    place: InScope,
}

impl Palette {
    pub fn run(self, console: &Console) -> Outcome {
        let (_store, snapshot, scope) = self.place.read(console)?;
        let palette = snapshot.palette(&scope)?;
        let names: Map<_, _> =
            palette.iter().map(|(number, info)| (number.to_string(), json!(info.name))).collect();
        console.report(
            Answer::Yes,
            names.into(),
            palette.iter().map(|(number, info)| format!("{number:>6}  {}", info.name)),
        )
    }
}

/// Every scope and hosted grid, as JSON and as a line.
pub fn describe_scopes(snapshot: &Snapshot) -> Outcome<(Vec<Value>, Vec<String>)> {
    let describe = |ScopeInfo {
                        scope,
                        template,
                        sealed,
                        partial,
                        has_generator,
                        instances,
                        chunks,
                        records,
                        ..
                    },
                    channels: Vec<ChannelInfo>| {
        let described = channels.iter().map(|info| {
            json!({ "name": info.name, "bits": info.bits, "derived": info.kind == ChannelKind::Derived, "default": info.default })
        });
        let names: Vec<_> = channels.iter().map(|info| quoted(&info.name)).collect();
        let value = json!({
            "key": scope.key(), "host": scope.host().map(Scope::key), "template": template.as_ref().map(Scope::key),
            "sealed": sealed, "partial": partial, "instances": instances, "chunks": chunks, "records": records,
            "hasGenerator": has_generator, "channels": described.collect::<Vec<_>>(),
        });
        let remarks = [
            scope.host().map(|host| format!(", hosted by {host}")),
            template.map(|template| format!(", an instance of {template}")),
            sealed.then(|| format!(", sealed, with {instances} instances")),
            partial.then(|| ", partial".into()),
            has_generator.then(|| ", with a generator".into()),
            (!names.is_empty()).then(|| format!(", with the channels {}", names.join(", "))),
        ];
        (
            value,
            format!(
                "{scope}: {chunks} chunks, {records} records{}",
                remarks.into_iter().flatten().collect::<String>()
            ),
        )
    };
    let read =
        |scope: Scope| Ok(describe(snapshot.scope_info(&scope)?, snapshot.channels(&scope)?));
    snapshot.scopes().map(|scope| read(scope?)).collect()
}

/// The box around a scope's chunks, but for those of light alone. Damage is `verify`'s to report, and is passed over.
fn bounds(snapshot: &Snapshot, scope: &Scope, console: &Console) -> Outcome<Option<Area>> {
    let (mut low, mut high) = ([i32::MAX; 3], [i32::MIN; 3]);
    let heads = snapshot.heads(scope, Area::ALL).flatten().filter(|(_, head)| head.has_content());
    for (seen, (at, _)) in (1..).zip(heads) {
        if seen % (1 << 16) == 0 {
            console.job.step("finding the bounds", seen, 0)?;
        }
        low = [0, 1, 2].map(|axis| low[axis].min(at[axis]));
        high = [0, 1, 2].map(|axis| high[axis].max(at[axis]));
    }
    Ok((low <= high).then(|| Area::new(low, high)))
}

/// A scope that a copy or a paste made has one version, and no imported columns.
fn version_of_scope(snapshot: &Snapshot, scope: &Scope) -> Outcome<Option<i32>> {
    let own = snapshot.setting(scope, "minecraft/own-data-version")?;
    let text = own.or(snapshot.setting(scope, "minecraft/data-version")?).unwrap_or_default();
    Ok(str::from_utf8(&text).ok().and_then(|text| text.parse().ok()))
}

/// Adds the versions of a Minecraft world's columns to its scope's JSON, and gives words about them.
fn describe_versions(
    snapshot: &Snapshot,
    scope: &Scope,
    value: &mut Value,
    console: &Console,
) -> Outcome<String> {
    let mut versions = match anvil::column_versions(snapshot, scope, &console.job) {
        Err(error) if matches!(error.kind(), ErrorKind::Damaged | ErrorKind::InvalidInput) => {
            console.warn(format_args!("the versions of {scope} cannot be read: {error}"));
            return Ok(String::new());
        }
        versions => versions?,
    };
    if versions.is_empty() {
        versions.extend(version_of_scope(snapshot, scope)?.map(|version| (version, 0)));
    }
    let mut words = String::new();
    let mut listed = Vec::new();
    for (version, columns) in versions {
        let release = anvil::release_name(version);
        let name = release.or((version == 0).then_some("before 1.9"));
        let name = name.map(|name| format!(" (Minecraft {name})")).unwrap_or_default();
        words += &match columns {
            0 => format!("; of DataVersion {version}{name}"),
            _ => format!("; {columns} columns of DataVersion {version}{name}"),
        };
        listed.push(json!({ "dataVersion": version, "release": release, "columns": columns }));
    }
    if !listed.is_empty() {
        value["minecraftVersions"] = listed.into();
    }
    Ok(words)
}

#[derive(Args)]
pub struct Stats {
    /// The store's file
    store: PathBuf,
}

impl Stats {
    pub fn run(self, console: &Console) -> Outcome {
        let store = open::to_read(console, &self.store)?;
        let (snapshot, file_bytes) =
            (open::snapshot(console, &store)?, store.counters().file_bytes);
        let ((mut scopes, mut scope_lines), tables) =
            (describe_scopes(&snapshot)?, snapshot.table_usage()?);
        for ((scope, value), line) in snapshot.scopes().zip(&mut scopes).zip(&mut scope_lines) {
            let scope = scope?;
            let bounds = bounds(&snapshot, &scope, console)?;
            value["bounds"] =
                json!(bounds.map(|area| json!({ "min": area.min(), "max": area.max() })));
            line.extend(bounds.map(|area| {
                format!(
                    ", in the chunks {}:{} (voxels {})",
                    show_triple(area.min()),
                    show_triple(area.max()),
                    VoxelBox::from(area)
                )
            }));
            *line += &describe_versions(&snapshot, &scope, value, console)?;
        }
        let flags: Vec<String> =
            snapshot.format_flags()?.into_iter().map(|(flag, _)| flag).collect();
        let free_bytes =
            file_bytes.saturating_sub(tables.iter().map(|table| table.file_bytes).sum());
        let total =
            |field: &str| scopes.iter().filter_map(|scope| scope[field].as_u64()).sum::<u64>();
        let table_values = tables.iter().map(|table| json!({ "name": table.name, "rows": table.rows, "rowBytes": table.row_bytes, "fileBytes": table.file_bytes }));
        let value = json!({
            "revision": snapshot.revision(), "fileBytes": file_bytes, "freeBytes": free_bytes, "journalBytes": snapshot.journal_bytes()?,
            "flags": flags, "chunks": total("chunks"), "records": total("records"), "scopes": scopes, "tables": table_values.collect::<Vec<_>>(),
        });
        let flags = if flags.is_empty() { "none".into() } else { flags.join(", ") };
        let mut lines = vec![
            format!(
                "Revision {}, {}. Format flags: {flags}.",
                snapshot.revision(),
                show_bytes(file_bytes)
            ),
            String::new(),
        ];
        lines.extend(scope_lines);
        lines.extend([String::new(), format!("{:<20}{:>12}{:>14}", "table", "rows", "size")]);
        lines.extend(tables.iter().filter(|table| table.rows > 0).map(|table| {
            format!("{:<20}{:>12}{:>14}", table.name, table.rows, show_bytes(table.file_bytes))
        }));
        lines.push(format!("{:<32}{:>14}", "free space and bookkeeping", show_bytes(free_bytes)));
        console.report(Answer::Yes, value, lines)
    }
}

#[derive(Args)]
pub struct Diff {
    /// The first store, to which --as-of applies
    store: PathBuf,
    /// The second store
    other: PathBuf,
}

/// Each with its scope's key.
fn private_files(snapshot: &Snapshot) -> Outcome<BTreeSet<(String, String)>> {
    let mut names = BTreeSet::new();
    for scope in snapshot.scopes() {
        let scope = scope?;
        let files = snapshot.files(&scope)?.into_iter().filter(|file| !file.defines_world());
        names.extend(files.map(|file| (scope.key().to_owned(), file.name)));
    }
    Ok(names)
}

impl Diff {
    pub fn run(self, console: &Console) -> Outcome {
        let stores = [open::to_read(console, &self.store)?, open::to_read(console, &self.other)?];
        let sides = [open::snapshot(console, &stores[0])?, stores[1].snapshot()?];
        let [first, second] = [private_files(&sides[0])?, private_files(&sides[1])?];
        for (count, which) in [
            (first.difference(&second).count(), "first"),
            (second.difference(&first).count(), "second"),
        ] {
            if count > 0 {
                console.warn(format_args!(
                    "{count} private files, such as players' data, are only in the {which} store"
                ));
            }
        }
        let mut list = console.list("differences")?;
        let compared = diff(&sides[0], &sides[1], &console.job, |found| {
            let value = || json!({ "scopeKey": found.scope_key, "coordinates": found.at.map(coordinates), "recordKey": found.record_key, "what": found.what });
            let line = || match (
                &found.record_key,
                found.scope_key.as_deref().unwrap_or_default(),
                found.at,
            ) {
                (Some(key), ..) => format!("record {}: {}", quoted(key), found.what),
                (_, key, Some(at)) => {
                    format!("scope {} chunk {}: {}", quoted(key), show_triple(at), found.what)
                }
                (_, key, None) => format!("scope {}: {}", quoted(key), found.what),
            };
            Ok(list.push(value, line)?)
        });
        console.end_progress();
        let count = list.count;
        let last_line =
            if count == 0 { "No differences.".into() } else { format!("Differences: {count}.") };
        match compared.map_err(Failure::from).and_then(|_| {
            list.finish(json!({ "count": count, "same": count == 0 }), Some(last_line))
        }) {
            Ok(()) | Err(Failure::ClosedPipe) => Ok((count == 0).into()),
            Err(failure) => Err(failure),
        }
    }
}
