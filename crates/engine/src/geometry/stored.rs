//! Stores a shared shape as its serial number, since its triangles are large and stored once.
//! Use it as `#[serde(with = "stored")]`.

use std::cell::RefCell;
use std::collections::HashMap;
use std::sync::Arc;

use serde::de::Error;
use serde::{Deserialize, Deserializer, Serializer};

use super::Shape;

/// Shapes by the serial numbers that they were stored under.
pub type Shapes = HashMap<u64, Arc<Shape>>;

// Derived code takes no context, so the shapes reach it through the thread.
thread_local!(static KNOWN: RefCell<Shapes> = RefCell::default());

/// Runs `read`, in which stored numbers stand for these shapes.
pub fn among<T>(shapes: &mut Shapes, read: impl FnOnce() -> T) -> T {
    KNOWN.set(std::mem::take(shapes));
    let value = read();
    *shapes = KNOWN.take();
    value
}

pub fn serialize<S: Serializer>(shape: &Arc<Shape>, out: S) -> Result<S::Ok, S::Error> {
    out.serialize_u64(shape.serial())
}

pub fn deserialize<'de, D: Deserializer<'de>>(source: D) -> Result<Arc<Shape>, D::Error> {
    let serial = u64::deserialize(source)?;
    let known = KNOWN.with_borrow(|known| known.get(&serial).cloned());
    known.ok_or_else(|| Error::custom(format!("surface {serial} is missing")))
}

/// The same for two shapes.
pub mod pair {
    use super::{Arc, Deserialize, Deserializer, Serializer, Shape};

    #[derive(Deserialize)]
    struct One(#[serde(with = "super")] Arc<Shape>);

    pub fn serialize<S: Serializer>(shapes: &[Arc<Shape>; 2], out: S) -> Result<S::Ok, S::Error> {
        serde::Serialize::serialize(&shapes.each_ref().map(|shape| shape.serial()), out)
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(source: D) -> Result<[Arc<Shape>; 2], D::Error> {
        Ok(<[One; 2]>::deserialize(source)?.map(|one| one.0))
    }
}
