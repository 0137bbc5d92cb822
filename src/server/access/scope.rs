//! What a token is confined to, beyond its role: a time, some tools and a share of places.

use std::time::SystemTime;

use tangere_scene::import::quoted;
use tonic::Status;

#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Scope {
    pub(crate) expires: Option<SystemTime>,
    /// The only tools that its devices may hold. With none, any; and then they may grab too.
    pub(crate) tools: Vec<String>,
    /// The token's name, in the scope of a call.
    pub(crate) token: Option<String>,
}

impl Scope {
    pub(super) fn has_expired(&self) -> bool {
        self.expires.is_some_and(|it| it <= SystemTime::now())
    }

    pub(crate) fn may_hold(&self, tool: &str) -> Result<(), Status> {
        match self.tools.iter().any(|it| it == tool) {
            true => Ok(()),
            false => self.may_grab(),
        }
    }

    /// Whether a token that has `taken` some of the server's `places` may take one more.
    pub(crate) fn may_take(&self, what: &str, taken: usize, places: usize) -> Result<(), Status> {
        match self.token.is_some() && taken >= places - places.div_ceil(4) {
            true => Err(Status::resource_exhausted(format!(
                "this token has {taken} of the server's {places} places for {what}, which is the limit for one; end some, or use another token"
            ))),
            false => Ok(()),
        }
    }

    pub(crate) fn may_grab(&self) -> Result<(), Status> {
        if self.tools.is_empty() {
            return Ok(());
        }
        let tools = Vec::from_iter(self.tools.iter().map(|it| quoted(it))).join(", ");
        Err(Status::permission_denied(format!(
            "this token may hold nothing but {tools}; attach to that, or ask for another token"
        )))
    }
}
