//! The files of an imported world, and which of them are private.

/// A file that an import has kept for an export to its game, such as `level.dat` or `auth.sqlite`.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct FileInfo {
    /// The game, and the path within the world's folder: `luanti/auth.sqlite`.
    pub name: String,
    /// Its size.
    pub bytes: u64,
    pub(crate) digest: Digest,
}

/// The BLAKE3 of a file.
pub(crate) type Digest = [u8; 32];

/// Which of a world's files leave the store with its scope.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Files {
    /// The few that [define the world](FileInfo::defines_world), with nothing secret in them.
    #[default]
    Defining,
    /// All, as they are: players' data, password hashes and tokens too.
    WithPrivate,
}

/// The settings of a Luanti world, which may have the passwords of its databases.
pub(crate) const LUANTI_SETTINGS: &str = "luanti/world.mt";
/// A real one has a few kilobytes, and it is filtered in memory.
const MAX_LUANTI_SETTINGS_BYTES: u64 = 1 << 20;

impl FileInfo {
    /// Whether the world is not itself without it. Any other file is private.
    ///
    /// In Minecraft those are `level.dat`, `world_gen_settings.dat` and the data packs. In Luanti they
    /// are `map_meta.txt`, `env_meta.txt`, and the lines of `world.mt` that name the game and its mods.
    pub fn defines_world(&self) -> bool {
        let parts: Vec<&str> = self.name.split('/').collect();
        match parts[..] {
            _ if parts.iter().any(|part| part.starts_with('.')) => false,
            ["minecraft", .., "level.dat"] => true,
            ["minecraft", .., "data", "minecraft", "world_gen_settings.dat"] => true,
            ["minecraft", "datapacks", _, ..] | ["minecraft", _, "datapacks", _, ..] => true,
            ["luanti", "map_meta.txt" | "env_meta.txt"] => true,
            _ => self.name == LUANTI_SETTINGS && self.bytes <= MAX_LUANTI_SETTINGS_BYTES,
        }
    }
}

/// The lines of a `world.mt` that are known to hold no secret.
pub(crate) fn public_luanti_settings(text: &[u8]) -> Vec<u8> {
    sort_luanti_settings(text).0
}

/// What to append to a `world.mt` that has come without its secrets, where there is `own` already.
pub(crate) fn secrets_to_add(arriving: &[u8], own: &[u8]) -> Vec<u8> {
    let secrets = sort_luanti_settings(own).1;
    if secrets.is_empty() || !sort_luanti_settings(arriving).1.is_empty() {
        return Vec::new();
    }
    let separator: &[u8] =
        if arriving.is_empty() || arriving.ends_with(b"\n") { b"" } else { b"\n" };
    [separator, &secrets].concat()
}

/// The public lines, and the others.
fn sort_luanti_settings(text: &[u8]) -> (Vec<u8>, Vec<u8>) {
    let (mut public, mut private) = (Vec::new(), Vec::new());
    let mut is_in_long_value = false;
    for line in text.split_inclusive(|&byte| byte == b'\n') {
        let words = String::from_utf8_lossy(line);
        let words = words.trim_start_matches('\u{feff}').trim();
        let is_secret = match words.split_once('=') {
            _ if is_in_long_value => {
                is_in_long_value = words != LONG_VALUE;
                true
            }
            Some((key, value)) => {
                is_in_long_value = value.trim() == LONG_VALUE;
                // After a lone carriage return, someone may have meant another line.
                is_in_long_value || value.contains('\r') || !is_public(key.trim(), value.trim())
            }
            None => true,
        };
        if is_secret { &mut private } else { &mut public }.extend(line);
    }
    (public, private)
}

/// What opens and closes a value of several lines.
const LONG_VALUE: &str = "\"\"\"";

fn is_public(key: &str, value: &str) -> bool {
    match key {
        "gameid" | "world_name" | "creative_mode" | "enable_damage" => true,
        // Any other backend would not start without its connection.
        "backend" | "player_backend" | "auth_backend" | "mod_storage_backend" => {
            ["sqlite3", "files", "dummy"].contains(&value)
        }
        _ => key.starts_with("load_mod_"),
    }
}

/// Where a file's bytes are, as its scope has it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct FileRow {
    /// The grid that stored the blocks. An instance only borrows its template's.
    pub owner: u32,
    pub id: FileId,
    pub bytes: u64,
    pub digest: Digest,
}

pub(crate) type FileId = [u8; 16];

/// Why no scope has a file whose blocks are still there.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Loose {
    /// It is still being written, that was broken off, or its scope was dropped.
    Unowned,
    /// An undo of that revision would bring it back under this key of the table of settings.
    Replaced { revision: u64, key: Vec<u8> },
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_known_lines_of_luantis_settings_are_public() {
        let text = "\u{feff}gameid = minetest\r\nauth_backend = postgresql\npgsql_auth_connection = password=x\n\
            # load_mod_old = token\nnote = \"\"\"\ngameid = secret\n\"\"\"\nbackend = sqlite3\nload_mod_pipes = true";
        let expected = "\u{feff}gameid = minetest\r\nbackend = sqlite3\nload_mod_pipes = true";
        assert_eq!(public_luanti_settings(text.as_bytes()), expected.as_bytes());
        assert_eq!(public_luanti_settings(b"gameid = minetest\rtoken = x\r"), b"");
    }
}
