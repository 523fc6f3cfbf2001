//! The files of static/, from inside the binary.

use actix_web::http::header::{self, ETag, EntityTag, IfNoneMatch};
use actix_web::{HttpMessage, HttpRequest, HttpResponse, web};

use crate::error::{Error, Result};

#[derive(rust_embed::Embed)]
#[folder = "../../static"]
struct Assets;

pub async fn serve(request: HttpRequest, path: web::Path<String>) -> Result<HttpResponse> {
    let file = Assets::get(&path).ok_or_else(|| Error::no_such("file"))?;
    let tag = EntityTag::new_strong(hex::encode(&file.metadata.sha256_hash()[..12]));
    let is_cached =
        matches!(request.get_header(), Some(IfNoneMatch::Items(held)) if held.iter().any(|held| held.weak_eq(&tag)));
    let mut response = if is_cached { HttpResponse::NotModified() } else { HttpResponse::Ok() };
    response.insert_header(ETag(tag)).insert_header((header::CACHE_CONTROL, "no-cache"));
    Ok(if is_cached { response.finish() } else { response.content_type(file.metadata.mimetype()).body(file.data) })
}
