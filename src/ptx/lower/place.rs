//! Gives variables their addresses and initial bytes.

use std::ops::Range;

use super::{Builder, GLOBALS_ADDRESS, Place};
use crate::ptx::launch::MAX_SHARED_BYTES;
use crate::ptx::syntax::{Initial, Variable};
use crate::ptx::{Error, Space};

/// Nothing asks for more than a swizzled tile, which repeats after this many bytes.
const MAX_SHARED_ALIGN: u64 = 1024;
const MAX_LOCAL_BYTES: u64 = 64 << 10;
const MAX_PARAM_BYTES: u64 = 32 << 10;
const MAX_STATIC_BYTES: u64 = 64 << 20;

impl Builder<'_> {
    /// The bytes that `size` takes after `top`.
    fn reserve(&self, variable: &Variable, size: u64, top: u64, limit: u64) -> Result<Range<u64>, Error> {
        // Like the assembler, this aligns arrays enough for the vector loads that code may assume.
        let align =
            if variable.space == Some(Space::Param) { variable.align() } else { variable.align().max(16) };
        let start = top.next_multiple_of(align);
        let end = start.saturating_add(size);
        if end > limit {
            let message = format!("`{}` does not fit in the {} KiB of its space", variable.name, limit >> 10);
            return Err(Error::new(variable.line, message));
        }
        Ok(start..end)
    }

    pub(super) fn place_kernel_param(&mut self, variable: &Variable) -> Result<Place, Error> {
        let top = self.code.layout.param_bytes() as u64;
        let bytes = self.reserve(variable, variable.size(), top, MAX_PARAM_BYTES)?;
        self.code.layout.params.push(bytes.start as usize..bytes.end as usize);
        Ok(Place { space: Space::Param, address: bytes.start, element_size: variable.element_size() })
    }

    pub(super) fn place_local(&mut self, variable: &Variable) -> Result<Place, Error> {
        let bytes =
            self.reserve(variable, variable.size(), self.local_top.next_multiple_of(16), MAX_LOCAL_BYTES)?;
        self.local_top = bytes.end;
        self.code.layout.local_bytes = self.code.layout.local_bytes.max(bytes.end);
        Ok(Place { space: Space::Local, address: bytes.start, element_size: variable.element_size() })
    }

    /// Places a variable that outlives calls, once however often its function is inlined.
    pub(super) fn place_static(&mut self, variable: &Variable) -> Result<Place, Error> {
        let key = (variable.name.clone(), variable.line);
        if let Some(&place) = self.static_places.get(&key) {
            return Ok(place);
        }
        let element_size = variable.element_size();
        let values = variable.initial_values(&self.module.text)?;
        let size = variable.size().max(values.len() as u64 * element_size);
        let (space, address) = match variable.space {
            Some(Space::Shared) if size == 0 => {
                let (layout, align) = (&mut self.code.layout, variable.align().clamp(16, MAX_SHARED_ALIGN));
                layout.dynamic_align = layout.dynamic_align.max(Some(align));
                (Space::Shared, layout.dynamic_start)
            }
            Some(Space::Shared) if values.is_empty() => {
                let bytes = self.reserve(variable, size, self.code.layout.shared_bytes, MAX_SHARED_BYTES)?;
                self.code.layout.shared_bytes = bytes.end;
                (Space::Shared, bytes.start)
            }
            Some(space @ (Space::Const | Space::Global)) => {
                let top = self.image(space).len() as u64;
                let bytes = self.reserve(variable, size, top, MAX_STATIC_BYTES)?;
                self.image(space).resize(bytes.end as usize, 0);
                let place = bytes.start as usize..bytes.end as usize;
                self.code.layout.variables.push((variable.name.clone(), space, place));
                (space, bytes.start + if space == Space::Global { GLOBALS_ADDRESS } else { 0 })
            }
            _ => {
                return Err(Error::new(
                    variable.line,
                    format!("`{}` cannot be declared here", variable.name),
                ));
            }
        };
        let place = Place { space, address, element_size };
        self.static_places.insert(key, place);
        for (index, value) in (0..).zip(values) {
            let bits = self.initial_bits(variable, value)?.to_le_bytes();
            let offset = (address % GLOBALS_ADDRESS + index * element_size) as usize;
            self.image(space)[offset..][..element_size as usize]
                .copy_from_slice(&bits[..element_size as usize]);
        }
        Ok(place)
    }

    fn image(&mut self, space: Space) -> &mut Vec<u8> {
        if space == Space::Const { &mut self.code.layout.constants } else { &mut self.code.layout.globals }
    }

    fn initial_bits(&mut self, variable: &Variable, value: Initial) -> Result<u64, Error> {
        let bad =
            || Error::new(variable.line, format!("the initializer of `{}` is not supported", variable.name));
        match value {
            Initial::Literal(literal) => variable.ty.and_then(|ty| literal.bits(ty.format)).ok_or_else(bad),
            Initial::Address { name, offset, generic } => {
                let target = self.module.variables.get(name).ok_or_else(bad)?;
                let place = self.nested(|builder| builder.place_static(target))?;
                let window = if generic { place.space.window() } else { 0 };
                Ok((window + place.address).wrapping_add_signed(offset))
            }
        }
    }
}
