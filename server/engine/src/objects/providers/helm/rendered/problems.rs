//! Turns what went wrong in rendering into problems of the release, which the rules then report.

use crate::evidence::{Missing, Rendering, UnusedValue};
use crate::objects::{Doubt, ObjectChange, Problem, ProblemKind};
use crate::report::{Path, code};
use crate::value::yaml::YamlError;

pub fn add(release: &mut ObjectChange, rendering: &Rendering) {
    let problems = &mut release.provider_problems;
    if let Some(failure) = &rendering.failure {
        let lines: Vec<String> = failure.message.lines().map(str::trim).filter(|it| !it.is_empty()).map(code).collect();
        let mut description = format!("Helm says: {}.", lines.join(" "));
        description.extend(failure.doubt.iter().map(|doubt| format!(" {doubt}")));
        let fix = "Change the values as the message asks. For a new version of the chart, read its upgrade notes.";
        let problem = Problem::new(ProblemKind::NotRendered, Path::default(), description, fix);
        problems.push(problem.doubted(failure.doubt.as_ref().map(|_| Doubt::Possible)));
    }
    problems.extend(rendering.missing.iter().map(missing));
    problems.extend(rendering.unused_values.iter().map(unused));
    if rendering.is_edit_ignored {
        let description = "The chart's files have changed, but its version has not, so Terraform plans no upgrade. The \
                           edit is deployed unreviewed with the next change to the release";
        let fix = "Raise `version` in the chart's `Chart.yaml`.";
        problems.push(Problem::new(ProblemKind::NotDeployed, Path::dotted("chart"), description, fix));
    }
}

pub fn add_unreadable(release: &mut ObjectChange, error: &YamlError) {
    let reason = format!("kubeplan cannot read what the chart renders, because {error}");
    release
        .provider_problems
        .push(missing(&Missing { reason, remedy: "Compare the output of `helm template` by hand.".into() }));
}

fn missing(missing: &Missing) -> Problem {
    Problem::new(ProblemKind::NotLookedAt, Path::default(), &missing.reason, &missing.remedy)
}

fn unused(value: &UnusedValue) -> Problem {
    let path = |keys: &[String]| Path(keys.iter().map(|key| key.as_str().into()).collect());
    let description = match value.was_read {
        true => format!("{}, which the new version of its chart no longer reads", code(path(&value.keys))),
        false => format!("{}, which its chart never reads", code(path(&value.keys))),
    };
    let fix = match &value.meant {
        Some(meant) if meant.len() > value.keys.len() && meant.join(".") == value.keys.join(".") => {
            format!("You probably mean {}. In `values`, write each part as a key of its own.", code(path(meant)))
        }
        Some(meant) => format!("You probably mean {}. Rename the key, or remove it.", code(path(meant))),
        None => "Look up the right key with `helm show values`, or remove this one.".into(),
    };
    let place = Path(Path::dotted("values").0.into_iter().chain(path(&value.keys).0).collect());
    Problem::new(ProblemKind::UnusedValue, place, description, fix)
}
