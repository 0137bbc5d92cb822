//! A vendor's shared library, loaded at run time.
#![allow(unsafe_code)]

use std::error::Error;
use std::ffi::{CStr, c_char};
use std::mem::ManuallyDrop;
use std::path::{Path, PathBuf};

use super::{Fault, printable};

const SEARCH_PATH: &str = if cfg!(windows) {
    "PATH"
} else if cfg!(target_os = "macos") {
    "DYLD_LIBRARY_PATH"
} else {
    "LD_LIBRARY_PATH"
};

/// Its symbols are global, since a vendor's library may load drivers that need them.
#[cfg(unix)]
unsafe fn open(path: &Path) -> Result<libloading::Library, libloading::Error> {
    use libloading::os::unix::{Library, RTLD_GLOBAL, RTLD_LAZY};
    // SAFETY: the caller trusts the library.
    unsafe { Library::open(Some(path), RTLD_LAZY | RTLD_GLOBAL) }.map(Into::into)
}

/// The DLLs that a named one needs are looked for beside it.
#[cfg(windows)]
unsafe fn open(path: &Path) -> Result<libloading::Library, libloading::Error> {
    use libloading::os::windows::{LOAD_WITH_ALTERED_SEARCH_PATH, Library};
    let (path, flags) = match std::path::absolute(path) {
        Ok(whole) if path.components().count() > 1 => (whole, LOAD_WITH_ALTERED_SEARCH_PATH),
        _ => (path.to_owned(), 0),
    };
    // SAFETY: the caller trusts the library.
    unsafe { Library::load_with_flags(&path, flags) }.map(Into::into)
}

/// What a user needs to know to get a library.
pub(super) struct Package {
    /// The names under which the system's loader may know it.
    pub(super) files: &'static [&'static str],
    pub(super) product: &'static str,
}

/// It is never unloaded, because its threads may outlive the device. So its functions stay valid.
pub(super) struct Library {
    handle: ManuallyDrop<libloading::Library>,
    path: PathBuf,
    package: &'static Package,
}

impl Package {
    /// The newest file in a folder that has one of the names, with or without a version after it.
    /// An unpacked SDK has only such as `libdhd.so.3.17.6`, which the loader does not look for.
    fn newest_in(&self, folder: &Path) -> Option<PathBuf> {
        let version = |path: &Path| {
            let name = path.file_name()?.to_str()?;
            let rest = self
                .files
                .iter()
                .rev()
                .find_map(|it| name.strip_prefix(it))?;
            let numbers = rest.split('.').filter(|it| !it.is_empty());
            numbers
                .map(|it| it.parse().ok())
                .collect::<Option<Vec<u32>>>()
        };
        let paths = folder.read_dir().ok()?.flatten().map(|it| it.path());
        Some(paths.filter_map(|it| Some((version(&it)?, it))).max()?.1)
    }

    /// Loads the file that the user chose, or the newest in the folder that they chose. Otherwise
    /// it takes the first that the system's loader finds, or that is in its search path.
    pub(super) fn load(&'static self, chosen: Option<&Path>) -> Result<Library, Fault> {
        let paths: Vec<_> = match chosen.map(|it| Path::new(".").join(it)) {
            // Without the dot, the loader would look for a bare name everywhere but here.
            Some(path) => vec![self.newest_in(&path).unwrap_or(path)],
            None => {
                let folders = std::env::var_os(SEARCH_PATH).unwrap_or_default();
                let found = std::env::split_paths(&folders).filter_map(|it| self.newest_in(&it));
                self.files.iter().map(PathBuf::from).chain(found).collect()
            }
        };
        let mut causes = Vec::new();
        for path in paths {
            // SAFETY: loading runs the library's own start-up code, which the user has chosen to
            // trust by installing it or by naming it.
            match unsafe { open(&path) } {
                Ok(handle) => {
                    return Ok(Library {
                        handle: ManuallyDrop::new(handle),
                        path,
                        package: self,
                    });
                }
                Err(error) => causes.push(error.source().unwrap_or(&error).to_string()),
            }
        }
        Err(Fault::Setup(format!(
            "cannot load the vendor's library ({}). Install {}, then put the folder of {}* in \
             {SEARCH_PATH}, or name the file or its folder with --library",
            printable(&causes.join("; ")),
            self.product,
            self.files[0],
        )))
    }
}

impl Library {
    /// # Safety
    ///
    /// `F` must be a function pointer with the signature that the vendor gives `name`.
    pub(super) unsafe fn function<F: Copy>(&self, name: &str) -> Result<F, Fault> {
        // SAFETY: the caller vouches for the type, and the library stays loaded for ever.
        let found = unsafe { self.handle.get::<F>(name) };
        found.map(|symbol| *symbol).map_err(|_| {
            Fault::Setup(format!(
                "{:?} has no function {name}, so it is the wrong library or too old. Install {}",
                self.path, self.package.product,
            ))
        })
    }
}

/// A string that a library returned, fit to print.
///
/// # Safety
///
/// `pointer` must be null, or point to a string that ends with a zero byte.
pub(super) unsafe fn text(pointer: *const c_char) -> String {
    if pointer.is_null() {
        return "unknown".to_owned();
    }
    // SAFETY: it is not null, and the caller vouches for the rest.
    printable(&unsafe { CStr::from_ptr(pointer) }.to_string_lossy())
}
