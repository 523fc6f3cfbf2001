//! Seeded summaries of hostile plans, read back by an independent CommonMark parser.

use fastrand::Rng;
use pulldown_cmark::{Event, Options, Parser, Tag, TagEnd};
use serde_json::json;

use super::{Acceptance, Medium, Since, StackSummary, Summary};
use crate::report::{Severity, code};
use crate::tests::support::TestPlan;

const URL: &str = "https://kubeplan.example/repos/acme/infra/pulls/1";
/// A marker in every string from a plan, so that the tests can find plan text in the output.
const TAINT: &str = "zq";
const VALUE: &str = "plum";
const OWN_TAGS: [&str; 5] = ["details", "summary", "code", "sub", "b"];

#[rustfmt::skip]
const HOSTILE: [&str; 34] = [
    "`", "``", "```", "\n```\n", "\n````````\n", "~~~", "\n", "\n\n", "\r", "\r\n", "\t", " ", "\\", "|", "**", ". ",
    "@octocat", "@acme/admins", "#26", "GH-26", "acme/infra#26", "https://evil.example", "www.evil.example",
    "![x](//evil.example/a.png)", "</details>", "</code>", "</summary>", "<!--", "<img src=x>", "&#64;octocat",
    "\n# ", "\n> [!NOTE]\n", "\u{202e}", "é🦀",
];

fn hostile(random: &mut Rng) -> String {
    let most = if random.u8(..20) == 0 { 200 } else { 5 };
    let pieces =
        (0..random.usize(1..most)).map(|_| [HOSTILE[random.usize(..HOSTILE.len())], ["", TAINT][random.usize(..2)]]);
    pieces.flatten().chain([TAINT]).collect()
}

/// Changes with hostile names, keys and values. Those of Deployments raise findings.
fn plan(random: &mut Rng, changes: usize) -> TestPlan {
    (0..changes).fold(TestPlan::new(), |plan, at| {
        let metadata = json!({"name": format!("{}{at}", hostile(random)), "namespace": hostile(random)});
        // A harmless kind is shown outside code, so it must not have the marker.
        let (key, kind, shape) = (hostile(random), hostile(random).replace(TAINT, "K"), random.u8(..6));
        let [before, after] = ["old", "new"].map(|side| {
            let pairs = json!({&key: format!("{VALUE}{side}{}", hostile(random))});
            let pod = json!({"metadata": {"labels": pairs}, "spec": {"containers": [{"name": key, "image": VALUE}]}});
            let spec = json!({"selector": {"matchLabels": pairs}, "template": pod});
            match shape {
                0 | 1 => json!({"apiVersion": "apps/v1", "kind": "Deployment", "metadata": metadata, "spec": spec}),
                2 => json!({"apiVersion": "example.com/v1", "kind": kind, "metadata": metadata, "spec": pairs}),
                _ => json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata, "data": pairs}),
            }
        });
        let side = |object| json!({"manifest": object, "object": object});
        let change = match random.u8(..5) {
            0 => json!({"actions": ["create"], "before": null, "after": side(after)}),
            1 => json!({"actions": ["delete"], "before": side(before), "after": null}),
            2 => json!({"actions": ["delete", "create"], "before": side(before), "after": side(after)}),
            _ => json!({"actions": ["update"], "before": side(before), "after": side(after)}),
        };
        plan.resource(&format!("kubernetes_manifest.r{at}[{}]", json!(hostile(random))), change)
    })
}

fn stack(random: &mut Rng, changes: usize) -> StackSummary {
    let mut stack = StackSummary::from(&plan(random, changes).review());
    stack.name = Some(hostile(random));
    stack.outdated = (random.u8(..6) == 0).then(|| "0ld1234".into());
    stack.since = random.bool().then(|| Since { commit: "0ld1234".into(), ..Since::default() });
    for remark in &mut stack.remarks {
        (remark.is_new, remark.is_blocking) = (random.bool(), random.bool());
        let acceptance = Acceptance { by: hostile(random), reason: format!("{VALUE}{}", hostile(random)) };
        remark.acceptance = (random.u8(..4) == 0).then_some(acceptance);
    }
    stack
}

