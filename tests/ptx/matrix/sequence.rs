//! Random programs in which warps multiply, convert, and hand tiles to each other across barriers.

use arbitrary::{Result, Unstructured};
use rand_xoshiro::SplitMix64;
use rand_xoshiro::rand_core::{RngCore, SeedableRng};
use ulpscope::Format;

use super::parts::{self, descriptor, fill_shared, list, load, registers, store};
use crate::job::Job;
use crate::operands::Kind;

const WORD: Kind = Kind::Bits(32);
const STEPS: usize = 24;

struct Program<'a> {
    job: Job,
    random: Unstructured<'a>,
    /// `f16` or `bf16`.
    ty: &'static str,
    /// Registers with pairs of that type, and with an f32 each. Steps overwrite them.
    factors: Vec<String>,
    sums: Vec<String>,
}

pub fn job(seed: u64) -> Job {
    let mut bytes = [0; 1024];
    SplitMix64::seed_from_u64(seed).fill_bytes(&mut bytes);
    let format = [Format::F16, Format::Bf16][seed as usize % 2];
    let mut job = parts::job(format!("matrix sequence {seed}"), 2);
    fill_shared(&mut job, Kind::Factor(format), 8192);
    let (factors, sums) =
        (load(&mut job, Kind::Factor(format), 0, 8), load(&mut job, Kind::Sum(Format::F32), 8, 8));
    let mut program = Program { job, random: Unstructured::new(&bytes), ty: format.name(), factors, sums };
    (0..STEPS).try_for_each(|_| program.guarded_step()).unwrap();
    let Program { mut job, factors, sums, .. } = program;
    store(&mut job, "factors and sums", WORD, &[factors, sums].concat());
    job
}

/// `count` different registers of `pool`, in a row from a random one on.
fn pick(random: &mut Unstructured, pool: &[String], count: usize) -> Result<Vec<String>> {
    Ok(pool.iter().cycle().skip(random.choose_index(pool.len())?).take(count).cloned().collect())
}

impl Program<'_> {
    fn factors(&mut self, count: usize) -> Result<String> {
        Ok(list(&pick(&mut self.random, &self.factors, count)?))
    }

    fn sums(&mut self, count: usize) -> Result<String> {
        Ok(list(&pick(&mut self.random, &self.sums, count)?))
    }

    /// Steps within a warp may be skipped by some of the warps.
    fn guarded_step(&mut self) -> Result<()> {
        if self.random.ratio(1, 3)? {
            return self.block_step();
        }
        let (text, warps) = (self.warp_step()?, self.random.int_in_range(1..=8)?);
        self.job.line(format!(
            "{{.reg .pred skips; setp.ge.u32 skips, %thread, {}; @skips bra AFTER; {text}; AFTER: mov.u32 %t, 0;}}",
            32 * warps
        ));
        Ok(())
    }

    /// Puts an address in `%u`, of a row that no other thread of the block has.
    fn scatter(&mut self) -> Result<String> {
        let (factor, offset) =
            (self.random.int_in_range(0..=63)? * 2 + 1, self.random.int_in_range(0..=127)?);
        Ok(format!(
            "mad.lo.u32 %u, %thread, {factor}, {offset}; and.b32 %u, %u, 127; mad.lo.u32 %u, %u, 16, %tiles"
        ))
    }

    fn rows_form(&mut self) -> Result<String> {
        let (matrices, order) = (*self.random.choose(&[1, 2, 4])?, self.random.choose(&["", ".trans"])?);
        Ok(format!("matrix.sync.aligned.m8n8.x{matrices}{order}.shared.b16 ¦{}", self.factors(matrices)?))
    }

    fn warp_step(&mut self) -> Result<String> {
        let ty = self.ty;
        Ok(match self.random.int_in_range(0..=5)? {
            0 | 1 => {
                let depth = self.random.int_in_range(1..=2)?;
                let operands = [self.sums(4)?, self.factors(2 * depth)?, self.factors(depth)?, self.sums(4)?];
                format!(
                    "mma.sync.aligned.m16n8k{}.row.col.f32.{ty}.{ty}.f32 {}",
                    8 * depth,
                    operands.join(", ")
                )
            }
            2 => {
                let operands = [self.sums(4)?, self.sums(4)?, self.factors(2)?, self.sums(4)?];
                format!("mma.sync.aligned.m16n8k8.row.col.f32.tf32.tf32.f32 {}", operands.join(", "))
            }
            3 => format!("{}; ld{}, [%u]", self.scatter()?, self.rows_form()?.replace('¦', "")),
            4 => {
                let pair = pick(&mut self.random, &self.factors, 2)?;
                format!("movmatrix.sync.aligned.m8n8.trans.b16 {}", pair.join(", "))
            }
            _ => {
                let (sums, pair) =
                    (pick(&mut self.random, &self.sums, 2)?, self.random.choose(&self.factors)?);
                format!(
                    "mul.rn.f32 {0}, {0}, 0.03; cvt.rn.satfinite.{ty}x2.f32 {pair}, {0}, {1}",
                    sums[0], sums[1]
                )
            }
        })
    }

    fn block_step(&mut self) -> Result<()> {
        let ty = self.ty;
        match self.random.int_in_range(0..=2)? {
            0 => {
                let text = format!("{}; st{}", self.scatter()?, self.rows_form()?.replace('¦', "[%u], "));
                self.job.line(format!("bar.sync 0; {text}; fence.proxy.async; bar.sync 1"));
            }
            1 => {
                let swizzle = *self.random.choose(&[0, 32, 64, 128])?;
                let b = descriptor(
                    &mut self.job,
                    32 * self.random.int_in_range(0..=3)?,
                    [1024, 1024],
                    swizzle,
                    0,
                );
                let sums = pick(&mut self.random, &self.sums, 8)?;
                let rest =
                    format!("{}, {b}, 1, 1, 1, {}", self.factors(4)?, self.random.int_in_range(0..=1)?);
                parts::wgmma(&mut self.job, &format!("m64n16k16.f32.{ty}.{ty}"), &sums, &rest);
            }
            _ => {
                let (count, types) = if ty == "f16" { (8, "f32.f32") } else { (4, "f32.bf16.bf16.f32") };
                let mut operands = vec![self.sums(8)?];
                let layouts = [*self.random.choose(&["row", "col"])?, *self.random.choose(&["row", "col"])?];
                for (matrix, layout) in ["a", "b"].into_iter().zip(layouts) {
                    operands.push(list(&registers(&mut self.job, WORD, count)));
                    let offset = 32 * self.random.int_in_range(0..=63)?;
                    self.job.line(format!(
                        "wmma.load.{matrix}.sync.aligned.{layout}.m16n16k16.shared.{ty} {}, [%tiles+{offset}], 24",
                        operands[operands.len() - 1]
                    ));
                }
                // The assembler goes wrong if the result and the addend overlap only in part.
                operands.push(operands[0].clone());
                let form = format!("{}.m16n16k16.{types}", layouts.join("."));
                self.job.line(format!("wmma.mma.sync.aligned.{form} {}", operands.join(", ")));
            }
        }
        Ok(())
    }
}
