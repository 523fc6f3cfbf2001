//! Finds ServiceAccounts whose pods lose their cloud identity, and IAM roles that start to trust every ServiceAccount.

use foldhash::{HashMap, HashSet};

use super::Side;
use super::grants::{self, Federation, Grant};
use super::types::{self, Category};
use crate::graph::{Node, Relation};
use crate::objects::{ObjectState, UNKNOWN_NAMESPACE};
use crate::plan::Operation;
use crate::predict::PredictedChange;
use crate::report::listed;
use crate::report::{Route, Severity, code};
use crate::rules::{Context, RawFinding};
use crate::value::{Text, Value};

const POD_IDENTITY: &str = "pods.eks.amazonaws.com";

/// For `dangling-reference`.
pub fn lost(context: &Context<'_>) -> Vec<RawFinding> {
    let identities = Identities::of(context);
    if identities.before.is_empty() && identities.after.is_empty() && identities.gone.is_empty() {
        return Vec::new();
    }
    let mut findings = Vec::new();
    for user in context.changes.iter().filter(|user| user.is("", "ServiceAccount") || user.lacks_manifest) {
        let annotations = annotations(user, Side::After);
        let by_annotation = annotations.iter().filter_map(|it| identities.lost_annotated_identity(user, it));
        // EKS prefers an association to an annotation, for the pods that start while both exist.
        let losses: Vec<_> = match identities.lost_association(user) {
            Some(loss) if !annotations.iter().any(|it| identities.may_grant(user, it)) => vec![loss],
            None if identities.association(user, Side::Before).is_some() => Vec::new(),
            _ => by_annotation.collect(),
        };
        findings.extend(losses.into_iter().map(|loss| loss.finding(context, user)));
    }
    findings
}

/// For `privilege-escalation`: a role that trusted some ServiceAccounts now trusts all of them.
pub fn widened(context: &Context<'_>) -> Vec<RawFinding> {
    let finding = |role: &PredictedChange| {
        let grant = |side| grants::all(std::slice::from_ref(role), side).pop();
        let (old, new) = (grant(Side::Before)?.accounts?, grant(Side::After)?.accounts?);
        let is_open = |accounts: &[String]| accounts.iter().any(|account| matches!(&**account, "*" | "*:*"));
        let message = format!(
            "Every ServiceAccount in the cluster can now assume {}. The role's trust policy no longer names specific \
             ServiceAccounts.",
            role.label()
        );
        let remedy = "Keep a condition on the token's `sub` claim that names the ServiceAccount.";
        (!old.is_empty() && !is_open(&old) && is_open(&new))
            .then(|| RawFinding::new(role, message, remedy).at(crate::report::Path::dotted("assume_role_policy")))
    };
    context.acted_on().filter(|change| change.resource.resource_type == "aws_iam_role").filter_map(finding).collect()
}

/// A ServiceAccount annotation that names a cloud identity.
struct IdentityAnnotation<'a> {
    federation: Federation,
    identity: &'a Value,
}

impl IdentityAnnotation<'_> {
    fn is_served_by(&self, grant: &Grant<'_>, identity: &str) -> bool {
        let is_named = |own: &str| own == identity || identity.rsplit_once('/').is_some_and(|(_, name)| name == own);
        grant.federation == self.federation && grant.identity.as_deref().is_none_or(is_named)
    }
}

/// The identity annotations of a ServiceAccount, or those in the values of a release that has no rendered manifest.
fn annotations(user: &PredictedChange, side: Side) -> Vec<IdentityAnnotation<'_>> {
    fn search<'a>(value: &'a Value, annotations: &mut Vec<IdentityAnnotation<'a>>) {
        for (key, member) in value.entries() {
            match Federation::ANNOTATED.iter().find(|(_, annotation)| *annotation == key) {
                Some((federation, _)) => {
                    annotations.push(IdentityAnnotation { federation: *federation, identity: member })
                }
                None => search(member, annotations),
            }
        }
    }
    let mut annotations = Vec::new();
    search(
        side.of(user).at(if user.route == Route::HelmRelease { "values" } else { "metadata.annotations" }),
        &mut annotations,
    );
    annotations
}

/// `namespace:name` of a ServiceAccount.
fn account(user: &PredictedChange, version: Option<&ObjectState>) -> Option<String> {
    let name = &version.filter(|_| user.route != Route::HelmRelease)?.name;
    Some(format!(
        "{}:{}",
        name.namespace.as_deref().filter(|namespace| *namespace != UNKNOWN_NAMESPACE)?,
        name.name.as_deref()?
    ))
}

