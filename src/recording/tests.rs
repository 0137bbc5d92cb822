//! What is written reads back, and no flipped bit or truncation changes it without being reported.

use std::os::unix::fs::FileExt;
use std::path::Path;

use tangere_engine::geometry::MassProperties;
use tangere_engine::haptics::{Device, Order, RequestedGains};
use tangere_engine::math::Vector;
use tangere_engine::realtime::{DeviceInput, Grab};
use tangere_engine::world::BodyId;
use tangere_proto::RecordedTick;

use super::file::Messages;
use super::format::Topic;
use super::inputs::{read_grab, write_coupling};
use super::sink::Sink;

/// All that a reader takes from a file: its messages, its duration, and whether it was cut short.
type Reading = (Vec<(Topic, Vec<u8>)>, f64, bool);

fn read(path: &Path) -> Option<Reading> {
    let (mut messages, mut all) = (Messages::open(path).ok()?, Vec::new());
    while let Some(message) = messages.next().ok()? {
        all.push(message);
    }
    Some((all, messages.duration(), messages.cut_short))
}

/// Three chunks, as a stopped recording or a killed server leaves them.
fn written(is_finished: bool) -> tempfile::NamedTempFile {
    let file = tempfile::NamedTempFile::new().unwrap();
    let mut sink = Sink::new(file.reopen().unwrap()).unwrap();
    for tick in 1..=6 {
        let (topic, message) = (
            [Topic::Ticks, Topic::Inputs][tick as usize % 2],
            RecordedTick {
                tick,
                ..Default::default()
            },
        );
        sink.write(topic, tick << 40, &message).unwrap();
        if tick % 2 == 0 {
            sink.flush().unwrap();
        }
    }
    // Dropping it would finish the file.
    match is_finished {
        true => sink.finish().unwrap(),
        false => std::mem::forget(sink),
    }
    file
}

/// Every byte but those of the schemas, which are most of the file, and a sample of those.
fn places(bytes: &[u8], random: &mut fastrand::Rng) -> Vec<usize> {
    let (schema, mut places, mut place) = (tangere_proto::RECORDED_DESCRIPTORS, Vec::new(), 0);
    while place < bytes.len() {
        let length = if bytes[place..].starts_with(schema) {
            schema.len()
        } else {
            1
        };
        places.push(place + random.usize(..length));
        place += length;
    }
    places
}

#[test]
fn a_flipped_bit_changes_nothing_or_is_reported() {
    for is_finished in [true, false] {
        let file = written(is_finished);
        let (bytes, whole) = (std::fs::read(&file).unwrap(), read(file.path()).unwrap());
        assert_eq!((whole.0.len(), whole.2), (6, !is_finished));
        let (mut refused, mut random) = (0, fastrand::Rng::with_seed(1));
        for place in places(&bytes, &mut random) {
            let put = |byte| file.as_file().write_all_at(&[byte], place as u64).unwrap();
            // Every bit of whatever may be an opcode, and one of any other byte.
            let (is_opcode, chosen) = ((1..16).contains(&bytes[place]), random.u8(..8));
            for bit in (0..8).filter(|&bit| is_opcode || bit == chosen) {
                put(bytes[place] ^ 1 << bit);
                match read(file.path()) {
                    None => refused += 1,
                    // Damage to the last bytes looks like their loss.
                    Some((messages, duration, cut_short)) => assert!(
                        (&messages, duration) == (&whole.0, whole.1) && cut_short >= whole.2,
                        "bit {bit} of byte {place}"
                    ),
                }
            }
            put(bytes[place]);
        }
        assert!(refused > 1000, "{refused}");
    }
}

#[test]
fn a_file_cut_anywhere_gives_what_came_before_and_says_so() {
    let file = written(true);
    let (bytes, whole) = (std::fs::read(&file).unwrap(), read(file.path()).unwrap());
    let mut counts = Vec::new();
    for length in places(&bytes, &mut fastrand::Rng::with_seed(2))[8..]
        .iter()
        .rev()
    {
        file.as_file().set_len(*length as u64).unwrap();
        let (messages, _, cut_short) = read(file.path()).unwrap();
        assert!(cut_short && whole.0.starts_with(&messages), "{length}");
        counts.push(messages.len());
    }
    counts.dedup();
    assert_eq!(counts, [6, 4, 2, 0]);
}

#[test]
fn a_grab_keeps_all_that_its_gains_are_derived_from() {
    for quiet_stiffness in [350.0, f64::INFINITY] {
        let grab = Some(Grab {
            serial: 1,
            body: BodyId(2),
            revision: 3,
            point: None,
            ends: None,
            order: Order::Second,
            requested: RequestedGains::default(),
            // Every field is named, so that a new one cannot be forgotten.
            device: Device {
                mass: 0.3,
                damping: 2.0,
                lever_squared: 0.004,
                period: 0.002,
                latency: 0.02,
                least_travel: 0.001,
                max_stiffness: 900.0,
                max_angular_stiffness: 4.0,
                max_damping: 9.0,
                quiet_stiffness,
                measured_period: 0.011,
                gain_scale: 1.0,
            },
            mass: MassProperties::principal(2.0, Vector::repeat(0.1)),
            weight_compensation: 0.5,
        });
        let written = write_coupling(
            &DeviceInput {
                grab,
                ..DeviceInput::default()
            },
            None,
        );
        assert_eq!(read_grab(&written.grab.unwrap(), BodyId(2)), grab);
    }
}
