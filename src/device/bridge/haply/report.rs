//! The JSON messages in which the Haply Inverse Service reports its devices.

use serde::Deserialize;
use serde_json::Value;

/// As much of a message from the service as is of use. A flag that is absent raises no alarm.
#[derive(Deserialize)]
pub(super) struct Report {
    #[serde(default)]
    pub(super) inverse3: Vec<Unit>,
    #[serde(default)]
    wireless_verse_grip: Vec<Unit>,
    #[serde(default)]
    verse_grip: Vec<Unit>,
}

#[derive(Deserialize)]
pub(super) struct Unit {
    pub(super) device_id: String,
    #[serde(default)]
    pub(super) config: Value,
    #[serde(default)]
    pub(super) state: State,
    #[serde(default)]
    pub(super) status: Status,
}

#[derive(Default, Deserialize)]
pub(super) struct State {
    pub(super) cursor_position: Option<Point>,
    orientation: Option<Turn>,
    /// A wired grip has one button, and a wireless one three.
    pub(super) button: Option<bool>,
    pub(super) buttons: Option<Buttons>,
}

#[derive(Clone, Copy, Deserialize)]
pub(super) struct Point {
    pub(super) x: f64,
    pub(super) y: f64,
    pub(super) z: f64,
}

#[derive(Clone, Copy, Deserialize)]
pub(super) struct Turn {
    pub(super) w: f64,
    pub(super) x: f64,
    pub(super) y: f64,
    pub(super) z: f64,
}

#[derive(Clone, Copy, Default, Deserialize)]
#[serde(default)]
pub(super) struct Buttons {
    pub(super) a: bool,
    pub(super) b: bool,
    pub(super) c: bool,
}

#[derive(Default, Deserialize)]
pub(super) struct Status {
    ready: Option<bool>,
    calibrated: Option<bool>,
    power_supply: Option<bool>,
    connected: Option<bool>,
    awake: Option<bool>,
}

impl Report {
    /// Each grip that is working, with the name of its list.
    pub(super) fn grips(&self) -> impl Iterator<Item = (&'static str, &Unit, Turn)> {
        let lists = [
            ("wireless_verse_grip", &self.wireless_verse_grip),
            ("verse_grip", &self.verse_grip),
        ];
        let all =
            (lists.into_iter()).flat_map(|(list, grips)| grips.iter().map(move |it| (list, it)));
        all.filter_map(|(list, grip)| {
            let flags = [grip.status.ready, grip.status.connected, grip.status.awake];
            let turn = grip
                .state
                .orientation
                .filter(|_| !flags.contains(&Some(false)));
            Some((list, grip, turn?))
        })
    }
}

impl Status {
    pub(super) fn hindrance(&self) -> Option<&'static str> {
        let checks = [
            (
                self.power_supply,
                "the device has no power; plug in its supply",
            ),
            (
                self.calibrated,
                "the device is not calibrated; put the grip in the inkwell",
            ),
            (self.ready, "the device is not ready; see Haply Hub"),
        ];
        (checks.into_iter()).find_map(|(flag, cause)| (flag == Some(false)).then_some(cause))
    }
}
