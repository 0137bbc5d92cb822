//! The contact manifold of one pair of shapes.

use arrayvec::ArrayVec;
use serde::{Deserialize, Serialize};

use super::contact::{Contact, ContactKind, GRACE, Load};
use super::cull::Candidate;
use super::features::{Approach, closest, each_approach};
use super::gaps::Gaps;
use super::path::Path;
use super::shape_pair::ShapePair;
use super::wedging::Wedging;
use super::{Stage, Work};
use crate::math::Vector;

/// Six contacts can hold a body still; the rest are those that it is about to rock onto.
const CAPACITY: usize = 24;
/// A round base has any number of equally good contacts, and this many hold it.
const MOST_IN_PLANE: usize = 6;
/// One discovery adds at most this many contacts, and walks at most twice as many downhill.
const MOST_NEW: usize = 6;

/// The most places at which a fit holds.
pub const MOST_HOLDS: usize = 8;

/// The contacts of one pair of shapes.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Manifold {
    pub contacts: ArrayVec<Contact, CAPACITY>,
    pub gaps: Gaps,
    pub(crate) wedging: Wedging,
}

impl Manifold {
    pub fn new(skin: f64) -> Self {
        Self {
            contacts: ArrayVec::new(),
            gaps: Gaps::new(skin),
            wedging: Wedging::default(),
        }
    }

    pub fn clear(&mut self) {
        self.contacts.clear();
        self.gaps.reset();
        self.wedging = Wedging::default();
    }

    /// Brings the contacts up to date after a move. Once the shapes have `arrived` where they
    /// were going, those that they have left behind are dropped.
    pub fn follow(&mut self, shape_pair: &ShapePair, arrived: bool, work: &mut Work) {
        work.enter(Stage::Contacts);
        let rest = self.gaps.rest;
        // A rim's contacts would let go one by one, and the last would tip the part over.
        if self.gaps.take_freed() {
            self.contacts
                .retain(|it| it.holding > 0.0 || it.gap < 1.5 * rest);
        }
        let mut valleys = ArrayVec::<Contact, MOST_NEW>::new();
        let mut index = 0;
        while let Some((earlier, [contact, ..])) = self.contacts.split_at_mut_checked(index) {
            if contact.holding > 0.0 {
                index += 1;
                continue;
            }
            let mut behind = None;
            contact.follow(shape_pair, rest, arrived, &mut behind, work);
            valleys.extend(behind.filter(|_| !valleys.is_full()));
            let farthest = self.gaps.kept(contact.interior || contact.idle < GRACE);
            let awaited = !arrived && (contact.standing == ContactKind::Ahead || contact.interior);
            if let Some(twin) = earlier
                .iter_mut()
                .find(|other| contact.repeats(other, rest))
            {
                twin.load.force += contact.load.force;
            } else if awaited || contact.gap < farthest {
                index += 1;
                continue;
            }
            self.contacts.remove(index);
        }
        for plane in valleys {
            self.add(plane);
        }
    }

    /// Shares a fit's holding `force` among these places, which replace the last ones.
    pub(crate) fn hold(&mut self, shape_pair: &ShapePair, places: &[[Vector; 2]], force: f64) {
        let before = self.contacts.iter().filter(|it| it.holding > 0.0);
        let loads = ArrayVec::<Load, CAPACITY>::from_iter(before.map(|it| it.load));
        self.contacts.retain(|it| it.holding == 0.0);
        for (index, place) in places.iter().enumerate() {
            let mut contact = Contact::hold(shape_pair, *place, force / places.len() as f64);
            contact.load = loads.get(index).copied().unwrap_or_default();
            self.insert(contact);
        }
    }

