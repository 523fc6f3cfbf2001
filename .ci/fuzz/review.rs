//! No input panics, and every Report can be drawn and read back.

#![no_main]

use kubeplan_engine::{Config, Report, render};

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let _ = Config::parse(&String::from_utf8_lossy(&input[..input.len().min(200)]));
    let Ok(report) = kubeplan_engine::review(input, &Config::default()) else { return };
    let json = serde_json::to_string(&report).unwrap();
    serde_json::from_str::<Report>(&json).unwrap();
    assert!(!render::text(&report, false).contains('\u{1b}'));
    assert!(render::markdown(&report).len() <= 65_535);
    report.changes.iter().for_each(|change| drop(render::listing(change)));
});
