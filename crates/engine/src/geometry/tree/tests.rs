//! Tests that a tree's bounds contain its triangles.

use super::{Bits, Column, Content, Facet, Link, MAX_DEPTH, Tree};
use crate::geometry::Shape;
use crate::math::Vector;
use crate::test_support::{Chance, Mesh, each};

fn read(columns: &[Column; 3], lane: usize) -> Vector {
    columns.map(|column| f64::from(column[lane])).into()
}

/// The triangles under a link, after checking every bound on the way down to them.
fn contained(shape: &Shape, link: Link, depth: usize) -> Vec<Facet> {
    assert!(depth <= MAX_DEPTH);
    let tree = shape.tree();
    let corners = |facet: &Facet| shape.corners(*facet).map(|corner| corner - tree.origin);
    let mut facets = Vec::new();
    match link.content() {
        Content::Node(index, mask) => {
            let node = &tree.nodes[index];
            for lane in Bits(mask) {
                let inside = contained(shape, node.links[lane], depth + 1);
                for corner in inside.iter().flat_map(corners) {
                    let offset = corner - read(&node.centre, lane);
                    for (axis, half) in node.axes.iter().zip(&node.half) {
                        assert!(read(axis, lane).dot(&offset).abs() <= f64::from(half[lane]));
                    }
                }
                facets.extend(inside);
            }
        }
        Content::Leaf(index, mask) => {
            let leaf = &tree.leaves[index];
            for lane in Bits(mask) {
                let facet = Facet::new(index, lane);
                let [low, high] = leaf.heights.map(|column| f64::from(column[lane]));
                for corner in corners(&facet) {
                    assert!((low..=high).contains(&read(&leaf.normal, lane).dot(&corner)));
                    for (side, reach) in leaf.sides.iter().zip(&leaf.reaches) {
                        assert!(read(side, lane).dot(&corner) <= f64::from(reach[lane]));
                    }
                }
                facets.push(facet);
            }
        }
    }
    facets
}

fn assert_sound(mesh: &Mesh) {
    let shape = mesh.shape(0.0);
    let bits = |corners: [Vector; 3]| corners.map(|corner| corner.data.0[0].map(f64::to_bits));
    let facets = contained(&shape, Tree::TOP, 0).into_iter();
    let mut found = Vec::from_iter(facets.map(|facet| bits(shape.corners(facet))));
    let mut given = Vec::from_iter(mesh.indexed().faces().map(bits));
    found.sort_unstable();
    given.sort_unstable();
    assert!(found == given, "a triangle is missing or repeated");
}

#[test]
fn boxes_and_prisms_contain_their_triangles_at_any_size_and_place() {
    each(0..200, |&seed| {
        let mut chance = Chance::new(seed);
        let (count, reach) = (chance.scale(1.0, 3000.0) as usize, chance.scale(1e-4, 1e3));
        let mut mesh = chance.debris(count, reach);
        if chance.0.bool() {
            mesh.0.extend(chance.soup(2, 1e4 * reach).0);
        }
        assert_sound(&mesh.shifted(chance.point(100.0 * reach)));
    });
}

#[test]
fn meshes_that_resist_splitting_still_give_a_sound_shallow_tree() {
    let one = Mesh::sheet(0.1, 1).0[0];
    let nested = (0..600).map(|step| one.map(|at| at.map(|x| (x + 0.2) * 0.9_f64.powi(step))));
    assert_sound(&Mesh(nested.collect()));
    assert_sound(&Mesh(vec![one; 5000]));
    assert_sound(&Mesh(vec![[[1.0, 2.0, 3.0]; 3]; 100]));
    assert_sound(&Mesh::sheet(1.0, 60).ragged());
}
