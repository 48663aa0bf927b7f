//! Makes the object file in which libc's names are defined as weak symbols.
//!
//! Stable Rust can make a weak symbol only in assembly. Fat LTO merges the assembly of every crate
//! with the program's functions, and a program's own definition of one of the names would then
//! clash with the library's. An object file of its own takes no part in that.
//!
//! Each symbol is one jump into the library. `src/rt/tls/glibc/interpose.rs` has the other side.

use std::path::Path;
use std::process::Command;
use std::{fs, iter};

use crate::variable;

const LIBRARY: &str = "final_runtime_symbols";

/// Defines `names`, and keeps those in `hidden` from shared libraries.
pub(crate) fn link(names: &[&str], hidden: &str) {
    let names = Vec::from_iter(names.iter().flat_map(|list| list.split_whitespace()));
    let mut assembly = String::from(".text\n");
    assembly.extend(names.iter().copied().map(definition));
    assembly.extend((hidden.split_whitespace()).map(|name| format!(".hidden {name}\n")));

    let folder = variable("OUT_DIR");
    let object = assemble(&assembly, Path::new(&folder));
    let path = Path::new(&folder).join(format!("lib{LIBRARY}.a"));
    fs::write(path, archive(&object, &names)).expect("`OUT_DIR` can be written");
    println!("cargo::rustc-link-search=native={folder}");
    println!("cargo::rustc-link-lib=static={LIBRARY}");
}

/// A second name, which no other definition can replace.
fn own_name(name: &str) -> String {
    format!("final_runtime.{}.{name}", env!("CARGO_PKG_VERSION"))
}

fn definition(name: &str) -> String {
    let own = own_name(name);
    let jump = match variable("CARGO_CFG_TARGET_ARCH").as_str() {
        "aarch64" => "b",
        _ => "jmp",
    };
    format!(
        r#".weak {name}, "{own}"
        .hidden "{own}", "{own}.entry"
        .type {name}, %function
        .balign 4
        {name}:
        "{own}":
        {jump} "{own}.entry"
        "#
    )
}

/// rustc is the assembler, so a build for another target needs no further tool.
fn assemble(assembly: &str, folder: &Path) -> Vec<u8> {
    let (source, object) = (folder.join("symbols.rs"), folder.join("symbols.o"));
    let text = format!("#![no_std] core::arch::global_asm!({assembly:?});");
    fs::write(&source, text).expect("`OUT_DIR` can be written");
    let status = Command::new(variable("RUSTC"))
        .args(["--crate-type=lib", "--edition=2024", "--emit=obj"])
        .args(["--target", &variable("TARGET"), "-o"])
        .args([&object, &source])
        .status();
    let has_worked = status.expect("cargo has named a rustc that runs").success();
    assert!(has_worked, "rustc could not assemble {}", source.display());
    fs::read(object).expect("rustc has written it")
}

/// An `ar` archive of `object`. Its first member is the index that GNU ld needs: the number of
/// symbols, the place of the member that has each, and their names.
fn archive(object: &[u8], names: &[&str]) -> Vec<u8> {
    const MAGIC: &[u8] = b"!<arch>\n";
    let index = |place: usize| {
        let numbers = iter::once(names.len()).chain(iter::repeat_n(place, names.len()));
        let numbers = numbers.flat_map(|number| (number as u32).to_be_bytes());
        let texts = (names.iter()).flat_map(|name| (own_name(name) + "\0").into_bytes());
        member("/", &Vec::from_iter(numbers.chain(texts)))
    };
    let place = MAGIC.len() + index(0).len();
    [MAGIC, &index(place), &member("symbols.o/", object)].concat()
}

fn member(name: &str, contents: &[u8]) -> Vec<u8> {
    let (time, owner, group, mode, len) = (0, 0, 0, 644, contents.len());
    let header = format!("{name:<16}{time:<12}{owner:<6}{group:<6}{mode:<8}{len:<10}`\n");
    [header.as_bytes(), contents, &b"\n"[..len % 2]].concat()
}
