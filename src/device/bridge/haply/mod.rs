//! Haply's Inverse3, through the WebSocket of the Haply Inverse Service.
//!
//! The service sends a list of devices on connecting, and then one state for each message. It adds up
//! the forces of a tick and then forgets them, so each period sends one message, with one force.

mod report;

use std::io::ErrorKind::{TimedOut, WouldBlock};
use std::net::{TcpStream, ToSocketAddrs};

use report::{Buttons, Report, Turn, Unit};
use serde_json::{Value, json};
use tangere_client::{Convention, Direction, Model};
use tangere_scene::simulation::{Pose, Quaternion};
use tungstenite::protocol::WebSocketConfig;
use tungstenite::{Error, Message, WebSocket};

use super::{
    Command, Description, Fault, Hardware, PATIENCE, Polled, Reading, Servo, lost, printable,
};

const AXES: Convention = Convention::axes(Direction::Right, Direction::Forward, Direction::Up);
const LARGEST_MESSAGE: usize = 1 << 20;

/// A handle that senses orientation. It is a device of its own to the service.
struct Grip {
    list: &'static str,
    id: String,
}

pub(crate) struct Haply {
    socket: WebSocket<TcpStream>,
    id: String,
    grip: Option<Grip>,
    description: Description,
    /// The last that was read.
    orientation: Quaternion,
}

fn explain(error: Error) -> String {
    match error {
        Error::Io(error) if [WouldBlock, TimedOut].contains(&error.kind()) => {
            format!("the Haply service has been silent for {PATIENCE:?}")
        }
        other => printable(&format!("the link to the Haply service broke ({other})")),
    }
}

fn connect(service: &str) -> Result<WebSocket<TcpStream>, Box<dyn std::error::Error>> {
    let mut attempt = Err(std::io::Error::other("the name has no address"));
    for address in service.to_socket_addrs()? {
        attempt = attempt.or_else(|_| TcpStream::connect_timeout(&address, PATIENCE));
    }
    let stream = attempt?;
    stream.set_nodelay(true)?;
    stream.set_read_timeout(Some(PATIENCE))?;
    stream.set_write_timeout(Some(PATIENCE))?;
    let limits = WebSocketConfig::default()
        .max_message_size(Some(LARGEST_MESSAGE))
        .max_frame_size(Some(LARGEST_MESSAGE));
    let request = format!("ws://{service}/");
    Ok(tungstenite::client::client_with_config(request, stream, Some(limits))?.0)
}

fn receive(socket: &mut WebSocket<TcpStream>) -> Result<Report, String> {
    loop {
        match socket.read().map_err(explain)? {
            Message::Close(_) => return Err("the Haply service closed the link".to_owned()),
            Message::Ping(_) | Message::Pong(_) => {}
            message => {
                let cause = |it| format!("the Haply service's message is not understood ({it})");
                return serde_json::from_slice(&message.into_data())
                    .map_err(|error| printable(&cause(error)));
            }
        }
    }
}

impl Haply {
    /// Takes the arm with this id, or the first, from the service at `HOST:PORT`.
    pub(crate) fn open(service: &str, id: Option<&str>) -> Result<Self, Fault> {
        let absent = |cause: String| {
            Fault::Device(format!(
                "no Haply Inverse Service answers at {service:?}: {cause}. Install and open Haply \
                 Hub, from haply.co, or run `systemctl start haply-inverse-service`. If it \
                 listens elsewhere, give --service HOST:PORT"
            ))
        };
        let mut socket = connect(service).map_err(|it| absent(printable(&it.to_string())))?;
        let report = receive(&mut socket).map_err(absent)?;
        let mut arms = report.inverse3.iter();
        let Some(arm) = arms.find(|arm| id.is_none_or(|id| id == arm.device_id)) else {
            return Err(Fault::Device(format!(
                "the Haply service has no Inverse3{}; it lists {:?}. Check the cable and the \
                 power, and look in Haply Hub",
                id.map(|id| format!(" {id:?}")).unwrap_or_default(),
                Vec::from_iter(report.inverse3.iter().map(|arm| &arm.device_id)),
            )));
        };
        let mut warnings = Vec::new();
        if arm.config["preset"].is_null() && arm.config["basis"].is_null() {
            warnings.push("the Haply service seems older than 3.5, and may ignore force".into());
        }
        let mut grips = Vec::from_iter(report.grips());
        if grips.len() > 1 || report.inverse3.len() > 1 {
            // Another hand's grip would turn this hand's tool.
            warnings.push("with several arms or grips, orientation and buttons are unused".into());
            grips.clear();
        } else if grips.is_empty() {
            warnings.push("no VerseGrip is awake, so there is no orientation or clutch".into());
        }
        let kind = arm.config["type"].as_str().unwrap_or("inverse3");
        let name = printable(&format!("Haply {kind} {}", arm.device_id));
        let model = kind.starts_with("inverse3").then_some(Model::Inverse3);
        Ok(Self {
            description: Description {
                senses_rotation: !grips.is_empty(),
                warnings,
                ..Description::new(name, model, AXES)
            },
            id: arm.device_id.clone(),
            grip: grips.first().map(|&(list, grip, _)| Grip {
                list,
                id: grip.device_id.clone(),
            }),
            socket,
            orientation: Quaternion::default(),
        })
    }

