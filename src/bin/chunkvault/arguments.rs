//! Puts together the values that a shell has split, such as `--at 5 60 5` or `--from 2h ago`.

use std::ffi::OsString;

/// Each with the most numbers that its value has.
const PLACES: [(&str, usize); 7] = [
    ("--at", 3),
    ("--to", 3),
    ("--near", 3),
    ("--centre", 2),
    ("--box", 6),
    ("--voxels", 6),
    ("--outside", 6),
];
const TIMES: [&str; 7] =
    ["--as-of", "--changed-since", "--from", "--to", "--since", "--older-than", "--saved-before"];

fn count_numbers(text: &str) -> Option<usize> {
    let numbers = text.split([',', ':', ' ']).filter(|number| !number.is_empty());
    numbers
        .map(|number| number.parse::<f64>().ok().filter(|number| number.is_finite()).map(|_| 1))
        .sum()
}

/// A value takes only words that make whole what could not stand alone, so no command line that
/// was right changes its meaning. A clock time and `ago` are the exceptions, as no file is named so.
fn words_to_join(flag: &str, words: &[&str]) -> usize {
    let Some((&first, rest)) = words.split_first() else { return 0 };
    if let Some(&(_, most)) = PLACES.iter().find(|(name, _)| *name == flag)
        && count_numbers(first) == Some(1)
    {
        let mut total = 1;
        let fits = |word: &&&str| {
            total += count_numbers(word).unwrap_or(most);
            total <= most
        };
        return rest.iter().take_while(fits).count();
    }
    let is_ago = |word: &str| word.eq_ignore_ascii_case("ago");
    match rest {
        _ if !TIMES.contains(&flag) => 0,
        [clock, ..] if clock.contains(':') && clock.parse::<jiff::civil::Time>().is_ok() => 1,
        [ago, ..] if is_ago(ago) => 1,
        [_, ago, ..] if is_ago(ago) && count_numbers(first) == Some(1) => 2,
        _ => 0,
    }
}

pub fn joined(arguments: impl Iterator<Item = OsString>) -> Vec<OsString> {
    let (mut arguments, mut at): (Vec<_>, _) = (arguments.collect(), 0);
    while at < arguments.len() && arguments[at] != "--" {
        let words: Vec<&str> =
            arguments[at..].iter().take(16).map_while(|word| word.to_str()).collect();
        if let Some((flag, value)) = words.split_first()
            && let more @ 1.. = words_to_join(flag, value)
        {
            let whole = value[..=more].join(" ");
            arguments.splice(at + 1..=at + 1 + more, [whole.into()]);
        }
        at += 1;
    }
    arguments
}
