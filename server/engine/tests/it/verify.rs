//! `verify`: an honest plan of the approved code passes, and a plan with one other value does not.

use kubeplan_engine::evidence::FingerprintKey;
use kubeplan_engine::report::{Match, Verification};
use kubeplan_engine::verify::{Approval, Merge};
use kubeplan_engine::{Config, Evidence, Report, render};
use serde_json::{Value, json};

use crate::recorded::{scenario, scenario_names};

const KEY: Option<&str> = Some("key");

fn evidence(key: Option<&str>) -> Evidence {
    Evidence { fingerprint_key: key.map(|key| FingerprintKey::new(key.as_bytes())), ..Evidence::default() }
}

/// As it comes back from a file or the server.
fn reviewed(plan: &Value, key: Option<&str>, config: &Config) -> Report {
    let report = kubeplan_engine::review_with(plan.to_string(), &evidence(key), config).unwrap();
    Report::read(&serde_json::to_vec(&report).unwrap()).unwrap()
}

fn verify_under(config: &str, keys: [Option<&str>; 2], approved: &[(Merge, &Value)], planned: &Value) -> Verification {
    let config = Config::parse(config).unwrap();
    let approval =
        |(merge, plan): &(Merge, &Value)| Approval { report: reviewed(plan, keys[0], &config), merge: *merge };
    let approvals: Vec<_> = approved.iter().map(approval).collect();
    kubeplan_engine::verify(planned.to_string().as_bytes(), &evidence(keys[1]), &config, &approvals).unwrap()
}

fn verify(approved: &Value, planned: &Value) -> Verification {
    verify_under("", [KEY; 2], &[(Merge::Own, approved)], planned)
}

#[track_caller]
fn expect(verification: &Verification, result: Match, words: &str) {
    let text = render::verification_text(verification, false, false);
    assert!(verification.result() == result && text.contains(words), "expected {result:?} with {words:?}:\n{text}");
}

fn plan(resources: impl IntoIterator<Item = Value>) -> Value {
    let resources: Vec<_> = resources.into_iter().collect();
    json!({"format_version": "1.2", "timestamp": "2026-03-01T10:00:00Z", "resource_changes": resources})
}

/// A `kubernetes_manifest`, with the action that its two sides imply.
fn manifest(name: &str, before: Value, after: Value) -> Value {
    let action = match (before.is_null(), after.is_null()) {
        (true, _) => "create",
        (_, true) => "delete",
        _ if before == after => "no-op",
        _ => "update",
    };
    let side = |object: Value| if object.is_null() { object } else { json!({"manifest": object}) };
    json!({"address": format!("kubernetes_manifest.{name}"), "mode": "managed", "type": "kubernetes_manifest",
        "change": {"actions": [action], "before": side(before), "after": side(after)}})
}

fn object(kind: &str, data: Value) -> Value {
    let field = if kind == "Secret" { "stringData" } else { "data" };
    json!({"apiVersion": "v1", "kind": kind, "metadata": {"name": "app", "namespace": "shop"}, field: data})
}

fn settings(before: Value, after: Value) -> Value {
    let side = |data: Value| if data.is_null() { data } else { object("ConfigMap", data) };
    plan([manifest("app", side(before), side(after))])
}

fn password(before: &str, after: &str) -> Value {
    let side = |text| object("Secret", json!({"password": text}));
    plan([manifest("app", side(before), side(after))])
}

fn leaves(value: &Value, pointer: String, found: &mut Vec<String>) {
    match value {
        Value::Object(map) => map.iter().for_each(|(key, member)| {
            leaves(member, format!("{pointer}/{}", key.replace('~', "~0").replace('/', "~1")), found);
        }),
        Value::Array(items) => {
            items.iter().enumerate().for_each(|(at, item)| leaves(item, format!("{pointer}/{at}"), found))
        }
        Value::Null => {}
        _ => found.push(pointer),
    }
}

/// The same code, planned later: with another time, in another order, and with the server's counters moved on.
fn planned_again(plan: &Value) -> Value {
    let (mut again, mut pointers) = (plan.clone(), Vec::new());
    leaves(plan, String::new(), &mut pointers);
    for pointer in pointers.iter().filter(|pointer| pointer.starts_with("/resource_changes")) {
        let value = again.pointer_mut(pointer).unwrap();
        match pointer.rsplit('/').next().unwrap() {
            "resource_version" => *value = json!("987654"),
            "generation" | "revision" | "last_deployed" if pointer.contains("/metadata/") => *value = json!(77),
            _ => {}
        }
    }
    again["timestamp"] = json!("2031-01-01T00:00:00Z");
    again["resource_changes"].as_array_mut().into_iter().for_each(|changes| changes.reverse());
    again
}

