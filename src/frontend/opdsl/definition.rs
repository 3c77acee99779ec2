//! A decorated function as an op: its names, its parameters, and the order of its loops and symbols.

use super::{
    evaluator::Evaluator,
    scopes::Binding,
    span,
    value::{Declaration, ListKind, Located, Value},
    words::Builtin,
};
use crate::{
    affine::{Expr, LoopSet},
    diagnostic::{Result, Span},
    frontend::{
        clean_doc,
        draft::{Draft, separate_loops},
    },
    spec::{AttributeKind, Callee, NodeKind, OpSpec, Operand, OperandKind, Subscript, default_class_name},
};
use itertools::Itertools;
use ruff_python_ast as ast;

impl<'a> Evaluator<'a> {
    /// The op, unless the function's decorators are not OpDSL's.
    pub fn op(&mut self) -> Result<Option<OpSpec>> {
        let definition = self.function.definition;
        let mut decorators = definition.decorator_list.iter().rev().enumerate();
        let Some((inside, options)) = decorators.find_map(|(inside, it)| Some((inside, self.options(it)?)))
        else {
            return Ok(None);
        };
        if let Some(inner) = definition.decorator_list.last().filter(|_| inside > 0) {
            return Err(self.unsupported(span(inner), "decorator").into());
        }
        options.into_iter().try_for_each(|call| self.rename(call))?;
        self.draft.spec.doc = doc_string(&definition.body);
        let variables = self.parameters(&definition.parameters)?;
        self.environment = self.new_frame(self.environment);
        variables.into_iter().for_each(|(name, value)| self.set(name, value));
        self.run(&definition.body)?;
        self.finish().map(Some)
    }

    /// If the decorator is OpDSL's under any name, the call that gives its options. Nothing is evaluated,
    /// since most decorators that are not OpDSL's could not be.
    fn options(&self, decorator: &'a ast::Decorator) -> Option<Option<&'a ast::ExprCall>> {
        const LONGEST_ALIASING: usize = 16;
        let is_ours = |name: &str| name.parse() == Ok(Builtin::Decorator);
        let (mut expr, mut point, mut options) = (&decorator.expression, self.function.point, None);
        for _ in 0..LONGEST_ALIASING {
            match expr {
                ast::Expr::Call(call) => (expr, options) = (&call.func, options.or(Some(call))),
                ast::Expr::Attribute(member) => return is_ours(&member.attr).then_some(options),
                ast::Expr::Name(name) if is_ours(&name.id) => return Some(options),
                ast::Expr::Name(name) => match self.scopes.find(&name.id, point)?.1 {
                    Binding::Imported { member, .. } => return is_ours(member?).then_some(options),
                    Binding::Assigned { value, point: earlier, .. } => (expr, point) = (value, earlier),
                    _ => return None,
                },
                _ => return None,
            }
        }
        None
    }

    fn rename(&mut self, decorator: &'a ast::ExprCall) -> Result<()> {
        let mut arguments = self.arguments(decorator)?;
        if let Some(name) = arguments.option("op_name") {
            let text = self.text(&name)?;
            let spec = &mut self.draft.spec;
            (spec.name, spec.class_name, spec.span) = (text.into(), default_class_name(text), name.span);
        }
        if let Some(name) = arguments.option("op_class_name") {
            self.draft.spec.class_name = self.text(&name)?.into();
        }
        self.check_all_taken(arguments)
    }

    /// Declares the parameters, and gives the value of each inside the body.
    fn parameters(&mut self, parameters: &'a ast::Parameters) -> Result<Vec<(&'a str, Value<'a>)>> {
        let mut variables = Vec::new();
        for parameter in parameters {
            let (name, at) = (parameter.name().as_str(), span(parameter.name()));
            let Some(default) = parameter.default() else {
                let error = self.error(at, format!("parameter '{name}' is not declared"));
                return Err(error
                    .hint(format!("write {name}=TensorDef(T, S.N) or {name}=ScalarDef(T)"))
                    .into());
            };
            let declared = self.evaluate(default)?;
            let Value::Declaration(declaration) = &declared.value else {
                return Err(self
                    .expected("TensorDef, ScalarDef or an attribute's declaration", &declared)
                    .into());
            };
            variables.push((name, self.declare(name, declaration, at)?));
        }
        Ok(variables)
    }

    fn declare(&mut self, name: &str, declaration: &Declaration, span: Span) -> Result<Value<'a>> {
        match declaration {
            Declaration::Operand { kind, element, shape, index_dims, border } => {
                self.spend(shape.iter().flat_map(Expr::walk).count(), span)?;
                let operand = Operand {
                    name: name.into(),
                    kind: *kind,
                    element: element.clone(),
                    shape: shape.clone(),
                    border: *border,
                    span,
                };
                let operand = self.draft.operand(operand)?;
                self.pending.symbols.extend(shape.iter().flat_map(Expr::walk).filter_map(Expr::as_symbol));
                self.pending.index_dims.extend(index_dims.clone().map(|dims| (operand, dims)));
                if *kind != OperandKind::Scalar {
                    return Ok(Value::Tensor(operand));
                }
                let access = self.draft.access(operand, &[], span)?;
                self.draft.read(access, span).map(Value::Scalar)
            }
            Declaration::IndexAttribute { symbols, default } => {
                self.draft.index_attribute(name, symbols, default.clone(), span)?;
                self.pending.symbols.extend(symbols);
                let elements =
                    symbols.iter().map(|&symbol| Located { value: Value::index(Expr::Symbol(symbol)), span });
                Ok(self.new_list(ListKind::Tuple, elements))
            }
            Declaration::FunctionAttribute(default) => {
                let kind = AttributeKind::Function { kind: default.kind(), default: *default };
                Ok(Value::Function(Callee::Attribute(self.draft.attribute(name, kind, span)?)))
            }
        }
    }

