//! Finds the passwords in lists of users. In `users: {alice: x}` the password's key is a person's name, which gives no
//! hint of its own.

use super::names::Likelihood::{self, NameOrValue, Plausible};
use super::names::{self, Hint};
use super::spelling;
use super::vocabulary::{LOGINS, SUBJECT_KINDS};
use crate::value::Value;

/// Files of users and passwords that can be recognised only by their names.
const FILES: [&str; 5] = ["userlist.txt", "users.properties", "realm.properties", "tokens.csv", "auth_file"];

/// How likely a value under `users` or `basicAuth.users` is to be a password. It could also be a role.
fn likelihood(name: &str, above: Hint) -> Option<Likelihood> {
    spelling::pieces(name).last().filter(|word| LOGINS.has_in_any_case(word))?;
    let is_for_signing_in = above.members.is_some() || names::STEMS.is_match(name);
    Some(if is_for_signing_in { NameOrValue } else { Plausible })
}

/// The hint for a map such as `users: {alice: …}`. `key` is that map's key, and `above` is its parent's hint.
pub fn table(above: Hint, key: &str, table: &Value) -> Option<Hint> {
    let is_word = |text: &str| !(text.contains([' ', ':', '/']) || text.contains('@') && text.contains('.'));
    let is_login =
        |(user, member): (&str, &Value)| !names::is_setting_name(user) && member.as_str().is_some_and(is_word);
    let is_table = key.ends_with('s') && table.as_map().is_some() && table.entries().all(is_login);
    Some(Hint { own: None, members: Some(is_table.then(|| likelihood(key, above))??) })
}

/// Whether the text is a file of users, or `alice:password` under a name such as `users`.
pub fn holds_password(name: &str, hint: Hint, text: &str) -> bool {
    if FILES.iter().any(|file| name.ends_with(file)) || name == "userlist" && text.starts_with('"') {
        return !text.trim().is_empty();
    }
    let is_pair = |entry: &str, likelihood: Likelihood| {
        let mut fields = entry.split(':');
        fields.next().zip(fields.next()).is_some_and(|(user, password)| {
            // When a user id follows, as in `/etc/passwd`, the second field cannot be a role.
            let has_id = fields.next().is_some_and(|id| id.parse::<u32>().is_ok());
            let likelihood = if has_id && password.len() > 1 { NameOrValue } else { likelihood };
            let is_address = password.contains('/') || password.contains('@') && password.contains('.');
            let is_number = password.bytes().all(|byte| byte.is_ascii_digit());
            !(SUBJECT_KINDS.has_in_any_case(user) || user == password || is_address || is_number)
                && names::fits(likelihood, password)
        })
    };
    text.contains(':')
        && !text.contains(": ")
        && likelihood(name, Hint { members: hint.own, ..hint })
            .is_some_and(|likelihood| text.split([',', ' ', '\n']).any(|entry| is_pair(entry, likelihood)))
}
