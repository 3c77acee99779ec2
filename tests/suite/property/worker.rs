//! Checks cases in a child process, so that a crash or a hang fails one case and names it.

use super::{Subject, check::Sharpness};
use std::{
    env,
    io::{self, BufRead, BufReader, Write},
    process::{Child, ChildStdout, Command, Stdio},
};

const IN_CHILD: &str = "RLINALG_PROPERTY_WORKER";
/// Sets a verdict apart from what the test harness prints.
const MARK: &str = "verdict: ";
const HANG_SECONDS: u32 = 120;

pub type Verdict = Result<Sharpness, String>;

/// In a child, answers each line of choices with a verdict until the input ends. Elsewhere gives `false`.
pub fn serve(subject: &impl Subject) -> bool {
    if env::var_os(IN_CHILD).is_none() {
        return false;
    }
    for line in io::stdin().lines() {
        let tape: Vec<usize> = serde_json::from_str(&line.unwrap()).unwrap();
        // SAFETY: the call only sets a timer, whose signal ends this process.
        unsafe { libc::alarm(HANG_SECONDS) };
        let verdict = subject.check(&tape);
        // SAFETY: as above.
        unsafe { libc::alarm(0) };
        println!("{MARK}{}", serde_json::to_string(&verdict).unwrap());
    }
    true
}

/// A child that runs one test of this binary, and is replaced when it dies.
pub struct Worker {
    test: String,
    child: Option<(Child, BufReader<ChildStdout>)>,
}

impl Worker {
    pub fn new(test: &str) -> Self {
        Self { test: test.into(), child: None }
    }

    pub fn check(&mut self, tape: &[usize]) -> Verdict {
        let (child, answers) = self.child.get_or_insert_with(|| start(&self.test));
        writeln!(child.stdin.as_mut().unwrap(), "{tape:?}").unwrap();
        let mut lines = answers.lines().map_while(Result::ok);
        lines.find_map(|line| serde_json::from_str(line.split_once(MARK)?.1).ok()).unwrap_or_else(|| {
            let output = self.child.take().unwrap().0.wait().unwrap();
            Err(format!("the process ends with {}", output.to_string().replace(':', "")))
        })
    }
}

impl Drop for Worker {
    fn drop(&mut self) {
        // Waiting closes the child's input, which ends it.
        if let Some((mut child, _answers)) = self.child.take() {
            child.wait().unwrap();
        }
    }
}

fn start(test: &str) -> (Child, BufReader<ChildStdout>) {
    let mut command = Command::new(env::current_exe().unwrap());
    command.args(["--exact", test, "--nocapture"]).env(IN_CHILD, "1");
    // glibc then fills new blocks with garbage, so that a read of an unwritten element shows.
    command.env("MALLOC_PERTURB_", "1");
    let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    let answers = BufReader::new(child.stdout.take().unwrap());
    (child, answers)
}
