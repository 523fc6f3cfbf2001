//! IP addresses, CIDR ranges and URLs.

use std::collections::BTreeMap;
use std::net::IpAddr;

use ipnet::IpNet;
use percent_encoding::{AsciiSet, CONTROLS, percent_decode_str, utf8_percent_encode};

use super::super::datum::Datum::{self, *};
use super::super::datum::{Entries, Stop, error};
use super::conversions::converted;
use super::{Function, body, global, method};

const ESCAPED_IN_PATH: &AsciiSet =
    &CONTROLS.add(b' ').add(b'"').add(b'<').add(b'>').add(b'\\').add(b'^').add(b'`').add(b'{').add(b'|').add(b'}');

pub static ALL: &[Function] = &[
    global("ip", 1, body!([Text(text)] => Ip(address(text)?))),
    global("isIP", 1, body!([Text(text)] => Bool(address(text).is_ok()))),
    global("ip.isCanonical", 1, body!([Text(text)] => Bool(address(text)?.to_string() == **text))),
    method("family", 1, body!([Ip(address)] => Int(if address.is_ipv4() { 4 } else { 6 }))),
    method("isUnspecified", 1, body!([Ip(address)] => Bool(address.is_unspecified()))),
    method("isLoopback", 1, body!([Ip(address)] => Bool(address.is_loopback()))),
    method("isLinkLocalUnicast", 1, body!([Ip(address)] => Bool(is_link_local(address)))),
    method(
        "isLinkLocalMulticast",
        1,
        body!(
            [Ip(IpAddr::V4(address))] => Bool(matches!(address.octets(), [224, 0, 0, _])),
            [Ip(IpAddr::V6(address))] => Bool(address.segments()[0] & 0xff0f == 0xff02),
        ),
    ),
    method(
        "isGlobalUnicast",
        1,
        body!([Ip(it)] => {
            Bool(!(it.is_unspecified() || it.is_loopback() || it.is_multicast() || is_link_local(it) || *it == IpAddr::from([255; 4])))
        }),
    ),
    global("cidr", 1, body!([Text(text)] => Cidr(range(text)?))),
    global("isCIDR", 1, body!([Text(text)] => Bool(range(text).is_ok()))),
    method(
        "containsIP",
        2,
        body!([Cidr(own), Ip(other)] => Bool(own.contains(other)), [Cidr(own), Text(text)] => Bool(own.contains(&address(text)?))),
    ),
    method(
        "containsCIDR",
        2,
        body!([Cidr(own), Cidr(other)] => Bool(own.contains(other)), [Cidr(own), Text(text)] => Bool(own.contains(&range(text)?))),
    ),
    method("ip", 1, body!([Cidr(range)] => Ip(range.addr()))),
    method("masked", 1, body!([Cidr(range)] => Cidr(range.trunc()))),
    method("prefixLength", 1, body!([Cidr(range)] => Int(range.prefix_len().into()))),
    global("url", 1, body!([Text(text)] => url(text).map(|_| Url(text.clone()))?)),
    global("isURL", 1, body!([Text(text)] => Bool(url(text).is_ok()))),
    method("getScheme", 1, body!([Url(text)] => Datum::text(url(text)?.scheme.to_ascii_lowercase()))),
    method("getHost", 1, body!([Url(text)] => Datum::text(url(text)?.host))),
    method(
        "getHostname",
        1,
        body!([Url(text)] => Datum::text(name_and_port(url(text)?.host).0.trim_matches(['[', ']']))),
    ),
    method("getPort", 1, body!([Url(text)] => Datum::text(name_and_port(url(text)?.host).1))),
    method(
        "getEscapedPath",
        1,
        body!([Url(text)] => Datum::text(utf8_percent_encode(url(text)?.path, ESCAPED_IN_PATH).to_string())),
    ),
    method("getQuery", 1, body!([Url(text)] => query(url(text)?.query))),
];

fn address(text: &str) -> Result<IpAddr, Stop> {
    let address: IpAddr = converted(text.parse())?;
    (address.to_canonical() == address).then_some(address).ok_or(error("an IPv4-mapped IPv6 address is not allowed"))
}

fn range(text: &str) -> Result<IpNet, Stop> {
    let (base, length) = text.split_once('/').ok_or(error("not a CIDR range"))?;
    let length = length.parse::<u8>().ok().filter(|number| number.to_string() == length);
    converted(IpNet::new(address(base)?, length.ok_or(error("not a CIDR range"))?))
}

fn is_link_local(address: &IpAddr) -> bool {
    match address {
        IpAddr::V4(address) => address.is_link_local(),
        IpAddr::V6(address) => address.is_unicast_link_local(),
    }
}

/// Go keeps each part as it is written. The `url` crate would drop `:443`, and refuse a path alone.
pub struct UrlParts<'a> {
    scheme: &'a str,
    host: &'a str,
    path: &'a str,
    query: &'a str,
}

pub fn url(text: &str) -> Result<UrlParts<'_>, Stop> {
    let is_scheme = |it: &str| {
        it.starts_with(|it: char| it.is_ascii_alphabetic())
            && it.chars().all(|it| it.is_ascii_alphanumeric() || "+-.".contains(it))
    };
    let rest = text.split('#').next().unwrap_or_default();
    let (rest, query) = rest.split_once('?').unwrap_or((rest, ""));
    let (scheme, rest) = rest.split_once(':').filter(|(scheme, _)| is_scheme(scheme)).unwrap_or(("", rest));
    let (authority, path) = match rest.strip_prefix("//") {
        Some(rest) => rest.split_at(rest.find('/').unwrap_or(rest.len())),
        None => ("", if rest.starts_with('/') { rest } else { "" }),
    };
    let host = authority.rsplit('@').next().unwrap_or_default();
    let is_valid = (!scheme.is_empty() || rest.starts_with('/'))
        && !text.contains(|it: char| it.is_ascii_control())
        && !host.contains([' ', '\\', '^', '`', '{', '|', '}'])
        && name_and_port(host).1.bytes().all(|byte| byte.is_ascii_digit())
        && path.split('%').skip(1).all(|escape| escape.bytes().take(2).filter(u8::is_ascii_hexdigit).count() == 2);
    is_valid.then_some(UrlParts { scheme, host, path, query }).ok_or(error("not a URL"))
}

fn name_and_port(host: &str) -> (&str, &str) {
    host.rsplit_once(':').filter(|_| !host.ends_with(']')).unwrap_or((host, ""))
}

fn query<'a>(text: &str) -> Datum<'a> {
    let decoded = |text: &str| percent_decode_str(&text.replace('+', " ")).decode_utf8_lossy().into_owned();
    let mut values: BTreeMap<String, Vec<Datum<'a>>> = BTreeMap::new();
    for pair in text.split('&').filter(|pair| !pair.is_empty() && !pair.contains(';')) {
        let (key, value) = pair.split_once('=').unwrap_or((pair, ""));
        values.entry(decoded(key)).or_default().push(Datum::text(decoded(value)));
    }
    Map(Entries::Made(values.into_iter().map(|(key, values)| (Datum::text(key), Datum::list(values))).collect()))
}
