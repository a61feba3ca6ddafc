//! The requests that a child gets: `load`, and a launch as `run` or `call`.

use anyhow::{Context, Result, bail, ensure};
use itertools::Itertools;
use serde_json::{Value as Json, json};

use super::memory::with_shared;
use crate::device::{Arena, Buffer, Choice, Launch, Param, Role, RunError};
use crate::format::{Format, Value};
use crate::kernel::{External, Server};

/// The details of the `load` request. `sample` is any launch of the kernel.
pub fn load(external: &External, sample: &Launch, choice: Choice) -> String {
    let outputs = || sample.buffers.iter().filter(|buffer| buffer.role != Role::Input).map(|own| own.format);
    match &external.server {
        Server::Launcher(_) => String::new(),
        Server::Command(_) => {
            let describe = |param: &Param| match param {
                Param::Scalar(value) => format!("{}:arg", value.format),
                Param::Pointer { buffer, .. } => sample.buffers[*buffer].format.to_string(),
                _ => "null".to_owned(),
            };
            let (outputs, inputs) = (outputs().join(","), sample.params.iter().map(describe).join(","));
            format!("{choice} {outputs} {inputs} {}", external.entry)
        }
        Server::Python(python) => {
            // Indices into a tensor fit in 32 bits, so they are no reason to change JAX's types.
            let is_wide =
                |format: Format| format.width() == 64 && (format.is_float() || external.is_elementwise);
            let request = json!({
                "operator": external.entry,
                "home": external.entry.split([':', '.']).next(),
                "device": choice.to_string(),
                "arrays": python.arrays,
                "backward": python.is_backward,
                "configuration": python.configuration,
                "wide": sample.buffers.iter().any(|buffer| is_wide(buffer.format)),
            });
            request.to_string()
        }
    }
}

/// Lays a launch out in shared memory, and takes the results back once `ask` has had them computed.
fn exchange(
    buffers: &mut [Buffer],
    ask: impl FnOnce(&[Buffer], &Arena, &str) -> Result<(), RunError>,
) -> Result<(), RunError> {
    let arena = Arena::of(buffers);
    let result = with_shared(arena.size, |shared| {
        arena.pack(buffers, &mut shared.bytes);
        ask(buffers, &arena, &shared.path)?;
        arena.unpack(&shared.bytes, buffers)
    });
    result.context("cannot share memory with another process")?
}

/// An elementwise batch for a command. `ask` is given the details of a `run` request.
pub fn run(launch: &mut Launch, ask: impl FnOnce(&str) -> Result<(), RunError>) -> Result<(), RunError> {
    let Launch { params, buffers, .. } = launch;
    let (own, output) = (buffers.len(), buffers.len() - 1);
    let misalignments =
        buffers.iter_mut().map(|buffer| std::mem::take(&mut buffer.misalignment)).collect_vec();
    // The protocol passes a number as an array of one.
    let buffer_of = |param: &Param| match param {
        Param::Pointer { buffer, .. } => *buffer,
        number => {
            let bytes = number.encode(&|_| 0);
            buffers.push(Buffer { bytes, ..Buffer::new("a number", Format::U8, &[], Role::Scratch) });
            buffers.len() - 1
        }
    };
    let order = [output].into_iter().chain(params.iter().map(buffer_of)).collect_vec();
    let result = exchange(buffers, |buffers, arena, path| {
        let offsets = order.iter().map(|&buffer| arena.start(buffer)).join(" ");
        ask(&format!("{} {offsets} {path}", buffers[output].elements()))
    });
    buffers.truncate(own);
    buffers.iter_mut().zip(misalignments).for_each(|(buffer, was)| buffer.misalignment = was);
    result
}

/// Any launch, for Python or a command. `ask` is given the details of a `call` request.
pub fn call(launch: &mut Launch, ask: impl FnOnce(&str) -> Result<(), RunError>) -> Result<(), RunError> {
    let Launch { params, buffers, .. } = launch;
    exchange(buffers, |buffers, arena, path| {
        ask(&described(params, buffers, ("file", path), |index| arena.start(index))?)
    })
}

/// The details of a `call` whose buffers lie at `offsets` in the GPU memory that `handle` shares.
pub fn call_on_gpu(launch: &Launch, handle: &[u8], offsets: &[u64]) -> Result<String> {
    described(&launch.params, &launch.buffers, ("gpu_memory", &hex(handle)), |index| offsets[index] as usize)
}

