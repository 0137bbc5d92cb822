//! A two-dimensional array of pixels, in rows from the top.

use std::ops::{Index, IndexMut};

#[derive(Clone, Debug, PartialEq)]
pub(super) struct Grid<T> {
    pub(super) width: usize,
    pub(super) height: usize,
    pub(super) cells: Vec<T>,
}

impl<T: Copy> Grid<T> {
    pub(super) fn filled([width, height]: [usize; 2], value: T) -> Self {
        Self {
            width,
            height,
            cells: vec![value; width * height],
        }
    }

    pub(super) fn from_fn([width, height]: [usize; 2], value: impl Fn([usize; 2]) -> T) -> Self {
        let mut cells = Vec::with_capacity(width * height);
        cells.extend(places([width, height]).map(value));
        Self {
            width,
            height,
            cells,
        }
    }

    pub(super) fn size(&self) -> [usize; 2] {
        [self.width, self.height]
    }

    /// `None` beyond the edge, which a wrapping subtraction from 0 also reaches.
    pub(super) fn get(&self, [x, y]: [usize; 2]) -> Option<T> {
        (x < self.width && y < self.height).then(|| self[[x, y]])
    }
}

/// Every column and row, in the order of the cells.
pub(super) fn places([width, height]: [usize; 2]) -> impl Iterator<Item = [usize; 2]> {
    (0..height).flat_map(move |y| (0..width).map(move |x| [x, y]))
}

/// The pixels that meet at a corner, clockwise from the upper left. Some may be beyond the edge.
pub(super) fn around([x, y]: [usize; 2]) -> [[usize; 2]; 4] {
    let (left, above) = (x.wrapping_sub(1), y.wrapping_sub(1));
    [[left, above], [x, above], [x, y], [left, y]]
}

impl<T> Index<[usize; 2]> for Grid<T> {
    type Output = T;

    fn index(&self, [x, y]: [usize; 2]) -> &T {
        &self.cells[y * self.width + x]
    }
}

impl<T> IndexMut<[usize; 2]> for Grid<T> {
    fn index_mut(&mut self, [x, y]: [usize; 2]) -> &mut T {
        &mut self.cells[y * self.width + x]
    }
}
