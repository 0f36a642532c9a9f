//! The forms that values have in arguments and in output.

use std::str::FromStr;
use std::time::Duration;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use chunkvault::{Area, Axis, Coord, Location, RuntimeId, Voxel, VoxelBox};
use jiff::tz::TimeZone;
use jiff::{Span, SpanRelativeTo, Timestamp};
use serde_json::{Value, json};

type Parsed<T> = Result<T, String>;

pub fn triple<T: FromStr>(text: &str) -> Parsed<[T; 3]> {
    let numbers: Option<Vec<T>> =
        text.split(',').map(|number| number.trim().parse().ok()).collect();
    let wrong_form = || {
        format!(
            "expected X,Y,Z: three whole numbers that fit {} bits, such as -3,0,12",
            8 * size_of::<T>()
        )
    };
    numbers.and_then(|numbers| numbers.try_into().ok()).ok_or_else(wrong_form)
}

pub fn area(text: &str) -> Parsed<Area> {
    let (a, b) = text
        .split_once(':')
        .ok_or("expected X,Y,Z:X,Y,Z, two corners in chunks, such as -2,0,-2:2,5,2")?;
    Ok(Area::new(triple(a)?, triple(b)?))
}

pub fn voxel_box(text: &str) -> Parsed<VoxelBox> {
    let (a, b) = text
        .split_once(':')
        .ok_or("expected X,Y,Z:X,Y,Z, two corners in voxels, such as -20,60,-20:20,70,20")?;
    let voxels = VoxelBox::new(triple(a)?, triple(b)?);
    voxels.chunks().map(|_| voxels).map_err(|error| error.to_string())
}

pub fn axis(text: &str) -> Parsed<Axis> {
    match &*text.to_lowercase() {
        "x" => Ok(Axis::X),
        "y" => Ok(Axis::Y),
        "z" => Ok(Axis::Z),
        _ => Err("expected x, y or z".into()),
    }
}

pub fn runtime_id(text: &str) -> Parsed<RuntimeId> {
    let id = RuntimeId::from_container_id(text)
        .or_else(|| RuntimeId::from_container_id(&format!("rt_{text}")));
    id.ok_or_else(|| "expected rt_N or N, where N is an unsigned 64-bit number".into())
}

pub fn duration(text: &str) -> Parsed<Duration> {
    let span =
        text.parse::<Span>().and_then(|span| span.to_duration(SpanRelativeTo::days_are_24_hours()));
    span.ok()
        .and_then(|span| span.try_into().ok())
        .ok_or_else(|| "expected a length of time, such as 90s, 30m, 2h, 7d or 4w".into())
}

/// UTC milliseconds, from a time, a date, or how long ago.
pub fn time(text: &str) -> Parsed<i64> {
    let midnight = || {
        jiff::civil::Date::strptime("%F", text)
            .and_then(|date| TimeZone::UTC.to_timestamp(date.into()))
            .ok()
    };
    let ago = || {
        Timestamp::now()
            .checked_sub(if text == "now" { Duration::ZERO } else { duration(text).ok()? })
            .ok()
    };
    let time = text.parse::<Timestamp>().ok().or_else(midnight).or_else(ago);
    time.map(Timestamp::as_millisecond).ok_or_else(|| {
        "expected 2026-08-27T15:49:06Z, 2026-08-27, now, or how long ago: 30m, 2h, 7d".into()
    })
}

/// As [`time`], but a date stands for its last millisecond.
pub fn end_time(text: &str) -> Parsed<i64> {
    const DAY_MILLIS: i64 = 86_400_000;
    Ok(time(text)? + jiff::civil::Date::strptime("%F", text).map_or(0, |_| DAY_MILLIS - 1))
}

pub fn byte_size(text: &str) -> Parsed<u64> {
    let (digits, unit) =
        text.split_at(text.find(|c: char| !c.is_ascii_digit()).unwrap_or(text.len()));
    let power = ["", "KiB", "MiB", "GiB", "TiB"]
        .iter()
        .position(|known| known.eq_ignore_ascii_case(unit.trim()));
    let bytes = digits
        .parse::<u64>()
        .ok()
        .zip(power)
        .and_then(|(number, power)| number.checked_mul(1 << (10 * power)));
    bytes.ok_or_else(|| "expected a size, such as 500MiB or 2GiB".into())
}

pub fn show_triple<T: std::fmt::Display>([x, y, z]: [T; 3]) -> String {
    format!("{x},{y},{z}")
}

/// In quotes, and otherwise as it was typed: `{:?}` would take an accent off its letter.
pub fn quoted(text: &str) -> String {
    format!("\"{}\"", text.replace('\\', "\\\\").replace('"', "\\\""))
}

/// A path as it must be typed in a command line.
pub fn shell_word(path: &std::path::Path) -> String {
    let text = path.to_string_lossy();
    let marks = if cfg!(windows) { r"._-+/:\~" } else { "._-+/:" };
    if text.chars().all(|letter| letter.is_alphanumeric() || marks.contains(letter)) {
        text.into()
    } else if cfg!(windows) {
        format!("\"{text}\"")
    } else {
        format!("'{}'", text.replace('\'', r"'\''"))
    }
}

pub fn show_time(millis: i64) -> String {
    Timestamp::from_millisecond(millis)
        .map_or_else(|_| format!("{millis} ms"), |time| format!("{time:.3}"))
}

pub fn show_bytes(bytes: u64) -> String {
    indicatif::HumanBytes(bytes).to_string()
}

pub fn coordinates([x, y, z]: Coord) -> Value {
    json!({ "x": x.to_string(), "y": y.to_string(), "z": z.to_string() })
}

pub fn decimal(number: Option<u64>) -> Value {
    json!(number.map(|number| number.to_string()))
}

pub fn state(voxel: &Voxel) -> Value {
    json!(voxel.state().map(|state| STANDARD.encode(state)))
}

pub fn location(location: &Location) -> Value {
    let (scope, host) = (&location.scope, location.scope.host());
    json!({
        "scopeKey": host.unwrap_or(scope).key(),
        "gridKey": host.map(|_| scope.key()),
        "partId": location.part_id,
        "coordinates": location.at.map(coordinates),
    })
}
