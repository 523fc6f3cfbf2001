//! Runs a release's `postrender` program as Helm 3 does: on the release's objects, without its hooks and its CRDs.

use std::path::Path;
use std::process::Command;
use std::time::Duration;

use kubeplan_engine::evidence::{PostRenderer, Release, split_off_hooks_and_crds};
use kubeplan_engine::report::code;

use crate::missing::{Result, missing};
use crate::process;

/// The release's program, if it has one. Whoever writes the pull request chooses the program, so the job must allow it.
pub fn allowed<'a>(release: &'a Release, allowed: &[String]) -> Result<Option<&'a PostRenderer>> {
    let is_allowed = |program: &str| {
        allowed.iter().any(|it| {
            it.trim_start_matches("./") == program.trim_start_matches("./") && it.contains('/') == program.contains('/')
        })
    };
    match &release.post_renderer {
        Some(PostRenderer { program, .. }) if program.is_empty() => Err(missing(
            "the release's `postrender` is known only after apply",
            "Apply what it depends on first, or review the release by hand.",
        )),
        Some(PostRenderer { program, .. }) if !is_allowed(program) => Err(missing(
            format!("the release has the `postrender` program {}, which this job does not allow", code(program)),
            format!("If you trust that program, add {}.", code(format_args!("--allow-postrender {program}"))),
        )),
        post_renderer => Ok(post_renderer.as_ref()),
    }
}

pub fn run(post_renderer: &PostRenderer, manifest: &str, folder: &Path, time_limit: Duration) -> Result<String> {
    let PostRenderer { program, arguments } = post_renderer;
    let (objects, others) = split_off_hooks_and_crds(manifest);
    let mut command = Command::new(if program.contains('/') { folder.join(program) } else { program.into() });
    let output = process::run(command.args(arguments).current_dir(folder), objects.as_bytes(), time_limit)?;
    if !output.succeeded {
        // Its own message may quote the manifest, Secrets and all.
        let reason = format!("the `postrender` program {} failed", code(program));
        return Err(missing(reason, "Run the program on the output of `helm template` to see why."));
    }
    Ok(format!("{others}---\n# Source: postrender\n{}", String::from_utf8_lossy(&output.stdout)))
}
