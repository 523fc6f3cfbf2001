//! Compares a masked value of an approved Report with a clear value of the new plan. A hidden value is compared by its
//! fingerprint.

use foldhash::HashSet;

use crate::assemble::ReportBuilder;
use crate::report::{Field, HIDDEN_PART, Path, Report, Shown, Step};
use crate::secrets::Place;
use crate::value::{Value, document};

const NO_KEY: &str = "`KUBEPLAN_FINGERPRINT_KEY` is not set in this job";
const APPROVED_WITHOUT_KEY: &str = "the approved plan was reviewed without `KUBEPLAN_FINGERPRINT_KEY`";
const OTHER_KEY: &str = "the approved plan was reviewed with another `KUBEPLAN_FINGERPRINT_KEY`";
/// The digits of a time down to its minute. A date alone could be an image's tag.
const MINUTE_DIGITS: usize = 12;

/// Its paths are masked.
#[derive(Default)]
pub struct Comparison {
    /// `before` is the approved value, and `after` the planned one.
    pub different: Vec<Field>,
    /// Known only after apply when the plan was approved.
    pub unknown: Vec<Path>,
    /// One of those is known now, so the approval would have allowed any value there.
    is_unchecked: bool,
    /// Hidden, with the reason why there is no fingerprint to compare.
    pub undecided: Vec<(Path, &'static str)>,
}

impl Comparison {
    pub fn is_same(&self) -> bool {
        self.different.is_empty() && !self.is_unchecked && self.undecided.is_empty()
    }

    pub fn extend(&mut self, other: Comparison) {
        self.different.extend(other.different);
        self.unknown.extend(other.unknown);
        self.is_unchecked |= other.is_unchecked;
        self.undecided.extend(other.undecided);
    }
}

/// The first that finds no difference, or else the first, which is the newest approval's.
pub fn best(comparisons: impl Iterator<Item = Comparison>) -> Option<Comparison> {
    comparisons.min_by_key(|comparison| !comparison.is_same())
}

pub fn digests(report: &Report) -> HashSet<&str> {
    let of_outputs = report.fingerprints.iter().flat_map(|all| &all.outputs);
    report.changes.iter().flat_map(|change| &change.fingerprints).chain(of_outputs).map(String::as_str).collect()
}

/// Compares with the values of one approved Report.
#[derive(Clone, Copy)]
pub struct Comparer<'a> {
    pub builder: &'a ReportBuilder<'a>,
    /// The Report's fingerprints, or why they are of no use.
    pub digests: Result<&'a HashSet<&'a str>, &'static str>,
    /// The team's `omit` may have taken a member out of the approved value.
    pub may_omit: bool,
}

/// A place in the new plan.
#[derive(Clone)]
pub struct Position {
    pub place: Place,
    pub path: Path,
    /// The new plan's own diff hides something here, so a difference must not show the value either.
    pub is_secret: bool,
}

impl Position {
    pub fn new(root: &Place, path: &Path) -> Self {
        Position { place: root.at(path), path: path.clone(), is_secret: false }
    }

    fn member(&self, key: &str) -> Self {
        Position { place: self.place.field(key), path: self.path.with(key), ..*self }
    }

    fn item(&self, index: usize, item: &Value) -> Self {
        let name = item.get("name").as_str().filter(|_| !item.get("name").is_sensitive());
        let key = |name: &str| Step::Item([("name".into(), Shown::String(name.into()))].into());
        Position {
            place: self.place.item(index, item),
            path: self.path.with(name.map_or(Step::Index(index), key)),
            ..*self
        }
    }
}

impl<'a> Comparer<'a> {
    pub fn new(builder: &'a ReportBuilder<'a>, report: &Report, digests: &'a HashSet<&'a str>) -> Self {
        let digests = match (builder.fingerprint_key, &report.fingerprints) {
            (None, _) => Err(NO_KEY),
            (_, None) => Err(APPROVED_WITHOUT_KEY),
            (Some(key), Some(approved)) if key.id() != approved.key_id => Err(OTHER_KEY),
            _ => Ok(digests),
        };
        Comparer { builder, digests, may_omit: false }
    }

