//! The kernels, corpus and snapshots that ship inside the binary.

use std::path::Path;
use std::sync::OnceLock;

use anyhow::{Result, bail};
use include_dir::Dir;

use super::embedded::KERNELS;
use super::{Declaration, StoredPath, manifest};
use crate::oracle::nearest_name;

/// The hard cases that are kept for each function.
pub fn corpus() -> StoredPath {
    StoredPath::Embedded("corpus".into())
}

/// Every bundled kernel, by name.
pub fn all() -> &'static [Declaration] {
    static ALL: OnceLock<Vec<Declaration>> = OnceLock::new();
    ALL.get_or_init(|| {
        let files = KERNELS.dirs().flat_map(Dir::files);
        let manifests = files.filter(|file| file.path().extension().is_some_and(|ending| ending == "toml"));
        let mut all: Vec<Declaration> = manifests
            .flat_map(|file| {
                let text = file.contents_utf8().expect("bundled manifests are UTF-8");
                let path = StoredPath::Embedded(Path::new("kernels").join(file.path()));
                manifest::parse(text, &path).expect("bundled manifests are valid")
            })
            .collect();
        for declaration in &mut all {
            declaration.origin.words = vec![declaration.name()];
            declaration.origin.snapshots = Some(StoredPath::Embedded("snapshots".into()));
            declaration.origin.corpus = Some(corpus());
        }
        all.sort_by_cached_key(Declaration::name);
        all
    })
}

/// Every kernel of a function, its fast variants included.
pub fn of_function(function: &str) -> Vec<Declaration> {
    all().iter().filter(|kernel| kernel.spec.function.as_deref() == Some(function)).cloned().collect()
}

/// The kernels that `name` stands for: `ndtri.f32` is one, and `ndtri` is one for each format.
pub fn find(name: &str) -> Result<Vec<Declaration>> {
    let named = |declaration: &&Declaration| {
        let full = declaration.name();
        full == name || full == format!("{name}.{}", declaration.spec.dtype.as_deref().unwrap_or_default())
    };
    let found: Vec<Declaration> = all().iter().filter(named).cloned().collect();
    if found.is_empty() {
        let functions = all().iter().filter_map(|declaration| declaration.spec.function.clone());
        let names = functions.chain(all().iter().map(Declaration::name));
        let nearest = nearest_name(name, names).unwrap_or_default();
        bail!(
            "`{name}` is neither a bundled kernel nor a file; did you mean `{nearest}`? `ulpscope list` shows all"
        );
    }
    Ok(found)
}
