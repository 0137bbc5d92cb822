//! Sets and removes fixtures, and describes them as messages.

use tangere_engine::haptics::fixtures::MAX_FIXTURES;
use tangere_proto as proto;
use tangere_scene::import::{quoted, unknown};
use tangere_scene::scene::{Fixture, check_name};
use tonic::Status;

use super::definitions::{self, about, status};
use crate::server::catalog::Catalog;

impl Catalog {
    /// Adds a fixture, or replaces the one of that name.
    pub(crate) fn set_fixture(&mut self, asked: &proto::Fixture) -> Result<(), Status> {
        check_name(&asked.name).map_err(Status::invalid_argument)?;
        let name = quoted(&asked.name);
        let fixture = definitions::fixture(asked)
            .and_then(|it| it.compile(&self.tools).map_err(status))
            .map_err(about(format!("fixture {name}")))?;
        match (self.fixtures).binary_search_by(|it| it.name.cmp(&asked.name)) {
            Ok(index) => self.fixtures[index] = fixture,
            Err(index) if self.fixtures.len() < MAX_FIXTURES => {
                self.fixtures.insert(index, fixture)
            }
            Err(_) => {
                return Err(Status::resource_exhausted(format!(
                    "fixture {name} would pass the limit of {MAX_FIXTURES} fixtures; remove some first"
                )));
            }
        }
        Ok(())
    }

    pub(crate) fn remove_fixture(&mut self, name: &str) -> Result<(), Status> {
        let known = self.fixtures.iter().map(|it| it.name.as_str());
        let index = known.clone().position(|it| it == name);
        let index = index.ok_or_else(|| Status::not_found(unknown("fixture", name, known)))?;
        self.fixtures.remove(index);
        Ok(())
    }

    /// Takes the tools that have gone out of each fixture. One that is left with none goes too,
    /// or it would pass to all the others.
    pub(crate) fn prune_fixtures(&mut self) {
        self.fixtures.retain_mut(|fixture| {
            let for_all = fixture.tools.is_empty();
            (fixture.tools).retain(|name| self.tools.iter().any(|tool| tool.name == *name));
            for_all || !fixture.tools.is_empty()
        });
    }
}

pub(crate) fn fixture_message(fixture: &Fixture) -> proto::Fixture {
    proto::Fixture {
        name: fixture.name.clone(),
        tools: fixture.tools.clone(),
        effect: Some((&*fixture.effect).into()),
    }
}
