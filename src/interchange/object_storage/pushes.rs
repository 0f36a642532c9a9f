//! Which of a scope's manifests count, and making new ones count.
//!
//! A push of one scope takes effect with its manifest. One of several writes a manifest for each, and
//! then its *decision*. A later push that finds no decision makes one against it, so that of the two
//! exactly one can take effect.

use super::Remote;
use super::manifest::{Group, Manifest, VERSION};
use crate::access::Snapshot;
use crate::error::{Error, ErrorKind, Result};
use crate::modes::Access;

const FOR: &[u8] = b"made";
const AGAINST: &[u8] = b"given up";

/// What the remote has of one scope.
pub(super) struct Pushes {
    pub scope_key: String,
    /// From the last whole push to the latest. Empty if the scope was never pushed.
    pub chain: Vec<Manifest>,
    /// The highest generation that is taken, also by a push that has not taken effect.
    pub highest: u64,
    /// A later push than those of the chain, which may still take effect.
    undecided: Option<Group>,
}

impl Pushes {
    pub fn read(remote: &Remote, scope_key: &str) -> Result<Self> {
        loop {
            let generations = Vec::from_iter(Manifest::list(remote, scope_key)?.into_keys());
            let highest = generations.last().copied().unwrap_or(0);
            let mut pushes =
                Self { scope_key: scope_key.into(), chain: Vec::new(), highest, undecided: None };
            match pushes.find_latest(remote, &generations) {
                Err(error) if pushes.were_overtaken(remote, &error) => {}
                outcome => return outcome.map(|()| pushes),
            }
        }
    }

    fn find_latest(&mut self, remote: &Remote, generations: &[u64]) -> Result<()> {
        for &generation in generations.iter().rev() {
            let manifest = Manifest::read(remote, &self.scope_key, generation)?;
            match manifest.took_effect(remote)? {
                Some(true) => return manifest.chain(remote).map(|chain| self.chain = chain),
                Some(false) => {}
                None => self.undecided = self.undecided.take().or(manifest.group),
            }
        }
        Ok(())
    }

    /// A scope, and those that are pulled together with it, as of one moment. Of those that only went
    /// along with it, `mirrored` gives the ones that are wanted too.
    pub fn read_together(
        remote: &Remote,
        scope_key: &str,
        mut mirrored: impl FnMut(&str) -> Result<Option<Self>>,
    ) -> Result<Vec<Self>> {
        loop {
            let (mut all, mut next) = (vec![Self::read(remote, scope_key)?], 0);
            while let Some(pushes) = all.get(next) {
                let latest = pushes.chain.last();
                let mut together = pushes.together().to_vec();
                together.extend(latest.iter().flat_map(|latest| latest.dimensions.clone()));
                let partners = latest.map(|latest| latest.partners.clone()).unwrap_or_default();
                for key in together.iter().chain(&partners) {
                    if all.iter().any(|known| known.scope_key == *key) {
                        continue;
                    }
                    let found = if together.contains(key) {
                        Some(Self::read(remote, key)?)
                    } else {
                        mirrored(key)?
                    };
                    all.extend(found.filter(|pushes| !pushes.chain.is_empty()));
                }
                next += 1;
            }
            // A push that takes effect between two of those reads shows in the later one alone.
            let generation_of = |key: &str| {
                let pushes = all.iter().find(|pushes| pushes.scope_key == key);
                pushes.map_or(Some(u64::MAX), |pushes| Some(pushes.chain.last()?.generation))
            };
            let groups =
                all.iter().flat_map(|pushes| &pushes.chain).flat_map(|manifest| &manifest.group);
            let lacking = groups
                .flat_map(|group| &group.members)
                .find(|(key, generation)| generation_of(key) < Some(*generation));
            let Some((key, generation)) = lacking else { return Ok(all) };
            if Self::read(remote, key)?
                .chain
                .last()
                .is_none_or(|latest| latest.generation < *generation)
            {
                return Err(Error::damaged(format_args!(
                    "push {generation} of scope {key:?} is missing"
                )));
            }
        }
    }

    /// The scopes that the latest push has to be pulled together with this one, which is among them.
    pub fn together(&self) -> &[String] {
        let group = self.chain.last().and_then(|latest| latest.group.as_ref());
        group
            .map(|group| &*group.together)
            .filter(|keys| keys.contains(&self.scope_key))
            .unwrap_or_default()
    }

    pub fn latest(&self) -> Result<&Manifest> {
        self.chain.last().ok_or_else(|| Manifest::never_pushed(&self.scope_key))
    }

