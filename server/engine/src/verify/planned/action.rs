//! Whether a change's action was approved, and for the same object.

use super::ChangeCheck;
use crate::objects::UNKNOWN_NAMESPACE;
use crate::plan::Operation;
use crate::report::{HIDDEN_PART, Route, Side, code};
use crate::verify::Merge;
use crate::verify::findings::Findings;

impl ChangeCheck<'_> {
    /// Whether an approval has the same action, or one that leaves this action to do after an apply that stopped halfway.
    pub(super) fn allows_action(&self, index: usize) -> bool {
        let (approved, resource) = (&self.approved[index], &self.change.resource);
        let (creates, deletes) = (approved.does("create"), approved.does("delete"));
        let is_at_old_address = approved.change.address != self.subject.address;
        let is_undone = |by: Side| self.approved[..index].iter().any(|newer| newer.change.whole == Some(by));
        let is_same_move = resource.previous_address.as_ref().is_none_or(|previous| {
            approved.change.previous_address.as_deref() == Some(&*self.verifier.builder.redactor.mask_name(previous))
        });
        match self.change.operation {
            _ if approved.approval.merge == Merge::Later => false,
            _ if self.change.route == Route::Helm => {
                approved.change.actions == resource.actions
                    || approved.change.whole.is_some() == (self.change.old.is_none() || self.change.new.is_none())
            }
            Operation::Delete if resource.deposed.is_some() => deletes,
            Operation::Delete if is_at_old_address => deletes || self.change.former_resource.is_none() && creates,
            _ if is_at_old_address || !is_same_move => false,
            Operation::Delete => deletes && !creates && !approved.change.deposed && !is_undone(Side::After),
            Operation::Create => creates && !is_undone(Side::Before),
            Operation::Replace { .. } if self.is_tainted() => creates,
            Operation::Readdress => creates && approved.change.previous_address.is_some(),
            // To add a patch and to remove one both update the object.
            Operation::Update if resource.operation == Operation::Delete => deletes,
            Operation::Update => creates || approved.does("update"),
            _ => approved.change.actions == resource.actions,
        }
    }

    /// An address can come to stand for another object, as it does when `count` shifts or the provider's alias changes.
    pub(super) fn check_identity(&self, allowing: &[usize], findings: &mut Findings) {
        let planned = self.verifier.builder.redactor.show_name(self.change.name());
        // The diff of the object already shows a changed name, unless the object is only deleted or patched.
        let has_name_in_diff = self.change.new.is_some() && self.change.route != Route::Patch;
        let is_same = |index: &usize| {
            let approved = &self.approved[*index].change.name;
            let parts = [
                (&approved.kind, &planned.kind),
                (&approved.namespace, &planned.namespace),
                (&approved.name, &planned.name),
            ];
            let is_comparable = |part: &&String| !part.contains(HIDDEN_PART) && *part != UNKNOWN_NAMESPACE;
            let differs = |(a, b): (&Option<String>, &Option<String>)| {
                a.as_ref().filter(is_comparable).zip(b.as_ref().filter(is_comparable)).is_some_and(|(a, b)| a != b)
            };
            approved.cluster == planned.cluster && (has_name_in_diff || !parts.into_iter().any(differs))
        };
        if let Some(first) =
            allowing.first().filter(|_| self.change.resource.deposed.is_none() && !allowing.iter().any(is_same))
        {
            let what = format!(
                "is another object than the approved one, which was {}.",
                code(self.approved[*first].change.title())
            );
            findings.differs(&self.subject, &what, Vec::new());
        }
    }

    pub(super) fn refuse_action(&self, findings: &mut Findings) {
        let (change, builder) = (self.change, self.verifier.builder);
        let what = match change.operation {
            Operation::Create if change.was_deleted_outside => "was deleted outside Terraform, and is created again",
            Operation::Create => "is created",
            Operation::Delete => "is deleted",
            Operation::Replace { .. } | Operation::Readdress => "is replaced",
            Operation::Forget => "is removed from the state",
            _ if change.resource.importing => "is imported",
            _ if change.resource.previous_address.is_some() => "moves to another address",
            _ => "is updated",
        };
        let instead = match self.approved.iter().find(|approved| approved.approval.merge != Merge::Later) {
            Some(approved) => format!("but the approved action was {}", code(approved.change.actions.join(", then "))),
            None => "which was not approved".into(),
        };
        let fields = change.edits().iter().filter_map(|edit| builder.shown_field(change, edit)).collect();
        findings.differs(&self.subject, &format!("{what}, {instead}."), fields);
    }
}
