//! Walks a value and marks the credentials in it, whether or not Terraform has marked them. Each credential's text is
//! also added to [`KnownSecrets`].

use super::KnownSecrets;
use super::detect::generated::{self, Ids};
use super::detect::names::{self, Hint, Likelihood, STEMS};
use super::detect::siblings::Siblings;
use super::detect::{logins, scan, spelling};
use super::secret_objects::{mark_secret_data, mark_secret_object};
use crate::value::yaml::Dialect;
use crate::value::{Map, Secrecy, Text, Value, document};

/// Marks the credentials in a resource's Terraform attributes. A Secret has no `kind` there, so its resource type
/// identifies it.
pub fn mark_attributes(resource_type: &str, attributes: &mut Value, secrets: &mut KnownSecrets) {
    if resource_type.starts_with("kubernetes_secret") {
        for (attribute, is_encoded) in [("data", false), ("binary_data", true)] {
            attributes
                .get_mut(attribute)
                .into_iter()
                .for_each(|data| mark_secret_data(attribute, data, is_encoded, secrets));
        }
    }
    mark_credentials(attributes, secrets);
}

/// Marks the data of Secrets, and the values whose names show that they are credentials.
pub fn mark_credentials(value: &mut Value, secrets: &mut KnownSecrets) {
    mark_credentials_under("", value, secrets);
}

/// Like [`mark_credentials`], for a document that was parsed from the string under the key `name`.
pub fn mark_credentials_under(name: &str, value: &mut Value, secrets: &mut KnownSecrets) {
    Marker { secrets, ids: None }.value(Context::named(name), value);
}

/// Like [`mark_credentials`], and also collects the values that look generated.
pub fn mark_credentials_and_generated(value: &mut Value, ids: Ids, secrets: &mut KnownSecrets) {
    Marker { secrets, ids: Some(ids) }.value(Context::default(), value);
}

/// Collects the credentials in a string. If the string holds a JSON or YAML document, this returns the document with
/// its credentials marked. Unless `always` is set, it parses only a text that may have secrets in it.
pub(super) fn search_text(text: &str, always: bool, secrets: &mut KnownSecrets) -> Option<Value> {
    Marker { secrets, ids: None }.search_text(Context::default(), text, always)
}

/// A cheap test that saves parsing most strings.
pub(super) fn may_be_document_with_secrets(name: &str, text: &str) -> bool {
    // JSON's escapes would stop the patterns from matching the strings inside it.
    let is_escaped_json = || text.starts_with(['{', '[']) && text.contains('\\');
    (text.contains('\n') || text.starts_with(['{', '[']))
        && (STEMS.is_match(text)
            || STEMS.is_match(name)
            || is_escaped_json()
            || scan::commands::is_listed_in(text)
            || text.contains("users"))
}

/// A value's name, and what that name and its parents' names say about the value.
#[derive(Clone, Copy, Default)]
struct Context<'a> {
    name: &'a str,
    hint: Hint,
}

impl<'a> Context<'a> {
    fn named(name: &'a str) -> Self {
        Context { name, hint: Hint::of(name) }
    }
}

struct Marker<'s> {
    secrets: &'s mut KnownSecrets,
    /// `None` turns off the search for generated values.
    ids: Option<Ids>,
}

