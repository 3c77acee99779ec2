//! Compiled kernels on disk, one file for each, shared by all of a user's processes.
//!
//! Nothing here locks a file, so no process can hold another up. An entry appears by a rename, and starts with
//! a checksum of its key and its contents. Whatever goes wrong, the entry is just not there.

use crate::digest::Digest;
use rustix::{
    fs::{AtFlags, Dir, Mode, OFlags, openat, renameat, statat, unlinkat},
    process::{Resource, geteuid, getrlimit},
};
use std::{
    env,
    fs::{DirBuilder, File, Metadata},
    hash::{BuildHasher, RandomState},
    io::{self, Read, Write},
    os::unix::fs::{DirBuilderExt, MetadataExt, OpenOptionsExt},
    path::{Path, PathBuf},
    sync::Mutex,
    time::{Duration, SystemTime},
};

pub const FOLDER_VARIABLE: &str = "RLINALG_CACHE_DIR";
pub const BOUND_VARIABLE: &str = "RLINALG_CACHE_BYTES";
const DEFAULT_BOUND: u64 = 256 << 20;

/// A file takes whole blocks of the disk, and counts as that much.
const BLOCK_BYTES: u64 = 4096;
/// A file with one byte for each block that the cache may hold by now. Writers append to it, which needs no
/// lock, and so learn when to make room without reading the whole folder.
const TALLY: &str = "rlinalg.tally";
const ENTRY: &str = "kernel";
/// An entry while it is being written, or one whose writer was killed.
const UNFINISHED: &str = "unfinished";
/// An entry's time of modification stands for its last use, to within this.
const CLOCK_STEP: Duration = Duration::from_secs(3600);

/// Where the environment says that the cache is; `None` if it is turned off.
pub fn folder() -> Option<PathBuf> {
    if let Some(folder) = env::var_os(FOLDER_VARIABLE) {
        return (!folder.is_empty()).then(|| folder.into());
    }
    let standard = env::var_os("XDG_CACHE_HOME").map(PathBuf::from).filter(|path| path.is_absolute());
    // Under `sudo`, the home may be that of a user who could not use what we made there.
    let is_own = |home: &PathBuf| home.metadata().is_ok_and(|it| it.uid() == geteuid().as_raw());
    let in_home =
        || env::home_dir().filter(|home| home.is_absolute() && is_own(home)).map(|home| home.join(".cache"));
    Some(standard.or_else(in_home)?.join("rlinalg"))
}

/// The most bytes that the environment lets it take.
pub fn bound() -> u64 {
    env::var(BOUND_VARIABLE).ok().and_then(|text| text.parse().ok()).unwrap_or(DEFAULT_BOUND)
}

pub struct Cache {
    /// Files are opened from here, so that the folder which was checked is the folder which is used.
    folder: File,
    bound_blocks: u64,
    /// Threads take turns to store. Two at once could both take the last room, or one could count the files
    /// before the other's is there.
    storing: Mutex<()>,
}

/// One of the files that the bound counts.
pub struct Entry {
    name: String,
    blocks: u64,
    last_use: (i64, i64),
}

impl Entry {
    pub fn bytes(&self) -> u64 {
        self.blocks * BLOCK_BYTES
    }

    pub fn is_finished(&self) -> bool {
        self.name.ends_with(ENTRY)
    }
}

impl Cache {
    /// The cache that the environment names, if it can be used. Its folder is made if need be.
    pub fn from_environment() -> Option<Self> {
        let folder = folder()?;
        DirBuilder::new().recursive(true).mode(0o700).create(&folder).ok()?;
        Self::open(&folder).ok()
    }

    /// Fails if someone else could have put files in `folder`.
    pub fn open(folder: &Path) -> io::Result<Self> {
        let folder = File::options().read(true).custom_flags(libc::O_DIRECTORY).open(folder)?;
        check_private(&folder.metadata()?)?;
        Ok(Self { folder, bound_blocks: bound() / BLOCK_BYTES, storing: Mutex::default() })
    }

    pub fn load(&self, key: Digest) -> Option<Vec<u8>> {
        let (file, metadata) = self.open_file(&format!("{key}.{ENTRY}"), OFlags::RDONLY).ok()?;
        let (mut checksum, mut contents) = ([0; blake3::OUT_LEN], Vec::new());
        let mut reader = (&file).take(self.bound_blocks * BLOCK_BYTES);
        contents.try_reserve_exact(metadata.len().min(reader.limit()) as usize).ok()?;
        reader.read_exact(&mut checksum).and_then(|()| reader.read_to_end(&mut contents)).ok()?;
        if metadata.modified().is_ok_and(|time| time.elapsed().is_ok_and(|age| age > CLOCK_STEP)) {
            let _ = file.set_modified(SystemTime::now());
        }
        (blake3::keyed_hash(&key.0, &contents) == checksum).then_some(contents)
    }

    /// A failure costs the next process some time, and nothing else.
    pub fn store(&self, key: Digest, contents: &[u8]) {
        let entry = [blake3::keyed_hash(&key.0, contents).as_bytes(), contents].concat();
        let unfinished = format!("{key}.{:x}.{UNFINISHED}", RandomState::new().hash_one(std::process::id()));
        let write = || {
            let _turn = self.storing.lock();
            self.reserve(entry.len() as u64)?;
            self.open_file(&unfinished, OFlags::WRONLY | OFlags::CREATE | OFlags::EXCL)?
                .0
                .write_all(&entry)?;
            io::Result::Ok(renameat(&self.folder, &unfinished, &self.folder, format!("{key}.{ENTRY}"))?)
        };
        if write().is_err() {
            let _ = self.remove(&unfinished);
        }
    }