struct Identities<'a> {
    before: Vec<Grant<'a>>,
    after: Vec<Grant<'a>>,
    /// The identities and OIDC providers that the apply removes, by their ARN, email address or client id.
    gone: HashMap<Text, &'a PredictedChange>,
    /// That of the plan's cluster, if the plan has exactly one and keeps it.
    issuer: Option<&'a str>,
}

struct LostIdentity<'a> {
    cause: &'a PredictedChange,
    /// The rest of a sentence that starts with the ServiceAccount's name.
    what: String,
    /// The pods had the identity before this plan.
    worked_before: bool,
}

impl<'a> Identities<'a> {
    fn of(context: &Context<'a>) -> Self {
        let changes = context.changes;
        let staying: HashSet<Text> =
            changes.iter().filter_map(|change| grants::identity(change, Side::After)).collect();
        let is_issuer = |change: &PredictedChange| change.resource.resource_type == "aws_iam_openid_connect_provider";
        let has_successor = |lost: &PredictedChange, name: &str| {
            let issues_same = |other: &PredictedChange| {
                let url = Side::After.of(other).get("url");
                is_issuer(lost)
                    && is_issuer(other)
                    && (url.is_unknown()
                        || url.as_str().is_some_and(|url| name.ends_with(url.trim_start_matches("https://"))))
            };
            staying.contains(name)
                || changes.iter().any(|other| grants::is_created_as(other, name) || issues_same(other))
        };
        let gone = context
            .acted_on()
            .filter(|change| change.route == Route::Other && types::is_lost(change))
            .filter_map(|lost| {
                let name = if is_issuer(lost) {
                    lost.before().get("arn").scalar_text()
                } else {
                    grants::identity(lost, Side::Before)
                };
                Some((name.filter(|name| !has_successor(lost, name))?, lost))
            });
        let clusters: Vec<_> = changes.iter().filter(|it| types::category_of(it) == Some(Category::Cluster)).collect();
        Identities {
            issuer: if let [only] = clusters[..] { grants::issuer_of(only.after()) } else { None },
            gone: gone.collect(),
            before: grants::all(changes, Side::Before),
            after: grants::all(changes, Side::After),
        }
    }

