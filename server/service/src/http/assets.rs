//! Serves the files of `static/`, which are compiled into the binary.

use std::sync::LazyLock;

use actix_web::http::header;
use actix_web::{HttpResponse, web};

use crate::base::crypto::sha256;
use crate::error::{Error, Result};

#[derive(rust_embed::Embed)]
#[folder = "../../static"]
struct Assets;

/// Differs whenever any file does. It is a folder, so that the scripts' imports have it too.
static VERSION: LazyLock<String> = LazyLock::new(|| {
    let files = Assets::iter().filter_map(|path| Assets::get(&path));
    let digests: Vec<u8> = files.flat_map(|file| file.metadata.sha256_hash()).collect();
    format!("v{}", hex::encode(&sha256(digests)[..6]))
});

/// The address of a file, which a browser may keep for ever.
pub fn url(path: &str) -> String {
    format!("/static/{}/{path}", *VERSION)
}

pub async fn serve(path: web::Path<String>) -> Result<HttpResponse> {
    // During an upgrade, a page of one replica asks another for files of a version that it does not have.
    let (version, path) = path.split_once('/').filter(|(folder, _)| folder.starts_with('v')).unwrap_or(("", &path));
    let file = Assets::get(path).ok_or_else(|| Error::no_such("file"))?;
    let caching = if version == *VERSION { "public, max-age=31536000, immutable" } else { "no-store" };
    let content_type = match path.rsplit_once('.') {
        Some((_, "css")) => "text/css",
        Some((_, "js")) => "text/javascript",
        Some((_, "json")) => "application/json",
        Some((_, "svg")) => "image/svg+xml",
        _ => "application/octet-stream",
    };
    let mut response = HttpResponse::Ok();
    Ok(response.insert_header((header::CACHE_CONTROL, caching)).content_type(content_type).body(file.data))
}
