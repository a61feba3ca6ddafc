//! Turns a function of one thread's operands into a function over columns of them.

use std::marker::PhantomData;
use std::ops::Range;

use bytemuck::{Pod, Zeroable};
use multiversion::multiversion;

/// Columns are processed in whole chunks of this many lanes.
pub const CHUNK: usize = 32;

/// A cache line. Columns are made of them, so that vector accesses are aligned.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C, align(64))]
pub struct Line([u64; 8]);

/// An operand in many threads. A column has 8 bytes a lane for a 64-bit register, and 4 for any other.
#[derive(Clone, Copy)]
pub enum Source<'a> {
    Uniform(u64),
    Column(&'a [Line]),
}

pub type Sources<'a> = [Source<'a>; 4];

pub trait LaneFunction: Send + Sync {
    /// The result for one thread. Bits above a value's width are zero, in sources and in the result.
    fn scalar(&self, sources: &[u64; 4]) -> u64;

    /// Computes `lanes`, whose ends are multiples of [`CHUNK`], or returns false to leave that to `scalar`.
    fn columns(&self, _sources: &Sources, _result: &mut [Line], _lanes: Range<usize>) -> bool {
        false
    }
}

struct OneByOne<F>(F);

impl<F: Fn([u64; 4]) -> u64 + Send + Sync> LaneFunction for OneByOne<F> {
    fn scalar(&self, sources: &[u64; 4]) -> u64 {
        self.0(*sources)
    }
}

pub fn one_by_one(function: impl Fn([u64; 4]) -> u64 + Send + Sync + 'static) -> Box<dyn LaneFunction> {
    Box::new(OneByOne(function))
}

/// A Rust type as which a lane can be seen. `()` stands for an operand that is not there.
pub trait Lane: Pod + Send + Sync {
    fn from_lane(bits: u64) -> Self;
    fn to_lane(self) -> u64;
}

macro_rules! lane_types {
    ($($ty:ty as $word:ty),*) => {$(
        impl Lane for $ty {
            #[inline(always)]
            fn from_lane(bits: u64) -> Self {
                <$ty>::from_ne_bytes((bits as $word).to_ne_bytes())
            }

            #[inline(always)]
            fn to_lane(self) -> u64 {
                <$word>::from_ne_bytes(self.to_ne_bytes()).into()
            }
        }
    )*};
}
lane_types!(u32 as u32, i32 as u32, f32 as u32, u64 as u64, i64 as u64, f64 as u64);

impl Lane for () {
    fn from_lane(_: u64) {}

    fn to_lane(self) -> u64 {
        0
    }
}

/// Walks a source by chunks. A uniform source is one chunk read again and again, so that a single loop
/// serves every mix of uniform sources and columns.
struct Cursor<'a, T> {
    chunk: *const [T; CHUNK],
    step: usize,
    column: PhantomData<&'a [T]>,
}

impl<'a, T: Lane> Cursor<'a, T> {
    #[inline(always)]
    fn new(source: Source<'a>, lanes: &Range<usize>, repeated: &'a mut Option<[T; CHUNK]>) -> Self {
        let (chunk, step) = match source {
            Source::Column(lines) if size_of::<T>() > 0 => {
                (bytemuck::cast_slice::<Line, T>(lines)[lanes.clone()].as_ptr().cast(), 1)
            }
            Source::Column(_) => (std::ptr::dangling(), 0),
            Source::Uniform(bits) => (std::ptr::from_ref(repeated.insert([T::from_lane(bits); CHUNK])), 0),
        };
        Cursor { chunk, step, column: PhantomData }
    }

    /// # Safety
    /// It may be called once for each whole chunk of the lanes given to `new`.
    #[inline(always)]
    unsafe fn next(&mut self) -> &'a [T; CHUNK] {
        let chunk = self.chunk;
        self.chunk = chunk.wrapping_add(self.step);
        // SAFETY: `new` checked that a column holds those lanes, and a uniform chunk does not advance.
        unsafe { &*chunk }
    }
}

#[derive(Clone, Copy)]
#[cfg_attr(not(target_arch = "x86_64"), allow(dead_code))]
enum Vectors {
    None,
    /// AVX2, or whatever another architecture always has.
    Narrow,
    /// AVX-512.
    Wide,
}

struct Vectorized<F, Signature> {
    function: F,
    /// What this processor can execute.
    vectors: Vectors,
    signature: PhantomData<Signature>,
}

impl<A: Lane, B: Lane, C: Lane, R: Lane, F: Fn(A, B, C) -> R> Vectorized<F, (A, B, C, R)> {
    #[cfg_attr(target_arch = "x86_64", target_feature(enable = "avx2,fma,bmi2,lzcnt"))]
    unsafe fn run_narrow(&self, sources: &Sources, result: &mut [R], lanes: Range<usize>) {
        self.run(sources, result, lanes)
    }

    #[cfg_attr(target_arch = "x86_64", target_feature(enable = "avx512bw,avx512dq,avx512vl,bmi2,lzcnt"))]
    unsafe fn run_wide(&self, sources: &Sources, result: &mut [R], lanes: Range<usize>) {
        self.run(sources, result, lanes)
    }

