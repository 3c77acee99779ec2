//! What each name in a Python file is bound to, at each point of the file.

use super::span;
use crate::diagnostic::Span;
use ruff_python_ast::{
    Expr, ExprContext, Identifier, Stmt, StmtFunctionDef,
    visitor::{Visitor, walk_expr, walk_stmt},
};
use rustc_hash::FxHashMap;

/// The module, or a function or class around an op.
pub type ScopeId = usize;

/// A point in a scope, from which the bindings made so far are seen.
#[derive(Clone, Copy)]
pub struct Point {
    pub scope: ScopeId,
    /// The number of bindings made before it.
    pub time: usize,
}

/// Where names are looked up: in a frame and those around it, and then at a point of the file.
#[derive(Clone, Copy)]
pub struct Environment {
    pub frame: Option<usize>,
    pub point: Point,
}

#[derive(Clone, Copy)]
pub struct PythonFunction<'a> {
    pub definition: &'a StmtFunctionDef,
    pub point: Point,
}

#[derive(Clone, Copy)]
pub enum Binding<'a> {
    /// `target = value`, where the target is the name or a tuple that holds it.
    Assigned {
        target: &'a Expr,
        value: &'a Expr,
        point: Point,
    },
    Function(PythonFunction<'a>),
    /// `import module`, or `from module import member`.
    Imported {
        module: &'a str,
        member: Option<&'a str>,
    },
    /// Set by Python that is not evaluated.
    Unknown(Span),
}

#[derive(Default)]
pub struct Scopes<'a> {
    /// The functions that may be ops, in the order of the file.
    pub decorated: Vec<PythonFunction<'a>>,
    bindings: Vec<(&'a str, Binding<'a>)>,
    /// The times at which each name of each scope was bound, in order.
    times: FxHashMap<(ScopeId, &'a str), Vec<usize>>,
    parents: Vec<Option<ScopeId>>,
    /// The functions whose bodies have yet to be walked, which see all that their scope binds.
    deferred: Vec<PythonFunction<'a>>,
    current: ScopeId,
}

impl<'a> Scopes<'a> {
    pub fn of(module: &'a [Stmt]) -> Self {
        let mut scopes = Self { parents: vec![None], ..Self::default() };
        module.iter().for_each(|statement| scopes.visit_stmt(statement));
        while let Some(PythonFunction { definition, point }) = scopes.deferred.pop() {
            scopes.current = scopes.parents.len();
            scopes.parents.push(Some(point.scope));
            for parameter in &definition.parameters {
                scopes.bind(parameter.name(), Binding::Unknown(span(parameter.name())));
            }
            definition.body.iter().for_each(|statement| scopes.visit_stmt(statement));
        }
        scopes.decorated.sort_by_key(|function| span(function.definition).start);
        scopes
    }

    /// The binding that `name` has at `point`, with the time at which it was made.
    pub fn find(&self, name: &'a str, point: Point) -> Option<(usize, Binding<'a>)> {
        let time =
            std::iter::successors(Some(point.scope), |&scope| self.parents[scope]).find_map(|scope| {
                let times = self.times.get(&(scope, name))?;
                times[..times.partition_point(|&time| time < point.time)].last()
            })?;
        Some((*time, self.bindings[*time].1))
    }

    /// Whether no function or class around `point` binds `name`.
    pub fn is_global(&self, name: &'a str, point: Point) -> bool {
        std::iter::successors(Some(point.scope), |&scope| self.parents[scope])
            .all(|scope| scope == 0 || !self.times.contains_key(&(scope, name)))
    }

