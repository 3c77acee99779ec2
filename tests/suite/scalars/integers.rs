//! The ops on integers, against arithmetic in 128 bits.

use super::{
    case::Case,
    numbers::{Type, Value},
};

pub const TYPES: [Type; 6] =
    [Type::Int(1), Type::Int(8), Type::Int(16), Type::Int(32), Type::Int(64), Type::Index];
const FLAG: Type = Type::Int(1);

type Binary = fn(Type, i128, i128) -> Option<i128>;

fn fitting(ty: Type, x: i128) -> Option<i128> {
    (ty.wrap(x) == x).then_some(x)
}

fn floor(x: i128, y: i128) -> Option<i128> {
    (x * y.signum()).checked_div_euclid(y.abs())
}

fn shift(ty: Type, count: i128) -> Option<i128> {
    Some(ty.unsigned(count)).filter(|&count| count < ty.bits().into())
}

fn power(_: Type, base: i128, exponent: i128) -> Option<i128> {
    let bits = (0..64).rev().map(|bit| exponent.abs() >> bit & 1);
    let power = bits.fold(1_i128, |power, bit| power.wrapping_pow(2).wrapping_mul(base.pow(bit as u32)));
    if exponent >= 0 || base.abs() == 1 { Some(power) } else { 1_i128.checked_div(base) }
}

/// By the name in `index`, which in `arith` has an `i` after it.
const BINARY: [(&str, Binary); 20] = [
    ("add", |_, x, y| Some(x + y)),
    ("sub", |_, x, y| Some(x - y)),
    ("mul", |_, x, y| Some(x * y)),
    ("divs", |ty, x, y| fitting(ty, x.checked_div(y)?)),
    ("floordivs", |ty, x, y| fitting(ty, floor(x, y)?)),
    ("ceildivs", |ty, x, y| fitting(ty, -floor(-x, y)?)),
    ("rems", |_, x, y| x.checked_rem(y)),
    ("divu", |ty, x, y| ty.unsigned(x).checked_div(ty.unsigned(y))),
    ("ceildivu", |ty, x, y| Some(-floor(-ty.unsigned(x), ty.unsigned(y))?)),
    ("remu", |ty, x, y| ty.unsigned(x).checked_rem(ty.unsigned(y))),
    ("maxs", |_, x, y| Some(x.max(y))),
    ("mins", |_, x, y| Some(x.min(y))),
    ("maxu", |ty, x, y| Some(ty.unsigned(x).max(ty.unsigned(y)))),
    ("minu", |ty, x, y| Some(ty.unsigned(x).min(ty.unsigned(y)))),
    ("and", |_, x, y| Some(x & y)),
    ("or", |_, x, y| Some(x | y)),
    ("xor", |_, x, y| Some(x ^ y)),
    ("shl", |ty, x, y| Some(x << shift(ty, y)?)),
    ("shrs", |ty, x, y| Some(x >> shift(ty, y)?)),
    ("shru", |ty, x, y| Some(ty.unsigned(x) >> shift(ty, y)?)),
];
const PREDICATES: [&str; 10] = ["eq", "ne", "slt", "sle", "sgt", "sge", "ult", "ule", "ugt", "uge"];

fn binary(name: &str, ty: Type, reference: Binary) -> Case {
    Case::new(name, &[ty; 2], ty, move |x| reference(ty, x[0].int(), x[1].int()).map(Value::Int))
}

fn comparison(name: &str, ty: Type, predicate: &'static str) -> Case {
    Case::new(name, &[ty; 2], FLAG, move |x| {
        let read = |x: Value| if predicate.starts_with('u') { ty.unsigned(x.int()) } else { x.int() };
        let order = read(x[0]).cmp(&read(x[1]));
        Some(Value::from(match predicate.trim_start_matches(['s', 'u']) {
            "eq" => order.is_eq(),
            "ne" => order.is_ne(),
            "lt" => order.is_lt(),
            "le" => order.is_le(),
            "gt" => order.is_gt(),
            _ => order.is_ge(),
        }))
    })
}

