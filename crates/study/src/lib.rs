//! Assembly studies: whether a path is clear, the room that it takes, and finding one.
//!
//! Each module uses only those listed before it. Nothing here knows a file or a clock.

pub mod assembly;

pub mod timeline;

pub mod verdict;

pub mod envelope;

pub mod report;

pub mod plan;

#[cfg(test)]
mod tests;
