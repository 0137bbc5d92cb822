//! A uniform grid, stored as a sorted list, that finds the pairs of items whose bounds overlap.
//!
//! Cells are thin slices of columns, which run along the longest axis. An item is listed in each
//! column that it touches, at the slice where it begins, so the items that it can meet follow it
//! directly. A pair is taken only in the column that holds the low corner of its overlap. Columns
//! are sized by the mean item, so one huge triangle is merely listed often.

use std::hint::select_unpredictable;

use wide::i16x8;

use super::bounds::Bounds;

const LANES: usize = 8;
/// The width of a column, in mean widths of an item.
const WIDTH: f64 = 2.5;
/// Columns are widened until there are at most this many of them, and of entries, for each item.
const MOST_PER_ITEM: usize = 8;

/// A triangle in the grid.
#[derive(Clone, Copy, Default)]
pub(super) struct Item {
    pub(super) bounds: Bounds,
    /// Items with a label in common are not paired.
    pub(super) labels: [i16; 3],
    pub(super) name: u32,
}

/// The part of an item that is compared eight at a time, and its place in the list.
#[derive(Clone, Copy, Default)]
struct Footprint {
    /// The first and last column along each of the two axes across them.
    columns: [[u16; 2]; 2],
    item: u32,
}

/// Rows of the table of entries. The box takes the first six, as low and high by turns.
const LABELS: usize = 6;
/// A bit for each axis along which the item began in an earlier column.
const VISITS: usize = 9;
const ROWS: usize = 10;

#[derive(Clone, Default)]
pub(super) struct Grid {
    counts: Vec<u32>,
    /// The items, by slice.
    sorted: Vec<Footprint>,
    /// By column, then by slice: an item's index times four, plus its `VISITS`.
    entries: Vec<u32>,
    rows: [Vec<i16>; ROWS],
    /// An entry, a later one, and a bit for each of the eight pairs from there on that overlaps.
    hits: Vec<[u32; 3]>,
}

/// Where the cells are.
struct Layout {
    /// The axis along the columns, then the two across.
    axes: [usize; 3],
    low: [i32; 3],
    high: [i32; 3],
    /// A slice is two to this power thick.
    slice: u32,
    /// 65,536 over the width of a column.
    density: i32,
}

impl Layout {
    fn new(items: &[Item]) -> Self {
        let (mut whole, mut widths) = (Bounds::EMPTY, 0);
        for Item { bounds, .. } in items {
            whole = whole.join(bounds);
            let sides = bounds.high.saturating_sub(bounds.low).to_array();
            widths += (sides[..3].iter().map(|&side| side as u64)).sum::<u64>();
        }
        let [low, high] = [whole.low, whole.high].map(|lanes| lanes.to_array().map(i32::from));
        let mut axes = [0, 1, 2];
        axes.sort_by_key(|&axis| low[axis] - high[axis]);
        let mean = widths as f64 / (3 * items.len()) as f64;
        let length = (high[axes[0]] - low[axes[0]]) as usize;
        Self {
            axes,
            low: axes.map(|axis| low[axis]),
            high: axes.map(|axis| high[axis]),
            slice: (length / items.len() + 1).ilog2(),
            density: (65_536.0 / (WIDTH * mean).max(4.0)) as i32,
        }
    }

    #[inline]
    fn slice_of(&self, lanes: i16x8) -> usize {
        (i32::from(lanes.as_array()[self.axes[0] % LANES]) - self.low[0]) as usize >> self.slice
    }

    #[inline]
    fn column(&self, across: usize, coordinate: i32) -> u16 {
        (((coordinate - self.low[across]) * self.density) >> 16) as u16
    }

    #[inline]
    fn columns_of(&self, Bounds { low, high }: &Bounds) -> [[u16; 2]; 2] {
        [1, 2].map(|across| {
            let lane = self.axes[across] % LANES;
            [low, high].map(|end| self.column(across, end.as_array()[lane].into()))
        })
    }

