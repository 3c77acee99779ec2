//! What a comparison asks. The names and the numbers are those of MLIR's `arith` dialect.

use super::Opcode;

pub const EQUAL: Opcode = Opcode::CmpI(IntPredicate::Eq);
pub const UNEQUAL: Opcode = Opcode::CmpI(IntPredicate::Ne);
pub const LESS_SIGNED: Opcode = Opcode::CmpI(IntPredicate::Slt);
pub const LESS_UNSIGNED: Opcode = Opcode::CmpI(IntPredicate::Ult);
pub const AT_LEAST_UNSIGNED: Opcode = Opcode::CmpI(IntPredicate::Uge);
pub const FLOAT_EQUAL: Opcode = Opcode::CmpF(FloatPredicate::Oeq);
pub const FLOAT_GREATER: Opcode = Opcode::CmpF(FloatPredicate::Ogt);
pub const FLOAT_LESS: Opcode = Opcode::CmpF(FloatPredicate::Olt);
pub const UNORDERED: Opcode = Opcode::CmpF(FloatPredicate::Uno);

/// Those that start with `S` read their operands with a sign, and those with `U` without.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, strum::FromRepr)]
#[repr(i64)]
pub enum IntPredicate {
    #[default]
    Eq,
    Ne,
    Slt,
    Sle,
    Sgt,
    Sge,
    Ult,
    Ule,
    Ugt,
    Uge,
}

/// If an operand is NaN, those that start with `O` are false, and those with `U` true. `Ord` and `Uno` ask only that.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, strum::FromRepr)]
#[repr(i64)]
pub enum FloatPredicate {
    #[default]
    False,
    Oeq,
    Ogt,
    Oge,
    Olt,
    Ole,
    One,
    Ord,
    Ueq,
    Ugt,
    Uge,
    Ult,
    Ule,
    Une,
    Uno,
    True,
}
