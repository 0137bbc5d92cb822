//! A stand-in for Force Dimension's library. It aborts if it is misused.

mod desk;
#[macro_use]
mod library;

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::SeqCst;

use library::{axes, desk, text};

/// Not the index that opens it, as the two must not be mixed up.
const ID: i8 = 3;
const TIME_GUARD: i32 = 1;
const SATURATED: i32 = 2;

static FORCE: AtomicBool = AtomicBool::new(false);
static EXPERT: AtomicBool = AtomicBool::new(false);
/// Whether the gripper acts as a button. If not, the test's third button closes it.
static BUTTON: AtomicBool = AtomicBool::new(false);

fn outcome(id: i8, success: i32) -> i32 {
    assert_eq!(id, ID);
    match desk().condition.as_str() {
        "unplugged" => -1,
        _ => success,
    }
}

fn event(id: i8, what: &str) -> i32 {
    desk().note(what);
    outcome(id, 0)
}

fn is_sigma() -> bool {
    desk().model == "sigma.7"
}

export! {
    fn dhdOpenID(index: i8) -> i32 {
        if index == 0 { outcome(ID, ID.into()) } else { -1 }
    }
    fn dhdClose(id: i8) -> i32 { event(id, "closed") }
    fn dhdStop(id: i8) -> i32 { event(id, "force off") }
    fn dhdErrorGetLastStr() -> *const u8 { text("communication error") }
    fn dhdGetSystemName(_id: i8) -> *const u8 { text(&desk().model) }
    fn dhdGetSystemType(id: i8) -> i32 {
        let code = match desk().model.as_str() {
            "sigma.7" => 104,
            "omega.3" => 33,
            _ => 91,
        };
        outcome(id, code)
    }
    fn dhdHasWrist(_id: i8) -> bool { is_sigma() }
    fn dhdHasActiveWrist(_id: i8) -> bool { is_sigma() }
    fn dhdHasGripper(_id: i8) -> bool { is_sigma() }
    fn dhdEmulateButton(on: u8, id: i8) -> i32 { BUTTON.store(on == 1, SeqCst); outcome(id, 0) }
    fn dhdIsLeftHanded(_id: i8) -> bool { true }
    fn dhdGetGripperGap(gap: &mut f64, id: i8) -> i32 {
        assert!(!BUTTON.load(SeqCst));
        *gap = if desk().buttons & 4 == 0 { 0.025 } else { 0.0 };
        outcome(id, 0)
    }
    fn dhdEnableExpertMode() -> i32 { EXPERT.store(true, SeqCst); 0 }
    fn dhdDisableExpertMode() -> i32 { EXPERT.store(false, SeqCst); 0 }
    fn dhdSetWatchdog(steps: u8, id: i8) -> i32 {
        assert!(EXPERT.load(SeqCst) && steps > 0);
        event(id, "watchdog on")
    }
    fn dhdEnableForce(on: u8, id: i8) -> i32 {
        assert!(on == 1 && desk().condition != "uncalibrated");
        FORCE.store(true, SeqCst);
        event(id, "force on")
    }
    fn dhdGetStatus(status: &mut [i32; 17], id: i8) -> i32 {
        let condition = desk().condition.clone();
        // The operator presses the force button as the trip ends.
        let on = FORCE.load(SeqCst) && condition != "tripped";
        *status = [0; 17];
        status[..3].fill(1);
        status[3] = (condition == "uncalibrated").into();
        (status[5], status[6]) = (on.into(), (!on).into());
        status[14] = if condition == "tripped" { 2 } else { 0 };
        outcome(id, 0)
    }
    fn dhdGetButtonMask(_id: i8) -> u32 { desk().buttons }
    fn dhdGetPosition(x: &mut f64, y: &mut f64, z: &mut f64, id: i8) -> i32 {
        desk().advance();
        [*x, *y, *z, _, _, _] = desk().hand;
        outcome(id, TIME_GUARD)
    }
    fn dhdGetPositionAndOrientationFrame(
        x: &mut f64, y: &mut f64, z: &mut f64, rows: &mut [[f64; 3]; 3], id: i8
    ) -> i32 {
        assert!(is_sigma());
        let outcome = dhdGetPosition(x, y, z, id);
        let axes = axes(&desk());
        *rows = [0, 1, 2].map(|row| axes.map(|axis| axis[row]));
        outcome
    }
    fn dhdSetForceAndGripperForce(x: f64, y: f64, z: f64, grip: f64, id: i8) -> i32 {
        assert_eq!(grip, 0.0);
        desk().command([x, y, z, 0.0, 0.0, 0.0]);
        outcome(id, SATURATED)
    }
    fn dhdSetForceAndTorqueAndGripperForce(
        x: f64, y: f64, z: f64, roll: f64, pitch: f64, yaw: f64, grip: f64, id: i8
    ) -> i32 {
        // On a left-handed device, a negative force opens the gripper.
        assert!(is_sigma() && grip <= 0.0 && (grip == 0.0 || !BUTTON.load(SeqCst)));
        if grip < -0.01 {
            desk().note("grasp felt");
        }
        desk().command([x, y, z, roll, pitch, yaw]);
        outcome(id, SATURATED)
    }
}
