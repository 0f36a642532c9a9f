use std::fmt::Debug;

use super::Remote;
use super::agreement::Agreement;
use super::changed::{Changed, Fate};
use super::company::Company;
use super::files::{FileList, FileSender};
use super::manifest::{Manifest, Pack};
use super::outdated::Outdated;
use super::packs::PackWriter;
use super::pushed::Pushed;
use super::pushes::{Pushes, publish};
use super::sending::{Sender, opening_lines};
use super::staging::Staging;
use crate::error::{Error, ErrorKind, Result};
use crate::files::Files;
use crate::interchange::dimensions;
use crate::{Area, Intent, Job, Scope, Snapshot, Store};

/// A longer chain of pushes is cut by a whole one, so that a pull stays quick.
const MAX_CHAIN: usize = 256;
const MARK_STEP_CHUNKS: usize = 512;

/// How to push.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct PushOptions {
    /// Further scopes that go in the same push, and that a pull brings together.
    pub with: Vec<Scope>,
    /// Which of a world's files go. By default its private ones stay.
    pub files: Files,
    /// Pushes although another store made the latest push and this one has not pulled it. What
    /// that store pushed is replaced, and its own next push is refused. A partial scope replaces
    /// only what it holds.
    pub take_over: bool,
    /// Sends everything, not only what changed.
    pub whole: bool,
    /// Afterwards sets the upload time of each chunk that was sent, which writes to the store.
    pub mark_uploaded: bool,
}

/// Sends one revision of a scope, with its hosted grids, its records and its dimensions: only what has
/// changed since the last push or pull, where the change feed still reaches back that far. A scope that
/// records have moved to or from goes too, if this store has pushed it there. It all takes effect with
/// the last object, so a push that is broken off leaves the earlier one as it was.
///
/// ```
/// # use chunkvault::*;
/// # let store = Store::in_memory()?;
/// # let world = store.scope("")?;
/// # let folder = tempfile::tempdir()?;
/// # let url = format!("file://{}", folder.path().display());
/// let remote = object_storage::Remote::new(&url, [])?;
/// let pushed = object_storage::push(&store, &world, &remote, &Default::default(), &Job::new())?;
/// println!("{} bytes were sent", pushed.bytes);
/// # Ok::<(), Error>(())
/// ```
///
/// # Errors
/// `Fenced` if another store pushed last, or has pushed a newer chunk than one that was edited here.
/// `Conflict` if another push finishes meanwhile, or if a partial scope that takes over lacks type names
/// of the remote's. `StartAgain` if the scope is partial and the feed has lost what changed.
/// `InvalidInput` for a server that has no conditional writes. `Io`, `Cancelled`.
pub fn push(
    store: &Store,
    scope: &Scope,
    remote: &Remote,
    options: &PushOptions,
    job: &Job,
) -> Result<Pushed> {
    let named = Vec::from_iter([scope].into_iter().chain(&options.with));
    let Company { snapshot, members, together, left_out } = Company::gather(store, &named, remote)?;
    let context = Context { store, snapshot: &snapshot, remote, options, job };
    let plans = members.iter().map(|(scope, pushes)| context.plan(scope, pushes));
    let mut plans = plans.collect::<Result<Vec<_>>>()?;
    remote.require_conditional_writes()?;

    let mut report = Pushed {
        generation: plans[0].manifest.generation,
        whole: plans[0].manifest.parent.is_none(),
        scopes: members.iter().map(|(scope, _)| scope.key().into()).collect(),
        partners_left: left_out.into_iter().collect(),
        ..Pushed::default()
    };
    let is_new_company =
        together.len() > 1 && !together.iter().all(|key| members[0].1.together().contains(key));
    let mut has_news = is_new_company;
    for plan in &mut plans {
        has_news |= context.send(plan, &mut report)?;
    }
    if !has_news {
        return Ok(Pushed { generation: members[0].1.latest()?.generation, ..report });
    }
    job.step("pushing", report.chunks + report.records, 0)?;
    let manifests = plans.iter_mut().map(|plan| (plan.pushes, &mut plan.manifest)).collect();
    report.bytes += publish(remote, manifests, &together, snapshot.access())?;

    for plan in plans.iter().filter(|_| options.mark_uploaded) {
        let is_sealed = snapshot.scope_info(&plan.grids[0])?.sealed;
        for grid in plan.grids.iter().filter(|_| !is_sealed) {
            mark_uploaded(store, &snapshot, grid, (!plan.sends_all).then_some(&plan.changed))?;
        }
    }
    Ok(report)
}

struct Context<'a> {
    store: &'a Store,
    snapshot: &'a Snapshot,
    remote: &'a Remote,
    options: &'a PushOptions,
    job: &'a Job,
}

/// What is to be sent of one scope.
struct Plan<'a> {
    pushes: &'a Pushes,
    /// The scope, and then those that it hosts.
    grids: Vec<Scope>,
    is_partial: bool,
    changed: Changed,
    /// Whether `changed` is from the journal, rather than empty for lack of one.
    knows_changes: bool,
    sends_all: bool,
    outdated: Outdated,
    manifest: Manifest,
}

