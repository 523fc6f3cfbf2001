//! Routes made from the OpenAPI document, so that the two cannot differ.

use actix_web::body::BoxBody;
use actix_web::dev::{ServiceRequest, ServiceResponse};
use actix_web::http::{Method, header};
use actix_web::middleware::{Next, from_fn};
use actix_web::web::{self, ServiceConfig};
use actix_web::{HttpRequest, ResponseError, guard};
use serde_json::Value;

use super::DOCUMENT;
use crate::error::{Error, Result};
use crate::http::access;

pub fn routes(config: &mut ServiceConfig) {
    for (path, operations) in entries(&DOCUMENT["paths"]) {
        let mut resource = web::resource(path);
        let mut allowed = Vec::new();
        for (method, operation) in entries(operations) {
            let method: Method = method.to_uppercase().parse().expect("a path's keys are methods");
            allowed.push(method.to_string());
            let methods = match method {
                Method::GET => guard::Any(guard::Get()).or(guard::Head()),
                other => guard::Any(guard::Method(other)),
            };
            let handler = super::handler(operation["operationId"].as_str().unwrap_or_default());
            let checked = from_fn(move |request, next| checked_first(operation, request, next));
            resource = resource.route(handler.guard(methods).wrap(checked));
        }
        let allowed = allowed.join(", ");
        config.service(resource.default_service(web::to(move || {
            let mut response = Error::WrongMethod(format!("this path accepts only {allowed}")).error_response();
            response.headers_mut().insert(header::ALLOW, allowed.parse().expect("methods are fit for a header"));
            async { response }
        })));
    }
}

fn entries(object: &Value) -> impl Iterator<Item = (&String, &Value)> {
    object.as_object().into_iter().flatten()
}

async fn checked_first(
    operation: &'static Value,
    request: ServiceRequest,
    next: Next<BoxBody>,
) -> actix_web::Result<ServiceResponse> {
    // Only an operation that needs no token declares its security.
    let is_known = match operation.get("security") {
        Some(_) => Ok(()),
        None => access::reader(request.request()).await.map(drop),
    };
    match is_known.and_then(|()| check_query(operation, request.request())) {
        Ok(()) => next.call(request).await,
        Err(error) => Ok(request.error_response(error)),
    }
}

/// A misspelt parameter would otherwise file a plan in the wrong stack, or leave a list unfiltered.
fn check_query(operation: &Value, request: &HttpRequest) -> Result<()> {
    let parameters = operation["parameters"].as_array().into_iter().flatten();
    let known: Vec<&Value> = parameters.filter(|parameter| parameter["in"] == "query").collect();
    for (name, value) in url::form_urlencoded::parse(request.query_string().as_bytes()) {
        let Some(parameter) = known.iter().find(|known| known["name"] == *name) else {
            let known: Vec<_> = known.iter().filter_map(|known| known["name"].as_str()).collect();
            let known = if known.is_empty() { "none".into() } else { format!("`{}`", known.join("`, `")) };
            let name: String = name.chars().take(40).collect();
            return Err(Error::Malformed(format!("there is no parameter {name:?} here; this operation takes {known}")));
        };
        // serde would refuse these too, but without the parameter's name.
        let is_whole = match parameter["schema"]["format"] == "int64" {
            true => value.parse::<i64>().is_ok(),
            false => value.parse::<i32>().is_ok(),
        };
        let wanted = match parameter["schema"]["type"].as_str() {
            Some("integer") if !value.is_empty() && !is_whole => "a whole number",
            Some("boolean") if value.parse::<bool>().is_err() => "true or false",
            _ => continue,
        };
        return Err(Error::Malformed(format!("`{name}` must be {wanted}")));
    }
    match request.uri().path_and_query().is_some_and(|address| address.as_str().contains("%00")) {
        true => Err(Error::Malformed("the URL must not contain a NUL character (%00)".into())),
        false => Ok(()),
    }
}
