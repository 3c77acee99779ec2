//! An op's assignments as Python statements.

use crate::{
    affine::{Expr, LoopSet, Syntax},
    frontend::Table,
    scalar::ElementType,
    spec::*,
};
use itertools::Itertools;
use std::collections::BTreeSet;

/// A value whose text is longer than this gets a variable.
const WIDTH: usize = 120;

/// How the statements spell their names.
pub trait Spelling {
    fn dim(&self, dim: usize) -> String;
    fn symbol(&self, symbol: usize) -> String;
    fn ty(&self, ty: &Type) -> String;
    /// One of OpDSL's own words.
    fn word(&self, word: &str) -> String;
    /// The member of `table` that is `function`.
    fn function(&self, table: Table, function: Function) -> String;

    fn dims(&self, dims: &[usize]) -> String {
        dims.iter().map(|&dim| self.dim(dim)).join(", ")
    }

    fn index(&self, index: &Expr) -> String {
        index.to_text(Syntax::Python, &|dim| self.dim(dim), &|symbol| self.symbol(symbol))
    }
}

pub struct Body {
    pub statements: Vec<String>,
    /// The loops that the statements reduce over.
    pub reduced: BTreeSet<usize>,
}

pub fn body(spec: &OpSpec, spelling: &dyn Spelling) -> Body {
    let mut writer = Writer {
        spec,
        spelling,
        texts: Vec::new(),
        indices: spec.index_expressions(),
        statements: Vec::new(),
    };
    let arguments = spec.body.iter().flat_map(|node| node.kind.arguments().iter().copied());
    let uses = arguments.chain(spec.assignments.iter().flat_map(Assignment::roots)).counts();
    for (id, node) in spec.body.iter().enumerate() {
        let mut text = writer.node(id);
        let is_stored = spec.assignments.iter().any(|assignment| assignment.value == id);
        if !node.kind.arguments().is_empty()
            && !writer.is_bare(id)
            && writer.indices[id].is_none()
            && (uses[&id] > 1 || (text.0.len() > WIDTH && !is_stored))
        {
            let variable = writer.variable();
            writer.statements.push(format!("{variable} = {}", text.0));
            text = (variable, Precedence::Atom);
        }
        writer.texts.push(text);
    }
    let dependences = spec.dependences();
    let reduced =
        (0..spec.assignments.len()).flat_map(|output| writer.assignment(output, &dependences)).collect();
    Body { statements: writer.statements, reduced }
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Precedence {
    Comparison,
    Or,
    Xor,
    And,
    Shift,
    Sum,
    Product,
    Negation,
    Power,
    Atom,
}

type Text = (String, Precedence);

struct Writer<'a> {
    spec: &'a OpSpec,
    spelling: &'a dyn Spelling,
    /// The text of each node so far.
    texts: Vec<Text>,
    /// The index expression that each is, if it is a short one.
    indices: Vec<Option<Expr>>,
    statements: Vec<String>,
}