    /// Makes contacts of the nearest candidates, and returns whether any is new.
    pub(super) fn discover(
        &mut self,
        shape_pair: &ShapePair,
        near_pairs: &[Candidate],
        work: &mut Work,
    ) -> bool {
        let notice = (self.gaps.notice() + shape_pair.rounding()).powi(2);
        work.enter(Stage::Contacts);
        let (mut walks, mut added) = (0, 0);
        let rest = self.gaps.rest;
        work.add(2 * Work::FEATURE * self.contacts.len() as u64);
        let mut seen: ArrayVec<Contact, { CAPACITY + 4 * MOST_NEW }> = self
            .contacts
            .iter()
            .filter(|known| known.holding == 0.0)
            .map(|known| known.carried_to(shape_pair))
            .collect();
        for suspect in near_pairs {
            work.add(2 * Work::EXACT);
            let [first, second] = shape_pair.triangles(suspect.facets);
            let nearest = closest([&first, &second]);
            if nearest.squared >= notice || nearest.squared == 0.0 {
                continue;
            }
            let mut approaches = ArrayVec::<Approach, 16>::from_iter([nearest]);
            each_approach([&first, &second], |approach| {
                if approach.interior && approach.squared < notice {
                    approaches.push(approach);
                }
            });
            for approach in &approaches {
                let mut contact = Contact::new(shape_pair, suspect.facets, approach);
                if seen.iter().any(|known| known.repeats(&contact, rest)) {
                    continue;
                }
                let start = contact;
                contact.settle(shape_pair, rest, work);
                if !seen.iter().any(|known| known.repeats(&contact, rest)) {
                    contact.standing = ContactKind::Ahead;
                    contact.smooth(shape_pair, rest, work);
                    self.add(contact);
                    added += 1;
                }
                seen.extend([start, contact]);
                walks += 1;
                if added == MOST_NEW || walks == 2 * MOST_NEW {
                    return added > 0;
                }
            }
        }
        added > 0
    }

    /// Lets shapes that have just met go on along their path, if only their gap is in its way.
    /// One tick against the rim would tip a part by more than a close fit allows.
    pub(super) fn pass_rim(&mut self, shape_pair: &ShapePair, path: &Path, work: &mut Work) {
        let rest = self.gaps.rest;
        let rooms = self.contacts.iter().filter_map(|contact| {
            let [from, to] = path.ends.each_ref().map(|end| end.point(contact.point()));
            contact.room_beyond(shape_pair, &(to - from).try_normalize(0.0)?, rest, work)
        });
        self.gaps.free(rooms.reduce(f64::min));
    }

    /// If a new contact's plane already has enough, the one of them that is nearest to another.
    fn spare_in_plane(&self, new: &Contact) -> Option<usize> {
        let mates = || {
            (self.contacts.iter().enumerate())
                .filter(|(_, known)| known.holding == 0.0)
                .filter(|(_, known)| known.normal.dot(&new.normal) > 1.0 - 1e-5)
        };
        mates().nth(MOST_IN_PLANE - 1)?;
        let room = |index: usize, point: &Vector| {
            let others = mates()
                .filter(|&(other, _)| other != index)
                .map(|(_, other)| other)
                .chain([new]);
            others
                .map(|other| (other.point() - point).norm_squared())
                .fold(f64::INFINITY, f64::min)
        };
        let rooms = mates().map(|(index, known)| (room(index, known.point()), index));
        rooms
            .min_by(|a, b| a.0.total_cmp(&b.0))
            .map(|(_, index)| index)
    }

    fn add(&mut self, mut contact: Contact) {
        // A new contact slides if all the others do.
        let loaded = || {
            self.contacts
                .iter()
                .filter(|known| known.is_loaded())
                .map(|known| known.load)
        };
        if let Some(load) = loaded()
            .next()
            .filter(|_| loaded().all(|load| load.sliding))
        {
            contact.load = Load {
                force: Vector::zeros(),
                slip: Vector::zeros(),
                ..load
            };
        }
        if let Some(spare) = self.spare_in_plane(&contact) {
            contact.load.force += self.contacts[spare].load.force;
            self.contacts[spare] = contact;
        } else {
            self.insert(contact);
        }
    }

    /// With no room, it takes the place of the contact that is least needed.
    fn insert(&mut self, contact: Contact) {
        if self.contacts.is_full() {
            let worth = |known: &Contact| {
                let load = known.load.force.norm_squared();
                (known.holding, known.standing, load, -known.gap)
            };
            let least = (1..CAPACITY).fold(0, |least, index| {
                if worth(&self.contacts[index]) < worth(&self.contacts[least]) {
                    index
                } else {
                    least
                }
            });
            self.contacts[least] = contact;
        } else {
            self.contacts.push(contact);
        }
    }
}
