//! Element ids.

use std::sync::atomic::{AtomicU64, Ordering};

use chunkvault::records::RecordDifference;
use chunkvault::{Element, ElementId, Options, Record, Result};

use crate::support::*;

fn chest(items: &[&str]) -> Record {
    let mut chest = Record::new("chest", "Chest");
    items.iter().for_each(|item| chest.list_mut("items").push(Element::new(*item)));
    chest
}

fn ids(record: &Record) -> Vec<ElementId> {
    record.list("items").iter().map(|item| item.id().unwrap().clone()).collect()
}

#[test]
fn ids_are_minted_at_write_and_drawn_again_on_a_collision() -> Result<()> {
    let draws = AtomicU64::new(0);
    let store = Options::new()
        .random(move || 0xffff_0000_0000_00a0 + draws.fetch_add(1, Ordering::Relaxed) / 2)
        .open_in_memory()?;
    assert_eq!(store.snapshot()?.format_flags()?, []);
    let saved = store.write(|tx| tx.save_record(&chest(&["a", "b"])))?.into_value();
    assert_eq!(
        ids(&saved).iter().map(ElementId::to_string).collect::<Vec<_>>(),
        ["0000000000a0", "0000000000a1"]
    );
    assert_eq!(store.snapshot()?.record("chest")?, Some(saved));
    assert_eq!(store.snapshot()?.format_flags()?[0].0, "element-ids");
    Ok(())
}

#[test]
fn legacy_ids_are_pinned_and_minted_once() {
    let mut records = [chest(&["torch", "torch"])];
    assert_eq!(
        [Record::mint_legacy_ids(&mut records), Record::mint_legacy_ids(&mut records)],
        [2, 0]
    );
    assert_eq!(
        ids(&records[0]).iter().map(ElementId::to_string).collect::<Vec<_>>(),
        ["edfa07e86b29", "5cd2121c25ca"]
    );
}

#[test]
fn a_repeated_or_malformed_id_is_refused_by_record_list_and_id() {
    let (store, _) = in_memory();
    for (id, named) in [
        (ElementId::Minted(7), "\"000000000007\" is repeated"),
        (ElementId::Minted(1 << 48), "malformed"),
        (ElementId::Derived(String::new()), "malformed"),
    ] {
        let mut record = chest(&[]);
        *record.list_mut("items") =
            [ElementId::Minted(7), id].into_iter().map(|id| Element::with_id(id, "")).collect();
        let refusal = message(store.write(|tx| tx.save_record(&record)));
        assert!(
            ["\"chest\"", "\"items\"", named].iter().all(|words| refusal.contains(words)),
            "{refusal}"
        );
    }
    assert!(ElementId::parse_minted("3FA9C1D2E4B7").is_err());
}

#[test]
fn edits_and_differences_go_by_id() -> Result<()> {
    let (store, _) = in_memory();
    let before = store.write(|tx| tx.save_record(&chest(&["a", "b", "c", "d"])))?.into_value();
    let (mut after, [a, b, _, d]) = (before.clone(), ids(&before).try_into().unwrap());
    let items = after.list_mut("items");
    items.move_after(&d, None)?;
    items.remove(&b)?;
    items.update(&a)?.data = "A".into();
    items.insert_after(Some(&a), Element::derived("bow", "e"))?;
    let bow = ElementId::Derived("bow".into());
    items.update(&bow)?.name = Some("prow".into());
    assert!(items.iter().map(|item| item.data[0]).eq(*b"dAec"));
    let list = || "items".to_owned();
    let expected = [
        RecordDifference::Changed { list: list(), id: a },
        RecordDifference::Added { list: list(), id: Some(bow) },
        RecordDifference::Removed { list: list(), id: b },
        RecordDifference::Moved { list: list(), id: d },
    ];
    assert_eq!(before.diff(&after), expected);
    assert!(
        before.same_content(&chest(&["a", "b", "c", "d"]))
            && !before.same_content(&chest(&["b", "a", "c", "d"]))
    );
    Ok(())
}
