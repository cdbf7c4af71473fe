//! Sizes, durations and addresses, as a config writes them.

use std::{net::SocketAddr, time::Duration};

use bytesize::{ByteSize, GIB, KIB};
use serde::{Deserialize, Deserializer, de::Error};

const MAX_DURATION: Duration = Duration::from_secs(365 * 24 * 60 * 60);

#[derive(Clone, Copy, Deserialize)]
#[serde(transparent)]
pub struct ConfigDuration(#[serde(deserialize_with = "duration")] pub Duration);

#[derive(Clone, Copy, Deserialize)]
#[serde(transparent)]
pub struct PositiveDuration(#[serde(deserialize_with = "positive")] pub Duration);

#[derive(Clone, Copy, Deserialize)]
#[serde(transparent)]
pub struct Listen(#[serde(deserialize_with = "socket_address")] pub SocketAddr);

/// The lower bound catches a forgotten unit, as in `64`.
pub fn size<'de, D: Deserializer<'de>>(input: D) -> Result<usize, D::Error> {
    ByteSize::deserialize(input)
        .ok()
        .map(|size| size.as_u64())
        .filter(|bytes| (KIB..=1024 * GIB).contains(bytes))
        .and_then(|bytes| usize::try_from(bytes).ok())
        .ok_or_else(|| Error::custom(r#"write a size from 1 KiB to 1 TiB, such as "64MiB""#))
}

pub fn duration<'de, D: Deserializer<'de>>(input: D) -> Result<Duration, D::Error> {
    parse_duration(&String::deserialize(input).unwrap_or_default()).map_err(Error::custom)
}

pub fn parse_duration(text: &str) -> Result<Duration, &'static str> {
    if text.contains('M') {
        return Err("`M` would be months; write `m` for minutes");
    }
    humantime::parse_duration(text)
        .ok()
        .filter(|duration| *duration <= MAX_DURATION)
        .ok_or(r#"write a duration up to a year, such as "30s" or "5m""#)
}

pub fn positive<'de, D: Deserializer<'de>>(input: D) -> Result<Duration, D::Error> {
    let duration = Some(duration(input)?).filter(|duration| !duration.is_zero());
    duration.ok_or_else(|| Error::custom("this duration must be longer than zero"))
}

fn socket_address<'de, D: Deserializer<'de>>(input: D) -> Result<SocketAddr, D::Error> {
    SocketAddr::deserialize(input)
        .map_err(|_| Error::custom(r#"write an IP address and a port, such as "127.0.0.1:8080""#))
}