fn described(
    params: &[Param],
    buffers: &[Buffer],
    (memory, name): (&str, &str),
    start: impl Fn(usize) -> usize,
) -> Result<String> {
    let argument = |param: &Param| match *param {
        Param::Pointer { buffer, .. } => Ok(json!({ "tensor": buffer })),
        Param::Scalar(value) => Ok(number(value)),
        Param::Null => Ok(Json::Null),
        _ => bail!("a Python operator or a command takes only tensors, numbers and null"),
    };
    let is_passed =
        |index| params.iter().any(|own| matches!(own, Param::Pointer { buffer, .. } if *buffer == index));
    let returned =
        (0..buffers.len()).filter(|&index| buffers[index].role == Role::Output && !is_passed(index));
    let request = json!({
        memory: name,
        "tensors": buffers.iter().enumerate().map(|(index, buffer)| tensor(buffer, start(index))).collect_vec(),
        "params": params.iter().map(argument).collect::<Result<Vec<Json>>>()?,
        "returned": returned.collect_vec(),
    });
    Ok(request.to_string())
}

fn hex(bytes: &[u8]) -> String {
    bytes.iter().map(|byte| format!("{byte:02x}")).collect()
}

/// Floats go as text, since JSON has neither NaN nor infinity.
fn number(value: Value) -> Json {
    match value.format {
        Format::Bool => json!({ "integer": value.bits != 0 }),
        Format::U64 => json!({ "integer": value.bits }),
        Format::I64 => json!({ "integer": value.bits as i64 }),
        format if format.is_float() => json!({ "float": format!("{:e}", value.to_f64()) }),
        _ => json!({ "integer": value.to_f64() as i64 }),
    }
}

/// A buffer that starts past an aligned address is a view with an offset, and one of packed values is bytes.
fn tensor(buffer: &Buffer, start: usize) -> Json {
    let (mut shape, mut strides) = (buffer.shape.clone(), buffer.strides.clone());
    let per_byte = buffer.format.len_in(1).max(1);
    if let (Some(last), Some((_, outer))) = (shape.last_mut(), strides.split_last_mut()) {
        *last = last.div_ceil(per_byte);
        outer.iter_mut().for_each(|stride| *stride /= per_byte);
    }
    json!({
        "name": buffer.name,
        "format": buffer.format.name(),
        "shape": shape,
        "strides": strides,
        "offset": buffer.misalignment / buffer.format.bytes(),
        "start": start - buffer.misalignment,
        "bytes": buffer.misalignment + buffer.format.bytes_for(buffer.span()),
    })
}

/// The bytes of each of a launcher's parameters, in hex. `declared` describes them as `call.cuh` does.
pub fn launcher_call(
    launch: &Launch,
    declared: &[String],
    address_of: &dyn Fn(usize) -> u64,
) -> Result<String> {
    let streams = declared.iter().filter(|kind| *kind == "stream").count();
    let omits_streams = launch.params.len() + streams == declared.len();
    let list = || format!("--args does not fit the launcher's parameters ({})", declared.join(", "));
    ensure!(
        omits_streams || launch.params.len() == declared.len(),
        "{}: it has {} items",
        list(),
        launch.params.len()
    );
    let mut given = launch.params.iter().zip(1..);
    let encode = |kind: &String| {
        let next = (!omits_streams || kind != "stream").then(|| given.next()).flatten();
        let (param, place) = next.unwrap_or((&Param::Null, 0));
        let param = converted(param, kind, &launch.buffers)
            .with_context(|| format!("{}: item {place} cannot be a {kind}", list()))?;
        Ok(hex(&param.encode(address_of)))
    };
    declared.iter().map(encode).collect::<Result<Vec<_>>>().map(|words| words.join(" "))
}

/// What a call in C++ would make of `param`, unless that would change or misread a value.
fn converted(param: &Param, kind: &str, buffers: &[Buffer]) -> Option<Param> {
    let fits = match (param, kind.strip_prefix('*')) {
        (Param::Null, pointee) => pointee.is_some() || kind == "stream",
        (Param::Pointer { buffer, .. }, Some(pointee)) => {
            ["", buffers[*buffer].format.name()].contains(&pointee)
        }
        (Param::Scalar(value), None) if kind != value.format.name() => {
            let format: Format = kind.parse().ok()?;
            let own = Value::nearest(format, value.to_f64());
            let is_exact = own.to_f64() == value.to_f64() || format.is_nan(own.bits);
            return (is_exact && (format.is_float() || !value.format.is_float()))
                .then_some(Param::Scalar(own));
        }
        (Param::Scalar(_), None) => true,
        (Param::Struct(_) | Param::Bytes(_), None) => kind.parse() == Ok(param.size()),
        _ => false,
    };
    fits.then(|| param.clone())
}
