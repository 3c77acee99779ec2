//! What must hold of one program: the evaluator's results, on two calls, in no more memory than it needs.

use super::{
    evaluate::{self, Outcome, points},
    mlir,
    model::{Arguments, Array, Case, Container, Element, Memory, Program, Type},
};
use crate::property::{
    check::compile,
    memory::{self, Amount, Guarded, Usage},
    model::row_major,
};
use itertools::{Itertools, izip};
use rlinalg::{
    array::{self, DType, Element as _, View},
    driver::{CompileOptions, Geometry},
    library::Library,
    runtime::CompiledFunction,
};

pub fn check(case: &Case) -> Result<(), String> {
    let expected = evaluate::run(&case.program).expect("only programs with defined results are drawn");
    let (text, options) = (mlir::module(&case.program), options(case));
    check_path(case, &text, &options, &expected)?;
    if case.settings.also_plain_loops {
        check_path(case, &text, &CompileOptions { plain_loops: true, ..options }, &expected)
            .map_err(|message| format!("with plain loops, {message}"))?;
    }
    Ok(())
}

fn check_path(case: &Case, text: &str, options: &CompileOptions, expected: &Outcome) -> Result<(), String> {
    let executable = compile(text, &Library::standard(), options)
        .map_err(|error| failure("it does not compile", error))?;
    let checked_call = || {
        let guard_end = case.settings.memory != Memory::GuardedAtStart;
        let (outcome, usage) =
            memory::watching_blocks(guard_end, || call(case, &executable.functions()[0], expected))?;
        outcome.and_then(|()| check_usage(&usage, &case.program, expected.peak))
    };
    checked_call()?;
    checked_call().map_err(|message| format!("on a second call, {message}"))
}

/// Shrinking keeps what stands before the first colon, so the error's first words go there.
fn failure(what: &str, error: impl ToString) -> String {
    let error = error.to_string();
    let words = error.split_whitespace().filter(|word| word.chars().all(char::is_alphabetic));
    format!("{what} ({} ...): {error}", words.take(4).join(" "))
}

fn parameters(program: &Program) -> impl Iterator<Item = (&Type, &Array)> {
    program.functions[0].body.arguments.iter().map(|&id| &program.types[id]).zip(&program.inputs)
}

fn result_types(program: &Program) -> impl Iterator<Item = &Type> {
    program.functions[0].body.yields.iter().map(|&id| &program.types[id])
}

fn strides(case: &Case, ty: &Type, shape: &[usize]) -> Vec<isize> {
    if case.settings.arguments == Arguments::SpecializedColumnMajor && ty.container == Container::Tensor {
        return row_major(&shape.iter().copied().rev().collect_vec()).into_iter().rev().collect();
    }
    row_major(shape)
}

fn options(case: &Case) -> CompileOptions {
    let Case { program, settings } = case;
    let geometry = |(ty, Array { shape, .. }): (&Type, &Array)| {
        let geometry = Geometry { shape: shape.clone(), strides: strides(case, ty, shape) };
        (settings.arguments != Arguments::General).then_some(geometry)
    };
    CompileOptions {
        threads: settings.threads,
        strict_fp: settings.strict_fp,
        target: settings.target.clone(),
        entry: Some("main".into()),
        specialize: parameters(program).map(geometry).collect(),
        allocator: (settings.memory != Memory::Runtime).then_some(memory::GUARDING_ALLOCATOR),
        ..CompileOptions::default()
    }
}

pub fn dtype(element: Element) -> DType {
    match element {
        Element::I1 => bool::DTYPE,
        Element::I8 => i8::DTYPE,
        Element::I32 => i32::DTYPE,
        Element::I64 | Element::Index => i64::DTYPE,
        Element::F32 => f32::DTYPE,
        Element::F64 => f64::DTYPE,
    }
}

/// The bytes of an array that has no gaps between these strides.
pub fn encode(array: &Array, element: Element, strides: &[isize]) -> Vec<u8> {
    let size = element.bytes();
    let mut bytes = vec![0; array.elements.len() * size];
    for (point, number) in points(&array.shape).zip(array.elements.iter().flatten().copied()) {
        let bits = match element {
            Element::F32 => (number as f32).to_bits().into(),
            Element::F64 => (number as f64).to_bits(),
            _ => number as u64,
        };
        let position: usize =
            point.iter().zip(strides).map(|(&index, &stride)| index as usize * stride as usize).sum();
        bytes[position * size..][..size].copy_from_slice(&bits.to_le_bytes()[..size]);
    }
    bytes
}