/// The values that the code sets and the plan changes, without the copies that a provider works out.
fn authored_values(plan: &Value) -> Vec<String> {
    let copies =
        ["object", "id", "yaml_body_parsed", "yaml_incluster", "live_manifest_incluster", "status", "resources"];
    let mut found = Vec::new();
    for (index, resource) in plan["resource_changes"].as_array().into_iter().flatten().enumerate() {
        let (change, kind) = (&resource["change"], resource["type"].as_str().unwrap());
        let is_authored = |name: &str| match kind {
            "kubectl_manifest" => name == "yaml_body",
            "helm_release" => !copies.contains(&name) && name != "metadata" && name != "manifest",
            _ => !copies.contains(&name),
        };
        let mut pointers = Vec::new();
        leaves(&change["after"], String::new(), &mut pointers);
        pointers.retain(|pointer| change["before"].pointer(pointer) != change["after"].pointer(pointer));
        pointers.retain(|pointer| is_authored(pointer.split('/').nth(1).unwrap()) && resource["mode"] == "managed");
        // Helm reads only the first document of its values, and a `type` or a login is no value of the release.
        let is_read = |pointer: &String| !change["after"].pointer(pointer).unwrap().to_string().contains("---");
        pointers.retain(|pointer| {
            kind != "helm_release"
                || is_read(pointer) && !pointer.ends_with("/type") && !pointer.starts_with("/repository_")
        });
        found.extend(pointers.into_iter().map(|pointer| format!("/resource_changes/{index}/change/after{pointer}")));
    }
    found
}

#[test]
fn every_recorded_plan_verifies_when_it_is_made_again_and_not_with_one_value_changed() {
    let (mut random, mut changed) = (fastrand::Rng::with_seed(16), 0);
    for name in scenario_names() {
        let approved: Value = serde_json::from_slice(&scenario(&name)).unwrap();
        let approvals = [Approval { report: reviewed(&approved, KEY, &Config::default()), merge: Merge::Own }];
        let verify = |plan: &Value| {
            kubeplan_engine::verify(plan.to_string().as_bytes(), &evidence(KEY), &Config::default(), &approvals)
                .unwrap()
        };
        let honest = verify(&planned_again(&approved));
        if approved["errored"] == true {
            expect(&honest, Match::CannotTell, "Planning failed");
            continue;
        }
        assert_eq!(honest.result(), Match::Same, "{name}: {honest:#?}");
        for pointer in random.choose_multiple(authored_values(&approved), 3) {
            let mut other = planned_again(&approved);
            let at = other["resource_changes"].as_array().unwrap().len() - 1;
            let (index, rest) = pointer["/resource_changes/".len()..].split_once('/').unwrap();
            let value = other
                .pointer_mut(&format!("/resource_changes/{}/{rest}", at - index.parse::<usize>().unwrap()))
                .unwrap();
            *value = match &*value {
                Value::Bool(flag) => json!(!flag),
                Value::Number(number) => json!(number.as_f64().unwrap() as i64 + 7),
                Value::String(text) if text.starts_with("{\"") => json!(text.replacen('{', "{\"extra\": 1, ", 1)),
                Value::String(text) if text.contains('\n') => json!(format!("{}\nextra: 1\n", text.trim_end())),
                text => json!(format!("{}x", text.as_str().unwrap())),
            };
            assert_eq!(verify(&other).result(), Match::Different, "{name}: {pointer}");
            changed += 1;
        }
    }
    assert!(changed > 100, "{changed}");
}

#[test]
fn a_difference_shows_the_approved_value_and_the_planned_one() {
    let found =
        verify(&settings(json!({"a": "1"}), json!({"a": "2"})), &settings(json!({"a": "1"}), json!({"a": "3"})));
    expect(&found, Match::Different, "ConfigMap `shop/app` gets other values than were approved");
    let field = &found.differences[0].fields[0];
    assert_eq!([&field.before, &field.after].map(|side| side.as_ref().unwrap().to_string()), ["2", "3"]);
    assert!(!render::verification_text(&found, false, true).contains('3'));
}

