//! What each function and cast means for each class of type, as MLIR ops.
//!
//! The `linalg.generic` builder and the generated C++ both follow these tables.

use super::{Function, FunctionKind, formula, formula::Formula};
use crate::scalar::ElementType;
use std::cmp::Ordering;

#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::EnumIter)]
pub enum TypeClass {
    /// `i1`
    Bool,
    /// An integer of any other width.
    Integer,
    Index,
    Float,
    Complex,
}

impl From<ElementType> for TypeClass {
    fn from(ty: ElementType) -> Self {
        match ty {
            ElementType::Int(1) => Self::Bool,
            ElementType::Int(_) => Self::Integer,
            ElementType::Index => Self::Index,
            ElementType::Float(_) => Self::Float,
            ElementType::Complex(_) => Self::Complex,
        }
    }
}

/// What a function is, on one class of type.
#[derive(Clone, Copy, Debug)]
pub enum Meaning {
    Instruction(Instruction),
    /// For a function that MLIR has no op for.
    Formula(fn() -> Formula),
}

/// One MLIR op.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Instruction {
    pub op: &'static str,
    pub operands: Operands,
    /// The `predicate` attribute of `arith.cmpi` and `arith.cmpf`: its name and its number.
    pub predicate: Option<(&'static str, i64)>,
}

/// How an instruction's operands follow from the call's arguments.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Operands {
    Arguments,
    /// The one argument, twice.
    Twice,
    /// This constant, of the argument's type, and then the argument.
    AfterConstant(i64),
}

/// The meaning of `function` on arguments of one class (for `select`, the class of its branches). `None`
/// if it does not take them, and for searches and casts, which follow [`CAST_RULES`].
pub fn of(function: Function, class: TypeClass) -> Option<Meaning> {
    let [integer, boolean, float, complex] = row(function);
    match class {
        TypeClass::Integer | TypeClass::Index => integer,
        TypeClass::Bool => boolean,
        TypeClass::Float => float,
        TypeClass::Complex => complex,
    }
}

/// The type in which values of two types meet. A real number becomes complex, and an integer an `index`.
pub fn common_type(first: ElementType, second: ElementType) -> Option<ElementType> {
    let widens = |from, to| match (from, to) {
        (ElementType::Float(real), ElementType::Complex(part)) => real == part,
        (ElementType::Int(bits), ElementType::Index) => bits <= 64,
        _ => from == to,
    };
    widens(second, first).then_some(first).or(widens(first, second).then_some(second))
}

/// The type of a call that is no cast, whose arguments meet in `common`.
pub fn result_type(function: Function, common: ElementType) -> ElementType {
    match (function.kind(), common) {
        (FunctionKind::Comparison, _) => ElementType::I1,
        (FunctionKind::Search, _) => ElementType::I64,
        (_, ElementType::Complex(part)) if function.gives_real() => ElementType::Float(part),
        _ => common,
    }
}

