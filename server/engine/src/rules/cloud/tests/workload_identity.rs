//! Tests of ServiceAccounts that lose their cloud identity.

use super::*;

const RULE: &str = "dangling-reference";

fn account(name: &str, annotations: &Json) -> String {
    object("v1/ServiceAccount", name, "")
        .replace("namespace: shop", &format!("namespace: shop, annotations: {annotations}"))
}

fn annotated(name: &str) -> String {
    account(name, &json!({"eks.amazonaws.com/role-arn": ROLE}))
}

fn role(test: &str, account: &str) -> Json {
    let statement = json!({"Effect": "Allow", "Action": "sts:AssumeRoleWithWebIdentity",
        "Principal": {"Federated": "arn:aws:iam::111122223333:oidc-provider/oidc.example.com"},
        "Condition": {test: {"oidc.example.com:sub": format!("system:serviceaccount:{account}")}}});
    json!({"name": "orders", "arn": ROLE, "assume_role_policy": json!({"Statement": [statement]}).to_string()})
}

fn trusting(account: &str) -> Json {
    role("StringEquals", account)
}

#[test]
fn a_deleted_role_is_reported_for_a_service_account_or_a_release() {
    let deleted = TestPlan::new().deleted("aws_iam_role.a", &trusting("shop:orders"));
    let running = deleted.clone().keep(&annotated("orders")).keep(&deployment("web", "", "serviceAccountName: orders"));
    running.fires(RULE, Danger, "which this plan deletes. The pods of Deployment `shop/web`");
    let values = json!({"values": [json!({"serviceAccount": {"annotations": {"eks.amazonaws.com/role-arn": ROLE}}}).to_string()]});
    deleted.clone().helm(values.clone(), values).fires(RULE, Danger, "Helm release `shop/web` still names");
    deleted.clone().delete(&annotated("orders")).quiet(RULE);
    deleted.keep(&annotated("orders")).created("aws_iam_role.b", &json!({"name": "orders"})).quiet(RULE);
}

#[test]
fn a_replaced_role_is_reported_only_if_its_name_changes() {
    let replaced = |name: &str| {
        let change = TestPlan::new().change(
            "aws_iam_role.a",
            &["delete", "create"],
            &trusting("shop:orders"),
            &json!({"name": name}),
        );
        change.with("change/after_unknown", json!({"arn": true, "assume_role_policy": true})).keep(&annotated("orders"))
    };
    replaced("orders").quiet(RULE);
    replaced("orders-v2").fires(RULE, Danger, "a different name");
}

#[test]
fn a_trust_policy_must_go_on_admitting_the_account() {
    let changed = |new: Json| {
        TestPlan::new().updated("aws_iam_role.a", &trusting("shop:orders"), &new).keep(&annotated("orders"))
    };
    changed(trusting("shop:billing")).fires(RULE, Danger, "no longer allows");
    changed(trusting("shop:*")).fires(RULE, Danger, "no longer allows");
    changed(role("StringLike", "shop:ord*")).quiet(RULE);
    changed(role("StringNotEquals", "shop:billing")).quiet(RULE);
    changed(role("StringLike", "shop:*")).quiet("privilege-escalation");
    changed(role("StringLike", "*")).fires("privilege-escalation", Danger, "Every ServiceAccount");
}

#[test]
fn an_account_must_have_the_name_that_the_role_trusts() {
    let kept = TestPlan::new().kept("aws_iam_role.a", &trusting("shop:orders"));
    kept.clone().replace(&annotated("orders"), &annotated("checkout")).fires(RULE, Danger, "does not allow");
    kept.clone().create(&annotated("checkout")).fires(RULE, Warning, "does not allow");
    kept.clone().create(&annotated("orders")).quiet(RULE);
    kept.keep(&annotated("checkout")).quiet(RULE);
    TestPlan::new().create(&annotated("checkout")).quiet(RULE);
}

#[test]
fn a_role_needs_its_oidc_provider() {
    let provider =
        json!({"arn": "arn:aws:iam::111122223333:oidc-provider/oidc.example.com", "url": "oidc.example.com"});
    let kept = TestPlan::new().kept("aws_iam_role.a", &trusting("shop:orders")).keep(&annotated("orders"));
    kept.clone().deleted("aws_iam_openid_connect_provider.a", &provider).fires(RULE, Danger, "through");
    kept.replaced("aws_iam_openid_connect_provider.a", &provider).quiet(RULE);
}

