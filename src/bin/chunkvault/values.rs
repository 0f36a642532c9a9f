//! The forms that values have in arguments and in output.

use std::time::Duration;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use chunkvault::scopes::Location;
use chunkvault::{Area, Axis, Coord, RuntimeId, Voxel, VoxelBox};
use jiff::civil::{Date, DateTime, Time};
use jiff::tz::TimeZone;
use jiff::{Span, SpanRelativeTo, Timestamp};
use serde_json::{Value, json};

use crate::console::{Outcome, fail};

type Parsed<T> = Result<T, String>;

/// With commas, spaces or slashes between, and perhaps in brackets, as games show them.
fn words(text: &str) -> Vec<&str> {
    let text = text.trim().trim_start_matches(['(', '[']).trim_end_matches([')', ']']);
    match text.contains([',', '/']) {
        true => text.split([',', '/']).map(str::trim).collect(),
        false => text.split_whitespace().collect(),
    }
}

/// A position with a fraction lies in the voxel below it. Only voxels take 64 bits; as a chunk, such
/// a number is most likely a voxel by mistake.
fn numbers<T: TryFrom<i64>>(words: &[&str]) -> Option<Vec<T>> {
    let number = |word: &&str| {
        let exact = |number: &f64| number.abs() < 1e15 && word.contains('.') && size_of::<T>() == 8;
        let floored = || word.parse().ok().filter(exact).map(|number| number.floor() as i64);
        word.parse::<i64>().ok().or_else(floored)?.try_into().ok()
    };
    words.iter().map(number).collect()
}

pub fn triple<T: TryFrom<i64>>(text: &str) -> Parsed<[T; 3]> {
    numbers(&words(text)).and_then(|numbers| numbers.try_into().ok()).ok_or_else(|| {
        match size_of::<T>() {
            8 => "expected X,Y,Z: three numbers that fit 64 bits, such as -3,0,12".into(),
            _ => "expected X,Y,Z in chunks: three whole numbers that fit 32 bits, such as -3,0,12"
                .into(),
        }
    })
}

pub fn column(text: &str) -> Parsed<[i32; 2]> {
    let numbers = numbers(&words(text)).and_then(|numbers| numbers.try_into().ok());
    numbers.ok_or_else(|| "expected X,Z in chunks: two whole numbers, such as -3,12".into())
}

/// Corners without a y reach from one of `heights` to the other.
fn corners<T: TryFrom<i64> + Copy>(text: &str, [bottom, top]: [T; 2]) -> Option<[[T; 3]; 2]> {
    let words = match text.split_once(':').map(|(a, b)| [words(a), words(b)]) {
        Some([a, b]) if a.len() == b.len() => [a, b].concat(),
        None if !text.contains(',') => words(text),
        _ => return None,
    };
    match numbers(&words)?[..] {
        [x, y, z, far_x, far_y, far_z] => Some([[x, y, z], [far_x, far_y, far_z]]),
        [x, z, far_x, far_z] => Some([[x, bottom, z], [far_x, top, far_z]]),
        _ => None,
    }
}

pub fn area(text: &str) -> Parsed<Area> {
    let [a, b] = corners(text, [i32::MIN, i32::MAX]).ok_or(
        "expected X,Y,Z:X,Y,Z, two corners in chunks, such as -2,0,-2:2,5,2; or X,Z:X,Z for every height",
    )?;
    Ok(Area::new(a, b))
}

pub fn voxel_box(text: &str) -> Parsed<VoxelBox> {
    let all = VoxelBox::from(Area::ALL);
    let [a, b] = corners(text, [all.min()[1], all.max()[1]]).ok_or(
        "expected X,Y,Z:X,Y,Z, two corners in voxels, such as -20,60,-20:20,70,20; or X,Z:X,Z for every height",
    )?;
    let voxels = VoxelBox::new(a, b);
    voxels.chunks().map(|_| voxels).map_err(|error| error.to_string())
}

/// Whether it has every height.
pub fn is_flat(area: Area) -> bool {
    [area.min()[1], area.max()[1]] == [i32::MIN, i32::MAX]
}

