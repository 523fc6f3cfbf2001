//! Finds fields that the cluster's version of Kubernetes drops, because it lacks them or their feature gate is off.

use std::sync::LazyLock;

use super::check::Check;
use super::cursor::Cursor;
use crate::kube::KNOWN_VERSION;
use crate::kube::schema::{self, Field};
use crate::kube::tsv::rows;
use crate::objects::{Doubt, Problem, ProblemKind};
use crate::report::Route;

/// Sorted by version.
static DROPPED: LazyLock<Vec<Dropped>> = LazyLock::new(|| {
    let row = |[version, id, name, cause]: [&str; 4]| {
        Some(Dropped {
            version: version.parse().ok()?,
            field: schema::type_by_id(id)?.field(name)?,
            is_absent: cause == "absent",
        })
    };
    rows(include_str!("../../../tables/dropped.tsv")).filter_map(row).collect()
});

pub struct Dropped {
    version: u32,
    field: &'static Field,
    /// True if the version lacks the field, and false if the field's feature gate is off.
    is_absent: bool,
}

/// The row that says that the cluster's version does not keep the field, or else that a later one does not.
pub fn dropped(check: &Check, field: &'static Field) -> Option<&'static Dropped> {
    let version = check.stated_version.unwrap_or(KNOWN_VERSION);
    DROPPED[DROPPED.partition_point(|it| it.version < version)..].iter().find(|it| std::ptr::eq(it.field, field))
}

/// Whether some version of Kubernetes drops the field.
pub fn depends_on_version(field: &'static Field) -> bool {
    DROPPED.iter().any(|it| std::ptr::eq(it.field, field))
}

/// Whether the cluster's version drops the field. If it does, this also records a problem.
pub fn is_dropped(check: &mut Check, at: &Cursor, field: &'static Field) -> bool {
    let Some(&Dropped { is_absent, .. }) = dropped(check, field) else { return false };
    let last = DROPPED.iter().rfind(|it| std::ptr::eq(it.field, field));
    let fix = match last.map(|it| it.version + 1).filter(|first| *first <= KNOWN_VERSION) {
        Some(first) => format!("Leave the field out until the cluster runs Kubernetes 1.{first} or later."),
        None => "Leave the field out, unless the cluster runs a newer Kubernetes or has the feature gate on.".into(),
    };
    note_dropped(check, at, is_absent, &fix);
    true
}

pub fn note_dropped(check: &mut Check, at: &Cursor, is_absent: bool, fix: &str) {
    let cause = if is_absent { "is not a field" } else { "is behind a feature gate that is off by default" };
    let kind = match check.route {
        Route::Manifest => ProblemKind::Inconsistent,
        _ => ProblemKind::UnknownField { is_refused: is_absent && check.is_server_side },
    };
    let doubt = (!is_absent).then_some(Doubt::Possible);
    let description = format!("{cause} in Kubernetes 1.{}", check.stated_version.unwrap_or(KNOWN_VERSION));
    check.found.push(Problem::new(kind, at.path(), description, fix).doubted(doubt));
    check.dropped.push(at.path());
}

/// Doubts the problems next to a dropped field, since a check that involves that field runs only if the field is kept.
pub fn doubt_related_problems(check: &mut Check) {
    for dropped in &check.dropped {
        let is_near = |it: &&mut Problem| {
            it.kind == ProblemKind::Invalid && it.path.0.starts_with(&dropped.0[..dropped.0.len() - 1])
        };
        let near = check
            .found
            .iter_mut()
            .filter(is_near)
            .filter(|it| it.path.0.len() <= dropped.0.len() && !check.malformed.contains(&it.path));
        near.for_each(|problem| problem.doubt = problem.doubt.or(Some(Doubt::Possible)));
    }
}

/// Sets the version from which a StatefulSet's problem is refused. Older versions accept the StatefulSet, and then fail
/// to create its pods.
pub fn in_stateful_set(problem: &mut Problem) {
    let is_within = |dotted| problem.path.is_within(dotted);
    let was_always_checked =
        is_within("spec.template.spec.restartPolicy") || is_within("spec.template.spec.activeDeadlineSeconds");
    if is_within("spec.serviceName") {
        problem.since = Some(33);
    } else if is_within("spec.volumeClaimTemplates") || is_within("spec.template.spec") && !was_always_checked {
        problem.since = Some(34);
    }
}
