//! Asks the linker for a smaller release, where it is able to make one.

use std::env::var;
use std::path::Path;
use std::process::Command;

/// Merges functions whose code is the same. GNU ld cannot.
const FOLD: &str = "-Wl,--icf=all";
/// Packs the addresses that the loader must adjust, which also lets the program start sooner.
const PACK: &str = "-Wl,-z,pack-relative-relocs";

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    let [host, target, profile] = ["HOST", "TARGET", "PROFILE"].map(setting);
    if profile != "release" || host != target || !target.ends_with("-linux-gnu") {
        return;
    }
    // A program already needs the glibc that it was linked with, and must not need a later one.
    let packs = glibc().is_some_and(|version| version >= (2, 36));
    for flag in [FOLD].into_iter().chain(packs.then_some(PACK)) {
        if works(flag) == Some(true) {
            println!("cargo::rustc-link-arg-bin=counterfoil={flag}");
        }
    }
}

fn setting(name: &str) -> String {
    var(name).unwrap_or_default()
}

fn glibc() -> Option<(u32, u32)> {
    let said = Command::new("getconf").arg("GNU_LIBC_VERSION").output().ok()?.stdout;
    let mut numbers = str::from_utf8(&said).ok()?.strip_prefix("glibc ")?.trim().split('.');
    Some((numbers.next()?.parse().ok()?, numbers.next()?.parse().ok()?))
}

/// Whether an empty program links with `flag`, by the user's own linker, and then runs.
fn works(flag: &str) -> Option<bool> {
    let program = Path::new(&setting("OUT_DIR")).join("probe");
    let source = program.with_extension("rs");
    std::fs::write(&source, "fn main() {}").ok()?;
    let linked = Command::new(setting("RUSTC"))
        .args(setting("CARGO_ENCODED_RUSTFLAGS").split('\x1f').filter(|flag| !flag.is_empty()))
        .args(var("RUSTC_LINKER").map(|linker| format!("-Clinker={linker}")))
        .args([&format!("-Clink-arg={flag}"), "-o"])
        .args([&program, &source])
        .status();
    Some(linked.ok()?.success() && Command::new(program).status().ok()?.success())
}
