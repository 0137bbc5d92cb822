//! The functions of OpenHaptics' `HD` library that the bridge calls.
#![allow(unsafe_code)]

use std::ffi::{CStr, c_char, c_int, c_uint, c_ulong, c_ushort, c_void};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::Path;
use std::ptr;

use crate::device::bridge::Fault;
use crate::device::bridge::library::{Package, text};

static PACKAGE: Package = Package {
    files: if cfg!(windows) {
        &["hd.dll"]
    } else {
        &["libHD.so", "libHD.dylib"]
    },
    product: "OpenHaptics, 3.0 or later, and the Touch device driver, both from 3D Systems",
};

/// An open device's number.
pub(super) type Handle = c_uint;
pub(super) const NO_HANDLE: Handle = Handle::MAX;

const MODEL_NAME: c_uint = 0x2501;
const FORCE_OUTPUT: c_uint = 0x4000;
const HIGHEST_PRIORITY: c_ushort = c_ushort::MAX;
/// The most errors that are taken off the library's stack at a time.
const MOST_ERRORS: usize = 16;

/// What the library gives as one integer.
#[repr(u32)]
pub(super) enum Integer {
    Buttons = 0x2000,
    SensedAxes = 0x2553,
    ActuatedAxes = 0x2554,
    CalibrationStyles = 0x2555,
}

/// What it gives as up to 16 real numbers.
#[repr(u32)]
pub(super) enum Reals {
    /// A 4 by 4 matrix by columns, in mm.
    Transform = 0x2052,
    /// In N/mm.
    MaxStiffness = 0x2602,
    /// In N.
    MaxForce = 0x2603,
}

/// What it takes as three real numbers, in the base's axes.
#[repr(u32)]
pub(super) enum Output {
    /// In N.
    Force = 0x2700,
    /// In mN·m.
    Torque = 0x2701,
}

#[repr(C)]
struct ErrorRecord {
    code: c_uint,
    driver_code: c_int,
    device: Handle,
}

/// Work for the scheduler's thread.
pub(super) trait Task: Sync {
    /// Runs one frame, and says whether to be called again. It must not wait.
    fn frame(&self) -> bool;

    /// Ends all force, after a frame has panicked.
    fn abandon(&self);
}

type Callback = unsafe extern "C" fn(*mut c_void) -> c_uint;

#[derive(Clone, Copy)]
pub(super) struct Binding {
    pub(super) close: extern "C" fn(Handle),
    pub(super) begin_frame: extern "C" fn(Handle),
    pub(super) end_frame: extern "C" fn(Handle),
    pub(super) set: extern "C" fn(Output, &[f64; 3]),
    pub(super) calibration: extern "C" fn() -> c_uint,
    pub(super) calibrate: extern "C" fn(c_uint),
    pub(super) start_scheduler: extern "C" fn(),
    pub(super) stop_scheduler: extern "C" fn(),
    pub(super) unschedule: extern "C" fn(c_ulong),
    schedule: unsafe extern "C" fn(Callback, *mut c_void, c_ushort) -> c_ulong,
    open: unsafe extern "C" fn(*const c_char) -> Handle,
    enable: extern "C" fn(c_uint),
    disable: extern "C" fn(c_uint),
    integer: extern "C" fn(Integer, &mut c_int),
    reals: extern "C" fn(Reals, &mut [f64; 16]),
    string: extern "C" fn(c_uint) -> *const c_char,
    error: extern "C" fn() -> ErrorRecord,
    explain: extern "C" fn(c_uint) -> *const c_char,
}

impl Binding {
    pub(super) fn load(chosen: Option<&Path>) -> Result<Self, Fault> {
        let library = PACKAGE.load(chosen)?;
        // SAFETY: each field's type is that function's signature in the vendor's headers. The
        // enumerations above admit only parameters that fit the references beside them, and a
        // wrong number is answered with an error, so those not marked unsafe are safe to call.
        unsafe {
            Ok(Self {
                open: library.function("hdInitDevice")?,
                close: library.function("hdDisableDevice")?,
                begin_frame: library.function("hdBeginFrame")?,
                end_frame: library.function("hdEndFrame")?,
                set: library.function("hdSetDoublev")?,
                calibration: library.function("hdCheckCalibration")?,
                calibrate: library.function("hdUpdateCalibration")?,
                start_scheduler: library.function("hdStartScheduler")?,
                stop_scheduler: library.function("hdStopScheduler")?,
                unschedule: library.function("hdUnschedule")?,
                schedule: library.function("hdScheduleAsynchronous")?,
                enable: library.function("hdEnable")?,
                disable: library.function("hdDisable")?,
                integer: library.function("hdGetIntegerv")?,
                reals: library.function("hdGetDoublev")?,
                string: library.function("hdGetString")?,
                error: library.function("hdGetError")?,
                explain: library.function("hdGetErrorString")?,
            })
        }
    }

    /// Opens the device of this name or the default one, and makes it the current one.
    pub(super) fn open(&self, name: Option<&CStr>) -> Handle {
        // SAFETY: the name is a C string, and null asks for the default.
        unsafe { (self.open)(name.map_or(ptr::null(), CStr::as_ptr)) }
    }

    pub(super) fn allow_force(&self, allowed: bool) {
        (if allowed { self.enable } else { self.disable })(FORCE_OUTPUT);
    }

    pub(super) fn integer(&self, which: Integer) -> c_int {
        let mut value = 0;
        (self.integer)(which, &mut value);
        value
    }

    pub(super) fn reals(&self, which: Reals) -> [f64; 16] {
        let mut values = [0.0; 16];
        (self.reals)(which, &mut values);
        values
    }

    pub(super) fn model(&self) -> String {
        // SAFETY: the library returns a C string of its own, or null.
        unsafe { text((self.string)(MODEL_NAME)) }
    }

    /// Takes the codes of the errors since the last call, newest first.
    pub(super) fn errors(&self) -> impl Iterator<Item = c_uint> {
        let codes = std::iter::repeat_with(|| (self.error)().code);
        codes.take_while(|&code| code != 0).take(MOST_ERRORS)
    }

    pub(super) fn explain(&self, code: c_uint) -> String {
        // SAFETY: the library returns a C string of its own, or null.
        format!("{}, {code:#06x}", unsafe { text((self.explain)(code)) })
    }

    /// Has the scheduler run `task` in every frame, and gives the ticket that unschedules it.
    pub(super) fn schedule<T: Task>(&self, task: &'static T) -> c_ulong {
        /// # Safety
        ///
        /// `task` must come from a `&'static T`.
        unsafe extern "C" fn call<T: Task>(task: *mut c_void) -> c_uint {
            // SAFETY: the caller vouches for the pointer, and a task may be shared among threads.
            let task = unsafe { &*task.cast::<T>() };
            // A panic that left here would abort the process, with the last force still standing.
            let again = catch_unwind(AssertUnwindSafe(|| task.frame()));
            again
                .inspect_err(|_| task.abandon())
                .unwrap_or(false)
                .into()
        }
        let task = ptr::from_ref(task).cast_mut().cast();
        // SAFETY: the library hands the pointer back unchanged, and it is valid for ever.
        unsafe { (self.schedule)(call::<T>, task, HIGHEST_PRIORITY) }
    }
}
