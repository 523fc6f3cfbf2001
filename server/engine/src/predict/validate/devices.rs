//! Validates the objects of dynamic resource allocation: ResourceClaims, DeviceClasses and ResourceSlices.

use super::check::Check;
use super::cursor::Cursor;
use crate::kube::syntax::Syntax;

pub fn claim(check: &mut Check, at: &Cursor) {
    check.at_most_items(at, "requests", 32);
    check.unique(at.items("requests"), "name");
    for request in at.items("requests") {
        check.exactly_one(&request, &["exactly", "firstAvailable"]);
        check.unique(request.items("firstAvailable"), "name");
        for alternative in request.items("firstAvailable") {
            ["name", "deviceClassName"].into_iter().for_each(|name| check.require(&alternative, name, ""));
            check.syntax(&alternative.get("name"), Syntax::DnsLabel);
            check.syntax(&alternative.get("deviceClassName"), Syntax::DnsSubdomain);
        }
        if request.text("exactly.allocationMode") == Some("All") && request.number("exactly.count") != Some(0) {
            check.forbid(&request, "exactly.count", "with the mode `All`");
        }
    }
    for constraint in at.items("constraints") {
        check.at_least_one(&constraint, &["matchAttribute", "distinctAttribute"]);
        check.text(
            &constraint.get("matchAttribute"),
            |name| name.contains('/'),
            "a name with a domain, such as `example.com/model`",
        );
    }
    let is_request = |name: &str| {
        let wanted = name.split('/').next();
        at.value.get("requests").holds_unknown() || at.items("requests").any(|request| request.text("name") == wanted)
    };
    for user in at.items("constraints").chain(at.items("config")) {
        user.items("requests")
            .for_each(|name| check.text(&name, is_request, "the name of one of the claim's requests"));
    }
}

/// Checks a device configuration in a ResourceClaim or a DeviceClass.
pub fn configuration(check: &mut Check, at: &Cursor) {
    check.require(at, "opaque", "");
    if at.has("opaque") {
        ["opaque.driver", "opaque.parameters"].into_iter().for_each(|name| check.require(at, name, ""));
        super::storage::syntax_ignoring_case(check, &at.get("opaque.driver"), Syntax::DnsSubdomain);
        check.text(&at.get("opaque.driver"), |name| name.len() <= 63, "at most 63 characters");
    }
}

pub fn slice(check: &mut Check, at: &Cursor) {
    let is_per_device = at.is_true("perDeviceNodeSelection") || at.value.get("perDeviceNodeSelection").is_unknown();
    let placements = ["nodeName", "nodeSelector", "allNodes", "perDeviceNodeSelection"];
    check.exactly_one(at, if is_per_device { &placements } else { &placements[..3] });
    let is_pool = |name: &str| name.is_empty() || name.split('/').all(|part| Syntax::DnsSubdomain.accepts(part));
    check.text(&at.get("pool.name"), is_pool, "lower-case host names, with `/` between them");
    check.at_most_items(at, "devices", 128);
    check.unique(at.items("devices"), "name");
    check.at_most_items(at, "nodeSelector.nodeSelectorTerms", 1);
    for device in at.items("devices") {
        device.entries("attributes").for_each(|(_, it)| check.exactly_one(&it, &["bool", "int", "string", "version"]));
    }
}
