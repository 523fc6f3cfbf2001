//! Finds ServiceAccounts whose pods lose their cloud identity, and IAM roles that start to trust every ServiceAccount.

use foldhash::{HashMap, HashSet};

use super::grants::{self, Federation, Grant};
use super::{Side, types};
use crate::graph::{Node, Relation};
use crate::objects::{ObjectState, UNKNOWN_NAMESPACE};
use crate::plan::Operation;
use crate::predict::PredictedChange;
use crate::report::listed;
use crate::report::{Route, Severity, code};
use crate::rules::{Context, RawFinding};
use crate::value::{Text, Value};

/// For `dangling-reference`.
pub fn lost(context: &Context<'_>) -> Vec<RawFinding> {
    let identities = Identities::of(context);
    if identities.before.is_empty() && identities.after.is_empty() && identities.gone.is_empty() {
        return Vec::new();
    }
    let mut findings = Vec::new();
    for user in context.changes.iter().filter(|user| user.is("", "ServiceAccount") || user.lacks_manifest) {
        let annotations = annotations(user, Side::After);
        let mut losses: Vec<_> =
            annotations.iter().filter_map(|annotation| identities.lost_annotated_identity(user, annotation)).collect();
        // An annotation takes over from an association.
        if annotations.is_empty() {
            losses.extend(identities.lost_association(user));
        }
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
        Identities {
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
        let is_for = |grant: &&Grant<'_>, identity: &str| {
            let is_named =
                |own: &str| own == identity || identity.rsplit_once('/').is_some_and(|(_, name)| name == own);
            grant.federation == annotation.federation && grant.identity.as_deref().is_none_or(is_named)
        };
        let now: Vec<&Grant> = self.after.iter().filter(|grant| is_for(grant, identity)).collect();
        if let Some(role) = now
            .first()
            .filter(|role| !role.issuers.is_empty() && role.issuers.iter().all(|issuer| self.gone.contains_key(issuer)))
        {
            let cause = self.gone[&role.issuers[0]];
            let what = format!("assumes {} through {}, {}", role.source.label(), cause.label(), fate(cause));
            return Some(LostIdentity { cause, what, worked_before: true });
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
            (Some(was), _) if is_unchanged => {
                let what = format!(
                    "can no longer act as {}, since {} no longer allows this ServiceAccount",
                    code(annotation.identity),
                    was.source.label()
                );
                Some(LostIdentity { cause: was.source, what, worked_before: true })
            }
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

    /// EKS Pod Identity needs no annotation: an association names the ServiceAccount.
    fn lost_association(&self, user: &'a PredictedChange) -> Option<LostIdentity<'a>> {
        let (old, own) = (account(user, user.old_state())?, account(user, user.new_state())?);
        let is_association = |grant: &&Grant<'_>| grant.federation == Federation::AwsPodIdentity;
        let was = self.before.iter().filter(is_association).find(|grant| grant.admits(&old) == Some(true))?;
        let (cause, what) =
            match self.after.iter().filter(is_association).find(|grant| grant.admits(&own) != Some(false)) {
                Some(association) => {
                    let role = *self.gone.get(association.identity.as_ref()?)?;
                    (role, format!("is associated with {}, {}", role.label(), fate(role)))
                }
                None => (
                    if old == own { was.source } else { user },
                    format!("loses the role that {} gave it", was.source.label()),
                ),
            };
        Some(LostIdentity { cause, what, worked_before: true })
    }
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
