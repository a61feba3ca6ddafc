//! The address spaces of a launch.

use std::borrow::Cow;

use super::area::{Area, Purpose, Store};
use crate::ptx::launch::{GridLaunch, Region, Variables};
use crate::ptx::lower::{GLOBALS_ADDRESS, Layout};
use crate::ptx::operation::Space;

/// Each piece of memory has this many addresses to itself.
const WINDOW: u64 = 1 << 40;

/// Places in `Memory::areas`.
pub const SHARED: usize = 0;
const GLOBALS: usize = 3;
/// What stands for local memory, which is laid out by lanes and so is no area.
pub const LOCAL: usize = usize::MAX;

pub struct Memory<'a> {
    pub areas: Vec<Area<'a>>,
}

/// The generic address of `address` in `space`, or one that nothing is at if it lies outside that space.
#[inline]
pub fn generic(space: Space, address: u64) -> u64 {
    match space {
        Space::Generic => address,
        Space::Global if address < WINDOW || address >= Space::Param.window() => address,
        _ if address < WINDOW => space.window() + address,
        _ => address % WINDOW,
    }
}

pub fn shared_area(layout: &Layout, launch: &GridLaunch) -> Area<'static> {
    let len = layout.shared_bytes.max(layout.dynamic_start) as usize + launch.shared_bytes as usize;
    Area::new("shared memory", Space::Shared.window(), Purpose::Shared, vec![0; len])
}

impl<'a> Memory<'a> {
    /// `launch` has a parameter of the right size for each of the layout's.
    pub fn new(
        layout: &'a Layout,
        launch: &GridLaunch,
        regions: &'a mut [Region],
        variables: &Variables,
    ) -> Self {
        let mut params = vec![0; layout.param_bytes()];
        for (place, bytes) in layout.params.iter().zip(launch.params) {
            params[place.clone()].copy_from_slice(bytes);
        }
        let (mut globals, mut constants) = (Cow::from(&layout.globals), Cow::from(&layout.constants));
        for (name, space, place) in &layout.variables {
            if let Some(bytes) = variables.get(name) {
                let image = if *space == Space::Const { &mut constants } else { &mut globals };
                image.to_mut()[place.clone()].iter_mut().zip(bytes).for_each(|(byte, given)| *byte = *given);
            }
        }
        let own = [
            shared_area(layout, launch),
            Area::new("parameter memory", Space::Param.window(), Purpose::ReadOnly, params),
            Area::new("constant memory", Space::Const.window(), Purpose::ReadOnly, constants),
            Area::new("the module's variables", GLOBALS_ADDRESS, Purpose::Variables, globals),
        ];
        let lent = regions.iter_mut().map(|region| Area::of_region(region, launch.is_tracked));
        Memory { areas: own.into_iter().chain(lent).collect() }
    }

    /// Hands back what lasts beyond the launch.
    pub fn finish(&mut self, layout: &Layout, variables: &mut Variables) {
        self.areas.iter_mut().for_each(Area::finish);
        if let Store::Own(Cow::Owned(globals)) = &self.areas[GLOBALS].store {
            for (name, _, place) in layout.variables.iter().filter(|(_, space, _)| *space == Space::Global) {
                variables.set(name, &globals[place.clone()]);
            }
        }
    }

    /// The area in whose window a generic address lies, and the offset from its start.
    #[inline(always)]
    pub fn find(&self, address: u64) -> Option<(usize, u64)> {
        if address / WINDOW == Space::Local.window() / WINDOW {
            return Some((LOCAL, address % WINDOW));
        }
        let area = self.areas.iter().position(|area| area.start / WINDOW == address / WINDOW)?;
        Some((area, address.wrapping_sub(self.areas[area].start)))
    }

    /// The name and size of the memory that is nearest to an address, and between them the offset from its start.
    pub fn nearest(&self, address: u64, layout: &Layout) -> Option<(&str, i64, u64)> {
        let window = address.wrapping_add(WINDOW / 2) / WINDOW * WINDOW;
        let (name, start, size) = match self.areas.get(self.find(window)?.0) {
            Some(area) => (area.name, area.start, area.store.size()),
            None => ("local memory", window, layout.local_bytes),
        };
        Some((name, address.wrapping_sub(start) as i64, size))
    }

    /// Where an address points, in words for a person.
    pub fn describe(&self, address: u64, layout: &Layout) -> String {
        let Some((name, offset, size)) = self.nearest(address, layout) else {
            return format!("address {address:#x}");
        };
        let start = address.wrapping_sub(offset as u64);
        let mut globals = layout
            .variables
            .iter()
            .filter(|(_, space, _)| *space == Space::Global && start == GLOBALS_ADDRESS);
        match globals.find(|(.., place)| place.contains(&(offset as usize))) {
            Some((name, _, place)) => {
                format!("byte {} of the variable `{name:.80}`", offset as usize - place.start)
            }
            None if start <= GLOBALS_ADDRESS => format!("byte {offset} of {name}"),
            None if name.is_empty() => format!("byte {offset} of a buffer of {size} bytes"),
            None => format!("byte {offset} of `{name}`, which has {size} bytes"),
        }
    }
}

/// By how many bytes an access misses the memory that is [nearest](Memory::nearest) to it.
pub fn overrun(nearest: Option<(&str, i64, u64)>, size: usize) -> u64 {
    match nearest {
        Some((_, offset @ 0.., len)) => (offset as u64 + size as u64).saturating_sub(len),
        Some((_, offset, _)) => offset.unsigned_abs(),
        None => WINDOW,
    }
}

#[inline(always)]
pub fn from_bytes(bytes: &[u8]) -> u64 {
    match *bytes {
        [a] => a.into(),
        [a, b] => u16::from_le_bytes([a, b]).into(),
        [a, b, c, d] => u32::from_le_bytes([a, b, c, d]).into(),
        _ => bytes.try_into().map_or(0, u64::from_le_bytes),
    }
}

/// Each size is spelled out so that it compiles to one store.
#[inline(always)]
pub fn to_bytes(bits: u64, bytes: &mut [u8]) {
    match bytes.len() {
        1 => bytes[0] = bits as u8,
        2 => bytes.copy_from_slice(&(bits as u16).to_le_bytes()),
        4 => bytes.copy_from_slice(&(bits as u32).to_le_bytes()),
        _ => bytes.copy_from_slice(&bits.to_le_bytes()),
    }
}
