//! Runs LLVM's TableGen parser once in a child process, to see whether it is safe to run here.
//!
//! That parser prints its errors itself, at times reports success after one, ends the process on others,
//! and recurses without a limit.

use std::{
    io::{self, Read},
    os::fd::AsRawFd,
};

/// Seconds and bytes, far above what MLIR's own dialects take.
const LIMITS: [(libc::c_int, libc::rlim_t); 3] =
    [(libc::RLIMIT_CPU as _, 20), (libc::RLIMIT_DATA as _, 1 << 30), (libc::RLIMIT_CORE as _, 0)];

pub struct Outcome {
    pub succeeded: bool,
    pub stderr: String,
}

pub fn run(parse: impl FnOnce() -> bool) -> io::Result<Outcome> {
    let (mut reader, writer) = io::pipe()?;
    // SAFETY: the child uses only the allocator, which the C library keeps usable across a fork, and
    // TableGen, which no other thread runs. It leaves through `_exit`, so it drops nothing of ours.
    let child = unsafe {
        let child = libc::fork();
        if child == 0 {
            libc::dup2(writer.as_raw_fd(), libc::STDERR_FILENO);
            for signal in [libc::SIGSEGV, libc::SIGBUS, libc::SIGABRT] {
                libc::signal(signal, libc::SIG_DFL);
            }
            for (resource, limit) in LIMITS {
                libc::setrlimit(resource as _, &libc::rlimit { rlim_cur: limit, rlim_max: limit });
            }
            libc::_exit(i32::from(!parse()));
        }
        child
    };
    if child < 0 {
        return Err(io::Error::last_os_error());
    }
    drop(writer);
    let mut stderr = Vec::new();
    reader.read_to_end(&mut stderr)?;
    let mut status = 0;
    // SAFETY: `status` outlives the call.
    if unsafe { libc::waitpid(child, &mut status, 0) } < 0 {
        return Err(io::Error::last_os_error());
    }
    Ok(Outcome { succeeded: status == 0, stderr: String::from_utf8_lossy(&stderr).into_owned() })
}
