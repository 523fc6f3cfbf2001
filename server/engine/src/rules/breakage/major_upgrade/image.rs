//! Finds an image whose tag crosses a major version. Tags that are build numbers, dates or commits are ignored.

use crate::diff::Edit;
use crate::predict::PredictedChange;
use crate::report::{Route, Severity, code};
use crate::rules::RawFinding;
use crate::value::Value;

/// Images whose tags are often just the major version, and whose data needs a migration between major versions.
const DATA_STORES: [&str; 11] = [
    "cassandra",
    "mariadb",
    "mongo",
    "mongodb",
    "mysql",
    "postgis",
    "postgres",
    "postgresql",
    "rabbitmq",
    "redis",
    "valkey",
];
/// A tag whose first number is at least this is a year or a date.
const YEARS_FROM: u64 = 1000;

pub fn version_jump(change: &PredictedChange, edit: &Edit) -> Option<RawFinding> {
    let (before, after) = edit.before.as_ref().zip(edit.after.as_ref())?;
    let texts = [before, after].map(|side| side.scalar_text().filter(|_| !side.is_sensitive()));
    let [Some(old), Some(new)] = texts.each_ref().map(Option::as_deref) else { return None };
    let mut fields = edit.path.fields().rev();
    let (name, old_tag, new_tag) = match (change.route, fields.next()?, fields.next()) {
        (Route::Other, ..) => return None,
        // With a rendered manifest, the finding is raised on the release's object instead.
        (Route::HelmRelease, ..) if !change.lacks_manifest => return None,
        (_, "image" | "imageName", _) => {
            let ((old_name, old_tag), (new_name, new_tag)) = name_and_tag(old).zip(name_and_tag(new))?;
            (
                Some(new_name).filter(|_| {
                    [old_name, new_name].iter().all(|it| it.starts_with("postgres") && DATA_STORES.contains(it))
                        || old_name == new_name
                })?,
                old_tag,
                new_tag,
            )
        }
        (_, "tag", Some("image")) => (image_name_in_values(change, edit)?, old, new),
        _ => return None,
    };
    let versions =
        [major(name, old_tag).zip(major(name, new_tag)), postgres_major(old_tag).zip(postgres_major(new_tag))];
    let (from, to) = versions.into_iter().flatten().find(|(from, to)| from != to)?;
    let why = if to > from {
        "A new major version usually has breaking changes."
    } else {
        "The older version may be unable to read data that the newer version has stored."
    };
    let message = format!(
        "An image of {} crosses a major version, from {} to {}. {why}",
        change.label(),
        code(before),
        code(after)
    );
    let remedy = "Read the upgrade notes of every version in between.";
    Some(RawFinding::new(change, message, remedy).severity(Severity::Warning).at(edit.path.clone()))
}

/// The name excludes the registry and the path, which may change while the image stays the same.
fn name_and_tag(image: &str) -> Option<(&str, &str)> {
    image.split('@').next()?.rsplit('/').next()?.split_once(':')
}

/// The name of the image whose `tag` a chart's values set; empty where it is the chart's default.
fn image_name_in_values<'a>(change: &'a PredictedChange, edit: &Edit) -> Option<&'a str> {
    let image = crate::report::Path(edit.path.0[..edit.path.0.len() - 1].to_vec());
    let name = |side: &'a Value| {
        let repository = crate::value::find(side, &image).and_then(|image| image.get("repository").as_str());
        repository.or(side.get("chart").as_str()).and_then(|path| path.rsplit('/').next()).unwrap_or_default()
    };
    Some(name(change.after())).filter(|new| *new == name(change.before()))
}

fn major(name: &str, tag: &str) -> Option<u64> {
    let mut numbers = tag.strip_prefix('v').unwrap_or(tag).split(['-', '_', '+']).next()?.split('.');
    let major = numbers.next()?.parse().ok().filter(|major| *major < YEARS_FROM)?;
    let is_version = numbers.next().map_or(DATA_STORES.contains(&name), |minor| minor.parse::<u64>().is_ok());
    is_version.then_some(major)
}

/// An extension's image has PostgreSQL's version in a part of its tag, as in `2.14.2-pg16`.
fn postgres_major(tag: &str) -> Option<u64> {
    tag.split('-').find_map(|part| part.strip_prefix("pg")?.split('.').next()?.parse().ok())
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use crate::report::Severity::Warning;
    use crate::tests::support::{TestPlan, deployment};

    const RULE: &str = "major-upgrade";

    fn image(from: &str, to: &str) -> TestPlan {
        let [before, after] = [from, to].map(|image| deployment("web", "", "").replace("web:1", image));
        TestPlan::new().update(&before, &after)
    }

    #[test]
    fn a_version_in_a_tag_counts() {
        image("example.com:5000/operator:v2.14.5", "example.org/operator:v3.1.0@sha256:ab").fires(
            RULE,
            Warning,
            "major version",
        );
        image("postgres:15-alpine", "postgres:16-alpine").fires(RULE, Warning, "from `postgres:15-alpine`");
        for (from, to) in [
            ("postgis/postgis:15-3.4", "postgis/postgis:16-3.4"),
            ("timescaledb:2.14.2-pg15", "timescaledb:2.14.2-pg16"),
            ("postgres:15.4", "bitnami/postgresql:16.1.0"),
        ] {
            image(from, to).fires(RULE, Warning, "major version");
        }
        image("web:2.0", "web:1.9").fires(RULE, Warning, "older version");
        let tag = |tag: &str| json!({"set": [{"name": "image.tag", "value": tag}]});
        TestPlan::new().helm(tag("1.9.0"), tag("2.0.0")).fires(RULE, Warning, "major version");
    }

    #[test]
    fn builds_dates_commits_rollbacks_and_other_images_do_not() {
        let pairs =
            [("41", "42"), ("2025.12.1", "2026.1.0"), ("1e3f.a", "2e3f.a"), ("1.5.0", "1.4.0"), ("0.4.0", "0.5.0")];
        for (from, to) in pairs {
            image(&format!("web:{from}"), &format!("web:{to}")).quiet(RULE);
        }
        image("web:1.0", "shop:2.0").quiet(RULE);
    }
}
