//! The formats that Kubernetes requires of names, addresses and other strings.

use std::net::IpAddr;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Syntax {
    DnsLabel,
    Dns1035Label,
    DnsSubdomain,
    QualifiedName,
    LabelValue,
    ConfigKey,
    PortName,
    Ip,
    Cidr,
    NoBacksteps,
    RelativePath,
    PathSegment,
    HttpHeader,
    Percent,
}

impl Syntax {
    /// Looks a format up by its name in `constraints.tsv`.
    pub fn named(name: &str) -> Option<Self> {
        Some(match name {
            "dns-label" => Syntax::DnsLabel,
            "dns-1035-label" => Syntax::Dns1035Label,
            "dns-subdomain" => Syntax::DnsSubdomain,
            "qualified-name" => Syntax::QualifiedName,
            "label-value" => Syntax::LabelValue,
            "config-key" => Syntax::ConfigKey,
            "port-name" => Syntax::PortName,
            "ip" => Syntax::Ip,
            "cidr" => Syntax::Cidr,
            "no-backsteps" => Syntax::NoBacksteps,
            "relative-path" => Syntax::RelativePath,
            "path-segment" => Syntax::PathSegment,
            "http-header" => Syntax::HttpHeader,
            "percent" => Syntax::Percent,
            _ => return None,
        })
    }

    pub fn accepts(self, text: &str) -> bool {
        match self {
            Syntax::DnsLabel => text.len() <= 63 && is_label(text),
            Syntax::Dns1035Label => Syntax::DnsLabel.accepts(text) && text.as_bytes()[0].is_ascii_lowercase(),
            Syntax::DnsSubdomain => text.len() <= 253 && text.split('.').all(is_label),
            Syntax::QualifiedName => match text.split_once('/') {
                Some((prefix, name)) => Syntax::DnsSubdomain.accepts(prefix) && is_word(name),
                None => is_word(text),
            },
            Syntax::LabelValue => text.is_empty() || is_word(text),
            Syntax::ConfigKey => {
                (1..=253).contains(&text.len())
                    && text.bytes().all(is_word_byte)
                    && text != "."
                    && !text.starts_with("..")
            }
            Syntax::PortName => {
                text.len() <= 15
                    && is_label(text)
                    && !text.contains("--")
                    && text.bytes().any(|b| b.is_ascii_lowercase())
            }
            Syntax::Ip => ip(text).is_some(),
            Syntax::Cidr => cidr(text).is_some(),
            Syntax::NoBacksteps => text.split('/').all(|part| part != ".."),
            Syntax::RelativePath => !text.starts_with('/'),
            Syntax::PathSegment => !text.contains(['/', '%']) && text != "." && text != "..",
            Syntax::HttpHeader => text.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'-'),
            Syntax::Percent => percent(text).is_some(),
        }
    }

    /// Completes "Use ...".
    pub fn wanted(self) -> &'static str {
        match self {
            Syntax::DnsLabel => "at most 63 lower-case letters, digits and hyphens, with no hyphen at either end",
            Syntax::Dns1035Label => "at most 63 lower-case letters, digits and hyphens, beginning with a letter",
            Syntax::DnsSubdomain => "at most 253 lower-case letters, digits, hyphens and dots, as in a host name",
            Syntax::QualifiedName => {
                "at most 63 letters, digits, `-`, `_` and `.`, with a letter or digit at each end, after an optional \
                 prefix such as `example.com/`"
            }
            Syntax::LabelValue => "at most 63 letters, digits, `-`, `_` and `.`, with a letter or digit at each end",
            Syntax::ConfigKey => "only letters, digits, `-`, `_` and `.`",
            Syntax::PortName => "at most 15 lower-case letters, digits and single hyphens, with at least one letter",
            Syntax::Ip => "an IP address",
            Syntax::Cidr => "an address with a prefix length, such as `10.0.0.0/16`",
            Syntax::NoBacksteps => "a path without `..`",
            Syntax::RelativePath => "a path that does not begin with `/`",
            Syntax::PathSegment => "a name without `/` or `%`",
            Syntax::HttpHeader => "only letters, digits and hyphens",
            Syntax::Percent => "a number without quotes, or a percentage such as `25%`",
        }
    }
}

fn is_label(text: &str) -> bool {
    let is_allowed = |byte: u8| byte.is_ascii_lowercase() || byte.is_ascii_digit() || byte == b'-';
    !text.is_empty() && text.bytes().all(is_allowed) && !text.starts_with('-') && !text.ends_with('-')
}

fn is_word_byte(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || matches!(byte, b'-' | b'_' | b'.')
}

fn is_word(text: &str) -> bool {
    let is_end = |character: char| character.is_ascii_alphanumeric();
    text.len() <= 63 && text.bytes().all(is_word_byte) && text.starts_with(is_end) && text.ends_with(is_end)
}

/// Whether the text is a domain followed by a path, such as `example.com/controller`.
pub fn is_domain_path(text: &str) -> bool {
    let is_path_byte = |byte: u8| byte.is_ascii_alphanumeric() || b"/-._~%!$&'()*+,;=:".contains(&byte);
    text.split_once('/').is_some_and(|(domain, path)| {
        Syntax::DnsSubdomain.accepts(domain) && !path.is_empty() && path.bytes().all(is_path_byte)
    })
}

pub fn percent(text: &str) -> Option<u64> {
    text.strip_suffix('%').filter(|digits| digits.bytes().all(|byte| byte.is_ascii_digit()))?.parse().ok()
}

/// Parses an IP address. Kubernetes still accepts the leading zeros that Rust's parser refuses.
pub fn ip(text: &str) -> Option<IpAddr> {
    text.parse().ok().or_else(|| {
        let octets: Vec<u8> = text.split('.').map(|part| part.parse().ok()).collect::<Option<_>>()?;
        <[u8; 4]>::try_from(octets).ok().map(IpAddr::from)
    })
}

/// Parses a CIDR into its address, aligned to the highest bit, and its prefix length.
pub fn cidr(text: &str) -> Option<(u128, u32)> {
    let (address, length) = text.trim().split_once('/')?;
    let (bits, width) = match ip(address)? {
        IpAddr::V4(address) => (u128::from(address.to_bits()) << 96, 32),
        IpAddr::V6(address) => (address.to_bits(), 128),
    };
    Some((bits, length.parse().ok().filter(|length| *length <= width)?))
}
