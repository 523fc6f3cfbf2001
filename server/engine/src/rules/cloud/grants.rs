//! Reads the resources that let a ServiceAccount act as a cloud identity, into one shape for AWS, Google Cloud and
//! Azure.

use super::{Side, types};
use crate::predict::PredictedChange;
use crate::value::{Text, Value};

/// The ways in which a pod gets an identity.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Federation {
    /// IAM roles for service accounts.
    AwsRole,
    AwsPodIdentity,
    Google,
    Azure,
}

impl Federation {
    pub const ANNOTATED: [(Federation, &'static str); 3] = [
        (Federation::AwsRole, "eks.amazonaws.com/role-arn"),
        (Federation::Google, "iam.gke.io/gcp-service-account"),
        (Federation::Azure, "azure.workload.identity/client-id"),
    ];
}

/// The ARN, email address or client id by which an annotation names this identity, if it is known.
pub fn identity(change: &PredictedChange, side: Side) -> Option<Text> {
    let (attribute, made_of): (_, &[&str]) = match &*change.resource.resource_type {
        "aws_iam_role" => ("arn", &["name", "path"]),
        "google_service_account" => ("email", &["account_id", "project"]),
        "azurerm_user_assigned_identity" | "azuread_application" => ("client_id", &[]),
        _ => return None,
    };
    let (own, old) = (side.of(change), change.before());
    // A replacement with the same name has the same ARN or email address. An Azure identity gets a new id.
    let is_kept =
        |(index, name): (usize, &&str)| own.get(name) == old.get(name) || index > 0 && own.get(name).is_unknown();
    let keeps_name = !own.is_null() && !made_of.is_empty() && made_of.iter().enumerate().all(is_kept);
    own.get(attribute).scalar_text().or_else(|| old.get(attribute).scalar_text().filter(|_| keeps_name))
}

/// Whether the plan creates the resource with the name that is part of this ARN or email address.
pub fn is_created_as(change: &PredictedChange, identity: &str) -> bool {
    let new = Side::After.of(change);
    match &*change.resource.resource_type {
        "aws_iam_role" => new.get("arn").as_str().is_none() && new.get("name").as_str() == identity.rsplit('/').next(),
        "google_service_account" => {
            new.get("email").as_str().is_none() && new.get("account_id").as_str() == identity.split('@').next()
        }
        _ => false,
    }
}

pub struct Grant<'a> {
    pub source: &'a PredictedChange,
    pub federation: Federation,
    /// None where the plan does not say which identity it is for.
    pub identity: Option<Text>,
    /// Each as `namespace:name`, perhaps with wildcards. None where they are known only after apply.
    pub accounts: Option<Vec<String>>,
    /// The OIDC providers that a role trusts, a credential's issuer, or the workload identity pools of a binding.
    pub issuers: Vec<Text>,
}

impl Grant<'_> {
    pub fn admits(&self, account: &str) -> Option<bool> {
        Some(self.accounts.as_ref()?.iter().any(|pattern| is_like(pattern, account)))
    }

    pub fn admits_any_in(&self, namespace: &str) -> Option<bool> {
        Some(self.accounts.as_ref()?.iter().any(|it| is_like(it.split(':').next().unwrap_or_default(), namespace)))
    }

    /// `None` if the issuers are not known. `of_cluster` is from [`issuer_of`].
    pub fn trusts(&self, of_cluster: &str) -> Option<bool> {
        let is_same = |issuer: &Text| {
            let provider = issuer.split_once(":oidc-provider/").map(|(_, url)| url);
            issuer == of_cluster || provider.is_some() && provider == of_cluster.strip_prefix("https://")
        };
        (!self.issuers.is_empty()).then(|| self.issuers.iter().any(is_same))
    }
}

/// What the tokens of a cluster's ServiceAccounts name as their origin.
pub fn issuer_of(cluster: &Value) -> Option<&str> {
    let attributes = ["identity.oidc.issuer", "oidc_issuer_url", "workload_identity_config.workload_pool"];
    attributes.into_iter().find_map(|name| types::attribute(cluster, name).as_str().filter(|it| !it.is_empty()))
}

pub fn all(changes: &[PredictedChange], side: Side) -> Vec<Grant<'_>> {
    let grant = |source| {
        let attributes = Some(side.of(source)).filter(|attributes| !attributes.is_null())?;
        let text = |name: &str| attributes.get(name).as_str();
        let mut issuers = Vec::new();
        let (federation, identity, accounts) = match &*source.resource.resource_type {
            "aws_iam_role" => {
                let policy = text("assume_role_policy").and_then(|policy| serde_json::from_str(policy).ok());
                let identity = identity(source, side).or_else(|| text("name").map(Text::from))?;
                (Federation::AwsRole, Some(identity), policy.and_then(|policy| trusted(&policy, &mut issuers)))
            }
            "aws_eks_pod_identity_association" => {
                let account = text("namespace").zip(text("service_account"));
                (
                    Federation::AwsPodIdentity,
                    text("role_arn").map(Text::from),
                    account.map(|(namespace, name)| vec![format!("{namespace}:{name}")]),
                )
            }
            "google_service_account_iam_member"
            | "google_service_account_iam_binding"
            | "google_service_account_iam_policy" => {
                let email = text("service_account_id").and_then(|id| id.rsplit('/').next());
                (Federation::Google, email.map(Text::from), workload_identity_users(attributes, &mut issuers))
            }
            "azurerm_federated_identity_credential" | "azuread_application_federated_identity_credential" => {
                let owner = text("user_assigned_identity_id").or(text("parent_id"));
                let is_owner = |other: &&PredictedChange| owner.is_some() && side.of(other).get("id").as_str() == owner;
                issuers.extend(text("issuer").map(Text::from));
                let account = text("subject").map(|claim| Vec::from_iter(account_of(claim)));
                (Federation::Azure, changes.iter().find(is_owner).and_then(|owner| identity(owner, side)), account)
            }
            _ => return None,
        };
        Some(Grant { source, federation, identity, accounts, issuers })
    };
    changes.iter().filter_map(grant).collect()
}

