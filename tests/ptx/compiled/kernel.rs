//! A compiled kernel with its launch, which either device can run.

use std::io::Read;
use std::sync::LazyLock;

use anyhow::Result;
use cudarc::driver::sys::CUfunction_attribute::CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES;
use cudarc::driver::{LaunchConfig, PushKernelArg};
use rand_xoshiro::SplitMix64;
use rand_xoshiro::rand_core::{RngCore, SeedableRng};
use serde::Deserialize;
use ulpscope::Format;
use ulpscope::internals::device::gpu::Gpu;
use ulpscope::ptx::{Contents, Fusing, GridLaunch, Module, Program, Region, Trap, Usage, Variables};

#[derive(Clone, Deserialize)]
pub struct Kernel {
    pub name: String,
    pub entry: String,
    pub ptx: String,
    grid: [u32; 3],
    block: [u32; 3],
    shared_bytes: u32,
    arguments: Vec<Argument>,
}

#[derive(Clone, Deserialize)]
#[serde(untagged)]
enum Argument {
    Integer(i32),
    Array(Array),
}

#[derive(Clone, Deserialize)]
struct Array {
    #[serde(with = "UsageName")]
    usage: Usage,
    format: Format,
    count: usize,
    /// The end of the range of its integers.
    below: Option<u64>,
}

#[derive(Deserialize)]
#[serde(remote = "Usage", rename_all = "lowercase")]
enum UsageName {
    Input,
    Output,
    InOut,
    Scratch,
}

/// The position of each array among the arguments, with its usage and contents.
type Arrays = Vec<(usize, Usage, Vec<u8>)>;

pub static KERNELS: LazyLock<Vec<Kernel>> = LazyLock::new(|| {
    let (compressed, mut text) =
        (include_bytes!("../../fixtures/ptx/compiled/kernels.json.xz"), String::new());
    lzma_rust2::XzReader::new(&compressed[..], false).read_to_string(&mut text).unwrap();
    serde_json::from_str(&text).unwrap()
});

impl Array {
    /// Floats have sizes from 1/8 to 2.
    fn bytes(&self, seed: usize) -> Vec<u8> {
        let (format, mut random) = (self.format, SplitMix64::seed_from_u64(seed as u64));
        let mut bytes = vec![0; format.bytes_for(self.count)];
        for index in (0..self.count).filter(|_| matches!(self.usage, Usage::Input | Usage::InOut)) {
            let (bits, binade) = (random.next_u64(), 1 << (format.precision() - 1));
            let value = match self.below {
                Some(end) => bits % end,
                None if format.is_float() => {
                    format.nearest(0.125) + bits % (4 * binade) + (bits >> 63) * format.sign_bit()
                }
                None => bits & format.mask(),
            };
            format.store(&mut bytes, index, value);
        }
        bytes
    }
}

impl Kernel {
    /// Each array with its first contents.
    pub fn arrays(&self) -> Arrays {
        let array = |(position, argument): (usize, &Argument)| match argument {
            Argument::Array(array) => Some((position, array.usage, array.bytes(position))),
            Argument::Integer(_) => None,
        };
        self.arguments.iter().enumerate().filter_map(array).collect()
    }

    /// Whether its threads loop until a lock or a barrier in memory lets them go on, which a race may prevent.
    pub fn may_hang(&self) -> bool {
        self.ptx.contains(".cas.") || self.ptx.contains("mbarrier.")
    }

    pub fn compile(&self, fusing: Fusing) -> Program {
        let program =
            Module::parse(&self.ptx).and_then(|module| Program::compile(&module, &self.entry, fusing));
        program.unwrap_or_else(|error| panic!("{}: {error}", self.name))
    }

    /// The bytes of all results, if the launch has no finding.
    pub fn on_cpu(&self, program: &Program, is_tracked: bool) -> Result<Vec<u8>, Trap> {
        let mut arrays = self.arrays();
        self.launch(program, &mut arrays, is_tracked)?;
        Ok(results(arrays))
    }

    pub fn launch(&self, program: &Program, arrays: &mut Arrays, is_tracked: bool) -> Result<(), Trap> {
        let address = |position: usize| (16 + position as u64) << 40;
        let params =
            Vec::from_iter(self.arguments.iter().enumerate().map(|(position, argument)| match argument {
                Argument::Integer(value) => value.to_le_bytes().to_vec(),
                Argument::Array(_) => address(position).to_le_bytes().to_vec(),
            }));
        let mut regions = Vec::from_iter(arrays.iter_mut().map(|(position, usage, bytes)| Region {
            name: "an array",
            address: address(*position),
            usage: *usage,
            contents: Contents::Dense(bytes),
            unwritten: None,
        }));
        let &Kernel { grid, block, shared_bytes, .. } = self;
        let launch = GridLaunch {
            grid,
            block,
            shared_bytes,
            params: &params,
            fuel: 1 << 20,
            only_blocks: None,
            is_tracked,
        };
        program.run(&launch, &mut regions, &mut Variables::default(), None)
    }

    pub fn on_gpu(&self, gpu: &Gpu) -> Result<Vec<u8>> {
        let function = gpu.context.load_module(self.ptx.as_str().into())?.load_function(&self.entry)?;
        function.set_attribute(CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, self.shared_bytes as i32)?;
        let (stream, mut arrays) = (gpu.context.default_stream(), self.arrays());
        // A buffer cannot be empty.
        let buffers = arrays.iter().map(|(_, _, bytes)| stream.clone_htod(&[bytes, &[0][..]].concat()));
        let mut buffers = buffers.collect::<Result<Vec<_>, _>>()?;
        let (mut launch, mut unused) = (stream.launch_builder(&function), buffers.iter_mut());
        for argument in &self.arguments {
            match argument {
                Argument::Integer(value) => launch.arg(value),
                Argument::Array(_) => launch.arg(unused.next().unwrap()),
            };
        }
        let (grid_dim, block_dim) = (self.grid.into(), self.block.into());
        // SAFETY: these are the kernel's own parameters, and the executor finds that it stays within them.
        unsafe { launch.launch(LaunchConfig { grid_dim, block_dim, shared_mem_bytes: self.shared_bytes }) }?;
        // compute-sanitizer reports only here, and only while the module is loaded.
        gpu.context.synchronize()?;
        for ((_, _, bytes), buffer) in arrays.iter_mut().zip(&buffers) {
            *bytes = stream.clone_dtoh(buffer)?[..bytes.len()].to_vec();
        }
        Ok(results(arrays))
    }
}

fn results(arrays: Arrays) -> Vec<u8> {
    let is_result = |usage: Usage| matches!(usage, Usage::Output | Usage::InOut);
    arrays.into_iter().filter(|array| is_result(array.1)).flat_map(|array| array.2).collect()
}
