//! Finds credentials that have a known format, such as a vendor's token prefix, a private key or a connection string.
//! To recognise another format, add a row to `FORMATS`.

use std::sync::{LazyLock, OnceLock};

use aho_corasick::AhoCorasick;
use regex::bytes::Regex;

use super::Found;
use crate::secrets::detect::names::Likelihood::{self, Certain, IfRandom, Plausible, Possible, Probable, Remote};
use crate::secrets::detect::spelling;
use crate::secrets::pattern;

/// A regular expression. The secret is the last group that matched, or the whole match if there is no group.
struct Format {
    /// Substrings, separated by `|`. The pattern is compiled and tried only when a text contains one of them, in any
    /// case.
    triggers: &'static str,
    pattern: &'static str,
    likelihood: Likelihood,
}

const fn format(likelihood: Likelihood, triggers: &'static str, pattern: &'static str) -> Format {
    Format { triggers, pattern, likelihood }
}

const FORMATS: &[Format] = &[
    // Private keys.
    format(Certain, "private key", r"-----BEGIN [A-Z0-9 ]*PRIVATE KEY[A-Z ]*-----\s*((?s:.)*?)\s*(?:-----END |\z)"),
    format(Certain, "static key", r"-----BEGIN OpenVPN Static key V1-----\s*((?s:.)*?)\s*(?:-----END |\z)"),
    format(Certain, "private-lines", r"Private-Lines: \d+\s+((?s:.)*?)\s*(?:Private-MAC|\z)"),
    // Tokens whose prefix nothing else has.
    format(Certain, "ghp_|gho_|ghu_|ghs_|ghr_|github_pat_", r"\b(?:gh[pousr]_|github_pat_)\w{15}\w+"),
    format(
        Certain,
        "glpat-|glrt-|gldt-|glptt-|glcbt-|glft-|glffct-|glimt-|gloas-|glsoat-|glagent-|gr1348941",
        r"\b(?:gl(?:pat|rt|dt|ptt|cbt|ft|ffct|imt|oas|soat|agent)-|GR1348941)[\w.-]{15}[\w.-]+",
    ),
    format(Certain, "xox|xapp-", r"\b(?:xox[abeoprs]|xapp)-\d[\w-]{9}[\w-]+"),
    format(Certain, "k_live_|k_test_|k_prod_|whsec_", r"\b(?:[sr]k_(?:live|test|prod)_|whsec_)[\w-]{10}[\w-]+"),
    format(Certain, "aiza|gocspx-|age-secret-key-", r"\b(?:AIza|GOCSPX-|AGE-SECRET-KEY-)[\w-]{10}[\w-]+"),
    format(Certain, "akia|asia|abia|ltai", r"\b(?:(?:AKIA|ASIA|ABIA)[A-Z0-9]{16}|LTAI[A-Za-z0-9]{20})\b"),
    format(Certain, "eyj", r"\beyJ[\w-]+\.(?:eyJ[\w-]+\.[\w-]*|[\w-]*\.[\w-]+\.[\w-]+\.[\w-]+)"),
    format(
        Certain,
        "dckr_pat_|_v1_|shpat_|shpss_|shpca_|shppa_|glsa_|glc_|sntry|pscale_|lin_api_|rubygems_|xkeysib-|tskey-|ops_eyj",
        r"\b(?:dckr_pat_|do[opr]_v1_|shp(?:at|ss|ca|pa)_|glsa_|glc_|sntry[su]_|pscale_(?:tkn|pw|oauth)_|lin_api_|rubygems_|xkeysib-|tskey-|ops_eyJ)[\w+/=.-]{19}[\w+/=.-]+",
    ),
    format(
        Certain,
        "dapi|pul-|sgp_|pmak-|nrak-|nrii-|api-",
        r"\b(?:dapi[0-9a-f]{32}|(?:pul-|sgp_)[0-9a-f_]{40}\w*|PMAK-[0-9a-f-]{59}|(?:NRAK|NRII|API)-[A-Z0-9]{26}\w*)\b",
    ),
    format(Certain, ".atlasv1.|dt0c01.|dp.pt.|dp.st.", r"\b(?:\w+\.atlasv1\.|dt0c01\.|dp\.[ps]t\.)[\w.=-]{30}[\w.=-]+"),
    format(Certain, "q~|sha256~", r"[\w~.]{3}\dQ~[\w~.-]{31}[\w~.-]*|\bsha256~[\w-]{43}"),
    format(Certain, ":aa", r"(?:\b|bot)(\d{8,10}:AA[\w-]{33})"),
    format(Certain, "::server:|::node:", r"\bK10[0-9a-f]+::\w+:(\w+)"),
    // Tokens whose prefix can also begin a name.
    format(
        IfRandom,
        "npm_|pypi-|hf_|sk-|key-",
        r"\b(?:npm_|pypi-|hf_|sk-|key-)(?:proj-|ant-|svcacct-)?[\w-]{23}[\w-]+",
    ),
    format(IfRandom, "hvs.|hvb.|hvr.|ya29.|sg.", r"\b(?:hv[sbr]|ya29|SG)\.[\w.-]{19}[\w.-]+"),
    // Hashes of passwords. The helm provider also writes a hash in place of a sensitive value.
    format(
        Certain,
        "$2a$|$2b$|$2y$|$apr1$|$argon2|$1$|$5$|$6$|$y$|$pbkdf2",
        r"\$(?:2[aby]|apr1|argon2i?d?|pbkdf2[\w-]*|[156y])\$[\w./$=,+]{16}[\w./$=,+]*",
    ),
    format(Certain, "sha}|scram-sha-256$", r"(?:\{S?SHA\}|SCRAM-SHA-256\$)[\w+/=$:]{16}[\w+/=$:]*"),
    format(Certain, "(sensitive value ", r"\(sensitive value [0-9a-f]+\)"),
    // URLs that are a credential themselves.
    format(Certain, "hooks.slack.com|hooks.zapier.com", r#"hooks\.(?:slack|zapier)\.com/[a-z]+/([^\s"']+)"#),
    format(Certain, "/api/webhooks/", r#"discord(?:app)?\.com/api/webhooks/([^\s"']+)"#),
    format(Certain, "office.com/", r#"(?:webhook\.office\.com|outlook\.office\.com/webhook)/([^\s"']+)"#),
    format(
        IfRandom,
        "hook|hc-ping.com|nosnch.in|/integration/",
        r"(?:/(?:web)?hooks?|hc-ping\.com|nosnch\.in|pagerduty\.com/integration)/([\w-]+)",
    ),
    // Connection strings that are not URLs.
    format(Certain, "@tcp(|@unix(", r#"\b\w+:([^\s"']+)@(?:tcp|unix)\("#),
    format(
        Certain,
        "jdbc:oracle:|sqlplus|expdp|impdp",
        r#"(?:jdbc:oracle:\w+:|\b(?:sqlplus|expdp|impdp)(?: -\w+)* +)[\w$#{}]+/"?([^\s"']+)"?@"#,
    ),
    format(Certain, "@", r#"(?:^|[\s="'])[\w.-]+:([^\s"'/@:]+)@[A-Za-z][\w.-]*(?::\d{2,5}(?:[/?,\s"']|$)|/\w)"#),
    format(Certain, ":5432:|:6432:|:*:", r#"(?m)(?:^|")[\w.*-]+:(?:[56]432|\*):[\w*-]+:[\w*@.-]+:([^\s"]+)"#),
    format(Plausible, "@", r#"(?:^|[\s="'])[\w.-]+:([^\s"'/@:]+)@[A-Za-z][\w-]*(?:[\s"']|$)"#),
    format(Remote, "@", r#"(?:^|[\s="'])[\w.-]+:([^\s"'/@:]+)@[A-Za-z]"#),
    format(Remote, "@", r#"(?:^|[\s="'])\w+/([^\s"'/@]+)@[A-Za-z.-]+(?:[\s/"']|:\d{2,5}\b|$)"#),
    format(Probable, "nats://|redis://|rediss://", r#"\b(?:nats|rediss?)://([^\s"'/@:]{8}[^\s"'/@:]*)@"#),
    format(Certain, "@//|:1521", r#"\b\w+/([^\s"'/@]+)@(?://|[\w.-]+:1521)"#),
    format(Certain, "]:587 |]:465 |]:25 ", r#"\[[\w.-]+\]:\d+ +[\w.@-]+:([^\s"]*[A-Za-z][^\s"]*)"#),
    format(IfRandom, "?code=|&code=", r"[?&]code=([\w%=-]+)"),
    format(Certain, "sig=", r"[?&;]sig=([\w%+/=-]+)"),
    format(Plausible, "?key=|&key=|?auth=|&auth=", r"[?&](?:key|auth)=([\w%=-]+)"),
    // Headers.
    format(Possible, "bearer |basic ", r"\b(?:[Bb]earer|Basic) +([\w.~+/=-]{8}[\w.~+/=-]*)"),
    // SQL.
    format(
        Certain,
        "identified ",
        r#"(?i)\bidentified\s+(?:(?:with|via)\s+\S+\s+)?(?:by|as|using)\s+(?:password\s*\(?)?\\?(?:'([^'\n]+)'|"([^"\n\\]+)\\?")"#,
    ),
    format(Certain, "identified by", r#"(?i:\buser\s+\S+\s+identified by) +([\w$#!-]+)(?:[;\n]|$| [A-Za-z]{4})"#),
    format(Certain, "password for", r"(?i)\bset password for \S+ *= *(?:password\()?'([^'\n]+)'"),
    // Servers' own configuration files.
    format(Certain, "auth-pass", r"\bsentinel +auth-pass +\S+ +(\S+)"),
    format(Certain, " >", r"(?m)(?:^[ \t]*user|(?i:acl setuser)) +\S+ +(?:\S+ +)*?>([^\s>]\S*)"),
    format(Certain, "stats auth", r"\bstats auth +[^\s:]+:(\S+)"),
    format(Certain, "insecure-password", r"\binsecure-password +(\S+)"),
    format(Certain, "login ", r"\bmachine\s+\S+\s+login\s+\S+\s+password\s+(\S+)"),
    format(Certain, "community", r"(?m)^[ \t]*r[ow]community6? +(\S+)"),
    format(Certain, " secret ", r"(?m)^(?:enable|username \S+(?: privilege \d+)?) secret (?:\d )?(\S+)\r?$"),
    format(Certain, "password&gt;", r"(?i)&lt;[\w:]*password&gt;([^\n]*?)&lt;/"),
    format(Certain, "loginmodule", r#"\buser_\w+ *= *\\?"([^"\\]+)"#),
    // A user name and a password as the arguments of a call.
    format(
        Certain,
        "auth|login(|credential(",
        r#"(?i:auth|login|credentials?)\s*(?:=\s*)?\(\s*["'][\w.@-]+["']\s*,\s*["']([^"'\n]+)["']\s*(?:,\s*["'][\w.-]+["']\s*)?\)"#,
    ),
    format(Plausible, "auth(", r#"[.:]auth\(["']([^"'\n]+)["']\)"#),
    format(Certain, "convertto-securestring", r#"(?i)ConvertTo-SecureString +(?:-\w+ +)*["']([^"'\n]+)["']"#),
    format(Certain, "getconnection(", r#"getConnection\([^,()\n]+,[^,()\n]+,\s*"([^"\n]+)"\s*\)"#),
    format(Certain, "new pdo(|mysqli", r#"\b(?:PDO|mysqli|mysqli_connect)\([^,()\n]+,[^,()\n]+,\s*["']([^"'\n]+)["']"#),
    format(Certain, "crypt(", r"\bcrypt\('([^'\n]+)'"),
    format(Certain, "createuser ", r#"\bcreateUser +\S+ +(?:MD5|SHA[\d-]*) +"?([^\s"]+)"#),
    // Commands that read a password from a pipe.
    format(Certain, "chpasswd", r#"\becho +(?:-\w +)?["']?[\w.$-]+:([^\s"']+)["']? *\| *(?:sudo +)?chpasswd"#),
    format(
        Certain,
        "-stdin|sudo -s|kinit|-keystore add",
        r#"\b(?:echo|printf) +(?:-\w +|["']?%s(?:\\n)?["']? +)?["']?([^\s"'%]+)["']? *\|(?:[^\n|]*-(?:stdin|keystore add)| *sudo -S| *kinit)\b"#,
    ),
    format(Certain, "<<<", r#"-stdin\b[^\n|<]*<<< *["']?([^\s"']+)"#),
    // Commands that write a credential to a file with a name such as `password.txt`.
    format(
        Certain,
        "echo |printf ",
        r#"\b(?:echo|printf) +(?:-\w +|["']?%s(?:\\n)?["']? +)?["']?([^\s"'%]+)["']? *>>? *["']?[\w/.$-]*(?i:[/_.-]pass|passwd|password|secret|token|api[_-]?key)(?:\.txt)?(?:[\s"';]|$)"#,
    ),
    format(
        Certain,
        "<<",
        r#"> *[\w/.$-]*(?i:[/_.-]pass|passwd|password|secret|token)(?:\.txt)? *<<-?["']?\w+["']?\n\s*(\S+)\n"#,
    ),
    format(Possible, "base64", r#"\b(?:echo|printf) +(?:-\w +)?["']?([^\s"'%]+)["']? *\| *base64"#),
    // The usual flags of programs that `commands` does not know.
    format(Plausible, "-u |--user", r#"(?:^|\s)(?:-u|--user)[ =]["']?[\w.@-]+:([^\s"']+)"#),
    format(Plausible, "-p ", r#"(?:^|\s)-p ["']?([^\s"']+)["']? -u "#),
    format(Plausible, "-p ", r#"(?:^|\s)(?:-[uU]|--user(?:name)?)[ =]\S+ (?:\S+ ){0,4}?-[pP] ["']?([^\s"']+)"#),
    format(Remote, "-p ", r#"(?:^|\s)-[pP] ["']?([^\s"']+)"#),
];

/// The triggers of all formats, and the index of the format that each trigger belongs to.
static TRIGGERS: LazyLock<(AhoCorasick, Vec<usize>)> = LazyLock::new(|| {
    let triggers_of =
        |(at, format): (usize, &'static Format)| format.triggers.split('|').map(move |trigger| (trigger, at));
    let (triggers, owners): (Vec<_>, _) = FORMATS.iter().enumerate().flat_map(triggers_of).unzip();
    (
        AhoCorasick::builder().ascii_case_insensitive(true).build(triggers).expect("the triggers are few and short"),
        owners,
    )
});

static COMPILED: [OnceLock<Regex>; FORMATS.len()] = [const { OnceLock::new() }; FORMATS.len()];

pub fn find(text: &str, found: &mut Vec<Found>) {
    let (triggers, owners) = &*TRIGGERS;
    let mut is_tried = [false; FORMATS.len()];
    for at in triggers.find_overlapping_iter(text).map(|trigger| owners[trigger.pattern()]) {
        if std::mem::replace(&mut is_tried[at], true) {
            continue;
        }
        let format = &FORMATS[at];
        for captures in COMPILED[at].get_or_init(|| pattern(format.pattern)).captures_iter(text.as_bytes()) {
            let secret = captures.iter().flatten().last();
            if let Some(mut secret) =
                secret.and_then(|secret| Found::if_credential(text, secret.range(), format.likelihood))
            {
                // A weak format and a random value together leave no doubt.
                let value = &text[secret.span.clone()];
                secret.is_certain |= matches!(format.likelihood, IfRandom | Possible | Plausible)
                    && spelling::random_parts(value).next().is_some();
                found.push(secret);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn every_pattern_compiles() {
        assert!(super::FORMATS.iter().all(|format| !super::pattern(format.pattern).is_match(b"")));
    }
}
