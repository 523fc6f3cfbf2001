//! The demo's content: a month of pull requests in two made-up repositories, built from recorded plans.

use crate::db::pulls::PullState::{self, Closed, Merged, Open};
use crate::db::tokens::Scope;

/// A recorded plan, varied so that pushes differ.
#[derive(Clone, Copy)]
pub struct Recording {
    pub json: &'static str,
    /// The address of a Helm release, and its old and new manifest as `--render` would have made them in CI.
    pub rendered: Option<(&'static str, [&'static str; 2])>,
    /// Addresses to leave out.
    pub without: &'static [&'static str],
    /// Texts to replace, in this order.
    pub replacing: &'static [(&'static str, &'static str)],
    /// Resources to update as well: the address, a JSON pointer into it, and the new text there.
    pub updating: &'static [(&'static str, &'static str, &'static str)],
}

impl Recording {
    const fn without(self, without: &'static [&'static str]) -> Self {
        Recording { without, ..self }
    }

    const fn replacing(self, replacing: &'static [(&'static str, &'static str)]) -> Self {
        Recording { replacing, ..self }
    }

    const fn updating(self, updating: &'static [(&'static str, &'static str, &'static str)]) -> Self {
        Recording { updating, ..self }
    }
}

macro_rules! recorded {
    ($scenario:literal) => {
        Recording {
            json: include_str!(concat!("../../../../../fixtures/scenarios/", $scenario, "/plan.json")),
            rendered: None,
            without: &[],
            replacing: &[],
            updating: &[],
        }
    };
}

pub struct Pull {
    pub repository: &'static str,
    pub number: i32,
    pub title: &'static str,
    pub author: &'static str,
    pub branch: &'static str,
    pub state: PullState,
    /// Oldest first.
    pub pushes: &'static [Push],
    /// Who accepted the dangers of the last push, and why.
    pub accepted: Option<(&'static str, &'static str)>,
}

pub struct Push {
    pub hours_ago: i64,
    pub plans: &'static [(&'static str, Recording)],
}

pub const OWNER: &str = "example";
const SHOP: &str = "shop";
const PLATFORM: &str = "platform";
const DAY: i64 = 24;

const QUIET: Recording = recorded!("no-changes");
const RELEASE: Recording = recorded!("routine-release");
const LABELS: Recording = recorded!("selector-three-ways");
const LIMITS: Recording = recorded!("configmap-embedded");
const SCALED: Recording = recorded!("hpa-replicas");
const ARM: Recording = recorded!("node-selector-template-fixed");
const RENAME: Recording = recorded!("rename-to-v1");
const CHART_UPGRADE: Recording = Recording {
    json: include_str!("../../../../../fixtures/chart-upgrade/plan.json"),
    rendered: Some((
        "helm_release.store",
        [
            include_str!("../../../../../fixtures/chart-upgrade/old.yaml"),
            include_str!("../../../../../fixtures/chart-upgrade/new.yaml"),
        ],
    )),
    ..QUIET
};

macro_rules! pull {
    ($repository:ident, $number:literal, $title:literal, $author:literal, $branch:literal, $state:ident, $accepted:expr,
     $($hours_ago:expr => [$($stack:literal: $plan:expr),+]),+) => {
        Pull {
            repository: $repository,
            number: $number,
            title: $title,
            author: $author,
            branch: $branch,
            state: $state,
            accepted: $accepted,
            pushes: &[$(Push { hours_ago: $hours_ago, plans: &[$(($stack, $plan)),+] }),+],
        }
    };
}

