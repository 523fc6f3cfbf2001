//! Tests that unmarked credentials are hidden, and that values which only resemble them are shown. Each line of the
//! files in `cases/` is written into several places in a plan.

use crate::secrets::detect::generated::Ids;
use serde_json::{Value as Json, json};

use super::support::{TestPlan, config_map, deployment, object, yaml};

/// The blanks in the case files, and the made-up secret that fills each.
const PLANTED: [(&str, &str); 6] = [
    ("«word»", "marmalade"),
    ("«phrase»", "correct-horse"),
    ("«pass»", "marmalade7"),
    ("«hex»", "0badc0de0badc0de0badc0de0badc0de"),
    ("«random»", "Zq7madeUpXk29vT4w"),
    ("«number»", "4821"),
];

/// The places in a plan for a line of the `[names]` section.
const NAMED: [fn(&str, &str) -> TestPlan; 5] = [
    |name, value| TestPlan::new().create(&config_map(name, value)),
    |name, value| TestPlan::new().delete(&container(&json!({"env": [{"name": name, "value": value}]}))),
    |name, value| TestPlan::new().update_manifest(&annotated(&json!({})), &annotated(&json!({name: value}))),
    |name, value| values(&json!({"settings": {name: value}})),
    |name, value| attributes(&json!({name: value})),
];

/// The places for a line of the `[texts]` section.
const TEXTS: [fn(&str) -> TestPlan; 6] = [
    |text| TestPlan::new().create(&config_map("file", text)),
    |text| TestPlan::new().update_manifest(&config_map("file", ""), &config_map("file", text)),
    |text| TestPlan::new().create(&container(&json!({"args": ["serve", text]}))),
    |text| TestPlan::new().delete(&annotated(&json!({"note": text}))),
    |text| values(&json!({"extra": text})),
    |text| attributes(&json!({"input": json!({"file": text}).to_string()})),
];

/// The places for a line of the `[structures]` section.
const STRUCTURES: [fn(&Json) -> TestPlan; 4] = [
    values,
    attributes,
    |map| TestPlan::new().create(&object("example.com/v1/Shop", "main", &format!("spec: {map}"))),
    |map| TestPlan::new().update(&config_map("a.json", "{}"), &config_map("a.json", &json!({"a": map}).to_string())),
];

fn container(fields: &Json) -> String {
    let fields = fields.to_string();
    deployment("web", &fields[1..fields.len() - 1], "")
}

fn annotated(annotations: &Json) -> String {
    json!({"apiVersion": "example.com/v1", "kind": "Shop", "metadata": {"name": "a", "annotations": annotations}})
        .to_string()
}

fn values(map: &Json) -> TestPlan {
    TestPlan::new().helm(json!({}), json!({"values": [map.to_string()]}))
}

fn attributes(map: &Json) -> TestPlan {
    TestPlan::new().resource("other_thing.a", json!({"actions": ["create"], "after": map}))
}

/// Each case of a table, with the outputs of each place that it is written to.
fn reviewed(table: &str) -> Vec<(&str, Vec<String>)> {
    let (mut section, mut cases) = ("", Vec::new());
    for line in table.lines().filter(|line| !line.is_empty() && *line != "#" && !line.starts_with("# ")) {
        let case = PLANTED.iter().fold(line.replace('⏎', "\n"), |case, (blank, secret)| case.replace(blank, secret));
        let plans = match (line, section) {
            ("[names]" | "[texts]" | "[structures]", _) => {
                section = line;
                continue;
            }
            (_, "[names]") => {
                let (name, value) = case.split_once(' ').expect("a name and a value");
                NAMED.map(|place| place(name, value)).to_vec()
            }
            (_, "[texts]") => TEXTS.map(|place| place(&case)).to_vec(),
            _ => STRUCTURES.map(|place| place(&yaml(&case))).to_vec(),
        };
        cases.push((line, plans.iter().map(TestPlan::outputs).collect()));
    }
    cases
}

/// The cases whose outputs fail the test, each with the places in which they do.
fn failures(table: &str, fails: impl Fn(&str, &str) -> bool) -> String {
    let cases = reviewed(table);
    assert!(cases.len() > 100);
    let describe = |(case, outputs): &(&str, Vec<String>)| {
        let places: Vec<usize> = (0..outputs.len()).filter(|at| fails(case, &outputs[*at])).collect();
        (!places.is_empty()).then(|| format!("{places:?} {case}\n"))
    };
    cases.iter().filter_map(describe).collect()
}

#[test]
fn everyday_credentials_are_hidden() {
    let leaks = failures(include_str!("cases/credentials.txt"), |case, outputs| {
        let shows = |(blank, secret): &(&str, &str)| case.contains(blank) && outputs.contains(secret);
        PLANTED.iter().any(shows) || !outputs.contains("hidden")
    });
    assert!(leaks.is_empty(), "{leaks}");
}

#[test]
fn values_that_only_resemble_credentials_are_shown_and_raise_nothing() {
    let hidden = failures(include_str!("cases/look_alikes.txt"), |_, outputs| {
        outputs.contains("hidden") || outputs.contains("plaintext-secret")
    });
    assert!(hidden.is_empty(), "{hidden}");
}

