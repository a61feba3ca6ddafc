//! One piece of memory, with what is remembered of the accesses to it.

use std::borrow::Cow;

use super::findings::races::Races;
use super::findings::unwritten::Unwritten;
use crate::ptx::launch::{Contents, Region, Usage};
use crate::ptx::sparse::Sparse;

pub enum Store<'a> {
    Lent(&'a mut [u8]),
    Own(Cow<'a, [u8]>),
    Sparse(&'a mut Sparse),
}

impl Store<'_> {
    /// Of sparse memory, the pages that exist.
    #[inline(always)]
    pub fn bytes(&self) -> &[u8] {
        match self {
            Store::Lent(bytes) => bytes,
            Store::Own(bytes) => bytes,
            Store::Sparse(sparse) => &sparse.bytes,
        }
    }

    #[inline(always)]
    pub fn bytes_mut(&mut self) -> &mut [u8] {
        match self {
            Store::Lent(bytes) => bytes,
            Store::Own(bytes) => bytes.to_mut(),
            Store::Sparse(sparse) => &mut sparse.bytes,
        }
    }

    pub fn size(&self) -> u64 {
        if let Store::Sparse(sparse) = self { sparse.size() } else { self.bytes().len() as u64 }
    }
}

#[derive(Clone, Copy, PartialEq)]
pub enum Purpose {
    Shared,
    ReadOnly,
    Variables,
    Region(Usage),
}

pub struct Area<'a> {
    pub name: &'a str,
    /// The generic address of its first byte.
    pub start: u64,
    pub purpose: Purpose,
    pub store: Store<'a>,
    pub unwritten: Unwritten,
    /// Made when first needed.
    races: Option<Box<Races>>,
    /// What it held before the launch first wrote to it.
    first_bytes: Option<Vec<u8>>,
    /// Where the caller keeps `unwritten` between launches.
    kept: Option<&'a mut [u8]>,
}

impl<'a> Area<'a> {
    pub fn new(name: &'a str, start: u64, purpose: Purpose, bytes: impl Into<Cow<'a, [u8]>>) -> Area<'a> {
        let unwritten = if purpose == Purpose::Shared { Unwritten::all() } else { Unwritten::default() };
        Area {
            name,
            start,
            purpose,
            store: Store::Own(bytes.into()),
            unwritten,
            races: None,
            first_bytes: None,
            kept: None,
        }
    }

    pub fn of_region(region: &'a mut Region, is_tracked: bool) -> Area<'a> {
        let store = match &mut region.contents {
            Contents::Dense(bytes) => Store::Lent(bytes),
            Contents::Sparse(sparse) => Store::Sparse(sparse),
        };
        let kept = region.unwritten.as_deref_mut().filter(|_| is_tracked && matches!(store, Store::Lent(_)));
        let unwritten = match (&kept, region.usage) {
            (Some(masks), _) => Unwritten::given(masks),
            (None, Usage::Output | Usage::Scratch) => Unwritten::all(),
            (None, Usage::Input | Usage::InOut) => Unwritten::default(),
        };
        let purpose = Purpose::Region(region.usage);
        Area {
            name: region.name,
            start: region.address,
            purpose,
            store,
            unwritten,
            races: None,
            first_bytes: None,
            kept,
        }
    }

    /// What cannot change cannot be raced for.
    #[inline(always)]
    pub fn can_race(&self) -> bool {
        !matches!(self.purpose, Purpose::ReadOnly | Purpose::Region(Usage::Input))
    }

    #[inline(always)]
    pub fn races(&mut self) -> &mut Races {
        self.races.get_or_insert_with(|| Box::new(Races::new(self.purpose == Purpose::Shared)))
    }

    /// The mask of each byte's unwritten bits.
    pub fn masks(&mut self) -> &mut [u8] {
        self.unwritten.masks(self.store.bytes().len())
    }

    /// The generic address of a place in `store.bytes()`.
    pub fn address(&self, place: usize) -> u64 {
        self.start + if let Store::Sparse(sparse) = &self.store { sparse.offset(place) } else { place as u64 }
    }

    /// Called before a write. Nothing is lost of memory that the launch owns, or that held no values.
    #[inline]
    pub fn keep_first_bytes(&mut self) {
        let has_values = self.kept.is_some() || self.purpose == Purpose::Region(Usage::InOut);
        if has_values && self.first_bytes.is_none() {
            self.first_bytes = Some(self.store.bytes().to_vec());
        }
    }

    /// Undoes the launch's writes.
    pub fn restore(&mut self) {
        let Some(bytes) = self.first_bytes.take() else { return };
        self.store.bytes_mut()[..bytes.len()].copy_from_slice(&bytes);
        if let Store::Sparse(sparse) = &mut self.store {
            sparse.truncate(bytes.len());
        }
    }

    pub fn finish(&mut self) {
        if let Some(kept) = self.kept.take().filter(|_| !self.unwritten.is_empty()) {
            kept.iter_mut().zip(self.masks()).for_each(|(kept, mask)| *kept = *mask);
        }
    }
}