pub const PULLS: &[Pull] = &[
    pull!(SHOP, 131, "Release storefront 4.16.0", "release-bot", "release/4.16.0", Merged, None,
        27 * DAY => ["prod": RELEASE.replacing(&[("4.18.0", "4.15.0"), ("4.19.0", "4.16.0")]), "staging": QUIET]),
    pull!(SHOP, 133, "Move to the _v1 resource types", "demo-platform", "v1-types", Closed, None,
        24 * DAY => ["prod": RENAME, "staging": RENAME]),
    pull!(SHOP, 135, "Release storefront 4.17.0", "release-bot", "release/4.17.0", Merged, None,
        20 * DAY => ["prod": RELEASE.replacing(&[("4.18.0", "4.16.0"), ("4.19.0", "4.17.0")]), "staging": QUIET]),
    pull!(SHOP, 137, "Give the router a service account", "demo-web", "router-account", Merged,
        Some(("demo-sre", "Applied in Sunday's maintenance window, with traffic drained.")),
        17 * DAY => ["prod": recorded!("count-index-shift")]),
    pull!(SHOP, 139, "Try storefront 5.0.0-rc1", "demo-web", "storefront-5", Closed, None,
        13 * DAY => ["staging": RELEASE.replacing(&[("4.18.0", "4.17.0"), ("4.19.0", "5.0.0-rc1")])]),
    pull!(SHOP, 141, "Release storefront 4.18.0", "release-bot", "release/4.18.0", Merged, None,
        9 * DAY => ["prod": RELEASE.replacing(&[("4.18.0", "4.17.0"), ("4.19.0", "4.18.0")]), "staging": QUIET]),
    pull!(SHOP, 142, "Raise the gateway's rate limits", "demo-web", "gateway-limits", Merged, None,
        7 * DAY => ["prod": LIMITS]),
    pull!(SHOP, 143, "Retire the vouchers operator", "demo-payments", "retire-vouchers", Open,
        Some(("demo-sre", "Both vouchers have expired, and the promotions service has a copy.")),
        6 * DAY => ["prod": recorded!("crd-delete"), "staging": QUIET]),
    pull!(SHOP, 144, "Rotate the billing credentials", "demo-payments", "rotate-billing", Open, None,
        4 * DAY => ["prod": recorded!("secrets-everywhere")]),
    pull!(SHOP, 145, "Name the banner after its release", "demo-web", "banner-release", Open, None,
        3 * DAY => ["staging": recorded!("unknown-values")]),
    pull!(SHOP, 146, "Raise the login rate limit", "demo-web", "login-limit", Open, None,
        50 => ["prod": LIMITS, "staging": LIMITS]),
    pull!(SHOP, 147, "Release storefront 4.19.1", "release-bot", "release/4.19", Open, None,
        30 => ["prod": RELEASE, "staging": QUIET],
        5 => ["prod": RELEASE.replacing(&[("4.19.0", "4.19.1")]), "staging": QUIET]),
    pull!(SHOP, 148, "Adopt the recommended labels", "demo-platform", "recommended-labels", Open, None,
        28 => ["prod": LABELS.without(&["kubernetes_manifest.search", "kubectl_manifest.reviews"]), "staging": QUIET, "dns": QUIET],
        22 => [
            "prod": LABELS.without(&["kubectl_manifest.reviews"]).replacing(&[("app.kubernetes.io/name", "app.kubernetes.io/component")]),
            "staging": ARM,
            "dns": QUIET
        ],
        1 => ["prod": LABELS, "staging": RELEASE, "dns": QUIET]),
    pull!(SHOP, 149, "Hotfix: storefront 4.18.1", "demo-web", "hotfix-4.18.1", Open, None,
        3 => ["prod": RELEASE.replacing(&[("4.19.0", "4.18.1")])]),
    pull!(SHOP, 150, "Fix a typo in the gateway's comments", "demo-web", "gateway-typo", Open, None,
        6 => ["prod": SCALED]),
    pull!(SHOP, 151, "Send traffic to the new storefront", "demo-web", "storefront-next", Open, None,
        2 => ["staging": RELEASE.updating(&[("kubernetes_service_v1.storefront", "/spec/0/selector/app.kubernetes.io~1name", "storefront-next")])]),
    pull!(SHOP, 152, "Release storefront 4.19.0 to staging", "release-bot", "staging/4.19.0", Merged, None,
        8 => ["staging": RELEASE]),
    pull!(PLATFORM, 58, "Upgrade the refunds chart to 2.0.0", "demo-payments", "refunds-2", Merged,
        Some(("demo-sre", "The spool was drained on Friday; 2.0.0 keeps it in the database.")),
        11 * DAY => ["apps": recorded!("helm-manifest-upgrade")]),
    pull!(PLATFORM, 61, "Tune the proxy's limits and timeouts", "demo-sre", "proxy-limits", Open, None,
        2 * DAY => ["apps": recorded!("helm-values")]),
    pull!(PLATFORM, 62, "Move statements to fast storage", "demo-payments", "fast-storage", Open, None,
        9 => ["storage": recorded!("errored-plan")]),
    pull!(PLATFORM, 63, "Install the monitoring agent", "demo-sre", "monitoring-agent", Open, None,
        4 => ["cluster": recorded!("rbac-escalation"), "apps": QUIET]),
    pull!(PLATFORM, 64, "Upgrade the store chart to 1.3.0", "demo-platform", "store-1.3", Open, None,
        7 => ["apps": CHART_UPGRADE]),
];

/// What became of a merged pull request's plan.
pub enum Fate {
    Applied,
    /// The first resource failed with this error.
    Failed(&'static str),
    /// `verify` met this plan instead.
    Refused(Recording),
}

/// By the number of a pull request of the shop, oldest first.
pub const FATES: &[(i32, Fate)] = &[
    (131, Fate::Applied),
    (135, Fate::Applied),
    (137, Fate::Applied),
    (141, Fate::Applied),
    (142, Fate::Failed("admission webhook \"policy.example.com\" denied the request: the label `owner` is required")),
    (152, Fate::Refused(RELEASE.replacing(&[("4.19.0", "4.19.2")]))),
];

/// The API tokens of each repository.
pub const TOKENS: [(&str, Scope); 2] = [("Jenkins", Scope::Upload), ("Weekly report", Scope::Read)];

/// Plans of the default branch.
pub const BRANCH_PLANS: &[(&str, Push)] = &[
    (SHOP, Push { hours_ago: 26 * DAY, plans: &[("prod", QUIET), ("staging", QUIET)] }),
    (SHOP, Push { hours_ago: 19 * DAY, plans: &[("prod", QUIET), ("staging", QUIET)] }),
    (SHOP, Push { hours_ago: 15 * DAY, plans: &[("prod", QUIET)] }),
    (SHOP, Push { hours_ago: 8 * DAY, plans: &[("prod", QUIET), ("staging", QUIET)] }),
    (SHOP, Push { hours_ago: 7, plans: &[("prod", SCALED), ("staging", QUIET), ("dns", QUIET)] }),
    (PLATFORM, Push { hours_ago: 7, plans: &[("cluster", QUIET), ("apps", ARM)] }),
];
