//! A remote in a folder or on a server of `.ci/s3`, and a scope to push there.

use chunkvault::object_storage::{PullOptions, PushOptions, Pushed, Remote, pull, push};
use chunkvault::{Area, Job, Record, Result, Store};

use super::{Folder, generate};

pub struct Bucket {
    pub url: String,
    pub settings: Vec<(String, String)>,
    pub folder: Folder,
}

impl Bucket {
    pub fn in_a_folder() -> Self {
        let folder = Folder::new();
        Self { url: folder.url(), settings: Vec::new(), folder }
    }

    pub fn on_server(server: &str) -> Self {
        let given = |name: &str| {
            std::env::var(format!("CHUNKVAULT_TEST_S3_{name}")).expect("run this through .ci/s3")
        };
        let settings = [
            ("AWS_ENDPOINT", given(server)),
            ("AWS_ACCESS_KEY_ID", given("KEY")),
            ("AWS_SECRET_ACCESS_KEY", given("SECRET")),
            ("AWS_ALLOW_HTTP", "true".into()),
        ];
        Self {
            url: format!("s3://worlds/{}", fastrand::u64(..)),
            settings: settings.map(|(name, value)| (name.into(), value)).into(),
            folder: Folder::new(),
        }
    }

    pub fn remote(&self) -> Remote {
        Remote::new(&self.url, self.settings.clone()).unwrap()
    }

    pub fn push(&self, store: &Store) -> Result<Pushed> {
        push(store, &store.scope("town")?, &self.remote(), &PushOptions::default(), &Job::new())
    }

    /// Into a new store.
    pub fn pull(&self, area: Option<Area>) -> Result<Store> {
        let (store, mut options) = (Store::in_memory()?, PullOptions::default());
        options.area = area;
        pull(&store, "town", &self.remote(), &options, &Job::new()).map(|_| store)
    }

    pub fn count_objects(&self) -> usize {
        let settings =
            self.settings.iter().map(|(name, value)| (name.to_lowercase(), value.clone()));
        let (objects, root) =
            object_store::parse_url_opts(&self.url.parse().unwrap(), settings).unwrap();
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
        let list = |folder| runtime.block_on(objects.list_with_delimiter(Some(&folder))).unwrap();
        let (mut folders, mut count) = (vec![root], 0);
        while let Some(listed) = folders.pop().map(list) {
            count += listed.objects.len();
            folders.extend(listed.common_prefixes);
        }
        count
    }
}

pub fn town(store: Store, far_corner: [i32; 3]) -> Result<Store> {
    let (town, mut mayor) = (store.scope("town")?, Record::new("mayor", "Villager"));
    generate(&store, &town, Area::new([0; 3], far_corner));
    mayor.place = town.place([0; 3])?;
    store.write(|tx| tx.save_record(&mayor))?;
    Ok(store)
}

pub fn set_voxel(store: &Store, voxel_type: u16) -> Result<()> {
    store
        .write(|tx| tx.scope("town").and_then(|town| tx.set_voxel(&town, [0; 3], voxel_type)))
        .map(drop)
}

/// Makes a test of each scenario on a folder, and one on MinIO.
macro_rules! on_both {
    ($($scenario:ident),*) => {
        mod in_a_folder {
            $(#[test]
            fn $scenario() -> chunkvault::Result<()> {
                super::$scenario(&super::Bucket::in_a_folder())
            })*
        }
        mod on_s3 {
            $(#[test]
            #[ignore = "needs the server that .ci/s3 starts"]
            fn $scenario() -> chunkvault::Result<()> {
                super::$scenario(&super::Bucket::on_server("ENDPOINT"))
            })*
        }
    };
}
pub(crate) use on_both;
