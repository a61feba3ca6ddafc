//! Signatures, presets, entry names, templates and sources.

use std::fs;

use libtest_mimic::Trial;
use ulpscope::internals::kernel::compile::{Options, compilers};
use ulpscope::internals::kernel::{Image, StoredPath, manifest};

use crate::{Project, fixtures, run, trials};

pub fn trials() -> Vec<Trial> {
    let anywhere = trials![true;
        every_signature_runs,
        a_wrong_signature_is_refused_with_advice,
        items_can_name_their_arguments,
        an_ambiguous_name_lists_the_entries,
        a_cubin_has_the_parameters_of_its_ptx,
        a_damaged_cubin_is_refused,
        a_deviation_applies_only_to_the_kernels_it_names,
        mistakes_are_told_with_their_lines,
    ];
    anywhere.chain(trials![compilers().next().is_some(); a_changed_header_is_compiled_again]).collect()
}

fn every_signature_runs() {
    let kernels = run(&fixtures(), "check signatures.toml --quick --json", 0).kernels();
    assert_eq!(kernels.len(), 17);
    assert!(kernels.iter().all(|kernel| kernel["unjudged"] == 0 && kernel["inputs"].as_u64() >= Some(2)));
}

fn a_wrong_signature_is_refused_with_advice() {
    let line = "eval signatures.ptx --function sqrt --dtype f32 --entry usqrt_f32 4";
    run(&fixtures(), line, 2).says("3 items for 5 parameters").says("candle");
    run(&fixtures(), &format!("{line} --args u32:n,u64:1,null,in,out"), 2).says("item 1 has 4 bytes, not 8");
    run(&fixtures(), &format!("{line} --args candle"), 0).says("got 2 ");
}

fn items_can_name_their_arguments() {
    let line = "eval signatures.ptx --function pow --dtype f32 --entry upow_f32 2 3 --args u64:n,u64:1,null";
    run(&fixtures(), &format!("{line},f32:arg,in=x,out"), 0).says("got 8 ");
    run(&fixtures(), &format!("{line},f32:arg,in,out"), 1).says("got 9 ");
    run(&fixtures(), &format!("{line},f32:arg=x,in=x,out"), 2).says("x is passed twice");
    run(&fixtures(), &format!("{line},f32:arg=z,in,out"), 2).says("no item passes y");
}

fn an_ambiguous_name_lists_the_entries() {
    let line = "eval signatures.ptx --function x --dtype bool --out-dtype f32 true --entry";
    run(&fixtures(), &format!("{line} cast"), 2).says("fits several").says("cast<bool, float>");
    let whole = "'void library::cast<bool, float>(bool const*, float*, unsigned int)'";
    run(&fixtures(), &format!("{line} {whole}"), 0).says("got 1 ");
}

fn a_cubin_has_the_parameters_of_its_ptx() {
    let sizes = |file: &str| {
        let image = Image::read(&fixtures().join(file), &Options::default()).unwrap();
        let mut entries: Vec<(String, Vec<usize>)> = (image.entries().iter())
            .map(|entry| (entry.name.clone(), entry.params.iter().map(|param| param.size).collect()))
            .collect();
        entries.sort();
        entries
    };
    assert_eq!(sizes("signatures.cubin"), sizes("signatures.ptx"));
    let line =
        "check signatures.cubin --entry in_place --args inout,u32:n --function sqrt --dtype f32 --device cpu";
    run(&fixtures(), line, 2).says("needs a GPU");
}

fn a_damaged_cubin_is_refused() {
    let whole = fs::read(fixtures().join("unruly.cubin")).unwrap();
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("cut.cubin");
    for len in (0..whole.len()).step_by(97) {
        fs::write(&path, &whole[..len]).unwrap();
        assert!(Image::read(&path, &Options::default()).is_err(), "{len} bytes");
    }
}

fn a_deviation_applies_only_to_the_kernels_it_names() {
    let text = r#"
        python = "np.{op}"
        dtype = ["f32", "f64"]
        function = { square = "x*x", exp = "exp" }
        known = [{ kernel = "np.exp.f64", kind = "nan", reason = "an example" }]
    "#;
    let declared = manifest::parse(text, &StoredPath::Disk("test.toml".into())).unwrap();
    let found: Vec<_> = declared.iter().map(|kernel| (kernel.name(), kernel.spec.known.len())).collect();
    let expected = [("np.square.f32", 0), ("np.square.f64", 0), ("np.exp.f32", 0), ("np.exp.f64", 1)];
    assert_eq!(found, expected.map(|(name, count)| (name.to_owned(), count)));
    assert_eq!(declared[0].spec.function.as_deref(), Some("x*x"));
}

fn mistakes_are_told_with_their_lines() {
    let mistakes = [
        (
            "known = [{ kernel = 'other', kind = 'nan', reason = 'r' }]",
            "test.toml:4: no kernel has this name",
        ),
        ("arrays = 'pandas'", "test.toml:4: arrays"),
        ("args = 'in,u32:n'", "test.toml:4: args"),
        ("source = 'exp.ptx'", "only one of"),
        ("timeout = nan", "timeout must be"),
    ];
    for (mistake, message) in mistakes {
        let text = format!("python = 'np.exp'\nfunction = 'exp'\ndtype = 'f32'\n{mistake}");
        let loaded =
            manifest::parse(&text, &StoredPath::Disk("test.toml".into())).and_then(|all| all[0].load());
        let error = format!("{:#}", loaded.err().unwrap());
        assert!(error.contains(message), "{error}");
    }
}

fn a_changed_header_is_compiled_again() {
    let project = Project::with(&[]);
    let body = "{ if (threadIdx.x < n) out[threadIdx.x] = FACTOR * OTHER * in[threadIdx.x]; }";
    let source =
        format!("#include <factor.h>\n__global__ void scale(float *in, float *out, unsigned n) {body}");
    project.write("scale.cu", &source);
    let line =
        "eval scale.cu --include . --define OTHER=2 --flags '-O3 -std=c++17' --function 6*x --dtype f32 1";
    project.write("factor.h", "#define FACTOR 3");
    project.run(line, 0).says("got 6 ");
    project.write("factor.h", "#define FACTOR 5");
    project.run(line, 1).says("got 10 ");
}
