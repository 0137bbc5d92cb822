//! The `Watch` stream's frames. Each is made only when the client has room for it.

use std::sync::Arc;
use std::time::Duration;

use tangere_engine::tissue::View;
use tangere_engine::world::ContactReport;
use tangere_proto::{Contact, ContactEvent, Frame, TissueState};

use tokio::time::{MissedTickBehavior, interval};
use tokio_stream::wrappers::IntervalStream;
use tokio_stream::{Stream, StreamExt};
use tonic::Status;

use super::describe::{SceneSnapshot, body_state};
use super::describe_joints::joint_state;
use crate::server::Shared;
use crate::server::access::Place;
use crate::server::catalog::Catalog;
use crate::server::mirror::Mirror;
use crate::server::mirror::contact_events::Event;

/// What a watcher has been sent.
struct Seen {
    tick: u64,
    events: u64,
    catalog: Arc<Catalog>,
}

/// Frames at `rate` a second, for as long as `place` is held and the server runs.
pub(crate) fn frames(
    shared: Arc<Shared>,
    rate: f64,
    place: Place,
) -> impl Stream<Item = Result<Frame, Status>> {
    let mut clock = interval(Duration::from_secs_f64(rate.recip()));
    clock.set_missed_tick_behavior(MissedTickBehavior::Skip);
    let mut seen: Option<Seen> = None;
    // The tissue as it was last sent.
    let mut shown: Option<Arc<View>> = None;
    IntervalStream::new(clock).filter_map(move |_| {
        let _held = &place;
        if *shared.stopping.borrow() {
            return Some(Err(crate::server::stopping()));
        }
        let mirror = shared.mirror();
        if seen
            .as_ref()
            .is_some_and(|seen| seen.tick == mirror.counters.tick)
        {
            return None;
        }
        let last = seen.replace(Seen {
            tick: mirror.counters.tick,
            events: mirror.pairs.count(),
            catalog: mirror.catalog.clone(),
        });
        let mut frame = frame(&mirror, last.as_ref());
        frame.devices = shared.roster.devices();
        let snapshot = shared
            .tissue()
            .map(|it| SceneSnapshot::of(&mirror, Some(it)));
        drop(mirror);
        let view = snapshot.and_then(|it| it.tissue_view());
        let before = std::mem::replace(&mut shown, view.clone()).filter(|_| !frame.complete);
        if view != before {
            let state = view.map(|view| TissueState::of(&view, before.map(|it| it.topology)));
            // With no pieces, it says that the tissue has gone.
            frame.tissue = Some(state.unwrap_or(TissueState {
                has_triangles: true,
                ..TissueState::default()
            }));
        }
        Some(Ok(frame))
    })
}

fn frame(mirror: &Mirror, seen: Option<&Seen>) -> Frame {
    let (catalog, counters) = (&mirror.catalog, &mirror.counters);
    let contact = |contact: &ContactReport| Contact {
        first: catalog.name(contact.bodies[0]).to_string(),
        second: catalog.name(contact.bodies[1]).to_string(),
        point: Some(contact.point.into()),
        normal: Some(contact.normal.into()),
        force: Some(contact.force.into()),
    };
    let mut frame = Frame {
        tick: counters.tick,
        time_seconds: counters.steps as f64 * catalog.period,
        revision: counters.revision,
        paused: counters.paused,
        contacts: mirror.contacts.iter().map(contact).collect(),
        ..Frame::default()
    };
    let unbroken = seen.filter(|seen| seen.tick >= mirror.gap);
    let news = unbroken.and_then(|seen| Some((seen, mirror.pairs.since(seen.events)?)));
    // After an edit, any joint may be another.
    let told = news
        .as_ref()
        .map(|it| it.0)
        .filter(|seen| seen.catalog.revision == catalog.revision);
    let joints = catalog
        .joints()
        .filter(|it| told.is_none_or(|seen| mirror.joint_changed_after(it.0, seen.tick)));
    frame.joints = joints
        .map(|(id, joint)| joint_state(joint, mirror.joint(id)))
        .collect();
    let state = |(id, _)| body_state(mirror, id);
    match news {
        Some((seen, events)) => {
            let stayed = |id| catalog.continues(&seen.catalog, id);
            let gone = seen.catalog.bodies().filter(|&(id, _)| !stayed(id));
            let changed = (catalog.bodies())
                .filter(|&(id, _)| !stayed(id) || mirror.changed_after(id, seen.tick));
            frame.removed = gone.map(|(_, body)| body.name.to_string()).collect();
            frame.bodies = changed.map(state).collect();
            frame.events = events.map(event).collect();
        }
        None => {
            frame.complete = true;
            frame.bodies = catalog.bodies().map(state).collect();
            frame.events = mirror.pairs.touching().map(event).collect();
            frame.events.sort_by_key(|event| event.tick);
        }
    }
    frame
}

fn event(event: &Event) -> ContactEvent {
    ContactEvent {
        tick: event.tick,
        began: event.began,
        first: event.names[0].to_string(),
        second: event.names[1].to_string(),
    }
}
