//! Compiling a shared library, and loading it.

use std::env;
use std::ffi::{CStr, CString, OsString, c_void};
use std::os::unix::ffi::OsStrExt;
use std::process::Command;

use crate::harness::scratch;

/// The linker that Cargo was told to use. It compiles C for the same processor and glibc.
pub(super) fn chosen_linker() -> Option<OsString> {
    let processor = env::consts::ARCH.to_uppercase();
    env::var_os(format!("CARGO_TARGET_{processor}_UNKNOWN_LINUX_GNU_LINKER"))
}

/// A library in a folder of its own, so that the dynamic linker takes it for no other.
pub(crate) struct Built {
    path: CString,
    _folder: tempfile::TempDir,
}

impl Built {
    /// `source` is the name of a file beside this one.
    pub(crate) fn from_c(source: &str, options: &[&str]) -> Self {
        let compiler = chosen_linker().unwrap_or("cc".into());
        Self::with(Command::new(compiler).args(options), source)
    }

    pub(super) fn with(compiler: &mut Command, source: &str) -> Self {
        let folder = scratch();
        let path = folder.path().join("library.so");
        let sources = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/runtime/c_library");
        compiler.args(["-shared", "-fPIC", "-O1", "-o"]).arg(&path);
        let output = compiler
            .arg(format!("{sources}/{source}"))
            .output()
            .unwrap();
        let errors = String::from_utf8_lossy(&output.stderr);
        assert!(output.status.success(), "{compiler:?}:\n{errors}");
        Self {
            path: CString::new(path.as_os_str().as_bytes()).unwrap(),
            _folder: folder,
        }
    }

    pub(crate) fn path(&self) -> &str {
        self.path.to_str().unwrap()
    }

    pub(super) fn load(&self) -> Library {
        // SAFETY: the path is a C string, and the library is one of these tests' own.
        let handle = unsafe { libc::dlopen(self.path.as_ptr(), libc::RTLD_NOW) };
        // SAFETY: after a failure, `dlerror` gives a C string.
        assert!(!handle.is_null(), "{:?}", unsafe {
            CStr::from_ptr(libc::dlerror())
        });
        Library(handle)
    }

    pub(super) fn is_loaded(&self) -> bool {
        let flags = libc::RTLD_NOW | libc::RTLD_NOLOAD;
        // SAFETY: the path is a C string, and these flags load nothing.
        let handle = unsafe { libc::dlopen(self.path.as_ptr(), flags) };
        (!handle.is_null()).then(|| Library(handle)).is_some()
    }
}

/// A library that is loaded. Dropping it calls `dlclose`.
pub(super) struct Library(*mut c_void);

// SAFETY: any thread may use a handle from `dlopen`.
unsafe impl Send for Library {}
// SAFETY: as above.
unsafe impl Sync for Library {}

impl Library {
    /// Every function of these libraries takes a `long` and returns one.
    pub(super) fn call(&self, name: &CStr, argument: i64) -> i64 {
        // SAFETY: the handle is open, and the name is a C string.
        let address = unsafe { libc::dlsym(self.0, name.as_ptr()) };
        assert!(!address.is_null(), "there is no {name:?}");
        // SAFETY: it has this signature, and `self` keeps it loaded.
        let function: extern "C" fn(i64) -> i64 = unsafe { std::mem::transmute(address) };
        function(argument)
    }
}

impl Drop for Library {
    fn drop(&mut self) {
        // SAFETY: the handle is open, and is closed only here.
        assert_eq!(unsafe { libc::dlclose(self.0) }, 0);
    }
}
