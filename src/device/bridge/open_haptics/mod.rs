//! 3D Systems' Touch and Phantom devices, through OpenHaptics' `HD` library.

mod binding;

use std::ffi::{CStr, c_uint};
use std::ops::RangeInclusive;
use std::path::Path;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicBool, AtomicU32, AtomicU64};
use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use binding::{Binding, Handle, Integer, NO_HANDLE, Output, Reals, Task};
use nalgebra::Matrix4;
use tangere_client::{Convention, Model};
use tangere_scene::simulation::{Pose, Wrench};

use super::{Description, Fault, Hardware, PATIENCE, Reading, Servo, lost, quaternion};

const WARM_MOTORS: c_uint = 0x0200;
const TOO_FAST: c_uint = 0x0203;
/// The library cuts force for these, and recovers by itself. Any other error ends the bridge.
const FORCE_ERRORS: RangeInclusive<c_uint> = WARM_MOTORS..=0x0204;

const CALIBRATED: c_uint = 0x5000;
const CALIBRATION_READY: c_uint = 0x5001;
/// Automatic, then by the inkwell. The third style needs the arm held in a pose, so it is left to
/// the vendor's own program.
const CALIBRATION_STYLES: [c_uint; 2] = [2, 4];
const FRAMES_PER_CALIBRATION_CHECK: u64 = 100;

/// How often the scheduler is polled.
const POLL_INTERVAL: Duration = Duration::from_millis(10);

pub(crate) struct OpenHaptics {
    library: Binding,
    handle: Handle,
    description: Description,
}

/// Where there is no preset for the very model, that of a weaker one stands in.
fn model(name: &str) -> Option<Model> {
    let has = |word| name.to_lowercase().contains(word);
    let stylus = has("touch") || has("omni") || has("desktop");
    (has("premium").then_some(Model::Premium)).or(stylus.then_some(Model::Touch))
}

impl OpenHaptics {
    /// Opens the device that the driver's set-up program gave this name, or the default one.
    pub(crate) fn open(library: Option<&Path>, name: Option<&CStr>) -> Result<Self, Fault> {
        let library = Binding::load(library)?;
        let handle = library.open(name);
        let error = library.errors().last();
        if handle == NO_HANDLE || error.is_some() {
            return Err(Fault::Device(format!(
                "cannot open the OpenHaptics device {:?}: {}. Check its cable and its power, that \
                 no other program has it, and that the driver's set-up program knows it",
                name.unwrap_or(c"(default)"),
                error.map_or("no reason given".to_owned(), |code| library.explain(code)),
            )));
        }
        let name = library.model();
        let limit = |which| Some(library.reals(which)[0]).filter(|it| it.is_finite() && *it > 0.0);
        let description = Description {
            senses_rotation: library.integer(Integer::SensedAxes) >= 6,
            exerts_torque: library.integer(Integer::ActuatedAxes) >= 6,
            max_force: limit(Reals::MaxForce),
            max_stiffness: limit(Reals::MaxStiffness).map(|per_millimetre| per_millimetre * 1e3),
            ..Description::new(name.clone(), model(&name), Convention::OPENHAPTICS)
        };
        Ok(Self {
            library,
            handle,
            description,
        })
    }
}

impl Hardware for OpenHaptics {
    fn description(&self) -> &Description {
        &self.description
    }

    fn drive(self: Box<Self>, servo: Servo) -> Result<(), Fault> {
        let library = self.library;
        let styles = library.integer(Integer::CalibrationStyles) as c_uint;
        // Leaked, so that nothing depends on when the library's thread makes its last call.
        let scheduled = &*Box::leak(Box::new(Scheduled {
            library,
            handle: self.handle,
            exerts_torque: self.description.exerts_torque,
            calibration_style: CALIBRATION_STYLES.into_iter().find(|it| styles & it != 0),
            work: Mutex::new(Some(Work {
                servo,
                uncalibrated: None,
                tripped: None,
            })),
            frames: AtomicU64::new(0),
            error: AtomicU32::new(0),
            finished: AtomicBool::new(false),
        }));
        let ticket = library.schedule(scheduled);
        library.allow_force(true);
        (library.start_scheduler)();
        let outcome = match library.errors().find(|code| !FORCE_ERRORS.contains(code)) {
            Some(code) => Err(library.explain(code)),
            None => scheduled.wait(),
        };
        let outcome = outcome.map_err(|cause| lost(&self.description.name, &cause));
        library.allow_force(false);
        (library.stop_scheduler)();
        (library.unschedule)(ticket);
        // The device comes first, as freeing the tool may take a moment.
        drop(self);
        (scheduled
            .work
            .lock()
            .unwrap_or_else(PoisonError::into_inner))
        .take();
        outcome
    }
}

