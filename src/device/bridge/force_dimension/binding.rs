//! The functions of Force Dimension's `dhd` library that the bridge calls.
#![allow(unsafe_code)]

use std::ffi::{c_char, c_int, c_uchar, c_uint};
use std::path::Path;

use crate::device::bridge::Fault;
use crate::device::bridge::library::{Package, text};

static PACKAGE: Package = Package {
    files: if cfg!(windows) {
        &["dhd64.dll"]
    } else {
        &["libdhd.so.3", "libdhd.so", "libdhd.dylib"]
    },
    product: "the Force Dimension SDK, 3.7 or later, from forcedimension.com, and libusb-1.0",
};

/// An open device's number. It is the last argument of every call that concerns one.
pub(super) type Id = c_char;
/// Negative for a failure. Positive values, such as that of a saturated motor, are not failures.
pub(super) type Outcome = c_int;
/// The library fills 16 or 17 entries, by its version. The rest is room for it to grow.
pub(super) type Status = [c_int; 64];

pub(super) struct Binding {
    pub(super) open: extern "C" fn(c_char) -> Outcome,
    pub(super) close: extern "C" fn(Id) -> Outcome,
    /// Turns force off and the brakes on.
    pub(super) stop: extern "C" fn(Id) -> Outcome,
    pub(super) system_type: extern "C" fn(Id) -> Outcome,
    pub(super) has_wrist: extern "C" fn(Id) -> bool,
    pub(super) has_active_wrist: extern "C" fn(Id) -> bool,
    pub(super) has_gripper: extern "C" fn(Id) -> bool,
    pub(super) is_left_handed: extern "C" fn(Id) -> bool,
    /// Between the fingers, in m.
    pub(super) gripper_gap: extern "C" fn(&mut f64, Id) -> Outcome,
    pub(super) enter_expert_mode: extern "C" fn() -> Outcome,
    pub(super) leave_expert_mode: extern "C" fn() -> Outcome,
    pub(super) enable_force: extern "C" fn(c_uchar, Id) -> Outcome,
    pub(super) emulate_button: extern "C" fn(c_uchar, Id) -> Outcome,
    /// In steps of 125 µs.
    pub(super) set_watchdog: extern "C" fn(c_uchar, Id) -> Outcome,
    pub(super) status: extern "C" fn(&mut Status, Id) -> Outcome,
    pub(super) buttons: extern "C" fn(Id) -> c_uint,
    pub(super) position: extern "C" fn(&mut f64, &mut f64, &mut f64, Id) -> Outcome,
    /// The position, then the rotation matrix by rows.
    pub(super) pose: extern "C" fn(&mut f64, &mut f64, &mut f64, &mut [f64; 9], Id) -> Outcome,
    /// The force, then the gripper's.
    pub(super) set_force: extern "C" fn(f64, f64, f64, f64, Id) -> Outcome,
    /// The force, the torque, then the gripper's force.
    pub(super) set_wrench: extern "C" fn(f64, f64, f64, f64, f64, f64, f64, Id) -> Outcome,
    system_name: extern "C" fn(Id) -> *const c_char,
    last_error: extern "C" fn() -> *const c_char,
}

impl Binding {
    pub(super) fn load(chosen: Option<&Path>) -> Result<Self, Fault> {
        let library = PACKAGE.load(chosen)?;
        // SAFETY: each field's type is that function's signature in the vendor's header. Every
        // pointer argument is a reference to at least as much as the function writes, and a wrong
        // number is answered with a failure, so the functions are safe to call.
        unsafe {
            Ok(Self {
                open: library.function("dhdOpenID")?,
                close: library.function("dhdClose")?,
                stop: library.function("dhdStop")?,
                system_type: library.function("dhdGetSystemType")?,
                has_wrist: library.function("dhdHasWrist")?,
                has_active_wrist: library.function("dhdHasActiveWrist")?,
                has_gripper: library.function("dhdHasGripper")?,
                is_left_handed: library.function("dhdIsLeftHanded")?,
                gripper_gap: library.function("dhdGetGripperGap")?,
                enter_expert_mode: library.function("dhdEnableExpertMode")?,
                leave_expert_mode: library.function("dhdDisableExpertMode")?,
                enable_force: library.function("dhdEnableForce")?,
                emulate_button: library.function("dhdEmulateButton")?,
                set_watchdog: library.function("dhdSetWatchdog")?,
                status: library.function("dhdGetStatus")?,
                buttons: library.function("dhdGetButtonMask")?,
                position: library.function("dhdGetPosition")?,
                pose: library.function("dhdGetPositionAndOrientationFrame")?,
                set_force: library.function("dhdSetForceAndGripperForce")?,
                set_wrench: library.function("dhdSetForceAndTorqueAndGripperForce")?,
                system_name: library.function("dhdGetSystemName")?,
                last_error: library.function("dhdErrorGetLastStr")?,
            })
        }
    }

    pub(super) fn system_name(&self, id: Id) -> String {
        // SAFETY: the library returns a C string of its own, or null.
        unsafe { text((self.system_name)(id)) }
    }

    /// The outcome, or the library's words for the last failure on this thread.
    pub(super) fn check(&self, outcome: Outcome) -> Result<c_int, String> {
        match outcome {
            0.. => Ok(outcome),
            // SAFETY: the library returns a C string of its own.
            _ => Err(unsafe { text((self.last_error)()) }),
        }
    }
}
