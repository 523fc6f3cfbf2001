//! Finds the IAM roles and users that gain or lose access to an EKS cluster, through the `aws-auth` ConfigMap or an
//! access entry.

use super::{Side, types};
use crate::plan::Operation;
use crate::predict::PredictedChange;
use crate::report::listed;
use crate::report::{Severity, code};
use crate::rules::support::wording::singular_or_plural;
use crate::rules::{Context, RawFinding};
use crate::value::Value;
use crate::value::yaml::{self, Dialect};

const CLUSTER: &str = "aws_eks_cluster";
const ENTRY: &str = "aws_eks_access_entry";
const ASSOCIATION: &str = "aws_eks_access_policy_association";

#[derive(Clone, Copy, PartialEq, Eq)]
enum AccessLevel {
    Node,
    Admin,
    Member,
}

/// One IAM role or user that can sign in.
struct Access<'a> {
    source: &'a PredictedChange,
    /// The ARN. `Unknown` may be anyone, as in a ConfigMap that is known only after apply.
    principal: Value,
    /// `None` for the `aws-auth` ConfigMap, which does not name its cluster.
    cluster: Option<&'a str>,
    level: AccessLevel,
}

impl Access<'_> {
    /// `None` if either principal is not known yet.
    fn has_same_principal(&self, other: &Access<'_>) -> Option<bool> {
        let is_same_cluster = self.cluster.zip(other.cluster).is_none_or(|(own, other)| own == other);
        if !is_same_cluster {
            return Some(false);
        }
        Some(without_path(self.principal.as_str()?) == without_path(other.principal.as_str()?))
    }

    /// This text is hashed into findings' ids, so its wording must not change.
    fn label(&self) -> String {
        if self.principal.is_unknown() {
            "a principal that is known only after apply".into()
        } else {
            code(&self.principal)
        }
    }
}

/// `aws-auth` names a role without its path.
fn without_path(arn: &str) -> (&str, &str) {
    (arn.split('/').next().unwrap_or_default(), arn.rsplit('/').next().unwrap_or_default())
}

fn is_aws_auth(change: &PredictedChange) -> bool {
    let name = change.name();
    change.is("", "ConfigMap")
        && name.name.as_deref() == Some("aws-auth")
        && name.namespace.as_deref() == Some("kube-system")
}

fn is_type(change: &PredictedChange, resource_type: &str) -> bool {
    change.resource.resource_type == resource_type && !change.resource.is_data
}

/// The plan's only cluster, if its authentication mode on this side ignores `aws-auth`.
fn cluster_ignoring_aws_auth(changes: &[PredictedChange], side: Side) -> Option<&PredictedChange> {
    let mut clusters = changes.iter().filter(|change| is_type(change, CLUSTER));
    let only = clusters.next().filter(|_| clusters.next().is_none())?;
    (types::attribute(side.of(only), "access_config.authentication_mode").as_str() == Some("API")).then_some(only)
}

fn accesses(changes: &[PredictedChange], side: Side) -> Vec<Access<'_>> {
    let (reads_aws_auth, mut all) = (cluster_ignoring_aws_auth(changes, side).is_none(), Vec::new());
    for source in changes.iter().filter(|source| !side.of(source).is_null()) {
        let own = side.of(source);
        let mut add = |principal: Value, level| {
            all.push(Access { source, principal, cluster: own.get("cluster_name").as_str(), level })
        };
        if is_type(source, ENTRY) {
            let is_node = own.get("type").as_str().is_some_and(|entry_type| entry_type != "STANDARD");
            add(
                own.get("principal_arn").clone(),
                if is_node { AccessLevel::Node } else { level_of_groups(own.get("kubernetes_groups")) },
            );
        } else if is_type(source, ASSOCIATION) {
            let is_admin =
                own.get("policy_arn").as_str().is_some_and(|policy| policy.ends_with("/AmazonEKSClusterAdminPolicy"));
            let is_orphaned = side == Side::After && lost_entry_of(changes, source).is_some();
            if is_admin && !is_orphaned && types::attribute(own, "access_scope.type").as_str() == Some("cluster") {
                add(own.get("principal_arn").clone(), AccessLevel::Admin);
            }
        } else if reads_aws_auth && is_aws_auth(source) {
            for (key, field) in [("data.mapRoles", "rolearn"), ("data.mapUsers", "userarn")] {
                let text = own.at(key);
                if text.is_unknown() {
                    add(Value::Unknown, AccessLevel::Member);
                }
                // A list that cannot be read admits nobody.
                let list = text.as_str().and_then(|text| yaml::parse(text, Dialect::Yaml11).ok()?.into_iter().next());
                for entry in list.unwrap_or_default().items() {
                    // The authenticator reads keys in any case, and `roleARN` is as common.
                    let get = |name: &str| {
                        entry.entries().find(|(key, _)| key.eq_ignore_ascii_case(name)).map(|(_, value)| value)
                    };
                    if let Some(principal) = get(field) {
                        add(
                            principal.clone().marked_like(text),
                            get("groups").map_or(AccessLevel::Member, level_of_groups),
                        );
                    }
                }
            }
        }
    }
    all
}

