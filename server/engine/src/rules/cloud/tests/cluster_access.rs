//! Tests of who gains or loses access to an EKS cluster.

use super::*;

const LOST: &str = "dangling-reference";
const GAINED: &str = "privilege-escalation";

fn aws_auth(groups: &str) -> String {
    let roles = if groups.is_empty() { "[]".to_owned() } else { format!("- rolearn: {ROLE}\n  groups: [{groups}]\n") };
    config_map("mapRoles", &roles).replace("name: settings, namespace: shop", "name: aws-auth, namespace: kube-system")
}

fn entry(entry_type: &str) -> Json {
    json!({"cluster_name": "prod", "principal_arn": ROLE.replace("role/", "role/eks/"), "type": entry_type})
}

fn admin_policy(scope: &str) -> Json {
    json!({"cluster_name": "prod", "principal_arn": ROLE, "access_scope": [{"type": scope}],
        "policy_arn": "arn:aws:eks::aws:cluster-access-policy/AmazonEKSClusterAdminPolicy"})
}

#[test]
fn a_new_admin_is_a_danger_unless_the_cluster_is_new() {
    let address = "aws_eks_access_policy_association.a";
    TestPlan::new().update(&aws_auth("viewers"), &aws_auth("system:masters")).fires(
        GAINED,
        Danger,
        "role/orders` becomes",
    );
    let associated = TestPlan::new().created(address, &admin_policy("cluster"));
    associated.fires(GAINED, Danger, "becomes cluster-admin");
    associated.clone().created("aws_eks_cluster.a", &json!({"name": "prod"})).fires(GAINED, Note, "cluster-admin");
    let migrated = associated.update(&aws_auth("system:masters"), &aws_auth(""));
    migrated.quiet(GAINED);
    migrated.quiet(LOST);
    TestPlan::new().created(address, &admin_policy("namespace")).quiet(GAINED);
}

#[test]
fn nodes_must_stay_mapped_one_way_or_the_other() {
    let (nodes, address) = (aws_auth("system:nodes"), "aws_eks_access_entry.a");
    let unmapped = TestPlan::new().update(&nodes, &aws_auth(""));
    unmapped.fires(LOST, Danger, "can no longer sign in");
    unmapped.clone().created(address, &entry("EC2_LINUX")).quiet(LOST);
    unmapped.deleted("aws_eks_node_group.a", &json!({"node_role_arn": ROLE})).quiet(LOST);
    TestPlan::new().update(&nodes, &aws_auth("system:nodes]]")).fires(LOST, Danger, "can no longer sign in");
    TestPlan::new().deleted(address, &entry("EC2_LINUX")).fires(LOST, Danger, "can no longer sign in");
    TestPlan::new().deleted(address, &entry("STANDARD")).fires(LOST, Note, "can no longer sign in");
}

#[test]
fn a_cluster_that_takes_only_access_entries_ignores_the_config_map() {
    let mode = |mode: &str| json!({"name": "prod", "access_config": [{"authentication_mode": mode}]});
    let nodes = aws_auth("system:nodes");
    let switched = TestPlan::new().updated("aws_eks_cluster.a", &mode("API_AND_CONFIG_MAP"), &mode("API"));
    switched.keep(&nodes).fires(LOST, Danger, "stops reading");
    TestPlan::new().kept("aws_eks_cluster.a", &mode("API")).delete(&nodes).quiet(LOST);
}

#[test]
fn an_access_entry_does_not_outlive_its_role() {
    let replaced = TestPlan::new().replaced("aws_iam_role.a", &json!({"name": "orders", "arn": ROLE}));
    replaced.clone().kept("aws_eks_access_entry.a", &entry("STANDARD")).fires(LOST, Warning, "stops working");
    replaced.replaced("aws_eks_access_entry.a", &entry("STANDARD")).quiet(LOST);
}

#[test]
fn managed_nodes_may_have_an_entry_that_the_plan_does_not_show() {
    let cluster = |mode: &str| json!({"name": "prod", "access_config": [{"authentication_mode": mode}]});
    let unmapped =
        TestPlan::new().kept("aws_eks_node_group.a", &json!({"node_role_arn": ROLE})).delete(&aws_auth("system:nodes"));
    unmapped.clone().kept("aws_eks_cluster.a", &cluster("API_AND_CONFIG_MAP")).fires(
        LOST,
        Warning,
        "EKS usually makes",
    );
    unmapped.kept("aws_eks_cluster.a", &cluster("CONFIG_MAP")).fires(LOST, Danger, "can no longer sign in");
}

#[test]
fn an_admin_needs_both_an_entry_and_its_policy() {
    let (address, entry) =
        ("aws_eks_access_entry.a", json!({"cluster_name": "prod", "principal_arn": ROLE, "type": "STANDARD"}));
    let bare = TestPlan::new().update(&aws_auth("system:masters"), &aws_auth("")).created(address, &entry);
    bare.fires(LOST, Warning, "stops being cluster-admin");
    let associated = TestPlan::new().kept("aws_eks_access_policy_association.a", &admin_policy("cluster"));
    let finding = associated.replaced(address, &entry).fires(LOST, Warning, "stops being cluster-admin");
    assert_eq!(finding.address.as_deref(), Some(address));
}
