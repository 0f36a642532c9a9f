//! The options that the imports of all formats take.

use crate::Intent;
use crate::files::Files;

/// More would only wait for the thread that writes.
const MOST_THREADS_BY_DEFAULT: usize = 8;

/// Where an import goes, and how. Every format's `import` takes these.
///
/// ```
/// use chunkvault::Intent;
/// use chunkvault::importing::ImportOptions;
///
/// let world = ImportOptions::new().scope("survival");
/// let paste = ImportOptions::new().at([40, 64, -8]).intent(Intent::edit().actor(7));
/// ```
#[derive(Clone, Debug)]
#[must_use]
#[cfg_attr(not(all(feature = "anvil", feature = "json")), allow(dead_code))]
pub struct ImportOptions {
    pub(crate) scope_key: String,
    pub(crate) at: Option<[i64; 3]>,
    pub(crate) intent: Option<Intent>,
    pub(crate) threads: usize,
    pub(crate) files: Files,
    pub(crate) allows_truncated: bool,
    /// The input is the truth, whatever fences and kinds are stored: for replaying packs.
    pub(crate) overwrite_records: bool,
    #[cfg(feature = "schematic")]
    pub(crate) allow: crate::games::Allow,
}

impl Default for ImportOptions {
    fn default() -> Self {
        let cores = std::thread::available_parallelism().map_or(1, usize::from);
        Self {
            scope_key: String::new(),
            at: None,
            intent: None,
            threads: cores.min(MOST_THREADS_BY_DEFAULT),
            files: Files::WithPrivate,
            allows_truncated: false,
            overwrite_records: false,
            #[cfg(feature = "schematic")]
            allow: crate::games::Allow::new(),
        }
    }
}

impl ImportOptions {
    /// All of the source, into the public scope.
    pub fn new() -> Self {
        Self::default()
    }

    /// The scope to import into, which is made if need be. Records in JSON, and the lines of a full
    /// export, name their own.
    pub fn scope(self, key: impl Into<String>) -> Self {
        Self { scope_key: key.into(), ..self }
    }

    /// The world voxel for a schematic's lowest corner, or for a `.vox` file's origin. Worlds and
    /// JSON have their own coordinates, and refuse this.
    pub fn at(self, voxel: [i64; 3]) -> Self {
        Self { at: Some(voxel), ..self }
    }

    /// The intent of the import's commits. Without one, a schematic or a `.vox` file is a recorded
    /// [edit](Intent::edit). A world or JSON is [imported](Intent::imported), and the commits that
    /// replace something are recorded.
    pub fn intent(self, intent: Intent) -> Self {
        Self { intent: Some(intent), ..self }
    }

    /// How many threads decode a world, beside the one that writes. By default there is one for
    /// each core, up to 8.
    pub fn threads(self, threads: usize) -> Self {
        Self { threads: threads.max(1), ..self }
    }

    /// Leaves out a world's private files, such as its players' data and their passwords, and keeps
    /// only those that [define it](crate::files::FileInfo::defines_world).
    pub fn without_private_files(self) -> Self {
        Self { files: Files::Defining, ..self }
    }

    /// Takes a JSON chunk with `voxelStatesTruncated`, although some of its edits are missing.
    pub fn allow_truncated(self) -> Self {
        Self { allows_truncated: true, ..self }
    }

    /// What the paste of a schematic may do to a game's world, beyond the default.
    #[cfg(feature = "schematic")]
    pub fn allow(self, allow: crate::games::Allow) -> Self {
        Self { allow, ..self }
    }

    #[cfg(any(feature = "anvil", feature = "json", feature = "luanti"))]
    pub(super) fn refuse_a_shift(&self) -> crate::Result<()> {
        match self.at {
            None => Ok(()),
            Some(_) => Err(crate::Error::invalid(
                "only a schematic or a .vox file can be placed; import this, and then copy it",
            )),
        }
    }
}
