//! Recognises and parses a JSON or YAML document inside a string, such as a file in a ConfigMap.

use super::Value;
use super::yaml::{self, Dialect, YamlError};
use crate::report::Syntax;

/// A string in a document can hold another document. The search for secrets follows this many levels, and a diff
/// follows one fewer, so that it never shows a level that was not searched.
pub const MAX_DEPTH: usize = 4;

/// Files that can parse as YAML by accident.
const TEXT_FILES: [&str; 16] = [
    ".sh",
    ".bash",
    ".conf",
    ".cfg",
    ".cnf",
    ".ini",
    ".toml",
    ".tf",
    ".hcl",
    ".py",
    ".js",
    ".lua",
    ".sql",
    ".md",
    ".txt",
    ".properties",
];

pub struct Document {
    pub syntax: Syntax,
    pub content: Value,
}

/// The content of a string that a Report shows as a document with this syntax.
pub fn content(text: &Value, syntax: Syntax) -> Option<Value> {
    let document = parse(".yaml", text.as_str()?, Dialect::Yaml12).ok()??;
    let is_lone = syntax == Syntax::YamlStream && document.syntax != syntax;
    Some(if is_lone { Value::List(vec![document.content]) } else { document.content }.marked_like(text))
}

/// The document in `text`, if there is one. `name` is the string's key, which may be a file name. An error means that
/// the text is YAML that exceeds the limits.
pub fn parse(name: &str, text: &str, dialect: Dialect) -> Result<Option<Document>, YamlError> {
    let trimmed = text.trim_start_matches('\u{feff}').trim();
    if trimmed.starts_with(['{', '['])
        && let Ok(content) = Value::from_json_document(trimmed)
    {
        return Ok(Some(Document { syntax: Syntax::Json, content }));
    }
    let named_yaml = name.ends_with(".yaml") || name.ends_with(".yml");
    if !named_yaml && (!text.contains('\n') || TEXT_FILES.iter().any(|ending| name.ends_with(ending))) {
        return Ok(None);
    }
    let mut documents = match yaml::parse(text, dialect) {
        Ok(documents) => documents,
        Err(YamlError::Invalid(_)) => return Ok(None),
        Err(limit) => return Err(limit),
    };
    // Prose and scripts with a colon in them come out as maps whose keys are sentences.
    let is_structured = |document: &Value| {
        document.is_container() && (named_yaml || document.entries().all(|(key, _)| !key.contains([' ', '='])))
    };
    Ok(match documents.len() {
        _ if !documents.iter().all(is_structured) => None,
        0 | 1 => documents.pop().map(|content| Document { syntax: Syntax::Yaml, content }),
        _ => Some(Document { syntax: Syntax::YamlStream, content: Value::List(documents) }),
    })
}
