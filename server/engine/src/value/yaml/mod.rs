//! Reads YAML into a [`Value`], within limits on depth and on what aliases may expand to. [`parse`] follows the
//! specification, and [`go`] also accepts what the Terraform providers' parser accepts.

mod alias_budget;
pub mod go;

pub use alias_budget::AliasBudget;
use foldhash::HashMap;
use granit_parser::{Event, Options, Parser, ScalarStyle, Tag};

use super::{Text, Value};

pub const MAX_DEPTH: usize = 64;
/// How many bytes all the aliases of one text may copy. Each node counts as `NODE_BYTES`, plus its text.
const MAX_ALIAS_BYTES: usize = 4 << 20;
const NODE_BYTES: usize = 32;

/// What unquoted scalars such as `no` and `0755` mean.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Dialect {
    /// As Kubernetes, Helm and the kubectl provider read them.
    Yaml11,
    Yaml12,
}

/// Why a text cannot be read. The message never quotes the text, which may be secret. Callers put it after a
/// clause that names the text, and add the last full stop.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum YamlError {
    #[error("it is not valid YAML (line {0})")]
    Invalid(usize),
    #[error("it is nested deeper than kubeplan's limit of {MAX_DEPTH} levels. Review it in the source code")]
    TooDeep,
    #[error("its YAML aliases expand to more than kubeplan's limit of {} MiB. Review it in the source code", MAX_ALIAS_BYTES >> 20)]
    TooManyAliases,
    #[error("the YAML aliases of the whole plan expand to more than kubeplan's limit of {} MiB. Review it in the source code", alias_budget::BYTES >> 20)]
    TooManyAliasesInPlan,
}

/// Reads every document in the text, and leaves out the empty ones.
pub fn parse(text: &str, dialect: Dialect) -> Result<Vec<Value>, YamlError> {
    Builder::default().read(text, dialect, Options::default())
}

/// Builds values from a parser's events. Both parsers use it.
#[derive(Default)]
struct Builder {
    /// Whether an unquoted key is resolved like a value and then turned back into text, so that `on` becomes `true`.
    resolves_keys: bool,
    documents: Vec<Value>,
    open: Vec<OpenContainer>,
    // The members of the open containers wait here, so that each is allocated once and with no room to spare.
    items: Vec<Value>,
    entries: Vec<(Text, Value)>,
    anchors: HashMap<usize, Value>,
    copied: usize,
}

struct OpenContainer {
    anchor: usize,
    is_map: bool,
    /// Where its items or entries begin.
    start: usize,
    key: Option<Text>,
}

/// `Err(None)` means invalid YAML. The caller knows the line, and adds it.
type BuildResult = Result<(), Option<YamlError>>;

impl Builder {
    fn read(mut self, text: &str, dialect: Dialect, options: Options) -> Result<Vec<Value>, YamlError> {
        for event in Parser::new_from_str_with_options(text.trim_start_matches('\u{feff}'), options) {
            let (event, span) = event.map_err(|error| YamlError::Invalid(error.marker().line()))?;
            self.add_event(event, dialect).map_err(|error| error.unwrap_or(YamlError::Invalid(span.start.line())))?;
        }
        Ok(self.documents)
    }

    fn add_event(&mut self, event: Event<'_>, dialect: Dialect) -> BuildResult {
        match event {
            Event::Scalar { value, style, anchor_id, tag, .. } => {
                let is_plain = matches!(style, ScalarStyle::Plain { .. }) && !tag.as_deref().is_some_and(is_string_tag);
                self.scalar(&value, is_plain.then_some(dialect), anchor_id)
            }
            Event::SequenceStart { anchor_id, .. } => self.begin(anchor_id, false),
            Event::MappingStart { anchor_id, .. } => self.begin(anchor_id, true),
            Event::SequenceEnd { .. } | Event::MappingEnd { .. } => self.end(),
            Event::Alias { anchor_id, .. } => self.alias(anchor_id),
            _ => Ok(()),
        }
    }

    /// With no dialect, as for a quoted scalar, the text stays a string whatever it looks like.
    fn scalar(&mut self, text: &str, dialect: Option<Dialect>, anchor: usize) -> BuildResult {
        let is_key = self.open.last().is_some_and(|open| open.is_map && open.key.is_none());
        let resolved = dialect.filter(|_| !is_key || self.resolves_keys).and_then(|dialect| resolve(text, dialect));
        self.add_value(resolved.filter(|value| !(is_key && value.is_null())).unwrap_or_else(|| text.into()), anchor)
    }

