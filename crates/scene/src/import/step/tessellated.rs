//! AP242's tessellated solids and shells, which are triangles already.

use tangere_engine::geometry::{TriangleMesh, Welder};
use tangere_engine::math::Vector;

use super::budget::Budget;
use super::entity::{Entity, Field};

pub(super) fn is_solid(item: Entity) -> bool {
    ["TESSELLATED_SOLID", "TESSELLATED_SHELL"].contains(&item.kind())
}

pub(super) fn is_face(item: Entity) -> bool {
    let kind = item.kind().trim_start_matches("COMPLEX_");
    ["TRIANGULATED_FACE", "TRIANGULATED_SURFACE_SET"].contains(&kind)
}

/// The faces that a tessellated solid lists, or that a representation lists loose.
pub(super) fn mesh(owner: Entity, budget: &Budget) -> Result<TriangleMesh, String> {
    let mut welder = Welder::default();
    for item in owner.at(1).items()? {
        let item = item.entity()?;
        budget.spend(50)?;
        if is_face(item) {
            add_face(item, &mut welder, budget)?;
        } else if item.kind().contains("TRIANGULATED") {
            return Err(item.unsupported());
        }
    }
    Ok(welder.finish())
}

fn add_face(face: Entity, welder: &mut Welder, budget: &Budget) -> Result<(), String> {
    // A complex face has a list of strips and then one of fans. A triangle is a fan of one.
    let lists = 1 + usize::from(face.kind().starts_with("COMPLEX_"));
    let (points, chosen) = (face.at(1).entity()?.back(0), face.back(lists));
    let is_direct = chosen.items().map_or(true, |it| it.len() == 0);
    let corner = |index: Field| {
        let index = if is_direct {
            index
        } else {
            chosen.item(index)?
        };
        match points
            .item(index)
            .map_err(|_| face.malformed())?
            .numbers()?[..]
        {
            [x, y, z] => Ok(Vector::new(x, y, z)),
            _ => Err(face.malformed()),
        }
    };
    for list in 0..lists {
        for run in face.back(list).items()? {
            budget.hold(run.items()?.len().saturating_sub(2).max(1))?;
            let corners = run.items()?.map(corner).collect::<Result<Vec<_>, _>>()?;
            for last in 2..corners.len() {
                let triangle = match (list, last % 2) {
                    (0, _) => [0, last - 1, last],
                    (_, 0) => [last - 2, last - 1, last],
                    _ => [last - 1, last - 2, last],
                };
                welder.add(&triangle.map(|at| corners[at]));
            }
        }
    }
    Ok(())
}
