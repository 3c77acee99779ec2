//! What frameworks need of an op: batches, outputs of their own, einsums in steps, and names.

use ndarray::{Array2, array};
use rlinalg::{ArgumentType, ArrayType, Einsum, Element, Language, Library, Op, Options, affine::Poly};

const OPS: &str = "
@linalg_structured_op
def spread(X=TensorDef(T, S.N, pad='wrap'), L=TensorDef(I64, S.N), O=TensorDef(T, 3, output=True)):
    O[L[D.i]] += X[D.i + 1] * ReduceFn.add[D.j](X[D.j]) + TypeFn.cast_signed(T, index(D.i))

@linalg_structured_op
def halve(X=TensorDef(T, S.N, pad='edge'), O=TensorDef(T, (S.N + 1) // 2, output=True)):
    O[D.i] = X[2 * D.i] + X[2 * D.i + 1]

@linalg_structured_op
def lagged(X=TensorDef(T, S.N), Y=TensorDef(T, S.M), O=TensorDef(T, S.L, output=True), P=TensorDef(T, S.P, output=True)):
    O[2 * D.i + 1] += X[D.i + 1] * Y[3 * D.i]
    P[D.i] = X[D.i + 1]
";

fn op(name: &str) -> Op {
    let mut library = Library::standard();
    library.define("ops.py", Language::OpDsl, OPS).unwrap();
    library.op(name).unwrap()
}

fn floats(shape: &[usize]) -> ArgumentType {
    ArgumentType::Array(ArrayType { dtype: f32::DTYPE, shape: shape.into() })
}

#[test]
fn a_batch_keeps_its_borders_sums_and_scatters_apart() {
    let (x, labels) = (array![[1, 2], [10, 20]], array![2i64, 0]);
    let batched = op("spread").batched(&[true, false]).unwrap();
    let results = batched.call([x.view().into(), labels.view().into()]).unwrap();
    assert_eq!(results[0].as_slice::<i32>().unwrap(), [4, 0, 6, 301, 0, 600]);
}

#[test]
fn an_op_of_any_rank_is_batched_at_one() {
    let (x, factors) = (array![1, 2, 3], array![10, 100]);
    let batched = op("mul").batched(&[false, true]).unwrap();
    let results = batched.call([x.view().into(), factors.view().into()]).unwrap();
    assert_eq!(results[0].as_slice::<i32>().unwrap(), [10, 20, 30, 100, 200, 300]);
}

#[test]
fn a_batch_that_makes_no_sense_is_refused() {
    assert!(op("mul").batched(&[false, false]).unwrap_err().to_string().contains("an input that is batched"));
    let fault = |shapes: [&[usize]; 2]| {
        op("mul").batched(&[true, true]).unwrap().infer(&shapes.map(floats)).unwrap_err().to_string()
    };
    assert!(fault([&[2, 3], &[3, 3]]).contains("operand 'rhs' of 'mul' lacks the batch's axis"));
    assert!(fault([&[1; 65], &[1; 65]]).contains("limit of 64 loops"));
}

#[test]
fn overwriting_ignores_what_the_outputs_held() {
    let (a, mut out) = (array![[1, 2], [3, 4]], Array2::from_elem((2, 2), 99));
    for (op, expected) in
        [(op("matmul"), [[7, 10], [15, 22]]), (op("matmul").init("C", 1).dynamic(true), [[8, 11], [16, 23]])]
    {
        op.overwrite([a.view().into(), a.view().into()], [out.view_mut().into()]).unwrap();
        assert_eq!(out, ndarray::arr2(&expected));
    }
    let mut wide = Array2::<i64>::zeros((2, 2));
    let fault = op("matmul").overwrite([a.view().into(), a.view().into()], [wide.view_mut().into()]);
    assert!(fault.unwrap_err().to_string().contains("output 'C' of 'matmul' is i64, but must be i32"));
}

#[test]
fn the_formulas_of_one_call_give_the_shapes_of_others() {
    type Shapes = fn(usize) -> Vec<Vec<usize>>;
    let strided = op("conv_1d_nwc_wcf").attribute("strides", 3).attribute("dilations", 2);
    let cases: [(Op, Shapes); 6] = [
        (strided.batched(&[false, true]).unwrap(), |n| vec![vec![n, 5 * n, 2], vec![n + 7, n / 2, 2, n + 1]]),
        (op("dot").gradient(&["B"]).unwrap().batched(&[false, false, true]).unwrap(), |n| {
            vec![vec![n], vec![n], vec![n + 1]]
        }),
        (strided, |n| vec![vec![n, 5 * n, 2], vec![n / 2, 2, n + 1]]),
        (op("halve"), |n| vec![vec![n]]),
        (op("lagged"), |n| vec![vec![n], vec![20]]),
        (op("mul"), |n| vec![vec![], vec![n, 2]]),
    ];
    for (op, shapes) in cases {
        let types = |n| shapes(n).iter().map(|shape| floats(shape)).collect::<Vec<_>>();
        let (_, formulas) = op.infer_formulas(&types(4)).unwrap().remove(0);
        for n in 2..12 {
            let sizes: Vec<Poly> = shapes(n).concat().into_iter().map(|size| (size as i64).into()).collect();
            let size =
                |it: &Option<Poly>| it.as_ref().unwrap().with_params(&sizes).constant().unwrap() as usize;
            let shape: Vec<_> = formulas.iter().map(size).collect();
            assert_eq!(shape, op.infer(&types(n)).unwrap()[0].shape, "{} at {n}", op.name());
        }
    }
}

#[test]
fn the_steps_of_an_einsum_give_its_result() {
    let (a, v) = (array![[1.0f32, 2.0], [3.0, 4.0]], array![1.0f32, 10.0]);
    let types = [floats(&[2, 2]), floats(&[2, 2]), floats(&[2])];
    let steps = Einsum::new("ij,kj,k->i", &Options::default()).steps(&types).unwrap();
    let mut values: Vec<_> = [a.view().into(), a.view().into(), v.view().into()]
        .map(|it: rlinalg::View| it.to_array().unwrap())
        .into();
    for (op, inputs) in steps {
        let results = op.call(inputs.iter().map(|&input| (&values[input]).into())).unwrap();
        values.extend(results);
    }
    assert_eq!((values.len(), values[4].as_slice::<f32>().unwrap()), (5, &[115.0, 261.0][..]));
}

#[test]
fn a_fingerprint_follows_the_definition_and_the_settings() {
    assert_eq!(op("halve").fingerprint(), op("halve").fingerprint());
    let mut other = Library::standard();
    other.define("ops.py", Language::OpDsl, &OPS.replace("'edge'", "'wrap'")).unwrap();
    assert_ne!(op("halve").fingerprint(), other.op("halve").unwrap().fingerprint());
    assert_ne!(op("halve").fingerprint(), op("halve").init("O", 1).fingerprint());
}
