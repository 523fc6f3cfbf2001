//! Tells a credential by its name, and a random string from a word.

use std::sync::LazyLock;

use aho_corasick::AhoCorasick;

/// How sure a name makes it that its value is a credential.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Likelihood {
    /// `key`, `auth`: only if the value looks random.
    IfRandom,
    /// `secret`, `credentials`: as often the name of one.
    Probable,
    Certain,
}

/// Every credential's name holds one of these.
pub static STEMS: LazyLock<AhoCorasick> = LazyLock::new(|| {
    let stems =
        ["pass", "pwd", "pw", "secret", "token", "key", "cred", "auth", "salt", "cookie", "dsn", "sig", "pat", "licen"];
    AhoCorasick::builder().ascii_case_insensitive(true).build(stems).expect("the stems are few and short")
});

const PASSWORDS: [&str; 7] = ["password", "passwords", "passwd", "passphrase", "pwd", "requirepass", "masterauth"];
const KEY_KINDS: [&str; 14] = [
    "api",
    "access",
    "private",
    "signing",
    "encryption",
    "license",
    "licence",
    "master",
    "account",
    "shared",
    "auth",
    "client",
    "app",
    "session",
];
/// After these, `secret` means a Kubernetes Secret's name.
const REFERENCE_WORDS: [&str; 14] = [
    "existing",
    "pull",
    "tls",
    "ssl",
    "auth",
    "cert",
    "certificate",
    "ca",
    "create",
    "use",
    "from",
    "external",
    "config",
    "env",
];
/// Words that may follow the telling one, as in `password_b64`.
const ENCODINGS: [&str; 12] =
    ["value", "data", "base", "b", "hash", "string", "pem", "json", "hex", "plain", "old", "new"];

pub fn likelihood(name: &str) -> Option<Likelihood> {
    if !STEMS.is_match(name) {
        return None;
    }
    let words = words(name);
    let mut words = words.iter().rev().map(String::as_str).skip_while(|word| ENCODINGS.contains(word));
    let (last, previous) = (words.next()?, words.next().unwrap_or_default());
    let ends = |endings: &[&str]| endings.iter().any(|ending| last.ends_with(ending));
    Some(match last {
        _ if previous == "existing" || previous == "public" => return None,
        _ if ends(&PASSWORDS) || ends(&["apikey", "accesskey", "privatekey", "authorization"]) => Likelihood::Certain,
        "pass" if !matches!(previous, "proxy" | "fastcgi" | "uwsgi" | "grpc" | "scgi") => Likelihood::Certain,
        _ if ends(&["token"]) => Likelihood::Certain,
        _ if ends(&["secret"]) && REFERENCE_WORDS.contains(&previous) => Likelihood::IfRandom,
        "secret" if matches!(previous, "client" | "webhook" | "jwt" | "app" | "shared" | "api") => Likelihood::Certain,
        "key" if KEY_KINDS.contains(&previous) => Likelihood::Certain,
        "key" if previous == "secret" => Likelihood::Probable,
        _ if ends(&["secret", "secretkey", "credential", "credentials", "creds"]) || last == "pw" => {
            Likelihood::Probable
        }
        "key" | "keys" | "auth" | "salt" | "cookie" | "dsn" | "sig" | "signature" | "pat" | "license" | "licence" => {
            Likelihood::IfRandom
        }
        "secrets" | "tokens" => Likelihood::IfRandom,
        // As in `TOKEN_GITHUB` or `password-for-admin`.
        _ if [previous]
            .into_iter()
            .chain(words)
            .any(|word| PASSWORDS.contains(&word) || word == "token" || word == "secret") =>
        {
            return (!matches!(last, "name" | "id" | "ref" | "arn" | "version" | "checksum"))
                .then_some(Likelihood::IfRandom);
        }
        _ => return None,
    })
}

/// Whether `value`, under `name`, is to be hidden.
pub fn is_credential(name: &str, value: &str) -> bool {
    likelihood(name).is_some_and(|likelihood| fits(likelihood, value))
}

pub fn fits(likelihood: Likelihood, value: &str) -> bool {
    match likelihood {
        _ if is_placeholder(value) => false,
        Likelihood::IfRandom => random_parts(value).next().is_some() && !value.contains("://"),
        Likelihood::Probable | Likelihood::Certain => true,
    }
}

