//! Calls and their arguments: of scalar functions, and of the user's helpers.

use super::{
    evaluator::Evaluator,
    scopes::Environment,
    span,
    value::{Helper, HelperBody, ListKind, Located, Value},
    words::ListMethod,
};
use crate::{
    affine::Expr,
    diagnostic::{Result, Span},
    spec::{Callee, Derivation, Type},
};
use ruff_python_ast as ast;
use std::collections::VecDeque;

/// The arguments of a call that have not been taken yet.
pub struct Arguments<'a> {
    positional: VecDeque<Located<'a>>,
    keywords: Vec<(&'a ast::Identifier, Located<'a>)>,
    /// The keywords that have been asked for, to suggest.
    asked: Vec<&'a str>,
    pub span: Span,
}

impl<'a> Arguments<'a> {
    pub fn keyword(&mut self, name: &'a str) -> Option<Located<'a>> {
        self.asked.push(name);
        let position = self.keywords.iter().position(|(keyword, _)| *keyword == name)?;
        Some(self.keywords.remove(position).1)
    }

    /// A keyword argument for which `None` is the same as none.
    pub fn option(&mut self, name: &'a str) -> Option<Located<'a>> {
        self.keyword(name).filter(|given| !matches!(given.value, Value::None))
    }

    pub fn positional(&mut self) -> Option<Located<'a>> {
        self.positional.pop_front()
    }

    pub fn next(&mut self, name: &'a str) -> Option<Located<'a>> {
        self.positional().or_else(|| self.keyword(name))
    }

    pub fn rest(&mut self) -> Vec<Located<'a>> {
        self.positional.drain(..).collect()
    }
}

impl<'a> Evaluator<'a> {
    pub fn call(&mut self, call: &'a ast::ExprCall) -> Result<Value<'a>> {
        let callee = self.evaluate(&call.func)?;
        let (mut arguments, at) = (self.arguments(call)?, span(call));
        let value = match &callee.value {
            Value::Builtin(builtin) => self.call_builtin(*builtin, &mut arguments)?,
            Value::Python(builtin) => self.call_python(*builtin, &mut arguments)?,
            Value::Math(function) => self.call_math(*function, &mut arguments)?,
            Value::Method(list, method) => {
                let given = self.required(&mut arguments, "object")?;
                let items = match method {
                    ListMethod::Append => vec![given],
                    ListMethod::Extend => self.items(&given)?,
                };
                self.extend(*list, items, at).map(|()| Value::None)?
            }
            Value::Function(function) => self.call_function(*function, arguments.rest(), at)?,
            Value::Reducer(function, None) => self.reducer(*function, &arguments.rest())?,
            Value::Reducer(function, Some(dims)) => {
                let term = self.required(&mut arguments, "value")?;
                self.reduction(*function, dims.clone(), term)?
            }
            Value::Helper(helper) => return self.call_helper(helper, arguments, call),
            Value::Import(name) => return Err(self.imported_call(name, at).into()),
            _ => return Err(self.expected("a function", &callee).into()),
        };
        self.check_all_taken(arguments)?;
        Ok(value)
    }

    pub fn arguments(&mut self, call: &'a ast::ExprCall) -> Result<Arguments<'a>> {
        let positional = self.evaluate_all(&call.arguments.args)?.into();
        let mut keywords = Vec::new();
        for keyword in &call.arguments.keywords {
            let name = keyword.arg.as_ref().ok_or_else(|| self.unsupported(span(keyword), "use of '**'"))?;
            // Each is found by a search.
            self.spend(keywords.len(), span(keyword))?;
            keywords.push((name, self.evaluate(&keyword.value)?));
        }
        Ok(Arguments { positional, keywords, asked: Vec::new(), span: span(call) })
    }

    pub fn required(&self, arguments: &mut Arguments<'a>, name: &'a str) -> Result<Located<'a>> {
        let missing = arguments.span;
        arguments
            .next(name)
            .ok_or_else(|| self.error(missing, format!("this call lacks the argument '{name}'")).into())
    }

    pub fn check_all_taken(&self, arguments: Arguments<'a>) -> Result<()> {
        if let Some(extra) = arguments.positional.front() {
            return Err(self.error(extra.span, "this call has too many arguments").into());
        }
        if let Some((name, _)) = arguments.keywords.first() {
            let error = self.error(span(name), format!("unexpected keyword argument '{name}'"));
            return Err(error.suggest(name, arguments.asked).into());
        }
        Ok(())
    }

    fn call_function(&mut self, callee: Callee, arguments: Vec<Located<'a>>, at: Span) -> Result<Value<'a>> {
        if !self.draft.spec.function(callee).is_cast() {
            return self.apply(callee, arguments, at);
        }
        let [target, value] = &arguments[..] else {
            let name = self.draft.spec.callee_name(callee);
            let error =
                self.error(at, format!("'{name}' takes 2 arguments, but is given {}", arguments.len()));
            return Err(error.hint(format!("write {name}(U, value), with the type first")).into());
        };
        let target = self.element_type(target)?;
        // `D.i / S.N` is divided in the target's type.
        let beside = (value.value.has_index() && !value.value.is_fractional())
            .then(|| target.derive(Derivation::Wide));
        let value = match &value.value {
            Value::Index(index) if !matches!(**index, Expr::Binary(..)) => self.scalar(value, None)?,
            _ => self.scalar(value, beside.as_ref())?,
        };
        self.draft.call(callee, Some(target), vec![value], at).map(Value::Scalar)
    }

    fn call_helper(
        &mut self,
        helper: &Helper<'a>,
        mut arguments: Arguments<'a>,
        call: &ast::ExprCall,
    ) -> Result<Value<'a>> {
        let mut outer = helper.environment;
        // A function sees the bindings of the time of its call.
        outer.point.time = outer.point.time.max(self.environment.point.time);
        let environment = self.new_frame(outer);
        self.spend(helper.defaults.len(), arguments.span)?;
        if let Some(parameters) = helper.parameters {
            self.pass(parameters, &helper.defaults, &mut arguments, environment)?;
        }
        self.check_all_taken(arguments)?;
        let outcome = self.inside(environment, |this| match helper.body {
            HelperBody::Block(block) => this.run(block),
            HelperBody::Lambda(body) => Ok(this.evaluate(body)?.value),
        });
        let name = call.func.as_name_expr().map_or("the function", |name| &name.id);
        outcome.map_err(|error| self.with_use(error, name, span(call)))
    }

    fn pass(
        &mut self,
        parameters: &'a ast::Parameters,
        defaults: &[Option<Located<'a>>],
        arguments: &mut Arguments<'a>,
        environment: Environment,
    ) -> Result<()> {
        if let Some(keywords) = &parameters.kwarg {
            return Err(self.unsupported(span(&**keywords), "use of '**'").into());
        }
        let positional = parameters.posonlyargs.len() + parameters.args.len();
        let extra = arguments.positional.split_off(positional.min(arguments.positional.len()));
        for (parameter, default) in parameters.iter_non_variadic_params().zip(defaults) {
            let name = parameter.name().as_str();
            let given = arguments.next(name).or_else(|| default.clone());
            let given = given.map_or_else(|| self.required(arguments, name), Ok)?;
            self.inside(environment, |this| this.set(name, given.value));
        }
        match &parameters.vararg {
            Some(rest) => {
                let extra = self.new_list(ListKind::Tuple, extra);
                self.inside(environment, |this| this.set(rest.name(), extra));
            }
            None => arguments.positional = extra,
        }
        Ok(())
    }

    pub fn text<'t>(&self, text: &'t Located<'a>) -> Result<&'t str> {
        if let Value::Text(text) = &text.value {
            Ok(text)
        } else {
            Err(self.expected("a string", text).into())
        }
    }

    pub fn element_type(&self, ty: &Located) -> Result<Type> {
        match &ty.value {
            Value::Type(ty) => Ok(ty.clone()),
            _ => Err(self.expected("a type such as T, TV.T1 or F32", ty).into()),
        }
    }
}