#[test]
fn a_change_that_nobody_approved_and_one_that_was_dropped_both_differ() {
    let approved = settings(json!({"a": "1", "b": "1"}), json!({"a": "2", "b": "1"}));
    expect(
        &verify(&approved, &settings(json!({"a": "1", "b": "1"}), json!({"a": "2", "b": "2"}))),
        Match::Different,
        "not approved",
    );
    expect(&verify(&approved, &settings(json!({"a": "1"}), json!({"a": "1"}))), Match::Different, "does not make");
    expect(
        &verify(&approved, &settings(json!({"a": "1"}), Value::Null)),
        Match::Different,
        "is deleted, but the approved action was `update`",
    );
    expect(&verify(&approved, &plan([])), Match::Different, "is not in this plan");
    let deletion = settings(json!({"a": "1"}), Value::Null);
    expect(&verify(&deletion, &settings(json!({"a": "1"}), json!({"a": "1"}))), Match::Different, "keeps it");
    let mut replacement = approved.clone();
    replacement["resource_changes"][0]["change"]["actions"] = json!(["delete", "create"]);
    expect(&verify(&approved, &replacement), Match::Different, "is replaced");
}

#[test]
fn a_retry_after_a_partial_apply_verifies() {
    let (old, new) = (json!({"a": "1", "app.yaml": "x: 1\ny: 1\n"}), json!({"a": "2", "app.yaml": "x: 2\ny: 1\n"}));
    expect(
        &verify(&settings(old.clone(), new.clone()), &settings(new.clone(), new.clone())),
        Match::Same,
        "already applied",
    );
    expect(&verify(&settings(old.clone(), Value::Null), &plan([])), Match::Same, "already gone");

    let mut replacement = settings(old, new.clone());
    replacement["resource_changes"][0]["change"]["actions"] = json!(["delete", "create"]);
    expect(&verify(&replacement, &settings(Value::Null, new.clone())), Match::Same, "");
    expect(
        &verify(&replacement, &settings(Value::Null, json!({"a": "3", "app.yaml": "x: 2\ny: 1\n"}))),
        Match::Different,
        "a: \"3\"",
    );

    let mut tainted = settings(new.clone(), new.clone());
    tainted["resource_changes"][0]["change"]["actions"] = json!(["delete", "create"]);
    expect(&verify(&settings(Value::Null, new.clone()), &tainted), Match::Different, "is replaced");
    tainted["resource_changes"][0]["action_reason"] = json!("replace_because_tainted");
    expect(&verify(&settings(Value::Null, new), &tainted), Match::Same, "");
}

#[test]
fn a_value_that_was_unknown_is_named_and_one_that_turns_unknown_differs() {
    let known = settings(json!({"a": "1"}), json!({"a": "2"}));
    let mut unknown = known.clone();
    unknown["resource_changes"][0]["change"]["after_unknown"] = json!({"manifest": {"data": {"a": true}}});
    expect(&verify(&unknown, &known), Match::Same, "`data.a` known only after apply");
    expect(&verify(&known, &unknown), Match::Different, "known after apply");
}

#[test]
fn several_merges_verify_together() {
    let data = |a: &str, b: &str| json!({"a": a, "b": b});
    let (first, second) = (settings(data("1", "1"), data("2", "1")), settings(data("1", "1"), data("1", "2")));
    let both = settings(data("1", "1"), data("2", "2"));
    let merges = [(Merge::Own, &second), (Merge::Earlier, &first)];
    expect(&verify_under("", [KEY; 2], &merges, &both), Match::Same, "");
    expect(&verify(&second, &both), Match::Different, "a: \"2\"");

    // The second was planned while the first one's create was waiting, and that create has been applied since.
    let file = |x: u8| json!({"app.yaml": format!("x: {x}\ny: 1\n")});
    expect(&verify(&settings(Value::Null, file(2)), &settings(file(1), file(2))), Match::Same, "");
    expect(&verify(&settings(Value::Null, file(2)), &settings(file(1), file(3))), Match::Different, "");

    let labelled = |labels: Value| {
        let mut after = object("ConfigMap", json!({"a": "1"}));
        after["metadata"]["labels"] = labels;
        plan([manifest("app", object("ConfigMap", json!({"a": "1"})), after)])
    };
    let (first, second) = (labelled(json!({"a": "1"})), labelled(json!({"b": "1"})));
    let merges = [(Merge::Own, &second), (Merge::Earlier, &first)];
    expect(&verify_under("", [KEY; 2], &merges, &labelled(json!({"a": "1", "b": "1"}))), Match::Same, "");
    expect(&verify_under("", [KEY; 2], &merges, &labelled(json!({"a": "1", "b": "2"}))), Match::Different, "");
}

