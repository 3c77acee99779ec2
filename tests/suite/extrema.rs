//! A minimum or maximum that skips its test for NaN still gives one wherever plain loops do.

use crate::support::Scratch;
use itertools::iproduct;
use ndarray::Array2;
use rlinalg::{Library, Module, Options, View};

/// Each takes `%a`, `%b` and `%so_far` to `%next`.
const STEPS: [&str; 7] = [
    "%t = arith.addf %a, %b; %next = arith.minimumf %so_far, %t",
    "%t = arith.mulf %a, %b; %next = arith.maximumf %t, %so_far",
    "%t = arith.minimumf %a, %b; %next = arith.addf %so_far, %t",
    "%t = arith.minimumf %a, %b; %next = arith.maximumf %so_far, %t",
    "%p = arith.mulf %a, %b; %q = arith.mulf %p, %a; %t = arith.mulf %q, %b; %next = arith.maximumf %so_far, %t",
    "%p = arith.mulf %a, %a; %q = arith.mulf %b, %b; %t = arith.subf %p, %q; %next = arith.minimumf %so_far, %t",
    "%p = math.exp %a; %t = arith.addf %p, %b; %next = arith.maximumf %so_far, %t",
];

fn product(step: &str) -> String {
    let step = step.replace(';', " : f32\n");
    format!(
        "!t = tensor<32x32xf32>
        func.func @main(%as: !t, %bs: !t, %start: !t) -> !t {{
          
          %0 = linalg.generic {{indexing_maps = [affine_map<(i, j, k) -> (i, k)>, affine_map<(i, j, k) -> (k, j)>,
                                                 affine_map<(i, j, k) -> (i, j)>],
                                iterator_types = [\"parallel\", \"parallel\", \"reduction\"]}}
              ins(%as, %bs : !t, !t) outs(%start : !t) {{
          ^bb0(%a: f32, %b: f32, %so_far: f32):
            {step} : f32
            linalg.yield %next : f32
          }} -> !t
          return %0 : !t
        }}"
    )
}

#[test]
fn each_step_gets_a_kernel_that_ignores_nan() {
    let scratch = Scratch::new();
    for step in STEPS {
        let plan = scratch
            .write("main.mlir", product(step))
            .rlinalg(&["explain", "main.mlir", "--plan-for", "avx2"])
            .succeeds();
        assert!(plan.contains("if the inputs cannot give a NaN"), "{step}: {plan}");
    }
}

#[test]
fn no_nan_is_lost() {
    let sizes = [0.0, 100.0, 1e9, 1e13, 1e20, f32::MAX, f32::INFINITY, f32::NAN];
    let specials = sizes.into_iter().flat_map(|size| [size, -size]);
    for step in STEPS {
        let compile = |strict| {
            Module::compile(product(step), &Library::default(), &Options::default().strict_fp(strict))
        };
        let kernels = [false, true].map(|strict| compile(strict).unwrap().kernel("main").unwrap());
        for (x, y) in iproduct!(specials.clone(), specials.clone()) {
            let [mut a, mut b] = [0, 1].map(|shift| {
                Array2::from_shape_fn((32, 32), |(i, j)| ((i + 3 * j + shift) % 5) as f32 - 2.0)
            });
            (a[(7, 30)], b[(30, 19)]) = (x, y);
            let start = Array2::from_shape_fn((32, 32), |(i, j)| if i == 3 { [x, y][j % 2] } else { -0.5 });
            let [actual, expected] = kernels.each_ref().map(|kernel| {
                let results =
                    kernel.call([&a, &b, &start].map(|array| View::from(array.view()).into())).unwrap();
                results[0].as_slice::<f32>().unwrap().to_vec()
            });
            for (actual, expected) in actual.into_iter().zip(expected) {
                // Sums and products may round otherwise, but a comparison is exact.
                let is_exact = step.split(';').all(|op| op.contains("imumf"));
                let agree = if expected.is_nan() || !is_exact {
                    actual.is_nan() == expected.is_nan()
                } else {
                    actual == expected
                };
                assert!(agree, "{step} gives {actual:e} for {expected:e}, with {x:e} and {y:e}");
            }
        }
    }
}
