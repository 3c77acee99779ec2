//! Python that runs while an op is read.

use super::read;
use rlinalg::{dump, library::Language};

fn op(body: &str) -> String {
    let body: String = body.lines().map(|line| format!("    {line}\n")).collect();
    format!(
        "import itertools, math\nOUTSIDE = [1]\ndef grow(items): items.append(2)\n@linalg_structured_op\n\
         def f(I=TensorDef(T, S.M, S.N), O=TensorDef(T, S.M, output=True)):\n{body}"
    )
}

#[track_caller]
fn assert_same(body: &str, by_hand: &str) {
    let meaning = |body| {
        let library = read(op(body), Language::OpDsl).unwrap_or_else(|error| panic!("{error}"));
        dump::describe(library.get("f").unwrap())
    };
    assert_eq!(meaning(body), meaning(by_hand), "{body}");
}

#[track_caller]
fn assert_refused(body: &str, message: &str) {
    let error = read(op(body), Language::OpDsl).unwrap_err().to_string();
    assert!(error.starts_with("ops:") && error.contains(message), "{error}");
}

#[test]
fn loops_and_branches_leave_only_their_values() {
    let skipping = "t = I[D.i, 0]\nfor k in range(1, 9):\n  if k == 2: continue\n  elif k > 3: break\n  \
                    t += I[D.i, k]\nelse:\n  t = 0\nO[D.i] = t";
    assert_same(skipping, "O[D.i] = I[D.i, 0] + I[D.i, 1] + I[D.i, 3]");
    let halving = "terms = [I[D.i, k] for k in range(4)]\nwhile len(terms) > 1:\n  \
                   terms = [a + b for a, b in zip(terms[::2], terms[1::2])]\nelse:\n  O[D.i] = terms[0]";
    assert_same(halving, "O[D.i] = (I[D.i, 0] + I[D.i, 1]) + (I[D.i, 2] + I[D.i, 3])");
    let shared = "a = b = []\na += (5,)\ngrow(b)\na[0] += 1\nO[D.i] = I[D.i, b[0]] * a[1]";
    assert_same(shared, "O[D.i] = I[D.i, 6] * 2");
}

#[test]
fn dictionaries_and_functions_of_numbers_are_known() {
    assert_same(
        "k = {'a': 1, 2: [3], 'a': 4}\nO[D.i] = I[D.i, k['a']] * k[2.0][0]",
        "O[D.i] = I[D.i, 4] * 3",
    );
    let changed = format!("K = {{'a': {{'b': 1}}}}\nK['a']['b'] = 2\n{}", op("O[D.i] = I[D.i, K['a']['b']]"));
    let error = read(changed, Language::OpDsl).unwrap_err().to_string();
    assert!(error.contains("the op depends on this setting of 'K'"), "{error}");
    assert_same("O[D.i] = I[D.i, math.ceil(0.5)] * math.sqrt(6.25)", "O[D.i] = I[D.i, 1] * 2.5");
}

#[test]
fn a_truth_beside_a_number_is_cast() {
    assert_same("O[D.i] += I[D.i, D.j] > 0", "O[D.i] += cast_unsigned(T, I[D.i, D.j] > 0)");
    assert_same(
        "x = I[D.i, 0]\nO[D.i] = x * (1 < x <= 3)",
        "x = I[D.i, 0]\nO[D.i] = x * cast_unsigned(T, (1 < x) & (x <= 3))",
    );
}

#[test]
fn updates_of_one_element_compose() {
    let each = "for k, w in enumerate([2, 3]):\n  O[D.i] += w * I[D.i + k, D.j]\nO[D.i] -= I[D.i, D.j]";
    assert_same(each, "O[D.i] += 2 * I[D.i, D.j] + 3 * I[D.i + 1, D.j] - I[D.i, D.j]");
    assert_same("O[D.i] -= I[D.i, 0]\nO[D.i] -= I[D.i, 1]", "O[D.i] -= I[D.i, 0] + I[D.i, 1]");
    assert_same("O[D.i] *= I[D.i, 0]\nO[D.i] *= 2", "O[D.i] *= I[D.i, 0] * 2");
    assert_same("O[D.i] /= I[D.i, 0]\nO[D.i] /= 2", "O[D.i] = O[D.i] / I[D.i, 0] / 2");
    assert_refused("O[D.i] += I[D.i, D.j]\nO[D.i] += 1", "this update reduces over other dimensions");
    assert_refused("O[D.i] += I[D.i, 0]\nO[D.i] *= 2", "this update has another operator");
    assert_refused("O[D.i] += I[D.i, 0]\nO[D.i] += O[D.i]", "this update reads the result");
}

#[test]
fn a_comparison_of_literals_is_still_a_value() {
    assert_same("O[D.i] = I[D.i, 0] * (1 < 2)", "O[D.i] = I[D.i, 0] * 1");
    let choice = |condition| format!("O[D.i] = TernaryFn.select({condition}, I[D.i, 0], 0)");
    assert_same(&choice("(1 < 2) + (2 < 3)"), &choice("const(0) == 0"));
    assert_same(&choice("(1 > 2) * (I[D.i, 0] > 0)"), &choice("(const(0) != 0) * (I[D.i, 0] > 0)"));
}

#[test]
fn what_cannot_be_unrolled_says_why() {
    assert_refused("if I[D.i, 0] > 0: pass", "TernaryFn.select");
    assert_refused("t = 0 < I[D.i, 0] and I[D.i, 0] < 1", "this condition is not known when the op is read");
    assert_refused("for k in range(S.N): pass", "to loop over a size, subscript with a dimension");
    assert_refused("grow(OUTSIDE)", "this changes a list that was made outside the op");
    assert_refused("grow((1,))", "only a list can be changed in place");
    assert_refused("t = [1][::0]", "a step must not be zero");
    assert_refused("t = [1][-2]", "it is -2, and the length is 1");
    assert_refused("t = zip([1], [], strict=True)", "differ in length: 1, 0");
    assert_refused("t = 1 < 'a'", "an integer and a string have no order");
    assert_refused("assert OUTSIDE == [2]", "this assertion fails");
    assert_refused("break", "this is outside any loop");
}

#[test]
fn endless_python_meets_a_limit() {
    for body in [
        "while True: pass",
        "t = range(-2**62, 2**62)",
        "t = [1]\nfor k in t: t.append(k)",
        "t = itertools.product([0, 1], repeat=60)",
        "t = itertools.product([0, 1], repeat=2**62)",
        "t = [0 for a in range(999) for b in range(999)]",
    ] {
        assert_refused(body, "limit of 250000 evaluation steps");
    }
    assert_refused("t = []\nt.append(t)\nt == t", "limit of 4000 nested evaluations");
}
