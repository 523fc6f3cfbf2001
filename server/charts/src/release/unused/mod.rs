//! Finds the values that a chart does not read.
//!
//! No one test is safe. A good value can be missing from `values.yaml`, and can have no effect under a switch that is off.
//! So a key counts as unused only if the chart has no default and no schema for it, no template names it, and removing it
//! changes nothing.
//!
//! `unread` reads the chart's files, with the `mentions` of its templates, and `spelling` finds the key that was meant.

mod mentions;
mod spelling;
mod unread;

use kubeplan_engine::evidence::{Manifest, UnusedValue};

use super::side::Side;
use super::{compare, value_paths};
use crate::missing::Result;
use crate::template::Run;
use unread::unread_keys;

/// Each costs a render if they cannot be judged together.
const MAX_CANDIDATES: usize = 10;

pub fn find(new: &Side<'_>, manifest: &Manifest) -> Result<Vec<UnusedValue>> {
    let mut candidates = Vec::new();
    for (keys, meant) in unread_keys(&new.chart, &new.values, &new.values) {
        let old_value = new.old.and_then(|old| value_paths::at(&old.values, &keys));
        let was_unread = |old: &Side<'_>| {
            unread_keys(&old.chart, &old.values, &old.values).iter().any(|(unread, _)| keys.starts_with(unread))
        };
        let was_read = old_value.is_some() && !new.old.is_some_and(was_unread);
        // A value that was unused before is no news, unless the plan changes it.
        if was_read || old_value != value_paths::at(&new.values, &keys) {
            candidates.push(UnusedValue { keys, meant, was_read });
        }
    }
    candidates.truncate(MAX_CANDIDATES);
    let has_no_effect = |removed: &[UnusedValue]| {
        let mut values = new.values.clone();
        removed.iter().for_each(|value| value_paths::set(&mut values, &value.keys, None));
        let rendered = new.template(&Run { includes_crds: true, ..new.run(&values) })?;
        Ok(rendered.is_ok_and(|text| !compare::differs(manifest, &text)))
    };
    if candidates.is_empty() || has_no_effect(&candidates)? {
        return Ok(candidates);
    }
    let mut unused = Vec::new();
    for candidate in candidates {
        if has_no_effect(std::slice::from_ref(&candidate))? {
            unused.push(candidate);
        }
    }
    Ok(unused)
}