    fn lost_annotated_identity(
        &self,
        user: &'a PredictedChange,
        annotation: &IdentityAnnotation<'_>,
    ) -> Option<LostIdentity<'a>> {
        let identity = annotation.identity.as_str()?;
        if let Some(cause) = self.gone.get(identity) {
            return Some(LostIdentity {
                cause,
                what: format!("still names {}, {}", cause.label(), fate(cause)),
                worked_before: true,
            });
        }
        let is_for = |grant: &&Grant<'_>, identity: &str| annotation.is_served_by(grant, identity);
        let now: Vec<&Grant> = self.after.iter().filter(|grant| is_for(grant, identity)).collect();
        if let Some(role) = now
            .first()
            .filter(|role| !role.issuers.is_empty() && role.issuers.iter().all(|issuer| self.gone.contains_key(issuer)))
        {
            let cause = self.gone[&role.issuers[0]];
            let what = format!("assumes {} through {}, {}", role.source.label(), cause.label(), fate(cause));
            return Some(LostIdentity { cause, what, worked_before: true });
        }
        let earlier = || self.before.iter().filter(|grant| is_for(grant, identity));
        let loss = |was: &Grant<'a>, what| {
            let what =
                format!("can no longer act as {}, since {} {what}", code(annotation.identity), was.source.label());
            Some(LostIdentity { cause: was.source, what, worked_before: true })
        };
        let has_stayed = annotations(user, Side::Before).iter().any(|old| old.identity == annotation.identity);
        if let Some(issuer) = self.issuer.filter(|_| has_stayed && !now.is_empty())
            && now.iter().all(|grant| grant.trusts(issuer) == Some(false))
            && let Some(was) = earlier().find(|grant| grant.trusts(issuer) == Some(true))
        {
            return loss(was, "no longer trusts this cluster's tokens");
        }
        // Only the chart knows the name of a release's ServiceAccount.
        if user.route == Route::HelmRelease {
            let namespace = user.name().namespace.as_deref().filter(|_| has_stayed)?;
            let was = earlier().find(|grant| grant.admits_any_in(namespace) == Some(true))?;
            let is_shut_out = now.iter().all(|grant| grant.admits_any_in(namespace) == Some(false));
            return loss(was, "no longer allows any ServiceAccount in its namespace").filter(|_| is_shut_out);
        }
        let own = account(user, user.new_state())?;
        if now.iter().any(|grant| grant.admits(&own) != Some(false)) {
            return None;
        }
        let old_annotation =
            annotations(user, Side::Before).into_iter().find(|old| old.federation == annotation.federation);
        let old = account(user, user.old_state()).zip(old_annotation.and_then(|old| old.identity.as_str()));
        let was = old.as_ref().and_then(|(account, identity)| {
            self.before.iter().find(|grant| is_for(grant, identity) && grant.admits(account) == Some(true))
        });
        let is_unchanged = old.as_ref().is_some_and(|(account, old)| *account == own && *old == identity);
        // Only a role's trust policy is all in one place. Other grants may be made outside this plan.
        let role = now.first().filter(|_| annotation.federation == Federation::AwsRole);
        match (was, role) {
            (Some(was), _) if is_unchanged => loss(was, "no longer allows this ServiceAccount"),
            _ if is_unchanged || !user.is_reported() => None,
            (_, Some(role)) => {
                let what = format!(
                    "cannot assume {}, whose trust policy does not allow this ServiceAccount",
                    role.source.label()
                );
                Some(LostIdentity { cause: user, what, worked_before: was.is_some() })
            }
            (Some(was), None) if old.is_some_and(|(_, old)| old == identity) => {
                let what = format!(
                    "cannot act as {}, since {} allows only the ServiceAccount's old name",
                    code(annotation.identity),
                    was.source.label()
                );
                Some(LostIdentity { cause: user, what, worked_before: true })
            }
            _ => None,
        }
    }

    /// Whether an annotation may give the pods an AWS role after the apply.
    fn may_grant(&self, user: &PredictedChange, annotation: &IdentityAnnotation<'_>) -> bool {
        let Some((identity, own)) = annotation.identity.as_str().zip(account(user, user.new_state())) else {
            return true;
        };
        let mut roles = self.after.iter().filter(|grant| annotation.is_served_by(grant, identity));
        !self.gone.contains_key(identity) && roles.all(|role| role.admits(&own) != Some(false))
    }

    /// EKS Pod Identity needs no annotation: an association names the ServiceAccount.
    fn association(&self, user: &PredictedChange, side: Side) -> Option<&Grant<'a>> {
        let is_after = side == Side::After;
        let own = account(user, if is_after { user.new_state() } else { user.old_state() })?;
        let grants = if is_after { &self.after } else { &self.before };
        grants.iter().find(|it| it.federation == Federation::AwsPodIdentity && it.admits(&own).unwrap_or(is_after))
    }

    fn lost_association(&self, user: &'a PredictedChange) -> Option<LostIdentity<'a>> {
        let (was, own) = (self.association(user, Side::Before)?, account(user, user.new_state())?);
        let (cause, what) = match self.association(user, Side::After) {
            Some(association) => {
                let identity = association.identity.as_ref()?;
                match self.gone.get(identity) {
                    Some(role) => (*role, format!("is associated with {}, {}", role.label(), fate(role))),
                    None => {
                        let role = self
                            .after
                            .iter()
                            .find(|it| it.identity.as_ref() == Some(identity) && drops_pod_identity(it.source))?;
                        (
                            role.source,
                            format!(
                                "is associated with {}, which no longer trusts `{POD_IDENTITY}`",
                                role.source.label()
                            ),
                        )
                    }
                }
            }
            None => (
                if was.admits(&own) == Some(true) { was.source } else { user },
                format!("loses the role that {} gave it", was.source.label()),
            ),
        };
        Some(LostIdentity { cause, what, worked_before: true })
    }
}

fn drops_pod_identity(role: &PredictedChange) -> bool {
    let trusts = |side: Side| side.of(role).get("assume_role_policy").as_str().map(|it| it.contains(POD_IDENTITY));
    trusts(Side::Before) == Some(true) && trusts(Side::After) == Some(false)
}

fn fate(lost: &PredictedChange) -> &'static str {
    match lost.operation {
        Operation::Delete => "which this plan deletes",
        _ => "which this plan recreates with a different name or id",
    }
}

impl LostIdentity<'_> {
    fn finding(self, context: &Context<'_>, user: &PredictedChange) -> RawFinding {
        let view = &context.graph().after;
        let workloads = view.node(user).into_iter().flat_map(|account| view.related_by(Relation::RunsAs, account));
        let pods = match listed(workloads.map(Node::label)) {
            workloads if workloads.is_empty() => "Its pods".to_owned(),
            workloads => format!("The pods of {workloads}"),
        };
        let message = format!(
            "{} {}. {pods} get no cloud credentials, so their calls to cloud APIs fail.",
            user.label(),
            self.what
        );
        let remedy = match self.cause.index == user.index {
            true => {
                "Allow this ServiceAccount's name and namespace to use the cloud identity, in this apply or an earlier \
                 one."
            }
            false => "Give the ServiceAccount another identity first, and remove the old identity in a later apply.",
        };
        let severity = if self.worked_before { Severity::Danger } else { Severity::Warning };
        RawFinding::new(self.cause, message, remedy).severity(severity).naming([user.label()])
    }
}
