//! A stand-in for the Haply Inverse Service, on a port of its own.

use std::net::{SocketAddr, TcpListener, TcpStream};
use std::path::Path;
use std::thread;
use std::time::Instant;

use serde_json::{Value, json};
use tungstenite::{Message, WebSocket};

use super::desk::Desk;

/// Serves one client.
pub fn start(folder: &Path) -> SocketAddr {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = listener.local_addr().unwrap();
    let folder = folder.to_owned();
    thread::spawn(move || {
        let stream = listener.accept().unwrap().0;
        stream.set_nodelay(true).unwrap();
        let mut desk = Desk::new(&folder);
        serve(&mut tungstenite::accept(stream).unwrap(), &mut desk);
        desk.note("closed");
    });
    address
}

fn serve(socket: &mut WebSocket<TcpStream>, desk: &mut Desk) -> Option<()> {
    let mut inventory = state(desk);
    if let Some(arm) = inventory["inverse3"].get_mut(0) {
        arm["config"] = json!({ "type": desk.model, "preset": "defaults" });
    }
    socket.send(Message::text(inventory.to_string())).ok()?;
    let (start, mut commands) = (Instant::now(), 0);
    loop {
        let Message::Text(text) = socket.read().ok()? else {
            return None;
        };
        let message: Value = serde_json::from_str(&text).unwrap();
        if let Some(arm) = message["inverse3"].get(0) {
            assert_eq!(arm["device_id"], "04BA");
            let force = &arm["commands"]["set_cursor_force"]["vector"];
            let [x, y, z] = ["x", "y", "z"].map(|axis| force[axis].as_f64().unwrap());
            // Forces within one tick add up, so there must be no more than one a millisecond.
            commands += 1;
            assert!(commands <= start.elapsed().as_millis() + 5);
            desk.command([x, y, z, 0.0, 0.0, 0.0]);
        }
        desk.advance();
        if desk.condition != "stuck" {
            socket.send(Message::text(state(desk).to_string())).ok()?;
        }
    }
}

fn state(desk: &Desk) -> Value {
    let is = |condition| desk.condition == condition;
    let arm = json!({
        "device_id": "04BA",
        "state": { "cursor_position": { "x": desk.hand[0], "y": desk.hand[1], "z": desk.hand[2] } },
        "status": { "calibrated": !is("uncalibrated"), "power_supply": true, "ready": !is("tripped") },
    });
    let [w, x, y, z] = desk.quaternion();
    let [a, b, c] = [1, 2, 4].map(|bit| desk.buttons & bit != 0);
    let grip = json!({
        "device_id": "1615",
        "state": {
            "orientation": { "x": x, "y": y, "z": z, "w": w },
            "buttons": { "a": a, "b": b, "c": c },
        },
        "status": { "awake": true, "connected": true, "ready": true },
    });
    let arms = Vec::from_iter((!is("unplugged")).then_some(arm));
    json!({ "session_id": 1, "inverse3": arms, "verse_grip": [], "wireless_verse_grip": [grip] })
}
