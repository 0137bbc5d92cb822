//! Typed arrays within a glTF file's buffers.

use std::collections::HashMap;

use gltf::json::accessor::{ComponentType, GenericComponentType, IndexComponentType};
use gltf::json::validation::Checked::Valid;
use gltf::json::validation::USize64;

use super::buffers::Buffers;
use super::document::entry;

/// An array of `N` numbers at a time, read in place. The `gltf` crate's readers take no quantised
/// positions, and panic on counts and strides that do not fit.
pub(super) struct Array<'a, const N: usize> {
    pub(super) count: usize,
    /// `None` if all are zero but the replaced ones.
    dense: Option<Strided<'a, N>>,
    replaced: HashMap<usize, [f64; N]>,
}

impl<'a, const N: usize> Array<'a, N> {
    pub(super) fn open(buffers: &'a Buffers, index: usize) -> Result<Self, String> {
        let accessor = entry(&buffers.document.accessors, index, "accessor")?;
        let unsound = || {
            format!("accessor {index} does not fit its use or its buffer; export the file again")
        };
        let (Valid(shape), Valid(GenericComponentType(kind))) =
            (accessor.type_, accessor.component_type)
        else {
            return Err(unsound());
        };
        if shape.multiplicity() != N {
            return Err(unsound());
        }
        let values = |view, offset, count| {
            Strided::new(
                buffers.view(view)?,
                offset,
                count,
                kind,
                accessor.normalized,
            )
            .ok_or_else(unsound)
        };
        let (offset, all) = (
            accessor.byte_offset.unwrap_or_default(),
            accessor.count.0 as usize,
        );
        let dense = accessor.buffer_view.map(|it| values(it, offset, all));
        let mut replaced = HashMap::new();
        if let Some(sparse) = &accessor.sparse {
            let (at, count) = (&sparse.indices, sparse.count.0 as usize);
            let Valid(IndexComponentType(kind)) = at.component_type else {
                return Err(unsound());
            };
            let view = buffers.view(at.buffer_view)?;
            let indices = Strided::<1>::new(view, at.byte_offset, count, kind, false);
            let indices = indices.filter(|_| count <= all).ok_or_else(unsound)?;
            let values = values(sparse.values.buffer_view, sparse.values.byte_offset, count)?;
            buffers.spend(count)?;
            replaced.extend((0..count).map(|at| (indices.get(at)[0] as usize, values.get(at))));
        }
        Ok(Self {
            count: all,
            dense: dense.transpose()?,
            replaced,
        })
    }

    pub(super) fn is_blank(&self) -> bool {
        self.dense.is_none() && self.replaced.is_empty()
    }

    pub(super) fn get(&self, index: usize) -> Result<[f64; N], String> {
        if index >= self.count {
            let count = self.count;
            return Err(format!(
                "uses entry {index}, counting from 0, of only {count}; export it again"
            ));
        }
        let dense = || self.dense.as_ref().map_or([0.0; N], |it| it.get(index));
        Ok(self.replaced.get(&index).copied().unwrap_or_else(dense))
    }
}

struct Strided<'a, const N: usize> {
    bytes: &'a [u8],
    stride: usize,
    size: usize,
    number: fn(&[u8]) -> f64,
    /// What stands for 1, if integers are fractions.
    full_scale: Option<f64>,
}

impl<'a, const N: usize> Strided<'a, N> {
    fn new(
        (bytes, stride): (&'a [u8], usize),
        offset: USize64,
        count: usize,
        component_type: ComponentType,
        normalized: bool,
    ) -> Option<Self> {
        use ComponentType::{F32, I8, I16, U8, U16, U32};
        let (full_scale, number): (_, fn(&[u8]) -> f64) = match component_type {
            I8 => (Some(127.0), |it| it[0].cast_signed().into()),
            U8 => (Some(255.0), |it| it[0].into()),
            I16 => (Some(32767.0), |it| {
                i16::from_le_bytes([it[0], it[1]]).into()
            }),
            U16 => (Some(65535.0), |it| {
                u16::from_le_bytes([it[0], it[1]]).into()
            }),
            U32 => (None, |it| {
                u32::from_le_bytes([it[0], it[1], it[2], it[3]]).into()
            }),
            F32 => (None, |it| {
                f32::from_le_bytes([it[0], it[1], it[2], it[3]]).into()
            }),
        };
        let size = component_type.size();
        let stride = if stride == 0 { N * size } else { stride };
        let length = match count.checked_sub(1) {
            Some(last) => last.checked_mul(stride)?.checked_add(N * size)?,
            None => 0,
        };
        (stride >= N * size).then_some(Self {
            bytes: bytes.get(offset.0 as usize..)?.get(..length)?,
            stride,
            size,
            number,
            full_scale: full_scale.filter(|_| normalized),
        })
    }

    fn get(&self, index: usize) -> [f64; N] {
        std::array::from_fn(|part| {
            let number = (self.number)(&self.bytes[index * self.stride + part * self.size..]);
            (self.full_scale).map_or(number, |one| (number / one).max(-1.0))
        })
    }
}