/// For the commands that go through every voxel of their box.
pub fn with_heights(voxels: VoxelBox) -> Outcome<VoxelBox> {
    match is_flat(voxels.chunks()?) {
        true => {
            fail("give the box its heights, as X,Y,Z:X,Y,Z; `chunkvault stats` shows the scope's")
        }
        false => Ok(voxels),
    }
}

/// The corner that a box goes to. One of every height needs no y.
#[derive(Clone, Copy)]
pub enum Corner {
    Place([i64; 3]),
    Column([i32; 2]),
}

pub fn corner(text: &str) -> Parsed<Corner> {
    column(text).map(Corner::Column).or_else(|_| triple(text).map(Corner::Place))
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
    let span = text.trim().to_lowercase().parse::<Span>();
    let length = span.and_then(|span| span.to_duration(SpanRelativeTo::days_are_24_hours()));
    length
        .ok()
        .and_then(|length| length.try_into().ok())
        .ok_or_else(|| "expected a length of time, such as 90s, 30m, 2h, 7d or 4w".into())
}

/// In UTC.
fn day(text: &str) -> Option<Date> {
    let today = TimeZone::UTC.to_datetime(Timestamp::now()).date();
    match &*text.trim().to_lowercase() {
        "today" => Some(today),
        "yesterday" => today.yesterday().ok(),
        date => Date::strptime("%F", date).ok(),
    }
}

/// UTC milliseconds, from a time, a day, or how long ago. A time without a zone is UTC, as all that
/// the commands print is.
pub fn time(text: &str) -> Parsed<i64> {
    let lowered = text.to_lowercase();
    let text = lowered.trim().trim_end_matches(" utc");
    let on_a_day = || {
        let (date, clock) = text.split_once(' ').unwrap_or((text, "00:00"));
        let clock = Time::strptime("%H:%M", clock.trim()).or_else(|_| clock.trim().parse()).ok()?;
        Some(day(date)?.to_datetime(clock))
    };
    // The library would pass over a zone's name, and take the time for UTC.
    let joined =
        || text.parse::<DateTime>().ok().filter(|_| text.contains(':') && !text.contains('['));
    let in_utc = || TimeZone::UTC.to_timestamp(on_a_day().or_else(joined)?).ok();
    let ago = || {
        let length = if text == "now" {
            Duration::ZERO
        } else {
            duration(text.trim_end_matches(" ago")).ok()?
        };
        Timestamp::now().checked_sub(length).ok()
    };
    let time = text.parse::<Timestamp>().ok().or_else(in_utc).or_else(ago);
    time.map(Timestamp::as_millisecond).ok_or_else(|| {
        "expected 2026-08-27T15:49:06Z, 2026-08-27 15:49 (in UTC), 2026-08-27, yesterday, now, or how long ago: 30m, 2h, 7d".into()
    })
}

/// As [`time`], but a day stands for its last millisecond.
pub fn end_time(text: &str) -> Parsed<i64> {
    const DAY_MILLIS: i64 = 86_400_000;
    Ok(time(text)? + day(text).map_or(0, |_| DAY_MILLIS - 1))
}

/// `GB` counts in thousands; `GiB` and `G` in 1,024s.
pub fn byte_size(text: &str) -> Parsed<u64> {
    let text = text.trim().to_lowercase();
    let (number, unit) =
        text.split_at(text.find(|c: char| !c.is_ascii_digit() && c != '.').unwrap_or(text.len()));
    let (prefix, end) = unit.trim().split_at_checked(1).unwrap_or(("b", ""));
    let factor = match ("bkmgt".find(prefix), end) {
        (Some(power), "") | (Some(power @ 1..), "ib") => Some(1024_u64.pow(power as u32)),
        (Some(power @ 1..), "b") => Some(1000_u64.pow(power as u32)),
        _ => None,
    };
    let bytes = factor.and_then(|factor| match number.parse::<u64>() {
        Ok(whole) => whole.checked_mul(factor),
        Err(_) => {
            let bytes = number.parse::<f64>().ok()? * factor as f64;
            (factor > 1 && bytes < u64::MAX as f64).then_some(bytes.round() as u64)
        }
    });
    bytes.ok_or_else(|| "expected a size, such as 500MiB, 1.5GiB or 2GB".into())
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
