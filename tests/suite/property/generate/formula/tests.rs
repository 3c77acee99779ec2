//! The formulas of a default run hold every form between them.

use crate::property::{
    FORMULAS,
    choices::Choices,
    formula::{Dim, Formula, Subscript, TermId, TermKind, Update, is_search},
    generate::{self, Profile},
    memory,
    model::Case,
    opdsl, reference,
};
use itertools::Itertools;

/// What the text of some op must hold.
const SPELLINGS: &str = r#"ReduceFn.argmin ReduceFn.argmax ReduceFn.logsumexp ReduceFn.bitwise_and ReduceFn.bitwise_or
    ReduceFn.bitwise_xor pad="edge" pad="wrap" pad="reflect" pad="symmetric" pad=0 .sin( .cos( .tan( .asin( .acos( .atan(
    .sinh( .cosh( .log1p( .expm1( .log2( .exp2( .erfc( .sigmoid( .sign( .trunc( .popcount( .real( .imag( .conj( .atan2(
    .floor( & | ^ ~ << >> // % ** 1j y2="#;

/// How many reductions lie inside each other, from this term down.
fn depth(formula: &Formula, term: TermId) -> usize {
    let kind = &formula.terms[term].kind;
    let inner = kind.arguments().into_iter().map(|argument| depth(formula, argument)).max();
    inner.unwrap_or(0) + usize::from(matches!(kind, TermKind::Reduce(..)))
}

/// Each term that is a reduction, with the dimensions that it binds.
fn reductions(formula: &Formula) -> impl Iterator<Item = (TermId, &[Dim])> {
    formula.terms.iter().enumerate().filter_map(|(id, term)| match &term.kind {
        TermKind::Reduce(_, dims, _) => Some((id, &dims[..])),
        _ => None,
    })
}

fn from_data(subscripts: &[Subscript]) -> impl Iterator<Item = TermId> {
    subscripts.iter().filter_map(|subscript| subscript.data)
}

fn forms_of_reductions(formula: &Formula) -> Vec<(&'static str, bool)> {
    let (terms, outputs) = (&formula.terms, &formula.outputs);
    let uses = terms.iter().flat_map(|term| term.kind.arguments()).counts();
    let operands: usize =
        formula.inputs.iter().map(|it| formula.shape(&it.axes).iter().product::<usize>()).sum();
    let is_large = |id: TermId| {
        let points = formula.points(&terms[id].dims);
        points * terms[id].ty.bytes() > 64 << 10 && points > 4 * operands
    };
    let is_rebound = |dim: &Dim| outputs.iter().any(|output| terms[output.value].dims.contains(dim));
    let any = |test: &dyn Fn(TermId, &[Dim]) -> bool| reductions(formula).any(|(id, dims)| test(id, dims));
    vec![
        ("three reductions inside each other", any(&|id, _| depth(formula, id) >= 3)),
        ("a reduction that is used twice", any(&|id, _| uses.get(&id) > Some(&1))),
        ("a dimension that is bound again", any(&|_, dims| dims.iter().any(is_rebound))),
        ("a large intermediate", any(&|id, dims| is_large(id) && formula.points(dims) > 4)),
        ("a large intermediate of few terms", any(&|id, dims| is_large(id) && formula.points(dims) <= 4)),
        (
            "a reduction to a scalar",
            outputs.iter().any(|it| it.axes.is_empty() && depth(formula, it.value) > 0),
        ),
        ("a search with select", outputs.iter().any(|it| matches!(it.update, Update::Position(..)))),
        (
            "a size as a value",
            terms.iter().any(|it| matches!(it.kind, TermKind::Size(_)) && it.ty.is_float()),
        ),
    ]
}

fn forms_of_reads(formula: &Formula) -> Vec<(&'static str, bool)> {
    let is_gather = |term: TermId| matches!(&formula.terms[term].kind, TermKind::Read(_, at) if from_data(at).count() > 0);
    let mut forms = Vec::new();
    for (input, subscripts) in formula.reads() {
        forms.push(("several gathered axes", from_data(subscripts).count() > 1));
        forms.push(("a gather of a gather", from_data(subscripts).any(is_gather)));
        for (Subscript { affine, data }, size) in subscripts.iter().zip(formula.shape(&input.axes)) {
            let (is_gathered, has_border) = (data.is_some(), input.border.is_some());
            forms.extend([
                ("an empty table", is_gathered && size == 0),
                ("a dimension plus data", is_gathered && !affine.terms.is_empty()),
                ("a border at a subscript from data", has_border && is_gathered),
                (
                    "a border wider than its array",
                    has_border && size > 1 && affine.offset.abs() > 2 * size as i64,
                ),
                ("a border with a window", has_border && affine.terms.len() > 1),
                ("a border with a stride", has_border && affine.terms.iter().any(|term| term.1 > 1)),
                ("a border and a scalar result", has_border && formula.outputs[0].axes.is_empty()),
            ]);
        }
    }
    forms
}

fn forms_of_scatters(formula: &Formula, threads: usize) -> Vec<(&'static str, bool)> {
    let mut forms = Vec::new();
    for output in formula.outputs.iter().filter(|output| output.scatters()) {
        let steps = formula.points(&formula.dims_of(&output.subscripts, &output.arguments()));
        let repeats = steps > formula.shape(&output.axes).iter().product();
        let chosen_by = formula.dims_of(&[], &from_data(&output.subscripts).collect_vec());
        let searches = matches!(output.update, Update::Reduce(function, _) if is_search(function));
        forms.extend([
            ("a store to repeated targets", repeats && output.update == Update::Store),
            ("a sum into repeated targets", repeats && output.update == Update::Add),
            (
                "another reduction into them",
                repeats && matches!(output.update, Update::Reduce(..)) && !searches,
            ),
            ("a search among them", repeats && searches),
            (
                "a batch of scatters",
                output.subscripts.iter().filter_map(Subscript::as_dim).any(|it| chosen_by.contains(&it)),
            ),
            ("a long scatter on several threads", steps > 1 << 15 && threads > 1),
        ]);
    }
    forms
}

fn cases() -> impl Iterator<Item = Case> {
    (0..FORMULAS).map(|seed| generate::case(&mut Choices::seeded(seed), Profile::Formula))
}

#[test]
fn drawn_formulas_hold_every_form() {
    let forms = cases().flat_map(|case| {
        let formula = case.program.formula().unwrap();
        [forms_of_reductions(formula), forms_of_reads(formula), forms_of_scatters(formula, case.threads)]
            .concat()
    });
    let text: String = cases().map(|case| opdsl::library(&case.program)).collect();
    let spellings = SPELLINGS.split_whitespace().map(|spelling| (spelling, text.contains(spelling)));
    let is_drawn = forms.chain(spellings).into_grouping_map().max();
    let missing = is_drawn.iter().filter(|(_, is_drawn)| !**is_drawn).map(|(form, _)| form).collect_vec();
    assert!(missing.is_empty(), "no formula holds {missing:?}");
}

#[test]
fn some_drawn_subscripts_are_too_small_and_some_too_large() {
    let faults = cases().map(|case| reference::run(&case.program, &memory::data(&case), false).faults);
    let mut strays = faults.filter(|faults| faults.must_fail).flat_map(|faults| faults.subscripts);
    assert!(strays.any(|subscript| subscript < 0), "none is negative");
    assert!(strays.any(|subscript| subscript > 0), "none is past the end");
}

/// Seeds outside the default run must not exhaust the memory either.
#[test]
fn no_drawn_formula_has_a_huge_array() {
    for seed in 29_000..32_000 {
        let case = generate::case(&mut Choices::seeded(seed), Profile::Formula);
        let longest = case.program.buffers.iter().map(|buffer| buffer.length).max();
        assert!(longest < Some(1 << 26), "seed {seed} has an array of {longest:?} elements");
    }
}
