//! What must hold for any input. Each function is a target in `fuzz/`.

use std::cell::RefCell;
use std::sync::LazyLock;

use chunkvault::channels::Sample;
use chunkvault::ids::{PartId, parse_hosted_part_id, parse_part_id};
use chunkvault::internals::{self, decode_page, with_decoded_samples, with_encoded_page};
use chunkvault::listing::Cursor;
use chunkvault::maintenance::{diff, verify};
use chunkvault::{Area, Coord, Job, RuntimeId, Store, WireChunk, json};

use super::dice::Dice;
use super::disk::{LOG, SimulatedDisk};
use super::logged::{Logged, commits_in};
use super::model::Model;

/// The contract's grammar, without the standard parser that the product uses.
fn plain_number(digits: &str) -> Option<i128> {
    let add = |sum: i128, digit: char| sum.checked_mul(10)?.checked_add(digit.to_digit(10)?.into());
    digits.chars().try_fold(0, add).filter(|_| !digits.is_empty())
}

fn plain_part_id(fields: &[&str]) -> Option<Coord> {
    let axis = |field: &str| match field.strip_prefix('-') {
        Some(digits) => i32::try_from(-plain_number(digits)?).ok(),
        None => i32::try_from(plain_number(field.strip_prefix('+').unwrap_or(field))?).ok(),
    };
    let ["c", x, y, z] = fields else { return None };
    Some([axis(x)?, axis(y)?, axis(z)?])
}

pub fn part_id(input: &[u8]) {
    let text = String::from_utf8_lossy(input);
    let parsed = parse_part_id(&text);
    assert_eq!(parsed, plain_part_id(&text.split('/').collect::<Vec<_>>()));
    if let Some(at) = parsed {
        assert_eq!(
            (parse_part_id(&PartId::root(at).to_string()), parse_hosted_part_id(&text)),
            (parsed, None)
        );
    }
}

pub fn hosted_part_id(input: &[u8]) {
    let text = String::from_utf8_lossy(input);
    let fields: Vec<&str> = text.split('/').collect();
    let (key, rest) = fields.split_at(fields.len().saturating_sub(4));
    let (key, parsed) = (key.join("/"), parse_hosted_part_id(&text));
    assert_eq!(parsed, plain_part_id(rest).filter(|_| !key.is_empty()).map(|at| (&*key, at)));
    if let Some((key, at)) = parsed {
        assert_eq!(parse_hosted_part_id(&PartId::hosted(key, at).to_string()), parsed);
    }
}

/// Cursors are the other ids that come back as text.
pub fn container_id(input: &[u8]) {
    let text = String::from_utf8_lossy(input);
    let parsed = RuntimeId::from_container_id(&text);
    assert_eq!(
        parsed.map(|id| id.0),
        text.strip_prefix("rt_").and_then(plain_number).and_then(|id| id.try_into().ok())
    );
    assert_eq!(parsed.and_then(|id| RuntimeId::from_container_id(&id.container_id())), parsed);
    assert!(
        text.parse::<Cursor>().ok().is_none_or(|cursor| cursor.to_string() == text.to_lowercase())
    );
}

fn decoded(encoded: &[u8], portable: bool) -> Option<[u8; 4096]> {
    let mut page = [u8::from(portable); 4096];
    decode_page(encoded, portable, &mut page).ok().map(|()| page)
}

/// The input as an encoding, and repeated as a page.
fn pages(input: &[u8]) -> impl Iterator<Item = [u8; 4096]> {
    let page = decoded(input, false);
    assert!(page == decoded(input, true));
    page.into_iter()
        .chain((!input.is_empty()).then(|| std::array::from_fn(|index| input[index % input.len()])))
}

pub fn page_codec(input: &[u8]) {
    for page in pages(input) {
        let [vector, scalar] =
            [false, true].map(|portable| with_encoded_page(&page, portable, <[u8]>::to_vec));
        assert!(
            vector == scalar
                && decoded(&vector, false) == Some(page)
                && decoded(&vector, true) == Some(page)
        );
    }
}

pub fn dense_codec(input: &[u8]) {
    const DENSE: u8 = 4;
    for page in pages(&[&[DENSE], input].concat()) {
        assert!(decoded(&internals::encode_page_densely(&page), false) == Some(page));
    }
}

/// The input as an encoding of each kind, and repeated as a page of each.
pub fn wide_codecs(input: &[u8]) {
    fn samples<T: Sample>(input: &[u8], repeated: [T; 4096]) {
        for page in with_decoded_samples(input, |page| *page).into_iter().chain([repeated]) {
            let encoded = internals::encode_samples(&page);
            assert_eq!(
                with_decoded_samples(&encoded, |again: &[T; 4096]| *again == page),
                Some(true)
            );
        }
    }
    let byte = |index: usize| input.get(index % input.len().max(1)).copied().unwrap_or(0);
    let words: [u32; 4096] =
        std::array::from_fn(|i| u32::from_le_bytes([0, 1, 2, 3].map(|j| byte(4 * i + j))));
    samples(input, words.map(|word| word as u8));
    samples(input, words.map(|word| word as u16));
    samples(input, words);
    let mut decoded = [0; 4096];
    let given = internals::decode_types(input, &mut decoded).ok().map(|()| decoded);
    for types in given.into_iter().chain([words.map(|word| word as u16)]) {
        internals::with_encoded_types(&types, |encoded| {
            internals::decode_types(encoded, &mut decoded)
        })
        .unwrap();
        assert!(decoded == types);
    }
}

