//! Bulk tensor copies (TMA), and the instructions that build their tensor maps.

use super::Decoder;
use crate::ptx::syntax::Argument;
use crate::ptx::{
    Access, Background, Collective, Error, IntegerKind, MAP_BYTES, MAX_RANK, MapField, Operand, Operation,
    Part, Space, Type,
};

const FIELDS: [(&str, MapField); 10] = [
    ("global_address", MapField::Address),
    ("global_stride", MapField::Stride),
    ("global_dim", MapField::Size),
    ("box_dim", MapField::TileSide),
    ("element_stride", MapField::Step),
    ("rank", MapField::Rank),
    ("elemtype", MapField::Element),
    ("interleave_layout", MapField::Interleave),
    ("swizzle_mode", MapField::Swizzle),
    ("fill_mode", MapField::Fill),
];

impl Decoder<'_, '_> {
    pub(super) fn tensor_map(&mut self) -> Result<(), Error> {
        if self.take("cp_fenceproxy") {
            return self.copy_map();
        }
        self.require_one_of(&[("replace", ())])?;
        self.modifiers.retain(|name| !matches!(*name, "tile" | "b1024"));
        let field = self.require_one_of(&FIELDS)?;
        let (map, dimension, value) = match self.arguments {
            [map, value] => (map, 0, value),
            [map, dimension, value] => (map, self.number(dimension)? as usize, value),
            _ => return Err(self.wrong_count()),
        };
        let (space, ty) = (self.take_with(Space::parse).unwrap_or(Space::Generic), self.take_type()?);
        let (offset, size) = field.place(dimension.min(MAX_RANK));
        if dimension >= field.dimensions() || ty.bytes() != size {
            return Err(self.unsupported("a tensor map has no such field"));
        }
        let (base, access) = self.builder.address_as_written(map, space, ty)?;
        let (value, offset) = (self.builder.source(value, ty)?, access.offset.wrapping_add(offset as i64));
        self.builder.emit(Operation::Store(Access { offset, ..access }), vec![base, value], vec![]);
        self.builder.builds_tensor_maps = true;
        Ok(())
    }

    /// Each thread of a warp copies a word.
    fn copy_map(&mut self) -> Result<(), Error> {
        let ([to, from, size], word) = (self.exactly()?, Type::bits(32));
        if self.number(size)? as usize != MAP_BYTES {
            return Err(self.unsupported("a tensor map has 128 bytes"));
        }
        self.modifiers.clear();
        let lane = self.builder.source(&Argument::Name("%laneid"), word)?;
        let mut own_word = |map, space| {
            let (base, access) = self.builder.address(map, space, word)?;
            let add = Operation::Integer(IntegerKind::Mad(Part::Wide), word);
            Ok::<_, Error>((self.builder.compute(add, vec![lane, Operand::Constant(4), base], 64), access))
        };
        let (to, from) = (own_word(to, Space::Global)?, own_word(from, Space::Shared)?);
        self.builder.branch_around(|builder| {
            builder.emit(Operation::Collective(Collective::WarpBarrier), vec![], vec![]);
            let value = builder.compute(Operation::Load(from.1), vec![from.0], 32);
            builder.emit(Operation::Store(to.1), vec![to.0, value], vec![]);
            builder.emit(Operation::Collective(Collective::WarpBarrier), vec![], vec![]);
            Ok(())
        })
    }

    pub(super) fn copy_tile(&mut self) -> Result<(), Error> {
        if !self.builder.builds_tensor_maps {
            return Err(
                self.unsupported("only a tensor map that the kernel builds itself can be used on the CPU")
            );
        }
        let rank = self.require_one_of(&[("1d", 1), ("2d", 2), ("3d", 3), ("4d", 4), ("5d", 5)])?;
        self.take("tile");
        let spaces = [self.take_with(Space::parse), self.take_with(Space::parse)];
        let (tile, map, corner, barrier) = match (spaces, self.arguments) {
            ([Some(Space::Shared), Some(Space::Global)], [tile, Argument::Tile(map, corner), barrier])
                if self.take("mbarrier::complete_tx::bytes") =>
            {
                (tile, map, corner, Some(barrier))
            }
            ([Some(Space::Global), Some(Space::Shared)], [Argument::Tile(map, corner), tile])
                if self.take("bulk_group") =>
            {
                (tile, map, corner, None)
            }
            _ => return Err(self.unsupported("it has no such form")),
        };
        if corner.len() != usize::from(rank) {
            return Err(self.wrong_count());
        }
        let (base, tile) = self.builder.address_as_written(tile, Space::Shared, Type::bits(64))?;
        let mut sources = vec![base, self.builder.source(&Argument::Name(map), Type::bits(64))?];
        for index in corner {
            sources.push(self.builder.source(index, Type::bits(32))?);
        }
        sources.extend(barrier.map(|barrier| self.barrier_address(barrier)).transpose()?);
        self.builder.emit(Operation::Background(Background::TileCopy { tile, rank }), sources, vec![]);
        Ok(())
    }
}