#[test]
fn each_cloud_has_a_grant_that_must_stay_and_keep_the_name() {
    let email = "orders@shop.iam.gserviceaccount.com";
    let grants = [
        (
            "google_service_account_iam_member",
            json!({"service_account_id": format!("projects/shop/serviceAccounts/{email}"),
                "role": "roles/iam.workloadIdentityUser", "member": "serviceAccount:shop.svc.id.goog[shop/orders]"}),
            json!({"iam.gke.io/gcp-service-account": email}),
        ),
        (
            "azurerm_federated_identity_credential",
            json!({"subject": "system:serviceaccount:shop:orders"}),
            json!({"azure.workload.identity/client-id": "1234"}),
        ),
        (
            "aws_eks_pod_identity_association",
            json!({"namespace": "shop", "service_account": "orders", "role_arn": ROLE}),
            json!({}),
        ),
    ];
    for (resource_type, grant, annotations) in grants {
        let [old, new] = ["old", "new"].map(|name| format!("{resource_type}.{name}"));
        let (orders, checkout) = (account("orders", &annotations), account("checkout", &annotations));
        let deleted = TestPlan::new().deleted(&old, &grant).keep(&orders);
        deleted.fires(RULE, Danger, "ServiceAccount `shop/orders`");
        deleted.created(&new, &grant).quiet(RULE);
        TestPlan::new().kept(&old, &grant).replace(&orders, &checkout).fires(RULE, Danger, "`shop/checkout`");
        TestPlan::new().kept(&old, &grant).create(&checkout).quiet(RULE);
    }
}

#[test]
fn a_replaced_azure_identity_has_another_id() {
    let plan = TestPlan::new().change(
        "azurerm_user_assigned_identity.a",
        &["delete", "create"],
        &json!({"client_id": "1234"}),
        &json!({}),
    );
    plan.keep(&account("orders", &json!({"azure.workload.identity/client-id": "1234"}))).fires(
        RULE,
        Danger,
        "a different name or id",
    );
}

#[test]
fn an_association_comes_before_an_annotation() {
    let (address, association) = (
        "aws_eks_pod_identity_association.a",
        json!({"namespace": "shop", "service_account": "orders", "role_arn": ROLE}),
    );
    let for_pods = json!({"name": "orders", "arn": ROLE,
        "assume_role_policy": json!({"Statement": [{"Principal": {"Service": "pods.eks.amazonaws.com"}}]}).to_string()});
    let plan = TestPlan::new().keep(&annotated("orders"));
    let associated = plan.clone().kept(address, &association);
    associated.clone().updated("aws_iam_role.a", &trusting("shop:orders"), &for_pods).quiet(RULE);
    associated.updated("aws_iam_role.a", &for_pods, &trusting("shop:other")).fires(RULE, Danger, "no longer trusts");
    let unassociated = plan.deleted(address, &association);
    unassociated.clone().kept("aws_iam_role.a", &for_pods).fires(RULE, Danger, "loses the role");
    unassociated.kept("aws_iam_role.a", &trusting("shop:orders")).quiet(RULE);
}

#[test]
fn a_release_needs_a_trust_policy_that_admits_its_namespace() {
    let values = json!({"values": [json!({"serviceAccount": {"annotations": {"eks.amazonaws.com/role-arn": ROLE}}}).to_string()]});
    let changed = |account| {
        TestPlan::new()
            .updated("aws_iam_role.a", &trusting("shop:orders"), &trusting(account))
            .helm(values.clone(), values.clone())
    };
    changed("billing:orders").fires(RULE, Danger, "no longer allows any ServiceAccount in its namespace");
    changed("shop:checkout").quiet(RULE);
}

#[test]
fn a_grant_must_go_on_trusting_the_plans_cluster() {
    let cluster = json!({"identity": [{"oidc": [{"issuer": "https://oidc.example.com"}]}]});
    let own = trusting("shop:orders");
    let other: Json = serde_json::from_str(&own.to_string().replace("oidc.example", "other.example")).unwrap();
    let plan = TestPlan::new().kept("aws_eks_cluster.a", &cluster).keep(&annotated("orders"));
    plan.clone().updated("aws_iam_role.a", &own, &other).fires(RULE, Danger, "no longer trusts this cluster's tokens");
    plan.updated("aws_iam_role.a", &other, &own).quiet(RULE);
}

#[test]
fn a_statement_for_a_ci_system_admits_no_service_account() {
    let mut widened = trusting("shop:orders");
    let mut policy: Json = serde_json::from_str(widened["assume_role_policy"].as_str().unwrap()).unwrap();
    policy["Statement"]
        .as_array_mut()
        .unwrap()
        .push(json!({"Effect": "Allow", "Action": "sts:AssumeRoleWithWebIdentity",
        "Condition": {"StringLike": {"token.actions.githubusercontent.com:job_workflow_ref": "acme/ci/*"}}}));
    widened["assume_role_policy"] = policy.to_string().into();
    TestPlan::new().updated("aws_iam_role.a", &trusting("shop:orders"), &widened).quiet("privilege-escalation");
}