    fn size(&self) -> [usize; 2] {
        [1, 2].map(|across| usize::from(self.column(across, self.high[across])) + 1)
    }
}

impl Footprint {
    fn area(&self) -> usize {
        let [a, b] = self
            .columns
            .map(|[first, last]| usize::from(last - first) + 1);
        a * b
    }

    /// Visits each column with its `VISITS`, and whether the item is really in it. Most items are
    /// in one, two or four, and always visiting four is quicker than a mispredicted branch.
    #[inline]
    fn each_column(&self, stride: usize, mut visit: impl FnMut(usize, u32, bool)) {
        let [[left, right], [bottom, top]] = self.columns.map(|ends| ends.map(usize::from));
        if (right - left) | (top - bottom) <= 1 {
            let (first, is_wide, is_tall) = (bottom * stride + left, right > left, top > bottom);
            visit(first, 0, true);
            visit(first + 1, 1, is_wide);
            visit(first + stride, 2, is_tall);
            return visit(first + stride + 1, 3, is_wide & is_tall);
        }
        for row in bottom..top + 1 {
            for column in left..right + 1 {
                let visits = u32::from(column > left) | u32::from(row > bottom) << 1;
                visit(row * stride + column, visits, true);
            }
        }
    }
}

/// Turns counts into the places where their runs begin, and gives the total.
fn accumulate(counts: &mut [u32], spacing: u32) -> usize {
    let mut total = 0;
    for count in counts {
        let run = *count + spacing * u32::from(*count > 0);
        (*count, total) = (total, total + run);
    }
    total as usize
}

impl Grid {
    /// Calls `offer` once for each pair whose bounds meet. `LABELLED` skips those that share a
    /// label.
    pub(super) fn each_pair<const LABELLED: bool>(
        &mut self,
        items: &[Item],
        mut offer: impl FnMut(&Item, &Item),
    ) {
        if items.len() < 2 {
            return;
        }
        let mut layout = Layout::new(items);
        self.sort_by_slice(items, &mut layout);
        self.sort_by_column(&layout);
        self.tabulate(items, &layout);
        let found = self.compare::<LABELLED>();
        for &[first, second, mut lanes] in &self.hits[..found] {
            while lanes != 0 {
                let item = |entry: u32| {
                    &items[self.entries[(entry + lanes.trailing_zeros()) as usize] as usize / 4]
                };
                let (ours, theirs) = (item(first), item(second));
                if ours.bounds.meets(&theirs.bounds) {
                    offer(ours, theirs);
                }
                lanes &= lanes - 1;
            }
        }
    }

    fn sort_by_slice(&mut self, items: &[Item], layout: &mut Layout) {
        let slices = ((layout.high[0] - layout.low[0]) as usize >> layout.slice) + 1;
        self.sorted.resize(items.len(), Footprint::default());
        loop {
            self.counts.clear();
            self.counts.resize(slices, 0);
            for item in items {
                self.counts[layout.slice_of(item.bounds.low)] += 1;
            }
            accumulate(&mut self.counts, 0);
            let mut entries = 0;
            for (item, Item { bounds, .. }) in (0..).zip(items) {
                let columns = layout.columns_of(bounds);
                let (footprint, slice) = (Footprint { columns, item }, layout.slice_of(bounds.low));
                entries += footprint.area();
                self.sorted[self.counts[slice] as usize] = footprint;
                self.counts[slice] += 1;
            }
            let [wide, tall] = layout.size();
            if entries.max(wide * tall) <= MOST_PER_ITEM * items.len() {
                return;
            }
            layout.density /= 2;
        }
    }