impl Writer<'_> {
    fn variable(&self) -> String {
        super::unused_name(self.spec, format!("t{}", self.statements.len()))
    }

    /// The index expression that a node is, unless that is only a number.
    fn index(&self, node: NodeId) -> Option<&Expr> {
        self.indices[node].as_ref().filter(|index| index.as_const().is_none())
    }

    fn node(&self, id: NodeId) -> Text {
        let Node { kind, ty, .. } = &self.spec.body[id];
        let atom = match kind {
            _ if let Some(index) = self.index(id) => {
                format!("{}({})", self.spelling.word("index"), self.spelling.index(index))
            }
            NodeKind::Index(_) | NodeKind::Symbol(_) => unreachable!("these are index expressions"),
            NodeKind::Read(access, computed) => self.access(*access, computed),
            NodeKind::Reduce(callee, loops, term) => self.reduction(*callee, loops, &self.texts[*term].0),
            NodeKind::Const(literal) => {
                let constant = format!("{}({})", self.spelling.word("const"), number(*literal));
                let is_natural = *ty == Type::Fixed(literal.natural_type());
                if is_natural {
                    constant
                } else {
                    self.call(Callee::Fixed(Function::CastSigned), ty, vec![constant])
                }
            }
            NodeKind::Call(callee, arguments) => match self.operator(*callee, arguments) {
                Some(text) => return text,
                None => {
                    self.call(*callee, ty, self.arguments(*callee, arguments).map(|text| text.0).collect())
                }
            },
        };
        (atom, Precedence::Atom)
    }

    /// The arguments of a call, with a literal bare where a neighbour gives it its type.
    fn arguments(&self, callee: Callee, arguments: &[NodeId]) -> impl Iterator<Item = Text> {
        let first = self.spec.function(callee).conditions();
        let neighbour = arguments[first..]
            .iter()
            .find(|&&node| !self.is_bare(node))
            .map(|&node| &self.spec.body[node].ty);
        arguments
            .iter()
            .enumerate()
            .map(move |(position, &argument)| self.beside(argument, neighbour.filter(|_| position >= first)))
    }

    fn beside(&self, node: NodeId, neighbour: Option<&Type>) -> Text {
        let takes = |ty: &Type, derivation| neighbour.is_some_and(|it| it.derive(derivation) == *ty);
        match &self.spec.body[node] {
            Node { kind: NodeKind::Const(literal @ Literal::Complex(..)), ty, .. }
                if takes(ty, Derivation::Complex) =>
            {
                bare_number(*literal)
            }
            Node { kind: NodeKind::Const(literal), ty, .. } if neighbour == Some(ty) && !is_natural(ty) => {
                bare_number(*literal)
            }
            Node { ty, .. } => match self.cast_index(node) {
                Some(index)
                    if neighbour != Some(&Type::TRUTH)
                        && takes(ty, if index.has_dims() { Derivation::Wide } else { Derivation::Real }) =>
                {
                    let precedence =
                        if let Expr::Binary(..) = index { Precedence::Sum } else { Precedence::Atom };
                    (self.spelling.index(index), precedence)
                }
                _ => self.texts[node].clone(),
            },
        }
    }

    /// The index expression that a node is a cast of, to a type that only a neighbour gives it.
    fn cast_index(&self, node: NodeId) -> Option<&Expr> {
        match &self.spec.body[node] {
            Node { kind: NodeKind::Call(Callee::Fixed(Function::CastSigned), arguments), ty, .. } => {
                self.index(arguments[0]).filter(|index| matches!(ty, Type::Derived(..)) || !index.has_dims())
            }
            _ => None,
        }
    }

    /// Whether a neighbour may give a node its type.
    fn is_bare(&self, node: NodeId) -> bool {
        let is_constant = |node: NodeId| matches!(self.spec.body[node].kind, NodeKind::Const(_));
        // A constant of a derived type is written as a cast, and must come out the same when that is read back.
        let Node { kind, ty, .. } = &self.spec.body[node];
        let is_cast = match (kind, ty) {
            (NodeKind::Call(Callee::Fixed(Function::CastSigned), from), Type::Derived(..)) => {
                is_constant(from[0])
            }
            _ => false,
        };
        self.cast_index(node).is_some() || is_constant(node) || is_cast
    }

    fn reduction(&self, callee: Callee, loops: &[usize], term: &str) -> String {
        let is_member = callee.is_search() || self.spec.function(callee).is_reduction();
        format!(
            "{}[{}]({term})",
            self.callee(callee, if is_member { Table::ReduceFn } else { Table::BinaryFn }),
            self.spelling.dims(loops)
        )
    }

    fn operator(&self, callee: Callee, arguments: &[NodeId]) -> Option<Text> {
        let Callee::Fixed(function) = callee else { return None };
        let (sign, precedence) = match function {
            Function::Neg => ("-", Precedence::Negation),
            Function::Invert => ("~", Precedence::Negation),
            Function::Pow => ("**", Precedence::Power),
            Function::FloorDiv => ("//", Precedence::Product),
            Function::Mod => ("%", Precedence::Product),
            Function::LeftShift => ("<<", Precedence::Shift),
            Function::RightShift => (">>", Precedence::Shift),
            Function::BitwiseAnd => ("&", Precedence::And),
            Function::BitwiseXor => ("^", Precedence::Xor),
            Function::BitwiseOr => ("|", Precedence::Or),
            Function::Mul => ("*", Precedence::Product),
            Function::Div => ("/", Precedence::Product),
            Function::Add => ("+", Precedence::Sum),
            Function::Sub => ("-", Precedence::Sum),
            Function::Eq => ("==", Precedence::Comparison),
            Function::Ne => ("!=", Precedence::Comparison),
            Function::Lt => ("<", Precedence::Comparison),
            Function::Le => ("<=", Precedence::Comparison),
            Function::Gt => (">", Precedence::Comparison),
            Function::Ge => (">=", Precedence::Comparison),
            _ => return None,
        };
        let groups_left = (Precedence::Or..=Precedence::Product).contains(&precedence);
        let mut operands = self.arguments(callee, arguments).enumerate().map(|(position, (text, own))| {
            let binds = own > precedence || (own == precedence && position == 0 && groups_left);
            if binds { text } else { format!("({text})") }
        });
        let text = operands.join(&format!(" {sign} "));
        Some((if arguments.len() == 1 { format!("{sign}{text}") } else { text }, precedence))
    }

    fn call(&self, callee: Callee, ty: &Type, arguments: Vec<String>) -> String {
        let kind = self.spec.function(callee).kind();
        let target = (kind == FunctionKind::Type).then(|| self.spelling.ty(ty));
        format!(
            "{}({})",
            self.callee(callee, Table::of(kind)),
            target.into_iter().chain(arguments).join(", ")
        )
    }

    fn callee(&self, callee: Callee, table: Table) -> String {
        match callee {
            Callee::Fixed(function) => self.spelling.function(table, function),
            Callee::Attribute(_) => self.spec.callee_name(callee),
        }
    }

    fn access(&self, access: usize, computed: &[NodeId]) -> String {
        let mut computed = computed.iter().map(|&node| {
            self.index(node).map_or_else(|| self.texts[node].0.clone(), |it| self.spelling.index(it))
        });
        let text =
            |index: &Subscript| index.affine().map(|it| self.spelling.index(it)).or_else(|| computed.next());
        let Access { operand, indices, .. } = &self.spec.accesses[access];
        let Operand { name, kind, .. } = &self.spec.operands[*operand];
        match kind {
            OperandKind::Scalar => name.clone(),
            _ if indices.is_empty() => format!("{name}[None]"),
            _ => format!("{name}[{}]", indices.iter().filter_map(text).join(", ")),
        }
    }

    /// Writes the statement for an output, and gives the loops that it reduces over.
    fn assignment(&mut self, output: usize, dependences: &[LoopSet]) -> Vec<usize> {
        let spec = self.spec;
        let assignment = &spec.assignments[output];
        let (target, element) = (
            self.access(assignment.access, &assignment.computed),
            &spec.operands[spec.accesses[assignment.access].operand].element,
        );
        let reductions = match spec.is_plain() {
            true => {
                (0..spec.loops.len()).filter(|&dim| spec.loop_kind(dim) == LoopKind::Reduction).collect_vec()
            }
            false => assignment.reduced.iter().collect(),
        };
        let lacking = dependences[assignment.value].without(spec.accesses[assignment.access].loops());
        let implied = if spec.accumulates(assignment) { lacking.iter().collect_vec() } else { Vec::new() };
        let reducer =
            spec.reducer(output).filter(|&callee| spec.function(callee).kind() == FunctionKind::Binary);
        let folded = || self.beside(spec.body[assignment.value].kind.arguments()[1], Some(element)).0;
        let (statement, reduced) = match reducer {
            Some(Callee::Fixed(Function::Add)) if implied == reductions => {
                (format!("{target} += {}", folded()), implied)
            }
            Some(callee) if !reductions.is_empty() => {
                (format!("{target} = {}", self.reduction(callee, &reductions, &folded())), reductions)
            }
            _ if let NodeKind::Reduce(callee, ..) = spec.body[assignment.value].kind => {
                // A sign keeps a reduction from folding into the output.
                let is_whole = callee.is_search()
                    && (assignment.computed.is_empty() || spec.searches_groups(assignment));
                (
                    format!(
                        "{target} = {}{}",
                        if is_whole { "" } else { "+" },
                        self.texts[assignment.value].0
                    ),
                    reductions,
                )
            }
            _ => (format!("{target} = {}", self.beside(assignment.value, Some(element)).0), implied),
        };
        self.statements.push(statement);
        reduced
    }
}

/// Whether `const` gives this type, so that upstream can read the literal.
fn is_natural(ty: &Type) -> bool {
    matches!(*ty, Type::Fixed(ElementType::I64 | ElementType::F64))
}

fn bare_number(literal: Literal) -> Text {
    let text = number(literal);
    let precedence = if text.starts_with('-') { Precedence::Negation } else { Precedence::Atom };
    (text, precedence)
}

fn number(literal: Literal) -> String {
    match literal {
        Literal::Int(i64::MIN) => format!("({} - 1)", i64::MIN + 1),
        Literal::Float(value) if !value.is_finite() => format!("float(\"{value}\")"),
        Literal::Complex(re, im) if !(re.is_finite() && im.is_finite()) => {
            format!("complex({}, {})", number(Literal::Float(re)), number(Literal::Float(im)))
        }
        _ => literal.to_string(),
    }
}

/// The value of `pad=`.
pub fn border(border: Border) -> String {
    match border {
        Border::Constant(literal) => number(literal),
        mode => {
            Border::NAMED.iter().filter(|it| it.1 == mode).map(|(name, _)| format!("\"{name}\"")).collect()
        }
    }
}
