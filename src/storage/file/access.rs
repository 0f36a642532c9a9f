//! Keeps a copy from being open to more users than its source is.
//!
//! The command compiles this file too, so it uses nothing of the crate.

use std::fs::{self, File};
use std::io;
#[cfg(unix)]
use std::os::unix::fs::{MetadataExt, OpenOptionsExt, PermissionsExt, fchown};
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

    /// What the file at `path` allows, or the owner alone if that cannot be learnt. The owner may
    /// always write, so that a backup that was made read-only still restores to a usable store.
    pub fn of(path: &Path) -> Self {
        match fs::metadata(path) {
            #[cfg(unix)]
            Ok(found) => Self { mode: found.mode() & 0o777 | OWNER_BITS, group: Some(found.gid()) },
            _ => Self { mode: OWNER_BITS, ..Self::ANY },
        }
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
        let mut mode = found.mode() & self.mode;
        let for_the_group_alone = mode & 0o070 & !(mode << 3);
        if for_the_group_alone != 0
            && self.group.is_some_and(|group| group != found.gid())
            && fchown(file, None, self.group).is_err()
        {
            mode &= !for_the_group_alone;
        }
        if mode != found.mode() & 0o777 {
            let _ = file.set_permissions(fs::Permissions::from_mode(mode));
        }
    }

    #[cfg(not(unix))]
    pub fn narrow(self, _: &File) {}

    pub fn limit(self, permissions: fs::Permissions) -> fs::Permissions {
        #[cfg(unix)]
        let permissions = fs::Permissions::from_mode(permissions.mode() & self.mode);
        permissions
    }

    /// What both allow, for the group of the first.
    pub fn and(self, other: Self) -> Self {
        Self { mode: self.mode & other.mode, group: self.group.or(other.group) }
    }
}
