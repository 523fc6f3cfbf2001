//! Chooses a chart's version from those that a repository offers, by Helm's rules for version ranges.

use semver::{Version, VersionReq};

/// The index of the version that is written exactly so, or else of the newest one in the range.
pub fn choose(offered: &[String], wanted: Option<&str>, devel: bool) -> Option<usize> {
    if let Some(exact) = offered.iter().position(|version| Some(version.as_str()) == wanted) {
        return Some(exact);
    }
    let range = wanted.unwrap_or(if devel { ">0.0.0-0" } else { "*" });
    let parsed = offered.iter().enumerate().filter_map(|(index, version)| Some((parse(version)?, index)));
    parsed.filter(|(version, _)| range.split("||").any(|part| is_in(version, part))).max().map(|(_, index)| index)
}

pub fn are_same(a: &str, b: &str) -> bool {
    a.trim_start_matches('v') == b.trim_start_matches('v')
}

fn parse(text: &str) -> Option<Version> {
    let text = text.trim_start_matches('v');
    ["", ".0", ".0.0"].iter().find_map(|padding| Version::parse(&format!("{text}{padding}")).ok())
}

/// Helm's ranges differ from Cargo's: a space means "and", a bare version is exact, and `a - b` and `!=` exist.
fn is_in(version: &Version, range: &str) -> bool {
    let range = range.split_once(" - ").map_or(range.to_owned(), |(least, most)| format!(">={least} <={most}"));
    let allows_prereleases = range.contains('-');
    if !version.pre.is_empty() && !allows_prereleases {
        return false;
    }
    let mut words = range.split([' ', ',']).filter(|word| !word.is_empty());
    let mut holds = true;
    while let Some(word) = words.next() {
        let (operator, bound) =
            word.split_at(word.find(|it: char| it.is_alphanumeric() || it == '*').unwrap_or(word.len()));
        let bound = if bound.is_empty() { words.next().unwrap_or_default() } else { bound };
        let bound = bound.trim_start_matches('v').trim_end_matches(['x', 'X', '*', '.']);
        let operator = match operator {
            "" | "!=" => "=",
            "~>" => "~",
            other => other,
        };
        // Cargo lets a pre-release match only a bound of the same version, so any other is judged by its numbers.
        let plain = Version::new(version.major, version.minor, version.patch);
        let judged = if parse(bound).is_some_and(|it| Version::new(it.major, it.minor, it.patch) == plain) {
            version
        } else {
            &plain
        };
        let matches =
            bound.is_empty() || VersionReq::parse(&format!("{operator}{bound}")).is_ok_and(|it| it.matches(judged));
        holds &= matches != word.starts_with("!=");
    }
    holds
}

#[cfg(test)]
mod tests {
    #[test]
    fn ranges_choose_as_in_helm() {
        let offered = ["1.2.0", "1.10.0", "v1.2.7", "2.0.0", "2.1.0-rc.1"].map(String::from);
        let chosen = |wanted, devel| super::choose(&offered, wanted, devel).map(|index| offered[index].as_str());
        for (range, expected) in [
            ("1.2.0", "1.2.0"),
            ("1.2.7", "v1.2.7"),
            ("1.2", "v1.2.7"),
            ("1.x", "1.10.0"),
            ("1.2.*", "v1.2.7"),
            ("~> 1.2.0", "v1.2.7"),
            ("^1.2", "1.10.0"),
            (">= 1.0, < 2 != 1.10.0", "v1.2.7"),
            ("1.0 - 1.5", "v1.2.7"),
            ("<1 || 1.2.0", "1.2.0"),
            (">=2.0.0-0", "2.1.0-rc.1"),
        ] {
            assert_eq!(chosen(Some(range), false), Some(expected), "{range}");
        }
        assert_eq!(
            [chosen(None, false), chosen(None, true), chosen(Some("3"), false)],
            [Some("2.0.0"), Some("2.1.0-rc.1"), None]
        );
    }
}
