//! A small use of an op that passes its checks.

use crate::{
    scalar::ElementType,
    spec::*,
    verify::{AttributeValue, Definition, OperandType, bind, elements_used},
};
use itertools::Itertools;

/// The trip count of every loop whose size is not declared as a number. With one count for all, axes that are declared equal are.
const TRIPS: i64 = 4;

pub struct Example {
    /// A function that uses the op.
    pub mlir: String,
    /// The command that runs the op on arrays.
    pub command: String,
}

/// `None` if no simple choice of types, sizes and attributes fits the op.
pub fn example(op: &Definition) -> Option<Example> {
    let attributes = attribute_values(op)?;
    let given = attributes
        .iter()
        .map(|it| (it.name.to_string(), AttributeValue::Integers(it.values.clone())))
        .collect_vec();
    let candidates = [ElementType::F32, ElementType::I32, ElementType::F64, ElementType::I64];
    let mut typed = candidates.into_iter().filter_map(|element| operand_types(op, element, &attributes));
    let operands = typed.find(|operands| bind(op, operands, &given).is_ok())?;
    Some(Example { mlir: function(op, &operands, &attributes), command: command(op, &operands, &attributes) })
}

struct Setting<'a> {
    name: &'a str,
    position: usize,
    data: &'a DataAttribute,
    values: Vec<i64>,
}

/// The defaults, and ones for each required attribute.
fn attribute_values(spec: &OpSpec) -> Option<Vec<Setting<'_>>> {
    let mut settings = Vec::new();
    for (position, Attribute { name, kind, .. }) in spec.attributes.iter().enumerate() {
        let AttributeKind::Data(data) = kind else { continue };
        let count = data.form.count().unwrap_or_else(|| elements_used(spec, position).max(1));
        let values = match &data.presence {
            Presence::Optional => continue,
            Presence::Default(values) => values.clone(),
            Presence::Required => (count <= crate::limits::SYMBOLS).then(|| vec![1; count])?,
        };
        settings.push(Setting { name, position, data, values });
    }
    Some(settings)
}

fn operand_types(spec: &OpSpec, element: ElementType, settings: &[Setting]) -> Option<Vec<OperandType>> {
    let selects = spec.body.iter().filter_map(|node| match &node.kind {
        NodeKind::Call(callee, arguments) if spec.function(*callee) == Function::Select => Some(arguments[0]),
        _ => None,
    });
    let whole = whole_types(spec);
    let conditions = selects.map(|condition| &spec.body[condition].ty).unique().collect_vec();
    let value = |symbol: usize| {
        let AttributeElement { attribute, element } = spec.symbols[symbol].attribute?;
        settings.iter().find(|setting| setting.position == attribute)?.values.get(element).copied()
    };
    let trip = |axes: Vec<Axis>| axes.into_iter().find_map(|axis| spec.literal_size(axis)).unwrap_or(TRIPS);
    let trips = spec.loop_axes().into_iter().map(trip).collect_vec();
    let size = |operand, dimension: usize| {
        if let Some(size) = spec.literal_size(Axis { operand, dimension }) {
            return Some(size);
        }
        let axis = Axis { operand, dimension };
        if spec.has_border(axis) || spec.subscripts(axis).contains(&Subscript::Computed) {
            return Some(TRIPS);
        }
        let indices = spec.subscripts(axis).filter_map(Subscript::affine);
        let ranges = indices.map(|index| index.bind_symbols(value)?.range(&trips));
        ranges.process_results(|ranges| ranges.map(|range| range.max).max()).ok()??.checked_add(1)
    };
    let operand_type = |(position, operand): (usize, &Operand)| {
        let element = match operand.element {
            Type::Fixed(fixed) => fixed,
            _ if conditions.contains(&&operand.element) => ElementType::I1,
            _ if whole.contains(&&operand.element) => ElementType::I64,
            _ => element,
        };
        let sizes: Vec<_> =
            (0..spec.rank(position)).map(|dimension| size(position, dimension)).collect::<Option<_>>()?;
        Some(match operand.kind {
            OperandKind::Scalar => OperandType::scalar(element),
            _ if spec.is_rank_polymorphic() => OperandType::array(element, &[TRIPS; 2]),
            _ => OperandType::array(element, &sizes),
        })
    };
    spec.operands.iter().enumerate().map(operand_type).collect()
}