/// The columns are integer, `i1`, float and complex.
fn row(function: Function) -> [Option<Meaning>; 4] {
    use Function::*;
    let instruction =
        |op, operands, predicate| Some(Meaning::Instruction(Instruction { op, operands, predicate }));
    let with = |op, operands| instruction(op, operands, None);
    let op = |name| with(name, Operands::Arguments);
    let cmpi = |name, number| instruction("arith.cmpi", Operands::Arguments, Some((name, number)));
    let cmpf = |name, number| instruction("arith.cmpf", Operands::Arguments, Some((name, number)));
    let made = |formula: fn() -> Formula| Some(Meaning::Formula(formula));
    let integer = |meaning| [meaning, None, None, None];
    let bits = |meaning| [meaning, meaning, None, None];
    let float = |meaning| [None, None, meaning, None];
    let analytic = |real, complex| [None, None, op(real), op(complex)];
    let (same, zero) = (made(|| Formula::X), made(|| Formula::Number(0.0)));
    match function {
        Add => [op("arith.addi"), op("arith.ori"), op("arith.addf"), op("complex.add")],
        Mul => [op("arith.muli"), op("arith.andi"), op("arith.mulf"), op("complex.mul")],
        Sub => [op("arith.subi"), None, op("arith.subf"), op("complex.sub")],
        Div => [op("arith.divsi"), None, op("arith.divf"), op("complex.div")],
        DivUnsigned => [op("arith.divui"), None, None, None],
        MaxUnsigned => [op("arith.maxui"), None, None, None],
        MinUnsigned => [op("arith.minui"), None, None, None],
        MaxSigned => [op("arith.maxsi"), op("arith.maxsi"), op("arith.maximumf"), None],
        MinSigned => [op("arith.minsi"), op("arith.minsi"), op("arith.minimumf"), None],
        Powf => float(op("math.powf")),
        Exp => analytic("math.exp", "complex.exp"),
        Log => analytic("math.log", "complex.log"),
        Abs => [op("math.absi"), None, op("math.absf"), op("complex.abs")],
        Ceil => float(op("math.ceil")),
        Floor => float(op("math.floor")),
        Negf => float(op("arith.negf")),
        Reciprocal => float(with("arith.divf", Operands::AfterConstant(1))),
        Round => float(op("math.round")),
        Sqrt => analytic("math.sqrt", "complex.sqrt"),
        Rsqrt => float(op("math.rsqrt")),
        Square => float(with("arith.mulf", Operands::Twice)),
        Tanh => analytic("math.tanh", "complex.tanh"),
        Erf => float(op("math.erf")),
        Select => [op("arith.select"); 4],
        Neg => [with("arith.subi", Operands::AfterConstant(0)), None, op("arith.negf"), op("complex.neg")],
        // As in Python, false is less than true, and only `!=` holds for NaN.
        Eq => [cmpi("eq", 0), cmpi("eq", 0), cmpf("oeq", 1), op("complex.eq")],
        Ne => [cmpi("ne", 1), cmpi("ne", 1), cmpf("une", 13), op("complex.neq")],
        Lt => [cmpi("slt", 2), cmpi("ult", 6), cmpf("olt", 4), None],
        Le => [cmpi("sle", 3), cmpi("ule", 7), cmpf("ole", 5), None],
        Gt => [cmpi("sgt", 4), cmpi("ugt", 8), cmpf("ogt", 2), None],
        Ge => [cmpi("sge", 5), cmpi("uge", 9), cmpf("oge", 3), None],
        Sin => analytic("math.sin", "complex.sin"),
        Cos => analytic("math.cos", "complex.cos"),
        Tan => analytic("math.tan", "complex.tan"),
        Log1p => analytic("math.log1p", "complex.log1p"),
        Expm1 => analytic("math.expm1", "complex.expm1"),
        Asin => float(op("math.asin")),
        Acos => float(op("math.acos")),
        Atan => float(op("math.atan")),
        Sinh => float(op("math.sinh")),
        Cosh => float(op("math.cosh")),
        Asinh => float(op("math.asinh")),
        Acosh => float(op("math.acosh")),
        Atanh => float(op("math.atanh")),
        Log2 => float(op("math.log2")),
        Log10 => float(op("math.log10")),
        Exp2 => float(op("math.exp2")),
        Erfc => float(op("math.erfc")),
        Trunc => float(op("math.trunc")),
        Atan2 => float(op("math.atan2")),
        Sigmoid => float(made(formula::sigmoid)),
        Logaddexp => float(made(formula::logaddexp)),
        Sign => [made(formula::integer_sign), None, made(formula::float_sign), op("complex.sign")],
        Popcount => bits(op("math.ctpop")),
        Real => [same, same, same, op("complex.re")],
        Imag => [zero, zero, zero, op("complex.im")],
        Conj => [same, same, same, op("complex.conj")],
        Pow => [op("math.ipowi"), None, op("math.powf"), op("complex.pow")],
        FloorDiv => [op("arith.floordivsi"), None, made(formula::float_floor_quotient), None],
        Mod => [made(formula::integer_remainder), None, made(formula::float_remainder), None],
        ModUnsigned => integer(op("arith.remui")),
        Invert => bits(with("arith.xori", Operands::AfterConstant(-1))),
        BitwiseAnd => bits(op("arith.andi")),
        BitwiseOr => bits(op("arith.ori")),
        BitwiseXor => bits(op("arith.xori")),
        LeftShift => integer(made(|| formula::shift_in_zeros("arith.shli"))),
        RightShift => integer(made(formula::shift_in_signs)),
        RightShiftUnsigned => integer(made(|| formula::shift_in_zeros("arith.shrui"))),
        CastSigned | CastUnsigned | Argmin | Argmax | ArgminUnsigned | ArgmaxUnsigned => [None; 4],
    }
}

