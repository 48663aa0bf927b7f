use super::{File, LAYERS, errors};

const ORDER: &[&str] = &["util", "sys", "rt::task", "rt::park", "thread", "sync"];

const LIB: &str = "
    #[macro_use]
    mod util;
    pub use rt::task::Id as ThreadId;
    pub use self::thread::{builder::{Builder, Handle}, spawn};
    pub use std::thread::panicking;
    pub use ::sync::Foreign;
    pub use rt::Wait;
    pub use sync::*;
    pub mod __support {
        pub use crate::sync::run;
    }
";

const TREE: &[(&str, &str)] = &[
    ("lib.rs", LIB),
    ("util.rs", ""),
    ("sys/mod.rs", ""),
    ("rt/mod.rs", "pub(crate) use park::Wait;"),
    ("rt/task.rs", ""),
    ("rt/park/mod.rs", ""),
    ("thread.rs", ""),
    (
        "sync/select.rs",
        "#[macro_export] #[doc(hidden)] macro_rules! select { () => {} }",
    ),
];

/// Returns the errors in `TREE` with `added` files beside its own.
fn errors_with(order: &[&str], added: &[(&str, &str)]) -> Vec<String> {
    let files = TREE.iter().chain(added);
    let files = files.map(|(name, text)| File::new(name, text).unwrap());
    errors(order, &files.collect::<Vec<_>>())
}

#[track_caller]
fn fails(file: &str, text: &str, expected: &str) {
    let errors = errors_with(ORDER, &[(file, text)]);
    let as_expected = matches!(&errors[..], [error] if error.contains(expected));
    assert!(as_expected, "{text}: {errors:#?}");
}

#[track_caller]
fn task_may_not_use(module: &str, text: &str) {
    let expected = format!("`rt::task` may not use `{module}`");
    fails("rt/task/state.rs", text, &expected);
}

#[test]
fn a_legal_tree_passes() {
    let task = r#"
        //! See [`crate::sync::Mutex`].
        use crate::{sys::{self, fd::*}, util::Lock, Foreign, ThreadId};
        use super::{super::task::Header, sync};
        use std::{sync::Arc, thread};
        extern crate alloc;
        /// Unlike [`crate::spawn`], it does not use crate::thread.
        pub(crate) struct A(pub(super) u8, pub(in crate::rt) u8);
        // crate::thread::current()
        fn f(&self) -> impl Sized + use<> { (self.0, crate::panicking(), "crate::sync") }
        mod tests { use super::super::*; }
    "#;
    let sync = "use crate::{rt::{park, Wait}, select, spawn, __support::run}; use super::*;";
    let errors = errors_with(
        ORDER,
        &[("rt/task/state.rs", task), ("sync/mutex.rs", sync)],
    );
    assert!(errors.is_empty(), "{errors:#?}");
}

#[test]
fn an_error_names_the_file_the_line_and_both_modules() {
    let text = "use crate::{\n    util::Lock,\n    thread::current,\n};";
    let expected = "final-runtime/src/sys/fd.rs:3: `sys` may not use `thread`, \
        which comes after it (`crate::thread::current`)";
    assert_eq!(errors_with(ORDER, &[("sys/fd.rs", text)]), [expected]);
}

#[test]
fn an_upward_use_tree_fails() {
    task_may_not_use("sync", "use crate::sync;");
    task_may_not_use("sync", "pub(crate) use crate::sync::*;");
    task_may_not_use("sync", "use {std::io, crate::sync::{self as locks}};");
    task_may_not_use("rt::park", "use crate::{sys, rt::{task::A, park::{B}}};");
}

#[test]
fn an_upward_inline_path_fails() {
    task_may_not_use("thread", "fn f() { crate::thread::spawn::<u8>(); }");
    task_may_not_use("sync", "struct A { lock: Option<crate::sync::Mutex> }");
    task_may_not_use("sync", "struct A(pub (crate::sync::Mutex, u8));");
    task_may_not_use("sync", "fn f() { <crate::sys::A as crate::sync::B>::f() }");
    task_may_not_use("sync", "#[cfg(test)] mod tests { use crate::sync::Once; }");
}

#[test]
fn an_upward_path_in_a_macro_fails() {
    task_may_not_use("sync", "macro_rules! m { () => { $crate::sync::f() } }");
    task_may_not_use(
        "sync",
        "macro_rules! m { () => { use $crate::{sync::A}; } }",
    );
    task_may_not_use("thread", "fn f() { assert!(g(crate::thread::h())); }");
}

#[test]
fn a_super_chain_that_leaves_the_module_upward_fails() {
    task_may_not_use("rt::park", "use super::super::park::Wait;");
    task_may_not_use("rt::park", "use self::super::{super::park};");
    task_may_not_use("sync", "fn f() { super::super::super::sync::f() }");
    task_may_not_use("rt::park", "mod a { use super::super::super::park; }");
    fails("sys/mod.rs", "use super::thread;", "may not use `thread`");
}

#[test]
fn a_re_export_counts_as_the_module_that_it_comes_from() {
    task_may_not_use("thread", "fn f() { crate::spawn(g); }");
    task_may_not_use("thread", "fn f() { crate::Handle::current(); }");
    task_may_not_use("rt::park", "use crate::rt::Wait;");
    task_may_not_use("rt::park", "use crate::Wait;");
    task_may_not_use("sync", "use crate::__support::run;");
    fails(
        "sys/fd.rs",
        "use crate::ThreadId;",
        "may not use `rt::task`",
    );
}

#[test]
fn an_exported_macro_counts_as_the_module_that_defines_it() {
    task_may_not_use("sync", "fn f() { crate::select! {} }");
}

#[test]
fn a_re_export_is_not_mistaken_for_a_lower_module_of_the_same_name() {
    let added = [
        ("lib.rs", "pub use thread::sys;"),
        ("rt/task/a.rs", "use crate::sys;"),
    ];
    let errors = errors_with(ORDER, &added);
    assert!(errors[0].contains("may not use `thread`"), "{errors:#?}");
}

#[test]
fn a_path_that_cannot_be_followed_is_refused() {
    for text in [
        "use crate::*;",
        "use crate::rt;",
        "use crate::rt::{self, task};",
        "use crate as root;",
        "use super::super::*;",
        "use crate::FromAGlob;",
        "macro_rules! m { ($name:ident) => { $crate::$name::f() } }",
    ] {
        fails("rt/task/state.rs", text, "leads to no single module");
    }
}

#[test]
fn a_declaration_that_hides_uses_is_refused() {
    fails("lib.rs", "extern crate self as vt;", "`extern crate self`");
    fails("rt/mod.rs", "#[macro_use] pub mod park;", "use `rt::park`");
}

#[test]
fn a_module_that_the_table_lacks_fails() {
    fails("net.rs", "", "has `net`, but the table does not");
    fails("rt/io/a.rs", "", "has `rt::io`, but the table does not");
}

#[test]
fn a_table_entry_with_no_module_fails() {
    let expected = "the table has `fs`, but final-runtime/src does not";
    assert_eq!(errors_with(&[ORDER, &["fs"]].concat(), &[]), [expected]);
}

#[test]
fn the_table_lists_each_module_once() {
    let order = LAYERS.concat();
    for (index, module) in order.iter().enumerate() {
        assert!(!order[..index].contains(module), "{module}");
    }
}
