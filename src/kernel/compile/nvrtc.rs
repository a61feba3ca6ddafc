//! Calls NVRTC. cudarc's binding cannot load it from a given path, which pip's packages need.

use std::ffi::{CStr, CString, c_char, c_int, c_void};
use std::mem::ManuallyDrop;
use std::path::{Path, PathBuf};
use std::{fs, ptr};

use anyhow::{Context, Result, ensure};
use itertools::Itertools;
use libloading::Library;

use super::options::{flag_name, include_flag};

/// nvcc's flags that NVRTC refuses, and that do not change what device code computes.
const HOST_FLAGS: [&str; 16] = [
    "-O0",
    "-O1",
    "-O2",
    "-O3",
    "-g",
    "-Xcompiler",
    "--compiler-options",
    "-ccbin",
    "--compiler-bindir",
    "--threads",
    "-forward-unknown-to-host-compiler",
    "--expt-relaxed-constexpr",
    "-expt-relaxed-constexpr",
    "--expt-extended-lambda",
    "--extended-lambda",
    "-extended-lambda",
];

/// nvcc's flags whose value, the next word, may itself start with a dash.
const FORWARDING_FLAGS: [&str; 4] = ["-Xcompiler", "--compiler-options", "-Xptxas", "--ptxas-options"];

type Handle = *mut c_void;
type Strings = *const *const c_char;

pub fn version(library: &Path) -> Result<String> {
    let library = load(library)?;
    let (mut major, mut minor): (c_int, c_int) = (0, 0);
    // SAFETY: the signature is that of nvrtc.h, and both pointers are to live integers.
    let status = unsafe {
        library.get::<unsafe extern "C" fn(*mut c_int, *mut c_int) -> c_int>("nvrtcVersion")?(
            &mut major, &mut minor,
        )
    };
    succeeded(status)?;
    Ok(format!("{major}.{minor}"))
}

pub fn compile(library: &Path, headers: &[PathBuf], source: &Path, arguments: &[String]) -> Result<String> {
    let mut options = translate(arguments);
    options.extend(headers.iter().map(|folder| include_flag(folder)));
    let library = load(library)?;
    let program = Program::new(&library, source)?;
    let status = program.compile(&options)?;
    ensure!(status == 0, "NVRTC failed\n{}", program.text("nvrtcGetProgramLog")?.trim_end());
    program.text("nvrtcGetPTX")
}

/// Rewrites nvcc's arguments for NVRTC, which takes a flag and its value as one word.
fn translate(arguments: &[String]) -> Vec<String> {
    let mut options = Vec::new();
    let mut words = arguments.iter().peekable();
    while let Some(flag) = words.next() {
        let forwards = FORWARDING_FLAGS.contains(&flag.as_str());
        let option = match words.next_if(|word| forwards || !word.starts_with('-')) {
            Some(value) if ["-I", "-D", "-U"].contains(&flag.as_str()) => format!("{flag}{value}"),
            Some(value) => format!("{flag}={value}"),
            None => flag.clone(),
        };
        let value = option.split_once('=').map_or("", |(_, value)| value);
        match flag_name(&option) {
            "-gencode" | "--generate-code" => {
                let architecture = value.split(',').find(|part| part.starts_with("arch="));
                options.push(architecture.map_or(option.clone(), |architecture| format!("-{architecture}")));
            }
            "-isystem" => options.push(format!("-I{value}")),
            name if HOST_FLAGS.contains(&name) => {}
            _ => options.push(option),
        }
    }
    options
}

/// Loads NVRTC for the rest of the process: it is slow to load and not made to be unloaded.
fn load(library: &Path) -> Result<ManuallyDrop<Library>> {
    let open = |path: &Path| {
        // SAFETY: these are NVIDIA's libraries, whose initializers have no preconditions.
        let library = unsafe { Library::new(path) };
        library.map(ManuallyDrop::new).with_context(|| format!("cannot load {}", path.display()))
    };
    // NVRTC opens its builtins by name. Outside the loader's path that works only if they are loaded.
    for builtins in files_starting_with(library.parent().unwrap_or(library), "libnvrtc-builtins.so") {
        let _resident = open(&builtins)?;
    }
    open(library)
}

/// The files of a folder whose names start with `prefix`, in order.
pub(super) fn files_starting_with(folder: &Path, prefix: &str) -> Vec<PathBuf> {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    entries
        .filter(|entry| entry.file_name().to_string_lossy().starts_with(prefix))
        .map(|entry| entry.path())
        .sorted()
        .collect()
}

fn succeeded(status: c_int) -> Result<()> {
    ensure!(status == 0, "NVRTC returned error {status}");
    Ok(())
}

struct Program<'a> {
    library: &'a Library,
    handle: Handle,
}

impl<'a> Program<'a> {
    fn new(library: &'a Library, source: &Path) -> Result<Self> {
        type Create =
            unsafe extern "C" fn(*mut Handle, *const c_char, *const c_char, c_int, Strings, Strings) -> c_int;
        let text = CString::new(fs::read(source)?).context("the source is not text")?;
        // NVRTC looks for quoted includes in the folder of the program's name.
        let name = CString::new(source.as_os_str().as_encoded_bytes())?;
        let mut handle = ptr::null_mut();
        // SAFETY: the signature is that of nvrtc.h, the strings outlive the call, and there are no headers.
        succeeded(unsafe {
            let create = library.get::<Create>("nvrtcCreateProgram")?;
            create(&mut handle, text.as_ptr(), name.as_ptr(), 0, ptr::null(), ptr::null())
        })?;
        Ok(Program { library, handle })
    }

    fn compile(&self, options: &[String]) -> Result<c_int> {
        type Compile = unsafe extern "C" fn(Handle, c_int, Strings) -> c_int;
        let options =
            options.iter().map(|option| CString::new(option.as_str())).collect::<Result<Vec<_>, _>>()?;
        let pointers: Vec<_> = options.iter().map(|option| option.as_ptr()).collect();
        let count = c_int::try_from(pointers.len())?;
        // SAFETY: the signature is that of nvrtc.h, the handle is live, and `pointers` holds `count` strings.
        Ok(unsafe {
            self.library.get::<Compile>("nvrtcCompileProgram")?(self.handle, count, pointers.as_ptr())
        })
    }

    /// The text that `getter` copies out. Its companion, named with `Size`, gives the length.
    fn text(&self, getter: &str) -> Result<String> {
        type Size = unsafe extern "C" fn(Handle, *mut usize) -> c_int;
        type Get = unsafe extern "C" fn(Handle, *mut u8) -> c_int;
        let mut size = 0;
        // SAFETY: the signature is that of nvrtc.h, and the handle is live.
        succeeded(unsafe { self.library.get::<Size>(format!("{getter}Size"))?(self.handle, &mut size) })?;
        let mut bytes = vec![0; size];
        // SAFETY: as above, and the buffer has the size that NVRTC asked for.
        succeeded(unsafe { self.library.get::<Get>(getter)?(self.handle, bytes.as_mut_ptr()) })?;
        Ok(CStr::from_bytes_until_nul(&bytes)?.to_string_lossy().into_owned())
    }
}

impl Drop for Program<'_> {
    fn drop(&mut self) {
        type Destroy = unsafe extern "C" fn(*mut Handle) -> c_int;
        // SAFETY: the signature is that of nvrtc.h, and the handle is live and never used again.
        unsafe {
            if let Ok(destroy) = self.library.get::<Destroy>("nvrtcDestroyProgram") {
                destroy(&mut self.handle);
            }
        }
    }
}
