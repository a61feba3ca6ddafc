//! The hardware model against recordings of an H100 and, where there is a GPU, against that GPU.

use std::fs::File;
use std::io::Read;
use std::process::Command;

use arbtest::arbtest;
use libtest_mimic::{Arguments, Trial};
use lzma_rust2::XzReader;
use ulpscope::internals::device::doctor::checksums::{self, SLICE_INPUTS, SLICES, Slice};
use ulpscope::internals::device::doctor::compare::{self, Agreement};
use ulpscope::internals::device::gpu::Gpu;
use ulpscope::ptx::hardware::{self, INSTRUCTIONS, Instruction, lanes};

/// Subnormals, the binades on both sides of 1, large values, subnormal reciprocals, subnormal powers
/// of two, and NaNs.
const CHECKED_SLICES: [u32; 8] =
    [0, 0x3f00_0000, 0x3f80_0000, 0x4000_0000, 0x4680_0000, 0x7e80_0000, 0xc300_0000, 0xff80_0000];

fn slices_match(slices: &[Slice]) {
    for first_input in CHECKED_SLICES {
        let slice = &slices[(first_input / SLICE_INPUTS) as usize];
        assert!(slice.matches_model(), "the slice from {first_input:08x} differs");
    }
}

fn checksums_cover_every_input() {
    assert_eq!(checksums::by_instruction().count(), 17);
    for slices in checksums::by_instruction() {
        assert_eq!(slices.len(), SLICES);
        for (index, slice) in (0..).zip(slices) {
            assert_eq!(slice.instruction.name, slices[0].instruction.name);
            assert_eq!(slice.first_input, index * SLICE_INPUTS);
        }
    }
}

fn a_wrong_checksum_is_noticed() {
    let slice = &checksums::by_instruction().next().unwrap()[0];
    assert!(!Slice { checksum: slice.checksum ^ 1, ..*slice }.matches_model());
}

fn a_wrong_result_is_reported() {
    let division = Instruction::named("div.full.f32").unwrap();
    let (two_by_one, one_by_two) = (0x3f80_0000_4000_0000, 0x4000_0000_3f80_0000);
    let mut comparison = Agreement::default();
    comparison.add_results(division, &[two_by_one], &[0x4000_0000]);
    assert!(!comparison.differs());
    comparison.add_results(division, &[one_by_two], &[0x3f00_0001]);
    assert!(comparison.differs());
    let mismatch = comparison.first_mismatch.unwrap();
    assert_eq!(mismatch.input, ["3f800000", "40000000"]);
    assert_eq!((&*mismatch.gpu, &*mismatch.model), ("3f000001", "3f000000"));
}

fn fixture(name: &str) -> File {
    File::open(format!("{}/tests/fixtures/hardware/{name}", env!("CARGO_MANIFEST_DIR"))).unwrap()
}

fn every_narrow_input_matches(instruction: &Instruction) {
    let mut bytes = Vec::new();
    XzReader::new(fixture(&format!("{}_00000000.xz", instruction.name)), false)
        .read_to_end(&mut bytes)
        .unwrap();
    let inputs: Vec<u64> = (0..1 << 16).collect();
    assert_eq!(bytes.len(), 4 * inputs.len());
    let mut recorded = 0u32;
    for (input, (model, &difference)) in
        instruction.evaluate(&inputs).iter().zip(bytes.as_chunks().0).enumerate()
    {
        recorded = recorded.wrapping_add(u32::from_le_bytes(difference));
        assert_eq!(*model, u64::from(recorded), "input {input:04x}");
    }
}

/// The instructions that checksums do not cover, at inputs recorded one by one.
fn recorded_cases_match() {
    let text = std::io::read_to_string(fixture("cases.tsv")).unwrap();
    assert!(text.lines().count() > 100);
    for line in text.lines().skip(1) {
        let fields: Vec<&str> = line.split('\t').collect();
        let [input, output] = [1, 2].map(|column| u64::from_str_radix(fields[column], 16).unwrap());
        assert_eq!(Instruction::named(fields[0]).unwrap().evaluate(&[input]), [output], "{line}");
    }
}

