//! Sums are as accurate as the numerics page says, whatever their form and length.

use half::{bf16, f16};
use itertools::{Itertools, iproduct};
use ndarray::{Array3, ArrayView, IxDyn};
use rlinalg::{
    Array, View,
    driver::{self, CompileOptions},
    generalize,
    library::Library,
    mlir,
    runtime::Executable,
    target::{Isa, Target, cores},
};

fn compile(text: &str, options: &CompileOptions) -> Executable {
    let context = mlir::context();
    let reading = generalize::ReadOptions { for_execution: true, ..Default::default() };
    let module = generalize::read(&context, "test.mlir", text.as_bytes(), &Library::standard(), reading);
    driver::compile(&context, module.unwrap_or_else(|error| panic!("{error}\n{text}")), options).unwrap()
}

/// One generic on tensors.
#[derive(Clone, Copy, Debug)]
struct Nest {
    /// The indices of each operand, such as `i, k; k; i`, with the outputs last.
    maps: &'static str,
    /// The extents of `i`, `j`, `k` and `l`, as far as they occur.
    extents: &'static [usize],
}

impl Nest {
    /// For each dimension of each operand, the loops that are added up in its index.
    fn indices(&self) -> Vec<Vec<Vec<usize>>> {
        let loops = |index: &str| index.chars().filter_map(|name| "ijkl".find(name)).collect_vec();
        let operand = |map: &str| map.split(',').map(loops).filter(|loops| !loops.is_empty()).collect();
        self.maps.split(';').map(operand).collect()
    }

    fn shapes(&self) -> Vec<Vec<usize>> {
        let size = |loops: &Vec<usize>| loops.iter().map(|&each| self.extents[each] - 1).sum::<usize>() + 1;
        self.indices().iter().map(|operand| operand.iter().map(size).collect()).collect()
    }

    /// `body` takes `%x0`, `%x1`, ... to its yield. `;` ends a line, and `!e` is the element type.
    fn module(&self, element: &str, outputs: usize, body: &str, is_dynamic: bool) -> String {
        let size = |size: &usize| if is_dynamic { "?x".into() } else { format!("{size}x") };
        let types = self
            .shapes()
            .iter()
            .map(|shape| format!("tensor<{}!e>", shape.iter().map(size).join("")))
            .collect_vec();
        let (all, inputs) = (0..types.len(), types.len() - outputs);
        let list = |range: std::ops::Range<usize>, name| {
            format!(
                "{} : {}",
                range.clone().map(|n| format!("%{name}{n}")).join(", "),
                types[range].join(", ")
            )
        };
        let loops = &["i", "j", "k", "l"][..self.extents.len()];
        let kept = self.indices().pop().unwrap().concat();
        let kind = |each| if kept.contains(&each) { "\"parallel\"" } else { "\"reduction\"" };
        format!(
            "!e = {element}
            func.func @main({parameters}) -> ({results}) {{
              {names} = linalg.generic {{indexing_maps = [{maps}], iterator_types = [{kinds}]}}
                  ins({ins}) outs({outs}) {{
              ^bb0({arguments}):
                {body}
              }} -> ({results})
              return {returned}
            }}",
            parameters = all.clone().map(|n| format!("%a{n}: {}", types[n])).join(", "),
            results = types[inputs..].join(", "),
            names = (inputs..all.end).map(|n| format!("%r{n}")).join(", "),
            maps = self
                .maps
                .split(';')
                .map(|map| format!("affine_map<({}) -> ({map})>", loops.join(", ")))
                .join(", "),
            kinds = (0..loops.len()).map(kind).join(", "),
            ins = list(0..inputs, "a"),
            outs = list(inputs..all.end, "a"),
            arguments = all.clone().map(|n| format!("%x{n}: !e")).join(", "),
            body = body.replace(';', "\n"),
            returned = list(inputs..all.end, "r"),
        )
    }

    /// Adds up the first operand, or the products of the first two.
    fn sum_of_f32(&self, is_dynamic: bool, options: &CompileOptions) -> Executable {
        let body = match self.indices().len() {
            2 => "%s = arith.addf %x1, %x0 : !e; linalg.yield %s : !e",
            _ => "%p = arith.mulf %x0, %x1 : !e; %s = arith.addf %x2, %p : !e; linalg.yield %s : !e",
        };
        compile(&self.module("f32", 1, body, is_dynamic), options)
    }

