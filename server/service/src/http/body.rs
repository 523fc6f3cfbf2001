//! Reads a request's body. Handlers call these once the caller is known, and not before.

use actix_web::error::PayloadError;
use actix_web::web::{Bytes, Payload};
use actix_web::{FromRequest, HttpRequest};

use crate::error::{Error, Result};

/// Decompressed by its `Content-Encoding`, up to the largest plan.
pub async fn plan(request: &HttpRequest, payload: Payload, limit: usize) -> Result<Bytes> {
    Bytes::from_request(request, &mut payload.into_inner()).await.map_err(|error| match error.as_error() {
        Some(PayloadError::Overflow) => Error::TooLarge(format!(
            "the plan is larger than {limit} bytes; the server's KUBEPLAN_MAX_PLAN_BYTES sets that limit"
        )),
        _ => Error::Malformed(format!("the body cannot be read: {error}")),
    })
}

/// Byte for byte as it was sent.
pub async fn raw(payload: Payload, limit: usize) -> Result<Bytes> {
    let read = payload.to_bytes_limited(limit).await;
    let read = read.map_err(|_| Error::TooLarge(format!("the body is larger than {limit} bytes")))?;
    read.map_err(|error| Error::Malformed(format!("the body cannot be read: {error}")))
}
