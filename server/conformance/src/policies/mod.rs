//! Installs admission policies in the lab, sends it seeded objects, and compares its verdicts with kubeplan's.
//!
//! `installed` puts the policies in the lab, `cases` draws the objects and asks the API server, and `probes` checks single
//! expressions.

mod cases;
mod installed;
mod probes;

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use anyhow::Result;
use kubeplan_engine::Config;
use kubeplan_engine::report::{Finding, Severity};
use serde_json::{Value, json};

use crate::api::Api;
use crate::differential::compare::Tally;
use crate::openapi::Model;
use cases::Case;
use installed::Installed;

#[derive(clap::Args)]
pub struct Options {
    #[arg(long, default_value_t = 1)]
    seed: u64,
    /// How many valid objects to judge.
    #[arg(long, default_value_t = 1000)]
    objects: usize,
    /// Also install the policies in these YAML files. Each one that takes a parameter gets the files' object of that kind.
    #[arg(long, num_args = 1..)]
    library: Vec<PathBuf>,
    /// Instead, check the engine's `probes.txt` against the API server.
    #[arg(long)]
    probes: bool,
}

pub fn run(api: &Api, mut model: Model, options: &Options) -> Result<()> {
    let namespace = format!("policies-{}", std::process::id());
    api.make_namespace(&namespace)?;
    let outcome = match options.probes {
        true => probes::check(api, &model, &namespace),
        false => Installed::read(&options.library, &namespace).and_then(|installed| {
            installed.install(api, &mut model, &namespace)?;
            let cases = cases::draw(api, &model, &installed, options, &namespace)?;
            [false, true].into_iter().try_for_each(|is_in_plan| compare(&installed, &cases, &namespace, is_in_plan))
        }),
    };
    installed::remove_all(api, &namespace)?;
    api.delete(&format!("/api/v1/namespaces/{namespace}"))?;
    outcome
}

/// kubeplan gets the policies with bindings that deny, either in the plan or as the team's file.
fn compare(installed: &Installed, cases: &[Case], namespace: &str, is_in_plan: bool) -> Result<()> {
    let resource = |name: String, actions: &str, sides: [Option<&Value>; 2]| {
        let [before, after] =
            sides.map(|side| side.map(|it| json!({"yaml_body": it.to_string(), "server_side_apply": true})));
        let change = json!({"actions": [actions], "before": before, "after": after});
        json!({"address": format!("kubectl_manifest.{name}"), "mode": "managed", "type": "kubectl_manifest", "change": change})
    };
    let own_namespace = json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": namespace}});
    let (mut held, mut config) = (vec![own_namespace], Config::default());
    match (is_in_plan, installed.objects("Deny")) {
        (true, objects) => held.extend(objects),
        (false, objects) => config.add_policy_file(
            "all.yaml",
            objects.iter().map(|it| format!("---\n{it}\n")).collect::<String>().as_bytes(),
        ),
    }
    println!("With the policies in {}:", if is_in_plan { "the plan" } else { "the team's files" });
    let held: Vec<Value> =
        held.iter().enumerate().map(|(at, it)| resource(format!("held_{at}"), "no-op", [Some(it); 2])).collect();
    let mut answers: BTreeMap<usize, [BTreeSet<String>; 2]> = BTreeMap::new();
    for group in 0..installed.group_count() {
        let mut changes = held.clone();
        for (at, case) in cases.iter().enumerate() {
            if let Some([before, after]) = case.sides(group) {
                changes.push(resource(format!("case_{at}"), case.action(), [before.as_ref(), after.as_ref()]));
            }
        }
        let report = kubeplan_engine::review(
            json!({"format_version": "1.2", "resource_changes": changes}).to_string(),
            &config,
        )?;
        // The lab runs no controller's pods past the policies.
        let is_verdict = |it: &&Finding| {
            (it.rule == "admission-refusal" || it.rule.starts_with("policy")) && !it.message.starts_with("A pod of")
        };
        for Finding { address, message, severity, .. } in report.findings.iter().filter(is_verdict) {
            let case = address.as_deref().and_then(|it| it.strip_prefix("kubectl_manifest.case_")?.parse().ok());
            match case.zip(
                message
                    .split(if is_in_plan { "AdmissionPolicy `" } else { "the policy `" })
                    .nth(1)
                    .and_then(|rest| rest.split('`').next()),
            ) {
                Some((case, policy)) => {
                    _ = answers.entry(case).or_default()[usize::from(*severity != Severity::Danger)]
                        .insert(policy.to_owned())
                }
                None if group == 0 => println!("{message}"),
                None => {}
            }
        }
    }

    let (mut tally, mut refusing) = (Tally::default(), BTreeSet::new());
    for (at, case) in cases.iter().enumerate() {
        let [refused, undecided] = answers.remove(&at).unwrap_or_default();
        let is_same = refused == case.refused && undecided.is_empty();
        tally.count("every policy's verdict on the object was the API server's", is_same);
        tally.count(
            format!("every policy's verdict on the object was the API server's, for a {}", case.action()),
            is_same,
        );
        tally.count("no policy refused the object falsely", refused.is_subset(&case.refused));
        for policy in &case.refused {
            tally.count("a refusal was predicted", refused.contains(policy));
            tally.count(
                "a refusal was predicted, or kubeplan could not tell",
                refused.contains(policy) || undecided.contains(policy),
            );
        }
        refusing.extend(&case.refused);
        if !is_same {
            let [false_ones, missed] = [&refused - &case.refused, &(&case.refused - &refused) - &undecided];
            println!(
                "{} of case {at}: falsely refused by {false_ones:?}, missed {missed:?}, undecided {undecided:?}\n  {}",
                case.action(),
                case.describe()
            );
        }
    }
    println!("{} policies, of which {} refused an object", installed.policy_count(), refusing.len());
    tally.print();
    Ok(())
}
