//! Finds credentials inside a string whose language is not known, such as a script, a configuration file or a URL.
//! [`find`] runs every scanner:
//!
//! | Scanner | Example |
//! |---|---|
//! | `formats` | `ghp_…`, or a private key |
//! | `tables` | A `password` column in CSV or SQL |
//! | `urls` | `postgres://app:x@db` |
//! | `commands` | `mysql -px` |
//! | `xml` | `<password>x</password>` |
//! | `assignments`, which falls back on `nearby` | `password = x` |
//!
//! The scanners use `literals` to find where a value ends.

mod assignments;
pub mod commands;
mod formats;
mod literals;
mod nearby;
mod tables;
mod urls;
mod xml;

use super::names;
use super::names::Likelihood::{self, Certain};
use crate::secrets::Span;

/// A credential in a text.
#[derive(Clone)]
pub struct Found {
    pub span: Span,
    /// The match is certain enough to raise a finding. An uncertain match is only hidden.
    pub is_certain: bool,
}

impl Found {
    /// The text at `span`, if it looks enough like a credential at this likelihood.
    pub fn if_credential(text: &str, span: Span, likelihood: Likelihood) -> Option<Found> {
        let value = text.get(span.clone()).filter(|value| names::fits(likelihood, value))?;
        Some(Found { span, is_certain: likelihood == Certain && !value.starts_with(['$', '(']) })
    }
}

/// Every credential in the text. The spans are in no order, and may overlap.
pub fn find(text: &str) -> Vec<Found> {
    let mut found = Vec::new();
    if text.len() < 6 {
        return found;
    }
    formats::find(text, &mut found);
    tables::find(text, &mut found);
    if text.contains(['=', ':', ' ', '>', '\t', '(', ';']) {
        urls::find(text, &mut found);
        commands::find(text, &mut found);
        xml::find(text, &mut found);
        assignments::find(text, &mut found);
    }
    found
}

/// Searches a list of arguments that was joined with spaces. It skips assignments, because the caller judges each item
/// by the item before it.
pub fn find_in_command(line: &str) -> Vec<Found> {
    let mut found = Vec::new();
    commands::find(line, &mut found);
    if line.contains("-p ") || line.contains("-P ") || line.contains("-u ") || line.contains("--user ") {
        formats::find(line, &mut found);
    }
    found
}
