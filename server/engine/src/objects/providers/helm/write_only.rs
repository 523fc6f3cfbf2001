//! Finds an upgrade that drops the values of `set_wo`. The provider sends them only when `set_wo_revision` rises.

use super::reuse_values::reuses_values;
use crate::objects::{ObjectChange, Problem, ProblemKind};
use crate::report::Path;

pub fn problem(release: &ObjectChange) -> Option<Problem> {
    let old = release.old.as_ref()?.settings.get("set_wo_revision").as_i64()?;
    let new = release.setting("set_wo_revision").as_i64()?;
    // An upgrade with no values at all keeps the deployed ones too.
    let keeps_values = reuses_values(release)
        || release.after().get("values").is_empty() && !release.setting("reset_values").is_true();
    (old > 0 && new <= old && !keeps_values).then(|| {
        let description = "does not rise, so the upgrade takes the values of `set_wo` out of the release";
        let fix = format!("Set `set_wo_revision = {}`, and raise it again with every change to the release.", old + 1);
        Problem::new(ProblemKind::Lost, Path::dotted("set_wo_revision"), description, fix)
    })
}