impl Context<'_> {
    /// Makes every refusal, so that none comes after something was written.
    fn plan<'a>(&self, scope: &Scope, pushes: &'a Pushes) -> Result<Plan<'a>> {
        let (&Self { snapshot, options, .. }, chain) = (self, &pushes.chain);
        let grids = snapshot.with_hosted_grids(scope)?;
        let is_partial = grids
            .iter()
            .try_fold(false, |any, grid| Ok::<_, Error>(any || snapshot.is_partial(grid)?))?;
        let base = chain
            .last()
            .map(|latest| Agreement::with(snapshot, scope, latest))
            .transpose()?
            .flatten();
        if base.is_none() && !chain.is_empty() {
            if !options.take_over {
                let cursor = chain.last().and_then(|latest| latest.cursor.parse().ok());
                let cause = match cursor.is_some_and(|cursor| snapshot.succeeds(&cursor)) {
                    true => {
                        "from before this store was restored or renumbered, which a pull would undo; take the scope over to replace it"
                    }
                    false => {
                        "from another store; pull it first, or take the scope over, which replaces it"
                    }
                };
                let message = format_args!("the latest push of {scope} is {cause}");
                return Err(Error::new(ErrorKind::Fenced, message));
            }
            if is_partial {
                refuse_other_palette(self.store, snapshot, &grids, self.remote, chain, self.job)?;
            }
        }

        // A partial scope can only add to earlier pushes, so even all of it needs the deletions.
        let needs_changes =
            is_partial || !options.whole && !self.should_start_anew(scope, chain)?;
        let changed = match base
            .filter(|_| needs_changes)
            .map(|base| Changed::since(snapshot, &grids, &base))
        {
            Some(Err(error)) if error.kind() != ErrorKind::StartAgain => return Err(error),
            Some(Err(error)) if is_partial && !options.whole => {
                let cause = format_args!(
                    "{scope} is partial, and a whole push of it would send no deletions"
                );
                return Err(error.within(cause));
            }
            found => found.and_then(Result::ok),
        };
        let knows_changes = changed.is_some();
        let sends_all = !knows_changes || options.whole;
        let mut changed = changed.unwrap_or_default();
        let minds_others = is_partial && !options.take_over;
        let outdated =
            if minds_others { Agreement::outdated(snapshot, scope)? } else { Outdated::default() };
        refuse_outdated(&grids, &mut changed, &outdated)?;
        if sends_all {
            changed.keep_only_deletions();
        }
        let mut manifest =
            Manifest::new(pushes, sends_all && (!is_partial || chain.is_empty()), snapshot)?;
        let parent = chain.last().filter(|_| manifest.parent.is_some());
        if let Some(parent) = parent.filter(|parent| parent.game_version != manifest.game_version) {
            let (theirs, own) = (parent.game_version, manifest.game_version);
            let message = format_args!(
                "the pushes of {scope} are of version {theirs} of the game, and this store of {own}"
            );
            return Err(Error::new(ErrorKind::WrongVersion, message));
        }
        manifest.dimensions = dimensions::keys(snapshot, scope)?;
        Ok(Plan {
            pushes,
            grids,
            is_partial,
            changed,
            knows_changes,
            sends_all,
            outdated,
            manifest,
        })
    }

    /// Whether the chain has grown too long, or begins with a push that may hold private files.
    fn should_start_anew(&self, scope: &Scope, chain: &[Manifest]) -> Result<bool> {
        let Some((whole, added)) = chain.split_first() else { return Ok(true) };
        let added: u64 = added.iter().map(Manifest::pack_bytes).sum();
        let is_overgrown = chain.len() >= MAX_CHAIN || added > whole.pack_bytes().max(1 << 20);
        Ok(is_overgrown || whole.has_files_in_settings() && !self.snapshot.files(scope)?.is_empty())
    }

    /// Writes all but the manifest. Returns whether that is needed.
    fn send(&self, plan: &mut Plan<'_>, report: &mut Pushed) -> Result<bool> {
        let (&Self { snapshot, remote, job, .. }, latest) = (self, plan.pushes.chain.last());
        let with_definitions = opening_lines(snapshot, &plan.grids, true)?;
        let definitions = Some(blake3::hash(&with_definitions).to_hex().to_string());
        let is_redefined =
            plan.sends_all || latest.is_none_or(|latest| latest.definitions != definitions);
        if is_redefined || !plan.changed.is_empty() {
            let opening = if is_redefined {
                with_definitions
            } else {
                opening_lines(snapshot, &plan.grids, false)?
            };
            let mut sender = Sender {
                snapshot,
                packs: PackWriter::new(remote, snapshot, &plan.manifest),
                outdated: &plan.outdated,
                job,
                is_whole: plan.manifest.parent.is_none(),
                report,
            };
            sender.send(&opening, &plan.grids, &plan.changed, plan.sends_all)?;
            plan.manifest.packs = sender.packs.finish()?;
        }

        plan.manifest.files = self.send_files(plan, report)?;
        plan.manifest.definitions = definitions;
        report.bytes += plan.manifest.pack_bytes();
        // A new owner's first push fences the old one out, even if it has nothing to send.
        let is_as_we_left_it = |latest: &Manifest| {
            Agreement::is_own_push(snapshot, latest) && latest.files == plan.manifest.files
        };
        Ok(!plan.manifest.packs.is_empty() || !latest.is_some_and(is_as_we_left_it))
    }

    /// Returns the object of their list.
    fn send_files(&self, plan: &Plan<'_>, report: &mut Pushed) -> Result<Option<Pack>> {
        let &Self { store, snapshot, remote, options, job } = self;
        let (scope, chain) = (&plan.grids[0], &plan.pushes.chain);
        let earlier = chain.last().map(|latest| FileList::of(remote, latest)).transpose()?;
        let mut files = FileSender::new(
            remote,
            &plan.manifest,
            earlier.unwrap_or_default(),
            snapshot.access(),
            job,
        );
        // A partial scope never pushes the rest away, not even from among the settings of an early push.
        if plan.is_partial {
            files.keep_earlier();
            if chain.last().is_some_and(Manifest::has_files_in_settings) {
                let staging = Staging::of_definitions(store, remote, chain, job)?;
                let from = staging.store.scope(scope.key())?;
                files
                    .add(&staging.store.snapshot()?.luggage(&from, Files::WithPrivate)?, |_| {
                        true
                    })?;
            }
        }
        let luggage = snapshot.luggage(scope, options.files)?;
        files.add(&luggage, |name| !plan.knows_changes || plan.changed.has_file(scope, name))?;
        let list = files.finish(chain.last())?;
        report.files += files.sent;
        report.private_files_left += luggage.left;
        report.bytes += files.bytes;
        Ok(list)
    }
}

