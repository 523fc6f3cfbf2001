//! The named formats, as in `format.dns1123Label().validate(name)`. The texts of their errors are kubeplan's own.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use chrono::{DateTime, NaiveDate};

use super::super::datum::Datum::{self, *};
use super::{Function, body, global, method, network};
use crate::kube::syntax::Syntax;

type Test = fn(&str) -> bool;

const FORMATS: [(&str, Test); 13] = [
    ("dns1123Label", |text| Syntax::DnsLabel.accepts(text)),
    ("dns1123Subdomain", |text| Syntax::DnsSubdomain.accepts(text)),
    ("dns1035Label", |text| Syntax::Dns1035Label.accepts(text)),
    ("dns1123LabelPrefix", |text| Syntax::DnsLabel.accepts(&completed(text))),
    ("dns1123SubdomainPrefix", |text| Syntax::DnsSubdomain.accepts(&completed(text))),
    ("dns1035LabelPrefix", |text| Syntax::Dns1035Label.accepts(&completed(text))),
    ("qualifiedName", |text| Syntax::QualifiedName.accepts(text)),
    ("labelValue", |text| Syntax::LabelValue.accepts(text)),
    ("uri", |text| network::url(text).is_ok()),
    ("uuid", |text| hex::decode(text.replace('-', "")).is_ok_and(|bytes| bytes.len() == 16)),
    ("byte", |text| BASE64_STANDARD.decode(text).is_ok()),
    ("date", |text| text.len() == 10 && text.parse::<NaiveDate>().is_ok()),
    ("datetime", |text| DateTime::parse_from_rfc3339(text).is_ok()),
];

pub static FORMAT: Function = global("format", 1, body!([Text(name)] => named(name).unwrap_or(Null)));

pub static ALL: &[Function] = &[
    global("format.named", 1, body!([Text(name)] => Datum::optional(named(name)))),
    method(
        "validate",
        2,
        body!([Format(name), Text(text)] => {
            let is_valid = FORMATS.iter().any(|(own, accepts)| own == name && accepts(text));
            Datum::optional((!is_valid).then(|| Datum::list([Datum::text(format!("is not a valid {name}"))])))
        }),
    ),
];

pub fn is_format(name: &str) -> bool {
    named(name).is_some()
}

fn named<'a>(name: &str) -> Option<Datum<'a>> {
    FORMATS.iter().find(|(own, _)| *own == name).map(|(own, _)| Format(own))
}

/// A prefix may end in a dash.
fn completed(prefix: &str) -> String {
    prefix.strip_suffix('-').filter(|rest| !rest.is_empty()).map_or(prefix.into(), |rest| format!("{rest}a"))
}