    /// Each operand is the start of its slice of `data`.
    fn call<T: rlinalg::Element>(&self, executable: &Executable, data: &[&[T]]) -> Vec<Array> {
        let view = |(operand, shape): (usize, Vec<usize>)| {
            let elements = &data[operand][..shape.iter().product()];
            View::from(ArrayView::from_shape(IxDyn(&shape), elements).unwrap())
        };
        executable.functions()[0]
            .call(&mut self.shapes().into_iter().enumerate().map(view).collect_vec())
            .unwrap()
    }

    /// What [`Self::sum_of_f32`] gives, where no sum is rounded.
    fn exact_sum(&self, data: &[&[f32]]) -> Vec<f32> {
        let (indices, shapes) = (self.indices(), self.shapes());
        let step = |operand: usize, each: usize| {
            let dims = indices[operand].iter().zip(&shapes[operand]);
            dims.fold(0, |step, (loops, size)| step * size + usize::from(loops.contains(&each)))
        };
        let positions = |operand: usize| {
            self.extents.iter().enumerate().fold(vec![0], |starts, (each, &extent)| {
                let step = step(operand, each);
                starts.iter().flat_map(|start| (0..extent).map(move |at| start + at * step)).collect()
            })
        };
        let output = indices.len() - 1;
        let mut sums = data[output][..shapes[output].iter().product()].to_vec();
        let inputs = (0..output).map(positions).collect_vec();
        for (point, place) in positions(output).into_iter().enumerate() {
            sums[place] += inputs.iter().zip(data).map(|(at, data)| data[at[point]]).product::<f32>();
        }
        sums
    }
}

const fn nest(maps: &'static str, extents: &'static [usize]) -> Nest {
    Nest { maps, extents }
}

fn with_threads(threads: usize) -> CompileOptions {
    CompileOptions { threads, ..CompileOptions::default() }
}

#[test]
fn long_sums_of_f32_are_within_1e_5_on_any_number_of_threads() {
    let (tenths, ones, zeros) = (vec![0.1f32; 100_000_000], vec![1.0f32; 1 << 23], vec![0.0f32; 1 << 16]);
    let nests = [
        nest("i; ", &[100_000_000]),
        nest("i, j; i", &[3, 33_000_001]),
        nest("i, j; j", &[20_000_000, 5]),
        nest("i, j; j", &[100_000, 1000]),
        nest("i, j; j", &[10_000, 300]),
        nest("i, j, k; j", &[3000, 7, 3001]),
        nest("i, j, k, l; j, l", &[300, 20, 301, 20]),
        nest("i; i; ", &[8_000_000]),
        nest("i, k; k, j; i, j", &[4, 4, 2_000_000]),
        nest("i, k; k, j; i, j", &[40, 50, 150_000]),
        nest("i + j; j; i", &[500, 100_000]),
    ];
    for (nest, is_dynamic) in iproduct!(nests, [false, true]) {
        let operands = nest.shapes();
        let data: &[&[f32]] =
            if operands.len() == 2 { &[&tenths, &zeros] } else { &[&tenths, &ones, &zeros] };
        let [alone, shared] = [1, 3]
            .map(|threads| nest.call(&nest.sum_of_f32(is_dynamic, &with_threads(threads)), data).remove(0));
        let sums = alone.as_slice::<f32>().unwrap();
        assert_eq!(sums, shared.as_slice::<f32>().unwrap(), "{nest:?}");
        let exact = (nest.extents.iter().product::<usize>() / sums.len()) as f64 * f64::from(0.1f32);
        for &sum in sums {
            assert!(
                (f64::from(sum) / exact - 1.0).abs() < 1e-5,
                "{nest:?}, dynamic {is_dynamic}: {sum} for {exact}"
            );
        }
    }
}

#[test]
fn long_sums_keep_their_accuracy_in_plain_loops_and_in_overlapping_windows() {
    let (tenths, ones, zeros) = (vec![0.1f32; 1 << 21], vec![1.0f32; 1 << 16], vec![0.0f32; 1 << 16]);
    let plain_loops = CompileOptions { plain_loops: true, ..CompileOptions::default() };
    for (nest, options, most_terms) in [
        (nest("i, j; j; i", &[2, 60_000]), &plain_loops, 60_000),
        (nest("i; j; i + j", &[20_000, 15_000]), &with_threads(2), 15_000),
        (nest("i, k; j, k; i + j", &[400, 300, 100]), &with_threads(2), 30_000),
    ] {
        for is_dynamic in [false, true] {
            let sums = nest.call(&nest.sum_of_f32(is_dynamic, options), &[&tenths, &ones, &zeros]).remove(0);
            let greatest = sums.as_slice::<f32>().unwrap().iter().copied().fold(0.0, f32::max);
            let error = f64::from(greatest) / (f64::from(most_terms) * f64::from(0.1f32)) - 1.0;
            assert!(error.abs() < 1e-5, "{nest:?}, dynamic {is_dynamic}: off by {error}");
        }
    }
}

