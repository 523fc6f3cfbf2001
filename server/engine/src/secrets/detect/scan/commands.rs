//! Finds passwords among the arguments of programs whose flags do not name them, as in `mysql -pletmein`.

use std::sync::LazyLock;

use aho_corasick::AhoCorasick;

use super::Found;
use super::literals;
use crate::secrets::Span;
use crate::secrets::detect::names::{self, Likelihood};
use Argument::{After, Assigned, Following, Joined, Last, Pair};

/// Where a program takes a password.
#[derive(Clone, Copy)]
enum Argument {
    /// `-a letmein`, or `-aletmein`.
    After(&'static str),
    /// Only `-pletmein`: with a space between them, the program asks for the password.
    Joined(&'static str),
    /// `-u admin:letmein`.
    Pair(&'static str, char),
    /// The nth word after a subcommand, not counting flags.
    Following(&'static str, usize),
    /// The value of each `name=value`.
    Assigned,
    /// The last word, if a flag has this letter.
    Last(char),
}

/// Each row has the programs, a subcommand that must be present (or none), and where the password is.
const COMMANDS: &[(&str, &str, Argument)] = &[
    ("mysql mysqldump mysqladmin mysqlcheck mysqlimport mysqlsh mariadb mariadb-dump mariadb-admin", "", Joined("-p")),
    ("redis-cli valkey-cli keydb-cli redis-benchmark", "", After("-a")),
    ("mongo mongosh mongodump mongorestore mongoexport mongoimport", "", After("-p")),
    ("sshpass cqlsh cypher-shell rabbitmqadmin couchbase-cli beeline influx", "", After("-p")),
    ("docker podman buildah skopeo nerdctl crane oras helm az oc cf", "login", After("-p")),
    ("sqlcmd bcp mosquitto_pub mosquitto_sub ipmitool zip unzip", "", After("-P")),
    ("ldapsearch ldapadd ldapmodify ldapdelete ldapwhoami ldappasswd", "", After("-w")),
    ("ldappasswd slappasswd", "", After("-s")),
    ("k3s rke2", "agent", After("-t")),
    ("k3s rke2", "server", After("-t")),
    ("nodetool", "", After("-pw")),
    ("snmpget snmpwalk", "", After("-c")),
    ("openssl", "enc", After("-k")),
    ("curl", "", Pair("-u", ':')),
    ("curl etcdctl", "", Pair("--user", ':')),
    ("curl", "", Pair("--proxy-user", ':')),
    ("http", "", Pair("-a", ':')),
    ("smbclient", "", Pair("-U", '%')),
    ("kubectl oc", "secret", Pair("--from-literal", '=')),
    ("rabbitmqctl", "", Following("add_user", 2)),
    ("rabbitmqctl", "", Following("change_password", 2)),
    ("rabbitmqctl", "", Following("authenticate_user", 2)),
    ("neo4j-admin", "", Following("set-initial-password", 1)),
    ("mc", "alias", Following("set", 4)),
    ("mc", "host", Following("add", 4)),
    ("mc", "user", Following("add", 3)),
    ("net", "/add", Following("user", 2)),
    ("grafana grafana-cli", "", Following("reset-admin-password", 1)),
    ("gh", "secret", After("--body")),
    ("gh", "secret", After("-b")),
    ("vault", "put", Assigned),
    ("mysqladmin mariadb-admin", "", Following("password", 1)),
    ("redis-cli", "", Following("AUTH", 1)),
    ("vault", "", Following("unseal", 1)),
    ("vault", "", Following("login", 1)),
    ("consul nomad", "", After("-encrypt")),
    ("useradd usermod", "", After("-p")),
    ("7z 7za rar unrar", "", Joined("-p")),
    ("lftp", "", Pair("-u", ',')),
    ("htpasswd mosquitto_passwd", "", Last('b')),
];

/// How many words of a command are read.
const MAX_WORDS: usize = 48;

static PROGRAMS: LazyLock<AhoCorasick> = LazyLock::new(|| {
    let programs = COMMANDS.iter().flat_map(|(programs, ..)| programs.split(' '));
    let longest_first = aho_corasick::MatchKind::LeftmostLongest;
    AhoCorasick::builder().match_kind(longest_first).build(programs).expect("the programs are few")
});

/// Whether a JSON or YAML list in the text has one of the programs as an item, as in `["mysql", "-px"]`.
pub fn is_listed_in(text: &str) -> bool {
    PROGRAMS.find_iter(text).any(|program| {
        let (before, after) = (&text[..program.start()], &text[program.end()..]);
        let is_item = before.ends_with(['"', '\'', '[', '/']) || before.ends_with("- ");
        is_item && after.starts_with(['"', '\'', ',', '\n'])
    })
}

pub fn find(text: &str, found: &mut Vec<Found>) {
    for program in PROGRAMS.find_iter(text) {
        let (before, after) = (&text[..program.start()], &text[program.end()..]);
        let is_whole = !before.ends_with(literals::is_name_char) && after.starts_with([' ', '\t']);
        if !is_whole {
            continue;
        }
        let words = literals::words(text, program.end()).take(MAX_WORDS).collect::<Vec<_>>();
        let applies = |(programs, subcommand, _): &&(&str, &str, Argument)| {
            programs.split(' ').any(|name| name == &text[program.range()])
                && (subcommand.is_empty() || words.iter().any(|word| &text[word.clone()] == *subcommand))
        };
        for (.., argument) in COMMANDS.iter().filter(applies) {
            let spans = (0..words.len()).filter_map(|at| argument.find_in(text, &words[at..]));
            found
                .extend(spans.filter_map(|span| {
                    Found::if_credential(text, literals::unquoted(text, span), Likelihood::Certain)
                }));
        }
    }
}

impl Argument {
    /// The password's span, if the first of the words is the flag or subcommand that introduces it.
    fn find_in(self, text: &str, words: &[Span]) -> Option<Span> {
        let (first, rest) = words.split_first()?;
        let word = &text[first.clone()];
        let mut operands = rest.iter().filter(|word| !text[(*word).clone()].starts_with('-')).cloned();
        let joined = |flag: &str| {
            let value = word.strip_prefix(flag).map(|value| value.strip_prefix('=').unwrap_or(value))?;
            (!value.is_empty()).then(|| first.end - value.len()..first.end)
        };
        let next = || rest.first().filter(|next| !text[(*next).clone()].starts_with('-')).cloned();
        match self {
            After(flag) if word == flag => next(),
            After(flag) | Joined(flag) => joined(flag),
            Pair(flag, separator) => {
                // In `-su`, the last letter takes the argument.
                let ends_group =
                    flag.len() == 2 && word.starts_with('-') && word.ends_with(&flag[1..]) && word.len() <= 6;
                let is_other_flag = flag.len() > 2 && !word.get(flag.len()..).unwrap_or_default().starts_with('=');
                let pair = match word == flag || ends_group {
                    true => next()?,
                    false => joined(flag).filter(|_| !is_other_flag)?,
                };
                let pair = literals::unquoted(text, pair);
                Some(pair.start + text[pair.clone()].find(separator)? + 1..pair.end)
            }
            Following(subcommand, count) => operands.nth(count - 1).filter(|operand| {
                // `vault login role=ci` sets an option.
                word == subcommand && !text[operand.clone()].trim_end_matches('=').contains('=')
            }),
            Assigned => {
                let (name, value) = word.split_once('=')?;
                let is_plain = name.starts_with('-') || names::is_setting_name(name) || value.starts_with(['@', '-']);
                (!is_plain).then(|| first.end - value.len()..first.end)
            }
            Last(letter) => operands.next_back().filter(|_| word.starts_with('-') && word.contains(letter)),
        }
    }
}
