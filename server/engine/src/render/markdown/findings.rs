//! Writes the findings: GitHub alerts for those that need attention, and lists for the rest.

use foldhash::HashMap;

use super::markup::{alert, code, details, fenced, prose, some_of};
use super::{Medium, Page, Remark, StackSummary, Summary};
use crate::render::by_cause;
use crate::report::{Finding, Severity, counted, first_sentence};
use crate::rules;

/// More alerts than this are a wall that nobody reads.
const MAX_ALERTS: usize = 10;
const MIN_REPEATS: usize = 4;
/// A longer command would be cut short.
const MAX_STACK_LIST_BYTES: usize = 255;
/// The most commands shown for one finding. The comment offers the rest once these have been run.
const MAX_COMMANDS: usize = 4;
const MAX_IN_CHECKLIST: usize = 30;
/// For the tags around a folded list, and the line breaks between lists.
const LIST_OVERHEAD: usize = 200;

/// One finding, with each stack that has it in the same state.
struct Entry<'a> {
    summary: &'a Summary,
    remark: &'a Remark,
    stacks: Vec<&'a StackSummary>,
    /// Another stack has a finding with the same id, so a command must name the stack too.
    is_shared: bool,
    /// An earlier entry has the same cause.
    is_repeat: bool,
}

/// Worst first, with the findings of one cause side by side.
fn entries(summary: &Summary, is_wanted: impl Fn(&Finding) -> bool) -> Vec<Entry<'_>> {
    let mut entries: Vec<Entry> = Vec::new();
    let (mut places, mut stacks_with) = (HashMap::default(), HashMap::<&str, usize>::default());
    for stack in &summary.stacks {
        for remark in stack.remarks.iter().filter(|remark| is_wanted(&remark.finding)) {
            let Finding { id, severity, message, .. } = &remark.finding;
            *stacks_with.entry(id).or_default() += 1;
            let state = (id, severity, message, remark.is_new, remark.is_blocking, &remark.acceptance, &stack.outdated);
            let index = *places.entry(state).or_insert(entries.len());
            if index == entries.len() {
                entries.push(Entry { summary, remark, stacks: Vec::new(), is_shared: false, is_repeat: false });
            }
            entries[index].stacks.push(stack);
        }
    }
    entries.iter_mut().for_each(|entry| entry.is_shared = stacks_with[&*entry.remark.finding.id] > 1);
    entries.sort_by_key(|entry| (entry.stacks[0].outdated.is_some(), entry.remark.finding.urgency()));
    entries
}

/// Returns how many findings did not fit.
pub fn write(summary: &Summary, medium: Medium, page: &mut Page) -> usize {
    let (notes, serious): (Vec<_>, Vec<_>) = (entries(summary, |finding| !finding.checklist).into_iter())
        .partition(|entry| entry.remark.finding.severity == Severity::Note);
    let (open, accepted): (Vec<_>, Vec<_>) = serious.into_iter().partition(|entry| entry.remark.acceptance.is_none());

    let open = with_repeats_last(open);

    // Every finding gets one line before any finding gets a full alert.
    let lines: usize = open.iter().chain(&accepted).map(|entry| entry.line().len()).sum();
    let mut spare = page.room().saturating_sub(lines + LIST_OVERHEAD);
    let mut in_alerts = 0;
    let distinct = &open[..open.partition_point(|entry| !entry.is_repeat)];
    for cause in distinct.chunk_by(Entry::has_same_cause).take(MAX_ALERTS) {
        let paragraphs: Vec<String> = cause.iter().map(Entry::paragraph).collect();
        let block = alert(medium, cause[0].remark.finding.severity, &paragraphs.join("\n\n"));
        let saved: usize = cause.iter().map(|entry| entry.line().len()).sum();
        match (spare + saved).checked_sub(block.len() + 2) {
            Some(left) if page.add(&block) => (spare, in_alerts) = (left, in_alerts + cause.len()),
            _ => break,
        }
    }
    let rest = &open[in_alerts..];
    let lead = if in_alerts > 0 { "More findings:" } else { "Findings:" };
    list(page, rest, Entry::line, |lines| format!("{lead}\n{lines}"))
        + list(page, &accepted, Entry::line, |lines| format!("Acknowledged:\n{lines}"))
        + list(page, &notes, Entry::note, |lines| details(&counted(notes.len(), "note"), &[lines.into()]))
}

