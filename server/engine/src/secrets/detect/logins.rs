//! Tells the passwords in lists of users, where each stands beside a person's name and not a telling one.

use super::names::Likelihood::{self, NameOrValue, Plausible};
use super::names::{self, Hint};
use super::spelling;
use super::vocabulary::{LOGINS, SUBJECT_KINDS};
use crate::value::Value;

/// Files of users and passwords that have no other sign.
const FILES: [&str; 5] = ["userlist.txt", "users.properties", "realm.properties", "tokens.csv", "auth_file"];

/// How likely a password is under `users`, or under `basicAuth.users`. A role can stand there too.
fn likelihood(name: &str, above: Hint) -> Option<Likelihood> {
    spelling::pieces(name).last().filter(|word| LOGINS.has_in_any_case(word))?;
    let is_for_signing_in = above.members.is_some() || names::STEMS.is_match(name);
    Some(if is_for_signing_in { NameOrValue } else { Plausible })
}

/// The hint of `users: {alice: …}`, which stands under `key` in a map with the hint `above`.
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
            // With a user's number after it, as in `/etc/passwd`, the second field is no role.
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