/// An edit of an old chunk is refused, and light that was worked out for one is left out.
fn refuse_outdated(grids: &[Scope], changed: &mut Changed, outdated: &Outdated) -> Result<()> {
    for grid in grids {
        let old = changed.chunks_of(grid).filter(|&(at, _)| outdated.has(grid.key(), at));
        for (at, fate) in old.collect::<Vec<_>>() {
            if fate != Fate::Rederived {
                let message = format_args!(
                    "{} was changed here, and another store has pushed it since this one got it; pull it again, or take the scope over, which replaces it",
                    grid.chunk_name(at)
                );
                return Err(Error::new(ErrorKind::Fenced, message));
            }
            changed.forget_chunk(grid, at);
        }
    }
    Ok(())
}

/// The chunks that a partial scope leaves at the remote are read with the palette and the channels
/// that it sends.
fn refuse_other_palette(
    store: &Store,
    ours: &Snapshot,
    grids: &[Scope],
    remote: &Remote,
    chain: &[Manifest],
    job: &Job,
) -> Result<()> {
    let staging = Staging::of_definitions(store, remote, chain, job)?;
    let theirs = staging.store.snapshot()?;
    for grid in grids {
        let Some(counterpart) = theirs.find_scope(grid.key())? else { continue };
        let declared = ours.channels(grid)?;
        for info in theirs.channels(&counterpart)? {
            if declared.iter().any(|own| own.name == info.name && own.describe() != info.describe())
            {
                return Err(Error::conflict(format_args!(
                    "{grid} is partial, and the channel {:?} is {} at the remote but not here",
                    info.name,
                    info.describe()
                )));
            }
        }
        let palette = ours.palette(grid)?;
        for (number, info) in theirs.palette(&counterpart)? {
            if palette.get(&number).is_none_or(|own| own.name != info.name) {
                return Err(Error::conflict(format_args!(
                    "{grid} is partial, and type {number} is {:?} at the remote but not here; pull into a new store, and copy from this one into that",
                    info.name
                )));
            }
        }
    }
    Ok(())
}

fn mark_uploaded(
    store: &Store,
    sent: &Snapshot,
    grid: &Scope,
    changed: Option<&Changed>,
) -> Result<()> {
    let mut heads: Box<dyn Iterator<Item = _>> = match changed {
        None => Box::new(sent.heads(grid, Area::ALL)),
        Some(changed) => Box::new(
            changed.chunks_of(grid).flat_map(|(at, _)| sent.heads(grid, Area::new(at, at))),
        ),
    };
    loop {
        let step: Vec<_> = heads.by_ref().take(MARK_STEP_CHUNKS).collect::<Result<_>>()?;
        if step.is_empty() {
            return Ok(());
        }
        store.write_as(&Intent::imported(), |tx| {
            step.iter()
                .try_for_each(|(at, head)| tx.mark_uploaded(grid, *at, head.revision()).map(drop))
        })?;
    }
}