/// A switch, or a pointer to where the credential really is.
pub fn is_placeholder(value: &str) -> bool {
    let value = value.trim();
    let wrapped = |open: &str, close: &str| value.starts_with(open) && value.ends_with(close);
    let is_variable =
        value.strip_prefix('$').is_some_and(|name| name.bytes().all(|b| b.is_ascii_uppercase() || b == b'_'));
    let is_path = value.starts_with('/') && value[1..].contains('/') && random_parts(value).next().is_none();
    let is_reference = ["var.", "local.", "data.", "module.", "each.", "vault:", "ref+", "arn:", "os.", "process.env."];
    is_common_word(value.trim_end_matches([',', '.', '`', ')']))
        || is_variable
        || is_path
        || wrapped("$(", ")")
        || wrapped("${", "}")
        || wrapped("{{", "}}")
        || wrapped("$__", "}")
        || wrapped("<", ">")
        || is_reference.iter().any(|start| value.starts_with(start))
}

pub fn is_common_word(value: &str) -> bool {
    const WORDS: [&str; 14] = [
        "", "true", "false", "yes", "no", "on", "off", "null", "none", "enabled", "disabled", "required", "optional",
        "default",
    ];
    WORDS.iter().any(|word| word.eq_ignore_ascii_case(value))
}

/// `dbPassword`, `DB_PASSWORD` and `--db-password` all give `db`, `password`.
fn words(name: &str) -> Vec<String> {
    let mut words = vec![String::new()];
    let mut after_lowercase = false;
    for character in name.chars() {
        if !character.is_ascii_alphabetic() || character.is_ascii_uppercase() && after_lowercase {
            words.push(String::new());
        }
        if let Some(word) = words.last_mut().filter(|_| character.is_ascii_alphabetic()) {
            word.push(character.to_ascii_lowercase());
        }
        after_lowercase = character.is_ascii_lowercase();
    }
    words.retain(|word| !word.is_empty());
    words
}

/// The parts of a text that look generated rather than written.
pub fn random_parts(text: &str) -> impl Iterator<Item = &str> {
    let words = text.split(|c: char| c.is_whitespace() || "\"'`=,;:&@?(){}[]<>\\".contains(c));
    words.filter(|word| word.len() >= 10).flat_map(|word| {
        let is_random = |part: &&str| is_uuid(part) || part.split(['-', '_']).any(is_scrambled);
        word.split(['/', '.']).filter(is_random)
    })
}

fn is_uuid(text: &str) -> bool {
    text.len() == 36 && text.split('-').map(str::len).eq([8, 4, 4, 4, 12])
}

fn is_scrambled(part: &str) -> bool {
    let letters = part.trim_end_matches(|c: char| c.is_ascii_digit());
    if part.len() < 10 || letters.is_empty() {
        return part.len() >= 16;
    }
    let all = |test: fn(&u8) -> bool| letters.bytes().all(|byte| test(&byte));
    if all(u8::is_ascii_lowercase) || all(u8::is_ascii_uppercase) {
        return letters.len() >= 28 || part.len() - letters.len() >= 5;
    }
    // In camel case, capitals come alone or as a short acronym, and most letters are small.
    let longest_capitals = letters.split(|c: char| !c.is_ascii_uppercase()).map(str::len).max().unwrap_or_default();
    let capitals = letters.bytes().filter(u8::is_ascii_uppercase).count();
    !all(u8::is_ascii_alphabetic) || longest_capitals > 5 || capitals * 5 > letters.len() * 2
}

#[cfg(test)]
mod tests {
    use super::{is_credential, random_parts};

    #[test]
    fn credentials_are_told_by_name() {
        let names =
            ["DB_PASSWORD", "adminToken", "--api-key", "PGPASSWORD", "client_secret", "X-Api-Key", "password_b64"];
        for name in names {
            assert!(is_credential(name, "hunter2"), "{name}");
        }
        assert!(is_credential("key", "q8Zr2LmW0xTb"));
    }

    #[test]
    fn references_and_switches_are_not_credentials() {
        let pairs = [
            ("secretName", "shop-tls"),
            ("existingSecret", "db"),
            ("imagePullSecret", "registry"),
            ("key", "password"),
            ("topologyKey", "kubernetes.io/hostname"),
            ("auth", "required"),
            ("DB_PASSWORD", "$(FROM_VAULT)"),
            ("token", "/var/run/secrets/token"),
            ("proxy_pass", "http://backend"),
            ("passwordFile", "pw.txt"),
            ("bypass", "cache"),
        ];
        for (name, value) in pairs {
            assert!(!is_credential(name, value), "{name}");
        }
    }

    #[test]
    fn words_do_not_look_random() {
        for text in
            ["PersistentVolumeClaim", "registry.example.com/storefront:4.19.0", "HTTPRouteFilter", "WISHLIST_ENABLED"]
        {
            assert_eq!(random_parts(text).next(), None);
        }
        assert_eq!(random_parts("https://x.example.com/v1/q7vd2kx9mw41/rates").collect::<Vec<_>>(), ["q7vd2kx9mw41"]);
    }
}
