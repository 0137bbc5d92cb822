//! A server's places for one kind of stream, which no one token may take all of.

use std::sync::{Arc, Mutex};

use tonic::{Request, Status};

use super::CallPermit;
use crate::server::locked;

pub(crate) struct Places {
    what: &'static str,
    limit: usize,
    /// The name of the token in each place that is taken.
    taken: Arc<Mutex<Vec<Option<String>>>>,
}

/// It is free again when dropped.
pub(crate) struct Place(Arc<Mutex<Vec<Option<String>>>>, Option<String>);

impl Places {
    pub(crate) fn new(what: &'static str, limit: usize) -> Self {
        Self {
            what,
            limit,
            taken: Arc::default(),
        }
    }

    pub(crate) fn admit<T>(&self, request: &Request<T>) -> Result<Place, Status> {
        let (Self { what, limit, .. }, scope) = (self, CallPermit::scope_of(request));
        let mut taken = locked(&self.taken);
        if taken.len() == *limit {
            return Err(Status::resource_exhausted(format!(
                "{limit} {what} are under way, which is the limit; try again when one has ended"
            )));
        }
        scope.may_take(
            what,
            taken.iter().filter(|it| **it == scope.token).count(),
            *limit,
        )?;
        taken.push(scope.token.clone());
        Ok(Place(self.taken.clone(), scope.token))
    }
}

impl Drop for Place {
    fn drop(&mut self) {
        let mut taken = locked(&self.0);
        if let Some(index) = taken.iter().position(|it| *it == self.1) {
            taken.swap_remove(index);
        }
    }
}
