//! Names and users' text, made safe for C++ and TableGen.

use itertools::Itertools;
use regex_lite::Regex;
use std::{fmt::Write, sync::LazyLock};

/// C++20's keywords, and the macros of the standard headers that look like plain names.
const RESERVED: &str = "alignas alignof and and_eq asm auto bitand bitor bool break case catch char char8_t \
    char16_t char32_t class co_await co_return co_yield compl concept const const_cast consteval constexpr \
    constinit continue decltype default delete do double dynamic_cast else enum explicit export extern false \
    float for friend goto if inline int long mutable namespace new noexcept not not_eq nullptr operator or \
    or_eq private protected public register reinterpret_cast requires return short signed sizeof static \
    static_assert static_cast struct switch template this thread_local throw true try typedef typeid typename \
    union unsigned using virtual void volatile wchar_t while xor xor_eq errno linux unix NULL EOF";

/// Why C++ or TableGen would not take `name` as an identifier.
pub fn identifier_fault(name: &str) -> Option<&'static str> {
    if !name.starts_with(|c: char| c.is_ascii_alphabetic()) || !name.chars().all(is_word) {
        Some("it must start with an ASCII letter and hold only ASCII letters, digits and `_`")
    } else if RESERVED.split(' ').contains(&name) {
        Some("C++ reserves that word")
    } else {
        None
    }
}

pub fn is_word(c: char) -> bool {
    c.is_ascii_alphanumeric() || c == '_'
}

/// `row_major` as `RowMajor`, by the rule that ODS uses for accessors.
pub fn camel_case(name: &str) -> String {
    let mut result = String::new();
    let mut chars = name.chars().peekable();
    result.extend(chars.next().map(|c| c.to_ascii_uppercase()));
    while let Some(c) = chars.next() {
        let capital = if c == '_' { chars.next_if(char::is_ascii_lowercase) } else { None };
        result.push(capital.map_or(c, |c| c.to_ascii_uppercase()));
    }
    result
}

/// `my_toy` as `MyToy`. `RLinalgDialect.cmake` names files by the same rule.
pub fn title(name: &str) -> String {
    name.split(|c: char| !c.is_ascii_alphanumeric()).map(camel_case).collect()
}

pub fn cpp_string(text: impl AsRef<str>) -> String {
    let mut literal = String::from('"');
    for c in text.as_ref().chars() {
        match c {
            // An escaped `?` cannot start a trigraph.
            '"' | '\\' | '?' => literal.extend(['\\', c]),
            c if c.is_ascii_control() => write!(literal, "\\{:03o}", c as u8).expect("writes to a string"),
            c => literal.push(c),
        }
    }
    literal + "\""
}

/// A quoted string, which unlike `[{ }]` can hold any text.
pub fn tablegen_string(text: impl AsRef<str>) -> String {
    let escaped = text.as_ref().replace('\\', "\\\\").replace('"', "\\\"").replace('\n', "\\n");
    format!("\"{escaped}\"")
}

/// Markdown as lines that are safe in `//` comments, which is where `mlir-tblgen` puts them too.
pub fn doc_lines(text: &str) -> Vec<String> {
    let lines = text.trim_end().lines().skip_while(|line| line.trim().is_empty()).collect_vec();
    let indent = |line: &&str| line.len() - line.trim_start_matches([' ', '\t']).len();
    let margin = lines.iter().filter(|line| !line.trim().is_empty()).map(indent).min().unwrap_or(0);
    lines.iter().map(|line| doc_line(line.get(margin..).unwrap_or(""))).collect()
}

fn doc_line(line: &str) -> String {
    let line = line.replace(|c: char| c.is_control() && c != '\t', " ");
    let line = line.trim_end();
    // A final backslash, or its trigraph, would draw the next line of code into the comment. Markdown
    // shows these entities as the same characters.
    match (line.strip_suffix('\\'), line.strip_suffix("??/")) {
        (Some(start), _) => format!("{start}&#92;"),
        (_, Some(start)) => format!("{start}??&#47;"),
        _ => line.to_owned(),
    }
}

/// Whether the members in `code`, which is part of a C++ class, include a function of this name.
pub fn declares(code: &str, name: &str) -> bool {
    static TOKEN: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r#"(?s)//[^\n]*|/\*.*?\*/|"(?:\\.|[^"\\])*"|'\\?.'|\w+|\S"#).expect("the pattern is valid")
    });
    let mut depth = 0;
    TOKEN.find_iter(code).map(|token| token.as_str()).tuple_windows().any(|(before, token, after)| {
        depth += i32::from(["{", "("].contains(&before)) - i32::from(["}", ")"].contains(&before));
        depth == 0 && token == name && after == "("
    })
}

/// Replaces each `$name` in `code` that `lookup` knows. Also gives the `$_name`s that it does not.
pub fn substitute(code: &str, lookup: impl Fn(&str) -> Option<String>) -> (String, Vec<String>) {
    let mut pieces = code.split('$');
    let mut result = pieces.next().unwrap_or_default().to_owned();
    let mut unknown = Vec::new();
    for piece in pieces {
        let (name, rest) = piece.split_at(piece.find(|c| !is_word(c)).unwrap_or(piece.len()));
        result += &lookup(name).unwrap_or_else(|| {
            unknown.extend(name.starts_with('_').then(|| format!("${name}")));
            format!("${name}")
        });
        result += rest;
    }
    (result, unknown)
}

/// [`substitute`] with a fixed list, leaving other names for a later pass.
pub fn fill(code: &str, values: &[(&str, &str)]) -> String {
    substitute(code, |name| values.iter().find(|value| value.0 == name).map(|value| value.1.to_owned())).0
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn accessors_are_named_as_ods_names_them() {
        assert_eq!(["row_major", "pad_2d", "tileSize"].map(camel_case), ["RowMajor", "Pad_2d", "TileSize"]);
    }

    #[test]
    fn no_doc_line_continues_into_the_next() {
        assert_eq!(doc_lines("\n  a \\ \n\n   b??/\r\n  c\rd\n"), ["a &#92;", "", " b??&#47;", "c d"]);
    }

    #[test]
    fn a_call_or_a_comment_declares_nothing() {
        assert!(declares("char f() { return '{'; }\n  ::mlir::Type get () const;", "get"));
        let code =
            "// int get();\n/* int\nget(); */ int f(int x = get()) { g(\"}\"); return get(); } int getter();";
        assert!(!declares(code, "get"));
    }

    #[test]
    fn a_placeholder_is_a_whole_word() {
        let (code, unknown) = substitute("$_a + $_ab + \"$5\"", |name| (name == "_a").then(|| "x".into()));
        assert_eq!((code.as_str(), unknown), ("x + $_ab + \"$5\"", vec!["$_ab".to_owned()]));
    }
}