    /// Whether the approved Report has this fingerprint, which is taken only if it can be compared.
    pub fn has(&self, take: impl FnOnce(crate::secrets::Fingerprinter<'_>) -> String) -> Result<bool, &'static str> {
        let digests = self.digests?;
        Ok(digests.contains(&*take(self.builder.fingerprinter().ok_or(NO_KEY)?)))
    }

    /// `None` stands for a field that is absent.
    pub fn compare(&self, at: &Position, approved: Option<&Shown>, planned: Option<&Value>) -> Comparison {
        let mut comparison = Comparison::default();
        self.walk(at, approved, planned, &mut comparison);
        comparison
    }

    fn walk(&self, at: &Position, approved: Option<&Shown>, planned: Option<&Value>, found: &mut Comparison) {
        let masked_path = || self.builder.redactor.show_path(&at.path);
        let by_fingerprint = || self.has(|fingerprinter| fingerprinter.of(&at.place, planned));
        let is_same = match (approved, planned.map(Value::plain)) {
            (Some(Shown::Unknown), value) => {
                found.is_unchecked |= value.is_some_and(|value| !matches!(value, Value::Unknown | Value::ServerSet));
                return found.unknown.push(masked_path());
            }
            (None, None) | (_, Some(Value::ServerSet)) => Ok(true),
            (Some(shown @ Shown::Map(members)), Some(Value::Map(map))) => {
                // A masked key is compared from the planned side, by the fingerprint of its value.
                let approved_keys =
                    members.iter().map(|(key, _)| key.as_str()).filter(|key| !key.contains(HIDDEN_PART));
                for key in map.iter().map(|(key, _)| key).chain(approved_keys.filter(|key| map.get(key).is_none())) {
                    self.walk(&at.member(key), shown.get(key), map.get(key), found);
                }
                return;
            }
            (Some(Shown::List(shown)), Some(Value::List(items))) if shown.len() == items.len() => {
                for (index, (shown, item)) in shown.iter().zip(items).enumerate() {
                    self.walk(&at.item(index, item), Some(shown), Some(item), found);
                }
                return;
            }
            (Some(Shown::Document(syntax, shown)), _)
                if let Some(content) = planned.and_then(|text| document::content(text, *syntax)) =>
            {
                return self.walk(at, Some(shown), Some(&content), found);
            }
            (Some(Shown::String(masked)), Some(Value::String(text))) if masked.contains(HIDDEN_PART) => {
                by_fingerprint().or_else(|why| if self.may_be_masked_as(text, masked) { Err(why) } else { Ok(false) })
            }
            (Some(Shown::Hidden), Some(value)) if !value.is_unknown() => by_fingerprint(),
            (None, Some(_)) if self.may_omit || masked_path() != at.path => by_fingerprint(),
            (Some(Shown::String(shown)), Some(Value::String(text))) => {
                Ok(shown == text || self.differ_only_in_plan_time(shown, text))
            }
            (Some(Shown::Number(shown)), Some(Value::Number(number))) => {
                Ok(shown == number || self.differ_only_in_plan_time(&shown.to_string(), &number.to_string()))
            }
            (Some(Shown::Bool(shown)), Some(Value::Bool(flag))) => Ok(shown == flag),
            (Some(Shown::Null), Some(Value::Null)) => Ok(true),
            _ => Ok(false),
        };
        match is_same {
            Ok(true) => {}
            Err(why) => found.undecided.push((masked_path(), why)),
            Ok(false) => {
                let is_secret = at.is_secret || approved.is_some_and(Shown::hides_something);
                let show = |value| if is_secret { Shown::Hidden } else { self.builder.redactor.show(value) };
                // What a secret replaces is probably a secret too.
                let after = planned.map(show);
                let before = match after.as_ref().is_some_and(Shown::hides_something) {
                    true => approved.map(|_| Shown::Hidden),
                    false => approved.cloned(),
                };
                found.different.push(Field { path: masked_path(), before, after, ..Field::default() });
            }
        }
    }

    /// Whether the text has all the parts that the masked text shows, in their order.
    fn may_be_masked_as(&self, text: &str, masked: &str) -> bool {
        if self.builder.plan.timestamp.as_ref().is_some_and(|time| text.contains(time)) {
            return true;
        }
        let mut parts = masked.split(HIDDEN_PART).collect::<Vec<_>>().into_iter();
        let rest = parts.next().and_then(|first| text.strip_prefix(first));
        let rest = rest.zip(parts.next_back()).and_then(|(rest, last)| rest.strip_suffix(last));
        rest.is_some_and(|rest| parts.try_fold(rest, |rest, part| Some(rest.split_once(part)?.1)).is_some())
    }

    /// Whether two texts differ only in digits that spell the time of the new plan, as `plantimestamp()` and a
    /// `formatdate` of it do.
    fn differ_only_in_plan_time(&self, approved: &str, planned: &str) -> bool {
        let digits = |text: &str| text.chars().filter(char::is_ascii_digit).collect::<String>();
        let Some(time) = self.builder.plan.timestamp.as_deref().map(digits) else { return false };
        let is_alike = |(old, new): (u8, u8)| old == new || old.is_ascii_digit() && new.is_ascii_digit();
        if time.len() < MINUTE_DIGITS || approved.len() != planned.len() {
            return false;
        }
        let (mut old, new) = (digits(approved), digits(planned));
        if !approved.bytes().zip(planned.bytes()).all(is_alike) {
            return false;
        }
        for (start, _) in new.match_indices(&time[..MINUTE_DIGITS]) {
            let length = if new[start..].starts_with(&time) { time.len() } else { MINUTE_DIGITS };
            old.replace_range(start..start + length, &time[..length]);
        }
        old == new
    }
}
