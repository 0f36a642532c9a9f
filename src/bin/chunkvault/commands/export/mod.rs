//! The `export` command.

mod games;
mod request;

use std::io::Write;

use chunkvault::json::{self as chunk_json, Detail};
use chunkvault::{Area, Job, Scope, Snapshot, VoxelBox, vox};
use serde_json::json;

use super::{stayed_behind, warn_of_empty_box};
pub use request::Export;

use crate::console::{Answer, Console, Outcome, fail};
use crate::{formats, open, values};

impl Export {
    pub fn run(self, console: &Console) -> Outcome {
        let store = open::to_read(console, &self.store)?;
        let snapshot = open::snapshot(console, &store)?;
        let scope = open::scope(&snapshot, self.scope.as_deref().unwrap_or_default())?;
        if let Some((game, folder)) = self.format.zip(self.output.as_deref()) {
            return self.write_world(console, &snapshot, &scope, game, folder);
        }
        if let Some(path) =
            self.output.as_deref().filter(|path| formats::has_extension(path, "schem"))
        {
            return self.write_schematic(console, &snapshot, &scope, path);
        }
        if let Some(area) = self.area.filter(|_| !self.records) {
            warn_of_empty_box(console, &snapshot, &scope, area, "");
        }
        // A full export says so itself, and a .vox file has all of its box or is refused.
        let is_vox = self.output.as_deref().is_some_and(|path| formats::has_extension(path, "vox"));
        if !self.full
            && !is_vox
            && (snapshot.scope_info(&scope)?.partial
                || snapshot.scope_info(scope.host().unwrap_or(&scope))?.partial)
        {
            console.warn(format_args!(
                "this store holds only a part of {scope}, and so does the export"
            ));
        }
        match self.output.as_deref().filter(|path| *path != "-") {
            Some(path) if is_vox => {
                let voxels = self.voxels.or(self.area.map(VoxelBox::from));
                let Some(voxels) = voxels.filter(|_| !self.records) else {
                    return fail(
                        "a .vox file holds a box: give --box or --voxels, and not --records",
                    );
                };
                let voxels = values::with_heights(voxels)?;
                let done = open::write_file(console, &self.store, path, |out| {
                    vox::export(out, &snapshot, &scope, voxels, &console.job)
                })?;
                if !snapshot.channels(&scope)?.is_empty() {
                    console
                        .warn(format_args!("{scope} has channels, which a .vox file cannot hold"));
                }
                if done.exceeds_editor {
                    console.warn("the box is longer than the 2,000 voxels of MagicaVoxel's world; export it in parts to edit it there");
                }
                let value = json!({ "voxels": done.voxels, "colours": done.colours, "statesLeftOut": done.states_left_out });
                let states = format!(
                    "{} voxels have state that the file cannot hold; they keep it if they come back unchanged.",
                    done.states_left_out
                );
                let lines = [format!(
                    "Wrote {} voxels in {} colours to {}.",
                    done.voxels,
                    done.colours,
                    path.display()
                )];
                console.report(
                    Answer::Yes,
                    value,
                    lines.into_iter().chain((done.states_left_out > 0).then_some(states)),
                )
            }
            _ if self.voxels.is_some() => {
                fail("JSON holds whole chunks: give --box, or write a .vox file or a .schem file")
            }
            Some(path) => {
                formats::refuse_as_output(
                    path,
                    "JSON Lines (.jsonl), a MagicaVoxel file (.vox), a Sponge schematic (.schem) or with --format a world's folder",
                )?;
                let count = open::write_file(console, &self.store, path, |out| {
                    self.write_lines(out, &snapshot, &scope, &console.job)
                })?;
                self.mention_other_scopes(console, &snapshot, count)?;
                let left = self.private_files_left(&snapshot, &scope)?;
                let line = format!("Wrote {count} {} to {}.", self.unit(), path.display());
                let value = json!({ "exported": count, "privateFilesLeft": left });
                console.report(Answer::Yes, value, [line].into_iter().chain(stayed_behind(left)))
            }
            None => {
                let mut out = console.out();
                let count = self.write_lines(&mut out, &snapshot, &scope, &console.job)?;
                out.flush()?;
                if let Some(line) = stayed_behind(self.private_files_left(&snapshot, &scope)?) {
                    console.warn(line);
                }
                self.mention_other_scopes(console, &snapshot, count).map(|()| Answer::Yes)
            }
        }
    }

    fn write_lines(
        &self,
        out: &mut dyn Write,
        snapshot: &Snapshot,
        scope: &Scope,
        job: &Job,
    ) -> chunkvault::Result<u64> {
        let detail = match (self.canonical, self.private_files) {
            (true, _) => Detail::Canonical,
            (_, true) => Detail::WithPrivateFiles,
            _ => Detail::All,
        };
        match self.area {
            _ if self.full => chunk_json::export_store(
                out,
                snapshot,
                self.scope.as_ref().map(|_| scope),
                detail,
                job,
            ),
            _ if self.all_scopes => {
                chunk_json::export_records(out, snapshot.all_records(), detail, job)
            }
            Some(area) if self.records => {
                chunk_json::export_records(out, snapshot.records_in_area(scope, area), detail, job)
            }
            None if self.records => {
                chunk_json::export_records(out, snapshot.records(scope), detail, job)
            }
            area => chunk_json::export_chunks(
                out,
                snapshot,
                scope,
                area.unwrap_or(Area::ALL),
                detail,
                job,
            ),
        }
    }

    fn private_files_left(&self, snapshot: &Snapshot, scope: &Scope) -> Outcome<u64> {
        let scopes: Vec<Scope> = match self.scope {
            _ if !self.full || self.private_files => return Ok(0),
            Some(_) => vec![scope.clone()],
            None => snapshot.scopes().collect::<Result<_, _>>()?,
        };
        let mut count = 0;
        for scope in scopes {
            count +=
                snapshot.files(&scope)?.iter().filter(|file| !file.defines_world()).count() as u64;
        }
        Ok(count)
    }

    fn unit(&self) -> &'static str {
        match (self.full, self.records) {
            (true, _) => "chunks and records",
            (_, true) => "records",
            _ => "chunks",
        }
    }

    /// So that nobody takes the public scope's export for the whole store's.
    fn mention_other_scopes(
        &self,
        console: &Console,
        snapshot: &Snapshot,
        exported: u64,
    ) -> Outcome<()> {
        if self.scope.is_some()
            || self.area.is_some()
            || self.full
            || self.all_scopes
            || !self.records && exported > 0
        {
            return Ok(());
        }
        let others = snapshot
            .scopes()
            .flatten()
            .filter(|scope| !scope.key().is_empty())
            .flat_map(|scope| snapshot.scope_info(&scope));
        let (what, flag) =
            if self.records { ("records", "--all-scopes") } else { ("chunks", "--full") };
        match others.map(|info| if self.records { info.records } else { info.chunks }).sum::<u64>() {
            0 => {}
            count => console.warn(format_args!("this is the public scope alone; other scopes hold {count} {what}, which --scope or {flag} exports")),
        }
        Ok(())
    }
}
