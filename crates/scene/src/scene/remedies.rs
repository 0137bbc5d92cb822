//! The settings for bodies that start touching or crossed, and the `[[ignore]]` tables.

use serde::{Deserialize, Serialize};
use tangere_engine::world::{BodyId, IgnoredPair};

use super::body::{Body, slot_named};
use super::common::Names;
use crate::import::quoted;
use crate::import::values::FieldError;

/// The most pairs that a scene may list.
pub(super) const MOST_IGNORED: usize = 1 << 16;

/// What a scene does about bodies that start touching or crossed.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Remedies {
    /// How far a body may be moved to part it from others; one skin unless given.
    pub(super) max_nudge: Option<f64>,
    /// How deep two bodies may overlap and be a fit, beyond what their faceting explains.
    pub max_interference: Option<f64>,
    /// Whether each pair that cannot be parted is ignored until it first separates.
    pub ignore_crossed: bool,
    pub(super) ignore: Vec<IgnoreDef>,
    /// Whether links start where they are given, even if that leaves their joints open.
    pub unassembled: bool,
}

/// Bodies of which no two collide.
#[derive(Clone, Debug, PartialEq, Deserialize, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub(super) struct IgnoreDef {
    /// Two or more bodies.
    pub(super) bodies: Names,
    /// `until_apart` lasts until a pair that starts touching or crossed first separates.
    #[serde(default)]
    pub(super) when: When,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
pub(super) enum When {
    #[default]
    UntilApart,
    Always,
}

impl IgnoreDef {
    /// Checks the names, and adds its pairs to the scene's count of `pairs`.
    pub(super) fn check(&self, bodies: &[Body], pairs: &mut usize) -> Result<(), FieldError> {
        let names = &self.bodies.0;
        for (index, name) in names.iter().enumerate() {
            let path = format!("bodies.{index}");
            slot_named(name, bodies).map_err(|it| it.under(&path))?;
            if names[..index].contains(name) {
                let message = format!("{} is listed twice; remove one", quoted(name));
                return Err(FieldError::new(path, message));
            }
        }
        if names.len() < 2 {
            let wanted = "a list of two or more names, such as [\"shaft\", \"housing\"]";
            return Err(FieldError::expected("bodies", wanted));
        }
        *pairs += names.len() * (names.len() - 1) / 2;
        if *pairs > MOST_IGNORED {
            let message = format!(
                "the scene ignores over {MOST_IGNORED} pairs; list fewer `bodies` together"
            );
            return Err(FieldError::over_limit("", message));
        }
        Ok(())
    }
}

impl Remedies {
    /// Every listed pair, given the `slot` of each name.
    pub fn pairs(&self, slot: impl Fn(&str) -> Option<BodyId>) -> Vec<IgnoredPair> {
        let mut pairs = Vec::new();
        for ignore in &self.ignore {
            let ids = Vec::from_iter(ignore.bodies.0.iter().filter_map(|it| slot(it)));
            for (index, &first) in ids.iter().enumerate() {
                pairs.extend(ids[..index].iter().map(|&second| IgnoredPair {
                    bodies: [first, second],
                    until_apart: ignore.when == When::UntilApart,
                }));
            }
        }
        pairs
    }

    /// Whether two bodies never collide.
    pub fn always_ignores(&self, pair: [&str; 2]) -> bool {
        let has_both =
            |Names(names): &Names| pair.iter().all(|name| names.iter().any(|it| it == name));
        self.ignore
            .iter()
            .any(|it| it.when == When::Always && has_both(&it.bodies))
    }

    pub fn ignore_until_apart(&mut self, pair: [&str; 2]) {
        self.ignore.push(IgnoreDef {
            bodies: Names(pair.map(str::to_owned).into()),
            when: When::UntilApart,
        });
    }

    /// Leaves out a body that has gone.
    pub fn forget(&mut self, body: &str) {
        self.ignore.retain_mut(|ignore| {
            ignore.bodies.0.retain(|name| name != body);
            ignore.bodies.0.len() > 1
        });
    }
}
