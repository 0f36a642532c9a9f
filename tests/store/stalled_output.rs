//! A command whose output nobody reads lets go of the store.

use std::io::Read;
use std::process::Stdio;

use chunkvault::{Area, ErrorKind, Options, Result, Store};

use crate::support::*;

fn lets_go_and_loses_nothing(command: &str) -> Result<()> {
    let folder = Folder::new();
    let store = Store::open(folder.file("w"))?;
    generate(&store, &store.scope("")?, Area::new([0; 3], [19, 0, 19]));
    store.close()?;
    // Such an open is refused for as long as anybody reads the file.
    let open_alone = || Options::new().exclusive(true).open(folder.file("w"));
    let reader = Options::new().read_only().open(folder.file("w"))?;
    assert_eq!(kind(open_alone()), ErrorKind::InUse);
    reader.close()?;

    let expected = folder.ok(command).out;
    let mut child = folder.command(command).stdout(Stdio::piped()).spawn()?;
    let (mut pipe, mut output) = (child.stdout.take().unwrap(), vec![0]);
    pipe.read_exact(&mut output)?;
    eventually(|| open_alone().is_ok());
    assert!(child.try_wait()?.is_none(), "the output fitted the pipe");
    pipe.read_to_end(&mut output)?;
    assert!(child.wait()?.success() && output == expected.as_bytes());
    Ok(())
}

#[test]
fn on_standard_output() -> Result<()> {
    lets_go_and_loses_nothing("export w")
}

#[test]
#[cfg(target_os = "linux")]
fn on_a_pipe_that_is_named_as_the_output_file() -> Result<()> {
    lets_go_and_loses_nothing("export w -o /dev/stdout")
}
