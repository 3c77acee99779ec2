//! Input that would exhaust the stack, the memory or the time is refused at its place, or handled.

use super::{dump, read};
use rlinalg::{dump::Format, library::Language};

const DEEP: usize = 100_000;

fn op(statements: &str) -> String {
    format!(
        "@linalg_structured_op\ndef f(I=TensorDef(T, S.N), O=TensorDef(T, S.M, output=True)):\n    {statements}\n"
    )
}

#[track_caller]
fn assert_refused(text: &str, language: Language, place: &str, message: &str) {
    let error = read(text, language).unwrap_err().to_string();
    let first = error.lines().next().unwrap();
    assert!(first.starts_with(place) && first.contains(message), "{first}");
}

#[test]
fn deep_python_is_refused() {
    let refused = |value: String, message| {
        assert_refused(&op(&format!("O[D.i] = {value}")), Language::OpDsl, "ops:3:", message)
    };
    refused("(".repeat(DEEP) + "I[D.i]" + &")".repeat(DEEP), "limit of 200 levels of nesting");
    refused("(]".repeat(DEEP), "limit of 200 levels of nesting");
    for chain in ["-", "I[D.i] + ", "2 ** ", "lambda a, b: ", "1 if x else ", "x.", "not "] {
        refused(chain.repeat(DEEP) + "x", "limit of 4000 chained operators");
    }
    let after_string = format!("'''{}'''\nx = {}\n\n", "\n".repeat(40), "[".repeat(DEEP));
    assert_refused(&after_string, Language::OpDsl, "ops:42:", "limit of 200 levels of nesting");
    let chains = "(".repeat(100) + "x" + &("+ x".repeat(1000) + ")").repeat(100);
    refused(chains, "limit of 4000 chained operators");
    refused(format!("I[D.i{}]", " + D.i".repeat(200)), "limit of 256 terms and operators in an index");
}

#[test]
fn the_deepest_python_within_the_limits_is_read() {
    let sum = op(&format!("O[D.i] = I[D.i]{}", " + 1".repeat(3900)));
    let written = dump(&sum, Language::OpDsl, Format::OpDsl).unwrap();
    assert_eq!(read(written, Language::OpDsl).unwrap().get("f").unwrap().body.len(), 3902);
}

#[test]
fn endless_evaluation_is_refused() {
    let recursion = "def g(x): return g(x)\n".to_string() + &op("O[D.i] = g(I[D.i])");
    assert_refused(&recursion, Language::OpDsl, "ops:1:", "limit of 4000 nested evaluations");
    let helpers: String =
        (1..=60).map(|n| format!("def g{n}(x): return g{0}(x) + g{0}(x)\n", n - 1)).collect();
    let calls = format!("def g0(x): return x\n{helpers}{}", op("O[D.i] = g60(I[D.i])"));
    assert_refused(&calls, Language::OpDsl, "ops:", "limit of 250000 evaluation steps");
    let list = op(&format!("a = [1]; {}", "a = a + a; ".repeat(60)));
    assert_refused(&list, Language::OpDsl, "ops:3:", "limit of 250000 evaluation steps");
    let name = op(&format!("O[D.i] = cast(TV.{}, I[D.i])", "T".repeat(DEEP)));
    assert_refused(&name, Language::OpDsl, "ops:3:", "limit of 256 bytes in a name");
    let index = op(&format!("j = D.i; {}O[D.i] = I[j]", "j = j + j; ".repeat(60)));
    assert_refused(&index, Language::OpDsl, "ops:3:", "limit of 256 terms and operators in an index");
}

#[test]
fn a_value_that_doubles_sixty_times_stays_small() {
    let text = op(&format!("t = I[D.i]; {}O[D.i] = t", "t = t + t; ".repeat(60)));
    assert_eq!(read(&text, Language::OpDsl).unwrap().get("f").unwrap().body.len(), 61);
    assert!(dump(&text, Language::OpDsl, Format::OpDsl).unwrap().lines().count() < 80);
    let error = dump(&text, Language::OpDsl, Format::Yaml).unwrap_err().to_string();
    assert!(error.contains("YAML cannot express op 'f': with each variable written out"), "{error}");
}

#[test]
fn deep_yaml_and_alias_bombs_are_refused() {
    let head = "structured_op:\n  assignments:\n  - arg: O\n    value: ";
    let deep = head.to_string() + &"{scalar_fn: {operands: [".repeat(DEEP);
    assert_refused(&deep, Language::Yaml, "ops:4:", "limit of 250 levels of nesting");
    let doubled = (1..=60).map(|n| format!("&a{n} {{scalar_fn: {{operands: [*a{0}, *a{0}]}}}}, ", n - 1));
    let bomb = format!(
        "{head}{{scalar_fn: {{operands: [&a0 {{scalar_arg: I}}, {}]}}}}",
        doubled.collect::<String>()
    );
    assert_refused(&bomb, Language::Yaml, "ops:4:", "the aliases of this file expand past the limit");
}

#[test]
fn deep_tc_is_refused() {
    let op = |value: String| format!("ods_def<F>: def f(I: f32(N)) -> (O: f32(N))\n{{ O(i) = {value}; }}");
    for value in
        ["std_addf(".repeat(DEEP), format!("I({}", "(".repeat(DEEP)), format!("I({}", "-".repeat(DEEP))]
    {
        assert_refused(&op(value), Language::Tc, "ops:2:", "limit of 200 levels of nesting");
    }
    let long = format!("I(i{})", " + i".repeat(DEEP));
    assert_refused(&op(long), Language::Tc, "ops:2:", "limit of 256 terms and operators in an index");
}
