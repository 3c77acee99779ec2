//! A random op goes from OpDSL to YAML and back to OpDSL, and stays the same op.

use super::{dump, read};
use proptest::{prelude::*, sample::select};
use rlinalg::{dump::Format, library::Language, spec::OpSpec};

fn indices() -> impl Strategy<Value = String> {
    let leaf = select(&["D.i", "D.j", "D.k", "D.k * S.SW", "S.DW", "(D.j + 3)"][..]).prop_map(String::from);
    leaf.prop_recursive(3, 8, 2, |inner| {
        prop_oneof![
            (inner.clone(), select(&["+", "-"][..]), inner.clone())
                .prop_map(|(a, op, b)| format!("({a} {op} {b})")),
            (inner, select(&["*", "//", "/", "%"][..]), 1..5)
                .prop_map(|(a, op, c)| format!("({a} {op} {c})")),
        ]
    })
}

fn values() -> impl Strategy<Value = String> {
    let leaf = prop_oneof![
        select(&["a", "b", "x", "cast(U, index(D.j))"][..]).prop_map(String::from),
        (i64::MIN + 1..).prop_map(|number| format!("cast(U, const({number}))")),
        any::<f64>().prop_map(|number| format!("TypeFn.cast_unsigned(U, const({number:?}))")),
        (-99_999..99_999, 0..9).prop_map(|(digits, scale)| format!("cast(U, const({digits}e{}))", scale - 6)),
    ];
    leaf.prop_recursive(4, 24, 3, |inner| {
        let unary = select(&["UnaryFn.exp", "UnaryFn.negf", "UnaryFn.square", "fun"][..]);
        let binary = select(&["BinaryFn.max_signed", "BinaryFn.powf", "BinaryFn.div_unsigned", "fold"][..]);
        let operator = select(&["+", "-", "*", "/"][..]);
        prop_oneof![
            (unary, inner.clone()).prop_map(|(f, a)| format!("{f}({a})")),
            (binary, inner.clone(), inner.clone()).prop_map(|(f, a, b)| format!("{f}({a}, {b})")),
            (operator, inner.clone(), inner.clone()).prop_map(|(op, a, b)| format!("({a} {op} {b})")),
            (inner.clone(), inner).prop_map(|(a, b)| format!("TernaryFn.select(on, {a}, {b})")),
        ]
    })
}

prop_compose! {
    fn ops()(
        subscripts in prop::collection::vec(indices(), 1..4),
        domain in Just(vec!["D.i", "D.j", "D.k"]).prop_shuffle(),
        fold in select(&["+=", "*=", "= ReduceFn.min_unsigned[D.k]", "= fold[D.k]"][..]),
        strides in select(&["AttributeDef(S.SW, S.DW)", "IndexAttrDef(S.DW, S.SW, default=[2, -1])"][..]),
        doc in "[a-zé#:'\"\\\\ \n\t]{0,24}",
        value in values(),
    ) -> String {
        format!("
@linalg_structured_op
def random_op(
    A=TensorDef(T, S.N * 2 + S.K, S.M), B=TensorDef(TV.T1, S.K), x=ScalarDef(U), on=ScalarDef(V),
    O=TensorDef(U, S.N, S.M, output=True), strides={strides}, fun=UnaryFnAttrDef(default=UnaryFn.erf),
    fold=BinaryFnAttrDef(default=BinaryFn.sub), cast=TypeFnAttrDef(default=TypeFn.cast_unsigned),
):
    {doc:?}
    domain({})
    a, b = cast(U, A[{}]), cast(U, B[D.k])
    O[D.i, D.j] {fold}(TernaryFn.select(on, a * b, x) - {value})
", domain.join(", "), subscripts.join(", "))
    }
}

/// All of an op but its spans, and the names of its loops and symbols, which YAML does not keep.
fn essence(op: &OpSpec) -> String {
    let operands = op.operands.iter().map(|it| format!("{:?}", (&it.name, it.kind, &it.element, &it.shape)));
    let attributes = op.attributes.iter().map(|it| format!("{:?}", (&it.name, &it.kind)));
    let symbols = op.symbols.iter().map(|it| format!("{:?}", it.attribute));
    let loops = (0..op.loops.len()).map(|dim| op.loop_kind(dim).to_string());
    // MLIR's syntax does not keep the grouping of a sum, so subscripts are compared by value.
    let subscripts = op.accesses.iter().flat_map(|it| it.affine_indices()).map(|index| {
        let values = (0..200).map(|n| index.evaluate(&[n % 5, n % 7, n % 11], &[3, 5, 7, 11, 13]));
        format!("{:?}", values.collect::<Vec<_>>())
    });
    let body = op.body.iter().map(|it| format!("{:?}", (&it.kind, &it.ty)));
    let parts = operands.chain(attributes).chain(symbols).chain(loops).chain(subscripts).chain(body);
    format!("{:?}\n{}", (&op.name, &op.class_name, &op.doc), itertools::join(parts, "\n"))
}

proptest! {
    #[test]
    fn an_op_survives_opdsl_to_yaml_to_opdsl(original in ops()) {
        let yaml = dump(&original, Language::OpDsl, Format::Yaml).unwrap();
        let opdsl = dump(&yaml, Language::Yaml, Format::OpDsl).unwrap();
        let essence = |text, language| essence(read(text, language).unwrap().get("random_op").unwrap());
        prop_assert_eq!(essence(&yaml, Language::Yaml), essence(&original, Language::OpDsl));
        prop_assert_eq!(essence(&opdsl, Language::OpDsl), essence(&original, Language::OpDsl));
    }
}
