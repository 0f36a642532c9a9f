//! Which scopes go in one push.

use std::collections::BTreeSet;

use super::agreement::Agreement;
use super::pushes::Pushes;
use super::{Remote, manifest};
use crate::error::{Error, ErrorKind, Result};
use crate::interchange::dimensions;
use crate::model::Entry;
use crate::{Scope, Snapshot, Store};

pub(super) struct Company {
    /// It is no older than any push of this store's among the members'.
    pub snapshot: Snapshot,
    /// The scope that was named first stays first.
    pub members: Vec<(Scope, Pushes)>,
    /// The keys of those that were named, and of their dimensions.
    pub together: Vec<String>,
    /// Scopes that records have moved to or from, and that this store cannot push.
    pub left_out: BTreeSet<String>,
}

/// When records have moved between two scopes.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Link {
    SinceLastPush,
    /// At some time, and the store has neither made nor pulled the latest push.
    Earlier,
    /// The journal no longer tells.
    Unknown,
}

impl Company {
    /// The named scopes, their dimensions, and those that records have moved to or from. Were one of
    /// those left as it was, the remote would have such a record twice, or not at all.
    pub fn gather(store: &Store, named: &[&Scope], remote: &Remote) -> Result<Self> {
        store.refresh()?;
        let (snapshot, mut members) = (store.snapshot()?, Vec::<(Scope, Pushes)>::new());
        for &scope in named {
            if let Some(host) = scope.host() {
                return Err(Error::invalid(format_args!(
                    "{scope} is pushed with its host, {host}"
                )));
            }
            for scope in [scope.clone()].into_iter().chain(dimensions::scopes_of(&snapshot, scope)?)
            {
                if members.iter().all(|(known, _)| *known != scope) {
                    members.push((scope.clone(), Pushes::read(remote, scope.key())?));
                }
            }
        }
        let together = members.iter().map(|(scope, _)| scope.key().to_owned()).collect();
        let mut company = Self { snapshot, members, together, left_out: BTreeSet::new() };
        let mut strangers = BTreeSet::new();
        loop {
            store.refresh()?;
            company.snapshot = store.snapshot()?;
            let count = company.members.len();
            for (partner, link) in company.partners(remote)? {
                if company.members.iter().any(|(known, _)| *known == partner)
                    || strangers.contains(partner.key())
                {
                    continue;
                }
                let pushes = Pushes::read(remote, partner.key())?;
                if pushes
                    .chain
                    .last()
                    .is_some_and(|latest| Agreement::is_own_push(&company.snapshot, latest))
                {
                    company.members.push((partner, pushes));
                } else {
                    let is_missed = link == Link::SinceLastPush
                        || link == Link::Earlier && !pushes.chain.is_empty();
                    company.left_out.extend(is_missed.then(|| partner.key().to_owned()));
                    strangers.insert(partner.key().to_owned());
                }
            }
            if company.members.len() == count {
                return Ok(company);
            }
        }
    }

    /// The scopes that have exchanged records with a member, or may have.
    fn partners(&self, remote: &Remote) -> Result<Vec<(Scope, Link)>> {
        let (snapshot, mut partners) = (&self.snapshot, Vec::new());
        for (scope, pushes) in &self.members {
            let base = pushes
                .chain
                .last()
                .map(|latest| Agreement::with(snapshot, scope, latest))
                .transpose()?
                .flatten();
            let first = match base.as_ref().map(|base| base.first_change(snapshot)) {
                Some(Ok(None)) => continue,
                Some(Ok(Some(first))) => first,
                Some(Err(error)) if error.kind() != ErrorKind::StartAgain => return Err(error),
                Some(Err(_)) => {
                    partners.extend(
                        pushed_scopes(snapshot, remote)?
                            .into_iter()
                            .map(|other| (other, Link::Unknown)),
                    );
                    0
                }
                None => 0,
            };
            let link = if base.is_some() { Link::SinceLastPush } else { Link::Earlier };
            for number in exchanges_since(snapshot, scope, first)? {
                partners.extend(snapshot.scope_by_number(number)?.map(|partner| (partner, link)));
            }
        }
        partners.sort_by_key(|&(_, link)| link);
        Ok(partners)
    }
}

fn pushed_scopes(snapshot: &Snapshot, remote: &Remote) -> Result<Vec<Scope>> {
    let folders = remote.list_folders("scopes")?;
    let mut scopes = snapshot.scopes().collect::<Result<Vec<_>>>()?;
    scopes.retain(|scope| folders.contains(&manifest::folder(scope.key())));
    Ok(scopes)
}

fn exchanges_since(snapshot: &Snapshot, scope: &Scope, first: u64) -> Result<BTreeSet<u32>> {
    let mut others = BTreeSet::new();
    snapshot.read_journal_from(first, |row| {
        for entry in &row.entries {
            if let Entry::Record { from: Some(from), to: Some(to), .. } = entry
                && [from.scope, to.scope].contains(&scope.number())
            {
                others.extend(
                    [from.scope, to.scope].into_iter().filter(|&other| other != scope.number()),
                );
            }
        }
        Ok(())
    })?;
    Ok(others)
}
