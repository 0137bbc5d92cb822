//! A `[[joint]]`: its keys, their checks, and its compiling and saving.

pub(super) mod axis;
pub(super) mod definition;
pub(super) mod model;
