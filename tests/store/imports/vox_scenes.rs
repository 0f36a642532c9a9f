//! `.vox` files as other programs write them, and boxes that lie far out.

use chunkvault::{Area, Job, Result, vox};

use super::*;

fn numbers(numbers: &[u32]) -> Vec<u8> {
    numbers.iter().flat_map(|number| number.to_le_bytes()).collect()
}

fn dict(pairs: &[(&str, &[u8])]) -> Vec<u8> {
    let mut bytes = numbers(&[pairs.len() as u32]);
    for text in pairs.iter().flat_map(|(name, value)| [name.as_bytes(), value]) {
        bytes.extend([&numbers(&[text.len() as u32]), text].concat());
    }
    bytes
}

fn part(id: &str, content: &[Vec<u8>]) -> Vec<u8> {
    let content = content.concat();
    [id.as_bytes(), &numbers(&[content.len() as u32, 0]), &content].concat()
}

fn file(parts: &[Vec<u8>]) -> Vec<u8> {
    let parts = parts.concat();
    [b"VOX ", &numbers(&[150])[..], b"MAIN", &numbers(&[0, parts.len() as u32]), &parts].concat()
}

/// Of one voxel.
fn model(colour: u8) -> Vec<u8> {
    [part("SIZE", &[numbers(&[1, 1, 1])]), part("XYZI", &[numbers(&[1]), vec![0, 0, 0, colour]])]
        .concat()
}

fn transform(id: u32, name: &[u8], child: u32, shifts: &[&str]) -> Vec<u8> {
    let frames = shifts.iter().flat_map(|shift| dict(&[("_t", shift.as_bytes())])).collect();
    let links = numbers(&[child, u32::MAX, 0, shifts.len() as u32]);
    part("nTRN", &[numbers(&[id]), dict(&[("_name", name)]), links, frames])
}

fn shape(id: u32, model: u32) -> Vec<u8> {
    part("nSHP", &[numbers(&[id, 0, 1, model, 0])])
}

/// Two models, and a root whose group holds the nodes 2 and 4.
fn scene(nodes: &[Vec<u8>]) -> Vec<u8> {
    let group = part("nGRP", &[numbers(&[1, 0, 2, 2, 4])]);
    file(&[model(1), model(36), transform(0, b"", 1, &["0 0 0"]), group, nodes.concat()])
}

/// The x of each voxel, and the notes.
fn imported(file: &[u8]) -> (Vec<i64>, String) {
    let (store, world) = in_memory();
    let done = vox::import(&store, file, &Default::default(), chunkvault::Run::Apply, &Job::new())
        .unwrap();
    let is_solid = |x: &i64| {
        store.voxel(&world, [*x, 0, -1]).unwrap().is_some_and(|voxel| voxel.voxel_type() != 0)
    };
    let found: Vec<i64> = (0..6000).filter(is_solid).collect();
    assert_eq!(found.len() as u64, done.details.voxels);
    (found, done.notes.join("\n"))
}

#[test]
fn nodes_link_by_id_and_a_name_in_any_code_page_is_harmless() {
    let (near, far) = (|name| transform(2, name, 3, &["3 0 0"]), transform(4, b"", 5, &["10 0 0"]));
    for nodes in [
        [near(b""), far.clone(), shape(3, 0), shape(5, 1)],
        [near(b"T\xfcr"), shape(3, 0), far, shape(5, 1)],
    ] {
        assert_eq!(imported(&scene(&nodes)), (vec![3, 10], String::new()));
    }
}

#[test]
fn later_frames_get_a_note() {
    let (found, notes) = imported(&file(&[part("PACK", &[numbers(&[2])]), model(1), model(2)]));
    assert!(found == [0] && notes.ends_with("Later frames left out: 1."), "{notes}");
    let moving = transform(2, b"", 3, &["3 0 0", "4 0 0", "5 0 0"]);
    let (found, notes) = imported(&scene(&[moving, shape(3, 0), shape(4, 1)]));
    assert!(found == [0, 3] && notes.ends_with("Later frames left out: 2."), "{notes}");
}

