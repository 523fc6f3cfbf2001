//! Groups the findings that share a cause, so that twelve objects with one fault take the room of one.

use foldhash::HashMap;

use crate::report::{Finding, Span, spans};

/// The groups come in the order of their first findings. `finding_of` gives an item's finding and its object's kind.
pub fn by_cause<'f, Item>(
    items: impl IntoIterator<Item = Item>,
    finding_of: impl Fn(&Item) -> (&'f Finding, Option<&'f str>),
) -> Vec<Vec<Item>> {
    let (mut groups, mut places) = (Vec::<Vec<Item>>::new(), HashMap::default());
    for item in items {
        let (finding, kind) = finding_of(&item);
        let fields: Vec<&str> = finding.path.fields().collect();
        let cause = (
            &finding.rule,
            finding.severity,
            finding.change.is_none().then_some(&finding.id),
            wording(finding, kind),
            fields.last().copied(),
        );
        let place = *places.entry(cause).or_insert(groups.len());
        groups.resize_with(groups.len().max(place + 1), Vec::new);
        groups[place].push(item);
    }
    groups
}

/// The headline and the remedy without the name of the finding's own object, and the rest without any quoted value.
fn wording(finding: &Finding, kind: Option<&str>) -> String {
    let (headline, rest) = finding.headline();
    let mut words: Vec<&str> = Vec::new();
    for (prose, keeps_values) in [(headline, true), (rest, false), (&finding.remedy, true)] {
        for span in spans(prose) {
            match span {
                Span::Words(own) => words.extend(own.split_whitespace()),
                Span::Code(_)
                    if words.pop_if(|last| kind.and_then(|kind| kind.rsplit(' ').next()) == Some(*last)).is_some() => {}
                Span::Code(value) if keeps_values && Some(value) != finding.address.as_deref() => words.push(value),
                Span::Code(_) => {}
            }
        }
    }
    words.join(" ")
}