#[test]
fn runs_take_each_term_once() {
    let data = (0..4_000_000u32).map(|n| (n.wrapping_mul(2_654_435_761) >> 29) as f32 - 3.0).collect_vec();
    let data = [&data[..], &data[1..], &data[2..]];
    let nests = [
        nest("i; ", &[1_000_003]),
        nest("i, j; j", &[8_300, 141]),
        nest("i, j, k; j", &[131, 19, 67]),
        nest("i, k; k, j; i, j", &[7, 43, 8_209]),
        nest("i, k; j, k; i, j", &[9, 5, 20_011]),
        nest("i + j, k + l; j, l; i, k", &[3, 3, 21, 2_801]),
        nest("i, k; j, k; i + j", &[150, 140, 61]),
    ];
    for nest in nests {
        let exact = nest.exact_sum(&data);
        for (isa, is_dynamic) in iproduct!([Isa::Sse, Isa::Avx2, Isa::Avx512], [false, true]) {
            let options = CompileOptions { target: Some(Target::generic(isa)), ..with_threads(2) };
            let sums = nest.call(&nest.sum_of_f32(is_dynamic, &options), &data).remove(0);
            assert!(sums.as_slice::<f32>().unwrap() == exact, "{nest:?} for {isa:?}, dynamic {is_dynamic}");
        }
    }
}

#[test]
fn bands_of_unequal_length_have_room_for_their_totals() {
    let text = "
        !x = tensor<?x?x?xf32>
        !w = tensor<?x?x64xf32>
        func.func @main(%x: !x, %w: !w, %init: !w) -> !w {
          %p = linalg.softmax dimension(2) ins(%x : !x) outs(%x : !x) -> !x
          %r = linalg.batch_matmul ins(%p, %w : !x, !w) outs(%init : !w) -> !w
          return %r : !w
        }";
    let target = Target { core: cores::ZEN_3, l2_bytes: 512 << 10, ..Target::generic(Isa::Avx2) };
    let executable = compile(text, &CompileOptions { target: Some(target), ..with_threads(2) });
    // Equal logits make each weight a power of two, so that nothing is rounded.
    for (rows, terms) in [(1, 16_384), (301, 16_384), (301, 64)] {
        let logits = Array3::<f32>::zeros((2, rows, terms));
        let values =
            Array3::from_shape_fn((2, terms, 64), |(_, term, column)| (term % 2 * 2 + column) as f32);
        let init = Array3::<f32>::zeros((2, rows, 64));
        let mut operands = [&logits, &values, &init].map(|array| View::from(array.view().into_dyn()));
        let means = executable.functions()[0].call(&mut operands).unwrap().remove(0);
        let expected = (0..2 * rows * 64).map(|place| (1 + place % 64) as f32).collect_vec();
        assert!(means.as_slice::<f32>().unwrap() == expected, "{rows} rows of {terms} terms");
    }
}

/// Each takes 3,000 terms of `%x0`, which is 3, to a multiple of 9,000 in `%s`. A half stops growing before that.
const STEPS_OF_HALVES: [(&str, f32); 9] = [
    ("%s = arith.addf %x0, %x2 : !e", 1.0),
    ("%s = arith.subf %x2, %x0 : !e", -1.0),
    ("%t = arith.addf %x2, %x0 : !e; %s = arith.addf %t, %x0 : !e", 2.0),
    ("%s = math.fma %x0, %x0, %x2 : !e", 3.0),
    ("%c = arith.cmpf ogt, %x0, %x1 : !e; %t = arith.select %c, %x0, %x1 : !e; %s = arith.addf %x2, %t : !e", 1.0),
    ("%c = arith.cmpf ogt, %x0, %x1 : !e; %t = arith.addf %x2, %x0 : !e; %s = arith.select %c, %t, %x2 : !e", 1.0),
    (
        "%c = arith.cmpf ogt, %x0, %x1 : !e
        %s = scf.if %c -> !e { %t = arith.addf %x2, %x0 : !e; scf.yield %t : !e } else { scf.yield %x2 : !e }",
        1.0,
    ),
    (
        "%a = arith.extf %x2 : !e to f32; %b = arith.extf %x0 : !e to f32; %t = arith.addf %a, %b : f32
        %s = arith.truncf %t : f32 to !e",
        1.0,
    ),
    ("%n = linalg.index 1 : index; %t = tensor.extract %a1[%n] : tensor<3000x!e>; %s = arith.addf %x2, %t : !e", 1.0 / 3.0),
];

