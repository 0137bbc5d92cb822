//! A device's loop, for C.

use std::ffi::{CString, c_char};

use tangere_client::{Connection, Grab, Reasons, Sample};

use crate::boundary::{c_string, guarded, text};
use crate::options::{TangereAttach, TangereServer};
use crate::values::{TangerePose, TangereState, TangereVector};

/// An attached device. Use it from one thread at a time. A null one does nothing, and gives zeros.
pub struct TangereDevice {
    connection: Connection,
    reasons: Reasons,
    /// The last that was given out.
    text: CString,
}

/// One reading of a device. Start from all zeros.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct TangereSample {
    /// Of the handle.
    pub pose: TangerePose,
    /// The gripper, from 0 for closed to 1 for open. It is read if `has_opening`.
    pub opening: f64,
    /// The time from reading a pose to exerting its answer. Zero leaves it to be measured, which
    /// cannot see delays inside the device.
    pub round_trip_seconds: f64,
    pub has_opening: bool,
    /// While true, the device moves without the tool.
    pub clutch: bool,
}

/// What to exert now. It is safe to use in every state.
#[derive(Default)]
#[repr(C)]
pub struct TangereFeedback {
    pub force: TangereVector,
    /// About the handle's origin.
    pub torque: TangereVector,
    /// Between the fingers, pushing them apart.
    pub grasp_force: f64,
    /// Where the tool is in the scene, or else the grabbed body's end of its spring, or else zeros.
    pub proxy: TangerePose,
    pub state: TangereState,
    /// How many contacts bear on the held bodies.
    pub contacts: u32,
}

/// Attaches, waiting up to 6 s. On failure it gives null: see `tangere_last_error`. Later losses of
/// the link are retried. Not for a servo loop.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tangere_connect(
    server: Option<&TangereServer>,
    attach: Option<&TangereAttach>,
) -> Option<Box<TangereDevice>> {
    guarded(|| {
        let (server, attach) = server
            .zip(attach)
            .ok_or("give both `server` and `attach`")?;
        // SAFETY: the caller vouches for their strings.
        let ((address, credentials, convention), attach) =
            unsafe { (server.read()?, attach.read()?) };
        let connection = attach
            .convention(convention)
            .connect_with(address, &credentials)?;
        Ok(Some(Box::new(TangereDevice {
            connection,
            reasons: Reasons::default(),
            text: CString::default(),
        })))
    })
}

/// Frees the tool and the device, which may take half a second. Not for a servo loop.
#[unsafe(no_mangle)]
pub extern "C" fn tangere_disconnect(device: Option<Box<TangereDevice>>) {
    guarded(|| {
        drop(device);
        Ok(())
    });
}

fn with<T: Default>(
    device: Option<&mut TangereDevice>,
    call: impl FnOnce(&mut TangereDevice) -> T,
) -> T {
    guarded(|| Ok(device.map(call).unwrap_or_default()))
}

/// Sends a reading, and gives the newest feedback, which fades to zero if the server is silent.
/// It neither waits nor allocates.
#[unsafe(no_mangle)]
pub extern "C" fn tangere_update(
    device: Option<&mut TangereDevice>,
    sample: Option<&TangereSample>,
) -> TangereFeedback {
    let Some(given) = sample else {
        return TangereFeedback::default();
    };
    with(device, |device| {
        let mut sample = Sample::new(given.pose.into()).clutch(given.clutch);
        if given.has_opening {
            sample = sample.opening(given.opening);
        }
        if given.round_trip_seconds != 0.0 {
            sample = sample.round_trip_seconds(given.round_trip_seconds);
        }
        let feedback = device.connection.update(sample);
        device.reasons = feedback.reasons;
        TangereFeedback {
            force: feedback.wrench.force.into(),
            torque: feedback.wrench.torque.into(),
            grasp_force: feedback.grasp_force,
            proxy: feedback
                .proxy
                .or(feedback.grab_proxy)
                .map(Into::into)
                .unwrap_or_default(),
            state: feedback.state.into(),
            contacts: feedback.contacts,
        }
    })
}

impl TangereDevice {
    fn lend(&mut self, text: &str) -> *const c_char {
        self.text = c_string(text);
        self.text.as_ptr()
    }
}

/// Why the last force was zero or limited, in words; empty if it was not. The text lasts until
/// the next call for one.
#[unsafe(no_mangle)]
pub extern "C" fn tangere_reasons(device: Option<&mut TangereDevice>) -> *const c_char {
    with(device, |it| Some(it.lend(&it.reasons.to_string()))).unwrap_or(c"".as_ptr())
}

/// The oldest event not yet read, as a line for a log, or null. The text lasts likewise.
#[unsafe(no_mangle)]
pub extern "C" fn tangere_next_event(device: Option<&mut TangereDevice>) -> *const c_char {
    with(device, |it| {
        it.connection
            .next_event()
            .map(|event| it.lend(&event.to_string()))
    })
    .unwrap_or_default()
}

/// Takes hold of a dynamic body, or with null lets go. An event says what came of it.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tangere_grab(device: Option<&mut TangereDevice>, body: *const c_char) {
    // SAFETY: the caller vouches for the string.
    let body = guarded(|| unsafe { text(body) });
    with(device, |it| match body {
        Some(body) => it.connection.grab(Grab::body(body)),
        None => it.connection.release(),
    });
}

/// Makes the present pose stand for this place in the scene, or with null undoes every clutch.
#[unsafe(no_mangle)]
pub extern "C" fn tangere_recentre(
    device: Option<&mut TangereDevice>,
    place: Option<&TangerePose>,
) {
    with(device, |it| {
        it.connection.recentre(place.map(|&it| it.into()))
    });
}

/// Fades force and leaves the tool where it is, or resumes. Go on calling `tangere_update`.
#[unsafe(no_mangle)]
pub extern "C" fn tangere_set_paused(device: Option<&mut TangereDevice>, paused: bool) {
    with(device, |it| it.connection.set_paused(paused));
}

/// Ends a fault. Force ramps in again.
#[unsafe(no_mangle)]
pub extern "C" fn tangere_clear_fault(device: Option<&mut TangereDevice>) {
    with(device, |it| it.connection.clear_fault());
}
