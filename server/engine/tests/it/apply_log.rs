//! Reading the log of an apply. The events are written by hand here, and the command's end-to-end test reads real ones.

use kubeplan_engine::Config;
use kubeplan_engine::apply_log::{ApplyLog, LogError};
use kubeplan_engine::report::{Apply, ApplyStatus};
use serde_json::{Value, json};

fn reader() -> ApplyLog {
    let resource = |name: &str, actions: Value, after: Value, marks: Value| {
        json!({"address": format!("kubernetes_config_map_v1.{name}"), "mode": "managed", "type": "kubernetes_config_map_v1",
            "change": {"actions": actions, "before": {"metadata": [{"name": name}]},
                "after": {"metadata": [{"name": name}], "data": after}, "after_sensitive": marks,
                "after_unknown": {"data": {"generated": name == "c"}}}})
    };
    let plan = json!({"format_version": "1.2", "resource_changes": [
        resource("a", json!(["update"]), json!({"tag": "7f3a9c2e41d8b605"}), json!({})),
        resource("b", json!(["delete", "create"]), json!({"token": "Mango-Stilt-77"}), json!({"data": {"token": true}})),
        resource("c", json!(["update"]), json!({}), json!({})),
    ]});
    kubeplan_engine::apply_log_reader(plan.to_string().as_bytes(), &Config::default()).unwrap()
}

fn hook(kind: &str, name: &str, action: &str) -> Value {
    let address = format!("kubernetes_config_map_v1.{name}");
    json!({"type": kind, "@message": "[id=Mango-Stilt-77]", "hook": {"resource": {"addr": address}, "action": action, "elapsed_seconds": 2}})
}

fn error(name: &str, summary: &str) -> Value {
    let address = if name.is_empty() { String::new() } else { format!("kubernetes_config_map_v1.{name}") };
    json!({"type": "diagnostic", "diagnostic": {"severity": "error", "summary": summary, "detail": "", "address": address,
        "snippet": {"code": "Mango-Stilt-77"}}})
}

fn summary(operation: &str) -> Value {
    json!({"type": "change_summary", "@message": "Done.", "changes": {"operation": operation}})
}

fn read(events: &[Value]) -> (Result<Apply, LogError>, String) {
    let mut log = reader();
    let shown: Vec<_> = events.iter().filter_map(|event| log.read(&event.to_string())).collect();
    (log.finish(), shown.join("\n"))
}

#[test]
fn a_failed_apply_says_what_failed_what_changed_and_what_was_never_reached() {
    let events = [
        hook("apply_start", "a", "update"),
        hook("apply_complete", "a", "update"),
        hook("apply_complete", "b", "delete"),
        hook("apply_errored", "b", "create"),
        error("b", "refused: Mango-Stilt-77"),
        error("b", "refused: Mango-Stilt-77"),
    ];
    let (apply, shown) = read(&events);
    let apply = apply.unwrap();
    let statuses: Vec<_> = apply.resources.iter().map(|resource| resource.status).collect();
    assert_eq!(statuses, [ApplyStatus::Applied, ApplyStatus::Failed, ApplyStatus::NotReached]);
    assert!(!apply.succeeded && apply.resources[1].is_left_deleted());
    assert_eq!(apply.resources[1].errors, ["refused: ‹hidden›"]);
    assert!(shown.contains("kubernetes_config_map_v1.a: updated after 2 s") && !shown.contains("Mango"), "{shown}");
}

#[test]
fn only_the_summary_of_an_apply_means_success() {
    let [deleted, created] = ["delete", "create"].map(|action| hook("apply_complete", "b", action));
    assert!(read(&[summary("plan"), deleted, created, summary("apply")]).0.unwrap().succeeded);
    let killed = read(&[hook("apply_start", "a", "update")]).0.unwrap();
    assert!(!killed.succeeded && killed.errors[0].contains("stopped"));
    assert_eq!(killed.resources[0].status, ApplyStatus::Unfinished);
    assert_eq!(read(&[error("", "Saved plan is stale")]).0.unwrap().errors, ["Saved plan is stale"]);
}

#[test]
fn a_log_that_is_not_of_this_apply_is_refused() {
    assert_eq!(read(&[]).0, Err(LogError::NotALog));
    assert_eq!(read(&[summary("plan")]).0, Err(LogError::OnlyPlanned));
    assert_eq!(read(&[summary("apply")]).0, Err(LogError::LeftOut("kubernetes_config_map_v1.b".into())));
    let destroyed = read(&[hook("apply_complete", "a", "delete"), summary("destroy")]).0;
    assert_eq!(destroyed, Err(LogError::OtherPlan("kubernetes_config_map_v1.a".into())));
    let (result, shown) = read(&[hook("apply_start", "other", "create"), error("other", "a secret of another plan")]);
    assert_eq!(result, Err(LogError::OtherPlan("kubernetes_config_map_v1.other".into())));
    assert!(!shown.contains("a secret"), "{shown}");
}

#[test]
fn an_error_shows_no_value_that_the_plan_lacks() {
    let messages = [
        r#"error when applying patch: {"data":{"live":"aHVudGVyMg=="}} to: Resource"#,
        "patch: map[data:map[live:hunter2]] failed",
        r#"Invalid value: "q9$k!": must be a number"#,
        "cannot use hunter2Xk39fjA0qLmz81 here",
        r#"cut off: {"data":{"live":"hunter2"#,
        "in base64: TWFuZ28tU3RpbHQtNzc=",
    ];
    for message in messages {
        let shown = read(&[error("c", message)]).1;
        assert!(!["hunter2", "aHVudGVy", "q9$k", "TWFuZ28"].iter().any(|secret| shown.contains(secret)), "{shown}");
    }
    let harmless = r#"ConfigMap "a" is invalid: "7f3a9c2e41d8b605": supported values: "Always", "IfNotPresent""#;
    assert!(read(&[error("a", harmless)]).1.ends_with(harmless));
}

#[test]
fn a_password_that_the_apply_generates_is_hidden() {
    let (mut random, mut log) = (fastrand::Rng::with_seed(16), reader());
    let letters = ('a'..='z').chain('A'..='Z').chain('0'..='9');
    let alphabets: [Vec<char>; 2] =
        [letters.clone().collect(), letters.chain("!@#$%&*()-_=+[]{}<>:?".chars()).collect()];
    for (alphabet, length) in [(0, 16), (1, 16), (0, 24), (1, 24), (1, 32)] {
        let leaks = (0..1000).filter(|_| {
            let password: String =
                std::iter::repeat_with(|| *random.choice(&alphabets[alphabet]).unwrap()).take(length).collect();
            let shown = log.read(&error("c", &format!("password {password} is too weak")).to_string()).unwrap();
            shown.contains(&password[..length / 2]) || shown.contains(&password[length / 2..])
        });
        assert_eq!(leaks.count(), 0, "{length} characters");
    }
}

#[test]
fn a_provisioners_output_is_not_shown() {
    let output = json!({"type": "provision_progress", "@message": "a (local-exec): one line of a secret"});
    assert_eq!(
        read(&[hook("provision_start", "a", ""), output]).1,
        "kubernetes_config_map_v1.a: running a provisioner"
    );
}
