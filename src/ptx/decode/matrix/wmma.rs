//! `wmma`. PTX leaves its fragments opaque; these are the ones that the assembler uses for an H100.
//!
//! A product is a few steps of `mma.sync`. With 8 rows and 32 columns, it is done transposed.

use itertools::iproduct;

use super::form::{Shape, WORD, register_type};
use crate::format::Format;
use crate::ptx::decode::Decoder;
use crate::ptx::matrix::{Element, Op, Product};
use crate::ptx::syntax::Argument;
use crate::ptx::{Access, Conversion, Error, IntegerKind, Operand, Operation, Part, Space, Type};

const F16: Element = Element::Float(Format::F16);
const TF32: Element = Element::Float(Format::F32);
/// An f16 factor always takes this many registers, and repeats itself to fill them.
const F16_REGISTERS: usize = 8;

/// A shape as the tensor cores see it.
#[derive(Clone, Copy)]
struct Tiling {
    is_transposed: bool,
    /// How many times 8 rows one step has.
    halves: u32,
    /// How many steps lie one above the other, and side by side.
    down: u32,
    across: u32,
}

impl Tiling {
    fn new(Shape { m, n, .. }: Shape) -> Option<Tiling> {
        let (is_transposed, halves, down, across) = match (m, n) {
            (8, 8) => (false, 1, 1, 1),
            (16, 16) => (false, 2, 1, 2),
            (32, 8) | (8, 32) => (m == 8, 2, 2, 1),
            _ => return None,
        };
        Some(Tiling { is_transposed, halves, down, across })
    }

    /// The patches of A or B, in the order of their registers.
    fn factor_patches(self, is_a: bool, depth: u32) -> Vec<(u32, u32)> {
        let (tiles, halves) =
            if is_a == self.is_transposed { (self.across, 1) } else { (self.down, self.halves) };
        iproduct!(0..tiles, 0..depth, 0..halves)
            .map(|(tile, step, half)| (tile * halves + half, step))
            .collect()
    }

    fn accumulator_patches(self) -> Vec<(u32, u32)> {
        let patches = iproduct!(0..self.down, 0..self.across, 0..self.halves);
        patches.map(|(down, across, half)| (down * self.halves + half, across)).collect()
    }
}

/// How many registers a thread has for 8 rows of a factor, if `wmma` has this shape for the element.
fn depth(shape: Shape, element: Element) -> Option<u32> {
    let exists = match element.width() {
        8 | 16 => {
            shape.k == 16
                && shape.m * shape.n == 256
                && !matches!(element, Element::Float(format) if format.width() == 8)
        }
        32 => (shape.m, shape.k) == (16, 8),
        _ => (shape.m, shape.n, shape.depth(element)) == (8, 8, Some(1)),
    };
    shape.depth(element).filter(|_| exists).map(|depth| depth as u32)
}

/// A fragment in memory. It is made of patches of 8 lines, and four threads share each line.
struct Fragment {
    /// For each patch, how many others lie before it across the lines and along them.
    patches: Vec<(u32, u32)>,
    /// The bits in an element.
    width: u32,
    /// How many neighbouring elements of a line a thread has.
    run: u32,
    /// Whether those are neighbours in memory.
    is_contiguous: bool,
    /// How many elements lie between one row or column in memory and the next, unless the instruction says.
    stride: u32,
}

impl Fragment {
    /// The bits in one access.
    fn access_width(&self) -> u32 {
        if self.is_contiguous { self.width.max(32) } else { self.width }
    }
}