/// A table's number, the length of a key, the key and the value.
pub fn rows(input: &[u8]) {
    if let [table, length, rest @ ..] = input
        && let Some((key, value)) = rest.split_at_checked(usize::from(*length))
    {
        internals::round_trip_row(*table, key, value);
    }
}

fn assert_same(a: &Store, b: &Store) {
    diff(&a.snapshot().unwrap(), &b.snapshot().unwrap(), &Job::new(), |found| panic!("{found:?}"))
        .unwrap();
}

fn assert_sound(store: &Store) {
    assert_eq!(verify(store, &Job::new()).unwrap().damage, []);
}

fn new_store() -> Store {
    chunkvault::Options::new()
        .pass_host_flags()
        .full_check(false)
        .worker_threads(0)
        .open_in_memory()
        .unwrap()
}

/// Making stores takes most of the time. So the fuzzer first imports into one that it keeps for a
/// while, and goes on to the round trip with some of the inputs that pass.
fn is_worth_new_stores(input: &[u8], import: impl FnOnce(&Store) -> bool) -> bool {
    thread_local!(static KEPT: RefCell<Store> = new_store().into());
    KEPT.with_borrow_mut(|store| {
        if store.counters().revision > 200 {
            *store = new_store();
        }
        import(store) && crc32fast::hash(input).is_multiple_of(4) || cfg!(test)
    })
}

pub fn json_import(input: &[u8]) {
    json::read_edits(input, |_| Ok(1), |_| Ok(())).ok();
    let import = |store: &Store| {
        json::import(store, input, &Default::default(), chunkvault::Run::Apply, &Job::new())
    };
    if !is_worth_new_stores(input, |store| {
        import(store).is_ok_and(|done| done.unreadable.is_empty())
    }) {
        return;
    }

    let (store, job, mut lines) = (new_store(), Job::new(), Vec::new());
    import(&store).ok();
    if store.counters().revision > 0 {
        json::export_store(&mut lines, &store.snapshot().unwrap(), None, json::Detail::All, &job)
            .unwrap();
        let copy = new_store();
        let refused =
            json::import(&copy, &*lines, &Default::default(), chunkvault::Run::Apply, &job)
                .unwrap()
                .unreadable;
        assert!(refused.is_empty(), "{refused:?}");
        assert_same(&store, &copy);
        assert_sound(&store);
    }
}

/// The input as a file, and as one chunk, which must read the same wherever in a file it lies.
pub fn region(input: &[u8]) {
    internals::read_region(input).ok();
    let at_sector = |sector: u32| {
        let mut file = vec![0; 4096 * sector as usize];
        file[..4].copy_from_slice(
            &(sector << 8 | (input.len() + 4).div_ceil(4096).min(255) as u32).to_be_bytes(),
        );
        internals::read_region(&[&file, &(input.len() as u32).to_be_bytes()[..], input].concat())
            .ok()
    };
    assert_eq!(at_sector(2), at_sector(3));
}

pub fn vox(input: &[u8]) {
    let import = |store: &Store, file: &[u8]| {
        chunkvault::vox::import(
            store,
            file,
            &Default::default(),
            chunkvault::Run::Apply,
            &Job::new(),
        )
    };
    if !is_worth_new_stores(input, |store| import(store, input).is_ok()) {
        return;
    }
    let (store, job, mut file) = (new_store(), Job::new(), Vec::new());

    if import(&store, input).is_ok() {
        let before = store.snapshot().unwrap();
        if chunkvault::vox::export(
            &mut file,
            &before,
            &store.scope("").unwrap(),
            Area::new([-1; 3], [0; 3]),
            &job,
        )
        .is_ok()
        {
            import(&store, &file).unwrap();
            diff(&before, &store.snapshot().unwrap(), &job, |found| panic!("{found:?}")).unwrap();
        }
    }
}

