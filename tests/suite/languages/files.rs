//! A library as people save it, and an op defined in the middle of a script.

use super::read;
use crate::support::repository;
use rlinalg::{
    diagnostic::Source,
    dump,
    library::{Language, define_at},
};

#[test]
fn line_ends_byte_order_marks_and_blank_lines_change_nothing() {
    for name in ["spellings.py", "generations.yaml", "kinds.tc"] {
        let path = repository("test/lit/languages/Inputs").join(name);
        let (text, language) = (std::fs::read_to_string(&path).unwrap(), Language::of(&path).unwrap());
        let meaning =
            |text: &str| read(text, language).unwrap().user_ops().map(dump::describe).collect::<Vec<_>>();
        let crlf = text.replace('\n', "\r\n");
        let mut variants =
            vec![format!("\u{feff}{crlf}"), crlf, format!("\n\n{text}\n\n"), text.trim_end().into()];
        // YAML forbids indenting with tabs.
        variants.extend((language != Language::Yaml).then(|| text.replace("    ", "\t")));
        for variant in variants {
            assert_eq!(meaning(&variant), meaning(&text), "{name}");
        }
    }
}

#[test]
fn an_op_in_a_script_is_read_alone_with_its_own_lines() {
    let script = "\
@linalg_structured_op
def unsound(O=TensorDef(T, S.N, output=True)):
    O[D.i] = missing

def main():
    factor = 3

    @linalg_structured_op
    def triple(I=TensorDef(T, S.N), O=TensorDef(T, S.N, output=True)):
        O[D.i] = I[D.i] * factor
";
    let source = Source::new("script.py", script);
    for line in 8..=10 {
        assert!(dump::describe(&define_at(&source, line).unwrap()).contains("O[i] = I[i] * 3"));
    }
    let error = |line| define_at(&source, line).unwrap_err().to_string();
    assert!(error(1).starts_with("script.py:3:14: error: name 'missing' is not defined"));
    assert!(error(6).starts_with("script.py:6:1: error: no op is defined here"));
    assert!(error(99).contains("error: no op is defined here"));
}
