//! Disjoint sets (union-find).

/// Items numbered from 0, which are joined into sets. The least of each set stands for it.
#[derive(Default)]
pub struct Sets(Vec<u32>);

impl Sets {
    pub fn new(items: usize) -> Self {
        Self((0..items as u32).collect())
    }

    pub(crate) fn with_capacity(capacity: usize) -> Self {
        Self(Vec::with_capacity(capacity))
    }

    /// Starts again with each item alone. Within its capacity it does not allocate.
    pub(crate) fn reset(&mut self, items: usize) {
        self.0.clear();
        self.0.extend(0..items as u32);
    }

    pub fn find(&mut self, mut item: usize) -> usize {
        while self.0[item] as usize != item {
            self.0[item] = self.0[self.0[item] as usize];
            item = self.0[item] as usize;
        }
        item
    }

    pub fn join(&mut self, one: usize, other: usize) {
        let (one, other) = (self.find(one), self.find(other));
        self.0[one.max(other)] = one.min(other) as u32;
    }
}
