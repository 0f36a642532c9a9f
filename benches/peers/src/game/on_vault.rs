//! A game on chunkvault.

use std::path::Path;

use chunkvault::{Area, Commit, HistoryFilter, Intent, Options, RuntimeId, Scope, Store};

use super::Server;
use super::script::{Change, Script, State, body};
use crate::Outcome;
use crate::engines::vault::{self, Vault};

pub struct OnVault {
    vault: Vault,
    latest: Option<Commit<()>>,
}

impl OnVault {
    pub fn open(options: &Options, folder: &Path, script: &Script<'_>) -> Outcome<Self> {
        let vault = Vault::open(options, folder, script.scope, false)?;
        for at in script.edited_chunks() {
            vault.store.chunk(&vault.scope, at)?;
        }
        Ok(Self { vault, latest: None })
    }
}

pub fn commit(store: &Store, scope: &Scope, change: &Change) -> chunkvault::Result<Commit<()>> {
    match change {
        Change::Edits { actor, edits } => store.write_as(&Intent::edit().actor(*actor), |tx| {
            edits
                .iter()
                .try_for_each(|&(at, position, voxel)| tx.set_override(scope, at, position, voxel))
        }),
        Change::Saves(entities) => store.write_as(&Intent::edit().recorded(false), |tx| {
            entities.iter().try_for_each(|entity| tx.save_record(&entity.record).map(drop))
        }),
    }
}

impl Server for OnVault {
    fn commit(&mut self, change: &Change) -> Outcome {
        self.latest = Some(commit(&self.vault.store, &self.vault.scope, change)?);
        Ok(())
    }

    fn wait_durable(&mut self) -> Outcome {
        Ok(self.latest.iter().try_for_each(Commit::wait_durable)?)
    }

    fn checkpoint(&mut self) -> Outcome {
        Ok(self.vault.store.flush()?)
    }
}

pub fn stored(folder: &Path, scope: &str) -> Outcome<State> {
    let Vault { store, scope, .. } = Vault::open(&vault::options(), folder, scope, false)?;
    let (snapshot, mut state) = (store.snapshot()?, State::default());
    for chunk in snapshot.chunks(&scope, Area::ALL) {
        let chunk = chunk?;
        for (position, entry) in chunk.overrides() {
            let author = entry.author.ok_or("an override has no author")?;
            state.overrides.insert((chunk.at(), position), (entry.voxel.voxel_type(), author));
        }
    }
    for record in snapshot.records(&scope) {
        let record = record?;
        let holder = RuntimeId::from_container_id(record.place.saved().container_id);
        let stored = (holder.ok_or("a record is in no chunk")?, record.version, body(&record));
        state.records.insert(record.key, stored);
    }
    for commit in snapshot.commits(&HistoryFilter::new()) {
        state.recorded_commits += usize::from(commit?.actor.is_some());
    }
    Ok(state)
}
