//! Works out what a name says about its value. A keyword such as `password` gives the first rating, and the words
//! around it and the parent's name adjust that rating.

use super::Likelihood::{
    self, Certain, IfRandom, MostlyName, NameOrValue, OftenName, Plausible, Possible, Probable, Remote,
};
use super::keywords::keyword_hint;
use super::split::words;
use super::{MAX_NAME_BYTES, STEMS, fits};
use crate::secrets::detect::vocabulary::{
    ACCOUNTS_AND_HOSTS, PASSWORDS, QUALIFIERS, REFERENCES, SETTINGS, VALUE_KEYS, VARIANTS, VERBS,
};
use crate::value::Text;

/// What a name says about its value. `None` means that the name gives no sign of a credential.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Hint {
    /// How likely the value is to be a credential, if it is a scalar or a list of scalars.
    pub own: Option<Likelihood>,
    /// How likely each member is to be a credential whatever its key, if the value is a map.
    pub members: Option<Likelihood>,
}

impl Hint {
    pub fn of(name: &str) -> Self {
        if name.len() > MAX_NAME_BYTES || !STEMS.is_match(name) {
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
        let keywords =
            (0..words.len()).rev().filter_map(|at| Some((at, keyword_hint(&words[..=at], is_variable, name)?)));
        let mut hint = None;
        for (at, own) in keywords {
            // In `password_salt`, the weak last keyword does not cancel the strong one. In `password_secret` it does,
            // because that names a Secret.
            let whole = own.with_words_before(&words[..at], &words[at]).with_words_after(&words[at], &words[at + 1..]);
            hint = Some(hint.map_or(whole, |later: Hint| later.or(whole)));
            if matches!(words[at].as_str(), "key" | "keys" | "secret" | "secrets") {
                break;
            }
        }
        hint.unwrap_or_default()
    }

    pub(super) const fn new(own: Likelihood) -> Self {
        let members = match own {
            Remote => None,
            IfRandom | Possible | Plausible => Some(Remote),
            MostlyName => Some(Possible),
            NameOrValue | OftenName | Probable | Certain => Some(Plausible),
        };
        Hint { own: Some(own), members }
    }

    pub(super) const fn with_members(own: Likelihood, members: Likelihood) -> Self {
        Hint { own: Some(own), members: Some(members) }
    }

    /// The more certain of two hints.
    #[must_use]
    pub fn or(self, other: Hint) -> Self {
        Hint { own: self.own.max(other.own), members: self.members.max(other.members) }
    }

    fn at_most(self, likelihood: Likelihood) -> Self {
        let limit = Hint::new(likelihood);
        Hint { own: self.own.min(limit.own), members: self.members.min(limit.members) }
    }

    /// Adjusts the hint for the words before the keyword, as in `existingSecret` or `enable_token`.
    fn with_words_before(self, earlier: &[Text], keyword: &str) -> Self {
        let is_verb = |word: &Text| VERBS.has(word);
        // In `READ_PASSWORD` or `CREATE_TOKEN` the verb may be what the credential is for.
        let is_purpose = |word: &Text| matches!(word.as_str(), "read" | "load" | "fetch" | "lookup" | "verify");
        match earlier.last() {
            _ if earlier.iter().any(|word| word == "existing") => {
                self.at_most(if PASSWORDS.has(keyword) { Plausible } else { Remote })
            }
            Some(word) if is_verb(word) && !is_purpose(word) => self.at_most(Possible),
            _ => self,
        }
    }

    /// Adjusts the hint for the words after the keyword, as in `secretName` or `PASSWORD_MIN_LENGTH`.
    fn with_words_after(self, keyword: &str, later: &[Text]) -> Self {
        if matches!(keyword, "secret" | "secrets" | "secure" | "sensitive") {
            match later.last().map(Text::as_str) {
                Some("data" | "value" | "values" | "string") if self.own >= Some(Possible) || keyword != "secret" => {
                    return Hint::with_members(
                        Probable,
                        if later.last().is_some_and(|last| last == "data") { Certain } else { Probable },
                    );
                }
                Some("files") => return Hint::with_members(Remote, Probable),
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
            ["id"] if keyword == "secret" => Hint::new(IfRandom),
            [.., last] if REFERENCES.has(last) => Hint::default(),
            _ if matches!(keyword, "secret" | "secrets" | "secure" | "sensitive")
                && later.iter().all(is_environment) =>
            {
                Hint::with_members(Possible, Probable)
            }
            // In `PASSWORD_SOURCE_DB` the setting's word only says which password it is.
            [.., last]
                if PASSWORDS.has(keyword) && !SETTINGS.has(last) && later.iter().any(|word| SETTINGS.has(word)) =>
            {
                Hint { own: self.own.min(Some(Plausible)), members: None }
            }
            _ if later.iter().any(|word| SETTINGS.has(word)) || self.own <= Some(Possible) => self.at_most(Remote),
            [.., "host" | "hostname" | "address" | "addr" | "port" | "domain" | "region"] => self.at_most(Remote),
            [.., last] if ACCOUNTS_AND_HOSTS.has(last) => {
                self.at_most(if PASSWORDS.has(keyword) { Plausible } else { Possible })
            }
            _ if PASSWORDS.has(keyword) && keyword.len() > 4 => self.at_most(Probable),
            _ => self.at_most(Plausible),
        }
    }

    /// The hint for the member `key` of a map that has this hint.
    #[must_use]
    pub fn for_member(self, key: &str) -> Self {
        let own = Hint::of(key);
        let Some(members) = self.members else { return own };
        let words = words(key);
        let last = words.last().map(Text::as_str).unwrap_or_default();
        let inherited = match members {
            _ if key == "data" && members >= Possible => Hint::with_members(members, Certain).or(self),
            _ if words.iter().all(|word| VALUE_KEYS.has(word) || VARIANTS.has(word)) && !last.is_empty() => {
                Hint { own: self.own.max(self.members), ..self }
            }
            Certain if REFERENCES.has(last) => Hint::new(Remote),
            // A file's name says nothing of what is in it.
            Probable | Certain if key.contains('.') && !REFERENCES.has(last) => Hint::new(members),
            _ if REFERENCES.has(last) || key == "key" || words.iter().any(|word| word == "existing") => return own,
            Certain if !SETTINGS.has(last) => Hint::new(Certain),
            _ if SETTINGS.has(last) || ACCOUNTS_AND_HOSTS.has(last) || matches!(last, "key" | "keys" | "secret") => {
                Hint {
                    own: (members >= Possible).then_some(Remote),
                    members: (members > Plausible).then_some(Possible),
                }
            }
            _ => Hint::new(members),
        };
        own.or(inherited)
    }

    /// Whether a text with this hint is to be hidden as a whole.
    pub fn hides(self, value: &str) -> bool {
        self.own.is_some_and(|likelihood| fits(likelihood, value))
    }
}
