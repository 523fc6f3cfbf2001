//! Keeps secrets out of the Report. Terraform's marks are not enough, so this works in four steps:
//!
//! 1. [`conceal`] marks what is secret by its place or name, and every marked text is [`Gathered`].
//! 2. A [`Hunter`] finds those texts, and what has a credential's form, inside any other string.
//! 3. [`counterpart`] hides the old value where the new one is secret, and the reverse.
//! 4. [`Hunter::show`] is the only way from a `Value` to the Report.

mod conceal;
pub mod counterpart;
pub mod forms;
mod gathered;
mod hunter;
pub mod names;
mod show;

pub use conceal::{conceal, conceal_attributes, unmarked_data};
pub use gathered::{Gathered, is_word_like};
pub use hunter::Hunter;

/// Bytes of a string that must not be shown.
pub type Span = std::ops::Range<usize>;