type Forms = (fn(u32) -> u32, fn(&[u32], &mut [u32]));

/// Lanes that share a position, a segment or nothing take different paths, and one stray lane must leave them.
fn lanes_match_single_values() {
    let forms: [Forms; 8] = [
        (hardware::ex2_approx_f32, lanes::ex2_approx_f32),
        (hardware::lg2_approx_f32, lanes::lg2_approx_f32),
        (hardware::rcp_approx_f32, lanes::rcp_approx_f32),
        (hardware::rsqrt_approx_f32, lanes::rsqrt_approx_f32),
        (hardware::sqrt_approx_f32, lanes::sqrt_approx_f32),
        (hardware::sin_approx_f32, lanes::sin_approx_f32),
        (hardware::cos_approx_f32, lanes::cos_approx_f32),
        (hardware::tanh_approx_f32, lanes::tanh_approx_f32),
    ];
    for seed in 0..200 {
        arbtest(|source| {
            let first = *source.choose(&CHECKED_SLICES)? + source.int_in_range(0..=SLICE_INPUTS - 1)?;
            let stride = *source.choose(&[0, 1, 0x9e37_79b1])?;
            let count = source.int_in_range(0..=1500u32)?;
            let mut inputs: Vec<u32> =
                (0..count).map(|lane| first.wrapping_add(lane.wrapping_mul(stride))).collect();
            if let Some(stray) = inputs.get_mut(source.int_in_range(0..=1500)?) {
                *stray = source.arbitrary()?;
            }
            for (single, over_lanes) in forms {
                let mut results = vec![0; inputs.len()];
                over_lanes(&inputs, &mut results);
                assert_eq!(results, inputs.iter().map(|&x| single(x)).collect::<Vec<_>>());
            }
            Ok(())
        })
        .seed(seed << 32 | 64);
    }
}

fn the_gpu_matches() {
    let comparisons = compare::with_gpu(&Gpu::shared().unwrap().unwrap().context, 1).unwrap();
    assert!(comparisons.iter().any(|comparison| comparison.inputs > 0));
    for comparison in comparisons {
        assert!(!comparison.differs(), "{comparison:?}");
    }
}

fn doctor_says_what_it_compared() {
    let run = Command::new(env!("CARGO_BIN_EXE_ulpscope")).args(["doctor", "--json"]).output().unwrap();
    assert!(run.status.success(), "{run:?}");
    let diagnosis: serde_json::Value = serde_json::from_slice(&run.stdout).unwrap();
    assert_eq!(diagnosis["modelled"], hardware::MODELLED);
    let has_gpu = Gpu::shared().unwrap().is_some();
    assert_eq!(diagnosis["gpu"].is_object(), has_gpu);
    assert_eq!(diagnosis["against_gpu"].is_array(), has_gpu);
    assert!(diagnosis["against_recordings"].is_null());
}

fn trial(name: impl Into<String>, test: impl FnOnce() + Send + 'static) -> Trial {
    Trial::test(name, || {
        test();
        Ok(())
    })
}

fn main() {
    let mut trials = vec![
        trial("checksums_cover_every_input", checksums_cover_every_input),
        trial("a_wrong_checksum_is_noticed", a_wrong_checksum_is_noticed),
        trial("a_wrong_result_is_reported", a_wrong_result_is_reported),
        trial("recorded_cases_match", recorded_cases_match),
        trial("lanes_match_single_values", lanes_match_single_values),
        trial("doctor_says_what_it_compared", doctor_says_what_it_compared),
        trial("the_gpu_matches", the_gpu_matches).with_ignored_flag(matches!(Gpu::shared(), Ok(None))),
    ];
    for slices in checksums::by_instruction() {
        trials.push(trial(format!("slices_match::{}", slices[0].instruction.name), || slices_match(slices)));
    }
    for instruction in INSTRUCTIONS.iter().filter(|instruction| instruction.width() == 16) {
        let name = format!("every_narrow_input_matches::{}", instruction.name);
        trials.push(trial(name, || every_narrow_input_matches(instruction)));
    }
    libtest_mimic::run(&Arguments::from_args(), trials).exit();
}
