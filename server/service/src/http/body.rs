//! Reads a request's body. Handlers call these once the caller is known, and not before.

use std::io::{self, Read};
use std::sync::Arc;
use std::time::Duration;

use actix_web::HttpRequest;
use actix_web::http::header;
use actix_web::web::Payload;
use futures_util::StreamExt;
use serde::de::DeserializeOwned;
use tokio::time::{Instant, timeout_at};

use super::access::state;
use crate::auth::caller::Caller;
use crate::error::{Error, Result, blocking};
use crate::limits::Reservation;

/// Enough for most plans. A body of unknown length that outgrows it is taken to be the largest allowed.
const FIRST_GUESS: usize = 256 << 10;
/// A client that is slower than this, over its whole body, counts as stalled.
const SLOWEST_BYTES_PER_SECOND: f64 = 32_768.0;
const LARGEST_JSON: usize = 1 << 20;
/// No more than a connection buffers anyway. Most webhook deliveries are smaller, so large ones cannot hold them up.
const LARGEST_UNRESERVED: usize = 64 << 10;

/// A plan, with the memory that its review may use.
pub struct Plan {
    bytes: Vec<u8>,
    reservation: Arc<Reservation>,
}

impl Plan {
    /// Keeps the memory reserved for what is made of the plan, after the plan itself is dropped.
    pub fn reservation(&self) -> Arc<Reservation> {
        self.reservation.clone()
    }
}

impl AsRef<[u8]> for Plan {
    fn as_ref(&self) -> &[u8] {
        &self.bytes
    }
}

/// Decompressed by its `Content-Encoding`, up to the largest plan. It may wait its turn for memory.
pub async fn plan(request: &HttpRequest, payload: Payload, caller: &Caller) -> Result<Plan> {
    let state = state(request);
    let (memory, limit) = (&state.limits.memory, state.settings.max_plan_bytes);
    let too_large = move || {
        Error::TooLarge(format!(
            "the plan is larger than {limit} bytes; the server's KUBEPLAN_MAX_PLAN_BYTES sets that limit"
        ))
    };
    let compression = Compression::of(request)?;
    let declared = declared_length(request);
    if declared.is_some_and(|length| length > limit) {
        return Err(too_large());
    }
    let _slot = state.limits.quotas.begin_upload(caller.quota_key())?;

    let mut incoming = Incoming::new(request, payload);
    let expected = declared.unwrap_or(FIRST_GUESS.min(limit));
    let mut receiving = memory.to_receive(expected).await?;
    incoming.bytes.reserve_exact(expected);
    if !incoming.ends_within(expected).await? {
        receiving = memory.to_receive(limit).await?;
        if !incoming.ends_within(limit).await? {
            return Err(too_large());
        }
    }
    let sent = incoming.bytes;
    let Some(compression) = compression else {
        return Ok(Plan { reservation: memory.to_review(sent.len()).await?.into(), bytes: sent });
    };

    // Measured before any of it is kept, so that a bomb costs no memory and a plan reserves what it needs.
    let measuring = memory.to_measure().await?;
    let (sent, size, receiving) = blocking(move || {
        let size = compression.measure(&sent, limit).map_err(|error| compression.broken(&error))?;
        drop(measuring);
        if size > limit { Err(too_large()) } else { Ok((sent, size, receiving)) }
    })
    .await?;
    let reservation = memory.to_review(size).await?.into();
    blocking(move || {
        let bytes = compression.unpack(&sent, size).map_err(|error| compression.broken(&error))?;
        drop((sent, receiving));
        Ok(Plan { bytes, reservation })
    })
    .await
}

/// A webhook's body, with the memory that it takes. It may wait its turn for that memory.
pub async fn delivery(request: &HttpRequest, payload: Payload, limit: usize) -> Result<(Vec<u8>, Option<Reservation>)> {
    let reservation = match declared_length(request).unwrap_or(limit) {
        length if length <= LARGEST_UNRESERVED || length > limit => None,
        length => Some(state(request).limits.memory.to_receive_delivery(length).await?),
    };
    Ok((raw(request, payload, limit).await?, reservation))
}