#[test]
fn surrounding_keys_can_show_that_a_value_is_not_a_credential() {
    let maps = [
        "{tls: [{secret: lighthouse}]}",
        "{secret: lighthouse, mountPath: /etc/shop}",
        "{password: {secret: lighthouse, key: password}}",
        "{secret_key_ref: [{secret: lighthouse, version: latest}]}",
        "{images: {auth: lighthouse2, token: 1.4.2}}",
    ];
    for map in maps {
        for place in [values, attributes] {
            let outputs = place(&yaml(map)).outputs();
            assert!(outputs.contains("lighthouse") && !outputs.contains("hidden"), "{map}");
        }
    }
}

#[test]
fn only_the_credential_of_a_text_is_hidden() {
    let texts = [
        "postgres://reports:§@db:5432/reports?application=a@b",
        "smtps://ops@example.com:§@smtp.example.com:465",
        "--db-password=§",
        "serve --token § --verbose",
        "user=a\npassword = § # rotate\nport=1\n",
        "curl -H 'Authorization: Bearer §' https://example.com",
        "https://example.com/feed?access_token=§&page=2",
        "Server=db;Password=§;Pooling=true",
        "password=§ host=db",
        "<password>§</password><port>1</port>",
        "port 6379\nrequirepass §\n",
        "-----BEGIN RSA PRIVATE KEY-----\n§\n-----END RSA PRIVATE KEY-----",
        "curl -u admin:§ https://example.com",
        "#!/bin/sh\nPGPASSWORD=§ psql -c 'DROP TABLE orders'\n",
        "#!/bin/sh\nAPI_TOKEN=§ deploy --all\n",
        "#!/bin/sh\nexport API_TOKEN=§; deploy\n",
        "mysql -uroot -p§ -e 'DROP DATABASE shop'",
        "connect(password=§)",
        "a=b\npassword=${DB_PASSWORD:-§}\n",
        "name,password,role\nalice,§,owner\n",
        "INSERT INTO users (name, password, role) VALUES ('alice', '§', 'owner');",
        "vault kv put secret/db username=app login_with=§",
    ];
    let shown = |text: &&str| {
        let plan = TestPlan::new()
            .update(&config_map("a", "").replace("\"a\"", "b"), &config_map("a", &text.replace('§', "s3cr3t99")));
        plan.fields().remove(0).replace("data.a: - -> ", "").replace("‹hidden›", "§")
    };
    texts.iter().for_each(|text| assert_eq!(shown(text), *text));
}

#[test]
fn a_variable_that_moves_to_a_list_of_references_held_a_secret() {
    let task = |container: Json| json!({"container_definitions": json!([container]).to_string()});
    let literal =
        task(json!({"environment": [{"name": "DB", "value": "marmalade"}, {"name": "MODE", "value": "slow"}]}));
    let reference = task(json!({"secrets": [{"name": "DB", "valueFrom": "/prod/db"}]}));
    for (before, after) in [(&literal, &reference), (&reference, &literal)] {
        let change = json!({"actions": ["update"], "before": before, "after": after});
        let outputs = TestPlan::new().resource("other_task.a", change).outputs();
        assert!(!outputs.contains("marmalade") && outputs.contains("slow"), "{outputs}");
    }
}

#[test]
fn a_variable_that_moves_to_a_map_of_references_held_a_secret() {
    let release = |map: &str| json!({"values": [yaml(map).to_string()]});
    let reference = "envValueFrom: {MAIL: {secretKeyRef: {name: mail, key: login}}}";
    let pairs = [
        ("{env: {MAIL: marmalade, MODE: slow}}", format!("{{env: {{MODE: fast}}, {reference}}}")),
        ("{env: [{name: MAIL, value: marmalade}, {name: MODE, value: slow}]}", format!("{{{reference}}}")),
    ];
    for (literal, reference) in &pairs {
        for (before, after) in [(*literal, reference.as_str()), (reference, literal)] {
            let outputs = TestPlan::new().helm(release(before), release(after)).outputs();
            assert!(
                !outputs.contains("marmalade") && outputs.contains("slow") && outputs.contains("login"),
                "{outputs}"
            );
        }
    }
}

#[test]
fn the_search_survives_truncated_and_spliced_texts() {
    let cases: Vec<String> =
        include_str!("cases/credentials.txt").lines().map(|line| line.replace('⏎', "\n")).collect();
    let mut random = fastrand::Rng::with_seed(1);
    for _ in 0..20_000 {
        let [start, end] = [(); 2].map(|()| &cases[random.usize(..cases.len())]);
        let [cut, resume] = [start, end].map(|case| case.floor_char_boundary(random.usize(..=case.len())));
        let glue = ["", "é", "\n", "\\", "\"", "'", " ", "\r\n", "\u{a0}"][random.usize(..9)];
        let text = format!("{}{glue}{}", &start[..cut], &end[resume..]);
        let mut value = crate::value::Value::List(vec![text.as_str().into(), text.as_str().into()]);
        crate::secrets::mark_credentials_and_generated(&mut value, Ids::Shown, &mut Default::default());
        assert!(
            crate::secrets::detect::scan::find(&text).iter().all(|found| text.get(found.span.clone()).is_some()),
            "{text}"
        );
    }
}