    fn end(&mut self) -> BuildResult {
        let open = self.open.pop().ok_or(None)?;
        let value = match open.is_map {
            true => merged(self.entries.split_off(open.start)),
            false => Value::List(self.items.split_off(open.start)),
        };
        self.add_value(value, open.anchor)
    }

    fn alias(&mut self, anchor: usize) -> BuildResult {
        let value = self.anchors.get(&anchor).ok_or(None)?.clone();
        self.count_copy(&value)?;
        self.add_value(value, 0)
    }

    fn begin(&mut self, anchor: usize, is_map: bool) -> BuildResult {
        let start = if is_map { self.entries.len() } else { self.items.len() };
        self.open.push(OpenContainer { anchor, is_map, start, key: None });
        if self.open.len() > MAX_DEPTH { Err(Some(YamlError::TooDeep)) } else { Ok(()) }
    }

    fn count_copy(&mut self, copy: &Value) -> BuildResult {
        let (bytes, depth) = measure(copy);
        self.copied += bytes;
        match () {
            () if self.copied > MAX_ALIAS_BYTES => Err(Some(YamlError::TooManyAliases)),
            () if !alias_budget::spend(bytes) => Err(Some(YamlError::TooManyAliasesInPlan)),
            () if self.open.len() + depth > MAX_DEPTH => Err(Some(YamlError::TooDeep)),
            () => Ok(()),
        }
    }

    fn add_value(&mut self, value: Value, anchor: usize) -> BuildResult {
        if anchor != 0 {
            self.count_copy(&value)?;
            self.anchors.insert(anchor, value.clone());
        }
        match self.open.last_mut() {
            None if value.is_null() => {}
            None => self.documents.push(value),
            Some(open) if !open.is_map => self.items.push(value),
            Some(open) => match open.key.take() {
                Some(key) => self.entries.push((key, value)),
                None => open.key = Some(value.scalar_text().ok_or(None)?),
            },
        }
        Ok(())
    }
}

fn is_string_tag(tag: &Tag) -> bool {
    tag.is_yaml_core_schema_tag("str")
}

/// A value's size in bytes, and its depth.
fn measure(value: &Value) -> (usize, usize) {
    let items = value.items().iter().map(|item| ("", item));
    let own = NODE_BYTES + value.as_str().map_or(0, str::len);
    items.chain(value.entries()).fold((own, 0), |(bytes, depth), (key, child)| {
        let (child_bytes, child_depth) = measure(child);
        (bytes + key.len() + child_bytes, depth.max(child_depth + 1))
    })
}

/// Builds a map and applies its `<<` merge keys. The map's own entries win, and then those of the earliest merged map.
fn merged(mut entries: Vec<(Text, Value)>) -> Value {
    let sources: Vec<_> = entries.extract_if(.., |(key, value)| key == "<<" && value.is_container()).collect();
    let maps = sources.into_iter().flat_map(|(_, source)| match source {
        Value::List(maps) => maps,
        map => vec![map],
    });
    for map in maps {
        if let Value::Map(map) = map {
            entries.splice(..0, map);
        }
    }
    Value::Map(entries.into())
}

/// The null, boolean or number that an unquoted scalar means. Returns `None` for a string.
fn resolve(text: &str, dialect: Dialect) -> Option<Value> {
    let is_yaml_11 = dialect == Dialect::Yaml11;
    match text {
        "" | "~" | "null" | "Null" | "NULL" => Some(Value::Null),
        "true" | "True" | "TRUE" => Some(true.into()),
        "false" | "False" | "FALSE" => Some(false.into()),
        "y" | "Y" | "yes" | "Yes" | "YES" | "on" | "On" | "ON" if is_yaml_11 => Some(true.into()),
        "n" | "N" | "no" | "No" | "NO" | "off" | "Off" | "OFF" if is_yaml_11 => Some(false.into()),
        _ if !text.starts_with(|c: char| c.is_ascii_digit() || "+-.".contains(c)) => None,
        _ if is_yaml_11 && text.contains('_') => number(&text.replace('_', ""), is_yaml_11),
        _ => number(text, is_yaml_11),
    }
}

