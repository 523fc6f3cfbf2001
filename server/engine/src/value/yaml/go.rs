//! Reads YAML as the Terraform providers do. Their Go parser is a port of libyaml, which accepts more than the
//! specification allows: brackets and quoted lines without extra indentation, or a comment with no space before it.

use std::io::Read;

use foldhash::HashMap;
use granit_parser::Options;
use libyaml_safer::{EventData, Parser, ScalarStyle};

use super::{BuildResult, Builder, Dialect, YamlError};
use crate::value::Value;

const STRING_TAG: &str = "tag:yaml.org,2002:str";
/// Text that Go's parser accepts in some places where libyaml does not.
const ONLY_IN_GO: [&str; 7] = ["\\'", ":,", ":?", ":[", ":]", ":{", ":}"];

/// Reads every document that is not empty. If the text is valid only for Go's parser, this reads just the first.
pub fn documents(text: &str) -> Result<Vec<Value>, YamlError> {
    let mut options = Options::default();
    options.block_scalar_eof_without_line_feed = true;
    // The strict parser is the faster one, and nearly every text passes it.
    match builder().read(text, Dialect::Yaml11, options) {
        Err(YamlError::Invalid(_)) if is_safe_for_libyaml(text) => first_by_libyaml(text).map(Vec::from_iter),
        strictly_read => strictly_read,
    }
}

/// Reads the first document, which is the only one that the helm provider reads.
pub fn first_document(text: &str) -> Result<Value, Unreadable> {
    let first = if is_safe_for_libyaml(text) {
        first_by_libyaml(text)
    } else {
        documents(text).map(|all| all.into_iter().next())
    };
    first.map(Option::unwrap_or_default).map_err(|error| {
        let is_certain = is_safe_for_libyaml(text) && !ONLY_IN_GO.iter().any(|part| text.contains(part));
        Unreadable { is_refused: is_certain && matches!(error, YamlError::Invalid(_)), error }
    })
}

#[derive(Debug)]
pub struct Unreadable {
    pub error: YamlError,
    /// Go's parser refuses the text too.
    pub is_refused: bool,
}

fn builder() -> Builder {
    Builder { resolves_keys: true, ..Builder::default() }
}

/// `libyaml_safer` panics on a tag that ends at a comma, and refuses brackets in a tag, which Go's parser accepts.
fn is_safe_for_libyaml(text: &str) -> bool {
    let has_odd_tag = |word: &str| {
        let mut starts = word.match_indices('!').map(|(at, _)| at);
        starts
            .find(|at| *at == 0 || word[..*at].ends_with(['[', '{', ',', ':', '?']))
            .is_some_and(|at| word[at..].contains([',', '[', ']']))
    };
    !text.split_whitespace().any(has_odd_tag)
}

fn first_by_libyaml(text: &str) -> Result<Option<Value>, YamlError> {
    let (mut builder, mut anchors) = (builder(), Anchors::default());
    let mut parser = Parser::new();
    let text = text.trim_start_matches('\u{feff}');
    // `libyaml_safer` panics where a text ends in the middle of a line.
    let ending: &[u8] = if text.ends_with('\n') { b"" } else { b"\n" };
    parser.set_input(text.as_bytes().chain(ending));
    let invalid_at = |line: u64| YamlError::Invalid(usize::try_from(line).unwrap_or_default() + 1);
    loop {
        let mut event = parser.parse().map_err(|error| invalid_at(error.problem_mark().map_or(0, |mark| mark.line)))?;
        if matches!(event.data, EventData::DocumentEnd { .. } | EventData::StreamEnd) {
            return Ok(builder.documents.pop());
        }
        if let EventData::Scalar { value, style: ScalarStyle::Literal | ScalarStyle::Folded, .. } = &mut event.data
            && event.end_mark.index > text.len() as u64
            && text.rsplit('\n').next().is_some_and(|last| !last.trim().is_empty())
            && value.ends_with('\n')
        {
            value.pop();
        }
        let line = event.start_mark.line;
        add_event(&mut builder, &mut anchors, event.data).map_err(|error| error.unwrap_or(invalid_at(line)))?;
        // Go's parser stops at the end of the first document's node, whatever follows it.
        if !builder.documents.is_empty() {
            return Ok(builder.documents.pop());
        }
    }
}