/// EKS deletes an access entry's policies with it, also those that Terraform means to keep.
fn lost_entry_of<'a>(changes: &'a [PredictedChange], association: &PredictedChange) -> Option<&'a PredictedChange> {
    let is_own = |entry: &&PredictedChange| {
        ["cluster_name", "principal_arn"].iter().all(|name| entry.before().get(name) == association.before().get(name))
    };
    let is_kept = is_type(association, ASSOCIATION) && !association.is_acted_on();
    changes.iter().filter(|entry| is_kept && is_type(entry, ENTRY) && types::is_lost(entry)).find(is_own)
}

/// An access entry alone only lets its principal sign in.
fn may_have_permissions(changes: &[PredictedChange], access: &Access<'_>) -> bool {
    let is_for_principal = |association: &PredictedChange| {
        let principal = Side::After.of(association).get("principal_arn");
        principal.is_unknown() || principal.as_str().map(without_path) == access.principal.as_str().map(without_path)
    };
    !is_type(access.source, ENTRY)
        || !access.source.after().get("kubernetes_groups").items().is_empty()
        || changes.iter().any(|change| is_type(change, ASSOCIATION) && is_for_principal(change))
}

/// Where a cluster takes access entries, EKS makes one for the role of each managed node group and Fargate profile.
fn may_have_entry_from_eks(context: &Context<'_>, access: &Access<'_>) -> bool {
    let takes_entries = |cluster: &PredictedChange| {
        types::attribute(cluster.after(), "access_config.authentication_mode")
            .as_str()
            .is_some_and(|it| it.starts_with("API"))
    };
    let has_role = |change: &PredictedChange| {
        let roles = ["node_role_arn", "pod_execution_role_arn"].map(|name| change.after().get(name).as_str());
        change.resource.resource_type.starts_with("aws_eks_")
            && roles
                .into_iter()
                .flatten()
                .any(|role| Some(without_path(role)) == access.principal.as_str().map(without_path))
    };
    is_aws_auth(access.source) && in_cluster(context, access, takes_entries) && context.changes.iter().any(has_role)
}

fn level_of_groups(groups: &Value) -> AccessLevel {
    let has = |group: &str| groups.items().iter().any(|own| own.as_str() == Some(group));
    match () {
        () if has("system:masters") => AccessLevel::Admin,
        () if has("system:nodes") => AccessLevel::Node,
        () => AccessLevel::Member,
    }
}

fn is_changed(context: &Context<'_>) -> bool {
    context.acted_on().any(|change| {
        is_aws_auth(change) || [CLUSTER, ENTRY, ASSOCIATION, "aws_iam_role"].iter().any(|name| is_type(change, name))
    })
}

/// Whether the cluster of an access is one that passes the test.
fn in_cluster(context: &Context<'_>, access: &Access<'_>, test: fn(&PredictedChange) -> bool) -> bool {
    let is_match = |cluster: &&PredictedChange| {
        access.cluster.is_none_or(|name| cluster.latest().body.get("name").as_str() == Some(name))
    };
    let mut clusters = context.changes.iter().filter(|change| is_type(change, CLUSTER)).filter(is_match).peekable();
    clusters.peek().is_some() && clusters.all(test)
}

/// For `privilege-escalation`: principals that become cluster-admin.
pub fn gained(context: &Context<'_>) -> Vec<RawFinding> {
    if !is_changed(context) {
        return Vec::new();
    }
    let (before, after) = (accesses(context.changes, Side::Before), accesses(context.changes, Side::After));
    let was_admin = |new: &Access<'_>| {
        let is_match = |old: &Access<'_>| new.has_same_principal(old).unwrap_or(old.source.index == new.source.index);
        before.iter().any(|old| old.level == AccessLevel::Admin && is_match(old))
    };
    let admins: Vec<_> = after.iter().filter(|new| new.level == AccessLevel::Admin && !was_admin(new)).collect();
    let finding = |admins: &[&Access<'_>]| {
        let (source, names) = (admins[0].source, admins.iter().map(|admin| admin.label()));
        let verb = singular_or_plural(admins.len(), "becomes", "become");
        let message = format!("Through {}, {} {verb} cluster-admin.", source.label(), listed(names.clone()));
        // A new cluster needs an admin.
        let is_first = in_cluster(context, admins[0], |cluster| cluster.operation == Operation::Create);
        let finding = RawFinding::new(
            source,
            message,
            "Use a Kubernetes group or an access policy that grants only the permissions needed.",
        );
        finding.severity(if is_first { Severity::Note } else { Severity::Danger }).naming(names)
    };
    admins.chunk_by(|a, b| a.source.index == b.source.index).map(finding).collect()
}

