//! One comment that several jobs write at the same time, each for its own stacks.
//!
//! The comment ends in a hidden line that holds each stack's entry, so that any job can draw the whole comment. GitHub and
//! GitLab cannot refuse an edit that rests on an old version, so two jobs can overwrite each other. A job therefore
//! leaves only once it has seen its entries in a comment that nobody has edited for a while. By then every job that read
//! an earlier version has written, and every later job reads a version with those entries.

use std::collections::BTreeMap;
use std::io::Read;
use std::time::{Duration, Instant};

use anyhow::bail;
use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use chrono::{DateTime, Utc};
use kubeplan_engine::render::MAX_COMMENT_BYTES;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::{Comment, Comments, Forge};
use crate::http::{self, Failure};

const STATE_START: &str = "<!-- kubeplan state 1 ";
const STATE_END: &str = " -->";
/// The rest of the comment's 65,536 characters is for people.
const MOST_STATE_BYTES: usize = 28_000;
const MOST_UNPACKED_BYTES: u64 = 32 << 20;
const MOST_ROUNDS: usize = 40;

/// What the comment holds for one stack.
pub trait Content: Clone + Serialize + DeserializeOwned {
    /// Leaves out what matters least, more of it at each `level` from 0 up. Returns false if no level would leave out more.
    fn shrink(&mut self, level: u32) -> bool;

    /// Leaves only what the comment of a public repository shows, since anyone can read the hidden line too.
    fn withhold_values(&mut self);
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Entry<T> {
    /// When its job first read the comment, and a number that is the job's own. The later job's entry wins.
    pub job: (i64, u64),
    pub content: T,
}

/// By the stack's name.
pub type Entries<T> = BTreeMap<String, Entry<T>>;

#[derive(Clone, Copy, clap::Args)]
pub struct Settling {
    /// How long the comment must stay unchanged before this job trusts that no other job has overwritten it.
    #[arg(long, value_name = "SECONDS", env = "KUBEPLAN_SETTLE", default_value_t = 5, value_parser = clap::value_parser!(u64).range(..=60))]
    settle: u64,
}

pub struct SharedComment<'a> {
    pub forge: &'a dyn Forge,
    pub number: u32,
    /// The comment's first line.
    pub marker: &'static str,
    /// `None` where no other job writes.
    pub settling: Option<Settling>,
    pub withholds_values: bool,
}

#[derive(PartialEq, Eq)]
pub enum Written {
    Yes,
    /// The token may only read, as it does for a pull request from a fork.
    NotAllowed,
}

/// Identifies this job in its entries.
pub fn job_id(now: DateTime<Utc>) -> (i64, u64) {
    // The host's clock has whole seconds, and this machine's tells two jobs in the same second apart.
    (now.timestamp(), Utc::now().timestamp_micros().unsigned_abs() * 1000 + fastrand::u64(..1000))
}

