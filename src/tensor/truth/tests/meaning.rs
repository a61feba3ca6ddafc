//! What passes, what fails and what promises nothing, case by case.

use Format::{Bf16, E2m1, E4m3, F16, F32, F64, I8, I32, I64};

use super::support::{Trial, array, row, scalar};
use crate::format::Format;
use crate::judge::Kind;
use crate::judge::contract::{Bounds, Limit};
use crate::tensor::truth::{Operands, Settings};

const INF: f64 = f64::INFINITY;
const NAN: f64 = f64::NAN;

fn on_row(name: &str, format: Format, values: &[f64]) -> Trial {
    Trial::new(name, format, vec![row(format, values)])
}

#[test]
fn masked_logits_are_promised_and_rows_with_no_logit_are_not() {
    for mask in [-INF, -1e30, f32::MIN.into()] {
        let softmax = on_row("softmax", F32, &[mask, 3.0]);
        assert_eq!(softmax.assess(&[&[0.0, 1.0]]).judged, 2);
        assert_eq!(softmax.kinds(&[&[NAN, NAN]]), [Kind::Nan]);
        assert_eq!(softmax.kinds(&[&[1e-30, 1.0]]), [Kind::Ulp]);
    }
    for undefined in [[-INF, -INF], [INF, 0.0]] {
        assert_eq!(on_row("softmax", F32, &undefined).assess(&[&[7.0, NAN]]).unpromised, 2);
    }
    assert_eq!(on_row("log_softmax", F32, &[-INF, 0.0]).kinds(&[&[-1e30, 0.0]]), [Kind::Overflow]);
}

#[test]
fn a_nan_must_show_wherever_it_counts() {
    assert_eq!(on_row("softmax", F32, &[NAN, 0.0]).kinds(&[&[NAN, 1.0]]), [Kind::Nan]);
    assert_eq!(on_row("amax", F32, &[1.0, NAN]).kinds(&[&[1.0]]), [Kind::Nan]);
    assert_eq!(on_row("cumsum", F32, &[1.0, NAN]).kinds(&[&[NAN, NAN]]), [Kind::Nan]);
    let matmul = Trial::new("matmul", F32, vec![row(F32, &[0.0]), row(F32, &[NAN])]);
    assert_eq!(matmul.kinds(&[&[0.0]]), [Kind::Nan]);
}

#[test]
fn a_nan_under_the_causal_mask_may_show_or_not() {
    let column = |values: &[f64]| array(F32, &[1, 2, 1], values);
    for (k, v) in [([1.0, NAN], [5.0, 6.0]), ([1.0, 1.0], [5.0, NAN])] {
        let trial =
            Trial::new("causal_attention", F32, vec![column(&[1.0; 2]), column(&k), column(&v), scalar(1.0)]);
        assert!(trial.kinds(&[&[5.0, NAN]]).is_empty() && trial.kinds(&[&[NAN, NAN]]).is_empty());
        assert_eq!(trial.kinds(&[&[5.0, 5.0]]), [Kind::Nan]);
    }
}

#[test]
fn an_infinity_times_a_difference_may_be_multiplied_out() {
    let times = |text| Trial::new(text, F32, vec![row(F32, &[3.0]), row(F32, &[INF])]).kinds(&[&[NAN]]);
    assert!(times("x[r,c], w[r,c] -> y[r,c]: (x - 1) * w").is_empty());
    assert_eq!(times("x[r,c], w[r,c] -> y[r,c]: x / 2 * w"), [Kind::Nan]);
}

#[test]
fn an_infinite_slack_is_counted_and_still_fails_a_nan() {
    let softmax = on_row("softmax", F32, &[1e10, 1e10]);
    let assessment = softmax.assess(&[&[0.9, 0.1]]);
    assert_eq!((assessment.judged, assessment.vacuous), (0, 2));
    assert_eq!(softmax.kinds(&[&[NAN, INF]]), [Kind::Nan, Kind::Overflow]);
}

