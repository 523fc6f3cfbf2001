//! Has cargo rebuild the crate when a migration or a static file is added.

fn main() {
    // The macros that embed these folders notice a changed file, but not a new one.
    println!("cargo::rerun-if-changed=../../migrations");
    println!("cargo::rerun-if-changed=../../static");
}