/// The types of the values that are subscripts, and of the outputs that hold positions.
fn whole_types(spec: &OpSpec) -> Vec<&Type> {
    let gathered =
        spec.body.iter().filter(|node| node.kind.access().is_some()).flat_map(|node| node.kind.arguments());
    let subscripts = gathered.chain(spec.assignments.iter().flat_map(|assignment| &assignment.computed));
    let outputs = spec.outputs().iter().zip(&spec.assignments);
    let positions =
        outputs.filter(|(_, it)| spec.body[it.value].kind.callee().is_some_and(Callee::is_search));
    subscripts
        .map(|&node| spec.body[node].ty.base())
        .chain(positions.map(|(output, _)| &output.element))
        .collect()
}

fn function(spec: &OpSpec, operands: &[OperandType], settings: &[Setting]) -> String {
    // MLIR's names are ASCII.
    let name = |(position, operand): (usize, &Operand)| match operand.name.is_ascii() {
        true => format!("%{}", operand.name),
        false => format!("%operand.{position}"),
    };
    let names = spec.operands.iter().enumerate().map(name).collect_vec();
    let types = operands.iter().map(mlir_type).collect_vec();
    let (inputs, outputs) = (spec.inputs().len(), spec.outputs().len());
    let group = |word, range: std::ops::Range<usize>| match range.is_empty() {
        true => String::new(),
        false => format!("\n      {word}({} : {})", names[range.clone()].join(", "), types[range].join(", ")),
    };
    let arguments = names.iter().zip(&types).map(|(name, ty)| format!("{name}: {ty}")).join(", ");
    let attributes = if settings.is_empty() {
        String::new()
    } else {
        format!(" {{{}}}", settings.iter().map(attribute).join(", "))
    };
    let (values, results) =
        ((0..outputs).map(|result| format!("%{result}")).join(", "), types[inputs..].join(", "));
    let returned = if outputs == 1 { results.clone() } else { format!("({results})") };
    let (ins, outs) = (group("ins", 0..inputs), group("outs", inputs..inputs + outputs));
    format!(
        "func.func @main({arguments}) -> {returned} {{\n  {values} = rlinalg.{}{attributes}{ins}{outs} -> {returned}\n  return {values} : {results}\n}}",
        spec.name
    )
}

fn mlir_type(ty: &OperandType) -> String {
    let sizes = ty.shape().iter().flatten().map(|size| format!("{size}x")).join("");
    if ty.sizes.is_some() { format!("tensor<{sizes}{}>", ty.element) } else { ty.element.to_string() }
}

fn attribute(Setting { name, data, values, .. }: &Setting) -> String {
    let number = |value: &i64| if data.element.is_float() { format!("{value}.0") } else { value.to_string() };
    let typed = |value| format!("{} : {}", number(value), data.element);
    match data.form {
        DataForm::Scalar => format!("{name} = {}", typed(&values[0])),
        DataForm::Array => format!("{name} = [{}]", values.iter().map(typed).join(", ")),
        DataForm::Dense(_) if values.iter().all_equal() => {
            format!("{name} = dense<{}> : tensor<{data}>", number(&values[0]))
        }
        DataForm::Dense(_) => format!("{name} = dense<{values:?}> : tensor<{data}>"),
    }
}

fn command(spec: &OpSpec, operands: &[OperandType], settings: &[Setting]) -> String {
    let attributes = settings
        .iter()
        .map(|setting| format!(" --attr {}={}", setting.name, setting.values.iter().join(",")));
    let inputs = spec.inputs().iter().map(|input| match input.kind {
        OperandKind::Scalar => " --input 1".into(),
        _ => format!(" --input {}.npy", input.name),
    });
    // With only scalars to go by, nothing tells the outputs' shapes.
    let has_arrays = spec.inputs().iter().any(|input| input.kind == OperandKind::Input);
    let outputs = spec.outputs().iter().zip(&operands[spec.inputs().len()..]).zip(&spec.assignments).map(
        |((Operand { name, .. }, ty), assignment)| {
            let shape = ty.shape().iter().flatten().join("x");
            let shape = if has_arrays && assignment.computed.is_empty() || shape.is_empty() {
                String::new()
            } else {
                format!(" --shape {name}={shape}")
            };
            format!("{shape} --output {name}.npy")
        },
    );
    format!("rlinalg-opt run --op {}{}", spec.name, attributes.chain(inputs).chain(outputs).join(""))
}
