//! Tells the merged pull request what the apply did, where there is no server to do that.

use std::collections::BTreeMap;

use anyhow::ensure;
use kubeplan_engine::Config;
use kubeplan_engine::render::{AppliedStack, applies_markdown};
use kubeplan_engine::report::Apply;
use serde::{Deserialize, Serialize};

use super::{Arguments, short};
use crate::ci::Job;
use crate::forge::shared_comment::{self, Content, Entries, Entry, SharedComment, Written};
use crate::forge::{self, Access};

const MARKER: &str = "<!-- kubeplan applied -->";

/// Comments outlive a release of kubeplan, so fields may be added but never renamed.
#[derive(Clone, Serialize, Deserialize)]
struct StackApply {
    commit: String,
    apply: Apply,
}

impl Content for StackApply {
    /// The comment lists 50 resources of each status, and only counts the others.
    fn shrink(&mut self, level: u32) -> bool {
        let mut listed = BTreeMap::new();
        for resource in &mut self.apply.resources {
            let count = listed.entry(resource.status).or_insert(0);
            *count += 1;
            resource.errors.truncate(usize::from(*count <= 50 >> level));
            resource.errors.iter_mut().for_each(|error| error.truncate(error.floor_char_boundary(1000 >> level)));
            if *count > 50 {
                resource.address.clear();
            }
        }
        level < 6
    }

    fn withhold_values(&mut self) {
        let errors = self.apply.resources.iter_mut().flat_map(|resource| &mut resource.errors);
        errors.chain(&mut self.apply.errors).for_each(String::clear);
    }
}

pub fn write(arguments: &Arguments, job: &Job, stack: &str, apply: &Apply, config: &Config) -> anyhow::Result<()> {
    if job.system.is_none() && arguments.target.pull(job).is_none() {
        eprintln!(
            "kubeplan: this is no CI job, and no server or pull request was given, so the apply is reported nowhere"
        );
        return Ok(());
    }
    let deployment = arguments.target.deployment(job)?;
    let forge =
        forge::connect(&deployment.repository, Access::Comment, arguments.server.plain_http, arguments.server.retry)?;
    let number = match &deployment.pull {
        Some(number) => Some(forge::pull_number(number)?),
        None => forge.merged_pull(&deployment.commit, deployment.branch.as_deref())?,
    };
    let Some(number) = number else {
        eprintln!("kubeplan: no merged pull request brought this commit, so there is no comment to write");
        return Ok(());
    };
    let withholds_values = forge.is_public()? && !config.shows_values_in_public();
    let comment =
        SharedComment { forge: &*forge, number, marker: MARKER, settling: Some(arguments.settling), withholds_values };
    let comments = forge.comments(number)?;
    // A stack in which nothing happened needs no word, unless the comment says that its last apply failed.
    if apply.succeeded && apply.resources.is_empty() && !comment.entries::<StackApply>(&comments).contains_key(stack) {
        return Ok(());
    }
    let content = StackApply { commit: short(&deployment.commit).to_owned(), apply: apply.clone() };
    let own = Entries::from([(stack.to_owned(), Entry { job: shared_comment::job_id(comments.read_at), content })]);
    let written = comment.update(&own, |entries, _, room| {
        let stacks = entries.iter().map(|(name, Entry { content, .. })| AppliedStack {
            name,
            commit: &content.commit,
            apply: &content.apply,
        });
        Ok(applies_markdown(&stacks.collect::<Vec<_>>(), &[], None, withholds_values, room))
    })?;
    ensure!(written == Written::Yes, "this job's token cannot comment; give the job `pull-requests: write`");
    eprintln!("kubeplan: commented on pull request #{number}");
    Ok(())
}
