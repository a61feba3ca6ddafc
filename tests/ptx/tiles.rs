//! Programs that copy a tile of a tensor into shared memory and back out, through a tensor map of their own.

use itertools::iproduct;

use super::job::Job;
use super::programs;

/// The tensor has this many planes, rows and bytes from row to row. It lies over the job's operands.
const PLANES: i32 = 2;
const ROWS: i32 = 11;
const PITCH: i32 = 176;
/// The tile has 512 bytes, a word for each thread of a block.
const TILE_BYTES: i32 = 512;

#[derive(Clone, Copy, Debug)]
pub struct Tiling {
    element_bytes: i32,
    swizzle: u32,
    /// In bytes, rows and planes.
    corner: [i32; 3],
}

impl Tiling {
    pub fn all() -> impl Iterator<Item = Tiling> {
        let tiling = |(element_bytes, swizzle, corner)| Tiling { element_bytes, swizzle, corner };
        iproduct!([1, 2, 4], 0..4, [[16, 1, 0], [144, 9, 1], [-16, -1, -1]]).map(tiling)
    }

    /// The bytes in a row of the tensor, which ends in the middle of a piece.
    fn width(self) -> i32 {
        PITCH - 16 + 3 * self.element_bytes
    }

    /// In bytes, rows and planes.
    fn sides(self) -> [i32; 3] {
        let bytes = 16 << self.swizzle;
        [bytes, TILE_BYTES / 2 / bytes, 2]
    }

    /// `x` is the thread's word of the tile. The tile is then stored in a tensor of ones, and `y` and `z` are parts
    /// of that.
    pub fn job(self) -> Job {
        let (element, [side, rows, planes], [column, row, plane]) =
            (self.element_bytes, self.sides(), self.corner);
        let fields = [
            "rank.shared::cta.b1024.b32 [map], 2".into(),
            format!("elemtype.shared::cta.b1024.b32 [map], {}", element.ilog2()),
            format!("swizzle_mode.shared::cta.b1024.b32 [map], {}", self.swizzle),
            format!("global_stride.shared::cta.b1024.b64 [map], 0, {PITCH}"),
            format!("global_stride.shared::cta.b1024.b64 [map], 1, {}", PITCH * ROWS),
        ];
        let sizes = [
            ("global_dim", [self.width() / element, ROWS, PLANES]),
            ("box_dim", [side / element, rows, planes]),
            ("element_stride", [1; 3]),
        ];
        let sizes = iproduct!(sizes, 0..3).map(|((name, sizes), axis)| {
            format!("{name}.shared::cta.b1024.b32 [map], {axis}, {}", sizes[axis])
        });
        let fields = String::from_iter(
            fields.into_iter().chain(sizes).map(|field| format!("@leader tensormap.replace.tile.{field};")),
        );
        let publish = |tensor: &str| {
            format!(
                "@leader tensormap.replace.tile.global_address.shared::cta.b1024.b64 [map], {tensor}; bar.sync 0;
                @warp tensormap.cp_fenceproxy.global.shared::cta.tensormap::generic.release.gpu.sync.aligned [own], [map], 128;
                @warp fence.proxy.tensormap::generic.acquire.gpu [own], 128; bar.sync 0;"
            )
        };
        // A store's corner may not be negative.
        let (load_at, store_at) =
            ([column / element, row, plane], [column.max(0) / element, row.max(0), plane.max(0)]);
        let [load_at, store_at] = [load_at, store_at].map(|[x, y, z]| format!("{{{x}, {y}, {z}}}"));
        let body = format!(
            ".shared .align 1024 .b32 tile[128]; .shared .align 128 .b32 map[32]; .shared .b64 gate;
            .reg .b32 t, s; .reg .b64 own, from, to, at; .reg .pred leader, warp, p;
            mov.u32 t, %tid.x; setp.eq.u32 leader, t, 0; setp.lt.u32 warp, t, 32; mov.u32 s, map; mad.lo.u32 s, t, 4, s;
            @warp st.shared.b32 [s], 0; @leader mbarrier.init.shared.b64 [gate], 1; bar.sync 0; {fields}
            mov.u32 s, %ctaid.x; mov.u64 own, maps; cvta.global.u64 own, own; mad.wide.u32 own, s, 256, own; ld.param.u64 from, [in];
            mov.u64 to, tensors; cvta.global.u64 to, to; mad.wide.u32 to, s, 4096, to; mad.wide.u32 at, t, 32, to;
            st.v2.b64 [at], {{-1, -1}}; st.v2.b64 [at+16], {{-1, -1}}; fence.proxy.async; {}
            @leader mbarrier.arrive.expect_tx.shared.b64 _, [gate], {TILE_BYTES};
            @leader cp.async.bulk.tensor.3d.shared::cluster.global.mbarrier::complete_tx::bytes [tile], [own, {load_at}], [gate];
            WAIT: mbarrier.try_wait.parity.shared.b64 p, [gate], 0; @!p bra WAIT;
            mov.u32 s, tile; mad.lo.u32 s, t, 4, s; ld.shared.b32 x, [s]; st.shared.b32 [s], t; fence.proxy.async; add.u64 own, own, 128; {}
            @leader cp.async.bulk.tensor.3d.global.shared::cta.bulk_group [own, {store_at}], [tile];
            cp.async.bulk.commit_group; cp.async.bulk.wait_group 0; fence.proxy.async; bar.sync 0;
            ld.volatile.b32 y, [at]; ld.volatile.b64 z, [at+16]",
            publish("from"),
            publish("to"),
        );
        let module = ".global .align 128 .b8 maps[1024]; .global .align 128 .b8 tensors[16384];";
        let mut job = programs::job(&format!("{self:?}"), module, &body);
        job.header = ".version 8.7\n.target sm_90a";
        job
    }

    /// What the tile must hold, given the tensor's bytes.
    pub fn tile(self, tensor: &[u8]) -> Vec<u8> {
        let [side, rows, _] = self.sides();
        let byte = |place: i32| {
            let place = place ^ (place / 128 % (1 << self.swizzle) * 16);
            let within = [place % side, place / side % rows, place / side / rows];
            let [column, row, plane] = std::array::from_fn(|axis| self.corner[axis] + within[axis]);
            let is_inside = (0..self.width()).contains(&column)
                && (0..ROWS).contains(&row)
                && (0..PLANES).contains(&plane);
            if is_inside { tensor[((plane * ROWS + row) * PITCH + column) as usize] } else { 0 }
        };
        (0..TILE_BYTES).map(byte).collect()
    }
}
