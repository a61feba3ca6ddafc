//! Poison, guards and the check on inputs, against kernels that work on guarded memory as a GPU does.

use super::*;
use crate::format::Format;
use crate::judge::Kind;

/// Gets the whole memory, and where the input and the output start.
struct Fake(fn(&mut [u8], usize, usize));

impl Device for Fake {
    fn launch(&self, launch: &mut Launch) -> Result<(), RunError> {
        let arena = Arena::of(&launch.buffers);
        let mut memory = vec![0; arena.size];
        arena.pack(&launch.buffers, &mut memory);
        self.0(&mut memory, arena.start(0), arena.start(1));
        arena.unpack(&memory, &mut launch.buffers)
    }

    fn name(&self) -> &'static str {
        "host"
    }

    fn hardware(&self) -> String {
        "a fake".into()
    }
}

/// The output is two rows of two bytes, three bytes apart.
fn run(kernel: fn(&mut [u8], usize, usize)) -> Result<Vec<usize>, Kind> {
    let input = Buffer::new("x", Format::U8, &[4], Role::Input);
    let output = Buffer::strided("out", Format::U8, &[2, 2], &[3, 1], Role::Output);
    match (Launch { buffers: vec![input, output], ..Launch::default() }).run(&Fake(kernel)) {
        Ok(unwritten) => Ok(unwritten.iter().map(|element| element.index).collect()),
        Err(RunError::Misbehaved(misbehaviour)) => Err(misbehaviour.kind),
        Err(other) => panic!("{other}"),
    }
}

fn write_all(memory: &mut [u8], output: usize, byte: u8) {
    [0, 1, 3, 4].into_iter().for_each(|place| memory[output + place] = byte);
}

#[test]
fn a_result_that_equals_the_poison_is_written() {
    assert_eq!(run(|memory, _, output| write_all(memory, output, poison(Format::U8) as u8)), Ok(vec![]));
}

#[test]
fn unwritten_elements_are_named() {
    assert_eq!(run(|memory, _, output| memory[output..][..2].fill(0)), Ok(vec![2, 3]));
}

#[test]
fn stores_around_and_between_the_results_are_out_of_bounds() {
    assert_eq!(run(|memory, _, output| memory[output + 5] = 0), Err(Kind::OutOfBounds));
    assert_eq!(run(|memory, input, _| memory[input - 1] = 0), Err(Kind::OutOfBounds));
    assert_eq!(run(|memory, _, output| memory[output..][..5].fill(0)), Err(Kind::OutOfBounds));
}

#[test]
fn a_changed_input_is_a_clobber() {
    assert_eq!(run(|memory, input, _| memory[input + 3] = 1), Err(Kind::Clobber));
}

#[test]
fn the_poison_is_nan_wherever_a_format_has_one() {
    for format in Format::ALL {
        let has_nan = format.is_float() && format.is_nan(format.mask());
        assert_eq!(format.is_nan(poison(format)), has_nan, "{format}");
        assert_ne!(poison(format), buffer::second_poison(format), "{format}");
    }
}
