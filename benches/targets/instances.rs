//! Forking a large template and an empty one.

use chunkvault::{Intent, Result, Scope, Store};

use crate::{medians, verdict};

pub fn run() -> Result<()> {
    let folder = tempfile::tempdir()?;
    let store = Store::open(folder.path().join("world"))?;
    let (empty, large) = (store.scope("empty")?, store.scope("large")?);
    for x in 0..50 {
        store.write_as(&Intent::imported(), |tx| {
            (0..1000).try_for_each(|z| tx.put_page(&large, [x, 0, z], &[1; 4096]))
        })?;
    }
    store.write(|tx| tx.seal(&empty).and_then(|()| tx.seal(&large)))?.wait_durable()?;
    let fork = |template: &Scope, round: usize| {
        store.write(|tx| tx.fork(template, &format!("{}/{round}", template.key()))).map(drop)
    };
    let [a, b] =
        medians(2000, [&mut |round| fork(&empty, round), &mut |round| fork(&large, round)])?;
    println!(
        "  a fork: {:.1} µs of an empty template, {:.1} µs of one with 50,000 chunks",
        a * 1e6,
        b * 1e6
    );
    verdict("large, over empty", b / a, ..=2.0);
    Ok(())
}
