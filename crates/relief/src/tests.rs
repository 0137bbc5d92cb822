//! Tests of each stage against synthetic input with a known answer.

use std::collections::HashMap;
use std::f64::consts::TAU;

use tangere_engine::math::Vector;
use tangere_engine::test_support::{Chance, assert_close, assert_near, crossed, each};

use super::grid::{Grid, places};
use super::mesh::{MeshOptions, mesh};
use super::pixel::Model;
use super::poisson::{Network, solve};
use super::reflectance::{Lamp, Reflectance};

#[test]
fn a_pixel_gives_back_the_normal_that_shaded_it() {
    each(crossed([3, 4, 9], 0..200), |&(count, seed)| {
        let mut chance = Chance::new(seed);
        let lamps = Vec::from_iter((0..count).map(|index| {
            let angle = TAU * f64::from(index) / f64::from(count) + chance.between(-0.2, 0.2);
            let height = chance.between(1.0, 1.6);
            Lamp::towards(Vector::new(angle.cos(), angle.sin(), height).normalize())
        }));
        let reflectance = Reflectance {
            diffuse: chance.between(0.2, 0.6),
            specular: chance.between(0.0, 0.6),
            exponent: chance.scale(1.0, 10.0),
        };
        let normal = (Vector::z() + chance.direction() * 0.4).normalize();
        let values = Vec::from_iter(lamps.iter().map(|it| reflectance.shade(&normal, it)));
        let model = Model {
            lamps: &lamps,
            reflectance,
        };
        let found = model.solve(&values, (1 << count) - 1).unwrap();
        assert_close(found.normal, normal, 2e-4);
    });
}

#[test]
fn heights_are_found_from_their_differences_whatever_the_weights() {
    each([[2, 2], [3, 90], [64, 64], [101, 37]], |&size| {
        let mut chance = Chance::new(size[0] as u64);
        let truth = Grid::from_fn(size, |[x, y]| (x as f32 / 9.0).sin() * y as f32 / 10.0);
        let (mut network, mut load) = (Network::new(size), Grid::filled(size, 0.0));
        for (axis, from) in crossed(0..2, places(size)) {
            let to = [from[0] + 1 - axis, from[1] + axis];
            if let Some(height) = truth.get(to) {
                let weight = chance.scale(0.01, 1.0) as f32;
                network.links[axis][from] = weight;
                load[from] -= weight * (height - truth[from]);
                load[to] += weight * (height - truth[from]);
            }
        }
        let (found, converged) = solve(network, load);
        assert!(converged);
        for place in places(size) {
            let height = found[place] - found[[0, 0]];
            assert_near(height.into(), truth[place].into(), 2e-3);
        }
    });
}

#[test]
fn any_mask_gives_a_closed_solid_within_its_budget() {
    each(crossed([400, 3000], 0..40), |&(triangles, seed)| {
        let mut chance = Chance::new(seed);
        let discs = Vec::from_iter((0..8).map(|_| (chance.point(30.0), chance.between(2.0, 25.0))));
        // Where discs overlap they cancel, which makes holes, islands and pinched corners.
        let mask = Grid::from_fn([70, 50], |[x, y]| {
            let covers = |(centre, radius): &&(Vector, f64)| {
                (x as f64 - 35.0 - centre.x).hypot(y as f64 - 25.0 - centre.y) < *radius
            };
            discs.iter().filter(covers).count() % 2 == 1
        });
        let heights = Grid::from_fn([71, 51], |[x, y]| ((x + 2 * y) as f32 / 7.0).sin());
        let base = Some(3.0);
        let (solid, _) = mesh(&heights, &mask, 1.0, MeshOptions { triangles, base }).unwrap();
        assert!(solid.triangles.len() <= triangles);

        let (mut edges, mut volume) = (HashMap::new(), 0.0);
        for &[a, b, c] in &solid.triangles {
            for edge in [[a, b], [b, c], [c, a]] {
                *edges.entry(edge).or_insert(0) += 1;
            }
            let [a, b, c] = [a, b, c].map(|it| solid.vertices[it as usize]);
            volume += a.dot(&b.cross(&c)) / 6.0;
        }
        // At a pinched corner, four walls share an edge.
        for (&[a, b], count) in &edges {
            assert_eq!(edges.get(&[b, a]), Some(count));
        }
        // The waves average 1 above their lowest point.
        let area = mask.cells.iter().filter(|&&it| it).count() as f64;
        assert_near(volume / (4.0 * area), 1.0, 0.25);
    });
}