#[test]
fn an_edit_that_another_merge_has_moved_verifies() {
    let step = |from: &str, to: &str| settings(json!({"app.conf": from}), json!({"app.conf": to}));
    let (base, first, second, both) = ("a 1\nb 1\nc 1\n", "a 2\nb 1\nc 1\n", "a 1\nb 1\nc 2\n", "a 2\nb 1\nc 2\n");
    let merges = [(Merge::Own, &step(base, second)), (Merge::Earlier, &step(base, first))];
    expect(&verify_under("", [KEY; 2], &merges, &step(base, both)), Match::Same, "");
    expect(&verify_under("", [KEY; 2], &merges, &step(base, "a 2\nb 2\nc 2\n")), Match::Different, "b 2");
    expect(&verify(&step(base, second), &step(first, both)), Match::Same, "");
    expect(&verify(&step(base, second), &step(first, "a 2\nb 1\nc 3\n")), Match::Different, "c 3");
    expect(&verify(&step(base, both), &step(base, second)), Match::Different, "");

    let widget = |args: &[&str]| json!({"apiVersion": "example.com/v1", "kind": "Widget", "metadata": {"name": "w"}, "spec": {"args": args}});
    let step = |from: &[&str], to: &[&str]| plan([manifest("w", widget(from), widget(to))]);
    let (first, second) = (step(&["x", "y"], &["a", "x", "y"]), step(&["x", "y"], &["x", "y", "b"]));
    let merges = [(Merge::Own, &second), (Merge::Earlier, &first)];
    expect(&verify_under("", [KEY; 2], &merges, &step(&["x", "y"], &["a", "x", "y", "b"])), Match::Same, "");
    expect(&verify(&second, &step(&["a", "x", "y"], &["a", "x", "y", "b"])), Match::Same, "");
    expect(&verify(&second, &step(&["a", "x", "y"], &["a", "x", "y", "c"])), Match::Different, "");
    expect(&verify(&second, &step(&["x", "y"], &["b", "x", "y"])), Match::Different, "");
    expect(&verify(&second, &step(&["x", "y"], &["x", "y"])), Match::Different, "does not make");
}

#[test]
fn the_state_must_hold_the_approved_value_and_another_old_value_is_named() {
    let step = |from: &str, to: &str| settings(json!({"cpu": from}), json!({"cpu": to}));
    expect(&verify(&step("1", "4"), &step("3", "3")), Match::Different, "does not make");
    expect(&verify(&step("1", "0.5"), &step("500m", "500m")), Match::Same, "already applied");
    expect(&verify(&step("1", "2"), &step("3", "2")), Match::Same, "has changed in `data.cpu` since the approval");
}

#[test]
fn scaling_that_a_refresh_has_saved_is_no_difference() {
    let side = |replicas: u8, tag: u8| json!({"apiVersion": "example.com/v1", "kind": "Widget", "metadata": {"name": "w"}, "spec": {"replicas": replicas, "tag": tag}});
    let step = |from, to| plan([manifest("w", side(from, 1), side(to, 2))]);
    expect(&verify(&step(2, 2), &step(7, 2)), Match::Same, "was scaled outside Terraform");
    expect(&verify(&step(2, 2), &step(2, 3)), Match::Different, "replicas: 3");
}

#[test]
fn a_known_helm_value_is_compared_although_another_document_was_unknown() {
    let release = |tag: &str, document: Option<&str>| {
        let side = |tag: &str, values: Value| json!({"name": "web", "chart": "web", "values": values, "set": [{"name": "tag", "value": tag}]});
        let change = json!({"actions": ["update"], "before": side("1", json!([])), "after": side(tag, json!([document])),
            "after_unknown": {"values": [document.is_none()]}});
        plan([json!({"address": "helm_release.web", "mode": "managed", "type": "helm_release", "change": change})])
    };
    expect(
        &verify(&release("2", None), &release("2", Some("other: 1"))),
        Match::Same,
        "`values.other` known only after apply",
    );
    expect(&verify(&release("2", None), &release("666", Some("other: 1"))), Match::Different, "666");
}

