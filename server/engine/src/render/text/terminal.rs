//! Writes styled lines, with every text made safe for a terminal.

use std::fmt::{self, Write};

use anstyle::{AnsiColor, Style};

use crate::render::{Line, Mark, printable};
use crate::report::{Span, spans};

pub const BOLD: Style = Style::new().bold();
pub const DIM: Style = Style::new().dimmed();
pub const RED: Style = AnsiColor::Red.on_default();
pub const GREEN: Style = AnsiColor::Green.on_default();
pub const YELLOW: Style = AnsiColor::Yellow.on_default();
pub const CYAN: Style = AnsiColor::Cyan.on_default();

pub struct Terminal {
    pub out: String,
    colour: bool,
    /// What each line starts with.
    pub indent: &'static str,
}

impl Terminal {
    pub fn new(colour: bool) -> Self {
        Terminal { out: String::new(), colour, indent: "" }
    }

    pub fn put(&mut self, style: Style, text: &str) -> fmt::Result {
        let style = if self.colour { style } else { Style::new() };
        if self.out.ends_with('\n') {
            self.out += self.indent;
        }
        write!(self.out, "{style}{}{style:#}", printable(text))
    }

    pub fn put_line(&mut self, style: Style, text: &str) -> fmt::Result {
        self.put(style, text)?;
        writeln!(self.out)
    }

    pub fn heading(&mut self, text: &str) -> fmt::Result {
        writeln!(self.out)?;
        self.put_line(BOLD, text)
    }

    pub fn prose(&mut self, style: Style, lead: &str, prose: &str) -> fmt::Result {
        self.put(DIM, lead)?;
        for span in spans(prose) {
            match span {
                Span::Code(code) if self.colour => self.put(style.fg_color(CYAN.get_fg_color()), code)?,
                Span::Code(code) => self.put(style, &format!("`{code}`"))?,
                Span::Words(words) => self.put(style, words)?,
            }
        }
        writeln!(self.out)
    }

    pub fn lines(&mut self, lines: &[Line]) -> fmt::Result {
        for line in lines {
            let style = match line.mark {
                Mark::Added => GREEN,
                Mark::Removed => RED,
                Mark::Changed => YELLOW,
                Mark::Remark => CYAN,
                Mark::Context => Style::new(),
            };
            self.put(style, &format!("  {} ", line.mark.sign()))?;
            for (piece, is_emphasised) in line.pieces() {
                self.put(if is_emphasised { style.invert() } else { style }, piece)?;
            }
            self.put_line(YELLOW, &line.comment.map(|comment| format!("  # {comment}")).unwrap_or_default())?;
        }
        Ok(())
    }
}
