//! Runs cases in one of the forms that an op can have in a program. Values come and go as their bits, in `i64`.

use super::{
    case::{Case, Term},
    numbers::{Type, Value},
};
use itertools::Itertools;
use ndarray::Array1;
use rlinalg::{
    View,
    driver::{self, CompileOptions},
    generalize,
    library::Library,
    mlir,
};
use std::fmt::Write;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Form {
    /// In a loop.
    Scalar,
    /// In a loop, four lanes in two dimensions at a time.
    Vector,
    /// In a `linalg.generic` that becomes a kernel.
    Kernel { is_strict: bool },
    /// On vectors whose lanes are all constants, where MLIR and LLVM compute the result.
    Constant,
}

const LANES: usize = 4;
/// Enough for all pairs of the seven plainest values.
const CONSTANT_LANES: usize = 52;

/// Cases that read the same rows, and so share a function.
struct Batch<'a> {
    cases: Vec<&'a Case>,
    rows: Vec<&'a [Value]>,
    form: Form,
}

/// Panics with the first wrong result of each case that has one.
pub fn check<'a>(cases: impl IntoIterator<Item = &'a Case>, form: Form) {
    let batches = batches(cases, form);
    assert!(!batches.is_empty());
    let text = batches.iter().enumerate().map(|(index, batch)| batch.function(index)).join("\n");
    let is_strict = form != Form::Kernel { is_strict: false };
    let (context, options) =
        (mlir::context(), CompileOptions { threads: 1, strict_fp: is_strict, ..CompileOptions::default() });
    let read = || {
        let reading = generalize::ReadOptions { for_execution: true, ..Default::default() };
        let module = generalize::read(&context, "ops.mlir", text.as_bytes(), &Library::standard(), reading);
        module.unwrap_or_else(|error| panic!("{error}"))
    };
    if matches!(form, Form::Kernel { .. }) {
        let plans = driver::explain(&context, read(), &options).unwrap_or_else(|error| panic!("{error}"));
        assert_eq!(plans.lines().filter(|line| line.contains("because")).collect_vec(), [""; 0]);
    }
    let executable = driver::compile(&context, read(), &options).unwrap_or_else(|error| panic!("{error}"));
    let mut wrong = Vec::new();
    for (batch, function) in batches.iter().zip_eq(executable.functions()) {
        let columns = batch.columns();
        let results =
            function.call(&mut columns.iter().map(|column| View::from(column.view())).collect_vec());
        let results = results.unwrap_or_else(|error| panic!("{error}"));
        let mut results = results.iter().map(|result| result.as_ndarray::<i64>().unwrap());
        for case in &batch.cases {
            let parts = results.by_ref().take(case.op.ty().parts().len()).collect_vec();
            let found = |at| case.op.ty().decode(&parts.iter().map(|part| part[at] as u64).collect_vec());
            let mut rows = batch.rows.iter().enumerate();
            wrong.extend(rows.find_map(|(at, row)| case.judge(row, found(at), is_strict)));
        }
    }
    assert!(wrong.is_empty(), "{} ops are wrong in the form {form:?}:\n{}", wrong.len(), wrong.join("\n"));
}

fn batches<'a>(cases: impl IntoIterator<Item = &'a Case>, form: Form) -> Vec<Batch<'a>> {
    let mut groups = indexmap::IndexMap::<_, Vec<&Case>>::new();
    for case in cases.into_iter().filter(|case| !case.rows.is_empty()) {
        groups.entry((&case.inputs, format!("{:?}", case.rows))).or_default().push(case);
    }
    let batch = |cases: &[&'a Case]| {
        let rows = &cases[0].rows;
        let count = rows.len().next_multiple_of(LANES).min(if form == Form::Constant {
            CONSTANT_LANES
        } else {
            usize::MAX
        });
        Batch {
            cases: cases.into(),
            rows: rows.iter().map(|row| &row[..]).cycle().take(count).collect(),
            form,
        }
    };
    // A kernel holds only so many ops.
    let most = if matches!(form, Form::Kernel { .. }) { 12 } else { 32 };
    groups.values().flat_map(|cases| cases.chunks(most)).map(batch).collect()
}

