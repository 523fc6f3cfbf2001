//! Works out which acknowledgements hold, from the `/kubeplan` commands in a pull request's comments. With no server to
//! remember a command, every run reads them all again, oldest first.

use std::collections::HashMap;
use std::collections::hash_map::Entry;

use kubeplan_engine::Config;
use kubeplan_engine::check::command::{self, Command, Refusal};
use kubeplan_engine::check::{Acknowledgement, ReviewedStack, Seen};

use super::stack::StackState;
use crate::forge::shared_comment::Entries;
use crate::forge::{Comment, Comments, Forge};

const MOST_REFUSALS: usize = 5;

pub struct Commands<'a> {
    forge: &'a dyn Forge,
    config: &'a Config,
    author_id: Option<i64>,
    /// Whether each person has write access, by their id.
    may_write: HashMap<i64, bool>,
}

#[derive(Default)]
pub struct Outcome {
    /// Newest first.
    pub acknowledgements: Vec<Acknowledgement>,
    /// Why commands of the last comment that has any were refused.
    pub notices: Vec<String>,
}

/// A stack, and its findings before any acknowledgement.
type Stack<'s> = (&'s str, &'s StackState, ReviewedStack);

impl<'a> Commands<'a> {
    pub fn new(forge: &'a dyn Forge, config: &'a Config, author_id: Option<i64>) -> Self {
        Commands { forge, config, author_id, may_write: HashMap::new() }
    }

    pub fn carry_out(&mut self, entries: &Entries<StackState>, comments: &Comments) -> anyhow::Result<Outcome> {
        let stacks: Vec<Stack<'_>> = (entries.iter())
            .map(|(name, entry)| {
                (name.as_str(), &entry.content, entry.content.for_check(name).review(self.config, &[]))
            })
            .collect();
        let last_planned = entries.values().map(|entry| entry.job.0).max().unwrap_or_default();
        let mut outcome = Outcome::default();
        for comment in comments.all.iter().filter(|comment| !comment.is_by_bot) {
            let lines = command::lines(&comment.body);
            if lines.is_empty() {
                continue;
            }
            let may_write = match self.may_write.entry(comment.author_id) {
                Entry::Occupied(known) => *known.get(),
                Entry::Vacant(place) => *place.insert(self.forge.may_write(comment)?),
            };
            let mut refusals: Vec<(i32, String)> = Vec::new();
            for (line, text) in lines {
                let refusal =
                    match self.carry_out_line(&stacks, comment, text, may_write, &mut outcome.acknowledgements) {
                        Ok(()) => continue,
                        // A later plan no longer has the finding.
                        Err(Refusal::NoSuchFinding | Refusal::NoSuchStack(_))
                            if comment.created_at.timestamp() < last_planned =>
                        {
                            continue;
                        }
                        Err(refusal) => refusal.to_string(),
                    };
                refusals.push((line, refusal));
            }
            let notice = |same: &[(i32, String)]| {
                command::refusal_notice(&comment.author_login, same.iter().map(|(line, _)| *line), &same[0].1)
            };
            outcome.notices = refusals.chunk_by(|a, b| a.1 == b.1).take(MOST_REFUSALS).map(notice).collect();
        }
        outcome.acknowledgements.reverse();
        Ok(outcome)
    }

    /// For all of the stacks that it names, or for none. An edited comment can withdraw, but not acknowledge.
    fn carry_out_line(
        &self,
        stacks: &[Stack<'_>],
        comment: &Comment,
        text: &str,
        may_write: bool,
        given: &mut Vec<Acknowledgement>,
    ) -> Result<(), Refusal> {
        if !may_write {
            return Err(Refusal::NoWriteAccess);
        }
        let command = Command::parse(text, |name| stacks.iter().any(|(known, ..)| *known == name))?;
        let is_by_author = Some(comment.author_id) == self.author_id;
        let mut named = Vec::new();
        // A job that cannot write the comment sees only its own stacks, so a stack that it does not know is no fault.
        let is_known = |stack: &&Option<&str>| {
            command.stacks.len() == 1 || stacks.iter().any(|(known, ..)| Some(*known) == **stack)
        };
        for stack in command.stacks.iter().filter(is_known) {
            let findings = stacks.iter().map(|(name, _, reviewed)| (*name, reviewed.findings.as_slice()));
            let (position, reviewed) = command::find(findings, *stack, command.finding_id)?;
            let (name, state, _) = &stacks[position];
            if !command.is_withdrawal {
                if comment.is_edited {
                    return Err(Refusal::Edited);
                }
                command::may_acknowledge(
                    self.config,
                    &reviewed.finding.rule,
                    state.errored,
                    is_by_author,
                    command.reason,
                )?;
                let mut same = state.findings.iter().filter(|known| known.finding.id == command.finding_id);
                if same.any(|known| comment.created_at.timestamp() <= known.acknowledgeable_after) {
                    return Err(Refusal::NewerPlan);
                }
            }
            named.push(Acknowledgement {
                stack: (*name).to_owned(),
                finding_id: command.finding_id.to_owned(),
                seen: Seen::of(reviewed, 0),
                reason: command.reason.trim().to_owned(),
                user_login: comment.author_login.clone(),
                is_by_author,
                created_at: comment.created_at.into(),
            });
        }
        match command.is_withdrawal {
            true => given.retain(|one| {
                !named.iter().any(|other| (&one.stack, &one.finding_id) == (&other.stack, &other.finding_id))
            }),
            false => given.extend(named),
        }
        Ok(())
    }
}
