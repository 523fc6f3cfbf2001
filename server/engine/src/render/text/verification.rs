//! Draws what `kubeplan verify` prints.

use std::fmt::{self, Write};

use anstyle::Style;

use super::terminal::{BOLD, DIM, GREEN, RED, Terminal, YELLOW};
use crate::render;
use crate::report::{Match, Verification, counted};

/// With `withholds_values`, it names the fields that differ and shows no value.
pub fn verification_text(verification: &Verification, colour: bool, withholds_values: bool) -> String {
    let mut terminal = Terminal::new(colour);
    terminal.verification(verification, withholds_values).expect("a string takes any write");
    terminal.out
}

impl Terminal {
    fn verification(&mut self, verification: &Verification, withholds_values: bool) -> fmt::Result {
        let (style, word, rest) = match verification.result() {
            Match::Same => (GREEN, "VERIFIED", "the plan makes the changes that were approved".into()),
            Match::CannotTell => (YELLOW, "CANNOT TELL", "the plan may not be the one that was approved".into()),
            Match::Different => (
                RED,
                "DIFFERENT",
                format!("{} from what was approved", counted(verification.differences.len(), "difference")),
            ),
        };
        self.put(style.bold(), word)?;
        self.put_line(BOLD, &format!(": {rest}"))?;
        for difference in &verification.differences {
            writeln!(self.out)?;
            self.prose(BOLD, "", &difference.message)?;
            self.put_line(DIM, &format!("  {}", difference.address))?;
            if withholds_values {
                let mut names = difference.fields.iter().map(|field| field.path.fields().collect::<Vec<_>>().join("."));
                names.try_for_each(|name| self.put_line(YELLOW, &format!("  ! {name}")))?;
            } else {
                self.lines(&render::fields(&difference.fields))?;
            }
        }
        let sections = [
            ("Cannot tell", &verification.undecided),
            ("Not compared", &verification.not_compared),
            ("Not counted as a difference", &verification.notes),
        ];
        for (title, footnotes) in sections.into_iter().filter(|(_, footnotes)| !footnotes.is_empty()) {
            self.heading(title)?;
            footnotes.iter().try_for_each(|footnote| self.prose(Style::new(), "  ", &footnote.message))?;
        }
        Ok(())
    }
}
