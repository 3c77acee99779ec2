//! The `rlinalg-opt` command.

fn main() -> std::process::ExitCode {
    std::process::ExitCode::from(rlinalg::cli::main(std::env::args_os()))
}
