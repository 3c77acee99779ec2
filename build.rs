//! Says what is missing from the system, and compiles the runtime that ahead-of-time libraries link in.

use std::{
    env,
    path::{Path, PathBuf},
    process::Command,
};

const RUNTIME: &str = "src/native";
const PREFIXES: [&str; 2] = ["MLIR_SYS_220_PREFIX", "TABLEGEN_220_PREFIX"];
const INSTALL: &str = "\
On Debian or Ubuntu, install MLIR 22 and say where it is:
  sudo apt-get install libmlir-22-dev mlir-22-tools llvm-22-dev llvm-22-tools libpolly-22-dev \
libclang-22-dev libzstd-dev zlib1g-dev libxml2-dev
  export MLIR_SYS_220_PREFIX=/usr/lib/llvm-22 TABLEGEN_220_PREFIX=/usr/lib/llvm-22";

fn main() {
    println!("cargo::rerun-if-changed={RUNTIME}");
    let outcome = check_system().and_then(|()| PREFIXES.into_iter().try_for_each(check_mlir));
    if let Err(message) = outcome.and_then(|()| compile_runtime()) {
        message.lines().for_each(|line| println!("cargo::error={line}"));
    }
}

fn variable(name: &str) -> String {
    env::var(name).unwrap_or_else(|_| panic!("cargo sets {name}"))
}

fn check_system() -> Result<(), String> {
    let (system, arch) = (variable("CARGO_CFG_TARGET_OS"), variable("CARGO_CFG_TARGET_ARCH"));
    match (&*system, &*arch) {
        ("linux", "x86_64" | "aarch64") => Ok(()),
        _ => Err(format!(
            "rlinalg runs on Linux, on x86-64 or AArch64, but this build is for {system} on {arch}"
        )),
    }
}

/// Looks where the build scripts of mlir-sys and tblgen look, whose own messages name no remedy.
fn check_mlir(prefix: &str) -> Result<(), String> {
    println!("cargo::rerun-if-env-changed={prefix}");
    let folder = env::var_os(prefix).map_or(PathBuf::new(), |prefix| Path::new(&prefix).join("bin"));
    let program = folder.join("llvm-config");
    let output = Command::new(&program).args(["--version", "--includedir"]).output();
    let answer = output.map(|output| String::from_utf8_lossy(&output.stdout).into_owned());
    let program = program.display();
    let fault = match answer.as_ref().map(|answer| answer.trim().split_once('\n').unwrap_or_default()) {
        Err(error) => format!("cannot run {program}: {error}"),
        Ok((version, _)) if !version.starts_with("22.") => format!("{program} is of LLVM {version}"),
        Ok((_, headers)) if !Path::new(headers).join("mlir-c").is_dir() => format!("{headers} has no MLIR"),
        Ok(_) => return Ok(()),
    };
    Err(format!("rlinalg needs MLIR 22, but {fault}\n{INSTALL}"))
}

/// Link-time optimization leaves one object, with no trace of Rust's libraries. It runs only if
/// rustc also makes the archive.
fn compile_runtime() -> Result<(), String> {
    let output = Command::new(variable("RUSTC"))
        .arg(Path::new(RUNTIME).join("standalone.rs"))
        .args(["--crate-name=runtime", "--crate-type=staticlib", "--edition=2024", "--emit=obj,link"])
        .args(["-Copt-level=2", "-Clto", "-Cpanic=abort", "-Ccodegen-units=1", "-Crelocation-model=pic"])
        .args(["--target", &variable("TARGET"), "--out-dir", &variable("OUT_DIR")])
        .output()
        .map_err(|error| format!("cannot run rustc: {error}"))?;
    if output.status.success() { Ok(()) } else { Err(String::from_utf8_lossy(&output.stderr).into_owned()) }
}