pub fn arithmetic(ty: Type) -> Vec<Case> {
    let mut cases: Vec<_> =
        BINARY.map(|(name, reference)| binary(&format!("arith.{name}i"), ty, reference)).into();
    cases.push(binary("math.ipowi", ty, power));
    for (number, predicate) in PREDICATES.into_iter().enumerate() {
        cases.push(comparison("arith.cmpi", ty, predicate).properties(format!("predicate = {number}")));
    }
    cases.push(Case::new("arith.select", &[FLAG, ty, ty], ty, |x| {
        Some(x[if x[0].int() == 0 { 2 } else { 1 }])
    }));

    type Unary = fn(Type, i128) -> i128;
    let unary: [(&str, Unary); 4] = [
        ("math.absi", |_, x| x.abs()),
        ("math.ctlz", |ty, x| (ty.unsigned(x).leading_zeros() + ty.bits() - 128).into()),
        ("math.cttz", |ty, x| x.trailing_zeros().min(ty.bits()).into()),
        ("math.ctpop", |ty, x| ty.unsigned(x).count_ones().into()),
    ];
    cases.extend(
        unary.map(|(name, f)| Case::new(name, &[ty], ty, move |x| Some(Value::Int(f(ty, x[0].int()))))),
    );

    let extended: [(&str, Type, Binary); 3] = [
        ("arith.addui_extended", FLAG, |ty, x, y| Some(ty.unsigned(x) + ty.unsigned(y))),
        ("arith.mulsi_extended", ty, |_, x, y| Some(x * y)),
        ("arith.mului_extended", ty, |ty, x, y| Some(ty.unsigned(x).wrapping_mul(ty.unsigned(y)))),
    ];
    for (name, high, whole) in extended {
        cases.extend([0, 1].map(|half| {
            let part =
                move |x: &[Value]| Some(Value::Int(whole(ty, x[0].int(), x[1].int())? >> (half * ty.bits())));
            Case::new(name, &[ty; 2], ty, part).result(half as usize, [ty, high])
        }));
    }
    cases
}

/// The op that extends by zeros or by the sign, or else cuts.
fn cast(name: &str, from: Type, to: Type) -> Case {
    let is_unsigned = name.ends_with("ui") || name.ends_with('u');
    Case::new(name, &[from], to, move |x| {
        Some(Value::Int(if is_unsigned { from.unsigned(x[0].int()) } else { x[0].int() }))
    })
}

pub fn casts() -> Vec<Case> {
    let between = |(from, to): (Type, Type)| {
        let names: &[&str] = match (from, to) {
            _ if from == to => &[],
            (Type::Index, _) | (_, Type::Index) => &["arith.index_cast", "arith.index_castui"],
            _ if from.bits() > to.bits() => &["arith.trunci"],
            _ => &["arith.extsi", "arith.extui"],
        };
        names.iter().map(move |name| cast(name, from, to))
    };
    itertools::iproduct!(TYPES, TYPES).flat_map(between).collect()
}

pub fn index_dialect() -> Vec<Case> {
    let (index, byte) = (Type::Index, Type::Int(8));
    let mut cases: Vec<_> =
        BINARY.map(|(name, reference)| binary(&format!("index.{name}"), index, reference)).into();
    cases.extend(PREDICATES.map(|predicate| {
        comparison("index.cmp", index, predicate)
            .properties(format!("pred = #index<cmp_predicate {predicate}>"))
    }));
    cases.extend(
        ["index.casts", "index.castu"]
            .iter()
            .flat_map(|name| [cast(name, index, byte), cast(name, byte, index)]),
    );
    cases
}

/// As the TOSA specification defines it.
pub fn rescaling() -> Vec<Case> {
    let (int, byte) = (Type::Int(32), Type::Int(8));
    let rows = itertools::iproduct!(
        [6763, -6965, 3, -3, 1 << 20, i32::MIN.into(), i32::MAX.into()],
        [1 << 30, 1_500_000_000, i32::MAX.into()],
        [2, 30, 31, 32, 33, 34, 62]
    );
    let rows: Vec<_> = rows.map(|row| <[i128; 3]>::from(row).map(Value::Int).to_vec()).collect();
    let case = |mode: &'static str| {
        let reference = move |x: &[Value]| {
            let (value, shift) = (x[0].int(), Some(x[2].int()).filter(|shift| (2..=62).contains(shift))?);
            let second = if mode == "DOUBLE_ROUND" && shift > 31 { (value | 1).signum() << 30 } else { 0 };
            fitting(int, floor(value * x[1].int() + (1 << (shift - 1)) + second, 1 << shift)?).map(Value::Int)
        };
        let case = Case::new("tosa.apply_scale", &[int, int, byte], int, reference).also(rows.clone());
        case.properties(format!("rounding_mode = #tosa.rounding_mode<{mode}>"))
    };
    ["SINGLE_ROUND", "DOUBLE_ROUND", "INEXACT_ROUND"].map(case).into()
}