impl Batch<'_> {
    /// One for each part of each input.
    fn columns(&self) -> Vec<Array1<i64>> {
        let inputs = self.cases[0].inputs.iter().enumerate();
        let parts = inputs.flat_map(|(input, &ty)| (0..ty.parts().len()).map(move |part| (input, ty, part)));
        let column = |(input, ty, part): (usize, Type, usize)| {
            self.rows.iter().map(|row| ty.encode(row[input])[part] as i64).collect()
        };
        parts.map(column).collect()
    }

    fn function(&self, index: usize) -> String {
        let (count, inputs) = (self.rows.len(), &self.cases[0].inputs);
        let shape = match self.form {
            Form::Vector => Some("2x2".into()),
            Form::Constant => Some(count.to_string()),
            _ => None,
        };
        let mut body = Body { text: String::new(), shape, values: 0 };
        let (array, word) = (format!("tensor<{count}xi64>"), body.shaped(Type::Int(64)));
        let reads = inputs.iter().map(|ty| ty.parts().len()).sum();
        let mut columns = 0..reads;
        let mut input = |(index, &ty): (usize, &Type)| match self.form {
            Form::Constant => body.constant(ty, &self.rows.iter().map(|row| row[index]).collect_vec()),
            _ => {
                let parts = ty.parts().into_iter().zip(&mut columns);
                let parts = parts.map(|(part, column)| body.read(part, &format!("%x{column}"))).collect_vec();
                body.whole(ty, parts)
            }
        };
        let inputs = inputs.iter().enumerate().map(&mut input).collect_vec();
        let mut words = Vec::new();
        for case in &self.cases {
            let result = body.term(&case.term(), &inputs);
            words.extend(body.write(case.op.ty(), result));
        }

        let each = |count: usize, separator: &str, item: &dyn Fn(usize) -> String| {
            (0..count).map(item).join(separator)
        };
        let (writes, body) = (words.len(), body.text);
        let (from, to) =
            (vec![&array; reads].into_iter().join(", "), vec![&array; writes].into_iter().join(", "));
        let (flat, step) = match self.form {
            Form::Vector => (format!("vector<{LANES}xi64>"), LANES),
            Form::Constant => (word.clone(), count),
            _ => (word.clone(), 1),
        };
        let computation = if let Form::Kernel { .. } = self.form {
            format!(
                "linalg.generic {{indexing_maps = [{}], iterator_types = [\"parallel\"]}}
                   ins({} : {from}) outs({} : {to}) {{ ^bb0({}, {}): {body} linalg.yield {} : {} }} -> ({to})",
                each(reads + writes, ", ", &|_| "affine_map<(i) -> (i)>".into()),
                each(reads, ", ", &|k| format!("%a{k}")),
                each(writes, ", ", &|k| format!("%e{k}")),
                each(reads, ", ", &|k| format!("%x{k}: i64")),
                each(writes, ", ", &|k| format!("%o{k}: i64")),
                words.join(", "),
                each(writes, ", ", &|_| "i64".into()),
            )
        } else {
            let load = |k| match self.form {
                Form::Scalar => format!("%x{k} = tensor.extract %a{k}[%i] : {array}"),
                _ => format!(
                    "%l{k} = vector.transfer_read %a{k}[%i], %pad {{in_bounds = [true]}} : {array}, {flat}
                     %x{k} = vector.shape_cast %l{k} : {flat} to {word}"
                ),
            };
            let store = |k: usize| match self.form {
                Form::Scalar => format!("%n{k} = tensor.insert {} into %o{k}[%i] : {array}", words[k]),
                _ => format!(
                    "%s{k} = vector.shape_cast {} : {word} to {flat}
                     %n{k} = vector.transfer_write %s{k}, %o{k}[%i] {{in_bounds = [true]}} : {flat}, {array}",
                    words[k]
                ),
            };
            format!(
                "scf.for %i = %first to %end step %step iter_args({}) -> ({to}) {{\n{}\n{body}{}\nscf.yield {} : {to} }}",
                each(writes, ", ", &|k| format!("%o{k} = %e{k}")),
                each(reads, "\n", &load),
                each(writes, "\n", &store),
                each(writes, ", ", &|k| format!("%n{k}")),
            )
        };
        format!(
            "func.func @batch{index}({}) -> ({to}) {{
               %first = arith.constant 0 : index
               %end = arith.constant {count} : index
               %step = arith.constant {step} : index
               %pad = arith.constant 0 : i64
               {}
               %r:{writes} = {computation}
               return {} : {to}
             }}",
            each(reads, ", ", &|k| format!("%a{k}: {array}")),
            each(writes, "\n", &|k| format!("%e{k} = tensor.empty() : {array}")),
            each(writes, ", ", &|k| format!("%r#{k}")),
        )
    }
}

