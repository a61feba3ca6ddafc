//! The address spaces of a launch. Every access is checked.

use std::borrow::Cow;
use std::ops::Range;

use crate::ptx::lower::{GLOBALS_ADDRESS, Layout};
use crate::ptx::{Contents, GridLaunch, Region, Space, TrapKind, Variables};

const WINDOW: u64 = 1 << 40;

#[derive(Clone, Copy)]
pub enum Violation {
    OutOfBounds,
    Misaligned,
    ReadOnly,
}

impl Violation {
    pub fn kind(self) -> TrapKind {
        match self {
            Violation::OutOfBounds => TrapKind::OutOfBounds,
            Violation::Misaligned => TrapKind::Misaligned,
            Violation::ReadOnly => TrapKind::Fault,
        }
    }
}

pub struct Memory<'a, 'b> {
    layout: &'a Layout,
    buffers: &'a mut [Region<'b>],
    params: Vec<u8>,
    globals: Cow<'a, [u8]>,
    shared: Vec<u8>,
    constants: Cow<'a, [u8]>,
    /// Word w of lane l is at `w * lanes + l`, so that all lanes' copies of a variable lie side by side.
    local: Vec<u32>,
    lanes: usize,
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

#[inline]
pub fn is_local(address: u64) -> bool {
    address / WINDOW == Space::Local.window() / WINDOW
}

#[inline]
pub fn within(offset: u64, length: usize) -> Range<usize> {
    offset as usize..(offset as usize).saturating_add(length)
}

impl<'a, 'b> Memory<'a, 'b> {
    /// `launch` has a parameter of the right size for each of the layout's.
    pub fn new(
        layout: &'a Layout,
        launch: &GridLaunch,
        buffers: &'a mut [Region<'b>],
        variables: &Variables,
        lanes: usize,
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
        Memory {
            layout,
            buffers,
            params,
            globals,
            constants,
            shared: vec![
                0;
                layout.shared_bytes.max(layout.dynamic_start) as usize + launch.shared_bytes as usize
            ],
            local: Vec::new(),
            lanes,
        }
    }

    /// The region, other than local memory, that an address points into, and the offset there.
    #[inline]
    pub fn region(&self, address: u64) -> Option<(&[u8], u64)> {
        let (window, offset) = (address - address % WINDOW, address % WINDOW);
        Some(match window {
            _ if window == Space::Param.window() => (&self.params, offset),
            _ if window == Space::Const.window() => (&self.constants, offset),
            _ if window == Space::Shared.window() => (&self.shared, offset),
            GLOBALS_ADDRESS => (&self.globals, offset),
            _ => {
                let buffer =
                    self.buffers.iter().find(|buffer| buffer.address / WINDOW == address / WINDOW)?;
                let Contents::Dense(bytes) = &buffer.contents else { return None };
                (bytes, address.wrapping_sub(buffer.address))
            }
        })
    }

    #[inline]
    pub fn bytes(&self, address: u64, length: usize) -> Result<&[u8], Violation> {
        self.region(address)
            .and_then(|(region, offset)| region.get(within(offset, length)))
            .ok_or(Violation::OutOfBounds)
    }

    #[inline]
    pub fn bytes_mut(&mut self, address: u64, length: usize) -> Result<&mut [u8], Violation> {
        let (window, offset) = (address - address % WINDOW, address % WINDOW);
        let (region, offset): (&mut [u8], _) = match window {
            _ if window == Space::Param.window() || window == Space::Const.window() => {
                return Err(Violation::ReadOnly);
            }
            _ if window == Space::Shared.window() => (&mut self.shared, offset),
            GLOBALS_ADDRESS => (self.globals.to_mut(), offset),
            _ => {
                let buffer =
                    self.buffers.iter_mut().find(|buffer| buffer.address / WINDOW == address / WINDOW);
                let buffer = buffer.ok_or(Violation::OutOfBounds)?;
                let Contents::Dense(bytes) = &mut buffer.contents else { return Err(Violation::OutOfBounds) };
                (bytes, address.wrapping_sub(buffer.address))
            }
        };
        region.get_mut(within(offset, length)).ok_or(Violation::OutOfBounds)
    }

    /// All lanes' copies of the word that holds a local address, followed by those of the later words.
    #[inline]
    pub fn local_rows(&mut self, address: u64, length: usize) -> Result<&mut [u32], Violation> {
        let bytes = within(address % WINDOW, length);
        if bytes.end as u64 > self.layout.local_bytes {
            return Err(Violation::OutOfBounds);
        }
        if self.local.is_empty() {
            self.local = vec![0; (self.layout.local_bytes as usize).div_ceil(4) * self.lanes];
        }
        Ok(&mut self.local[bytes.start / 4 * self.lanes..bytes.end.div_ceil(4) * self.lanes])
    }

    /// Reads an aligned value of 1, 2, 4 or 8 bytes.
    #[inline]
    pub fn read(&mut self, address: u64, size: usize, lane: usize) -> Result<u64, Violation> {
        if !is_local(address) {
            return self.bytes(address, size).map(from_bytes);
        }
        let lanes = self.lanes;
        let rows = self.local_rows(address, size)?;
        Ok(match size {
            8 => u64::from(rows[lanes + lane]) << 32 | u64::from(rows[lane]),
            _ => from_bytes(&rows[lane].to_le_bytes()[address as usize % 4..][..size]),
        })
    }

    #[inline]
    pub fn write(&mut self, address: u64, size: usize, lane: usize, bits: u64) -> Result<(), Violation> {
        if !is_local(address) {
            return self.bytes_mut(address, size).map(|bytes| to_bytes(bits, bytes));
        }
        let lanes = self.lanes;
        let rows = self.local_rows(address, size)?;
        if size == 8 {
            (rows[lane], rows[lanes + lane]) = (bits as u32, (bits >> 32) as u32);
        } else {
            let mut word = rows[lane].to_le_bytes();
            to_bytes(bits, &mut word[address as usize % 4..][..size]);
            rows[lane] = u32::from_le_bytes(word);
        }
        Ok(())
    }

    pub fn save(&self, variables: &mut Variables) {
        if let Cow::Owned(globals) = &self.globals {
            for (name, _, place) in
                self.layout.variables.iter().filter(|(_, space, _)| *space == Space::Global)
            {
                variables.set(name, &globals[place.clone()]);
            }
        }
    }

    pub fn lanes(&self) -> usize {
        self.lanes
    }

    /// Where an address points, in words for a person.
    pub fn describe(&self, address: u64) -> String {
        // The nearest window, so that a step before a buffer reads as a negative offset.
        let window = address.wrapping_add(WINDOW / 2) / WINDOW * WINDOW;
        let offset = address.wrapping_sub(window) as i64;
        let spaces = [
            (Space::Shared, "shared"),
            (Space::Local, "local"),
            (Space::Const, "constant"),
            (Space::Param, "parameter"),
        ];
        if let Some(Region { address: start, contents: Contents::Dense(bytes), .. }) =
            self.buffers.iter().find(|buffer| buffer.address / WINDOW == window / WINDOW)
        {
            format!("byte {} of a buffer of {} bytes", address.wrapping_sub(*start) as i64, bytes.len())
        } else if let Some((_, name)) = spaces.iter().find(|(space, _)| space.window() == window) {
            format!("byte {offset} of {name} memory")
        } else {
            format!("address {address:#x}")
        }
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
