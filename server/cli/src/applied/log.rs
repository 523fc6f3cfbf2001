//! Reads the apply's log from a file or a pipe, and prints each line for people as it comes.

use std::fs::File;
use std::io::{self, BufRead, IsTerminal, Read, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, ensure};
use encoding_rs_io::DecodeReaderBytes;
use kubeplan_engine::apply_log::ApplyLog;
use kubeplan_engine::render::printable;
use nix::sys::signal::{SigSet, Signal};

use crate::plans::STANDARD_INPUT;

const MOST_BYTES: u64 = 256 << 20;

pub enum Source {
    File(String),
    Pipe,
}

impl Source {
    pub fn open(path: &Path) -> anyhow::Result<Self> {
        if path == Path::new(STANDARD_INPUT) {
            ensure!(
                !io::stdin().is_terminal(),
                "standard input is a terminal; pipe the log in, as in: terraform apply -json tfplan | kubeplan applied - \
                 --plan tfplan"
            );
            return Ok(Source::Pipe);
        }
        let mut bytes = Vec::new();
        let read = File::open(path).and_then(|file| file.take(MOST_BYTES + 1).read_to_end(&mut bytes));
        ensure!(
            read.with_context(|| format!("cannot read {}", path.display()))? as u64 <= MOST_BYTES,
            "{} is larger than 256 MiB",
            path.display()
        );
        Ok(Source::File(encoding_rs::UTF_8.decode(&bytes).0.into_owned()))
    }

    /// Returns the whole log, which is not masked.
    pub fn follow(self, reader: &mut ApplyLog) -> anyhow::Result<String> {
        if let Source::File(text) = self {
            text.lines().for_each(|line| show(reader, line));
            return Ok(text);
        }
        // When a job is cancelled, Terraform finishes what it has begun and saves the state. A closed pipe would kill it.
        let cancelling = SigSet::from_iter([Signal::SIGINT, Signal::SIGTERM]);
        cancelling.thread_block()?;
        let (mut text, mut is_whole) = (String::new(), true);
        for line in io::BufReader::new(DecodeReaderBytes::new(io::stdin())).split(b'\n') {
            let line = line.context("cannot read standard input")?;
            let line = String::from_utf8_lossy(&line);
            show(reader, &line);
            is_whole &= (text.len() + line.len()) as u64 <= MOST_BYTES;
            if is_whole {
                text.extend([&*line, "\n"]);
            }
        }
        ensure!(is_whole, "the log is larger than 256 MiB, so the apply is not reported");
        Ok(text)
    }
}

/// A reader that has gone away does not stop the apply.
fn show(reader: &mut ApplyLog, line: &str) {
    for (position, part) in reader.read(line).iter().flat_map(|text| text.lines()).enumerate() {
        // GitHub Actions and Azure Pipelines take `::name::` and `##[name]` in a log for commands.
        let part = printable(part).replace("##[", "## [").replace("##vso[", "## vso[");
        let lead = if position > 0 || part.trim_start().starts_with("::") { "| " } else { "" };
        writeln!(io::stdout(), "{lead}{part}").ok();
    }
}

/// Writes the log to a file that only this user can read.
pub fn keep(log: &str) -> anyhow::Result<PathBuf> {
    let mut file = tempfile::Builder::new().prefix("kubeplan-apply-").suffix(".log").tempfile()?;
    file.write_all(log.as_bytes())?;
    Ok(file.keep()?.1)
}
