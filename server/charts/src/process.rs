//! Runs a program within limits on its time, its memory and its output.
//!
//! Its input and output are files that have no name, so no secret in them is ever left on a disk.

use std::fs::File;
use std::io::{self, Read, Seek, Write};
use std::process::{Child, Command};
use std::time::{Duration, Instant};

use kubeplan_engine::report::{code, counted};

use crate::missing::{Result, missing};

pub const MAX_OUTPUT_BYTES: u64 = 64 << 20;
#[cfg(target_os = "linux")]
const MAX_MEMORY_BYTES: u64 = 2 << 30;

pub struct Output {
    pub succeeded: bool,
    pub stdout: Vec<u8>,
    pub stderr: String,
}

pub fn run(command: &mut Command, input: &[u8], time_limit: Duration) -> Result<Output> {
    let program = code(command.get_program().display());
    let failed = |error: io::Error| match error.kind() {
        io::ErrorKind::NotFound => {
            missing(format!("the program {program} was not found"), "Install it in the CI job, on the `PATH`.")
        }
        _ => {
            missing(format!("{program} could not be run: {}", code(error)), "Remove that cause, and run the job again.")
        }
    };
    let (mut stdout, mut stderr) = (unnamed_file(b"").map_err(failed)?, unnamed_file(b"").map_err(failed)?);
    command.stdin(unnamed_file(input).map_err(failed)?);
    command.stdout(stdout.try_clone().map_err(failed)?).stderr(stderr.try_clone().map_err(failed)?);
    let mut child = command.spawn().map_err(failed)?;
    limit_resources(&child);

    let started = Instant::now();
    let status = loop {
        let status = child.try_wait().map_err(failed)?;
        let size = |file: &File| file.metadata().map_or(0, |metadata| metadata.len());
        let exceeded = match status {
            _ if size(&stdout) + size(&stderr) >= MAX_OUTPUT_BYTES => missing(
                format!("{program} printed more than the limit of {} MiB", MAX_OUTPUT_BYTES >> 20),
                "Look in the chart for a loop that repeats too often.",
            ),
            Some(status) => break status,
            None if started.elapsed() > time_limit => missing(
                format!(
                    "{program} ran for longer than the limit of {}",
                    counted(time_limit.as_secs() as usize, "second")
                ),
                "If it needs longer, raise `--render-timeout`.",
            ),
            None => {
                std::thread::sleep(Duration::from_millis(4));
                continue;
            }
        };
        child.kill().and_then(|()| child.wait()).ok();
        return Err(exceeded);
    };
    let stderr = String::from_utf8_lossy(&contents(&mut stderr).map_err(failed)?).into_owned();
    Ok(Output { succeeded: status.success(), stdout: contents(&mut stdout).map_err(failed)?, stderr })
}

pub fn unnamed_file(content: &[u8]) -> io::Result<File> {
    let mut file = tempfile::tempfile()?;
    file.write_all(content)?;
    file.rewind()?;
    Ok(file)
}

fn contents(file: &mut File) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    file.rewind()?;
    file.take(MAX_OUTPUT_BYTES).read_to_end(&mut bytes)?;
    Ok(bytes)
}

/// Helm renders into memory before it prints anything, so the limit on output alone would come too late. The limit on
/// files also ends the programs that a script has started, which outlive it when it is stopped.
#[cfg(target_os = "linux")]
fn limit_resources(child: &Child) {
    use rustix::process::{Pid, Resource, Rlimit, prlimit};
    for (resource, bytes) in [(Resource::Data, MAX_MEMORY_BYTES), (Resource::Fsize, 4 * MAX_OUTPUT_BYTES)] {
        // This fails only if the program has ended, or has a lower limit already.
        prlimit(Some(Pid::from_child(child)), resource, Rlimit { current: Some(bytes), maximum: Some(bytes) }).ok();
    }
}

#[cfg(not(target_os = "linux"))]
fn limit_resources(_: &Child) {}