impl Drop for OpenHaptics {
    fn drop(&mut self) {
        (self.library.close)(self.handle);
    }
}

/// What the scheduler's thread shares with the one that started it.
struct Scheduled {
    library: Binding,
    handle: Handle,
    exerts_torque: bool,
    calibration_style: Option<c_uint>,
    /// Only the scheduler locks this until the end.
    work: Mutex<Option<Work>>,
    frames: AtomicU64,
    /// The code of the error that ended the frames, or zero.
    error: AtomicU32,
    finished: AtomicBool,
}

struct Work {
    servo: Servo,
    uncalibrated: Option<&'static str>,
    /// What the library objected to in the last frame.
    tripped: Option<&'static str>,
}

impl Scheduled {
    fn wait(&self) -> Result<(), String> {
        let (mut frames, mut silence) = (0, Duration::ZERO);
        while !self.finished.load(Acquire) {
            std::thread::sleep(POLL_INTERVAL);
            let before = std::mem::replace(&mut frames, self.frames.load(Relaxed));
            silence = if frames == before {
                silence + POLL_INTERVAL
            } else {
                Duration::ZERO
            };
            if silence > PATIENCE {
                return Err("the OpenHaptics scheduler has stopped".to_owned());
            }
        }
        match self.error.load(Relaxed) {
            0 => Ok(()),
            code => Err(self.library.explain(code)),
        }
    }

    fn calibrate(&self) -> Option<&'static str> {
        match ((self.library.calibration)(), self.calibration_style) {
            (CALIBRATED, _) => None,
            (CALIBRATION_READY, Some(style)) => {
                (self.library.calibrate)(style);
                Some("the device is calibrating")
            }
            (_, Some(_)) => Some("the device is not calibrated; put the stylus in its inkwell"),
            (_, None) => Some("the device is not calibrated; run the vendor's calibration first"),
        }
    }

    /// Reads the device and commands `decide`'s wrench, or zero. Says whether there was one.
    fn exchange(&self, decide: impl FnOnce() -> Option<Wrench>) -> bool {
        (self.library.begin_frame)(self.handle);
        let decided = decide();
        let wrench = decided.unwrap_or_default();
        (self.library.set)(Output::Force, &wrench.force);
        if self.exerts_torque {
            (self.library.set)(Output::Torque, &wrench.torque);
        }
        (self.library.end_frame)(self.handle);
        decided.is_some()
    }

    fn serve(&self, work: &mut Work) -> bool {
        let frame = self.frames.fetch_add(1, Relaxed);
        let again = self.exchange(|| {
            if frame.is_multiple_of(FRAMES_PER_CALIBRATION_CHECK) {
                work.uncalibrated = self.calibrate();
            }
            let transform = Matrix4::from_column_slice(&self.library.reals(Reals::Transform));
            let reading = Reading {
                pose: Pose {
                    position: transform.column(3).xyz().into(),
                    orientation: quaternion(transform.fixed_view::<3, 3>(0, 0).into_owned()),
                },
                buttons: self.library.integer(Integer::Buttons) as u32,
                opening: None,
                hindrance: work.tripped.take().or(work.uncalibrated),
            };
            Some(work.servo.step(&reading, Duration::ZERO)?.wrench)
        });
        for code in self.library.errors() {
            work.tripped = Some(match code {
                WARM_MOTORS => "the device's motors are warm; let them cool",
                TOO_FAST => "the device moved too fast",
                _ if FORCE_ERRORS.contains(&code) => "the device refused the force",
                _ => {
                    self.error.store(code, Relaxed);
                    self.exchange(|| None);
                    return false;
                }
            });
        }
        again
    }
}

impl Task for Scheduled {
    fn frame(&self) -> bool {
        let again = match self.work.try_lock().as_deref_mut() {
            Ok(Some(work)) => self.serve(work),
            _ => false,
        };
        self.finished.store(!again, Release);
        again
    }

    fn abandon(&self) {
        (self.library.set)(Output::Force, &[0.0; 3]);
        (self.library.end_frame)(self.handle);
        self.library.allow_force(false);
    }
}