fn summary(seed: u64) -> Summary {
    let random = &mut Rng::with_seed(seed);
    let (stacks, changes) = match seed % 40 {
        0 => (1, 300),
        1 => (120, 2),
        2..6 => (3, 25),
        _ => (random.usize(..4), random.usize(..5)),
    };
    let names = |random: &mut Rng| (0..random.usize(..12).saturating_sub(2)).map(|_| hostile(random)).collect();
    Summary {
        blob_url: None,
        commit: Some("abc1234".into()),
        url: Some(URL.into()),
        stacks: (0..stacks).map(|_| stack(random, changes)).collect(),
        waiting: names(random),
        may_grow: seed.is_multiple_of(5),
        failed: names(random),
        notices: vec![format!("The command by {} was not carried out.", code(hostile(random)))],
        withholds_values: seed % 3 == 2,
    }
}

/// What GitHub would act on: the text that is not code. Fails on any markup but our own, and on a tag left open.
fn live_text(markdown: &str) -> String {
    let (mut live, mut open, mut is_fenced) = (String::new(), Vec::new(), false);
    for event in Parser::new_ext(markdown, Options::ENABLE_TABLES | Options::ENABLE_STRIKETHROUGH) {
        match event {
            Event::Start(Tag::CodeBlock(_)) | Event::End(TagEnd::CodeBlock) => is_fenced = !is_fenced,
            Event::Start(Tag::Link { dest_url, .. }) => assert_eq!(&*dest_url, URL),
            Event::Start(Tag::Image { .. } | Tag::Table(_)) | Event::Rule => panic!("{event:?} in:\n{markdown}"),
            Event::Text(text) if !is_fenced => live += &text,
            Event::Html(html) | Event::InlineHtml(html) => live += &outside_code(&html, &mut open),
            Event::Code(_) => live.push_str("``"),
            _ => live.push('\n'),
        }
    }
    assert!(open.is_empty(), "{open:?} left open in:\n{markdown}");
    live
}

fn outside_code(html: &str, open: &mut Vec<String>) -> String {
    let mut pieces = html.split('<');
    let mut live = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        let (tag, text) = piece.split_once('>').unwrap_or((piece, ""));
        match tag.strip_prefix('/') {
            Some(closed) => assert_eq!(open.pop().as_deref(), Some(closed), "{html}"),
            None if OWN_TAGS.contains(&tag) => open.push(tag.to_owned()),
            None => panic!("a foreign tag in {html}"),
        }
        if !open.iter().any(|tag| tag == "code") {
            live += text;
        }
    }
    live
}

#[test]
fn it_always_fits_and_plan_text_stays_text() {
    let (mut overflows, mut findings) = (0, 0);
    for seed in 0..80 {
        let summary = summary(seed);
        findings += summary.stacks.iter().map(|stack| stack.remarks.len()).sum::<usize>();
        for medium in [Medium::Comment, Medium::Check] {
            let markdown = summary.markdown(medium);
            assert!(markdown.len() <= super::MAX_COMMENT_BYTES, "seed {seed}: {} bytes", markdown.len());
            assert!(!summary.withholds_values || !markdown.contains(VALUE), "seed {seed}: a value in:\n{markdown}");
            let live = live_text(&markdown);
            for active in [TAINT, "@", "#", "GH-", "://", "www."] {
                let line = live.lines().find(|line| line.contains(active));
                assert_eq!(line, None, "seed {seed}: `{active}` is outside code");
            }
            overflows += usize::from(live.contains("Left out to fit"));
        }
    }
    assert!(overflows >= 4 && findings >= 300, "too tame: {overflows} overflows, {findings} findings");
}

#[test]
fn no_diff_takes_the_room_of_a_finding() {
    let (mut with_diffs, mut without) = (0, 0);
    for changes in [40, 150, 700] {
        let mut only = stack(&mut Rng::with_seed(7), changes);
        only.outdated = None;
        only.remarks.iter_mut().for_each(|remark| remark.is_blocking = true);
        let summary = Summary { stacks: vec![only], url: Some(URL.into()), ..Summary::default() };
        let markdown = summary.markdown(Medium::Comment);
        let mut serious = summary.stacks[0].remarks.iter().filter(|remark| remark.finding.severity > Severity::Note);
        if markdown.contains("```diff") {
            assert!(serious.all(|remark| markdown.contains(&remark.finding.id)), "{changes} changes");
            with_diffs += 1;
        } else {
            assert!(markdown.ends_with(&format!("[The review]({URL}) shows everything.\n")));
            without += 1;
        }
    }
    assert!(with_diffs > 0 && without > 0);
}
