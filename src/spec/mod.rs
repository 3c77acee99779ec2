//! The one model of an op, whichever language it was written in.
//!
//! An op is a graph of scalar values over loops. Its parts refer to each other by position: an
//! [`Expr::Dim`] into `loops`, an [`Expr::Symbol`] into `symbols`, and so on.

mod access;
mod attribute;
mod batch;
mod body;
pub mod derivative;
mod extension;
pub mod formula;
mod function;
mod identity;
mod indices;
mod loops;
pub mod meaning;
mod sizes;
mod types;

pub use access::{Access, Border, Subscript};
pub use attribute::{Attribute, AttributeElement, AttributeKind, DataAttribute, DataForm, Presence};
pub use body::{Callee, Literal, Node, NodeId, NodeKind};
pub use function::{Function, FunctionKind};
pub use identity::Identity;
pub use sizes::{Axis, Contradiction, Tie};
pub use types::{Derivation, Type};

use crate::{
    affine::{Expr, LoopSet, Syntax},
    diagnostic::{Place, Source, Span},
};
use itertools::Itertools;
use std::sync::Arc;

#[derive(Clone, Debug, Hash)]
pub struct OpSpec {
    pub name: String,
    /// The name of its C++ class.
    pub class_name: String,
    pub doc: Option<String>,
    pub interfaces: Vec<Interface>,
    /// Whether its dialect supplies canonicalization patterns.
    pub has_canonicalizer: bool,
    /// What a use passes: the inputs, then the outputs.
    pub operands: Vec<Operand>,
    pub attributes: Vec<Attribute>,
    pub symbols: Vec<Symbol>,
    /// Outermost first.
    pub loops: Vec<Loop>,
    /// In the order of `operands`. An input has one access for each distinct
    /// subscript that it is read at, and an output for each that it is written at.
    pub accesses: Vec<Access>,
    /// The scalar computation. A node refers only to nodes before it, and every node is used.
    pub body: Vec<Node>,
    /// The value stored to each output, in order. Then come the further updates of those that have several.
    pub assignments: Vec<Assignment>,
    /// The text that every span points into.
    pub source: Arc<Source>,
    /// The op's name in that text.
    pub span: Span,
}

#[derive(Clone, Debug, Hash)]
pub struct Operand {
    pub name: String,
    pub kind: OperandKind,
    pub element: Type,
    /// The declared shape, over symbols. Subscripts, not this, decide the rank and the sizes.
    pub shape: Vec<Expr>,
    /// What a read outside it gives. Without one, that is an error.
    pub border: Option<Border>,
    pub span: Span,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum OperandKind {
    Scalar,
    /// An input tensor. One that only lends its shape has an access that the body never reads.
    Input,
    Output,
}

#[derive(Clone, Debug, Hash)]
pub struct Symbol {
    pub name: String,
    /// Where a use gives its value. A symbol without one names a size, and is in no affine subscript.
    pub attribute: Option<AttributeElement>,
}

#[derive(Clone, Debug, Hash)]
pub struct Loop {
    pub name: String,
    pub span: Span,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display, strum::EnumString)]
#[strum(serialize_all = "lowercase")]
pub enum LoopKind {
    Parallel,
    Reduction,
}

#[derive(Clone, Debug, Hash)]
pub struct Assignment {
    /// The output's access.
    pub access: usize,
    /// The value of each computed subscript of that access. An assignment that has any is a scatter.
    pub computed: Vec<NodeId>,
    pub value: NodeId,
    /// The loops that it folds into the output, or that a scatter searches over.
    pub reduced: LoopSet,
    pub span: Span,
}

impl Assignment {
    /// The nodes that it needs: its computed subscripts, and then its value.
    pub fn roots(&self) -> impl Iterator<Item = NodeId> {
        self.computed.iter().copied().chain([self.value])
    }
}

/// Displayed as its name in ODS and YAML.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, strum::Display, strum::EnumString, strum::EnumIter)]
pub enum Interface {
    #[strum(to_string = "LinalgContractionOpInterface")]
    Contraction,
    #[strum(to_string = "LinalgConvolutionOpInterface")]
    Convolution,
    #[strum(to_string = "LinalgFillOpInterface")]
    Fill,
}

impl OpSpec {
    pub fn inputs(&self) -> &[Operand] {
        &self.operands[..self.operands.partition_point(|operand| operand.kind != OperandKind::Output)]
    }

    pub fn outputs(&self) -> &[Operand] {
        &self.operands[self.inputs().len()..]
    }

    /// An op with no loops runs over the shape of its first output, at any rank. Scalars and rank-0
    /// operands broadcast; the other operands have that shape.
    pub fn is_rank_polymorphic(&self) -> bool {
        self.loops.is_empty() && self.accesses.iter().all(|access| access.indices.is_empty())
    }

