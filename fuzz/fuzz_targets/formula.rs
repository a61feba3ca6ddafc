//! Fuzzes the formula parser, and the screen against MPFR behind it: `cargo fuzz run formula`.

#![no_main]

use std::sync::Arc;

use ulpscope::internals::format::Format;
use ulpscope::internals::tensor::array::Array;
use ulpscope::internals::tensor::formula::Formula;
use ulpscope::internals::tensor::truth::{Case, Oracle, Settings, Standing};

const VALUES: [f64; 12] =
    [1.0, -2.5, 0.3, 0.0, 7.0, 1.0, -40.0, 1e-30, 1e12, -1e30, f64::NEG_INFINITY, f64::NAN];

/// Bytes past ASCII stand for these, so that the fuzzer needs no seeds.
const PIECES: &str = "x[r,c],w[c],b[c,n],eps->y[r,c]: x[r,c],w[c],b[c,n],eps->y[r,n],i8:z[r]: backward( sum[c]( \
    mean[r,c]( max[c]( min[r]( cumsum[c]( at[c]( index[c] size[c] size[c]=2*size[n]; narrow( detach( code( \
    largest(y) where( exp( log( sqrt( rsqrt( abs( tanh( sigmoid( max( floor( rint( binade( sign( gelu'( sin( \
    erf( fmod( undefined inf eps";

fn spell(bytes: &[u8]) -> String {
    let piece =
        |&byte: &u8| match byte.checked_sub(0x80).and_then(|index| PIECES.split(' ').nth(index.into())) {
            Some(piece) => piece.to_owned(),
            None => char::from(byte).to_string(),
        };
    bytes.iter().map(piece).collect()
}

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    let Some((choices, text)) = data.split_first_chunk::<8>() else { return };
    let Ok(formula) = Formula::parse(&spell(text)) else { return };
    let mut sizes = vec![2; formula.dims.len()];
    formula.complete(&mut sizes);
    if formula.check_sizes(&sizes).is_err() || formula.work(&sizes) > 20_000 {
        return;
    }
    let mut values = choices.iter().cycle().map(|&choice| VALUES[usize::from(choice) % VALUES.len()]);
    let mut draw = |format, shape| Array::from_fn(format, shape, |_| values.next().unwrap_or(0.0));
    let inputs =
        formula.inputs.iter().map(|input| draw(input.format.unwrap_or(Format::F32), input.shape(&sizes)));
    let inputs: Vec<_> = inputs.collect();
    let from: Vec<_> = inputs.iter().map(|input| input.format).collect();
    let to: Vec<_> = formula.outputs.iter().map(|output| output.format.unwrap_or(Format::F32)).collect();
    let oracle = Oracle::new(Arc::new(formula), &from, &to, Settings::of(Format::F32)).unwrap();
    let case = Case { sizes: &sizes, inputs: &inputs };
    let want: Vec<_> = oracle.want(case).into_iter().map(|want| want.array).collect();
    // What the screen asks for, MPFR must pass.
    for (output, standings) in oracle.standings(case, &want).iter().enumerate() {
        for index in (0..standings.len()).filter(|&index| standings[index].0 == Standing::Within) {
            let element = oracle.confirm(case, &want, output, index);
            assert!(!matches!(element.standing, Standing::Broken(_)), "{}: {element:?}", oracle.formula());
        }
    }
});
