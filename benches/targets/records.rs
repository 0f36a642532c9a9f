//! Reading one chunk's records among few and among many.

use std::path::Path;

use chunkvault::{Area, Intent, Options, Record, Result, Store};

use crate::{medians, verdict};

const IN_A_CHUNK: i32 = 10;

fn populated(path: &Path, records: i32) -> Result<Store> {
    let store = Store::open(path)?;
    let world = store.scope("world")?;
    for first in (0..records).step_by(2000) {
        store.write_as(&Intent::imported(), |tx| {
            (first..first + 2000).try_for_each(|number| {
                // The keys say nothing about the place, as UUIDs do not.
                let mut mob =
                    Record::new(format!("{:08x}", number.wrapping_mul(0x2545_f491)), "Mob");
                (mob.place, mob.state) = (world.place([number / IN_A_CHUNK, 0, 0])?, vec![7; 64]);
                tx.save_record(&mob).map(drop)
            })
        })?;
    }
    store.close()?;
    Options::new().read_only().open(path)
}

pub fn run() -> Result<()> {
    let folder = tempfile::tempdir()?;
    let [few, many] = [10_000, 1_000_000].map(|records| {
        populated(&folder.path().join(records.to_string()), records).map(|store| (store, records))
    });
    let (few, many) = (few?, many?);
    let read = |(store, records): &(Store, i32), chunk: usize| {
        let at = [chunk as i32 * 7919 % (records / IN_A_CHUNK), 0, 0];
        let found = store
            .snapshot()?
            .records_in_area(&store.scope("world")?, Area::new(at, at))
            .collect::<Result<Vec<_>>>()?;
        assert_eq!(found.len(), IN_A_CHUNK as usize);
        Ok(())
    };
    for (chunks, which) in [(100, "the same 100 chunks again and again"), (usize::MAX, "any chunk")]
    {
        let [a, b] = medians(
            20_000,
            [&mut |round| read(&few, round % chunks), &mut |round| read(&many, round % chunks)],
        )?;
        println!(
            "  {which}: {:.1} µs among 10,000 records, {:.1} µs among 1,000,000",
            a * 1e6,
            b * 1e6
        );
        verdict("among many, over among few", b / a, ..=2.0);
    }
    Ok(())
}
