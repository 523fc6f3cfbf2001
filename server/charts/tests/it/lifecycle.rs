//! What Helm does with what it has rendered: hooks, CRDs, kept objects, uninstalls and failed upgrades.

use kubeplan_engine::report::Severity::{Danger, Warning};

use crate::support::*;

fn hook(name: &str, events: &str) -> String {
    job(&format!("{name}\n  annotations: {{helm.sh/hook: '{events}'}}"))
}

fn crd(plural: &str, field: &str) -> String {
    format!(
        "apiVersion: apiextensions.k8s.io/v1\nkind: CustomResourceDefinition\nmetadata: {{name: {plural}.example.com}}\n\
         spec: {{group: example.com, versions: [{{name: v1, schema: {{openAPIV3Schema: {{{field}}}}}}}]}}\n"
    )
}

fn with_claims() -> Chart {
    let kept = claim("kept\n  annotations: {helm.sh/resource-policy: keep}");
    Chart::with_settings("a: b").template("data", &claim("data")).template("kept", &kept)
}

#[test]
fn the_hooks_that_run_are_named_apart_from_the_objects() {
    let chart = Chart::with_settings("a: b")
        .template("migrate", &hook("migrate", "pre-install, pre-upgrade"))
        .template("clean", &hook("clean", "post-delete"))
        .template("check", &hook("check", "test"));
    let job = || Job::of_versions(chart.clone(), chart.clone());
    let upgrade = job().review_with_each_helm(Plan::new_version());
    assert_eq!(upgrade.changes(&[]).notes("shop"), "Before the upgrade, Helm runs the chart's hooks: `Job migrate`.");
    job().review(Plan::uninstall()).changes(&["delete settings"]).notes_on("shop", "After the uninstall");
    assert_eq!(job().review(Plan::new_version().with(json!({"disable_webhooks": true}))).notes("shop"), "");
}

#[test]
fn the_crds_folder_is_installed_once_and_never_upgraded_or_deleted() {
    let with = |crds: &[String]| Chart::with_settings("a: b").file("crds/all.yaml", &crds.join("---\n"));
    let old = with(&[crd("vaults", "type: object"), crd("keys", "description: Old")]);
    let new = with(&[crd("vaults", "type: string"), crd("keys", "description: New"), crd("locks", "type: object")]);
    let job = Job::of_versions(old, new);
    job.review(Plan::install(json!({}))).changes(&["create settings"]).notes_on("shop", "`vaults.example.com`");
    job.review(Plan::uninstall()).changes(&["delete settings"]);
    job.review(Plan::new_version().with(json!({"skip_crds": true}))).is_quiet();
    let words = "old definition: `vaults.example.com`. These new CRDs are not installed: `locks.example.com`";
    job.review_with_each_helm(Plan::new_version()).changes(&[]).finds("change-ignored", Warning, words);
}

#[test]
fn an_upgrade_or_an_uninstall_deletes_all_but_what_is_kept() {
    let job = Job::of_versions(with_claims(), Chart::with_settings("a: b"));
    job.review(Plan::new_version()).has_effects(&["delete data", "none kept"]);
    job.review(Plan::uninstall()).has_effects(&["delete data", "delete settings", "none kept"]);
}

#[test]
fn a_replacement_deletes_and_creates_everything() {
    let job = Job::of(Chart::with_settings("a: b").template("data", &claim("data")));
    job.review(Plan::replace(json!({}), json!({}))).has_effects(&["replace data", "replace settings"]);
    let moved = job.review(Plan::replace(json!({}), json!({"namespace": "other"})));
    moved.has_effects(&["delete data", "delete settings", "create data", "create settings"]);
}

#[test]
fn force_update_fails_on_a_claim_that_does_not_even_change() {
    let chart = Chart::with_settings("a: {{ .Values.a }}").template("data", &claim("data"));
    let review = Job::of(chart).review(Plan::new_values("a: b", "a: c").with(json!({"force_update": true})));
    review.has_effects(&["fails data", "update settings"]);
}

