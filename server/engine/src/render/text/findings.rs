//! Draws the findings: what happens, why, where in the code, and what to do.

use std::fmt::{self, Write};

use anstyle::Style;
use foldhash::HashMap;

use super::terminal::{BOLD, CYAN, DIM, RED, Terminal, YELLOW};
use super::{Extent, named};
use crate::render::by_cause;
use crate::report::{Change, Finding, Report, Severity, code};

/// Fewer findings of one cause are each drawn in full.
const MIN_GROUP: usize = 4;

impl Terminal {
    pub fn findings<'r>(
        &mut self,
        report: &'r Report,
        findings: impl IntoIterator<Item = &'r Finding>,
        extent: Extent<'_>,
    ) -> fmt::Result {
        let changes: HashMap<&str, &Change> = report.changes.iter().map(|change| (&*change.id, change)).collect();
        let change_of = |finding: &Finding| changes.get(finding.change.as_deref()?).copied();
        let mut findings: Vec<&Finding> = findings.into_iter().collect();
        findings.sort_by_key(|finding| finding.urgency());
        let groups =
            by_cause(findings.iter().copied(), |finding| (*finding, change_of(finding).and_then(Change::noun)));
        let groups = groups.into_iter().filter(|group| group.len() >= MIN_GROUP && !extent.is_uncut());
        let (mut others_of, mut grouped) = (HashMap::default(), foldhash::HashSet::default());
        for mut group in groups {
            let others = group.split_off(1);
            grouped.extend(others.iter().map(|finding| &finding.id));
            others_of.insert(&group[0].id, others);
        }
        for finding in findings.into_iter().filter(|finding| !grouped.contains(&finding.id)) {
            self.finding(finding)?;
            let Some(others) = others_of.get(&finding.id) else { continue };
            let mut titles: Vec<String> =
                others.iter().filter_map(|it| change_of(it)).map(|it| code(it.title())).collect();
            titles.dedup();
            let sentence = format!("{} more like it, which `--full` shows, for {}.", others.len(), named(titles));
            self.prose(Style::new(), "  ", &sentence)?;
        }
        Ok(())
    }

    fn finding(&mut self, finding: &Finding) -> fmt::Result {
        let style = match finding.severity {
            Severity::Danger => RED,
            Severity::Warning => YELLOW,
            Severity::Note => CYAN,
        };
        let (headline, rest) = finding.headline();
        writeln!(self.out)?;
        self.put(style.bold(), finding.severity.as_str())?;
        let basis = finding.rests_on.map(|basis| format!("({}) ", basis.describe())).unwrap_or_default();
        self.prose(BOLD, &format!(" [{}] {basis}", finding.rule), headline)?;
        if !rest.is_empty() {
            self.prose(Style::new(), "  ", rest)?;
        }
        let place: Vec<String> =
            finding.location.iter().map(ToString::to_string).chain(finding.address.clone()).collect();
        self.prose(Style::new(), "  What to do: ", &finding.remedy)?;
        if !place.is_empty() {
            self.put_line(DIM, &format!("  At {}", place.join(", in ")))?;
        }
        finding
            .snippet
            .iter()
            .flat_map(|snippet| snippet.lines())
            .try_for_each(|line| self.put_line(CYAN, &format!("      {line}")))
    }
}
