//! Tests of a tick's inputs and outputs.

use tangere_proto::Motion;

use super::*;

/// Edits, grabs, pauses and resets at random while the hand stirs, and gives where the bodies
/// end and every force.
fn stir(seed: u64) -> (Vec<Vector>, Vec<Vector>) {
    let (mut rig, mut random) = (Rig::new(), fastrand::Rng::with_seed(seed));
    let mut results = Vec::new();
    for round in 0..400 {
        let name = format!("part {}", random.u8(..4));
        let spot = [
            0.06 * random.f64() - 0.03,
            0.03 * random.f64(),
            0.05 * random.f64(),
        ];
        let present = rig.mirror.catalog.find(&name).is_some();
        match random.u8(..8) {
            0 if round % 10 == 0 => rig.reset(),
            1 => rig.pause(random.u8(..4) == 0),
            2 => results.push(rig.edit([tune(100.0 + 1000.0 * random.f64(), 1.0)])),
            3 if present => rig.grab(&name),
            4 if present => results.push(rig.edit([remove(&name)])),
            _ if present => results.push(rig.edit([put(&name, spot)])),
            _ => results.push(rig.edit([part(&name, spot)])),
        }
        rig.hold([0.02 * (0.05 * f64::from(round)).sin(), 0.0, 0.009], 5);
    }
    let refused = results.iter().filter(|it| it.is_err()).count();
    assert!((20..results.len() - 50).contains(&refused), "{refused}");
    let ends = rig
        .mirror
        .catalog
        .bodies()
        .map(|(_, it)| rig.position(&it.name));
    (ends.collect(), rig.forces)
}

#[test]
fn ticks_with_edits_never_touch_the_heap_and_repeat_to_the_bit() {
    assert_eq!(stir(1), stir(1));
}

#[test]
fn a_tool_changes_hands_within_one_tick() {
    let mut rig = Rig::pressing();
    // Both orders of ports, and then the same port again.
    for (device, port) in (2..).zip([1, 0, 0]) {
        let spare = attach(
            &Arc::new(Queues::new()),
            &rig.mirror.catalog,
            (0, 1),
            rig.now,
        );
        drop(std::mem::replace(&mut rig.session, spare));
        rig.session = attach(&rig.queues, &rig.mirror.catalog, (port, device), rig.now);
        rig.tick();
        rig.hold(PRESSED, 1200);
        rig.assert_force(PRESSING);
    }
}

#[test]
fn a_grab_never_takes_the_next_body_in_its_slot() {
    let mut rig = Rig::pressing();
    rig.edit([part("old", [0.1, 0.0, 0.1])]).unwrap();
    let late = rig.grab_of("old");
    rig.edit([remove("old"), part("new", [0.1, 0.0, 0.1])])
        .unwrap();
    assert_eq!(late.body, rig.grab_of("new").body);
    rig.session.grab("old".into(), late);
    assert_eq!(rig.hold(PRESSED, 5).grab_proxy, None);
    assert!(matches!(
        rig.session.notices[..],
        [proto::couple_response::Response::Released(_)]
    ));
}

#[test]
fn a_mirror_that_fell_behind_is_made_whole_and_knows_of_the_gap() {
    let mut rig = Rig::new();
    let row = |index| {
        part(
            &format!("part {index}"),
            [1.0 + 0.1 * f64::from(index), 0.0, 100.0],
        )
    };
    rig.edit((0..100).map(row)).unwrap();
    rig.reading = false;
    (0..1000).for_each(|_| rig.tick());
    assert!(rig.queues.change_log.is_full());
    rig.reading = true;
    (0..2).for_each(|_| rig.tick());
    assert_eq!((rig.mirror.counters.tick, rig.mirror.gap), (1004, 1004));
    assert!((rig.position("part 99").z - (100.0 - 0.5 * 9.81 * 1.003 * 1.003)).abs() < 0.01);
}

#[test]
fn sleeping_and_fixed_bodies_put_nothing_in_the_change_log() {
    let mut rig = Rig::new();
    let records = |rig: &mut Rig| {
        (0..2000).for_each(|_| rig.tick());
        rig.engine.tick(rig.now);
        rig.queues.change_log.len()
    };
    let alone = records(&mut rig);
    for row in 1..=20 {
        let body = |column| {
            let position = [0.05 * f64::from(column), 0.05 * f64::from(row), 0.01002];
            let motion = if column == 0 {
                Motion::Static
            } else {
                Motion::Dynamic
            };
            add(&format!("{row} {column}"), motion, [0.02; 3], position)
        };
        rig.edit((0..=25).map(body)).unwrap();
    }
    assert_eq!(records(&mut rig), alone);
    assert_eq!(rig.mirror.pairs.touching().count(), 500);
}