/// The new version changes a selector, which cannot change, and drops a claim.
fn failing_upgrade() -> Job {
    Job::of_versions(
        Chart::with_settings("a: old").template("web", &deployment("old", "")).template("data", &claim("data")),
        Chart::with_settings("a: new").template("web", &deployment("new", "")),
    )
}

#[test]
fn a_failed_upgrade_leaves_what_it_has_applied_and_deletes_nothing() {
    let review = failing_upgrade().review(Plan::new_version());
    review.has_effects(&["update settings", "fails web", "none data"]).notes_on("shop", "fails halfway");
}

#[test]
fn an_atomic_upgrade_is_rolled_back_as_far_as_the_first_object_that_it_meant_to_remove() {
    let service = |port: u8| {
        format!("apiVersion: v1\nkind: Service\nmetadata: {{name: front}}\nspec: {{ports: [{{port: {port}}}]}}\n")
    };
    let chart = |side: &str, port| {
        Chart::with_settings(&format!("a: {side}"))
            .template("web", &deployment(side, ""))
            .template("front", &service(port))
    };
    let review =
        |old: Chart| Job::of_versions(old, chart("new", 81)).review(Plan::new_version().with(json!({"atomic": true})));
    review(chart("old", 80))
        .has_effects(&["none settings", "none front", "fails web"])
        .notes_on("shop", "rolls all of that back");
    // Helm installs ConfigMaps, then claims, then Services.
    review(chart("old", 80).template("data", &claim("data")))
        .has_effects(&["none settings", "none data", "update front", "fails web"])
        .notes_on("shop", "fails too, at PersistentVolumeClaim `prod/data`");
}

#[test]
fn a_claim_that_is_a_hook_loses_its_data_at_each_upgrade() {
    let upgrade = |annotations: &str| {
        let chart = Chart::empty().template("data", &claim(&format!("data\n  annotations: {{{annotations}}}")));
        Job::of_versions(chart.clone(), chart).review(Plan::new_version())
    };
    upgrade("helm.sh/hook: 'pre-install,pre-upgrade'").finds("data-loss", Danger, "loses the data of `data`");
    upgrade("helm.sh/hook: pre-install").lacks("data-loss");
    upgrade("helm.sh/hook: pre-upgrade, helm.sh/hook-delete-policy: hook-succeeded").lacks("data-loss");
}

#[test]
fn a_renamed_release_cannot_adopt_what_the_old_one_keeps() {
    let (job, renamed) = (Job::of(with_claims()), || Plan::replace(json!({}), json!({"name": "store"})));
    job.review(renamed()).finds("invalid-object", Danger, "still belongs to the old name");
    job.review(renamed().with(json!({"take_ownership": true}))).lacks("invalid-object");
}

#[test]
fn helm_refuses_a_document_without_a_kind_and_a_kind_that_is_not_there_yet() {
    let install = |chart: Chart| Job::of(chart).review(Plan::install(json!({})));
    install(Chart::empty().template("stray", "a: b\n")).finds("invalid-object", Danger, "without `apiVersion`");
    let definition = crd("vaults", "type: object").replace("group:", "names: {kind: Vault}, group:");
    let vault = "apiVersion: example.com/v1\nkind: Vault\nmetadata: {name: a}\n";
    let together = Chart::empty().template("crd", &definition).template("vault", vault);
    install(together).finds("invalid-object", Warning, "looks up every kind");
}

#[test]
fn an_upgrade_stops_at_an_object_that_cannot_be_created() {
    let with = |size: &str| Chart::empty().template("web", &deployment("web", &format!("args: [{size}]")));
    let job = Job::of_versions(with("small"), with("large").template("bad", &config_map("Not_A_Name", "a: b")));
    job.review(Plan::new_version())
        .has_effects(&["fails Not_A_Name", "none web"])
        .notes_on("shop", "no object changed");
}