    /// Keeps the order of slices, and leaves one vacant entry after each column.
    fn sort_by_column(&mut self, layout: &Layout) {
        let [wide, tall] = layout.size();
        self.counts.clear();
        self.counts.resize(wide * (tall + 1) + 1, 0);
        let counts = &mut self.counts[..];
        for footprint in &self.sorted {
            footprint.each_column(wide, |column, _, is_in| counts[column] += u32::from(is_in));
        }
        let length = accumulate(counts, 1).next_multiple_of(LANES) + LANES;
        self.entries.clear();
        self.entries.resize(length + 1, u32::MAX);
        let entries = &mut self.entries[..];
        for footprint in &self.sorted {
            footprint.each_column(wide, |column, visits, is_in| {
                let place = select_unpredictable(is_in, counts[column] as usize, length);
                entries[place] = footprint.item * 4 + visits;
                counts[column] += u32::from(is_in);
            });
        }
        self.entries.pop();
    }

    fn tabulate(&mut self, items: &[Item], layout: &Layout) {
        // An empty box overlaps nothing.
        let vacant = Item {
            bounds: Bounds::EMPTY,
            ..Item::default()
        };
        for row in &mut self.rows {
            row.resize(self.entries.len(), 0);
        }
        let rows = self
            .rows
            .each_mut()
            .map(|row| row.as_chunks_mut::<LANES>().0);
        // The order is by slices, so an item must seem to begin where its slice does.
        let origin = i16x8::splat(layout.low[0] as i16);
        let slices = i16x8::splat((-1_i32 << layout.slice) as i16);
        for (block, entries) in self.entries.as_chunks::<LANES>().0.iter().enumerate() {
            let items = entries.map(|entry| items.get(entry as usize / 4).unwrap_or(&vacant));
            let low = i16x8::transpose(items.map(|item| item.bounds.low));
            let high = i16x8::transpose(items.map(|item| item.bounds.high));
            for (row, &axis) in layout.axes.iter().enumerate() {
                rows[2 * row][block] = low[axis].to_array();
                rows[2 * row + 1][block] = high[axis].to_array();
            }
            let begins = low[layout.axes[0]];
            let floored = ((begins - origin) & slices) + origin;
            rows[0][block] = (begins.simd_eq(i16x8::MAX).select(begins, floored)).to_array();
            for k in 0..3 {
                rows[LABELS + k][block] = items.map(|item| item.labels[k]);
            }
            rows[VISITS][block] = entries.map(|entry| (entry % 4) as i16);
        }
    }

    /// Compares eight entries with the eight that are one on, two on, and so forth, until each has
    /// passed its own end or its column's. Gives the number of `hits`.
    fn compare<const LABELLED: bool>(&mut self) -> usize {
        let length = self.entries.len();
        let rows = self.rows.each_ref().map(|row| &row[..length]);
        let load = |at: usize| rows.map(|row| i16x8::from_slice_unaligned(&row[at..at + LANES]));
        let mut found = 0;
        for first in (0..length - LANES).step_by(LANES) {
            if self.hits.len() < found + length {
                self.hits.resize(2 * (found + length), [0; 3]);
            }
            let (ours, mut passed) = (load(first), i16x8::ZERO);
            for second in first + 1..length - LANES + 1 {
                let theirs = load(second);
                passed |= theirs[0].simd_gt(ours[1]);
                if passed.all() {
                    break;
                }
                let mut apart = passed | (ours[VISITS] & theirs[VISITS]).simd_gt(i16x8::ZERO);
                for low in [2, 4] {
                    apart |=
                        ours[low].simd_gt(theirs[low + 1]) | theirs[low].simd_gt(ours[low + 1]);
                }
                if LABELLED {
                    for own in &ours[LABELS..LABELS + 3] {
                        for label in &theirs[LABELS..LABELS + 3] {
                            apart |= own.simd_eq(*label);
                        }
                    }
                }
                // Written either way, since a branch here could not be predicted.
                let lanes = !apart.to_bitmask() & 0xFF;
                self.hits[found] = [first as u32, second as u32, lanes];
                found += usize::from(lanes != 0);
            }
        }
        found
    }
}