/// Ops on scalars, or on vectors of one shape. Each method gives the name of the value that it adds.
struct Body {
    text: String,
    shape: Option<String>,
    values: usize,
}

impl Body {
    fn shaped(&self, ty: Type) -> String {
        self.shape.as_ref().map_or(ty.to_string(), |shape| format!("vector<{shape}x{ty}>"))
    }

    fn add(&mut self, results: usize, op: String) -> String {
        self.values += 1;
        writeln!(self.text, "%v{}:{results} = {op}", self.values).unwrap();
        format!("%v{}", self.values)
    }

    fn cast(&mut self, name: &str, value: &str, from: Type, to: Type) -> String {
        let op = format!("arith.{name} {value} : {} to {}", self.shaped(from), self.shaped(to));
        if from == to { value.into() } else { self.add(1, op) }
    }

    fn read(&mut self, ty: Type, word: &str) -> String {
        let bits = self.cast("trunci", word, Type::Int(64), Type::Int(ty.bits()));
        self.cast(if ty == Type::Index { "index_cast" } else { "bitcast" }, &bits, Type::Int(ty.bits()), ty)
    }

    /// The word of each part.
    fn write(&mut self, ty: Type, value: String) -> Vec<String> {
        let parts = match ty {
            Type::Complex(_) => {
                ["re", "im"].map(|part| self.add(1, format!("complex.{part} {value} : {ty}"))).into()
            }
            _ => vec![value],
        };
        let (part, integer) = (ty.parts()[0], Type::Int(ty.bits()));
        let word = |value: String| {
            let bits =
                self.cast(if ty == Type::Index { "index_cast" } else { "bitcast" }, &value, part, integer);
            self.cast("extui", &bits, integer, Type::Int(64))
        };
        parts.into_iter().map(word).collect()
    }

    fn whole(&mut self, ty: Type, mut parts: Vec<String>) -> String {
        match ty {
            Type::Complex(_) => self.add(1, format!("complex.create {} : {ty}", parts.join(", "))),
            _ => parts.remove(0),
        }
    }

    /// `lanes` has one value for each lane, or one for all.
    fn constant(&mut self, ty: Type, lanes: &[Value]) -> String {
        let part = ty.parts()[0];
        let literals =
            lanes.iter().flat_map(|lane| lane.parts()).map(|value| part.literal(value)).collect_vec();
        let op = match (ty, &self.shape, &literals[..]) {
            (Type::Complex(_), _, [re, im]) => format!("complex.constant [{re} : {part}, {im} : {part}]"),
            (_, None, [only]) => format!("arith.constant {only}"),
            (_, _, [only]) => format!("arith.constant dense<{only}>"),
            _ => format!("arith.constant dense<[{}]>", literals.join(", ")),
        };
        self.add(1, format!("{op} : {}", self.shaped(ty)))
    }

    fn term(&mut self, term: &Term, inputs: &[String]) -> String {
        let (op, operands) = match term {
            Term::Input(index) => return inputs[*index].clone(),
            Term::Constant(ty, value) => return self.constant(*ty, &[*value]),
            Term::Apply(op, operands) => (op, operands),
        };
        let operands = operands.iter().map(|operand| self.term(operand, inputs)).join(", ");
        let [from, to] =
            [&op.operands, &op.results].map(|types| types.iter().map(|&ty| self.shaped(ty)).join(", "));
        let text = format!("\"{}\"({operands}) {{{}}} : ({from}) -> ({to})", op.name, op.properties);
        format!("{}#{}", self.add(op.results.len(), text), op.result)
    }
}
