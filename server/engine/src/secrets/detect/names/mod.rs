//! Judges a value by its name. For `dbPasswordFile`, `split` gives the words `db`, `password` and `file`. `keywords`
//! rates `password` as certain, and `hint` lowers that rating because `file` follows. `likelihood` then weighs the
//! value against the rating.

mod hint;
mod keywords;
mod likelihood;
mod split;

use std::sync::LazyLock;

use aho_corasick::AhoCorasick;

pub use hint::Hint;
pub use likelihood::{Likelihood, fits};

use super::spelling;
use super::vocabulary::{
    self, ACCOUNTS_AND_HOSTS, FINGERPRINTS, NAME_KEYS, PUBLIC_VALUES, QUALIFIERS, REFERENCES, SETTINGS, VALUE_KEYS,
};
use crate::value::Text;
use split::words;

/// Matches a part of every credential's name, so a text with no match needs no closer look.
pub static STEMS: LazyLock<AhoCorasick> = LazyLock::new(|| {
    let stems = vocabulary::STEMS.iter();
    AhoCorasick::builder().ascii_case_insensitive(true).build(stems).expect("the stems are few and short")
});

/// A longer text is not a name. It may be base64 that contains a stem by chance.
const MAX_NAME_BYTES: usize = 200;

/// How likely a scalar under this name is to be a credential. `None` means that the name gives no sign of one.
pub fn likelihood(name: &str) -> Option<Likelihood> {
    Hint::of(name).own
}

/// Whether `value`, under `name`, is to be hidden.
pub fn is_credential(name: &str, value: &str) -> bool {
    Hint::of(name).hides(value)
}

/// Whether the key holds the value of a name beside it, as `value` and `default` do.
pub fn is_value_key(key: &str) -> bool {
    let ends = |ending: &str| {
        key.len()
            .checked_sub(ending.len())
            .and_then(|at| key.get(at..))
            .is_some_and(|end| end.eq_ignore_ascii_case(ending))
    };
    ends("value")
        || ends("values")
        || ends("default")
        || key.ends_with("Val")
        || key.ends_with("_val")
        || matches!(key, "data" | "string_match" | "stringMatch" | "search_string" | "prefix" | "contains" | "v")
        || VALUE_KEYS.has(key) && !matches!(key, "list" | "extra")
}

/// Whether the key holds the name of a value beside it, as `name` and `header_name` do.
pub fn is_name_key(key: &str) -> bool {
    spelling::pieces(key).last().is_some_and(|word| NAME_KEYS.has_in_any_case(word))
}

/// Whether the name is that of a user, a host, a port or another setting that is not a credential.
pub fn is_setting_name(name: &str) -> bool {
    let is_setting_name = |word: &Text| ACCOUNTS_AND_HOSTS.has(word) || SETTINGS.has(word) || REFERENCES.has(word);
    words(name).last().is_some_and(is_setting_name) && likelihood(name) <= Some(Likelihood::Remote)
}

/// Whether the name is that of a digest, a certificate or another public value that looks random.
pub fn is_fingerprint(name: &str) -> bool {
    let words = words(name);
    let mut last_words = words.iter().rev().skip_while(|word| QUALIFIERS.has(word) && !PUBLIC_VALUES.has(word));
    name == "encryptedData"
        || words.iter().any(|word| FINGERPRINTS.has(word))
        || last_words.next().is_some_and(|last| PUBLIC_VALUES.has(last))
}

/// Whether the name is that of something's id or name.
pub fn is_identifier(name: &str) -> bool {
    words(name).last().is_some_and(|last| REFERENCES.has(last))
}

#[cfg(test)]
mod tests {
    use super::is_credential;

    #[test]
    fn credentials_are_recognised_by_name() {
        let names =
            ["DB_PASSWORD", "adminToken", "--api-key", "PGPASSWORD", "client_secret", "X-Api-Key", "password_b64"];
        for name in names {
            assert!(is_credential(name, "letmein"), "{name}");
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
}