impl Marker<'_> {
    fn value(&mut self, context: Context<'_>, value: &mut Value) {
        match value {
            Value::Map(map) => self.members(context, map),
            Value::List(items) => self.items(context, items),
            _ => self.leaf(context, value),
        }
    }

    fn members(&mut self, context: Context<'_>, map: &mut Map) {
        if map.get("kind").and_then(Value::as_str).is_some_and(|kind| kind.eq_ignore_ascii_case("Secret")) {
            mark_secret_object(map, self.secrets);
        }
        if map.get("kind").and_then(Value::as_str) == Some("SecretList") {
            let items = map.get_mut("items").into_iter().flat_map(Value::items_mut).filter_map(Value::as_map_mut);
            items.for_each(|secret| mark_secret_object(secret, self.secrets));
        }
        self.command_line(map);
        let siblings = Siblings::of(context.name, context.hint, map);
        let ids = self.ids;
        for (key, member) in map.iter_mut() {
            let (name, hint) = siblings.name_and_hint(context.hint, key);
            // A SealedSecret's values are encrypted, so they are safe to show.
            self.ids = ids.filter(|_| key != "encryptedData");
            self.value(Context { name, hint }, member);
        }
        self.ids = ids;
    }

    /// In `["--password", "x"]`, one item names the next, so each item is judged by the one before it.
    fn items(&mut self, context: Context<'_>, items: &mut [Value]) {
        let mut previous: Option<(Text, Hint)> = None;
        for item in &mut *items {
            let word = item.as_str().filter(|text| text.len() < 80 && !text.contains(['=', ' ', ':']));
            let is_flag = |text: &str| text.starts_with('-');
            let next = word.filter(|word| is_flag(word) || STEMS.is_match(word)).map(|word| {
                // A name without a dash is usually just one item in a list of names.
                let hint = Hint::of(word);
                let is_sure = hint.own == Some(Likelihood::Certain);
                let own = if is_flag(word) { hint.own } else { is_sure.then_some(Likelihood::Possible) };
                (Text::from(word), Hint { own, members: None })
            });
            let is_argument =
                !item.as_str().is_some_and(|text| text.starts_with("--") || is_flag(text) && text.len() == 2);
            match previous.filter(|_| is_argument) {
                Some((name, hint)) => self.value(Context { name: &name, hint: hint.or(context.hint) }, item),
                None => self.value(context, item),
            }
            previous = next;
        }
        if items.len() > 1 && items[0].as_str().is_some() {
            self.arguments(items.iter_mut().collect());
        }
    }

    /// A container's program is in `command`, and its flags may be in `args`.
    fn command_line(&mut self, map: &mut Map) {
        if map.get("args").is_some() && map.get("command").is_some() {
            let mut lists: Vec<_> = map.iter_mut().filter(|(key, _)| matches!(*key, "args" | "command")).collect();
            lists.reverse();
            self.arguments(lists.into_iter().flat_map(|(_, list)| list.items_mut()).collect());
        }
    }

    /// Joins the items into a command line, and marks those that are credentials in that command.
    fn arguments(&mut self, mut words: Vec<&mut Value>) {
        let (mut line, mut starts) = (String::new(), Vec::new());
        for word in words.iter().map(|word| word.as_str().unwrap_or("$UNKNOWN")) {
            starts.push(line.len());
            // Each item must stay one word. An item that holds a whole script gets a search of its own.
            line.extend(
                word.chars().take(256).map(|c| if c.is_whitespace() || "\"'|&;<>#".contains(c) { '_' } else { c }),
            );
            line.push(' ');
        }
        for found in scan::find_in_command(&line) {
            let word = &mut words[starts.partition_point(|start| *start <= found.span.start) - 1];
            if let Some(secret) = word.as_str().filter(|word| scan::find(word).is_empty()) {
                self.secrets.add_guess(&line[found.span]);
                self.secrets.add_guess(secret);
                word.mark(Secrecy::Credential);
            }
        }
    }

    fn leaf(&mut self, context: Context<'_>, value: &mut Value) {
        match value.plain() {
            _ if matches!(value, Value::Sensitive(Secrecy::SecretData | Secrecy::Credential, _)) => {}
            Value::String(string) if self.is_credential(context, string) => {
                match context.hint.own {
                    Some(Likelihood::Certain) => self.secrets.add_credential(string),
                    _ => self.secrets.add_guess(string),
                }
                value.mark(Secrecy::Credential);
            }
            Value::String(string) => {
                let mut is_document = false;
                if self.secrets.descend() {
                    is_document = self.search_text(context, string, false).is_some();
                    self.secrets.ascend();
                }
                // A document's values were checked when it was parsed, but parsing drops its comments.
                if !is_document || string.contains("# ") {
                    self.collect_generated(context.name, string);
                }
            }
            Value::Number(number)
                if context.hint.own.is_some_and(|likelihood| is_secret_number(context.name, likelihood, number)) =>
            {
                self.secrets.add_guess(&number.to_string());
                value.mark(Secrecy::Credential);
            }
            _ => {}
        }
    }

    fn is_credential(&self, Context { name, hint }: Context<'_>, text: &str) -> bool {
        // A file such as `secrets.env` is hidden whole. A JSON or YAML file is not, because its keys show which values
        // are credentials.
        let is_file_of_secrets = || {
            hint.members >= Some(Likelihood::NameOrValue)
                && text.trim().contains('\n')
                && matches!(document::parse(name, text, Dialect::Yaml12), Ok(None))
        };
        let names_secret = || hint.own < Some(Likelihood::Certain) && self.secrets.is_secret_name(text);
        hint.hides(text) && !names_secret() || is_file_of_secrets() || logins::holds_password(name, hint, text)
    }

    fn collect_generated(&mut self, name: &str, text: &str) {
        let Some(ids) = self.ids else { return };
        let mut is_shown = None;
        generated::find(text, ids, &mut |value| {
            if !*is_shown.get_or_insert_with(|| ids.shows(name)) {
                self.secrets.generated.insert(value.into());
            } else if value == text {
                self.secrets.public.insert(value.into());
            }
        });
    }

    fn search_text(&mut self, context: Context<'_>, text: &str, always: bool) -> Option<Value> {
        for found in self.secrets.search_cache.find(text) {
            // An uncertain match is hidden only where it was found, since hiding its copies would often hide ordinary
            // words.
            let secret = &text[found.span];
            if found.is_certain || spelling::random_parts(secret).next().is_some() {
                self.secrets.add_credential(secret);
            }
        }
        if !always && !may_be_document_with_secrets(context.name, text) {
            return None;
        }
        let mut content = document::parse(context.name, text, Dialect::Yaml12).ok()??.content;
        self.value(context, &mut content);
        Some(content)
    }
}

/// Under a name such as `token`, a small number is a count or a switch. Under `password` it can be the password.
fn is_secret_number(name: &str, likelihood: Likelihood, number: &serde_json::Number) -> bool {
    let digits = number.to_string();
    let is_password = || ["pass", "pw"].iter().any(|stem| name.to_ascii_lowercase().contains(stem));
    number.is_u64() && names::fits(likelihood, &digits) && (digits.len() >= 4 || digits.len() >= 2 && is_password())
}
