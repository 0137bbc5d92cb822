//! The tissue's detector beside parry's tree, on the scenes of Léonard's thesis.

#[allow(dead_code, reason = "each benchmark uses a part of it")]
#[path = "../support/timing.rs"]
mod timing;
mod tree;
mod tubes;

use tangere_engine::tissue::detection::{Detector, Surface, Topology};
use timing::{Stopwatch, print_table, verdict};
use tree::Trees;
use tubes::{Scene, Tube};

/// In metres.
const MARGIN: f64 = 4e-4;
/// How many times faster than the tree the detector should be.
const TARGET: f64 = 2.0;

/// Gives the scene's row. Frames with no contact cost the grid next to nothing, and do not count.
fn contest(title: &str, mut scene: Scene) -> String {
    let topologies = Vec::from_iter(scene.tubes.iter().map(|it| Topology::new(it.triangles())));
    let triangles: usize = topologies.iter().map(|it| it.triangles().len()).sum();
    let wanted = |a: usize, b: usize| a != b || topologies.len() == 1;
    let [mut detector, mut searcher] = [(); 2].map(|()| Detector::default());
    let (mut plain, mut trees) = (Detector::without_cones(), None);
    let (mut pairs, mut plain_pairs) = (Vec::new(), Vec::new());
    let mut watches: [Stopwatch; 5] = Default::default();
    let mut counts = [0; 3];

    let mut from = Vec::from_iter(scene.tubes.iter_mut().map(Tube::skin));
    for _ in 0..scene.steps {
        scene.step();
        let to = Vec::from_iter(scene.tubes.iter_mut().map(Tube::skin));
        let surfaces =
            Vec::from_iter(
                topologies
                    .iter()
                    .enumerate()
                    .map(|(index, topology)| Surface {
                        topology,
                        from: &from[index],
                        to: &to[index],
                        rounding: 0.0,
                    }),
            );
        let [reordered, kept] =
            trees.get_or_insert_with(|| [true, false].map(|it| Trees::new(&surfaces, MARGIN, it)));
        let [whole, search, coneless, first_tree, second_tree] = &mut watches;
        whole.time(|| detector.candidates(&surfaces, wanted, MARGIN, &mut pairs));
        let theirs = first_tree.time(|| reordered.pair_triangles(&surfaces));
        let ours = search.time(|| searcher.pair_triangles(&surfaces, MARGIN));
        second_tree.time(|| kept.pair_triangles(&surfaces));
        coneless.time(|| plain.candidates(&surfaces, wanted, MARGIN, &mut plain_pairs));
        assert_eq!(pairs, plain_pairs, "the cones hid a contact");

        if pairs.is_empty() {
            for watch in &mut watches {
                watch.cpu.0.pop();
            }
        } else {
            counts = [
                counts[0] + theirs,
                counts[1] + ours,
                counts[2] + pairs.len(),
            ];
        }
        from = to;
    }

    let (frames, p99) = (watches[0].cpu.0.len(), watches[0].cpu.percentile(0.99));
    let [theirs, ours, contacts] = counts.map(|count| count / frames.max(1));
    let [whole, search, coneless, reordered, kept] = watches.map(|watch| watch.cpu.mean());
    let tree = reordered.min(kept);
    format!(
        "{title} | {triangles} | {frames} of {} | {theirs}, {ours} | {contacts} | {tree:.0} | \
         {search:.0} | {whole:.0} | {p99:.0} | {coneless:.0} | {:.1} | {:.1}, {} | {:.1}, {}",
        scene.steps,
        1e3 * whole / triangles as f64,
        tree / search,
        verdict(tree / search >= TARGET),
        tree / whole,
        verdict(tree / whole >= TARGET),
    )
}

fn main() {
    let scenes = [
        ("Coarse tori", Scene::tori(1)),
        ("Tori", Scene::tori(2)),
        ("Fine tori", Scene::tori(4)),
        ("Knot", Scene::knot()),
    ];
    // Cargo passes `--bench`. Any other argument is part of a title.
    let filter = std::env::args()
        .skip(1)
        .find(|it| it != "--bench")
        .unwrap_or_default();
    let chosen = scenes
        .into_iter()
        .filter(|(title, _)| title.contains(&filter));
    let rows = Vec::from_iter(chosen.map(|(title, scene)| contest(title, scene)));
    print_table(
        "Scene | Triangles | Frames in contact | Pairs of triangles: tree, grid | Contacts | Tree, µs \
         | Grid, µs | Grid and sweeps, µs | Its p99, µs | Without cones, µs | For each triangle, ns \
         | Tree over grid | Tree over grid and sweeps",
        &rows,
    );
}
