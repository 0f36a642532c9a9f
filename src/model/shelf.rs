//! The kinds of named values that a scope has, and where each of them travels.

/// The prefixes under which the first release kept a world's files among the settings.
const EARLY_FILES: [(&str, &str); 2] =
    [("minecraft/file/", "minecraft/"), ("luanti/file/", "luanti/")];
const OWN: &str = "chunkvault/";
const ACTORS: &str = "chunkvault/actor";

/// What a name in a scope's table of settings stands for. A backup has all of them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Shelf {
    /// One of the game's values. It goes wherever its scope goes.
    Setting,
    /// One of a world's [files](super::FileInfo), which stays unless it defines the world.
    EarlyFile,
    /// An actor's name. It goes into a full export, and into nothing that is pushed.
    Actor,
    /// How far a rollback has come, or what a pull has brought. It is true of this store alone, so it
    /// never travels, and is in no history.
    Note,
}

impl Shelf {
    pub fn of(name: &str) -> Self {
        if file_of_setting(name).is_some() {
            Self::EarlyFile
        } else if name.starts_with(ACTORS) {
            Self::Actor
        } else if name.starts_with(OWN) {
            Self::Note
        } else {
            Self::Setting
        }
    }
}

pub(crate) fn file_of_setting(name: &str) -> Option<String> {
    EARLY_FILES.iter().find_map(|(old, new)| Some(format!("{new}{}", name.strip_prefix(old)?)))
}

pub(crate) fn setting_of_file(name: &str) -> Option<String> {
    EARLY_FILES.iter().find_map(|(old, new)| Some(format!("{old}{}", name.strip_prefix(new)?)))
}

/// The setting that says which files a game's world had at its import. It travels where most of them
/// do not, so that an export can tell what it lacks.
pub(crate) fn census_setting(game: &str) -> String {
    format!("{game}files")
}

/// A census for the files that are among these settings, which came without one.
pub(crate) fn early_censuses<'a>(
    names: impl Iterator<Item = &'a String> + Clone,
) -> Vec<(String, String)> {
    let census = |(prefix, game): (&str, &str)| {
        let count = names.clone().filter(|name| name.starts_with(prefix)).count();
        (count > 0).then(|| (census_setting(game), count.to_string()))
    };
    EARLY_FILES.into_iter().filter_map(census).collect()
}