    /// The folder may hold other files too. Those are never counted or removed.
    pub fn entries(&self) -> io::Result<Vec<Entry>> {
        let mut entries = Vec::new();
        for found in Dir::read_from(&self.folder)? {
            let name = found?.file_name().to_string_lossy().into_owned();
            let has_key = name.split('.').next().is_some_and(|key| blake3::Hash::from_hex(key).is_ok());
            let is_ours = has_key && matches!(name.rsplit('.').next(), Some(ENTRY | UNFINISHED));
            // Another process may have removed it by now.
            if let Some(Ok(stat)) = is_ours.then(|| statat(&self.folder, &name, AtFlags::SYMLINK_NOFOLLOW)) {
                let blocks = (stat.st_size as u64).div_ceil(BLOCK_BYTES).max(1);
                entries.push(Entry { name, blocks, last_use: (stat.st_mtime, stat.st_mtime_nsec as i64) });
            }
        }
        Ok(entries)
    }

    pub fn clear(&self) -> io::Result<()> {
        self.entries()?.iter().try_for_each(|entry| self.remove(&entry.name))?;
        self.remove(TALLY)
    }

    /// Counts a file before it is written, so that a writer which is killed can only make the tally too high.
    fn reserve(&self, bytes: u64) -> io::Result<()> {
        let blocks = bytes.div_ceil(BLOCK_BYTES);
        // A write past this limit would end the process with a signal.
        let longest_file = getrlimit(Resource::Fsize).current.unwrap_or(u64::MAX);
        if blocks > self.bound_blocks || bytes.max(2 * self.bound_blocks) > longest_file {
            return Err(io::ErrorKind::FileTooLarge.into());
        }
        let open = || self.open_file(TALLY, OFlags::WRONLY | OFlags::CREATE | OFlags::APPEND);
        let (mut tally, metadata) = open().or_else(|_| self.remove(TALLY).and_then(|()| open()))?;
        if metadata.len() == 0 || metadata.len() + blocks > self.bound_blocks {
            tally.set_len(self.make_room(blocks)?)?;
        }
        tally.write_all(&vec![0; blocks as usize])
    }

    /// Removes the entries that were used longest ago, until a quarter of the cache is free besides `wanted`
    /// blocks. Gives the blocks that are left.
    fn make_room(&self, wanted: u64) -> io::Result<u64> {
        let mut entries = self.entries()?;
        entries.sort_unstable_by_key(|entry| entry.last_use);
        let mut blocks = entries.iter().map(|entry| entry.blocks).sum();
        for entry in entries {
            if blocks + wanted > self.bound_blocks - self.bound_blocks / 4 && self.remove(&entry.name).is_ok()
            {
                blocks -= entry.blocks;
            }
        }
        Ok(blocks)
    }

    /// Opens only a plain file that nobody else could have written.
    fn open_file(&self, name: &str, access: OFlags) -> io::Result<(File, Metadata)> {
        let flags = access | OFlags::NOFOLLOW | OFlags::NONBLOCK | OFlags::CLOEXEC;
        let file = File::from(openat(&self.folder, name, flags, Mode::RUSR | Mode::WUSR)?);
        let metadata = file.metadata()?;
        check_private(&metadata)?;
        if metadata.is_file() { Ok((file, metadata)) } else { Err(io::ErrorKind::InvalidInput.into()) }
    }

    fn remove(&self, name: &str) -> io::Result<()> {
        match unlinkat(&self.folder, name, AtFlags::empty()) {
            Err(rustix::io::Errno::NOENT) => Ok(()),
            outcome => Ok(outcome?),
        }
    }
}

fn check_private(metadata: &Metadata) -> io::Result<()> {
    match who_else_writes(metadata.uid(), metadata.mode(), geteuid().as_raw()) {
        Some(reason) => Err(io::Error::other(reason)),
        None => Ok(()),
    }
}

/// With an access list, the group's bits are the most that the list grants anyone.
fn who_else_writes(owner: u32, mode: u32, user: u32) -> Option<&'static str> {
    if owner != user {
        Some("it belongs to another user")
    } else {
        (mode & (libc::S_IWGRP | libc::S_IWOTH) != 0).then_some("other users can write to it")
    }
}

#[cfg(test)]
mod tests {
    use super::{Cache, Digest, who_else_writes};
    use std::{fs::Permissions, os::unix::fs::PermissionsExt, thread};

    #[test]
    fn threads_that_store_at_once_keep_to_the_bound() {
        let folder = tempfile::Builder::new().permissions(Permissions::from_mode(0o700)).tempdir().unwrap();
        let cache = &Cache { bound_blocks: 8, ..Cache::open(folder.path()).unwrap() };
        for round in 0..500 {
            thread::scope(|scope| {
                for writer in 0..4 {
                    scope.spawn(move || {
                        for kernel in 0..5 {
                            let key = blake3::hash(format!("{round} {writer} {kernel}").as_bytes());
                            cache.store(Digest(key.into()), b"code");
                        }
                    });
                }
            });
            let entries = cache.entries().unwrap().len();
            assert!((1..=8).contains(&entries), "{entries} entries after round {round}");
        }
    }

    /// Only root can give a file away, so the tests of the command cannot always make this case.
    #[test]
    fn only_what_the_user_alone_can_write_is_trusted() {
        assert_eq!(who_else_writes(7, 0o644, 7), None);
        assert_eq!(who_else_writes(8, 0o600, 7), Some("it belongs to another user"));
        assert_eq!(who_else_writes(7, 0o600, 0), Some("it belongs to another user"));
        assert_eq!(who_else_writes(7, 0o620, 7), Some("other users can write to it"));
        assert_eq!(who_else_writes(7, 0o1702, 7), Some("other users can write to it"));
    }
}