/// A float that is no whole number comes out as undefined. The two zeros are one.
fn decode(bytes: &[u8], element: Element, shape: &[usize]) -> Array {
    let whole = |float: f64| (float.fract() == 0.0).then_some(float as i64);
    let number = |bytes: &[u8]| match element {
        Element::I1 | Element::I8 => Some((bytes[0] as i8).into()),
        Element::I32 => Some(bytemuck::pod_read_unaligned::<i32>(bytes).into()),
        Element::I64 | Element::Index => Some(bytemuck::pod_read_unaligned(bytes)),
        Element::F32 => whole(bytemuck::pod_read_unaligned::<f32>(bytes).into()),
        Element::F64 => whole(bytemuck::pod_read_unaligned(bytes)),
    };
    Array { shape: shape.to_vec(), elements: bytes.chunks(element.bytes()).map(number).collect() }
}

fn call(case: &Case, function: &CompiledFunction, expected: &Outcome) -> Result<(), String> {
    let (mut memories, mut views) = (Vec::new(), Vec::new());
    for (ty, input) in parameters(&case.program) {
        let (strides, is_writable) = (strides(case, ty, &input.shape), ty.container == Container::Memref);
        let guard_end = case.settings.memory != Memory::GuardedAtStart;
        let memory = Guarded::new(&encode(input, ty.element, &strides), guard_end, is_writable);
        // SAFETY: the memory holds every element, and outlives the call.
        views.push(unsafe {
            View::from_raw(dtype(ty.element), memory.data(), &input.shape, &strides, is_writable)
        });
        memories.push(memory);
    }
    let results = function.call(&mut views).map_err(|error| failure("the call fails", error))?;
    for (number, (ty, result, wanted)) in
        izip!(result_types(&case.program), &results, &expected.results).enumerate()
    {
        compare(&format!("result {number}"), &decode(result.bytes(), ty.element, result.shape()), wanted)?;
    }
    for (number, ((ty, _), memory, wanted)) in
        izip!(parameters(&case.program), &memories, &expected.arguments).enumerate()
    {
        let bytes =
            memory.bytes().ok_or_else(|| format!("it writes outside an argument: number {number}"))?;
        if ty.container == Container::Memref {
            compare(&format!("argument {number}"), &decode(bytes, ty.element, &wanted.shape), wanted)?;
        }
    }
    let overlap = |(one, other): (&array::Array, &array::Array)| one.view().may_overlap(&other.view());
    let is_argument = |result: &array::Array| views.iter().any(|view| view.may_overlap(&result.view()));
    if results.iter().tuple_combinations().any(overlap) || results.iter().any(is_argument) {
        return Err("a result shares its memory".into());
    }
    Ok(())
}

pub fn show(array: &Array) -> String {
    format!("{:?} {}", array.shape, mlir::nested(&array.shape, &array.elements, ""))
}

fn compare(what: &str, actual: &Array, wanted: &Array) -> Result<(), String> {
    if actual == wanted {
        return Ok(());
    }
    Err(format!(
        "it differs from the evaluator: {what} is\n  {}\nand should be\n  {}",
        show(actual),
        show(wanted)
    ))
}

/// Each live value may have a copy on its way, and a kernel may have a block of packs and padded temporaries.
fn check_usage(
    Usage { peak, beside_largest, left }: &Usage,
    program: &Program,
    live: Amount,
) -> Result<(), String> {
    const SPARE: Amount = Amount { blocks: 4, bytes: 32 << 10 };
    /// Where sizes are dynamic, packs are as large as the cache that they are cut for.
    const PACK_BYTES: usize = 1 << 20;
    let allowed = 3 * live.bytes + SPARE.bytes;
    if peak.blocks > 2 * live.blocks + SPARE.blocks
        || *beside_largest > allowed
        || peak.bytes > allowed + PACK_BYTES
    {
        return Err(format!("it holds too much memory: {peak:?} at once, where {live:?} is live"));
    }
    let results = result_types(program).filter(|ty| ty.container != Container::Scalar).count();
    if left.blocks > results {
        return Err(format!(
            "it leaves memory allocated: {left:?}, with {results} tensors among its results"
        ));
    }
    Ok(())
}
