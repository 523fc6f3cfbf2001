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

/// The message without the names and values that it quotes, and without its object's kind.
fn wording(finding: &Finding, kind: Option<&str>) -> String {
    let words =
        spans(&finding.message).filter_map(|span| if let Span::Words(words) = span { Some(words) } else { None });
    words.flat_map(str::split_whitespace).filter(|word| Some(*word) != kind).collect::<Vec<_>>().join(" ")
}
