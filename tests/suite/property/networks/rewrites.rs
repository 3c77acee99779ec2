//! Each rewrite of a network is made where it should be, and not where it would be wrong.

use super::{
    Case,
    builder::{Builder, Tensor, Window},
};
use crate::{property::choices::Choices, support::Scratch};
use itertools::{Itertools, iproduct};
use ndarray::ArrayD;
use rlinalg::{Library, Module, Options, View};

const WINOGRAD: &str = "Winograd's 16 products";
const PLAIN: Window = Window { stride: 1, dilation: 1 };

fn explain(module: &str, flags: &[&str]) -> String {
    let arguments = [&["explain", "main.mlir", "--plan-for=avx2"], flags].concat();
    Scratch::new().write("main.mlir", module).rlinalg(&arguments).succeeds()
}

/// Whole numbers from -3 to 3, in no simple pattern.
fn small(shape: &[usize]) -> ArrayD<f64> {
    let mut places = (0..).map(|place: u32| f64::from(place.wrapping_mul(2_654_435_761) >> 16) % 7.0 - 3.0);
    ArrayD::from_shape_simple_fn(shape, || places.next().unwrap())
}

fn call(module: &str, strict_fp: bool, image: &ArrayD<f64>) -> rlinalg::Result<Vec<f32>> {
    let kernel = Module::compile(module, &Library::default(), &Options::default().strict_fp(strict_fp))?
        .kernel("main")?;
    let results = kernel.call([View::from(image.mapv(|it| it as f32).view()).into()])?;
    Ok(results[0].as_slice::<f32>().unwrap().to_vec())
}

/// A 3x3 convolution of a 32-channel image of 9 by 10, and then the same factor for each channel but the first.
fn convolution(change: impl Fn(&mut ArrayD<f64>), first_factor: Option<f64>) -> String {
    let (mut builder, mut weights) = (Builder::default(), small(&[1, 32, 32, 3, 3]));
    change(&mut weights);
    let (image, weights) =
        (builder.argument("f32", small(&[1, 32, 9, 10])), builder.constant("f32", weights));
    let padded = builder.pad(&image, 1, 0.0);
    let mut result = builder.convolve(&padded, &weights, PLAIN, false);
    if let Some(first) = first_factor {
        let factors = builder.constant(
            "f32",
            ArrayD::from_shape_fn(vec![1, 32, 1, 1], |at| if at[1] == 0 { first } else { 2.0 }),
        );
        result = builder.map(&[&result, &factors], "f32", "%y = arith.mulf %x0, %x1 : f32", |x| x[0] * x[1]);
    }
    builder.module(&[result])
}

#[track_caller]
fn assert_same_as_strict(module: &str, image: &ArrayD<f64>) {
    let [actual, expected] = [false, true].map(|strict_fp| call(module, strict_fp, image).unwrap());
    for (a, b) in actual.into_iter().zip(expected) {
        assert!(
            a == b || a.is_nan() && b.is_nan() || b.is_finite() && (a - b).abs() <= 1e-6 * b.abs(),
            "{a} is not {b}"
        );
    }
}

#[test]
fn drawn_networks_meet_every_rewrite() {
    let mut plans = (0..20).map(|seed| {
        let Case { builder, results, .. } = Case::draw(&mut Choices::seeded(seed));
        explain(&builder.module(&results), &[])
    });
    let plans = plans.join("");
    for sign in
        [WINOGRAD, "cf.assert", "tensor.insert_slice", "tensor.concat", "fused in", "once for all calls"]
    {
        assert!(plans.contains(sign), "no plan has `{sign}`");
    }
    assert!(!plans.contains("plain loops"));
}

#[test]
fn unusual_inputs_get_what_the_direct_convolution_gives() {
    let module = convolution(|_| (), None);
    assert!(explain(&module, &[]).contains(WINOGRAD));
    assert!(!explain(&module, &["--strict-fp"]).contains(WINOGRAD));
    let unusual =
        [f64::NAN, f64::INFINITY, f64::NEG_INFINITY, 2f64.powi(126), -(2f64.powi(100)), 2f64.powi(48), 3.0];
    for (value, at) in iproduct!(unusual, [[0, 0, 0, 0], [0, 31, 8, 9], [0, 7, 4, 5]]) {
        let mut image = small(&[1, 32, 9, 10]);
        image[at] = value;
        assert_same_as_strict(&module, &image);
    }
}

