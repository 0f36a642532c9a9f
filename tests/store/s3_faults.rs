//! Settings for S3 that cannot work, and a server that stores an object and yet answers with an error.

use std::io;

use chunkvault::internals::{check_s3_settings, explain_refused_name};
use chunkvault::{Area, ErrorKind, Result, Store};

use crate::support::cli::Ran;
use crate::support::s3_mock::S3Mock;
use crate::support::*;

/// How the push ended, and whether it marked its chunk as uploaded.
fn push_despite(mishap: fn(Vec<u8>) -> Vec<u8>) -> Result<(Ran, bool)> {
    let folder = Folder::new();
    let store = Store::open(folder.file("w"))?;
    generate(&store, &store.scope("")?, Area::around([0; 3], 0));
    store.close()?;
    let mut command = folder.command("push w s3://worlds/eu --mark-uploaded");
    let ran = Ran::of(command.envs(S3Mock::start(mishap)));
    let store = Store::open(folder.file("w"))?;
    Ok((ran, store.chunk(&store.scope("")?, [0; 3])?.unwrap().head().uploaded_at.is_some()))
}

#[test]
fn a_push_that_meets_its_own_manifest_has_succeeded() -> Result<()> {
    let (ran, is_marked) = push_despite(|manifest| manifest)?;
    assert!(ran.status == 0 && is_marked, "{ran:?}");
    Ok(())
}

#[test]
fn a_push_that_meets_another_manifest_is_refused() -> Result<()> {
    let (ran, is_marked) = push_despite(|manifest| {
        let body = format!("{} ", String::from_utf8(manifest).unwrap().split_once('\n').unwrap().1);
        format!("{}\n{body}", blake3::hash(body.as_bytes()).to_hex()).into()
    })?;
    assert!(ran.status == 2 && ran.err.contains("finished first") && !is_marked, "{ran:?}");
    Ok(())
}

#[test]
fn a_server_without_conditional_writes_is_refused() -> Result<()> {
    let folder = Folder::new();
    Store::open(folder.file("w"))?.close()?;
    let mut command = folder.command("push w s3://worlds/eu");
    let ran = Ran::of(command.envs(S3Mock::start_without_conditional_writes()));
    assert!(ran.status == 2 && ran.err.trim().ends_with("such as MinIO or Amazon S3"), "{ran:?}");
    Ok(())
}

/// It builds no client, so nothing can be contacted.
fn check(settings: &str) -> Result<()> {
    let pairs = settings.split(' ').filter_map(|pair| pair.split_once('='));
    check_s3_settings(pairs.map(|(name, value)| (format!("AWS_{name}"), value.into())))
}

#[test]
fn half_a_source_of_credentials_is_refused_by_name() {
    for (settings, named) in [
        ("", "AWS_ACCESS_KEY_ID"),
        ("ACCESS_KEY_ID=k", "without AWS_SECRET_ACCESS_KEY"),
        ("ACCESS_KEY_ID= SECRET_ACCESS_KEY=s", "without AWS_ACCESS_KEY_ID"),
        ("WEB_IDENTITY_TOKEN_FILE=token", "without AWS_ROLE_ARN"),
        ("ROLE_ARN=role", "without AWS_WEB_IDENTITY_TOKEN_FILE"),
        ("CONTAINER_CREDENTIALS_FULL_URI=uri", "without AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE"),
        ("SKIP_SIGNATURE=0", "AWS_SKIP_SIGNATURE is off"),
        ("SKIP_SIGNATURE=perhaps", "AWS_SKIP_SIGNATURE must be"),
        ("ACCESS_KEY_ID=k\n SECRET_ACCESS_KEY=s", "AWS_ACCESS_KEY_ID holds a line break"),
    ] {
        let refusal = check(settings).unwrap_err();
        assert_eq!(refusal.kind(), ErrorKind::InvalidInput);
        assert!(refusal.to_string().contains(named), "{settings}: {refusal}");
    }
    for whole in [
        "ACCESS_KEY_ID=k SECRET_ACCESS_KEY=s ROLE_ARN=role",
        "WEB_IDENTITY_TOKEN_FILE=token ROLE_ARN=role",
        "CONTAINER_CREDENTIALS_FULL_URI=uri CONTAINER_AUTHORIZATION_TOKEN_FILE=token",
        "SKIP_SIGNATURE=true",
    ] {
        check(whole).unwrap();
    }
}

#[test]
fn a_plain_endpoint_and_a_folder_without_links_get_their_next_step() {
    let at = |endpoint: &str| check(&format!("SKIP_SIGNATURE=1 ENDPOINT={endpoint}"));
    assert!(message(at("http://s3.invalid")).contains("set AWS_ALLOW_HTTP=true"));
    assert!(message(at("s3.invalid:9000")).contains("must look like https://"));
    at("http://s3.invalid ALLOW_HTTP=true").and(at("https://s3.invalid")).unwrap();

    let refusal = explain_refused_name(io::ErrorKind::Unsupported.into()).to_string();
    assert!(refusal.contains("hard links") && refusal.contains("another file system"));
    assert_eq!(
        explain_refused_name(io::ErrorKind::AlreadyExists.into()).kind(),
        ErrorKind::Conflict
    );
}
