//! The functions of `math` and NumPy, on numbers that are known when the op is read.

#[derive(Clone, Copy)]
pub struct MathFunction {
    pub name: &'static str,
    pub formula: Formula,
}

#[derive(Clone, Copy)]
pub enum Formula {
    Unary(fn(f64) -> f64),
    Binary(fn(f64, f64) -> f64),
    /// Gives an integer.
    Rounding(fn(f64) -> f64),
}

/// Each by its name in `math`, and in NumPy if that has one which gives the same kind of number.
const FUNCTIONS: &[(&str, Option<&str>, Formula)] = {
    use Formula::*;
    &[
        ("sqrt", Some("sqrt"), Unary(f64::sqrt)),
        ("cbrt", Some("cbrt"), Unary(f64::cbrt)),
        ("exp", Some("exp"), Unary(f64::exp)),
        ("exp2", Some("exp2"), Unary(f64::exp2)),
        ("expm1", Some("expm1"), Unary(f64::exp_m1)),
        ("log", Some("log"), Unary(f64::ln)),
        ("log2", Some("log2"), Unary(f64::log2)),
        ("log10", Some("log10"), Unary(f64::log10)),
        ("log1p", Some("log1p"), Unary(f64::ln_1p)),
        ("sin", Some("sin"), Unary(f64::sin)),
        ("cos", Some("cos"), Unary(f64::cos)),
        ("tan", Some("tan"), Unary(f64::tan)),
        ("asin", Some("arcsin"), Unary(f64::asin)),
        ("acos", Some("arccos"), Unary(f64::acos)),
        ("atan", Some("arctan"), Unary(f64::atan)),
        ("sinh", Some("sinh"), Unary(f64::sinh)),
        ("cosh", Some("cosh"), Unary(f64::cosh)),
        ("tanh", Some("tanh"), Unary(f64::tanh)),
        ("fabs", Some("fabs"), Unary(f64::abs)),
        ("radians", Some("radians"), Unary(f64::to_radians)),
        ("degrees", Some("degrees"), Unary(f64::to_degrees)),
        ("atan2", Some("arctan2"), Binary(f64::atan2)),
        ("hypot", Some("hypot"), Binary(f64::hypot)),
        ("pow", None, Binary(f64::powf)),
        ("floor", None, Rounding(f64::floor)),
        ("ceil", None, Rounding(f64::ceil)),
        ("trunc", None, Rounding(f64::trunc)),
    ]
};

impl MathFunction {
    pub fn named(module: &str, name: &str) -> Option<Self> {
        FUNCTIONS.iter().find_map(|&(in_math, in_numpy, formula)| {
            let known = if module == "math" { in_math } else { in_numpy.filter(|_| module == "numpy")? };
            (known == name).then_some(Self { name: known, formula })
        })
    }
}