#[test]
fn an_old_approval_does_not_undo_a_newer_merge() {
    let step = |from: &str, to: &str| settings(json!({"tag": from}), json!({"tag": to}));
    let (old, new) = (step("v1", "v2"), step("v2", "v3"));
    let rerun_of_old_job = verify_under("", [KEY; 2], &[(Merge::Later, &new), (Merge::Own, &old)], &step("v3", "v2"));
    expect(&rerun_of_old_job, Match::Different, "tag: v2");
    expect(
        &verify_under("", [KEY; 2], &[(Merge::Later, &new), (Merge::Own, &old)], &step("v1", "v3")),
        Match::Different,
        "",
    );
}

#[test]
fn a_hidden_value_is_compared_by_its_fingerprint() {
    let approved = password("Old-Pass-1", "Mango-Stilt-77");
    let with_keys = |keys, planned: &Value| verify_under("", keys, &[(Merge::Own, &approved)], planned);
    expect(&with_keys([KEY; 2], &approved), Match::Same, "");
    let other = with_keys([KEY; 2], &password("Old-Pass-1", "Zebra-Quilt-88"));
    expect(&other, Match::Different, "password");
    assert!(!serde_json::to_string(&other).unwrap().contains("Zebra"));
    expect(&with_keys([KEY; 2], &password("Old-Pass-1", "Old-Pass-1")), Match::Different, "does not make");
    expect(&with_keys([KEY; 2], &password("Mango-Stilt-77", "Mango-Stilt-77")), Match::Same, "already applied");
    expect(&with_keys([KEY, None], &approved), Match::CannotTell, "is not set in this job");
    expect(&with_keys([None, KEY], &approved), Match::CannotTell, "was reviewed without");
    expect(&with_keys([KEY, Some("other")], &approved), Match::CannotTell, "with another");
}

#[test]
fn a_fingerprint_depends_on_the_key_and_the_place_and_changes_no_id() {
    let both = object("Secret", json!({"a": "same-value", "b": "same-value"}));
    let created = plan([manifest("app", object("Secret", json!({"a": "1", "b": "2"})), both)]);
    let [one, other, none] = [KEY, Some("other"), None].map(|key| reviewed(&created, key, &Config::default()));
    let all: std::collections::BTreeSet<_> =
        [&one, &other].iter().flat_map(|report| &report.changes[0].fingerprints).collect();
    assert_eq!(all.len(), 4);
    assert!(none.fingerprints.is_none() && none.changes[0].fingerprints.is_empty());
    assert_eq!((&one.findings, &one.changes[0].id), (&none.findings, &none.changes[0].id));
}

#[test]
fn a_field_that_the_team_omits_still_counts() {
    let config = "omit: [{path: data.noise}]";
    for before in [json!({"noise": "1"}), Value::Null] {
        let step = |to: &str| settings(before.clone(), json!({"noise": to}));
        let against = |keys, planned: &Value| verify_under(config, keys, &[(Merge::Own, &step("2"))], planned);
        expect(&against([KEY; 2], &step("2")), Match::Same, "");
        expect(&against([KEY; 2], &step("3")), Match::Different, "");
        expect(&against([None; 2], &step("2")), Match::CannotTell, "hidden values");
    }
}

/// Stored Reports hold fingerprints, so a change to how they are taken would make every approved secret differ.
#[test]
fn a_fingerprint_stays_what_it_was() {
    let report = reviewed(&password("Old-Pass-1", "Mango-Stilt-77"), KEY, &Config::default());
    assert_eq!(
        [&report.fingerprints.unwrap().key_id, &report.changes[0].fingerprints[0]],
        ["3a1a07c3e5b4965d71af24ca83607d9e", "a9bbe83c1d016ef413ac1e3ccbf91ddb"]
    );
}

#[test]
fn an_address_that_stands_for_another_object_differs() {
    let deletion = |name: &str| {
        let mut old = object("ConfigMap", json!({}));
        old["metadata"]["name"] = name.into();
        plan([manifest("app", old, Value::Null)])
    };
    expect(&verify(&deletion("a"), &deletion("a")), Match::Same, "");
    expect(&verify(&deletion("a"), &deletion("b")), Match::Different, "which was `ConfigMap shop/a`");
}