/// After an even byte, the body of a frame with sound checksums. After an odd one, damage: five bytes
/// each, for a place, and for a second place or a value.
pub fn log(input: &[u8]) {
    static SOUND: LazyLock<Logged> = LazyLock::new(|| Logged::new(8));
    let (mut files, Some((mode, rest))) = (SOUND.files.clone(), input.split_first()) else {
        return;
    };
    let (log, is_forged) = (&mut files[LOG], mode % 2 == 0);
    if is_forged {
        internals::append_frame(log, rest);
    }
    for &[what, a, b, c, d] in rest.as_chunks().0.iter().filter(|_| !is_forged) {
        let [at, other] = [[a, b], [c, d]]
            .map(|place| usize::from(u16::from_le_bytes(place)) % SOUND.end().min(log.len()));
        match what % 8 {
            0 => log.truncate(at + 1),
            1 => log[at.min(other)..at.max(other)].fill(0),
            2 => log.copy_within(at.max(other).., at.min(other)),
            _ => log[at] ^= c,
        }
    }
    let options = chunkvault::Options::new().scratch().worker_threads(0);
    let open = |options| internals::open_disk(options, SimulatedDisk::with(files.clone()));
    match open(&options) {
        Ok(store) if is_forged => drop(verify(&store, &Job::new())),
        Ok(store) => assert!(commits_in(&store).unwrap() >= Logged::FIRST),
        Err(_) if is_forged => {}
        Err(_) => assert!(commits_in(&open(&options.clone().abandon_log()).unwrap()).is_some()),
    }
}

pub fn sealed_for_the_wire(body: &[u8]) -> Vec<u8> {
    [body, &(xxhash_rust::xxh3::xxh3_64(body) as u32).to_le_bytes()].concat()
}

/// The input as it is, and with a sound checksum.
pub fn wire(input: &[u8]) {
    for chunk in [input, &sealed_for_the_wire(input)].into_iter().flat_map(WireChunk::from_bytes) {
        chunk.resolved_types(&mut [0; 4096]);
        assert!(WireChunk::from_bytes(&chunk.to_bytes().unwrap()).unwrap() == chunk);
    }
}

/// Messages without their checksums, each after its length in two bytes.
pub fn framed(messages: &[Vec<u8>]) -> Vec<u8> {
    let bodies = messages.iter().map(|message| &message[..message.len() - 4]);
    bodies.flat_map(|body| [&(body.len() as u16).to_le_bytes(), body].concat()).collect()
}

pub fn frames(mut input: &[u8]) -> impl Iterator<Item = &[u8]> {
    std::iter::from_fn(move || {
        let (length, rest) = input.split_first_chunk()?;
        let body;
        (body, input) = rest.split_at(rest.len().min(u16::from_le_bytes(*length).into()));
        Some(body)
    })
}

/// Each frame as it is and with a sound checksum: as a delta, as a saved world, and as a client's holdings.
pub fn deltas(input: &[u8]) {
    use chunkvault::streaming::ClientWorld;
    use chunkvault::{ViewEvent, ViewPlan, WireParts};

    static STORE: std::sync::LazyLock<Store> = std::sync::LazyLock::new(|| {
        let store = Store::in_memory().unwrap();
        let world = store.scope("").unwrap();
        store.write(|tx| tx.put_page(&world, [1, 0, -1], &[7; 4096])).unwrap();
        store
    });
    let plan = ViewPlan::new(&STORE.scope("").unwrap(), [1, 0, -1], 0).deltas(WireParts::new());
    let (mut view, mut client) = (STORE.view(plan).unwrap(), ClientWorld::new());
    for message in
        frames(input).take(32).flat_map(|body| [body.to_vec(), sealed_for_the_wire(body)])
    {
        let before = client.holdings();
        let applied = client.apply(&message).map(drop);
        assert!(applied.is_ok() || client.holdings() == before);
        let outcomes =
            [applied, ClientWorld::from_bytes(&message).map(drop), view.client_has(&message)];
        for error in outcomes.into_iter().filter_map(Result::err) {
            use chunkvault::ErrorKind::{Conflict, InvalidInput, OverLimit, TooNew};
            assert!(
                matches!(error.kind(), Conflict | InvalidInput | OverLimit | TooNew),
                "{error:?}"
            );
        }
    }
    let saved = ClientWorld::from_bytes(&client.to_bytes().unwrap()).unwrap();
    assert_eq!(saved.holdings(), client.holdings());

    // Whatever the client has come to hold, one exchange gives it the server's world.
    view.client_has(&client.holdings()).unwrap();
    view.wait();
    while let Some(event) = view.poll().unwrap() {
        if let ViewEvent::Delta(delta) = event {
            client.apply(delta.bytes()).unwrap();
        }
    }
    assert_eq!((client.chunks().count(), client.voxel([16, 0, -1])), (1, Some(7)));
}

pub fn operations(input: &[u8]) {
    run_model(input, false);
}

/// As [`operations`], with wide pages, channels and brushes among them.
pub fn bulk_operations(input: &[u8]) {
    run_model(input, true);
}

fn run_model(input: &[u8], writes_in_bulk: bool) {
    let (mut model, mut dice) = (Model::new(), Dice(input.into()));
    model.writes_in_bulk = writes_in_bulk;
    let store = model
        .options()
        .memory_budget(0)
        .full_check(false)
        .worker_threads(0)
        .open_in_memory()
        .unwrap();
    while !dice.0.is_empty() {
        model.step(&store, &mut dice).unwrap();
    }
    model.world.assert_in(&store.snapshot().unwrap()).unwrap();
    assert_sound(&store);
}

pub fn stream(input: &[u8]) {
    chunkvault::internals::read_stream_object(input);
}
