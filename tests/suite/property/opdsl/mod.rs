//! Writes a program's ops as an OpDSL library.

mod formula;

use super::model::{Assignment, Division, Expr, ExprKind, Index, Op, Operand, Program, Role, Step};
use itertools::Itertools;
use rlinalg::{scalar::ElementType, spec::Function};

pub fn library(program: &Program) -> String {
    let definitions = program.steps.iter().filter_map(|step| match step {
        Step::Apply { op, .. } => Some(definition(op)),
        Step::Formula { formula, .. } => Some(formula::definition(formula)),
        _ => None,
    });
    let ops = definitions.enumerate().map(|(number, (parameters, statements))| {
        let (parameters, statements) = (parameters.join(",\n    "), statements.join("\n    "));
        format!("\n\n@linalg_structured_op\ndef op{number}(\n    {parameters},\n):\n    {statements}\n")
    });
    format!("from rlinalg.dsl import *\n{}", ops.format(""))
}

/// Its parameters and its statements.
fn definition(op: &Op) -> (Vec<String>, Vec<String>) {
    let mut parameters =
        op.operands.iter().enumerate().map(|(n, operand)| parameter(n, operand)).collect_vec();
    let steps = op.steps();
    if !steps.is_empty() {
        let (symbols, ones) = (steps.iter().map(|step| format!("S.BY{step}")), steps.iter().map(|_| 1));
        parameters.push(format!(
            "steps=IndexAttrDef({}, default=[{}])",
            symbols.format(", "),
            ones.format(", ")
        ));
    }
    let domain = (!op.order.is_empty()).then(|| format!("domain({})", dimensions(&op.order)));
    let assignments =
        op.assignments.iter().zip(op.first_output()..).map(|(a, output)| assignment(op, output, a));
    (parameters, domain.into_iter().chain(assignments).collect())
}

/// Each type that an operand has is one variable.
fn type_variable(ty: ElementType) -> String {
    format!("TV.T_{ty}").replace('<', "_").replace('>', "")
}

fn dimensions(counters: &[usize]) -> String {
    counters.iter().map(|counter| format!("D.d{counter}")).join(", ")
}

fn parameter(number: usize, operand: &Operand) -> String {
    let loops = (0..operand.accesses[0].len()).map(|axis| operand.loop_of(axis)).collect_vec();
    let sizes = loops.iter().enumerate().map(|(axis, counter)| match counter {
        Some(counter) => format!(", S.N{counter}"),
        None => format!(", S.A{number}_{axis}"),
    });
    let declared = type_variable(operand.ty) + &sizes.collect::<String>();
    match operand.role {
        Role::Scalar => format!("x{number}=ScalarDef({declared})"),
        Role::Input => format!("x{number}=TensorDef({declared})"),
        Role::Output => format!("x{number}=TensorDef({declared}, output=True)"),
        Role::Shape => {
            let counters = loops.into_iter().flatten().collect_vec();
            format!("x{number}=TensorDef({declared}, index_dims=[{}])", dimensions(&counters))
        }
    }
}

fn assignment(op: &Op, output: usize, Assignment { fold, value }: &Assignment) -> String {
    let (target, value) = (element(op, output, 0), expression(op, value));
    let reduced = op.order.iter().copied().filter(|&counter| op.loops[counter].reduced).collect_vec();
    match fold {
        None => format!("{target} = {value}"),
        Some(Function::Add) => format!("{target} += {value}"),
        Some(fold) if reduced.is_empty() => format!("{target} = BinaryFn.{fold}({target}, {value})"),
        Some(fold) => format!("{target} = ReduceFn.{fold}[{}]({value})", dimensions(&reduced)),
    }
}

fn element(op: &Op, operand: usize, access: usize) -> String {
    match &op.operands[operand].accesses[access][..] {
        [] if op.operands[operand].role == Role::Scalar => format!("x{operand}"),
        [] => format!("x{operand}[None]"),
        indices => format!(
            "x{operand}[{}]",
            indices.iter().map(|index| affine(index, op.steps_attribute)).join(", ")
        ),
    }
}

fn affine(index: &Index, steps_attribute: bool) -> String {
    let mut text =
        if index.offset != 0 || index.terms.is_empty() { index.offset.to_string() } else { String::new() };
    for &(counter, coefficient) in &index.terms {
        let sign = match (coefficient < 0, text.is_empty()) {
            (false, true) => "",
            (false, false) => " + ",
            (true, true) => "0 - ",
            (true, false) => " - ",
        };
        text += &match coefficient.abs() {
            1 => format!("{sign}D.d{counter}"),
            step if steps_attribute => format!("{sign}D.d{counter} * S.BY{step}"),
            step => format!("{sign}D.d{counter} * {step}"),
        };
    }
    match index.division {
        None => text,
        Some((Division::Floor, divisor)) => format!("({text}) // {divisor}"),
        Some((Division::Ceil, divisor)) => format!("({text}) / {divisor}"),
        Some((Division::Remainder, divisor)) => format!("({text}) % {divisor}"),
    }
}

fn expression(op: &Op, Expr { ty, kind }: &Expr) -> String {
    let (function, arguments) = match kind {
        ExprKind::Read { operand, access } => return element(op, *operand, *access),
        ExprKind::Counter(counter) => return format!("index(D.d{counter})"),
        ExprKind::Const(value) => {
            return format!("TypeFn.cast_signed({}, const({value}))", type_variable(*ty));
        }
        ExprKind::Call(function, arguments) => {
            (function, arguments.iter().map(|a| expression(op, a)).collect_vec())
        }
    };
    call(*function, &type_variable(*ty), &arguments)
}

/// `ty` is the name of the result's type.
fn call(function: Function, ty: &str, arguments: &[String]) -> String {
    use Function::*;
    let infix = |operator: &str| format!("({})", arguments.join(&format!(" {operator} ")));
    match function {
        Add => infix("+"),
        Sub => infix("-"),
        Mul => infix("*"),
        Div => infix("/"),
        Eq => infix("=="),
        Ne => infix("!="),
        Lt => infix("<"),
        Le => infix("<="),
        Gt => infix(">"),
        Ge => infix(">="),
        Pow => infix("**"),
        FloorDiv => infix("//"),
        Mod => infix("%"),
        BitwiseAnd => infix("&"),
        BitwiseOr => infix("|"),
        BitwiseXor => infix("^"),
        LeftShift => infix("<<"),
        RightShift => infix(">>"),
        Invert => format!("(~{})", arguments[0]),
        Neg => format!("(-{})", arguments[0]),
        CastSigned | CastUnsigned => format!("TypeFn.{function}({ty}, {})", arguments[0]),
        _ => format!(
            "{}Fn.{function}({})",
            ["Unary", "Binary", "Ternary"][arguments.len() - 1],
            arguments.join(", ")
        ),
    }
}
