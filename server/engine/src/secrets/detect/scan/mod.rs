//! Finds credentials inside a text.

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
    /// Sure enough to tell the author, not only to hide it.
    pub is_certain: bool,
}

impl Found {
    /// What stands at `span`, if that can be a credential where one is this likely.
    pub fn if_credential(text: &str, span: Span, likelihood: Likelihood) -> Option<Found> {
        let value = text.get(span.clone()).filter(|value| names::fits(likelihood, value))?;
        Some(Found { span, is_certain: likelihood == Certain && !value.starts_with(['$', '(']) })
    }
}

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

/// For a list of arguments, joined with spaces. Names need no search there: each item is judged by the one before it.
pub fn find_in_command(line: &str) -> Vec<Found> {
    let mut found = Vec::new();
    commands::find(line, &mut found);
    if line.contains("-p ") || line.contains("-P ") || line.contains("-u ") || line.contains("--user ") {
        formats::find(line, &mut found);
    }
    found
}
