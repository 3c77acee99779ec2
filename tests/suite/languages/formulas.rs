//! A random formula with nested reductions means what it does on paper, and so does its dump.

use super::dump;
use itertools::iproduct;
use ndarray::{arr1, arr2};
use proptest::{prelude::*, sample::select};
use rlinalg::{Library, dump::Format, library::Language};

const N: usize = 3;
const A: [[i64; N]; N] = [[4, -1, 0], [2, 2, -7], [-3, 5, 1]];
const WRAPPED: [i64; N] = [6, -2, 9];
const LONGER: [i64; 5] = [1, 8, -4, 3, 2];
const DIMS: [&str; 3] = ["D.i", "D.j", "D.k"];

#[derive(Clone, Debug)]
enum Formula {
    Number(i64),
    Size,
    Dim(usize),
    Element(usize, usize),
    /// A sum of another length, over a name that the rest uses too.
    Total(usize),
    Gather(Box<Formula>),
    Operator(&'static str, Box<Formula>, Box<Formula>),
    Divided(&'static str, Box<Formula>, i64),
    Reduce(&'static str, Vec<usize>, Box<Formula>),
}

fn formulas() -> impl Strategy<Value = Formula> {
    let leaf = prop_oneof![
        (-3..9_i64).prop_map(Formula::Number),
        Just(Formula::Size),
        (0..3_usize).prop_map(Formula::Dim),
        (0..3_usize, 0..3_usize).prop_map(|(row, column)| Formula::Element(row, column)),
        (0..3_usize).prop_map(Formula::Total),
    ];
    leaf.prop_recursive(4, 16, 2, |inner| {
        let inner = inner.prop_map(Box::new);
        let dims =
            (Just(vec![0, 1, 2]).prop_shuffle(), 1..3_usize).prop_map(|(dims, count)| dims[..count].to_vec());
        prop_oneof![
            inner.clone().prop_map(Formula::Gather),
            (select(&["+", "-", "*", "^"][..]), inner.clone(), inner.clone())
                .prop_map(|(sign, a, b)| Formula::Operator(sign, a, b)),
            (select(&["//", "%"][..]), inner.clone(), 1..5_i64)
                .prop_map(|(sign, a, b)| Formula::Divided(sign, a, b)),
            (select(&["add", "max", "xor", "argmin", "argmax"][..]), dims, inner)
                .prop_map(|(function, dims, term)| Formula::Reduce(function, dims, term)),
        ]
    })
}

impl Formula {
    fn text(&self) -> String {
        match self {
            Self::Number(value) => format!("({value})"),
            Self::Size => "S.N".into(),
            Self::Dim(dim) => DIMS[*dim].into(),
            Self::Element(row, column) => format!("A[{}, {}]", DIMS[*row], DIMS[*column]),
            Self::Total(dim) => format!("ReduceFn.add[{0}](B[{0}])", DIMS[*dim]),
            Self::Gather(index) => format!("W[{}]", index.text()),
            Self::Operator(sign, a, b) => format!("({} {sign} {})", a.text(), b.text()),
            Self::Divided(sign, a, b) => format!("({} {sign} {b})", a.text()),
            Self::Reduce(function, dims, term) => {
                let dims = itertools::join(dims.iter().map(|&dim| DIMS[dim]), ", ");
                format!("ReduceFn.{function}[{dims}]({})", term.text())
            }
        }
    }

    fn value(&self, at: [usize; 3]) -> i64 {
        match self {
            Self::Number(value) => *value,
            Self::Size => N as i64,
            Self::Dim(dim) => at[*dim] as i64,
            Self::Element(row, column) => A[at[*row]][at[*column]],
            Self::Total(_) => LONGER.iter().sum(),
            Self::Gather(index) => WRAPPED[index.value(at).rem_euclid(N as i64) as usize],
            Self::Operator(sign, a, b) => match (*sign, a.value(at), b.value(at)) {
                ("+", a, b) => a + b,
                ("-", a, b) => a - b,
                ("*", a, b) => a * b,
                (_, a, b) => a ^ b,
            },
            Self::Divided("//", a, b) => a.value(at).div_euclid(*b),
            Self::Divided(_, a, b) => a.value(at).rem_euclid(*b),
            Self::Reduce(function, dims, term) => {
                let terms = (0..N.pow(dims.len() as u32)).map(|position| {
                    let mut at = at;
                    (0..)
                        .zip(dims.iter().rev())
                        .for_each(|(place, &dim)| at[dim] = position / N.pow(place) % N);
                    term.value(at)
                });
                match *function {
                    "add" => terms.sum(),
                    "max" => terms.max().unwrap(),
                    "xor" => terms.fold(0, |a, b| a ^ b),
                    "argmin" => terms.zip(0..).min().unwrap().1,
                    _ => terms.map(|term| -term).zip(0..).min().unwrap().1,
                }
            }
        }
    }
}

fn run(definition: &str) -> Vec<i64> {
    let mut library = Library::standard();
    library.define("ops", Language::OpDsl, definition).unwrap_or_else(|error| panic!("{error}"));
    let (a, wrapped, longer) = (arr2(&A), arr1(&WRAPPED), arr1(&LONGER));
    let results =
        library.op("f").unwrap().call([a.view().into(), wrapped.view().into(), longer.view().into()]);
    results.unwrap_or_else(|error| panic!("{error}\n{definition}"))[0].as_slice().unwrap().to_vec()
}

proptest! {
    #![proptest_config(ProptestConfig::with_cases(32))]

    #[test]
    fn a_reduction_binds_its_dimensions(formula in formulas()) {
        let definition = format!("
@linalg_structured_op
def f(A=TensorDef(T, S.N, S.N), W=TensorDef(T, S.N, pad='wrap'), B=TensorDef(T, S.M), O=TensorDef(T, S.N, output=True)):
    O[D.i] += cast(T, {}) * (A[D.j, D.k] + W[D.i] + B[0])
", formula.text());
        let term = |i, (j, k): (usize, usize)| formula.value([i, j, k]) * (A[j][k] + WRAPPED[i] + LONGER[0]);
        let expected: Vec<i64> = (0..N).map(|i| iproduct!(0..N, 0..N).map(|rest| term(i, rest)).sum()).collect();
        prop_assert_eq!(run(&definition), &expected[..], "{}", definition);
        let dumped = dump(&definition, Language::OpDsl, Format::OpDsl).unwrap();
        prop_assert_eq!(run(&dumped), expected, "{}", dumped);
    }
}
