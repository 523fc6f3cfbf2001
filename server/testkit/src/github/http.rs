//! The fake GitHub's request and reply types, which are independent of the HTTP server.

use std::collections::HashMap;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};

use actix_web::http::StatusCode;
use actix_web::web::Bytes;
use actix_web::{HttpRequest, HttpResponse};
use serde_json::{Value, json};
use url::{Url, form_urlencoded};

pub struct Request {
    pub method: String,
    pub url: Url,
    headers: HashMap<String, String>,
    body: Bytes,
}

impl Request {
    pub fn new(origin: &str, request: &HttpRequest, body: Bytes) -> Self {
        let headers = request.headers().iter();
        Request {
            method: request.method().to_string(),
            url: format!("{origin}{}", request.uri()).parse().unwrap(),
            headers: headers.map(|(name, value)| (name.to_string(), value.to_str().unwrap().to_owned())).collect(),
            body,
        }
    }

    pub fn segments(&self) -> Vec<&str> {
        self.url.path_segments().unwrap().collect()
    }

    pub fn header(&self, name: &str) -> &str {
        self.headers.get(name).map_or("", String::as_str)
    }

    /// From the query, a form or a JSON body; empty where there is none.
    pub fn parameter(&self, name: &str) -> String {
        let mut pairs = self.url.query_pairs().chain(form_urlencoded::parse(&self.body));
        let given = pairs.find(|(key, _)| key == name).map(|(_, value)| value.into_owned());
        self.json()[name].as_str().map(str::to_owned).or(given).unwrap_or_default()
    }

    pub fn json(&self) -> Value {
        serde_json::from_slice(&self.body).unwrap_or_default()
    }

    /// One page of the items, which `wrap` makes into a body, with a link to the next.
    pub fn page(&self, items: Vec<Value>, wrap: impl FnOnce(Vec<Value>) -> Value) -> Reply {
        let size = self.parameter("per_page").parse().unwrap_or(30).clamp(1, 100);
        let page: usize = self.parameter("page").parse().unwrap_or(1).max(1);
        let has_more = items.len() > page * size;
        let reply = Reply::ok(wrap(items.into_iter().skip((page - 1) * size).take(size).collect()));
        if !has_more {
            return reply;
        }
        let mut next = self.url.clone();
        let kept = self.url.query_pairs().filter(|(name, _)| name != "page");
        next.query_pairs_mut().clear().extend_pairs(kept).append_pair("page", &(page + 1).to_string());
        reply.with("link", format!("<{next}>; rel=\"next\""))
    }

    /// A page that is an object, with the items under `name`.
    pub fn counted_page(&self, name: &str, items: Vec<Value>) -> Reply {
        let total = items.len();
        self.page(items, |items| json!({"total_count": total, name: items}))
    }
}

pub struct Reply {
    pub status: u16,
    headers: Vec<(&'static str, String)>,
    body: String,
}

/// A refusal is the error, so that checks can end a handler early.
pub type Outcome = Result<Reply, Reply>;

impl Reply {
    pub fn new(status: u16, content_type: &str, body: String) -> Self {
        Reply { status, headers: vec![("content-type", content_type.to_owned())], body }
    }

    pub fn json(status: u16, body: Value) -> Self {
        Self::new(status, "application/json; charset=utf-8", body.to_string())
    }

    pub fn ok(body: Value) -> Self {
        Self::json(200, body)
    }

    pub fn refusal(status: u16, message: &str) -> Self {
        Self::json(status, json!({"message": message, "status": status.to_string()}))
    }

    pub fn not_found() -> Self {
        Self::refusal(404, "Not Found")
    }

    pub fn empty(status: u16) -> Self {
        Reply { status, headers: Vec::new(), body: String::new() }
    }

    pub fn redirect(to: impl ToString) -> Self {
        Self::empty(302).with("location", to)
    }

    pub fn with(mut self, header: &'static str, value: impl ToString) -> Self {
        self.headers.push((header, value.to_string()));
        self
    }

    /// Gives a successful answer an ETag, and empties it if the caller has that ETag.
    pub fn conditional(self, request: &Request) -> Self {
        if request.method != "GET" || self.status != 200 {
            return self;
        }
        let etag = format!("W/\"{:x}\"", BuildHasherDefault::<DefaultHasher>::default().hash_one(&self.body));
        if request.header("if-none-match") == etag { Self::empty(304) } else { self }.with("etag", etag)
    }

    pub fn into_response(self) -> HttpResponse {
        let mut response = HttpResponse::build(StatusCode::from_u16(self.status).unwrap());
        for header in self.headers {
            response.insert_header(header);
        }
        response.body(self.body)
    }
}
