//! Runs the `chunkvault` command in a test's folder.

use std::process::{Command, Stdio};

use serde_json::Value;

use super::Folder;

#[derive(Debug)]
pub struct Ran {
    pub status: i32,
    pub out: String,
    pub err: String,
}

impl Ran {
    pub fn of(command: &mut Command) -> Self {
        let output = command.stdin(Stdio::null()).output().unwrap();
        let text = |bytes| String::from_utf8(bytes).unwrap();
        let ran = Self {
            status: output.status.code().unwrap(),
            out: text(output.stdout),
            err: text(output.stderr),
        };
        assert!(!ran.err.contains("panicked"), "{ran:?}");
        ran
    }

    #[track_caller]
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.out).unwrap_or_else(|_| panic!("{self:?}"))
    }
}

impl Folder {
    /// The arguments are split at spaces.
    pub fn command(&self, arguments: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_chunkvault"));
        command.args(arguments.split(' ')).current_dir(self.path()).env_clear();
        command
    }

    pub fn run(&self, arguments: &str) -> Ran {
        Ran::of(&mut self.command(arguments))
    }

    #[track_caller]
    pub fn ok(&self, arguments: &str) -> Ran {
        let ran = self.run(arguments);
        assert_eq!(ran.status, 0, "{arguments}: {ran:?}");
        ran
    }

    #[track_caller]
    pub fn json(&self, arguments: &str) -> Value {
        self.ok(&format!("{arguments} --json")).json()
    }

    /// For an export that says that it lacks something.
    #[track_caller]
    pub fn lacks(&self, arguments: &str) -> Ran {
        let ran = self.run(arguments);
        assert!(ran.status == 1 && ran.err.contains("warning: "), "{arguments}: {ran:?}");
        ran
    }

    #[track_caller]
    pub fn refuses(&self, arguments: &str, saying: &[&str]) {
        let ran = self.run(arguments);
        assert!(
            ran.status == 2 && saying.iter().all(|words| ran.err.contains(words)),
            "{arguments}: {ran:?}"
        );
    }

    pub fn write(&self, name: &str, bytes: impl AsRef<[u8]>) {
        std::fs::write(self.file(name), bytes).unwrap();
    }

    pub fn read(&self, name: &str) -> Vec<u8> {
        std::fs::read(self.file(name)).unwrap()
    }
}
