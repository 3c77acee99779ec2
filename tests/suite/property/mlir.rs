//! Writes a program as the text of the function `main`.

use super::model::{Array, Id, Program, Size, Step, row_major};
use itertools::Itertools;
use rlinalg::scalar::ElementType;

pub fn module(program: &Program) -> String {
    let mut writer = Writer { program, lines: Vec::new(), ops: 0 };
    program.steps.iter().for_each(|step| writer.step(step));
    let parameters = program.arguments.iter().map(|&(id, _)| format!("%a{id}: {}", writer.ty(id))).join(", ");
    let returned = if program.results.is_empty() { String::new() } else { writer.typed(&program.results) };
    let (results, body) = (writer.types(&program.results), writer.lines.join("\n  "));
    format!("func.func @main({parameters}) -> ({results}) {{\n  {body}\n  return {returned}\n}}\n")
}

struct Writer<'a> {
    program: &'a Program,
    lines: Vec<String>,
    ops: usize,
}

impl Writer<'_> {
    fn ty(&self, id: Id) -> String {
        let Array { ty, shape, dynamic, is_scalar } = &self.program.arrays[id];
        let sizes = shape
            .iter()
            .zip(dynamic)
            .map(|(size, &free)| if free { "?x".into() } else { format!("{size}x") });
        let sizes: String = sizes.collect();
        match self.program.placement(id) {
            _ if *is_scalar => ty.to_string(),
            _ if !self.program.on_memrefs => format!("tensor<{sizes}{ty}>"),
            Some(at) if !at.static_strides || at.strides != row_major(shape) => {
                let strides =
                    at.strides.iter().map(|s| if at.static_strides { s.to_string() } else { "?".into() });
                format!("memref<{sizes}{ty}, strided<[{}], offset: ?>>", strides.format(", "))
            }
            _ => format!("memref<{sizes}{ty}>"),
        }
    }

    fn types(&self, ids: &[Id]) -> String {
        ids.iter().map(|&id| self.ty(id)).join(", ")
    }

    fn typed(&self, ids: &[Id]) -> String {
        format!("{} : {}", names(ids), self.types(ids))
    }

    fn value(&mut self, text: String) -> String {
        let name = format!("%{}", self.lines.len());
        self.lines.push(format!("{name} = {text}"));
        name
    }

    fn constant(&mut self, value: f64, ty: ElementType) -> String {
        let literal = match ty {
            ElementType::Complex(part) => {
                return self.value(format!("complex.constant [{value:?} : {part}, 0.0 : {part}] : {ty}"));
            }
            ElementType::I1 => ((value as i64) & 1).to_string(),
            ElementType::Float(_) if value.is_finite() => format!("{value:?}"),
            ElementType::Float(_) => format!("{:#X}", super::reference::Value::exact(value).bits(ty)),
            _ => (value as i64).to_string(),
        };
        self.value(format!("arith.constant {literal} : {ty}"))
    }

    fn size(&mut self, size: Size) -> String {
        match size {
            Size::Argument(id) => format!("%a{id}"),
            Size::Axis(id, axis) => {
                let axis = self.constant(axis as f64, ElementType::Index);
                let dialect = if self.program.on_memrefs { "memref" } else { "tensor" };
                self.value(format!("{dialect}.dim %a{id}, {axis} : {}", self.ty(id)))
            }
        }
    }

    /// A structured op, which on tensors has results.
    fn structured(&self, head: String, outputs: &[Id], results: &[Id]) -> String {
        let op = format!("{head} outs({})", self.typed(outputs));
        if self.program.on_memrefs {
            op
        } else {
            format!("{} = {op} -> ({})", names(results), self.types(results))
        }
    }

    fn step(&mut self, step: &Step) {
        let arrays = &self.program.arrays;
        let line = match step {
            Step::Allocate(id, sizes) => {
                let op = if self.program.on_memrefs { "memref.alloc" } else { "tensor.empty" };
                let sizes = sizes.iter().map(|&size| self.size(size)).join(", ");
                format!("%a{id} = {op}({sizes}) : {}", self.ty(*id))
            }
            &Step::Fill { value, into, result } => {
                let ty = arrays[into].ty;
                let value = self.constant(value, ty);
                self.structured(format!("linalg.fill ins({value} : {ty})"), &[into], &[result])
            }
            Step::Apply { op, operands, results } => self.apply(&op.steps(), operands, results),
            Step::Formula { operands, results, .. } => self.apply(&[], operands, results),
            Step::Pad { source, low, value, result } => self.pad(*source, low, *value, *result),
            Step::Slice { source, offsets, steps, result } => {
                let (shape, from, to) = (&arrays[*result].shape, self.ty(*source), self.ty(*result));
                format!(
                    "%a{result} = tensor.extract_slice %a{source}{offsets:?} {shape:?} {steps:?} : {from} to {to}"
                )
            }
            &Step::Concat { sources: [a, b], axis, result } => {
                let [first, second, both] = [a, b, result].map(|id| self.ty(id));
                format!("%a{result} = tensor.concat dim({axis}) %a{a}, %a{b} : ({first}, {second}) -> {both}")
            }
            Step::Reshape { source, axis, sizes, result } => self.reshape(*source, *axis, sizes, *result),
        };
        self.lines.push(line);
    }

    fn apply(&mut self, steps: &[i64], operands: &[Id], results: &[Id]) -> String {
        let attribute = match steps {
            [] => String::new(),
            steps => format!(" {{steps = dense<{steps:?}> : tensor<{}xi64>}}", steps.len()),
        };
        let (inputs, outputs) = operands.split_at(operands.len() - results.len());
        self.ops += 1;
        self.structured(
            format!("rlinalg.op{}{attribute} ins({})", self.ops - 1, self.typed(inputs)),
            outputs,
            results,
        )
    }

    fn pad(&mut self, source: Id, low: &[usize], value: f64, result: Id) -> String {
        let (inner, outer) = (&self.program.arrays[source], &self.program.arrays[result]);
        let high = (0..low.len()).map(|axis| outer.shape[axis] - inner.shape[axis] - low[axis]).collect_vec();
        let indices = (0..low.len()).map(|axis| format!("%i{axis}: index")).join(", ");
        let border =
            format!("{{ ^bb0({indices}): tensor.yield {} : {} }}", self.constant(value, inner.ty), inner.ty);
        let types = format!("{} to {}", self.ty(source), self.ty(result));
        format!("%a{result} = tensor.pad %a{source} low{low:?} high{high:?} {border} : {types}")
    }

    fn reshape(&mut self, source: Id, axis: usize, sizes: &[Size], result: Id) -> String {
        let (rank, Array { shape, dynamic, .. }) =
            (self.program.arrays[source].shape.len(), &self.program.arrays[result]);
        let mut groups = (0..rank.max(shape.len())).map(|at| vec![at]).collect_vec();
        groups.splice(axis..axis + 2, [vec![axis, axis + 1]]);
        let types = format!("{} into {}", self.ty(source), self.ty(result));
        if shape.len() < rank {
            return format!("%a{result} = tensor.collapse_shape %a{source} {groups:?} : {types}");
        }
        let mut sizes = sizes.iter().map(|&size| self.size(size));
        let shape = shape
            .iter()
            .zip(dynamic)
            .map(|(size, &free)| if free { sizes.next().unwrap() } else { size.to_string() });
        format!(
            "%a{result} = tensor.expand_shape %a{source} {groups:?} output_shape [{}] : {types}",
            shape.format(", ")
        )
    }
}

fn names(ids: &[Id]) -> String {
    ids.iter().map(|id| format!("%a{id}")).join(", ")
}