/// A cause that many findings share gets one alert, so that the other causes get theirs.
fn with_repeats_last(entries: Vec<Entry<'_>>) -> Vec<Entry<'_>> {
    let kind = |remark: &'_ Remark| remark.object.as_ref().and_then(|object| object.kind.as_deref()).map(str::to_owned);
    let kinds: Vec<Option<String>> = entries.iter().map(|entry| kind(entry.remark)).collect();
    let groups = by_cause(0..entries.len(), |at| (&entries[*at].remark.finding, kinds[*at].as_deref()));
    let repeats: foldhash::HashSet<usize> =
        groups.iter().filter(|it| it.len() >= MIN_REPEATS).flat_map(|it| &it[1..]).copied().collect();
    let (repeated, first): (Vec<_>, Vec<_>) = entries.into_iter().enumerate().partition(|(at, _)| repeats.contains(at));
    let repeated = repeated.into_iter().map(|(_, entry)| Entry { is_repeat: true, ..entry });
    first.into_iter().map(|(_, entry)| entry).chain(repeated).collect()
}

pub fn write_checklist(summary: &Summary, page: &mut Page) {
    let entries = entries(summary, |finding| finding.checklist);
    let (shown, more) = entries.split_at(entries.len().min(MAX_IN_CHECKLIST));
    let title =
        format!("Checklist: {} for the Terraform code (not part of the verdict)", counted(entries.len(), "suggestion"));
    let more = if more.is_empty() { String::new() } else { format!("\n- and {} more", more.len()) };
    list(page, shown, Entry::checklist_line, |lines| details(&title, &[format!("{lines}{more}")]));
}

/// Writes as many lines as fit, and returns how many findings did not.
fn list<'a>(
    page: &mut Page,
    entries: &[Entry<'a>],
    line: impl Fn(&Entry<'a>) -> String,
    frame: impl Fn(&str) -> String,
) -> usize {
    let room = page.room().saturating_sub(frame(" ").len());
    let (mut lines, mut left_out) = (String::new(), 0);
    for entry in entries {
        match Some(entry).filter(|_| left_out == 0).map(&line) {
            Some(line) if lines.len() + line.len() <= room => lines += &line,
            _ => left_out += entry.stacks.len(),
        }
    }
    if !lines.is_empty() {
        page.add(&frame(lines.trim_end()));
    }
    left_out
}

impl Entry<'_> {
    fn has_same_cause(&self, other: &Self) -> bool {
        let (own, others) = (&self.remark.finding, &other.remark.finding);
        let is_same_change = own.change.is_some() && own.change == others.change;
        is_same_change && own.severity == others.severity && self.stacks[0].name == other.stacks[0].name
    }

    /// What happens, why, and what to do. Messages quote values, so the rule's fixed text replaces the message when
    /// values are withheld.
    fn sentences(&self) -> [String; 3] {
        let finding = &self.remark.finding;
        if !self.summary.withholds_values {
            let (headline, why) = finding.headline();
            return [headline, why, &finding.remedy].map(prose);
        }
        let change = match (self.remark.object.as_ref().filter(|object| object.kind.is_some()), &finding.address) {
            (Some(object), _) => format!("{}: ", code(object)),
            (None, Some(address)) => format!("{}: ", code(address)),
            (None, None) => String::new(),
        };
        let rule = rules::find(&finding.rule);
        let [what, why, remedy] =
            rule.map_or(["See the review.", "", ""], |rule| [rule.summary, rule.why, rule.remedy]);
        [format!("{change}{}", prose(what)), prose(why), prose(remedy)]
    }

    fn paragraph(&self) -> String {
        let [headline, why, remedy] = self.sentences();
        let mut lines = vec![format!("**{headline}** {why}"), remedy];
        let snippet = self.remark.finding.snippet.as_ref().filter(|_| !self.summary.withholds_values);
        lines.extend(snippet.map(|snippet| fenced("hcl", snippet.lines())));
        lines.push(format!("<sub>{}</sub>", self.tags()));
        lines.retain(|line| !line.is_empty());
        lines.join("\n")
    }

    fn line(&self) -> String {
        let [mut headline, ..] = self.sentences();
        if headline.ends_with("at apply.") && !self.summary.withholds_values {
            headline += &format!(" {}", prose(first_sentence(self.remark.finding.headline().1).0));
        }
        let accepted = self.remark.acceptance.as_ref().map(|given| match self.summary.withholds_values {
            true => format!(" Accepted by {}.", code(&given.by)),
            false => format!(" Accepted by {}: {}", code(&given.by), code(&given.reason)),
        });
        let severity = if self.remark.finding.severity == Severity::Danger { "Danger" } else { "Warning" };
        format!("- **{severity}:** {headline}{} <sub>{}</sub>\n", accepted.unwrap_or_default(), self.tags())
    }

    fn note(&self) -> String {
        let [headline, why, _] = self.sentences();
        format!("- {headline} {why} <sub>{}</sub>\n", self.tags())
    }

    fn checklist_line(&self) -> String {
        let [headline, ..] = self.sentences();
        format!("- {headline} <sub>{}</sub>\n", self.tags())
    }

    fn tags(&self) -> String {
        let Remark { finding, is_new, is_blocking, acceptance, .. } = self.remark;
        let mut tags = Vec::new();
        if self.summary.has_several_stacks() {
            tags.push(some_of(self.stacks.iter().filter_map(|stack| stack.name.as_ref()).map(code)));
        }
        tags.extend(finding.location.as_ref().map(|location| {
            match self.summary.blob_url.as_deref().and_then(|blob_url| location.url(blob_url)) {
                Some(url) => format!("[{}]({url})", code(location)),
                None => code(location),
            }
        }));
        tags.push(prose(&finding.rule));
        tags.extend(finding.rests_on.map(|basis| basis.describe().to_owned()));
        tags.extend(is_new.then(|| "**new**".to_owned()));
        let commands = |verb: &str, rest: &str| {
            let commands =
                self.command_targets().into_iter().map(|target| code(format!("/kubeplan {verb} {target}{rest}")));
            commands.collect::<Vec<_>>().join(" and ")
        };
        match (&self.stacks[0].outdated, acceptance) {
            (Some(commit), _) => tags.push(format!("as of {commit}")),
            (None, Some(_)) => tags.push(format!("to withdraw: {}", commands("unack", ""))),
            (None, None) if *is_blocking => tags.push(format!("to accept: {}", commands("ack", " reason"))),
            (None, None) => {}
        }
        tags.join(" · ")
    }

    /// How commands name the finding in these stacks: `5be0c3a1f784`, or `eu,us:5be0c3a1f784`.
    fn command_targets(&self) -> Vec<String> {
        let id = &self.remark.finding.id;
        if !self.is_shared {
            return vec![id.clone()];
        }
        let mut lists: Vec<String> = Vec::new();
        let mut can_extend = false;
        for name in self.stacks.iter().filter_map(|stack| stack.name.as_deref()) {
            // A name with a comma in it is understood only when it stands alone.
            let is_plain = !name.contains(',');
            match lists.last_mut() {
                Some(list) if can_extend && is_plain && list.len() + name.len() < MAX_STACK_LIST_BYTES => {
                    *list += &format!(",{name}");
                }
                _ => lists.push(name.to_owned()),
            }
            can_extend = is_plain;
        }
        lists.into_iter().take(MAX_COMMANDS).map(|list| format!("{list}:{id}")).collect()
    }
}
