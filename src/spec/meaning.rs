//! What each function and cast means for each class of type, as MLIR ops.
//!
//! The `linalg.generic` builder and the generated C++ both follow these tables.

use super::Function;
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

/// The instruction for `function` on arguments of one class (for `select`, the class of its branches).
/// `None` if it does not take them, and for casts, which follow [`CAST_RULES`].
pub fn instruction(function: Function, class: TypeClass) -> Option<Instruction> {
    let [integer, boolean, float, complex] = row(function);
    match class {
        TypeClass::Integer | TypeClass::Index => integer,
        TypeClass::Bool => boolean,
        TypeClass::Float => float,
        TypeClass::Complex => complex,
    }
}

/// The columns are integer, `i1`, float and complex.
fn row(function: Function) -> [Option<Instruction>; 4] {
    use Function::*;
    let with = |op, operands| Some(Instruction { op, operands, predicate: None });
    let op = |name| with(name, Operands::Arguments);
    let compare =
        |op, predicate| Some(Instruction { op, operands: Operands::Arguments, predicate: Some(predicate) });
    let cmpi = |name, number| compare("arith.cmpi", (name, number));
    let cmpf = |name, number| compare("arith.cmpf", (name, number));
    let float = |instruction| [None, None, instruction, None];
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
        Exp => float(op("math.exp")),
        Log => float(op("math.log")),
        Abs => float(op("math.absf")),
        Ceil => float(op("math.ceil")),
        Floor => float(op("math.floor")),
        Negf => float(op("arith.negf")),
        Reciprocal => float(with("arith.divf", Operands::AfterConstant(1))),
        Round => float(op("math.round")),
        Sqrt => float(op("math.sqrt")),
        Rsqrt => float(op("math.rsqrt")),
        Square => float(with("arith.mulf", Operands::Twice)),
        Tanh => float(op("math.tanh")),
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
        CastSigned | CastUnsigned => [None; 4],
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