fn number(text: &str, leading_zero_is_octal: bool) -> Option<Value> {
    let digits = text.strip_prefix(['+', '-']).unwrap_or(text);
    let (radix, digits) = match digits.split_at_checked(2) {
        Some(("0x", rest)) => (16, rest),
        Some(("0o", rest)) => (8, rest),
        Some(("0b", rest)) if leading_zero_is_octal => (2, rest),
        Some(_) if leading_zero_is_octal && digits.starts_with('0') => (8, digits),
        _ => (10, digits),
    };
    if !digits.starts_with(['+', '-'])
        && let Ok(whole) = i64::from_str_radix(digits, radix)
    {
        return Some(Value::from(if text.starts_with('-') { -whole } else { whole }));
    }
    // Longer runs of digits stay text, so that no change is rounded away.
    let is_float = text.len() <= 17 && text.bytes().all(|byte| byte.is_ascii_digit() || b"+-.eE".contains(&byte));
    serde_json::Number::from_f64(text.parse().ok().filter(|_| is_float)?).map(Value::Number)
}

#[cfg(test)]
mod tests {
    use super::{Dialect, YamlError, parse};

    fn read(text: &str, dialect: Dialect) -> String {
        parse(text, dialect).unwrap()[0].to_string()
    }

    #[test]
    fn dialects_differ_on_words_and_leading_zeros() {
        let text = "a: no\nb: 0644\nc: 'yes'\non: 1.5\ne: 1.2.3";
        assert_eq!(read(text, Dialect::Yaml11), "{a: false, b: 420, c: yes, e: 1.2.3, on: 1.5}");
        assert_eq!(read(text, Dialect::Yaml12), "{a: no, b: 644, c: yes, e: 1.2.3, on: 1.5}");
    }

    #[test]
    fn own_entries_win_over_merged_ones() {
        assert_eq!(
            read("a: &a {x: 1, z: 2}\nb: {z: 3, <<: *a}", Dialect::Yaml11),
            "{a: {x: 1, z: 2}, b: {x: 1, z: 3}}"
        );
    }

    #[test]
    fn the_texts_of_one_review_share_a_budget_for_aliases() {
        let text = format!("a: &a {}\nb: [*a, *a]", "x".repeat(1 << 20));
        let budget = super::AliasBudget::for_plan(b"");
        let read = std::iter::repeat_with(|| parse(&text, Dialect::Yaml11)).take(30).take_while(Result::is_ok).count();
        assert_eq!(read, 21);
        assert_eq!(parse("a: &a 1\nb: *a", Dialect::Yaml11), Err(YamlError::TooManyAliasesInPlan));
        assert!(parse("a: 1", Dialect::Yaml11).is_ok());
        drop(budget);
        assert!(parse(&text, Dialect::Yaml11).is_ok());
    }

    #[test]
    fn a_share_of_the_budget_that_is_spent_spends_all_of_it() {
        let text = format!("a: &a {}\nb: [*a, *a]", "x".repeat(1 << 20));
        let _budget = super::AliasBudget::for_plan(b"");
        let share = super::AliasBudget::share(16);
        let read =
            || std::iter::repeat_with(|| parse(&text, Dialect::Yaml11)).take(9).take_while(Result::is_ok).count();
        let (read, left) = std::thread::scope(|scope| scope.spawn(|| share.spend_on(read)).join().unwrap());
        assert_eq!(read, 1);
        share.settle(left);
        assert_eq!(parse("a: &a 1\nb: *a", Dialect::Yaml11), Err(YamlError::TooManyAliasesInPlan));
    }

    #[test]
    fn limits_hold() {
        let level = |n: usize| format!("l{}: &l{} [{}]\n", n + 1, n + 1, vec![format!("*l{n}"); 9].join(","));
        let bomb = format!("l0: &l0 [x]\n{}", (0..12).map(level).collect::<String>());
        assert_eq!(parse(&bomb, Dialect::Yaml11), Err(YamlError::TooManyAliases));
        assert_eq!(parse(&format!("{}{}", "[".repeat(99), "]".repeat(99)), Dialect::Yaml11), Err(YamlError::TooDeep));
    }
}