/// Gives each anchor's name a number from 1, because the builder takes 0 to mean no anchor.
#[derive(Default)]
struct Anchors(HashMap<String, usize>);

impl Anchors {
    fn number(&mut self, name: Option<String>) -> usize {
        let next = self.0.len() + 1;
        name.map_or(0, |name| *self.0.entry(name).or_insert(next))
    }
}

fn add_event(builder: &mut Builder, anchors: &mut Anchors, event: EventData) -> BuildResult {
    match event {
        EventData::Scalar { anchor, tag, value, style, .. } => {
            let is_plain = style == ScalarStyle::Plain && tag.as_deref() != Some(STRING_TAG);
            builder.scalar(&value, is_plain.then_some(Dialect::Yaml11), anchors.number(anchor))
        }
        EventData::SequenceStart { anchor, .. } => builder.begin(anchors.number(anchor), false),
        EventData::MappingStart { anchor, .. } => builder.begin(anchors.number(anchor), true),
        EventData::SequenceEnd | EventData::MappingEnd => builder.end(),
        EventData::Alias { anchor } => builder.alias(anchors.number(Some(anchor))),
        _ => Ok(()),
    }
}

#[cfg(test)]
mod tests {
    use super::{documents, first_document};

    #[test]
    fn yaml_that_only_go_accepts_is_read() {
        let cases = [
            ("a:\n  b: {\n  c: d\n  }", "{a: {b: {c: d}}}"),
            ("a:\n  b: \"first\n  second\"", "{a: {b: first second}}"),
            ("a:\n  b: '{\n    c\n  }'", "{a: {b: { c }}}"),
            ("a: \"b\"# note", "{a: b}"),
            ("a: {on: x, 010: z, 'off': w}", "{a: {8: z, off: w, true: x}}"),
            ("a: &b [1]\nc: *b\nd: !!str 2\ne: |\n  f", "{a: [1], c: [1], d: 2, e: f}"),
        ];
        for (text, read) in cases {
            assert_eq!(documents(text).unwrap()[0].to_string(), read);
            assert_eq!(first_document(text).unwrap().to_string(), read);
        }
    }

    #[test]
    fn nothing_after_the_first_document_counts() {
        assert_eq!(first_document("a: 1\n---\nb: [").unwrap().to_string(), "{a: 1}");
        assert!(first_document("---\n# nothing\n---\nb: 2").unwrap().is_null());
    }

    #[test]
    fn an_error_is_certain_only_where_go_reports_it_too() {
        assert!(first_document("a: 1\n  b: 2\n").unwrap_err().is_refused);
        assert!(!first_document("a: [!b, c\n").unwrap_err().is_refused);
        assert!(!first_document(r#"a: "b\'c""#).unwrap_err().is_refused);
        assert!(!first_document(&"[".repeat(99)).unwrap_err().is_refused);
    }

    #[test]
    fn no_text_makes_the_parser_panic() {
        let pieces = [
            "a", ":", ": ", "- ", "\n", "\n  ", " ", "\t", "\r", "[", "]", "{", "}", ",", "'", "\"", "\\", "#", "|",
            ">", "+", "2", "!", "!!", "!<", "&", "*", "?", "%", "%TAG ", "%YAML ", "---", "...", "é", "\u{85}",
            "\u{2028}", "\\u", "\\x",
        ];
        let mut random = fastrand::Rng::with_seed(1);
        let read = (0..20_000).filter(|_| {
            let text: String = (0..random.usize(..12)).map(|_| pieces[random.usize(..pieces.len())]).collect();
            first_document(&text).is_ok()
        });
        assert!(read.count() > 1000);
    }
}
