//! Runs another program in our place: with our input and output, our signals, and its status.

use std::io;
use std::process::Command;

#[cfg(unix)]
pub fn run(command: &mut Command) -> io::Result<u8> {
    use std::os::unix::process::ExitStatusExt;

    use rustix::process::{Pid, Signal, kill_process};
    use signal_hook::consts::{SIGCHLD, SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2};
    use signal_hook::iterator::SignalsInfo;
    use signal_hook::iterator::exfiltrator::WithOrigin;

    let mut signals = SignalsInfo::<WithOrigin>::new([
        SIGCHLD, SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2,
    ])?;
    let mut child = command.spawn()?;
    loop {
        if let Some(status) = child.try_wait()? {
            return Ok(
                status.code().or(status.signal().map(|signal| 128 + signal)).unwrap_or(1) as u8
            );
        }
        for origin in signals.wait().filter(|origin| origin.signal != SIGCHLD) {
            // A key at the terminal has reached it already, and a second Ctrl-C would keep it from saving.
            let is_from_a_key =
                origin.process.is_none() && [SIGINT, SIGQUIT].contains(&origin.signal);
            if let Some(signal) = Signal::from_named_raw(origin.signal).filter(|_| !is_from_a_key) {
                // It may have ended just now.
                let _ = kill_process(Pid::from_child(&child), signal);
            }
        }
    }
}

#[cfg(not(unix))]
pub fn run(command: &mut Command) -> io::Result<u8> {
    // The console tells the server of Ctrl-C too, and we must outlast its last save.
    ctrlc::set_handler(|| {}).map_err(io::Error::other)?;
    Ok(command.status()?.code().and_then(|code| code.try_into().ok()).unwrap_or(1))
}
