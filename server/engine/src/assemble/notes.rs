//! Writes a change's notes: the facts that its diff cannot show, such as a move, an import or a deferral.

use super::crd_descriptions;
use crate::plan::Operation;
use crate::predict::PredictedChange;
use crate::report::{Effect, Route, code};

/// How many of a change's edits its diff does not show, by reason.
pub struct LeftOut {
    pub crd_descriptions: usize,
    /// By `omit` in the team's configuration.
    pub by_config: usize,
}

pub fn of(change: &PredictedChange, left_out: LeftOut) -> Vec<String> {
    let resource = &change.resource;
    let is_untouched = change.operation == Operation::Keep;
    let stays = if change.route == Route::Other { "stays as it is" } else { "stays in the cluster" };
    let mut notes = Vec::new();

    if change.route != Route::Helm {
        if let Some(previous) = &resource.previous_address {
            let only = if is_untouched { "Only its address changes" } else { "Its address changes" };
            notes.push(format!("{only}: it moves from {}.", code(previous)));
        }
        if resource.importing {
            notes.push(match change.effect == Effect::None {
                true => "It already exists, and is imported as it is.".into(),
                false => "It already exists, so it is imported and then changed.".into(),
            });
        }
    }
    match (change.operation, &change.former_resource) {
        (Operation::Readdress, Some(former)) => {
            let same = if change.edits().is_empty() { ", with no field changed" } else { "" };
            notes.push(format!(
                "The same object is deleted at {} and created at this address{same}.",
                code(&former.address)
            ));
        }
        (_, Some(former)) => {
            notes.push(format!("{} stops managing the object without deleting it.", code(&former.address)))
        }
        (Operation::Forget, _) if change.route == Route::Helm => {
            notes.push(
                "It is removed from the release, but stays in the cluster because it has `helm.sh/resource-policy: \
                 keep`."
                    .into(),
            );
        }
        (Operation::Forget, _) => notes.push(format!("Terraform stops managing it. It {stays}, unmanaged.")),
        (Operation::Read, _) => notes.push("This data source is read during the apply.".into()),
        (Operation::Unrecognised, _) => {
            notes.push(format!("kubeplan does not know the action {}.", code(resource.actions.join(", "))));
        }
        (Operation::Create, _) if resource.leaves_old_running() => {
            notes.push(format!("The old object {stays}, unmanaged."))
        }
        (Operation::Create, _) if change.was_deleted_outside => {
            notes.push("It was deleted outside Terraform, and is created again.".into());
        }
        (Operation::Update, _) if change.route == Route::Other && change.edits().is_empty() => {
            notes.push(
                "No value differs. Terraform also plans an update when a value only becomes sensitive, or stops being \
                 sensitive."
                    .into(),
            );
        }
        _ => {}
    }
    if let Some(key) = &resource.deposed {
        notes.push(format!(
            "This is a deposed object ({}), left over from an unfinished `create_before_destroy`.",
            code(key)
        ));
    }
    if let Some(reason) = &resource.deferred {
        notes.push(format!("It is deferred to a later plan ({}): this apply does not make the change.", code(reason)));
    }
    if change.route == Route::Kubectl && change.name().kind.is_none() {
        notes.push("The plan does not show the object's kind or name.".into());
    }
    if change.may_be_in_any_cluster && change.route != Route::Other {
        notes
            .push("The object may be in any of the plan's clusters, because the code no longer says which one.".into());
    }
    for (path, limit) in &change.diff.refused {
        notes.push(format!("The document in {} is not shown: {limit}.", code(path)));
    }
    notes.extend(crd_descriptions::note(left_out.crd_descriptions));
    match left_out.by_config {
        0 => {}
        1 => notes.push("The `omit` setting in `kubeplan.yml` leaves one changed field out of this diff.".into()),
        count => {
            notes.push(format!("The `omit` setting in `kubeplan.yml` leaves {count} changed fields out of this diff."))
        }
    }
    change.notes.iter().cloned().chain(notes).collect()
}