impl SharedComment<'_> {
    /// Oldest first. There are several if two jobs have each created one.
    fn own<'c>(&self, comments: &'c Comments) -> Vec<&'c Comment> {
        comments.all.iter().filter(|comment| comment.is_own && comment.body.starts_with(self.marker)).collect()
    }

    pub fn exists(&self, comments: &Comments) -> bool {
        !self.own(comments).is_empty()
    }

    pub fn entries<T: Content>(&self, comments: &Comments) -> Entries<T> {
        let mut entries = Entries::new();
        self.own(comments)
            .iter()
            .filter_map(|comment| decode(&comment.body))
            .for_each(|more| merge(&mut entries, more));
        entries
    }

    /// Adds this job's entries to the comment. `draw` is given the room for its text.
    pub fn update<T: Content>(
        &self,
        own: &Entries<T>,
        mut draw: impl FnMut(&Entries<T>, &Comments, usize) -> anyhow::Result<String>,
    ) -> anyhow::Result<Written> {
        let mut quiet = Duration::from_secs(self.settling.map_or(0, |settling| settling.settle));
        let (mut has_written, mut last_seen, mut last_error) = (false, None, None);
        for round in 1..=MOST_ROUNDS {
            let began = Instant::now();
            let comments = self.forge.comments(self.number)?;
            let (existing, mut entries) = (self.own(&comments), self.entries::<T>(&comments));
            let has_own = own.iter().all(|(name, own)| entries.get(name).is_some_and(|entry| entry.job >= own.job));
            if has_written && has_own && existing.len() == 1 {
                if last_seen.replace(existing[0].body.clone()).as_ref() == Some(&existing[0].body)
                    || round == MOST_ROUNDS
                {
                    return Ok(Written::Yes);
                }
                std::thread::sleep(quiet);
                continue;
            }
            merge(&mut entries, own.clone());
            let mut stored = entries.clone();
            if self.withholds_values {
                stored.values_mut().for_each(|entry| entry.content.withhold_values());
            }
            let state = encode(stored)?;
            let text = draw(&entries, &comments, MAX_COMMENT_BYTES - state.len())?;
            let body = format!("{}\n{}\n\n{state}", self.marker, text.trim_end());
            match self.write(&existing, &body) {
                Ok(()) if self.settling.is_none() => return Ok(Written::Yes),
                Ok(()) => {
                    // Where calls are slow, the other jobs' edits arrive late too.
                    quiet = quiet.max(began.elapsed() * 2).min(Duration::from_secs(60));
                    (has_written, last_seen) = (true, Some(body));
                    std::thread::sleep(quiet.mul_f64(1.0 + fastrand::f64() / 2.0));
                }
                Err(Failure::Permanent(error)) if http::has_status(&error, &[403]) => return Ok(Written::NotAllowed),
                // Another job has just deleted its duplicate, or a person has deleted the comment.
                Err(Failure::Permanent(error)) if http::has_status(&error, &[404]) && !existing.is_empty() => {
                    last_error = Some(error)
                }
                Err(Failure::Permanent(error)) => return Err(error.context("cannot write the comment")),
                // The write may have happened, so the next round looks before it writes.
                Err(Failure::Transient { error, wait }) if round < 8 => {
                    eprintln!("kubeplan: {error:#}. Trying again.");
                    std::thread::sleep(
                        wait.unwrap_or(Duration::from_millis(250 << round)).min(Duration::from_secs(60)),
                    );
                }
                Err(failure) => return Err(failure.into_error().context("cannot write the comment")),
            }
        }
        match last_error {
            Some(error) => Err(error.context("cannot write the comment")),
            None => bail!("other jobs kept overwriting the comment; run this job again"),
        }
    }

    fn write(&self, existing: &[&Comment], body: &str) -> Result<(), Failure> {
        let Some((oldest, duplicates)) = existing.split_first() else {
            return self.forge.create_comment(self.number, body);
        };
        self.forge.edit_comment(self.number, oldest.id, body)?;
        duplicates.iter().try_for_each(|duplicate| self.forge.delete_comment(self.number, duplicate.id))
    }
}

fn merge<T>(entries: &mut Entries<T>, more: Entries<T>) {
    for (name, entry) in more {
        if entries.get(&name).is_none_or(|known| known.job <= entry.job) {
            entries.insert(name, entry);
        }
    }
}

/// The random number makes each version of the comment differ from every other.
fn encode<T: Content>(mut entries: Entries<T>) -> anyhow::Result<String> {
    for level in 0.. {
        let json = serde_json::to_vec(&(fastrand::u32(1 << 31..), &entries))?;
        let line = format!("{STATE_START}{}{STATE_END}", BASE64_STANDARD.encode(zstd::encode_all(json.as_slice(), 9)?));
        if line.len() <= MOST_STATE_BYTES && decode::<T>(&line).is_some() {
            return Ok(line);
        }
        if entries.values_mut().map(|entry| entry.content.shrink(level)).filter(|has_more| *has_more).count() == 0 {
            break;
        }
    }
    bail!("{} stacks do not fit in one comment; use a kubeplan server for this many", entries.len())
}

fn decode<T: Content>(body: &str) -> Option<Entries<T>> {
    let line = body.trim_end().lines().last()?.strip_prefix(STATE_START)?.strip_suffix(STATE_END)?;
    let packed = BASE64_STANDARD.decode(line).ok()?;
    let mut json = Vec::new();
    zstd::Decoder::new(packed.as_slice()).ok()?.take(MOST_UNPACKED_BYTES).read_to_end(&mut json).ok()?;
    serde_json::from_slice::<(u32, Entries<T>)>(&json).ok().map(|(_, entries)| entries)
}
