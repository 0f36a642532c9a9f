//! Turns the manual in `docs/` into modules, so that rustdoc shows it with working links and pictures.

use std::path::Path;
use std::{env, fs, io};

const GREETING: &str = "/// The manual. Start with [`concepts`](manual::concepts) and the [`cookbook`](manual::cookbook).";

/// `label` is all that stands before a link's closing bracket.
fn with_link(label: &str, target: &str) -> io::Result<String> {
    let (file, anchor) = target.split_once('#').unwrap_or((target, ""));
    let (before, text) = label.rsplit_once('[').unwrap_or(("", label));
    Ok(match (file.strip_suffix(".md"), before.strip_suffix('!')) {
        _ if file.is_empty() || file.contains("://") => format!("{label}]({target})"),
        (Some(page), _) if !page.contains('/') => {
            format!("{label}](../{}/index.html#{anchor})", page.replace('-', "_"))
        }
        (_, Some(before)) if file.ends_with(".svg") => {
            format!(
                "{before}<div>{}</div>",
                fs::read_to_string(Path::new("docs").join(file))?.replace('\n', " ")
            )
        }
        // Other files of the repository are not among rustdoc's pages.
        (_, picture) => format!("{}{text}", picture.unwrap_or(before)),
    })
}

fn for_rustdoc(mut rest: &str) -> io::Result<String> {
    let mut page = String::new();
    while let Some((label, link)) = rest.split_once("](")
        && let Some((target, after)) = link.split_once(')')
    {
        page += &with_link(label, target)?;
        rest = after;
    }
    Ok(page + rest)
}

fn main() -> io::Result<()> {
    // The tests and benchmarks have this feature, and an edit to the manual should not rebuild them.
    let is_for_tests = env::var_os("CARGO_FEATURE_INTERNALS").is_some();
    println!("cargo::rerun-if-changed={}", if is_for_tests { "build.rs" } else { "docs" });
    let mut modules = String::new();
    for entry in fs::read_dir("docs")? {
        let name = entry?.file_name().to_string_lossy().into_owned();
        if let Some(page) = name.strip_suffix(".md").filter(|&page| page != "crate") {
            let text = for_rustdoc(&fs::read_to_string(Path::new("docs").join(&name))?)?;
            modules += &format!("#[doc = {text:?}]\npub mod {} {{}}\n", page.replace('-', "_"));
        }
    }
    let out = env::var_os("OUT_DIR").ok_or(io::ErrorKind::NotFound)?;
    let lints = "#[allow(rustdoc::all)]";
    fs::write(
        Path::new(&out).join("manual.rs"),
        format!("{GREETING}\n{lints}\npub mod manual {{\n{modules}}}\n"),
    )
}