#[test]
fn a_step_out_of_range_promises_nothing_but_a_result_out_of_range_is_infinite() {
    assert_eq!(on_row("var", F32, &[1e20, -1e20]).assess(&[&[NAN]]).unpromised, 1);
    assert_eq!(on_row("sum", F32, &[3e38, -3e38]).assess(&[&[NAN]]).unpromised, 1);
    assert_eq!(on_row("l2_normalize", F32, &[INF, 1.0]).assess(&[&[NAN, NAN]]).unpromised, 2);
    assert_eq!(on_row("l2_normalize", F32, &[1e-30]).assess(&[&[INF]]).unpromised, 1);
    assert!(on_row("sum", F16, &[60000.0, 60000.0]).kinds(&[&[INF]]).is_empty());
    assert_eq!(on_row("sum", F16, &[60000.0, 60000.0]).kinds(&[&[65504.0]]), [Kind::Overflow]);
    assert_eq!(on_row("mean", F16, &[60000.0, 60000.0]).kinds(&[&[INF]]), [Kind::Overflow]);
    // In some orders the divisor is exactly zero.
    let shares = on_row("x[r,c] -> y[r,c]: x / sum[c](x)", F32, &[1e9, 1.0, -1e9]);
    assert_eq!(shares.assess(&[&[INF, INF, -INF]]).unpromised, 3);
}

#[test]
fn a_sum_allows_every_order_and_no_lost_term() {
    let sum = on_row("sum", F32, &[16777216.0, 1.0, 1.0, -16777216.0]);
    assert!([0.0, 1.0, 2.0].iter().all(|&got| sum.kinds(&[&[got]]).is_empty()));
    let mut spike = vec![0.0; 100_000];
    spike[7] = 1.0;
    assert_eq!(on_row("sum", F32, &spike).assess(&[&[1.0]]).worst.unwrap().slack as f32, 2f32.powi(-23));
    assert_eq!(on_row("cumsum", F16, &[2048.0, 1.0, 1.0]).assess(&[&[2048.0; 3]]).worst.unwrap().index, 2);
}

#[test]
fn a_verdict_at_the_very_bound_is_mpfrs() {
    let exact =
        |max_ulp| Settings { operands: Operands::Exact, bounds: Bounds::ulp(max_ulp), ..Settings::of(F32) };
    let third = |max_ulp| Trial::with("x[r,c] -> y[r,c]: x / 3", exact(max_ulp), vec![row(F32, &[1.0])], &[]);
    let error = third(4.0).assess(&[&[0.3333334]]).worst.unwrap().measure.ulp;
    assert!(third(error * (1.0 + 1e-7)).kinds(&[&[0.3333334]]).is_empty());
    assert_eq!(third(error * (1.0 - 1e-7)).kinds(&[&[0.3333334]]), [Kind::Ulp]);
}

#[test]
fn every_kind_of_bound_holds() {
    let kinds = |bounds, got| {
        Trial::with("sum", Settings { bounds, ..Settings::of(F32) }, vec![row(F32, &[1e9, 2.0, -1e9])], &[])
            .kinds(&[&[got]])
    };
    let limit = |number| Some(Limit::Constant(number));
    assert_eq!(kinds(Bounds { max_abs: limit(1.0), ..Bounds::ulp(4.0) }, 0.0), [Kind::Ulp]);
    assert_eq!(kinds(Bounds::ulp(4.0), 2000.0), [Kind::Ulp]);
    assert!(kinds(Bounds { or_rel: limit(1000.0), ..Bounds::ulp(4.0) }, 2000.0).is_empty());
}

#[test]
fn the_longest_formula_fits_a_threads_stack() {
    let chain = on_row(&format!("x[r,c] -> y[r,c]: x{}", " + x".repeat(199)), F64, &[1.0]);
    assert_eq!(chain.want()[0].to_f64(0), 200.0);
}

#[test]
fn microscaling_has_exact_scales_and_saturating_codes() {
    let text = "x[rows,cols] -> e2m1:codes[rows,cols], e8m0:scales[rows]: \
        step = max(binade(max[cols](abs(x))) / binade(largest(codes)), 0x1p-127); scales = code(step); codes = code(x / step)";
    let block = on_row(text, F32, &[15.0, 5.0]);
    assert!(block.kinds(&[&[6.0, 2.0], &[2.0]]).is_empty());
    assert_eq!(block.kinds(&[&[6.0, 3.0], &[2.0]]), [Kind::Ulp]);
    assert_eq!(block.assess(&[&[4.0, 1.0], &[4.0]]).broken[&Kind::Ulp].count, 3);
}

#[test]
fn f64_is_judged_to_its_own_precision() {
    let mean = on_row("mean", F64, &[0.1, 0.2, 0.4]);
    assert!(mean.kinds(&[&[(0.1 + 0.2 + 0.4) / 3.0]]).is_empty());
    assert_eq!(mean.kinds(&[&[0.7 / 3.0 + 1e-15]]), [Kind::Ulp]);
}

