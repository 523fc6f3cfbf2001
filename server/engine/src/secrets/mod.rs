//! Keeps secrets out of the Report.
//!
//! Suppose a plan rotates a sensitive variable, and a ConfigMap has that variable inside a URL:
//!
//! ```text
//! before: https://feed/Mango-Stilt/rss
//! after:  https://feed/Zebra-Quilt/rss
//! ```
//!
//! Terraform often leaves such a copy unmarked, and the plan's variables hold only the new value. The Report still
//! shows `https://feed/‹hidden›/rss` on both sides, because of four steps:
//!
//! 1. **Mark and collect.** `mark` walks each object and marks the values that are secret. `secret_objects` does that
//!    for the data of a Secret, and [`detect`] recognises the credentials that Terraform has not marked. The text of
//!    each secret, here `Zebra-Quilt`, goes into [`KnownSecrets`].
//! 2. **Find copies.** A [`Redactor`] is built from the known secrets. It finds them inside any string, even in base64
//!    or URL escapes. It also asks `detect` for credentials, through `search_cache`.
//! 3. **Hide what a secret replaces.** [`replaced_text`] compares the old string with the new one, and hides
//!    `Mango-Stilt` because a secret has taken its place. `diff::replaced_secrets` does the same for whole values.
//! 4. **Mask.** The methods in `show`, such as [`Redactor::show`], turn a `Value` into the masked form that a Report
//!    holds.

pub mod detect;
mod fingerprint;
mod known;
mod mark;
mod message;
mod redactor;
pub mod replaced_text;
mod search_cache;
mod secret_objects;
mod show;

pub use fingerprint::{FingerprintKey, Fingerprinter, Place};
pub use known::{KnownSecrets, is_word_like};
pub use mark::{mark_attributes, mark_credentials, mark_credentials_and_generated, mark_credentials_under};
pub use message::MessageMasker;
pub use redactor::Redactor;
pub use secret_objects::LAST_APPLIED;

/// A range of bytes in a string.
pub type Span = std::ops::Range<usize>;

/// Compiles one of the detectors' patterns. They treat text as bytes, which is faster than matching Unicode.
pub fn pattern(source: &str) -> regex::bytes::Regex {
    regex::bytes::RegexBuilder::new(source).unicode(false).build().expect("the pattern is valid")
}
