//! Memory of any size, of which only the pages that a launch touches exist.

use std::collections::BTreeMap;

type Fill = Box<dyn Fn(u64, &mut [u8]) + Send + Sync>;

pub struct Sparse {
    len: u64,
    fill: Fill,
    /// For the offset of each page that exists, where it starts in `bytes`.
    places: BTreeMap<u64, usize>,
    /// The offset of each page, in the order of `bytes`.
    offsets: Vec<u64>,
    pub(super) bytes: Vec<u8>,
}

impl Sparse {
    pub const PAGE: usize = 4096;

    /// `fill` gives the first contents of the page at an offset, which is a multiple of [`Sparse::PAGE`].
    pub fn new(len: u64, fill: impl Fn(u64, &mut [u8]) + Send + Sync + 'static) -> Sparse {
        Sparse { len, fill: Box::new(fill), places: BTreeMap::new(), offsets: Vec::new(), bytes: Vec::new() }
    }

    pub fn size(&self) -> u64 {
        self.len
    }

    /// The pages that were touched, with their offsets, in order.
    pub fn pages(&self) -> impl Iterator<Item = (u64, &[u8])> {
        let length = |offset: u64| self.len.saturating_sub(offset).min(Self::PAGE as u64) as usize;
        self.places.iter().map(move |(&offset, &place)| (offset, &self.bytes[place..][..length(offset)]))
    }

    pub fn read(&mut self, offset: u64, bytes: &mut [u8]) {
        for (offset, byte) in (offset..).zip(bytes) {
            let place = self.place(offset);
            *byte = self.bytes[place];
        }
    }

    /// Where the byte at `offset` is in `bytes`.
    pub(super) fn place(&mut self, offset: u64) -> usize {
        let within = offset % Self::PAGE as u64;
        let page = self.places.entry(offset - within).or_insert_with(|| {
            let place = self.bytes.len();
            self.bytes.resize(place + Self::PAGE, 0);
            (self.fill)(offset - within, &mut self.bytes[place..]);
            self.offsets.push(offset - within);
            place
        });
        *page + within as usize
    }

    /// Forgets the pages that were made once `bytes` was this long.
    pub(super) fn truncate(&mut self, len: usize) {
        self.bytes.truncate(len);
        self.offsets.truncate(len / Self::PAGE);
        self.places.retain(|_, place| *place < len);
    }

    /// The inverse of `place`.
    pub(super) fn offset(&self, place: usize) -> u64 {
        self.offsets[place / Self::PAGE] + (place % Self::PAGE) as u64
    }
}