    /// Whether a use's attributes must be known before the maps can be built.
    pub fn has_dynamic_maps(&self) -> bool {
        self.attributes.iter().any(|attribute| matches!(attribute.kind, AttributeKind::Data(_)))
    }

    pub fn accesses_of(&self, operand: usize) -> &[Access] {
        let start = self.accesses.partition_point(|access| access.operand < operand);
        &self.accesses[start..self.accesses.partition_point(|access| access.operand <= operand)]
    }

    /// The name of the operand of an access.
    pub fn accessed_name(&self, access: usize) -> &str {
        &self.operands[self.accesses[access].operand].name
    }

    pub fn accesses_output(&self, access: usize) -> bool {
        self.operands[self.accesses[access].operand].kind == OperandKind::Output
    }

    /// Whether the body reads an operand at any subscript. An input that it does not read only lends its shape.
    pub fn reads_operand(&self, operand: usize) -> bool {
        self.body.iter().filter_map(|node| node.kind.access()).any(|it| self.accesses[it].operand == operand)
    }

    /// The symbols that an attribute gives values to, each with the position of its element.
    pub fn symbols_of(&self, attribute: usize) -> impl Iterator<Item = (usize, usize)> {
        let sources =
            self.symbols.iter().enumerate().filter_map(|(symbol, it)| Some((symbol, it.attribute?)));
        sources
            .filter(move |(_, source)| source.attribute == attribute)
            .map(|(symbol, it)| (symbol, it.element))
    }

    /// The rank that the subscripts give an operand.
    pub fn rank(&self, operand: usize) -> usize {
        self.accesses_of(operand).first().map_or(0, |access| access.indices.len())
    }

    /// Whether the body reads this access. Reading an output gives its value before the iteration.
    pub fn reads(&self, access: usize) -> bool {
        self.body.iter().any(|node| node.kind.access() == Some(access))
    }

    /// Whether the value that is stored depends on the one that it replaces.
    pub fn accumulates(&self, assignment: &Assignment) -> bool {
        self.depends_on_read(assignment.access)[assignment.value]
    }

    /// For each node, whether it is a source or is computed from one.
    pub fn depends_on(&self, is_source: impl Fn(NodeId) -> bool) -> Vec<bool> {
        let mut depends = Vec::with_capacity(self.body.len());
        for (id, node) in self.body.iter().enumerate() {
            depends.push(is_source(id) || node.kind.arguments().iter().any(|&argument| depends[argument]));
        }
        depends
    }

    pub fn depends_on_read(&self, access: usize) -> Vec<bool> {
        self.depends_on(|node| self.body[node].kind.access() == Some(access))
    }

    /// The function that folds values into an output, if it is assigned `f(itself, e)`.
    pub fn reducer(&self, output: usize) -> Option<Callee> {
        let Assignment { access, value, .. } = &self.assignments[output];
        match &self.body[*value].kind {
            NodeKind::Call(callee, arguments) if arguments.len() == 2 => {
                (self.body[arguments[0]].kind.access() == Some(*access)).then_some(*callee)
            }
            _ => None,
        }
    }

    /// The function that `callee` stands for when a use sets no attribute.
    pub fn function(&self, callee: Callee) -> Function {
        match callee {
            Callee::Fixed(function) => function,
            Callee::Attribute(attribute) => match self.attributes[attribute].kind {
                AttributeKind::Function { default, .. } => default,
                AttributeKind::Data(_) => unreachable!("only a function attribute is called"),
            },
        }
    }

    pub fn callee_name(&self, callee: Callee) -> String {
        match callee {
            Callee::Fixed(function) => function.to_string(),
            Callee::Attribute(attribute) => self.attributes[attribute].name.clone(),
        }
    }

    pub fn place(&self, span: Span) -> Place {
        Place::Text(self.source.clone(), span)
    }

    /// An index or a declared size in the definition's own names: `ow * SW + kw`.
    pub fn index_text(&self, index: &Expr) -> String {
        index.to_text(Syntax::Mlir, &|dim| self.loops[dim].name.clone(), &|symbol| {
            self.symbols[symbol].name.clone()
        })
    }

    /// `I[n, ow * SW + kw]`, with `...` for a computed subscript.
    pub fn access_text(&self, access: &Access) -> String {
        let text = |index: &Subscript| index.affine().map_or("...".into(), |index| self.index_text(index));
        let indices = access.indices.iter().map(text).join(", ");
        format!("{}[{indices}]", self.operands[access.operand].name)
    }
}

/// Each part of `name` under Python's `title()`, then `Op`: `mmt4d` gives `Mmt4DOp`.
pub fn default_class_name(name: &str) -> String {
    let previous = std::iter::once('_').chain(name.chars());
    let titled = name.chars().zip(previous).map(|(letter, previous)| {
        if previous.is_ascii_alphabetic() { letter.to_ascii_lowercase() } else { letter.to_ascii_uppercase() }
    });
    titled.filter(|&letter| letter != '_').chain("Op".chars()).collect()
}
