//! Runs `test/lit/` against the built command. `LIT_FILTER=regex` picks tests.

use crate::support::{BINARY, Scratch, llvm_tool, repository};

#[test]
fn lit() {
    let scratch = Scratch::new();
    let arguments = [
        "--verbose",
        "--succinct",
        &format!("--param=rlinalg_opt={BINARY}"),
        &format!("--param=llvm_tools={}", llvm_tool("").display()),
        &format!("--param=scratch={}", scratch.path("").display()),
        &repository("test/lit").display().to_string(),
    ];
    scratch.run(llvm_tool("lit"), &arguments).succeeds();
}
