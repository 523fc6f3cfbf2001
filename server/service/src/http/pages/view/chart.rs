//! A bar chart by day, in SVG. Its widths are percentages, so the chart fits any page while its text keeps its size.

use askama::Template;

use super::wording::counted;
use crate::history::statistics::Day;

const TOP: usize = 10;
const BASELINE: usize = 110;
const DATES_NAMED: usize = 5;

#[derive(Template)]
#[template(path = "parts/chart.html")]
pub struct Chart {
    summary: String,
    /// The value at the top of the axis.
    top: usize,
    bar_width: String,
    bars: Vec<Bar>,
    dates: Vec<(String, String)>,
}

struct Bar {
    x: String,
    y: usize,
    height: usize,
    series: &'static str,
    title: String,
}

/// A noun, which is also the bars' style, and how many of it a day has.
pub type Series = (&'static str, fn(&Day) -> usize);

impl Chart {
    /// The series are stacked, the first at the bottom.
    pub fn new(days: &[Day], series: &[Series]) -> Self {
        let highest = days.iter().map(|day| series.iter().map(|(_, count)| count(day)).sum()).max().unwrap_or(0);
        let top = round_up(highest);
        let slot = 100.0 / days.len().max(1) as f64;
        let percent = |slots: f64| format!("{:.2}%", slots * slot);

        let mut bars = Vec::new();
        for (at, day) in days.iter().enumerate() {
            let mut y = BASELINE;
            for (noun, count) in series.iter().map(|(noun, count)| (*noun, count(day))).filter(|(_, count)| *count > 0)
            {
                let height = (count * (BASELINE - TOP) / top).max(2);
                y -= height;
                let title = format!("{}: {}", day.date.format("%b %-d"), counted(count, noun));
                bars.push(Bar { x: percent(at as f64 + 0.15), y, height, series: noun, title });
            }
        }
        let step = days.len().div_ceil(DATES_NAMED).max(1);
        let named = days.iter().enumerate().skip(step / 2).step_by(step);
        let totals: Vec<_> =
            series.iter().map(|(noun, count)| counted(days.iter().map(count).sum::<usize>(), noun)).collect();
        Chart {
            summary: format!("{} in {}", totals.join(" and "), counted(days.len(), "day")),
            top,
            bar_width: percent(0.7),
            bars,
            dates: named.map(|(at, day)| (percent(at as f64 + 0.5), day.date.format("%b %-d").to_string())).collect(),
        }
    }
}

/// To a round number whose half is whole.
fn round_up(highest: usize) -> usize {
    highest.max(2).next_multiple_of(10usize.pow(highest.max(1).ilog10()).max(2))
}