#[test]
fn the_time_of_the_plan_is_no_difference() {
    let at = |time: &str, compact: &str, tag: &str| {
        let mut made = settings(
            json!({}),
            json!({"at": format!("built {time}"), "id": compact, "tag": tag,
"build": compact[3..].parse::<u64>().unwrap()}),
        );
        let secret = object("Secret", json!({"at": time}));
        made["resource_changes"].as_array_mut().unwrap().push(manifest("secret", Value::Null, secret));
        made["timestamp"] = json!(time);
        made
    };
    let approved = at("2026-03-01T10:00:00Z", "v1-202603011000", "20260301");
    expect(&verify(&approved, &at("2026-03-02T11:30:09Z", "v1-202603021130", "20260301")), Match::Same, "");
    expect(&verify(&approved, &at("2026-03-02T11:30:09Z", "v2-202603021130", "20260301")), Match::Different, "v2");
    expect(&verify(&approved, &at("2026-03-02T11:30:09Z", "v1-202603021130", "20260302")), Match::Different, "tag");
}

fn widget(before: Value, after: Value) -> Value {
    let side =
        |spec| json!({"apiVersion": "example.com/v1", "kind": "Widget", "metadata": {"name": "w"}, "spec": spec});
    plan([manifest("w", side(before), side(after))])
}

#[test]
fn one_edit_to_a_list_does_not_stand_for_another() {
    let step =
        |from: &[&str], to: &[&str]| widget(json!({"rules": [{"verbs": from}]}), json!({"rules": [{"verbs": to}]}));
    let approved = step(&["get", "delete", "patch"], &["get"]);
    expect(&verify(&approved, &step(&["get", "delete", "patch"], &["get", "delete"])), Match::Different, "delete");
    expect(&verify(&approved, &step(&["get", "patch"], &["get"])), Match::Same, "");
    let approved = step(&["a=1", "b=1"], &["a=2", "b=2"]);
    expect(&verify(&approved, &step(&["a=1", "b=1"], &["a=2", "b=1"])), Match::Different, "does not make");
}

#[test]
fn an_absent_field_is_not_false_and_a_version_is_not_an_amount() {
    let old = json!({"version": "1.1"});
    for new in [json!({"version": "1.1", "anonymous": false}), json!({"version": "1.10"})] {
        expect(
            &verify(&widget(old.clone(), new), &widget(old.clone(), old.clone())),
            Match::Different,
            "does not make",
        );
    }
}

#[test]
fn an_approved_line_counts_only_in_its_place() {
    let text = |note: &str, public: &str, admin: &str| json!({"nginx.conf": format!("# {note}\nlocation /public {{\n{public}}}\nlocation /admin {{\n{admin}}}\n")});
    let approved = settings(text("old", "", ""), text("old", "allow all;\n", ""));
    expect(&verify(&approved, &settings(text("new", "", ""), text("new", "allow all;\n", ""))), Match::Same, "");
    expect(&verify(&approved, &settings(text("new", "", ""), text("new", "", "allow all;\n"))), Match::Different, "");
}

#[test]
fn two_hidden_items_cannot_change_places() {
    let with = |args: [&str; 2]| {
        let mut plan = widget(json!({"args": ["a", "b"]}), json!({"args": args}));
        plan["resource_changes"][0]["change"]["after_sensitive"] =
            json!({"manifest": {"spec": {"args": [true, true]}}});
        plan
    };
    let (approved, swapped) = (with(["Mango-Stilt-77", "Zebra-Quilt-88"]), with(["Zebra-Quilt-88", "Mango-Stilt-77"]));
    expect(&verify(&approved, &approved), Match::Same, "");
    expect(&verify(&approved, &swapped), Match::Different, "args");
}

#[test]
fn an_approved_create_does_not_undo_a_later_change_in_the_cluster() {
    let side = |text: &str| json!({"metadata": [{"name": "app", "namespace": "shop"}], "data": {"a": text}});
    let resource = |action: &str, before: Value, after: Value| {
        json!({"address": "kubernetes_config_map_v1.app", "mode": "managed", "type": "kubernetes_config_map_v1",
            "change": {"actions": [action], "before": before, "after": after}})
    };
    let mut undoing = plan([resource("update", side("hotfix"), side("1"))]);
    undoing["resource_drift"] = json!([resource("update", side("1"), side("hotfix"))]);
    expect(
        &verify(&plan([resource("create", Value::Null, side("1"))]), &undoing),
        Match::Different,
        "outside Terraform",
    );
}
