//! Luanti worlds for the tests of edits: made by an export, and imported into the store `w`.

use chunkvault::{Area, Job, Options, Record, Result, TypeInfo, Voxel, VoxelBox, luanti};

use super::*;

/// An empty inventory follows the fields.
pub fn metadata(key: &str, value: &str) -> Vec<u8> {
    let field = [
        &(key.len() as u16).to_be_bytes()[..],
        key.as_bytes(),
        &(value.len() as u32).to_be_bytes(),
        value.as_bytes(),
    ];
    [b"lua\x01\0\0\0\0\x01", &field.concat()[..], b"\0EndInventory\n"].concat()
}

pub struct Node<'a> {
    pub at: [i64; 3],
    pub name: &'a str,
    pub param2: u8,
    pub state: Option<Vec<u8>>,
}

pub fn node(at: [i64; 3], name: &str, param2: u8) -> Node<'_> {
    Node { at, name, param2, state: None }
}

#[derive(Default)]
pub struct Map<'a> {
    /// They are stone below y 0, and air above.
    pub generated: Vec<Area>,
    /// One outside those is in a block that is marked as not generated.
    pub nodes: Vec<Node<'a>>,
    /// The block, the position within it, and the record's state.
    pub objects: Vec<([i32; 3], [f32; 3], Vec<u8>)>,
    pub chunk_size: Option<&'a str>,
}

impl<'a> Map<'a> {
    /// The map chunk around the origin.
    pub fn with(nodes: impl IntoIterator<Item = Node<'a>>) -> Self {
        let generated = vec![Area::around([0; 3], 2)];
        Self { generated, nodes: nodes.into_iter().collect(), ..Self::default() }
    }

    /// As the folder `in`.
    pub fn write(self) -> Result<Folder> {
        let folder = Folder::new();
        let (store, world) = in_memory();
        let mut names = vec!["air", "default:stone"];
        store.write(|tx| {
            tx.set_has_generator(&world, true)?;
            let param2 =
                tx.declare_channel(&world, "param2", chunkvault::ChannelKind::Authored, 0_u8)?;
            for area in &self.generated {
                let ([west, low, south], [east, high, north]) = (area.min(), area.max());
                for y in low..=high {
                    let layer = Area::new([west, y, south], [east, y, north]);
                    tx.fill(&world, VoxelBox::from(layer), u16::from(y < 0))?;
                }
            }
            for Node { at, name, param2: value, state } in &self.nodes {
                names.extend((!names.contains(name)).then_some(name));
                let kind = names.iter().position(|known| known == name).unwrap() as u16;
                let voxel =
                    state.clone().map_or(kind.into(), |state| Voxel::with_state(kind, state));
                tx.set_voxel(&world, *at, voxel)?;
                tx.fill(&param2, VoxelBox::new(*at, *at), *value)?;
            }
            for (index, (at, position, state)) in self.objects.iter().enumerate() {
                let mut record = Record::new(index.to_string(), "object");
                record.place = world.place(*at)?;
                record.pose.position = *position;
                record.state.clone_from(state);
                tx.create_record(&record)?;
            }
            let mut named = (0..).zip(&names);
            named.try_for_each(|(kind, name)| {
                tx.set_type(&world, kind, Some(&TypeInfo::new(*name, None)))
            })
        })?;
        luanti::export(&store.snapshot()?, &world, folder.file("in"), 1, &Job::new())?;
        let size = self.chunk_size.unwrap_or("5");
        folder.write(
            "in/map_meta.txt",
            format!("mg_name = v7\nchunksize = {size}\n[end_of_params]\n"),
        );
        Ok(folder)
    }

    pub fn import(self) -> Result<Folder> {
        self.write().inspect(|folder| _ = folder.ok("import w in"))
    }
}

/// The name, `param2` and state of each node of a box, with x fastest.
pub fn nodes_in(
    folder: &Folder,
    store: &str,
    voxels: VoxelBox,
) -> Result<Vec<(String, u8, String)>> {
    let store = Options::new().read_only().open(folder.file(store))?;
    let snapshot = store.snapshot()?;
    let world = store.scope("")?;
    let palette = snapshot.palette(&world)?;
    let mut param2 = vec![0_u8; voxels.volume()];
    _ = snapshot.read_box(&snapshot.channel(&world, "param2")?, voxels, &mut param2)?;
    let [xs, ys, zs] = [0, 1, 2].map(|axis| voxels.min()[axis]..=voxels.max()[axis]);
    let mut nodes = Vec::new();
    for z in zs {
        for y in ys.clone() {
            for x in xs.clone() {
                let voxel = snapshot.voxel(&world, [x, y, z])?.unwrap();
                let state = voxel.state().and_then(luanti::state_as_text).unwrap_or_default();
                nodes.push((palette[&voxel.voxel_type()].name.clone(), param2[nodes.len()], state));
            }
        }
    }
    Ok(nodes)
}

/// Such as `default:chest 2 {…}`.
pub fn node_at(folder: &Folder, at: [i64; 3]) -> String {
    let (name, param2, state) = nodes_in(folder, "w", VoxelBox::new(at, at)).unwrap().remove(0);
    format!("{name} {param2} {state}").trim_end().into()
}

pub fn revision(folder: &Folder) -> serde_json::Value {
    folder.json("stats w")["revision"].clone()
}
