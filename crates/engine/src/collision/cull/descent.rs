//! The mid phase: descends two bounding trees together, listing triangle pairs that may collide.
//!
//! Each box of the moving tree is tested against a batch of the fixed tree's boxes. So it is
//! transformed once for all of them, and their tests do not wait on each other.

use super::Candidate;
use super::box_ref::BoxRef;
use super::boxes::{MovingBoxes, TriangleBoxes};
use super::chord::Chord;
use super::dispatch::InstructionSet;
use super::lanes::{Kernel, Lanes};
use super::leaf_filter::{BATCH, LeafFilter, Task};
use super::triple::{All, Only};
use crate::collision::{Stage, Work};
use crate::geometry::Shape;
use crate::geometry::tree::{Bits, MAX_DEPTH, WIDTH};

/// The most pairs that one visit lists.
pub(crate) const MOST_AT_ONCE: usize = BATCH * WIDTH * WIDTH;
/// Every level of either tree leaves at most eight visits waiting.
const MOST_PENDING: usize = 2 * (MAX_DEPTH + 2) * WIDTH;

/// A moving box, and the range of the stack whose fixed boxes may be close to it.
#[derive(Clone, Copy)]
struct Visit {
    moving: BoxRef,
    start: u32,
    end: u32,
}

/// A descent that can be paused, and resumed on a shorter path.
pub struct Descent {
    instructions: InstructionSet,
    pending: Vec<Visit>,
    /// A visit writes those that follow from it just above its own.
    stack: Box<[BoxRef]>,
    /// The open node at each level of the moving tree. Depth-first order needs only one.
    levels: Vec<MovingBoxes>,
    sieve: LeafFilter,
    scratch: TriangleBoxes,
    fresh: bool,
}

impl Descent {
    pub fn new(instructions: InstructionSet) -> Self {
        Self {
            instructions,
            pending: Vec::with_capacity(MOST_PENDING),
            stack: vec![BoxRef::default(); MOST_PENDING * BATCH].into(),
            levels: vec![MovingBoxes::default(); MAX_DEPTH + 2],
            sieve: LeafFilter::new(),
            scratch: TriangleBoxes::new(instructions),
            fresh: false,
        }
    }

    pub fn restart(&mut self) {
        self.pending.clear();
        self.fresh = true;
    }

    pub fn is_finished(&self) -> bool {
        !self.fresh && self.pending.is_empty()
    }

    /// Lists pairs whose gap may fall below `margin` on the true path. It pauses when the work is
    /// spent or the list reaches `pause_at`, which must leave room for [`MOST_AT_ONCE`] more.
    pub(crate) fn resume(
        &mut self,
        shapes: [&Shape; 2],
        chord: &Chord,
        margin: f32,
        list: &mut Vec<Candidate>,
        pause_at: usize,
        work: &mut Work,
    ) {
        // A shorter path has another error to pad boxes by.
        self.scratch.clear();
        work.enter(Stage::Descent);
        let task = Task {
            trees: shapes.map(Shape::tree),
            chord,
            reach: margin + chord.rounding + chord.error,
            list,
            work,
        };
        self.instructions.run(Resume {
            descent: self,
            task,
            pause_at,
        });
    }

    #[inline(always)]
    fn begin<L: Lanes>(&mut self, task: &Task) {
        let [ours, theirs] = [&task.trees[0].nodes[0], &task.trees[1].nodes[0]];
        let top = &mut self.levels[0];
        top.set::<L>(ours, task.chord);
        if top.near::<L>(All, theirs, All, task.reach) & 1 != 0 {
            self.stack[0] = BoxRef::of(theirs, 0, 0);
            queue(&mut self.pending, BoxRef::of(&top.boxes, 0, 0), 0, 1);
        }
    }

