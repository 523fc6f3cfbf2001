//! The page at `/docs/api`, which shows the OpenAPI document in a readable form.

use actix_web::HttpRequest;
use askama::Template;
use serde_json::Value;

use super::context::PageContext;
use super::{Page, page};
use crate::http::api::DOCUMENT;

#[derive(Template)]
#[template(path = "api_reference.html")]
struct ReferencePage {
    context: PageContext,
    introduction: &'static str,
    groups: Vec<Group>,
    schemas: Vec<Schema>,
}

struct Group {
    name: &'static str,
    description: &'static str,
    operations: Vec<Operation>,
}

struct Operation {
    id: &'static str,
    method: String,
    path: &'static str,
    summary: &'static str,
    description: &'static str,
    parameters: Vec<Row>,
    body: Option<Type>,
    answers: Vec<Row>,
    example: String,
}

struct Schema {
    name: &'static str,
    description: &'static str,
    /// For one that has no fields.
    kind: Type,
    fields: Vec<Row>,
}

/// A parameter, an answer or a field.
struct Row {
    name: &'static str,
    is_optional: bool,
    kind: Type,
    description: &'static str,
}

/// Such as "list of", a link to `Plan`, and "or null".
#[derive(Default)]
struct Type {
    before: String,
    schema: Option<&'static str>,
    after: &'static str,
}

pub async fn show(request: HttpRequest) -> Page {
    let document: &'static Value = &DOCUMENT;
    let api = format!("{}/api/v1", crate::http::access::state(&request).public_url);
    let group = |tag: &'static Value| Group {
        name: text(&tag["name"]),
        description: text(&tag["description"]),
        operations: entries(&document["paths"])
            .flat_map(|(path, methods)| entries(methods).map(move |(method, described)| (path, method, described)))
            .filter(|(_, _, described)| described["tags"][0] == tag["name"])
            .map(|(path, method, described)| Operation::new(&api, path, method, described))
            .collect(),
    };
    let schema = |(name, schema): (&'static str, &'static Value)| Schema {
        name,
        description: text(&schema["description"]),
        kind: Type::of(schema),
        fields: fields(schema),
    };
    page(&ReferencePage {
        context: PageContext::of(&request).await?,
        introduction: text(&document["info"]["description"]),
        groups: items(&document["tags"]).map(group).collect(),
        schemas: entries(&document["components"]["schemas"]).map(schema).collect(),
    })
}

impl Operation {
    fn new(api: &str, path: &'static str, method: &str, described: &'static Value) -> Self {
        let parameter = |parameter: &'static Value| Row {
            name: text(&parameter["name"]),
            is_optional: parameter["required"] != true,
            kind: Type::of(&parameter["schema"]),
            description: text(&parameter["description"]),
        };
        let content = |message: &'static Value| {
            entries(&message["content"]).next().map(|(_, as_such)| Type::of(&as_such["schema"]))
        };
        let answer = |(name, answer): (&'static str, &'static Value)| Row {
            name,
            is_optional: false,
            kind: content(answer).unwrap_or_default(),
            description: text(&answer["description"]),
        };
        let (method, body) = (method.to_uppercase(), content(&described["requestBody"]));
        let token =
            if described.get("security").is_some() { "" } else { " -H \"Authorization: Bearer $KUBEPLAN_TOKEN\"" };
        let verb = if method == "GET" { String::new() } else { format!(" -X {method}") };
        let data = match &body {
            Some(Type { schema: Some("TerraformPlan"), .. }) => " --data-binary @plan.json",
            Some(_) => " --data-binary @body.json",
            None => "",
        };
        Operation {
            id: text(&described["operationId"]),
            example: format!("curl{verb}{token}{data} \\\n  \"{api}{}\"", example_address(path, described)),
            summary: text(&described["summary"]),
            description: text(&described["description"]),
            parameters: items(&described["parameters"]).map(parameter).collect(),
            answers: entries(&described["responses"]).map(answer).collect(),
            method,
            path,
            body,
        }
    }
}

/// The path, and the query's parameters that are required or have an example. Each value is a shell variable, because
/// curl would take `{owner}` for the word "owner", and make a repository of that name.
fn example_address(path: &str, described: &'static Value) -> String {
    let (mut address, mut separator) = (path.to_owned(), '?');
    for parameter in items(&described["parameters"]) {
        let name = text(&parameter["name"]);
        let variable = format!("${}", name.to_uppercase());
        if parameter["in"] == "path" {
            address = address.replace(&format!("{{{name}}}"), &variable);
        } else if parameter["required"] == true || parameter.get("example").is_some() {
            address += &format!("{separator}{name}={variable}");
            separator = '&';
        }
    }
    address
}

impl Type {
    fn of(schema: &'static Value) -> Self {
        let within = |words: &str, inner| {
            let inner = Type::of(inner);
            Type { before: format!("{words} {}", inner.before), ..inner }
        };
        let kinds: Vec<_> = items(&schema["type"]).chain([&schema["type"]]).filter_map(Value::as_str).collect();
        let is_nullable = kinds.contains(&"null") || items(&schema["oneOf"]).any(|choice| choice["type"] == "null");
        let own = if let Some(name) = referenced(schema) {
            Type { schema: Some(name), ..Type::default() }
        } else if let Some(choice) = items(&schema["oneOf"]).find(|choice| choice["type"] != "null") {
            Type::of(choice)
        } else if let Some(part) = items(&schema["allOf"]).next() {
            Type::of(part)
        } else if schema["properties"].get("next_cursor").is_some() {
            within("page of", &schema["properties"]["items"]["items"])
        } else if let Some(item) = schema.get("items") {
            within("list of", item)
        } else if let Some(value) = schema.get("additionalProperties").filter(|value| value.is_object()) {
            within("map of", value)
        } else {
            let named: Vec<_> = match schema.get("enum") {
                Some(values) => items(values).map(Value::to_string).collect(),
                None => kinds.iter().filter(|kind| **kind != "null").map(|kind| (*kind).to_owned()).collect(),
            };
            let format = schema["format"].as_str().filter(|format| !format.starts_with("int"));
            let words = if named.is_empty() { "any JSON".into() } else { named.join(" | ") };
            Type { before: format.map_or(words, str::to_owned), ..Type::default() }
        };
        Type { after: if is_nullable { " or null" } else { own.after }, ..own }
    }
}

/// With those of the schemas that it includes.
fn fields(schema: &'static Value) -> Vec<Row> {
    if let Some(name) = referenced(schema) {
        return fields(&DOCUMENT["components"]["schemas"][name]);
    }
    let field = |(name, field): (&'static str, &'static Value)| Row {
        name,
        is_optional: !items(&schema["required"]).any(|required| required == name),
        kind: Type::of(field),
        description: items(&field["oneOf"])
            .chain([field])
            .find_map(|own| own["description"].as_str())
            .unwrap_or_default(),
    };
    items(&schema["allOf"]).flat_map(fields).chain(entries(&schema["properties"]).map(field)).collect()
}

fn referenced(schema: &'static Value) -> Option<&'static str> {
    schema["$ref"].as_str()?.rsplit('/').next()
}

fn text(value: &'static Value) -> &'static str {
    value.as_str().unwrap_or_default()
}

fn items(list: &'static Value) -> impl Iterator<Item = &'static Value> {
    list.as_array().into_iter().flatten()
}

fn entries(object: &'static Value) -> impl Iterator<Item = (&'static str, &'static Value)> {
    object.as_object().into_iter().flatten().map(|(key, value)| (key.as_str(), value))
}