/// The last tile of an odd size has stages of its own, and each would compute the products again in its bands.
#[test]
fn the_products_of_a_large_convolution_are_computed_once() {
    for (rows, is_in_bands) in [(160, true), (161, false)] {
        let mut builder = Builder::default();
        let image = builder.argument("f32", ArrayD::zeros(vec![1, 32, rows + 2, 146]));
        let (weights, zeros) = (
            builder.constant("f32", small(&[32, 32, 3, 3])),
            builder.filled("f32", &[1, 32, rows, 144], 0.0),
        );
        let result = builder.named("conv_2d_nchw_fchw", [&image, &weights], &zeros, zeros.values.clone());
        let plan = explain(&builder.module(&[result]), &[]);
        assert_eq!((plan.matches(WINOGRAD).count(), plan.contains("fused in")), (1, is_in_bands), "{plan}");
    }
}

#[test]
fn unusual_weights_and_factors_stay_as_they_are() {
    for value in [f64::NAN, f64::INFINITY, 2f64.powi(126)] {
        let module = convolution(|weights| weights[[0, 3, 2, 1, 1]] = value, None);
        assert!(!explain(&module, &[]).contains(WINOGRAD));
        assert_same_as_strict(&module, &small(&[1, 32, 9, 10]));
        assert_same_as_strict(&convolution(|_| (), Some(value)), &small(&[1, 32, 9, 10]));
    }
}

#[test]
fn padding_and_concatenating_copy_no_temporary() {
    let mut builder = Builder::default();
    let image = builder.argument("f32", small(&[1, 16, 11, 11]));
    let layer = |builder: &mut Builder, input: &Tensor, taps| {
        let weights = builder.constant("f32", small(&[1, 8, input.shape()[1], taps, taps]));
        let padded = builder.pad(input, taps / 2, 0.0);
        builder.convolve(&padded, &weights, PLAIN, false)
    };
    let mut parts = vec![layer(&mut builder, &image, 1)];
    for _ in 0..3 {
        let all = builder.concatenate(&parts, 1);
        let all = builder.map(&[&all], "f32", "%y = math.tanh %x0 : f32", |x| x[0].tanh());
        parts.push(layer(&mut builder, &all, 5));
    }
    let padded_and_added = layer(&mut builder, &parts[3], 5);
    let result = builder
        .map(&[&parts[3], &padded_and_added], "f32", "%y = arith.addf %x0, %x1 : f32", |x| x[0] + x[1]);
    let plan = explain(&builder.module(&[result]), &[]);

    // A kernel that does no more than pad or concatenate sets an edge, and so does not go through all 11 by 11 pixels.
    for kernel in plan.split("kernel ").skip(1).filter(|it| !it.contains("linalg.")) {
        let loops = kernel.lines().find(|line| line.contains("loops:")).unwrap().split_whitespace();
        let steps: usize = loops.filter_map(|each| each.split_once('=')?.1.parse::<usize>().ok()).product();
        assert!(!steps.is_multiple_of(11 * 11), "{kernel}");
    }
    // The lanes run along the channels, though the program has them before the pixels.
    assert!(plan.contains("loops:   p0=11 p1=11 p2=8 r0=5 r1=5 r2=16\n  vector:  p2"), "{plan}");
}

/// The zero points make the factors -255 and 255.
#[test]
fn a_quantized_product_is_narrowed_only_while_it_is_exact() {
    for (terms, is_narrow) in [(33_024, true), (33_026, false)] {
        let mut builder = Builder::default();
        let x = builder.argument("f32", ArrayD::from_elem(vec![1, 2, terms], 255.0));
        let bytes = builder.map(&[&x], "i8", "%y = arith.fptoui %x0 : f32 to i8", |_| -1.0);
        let a = builder.map(&[&bytes], "i32", "%y = arith.extui %x0 : i8 to i32", |_| 255.0);
        let weights =
            builder.constant("i8", ArrayD::from_shape_fn(vec![1, terms, 8], |at| at[2] as f64 - 128.0));
        let body =
            "%w = arith.extsi %x0 : i8 to i32; %z = arith.constant 127 : i32; %y = arith.subi %w, %z : i32";
        let b = builder.map(&[&weights], "i32", body, |x| x[0] - 127.0);
        let sums = builder.batch_matmul(&a, &b, "i64");
        let result = builder.map(&[&sums], "f32", "%y = arith.sitofp %x0 : i64 to f32", |x| x[0]);
        let module = builder.module(std::slice::from_ref(&result));

        let arguments = ["lower", "main.mlir", "--cpu=x86-64-v3", "--emit=asm"];
        let assembly = Scratch::new().write("main.mlir", &module).rlinalg(&arguments).succeeds();
        assert_eq!(assembly.contains("vpmaddwd"), is_narrow);
        assert_eq!(
            call(&module, false, &x.values).unwrap(),
            result.values.iter().map(|&it| it as f32).collect_vec()
        );
    }
}