/// IAM takes one value wherever it takes a list.
fn one_or_many(value: &Value) -> &[Value] {
    match value {
        Value::List(items) => items,
        Value::Null => &[],
        one => std::slice::from_ref(one),
    }
}

/// The accounts that a trust policy admits.
fn trusted(policy: &Value, issuers: &mut Vec<Text>) -> Option<Vec<String>> {
    let mut accounts = Vec::new();
    for statement in one_or_many(policy.get("Statement")) {
        let is_for_tokens = |action: &Value| {
            action.as_str().is_some_and(|action| is_like(&action.to_ascii_lowercase(), "sts:assumerolewithwebidentity"))
        };
        if statement.get("Effect").as_str() != Some("Allow")
            || !one_or_many(statement.get("Action")).iter().any(is_for_tokens)
        {
            continue;
        }
        issuers.extend(one_or_many(statement.at("Principal.Federated")).iter().filter_map(Value::scalar_text));
        let conditions = statement.get("Condition").entries();
        let on_claims =
            conditions.flat_map(|(test, keys)| keys.entries().map(move |(key, values)| (key, test, values)));
        let on_claims: Vec<_> = on_claims.filter(|(key, ..)| key.contains('.') && !key.ends_with(":aud")).collect();
        let mut on_subject =
            on_claims.iter().filter(|(key, ..)| key.ends_with(":sub")).map(|(_, test, values)| (*test, *values));
        match (on_subject.next(), on_subject.next()) {
            // IAM reads no other claim of a ServiceAccount's token, so this is for a CI system's tokens.
            (None, _) if !on_claims.is_empty() => {}
            (None, _) => accounts.push("*".to_owned()),
            (Some((test, values)), None) if test.ends_with("StringEquals") || test.ends_with("StringLike") => {
                // `StringEquals` treats `*` literally, and no ServiceAccount has one in its name.
                let patterns = one_or_many(values).iter().filter_map(Value::as_str);
                accounts.extend(
                    patterns.filter(|pattern| test.ends_with("Like") || !pattern.contains('*')).filter_map(account_of),
                );
            }
            _ => return None,
        }
    }
    Some(accounts)
}

/// `system:serviceaccount:shop:orders` gives `shop:orders`.
fn account_of(subject: &str) -> Option<String> {
    const START: &str = "system:serviceaccount:";
    let is_any = || subject.strip_suffix('*').is_some_and(|start| START.starts_with(start));
    subject.strip_prefix(START).or_else(|| is_any().then_some("*")).map(str::to_owned)
}

fn workload_identity_users(attributes: &Value, pools: &mut Vec<Text>) -> Option<Vec<String>> {
    let policy: Option<Value> =
        attributes.get("policy_data").as_str().and_then(|policy| serde_json::from_str(policy).ok());
    let bindings = policy.as_ref().map_or(std::slice::from_ref(attributes), |policy| policy.get("bindings").items());
    let mut accounts = Vec::new();
    for binding in bindings {
        if binding.get("role").as_str()? != "roles/iam.workloadIdentityUser" {
            continue;
        }
        for member in one_or_many(binding.get("member")).iter().chain(one_or_many(binding.get("members"))) {
            let member = member.as_str()?;
            // Other forms name a namespace, a cluster or a pool.
            let (pool, account) = member.strip_suffix(']')?.split_once('[')?;
            pools.push(pool.trim_start_matches("serviceAccount:").into());
            accounts.push(account.replace('/', ":"));
        }
    }
    Some(accounts)
}

/// As IAM's `StringLike`: `*` is any text, and `?` any one character.
fn is_like(pattern: &str, text: &str) -> bool {
    let (pattern, text) = (pattern.as_bytes(), text.as_bytes());
    let (mut in_pattern, mut in_text, mut star) = (0, 0, None);
    while in_text < text.len() {
        match (pattern.get(in_pattern), star) {
            (Some(b'*'), _) => (star, in_pattern) = (Some((in_pattern + 1, in_text)), in_pattern + 1),
            (Some(own), _) if *own == b'?' || *own == text[in_text] => {
                (in_pattern, in_text) = (in_pattern + 1, in_text + 1)
            }
            (_, Some((after, from))) => (star, in_pattern, in_text) = (Some((after, from + 1)), after, from + 1),
            _ => return false,
        }
    }
    pattern[in_pattern..].iter().all(|byte| *byte == b'*')
}
