//! Tests of cloud resources that are deleted or replaced.

use super::*;

#[test]
fn every_type_weighs_the_same_deleted_as_replaced() {
    let attributes = json!({"id": "a", "disable_on_destroy": true});
    for [name, category] in crate::kube::tsv::rows(include_str!("../types.tsv")) {
        let address = format!("{}.a", name.replace('*', "other"));
        let expected = match category {
            "cluster" | "store" | "key" | "project" | "network" | "zone" => Some(Danger),
            "setting" => Some(Note),
            "negligible" => None,
            _ => Some(Warning),
        };
        let plans = [TestPlan::new().deleted(&address, &attributes), TestPlan::new().replaced(&address, &attributes)];
        assert_eq!(plans.each_ref().map(worst), [expected; 2], "{name}");
    }
}

#[test]
fn what_is_updated_forgotten_abandoned_or_only_read_loses_nothing() {
    let (database, abandoned) = (json!({"id": "a"}), json!({"deletion_policy": "ABANDON"}));
    let plans = [
        TestPlan::new().updated("aws_db_instance.a", &database, &json!({"id": "a", "port": 1})),
        TestPlan::new().change("aws_db_instance.a", &["forget"], &database, &Json::Null),
        TestPlan::new().deleted("google_sql_database.a", &abandoned),
        TestPlan::new().deleted("aws_db_instance.a", &database).with("mode", json!("data")),
    ];
    assert!(plans.iter().all(|plan| plan.review().verdict == Verdict::Ok));
}

#[test]
fn the_state_says_what_makes_it_worse_milder_or_impossible() {
    let deleted = |attributes: Json| TestPlan::new().deleted("aws_db_instance.a", &attributes);
    deleted(json!({"skip_final_snapshot": true})).fires("data-loss", Danger, "no final snapshot is taken");
    deleted(json!({"replicate_source_db": "primary"})).fires("data-loss", Warning, "read replica");
    let (on, off) = (json!({"deletion_protection": true}), json!({"deletion_protection": false}));
    let unprotected_too_late = TestPlan::new().change("aws_db_instance.a", &["delete", "create"], &on, &off);
    unprotected_too_late.fires("data-loss", Danger, "deletion protection stops the apply");
    let in_block = json!({"settings": [{"deletion_protection_enabled": true}]});
    TestPlan::new().deleted("google_sql_database_instance.a", &in_block).fires("data-loss", Danger, "protection");
}

#[test]
fn remaining_referrers_are_named_and_look_alikes_are_not() {
    let bucket = TestPlan::new().deleted("aws_s3_bucket.a", &json!({"id": "invoices", "bucket": "invoices"}));
    for (key, text) in [("BUCKET", "invoices"), ("target", "s3://invoices/2024")] {
        bucket.clone().keep(&config_map(key, text)).fires(
            "data-loss",
            Danger,
            "ConfigMap `shop/settings` still refers",
        );
    }
    let others = [
        bucket.clone().keep(&config_map("queue", "invoices")),
        bucket.clone().keep(&config_map("BUCKET", "invoices-v2")),
        bucket.update(&config_map("BUCKET", "invoices"), &config_map("BUCKET", "receipts")),
    ];
    assert!(others.iter().all(|plan| !plan.fires("data-loss", Danger, "lost").message.contains("refers")));
}

#[test]
fn a_containers_finding_covers_its_members_except_data_stores() {
    let member = json!({"resource_group_name": "shop"});
    let plan = TestPlan::new()
        .deleted("azurerm_resource_group.a", &json!({"name": "shop"}))
        .deleted("azurerm_lb.a", &member)
        .deleted("azurerm_storage_account.a", &member);
    plan.fires(
        "cascading-delete",
        Danger,
        "`azurerm_lb.a` and `azurerm_storage_account.a` are deleted along with this resource",
    );
    plan.fires("data-loss", Danger, "`azurerm_storage_account.a`");
    plan.quiet("object-deleted");
}

#[test]
fn a_cluster_takes_the_objects_of_the_provider_that_connects_to_it() {
    let connected = |reference: &str| {
        let provider = json!({"name": "kubectl", "expressions": {"host": {"references": [reference]}}});
        let source = json!({"address": "data.aws_eks_cluster.a", "mode": "data", "type": "aws_eks_cluster",
            "expressions": {"name": {"constant_value": "prod"}}});
        TestPlan::new()
            .replaced("module.prod.aws_eks_cluster.this[0]", &json!({"name": "prod"}))
            .keep(&deployment("web", "", ""))
            .top(
                "configuration",
                json!({"provider_config": {"kubectl": provider}, "root_module": {"resources": [source]}}),
            )
    };
    let with_second = |plan: TestPlan| plan.kept("module.dev.aws_eks_cluster.this[0]", &json!({"name": "dev"}));
    for reference in ["module.prod", "data.aws_eks_cluster.a"] {
        with_second(connected(reference)).fires("cascading-delete", Danger, "intends to keep Deployment `shop/web`");
    }
    connected("local.host").fires("cascading-delete", Danger, "Deployment `shop/web` may be deleted");
    assert!(
        !with_second(connected("module.dev")).fires("cascading-delete", Danger, "every object").message.contains("web")
    );
}

#[test]
fn a_node_pool_evicts_its_pods() {
    let plan = TestPlan::new()
        .replaced("google_container_node_pool.a", &json!({"name": "gpu"}))
        .keep(&deployment("train", "", "nodeSelector: {cloud.google.com/gke-nodepool: gpu}"))
        .keep(&deployment("web", "", "nodeSelector: {cloud.google.com/gke-nodepool: general}"));
    let finding = plan.fires("forced-replacement", Warning, "are evicted");
    assert!(finding.message.contains("The pods of Deployment `shop/train` select"), "{}", finding.message);
}

#[test]
fn the_advice_fits_a_renamed_resource_and_a_single_instance() {
    let bucket = json!({"bucket": "logs", "region": "eu-west-1"});
    let deleted = TestPlan::new().deleted("aws_s3_bucket.old", &bucket);
    let snippet =
        |new| deleted.clone().created("aws_s3_bucket.new", new).fires("data-loss", Danger, "lost").snippet.unwrap();
    assert_eq!(snippet(&bucket), "moved {\n  from = aws_s3_bucket.old\n  to   = aws_s3_bucket.new\n}\n");
    assert!(snippet(&json!({"bucket": "logs", "region": "us-east-1"})).starts_with("removed"));
    let instance = TestPlan::new().deleted("aws_s3_bucket.all[0]", &bucket).fires("data-loss", Danger, "lost");
    assert!(instance.remedy.contains("terraform state rm") && instance.snippet.is_none());
}

#[test]
fn a_google_api_is_turned_off_only_where_the_state_says_so() {
    let deleted =
        |flag: Json| TestPlan::new().deleted("google_project_service.a", &json!({"disable_on_destroy": flag}));
    deleted(json!(true)).fires("object-deleted", Warning, "turned off for the whole project");
    assert_eq!([json!(false), Json::Null].map(|flag| worst(&deleted(flag))), [None; 2]);
}
