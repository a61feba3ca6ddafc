//! What must hold of the files in the repository.

mod docs;
#[path = "../../tools/fuzz_targets.rs"]
mod fuzz_targets;
#[path = "../../tools/generated.rs"]
mod generated;
mod generated_files;
mod imports;

use std::path::Path;

fn root() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR"))
}
