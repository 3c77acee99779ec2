//! The vector forms of the transcendental functions, against the C library.

use itertools::{Itertools, iproduct, izip};
use rlinalg::{Library, Module, Options, View};
use std::f64::consts::{FRAC_PI_2, PI};

#[derive(Clone, Copy, PartialEq, strum::Display)]
#[strum(serialize_all = "lowercase")]
enum Float {
    F32,
    F64,
}

const FLOATS: [Float; 2] = [Float::F32, Float::F64];
const VECTOR_FUNCTIONS: [&str; 18] = [
    "exp", "exp2", "expm1", "sinh", "cosh", "tanh", "log", "log2", "log10", "log1p", "erf", "erfc", "sin",
    "cos", "tan", "asin", "acos", "atan",
];

impl Float {
    fn round(self, value: f64) -> f64 {
        if self == Self::F32 { (value as f32).into() } else { value }
    }

    /// The floats next to `value`, below and above.
    fn neighbours(self, value: f64) -> [f64; 2] {
        match self {
            Self::F32 => [(value as f32).next_down(), (value as f32).next_up()].map(f64::from),
            Self::F64 => [value.next_down(), value.next_up()],
        }
    }

    /// The edges of the type's range, and of each function's, with both signs.
    fn edges(self) -> Vec<f64> {
        let [least, normal, most] = match self {
            Self::F32 => [f32::from_bits(1), f32::MIN_POSITIVE, f32::MAX].map(f64::from),
            Self::F64 => [f64::from_bits(1), f64::MIN_POSITIVE, f64::MAX],
        };
        let extremes = [least, normal, most].into_iter().flat_map(|value| [value, value.ln(), value.log2()]);
        let plain = [
            0.0,
            0.5,
            1.0,
            2.0,
            3.0,
            4.0,
            6.0,
            10.0,
            20.0,
            524288.0,
            8388609.0,
            35184372088832.0,
            f64::INFINITY,
            f64::NAN,
        ];
        let around = |value| self.neighbours(value).into_iter().chain([self.round(value)]);
        extremes.chain(plain).flat_map(around).flat_map(|value| [value, -value]).collect()
    }

    /// The edges, a stride through all bit patterns, and a finer one where the functions vary.
    fn samples(self) -> Vec<f64> {
        let patterns = (0..40_000u64).map(|index| index.wrapping_mul(0x9e37_79b9_7f4a_7c15));
        let anywhere = patterns.map(|bits| match self {
            Self::F32 => f32::from_bits((bits >> 32) as u32).into(),
            Self::F64 => f64::from_bits(bits),
        });
        let fine = iproduct!([1.0, 7.0, 110.0, 750.0], -5003..=5003)
            .map(|(end, step)| self.round(end * f64::from(step) / 5003.0));
        self.edges().into_iter().chain(anywhere).chain(fine).collect()
    }

    /// How far `actual` is from `expected`, in units in the last place. Signs and NaN must agree.
    fn ulps(self, actual: f64, expected: f64) -> f64 {
        if actual.to_bits() == self.round(expected).to_bits() || actual.is_nan() && expected.is_nan() {
            return 0.0;
        }
        if actual.is_sign_negative() != expected.is_sign_negative() {
            return f64::INFINITY;
        }
        let binade = f64::from_bits(expected.to_bits() & f64::INFINITY.to_bits());
        let ulp = match self {
            Self::F32 => binade.max(f32::MIN_POSITIVE.into()) * f64::from(f32::EPSILON),
            Self::F64 => binade.max(f64::MIN_POSITIVE) * f64::EPSILON,
        };
        (actual - expected).abs() / ulp
    }
}

/// A call of a `math` function. Its operands are `%x` and `%y`, or what `before` makes of them.
struct Call<'a> {
    before: &'a str,
    function: &'a str,
    operands: &'a [&'a str],
}

impl<'a> Call<'a> {
    fn unary(function: &'a str) -> Self {
        Self { before: "", function, operands: &["%x"] }
    }

