//! The examples of the manual do what it shows.
//!
//! A code block whose first line is a comment with a file's name is written to that file. Each `$` line of
//! a `console` block is run, and must print the lines after it; `...` stands for any lines.

use crate::support::{Scratch, repository};

fn follow(page: &str) -> usize {
    let (text, scratch) = (std::fs::read_to_string(repository(page)).unwrap(), Scratch::new());
    let mut commands = 0;
    for block in text.split("```").skip(1).step_by(2) {
        let (language, code) = block.split_once('\n').unwrap();
        let first = code.lines().next().unwrap_or_default();
        if let Some(name) = first.strip_prefix("# ").or(first.strip_prefix("// ")) {
            scratch.write(name, code);
        } else if language == "console" {
            for session in format!("\n{code}").split("\n$ rlinalg-opt ").skip(1) {
                let (command, shown) = session.split_once('\n').unwrap_or((session, ""));
                let outcome = scratch.rlinalg(&command.split(' ').collect::<Vec<_>>());
                assert_eq!(
                    outcome.status,
                    Some(shown.contains("error:").into()),
                    "{command}\n{}",
                    outcome.stderr
                );
                let printed = outcome.stdout + &outcome.stderr;
                assert!(shows(shown, &printed), "{command} printed:\n{printed}");
                commands += 1;
            }
        }
    }
    commands
}

fn shows(shown: &str, printed: &str) -> bool {
    let mut parts = shown.split("...").map(str::trim);
    let rest = printed.trim().strip_prefix(parts.next().unwrap_or_default());
    let rest = parts.fold(rest, |rest, part| Some(rest?.split_once(part)?.1));
    rest.is_some_and(|rest| rest.is_empty() || shown.trim().ends_with("..."))
}

#[test]
fn the_guide_to_writing_an_op_is_true() {
    assert!(follow("docs/writing-an-op.md") >= 8);
}

#[test]
fn the_language_reference_is_true() {
    assert!(follow("docs/languages.md") >= 2);
}

#[test]
fn the_page_on_gradients_is_true() {
    assert!(follow("docs/gradients.md") >= 1);
}