    /// Whether an error in reading may only mean that a trim has deleted these meanwhile.
    pub fn were_overtaken(&self, remote: &Remote, error: &Error) -> bool {
        [ErrorKind::Damaged, ErrorKind::NotFound].contains(&error.kind())
            && Manifest::latest_generation(remote, &self.scope_key)
                .is_ok_and(|now| now > Some(self.highest))
    }
}

impl Manifest {
    /// `None` while that is not decided.
    pub fn took_effect(&self, remote: &Remote) -> Result<Option<bool>> {
        self.group.as_ref().map_or(Ok(Some(true)), |group| group.decision(remote))
    }
}

impl Group {
    fn name(&self) -> Result<String> {
        let id = blake3::Hash::from_hex(&self.id)
            .map_err(|_| Error::damaged("a manifest names no push"))?;
        Ok(format!("pushes/{id}"))
    }

    fn decision(&self, remote: &Remote) -> Result<Option<bool>> {
        let name = self.name()?;
        match remote.get(&name, AGAINST.len() as u64)?.as_deref() {
            None => Ok(None),
            Some(FOR) => Ok(Some(true)),
            Some(AGAINST) => Ok(Some(false)),
            Some(_) => Err(Error::damaged(format_args!("the object {name} does not decode"))),
        }
    }

    /// Returns whether the decision is as wished. The first one stands.
    fn decide(&self, remote: &Remote, takes_effect: bool, access: Access) -> Result<bool> {
        match remote.create(&self.name()?, if takes_effect { FOR } else { AGAINST }.into(), access)
        {
            Err(error) if error.kind() == ErrorKind::Conflict => {
                Ok(self.decision(remote)? == Some(takes_effect))
            }
            outcome => outcome.map(|()| true),
        }
    }

    /// Deletes the decision, once a trim has left no manifest that needs it.
    pub fn forget(&self, remote: &Remote) -> Result<()> {
        for (key, generation) in &self.members {
            if Manifest::list(remote, key)?.contains_key(generation) {
                return Ok(());
            }
        }
        remote.delete_named(&self.name()?)
    }
}

/// Makes all these manifests take effect, or none. Returns their size.
pub(super) fn publish(
    remote: &Remote,
    mut sent: Vec<(&Pushes, &mut Manifest)>,
    together: &[String],
    access: Access,
) -> Result<u64> {
    for group in sent.iter().flat_map(|(pushes, _)| &pushes.undecided) {
        if !group.decide(remote, false, access)? {
            return Err(Manifest::lost_race());
        }
    }
    if let [(_, only)] = &sent[..] {
        return only.publish(remote, access);
    }
    // In one order, so that of two pushes of the same scopes one gets them all.
    sent.sort_by(|(a, _), (b, _)| a.scope_key.cmp(&b.scope_key));
    let mut id = [0; 32];
    getrandom::fill(&mut id).map_err(std::io::Error::other)?;
    let members = sent.iter().map(|(_, own)| (own.scope_key.clone(), own.generation)).collect();
    let group = Group { id: hex::encode(id), members, together: together.to_vec() };
    let mut bytes = 0;
    for (_, manifest) in &mut sent {
        manifest.group = Some(group.clone());
        let others = group
            .members
            .iter()
            .map(|(key, _)| key.clone())
            .filter(|key| *key != manifest.scope_key);
        manifest.partners.extend(others);
        bytes += manifest.publish(remote, access)?;
    }
    let unsure = |error: Error| error.within("it is not known whether this push took effect");
    group
        .decide(remote, true, access)
        .map_err(unsure)?
        .then_some(bytes)
        .ok_or_else(Manifest::lost_race)
}

impl Manifest {
    pub fn new(pushes: &Pushes, is_whole: bool, snapshot: &Snapshot) -> Result<Self> {
        let parent = pushes.chain.last().filter(|_| !is_whole);
        Ok(Self {
            game_version: snapshot.game_version()?,
            version: VERSION,
            scope_key: pushes.scope_key.clone(),
            generation: pushes.highest.saturating_add(1),
            parent: parent.map(|parent| parent.digest.clone()),
            parent_generation: parent.map(|parent| parent.generation),
            cursor: snapshot.feed_cursor().to_string(),
            revision: snapshot.revision(),
            packs: Vec::new(),
            definitions: None,
            files: None,
            group: None,
            dimensions: Vec::new(),
            partners: pushes.chain.last().map(|latest| latest.partners.clone()).unwrap_or_default(),
            digest: String::new(),
        })
    }
}
