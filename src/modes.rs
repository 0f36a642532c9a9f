//! Keeps a copy from being open to more users than its source is.
//!
//! The command compiles this file too, so it uses nothing of the crate.

use std::fs::{self, File};
use std::io;
#[cfg(unix)]
use std::os::unix::fs::{MetadataExt, OpenOptionsExt, PermissionsExt, chown, fchown};
use std::path::Path;

const OWNER_BITS: u32 = 0o700;

/// The most that a file may allow. It limits nothing on a system without Unix modes.
#[derive(Clone, Copy)]
#[cfg_attr(not(unix), allow(dead_code))]
pub(crate) struct Access {
    mode: u32,
    /// The group that the mode's group bits are meant for, if it matters.
    group: Option<u32>,
}

impl Access {
    pub const ANY: Self = Self { mode: 0o777, group: None };
    pub const OWNER: Self = Self { mode: OWNER_BITS, group: None };

    /// What the file at `path` allows, or the owner alone if that cannot be learnt. The owner may
    /// always write, so that a backup that was made read-only still restores to a usable store.
    pub fn of(path: &Path) -> Self {
        match fs::metadata(path) {
            #[cfg(unix)]
            Ok(found) => Self { mode: found.mode() & 0o777 | OWNER_BITS, group: Some(found.gid()) },
            _ => Self::OWNER,
        }
    }

    /// Who can read this file, or enter this folder. It does not limit what they may write.
    #[cfg(any(feature = "anvil", feature = "luanti"))]
    pub fn of_readers(found: &fs::Metadata) -> Self {
        #[cfg(unix)]
        {
            let needed = found.mode() & if found.is_dir() { 0o011 } else { 0o044 };
            match (needed & 0o070 != 0, needed & 0o007 != 0) {
                (true, true) => Self::ANY,
                (true, false) => Self { mode: 0o770, group: Some(found.gid()) },
                (false, _) => Self::OWNER,
            }
        }
        #[cfg(not(unix))]
        {
            let _ = found;
            Self::ANY
        }
    }

    /// Lets those who may read the files enter their folder.
    pub fn for_folder(self) -> Self {
        Self { mode: self.mode | (self.mode & 0o444) >> 2, ..self }
    }

    /// Makes a file that has its mode before it has any content. The umask applies as well.
    pub fn create_new(self, path: &Path) -> io::Result<File> {
        let mut options = File::options();
        #[cfg(unix)]
        options.mode(self.mode & 0o666);
        let file = options.read(true).write(true).create_new(true).open(path)?;
        self.narrow(&file);
        Ok(file)
    }

    /// Takes from a file whatever it allows beyond this. A file system that keeps no modes, or a
    /// file of another user, refuses that; the file is then as its owner has arranged it.
    #[cfg(unix)]
    pub fn narrow(self, file: &File) {
        let Ok(found) = file.metadata() else { return };
        if let Some(narrower) = self.narrowed(&found, || fchown(file, None, self.group)) {
            let _ = file.set_permissions(narrower);
        }
    }

    /// As [`narrow`](Self::narrow), without opening the file, since closing it could drop its locks.
    /// Returns whether its mode has changed.
    #[cfg(unix)]
    pub fn narrow_at(self, path: &Path) -> bool {
        let Ok(found) = fs::metadata(path) else { return false };
        let narrower = self.narrowed(&found, || chown(path, None, self.group));
        narrower.is_some_and(|narrower| fs::set_permissions(path, narrower).is_ok())
    }

    #[cfg(unix)]
    fn narrowed(
        self,
        found: &fs::Metadata,
        join_group: impl FnOnce() -> io::Result<()>,
    ) -> Option<fs::Permissions> {
        let mut mode = found.mode() & self.mode;
        let for_the_group_alone = mode & 0o070 & !(mode << 3);
        if for_the_group_alone != 0
            && self.group.is_some_and(|group| group != found.gid())
            && join_group().is_err()
        {
            mode &= !for_the_group_alone;
        }
        (mode != found.mode() & 0o777).then(|| fs::Permissions::from_mode(mode))
    }

    #[cfg(not(unix))]
    pub fn narrow(self, _: &File) {}

    #[cfg(not(unix))]
    pub fn narrow_at(self, _: &Path) -> bool {
        false
    }

    pub fn limit(self, permissions: fs::Permissions) -> fs::Permissions {
        #[cfg(unix)]
        let permissions = fs::Permissions::from_mode(permissions.mode() & self.mode);
        permissions
    }

    /// Those who are readers of both. Two groups are taken to have no member in common.
    #[cfg(any(feature = "anvil", feature = "luanti"))]
    pub fn among(self, other: Self) -> Self {
        let are_two_groups = self.group.zip(other.group).is_some_and(|(own, other)| own != other);
        if are_two_groups { Self::OWNER } else { self.and(other) }
    }

    /// What both allow, for the group of the first.
    pub fn and(self, other: Self) -> Self {
        Self { mode: self.mode & other.mode, group: self.group.or(other.group) }
    }
}
