//! The OpenAPI document: what the handlers declare, and what they all have in common.

use std::sync::LazyLock;

use actix_web::web::Json;
use serde_json::{Value, json};
use utoipa::OpenApi;

pub static DOCUMENT: LazyLock<Value> = LazyLock::new(|| {
    let mut document: Value =
        serde_json::from_str(include_str!("openapi_base.json")).expect("the base document is JSON");
    let mut declared = serde_json::to_value(super::Operations::openapi()).expect("a document is JSON");
    document["info"]["version"] = env!("CARGO_PKG_VERSION").into();

    let schemas = declared["components"]["schemas"].as_object_mut().expect("the handlers declare schemas");
    schemas.extend(super::report::schemas());
    document["components"]["schemas"].as_object_mut().expect("the base document has schemas").append(schemas);

    for (path, operations) in declared["paths"].as_object_mut().into_iter().flatten() {
        for operation in operations.as_object_mut().into_iter().flat_map(|operations| operations.values_mut()) {
            complete(operation, path, &document["components"]["parameters"]);
        }
    }
    document["paths"] = declared["paths"].take();
    document
});

fn complete(operation: &mut Value, path: &str, path_parameters: &Value) {
    let in_path = path.split('/').filter_map(|segment| segment.strip_prefix('{')?.strip_suffix('}'));
    let own = operation["parameters"].as_array().cloned().unwrap_or_default();
    operation["parameters"] = in_path.map(|name| path_parameters[name].clone()).chain(own).map(without_nul).collect();

    let answer = operation.pointer_mut("/responses/200/content/application~1json/schema");
    if let Some(list) = answer.filter(|schema| schema["type"] == "array") {
        *list = super::paging::schema(list.take());
    }

    let problem = json!({ "application/problem+json": { "schema": { "$ref": "#/components/schemas/Problem" } } });
    let responses = operation["responses"].as_object_mut().expect("every operation declares an answer");
    responses.insert("4XX".into(), json!({ "description": "The request was refused. `detail` names the cause." }));
    responses.insert(
        "5XX".into(),
        json!({ "description": "The request failed. If the response has `Retry-After`, retry after that many seconds." }),
    );
    for (_, response) in responses.iter_mut().filter(|(status, _)| status.starts_with(['4', '5'])) {
        response["content"] = problem.clone();
    }
}

/// Routing refuses a NUL anywhere in an address, so free text has to say so.
fn without_nul(mut parameter: Value) -> Value {
    let schema = &mut parameter["schema"];
    if schema["type"] == "string" && ["pattern", "enum", "format"].iter().all(|rule| schema.get(rule).is_none()) {
        schema["pattern"] = r"^[^\x00]*$".into();
    }
    parameter
}

/// Get this OpenAPI document
#[utoipa::path(get, path = "/openapi.json", tag = "Reference", security(()),
    responses((status = 200, description = "OpenAPI 3.1.", body = Object)))]
pub async fn get_openapi() -> Json<&'static Value> {
    Json(&DOCUMENT)
}
