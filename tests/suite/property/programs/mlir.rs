//! Writes a program as `.mlir`.

use super::model::{
    Array, Binary, Block, Container, Element, Id, Kind, Mixed, Op, Predicate, Program, Slice, Spelling, Type,
};
use itertools::Itertools;
use std::{collections::HashMap, fmt};

pub fn module(program: &Program) -> String {
    let mut printer = Printer { program, text: String::new(), depth: 0, labels: 0, renamed: HashMap::new() };
    for (number, function) in program.functions.iter().enumerate() {
        let Block { arguments, yields, .. } = &function.body;
        printer.line(format!(
            "func.func {}({}) -> ({}){} {{",
            if number == 0 { "@main".into() } else { format!("private @f{number}") },
            printer.declared(arguments),
            printer.types(yields),
            if function.no_inline { " attributes {no_inline}" } else { "" },
        ));
        printer.region(&function.body, "func.return", Blocks::Many);
        printer.line("}");
    }
    printer.text
}

impl fmt::Display for Type {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let container = match self.container {
            Container::Scalar => return self.element.fmt(out),
            Container::Tensor => "tensor",
            Container::Vector => "vector",
            Container::Memref => "memref",
        };
        let sizes = self.sizes.iter().map(|size| size.map_or("?x".into(), |size| format!("{size}x")));
        write!(out, "{container}<{}{}>", sizes.format(""), self.element)
    }
}

/// Nested lists. `suffix` follows each number.
pub fn nested(shape: &[usize], elements: &[Option<i64>], suffix: &str) -> String {
    match shape {
        [] => elements[0].map_or("?".into(), |number| format!("{number}{suffix}")),
        _ if elements.is_empty() => "[]".into(),
        [size, rest @ ..] => {
            format!(
                "[{}]",
                elements.chunks(elements.len() / size).map(|row| nested(rest, row, suffix)).join(", ")
            )
        }
    }
}

fn constant(Array { shape, elements }: &Array, ty: &Type) -> String {
    let suffix = if ty.element.is_float() { ".0" } else { "" };
    match ty.container {
        Container::Scalar => nested(&[], elements, suffix),
        _ if elements.is_empty() => "dense<>".into(),
        _ if elements.iter().all_equal() => format!("dense<{}>", nested(&[], elements, suffix)),
        _ => format!("dense<{}>", nested(shape, elements, suffix)),
    }
}

fn binary(function: Binary, element: Element) -> &'static str {
    let (integer, float) = match function {
        Binary::Add => ("addi", "addf"),
        Binary::Sub => ("subi", "subf"),
        Binary::Mul => ("muli", "mulf"),
        Binary::Min => ("minsi", "minimumf"),
        Binary::Max => ("maxsi", "maximumf"),
        Binary::Xor => return "xori",
        Binary::And => return "andi",
        Binary::UnsignedDiv => return "divui",
        Binary::UnsignedRem => return "remui",
    };
    if element.is_float() { float } else { integer }
}

fn comparison(predicate: Predicate, element: Element) -> &'static str {
    let (integer, float) = match predicate {
        Predicate::Less => ("cmpi slt", "cmpf olt"),
        Predicate::Equal => ("cmpi eq", "cmpf oeq"),
        Predicate::AtLeast => ("cmpi sge", "cmpf oge"),
    };
    if element.is_float() { float } else { integer }
}

fn conversion(from: Element, to: Element, is_unsigned: bool) -> &'static str {
    let either = |signed, unsigned| if is_unsigned { unsigned } else { signed };
    match (from.is_float(), to.is_float()) {
        (true, _) => "fptosi",
        (_, true) => either("sitofp", "uitofp"),
        _ if from == Element::Index || to == Element::Index => either("index_cast", "index_castui"),
        _ if from.bytes() < to.bytes() => either("extsi", "extui"),
        _ => "trunci",
    }
}

/// The reassociation that joins `axis` and the next of `rank` axes.
fn groups(axis: usize, rank: usize) -> String {
    let group = |first| if first == axis { vec![axis, axis + 1] } else { vec![first] };
    format!("{:?}", (0..rank).filter(|&first| first != axis + 1).map(group).collect_vec())
}

/// How many blocks a region may have.
#[derive(Clone, Copy, PartialEq)]
enum Blocks {
    One,
    Many,
}

struct Printer<'a> {
    program: &'a Program,
    text: String,
    depth: usize,
    labels: usize,
    /// The values that are written as others.
    renamed: HashMap<Id, Id>,
}

