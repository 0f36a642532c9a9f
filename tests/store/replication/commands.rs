use super::*;

#[test]
fn the_commands_replicate_recover_and_take_over() {
    let folder = Folder::new();
    let line =
        |kind: u16| format!("{{\"edits\": [{{\"at\": [0, 0, 0], \"voxelType\": {kind}}}]}}\n");
    let voxel =
        |store: &str| folder.ok(&format!("voxel {store} --at 0,0,0")).json()["voxelType"].clone();
    Store::open(folder.file("w")).unwrap().close().unwrap();
    folder.write("three", (1..=3).map(line).collect::<String>());
    folder.write("one", line(4));
    folder.refuses("recover bucket copy", &["no store has been replicated"]);
    assert_eq!(folder.json("replicate w bucket")["revision"], 0);
    assert_eq!(
        folder.ok("edit w three --replicate bucket").out.lines().last(),
        Some(r#"{"revision":3}"#)
    );
    assert_eq!(folder.json("replicate w bucket")["bytes"], 0);
    assert_eq!(folder.json("recover bucket copy --revision 2")["revision"], 2);
    assert_eq!(voxel("copy"), 2);
    folder.refuses("recover bucket other --revision 9", &["`--revision 3`"]);
    folder.refuses("recover bucket other --to 2001-01-01", &["reaches back only"]);

    folder.ok("edit w one");
    folder.ok("replicate w bucket");
    assert_eq!(folder.json("recover bucket copy --take-over")["revision"], 4);
    folder.refuses("edit w one --replicate bucket", &["another copy", "--take-over"]);
    folder.ok("edit copy three --replicate bucket");
    folder.ok("recover bucket back --revision 1 --take-over");
    folder.refuses("replicate copy bucket", &["another copy"]);
    folder.ok("recover bucket last --to now");
    assert_eq!(voxel("last"), 1);
    folder.ok("verify last");
    folder.ok("replicate copy bucket --take-over");
    folder.ok("recover bucket last");
    assert_eq!(voxel("last"), 3);
}

#[cfg(feature = "object-storage")]
mod on_s3 {
    use super::*;
    use crate::support::bucket::Bucket as Server;

    fn open(server: &Server) -> Result<Store> {
        Options::new()
            .replicate(&Bucket::from_url(&server.url, server.settings.clone())?)
            .open(server.folder.file("w"))
    }

    #[test]
    #[ignore = "needs the server that .ci/s3 starts"]
    fn a_refusal_prints_no_secret() -> Result<()> {
        let mut server = Server::on_server("ENDPOINT");
        server.settings[2].1 = "a-wrong-secret".into();
        let store = open(&server)?;
        let said = message(place(&store, 0, 1)?.wait_replicated()) + &message(store.close());
        assert!(
            said.contains("403")
                && server.settings[1..3].iter().all(|(_, secret)| !said.contains(secret)),
            "{said}"
        );
        Ok(())
    }

    #[test]
    #[ignore = "needs the server that .ci/s3 starts"]
    fn a_server_without_conditional_writes_is_refused() {
        let server = Server::on_server("GARAGE");
        let refusal =
            message(open(&server).and_then(|store| place(&store, 0, 1)?.wait_replicated()));
        assert!(refusal.contains("ignores `If-None-Match`"), "{refusal}");
        assert_eq!(server.count_objects(), 0);
    }
}
