//! Keeps secrets out of the Report. Terraform's marks are not enough, so this works in four steps:
//!
//! 1. [`conceal`] marks what is secret by its place or name, and every marked text is [`KnownSecrets`]. A diff takes only
//!    what has been [`Concealed`].
//! 2. A [`Redactor`] finds those texts, and what has a credential's form, inside any other string.
//! 3. [`counterpart`] hides the old value where the new one is secret, and the reverse.
//! 4. [`Redactor::show`] is the only way from a `Value` to the Report.

pub mod detect;
mod known;
mod mark;
mod redactor;
pub mod replaced_text;
mod search_cache;
mod secret_objects;
mod show;

pub use known::{KnownSecrets, is_word_like};
pub use mark::{mark_attributes, mark_credentials, mark_credentials_and_generated, mark_credentials_under};
pub use redactor::Redactor;
pub use secret_objects::LAST_APPLIED;

/// Bytes of a string that must not be shown.
pub type Span = std::ops::Range<usize>;

/// For the patterns in this module's tables, which all match ASCII and so end between characters.
fn pattern(source: &str) -> regex::bytes::Regex {
    regex::bytes::RegexBuilder::new(source).unicode(false).build().expect("the pattern is valid")
}
