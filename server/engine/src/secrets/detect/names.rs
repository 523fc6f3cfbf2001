//! Tells a credential by its name, or by a name that stands above it.

use std::sync::LazyLock;

use aho_corasick::AhoCorasick;

pub use super::likelihood::{Likelihood, fits};
use super::spelling;
use super::vocabulary::{
    self, AUTH_KINDS, CARRIERS, FINGERPRINTS, KEY_KINDS, KEY_PHRASES, LABELS, NAMED_SECRETS, NOT_PASSWORDS, OTHER_KEYS,
    OTHER_TOKENS, PARTIES, PASSWORDS, PLAIN_OWNERS, PUBLIC_VALUES, QUALIFIERS, REFERENCES, RUN_TOGETHER, SECRET_KINDS,
    SECRET_STORES, SETTINGS, STAGES, VERBS,
};
use crate::value::Text;
use Likelihood::{Certain, IfRandom, MostlyName, NameOrValue, OftenName, Plausible, Possible, Probable, Remote};

/// Every credential's name holds one of these.
pub static STEMS: LazyLock<AhoCorasick> = LazyLock::new(|| {
    let stems = vocabulary::STEMS.iter();
    AhoCorasick::builder().ascii_case_insensitive(true).build(stems).expect("the stems are few and short")
});

/// No name is longer, and a run of base64 may be.
const LONGEST_NAME: usize = 200;

/// What a name says of its value.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Hint {
    /// If the value is a scalar, or a list of them.
    pub own: Option<Likelihood>,
    /// If the value is a map: of its members, whatever they are called.
    pub members: Option<Likelihood>,
}

impl Hint {
    pub fn of(name: &str) -> Self {
        if name.len() > LONGEST_NAME || !STEMS.is_match(name) {
            return Hint::default();
        }
        let words = words(name);
        let has = |test: fn(&str) -> bool| words.iter().any(|word| test(word));
        // `PUBLIC_DB_PASSWORD` is the password of something public.
        let is_public = has(|word| matches!(word, "public" | "publishable"))
            && !has(|word| PASSWORDS.has(word) || word == "secret");
        if is_public || has(|word| matches!(word, "checksum" | "fingerprint")) {
            return Hint::default();
        }
        let is_variable = !name.contains(|c: char| c.is_ascii_lowercase());
        let telling = (0..words.len()).rev().filter_map(|at| Some((at, of_word(&words[..=at], is_variable, name)?)));
        let mut hint = None;
        for (at, of_word) in telling {
            // A weak word at the end, as in `password_salt`, does not undo a strong one; a pointer's does.
            let whole = of_word.after(&words[..at], &words[at]).before(&words[at], &words[at + 1..]);
            hint = Some(hint.map_or(whole, |later: Hint| later.or(whole)));
            if matches!(words[at].as_str(), "key" | "keys" | "secret" | "secrets") {
                break;
            }
        }
        hint.unwrap_or_default()
    }

    const fn new(own: Likelihood) -> Self {
        let members = match own {
            Remote => None,
            IfRandom | Possible | Plausible => Some(Remote),
            MostlyName => Some(Possible),
            NameOrValue | OftenName | Probable | Certain => Some(Plausible),
        };
        Hint { own: Some(own), members }
    }

    const fn holding(own: Likelihood, members: Likelihood) -> Self {
        Hint { own: Some(own), members: Some(members) }
    }

    /// The surer of two.
    #[must_use]
    pub fn or(self, other: Hint) -> Self {
        Hint { own: self.own.max(other.own), members: self.members.max(other.members) }
    }

    fn at_most(self, likelihood: Likelihood) -> Self {
        let limit = Hint::new(likelihood);
        Hint { own: self.own.min(limit.own), members: self.members.min(limit.members) }
    }

    /// With the words that come before the telling one.
    fn after(self, earlier: &[Text], telling: &str) -> Self {
        let is_verb = |word: &Text| VERBS.has(word);
        // In `READ_PASSWORD` or `CREATE_TOKEN` the verb may be what the credential is for.
        let is_purpose = |word: &Text| matches!(word.as_str(), "read" | "load" | "fetch" | "lookup" | "verify");
        match earlier.last() {
            _ if earlier.iter().any(|word| word == "existing") => {
                self.at_most(if PASSWORDS.has(telling) { Plausible } else { Remote })
            }
            Some(word) if is_verb(word) && !is_purpose(word) => self.at_most(Possible),
            _ => self,
        }
    }