#[test]
fn all_else_that_is_skipped_gets_a_note() {
    let glass = part("MATL", &[numbers(&[1]), dict(&[("_type", b"_glass")])]);
    let extras = [model(0), glass, part("MATL", &[]), part("WXYZ", &[]), shape(2, 0), shape(4, 0)];
    let (found, notes) = imported(&[scene(&extras), vec![0; 3]].concat());
    assert_eq!(found, [0]);
    assert_says(
        &notes,
        &[
            "no colour: 1",
            "metal, is left out: 1",
            "layers, left out: 1",
            "WXYZ",
            "not place, left out: 2",
            "end, left out: 3",
        ],
    );
}

#[test]
fn teardowns_compressed_models_are_refused_by_name() {
    let folder = Folder::new();
    folder.write(
        "a.vox",
        file(&[part("SIZE", &[numbers(&[1, 1, 1])]), part("TDCZ", &[vec![0; 20]])]),
    );
    folder.refuses("import w a.vox", &["Teardown", "TDCZ"]);
}

#[test]
fn a_far_box_is_exported_within_the_editors_world_and_goes_back() -> Result<()> {
    for (area, is_too_long) in [
        (Area::new([312, 0, 0], [312, 0, 0]), false),
        (Area::new([-90_000, 70, 62], [-89_876, 70, 62]), false),
        (Area::new([0, 0, 0], [0, 0, 125]), true),
    ] {
        let ((store, world), (copy, _), mut file) = (in_memory(), in_memory(), Vec::new());
        let corners = [
            area.min().map(|axis| i64::from(axis) * 16),
            area.max().map(|axis| i64::from(axis) * 16 + 15),
        ];
        store.write(|tx| tx.set_voxels(&world, corners.map(|at| (at, 7))))?;
        let done = vox::export(&mut file, &store.snapshot()?, &world, area, &Job::new())?;
        assert_eq!(done.exceeds_editor, is_too_long);
        let data = dot_vox::load_bytes(&file).unwrap();
        let mut is_within = true;
        for (model, nodes) in data.models.iter().zip(data.scenes[2..].chunks(2)) {
            let dot_vox::SceneNode::Transform { frames, .. } = &nodes[0] else { panic!() };
            let (at, size) = (frames[0].position().unwrap(), model.size);
            for (centre, side) in [(at.x, size.x), (at.y, size.y), (at.z, size.z)] {
                is_within &= centre.unsigned_abs() + side / 2 <= 1000;
            }
        }
        assert_eq!(is_within, !is_too_long);
        let back =
            vox::import(&copy, &*file, &Default::default(), chunkvault::Run::Apply, &Job::new())?;
        assert_eq!(back.details.voxels, 2);
        for at in corners {
            assert_eq!(copy.voxel(&copy.scope("")?, at)?, Some(7.into()));
        }
    }
    Ok(())
}

#[test]
fn an_earlier_export_still_imports_and_an_added_model_follows_its_box() {
    let with_box = |name, shift| {
        scene(&[
            transform(2, name, 3, &[shift]),
            shape(3, 0),
            transform(4, b"tree", 5, &["9 0 0"]),
            shape(5, 1),
        ])
    };
    assert_eq!(imported(&with_box(b"chunkvault box", "5008 0 0")).0, [9, 5008]);
    assert_eq!(imported(&with_box(b"chunkvault box 5000,0,0", "8 0 0")).0, [5008, 5009]);
}

#[test]
fn a_high_type_that_the_first_release_wrote_as_negative_comes_back() -> Result<()> {
    let material = part("MATL", &[numbers(&[1]), dict(&[("_chunkvault_type", b"-25536")])]);
    let ((store, world), file) = (in_memory(), file(&[model(1), material]));
    vox::import(&store, &*file, &Default::default(), chunkvault::Run::Apply, &Job::new())?;
    assert_eq!(store.voxel(&world, [0, 0, -1])?, Some(40000.into()));
    Ok(())
}
