//! The error for an invalid configuration file. The YAML library words its errors for Rust programmers, so this
//! rewords the common ones for the person who edits the file.

use serde_saphyr::{Error, UserMessageFormatter};

use crate::report::{code, joined};

/// Why a configuration file cannot be used.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("line {line}: {message}")]
pub struct ConfigError {
    pub line: u64,
    /// Has no capital and no full stop, because callers put it inside their own sentences.
    pub message: String,
}

impl ConfigError {
    pub(super) fn from_yaml(error: &Error) -> Self {
        let line = error.location().map_or(1, |location| location.line());
        ConfigError { line, message: describe(error.without_snippet()) }
    }
}

fn describe(error: &Error) -> String {
    let one_of = |names: &[&str]| joined(names.iter().map(code).collect(), "or");
    match error {
        Error::SerdeUnknownField { field, expected, .. } => {
            format!("the key {} is not known here; use {}", code(field), one_of(expected))
        }
        Error::SerdeUnknownVariant { variant, expected, .. } => {
            format!("the value {} is not allowed here; use {}", code(variant), one_of(expected))
        }
        Error::SerdeMissingField { field, .. } => format!("this entry needs the key {}; add it", code(field)),
        Error::DuplicateMappingKey { key: Some(key), .. } => {
            format!("the key {} appears twice; keep only one", code(key))
        }
        Error::Unexpected { expected: "sequence start", .. } => {
            "this value must be a list; start each item on its own line with `-`".into()
        }
        Error::Unexpected { expected: "mapping start", .. } => {
            "this value must be a map; write it as `key: value` pairs".into()
        }
        Error::Unexpected { expected: "string scalar", .. } => {
            "this value must be a single string; put it in quotes if it starts with `[` or `{`".into()
        }
        Error::InvalidScalar { ty: "boolean", .. } => "this value must be `true` or `false`".into(),
        Error::NullIntoString { .. } => "this key has no value; give it one".into(),
        Error::MultipleDocuments { .. } => "the file has several YAML documents; remove the `---` between them".into(),
        Error::UnknownAnchor { .. } => {
            "YAML reads a value that starts with `*` as an alias; put the value in quotes".into()
        }
        Error::ExternalMessage { .. } => format!("the file is not valid YAML: {}", library_message(error)),
        // This includes kubeplan's own messages about rule ids, versions and patterns.
        _ => library_message(error),
    }
}

/// The library's message without its position, which `ConfigError::line` holds.
fn library_message(error: &Error) -> String {
    let message = error.render_with_formatter(&UserMessageFormatter);
    message.rsplit_once(" at line ").map_or(message.as_str(), |(message, _)| message).to_owned()
}