fn sums_of_halves<T: rlinalg::Element + Into<f32>>(element: &str, round: fn(f32) -> T) {
    let [threes, ones, zeros] = [3.0, 1.0, 0.0].map(|value| vec![round(value); 1 << 14]);
    let greatest = |sums: &Array| {
        let sums = sums.as_slice::<T>().unwrap().iter().map(|&sum| sum.into());
        sums.max_by(|a: &f32, b| a.abs().total_cmp(&b.abs())).unwrap()
    };
    let data = [&threes[..], &ones, &zeros, &zeros];
    for (step, multiple) in STEPS_OF_HALVES {
        let wanted: f32 = round((9000.0 * multiple).round()).into();
        let alone = format!("{step}; linalg.yield %s : !e");
        let with_maximum = format!("{step}; %m = arith.maximumf %x3, %x0 : !e; linalg.yield %s, %m : !e, !e");
        for (nest, outputs, body) in [
            (nest("i, j; j; i", &[2, 3000]), 1, &alone),
            (nest("j, i; j; i; i", &[2, 3000]), 2, &with_maximum),
            (nest("i, j; j; i; j", &[2, 3000]), 2, &with_maximum),
            (nest("i; j; i + j", &[3000, 3000]), 1, &alone),
        ] {
            let executable = compile(&nest.module(element, outputs, body, false), &CompileOptions::default());
            assert_eq!(greatest(&nest.call(&executable, &data)[0]), wanted, "{element}, {nest:?}: {step}");
        }
    }

    let (nest, step) =
        (nest("i, j; j; i", &[2, 3000]), "%s = arith.addf %x2, %x0 : !e; linalg.yield %s : !e");
    let strict = compile(
        &nest.module(element, 1, step, false),
        &CompileOptions { strict_fp: true, ..CompileOptions::default() },
    );
    let op_by_op = (0..3000).fold(0.0, |sum: f32, _| round(sum + 3.0).into());
    assert_eq!(greatest(&nest.call(&strict, &data)[0]), op_by_op);
}

#[test]
fn sums_of_f16_are_kept_wide_in_every_form() {
    sums_of_halves("f16", f16::from_f32);
}

#[test]
fn sums_of_bf16_are_kept_wide_in_every_form() {
    sums_of_halves("bf16", bf16::from_f32);
}

#[test]
fn a_product_cancels_against_its_rounded_self() {
    // `%x1` holds the rounded products, as a row's maximum would, and `%x2` their negatives.
    let differences = [
        "%d = arith.subf %p, %x1 : !e",
        "%d = arith.subf %x1, %p : !e",
        "%d = arith.addf %x2, %p : !e",
        "%n = arith.negf %x1 : !e; %d = arith.addf %p, %n : !e",
        "%n = arith.negf %x0 : !e; %q = arith.mulf %n, %c : !e; %d = arith.addf %p, %q : !e",
        "%m = arith.maximumf %p, %x2 : !e; %d = arith.subf %p, %m : !e",
    ];
    let logits = (1..=100).map(|n| n as f32 / 7.0).collect_vec();
    let [products, negatives] = [1.3e12, -1.3e12].map(|scale| logits.iter().map(|x| x * scale).collect_vec());
    let data = [&logits[..], &products, &negatives, &[0.0; 100]];
    let options = CompileOptions { target: Some(Target::generic(Isa::Avx2)), ..CompileOptions::default() };
    for difference in differences {
        let power = format!(
            "%c = arith.constant 1.3e12 : !e; %p = arith.mulf %x0, %c : !e; {difference}; %e = math.exp %d : !e"
        );
        for (nest, end, wanted) in [
            (nest("i; i; i; i", &[100]), "linalg.yield %e : !e", 1.0),
            (nest("i; i; i; ", &[100]), "%s = arith.addf %x3, %e : !e; linalg.yield %s : !e", 100.0),
        ] {
            let executable = compile(&nest.module("f32", 1, &format!("{power}; {end}"), false), &options);
            let results = nest.call(&executable, &data).remove(0);
            assert!(
                results.as_slice::<f32>().unwrap().iter().all(|&result| result == wanted),
                "{difference}; {end}"
            );
        }
    }
}
