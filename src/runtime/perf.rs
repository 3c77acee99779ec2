//! Tells Linux's `perf` the names of the kernels in this process, through the map file that it looks for.

use super::{Object, data::Addresses};
use object::{Object as _, ObjectSymbol};
use rustc_hash::FxHashMap;
use std::{
    env,
    fs::OpenOptions,
    io::{self, Write},
    os::unix::fs::{MetadataExt, OpenOptionsExt},
    process,
};

/// The first is ours. `perf` sets the second for each command that it starts.
const SWITCHES: [&str; 2] = ["RLINALG_PERF_MAP", "PERF_BUILDID_DIR"];

/// The file has to outlast the process, so it is written only where `perf` is in use.
pub fn announce(objects: &[Object], addresses: &Addresses) {
    if SWITCHES.iter().find_map(env::var_os).is_none_or(|value| value.is_empty() || value == "0") {
        return;
    }
    let files = objects.iter().filter_map(|object| object::File::parse(&object.bytes[..]).ok());
    let mut sizes = FxHashMap::default();
    files.for_each(|file| sizes.extend(file.symbols().filter_map(|it| Some((it.name().ok()?, it.size())))));
    let line = |(name, address): &(String, *mut libc::c_void)| {
        Some(format!("{:x} {:x} {name}\n", address.addr(), sizes.get(name.as_str())?))
    };
    // A profile without names is no reason to fail a compilation.
    let _ = append(&addresses.iter().filter_map(line).collect::<String>());
}

fn append(lines: &str) -> io::Result<()> {
    // Anyone can put a link or a pipe at this path.
    let mut file = (OpenOptions::new().create(true).append(true).mode(0o600))
        .custom_flags(libc::O_NOFOLLOW | libc::O_NONBLOCK)
        .open(format!("/tmp/perf-{}.map", process::id()))?;
    let metadata = file.metadata()?;
    let is_ours = metadata.uid() == rustix::process::geteuid().as_raw() && metadata.nlink() == 1;
    if is_ours { file.write_all(lines.as_bytes()) } else { Ok(()) }
}