    /// Computes the operands in `float`, and the function in `inner`.
    fn source(&self, float: Float, inner: Float) -> String {
        let cast = |name: &str, value: &str, from: Float, to: Float| {
            let op = if from == to {
                "bitcast"
            } else if to == Float::F64 {
                "extf"
            } else {
                "truncf"
            };
            format!("{name} = arith.{op} {value} : {from} to {to}\n")
        };
        let operands = (0..self.operands.len()).map(|place| format!("%operand{place}")).collect_vec();
        let body = [
            cast("%x", "%in0", Float::F64, float),
            cast("%y", "%in1", Float::F64, float),
            format!("{}\n", self.before.replace("$T", &float.to_string())),
            izip!(&operands, self.operands).map(|(name, value)| cast(name, value, float, inner)).collect(),
            format!("%result = math.{} {} : {inner}\n", self.function, operands.join(", ")),
            cast("%wide", "%result", inner, Float::F64),
        ];
        format!(
            "!t = tensor<?xf64>
            #id = affine_map<(i) -> (i)>
            func.func @main(%xs: !t, %ys: !t) -> !t {{
              %0 = linalg.generic {{indexing_maps = [#id, #id, #id], iterator_types = [\"parallel\"]}}
                  ins(%xs, %ys : !t, !t) outs(%xs : !t) {{
              ^bb0(%in0: f64, %in1: f64, %out: f64):
                {}
                linalg.yield %wide : f64
              }} -> !t
              return %0 : !t
            }}",
            body.concat()
        )
    }

    fn run(&self, float: Float, xs: &[f64], ys: &[f64]) -> Vec<f64> {
        run(self.source(float, float), &Options::default(), [xs, ys].map(vector))
    }

    /// In `f64` the bound has to cover the C library's error too.
    #[track_caller]
    fn assert_within(&self, bound: f64, float: Float, xs: &[f64], ys: &[f64]) {
        let expected =
            run(self.source(float, Float::F64), &Options::default().strict_fp(true), [xs, ys].map(vector));
        for (x, y, actual, expected) in izip!(xs, ys, self.run(float, xs, ys), expected) {
            let Self { before, function, .. } = self;
            assert!(
                float.ulps(actual, expected) <= bound,
                "{float} {function} is {actual:e}, not {expected:e}, at x = {x:e} and y = {y:e}\n{before}"
            );
        }
    }
}

fn vector(data: &[f64]) -> View<'_> {
    View::new(data, &[data.len()]).unwrap()
}

fn run(source: String, options: &Options, arguments: [View; 2]) -> Vec<f64> {
    let kernel = Module::compile(source, &Library::default(), options).unwrap().kernel("main").unwrap();
    let results = kernel.call(arguments.map(Into::into)).unwrap();
    results[0].as_slice().unwrap().to_vec()
}

#[test]
fn functions_are_accurate_over_their_whole_range() {
    for (float, function) in iproduct!(FLOATS, VECTOR_FUNCTIONS) {
        let xs = float.samples();
        let bound = if function == "erfc" { 6.0 } else { 3.5 };
        Call::unary(function).assert_within(bound, float, &xs, &xs);
    }
}

#[test]
fn functions_without_a_vector_form_are_the_c_librarys() {
    for (float, function) in iproduct!(FLOATS, ["asinh", "acosh", "atanh", "cbrt"]) {
        let xs = float.edges();
        Call::unary(function).assert_within(2.0, float, &xs, &xs);
    }
}

/// There, nearly all digits of the angle cancel.
#[test]
fn circular_functions_are_accurate_beside_their_zeros_and_poles() {
    for (float, function) in iproduct!(FLOATS, ["sin", "cos", "tan"]) {
        let turns = (1..5000).map(f64::from).chain((0..20_000).map(|step| 1.002_f64.powi(step).round()));
        let angles = turns.map(|turns| float.round(turns * FRAC_PI_2));
        let xs = angles.flat_map(|x| float.neighbours(x).into_iter().chain([x, -x])).collect_vec();
        Call::unary(function).assert_within(3.5, float, &xs, &xs);
    }
}

/// In `f32`, these are all the angles near enough to the peak for a rounding to matter.
#[test]
fn sine_and_cosine_reach_one_and_never_pass_it() {
    for (float, (function, peak)) in iproduct!(FLOATS, [("sin", FRAC_PI_2), ("cos", 0.0), ("cos", PI)]) {
        let step = if float == Float::F32 { 2e-8 } else { 2e-13 };
        let xs = (-50_000..=50_000).map(|steps| float.round(peak + f64::from(steps) * step)).collect_vec();
        let values = Call::unary(function).run(float, &xs, &xs);
        assert_eq!(values[50_000].abs(), 1.0, "{float} {function}({peak})");
        assert_eq!(values.iter().find(|value| value.abs() > 1.0), None, "{float} {function} near {peak}");
    }
}

#[test]
fn a_huge_angle_does_not_change_its_neighbours() {
    for (float, function) in iproduct!(FLOATS, ["sin", "cos", "tan", "sinh", "cosh"]) {
        let xs = (0..1001).map(|index| f64::from(index) / 16.0).collect_vec();
        let is_huge = |index: usize| index.is_multiple_of(7);
        let mixed =
            xs.iter().enumerate().map(|(index, &x)| if is_huge(index) { 1e30 } else { x }).collect_vec();
        let [alone, beside] = [xs, mixed].map(|xs| Call::unary(function).run(float, &xs, &xs));
        let changed = (0..alone.len()).find(|&index| !is_huge(index) && alone[index] != beside[index]);
        assert_eq!(changed, None, "{float} {function}");
    }
}

/// The call for a huge angle comes while sums wait in registers: before they are stored, or between their steps.
#[test]
fn huge_angles_are_right_in_and_after_a_reduction() {
    let source = |term: &str, end: &str| {
        format!(
            "!sums = tensor<13x21xf64>
            #each = affine_map<(i, j) -> (i, j)>
            func.func @main(%xs: tensor<13x5xf64>, %ys: tensor<5x21xf64>) -> !sums {{
              %zeros = arith.constant dense<0.0> : !sums
              %sums = linalg.generic {{indexing_maps = [affine_map<(i, j, k) -> (i, k)>, affine_map<(i, j, k) -> (k, j)>,
                                                        affine_map<(i, j, k) -> (i, j)>],
                                       iterator_types = [\"parallel\", \"parallel\", \"reduction\"]}}
                  ins(%xs, %ys : tensor<13x5xf64>, tensor<5x21xf64>) outs(%zeros : !sums) {{
              ^bb0(%x: f64, %y: f64, %sum: f64):
                %product = arith.mulf %x, %y : f64
                %term = {term} %product : f64
                %next = arith.addf %sum, %term : f64
                linalg.yield %next : f64
              }} -> !sums
              %0 = linalg.map {{ {end} }} ins(%sums : !sums) outs(%zeros : !sums)
              return %0 : !sums
            }}"
        )
    };
    // Whole numbers, so that each product and their sums are exact.
    let xs = (0..65).map(|index| if index % 11 == 0 { 3e12 } else { f64::from(index) }).collect_vec();
    let ys = (0..105).map(|index| f64::from(index % 31)).collect_vec();
    type Function = (&'static str, fn(f64) -> f64);
    let (abs, cos): (Function, Function) = (("math.absf", f64::abs), ("math.cos", f64::cos));
    for (term, end) in [(abs, cos), (cos, abs)] {
        let arguments = [View::new(&xs, &[13, 5]).unwrap(), View::new(&ys, &[5, 21]).unwrap()];
        let actual = run(source(term.0, end.0), &Options::default(), arguments);
        for ((i, j), actual) in iproduct!(0..13, 0..21).zip(actual) {
            let expected = end.1((0..5).map(|k| term.1(xs[i * 5 + k] * ys[k * 21 + j])).sum());
            assert!((actual - expected).abs() < 1e-14, "{actual} is not {expected} at ({i}, {j})");
        }
    }
}

#[test]
fn atan2_is_accurate_in_every_quadrant() {
    for float in FLOATS {
        let (edges, samples) = (float.edges(), float.samples());
        let others = samples.iter().copied().cycle().step_by(3).skip(20_000);
        let (xs, ys): (Vec<_>, Vec<_>) =
            iproduct!(edges.clone(), edges).chain(izip!(samples.clone(), others)).unzip();
        let actual = Call { before: "", function: "atan2", operands: &["%y", "%x"] }.run(float, &xs, &ys);
        for (x, y, actual) in izip!(xs, ys, actual) {
            assert!(float.ulps(actual, y.atan2(x)) <= 3.5, "{float} atan2({y:e}, {x:e}) is {actual:e}");
        }
    }
}

#[test]
fn whole_powers_and_logarithms_are_exact() {
    for (float, twos, tens) in [(Float::F32, -149..128, 0..11), (Float::F64, -1074..1024, 0..23)] {
        let (twos, tens) = (twos.map(f64::from).collect_vec(), tens.map(f64::from).collect_vec());
        let powers_of_two = twos.iter().map(|n| n.exp2()).collect_vec();
        let powers_of_ten = tens.iter().map(|n| format!("1e{n}").parse().unwrap()).collect_vec();
        for (function, xs, expected) in [
            ("exp2", &twos, &powers_of_two),
            ("log2", &powers_of_two, &twos),
            ("log10", &powers_of_ten, &tens),
        ] {
            assert_eq!(&Call::unary(function).run(float, xs, xs), expected, "{float} {function}");
        }
    }
}

#[test]
fn a_sigmoid_is_accurate_until_its_exp_overflows() {
    let before = "%minus = arith.negf %x : $T  %power = math.exp %minus : $T  %one = arith.constant 1.0 : $T
                  %sum = arith.addf %one, %power : $T  %sigmoid = arith.divf %one, %sum : $T";
    for float in FLOATS {
        let xs = float.samples();
        let actual = Call { before, function: "absf", operands: &["%sigmoid"] }.run(float, &xs, &xs);
        for (x, actual) in izip!(xs, actual) {
            let expected = if float.round((-x).exp()).is_infinite() { 0.0 } else { 1.0 / (1.0 + (-x).exp()) };
            assert!(float.ulps(actual, expected) <= 6.0, "{float} sigmoid({x:e}) is {actual:e}");
        }
    }
}

#[test]
fn exact_values_are_exact() {
    const INFINITY: f64 = f64::INFINITY;
    const NAN: f64 = f64::NAN;
    let cases = [
        ("exp", [0.0, -0.0, 1e-30, -800.0, -INFINITY, 800.0], [1.0, 1.0, 1.0, 0.0, 0.0, INFINITY]),
        ("log", [1.0, 0.0, -0.0, INFINITY, -1.0, -INFINITY], [0.0, -INFINITY, -INFINITY, INFINITY, NAN, NAN]),
        ("tanh", [0.0, -0.0, 20.0, -20.0, INFINITY, -INFINITY], [0.0, -0.0, 1.0, -1.0, 1.0, -1.0]),
        ("erf", [0.0, -0.0, 6.0, -6.0, INFINITY, -INFINITY], [0.0, -0.0, 1.0, -1.0, 1.0, -1.0]),
        ("erfc", [0.0, -0.0, 28.0, -6.0, INFINITY, -INFINITY], [1.0, 1.0, 0.0, 2.0, 0.0, 2.0]),
        (
            "expm1",
            [0.0, -0.0, -50.0, 800.0, INFINITY, -INFINITY],
            [0.0, -0.0, -1.0, INFINITY, INFINITY, -1.0],
        ),
        ("log1p", [0.0, -0.0, -1.0, -2.0, INFINITY, -INFINITY], [0.0, -0.0, -INFINITY, NAN, INFINITY, NAN]),
        ("cosh", [0.0, -0.0, 1e-30, -800.0, INFINITY, NAN], [1.0, 1.0, 1.0, INFINITY, INFINITY, NAN]),
        ("cos", [0.0, -0.0, 1e-30, NAN, INFINITY, -INFINITY], [1.0, 1.0, 1.0, NAN, NAN, NAN]),
    ];
    for (float, (function, xs, expected)) in iproduct!(FLOATS, cases) {
        let actual = Call::unary(function).run(float, &xs, &xs);
        assert_eq!(format!("{actual:?}"), format!("{expected:?}"), "{float} {function}");
    }
}

#[test]
fn tanh_and_erf_are_odd_and_never_pass_one() {
    for (float, function) in iproduct!(FLOATS, ["tanh", "erf"]) {
        let xs = float.samples().into_iter().filter(|x| !x.is_nan()).flat_map(|x| [x, -x]).collect_vec();
        let values = Call::unary(function).run(float, &xs, &xs);
        for ((x, value), (_, opposite)) in izip!(xs, values).tuples() {
            assert!(value == -opposite && value.abs() <= 1.0, "{float} {function}({x:e}) is {value:e}");
        }
    }
}

/// `exp` is shorter if its argument has one sign. The later arguments only look as if they had.
#[test]
fn exp_is_accurate_whatever_is_known_of_its_sign() {
    let arguments = [
        "%a = math.absf %x : $T",
        "%b = math.absf %x : $T  %a = arith.negf %b : $T",
        "%b = arith.mulf %x, %x : $T  %c = arith.constant 0.0 : $T  %a = arith.subf %c, %b : $T",
        "%c = arith.constant -0.5 : $T  %b = arith.mulf %c, %x : $T  %a = arith.mulf %b, %x : $T",
        "%b = math.absf %x : $T  %c = arith.constant -3.0 : $T  %a = arith.divf %b, %c : $T",
        "%b = math.absf %x : $T  %c = arith.negf %b : $T  %a = arith.negf %c : $T",
        "%a = arith.negf %x : $T",
        "%b = arith.mulf %x, %x : $T  %a = arith.mulf %b, %x : $T",
        "%b = math.absf %x : $T  %c = arith.constant 200.0 : $T  %a = arith.subf %c, %b : $T",
        "%b = math.sqrt %x : $T  %c = arith.constant 1.0 : $T  %a = arith.divf %c, %b : $T",
    ];
    for (float, before) in iproduct!(FLOATS, arguments) {
        let xs = float.samples();
        Call { before, function: "exp", operands: &["%a"] }.assert_within(3.5, float, &xs, &xs);
    }
}

#[test]
fn pow_has_the_special_cases_of_c() {
    let (edges, samples) = (Float::F32.edges(), Float::F32.samples());
    let exponents = [-41.0, -2.5, -1.0, 0.25, 2.0, 7.0, 300.0].into_iter().cycle();
    let (xs, ys): (Vec<_>, Vec<_>) = iproduct!(edges.clone(), edges).chain(izip!(samples, exponents)).unzip();
    Call { before: "", function: "powf", operands: &["%x", "%y"] }.assert_within(0.51, Float::F32, &xs, &ys);
}

#[test]
fn constant_powers_are_accurate_and_have_the_special_cases_of_c() {
    let exponents = (-9..=9).chain([-64, -63, -24, 14, 64]).map(|halves| f64::from(halves) / 2.0);
    for (float, exponent) in iproduct!(FLOATS, exponents) {
        let (before, xs) = (&format!("%n = arith.constant {exponent:.1} : $T"), float.samples());
        Call { before, function: "powf", operands: &["%x", "%n"] }.assert_within(3.5, float, &xs, &xs);
    }
}

#[test]
fn a_product_of_an_exp_keeps_its_subnormals_and_the_sign_of_its_zeros() {
    let before = "%power = math.exp %x : $T  %product = arith.mulf %power, %y : $T";
    for float in FLOATS {
        let (xs, ys): (Vec<_>, Vec<_>) = iproduct!([0.0, -95.0, -720.0, -800.0], float.edges()).unzip();
        let powers = Call::unary("exp").run(float, &xs, &xs);
        let actual = Call { before, function: "copysign", operands: &["%product"; 2] }.run(float, &xs, &ys);
        for (power, y, actual) in izip!(powers, ys, actual) {
            let expected = float.round(power * y);
            assert_eq!(float.ulps(actual, expected), 0.0, "{power:e} * {y:e} is not {actual:e} in {float}");
        }
    }
}

/// `f64` has no other vector form of `pow`, and the C library's is rounded better than these products.
#[test]
fn a_constant_exponent_is_found_through_conversions() {
    let spellings = [
        "%c = arith.constant 2.0 : f64  %n = arith.negf %c : f64",
        "%c = arith.constant -2 : i32  %n = arith.sitofp %c : i32 to f64",
        "%c = arith.constant -2 : i64  %i = arith.trunci %c : i64 to i8  %n = arith.sitofp %i : i8 to f64",
        "%c = arith.constant -2.0 : bf16  %n = arith.extf %c : bf16 to f64",
        "%c = arith.constant -2.0 : f64  %h = arith.truncf %c : f64 to f16  %n = arith.extf %h : f16 to f64",
    ];
    let xs = (1..200).map(f64::from).collect_vec();
    let products = xs.iter().map(|x| x.recip() * x.recip()).collect_vec();
    for before in spellings {
        let actual = Call { before, function: "powf", operands: &["%x", "%n"] }.run(Float::F64, &xs, &xs);
        assert_eq!(actual, products, "{before}");
    }
}

/// `exp` of the difference between each element of a square matrix and an extremum of its row.
#[derive(Clone, Copy, Debug)]
struct Shifted {
    extremum: &'static str,
    difference: &'static str,
    /// The columns that the extremum is taken over, and the place where it is read.
    columns: usize,
    read_at: &'static str,
}

impl Shifted {
    const SOFTMAX: Self = Self { extremum: "maximumf", difference: "%x, %m", columns: 16, read_at: "i" };

    fn source(self) -> String {
        let Self { extremum, difference, columns, read_at } = self;
        format!(
            "!matrix = tensor<16x16xf64>
            !part = tensor<16x{columns}xf64>
            !row = tensor<16xf64>
            #id = affine_map<(i, j) -> (i, j)>
            func.func @main(%xs: !matrix, %starts: !row) -> !matrix {{
              %part = tensor.extract_slice %xs[0, 0] [16, {columns}] [1, 1] : !matrix to !part
              %ms = linalg.reduce {{ arith.{extremum} }} ins(%part : !part) outs(%starts : !row)
                  dimensions = [1]
              %empty = tensor.empty() : !matrix
              %0 = linalg.generic {{indexing_maps = [#id, affine_map<(i, j) -> ({read_at})>, #id],
                                    iterator_types = [\"parallel\", \"parallel\"]}}
                  ins(%xs, %ms : !matrix, !row) outs(%empty : !matrix) {{
              ^bb0(%x: f64, %m: f64, %out: f64):
                %difference = arith.subf {difference} : f64
                %power = math.exp %difference : f64
                linalg.yield %power : f64
              }} -> !matrix
              return %0 : !matrix
            }}"
        )
    }
}

/// The first three differences are never positive, which makes `exp` shorter. The others overflow it.
#[test]
fn exp_is_accurate_after_an_extremum_is_subtracted() {
    let softmax = Shifted::SOFTMAX;
    let programs = [
        softmax,
        Shifted { extremum: "maxnumf", ..softmax },
        Shifted { extremum: "minimumf", difference: "%m, %x", ..softmax },
        Shifted { extremum: "minimumf", ..softmax },
        Shifted { difference: "%m, %x", ..softmax },
        Shifted { columns: 8, ..softmax },
        Shifted { read_at: "j", ..softmax },
    ];
    let mut xs = iproduct!(0..16, 0..16).map(|(i, j)| f64::from(i * 97 + j * j * 5)).collect_vec();
    (xs[3], xs[20], xs[37]) = (f64::INFINITY, f64::NEG_INFINITY, f64::NAN);
    let starts = [0.0, f64::NEG_INFINITY, 1.0, f64::INFINITY, f64::NAN, 2000.0, 0.0, 0.0].repeat(2);
    for program in programs {
        let [actual, expected] = [false, true].map(|strict| {
            let arguments = [View::new(&xs, &[16, 16]).unwrap(), vector(&starts)];
            run(program.source(), &Options::default().strict_fp(strict), arguments)
        });
        for (actual, expected) in izip!(actual, expected) {
            assert!(
                Float::F64.ulps(actual, expected) <= 3.5,
                "{actual:e} is not {expected:e} in {program:?}"
            );
        }
    }
}

/// The reciprocal of the least divisors overflows, and that of the greatest is subnormal.
#[test]
fn a_row_of_exps_is_divided_by_any_number() {
    for float in FLOATS {
        let cast = |op, from: Float, to: Float| {
            format!("arith.{} $ : {from} to {to}", if from == to { "bitcast" } else { op })
        };
        let [narrow_x, narrow_y] =
            ["%x", "%y"].map(|value| cast("truncf", Float::F64, float).replace('$', value));
        let widen = cast("extf", float, Float::F64).replace('$', "%quotient");
        let source = format!(
            "!row = tensor<?xf64>
            func.func @main(%xs: !row, %ys: !row) -> tensor<?x?xf64> {{
              %c0 = arith.constant 0 : index
              %rows = tensor.dim %ys, %c0 : !row
              %columns = tensor.dim %xs, %c0 : !row
              %empty = tensor.empty(%rows, %columns) : tensor<?x?xf64>
              %0 = linalg.generic {{indexing_maps = [affine_map<(i, j) -> (j)>, affine_map<(i, j) -> (i)>,
                                                     affine_map<(i, j) -> (i, j)>],
                                    iterator_types = [\"parallel\", \"parallel\"]}}
                  ins(%xs, %ys : !row, !row) outs(%empty : tensor<?x?xf64>) {{
              ^bb0(%x: f64, %y: f64, %out: f64):
                %exponent = {narrow_x}
                %divisor = {narrow_y}
                %power = math.exp %exponent : {float}
                %quotient = arith.divf %power, %divisor : {float}
                %wide = {widen}
                linalg.yield %wide : f64
              }} -> tensor<?x?xf64>
              return %0 : tensor<?x?xf64>
            }}"
        );
        let xs = (-35..35)
            .map(|x| f64::from(x) * 2.25 + 0.125)
            .chain([f64::NEG_INFINITY, f64::INFINITY, f64::NAN])
            .collect_vec();
        let ys = float.edges();
        let actual = run(source, &Options::default(), [vector(&xs), vector(&ys)]);
        for ((y, x), actual) in iproduct!(&ys, &xs).zip(actual) {
            assert!(float.ulps(actual, x.exp() / y) <= 7.0, "exp({x}) / {y:e} is not {actual:e} in {float}");
        }
    }
}
