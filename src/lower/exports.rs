//! Chooses the functions that can be called, and specializes their arguments.

use super::{Calls, Mode, aliases, arrays, flow, lowering::Lowering};
use crate::{
    diagnostic::{Diagnostic, Place, Result},
    mlir::{
        self, attributes,
        builder::{Builder, Op, Value},
        inspect, ir, symbols, types,
    },
    runtime::{Kind, Layout, Parameter, Signature, ValueType},
};
use melior::{
    Context,
    ir::{Module, Type, TypeLike, ValueLike, operation::OperationLike, r#type::MemRefType},
};
use rustc_hash::{FxHashMap, FxHashSet};

/// The sizes of an array, and its strides in elements.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Geometry {
    pub shape: Vec<usize>,
    pub strides: Vec<isize>,
}

/// The signature of `entry`, or else of each public function.
pub fn signatures(module: &Module, entry: Option<&str>) -> Result<Vec<Signature>> {
    let root = ir::root(module);
    let functions = symbols::functions_by_name(module);
    if let Some(name) = entry {
        let function = functions.get(name).ok_or_else(|| unknown_entry(module, name))?;
        return Ok(vec![signature(*function, &functions)?]);
    }
    let called: FxHashSet<_> = ir::walk(root).into_iter().filter_map(symbols::callee).collect();
    let public = symbols::functions(module).filter(|&function| is_public(function));
    // A helper may take what a caller outside cannot pass, such as a vector.
    let outcomes =
        public.map(|function| (signature(function, &functions), called.contains(&symbols::name(function))));
    outcomes
        .filter(|(outcome, is_helper)| outcome.is_ok() || !is_helper)
        .map(|(outcome, _)| outcome)
        .collect()
}

fn is_public(function: Op) -> bool {
    ir::attribute(function, "sym_visibility").and_then(attributes::string).is_none_or(|name| name == "public")
}

fn unknown_entry(module: &Module, name: &str) -> Diagnostic {
    let known: Vec<_> = symbols::functions(module).map(symbols::name).collect();
    let place = match mlir::place(ir::root(module).location()).untraced().clone() {
        Place::Position { file, .. } => Place::File(file),
        place => place,
    };
    let error = Diagnostic::error(format!("there is no function '@{name}'")).placed(place);
    match &known[..] {
        [] => error,
        [only] => error.hint(format!("the only function is '@{only}'")),
        _ => error.hint(format!("the functions include '@{}'", known[..known.len().min(8)].join("', '@"))),
    }
}

fn signature<'c>(function: Op<'c>, functions: &FxHashMap<String, Op<'c>>) -> Result<Signature> {
    let (name, place) = (symbols::name(function), mlir::place(function.location()));
    let convert = |role: &str, index: usize, ty: Type| {
        value_type(ty).ok_or_else(|| {
            Diagnostic::error(format!("'@{name}' cannot be called from outside: {role} {index} is {ty}"))
                .placed(place.clone())
                .hint("use integers, floats, complex numbers, or ranked tensors or strided memrefs of those")
        })
    };
    let mut parameters = Vec::new();
    for (index, argument) in ir::arguments(ir::body(function)).into_iter().enumerate() {
        let ty = convert("argument", index, argument.r#type())?;
        parameters.push(Parameter {
            written: ty.kind == Kind::MemRef && aliases::is_written(argument, functions),
            ty,
        });
    }
    let results = symbols::function_type(function).1.into_iter().enumerate();
    let results = results.map(|(index, ty)| convert("result", index, ty)).collect::<Result<_, _>>()?;
    Ok(Signature { name, place, parameters, results })
}

fn value_type(ty: Type) -> Option<ValueType> {
    let element = types::element_type(types::signless(ty))?;
    let unsigned = (types::signless(ty) != ty).then(|| types::is_unsigned(ty));
    let (kind, layout) = match MemRefType::try_from(ty) {
        Ok(memref) if memref.memory_space().is_some() => return None,
        Ok(_) if inspect::has_identity_layout(ty) => (Kind::MemRef, Layout::Contiguous),
        Ok(_) => {
            let types::Layout { strides, offset } = types::layout(ty)?;
            (Kind::MemRef, Layout::Strided { strides, offset })
        }
        Err(_) if ty.is_shaped() => (Kind::Tensor, Layout::Contiguous),
        Err(_) => (Kind::Scalar, Layout::Contiguous),
    };
    let shape = if kind == Kind::Scalar { Vec::new() } else { types::shape(ty)? };
    Some(ValueType { kind, element, unsigned, shape, layout })
}

/// Drops what no export needs, and specializes the arguments of `entry`.
pub fn select(
    lowering: &mut Lowering,
    entry: Option<&str>,
    calls: &Calls,
    mode: Mode,
) -> Result<Vec<Signature>> {
    let mut exports = signatures(&lowering.module, entry)?;
    let mut by_name: FxHashMap<_, _> =
        exports.iter_mut().map(|export| (export.name.clone(), export)).collect();
    // Another signature would break the callers of a function.
    let may_specialize = entry.is_some_and(|name| !lowering.referenced().contains(name));
    let mut has_private = false;
    for function in lowering.functions() {
        let export = by_name.remove(&symbols::name(function));
        has_private |= export.is_none();
        ir::set_attribute(
            function,
            "sym_visibility",
            lowering.string(if export.is_some() { "public" } else { "private" }),
        );
        if let Some(export) = export {
            let any = Calls::default();
            prepare(lowering.context, function, export, if may_specialize { calls } else { &any }, mode);
        }
    }
    for op in lowering.top_level().filter(|&op| !ir::has_body(op)) {
        has_private = true;
        if ir::name(op) == "memref.global" && ir::attribute(op, "initial_value").is_some() {
            ir::set_attribute(op, "sym_visibility", lowering.string("private"));
        }
    }
    if has_private {
        // It only removes functions and globals that nothing refers to.
        lowering.run_passes("symbol-dce")?;
    }
    Ok(exports)
}

