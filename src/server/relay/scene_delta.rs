//! Tracks what one relay has been sent of the scene, and computes what has changed since.

use std::sync::Arc;

use tangere_engine::geometry::Shape;
use tangere_engine::world::{BodyId, IgnoredPair};
use tangere_proto::{self as proto, Downlink, SceneChange, Slot, SlotPositions, SlotState};

use super::digest::Digests;
use super::{joints, wire};
use crate::server::catalog::Catalog;
use crate::server::mirror::Mirror;

pub(crate) struct SentState {
    digests: Arc<Digests>,
    /// The tick of the last update, and the catalog and ignored pairs then.
    last: Option<(u64, Arc<Catalog>, Arc<[IgnoredPair]>)>,
    /// The slots that were sent without a digest.
    unnamed: Vec<BodyId>,
    /// The shapes whose digests somebody must now learn.
    pub(crate) unknown: Vec<Arc<Shape>>,
}

impl SentState {
    pub(crate) fn new(digests: Arc<Digests>) -> Self {
        Self {
            digests,
            last: None,
            unnamed: Vec::new(),
            unknown: Vec::new(),
        }
    }

    /// The scene's part of the next message, if there has been a tick since the last.
    pub(crate) fn changes(&mut self, mirror: &Mirror) -> Option<Downlink> {
        let (catalog, counters) = (&mirror.catalog, &mirror.counters);
        let present = (counters.tick, catalog.clone(), mirror.ignored.clone());
        let last = self.last.replace(present);
        if last.as_ref().is_some_and(|last| last.0 == counters.tick) {
            return None;
        }
        let is_news = |id: BodyId| {
            let stays = |(tick, earlier, _): &(u64, Arc<Catalog>, _)| {
                catalog.continues(earlier, id) && !mirror.changed_after(id, *tick)
            };
            !last.as_ref().is_some_and(stays)
        };
        let state = |id: BodyId| SlotState {
            slot: id.0 as u32,
            pose: Some(mirror.state(id).pose.into()),
            velocity: Some(mirror.state(id).velocity.into()),
        };
        let ids = catalog.bodies().map(|(id, _)| id);
        let earlier = last.as_ref().map(|last| &last.1);
        let changed = self.slots(catalog, earlier);
        let same = last.as_ref().is_some_and(|(_, earlier, ignored)| {
            Arc::ptr_eq(ignored, &mirror.ignored) && has_same_rules(earlier, catalog)
        });
        let changed_joints = match earlier {
            Some(earlier) if Arc::ptr_eq(earlier, catalog) => Vec::new(),
            _ => joints::changes(catalog, earlier.map(|it| &**it)),
        };
        let same = same && changed.is_empty() && changed_joints.is_empty();
        let since = last.as_ref().filter(|_| same).map(|it| it.0);
        let joints = catalog.joints().map(|(id, _)| id);
        let joints = joints.filter(|&id| since.is_none_or(|it| mirror.joint_changed_after(id, it)));
        let joints = joints.map(|id| SlotPositions {
            slot: id.0 as u32,
            positions: mirror.joint(id).positions.to_vec(),
            opening: mirror.joint(id).opening,
        });
        Some(Downlink {
            revision: catalog.revision,
            paused: counters.paused,
            scene: (!same).then(|| SceneChange {
                changed,
                changed_joints,
                ..rules(mirror)
            }),
            joints: joints.collect(),
            bodies: ids.filter(|&id| is_news(id)).map(state).collect(),
            ..Downlink::default()
        })
    }

    /// The slots that differ from those of an `earlier` catalog, or whose digests are now known.
    fn slots(&mut self, catalog: &Arc<Catalog>, earlier: Option<&Arc<Catalog>>) -> Vec<Slot> {
        let unnamed = std::mem::take(&mut self.unnamed);
        if unnamed.is_empty() && earlier.is_some_and(|it| Arc::ptr_eq(it, catalog)) {
            return Vec::new();
        }
        let mut changed = Vec::new();
        for id in (0..catalog.slots.len()).map(BodyId) {
            let (entry, old) = (catalog.entry(id), earlier.and_then(|it| it.entry(id)));
            let differs = entry.map(std::ptr::from_ref) != old.map(std::ptr::from_ref);
            if !differs && !unnamed.contains(&id) {
                continue;
            }
            let mut slot = Slot {
                slot: id.0 as u32,
                ..Slot::default()
            };
            if let Some(entry) = entry {
                slot = wire::write_slot(id, entry);
                match self.digests.of(&entry.model.shape, &mut self.unknown) {
                    Some(digest) => slot.surface = digest.to_vec(),
                    None => self.unnamed.push(id),
                }
            }
            changed.extend((differs || !slot.surface.is_empty()).then_some(slot));
        }
        changed
    }
}

/// Whether two catalogs agree on all but what their slots hold.
fn has_same_rules(one: &Arc<Catalog>, other: &Arc<Catalog>) -> bool {
    let figures = |it: &Catalog| (it.gravity, it.skin, it.slots.len());
    Arc::ptr_eq(one, other)
        || Arc::ptr_eq(&one.fits, &other.fits)
            && (figures(one), &one.tools, &one.fixtures, &one.soft_bodies)
                == (
                    figures(other),
                    &other.tools,
                    &other.fixtures,
                    &other.soft_bodies,
                )
}

/// All but the slots.
fn rules(mirror: &Mirror) -> SceneChange {
    let catalog = &mirror.catalog;
    let pair = |pair: &IgnoredPair| proto::SlotPair {
        first: pair.bodies[0].0 as u32,
        second: pair.bodies[1].0 as u32,
        until_apart: pair.until_apart,
    };
    SceneChange {
        rate_hz: catalog.period.recip(),
        skin: catalog.skin,
        gravity: Some(catalog.gravity.into()),
        slots: catalog.slots.len() as u32,
        joints: catalog.joints().count() as u32,
        soft_bodies: catalog.soft_bodies.to_vec(),
        tools: catalog.tools.iter().map(wire::write_tool).collect(),
        fixtures: catalog
            .fixtures
            .iter()
            .map(crate::server::scene::fixtures::fixture_message)
            .collect(),
        fits: catalog.fits.iter().map(Into::into).collect(),
        ignored: mirror.ignored.iter().map(pair).collect(),
        ..SceneChange::default()
    }
}
