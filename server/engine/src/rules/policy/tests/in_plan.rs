//! Tests the policies that the plan holds, and that the cluster therefore enforces.

use super::{OUR_IMAGES, binding, our_images, passes, policy, unknown_object, web};
use crate::report::Effect;
use crate::report::Severity::{Danger, Note, Warning};
use crate::tests::support::{TestPlan, config_map, deployment, namespace};

const RULE: &str = "admission-refusal";

#[test]
fn a_policy_that_the_plan_holds_fails_the_apply_also_for_an_old_violation() {
    let (held, bad) = (TestPlan::new().keep(&our_images()).keep(&binding("Deny", "")), web("theirs/web"));
    for plan in [held.clone().create(&bad), held.clone().update(&bad, &bad.replace("replicas: 2", "replicas: 3"))] {
        plan.fires(RULE, Danger, "will fail at apply. `spec.template.spec.containers[app].image` is refused by");
        assert_eq!(plan.review().changes[0].effect, Effect::Fails);
    }
    passes(&held.create(&web("ours/web")));
    passes(&TestPlan::new().keep(&our_images()).keep(&binding("Warn", "")).create(&bad));
    passes(&TestPlan::new().keep(&our_images()).create(&bad));
    let no_deletes = TestPlan::new().keep(&policy("apps/deployments DELETE", "false", "")).keep(&binding("Deny", ""));
    no_deletes.delete(&bad).fires(RULE, Danger, "Deleting Deployment `shop/web` will fail");
}

#[test]
fn a_policy_that_the_plan_adds_or_tightens_lists_what_it_would_refuse() {
    let (lax, bad) = (our_images().replace("ours/", ""), web("theirs/web"));
    let added = TestPlan::new().keep(&our_images()).create(&binding("Deny", ""));
    let tightened = TestPlan::new().update(&lax, &our_images()).keep(&binding("Deny", ""));
    for plan in [added, tightened] {
        let listing = plan.clone().keep(&bad).keep(&deployment("fine", "", "").replace("web:1", "ours/a"));
        listing.fires(
            RULE,
            Warning,
            "refuse 1 object of this plan at their next update or replacement: Deployment `shop/web`.",
        );
        plan.create(&bad).fires(RULE, Warning, "the order of the apply decides");
    }
    let reworded = our_images().replace("c, c.image", "it, it.image");
    let plan = TestPlan::new().update(&our_images(), &reworded).keep(&binding("Deny", ""));
    passes(&plan.clone().keep(&bad));
    plan.create(&bad).fires(RULE, Danger, "will fail");
}

#[test]
fn a_new_policy_for_updates_alone_lists_what_it_would_refuse() {
    let plan = TestPlan::new().create(&policy("apps/deployments UPDATE", OUR_IMAGES, "")).create(&binding("Deny", ""));
    plan.keep(&web("theirs/web")).fires(RULE, Warning, "refuse 1 object");
}

#[test]
fn the_order_of_the_apply_decides_where_the_plan_relabels_the_namespace() {
    let in_production = binding("Deny", "matchResources: {namespaceSelector: {matchLabels: {env: prod}}}");
    let (held, bad) = (TestPlan::new().keep(&our_images()).keep(&in_production), web("theirs/web"));
    let [production, other] = ["env: prod", "env: dev"].map(namespace);
    for (before, after) in [(&production, &other), (&other, &production)] {
        held.clone().update(before, after).create(&bad).fires(RULE, Warning, "also changes the namespace");
    }
    held.clone().update(&other, &production).keep(&bad).fires(RULE, Warning, "refuse 1 object");
    held.update(&production, &namespace("env: prod, a: b")).create(&bad).fires(RULE, Danger, "will fail");
}

#[test]
fn only_the_parameter_in_the_named_namespace_counts_and_deleting_it_refuses_everything() {
    let takes_limit = "paramKind: {apiVersion: v1, kind: ConfigMap}";
    let limited = policy("apps/deployments CREATE", "object.spec.replicas <= int(params.data.most)", takes_limit);
    let reference = "paramRef: {name: settings, namespace: shop, parameterNotFoundAction: Deny}";
    let held = TestPlan::new().keep(&limited).keep(&binding("Deny", reference));
    let in_default = config_map("most", "1").replace(", namespace: shop", "");
    passes(&held.clone().keep(&config_map("most", "9")).keep(&in_default).create(&web("a")));
    held.delete(&config_map("most", "9")).fires(RULE, Warning, "refuses every request that it covers");
}

#[test]
fn an_object_that_is_known_only_after_apply_may_be_refused() {
    unknown_object().keep(&our_images()).keep(&binding("Deny", "")).fires(RULE, Note, "known only after apply");
}