fn prepare<'c>(context: &'c Context, function: Op<'c>, export: &mut Signature, calls: &Calls, mode: Mode) {
    let arguments = ir::arguments(ir::body(function));
    let b = Builder::at_start(context, ir::body(function));
    for ((&argument, parameter), geometry) in
        arguments.iter().zip(&mut export.parameters).zip(calls.geometries)
    {
        if let Some(fitted) =
            geometry.as_ref().and_then(|geometry| fitted(&parameter.ty, geometry, calls, mode))
        {
            specialize(&b, argument, &mut parameter.ty, fitted);
        }
    }
    restate_type(context, function);
}

/// Makes a function's type agree with its arguments again.
fn restate_type<'c>(context: &'c Context, function: Op<'c>) {
    let inputs: Vec<_> = ir::arguments(ir::body(function)).iter().map(ValueLike::r#type).collect();
    symbols::set_function_type(context, function, &inputs, &symbols::function_type(function).1);
}

/// Each argument of an export, with what the host passes for it.
pub fn parameters<'a, 'c>(
    lowering: &Lowering<'c>,
    exports: &'a [Signature],
) -> Vec<(Value<'c>, &'a ValueType)> {
    let functions = symbols::functions_by_name(&lowering.module);
    let of = |export: &'a Signature| {
        let arguments = ir::arguments(ir::body(functions[&export.name]));
        arguments.into_iter().zip(export.parameters.iter().map(|parameter| &parameter.ty))
    };
    exports.iter().flat_map(of).collect()
}

/// The memref arguments that are written, and that share no memory with another argument or with themselves.
pub fn apart_outputs<'c>(lowering: &Lowering<'c>, exports: &[Signature], calls: &Calls) -> Vec<Value<'c>> {
    match exports {
        // What the host promises says nothing about a call from inside the module.
        [export] if calls.outputs_are_apart && !lowering.referenced().contains(&export.name) => {
            let all = parameters(lowering, exports).into_iter().zip(&export.parameters);
            all.filter(|(_, parameter)| parameter.written).map(|((argument, _), _)| argument).collect()
        }
        _ => Vec::new(),
    }
}

/// Gives the memrefs that tensor arguments have become the strides that they were specialized for.
pub fn state_layouts(lowering: &Lowering, exports: &[Signature]) {
    for (argument, ty) in parameters(lowering, exports).into_iter().filter(|it| it.1.kind == Kind::Tensor) {
        if ty.layout != Layout::Contiguous {
            argument.set_type(memref_type(types::element(argument.r#type()), ty));
            restate_type(lowering.context, flow::scope(argument).expect("it is a function's"));
        }
    }
}

/// The type under which to take an array, unless it is the declared one. Plain loops learn nothing from the
/// array: they take any strides, if it needs that.
fn fitted(
    declared: &ValueType,
    Geometry { shape, strides }: &Geometry,
    calls: &Calls,
    mode: Mode,
) -> Option<ValueType> {
    if declared.kind == Kind::Scalar || !declared.fits_shape(shape) {
        return None;
    }
    if mode == Mode::PlainLoops {
        let layout = Layout::Strided { strides: vec![None; shape.len()], offset: Some(0) };
        return (!declared.layout.fits(shape, strides)).then(|| ValueType { layout, ..declared.clone() });
    }
    if calls.have_any_size {
        return Some(ValueType { layout: Layout::class_of(shape, strides), ..declared.clone() });
    }
    let sizes = shape.iter().map(|&size| Some(size as i64)).collect();
    Some(ValueType { shape: sizes, layout: Layout::of(shape, strides), ..declared.clone() })
}

/// Leaves the argument as it is if its users cannot take `exact`. A call then says why.
fn specialize<'c>(b: &Builder<'c>, argument: Value<'c>, ty: &mut ValueType, exact: ValueType) {
    let (general, uses) = (argument.r#type(), ir::uses(argument));
    let specific = match ty.kind {
        Kind::Tensor => types::with_shape(general, &exact.shape),
        _ => memref_type(types::element(general), &exact),
    };
    let takes_any_memref =
        |op| matches!(ir::name(op), "linalg.generic" | "memref.dim" | "memref.load" | "memref.store");
    let needs_cast = ty.kind == Kind::Tensor || !uses.iter().all(|&(op, _)| takes_any_memref(op));
    if needs_cast && ty.kind == Kind::MemRef && !can_cast(specific, general) {
        return;
    }
    argument.set_type(specific);
    *ty = exact;
    if needs_cast && specific != general {
        let cast = arrays::cast(b, argument, general);
        uses.into_iter().for_each(|(op, index)| ir::set_operand(op, index, cast));
    }
}

fn can_cast(from: Type, to: Type) -> bool {
    let is_identity = inspect::has_identity_layout;
    let (Some(known), Some(wanted)) = (types::layout(from), types::layout(to)) else { return false };
    let known = known.strides.into_iter().chain([known.offset]);
    (is_identity(from) || !is_identity(to))
        && wanted.strides.into_iter().chain([wanted.offset]).zip(known).all(|(x, y)| x.is_none() || x == y)
}

fn memref_type<'c>(element: Type<'c>, ty: &ValueType) -> Type<'c> {
    let dense = types::memref(element, &ty.shape);
    match ty.layout.clone() {
        Layout::Contiguous => dense,
        Layout::Strided { strides, offset } => {
            types::strided(dense, &ty.shape, types::Layout { strides, offset })
        }
    }
}
