//! What the tests share: a scratch folder to run the command in, and LLVM's tools.

use std::{
    fs,
    path::{Path, PathBuf},
    process::Command,
};

pub const BINARY: &str = env!("CARGO_BIN_EXE_rlinalg-opt");

/// A path in the repository.
pub fn repository(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(path)
}

/// One of the tools of the MLIR that we are built against, such as `mlir-opt`.
pub fn llvm_tool(name: &str) -> PathBuf {
    option_env!("MLIR_SYS_220_PREFIX").map_or(name.into(), |prefix| Path::new(prefix).join("bin").join(name))
}

/// A temporary folder in which commands run.
pub struct Scratch(tempfile::TempDir);

impl Scratch {
    pub fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, contents: impl AsRef<[u8]>) -> &Self {
        fs::write(self.path(name), contents).unwrap();
        self
    }

    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    /// Runs `rlinalg-opt`.
    pub fn rlinalg(&self, arguments: &[&str]) -> Outcome {
        self.run(BINARY, arguments)
    }

    pub fn run(&self, program: impl AsRef<Path>, arguments: &[&str]) -> Outcome {
        let program = program.as_ref();
        let output = Command::new(program).args(arguments).current_dir(self.0.path()).output();
        let output = output.unwrap_or_else(|error| panic!("cannot run {}: {error}", program.display()));
        let text = |bytes| String::from_utf8_lossy(bytes).into_owned();
        Outcome { status: output.status.code(), stdout: text(&output.stdout), stderr: text(&output.stderr) }
    }
}

#[derive(Debug)]
#[must_use]
pub struct Outcome {
    /// `None` after a signal.
    pub status: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl Outcome {
    /// Asserts status 0 and gives the standard output.
    #[track_caller]
    pub fn succeeds(self) -> String {
        assert_eq!(self.status, Some(0), "{}{}", self.stdout, self.stderr);
        self.stdout
    }

    /// Asserts status 1 and that the standard error holds `message`, and gives the standard error.
    #[track_caller]
    pub fn fails_with(self, message: &str) -> String {
        assert_eq!(self.status, Some(1), "{}", self.stderr);
        assert!(self.stderr.contains(message), "expected `{message}` in:\n{}", self.stderr);
        self.stderr
    }
}
