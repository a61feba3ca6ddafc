fn main() {
    // The library embeds these folders, and cargo does not notice files being added to them.
    for folder in ["kernels", "corpus", "snapshots"] {
        println!("cargo::rerun-if-changed={folder}");
    }
}
