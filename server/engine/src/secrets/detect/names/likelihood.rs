//! Decides whether a value is hidden, given how likely its name or its position makes a credential.

use crate::secrets::detect::vocabulary::{AUTH_METHODS, NAME_WORDS, SECRET_NAME_ENDINGS};
use crate::secrets::detect::{placeholders, spelling};
use Likelihood::{Certain, IfRandom, MostlyName, NameOrValue, OftenName, Plausible, Possible, Probable, Remote};

/// How likely a name's value is to be a credential, from least to most likely. The surer the name, the less the value
/// has to look like a credential. Each variant gives example names, and says when their value is hidden.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Likelihood {
    /// `TOKEN_ISSUER`: only if the value is one random word, and no digest or UUID.
    Remote,
    /// `key`: only if the value looks random.
    IfRandom,
    /// `STRIPE_KEY`, `existingSecret`: also if the value is spelled like a password.
    Possible,
    /// `API_KEY_STRIPE`, `SALT`: also if the value is a passphrase.
    Plausible,
    /// `dbSecret`, which in Kubernetes usually names a Secret: unless the value is joined words, such as `shop-db`.
    MostlyName,
    /// `secret`, `credentials`: unless the value is made like an object's name.
    NameOrValue,
    /// `DB_SECRET`: unless the value is plainly a Secret's name, or has only words that are usual in names.
    OftenName,
    /// `NEXTAUTH_SECRET`: unless the value is plainly a Secret's name.
    Probable,
    /// `password`: always, unless the value is a switch or a placeholder.
    Certain,
}

/// Whether the value looks enough like a credential to be hidden at this likelihood.
pub fn fits(likelihood: Likelihood, value: &str) -> bool {
    let value = value.trim();
    let scheme = placeholders::scheme_length(value);
    let is_one_word = || !value.contains(char::is_whitespace);
    let is_random = |part: &str| !(part.len() <= 12 && spelling::is_hex(part));
    let is_path = || value.contains("://") || value.contains('/') && value.split(['/', '.', '-']).any(is_plain_word);
    let looks_random = || is_one_word() && !is_path() && spelling::random_parts(value).any(is_random);
    let is_number = || value.bytes().all(|byte| byte.is_ascii_digit());
    let is_setting = || {
        AUTH_METHODS.has_in_any_case(value)
            || matches!(value, "password" | "token" | "username")
            || is_number() && value.len() < 4
    };
    let last_part = || value.rsplit(['-', '_', '/']).next().unwrap_or_default();
    let names_secret =
        || spelling::is_joined_name(value) && (SECRET_NAME_ENDINGS.has(last_part()) || value.contains('/'));
    let fits = match likelihood {
        Certain => true,
        Possible | Plausible | MostlyName | NameOrValue | OftenName | Probable
            if scheme > 0 && !value[scheme..].contains(' ') =>
        {
            true
        }
        Remote | IfRandom | Possible | Plausible if value.starts_with('$') => false,
        Probable => !(is_setting() || names_secret()),
        OftenName => !(is_setting() || names_secret() || value.contains('-') && value.split('-').all(is_usual_word)),
        MostlyName | NameOrValue => {
            let is_passphrase = || likelihood == NameOrValue && spelling::is_passphrase(value);
            !(is_setting() || is_usual_word(value) || spelling::is_joined_name(value) && !is_passphrase())
        }
        Plausible => looks_random() || spelling::is_password_like(value) || spelling::is_passphrase(value),
        Possible => looks_random() || spelling::is_password_like(value),
        IfRandom => looks_random(),
        Remote => {
            let is_digest = |part: &str| {
                spelling::is_uuid(part) || part.split(['-', '_']).any(|it| it.len() >= 7 && spelling::is_hex(it))
            };
            !value.contains(['.', ':', '/', '-', ','])
                && looks_random()
                && !is_digest(value)
                && !spelling::has_long_term(value)
                && !spelling::is_written(value)
        }
    };
    fits && (!placeholders::is_placeholder(value) || likelihood == Certain && placeholders::is_unlikely_path(value))
}

fn is_usual_word(word: &str) -> bool {
    NAME_WORDS.has(word) && !super::STEMS.is_match(word)
}

fn is_plain_word(part: &str) -> bool {
    part.len() >= 4 && part.bytes().all(|byte| byte.is_ascii_lowercase()) && spelling::is_word(part)
}