impl Printer<'_> {
    fn line(&mut self, line: impl AsRef<str>) {
        self.text += &format!("{}{}\n", "  ".repeat(self.depth), line.as_ref());
    }

    fn name(&self, id: Id) -> String {
        self.renamed.get(&id).map_or_else(|| format!("%v{id}"), |&other| self.name(other))
    }

    fn names(&self, ids: &[Id]) -> String {
        ids.iter().map(|&id| self.name(id)).join(", ")
    }

    fn types(&self, ids: &[Id]) -> String {
        ids.iter().map(|&id| &self.program.types[id]).join(", ")
    }

    /// `%a, %b : A, B`
    fn typed(&self, ids: &[Id]) -> String {
        if ids.is_empty() { String::new() } else { format!("{} : {}", self.names(ids), self.types(ids)) }
    }

    /// `%a: A, %b: B`
    fn declared(&self, ids: &[Id]) -> String {
        ids.iter().map(|&id| format!("{}: {}", self.name(id), self.program.types[id])).join(", ")
    }

    /// `%a = %x, %b = %y`
    fn assigned(&self, ids: &[Id], values: &[Id]) -> String {
        ids.iter()
            .zip(values)
            .map(|(&id, &value)| format!("{} = {}", self.name(id), self.name(value)))
            .join(", ")
    }

    /// The entries as `N` lists of one length.
    fn lists<const N: usize>(&self, entries: &Mixed, operands: &[Id]) -> [String; N] {
        let mut operands = operands.iter().map(|&id| self.name(id));
        let entry = |entry: &Option<i64>| entry.map_or_else(|| operands.next().unwrap(), |n| n.to_string());
        let (entries, length) = (entries.iter().map(entry).collect_vec(), entries.len() / N);
        std::array::from_fn(|list| format!("[{}]", entries[list * length..][..length].join(", ")))
    }

    fn slice(&self, slice: &Slice, operands: &[Id]) -> String {
        self.lists::<3>(&slice.entries, operands).join(" ")
    }

    fn ops(&mut self, block: &Block, blocks: Blocks) {
        for op in &block.ops {
            match op.kind {
                Kind::While(spelling) | Kind::If(spelling) | Kind::Switch(spelling)
                    if spelling != Spelling::Scf && blocks == Blocks::Many =>
                {
                    self.branches(op)
                }
                _ if op.regions.is_empty() => self.line(self.results(op) + &self.plain_op(op)),
                _ => self.op_with_regions(op),
            }
        }
    }

    fn results(&self, op: &Op) -> String {
        if op.results.is_empty() { String::new() } else { self.names(&op.results) + " = " }
    }

    fn region_ending(&mut self, block: &Block, blocks: Blocks, terminator: impl FnOnce(&Self) -> String) {
        self.depth += 1;
        self.ops(block, blocks);
        self.line(terminator(self));
        self.depth -= 1;
    }

    fn region(&mut self, block: &Block, terminator: &str, blocks: Blocks) {
        self.region_ending(block, blocks, |this| format!("{terminator} {}", this.typed(&block.yields)));
    }

    fn region_with_arguments(&mut self, block: &Block, terminator: &str) {
        self.line(format!("^bb0({}):", self.declared(&block.arguments)));
        self.region(block, terminator, Blocks::One);
    }

    fn plain_op(&self, op: &Op) -> String {
        let Op { kind, operands, results, .. } = op;
        let (name, ty) = (|at: usize| self.name(operands[at]), |at: usize| &self.program.types[operands[at]]);
        let (all, from) = (self.names(operands), |at: usize| self.names(&operands[at..]));
        let (result, result_type) = (self.types(results), || &self.program.types[results[0]]);
        let signature = format!("({}) -> ({result})", self.types(operands));
        let is_memref = |at: usize| ty(at).container == Container::Memref;
        let bounds = |in_bounds: bool, vector: &Type| {
            format!("{{in_bounds = {:?}}}", vec![in_bounds; vector.sizes.len()])
        };
        let arrow = if results.is_empty() { "" } else { " -> " };
        let ins_outs = || {
            let (ins, outs) = operands.split_at(operands.len() - 1);
            format!("ins({}) outs({})", self.typed(ins), self.typed(outs))
        };
        match kind {
            Kind::Constant(array) => format!("arith.constant {} : {result}", constant(array, result_type())),
            Kind::Binary(function) => format!("arith.{} {all} : {result}", binary(*function, ty(0).element)),
            Kind::Compare(predicate) => {
                format!("arith.{}, {all} : {}", comparison(*predicate, ty(0).element), ty(0))
            }
            Kind::Select if ty(0).container == Container::Scalar => format!("arith.select {all} : {result}"),
            Kind::Select => format!("arith.select {all} : {}, {result}", ty(0)),
            Kind::Convert { is_unsigned } => {
                let cast = conversion(ty(0).element, result_type().element, *is_unsigned);
                format!("arith.{cast} {all} : {} to {result}", ty(0))
            }
            Kind::Dim if is_memref(0) => format!("memref.dim {all} : {}", ty(0)),
            Kind::Dim => format!("tensor.dim {all} : {}", ty(0)),
            Kind::Extract if is_memref(0) => format!("memref.load {}[{}] : {}", name(0), from(1), ty(0)),
            Kind::Extract => format!("tensor.extract {}[{}] : {}", name(0), from(1), ty(0)),
            Kind::Insert if is_memref(1) => {
                format!("memref.store {}, {}[{}] : {}", name(0), name(1), from(2), ty(1))
            }
            Kind::Insert => format!("tensor.insert {} into {}[{}] : {result}", name(0), name(1), from(2)),
            Kind::Empty if result_type().container == Container::Memref => {
                format!("memref.alloc({all}) : {result}")
            }
            Kind::Empty => format!("tensor.empty({all}) : {result}"),
            Kind::Splat if operands.len() == 1 => format!("tensor.splat {all} : {result}"),
            Kind::Splat => format!("tensor.splat {}[{}] : {result}", name(0), from(1)),
            Kind::FromElements => format!("tensor.from_elements {all} : {result}"),
            Kind::Clone => format!("bufferization.alloc_tensor() copy({all}) : {result}"),
            Kind::Cast => format!("tensor.cast {all} : {} to {result}", ty(0)),
            Kind::ExtractSlice(slice) => {
                format!(
                    "tensor.extract_slice {}{} : {} to {result}",
                    name(0),
                    self.slice(slice, &operands[1..]),
                    ty(0)
                )
            }
            Kind::InsertSlice(slice) => {
                let slice = self.slice(slice, &operands[2..]);
                format!("tensor.insert_slice {} into {}{slice} : {} into {result}", name(0), name(1), ty(0))
            }
            Kind::Concat { axis } => format!("tensor.concat dim({axis}) {all} : {signature}"),
            Kind::Collapse { axis } => {
                format!(
                    "tensor.collapse_shape {all} {} : {} into {result}",
                    groups(*axis, ty(0).sizes.len()),
                    ty(0)
                )
            }
            Kind::Expand { axis } => {
                let sizes = result_type().sizes.iter().map(|size| size.map(|size| size as i64)).collect_vec();
                let (groups, [shape]) = (groups(*axis, sizes.len()), self.lists(&sizes, &operands[1..]));
                format!(
                    "tensor.expand_shape {} {groups} output_shape {shape} : {} into {result}",
                    name(0),
                    ty(0)
                )
            }
            Kind::Reshape => format!("tensor.reshape {}({}) : {signature}", name(0), name(1)),
            Kind::Gather { axis } => {
                format!("tensor.gather {}[{}] gather_dims([{axis}]) : {signature}", name(0), name(1))
            }
            Kind::Scatter { axis } => {
                let (source, target, indices) = (name(0), name(1), name(2));
                format!(
                    "tensor.scatter {source} into {target}[{indices}] scatter_dims([{axis}]) unique : {signature}"
                )
            }
            Kind::LoopIndex(number) => format!("linalg.index {number} : index"),
            Kind::Fill => format!("linalg.fill {}{arrow}{result}", ins_outs()),
            Kind::Matmul => format!("linalg.matmul {} -> {result}", ins_outs()),
            Kind::Transpose(order) if order.is_sorted() => {
                format!("linalg.copy {}{arrow}{result}", ins_outs())
            }
            Kind::Transpose(order) => format!("linalg.transpose {} permutation = {order:?}", ins_outs()),
            Kind::TransferRead { in_bounds } => {
                let last = operands.len() - 1;
                let (indices, bounds) = (self.names(&operands[1..last]), bounds(*in_bounds, result_type()));
                format!(
                    "vector.transfer_read {}[{indices}], {} {bounds} : {}, {result}",
                    name(0),
                    name(last),
                    ty(0)
                )
            }
            Kind::TransferWrite { in_bounds } => {
                let bounds = bounds(*in_bounds, ty(0));
                format!(
                    "vector.transfer_write {}, {}[{}] {bounds} : {}, {result}",
                    name(0),
                    name(1),
                    from(2),
                    ty(0)
                )
            }
            Kind::Call(function) => format!("func.call @f{function}({all}) : {signature}"),
            Kind::ToTensor(attributes) => {
                format!("bufferization.to_tensor {all} {attributes} : {} to {result}", ty(0))
            }
            Kind::ToBuffer => format!("bufferization.to_buffer {all} read_only : {} to {result}", ty(0)),
            Kind::Materialize if is_memref(0) => format!("memref.copy {all} : {} to {}", ty(0), ty(1)),
            Kind::Materialize => {
                let writable = if is_memref(1) { "writable " } else { "" };
                format!(
                    "bufferization.materialize_in_destination {} in {writable}{} : {signature}",
                    name(0),
                    name(1)
                )
            }
            Kind::Dealloc => format!("memref.dealloc {all} : {}", ty(0)),
            _ => unreachable!("the op has a region"),
        }
    }

    fn op_with_regions(&mut self, op: &Op) {
        let Op { kind, operands, regions, .. } = op;
        let (head, result, body) = (self.results(op), self.types(&op.results), &regions[0]);
        let name = |at: usize| self.name(operands[at]);
        match kind {
            Kind::Generate => {
                self.line(format!("{head}tensor.generate {} {{", self.names(operands)));
                self.region_with_arguments(body, "tensor.yield");
                return self.line(format!("}} : {result}"));
            }
            Kind::Pad(amounts) => {
                let [low, high] = self.lists(amounts, &operands[1..]);
                self.line(format!("{head}tensor.pad {} low{low} high{high} {{", name(0)));
                self.region_with_arguments(body, "tensor.yield");
                return self.line(format!("}} : {} to {result}", self.types(&operands[..1])));
            }
            Kind::Generic { maps } => {
                let (ins, outs) = operands.split_at(operands.len() - op.results.len());
                let ins = if ins.is_empty() { String::new() } else { format!("ins({}) ", self.typed(ins)) };
                self.line(format!("{head}linalg.generic {}", generic_attributes(maps)));
                self.line(format!("    {ins}outs({}) {{", self.typed(outs)));
                self.region_with_arguments(body, "linalg.yield");
                return self.line(format!("}} -> ({result})"));
            }
            Kind::For => {
                let carried = self.assigned(&body.arguments[1..], &operands[3..]);
                let carried =
                    if carried.is_empty() { carried } else { format!("iter_args({carried}) -> ({result}) ") };
                let index = self.name(body.arguments[0]);
                self.line(format!(
                    "{head}scf.for {index} = {} to {} step {} {carried}{{",
                    name(0),
                    name(1),
                    name(2)
                ));
                self.region(body, "scf.yield", Blocks::One);
            }
            Kind::Forall(slice) => {
                let (index, shared) = (self.name(body.arguments[0]), &body.arguments[1..]);
                let range = format!("({index}) = ({}) to ({}) step ({})", name(0), name(1), name(2));
                let outputs = self.assigned(shared, &operands[3..]);
                self.line(format!("{head}scf.forall {range} shared_outs({outputs}) -> ({result}) {{"));
                self.depth += 1;
                self.ops(body, Blocks::One);
                self.line("scf.forall.in_parallel {");
                let slice = self.slice(slice, &body.yields[shared.len()..]);
                for (&tile, &whole) in body.yields.iter().zip(shared) {
                    let types = format!("{} into {}", self.types(&[tile]), self.types(&[whole]));
                    let (tile, whole) = (self.name(tile), self.name(whole));
                    self.line(format!("  tensor.parallel_insert_slice {tile} into {whole}{slice} : {types}"));
                }
                self.line("}");
                self.depth -= 1;
            }
            Kind::While(_) => {
                let (carried, types) = (self.assigned(&body.arguments, operands), self.types(operands));
                self.line(format!("{head}scf.while ({carried}) : ({types}) -> ({result}) {{"));
                self.region_ending(body, Blocks::One, |this| {
                    format!("scf.condition({}) {}", this.name(body.yields[0]), this.typed(&body.yields[1..]))
                });
                self.line("} do {");
                self.region_with_arguments(&regions[1], "scf.yield");
            }
            Kind::If(_) => {
                self.line(format!("{head}scf.if {} -> ({result}) {{", name(0)));
                self.region(body, "scf.yield", Blocks::One);
                self.line("} else {");
                self.region(&regions[1], "scf.yield", Blocks::One);
            }
            Kind::Switch(_) => {
                let arrow = if result.is_empty() { "" } else { " -> " };
                let mut before = format!("{head}scf.index_switch {}{arrow}{result}", name(0));
                for (case, region) in regions.iter().enumerate() {
                    let label =
                        if case + 1 == regions.len() { "default".into() } else { format!("case {case}") };
                    self.line(format!("{before} {label} {{"));
                    self.region(region, "scf.yield", Blocks::One);
                    before = "}".into();
                }
            }
            Kind::ExecuteRegion => {
                self.line(format!("{head}scf.execute_region -> ({result}) {{"));
                self.region(body, "scf.yield", Blocks::Many);
            }
            _ => unreachable!("the op has no region"),
        }
        self.line("}");
    }

    fn new_label(&mut self) -> String {
        self.labels += 1;
        format!("^b{}", self.labels)
    }

    fn successor(&self, label: &str, values: &[Id]) -> String {
        if values.is_empty() { label.into() } else { format!("{label}({})", self.typed(values)) }
    }

    fn start_block(&mut self, label: &str, arguments: &[Id]) {
        self.depth -= 1;
        self.line(format!("{label}({}):", self.declared(arguments)));
        self.depth += 1;
    }

    /// Writes the block under `label`, with a jump to `next` at its end.
    fn jumping_block(&mut self, label: &str, arguments: &[Id], block: &Block, next: &str) {
        self.start_block(label, arguments);
        self.ops(block, Blocks::Many);
        self.line(format!("cf.br {}", self.successor(next, &block.yields)));
    }

    /// Writes control flow as blocks, and leaves the block that follows it open.
    fn branches(&mut self, op: &Op) {
        let exit = self.new_label();
        if let Kind::While(spelling) = op.kind {
            return self.loop_of_branches(op, spelling, &exit);
        }
        // An arm without ops needs no block.
        let labels =
            op.regions.iter().map(|arm| (!arm.ops.is_empty()).then(|| self.new_label())).collect_vec();
        let target = |(label, arm): (&Option<String>, &Block)| {
            label.clone().unwrap_or_else(|| self.successor(&exit, &arm.yields))
        };
        let (mut targets, selector) =
            (labels.iter().zip(&op.regions).map(target).collect_vec(), self.name(op.operands[0]));
        if let Kind::If(_) = op.kind {
            self.line(format!("cf.cond_br {selector}, {}", targets.join(", ")));
        } else {
            let (flag, default) = (format!("%flag{}", self.labels), targets.pop().unwrap());
            let cases =
                targets.iter().enumerate().map(|(case, target)| format!("{case}: {target}")).join(", ");
            self.line(format!("{flag} = arith.index_cast {selector} : index to i64"));
            self.line(format!("cf.switch {flag} : i64, [default: {default}, {cases}]"));
        }
        for (label, arm) in labels.iter().zip(&op.regions) {
            label.iter().for_each(|label| self.jumping_block(label, &[], arm, &exit));
        }
        self.start_block(&exit, &op.results);
    }

    fn loop_of_branches(&mut self, op: &Op, spelling: Spelling, exit: &str) {
        let (before, after, head, body) =
            (&op.regions[0], &op.regions[1], self.new_label(), self.new_label());
        self.line(format!("cf.br {}", self.successor(&head, &op.operands)));
        self.start_block(&head, &before.arguments);
        self.ops(before, Blocks::Many);
        let (condition, forwarded) = (self.name(before.yields[0]), &before.yields[1..]);
        let passed = if spelling == Spelling::BareBranches { 0 } else { forwarded.len() };
        for receivers in [&after.arguments, &op.results] {
            self.renamed.extend(receivers.iter().copied().zip(forwarded.iter().copied()).skip(passed));
        }
        let [again, done] = [&body, exit].map(|label| self.successor(label, &forwarded[..passed]));
        self.line(format!("cf.cond_br {condition}, {again}, {done}"));
        self.jumping_block(&body, &after.arguments[..passed], after, &head);
        self.start_block(exit, &op.results[..passed]);
    }
}

fn generic_attributes(maps: &[Vec<usize>]) -> String {
    let loops = (0..maps.iter().flatten().max().map_or(0, |last| last + 1)).collect_vec();
    let list = |loops: &[usize]| loops.iter().map(|number| format!("d{number}")).join(", ");
    let iterator = |number| if maps[maps.len() - 1].contains(number) { "parallel" } else { "reduction" };
    format!(
        "{{indexing_maps = [{}], iterator_types = {:?}}}",
        maps.iter().map(|map| format!("affine_map<({}) -> ({})>", list(&loops), list(map))).join(", "),
        loops.iter().map(iterator).collect_vec(),
    )
}
