//! Calls of OpDSL's own words, most of which declare a part of the op.

use super::{
    calls::Arguments,
    evaluator::Evaluator,
    value::{Declaration, Located, Value},
    words::{Builtin, Table},
};
use crate::{
    diagnostic::{Result, Span},
    spec::{Border, Callee, Literal, OperandKind, Type},
};
use itertools::Itertools;
use std::rc::Rc;

impl<'a> Evaluator<'a> {
    pub fn call_builtin(&mut self, builtin: Builtin, arguments: &mut Arguments<'a>) -> Result<Value<'a>> {
        let at = arguments.span;
        let declaration = match builtin {
            Builtin::TensorDef => self.tensor(arguments)?,
            Builtin::ScalarDef => {
                let element = self.operand_type(arguments)?;
                Declaration::Operand {
                    kind: OperandKind::Scalar,
                    element,
                    shape: Vec::new(),
                    index_dims: None,
                    border: None,
                }
            }
            Builtin::IndexAttrDef | Builtin::AttributeDef => self.index_attribute(arguments)?,
            Builtin::UnaryFnAttrDef => self.function_attribute(Table::UnaryFn, arguments)?,
            Builtin::BinaryFnAttrDef => self.function_attribute(Table::BinaryFn, arguments)?,
            Builtin::TernaryFnAttrDef => self.function_attribute(Table::TernaryFn, arguments)?,
            Builtin::TypeFnAttrDef => self.function_attribute(Table::TypeFn, arguments)?,
            Builtin::DimDef => return self.named(Table::D, arguments),
            Builtin::SymbolDef => return self.named(Table::S, arguments),
            Builtin::TypeVar => return self.named(Table::Tv, arguments),
            Builtin::Domain | Builtin::Implements | Builtin::Defines => {
                return self.describe_op(builtin, &arguments.rest(), at).map(|()| Value::None);
            }
            Builtin::Const => {
                let number = self.required(arguments, "value")?;
                let Value::Number(_) = number.value else {
                    return Err(self.expected("a number", &number).into());
                };
                return self.scalar(&Located { span: at, ..number }, None).map(Value::Scalar);
            }
            Builtin::Index => {
                let given = self.required(arguments, "dim")?;
                let Value::Index(_) = given.value else {
                    return Err(self.expected("a dimension such as D.i", &given).into());
                };
                return self
                    .index(&given)
                    .and_then(|index| self.draft.index_node(&index, at))
                    .map(Value::Scalar);
            }
            Builtin::Float => return self.float(&self.required(arguments, "x")?),
            Builtin::Decorator => return Err(self.unsupported(at, "call of the decorator").into()),
        };
        Ok(Value::Declaration(Rc::new(declaration)))
    }

    fn describe_op(&mut self, builtin: Builtin, items: &[Located<'a>], at: Span) -> Result<()> {
        for item in items {
            match (builtin, &item.value) {
                (Builtin::Implements, Value::Interface(interface)) => self.draft.implement(*interface),
                (Builtin::Implements, _) => return Err(self.expected("an interface", item).into()),
                (Builtin::Defines, Value::Canonicalizer) => self.draft.spec.has_canonicalizer = true,
                (Builtin::Defines, _) => return Err(self.expected("'Canonicalizer'", item).into()),
                _ => {
                    let dim = self.dim(item)?;
                    self.pending.domain.get_or_insert((Vec::new(), at)).0.push(dim);
                }
            }
        }
        Ok(())
    }

    fn tensor(&mut self, arguments: &mut Arguments<'a>) -> Result<Declaration> {
        let element = self.operand_type(arguments)?;
        let shape = arguments.rest().iter().map(|size| self.index(size)).try_collect()?;
        let index_dims = arguments.option("index_dims").map(|list| self.items(&list)).transpose()?;
        let index_dims =
            index_dims.map(|dims| dims.iter().map(|dim| self.dim(dim)).try_collect()).transpose()?;
        let kind = match arguments.option("output") {
            None | Some(Located { value: Value::Bool(false), .. }) => OperandKind::Input,
            Some(Located { value: Value::Bool(true), .. }) => OperandKind::Output,
            Some(other) => return Err(self.expected("True or False", &other).into()),
        };
        let border = arguments.option("pad").map(|pad| self.border(&pad, kind)).transpose()?;
        Ok(Declaration::Operand { kind, element, shape, index_dims, border })
    }

    fn border(&self, pad: &Located<'a>, kind: OperandKind) -> Result<Border> {
        match (&pad.value, pad.value.as_number()) {
            _ if kind == OperandKind::Output => {
                let hint = "keep its subscripts in range, with '%', or with 'min' and 'max'";
                Err(self.error(pad.span, "an output has no border").hint(hint).into())
            }
            (_, Some(number)) => Ok(Border::Constant(number)),
            (Value::Text(mode), _) => self.draft.choose("border", mode, &Border::NAMED, pad.span),
            _ => Err(self.expected("a number, or a mode such as \"edge\"", pad).into()),
        }
    }

    fn operand_type(&self, arguments: &mut Arguments<'a>) -> Result<Type> {
        let given = self.required(arguments, "type_var")?;
        match self.element_type(&given)? {
            ty @ Type::Derived(..) => {
                let error = self.error(given.span, format!("an operand cannot have the type {ty}"));
                Err(error.hint("give it a type variable of its own; a call works that out").into())
            }
            ty => Ok(ty),
        }
    }

    fn index_attribute(&mut self, arguments: &mut Arguments<'a>) -> Result<Declaration> {
        let default = arguments.option("default").map(|list| self.items(&list)).transpose()?;
        let integer = |item: &Located| match item.value {
            Value::Number(Literal::Int(value)) => Ok(value),
            _ => Err(self.expected("an integer", item)),
        };
        let symbol = |item: &Located| {
            let symbol = if let Value::Index(expr) = &item.value { expr.as_symbol() } else { None };
            symbol.ok_or_else(|| self.expected("a symbol such as S.SW", item))
        };
        let default = default.map(|items| items.iter().map(integer).try_collect()).transpose()?;
        Ok(Declaration::IndexAttribute {
            symbols: arguments.rest().iter().map(symbol).try_collect()?,
            default,
        })
    }

    fn function_attribute(&self, table: Table, arguments: &mut Arguments<'a>) -> Result<Declaration> {
        let default = self.required(arguments, "default")?;
        match default.value {
            Value::Function(Callee::Fixed(function)) if table.holds(function) && function.is_mlirs() => {
                Ok(Declaration::FunctionAttribute(function))
            }
            Value::Function(Callee::Fixed(function)) if table.holds(function) => {
                let error = self.error(default.span, format!("an attribute cannot choose '{function}'"));
                Err(error
                    .hint(format!("it chooses among MLIR's: {}", function.kind().members().join(", ")))
                    .into())
            }
            _ => Err(self.error(default.span, format!("the default must be a member of {table}")).into()),
        }
    }

    fn named(&mut self, table: Table, arguments: &mut Arguments<'a>) -> Result<Value<'a>> {
        let name = self.required(arguments, "name")?;
        self.table_member(table, self.text(&name)?, arguments.span)
    }
}
