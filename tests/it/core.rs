//! The crates that a third party must trust stay pure Rust, with no file, clock or socket.

use std::process::Command;

use crate::support::{Ran, repository};

const CRATES: [&str; 4] = ["format", "rules", "verify", "report"];

/// The other crates that they may use. Add one only if, with the features that it is given, it
/// needs no C and the core cannot reach the machine through it.
const ALLOWED: &str = "anstyle base64 blake3 cms csv csv-core der ed25519-dalek flate2 hex html5gum \
    imara-diff ipld-core jiff maud memchr ml-dsa p256 p384 p521 rawzip rayon regex regex-automata regex-syntax rsa \
    rustls-pki-types rustls-webpki serde serde_bytes serde_ipld_dagcbor serde_json sha1 sha2 \
    strsim thiserror toml unicode-general-category unicode-normalization";

/// What a crate needs in order to build or call C, or to call the system.
const NATIVE: [&str; 7] = ["cc", "cmake", "libc", "rustix", "getrandom", "mio", "socket2"];

/// The ways to the machine through the standard library and the crates above.
const CALLS: [&str; 15] = [
    "fs::",
    "net::",
    "process::",
    "env::",
    "os::",
    "Instant",
    "SystemTime",
    "::now(",
    "from_path(",
    ".exists()",
    ".is_file()",
    ".is_dir()",
    ".canonicalize()",
    ".metadata()",
    ".read_dir()",
];

/// blake3 uses its own assembly if there is a C compiler, and does without if not. cpufeatures
/// asks libc about some processors.
const EXEMPT: [&str; 2] = ["blake3", "cpufeatures"];

/// Each package in a crate's own tree, whatever the rest of the workspace turns on, as the path
/// of names from the crate to it.
fn tree(name: &str) -> Vec<Vec<String>> {
    let mut cargo = Command::new(env!("CARGO"));
    cargo.current_dir(repository("")).args(["tree", "-p", &format!("counterfoil-{name}")]);
    let ran =
        Ran::of(cargo.args("--frozen --edges normal,build --prefix depth --no-dedupe".split(' ')));
    let (ran, mut path) = (ran.exits(0), Vec::new());
    let paths = ran.stdout.lines().map(|line| {
        let (depth, package) = line.split_at(line.find(char::is_alphabetic).unwrap());
        path.truncate(depth.parse().unwrap());
        path.extend(package.split(' ').next().map(String::from));
        path.clone()
    });
    paths.collect()
}

fn foreign_to_the_core(name: &str) -> Vec<String> {
    let is_core = |package: &str| {
        package.strip_prefix("counterfoil-").is_some_and(|own| CRATES.contains(&own))
    };
    let is_foreign = |path: &Vec<String>| match &path[..] {
        [_, direct] => !is_core(direct) && !ALLOWED.split(' ').any(|allowed| allowed == direct),
        [above @ .., package] => {
            (NATIVE.contains(&package.as_str()) || package.ends_with("-sys"))
                && !above.iter().any(|above| EXEMPT.contains(&above.as_str()))
        }
        [] => false,
    };
    tree(name).into_iter().filter(is_foreign).filter_map(|mut path| path.pop()).collect()
}

fn calls_to_the_machine(name: &str) -> Vec<String> {
    let mut found = Vec::new();
    for entry in walkdir::WalkDir::new(repository(&format!("crates/{name}/src"))) {
        let path = entry.unwrap().into_path();
        if path.extension().is_some_and(|extension| extension == "rs") {
            let source = std::fs::read_to_string(&path).unwrap();
            let calls = CALLS.iter().filter(|call| source.contains(**call));
            found.extend(calls.map(|call| format!("{call} in {}", path.display())));
        }
    }
    found
}

#[test]
fn the_core_has_no_c_file_or_network_dependency() {
    for name in CRATES {
        assert_eq!(foreign_to_the_core(name), [""; 0], "{name}");
        assert_eq!(calls_to_the_machine(name), [""; 0], "{name}");
    }
    // The same two searches find all of that in the crate that is meant to have it.
    let found = [foreign_to_the_core("host"), calls_to_the_machine("host")].concat().join(" ");
    assert!(
        ["ureq", "tempfile", "libc", "fs::", "process::"].iter().all(|name| found.contains(name)),
        "{found}"
    );
}
