//! What every subcommand shares: statuses, output files, pipes and signals.

use crate::support::{BINARY, Scratch, repository};
use std::{
    fs,
    io::Write,
    os::unix::fs::{PermissionsExt, symlink},
    process::{Command, Stdio},
};

const MODULE: &str = "\
func.func @f(%x: f32, %o: memref<4xf32>) {
  // Ünïcödé
  linalg.fill ins(%x : f32)
    outs(%o : memref<4xf32>)
  return
}
";

#[test]
fn statuses() {
    let scratch = Scratch::new();
    assert_eq!(scratch.write("in.mlir", MODULE).rlinalg(&["verify", "in.mlir"]).succeeds(), "");
    scratch
        .rlinalg(&["verify", "absent.mlir"])
        .fails_with("absent.mlir: error: cannot read the file: No such file");
    scratch.rlinalg(&["verify", "."]).fails_with(".: error: cannot read the file: Is a directory");
    scratch
        .rlinalg(&["generalize", "in.mlir", "-o", "absent/out"])
        .fails_with("absent/out: error: cannot write the file");
    for usage in [&[][..], &["run", "--attr", "a=1"], &["verify", "in.mlir", "--nonsense"], &["nonsense"]] {
        let outcome = scratch.rlinalg(usage);
        assert!(outcome.status == Some(2) && outcome.stderr.contains("Usage:"), "{outcome:?}");
    }
}

#[test]
fn version_help_and_completions() {
    let scratch = Scratch::new();
    assert!(scratch.rlinalg(&["--version"]).succeeds().contains("(MLIR 22"));
    assert!(scratch.rlinalg(&["--help"]).succeeds().contains("Examples:"));
    assert!(scratch.rlinalg(&["completions", "bash"]).succeeds().contains("--split-input-file"));
}

#[test]
fn the_manual_has_every_subcommand_and_option() {
    let (scratch, manual) = (Scratch::new(), fs::read_to_string(repository("docs/commands.md")).unwrap());
    let help = scratch.rlinalg(&["--help"]).succeeds();
    let listed = help
        .lines()
        .skip_while(|line| *line != "Commands:")
        .skip(1)
        .map_while(|line| line.split_whitespace().next());
    for command in listed.filter(|&command| command != "help") {
        assert!(manual.contains(&format!("`{command}")), "{command} is not documented");
        let help = scratch.rlinalg(&[command, "--help"]).succeeds();
        let words = help.split(|letter: char| !letter.is_ascii_alphanumeric() && letter != '-');
        for option in words.filter(|word| word.starts_with("--")) {
            assert!(manual.contains(option), "{command} {option} is not documented");
        }
    }
}

#[test]
fn files_as_people_save_them() {
    let scratch = Scratch::new();
    let generalize =
        |text: &str| scratch.write("in.mlir", text).rlinalg(&["generalize", "in.mlir"]).succeeds();
    let expected = generalize(MODULE);
    for variant in [
        MODULE.replace('\n', "\r\n"),
        MODULE.replace('\n', "\r"),
        format!("\u{feff}{MODULE}"),
        MODULE.replace("  ", "\t"),
    ] {
        assert_eq!(generalize(&variant), expected);
    }
    scratch
        .write("in.mlir", b"\n// caf\xe9\n")
        .rlinalg(&["verify", "in.mlir"])
        .fails_with("in.mlir:2:7: error: the file is not UTF-8");
}

#[test]
fn unregistered_dialects_on_request() {
    let scratch = Scratch::new();
    scratch.write("in.mlir", "%0 = \"other.op\"() : () -> !other.type");
    assert!(
        scratch
            .rlinalg(&["generalize", "in.mlir", "-allow-unregistered-dialect"])
            .succeeds()
            .contains("other.op")
    );
}

#[test]
fn announced_diagnostics() {
    let scratch = Scratch::new();
    let verify =
        |text| scratch.write("in.mlir", text).rlinalg(&["verify", "in.mlir", "--verify-diagnostics"]);
    verify("rlinalg.x // expected-error-re {{unknown op '{{[a-z.]+}}'}}").succeeds();
    verify("rlinalg.x\n// expected-error @-1 {{unknown}}").succeeds();
    verify("rlinalg.x\n// expected-error {{unknown}}")
        .fails_with("in.mlir:1:1: error: unexpected error: unknown op");
    verify("// expected-error {{this}}")
        .fails_with("in.mlir:1:21: error: expected error \"this\" was not produced");
}

#[test]
fn a_failure_keeps_the_output_file() {
    let scratch = Scratch::new();
    scratch.write("out.mlir", "before").write("bad.mlir", format!("{MODULE}// -----\nnonsense"));
    scratch
        .rlinalg(&["generalize", "bad.mlir", "-split-input-file", "-o", "out.mlir"])
        .fails_with("bad.mlir:8:1: error");
    // The write itself fails part of the way, as on a full disk.
    scratch.write("long.mlir", [MODULE; 50].join("// -----\n"));
    let script = "ulimit -f 1; exec \"$0\" generalize long.mlir -split-input-file -o out.mlir";
    scratch
        .run("sh", &["-c", script, BINARY])
        .fails_with("out.mlir: error: cannot write the file: File too large");
    assert_eq!(scratch.read("out.mlir"), "before");
    assert_eq!(fs::read_dir(scratch.path("")).unwrap().count(), 3);
}

/// Sends `signal` to a `generalize` that is in the middle of its input.
fn interrupt(scratch: &Scratch, signal: i32) -> std::process::Output {
    let mut command = Command::new(BINARY);
    command.args(["generalize", "-", "-o", "out.mlir"]).current_dir(scratch.path(""));
    let mut child = command.stdin(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    // More than a pipe holds, so the command is reading by the time that this returns.
    let mut input = child.stdin.take().unwrap();
    input.write_all(&[b' '; 1 << 20]).unwrap();
    // SAFETY: the process is our own child, and has not been waited for.
    unsafe { libc::kill(child.id() as i32, signal) };
    child.wait_with_output().unwrap()
}

#[test]
fn an_interruption_keeps_the_output_file() {
    let scratch = Scratch::new();
    scratch.write("out.mlir", "before");
    assert!(!interrupt(&scratch, libc::SIGTERM).status.success());
    let crashed = interrupt(&scratch, libc::SIGSEGV);
    assert_eq!(crashed.status.code(), Some(1));
    assert!(String::from_utf8_lossy(&crashed.stderr).contains("error: MLIR or the compiled program stopped"));
    assert_eq!(scratch.read("out.mlir"), "before");
}

#[test]
fn an_output_keeps_its_link_and_its_permissions() {
    let scratch = Scratch::new();
    scratch.write("in.mlir", MODULE).write("private.mlir", "before");
    fs::set_permissions(scratch.path("private.mlir"), fs::Permissions::from_mode(0o600)).unwrap();
    symlink("private.mlir", scratch.path("link.mlir")).unwrap();
    scratch.rlinalg(&["generalize", "in.mlir", "-o", "link.mlir"]).succeeds();
    assert!(scratch.read("private.mlir").contains("linalg.generic"));
    assert_eq!(fs::metadata(scratch.path("private.mlir")).unwrap().permissions().mode() & 0o777, 0o600);
}

#[test]
fn a_closed_pipe_ends_the_command_quietly() {
    let scratch = Scratch::new();
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    let input = scratch.write("in.mlir", MODULE).path("in.mlir");
    let output = Command::new(BINARY).arg("generalize").arg(input).stdout(writer).output().unwrap();
    assert_eq!((output.status.code(), output.stderr.len()), (Some(0), 0));
}