    /// With the words that follow the telling one.
    fn before(self, telling: &str, later: &[Text]) -> Self {
        if matches!(telling, "secret" | "secrets" | "secure" | "sensitive") {
            match later.last().map(Text::as_str) {
                Some("data" | "value" | "values" | "string") if self.own >= Some(Possible) || telling != "secret" => {
                    return Hint::holding(
                        Probable,
                        if later.last().is_some_and(|last| last == "data") { Certain } else { Probable },
                    );
                }
                Some("files") => return Hint::holding(Remote, Probable),
                _ => {}
            }
        }
        let later: Vec<&str> = later.iter().map(Text::as_str).filter(|word| !QUALIFIERS.has(word)).collect();
        let is_environment = |word: &&str| matches!(*word, "env" | "envs" | "environment" | "vars" | "variables");
        match later[..] {
            [] => self,
            // A user's name and password in one, as in Kafka's `basic.auth.user.info`.
            ["user", "info"] | ["userinfo"] => self,
            // Vault's `secret_id` is a credential, and AWS's is a name.
            ["id"] if telling == "secret" => Hint::new(IfRandom),
            [.., last] if REFERENCES.has(last) => Hint::default(),
            _ if matches!(telling, "secret" | "secrets" | "secure" | "sensitive")
                && later.iter().all(is_environment) =>
            {
                Hint::holding(Possible, Probable)
            }
            // In `PASSWORD_SOURCE_DB` the setting's word only says which password it is.
            [.., last]
                if PASSWORDS.has(telling) && !SETTINGS.has(last) && later.iter().any(|word| SETTINGS.has(word)) =>
            {
                Hint { own: self.own.min(Some(Plausible)), members: None }
            }
            _ if later.iter().any(|word| SETTINGS.has(word)) || self.own <= Some(Possible) => self.at_most(Remote),
            [.., "host" | "hostname" | "address" | "addr" | "port" | "domain" | "region"] => self.at_most(Remote),
            [.., last] if PARTIES.has(last) => self.at_most(if PASSWORDS.has(telling) { Plausible } else { Possible }),
            _ if PASSWORDS.has(telling) && telling.len() > 4 => self.at_most(Probable),
            _ => self.at_most(Plausible),
        }
    }

    /// For the member `key` of a map that has this hint.
    #[must_use]
    pub fn below(self, key: &str) -> Self {
        let own = Hint::of(key);
        let Some(members) = self.members else { return own };
        let words = words(key);
        let last = words.last().map(Text::as_str).unwrap_or_default();
        let inherited = match members {
            _ if key == "data" && members >= Possible => Hint::holding(members, Certain).or(self),
            _ if words.iter().all(|word| CARRIERS.has(word) || STAGES.has(word)) && !last.is_empty() => {
                Hint { own: self.own.max(self.members), ..self }
            }
            Certain if REFERENCES.has(last) => Hint::new(Remote),
            // A file's name says nothing of what is in it.
            Probable | Certain if key.contains('.') && !REFERENCES.has(last) => Hint::new(members),
            _ if REFERENCES.has(last) || key == "key" || words.iter().any(|word| word == "existing") => return own,
            Certain if !SETTINGS.has(last) => Hint::new(Certain),
            _ if SETTINGS.has(last) || PARTIES.has(last) || matches!(last, "key" | "keys" | "secret") => Hint {
                own: (members >= Possible).then_some(Remote),
                members: (members > Plausible).then_some(Possible),
            },
            _ => Hint::new(members),
        };
        own.or(inherited)
    }

    /// Whether a text with this hint is to be hidden as a whole.
    pub fn hides(self, value: &str) -> bool {
        self.own.is_some_and(|likelihood| fits(likelihood, value))
    }
}

