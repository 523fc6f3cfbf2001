//! The answers are what the OpenAPI document says they are.

use kubeplan_testkit::{Sendable, TestServer, scenario, scenario_names};
use reqwest::Method;
use serde_json::{Map, Value, json};

use super::{PULL, REPO, list, post, read, token};
use crate::fixture::{DANGEROUS, REPOSITORY, assert_has};

struct Document(Value);

impl Document {
    async fn of(server: &TestServer) -> Self {
        Document(read(&server.anonymous(), "/api/v1/openapi.json").await)
    }

    fn operations(&self) -> impl Iterator<Item = (Method, &str, &Value)> {
        self.0["paths"].as_object().unwrap().iter().flat_map(|(path, operations)| {
            let operations = operations.as_object().unwrap().iter();
            operations.map(|(method, operation)| (method.to_uppercase().parse().unwrap(), path.as_str(), operation))
        })
    }

    fn resolve<'a>(&'a self, schema: &'a Value) -> &'a Value {
        schema["$ref"].as_str().map_or(schema, |to| self.0.pointer(&to[1..]).unwrap_or_else(|| panic!("no {to}")))
    }

    /// Stricter than JSON Schema: a field that is not documented is a mismatch too.
    fn check(&self, schema: &Value, value: &Value, at: &str) -> Result<(), String> {
        let schema = self.resolve(schema);
        let all = |keyword: &str| schema[keyword].as_array().into_iter().flatten();
        if schema.get("oneOf").is_some() {
            let outcomes: Vec<_> = all("oneOf").map(|one| self.check(one, value, at)).collect();
            return outcomes.iter().any(Result::is_ok).then_some(()).ok_or(format!("{outcomes:?}"));
        }
        let is_of_type = |name: &Value| match name.as_str().unwrap_or_default() {
            "null" => value.is_null(),
            "boolean" => value.is_boolean(),
            "integer" => value.is_i64(),
            "string" => value.is_string(),
            "array" => value.is_array(),
            "object" => value.is_object(),
            _ => false,
        };
        if schema.get("type").is_some_and(|name| !is_of_type(name) && !all("type").any(is_of_type))
            || schema.get("enum").is_some() && !all("enum").any(|allowed| allowed == value)
        {
            return Err(format!("{at} is {value}, and not {schema}"));
        }
        match value {
            Value::Array(items) => items.iter().try_for_each(|item| self.check(&schema["items"], item, at)),
            Value::Object(fields) => self.check_fields(schema, fields, at),
            _ => Ok(()),
        }
    }

    fn parts<'a>(&'a self, schema: &'a Value) -> Vec<&'a Value> {
        let schema = self.resolve(schema);
        schema["allOf"].as_array().map_or(vec![schema], |all| all.iter().flat_map(|one| self.parts(one)).collect())
    }

    fn check_fields(&self, schema: &Value, fields: &Map<String, Value>, at: &str) -> Result<(), String> {
        let parts = self.parts(schema);
        let mut required = parts.iter().filter_map(|part| part["required"].as_array()).flatten();
        if let Some(missing) = required.find(|name| !fields.contains_key(name.as_str().unwrap())) {
            return Err(format!("{at} lacks {missing}"));
        }
        let is_free = parts.iter().all(|part| part.get("properties").is_none());
        fields.iter().try_for_each(|(name, value)| {
            let documented = parts.iter().find_map(|part| part["properties"].get(name));
            let schema = documented.or(is_free.then(|| &schema["additionalProperties"]));
            self.check(schema.ok_or(format!("{at}.{name} is not documented"))?, value, &format!("{at}.{name}"))
        })
    }
}

/// Fills a server so that no list is empty, and returns what fills in a path's parameters.
async fn populate(server: &TestServer) -> impl Fn(&str) -> String + use<> {
    server.upload(REPOSITORY, "pull=1&commit=0000000", scenario("routine-release")).await.expect(201);
    let id = server.upload(REPOSITORY, PULL, scenario(DANGEROUS)).await.expect(201).field("id");
    for elsewhere in ["pull=2&commit=def5678", "branch=main&commit=def5678"] {
        server.upload(REPOSITORY, elsewhere, scenario(DANGEROUS)).await.expect(201);
    }
    token(server, &["read"]).await;
    let finding = list(server, &format!("/api/v1/plans/{id}/findings")).await.remove(0);
    let accepted = json!({"finding_id": finding["id"], "reason": "planned"});
    post(server, &format!("{REPO}/pulls/1/acknowledgements"), accepted).await.expect(201);
    // A merged pull request, with its approval, a verification and an apply.
    let merge = "pull=3&commit=abc3333";
    server.upload(REPOSITORY, merge, scenario("routine-release")).await.expect(201);
    let resource = json!({"address": "kubernetes_deployment_v1.storefront", "actions": ["update"], "status": "failed", "errors": ["no"]});
    let apply = json!({"format_version": 1, "succeeded": false, "resources": [resource]});
    for (route, body) in [("verifications", json!({"undecided": [{"message": "Why."}]})), ("applies", apply)] {
        post(server, &format!("{REPO}/{route}?{merge}&branch=main"), body).await.expect(201);
    }
    move |path| {
        let path = match path.rsplit('/').next().unwrap() {
            "approval" | "applies" if path.contains("{number}") => path.replace("{number}", "3"),
            "approved-plans" | "verifications" | "applies" | "reports" => format!("{path}?{merge}"),
            _ => path.to_owned(),
        };
        let of_finding = |field: &str| finding[field].as_str().unwrap();
        let values = [
            ("{owner}/{repo}", REPOSITORY),
            ("{number}", "1"),
            ("{sha}", "abc1234"),
            ("{id}", &id),
            ("{token_id}", &id),
            ("{change_id}", of_finding("change")),
            ("{finding_id}", of_finding("id")),
            ("{rule}", of_finding("rule")),
        ];
        values.iter().fold(format!("/api/v1{path}"), |path, (name, value)| path.replace(name, value))
    }
}