    #[inline(always)]
    fn visit<L: Lanes>(&mut self, visit: Visit, task: &mut Task) {
        let handful = &self.stack[visit.start as usize..visit.end as usize];
        let (mut opening, mut leaves) = (false, visit.moving.link.is_leaf());
        for still in handful {
            opening |= still.opens_before(&visit.moving);
            leaves &= still.link.is_leaf();
        }
        task.work.add(Work::BOXES * handful.len() as u64);
        if opening {
            self.open_still::<L>(visit, task);
        } else if leaves {
            task.work.enter(Stage::Leaves);
            (self.sieve).sift::<L>(visit.moving, handful, &mut self.scratch, task);
            task.work.enter(Stage::Descent);
        } else {
            self.open_moving::<L>(visit, task);
        }
    }

    #[inline(always)]
    fn open_still<L: Lanes>(&mut self, Visit { moving, start, end }: Visit, task: &Task) {
        let (below, above) = self.stack.split_at_mut(end as usize);
        let (handful, mut kept, mut count) = (&mut below[start as usize..], 0, 0);
        for at in 0..handful.len() {
            let place = handful[at];
            let opens = place.opens_before(&moving);
            (handful[count], above[kept]) = (place, place);
            (count, kept) = (count + usize::from(opens), kept + usize::from(!opens));
        }
        let (opened, ours) = (&handful[..count], &self.levels[moving.parent as usize]);
        let (tree, error) = (task.trees[1], task.chord.corner_error);
        for place in opened {
            let (boxes, index, mask) = place.children(1, tree, &mut self.scratch, error);
            let near = ours.near::<L>(Only(moving.lane as usize), boxes, All, task.reach);
            for lane in Bits(mask & near) {
                above[kept] = BoxRef::of(boxes, index, lane);
                kept += 1;
            }
        }
        queue(&mut self.pending, moving, end, end + kept as u32);
    }

    #[inline(always)]
    fn open_moving<L: Lanes>(&mut self, Visit { moving, start, end }: Visit, task: &Task) {
        let (below, above) = self.stack.split_at_mut(end as usize);
        let (handful, chord) = (&below[start as usize..], task.chord);
        let level = moving.parent as usize + 1;

        let (ours, scratch) = (&mut self.levels[level], &mut self.scratch);
        let (children, _, mask) = moving.children(0, task.trees[0], scratch, chord.error);
        ours.set::<L>(children, chord);
        let (mut near, mut any) = ([0; BATCH], 0);
        for (near, place) in near.iter_mut().zip(handful) {
            let boxes = place.siblings(task.trees[1], scratch, chord.corner_error);
            *near = ours.near::<L>(All, boxes, Only(place.lane as usize), task.reach);
            any |= *near;
        }
        let mut kept = 0;
        for lane in Bits(mask & any) {
            let (child, start) = (BoxRef::of(&ours.boxes, level, lane), end + kept as u32);
            child.prefetch::<L>(task.trees[0]);
            for (near, place) in near.iter().zip(handful) {
                above[kept] = *place;
                kept += usize::from(near >> lane & 1);
            }
            self.pending.push(Visit {
                moving: child,
                start,
                end: end + kept as u32,
            });
        }
    }
}

/// Queues a range of the stack as visits, in batches.
#[inline(always)]
fn queue(pending: &mut Vec<Visit>, moving: BoxRef, mut start: u32, last: u32) {
    while start < last {
        let end = last.min(start + BATCH as u32);
        pending.push(Visit { moving, start, end });
        start = end;
    }
}

struct Resume<'a> {
    descent: &'a mut Descent,
    task: Task<'a>,
    pause_at: usize,
}

impl Kernel for Resume<'_> {
    type Output = ();

    #[inline(always)]
    fn run<L: Lanes>(self) {
        let (descent, mut task) = (self.descent, self.task);
        if std::mem::take(&mut descent.fresh) {
            descent.begin::<L>(&task);
        }
        while task.list.len() < self.pause_at && !task.work.is_spent() {
            let Some(visit) = descent.pending.pop() else {
                break;
            };
            descent.visit::<L>(visit, &mut task);
        }
    }
}