/// What the last of the words says, if it tells of a credential.
fn of_word(words: &[Text], is_variable: bool, name: &str) -> Option<Hint> {
    let (word, earlier) = words.split_last()?;
    let previous = earlier.last().map(Text::as_str).unwrap_or_default();
    let before_previous = earlier.iter().rev().nth(1).map(Text::as_str).unwrap_or_default();
    let key_kind = word.strip_suffix("key").map(|start| if start.is_empty() { previous } else { start });
    Some(match word.as_str() {
        "pass" if NOT_PASSWORDS.has(previous) => return None,
        word if PASSWORDS.has(word) => Hint::new(Certain),
        "passwords" | "passphrases" | "stringdata" => Hint::holding(Certain, Certain),
        "data" if previous == "string" => Hint::holding(Remote, Certain),
        "token" if OTHER_TOKENS.has(previous) => return None,
        "otp" | "totp" => Hint::new(NameOrValue),
        "token" | "apikey" => Hint::new(Certain),
        "apikeys" => Hint::holding(Certain, Probable),
        "keys" if KEY_KINDS.has(previous) => Hint::holding(Probable, Probable),
        "tokens" => Hint::holding(Possible, Probable),
        "secret" if let Some(likelihood) = of_signing_secret(before_previous, previous, name) => Hint::new(likelihood),
        // As a text, `envSecret` names a Secret; as a map, it fills one.
        "secret" if name.ends_with("nvSecret") || name.ends_with("nvRenderSecret") => Hint::holding(Possible, Probable),
        "secret" | "secrets" if NAMED_SECRETS.has(previous) && !matches!(previous, "env" | "extra") => {
            Hint::new(Possible)
        }
        "secrets" if SECRET_KINDS.has(previous) && !PLAIN_OWNERS.has(previous) || previous == "client" => {
            Hint::holding(NameOrValue, Probable)
        }
        "secrets" => Hint::holding(Possible, NameOrValue),
        "secret" if SECRET_KINDS.has(previous) => Hint::new(Certain),
        "secret" if is_variable && SECRET_STORES.has(previous) => Hint::new(OftenName),
        "secret" | "credential" | "creds" | "pat" if is_variable => Hint::new(Probable),
        "secret" if !previous.is_empty() && !name.contains('_') && !name.starts_with("X-") => Hint::new(MostlyName),
        "pat" if matches!(previous, "github" | "gitlab" | "devops" | "git") => Hint::new(Probable),
        "seed" if matches!(previous, "otp" | "totp" | "wallet") => Hint::new(Probable),
        "cookie" if name == "Cookie" => Hint::new(Probable),
        "key" if previous == "session" => Hint::new(Plausible),
        "secret" | "credential" | "credentials" | "creds" | "cred" | "authorization" | "pin" => Hint::new(NameOrValue),
        // Kubernetes' `secretKey` is mostly a key of a Secret, and others' `secret_key` a credential.
        "key"
            if previous == "secret"
                && earlier.iter().any(|word| PASSWORDS.has(word) || word == "token" || word == "user") =>
        {
            Hint::new(Possible)
        }
        "key" if previous == "secret" => Hint::new(if name.contains("ecretKey") { NameOrValue } else { Certain }),
        "key" if KEY_PHRASES.has(&format!("{before_previous}_{previous}")) => Hint::new(Certain),
        "key" if matches!(previous, "routing" | "service") && earlier.iter().any(|word| word == "pagerduty") => {
            Hint::new(Probable)
        }
        _ if key_kind.is_some_and(|kind| KEY_KINDS.has(kind)) => Hint::new(Certain),
        _ if key_kind.is_some_and(|kind| OTHER_KEYS.has(kind)) => Hint::new(Remote),
        "key" if !previous.is_empty() => Hint::new(Possible),
        "cookie" if matches!(previous, "erlang" | "erl" | "release" | "node") => Hint::new(Certain),
        "auth" if previous == "j" && name.to_ascii_lowercase().contains("neo4j") => Hint::new(Certain),
        "team" if previous == "honeycomb" => Hint::new(Certain),
        "code" if matches!(previous, "access" | "auth" | "invite" | "recovery") => Hint::new(Possible),
        "auth" if AUTH_KINDS.has(previous) => Hint::new(NameOrValue),
        word if word.strip_suffix("auth").is_some_and(|kind| AUTH_KINDS.has(kind)) => Hint::new(NameOrValue),
        "community" if matches!(previous, "snmp" | "ro" | "rw") => Hint::new(Certain),
        "rocommunity" | "rwcommunity" => Hint::new(Certain),
        "webhook" | "session" | "sas" => Hint::new(Remote),
        "secure" | "sensitive" => Hint::holding(Remote, Possible),
        "salt" | "pepper" | "bearer" | "hmac" => Hint::new(Plausible),
        "auth" | "jwt" | "community" => Hint::new(Possible),
        "keys" | "cookie" | "dsn" | "sig" | "signature" | "pat" | "license" | "licence" => Hint::new(IfRandom),
        word if word.strip_suffix("pass").is_some_and(|start| !NOT_PASSWORDS.has(start)) => Hint::new(Certain),
        word if word.ends_with("pwd") || word.ends_with("pw") => Hint::new(Certain),
        _ if key_kind.is_some() => Hint::new(IfRandom),
        _ => return None,
    })
}

