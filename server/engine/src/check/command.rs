//! Reads the `/kubeplan ack` and `/kubeplan unack` lines of a comment, and says why one is refused. The server and
//! `kubeplan comment` share it, so that a command means the same to both.

use super::ReviewedFinding;
use crate::config::Config;
use crate::report::code;

const MOST_COMMANDS: usize = 100;
const LONGEST_REASON: usize = 1000;
/// What the comment's ready-made command has in place of a reason.
const PLACEHOLDER: &str = "reason";

pub struct Command<'a> {
    pub is_withdrawal: bool,
    /// `None` stands for the one stack that has the finding.
    pub stacks: Vec<Option<&'a str>>,
    pub finding_id: &'a str,
    pub reason: &'a str,
}

#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum Refusal {
    #[error("the command must be `/kubeplan ack ID reason` or `/kubeplan unack ID`")]
    Usage,
    #[error("only someone with write access to the repository can use `/kubeplan` commands")]
    NoWriteAccess,
    #[error("an acknowledgement counts only in a comment that was never edited, so write a new comment")]
    Edited,
    #[error("in this repository, someone other than the author of the pull request must acknowledge findings")]
    IsAuthor,
    #[error("the latest push has no plan of the stack {}", code(.0))]
    NoSuchStack(String),
    #[error("the plans of the latest push have no finding with that id")]
    NoSuchFinding,
    #[error("several stacks have that finding, so name the stack, as in {}", code(.0))]
    SeveralStacks(String),
    #[error("that stack failed to plan, so its findings cannot be acknowledged; fix the error and plan again")]
    PlanErrored,
    #[error("the repository's configuration enforces that rule, so its findings cannot be acknowledged")]
    Enforced,
    #[error("an acknowledgement needs a reason of up to {LONGEST_REASON} characters")]
    NoReason,
    #[error("replace the word `{PLACEHOLDER}` with why the finding is acceptable")]
    PlaceholderReason,
    #[error(
        "a newer plan was uploaded, in which this finding is new, is more severe, or may have different hidden \
         values; read the newer plan, then acknowledge again"
    )]
    NewerPlan,
}

/// Each line that begins with `/kubeplan`: its position, and the rest. Quoted and fenced lines are talk about commands.
pub fn lines(comment: &str) -> Vec<(i32, &str)> {
    let mut is_fenced = false;
    let command = |(position, line)| {
        let (word, rest) = first_word(line);
        is_fenced ^= word.starts_with("```") || word.starts_with("~~~");
        (!is_fenced && word == "/kubeplan").then_some((position, rest))
    };
    (0..).zip(comment.lines().map(str::trim)).filter_map(command).take(MOST_COMMANDS).collect()
}

impl<'a> Command<'a> {
    /// Reads `ack ID reason` or `ack eu,us:ID reason`. A stack's name may have spaces, commas and colons.
    pub fn parse(line: &'a str, is_stack: impl Fn(&str) -> bool) -> Result<Self, Refusal> {
        let (verb, text) = first_word(line);
        if !["ack", "unack"].contains(&verb) || text.is_empty() {
            return Err(Refusal::Usage);
        }
        let text = text.trim_start_matches('`');
        let as_stacks = |list: &'a str| match is_stack(list) {
            true => vec![list],
            false => list.split(',').map(str::trim).collect(),
        };
        let colons = text.match_indices(':').map(|(at, _)| at);
        let after_known = colons.rev().find(|at| as_stacks(&text[..*at]).into_iter().all(&is_stack));
        let (stacks, rest) = match after_known.or_else(|| first_word(text).0.rfind(':')) {
            Some(at) => (as_stacks(&text[..at]).into_iter().map(Some).collect(), &text[at + 1..]),
            None => (vec![None], text),
        };
        let (id, reason) = first_word(rest);
        Ok(Command { is_withdrawal: verb == "unack", stacks, finding_id: id.trim_matches('`'), reason })
    }
}

/// Finds the finding that a command names, among each stack's name and findings. Returns the stack's position too.
pub fn find<'f>(
    stacks: impl IntoIterator<Item = (&'f str, &'f [ReviewedFinding])>,
    stack: Option<&str>,
    id: &str,
) -> Result<(usize, &'f ReviewedFinding), Refusal> {
    let meant: Vec<_> =
        stacks.into_iter().enumerate().filter(|(_, (name, _))| stack.is_none_or(|stack| stack == *name)).collect();
    let with_id = |&(position, (name, findings)): &(usize, (&'f str, &'f [ReviewedFinding]))| {
        Some((position, name, findings.iter().find(|reviewed| reviewed.finding.id == id)?))
    };
    match (&meant.iter().filter_map(with_id).collect::<Vec<_>>()[..], stack) {
        (&[(position, _, reviewed)], _) => Ok((position, reviewed)),
        ([], Some(stack)) if meant.is_empty() => Err(Refusal::NoSuchStack(stack.to_owned())),
        ([], _) => Err(Refusal::NoSuchFinding),
        ([(_, first, _), ..], _) => Err(Refusal::SeveralStacks(format!("{first}:{id}"))),
    }
}

/// Whether a person with write access may acknowledge a finding for this reason.
pub fn may_acknowledge(
    config: &Config,
    rule: &str,
    has_errored: bool,
    is_author: bool,
    reason: &str,
) -> Result<(), Refusal> {
    let reason = reason.trim();
    match () {
        () if has_errored => Err(Refusal::PlanErrored),
        () if config.enforces(rule) => Err(Refusal::Enforced),
        () if reason.is_empty() || reason.chars().count() > LONGEST_REASON => Err(Refusal::NoReason),
        () if reason.trim_matches(|c: char| !c.is_alphanumeric()).eq_ignore_ascii_case(PLACEHOLDER) => {
            Err(Refusal::PlaceholderReason)
        }
        () if is_author && !config.lets_author_acknowledge() => Err(Refusal::IsAuthor),
        () => Ok(()),
    }
}

/// The sentence that tells a person that lines of their comment were refused.
pub fn refusal_notice(login: &str, lines: impl IntoIterator<Item = i32>, refusal: &str) -> String {
    let lines: Vec<String> = lines.into_iter().map(|line| (line + 1).to_string()).collect();
    let noun = if lines.len() == 1 { "line" } else { "lines" };
    format!("The command by {} was refused ({noun} {} of that comment): {refusal}.", code(login), lines.join(", "))
}

fn first_word(text: &str) -> (&str, &str) {
    text.split_once(char::is_whitespace).map_or((text, ""), |(word, rest)| (word, rest.trim_start()))
}