impl<'m> Decoder<'_, 'm> {
    pub(super) fn wmma(&mut self) -> Result<(), Error> {
        let shape = self.take_shape()?;
        let tiling = Tiling::new(shape).ok_or_else(|| self.no_such_form())?;
        let is_by_rows = self.require_one_of(&[("row", true), ("col", false)])?;
        if self.take("mma") {
            self.require_one_of(&[("row", ()), ("col", ())])?;
            return self.multiply_fragments(shape, tiling);
        }
        let loads = self.require_one_of(&[("load", true), ("store", false)])?;
        let space = self.take_with(Space::parse).unwrap_or(Space::Generic);
        let Shape { m, n, k } = shape;
        let stride = |rows, columns| if is_by_rows { columns } else { rows };
        if self.take(if loads { "c" } else { "d" }) {
            let fragment = Fragment {
                patches: tiling.accumulator_patches(),
                width: self.take_accumulator()?.width(),
                run: 2,
                is_contiguous: is_by_rows != tiling.is_transposed,
                stride: stride(m, n),
            };
            if !loads {
                return self.store_fragment(&fragment, space);
            }
            let values = self.load_fragment(&fragment, space)?;
            return self.finish_fragment(&values, register_type(fragment.width));
        }
        let is_a = self.require_one_of(&[("a", true), ("b", false)])?;
        let element = self.take_element()?;
        let (width, is_contiguous) = (element.width(), is_by_rows == is_a);
        let depth = depth(shape, element).filter(|_| loads && (is_contiguous || width >= 8));
        let fragment = Fragment {
            patches: tiling.factor_patches(is_a, depth.ok_or_else(|| self.no_such_form())?),
            width,
            run: (32 / width).max(1),
            is_contiguous,
            stride: if is_a { stride(m, k) } else { stride(k, n) },
        };
        let mut values = match (space, width) {
            (Space::Shared, 16) => self.load_fragment_by_rows(&fragment)?,
            _ => self.load_fragment(&fragment, space)?,
        };
        if element == F16 {
            values = values.repeat(F16_REGISTERS / values.len());
        }
        self.finish_fragment(&values, register_type(width))
    }

    fn multiply_fragments(&mut self, shape: Shape, tiling: Tiling) -> Result<(), Error> {
        let result = self.take_accumulator()?;
        // f16 factors are not named, and only with them may the result and the addend differ.
        let is_f16 = self.modifiers.len() == 1 && matches!(result, Format::F16 | Format::F32);
        let mut product = Product { a: F16, b: F16, accumulator: result, saturates: false };
        if !is_f16 {
            product = self.take_product(result)?;
        }
        let (rounding, addend) = (self.take_double_rounding(product), self.take_accumulator()?);
        let fits = addend == result || (is_f16 && matches!(addend, Format::F16 | Format::F32));
        let depth = depth(shape, product.a).filter(|_| fits).ok_or_else(|| self.no_such_form())?;
        let (ty, halves) = (register_type(product.a.width()), tiling.halves as usize);

        let [_, a, b, c] = self.exactly()?;
        let count =
            |is_a| if product.a == F16 { F16_REGISTERS } else { tiling.factor_patches(is_a, depth).len() };
        let (mut a, mut b) = (self.fragment(a, count(true), ty)?, self.fragment(b, count(false), ty)?);
        let per_half = Product { accumulator: addend, ..product }.registers_per_half();
        let mut c = self.fragment(c, tiling.accumulator_patches().len() * per_half, ty)?;
        if tiling.is_transposed {
            (a, b, product.a, product.b) = (b, a, product.b, product.a);
        }
        if addend != result {
            product.accumulator = Format::F32;
        }
        if addend != product.accumulator {
            let halves = Vec::from_iter(c.into_iter().flat_map(|pair| self.halves(pair, 32)));
            let widen = Operation::Convert(Conversion::plain(Format::F16.into(), Format::F32.into()));
            c = halves.into_iter().map(|half| self.builder.compute(widen, vec![half], 32)).collect();
        }

        let depth = depth as usize;
        // tf32 takes a step for each four elements along k.
        let step = if product.a == TF32 { 1 } else { depth };
        let tiles = iproduct!(a.chunks(halves * depth), b.chunks(depth).take(tiling.across as usize));
        let mut sums = Vec::new();
        for ((a, b), c) in tiles.zip(c.chunks(halves * product.registers_per_half())) {
            let steps = a.chunks(halves * step).zip(b.chunks(step));
            sums.extend(steps.fold(c.to_vec(), |c, (a, b)| self.multiply(product, rounding, a, b, &c)));
        }
        if result != product.accumulator {
            let pairs = Type { format: Format::F16, packed: true };
            let narrow = Operation::Convert(Conversion::plain(Format::F32.into(), pairs));
            sums = sums.chunks(2).map(|two| self.builder.compute(narrow, vec![two[1], two[0]], 32)).collect();
        }
        self.finish_fragment(&sums, ty)
    }

    /// The start of the fragment that the argument at `position` points to, and its stride in bytes.
    fn fragment_place(
        &mut self,
        fragment: &Fragment,
        position: usize,
        space: Space,
    ) -> Result<(Operand, Access, Operand), Error> {
        let stride = match self.arguments {
            [_, _] => Operand::Constant(fragment.stride.into()),
            [_, _, stride] => self.builder.source(stride, WORD)?,
            _ => return Err(self.wrong_count()),
        };
        let stride = match fragment.width {
            width @ ..8 => self.on_words(IntegerKind::Div, stride, 8 / width),
            width => self.on_words(IntegerKind::Mul(Part::Low), stride, width / 8),
        };
        let address: &Argument = &self.arguments[position];
        let (base, access) = self.builder.address(address, space, Type::bits(fragment.access_width()))?;
        Ok((base, access, stride))
    }

    fn advance(&mut self, address: Operand, count: Operand, bytes: Operand) -> Operand {
        let operation = Operation::Integer(IntegerKind::Mad(Part::Wide), WORD);
        self.builder.compute(operation, vec![count, bytes, address], 64)
    }

    /// Each access that a thread makes for a fragment, in the order of its elements.
    fn accesses(
        &mut self,
        fragment: &Fragment,
        position: usize,
        space: Space,
    ) -> Result<Vec<(Operand, Access)>, Error> {
        let &Fragment { width, run, is_contiguous, .. } = fragment;
        let (base, access, stride) = self.fragment_place(fragment, position, space)?;
        let lane = self.lane()?;
        let (line, place) =
            (self.on_words(IntegerKind::Shr, lane, 2), self.on_words(IntegerKind::And, lane, 3));
        let (major, minor, minor_bits) = match is_contiguous {
            true => (line, place, run * width),
            false => (self.on_words(IntegerKind::Mul(Part::Low), place, run), line, width),
        };
        let start = self.advance(base, major, stride);
        let start = self.advance(start, minor, Operand::Constant((minor_bits / 8).into()));
        let elements = (0..run).step_by((fragment.access_width() / width) as usize);
        let accesses = iproduct!(&fragment.patches, elements).map(|(&(across, along), element)| {
            let (line, place) = (8 * across, 4 * run * along + element);
            let (major, minor) = if is_contiguous { (line, place) } else { (place, line) };
            let offset = access.offset.wrapping_add((minor * width / 8).into());
            (self.advance(start, Operand::Constant(major.into()), stride), Access { offset, ..access })
        });
        Ok(accesses.collect())
    }

    fn load_fragment(&mut self, fragment: &Fragment, space: Space) -> Result<Vec<Operand>, Error> {
        let (accesses, width) = (self.accesses(fragment, 1, space)?, fragment.access_width());
        let values = self.with_warp(|decoder| {
            let load = |(base, access)| decoder.builder.compute(Operation::Load(access), vec![base], width);
            Vec::from_iter(accesses.into_iter().map(load))
        });
        if width >= 32 {
            return Ok(values);
        }
        let join =
            |parts: &[Operand]| self.builder.compute(Operation::Pack(Type::bits(width)), parts.into(), 32);
        Ok(values.chunks(32 / width as usize).map(join).collect())
    }

    /// Loads as `ldmatrix` does, which also asks for the alignment that the GPU needs.
    fn load_fragment_by_rows(&mut self, fragment: &Fragment) -> Result<Vec<Operand>, Error> {
        let (base, access, stride) = self.fragment_place(fragment, 1, Space::Shared)?;
        let lane = self.lane()?;
        let (line, eights) =
            (self.on_words(IntegerKind::And, lane, 7), self.on_words(IntegerKind::And, lane, 24));
        let transposed = !fragment.is_contiguous;
        let mut values = Vec::new();
        for patches in fragment.patches.chunks(4) {
            // Each 8 threads find the corner of their patch in one byte of a constant.
            let [major, minor] = [transposed, !transposed].map(|is_along| {
                let (across, along) = (
                    |index: usize| patches[index % patches.len()].0,
                    |index: usize| patches[index % patches.len()].1,
                );
                let corners = std::array::from_fn(|index| {
                    8 * if is_along { along(index) } else { across(index) } as u8
                });
                let sources = vec![Operand::Constant(u32::from_le_bytes(corners).into()), eights];
                let shifted = self.builder.compute(Operation::Integer(IntegerKind::Shr, WORD), sources, 32);
                self.on_words(IntegerKind::And, shifted, 0xff)
            });
            let major =
                self.builder.compute(Operation::Integer(IntegerKind::Add, WORD), vec![major, line], 32);
            let start = self.advance(base, major, stride);
            let start = self.advance(start, minor, Operand::Constant(2));
            let words = self.load_rows(start, Access { ty: WORD, ..access });
            let spread = Op::Spread { matrices: patches.len() as u8, transposed };
            values.extend(self.step(Operation::Matrix(spread), words, patches.len(), 32));
        }
        Ok(values)
    }

    fn store_fragment(&mut self, fragment: &Fragment, space: Space) -> Result<(), Error> {
        let (accesses, width) = (self.accesses(fragment, 0, space)?, fragment.access_width());
        let ty = register_type(width);
        let count = accesses.len() * width as usize / ty.width() as usize;
        let mut values = self.fragment(&self.arguments[1], count, ty)?;
        if width < 32 {
            values = values.into_iter().flat_map(|pair| self.halves(pair, 32)).collect();
        }
        self.with_warp(|decoder| {
            for ((base, access), value) in accesses.into_iter().zip(values) {
                decoder.builder.emit(Operation::Store(access), vec![base, value], vec![]);
            }
        });
        Ok(())
    }
}
