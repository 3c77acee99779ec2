//! A kernel for all sizes is right on both sides of each limit at which it takes another version.

use itertools::iproduct;
use ndarray::{Array2, Array3, ArrayD, Axis, IxDyn};
use rlinalg::{Language, Library, Module, Op, Options};

const SIZES: [usize; 12] = [0, 1, 2, 3, 4, 5, 8, 9, 16, 17, 24, 25];

const OPS: &str = "
@linalg_structured_op
def softmax(X=TensorDef(T, S.M, S.N), O=TensorDef(T, S.M, S.N, output=True)):
    power = UnaryFn.exp(X[D.m, D.n] - ReduceFn.max_signed[D.n](X[D.m, D.n]))
    O[D.m, D.n] = power / ReduceFn.add[D.n](power)

@linalg_structured_op
def flip(X=TensorDef(T, S.M, S.N), O=TensorDef(T, S.N, S.M, output=True)):
    O[D.n, D.m] = X[D.m, D.n]
";

fn dynamic(name: &str) -> Op {
    let mut library = Library::standard();
    library.define("ops.py", Language::OpDsl, OPS).unwrap();
    library.op(name).unwrap().dynamic(true).options(Options::default().threads(2))
}

/// Small whole numbers, whose sums are exact in any order.
fn numbers(shape: &[usize]) -> ArrayD<f32> {
    let mut state = shape.iter().sum::<usize>();
    ArrayD::from_shape_simple_fn(IxDyn(shape), || {
        state = (state * 37 + 11) % 1009;
        (state % 7) as f32 - 3.0
    })
}

#[test]
fn products_add_to_their_outputs_once() {
    let (matmul, batch_matmul) = (dynamic("matmul"), dynamic("batch_matmul"));
    for (m, k, n) in iproduct!(SIZES, SIZES, SIZES) {
        let (a, b, start) = (numbers(&[3, m, k]), numbers(&[3, k, n]), numbers(&[3, m, n]));
        let product = |(item, i, j)| (0..k).map(|l| a[[item, i, l]] * b[[item, l, j]]).sum::<f32>();
        let expected = Array3::from_shape_fn((3, m, n), product).into_dyn() + &start;

        let mut all = start.clone();
        batch_matmul.call_into([a.view().into(), b.view().into()], [all.view_mut().into()]).unwrap();
        assert_eq!(all, expected, "{m}x{k}x{n}");

        let mut first = start.index_axis(Axis(0), 0).to_owned();
        let inputs = [&a, &b].map(|it| it.index_axis(Axis(0), 0).into());
        matmul.call_into(inputs, [first.view_mut().into()]).unwrap();
        assert_eq!(first, expected.index_axis(Axis(0), 0), "{m}x{k}x{n}");
    }
}

#[test]
fn a_softmax_has_rows_of_any_length() {
    let softmax = dynamic("softmax");
    for (m, n) in iproduct!([1, 16, 17, 300], SIZES.into_iter().chain([128, 129])) {
        let x = numbers(&[m, n]);
        let share = |(i, j)| x[[i, j]].exp() / (0..n).map(|l| x[[i, l]].exp()).sum::<f32>();
        let results = softmax.call([x.view().into()]).unwrap();
        let errors =
            Array2::from_shape_fn((m, n), share).into_dyn() - results[0].as_ndarray::<f32>().unwrap();
        assert!(errors.iter().all(|error| error.abs() < 1e-6), "{m}x{n}");
    }
}

#[test]
fn a_transpose_has_rows_of_any_length() {
    let (flip, sizes) = (dynamic("flip"), SIZES.into_iter().chain([255, 256]));
    for (m, n) in iproduct!(sizes.clone(), sizes) {
        let x = numbers(&[m, n]);
        assert_eq!(flip.call([x.view().into()]).unwrap()[0].as_ndarray::<f32>().unwrap(), x.t(), "{m}x{n}");
    }
}

#[test]
fn only_sizes_that_change_the_plan_get_a_version() {
    let x = numbers(&[5, 5]);
    let plan = |name| dynamic(name).explain([x.view().into(), x.view().into()]).unwrap();
    assert!(plan("matmul").contains("instead, if all sizes but the first are 4:\n  kernel "));
    assert!(!plan("add").contains("version"), "{}", plan("add"));
}

#[test]
fn a_long_function_has_no_versions() {
    let plan = |products: usize| {
        let product = "linalg.matmul ins(%a, %a : !m, !m) outs(%b : !m)\n";
        let text = format!(
            "!m = memref<?x?xf32>\nfunc.func @f(%a: !m, %b: !m) {{ {} return }}",
            product.repeat(products)
        );
        let module = Module::compile(text, &Library::standard(), &Options::default()).unwrap();
        module.kernel("f").unwrap().explain().unwrap()
    };
    assert!(plan(2).contains("instead, if"));
    assert!(!plan(25).contains("instead, if"));
}
