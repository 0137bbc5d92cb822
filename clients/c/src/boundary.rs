//! What crosses from Rust to C: text, errors, and never a panic.

use std::cell::RefCell;
use std::error::Error;
use std::ffi::{CStr, CString, c_char};
use std::panic::{AssertUnwindSafe, catch_unwind};

pub(crate) type Outcome<T> = Result<T, Box<dyn Error>>;

thread_local!(static LAST_ERROR: RefCell<CString> = RefCell::default());

/// Gives the default, which is null or zero, if the `call` fails or panics.
pub(crate) fn guarded<T: Default>(call: impl FnOnce() -> Outcome<T>) -> T {
    let panicked = |_| Err("the library has a fault; report it, and connect again".into());
    catch_unwind(AssertUnwindSafe(call))
        .unwrap_or_else(panicked)
        .unwrap_or_else(|error| {
            // A thread that is ending has nowhere to keep it.
            _ = LAST_ERROR.try_with(|it| it.replace(c_string(&error.to_string())));
            T::default()
        })
}

pub(crate) fn c_string(text: &str) -> CString {
    CString::new(text.replace('\0', " ")).unwrap_or_default()
}

/// `None` for a string that is null or empty.
pub(crate) unsafe fn text<'a>(pointer: *const c_char) -> Outcome<Option<&'a str>> {
    // SAFETY: the caller vouches that it ends with a zero.
    let text = (!pointer.is_null()).then(|| unsafe { CStr::from_ptr(pointer) }.to_str());
    Ok(text
        .transpose()
        .map_err(|_| "a string is not UTF-8")?
        .filter(|it| !it.is_empty()))
}

/// Why the last call that failed on this thread did, with the remedy. It lasts until the next fails.
#[unsafe(no_mangle)]
pub extern "C" fn tangere_last_error() -> *const c_char {
    LAST_ERROR
        .try_with(|it| it.borrow().as_ptr())
        .unwrap_or(c"".as_ptr())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_panic_becomes_a_zero_and_an_error() {
        assert_eq!(guarded::<f64>(|| panic!("on purpose")), 0.0);
        assert!(LAST_ERROR.with_borrow(|it| it.to_string_lossy().contains("fault")));
    }
}
