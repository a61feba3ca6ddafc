//! Nanoseconds a value for the hardware model's lanes, on one core.

use std::hint::black_box;
use std::time::Instant;

use ulpscope::ptx::hardware::lanes;

const LANES: u32 = 1024;
const CALLS: u32 = 50;
const ATTEMPTS: u32 = 100;

type Operation = fn(&[u32], &mut [u32]);

/// The best time for inputs from 1 to 4 that lie `stride` apart.
fn nanoseconds(operation: Operation, stride: u32) -> f64 {
    let input = |lane: u32| 1f32.to_bits() + (lane.wrapping_mul(stride) & 0xff_ffff);
    let inputs: Vec<u32> = (0..LANES).map(input).collect();
    let mut results = inputs.clone();
    let attempt = |_| {
        let start = Instant::now();
        for _ in 0..CALLS {
            operation(black_box(&inputs), black_box(&mut results));
        }
        start.elapsed().as_secs_f64() * 1e9 / f64::from(CALLS * LANES)
    };
    (0..ATTEMPTS).map(attempt).fold(f64::INFINITY, f64::min)
}

fn main() {
    let operations: [(&str, Operation); 8] = [
        ("ex2.approx.ftz.f32", lanes::ex2_approx_ftz_f32),
        ("ex2.approx.f32", lanes::ex2_approx_f32),
        ("rcp.approx.ftz.f32", lanes::rcp_approx_ftz_f32),
        ("rsqrt.approx.ftz.f32", lanes::rsqrt_approx_ftz_f32),
        ("sqrt.approx.f32", lanes::sqrt_approx_f32),
        ("lg2.approx.ftz.f32", lanes::lg2_approx_ftz_f32),
        ("sin.approx.f32", lanes::sin_approx_f32),
        ("tanh.approx.f32", lanes::tanh_approx_f32),
    ];
    println!("{:22}{:>12}{:>12}{:>12}", "ns a value", "equal", "consecutive", "scattered");
    for (name, operation) in operations {
        let [equal, consecutive, scattered] =
            [0, 1, 0x9e37_79b1].map(|stride| nanoseconds(operation, stride));
        println!("{name:22}{equal:12.2}{consecutive:12.2}{scattered:12.2}");
    }
}