/// For `dangling-reference`: principals that lose their access to the cluster.
pub fn lost(context: &Context<'_>) -> Vec<RawFinding> {
    if !is_changed(context) {
        return Vec::new();
    }
    let (before, after) = (accesses(context.changes, Side::Before), accesses(context.changes, Side::After));
    let stays = |old: &Access<'_>| {
        let is_enough = |new: &Access<'_>| old.level == AccessLevel::Member || new.level == old.level;
        let may_stay_admin = |new: &Access<'_>| {
            old.level == AccessLevel::Admin && is_aws_auth(old.source) && may_have_permissions(context.changes, new)
        };
        after.iter().any(|new| match old.has_same_principal(new) {
            Some(is_same) => is_same && (is_enough(new) || may_stay_admin(new)),
            None => is_enough(new) || is_aws_auth(new.source),
        })
    };
    let is_needed = |old: &Access<'_>| !in_cluster(context, old, types::is_lost) && !is_retired(context, old);
    let mut losses: Vec<_> = before.iter().filter(|old| !stays(old) && is_needed(old)).collect();
    losses.sort_by_key(|old| (old.source.index, old.level as u8));
    let finding = |losses: &[&Access<'_>]| {
        let names = losses.iter().map(|old| old.label());
        let source = lost_entry_of(context.changes, losses[0].source).unwrap_or(losses[0].source);
        let cause = cluster_ignoring_aws_auth(context.changes, Side::After).filter(|_| is_aws_auth(source));
        let why = match cause {
            Some(cluster) => {
                format!(
                    "{} stops reading {}, and no access entry replaces the mapping",
                    cluster.label(),
                    source.label()
                )
            }
            None => format!(
                "{} no longer grants that access to {}",
                source.label(),
                singular_or_plural(losses.len(), "the principal", "the principals")
            ),
        };
        let who = listed(names.clone());
        let (severity, message) = match losses[0].level {
            AccessLevel::Node if losses.iter().all(|old| may_have_entry_from_eks(context, old)) => (
                Severity::Warning,
                format!(
                    "The nodes with the role {who} may lose their access to the cluster. {why}. EKS usually makes an \
                     access entry for managed nodes, which `aws eks list-access-entries` shows."
                ),
            ),
            AccessLevel::Node => (
                Severity::Danger,
                format!(
                    "The nodes with the role {who} can no longer sign in to the cluster. {why}. The nodes become \
                     `NotReady`, and their pods stop receiving traffic."
                ),
            ),
            AccessLevel::Admin => (
                Severity::Warning,
                format!("{who} {} being cluster-admin. {why}.", singular_or_plural(losses.len(), "stops", "stop")),
            ),
            AccessLevel::Member => (Severity::Note, format!("{who} can no longer sign in to the cluster. {why}.")),
        };
        let remedy = "Keep the mapping for as long as it is used, or first add an access entry for the same principal.";
        RawFinding::new(cause.unwrap_or(source), message, remedy).severity(severity).naming(names)
    };
    let groups = losses.chunk_by(|a, b| a.source.index == b.source.index && a.level == b.level);
    groups.map(finding).chain(after.iter().filter_map(|access| entry_of_replaced_role(context, access))).collect()
}

fn role_of<'a>(context: &Context<'a>, access: &Access<'_>) -> Option<&'a PredictedChange> {
    let principal = without_path(access.principal.as_str()?);
    let is_match = |role: &&PredictedChange| {
        is_type(role, "aws_iam_role") && role.before().get("arn").as_str().map(without_path) == Some(principal)
    };
    context.changes.iter().find(is_match)
}

/// Whether the plan also deletes the role, or every node group that uses it.
fn is_retired(context: &Context<'_>, access: &Access<'_>) -> bool {
    let has_role = |group: &Value| {
        group.get("node_role_arn").as_str().map(without_path) == access.principal.as_str().map(without_path)
    };
    let groups = || context.changes.iter().filter(|change| is_type(change, "aws_eks_node_group"));
    role_of(context, access).is_some_and(|role| role.operation == Operation::Delete)
        || groups().any(|group| has_role(group.before())) && !groups().any(|group| has_role(group.after()))
}

/// An access entry holds the id of its role, which a new role of the same ARN does not have.
fn entry_of_replaced_role(context: &Context<'_>, access: &Access<'_>) -> Option<RawFinding> {
    let entry = Some(access.source)
        .filter(|entry| is_type(entry, ENTRY) && !entry.loses_old() && entry.old_state().is_some())?;
    let role = role_of(context, access).filter(|role| role.loses_old() && role.operation != Operation::Delete)?;
    let message = format!(
        "{} stops working, since {} is replaced. An access entry does not apply to a recreated role, even one with the \
         same ARN.",
        entry.label(),
        role.label()
    );
    let remedy = "Use `replace_triggered_by` to replace the access entry whenever the role is replaced.";
    let severity = if access.level == AccessLevel::Node { Severity::Danger } else { Severity::Warning };
    Some(RawFinding::new(role, message, remedy).severity(severity).naming([entry.label()]))
}
