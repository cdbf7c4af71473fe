//! Runs a helper program under a deadline. Secrets go in on stdin only, and its stderr is discarded
//! because nothing vouches for what is in it.

use std::{
    io,
    process::{ExitStatus, Stdio},
    time::Duration,
};

use rustix::process::{Pid, Signal, kill_process_group};
use tokio::{
    io::{AsyncReadExt, AsyncWriteExt},
    process::Command,
};

const LARGEST_OUTPUT: u64 = 1024 * 1024;

#[derive(Debug, thiserror::Error)]
pub enum ChildError {
    #[error("could not be run: {0}")]
    Io(#[from] io::Error),
    #[error("failed ({0}); run it by hand to see why")]
    Failed(ExitStatus),
    #[error("did not finish within {}", humantime::format_duration(*.0))]
    Late(Duration),
    #[error("printed more than 1 MiB")]
    Verbose,
}

/// Ends a program that is given up on, with all that it started.
struct Group(Option<Pid>);

impl Drop for Group {
    fn drop(&mut self) {
        let _ = self.0.map(|group| kill_process_group(group, Signal::KILL));
    }
}

pub async fn run(
    command: &mut Command,
    input: &str,
    deadline: Duration,
) -> Result<String, ChildError> {
    // Its own group also keeps a terminal's Ctrl-C from cutting a write to the vault short.
    let command = command
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::null());
    let mut child = command.process_group(0).spawn()?;
    let mut group = Group(child.id().and_then(|id| Pid::from_raw(id.cast_signed())));
    let (stdin, stdout) = (child.stdin.take(), child.stdout.take());
    let feed = async move {
        // A program that wants no input may have closed it already.
        stdin?.write_all(input.as_bytes()).await.ok()
    };
    let collect = async {
        let mut output = String::new();
        if let Some(stdout) = stdout {
            stdout
                .take(LARGEST_OUTPUT)
                .read_to_string(&mut output)
                .await?;
        }
        if output.len() as u64 == LARGEST_OUTPUT {
            return Err(ChildError::Verbose);
        }
        let status = child.wait().await?;
        group.0 = None;
        status
            .success()
            .then_some(output)
            .ok_or(ChildError::Failed(status))
    };
    let both = tokio::time::timeout(deadline, async { tokio::join!(feed, collect).1 });
    both.await.unwrap_or(Err(ChildError::Late(deadline)))
}