    pub fn names(&self) -> impl Iterator<Item = &'a str> {
        self.bindings.iter().map(|(name, _)| *name)
    }

    fn point(&self) -> Point {
        Point { scope: self.current, time: self.bindings.len() }
    }

    fn bind(&mut self, name: &'a str, binding: Binding<'a>) {
        self.times.entry((self.current, name)).or_default().push(self.bindings.len());
        self.bindings.push((name, binding));
    }

    fn assign(&mut self, targets: &'a [Expr], value: &'a Expr) {
        let point = self.point();
        self.visit_expr(value);
        for target in targets {
            let first = self.bindings.len();
            self.visit_expr(target);
            for (_, binding) in &mut self.bindings[first..] {
                *binding = Binding::Assigned { target, value, point };
            }
        }
    }

    fn function(&mut self, definition: &'a StmtFunctionDef) {
        let function = PythonFunction { definition, point: self.point() };
        self.deferred.push(function);
        if definition.decorator_list.is_empty() {
            self.bind(&definition.name, Binding::Function(function));
        } else {
            self.decorated.push(function);
            self.bind(&definition.name, Binding::Unknown(span(&definition.name)));
        }
    }

    /// Walks a block that may not run. What it binds is known inside it, and unknown after it.
    fn uncertain_block(&mut self, block: &'a [Stmt]) {
        let first = self.bindings.len();
        block.iter().for_each(|statement| self.visit_stmt(statement));
        for time in first..self.bindings.len() {
            match self.bindings[time] {
                (name, Binding::Assigned { target, .. }) => self.forget(name, time, span(target)),
                (name, Binding::Function(function)) => {
                    self.forget(name, time, span(&function.definition.name))
                }
                // Imports under `try` or `if` choose between roots, and every root means the same.
                (_, Binding::Imported { .. } | Binding::Unknown(_)) => {}
            }
        }
    }

    /// Makes `name` unknown from here on, unless it has been bound since `time`.
    fn forget(&mut self, name: &'a str, time: usize, cause: Span) {
        if self.find(name, self.point()).is_some_and(|(last, _)| last == time) {
            self.bind(name, Binding::Unknown(cause));
        }
    }

    /// `changed` is the `x` of `x.append(..)` or `x[0] = ..`. It is unknown under each of its names, and so is
    /// what holds it.
    fn change_in_place(&mut self, changed: &'a Expr) {
        let (mut alias, mut point) = (changed, self.point());
        while let Expr::Name(name) = container(alias)
            && let Some((time, Binding::Assigned { value, point: earlier, .. })) = self.find(&name.id, point)
        {
            self.bindings[time].1 = Binding::Unknown(span(changed));
            (alias, point) = (value, earlier);
        }
    }

    /// After `global x`, any call may set `x`.
    fn share(&mut self, names: &'a [Identifier], scope: ScopeId) {
        for name in names {
            if let Some(times) = self.times.get_mut(&(scope, name.as_str())) {
                times.truncate(1);
                self.bindings[times[0]].1 = Binding::Unknown(span(name));
            }
        }
    }
}

/// The `x` of `x[0]["a"]`.
fn container(mut item: &Expr) -> &Expr {
    while let Expr::Subscript(subscript) = item {
        item = &subscript.value;
    }
    item
}

impl<'a> Visitor<'a> for Scopes<'a> {
    fn visit_stmt(&mut self, statement: &'a Stmt) {
        match statement {
            Stmt::Assign(assign) => self.assign(&assign.targets, &assign.value),
            Stmt::AnnAssign(assign) => {
                assign
                    .value
                    .iter()
                    .for_each(|value| self.assign(std::slice::from_ref(&assign.target), value));
            }
            Stmt::FunctionDef(definition) => self.function(definition),
            Stmt::ClassDef(class) => {
                self.parents.push(Some(self.current));
                let outer = std::mem::replace(&mut self.current, self.parents.len() - 1);
                class.body.iter().for_each(|statement| self.visit_stmt(statement));
                self.current = outer;
                self.bind(&class.name, Binding::Unknown(span(&class.name)));
            }
            Stmt::Import(import) => {
                for alias in &import.names {
                    let root = alias.name.split('.').next().unwrap_or_default();
                    let (name, module) =
                        alias.asname.as_ref().map_or((root, root), |name| (name, &alias.name));
                    self.bind(name, Binding::Imported { module, member: None });
                }
            }
            Stmt::ImportFrom(import) => {
                let module = import.module.as_ref().map_or(".", |module| module.as_str());
                for alias in &import.names {
                    let binding = Binding::Imported { module, member: Some(&alias.name) };
                    self.bind(alias.asname.as_ref().unwrap_or(&alias.name), binding);
                }
            }
            Stmt::Global(global) => self.share(&global.names, 0),
            Stmt::Nonlocal(nonlocal) => self.share(&nonlocal.names, self.parents[self.current].unwrap_or(0)),
            Stmt::With(with) => {
                with.items.iter().for_each(|item| self.visit_with_item(item));
                with.body.iter().for_each(|statement| self.visit_stmt(statement));
            }
            _ => walk_stmt(self, statement),
        }
    }

    fn visit_body(&mut self, block: &'a [Stmt]) {
        self.uncertain_block(block);
    }

    fn visit_expr(&mut self, expr: &'a Expr) {
        const CHANGES: &[&str] = &[
            "append",
            "extend",
            "insert",
            "pop",
            "remove",
            "clear",
            "sort",
            "reverse",
            "update",
            "setdefault",
            "popitem",
        ];
        match expr {
            Expr::Name(name) if name.ctx != ExprContext::Load => {
                self.bind(&name.id, Binding::Unknown(span(name)))
            }
            Expr::Subscript(subscript) if subscript.ctx != ExprContext::Load => {
                self.change_in_place(&subscript.value)
            }
            Expr::Attribute(method) if CHANGES.contains(&method.attr.as_str()) => {
                self.change_in_place(&method.value)
            }
            // Their variables are their own.
            Expr::ListComp(_)
            | Expr::SetComp(_)
            | Expr::DictComp(_)
            | Expr::Generator(_)
            | Expr::Lambda(_) => {}
            _ => walk_expr(self, expr),
        }
    }
}