/// Byte for byte as it was sent.
pub async fn raw(request: &HttpRequest, payload: Payload, limit: usize) -> Result<Vec<u8>> {
    let mut incoming = Incoming::new(request, payload);
    if declared_length(request).is_some_and(|length| length > limit) || !incoming.ends_within(limit).await? {
        return Err(Error::TooLarge(format!("the body is larger than {limit} bytes")));
    }
    Ok(incoming.bytes)
}

/// An object, whatever the `Content-Type`. `example` shows its shape to a client that got it wrong.
pub async fn json<T: DeserializeOwned>(request: &HttpRequest, payload: Payload, example: &str) -> Result<T> {
    let body = raw(request, payload, LARGEST_JSON).await?;
    let body = body.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&body);
    // Straight from the text, serde would also fill a struct from an array.
    serde_json::from_slice::<serde_json::Map<_, _>>(body)
        .and_then(T::deserialize)
        .map_err(|error| Error::Malformed(format!("the body must be JSON such as {example}: {error}")))
}

fn declared_length(request: &HttpRequest) -> Option<usize> {
    request.headers().get(header::CONTENT_LENGTH)?.to_str().ok()?.trim().parse().ok()
}

struct Incoming {
    payload: Payload,
    bytes: Vec<u8>,
    stall_timeout: Duration,
}

impl Incoming {
    fn new(request: &HttpRequest, payload: Payload) -> Self {
        Incoming { payload, bytes: Vec::new(), stall_timeout: state(request).settings.operations.stall_timeout }
    }

    /// Reads to the end, or until it has more than `most` bytes.
    async fn ends_within(&mut self, most: usize) -> Result<bool> {
        let (began, had) = (Instant::now(), self.bytes.len());
        while self.bytes.len() <= most {
            let earned = Duration::from_secs_f64((self.bytes.len() - had) as f64 / SLOWEST_BYTES_PER_SECOND);
            let deadline = Instant::now().min(began + earned) + self.stall_timeout;
            match timeout_at(deadline, self.payload.next()).await {
                Ok(Some(Ok(chunk))) => self.bytes.extend_from_slice(&chunk),
                Ok(None) => return Ok(true),
                Ok(Some(Err(error))) => return Err(Error::Malformed(format!("the body cannot be read: {error}"))),
                Err(_) => {
                    let received = self.bytes.len();
                    return Err(Error::Stalled(format!("the body stalled after {received} bytes; send it again")));
                }
            }
        }
        Ok(false)
    }
}

#[derive(Clone, Copy)]
enum Compression {
    Gzip,
    Zstd,
}

impl Compression {
    fn of(request: &HttpRequest) -> Result<Option<Self>> {
        let named = request.headers().get(header::CONTENT_ENCODING).map(|value| value.as_bytes().to_ascii_lowercase());
        match named.unwrap_or_default().trim_ascii() {
            b"" | b"identity" => Ok(None),
            b"gzip" | b"x-gzip" => Ok(Some(Compression::Gzip)),
            b"zstd" => Ok(Some(Compression::Zstd)),
            _ => Err(Error::Unsupported("`Content-Encoding` must be gzip or zstd, or be left out".into())),
        }
    }

    /// Stops just past the limit.
    fn measure(self, packed: &[u8], limit: usize) -> io::Result<usize> {
        let reader: Box<dyn Read> = match self {
            Compression::Gzip => Box::new(flate2::bufread::MultiGzDecoder::new(packed)),
            Compression::Zstd => Box::new(zstd::Decoder::with_buffer(packed)?),
        };
        Ok(io::copy(&mut reader.take((limit as u64).saturating_add(1)), &mut io::sink())? as usize)
    }

    fn unpack(self, packed: &[u8], size: usize) -> io::Result<Vec<u8>> {
        match self {
            Compression::Zstd => zstd::bulk::decompress(packed, size),
            Compression::Gzip => {
                let mut bytes = vec![0; size];
                flate2::bufread::MultiGzDecoder::new(packed).read_exact(&mut bytes).map(|()| bytes)
            }
        }
    }

    fn broken(self, error: &io::Error) -> Error {
        let name = match self {
            Compression::Gzip => "gzip",
            Compression::Zstd => "zstd",
        };
        Error::Malformed(format!(
            "`Content-Encoding` says {name}, but the body is in another format or is truncated: {error}"
        ))
    }
}
