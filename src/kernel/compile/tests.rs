use std::fs;

use super::{assembler, database};

fn words(line: &str) -> Vec<String> {
    shlex::split(line).unwrap()
}

#[test]
fn assembler_flags_that_stop_fusing_reach_the_ptx() {
    let ptx = "mul.f32 a,b,b; @p sub.ftz.f32 a,c,a;\n{add.f16x2 a,b,c;}\nL: add.f64 a,b,c;\nmul.rz.f32 a,b,c; add.s32 a,b,c;";
    let apart = "mul.rn.f32 a,b,b; @p sub.rn.ftz.f32 a,c,a;\n{add.rn.f16x2 a,b,c;}\nL: add.rn.f64 a,b,c;\nmul.rz.f32 a,b,c; add.s32 a,b,c;";
    let built = |flags: &str| assembler::apply(ptx.to_owned(), &assembler::take_flags(&mut words(flags)));
    for flags in [
        "-Xptxas --fmad=false",
        "-Xptxas=-v,-fmad=false",
        "--ptxas-options '--fmad false'",
        "-Xptxas -O0",
        "-Xptxas --opt-level -Xptxas 0",
        "-Xptxas=-Ofc=max",
        "-Xptxas -g",
    ] {
        assert_eq!(built(flags), apart, "{flags}");
    }
    for flags in ["-O0 -g", "-Xptxas -O1", "-Xptxas -O0,-O3", "-Xptxas=--fmad=true,-v"] {
        assert_eq!(built(flags), ptx, "{flags}");
    }
}

#[test]
fn a_database_gives_the_flags_of_its_own_file() {
    let folder = tempfile::tempdir().unwrap();
    let root = folder.path().canonicalize().unwrap();
    for file in ["src/op.cu", "other/op.cu", "build/includes.rsp"] {
        fs::create_dir_all(root.join(file).parent().unwrap()).unwrap();
        fs::write(root.join(file), "-I\"my headers\"").unwrap();
    }
    let command = "ccache /cuda/bin/nvcc -DFAST --options-file includes.rsp -use_fast_math -Werror all-warnings \
        -Xcompiler -Wall -MD -MT op.o -MF op.d -x cu -c ../src/op.cu -o op.o";
    let database =
        serde_json::json!([{ "directory": root.join("build"), "file": "../src/op.cu", "command": command }]);
    fs::write(root.join("build/compile_commands.json"), database.to_string()).unwrap();
    let (_, flags) = database::flags_of(&root.join("src/op.cu")).unwrap().unwrap();
    let headers = root.join("build/my headers").display().to_string();
    assert_eq!(flags, ["-DFAST", "-use_fast_math", "-Xcompiler=-Wall", "-I", &headers]);
    assert!(database::flags_of(&root.join("other/op.cu")).unwrap().is_none());
}