#[derive(Clone, Copy, Debug)]
pub struct CastRule {
    pub from: &'static [TypeClass],
    pub to: &'static [TypeClass],
    /// How the source's width must compare with the target's, if that matters.
    pub width: Option<Ordering>,
    pub method: CastMethod,
}

/// All but `Op` are made of further casts, of the same signedness.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CastMethod {
    Op {
        signed: &'static str,
        unsigned: &'static str,
    },
    /// Cast to this type, then to the target.
    Through(ElementType),
    /// Cast to the type of the target's parts, then `complex.create` with a zero imaginary part.
    RealPart,
    /// `complex.re` and `complex.im`, a cast of each, then `complex.create`.
    EachPart,
}

/// At most one rule fits two different types. A cast from a type to itself does nothing.
pub const CAST_RULES: &[CastRule] = {
    use {CastMethod::*, Ordering::*};
    const INTEGER: &[TypeClass] = &[TypeClass::Bool, TypeClass::Integer];
    const INDEX: &[TypeClass] = &[TypeClass::Index];
    const FLOAT: &[TypeClass] = &[TypeClass::Float];
    const COMPLEX: &[TypeClass] = &[TypeClass::Complex];
    const REAL: &[TypeClass] = &[TypeClass::Bool, TypeClass::Integer, TypeClass::Index, TypeClass::Float];
    const fn ops(signed: &'static str, unsigned: &'static str) -> CastMethod {
        Op { signed, unsigned }
    }
    &[
        CastRule { from: INTEGER, to: INTEGER, width: Some(Less), method: ops("arith.extsi", "arith.extui") },
        CastRule {
            from: INTEGER,
            to: INTEGER,
            width: Some(Greater),
            method: ops("arith.trunci", "arith.trunci"),
        },
        CastRule { from: INTEGER, to: FLOAT, width: None, method: ops("arith.sitofp", "arith.uitofp") },
        CastRule {
            from: INTEGER,
            to: INDEX,
            width: None,
            method: ops("arith.index_cast", "arith.index_castui"),
        },
        CastRule {
            from: INDEX,
            to: INTEGER,
            width: None,
            method: ops("arith.index_cast", "arith.index_cast"),
        },
        CastRule { from: INDEX, to: FLOAT, width: None, method: Through(ElementType::I64) },
        CastRule { from: FLOAT, to: INTEGER, width: None, method: ops("arith.fptosi", "arith.fptoui") },
        CastRule { from: FLOAT, to: INDEX, width: None, method: Through(ElementType::I64) },
        CastRule { from: FLOAT, to: FLOAT, width: Some(Less), method: ops("arith.extf", "arith.extf") },
        CastRule {
            from: FLOAT,
            to: FLOAT,
            width: Some(Greater),
            method: ops("arith.truncf", "arith.truncf"),
        },
        CastRule { from: FLOAT, to: FLOAT, width: Some(Equal), method: Through(ElementType::F32) },
        CastRule { from: REAL, to: COMPLEX, width: None, method: RealPart },
        CastRule { from: COMPLEX, to: COMPLEX, width: None, method: EachPart },
    ]
};

/// How to cast between two different types, given how the source's width compares with the target's.
pub fn cast_method(from: TypeClass, to: TypeClass, width: Ordering) -> Option<CastMethod> {
    let fits = |rule: &&CastRule| {
        rule.from.contains(&from) && rule.to.contains(&to) && rule.width.is_none_or(|wanted| wanted == width)
    };
    CAST_RULES.iter().find(fits).map(|rule| rule.method)
}