#[tokio::test]
async fn every_reading_operation_answers_as_documented() {
    let server = TestServer::start().await;
    let (document, fill) = (Document::of(&server).await, populate(&server).await);
    for (_, path, operation) in document.operations().filter(|(method, ..)| method == Method::GET) {
        let answer = server.get(&fill(path)).await.expect(200);
        let media_type = answer.header("content-type").split(';').next().unwrap();
        let content = operation["responses"]["200"]["content"].get(media_type).expect(path);
        if media_type == "application/json" {
            document.check(&content["schema"], &answer.json(), path).unwrap();
            assert_ne!(answer.json()["items"], json!([]), "{path} is not put to the test");
        }
    }
}

#[tokio::test]
async fn every_operation_outside_the_reference_wants_a_token_and_hides_other_repositories() {
    let server = TestServer::start().await;
    let (document, fill) = (Document::of(&server).await, populate(&server).await);
    let other = json!({"name": "other", "repositories": ["acme/other"], "scopes": ["read", "upload"]});
    let outsider = server.with_token(&post(&server, "/api/v1/tokens", other).await.expect(201).field("secret"));
    let problem = json!({"$ref": "#/components/schemas/Problem"});
    for (method, path, _) in document.operations().filter(|(.., operation)| operation["tags"][0] != "Reference") {
        let is_upload = method == Method::POST && path.ends_with("/plans");
        let target = if is_upload { format!("{}?{PULL}", fill(path)) } else { fill(path) };
        let refusal = server.anonymous().request(method.clone(), &target).answer().await.expect_problem(401, "token");
        document.check(&problem, &refusal.json(), path).unwrap();

        let answer = outsider.request(method, &target).answer().await;
        match path {
            "/review" => {}
            "/repos" | "/pulls" => assert!(!answer.expect(200).text.contains("infra")),
            _ => assert!([403, 404].contains(&answer.status), "{path}: {answer:?}"),
        }
    }
}

#[tokio::test]
async fn the_documented_report_fits_every_recorded_plan() {
    let server = TestServer::start().await;
    let (document, report) = (Document::of(&server).await, json!({"$ref": "#/components/schemas/Report"}));
    for name in scenario_names() {
        let answer = server.post("/api/v1/review", scenario(&name)).await.expect(200);
        document.check(&report, &answer.json(), &name).expect("src/http/api/report.json describes the Report");
    }
}

#[tokio::test]
async fn free_text_in_an_address_is_documented_as_having_no_nul() {
    let server = TestServer::start().await;
    let (document, fill) = (Document::of(&server).await, populate(&server).await);
    let path = "/plans/{id}/changes";
    let parameters = document.0["paths"][path]["get"]["parameters"].as_array().unwrap();
    for name in ["namespace", "kind", "q"] {
        server.get(&format!("{}?{name}=a%00b", fill(path))).await.expect_problem(400, "NUL");
        let parameter = parameters.iter().find(|parameter| parameter["name"] == name).unwrap();
        assert_eq!(parameter["schema"]["pattern"], r"^[^\x00]*$", "{name}");
    }
}

#[tokio::test]
async fn the_dashboard_shows_every_operation() {
    let server = TestServer::start().await;
    let page = server.get("/docs/api").await.expect(200).text;
    for (_, path, operation) in Document::of(&server).await.operations() {
        assert_has(&page, &[path, operation["operationId"].as_str().unwrap()]);
    }
}

#[tokio::test]
async fn a_mistaken_request_is_told_its_mistake() {
    let server = TestServer::start().await;
    server.upload(REPOSITORY, &format!("{PULL}&stak=prod"), "{}").await.expect_problem(400, "`stack`");
    let mistakes = [
        ("/repos?limit=0", 400, "between 1 and 200"),
        ("/repos?limit=many", 400, "`limit`"),
        ("/repos?cursor=x", 400, "`next_cursor`"),
        ("/pulls?state=gone", 400, "`open`"),
        ("/plans/7", 404, "no such plan"),
        ("/nothing", 404, "no GET"),
    ];
    for (path, status, cause) in mistakes {
        server.get(&format!("/api/v1{path}")).await.expect_problem(status, cause);
    }
    server.anonymous().post("/api/v1/review?format=pdf", "{}").await.expect(401);
    assert_eq!(server.get("/api/v1/review").await.expect_problem(405, "POST").header("allow"), "POST");
}