    fn send(&mut self, message: &Value) -> Result<(), String> {
        (self.socket.send(Message::text(message.to_string()))).map_err(explain)
    }

    fn command(&mut self, force: [f64; 3]) -> Result<(), String> {
        let vector = json!({ "x": force[0], "y": force[1], "z": force[2] });
        let commands = json!({ "set_cursor_force": { "vector": vector } });
        let mut message = json!({ "inverse3": [{ "device_id": self.id, "commands": commands }] });
        if let Some(Grip { list, id }) = &self.grip {
            message[list] = json!([{ "device_id": id, "commands": { "probe_orientation": {} } }]);
        }
        self.send(&message)
    }

    /// Sets the axes, and sends the command whose answer is the first reading.
    fn begin(&mut self) -> Result<(), String> {
        self.send(&json!({ "session": { "configure": { "basis": { "permutation": "XYZ" } } } }))?;
        receive(&mut self.socket)?;
        self.command([0.0; 3])
    }
}

impl Polled for Haply {
    fn read(&mut self) -> Result<Reading, String> {
        // The answer to the last command, which is up to a period old.
        let report = receive(&mut self.socket)?;
        let arm = report.inverse3.iter().find(|arm| arm.device_id == self.id);
        let arm = arm.ok_or("the Haply service no longer lists it")?;
        let mut hindrance = arm.status.hindrance();
        let mut buttons = 0;
        if let Some(Grip { id, .. }) = &self.grip {
            match report.grips().find(|(_, grip, _)| grip.device_id == *id) {
                Some((_, Unit { state, .. }, Turn { w, x, y, z })) => {
                    self.orientation = Quaternion { w, x, y, z };
                    let Buttons { a, b, c } = state.buttons.unwrap_or_default();
                    let first = a || state.button == Some(true);
                    buttons = u32::from(first) | u32::from(b) << 1 | u32::from(c) << 2;
                }
                None => hindrance = hindrance.or(Some("the VerseGrip is asleep or gone; wake it")),
            }
        }
        let position = arm.state.cursor_position;
        Ok(Reading {
            pose: Pose {
                position: position.map_or([f64::NAN; 3], |it| [it.x, it.y, it.z]),
                orientation: self.orientation,
            },
            buttons,
            opening: None,
            hindrance,
        })
    }

    fn exert(&mut self, command: &Command) -> Result<(), String> {
        self.command(command.wrench.force)
    }
}

impl Hardware for Haply {
    fn description(&self) -> &Description {
        &self.description
    }

    fn drive(mut self: Box<Self>, mut servo: Servo) -> Result<(), Fault> {
        let outcome = self.begin().and_then(|()| self.poll(&mut servo));
        let outcome = outcome.map_err(|cause| lost(&self.description.name, &cause));
        // The device comes first, as freeing the tool may take a moment.
        drop(self);
        outcome
    }
}

impl Drop for Haply {
    fn drop(&mut self) {
        if self.command([0.0; 3]).is_ok() && self.socket.close(None).is_ok() {
            // Closing a socket with answers unread resets it, which could lose that last command.
            for _ in 0..8 {
                if self.socket.read().is_err() {
                    break;
                }
            }
        }
    }
}