/// `tokenSecret` and `auth-secret` name a Kubernetes Secret. Spelled as an application's own settings are, the same
/// words are what it signs with.
fn of_signing_secret(before_previous: &str, previous: &str, name: &str) -> Option<Likelihood> {
    let is_variable = !name.contains(|c: char| c.is_ascii_lowercase());
    let is_setting = is_variable || name.to_ascii_lowercase().ends_with("_secret");
    match (before_previous, previous) {
        ("static", "auth") => Some(Certain),
        (_, "auth" | "token") if is_variable => Some(Probable),
        (_, "auth" | "token") if is_setting => Some(NameOrValue),
        (kind, "key") if is_setting && (KEY_KINDS.has(kind) || SECRET_KINDS.has(kind)) => Some(NameOrValue),
        ("access" | "refresh", "token") => Some(MostlyName),
        _ => None,
    }
}

pub fn likelihood(name: &str) -> Option<Likelihood> {
    Hint::of(name).own
}

/// Whether `value`, under `name`, is to be hidden.
pub fn is_credential(name: &str, value: &str) -> bool {
    Hint::of(name).hides(value)
}

/// Whether the key holds the value of a name beside it, as `value` and `default` do.
pub fn is_carrier(key: &str) -> bool {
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
        || CARRIERS.has(key) && !matches!(key, "list" | "extra")
}

/// Whether the key holds the name of a value beside it, as `name` and `header_name` do.
pub fn is_label(key: &str) -> bool {
    spelling::pieces(key).last().is_some_and(|word| LABELS.has_in_any_case(word))
}

/// Whether the name is that of a user, a host, a port or another setting, and of no credential.
pub fn is_descriptive(name: &str) -> bool {
    let is_descriptive = |word: &Text| PARTIES.has(word) || SETTINGS.has(word) || REFERENCES.has(word);
    words(name).last().is_some_and(is_descriptive) && likelihood(name) <= Some(Remote)
}

/// Whether the name is that of a digest, a certificate or another public value that looks random.
pub fn is_fingerprint(name: &str) -> bool {
    let words = words(name);
    let mut telling = words.iter().rev().skip_while(|word| QUALIFIERS.has(word) && !PUBLIC_VALUES.has(word));
    name == "encryptedData"
        || words.iter().any(|word| FINGERPRINTS.has(word))
        || telling.next().is_some_and(|last| PUBLIC_VALUES.has(last))
}

/// Whether the name is that of something's id or name.
pub fn is_identifier(name: &str) -> bool {
    words(name).last().is_some_and(|last| REFERENCES.has(last))
}

/// `dbPassword`, `DBPASSWORD` and `--db-password` all give `db`, `password`. The domain of an annotation is left out.
fn words(name: &str) -> Vec<Text> {
    let name = match name.rsplit_once(['/', ':']) {
        Some((domain, rest)) if domain.contains('.') => rest,
        _ => name,
    };
    let mut words = Vec::new();
    let mut start = 0;
    let bytes = name.as_bytes();
    for at in 0..=bytes.len() {
        let is_letter = bytes.get(at).is_some_and(u8::is_ascii_alphabetic);
        let begins_word =
            is_letter && at > start && bytes[at].is_ascii_uppercase() && bytes[at - 1].is_ascii_lowercase();
        if !is_letter || begins_word {
            if at > start {
                push_word(&Text::from(&name[start..at]).to_ascii_lowercase(), &mut words);
            }
            start = if is_letter { at } else { at + 1 };
        }
    }
    words
}

fn push_word(word: &str, words: &mut Vec<Text>) {
    let inside = |stem: &str| Some(word.find(stem)?).map(|at| at..at + stem.len());
    let stem = (word.len() > 5 && word.len() <= LONGEST_NAME).then(|| RUN_TOGETHER.iter().find_map(inside)).flatten();
    let Some(mut stem) = stem else {
        // `pass` and `key` are in too many words to be cut out, unless a stage follows, as in `DBPASSPROD`.
        let end = |stem: &&str| word.rfind(stem).map(|at| at + stem.len()).filter(|end| STAGES.has(&word[*end..]));
        let (start, stage) = word.split_at(["pass", "pwd", "pw", "key"].iter().find_map(end).unwrap_or(word.len()));
        return words.extend([start, stage].into_iter().filter(|part| !part.is_empty()).map(Text::from));
    };
    if &word[stem.end..] == "s" {
        stem.end += 1;
    }
    push_word(&word[..stem.start], words);
    words.push(word[stem.clone()].into());
    push_word(&word[stem.end..], words);
}

#[cfg(test)]
mod tests {
    use super::is_credential;

    #[test]
    fn credentials_are_told_by_name() {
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
