//! Sums up what a benchmark has measured.

use std::fmt;
use std::time::Duration;

/// By nearest rank, so it is always one of the values.
pub fn percentile(values: impl IntoIterator<Item = f64>, percent: usize) -> f64 {
    let mut sorted: Vec<f64> = values.into_iter().collect();
    sorted.sort_by(f64::total_cmp);
    sorted[(sorted.len() * percent).div_ceil(100) - 1]
}

pub struct Timings(pub Vec<Duration>);

impl fmt::Display for Timings {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let at = |percent| percentile(self.0.iter().map(|time| time.as_secs_f64() * 1000.0), percent);
        write!(out, "median {:.1} ms, ", at(50))?;
        if self.0.len() >= 100 {
            write!(out, "99th percentile {:.1} ms, ", at(99))?;
        }
        write!(out, "slowest {:.1} ms, of {}", at(100), self.0.len())
    }
}
