//! Products of bytes are exact for either sign and any zero points, whichever instructions this machine has.

use itertools::iproduct;
use ndarray::{Array1, Array2, ArrayD, IxDyn};
use rlinalg::{Language, Library, Op, Options};

/// Rows, terms and columns. Some leave one to three terms after the last whole word.
const SHAPES: [[usize; 3]; 7] =
    [[20, 64, 33], [33, 19, 9], [9, 70, 70], [70, 33, 1], [1, 32, 70], [0, 16, 9], [9, 3, 9]];

#[derive(Clone, Copy, Debug)]
struct Factor {
    is_signed: bool,
    has_zero_points: bool,
}

impl Factor {
    fn all() -> impl Iterator<Item = Self> + Clone {
        iproduct!([false, true], [false, true])
            .map(|(is_signed, has_zero_points)| Self { is_signed, has_zero_points })
    }

    /// The declaration of its zero points, and its expression. It has a zero point for each step of `dim`.
    fn text(self, byte: &str, dim: char) -> (String, String) {
        let cast = if self.is_signed { "cast_signed" } else { "cast_unsigned" };
        let (widened, size) = (format!("TypeFn.{cast}(I32, {byte})"), dim.to_ascii_uppercase());
        match self.has_zero_points {
            true => (format!("Z{dim}=TensorDef(I32, S.{size}),"), format!("({widened} - Z{dim}[D.{dim}])")),
            false => (String::new(), widened),
        }
    }

    fn value(self, byte: i8, zero_point: i32) -> i32 {
        let widened = if self.is_signed { i32::from(byte) } else { i32::from(byte as u8) };
        widened.wrapping_sub(if self.has_zero_points { zero_point } else { 0 })
    }
}

/// The ends of both kinds of byte come often, since sums of their products overflow 16 bits.
fn bytes(shape: &[usize]) -> ArrayD<i8> {
    let mut state = shape.iter().sum::<usize>();
    ArrayD::from_shape_simple_fn(IxDyn(shape), || {
        state = (state * 37 + 11) % 1009;
        [state as i8, i8::MIN, i8::MAX, -1][state / 7 % 4]
    })
}

fn product(left: Factor, right: Factor, is_window: bool) -> Op {
    let (shape, byte) =
        if is_window { ("S.M + S.K - 1", "A[D.m + D.k]") } else { ("S.M, S.K", "A[D.m, D.k]") };
    let ((for_rows, a), (for_columns, b)) = (left.text(byte, 'm'), right.text("B[D.k, D.n]", 'n'));
    let text = format!(
        "@linalg_structured_op
def product(A=TensorDef(I8, {shape}), B=TensorDef(I8, S.K, S.N), {for_rows} {for_columns}
            C=TensorDef(I32, S.M, S.N, output=True)):
    C[D.m, D.n] += {a} * {b}
"
    );
    let mut library = Library::standard();
    library.define("ops.py", Language::OpDsl, &text).unwrap();
    library.op("product").unwrap().options(Options::default().threads(2))
}

fn check(op: &Op, [left, right]: [Factor; 2], is_window: bool, [m, k, n]: [usize; 3]) {
    let (a, b) = (if is_window { bytes(&[m + k - 1]) } else { bytes(&[m, k]) }, bytes(&[k, n]));
    // Some are so large that the sum wraps.
    let [for_rows, for_columns] =
        [m, n].map(|count| Array1::from_shape_fn(count, |at| [3, -128, 200, i32::MAX - 5][at % 4]));
    let start = Array2::from_shape_fn((m, n), |(i, j)| (i * 3 + j) as i32);
    let expected = Array2::from_shape_fn((m, n), |(i, j)| {
        let byte = |l: usize| if is_window { a[[i + l]] } else { a[[i, l]] };
        let term = |l| left.value(byte(l), for_rows[i]).wrapping_mul(right.value(b[[l, j]], for_columns[j]));
        (0..k).map(term).fold(start[[i, j]], i32::wrapping_add)
    });

    let mut inputs = vec![a.view().into(), b.view().into()];
    inputs.extend(left.has_zero_points.then(|| for_rows.view().into()));
    inputs.extend(right.has_zero_points.then(|| for_columns.view().into()));
    let mut result = start.clone();
    op.call_into(inputs, [result.view_mut().into()]).unwrap();
    assert_eq!(result, expected, "{left:?} by {right:?}, {m}x{k}x{n}");
}

#[test]
fn matrices_of_either_sign_with_and_without_zero_points() {
    for (left, right) in iproduct!(Factor::all(), Factor::all()) {
        let op = product(left, right, false);
        SHAPES.into_iter().for_each(|shape| check(&op, [left, right], false, shape));
    }
}

#[test]
fn windows_and_dynamic_sizes() {
    for (factor, is_window) in iproduct!(Factor::all().step_by(3), [false, true]) {
        let op = product(factor, factor, is_window).dynamic(true);
        let shapes = SHAPES.into_iter().chain([[40, 150, 20]]);
        shapes.for_each(|shape| check(&op, [factor; 2], is_window, shape));
    }
}