    #[inline(always)]
    fn run(&self, sources: &Sources, result: &mut [R], lanes: Range<usize>) {
        let mut repeated = (None, None, None);
        let mut a = Cursor::new(sources[0], &lanes, &mut repeated.0);
        let mut b = Cursor::new(sources[1], &lanes, &mut repeated.1);
        let mut c = Cursor::new(sources[2], &lanes, &mut repeated.2);
        for chunk in result[lanes].as_chunks_mut().0 {
            // SAFETY: the loop runs once for each whole chunk of `lanes`.
            let (a, b, c) = unsafe { (a.next(), b.next(), c.next()) };
            self.chunk(a, b, c, chunk);
        }
    }

    #[inline(always)]
    fn chunk(&self, a: &[A; CHUNK], b: &[B; CHUNK], c: &[C; CHUNK], result: &mut [R; CHUNK]) {
        for lane in 0..CHUNK {
            result[lane] = (self.function)(a[lane], b[lane], c[lane]);
        }
    }
}

impl<A: Lane, B: Lane, C: Lane, R: Lane, F> LaneFunction for Vectorized<F, (A, B, C, R)>
where
    F: Fn(A, B, C) -> R + Send + Sync,
{
    fn scalar(&self, &[a, b, c, _]: &[u64; 4]) -> u64 {
        (self.function)(A::from_lane(a), B::from_lane(b), C::from_lane(c)).to_lane()
    }

    fn columns(&self, sources: &Sources, result: &mut [Line], lanes: Range<usize>) -> bool {
        let run = match self.vectors {
            Vectors::None => return false,
            Vectors::Narrow => Self::run_narrow,
            Vectors::Wide => Self::run_wide,
        };
        // SAFETY: the processor has the features that `run` is compiled for.
        unsafe { run(self, sources, bytemuck::cast_slice_mut(result), lanes) };
        true
    }
}

#[cfg(target_arch = "x86_64")]
fn vectors() -> Vectors {
    use std::arch::is_x86_feature_detected as has;
    if !(has!("avx2") && has!("fma") && has!("bmi2") && has!("lzcnt")) {
        Vectors::None
    } else if has!("avx512bw") && has!("avx512dq") && has!("avx512vl") {
        Vectors::Wide
    } else {
        Vectors::Narrow
    }
}

#[cfg(not(target_arch = "x86_64"))]
fn vectors() -> Vectors {
    Vectors::Narrow
}

pub type Function = Box<dyn LaneFunction>;

pub fn ternary<A: Lane, B: Lane, C: Lane, R: Lane>(
    function: impl Fn(A, B, C) -> R + Send + Sync + 'static,
) -> Function {
    Box::new(Vectorized { function, vectors: vectors(), signature: PhantomData })
}

pub fn binary<A: Lane, B: Lane, R: Lane>(function: impl Fn(A, B) -> R + Send + Sync + 'static) -> Function {
    ternary(
        #[inline(always)]
        move |a, b, ()| function(a, b),
    )
}

pub fn unary<A: Lane, R: Lane>(function: impl Fn(A) -> R + Send + Sync + 'static) -> Function {
    ternary(
        #[inline(always)]
        move |a, (), ()| function(a),
    )
}

/// A quick function that gives NaN where it does not apply, and the one to use then.
struct Shortcut<T> {
    quick: Function,
    general: Function,
    result: PhantomData<T>,
}

impl<T: Lane + PartialOrd> LaneFunction for Shortcut<T> {
    fn scalar(&self, sources: &[u64; 4]) -> u64 {
        self.general.scalar(sources)
    }

    fn columns(&self, sources: &Sources, result: &mut [Line], lanes: Range<usize>) -> bool {
        self.quick.columns(sources, result, lanes.clone())
            && (!has_nan::<T>(&bytemuck::cast_slice(result)[lanes.clone()])
                || self.general.columns(sources, result, lanes))
    }
}

#[multiversion(targets("x86_64+avx512f+avx512bw+avx512dq+avx512vl", "x86_64+avx2"))]
fn has_nan<T: PartialOrd>(values: &[T]) -> bool {
    // Each comparison looks at two values, and fails only if one is NaN.
    let (front, back) = values.split_at(values.len() / 2);
    front.iter().zip(back).fold(0u64, |found, (a, b)| found | u64::from(!((a < b) | (a >= b))).wrapping_neg())
        != 0
}

/// `T` is the type of both functions' results.
pub fn shortcut<T: Lane + PartialOrd>(quick: Function, general: Function) -> Function {
    Box::new(Shortcut::<T> { quick, general, result: PhantomData })
}

/// A function of 32-bit values, applied to both halves of 64-bit ones.
struct Pairs(Function);

impl LaneFunction for Pairs {
    fn scalar(&self, sources: &[u64; 4]) -> u64 {
        let half =
            |shift: u32| self.0.scalar(&sources.map(|bits| u64::from((bits >> shift) as u32))) << shift;
        half(0) | half(32)
    }

    fn columns(&self, sources: &Sources, result: &mut [Line], lanes: Range<usize>) -> bool {
        let is_uneven =
            |source: &Source| matches!(source, Source::Uniform(bits) if bits.rotate_left(32) != *bits);
        !sources.iter().any(is_uneven) && self.0.columns(sources, result, 2 * lanes.start..2 * lanes.end)
    }
}

pub fn pairs(function: Function) -> Function {
    Box::new(Pairs(function))
}