    fn finish(&mut self) -> Result<OpSpec> {
        let roots = self.draft.assigned_values();
        let written = self.draft.spec.assignments.iter().map(|assignment| assignment.access);
        let accesses = written.chain(self.draft.reads_under(&roots)).collect_vec();
        let indices =
            accesses.iter().flat_map(|&access| self.draft.indices(access)).filter_map(Subscript::affine);
        let mut symbols =
            self.pending.symbols.iter().copied().chain(indices.flat_map(Expr::symbols)).collect_vec();
        let assignments = self.draft.spec.assignments.iter();
        let outermost = LoopSet::union(assignments.map(|it| it.reduced | self.draft.access_loops(it.access)))
            | self.draft.loops_of(&roots);
        let mut used = outermost;
        for kind in self.draft.kinds_under(&roots) {
            match kind {
                NodeKind::Symbol(symbol) => symbols.push(*symbol),
                NodeKind::Reduce(_, loops, _) => used = used | loops.iter().copied().collect(),
                _ => {}
            }
        }
        let loops = self.loop_order(used, outermost)?;
        let shape_only = self.shape_only_accesses(&accesses, used)?;
        let blank = Draft::new(&self.draft.spec.source, "", Span::default());
        let symbols = symbols.into_iter().unique().collect_vec();
        let mut spec =
            std::mem::replace(&mut self.draft, blank).finish_ordered(&shape_only, &loops, &symbols);
        separate_loops(&mut spec).map(|()| spec)
    }

    /// A domain need list only the loops of the assignments, `outermost`.
    fn loop_order(&self, used: LoopSet, outermost: LoopSet) -> Result<Vec<usize>> {
        let by_name = used.iter().sorted_by_key(|&dim| self.draft.dim_name(dim)).collect_vec();
        match &self.pending.domain {
            // With no assignment no dimension is in use, and the check of the outputs says it better.
            Some((domain, at)) if !self.draft.spec.assignments.is_empty() => {
                let listed: LoopSet = domain.iter().copied().collect();
                if listed.len() == domain.len() && listed.includes(outermost) && used.includes(listed) {
                    return Ok(domain.iter().copied().chain(by_name).unique().collect());
                }
                let (listed, used) = (self.dim_list(domain.iter().copied()), self.dim_list(by_name));
                let error =
                    self.error(*at, format!("the domain {listed} differs from the dimensions in use {used}"));
                Err(error.hint("list each dimension once, from the outermost loop to the innermost").into())
            }
            _ => Ok(by_name),
        }
    }

    fn shape_only_accesses(&mut self, accesses: &[usize], used: LoopSet) -> Result<Vec<usize>> {
        let mut shape_only = Vec::new();
        for (operand, dims) in std::mem::take(&mut self.pending.index_dims) {
            let Operand { name, span, .. } = &self.draft.spec.operands[operand];
            if !dims.iter().all(|&dim| used.contains(dim)) {
                let (listed, used) = (self.dim_list(dims), self.dim_list(used.iter()));
                let message = format!(
                    "the index_dims {listed} of '{name}' are not all among the dimensions in use {used}"
                );
                return Err(self.error(*span, message).hint("use each in a subscript, or remove it").into());
            }
            if !accesses.iter().any(|&access| self.draft.operand_of(access) == operand) {
                shape_only.push(self.draft.access(
                    operand,
                    &dims.into_iter().map(Expr::Dim).collect_vec(),
                    *span,
                )?);
            }
        }
        Ok(shape_only)
    }

    fn dim_list(&self, dims: impl IntoIterator<Item = usize>) -> String {
        format!("({})", dims.into_iter().map(|dim| self.draft.dim_name(dim)).join(", "))
    }
}

fn doc_string(body: &[ast::Stmt]) -> Option<String> {
    clean_doc(body.first()?.as_expr_stmt()?.value.as_string_literal_expr()?.value.to_str())
}
