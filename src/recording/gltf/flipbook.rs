//! The tissue's keyframes. Cuts change its triangles, so each is a mesh that is shown in its turn.

use serde_json::json;
use tangere_proto::TissueState;

use super::document::Document;

/// Past this many, every other one is dropped.
const MAX_PAGES: usize = 256;

#[derive(Default)]
pub(super) struct Flipbook {
    /// Each with the time from which it is shown.
    pages: Vec<(f32, TissueState)>,
    /// The least seconds between two, but for the last.
    interval: f32,
    /// The tick that last changed the tissue.
    changed: Option<u64>,
}

impl Flipbook {
    /// Takes a tick's tissue, if it has any, with the tick that last changed it.
    pub(super) fn follow(&mut self, seconds: f32, tissue: Option<&(TissueState, u64)>) {
        let changed = tissue.map(|it| it.1);
        if std::mem::replace(&mut self.changed, changed) == changed {
            return;
        }
        if let [.., before, last] = &self.pages[..]
            && last.0 - before.0 < self.interval
        {
            self.pages.pop();
        }
        self.pages.pop_if(|last| last.0 >= seconds);
        if self.pages.len() == MAX_PAGES {
            self.pages = std::mem::take(&mut self.pages)
                .into_iter()
                .step_by(2)
                .collect();
            self.interval = 2.0 * seconds / MAX_PAGES as f32;
        }
        (self.pages).push((seconds, tissue.map(|it| it.0.clone()).unwrap_or_default()));
    }

    /// Adds a node for each page, which holds one for each piece, and gives their indices.
    pub(super) fn add_to(self, document: &mut Document, material: usize) -> Vec<usize> {
        let mut nodes = Vec::new();
        for (at, (came, tissue)) in self.pages.iter().enumerate() {
            let pieces = tissue.pieces.iter().filter(|it| !it.triangles.is_empty());
            let pieces = Vec::from_iter(pieces.map(|piece| {
                let mesh = document.mesh(piece.positions.as_chunks().0, &piece.triangles, material);
                document.add("nodes", json!({ "name": piece.name, "mesh": mesh }))
            }));
            if !pieces.is_empty() {
                let node = json!({ "name": format!("tissue at {came:.3} s"), "children": pieces });
                let went = self.pages.get(at + 1).map(|next| next.0);
                nodes.push(document.add_shown(node, *came, went));
            }
        }
        nodes
    }
}
