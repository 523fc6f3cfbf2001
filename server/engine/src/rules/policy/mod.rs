//! The rules for a team's own policies. One run of the policies, in `run`, gives the findings of all three.

mod old_violations;
mod run;
#[cfg(test)]
mod tests;

pub(super) use run::Results;

use crate::report::Severity;
use crate::rules::Rule;

pub static VIOLATION: Rule = Rule {
    id: "policy",
    severity: Severity::Danger,
    checklist: false,
    summary: "A change breaks one of the team's own policies. The finding's rule is `policy/NAME`. `Deny` is a danger, `Warn` a \
              warning, and `Audit` a note.",
    why: "The team has ruled such a change out. If the cluster has the same policy, the apply fails too.",
    remedy: "Make the change comply with the policy.",
    acceptable: "When the owners of the policy agree to an exception.",
    check: |context| context.policy_results().violations.take(),
};

pub static ERROR: Rule = Rule {
    id: "policy-error",
    severity: Severity::Danger,
    checklist: false,
    summary: "One of the team's own policies could not be run: its file is missing, it does not compile, or it is too costly.",
    why: "The plan was not checked against that policy. The finding is a danger so that a typing error cannot turn a policy off.",
    remedy: "Fix the policy on the base branch, and check it with `kubeplan policy test`.",
    acceptable: "In the pull request that fixes the policy.",
    check: |context| context.policy_results().errors.take(),
};

pub static UNDECIDED: Rule = Rule {
    id: "policy-undecided",
    severity: Severity::Warning,
    checklist: false,
    summary: "kubeplan cannot tell whether a change meets one of the team's own policies.",
    why: "The policy needs something that the plan does not show, such as a secret or a value that is known only after apply.",
    remedy: "Check the change against the policy by hand. `--cluster` gives kubeplan the labels of namespaces, and the CRDs.",
    acceptable: "When someone has checked the value that the finding names.",
    check: |context| context.policy_results().undecided.take(),
};