#[test]
fn narrow_tf32_and_flushing_allow_what_they_name() {
    let product =
        |settings, a: f64, b| Trial::with("matmul", settings, vec![row(F32, &[a]), row(F32, &[b])], &[]);
    let plain = Settings::of(F32);
    assert_eq!(product(plain.clone(), 1.0009, 1.0).kinds(&[&[1.0]]), [Kind::Ulp]);
    assert!(
        product(Settings { operands: Operands::Tf32, ..plain.clone() }, 1.0009, 1.0)
            .kinds(&[&[1.0]])
            .is_empty()
    );
    assert_eq!(product(plain.clone(), 1e-39, 1e9).kinds(&[&[0.0]]), [Kind::Flush]);
    assert!(product(Settings { flush_inputs: true, ..plain }, 1e-39, 1e9).kinds(&[&[0.0]]).is_empty());
    assert_eq!(on_row("sum", F16, &[3e-5]).kinds(&[&[0.0]]), [Kind::Flush]);
    let third = |text| {
        Trial::with(text, Settings::of(Bf16), vec![row(Bf16, &[1.0])], &[F32]).kinds(&[&[0.333984375]])
    };
    assert_eq!(third("x[r,c] -> y[r,c]: x / 3"), [Kind::Ulp]);
    assert!(third("x[r,c] -> y[r,c]: narrow(x / 3)").is_empty());
}

#[test]
fn a_jump_within_the_slack_allows_both_sides_but_inputs_compare_exactly() {
    let above = on_row("x[r,c] -> y[r,c]: where(x > mean[c](x), 1, 0)", F32, &[0.1, 0.2, 0.3]);
    assert!(above.kinds(&[&[0.0, 0.0, 1.0]]).is_empty() && above.kinds(&[&[0.0, 1.0, 1.0]]).is_empty());
    assert_eq!(above.kinds(&[&[1.0, 1.0, 1.0]]), [Kind::Ulp]);
    let argmax = "x[r,c] -> i32:y[r]: min[c](where(x == max[c](x), index[c], size[c]))";
    let argmax = on_row(argmax, F32, &[1.0, 1.0000001, 1.0000001]);
    assert_eq!([0.0, 1.0, 2.0].map(|got| argmax.kinds(&[&[got]]).len()), [1, 0, 1]);
}

#[test]
fn integer_products_are_exact() {
    let big = row(I32, &[40_001.0]);
    let product = Trial::with("matmul", Settings::of(I32), vec![big.clone(), big], &[]);
    assert!(product.kinds(&[&[1_600_080_001.0]]).is_empty());
    assert_eq!(product.kinds(&[&[1_600_080_000.0]]), [Kind::Ulp]);
}

#[test]
fn a_target_out_of_range_promises_nothing() {
    let loss =
        |target| Trial::new("cross_entropy", F32, vec![row(F32, &[0.0, -INF]), array(I64, &[1], &[target])]);
    assert_eq!(loss(-100.0).assess(&[&[0.0]]).unpromised, 1);
    assert_eq!(loss(1.0).kinds(&[&[0.0]]), [Kind::Overflow]);
}

#[test]
fn codes_fail_a_truncation_and_a_wrong_tie_but_follow_a_rounded_scale() {
    let quantize = |codes, values: &[f64]| {
        Trial::with("quantize_rows", Settings::of(F32), vec![row(F32, values)], &[codes])
    };
    let exact = quantize(I8, &[127.0, 2.5, 2.9]);
    assert!(exact.kinds(&[&[127.0, 2.0, 3.0], &[1.0]]).is_empty());
    assert_eq!(exact.kinds(&[&[127.0, 2.0, 2.0], &[1.0]]), [Kind::Ulp]);
    assert_eq!(exact.kinds(&[&[127.0, 3.0, 3.0], &[1.0]]), [Kind::Ulp]);
    assert!(exact.kinds(&[&[127.0, 3.0, 3.0], &[0.99999994]]).is_empty());
    // A third is not exact, so a kernel that multiplies by it may miss the tie.
    assert!(quantize(I8, &[381.0, 7.5]).kinds(&[&[127.0, 3.0], &[3.0]]).is_empty());
    assert_eq!(quantize(E4m3, &[448.0, 19.9]).kinds(&[&[448.0, 18.0], &[1.0]]), [Kind::Ulp]);
    assert_eq!(quantize(E4m3, &[448.0, 19.9]).kinds(&[&[NAN, 20.0], &[1.0]]), [Kind::Nan]);
    assert!(quantize(E2m1, &[6.0, -0.1, 2.6]).kinds(&[&[6.0, 0.0, 3.0], &[1.0]]).is_empty());
    let zeros = quantize(I8, &[0.0]).assess(&[&[5.0], &[0.0]]);
    assert_eq!((zeros.judged, zeros.unpromised), (1, 1));
}
