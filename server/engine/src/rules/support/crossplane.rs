//! Reads what a Crossplane object says about the cloud resources that it manages.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use regex::bytes::{Regex, RegexBuilder};

use crate::objects::ObjectState;
use crate::predict::PredictedChange;
use crate::report::code;
use crate::value::Value;

/// A Workspace of provider-terraform or provider-opentofu.
pub fn is_workspace(change: &PredictedChange) -> bool {
    change.kind() == "Workspace" && is_terraform_group(change.group())
}

pub fn is_terraform_group(group: &str) -> bool {
    (group.starts_with("tf.") || group.starts_with("opentofu."))
        && (group.ends_with(".upbound.io") || group.ends_with(".crossplane.io"))
}

/// A field of the spec as the cluster has it, with its default, where the plan holds that.
pub fn setting<'a>(state: &'a ObjectState, dotted: &str) -> &'a Value {
    let live = state.server.get("spec").at(dotted);
    if live.is_null() || live.is_unknown() { state.body.get("spec").at(dotted) } else { live }
}

/// Whether the object's management policies let Crossplane do this to the cloud resource.
pub fn may(state: &ObjectState, action: &str) -> bool {
    let policies = setting(state, "managementPolicies");
    policies.is_null()
        || policies.any_leaf(&mut |policy| policy.as_str().is_none_or(|policy| policy == "*" || policy == action))
}

/// A Workspace's inline Terraform code.
pub struct Module<'a>(&'a Value);

impl<'a> Module<'a> {
    pub fn of(workspace: &'a Value) -> Self {
        Module(workspace.at("spec.forProvider.module"))
    }

    /// The addresses of its resources and modules.
    pub fn addresses(&self) -> BTreeSet<String> {
        static BLOCK: LazyLock<Regex> = LazyLock::new(|| {
            pattern(r#"(?m)^[ \t]*(?:resource[ \t]+"?([\w-]+)"?|(module))[ \t]+"?([\w-]+)"?[ \t]*\{"#)
        });
        let code = self.without_comments();
        let address = |block: regex::bytes::Captures<'_>| {
            let parts: Vec<_> =
                block.iter().skip(1).flatten().map(|part| String::from_utf8_lossy(part.as_bytes())).collect();
            parts.join(".")
        };
        BLOCK.captures_iter(&code).map(address).collect()
    }

    /// Whether a `moved` block, or a `removed` one that destroys nothing, takes care of the address.
    pub fn is_moved_or_forgotten(&self, address: &str) -> bool {
        static BLOCK: LazyLock<Regex> = LazyLock::new(|| pattern(r"(moved|removed)\s*\{([^}]*)\}"));
        BLOCK.captures_iter(&self.without_comments()).any(|block| {
            let body = String::from_utf8_lossy(&block[2]).replace('=', " ");
            let words: Vec<&str> = body.split_whitespace().collect();
            let says = |pair: [&str; 2]| words.windows(2).any(|words| words == pair);
            says(["from", address]) && (&block[1] == b"moved" || says(["destroy", "false"]))
        })
    }

    /// The address for a message. It is masked if the module is sensitive.
    pub fn name(&self, address: &str) -> String {
        if self.0.is_sensitive() { code(self.0) } else { code(address) }
    }

    fn without_comments(&self) -> Vec<u8> {
        static COMMENT: LazyLock<Regex> = LazyLock::new(|| pattern(r"(?ms)^[ \t]*(?:/\*.*?\*/|(?:#|//)[^\n]*)"));
        COMMENT.replace_all(self.0.as_str().unwrap_or_default().as_bytes(), &b""[..]).into_owned()
    }
}

fn pattern(text: &str) -> Regex {
    RegexBuilder::new(text).unicode(false).build().expect("the pattern is valid")
}
