//! The kernel cache on disk, through the command.

use crate::support::{BINARY, Outcome, Scratch};
use std::{
    fs::{self, File, Permissions},
    os::unix::fs::{MetadataExt, PermissionsExt, chown, symlink},
    path::{Path, PathBuf},
    process::{Command, Stdio},
    thread,
    time::{Duration, SystemTime},
};

/// Sums of the first 20, 21, ... of its numbers, each with a kernel of its own. It checks its own result.
fn sums(count: usize) -> String {
    let mut text = "func.func @main() {
        %x = arith.constant dense<2> : tensor<100xi32>
        %sum0 = arith.constant dense<0> : tensor<i32>\n"
        .to_owned();
    for (step, length) in (20..20 + count).enumerate() {
        let next = step + 1;
        text += &format!(
            "%part{step} = tensor.extract_slice %x[0] [{length}] [1] : tensor<100xi32> to tensor<{length}xi32>
             %sum{next} = linalg.reduce {{ arith.addi }} ins(%part{step} : tensor<{length}xi32>)
                 outs(%sum{step} : tensor<i32>) dimensions = [0]\n"
        );
    }
    let expected = 2 * (20..20 + count).sum::<usize>();
    text + &format!(
        "%found = tensor.extract %sum{count}[] : tensor<i32>
         %expected = arith.constant {expected} : i32
         %is_right = arith.cmpi eq, %found, %expected : i32
         cf.assert %is_right, \"the sum is wrong\"
         return }}"
    )
}

const KERNELS: usize = 3;
const BENCH: [&str; 5] = ["bench", "sums.mlir", "--seconds=0", "--threads=1", "--json"];

/// A program, and a cache in the folder `cache` beside it.
struct Setting(Scratch);

impl Setting {
    fn new() -> Self {
        let scratch = Scratch::new();
        scratch.write("sums.mlir", sums(KERNELS));
        Self(scratch)
    }

    fn filled() -> Self {
        let setting = Self::new();
        assert_eq!(setting.cached(&[]), 0);
        assert_eq!(setting.entries().len(), KERNELS);
        setting
    }

    /// `variables` are arguments of `env`.
    fn run(&self, variables: &[&str], arguments: &[&str]) -> Outcome {
        self.0.run("env", &[&["RLINALG_CACHE_DIR=cache"], variables, &[BINARY], arguments].concat())
    }

    /// Runs the program, which has to give the right result in silence. Says how many kernels were cached.
    fn cached_with(&self, variables: &[&str], flags: &[&str]) -> usize {
        let outcome = self.run(variables, &[&BENCH, flags].concat());
        assert_eq!(outcome.stderr, "");
        let report: serde_json::Value = serde_json::from_str(&outcome.succeeds()).unwrap();
        assert_eq!(report["compile_cached"], report["cached_kernels"] != 0);
        report["cached_kernels"].as_u64().unwrap() as usize
    }

    fn cached(&self, variables: &[&str]) -> usize {
        self.cached_with(variables, &[])
    }

    fn entries(&self) -> Vec<PathBuf> {
        entries_of(&self.0.path("cache"))
    }
}

fn entries_of(folder: &Path) -> Vec<PathBuf> {
    let paths = fs::read_dir(folder).into_iter().flatten().map(|entry| entry.unwrap().path());
    let mut entries: Vec<_> =
        paths.filter(|path| path.extension().is_some_and(|it| it == "kernel")).collect();
    entries.sort();
    entries
}

fn set_mode(path: impl AsRef<Path>, mode: u32) {
    fs::set_permissions(path, Permissions::from_mode(mode)).unwrap();
}

#[test]
fn a_second_process_compiles_no_kernel_and_bench_says_so() {
    let setting = Setting::new();
    let report = || setting.run(&[], &BENCH[..4]).succeeds();
    assert!(report().ends_with(", with no kernel from the cache\n"));
    assert!(report().ends_with(", with 3 of 3 kernels from the cache\n"));
    let mode = |path: &Path| fs::metadata(path).unwrap().mode() & 0o777;
    assert_eq!((mode(&setting.0.path("cache")), mode(&setting.entries()[0])), (0o700, 0o600));

    // The last sum is computed in each call and the others once, so the third has another kernel here.
    setting.0.write("sums.mlir", sums(KERNELS + 1));
    assert_eq!(setting.cached(&[]), KERNELS - 1, "another program shares the kernels that it has in common");
}

#[test]
fn the_key_covers_the_options_the_cpu_and_the_build() {
    let setting = Setting::filled();
    assert_eq!(setting.cached_with(&[], &["--strict-fp"]), 0);
    assert_eq!(setting.cached_with(&[], &["--plan-for=sse"]), 0);

    // These two are planned alike, and differ only in what LLVM tunes for.
    let cpus =
        if cfg!(target_arch = "x86_64") { ["haswell", "skylake"] } else { ["neoverse-n1", "neoverse-n2"] };
    for (cpu, new_entries) in [(cpus[0], KERNELS), (cpus[1], KERNELS), (cpus[0], 0)] {
        let before = setting.entries().len();
        setting.run(&[], &["compile", "sums.mlir", "--threads=1", "--cpu", cpu, "-o", "sums.o"]).succeeds();
        assert_eq!(setting.entries().len() - before, new_entries, "{cpu}");
    }

    let mut binary = fs::read(BINARY).unwrap();
    let id = memchr::memmem::find(&binary, b"\x03\0\0\0GNU\0").expect("the linker left a build id") + 8;
    binary[id] ^= 1;
    // Another process writes the program: one that a test forks meanwhile would inherit our open file, and
    // Linux runs no file that is open for writing.
    setting.0.write("bytes", binary).run("install", &["bytes", "other-build"]).succeeds();
    let other = setting.0.run("env", &[&["RLINALG_CACHE_DIR=cache", "./other-build"], &BENCH[..]].concat());
    assert!(other.succeeds().contains("\"cached_kernels\":0"));
}

#[test]
fn a_damaged_entry_is_compiled_again_and_replaced() {
    let setting = Setting::filled();
    let entries = setting.entries();
    let whole: Vec<_> = entries.iter().map(|path| fs::read(path).unwrap()).collect();
    let flipped = |entry: usize, at: usize| {
        let mut bytes = whole[entry].clone();
        bytes[at] ^= 4;
        bytes
    };
    let rounds = [
        [Vec::new(), whole[1][..20].into(), whole[2][..whole[2].len() - 1].into()],
        [flipped(0, 0), flipped(1, 32 + 70), flipped(2, whole[2].len() - 1)],
        [whole[1].clone(), whole[0].clone(), [&whole[2][..], &[0]].concat()],
    ];
    for damaged in rounds {
        entries.iter().zip(damaged).for_each(|(path, bytes)| fs::write(path, bytes).unwrap());
        assert_eq!(setting.cached(&[]), 0);
        assert_eq!(setting.cached(&[]), KERNELS);
    }
}

#[test]
fn nothing_is_loaded_that_someone_else_could_have_written() {
    let setting = Setting::filled();
    let (entries, folder) = (setting.entries(), setting.0.path("cache"));
    set_mode(&entries[0], 0o620);
    set_mode(&entries[1], 0o602);
    fs::rename(&entries[2], setting.0.path("elsewhere")).unwrap();
    symlink(setting.0.path("elsewhere"), &entries[2]).unwrap();
    assert_eq!(setting.cached(&[]), 0);
    assert_eq!(setting.cached(&[]), KERNELS);

    fs::remove_file(&entries[0]).unwrap();
    setting.0.run("mkfifo", &[entries[0].to_str().unwrap()]).succeeds();
    assert_eq!(setting.cached(&[]), KERNELS - 1);

    for mode in [0o770, 0o1777] {
        set_mode(&folder, mode);
        assert_eq!(setting.cached(&[]), 0);
        setting
            .run(&[], &["cache"])
            .fails_with("cache: error: cannot use this folder for the cache: other users can write to it");
    }
    set_mode(&folder, 0o755);
    assert_eq!(setting.cached(&[]), KERNELS);

    let other_user = Some(fs::metadata(&folder).unwrap().uid() + 1);
    if chown(&entries[0], other_user, None).is_err() {
        return eprintln!("Only root can give files away, so files of another user were not tried.");
    }
    assert_eq!(setting.cached(&[]), KERNELS - 1);
    chown(&folder, other_user, None).unwrap();
    assert_eq!(setting.cached(&[]), 0);
    setting.run(&[], &["cache", "--clear"]).fails_with("it belongs to another user");
    assert_eq!(setting.entries().len(), KERNELS);
}

#[test]
fn a_folder_that_cannot_be_made_or_written_costs_only_time() {
    let setting = Setting::filled();
    for folder in ["sums.mlir", "sums.mlir/cache", "/proc/self/cache", "/proc/self/fd"] {
        assert_eq!(setting.cached(&[&format!("RLINALG_CACHE_DIR={folder}")]), 0, "{folder}");
    }

    fs::remove_file(&setting.entries()[0]).unwrap();
    set_mode(setting.0.path("cache"), 0o500);
    assert_eq!(setting.cached(&[]), KERNELS - 1);
    set_mode(setting.0.path("cache"), 0o700);

    // No file can grow, as on a full disk.
    let full = ["RLINALG_CACHE_DIR=full", "sh", "-c", "ulimit -f 0 && exec \"$0\" \"$@\""];
    assert_eq!(setting.cached(&full), 0);
    assert_eq!(fs::read_dir(setting.0.path("full")).unwrap().count(), 0);
}

#[test]
fn it_is_in_the_user_s_cache_folder_unless_it_is_moved_or_turned_off() {
    let setting = Setting::new();
    let [home, standard] = ["home", "standard"].map(|name| setting.0.path(name));
    let (in_home, in_standard) =
        (format!("HOME={}", home.display()), format!("XDG_CACHE_HOME={}", standard.display()));
    setting.cached(&["RLINALG_CACHE_DIR=", &in_home, &in_standard]);
    assert_eq!(fs::read_dir(setting.0.path("")).unwrap().count(), 1, "there is only the program");
    assert!(setting.run(&["RLINALG_CACHE_DIR="], &["cache"]).succeeds().starts_with("The cache is off."));

    setting.cached(&["env", "-u", "RLINALG_CACHE_DIR", &in_home, &in_standard]);
    assert_eq!((entries_of(&standard.join("rlinalg")).len(), home.exists()), (KERNELS, false));
    fs::create_dir(&home).unwrap();
    setting.cached(&["env", "-u", "RLINALG_CACHE_DIR", "-u", "XDG_CACHE_HOME", &in_home]);
    assert_eq!(entries_of(&home.join(".cache/rlinalg")).len(), KERNELS);
}

#[test]
fn processes_share_it_and_may_be_killed_at_any_time() {
    const MANY: usize = 12;
    let setting = Setting::new();
    setting.0.write("sums.mlir", sums(MANY));
    let mut command = Command::new(BINARY);
    command
        .args(BENCH)
        .env("RLINALG_CACHE_DIR", "cache")
        .current_dir(setting.0.path(""))
        .stdout(Stdio::null());
    let mut victim = command.spawn().unwrap();
    while setting.entries().is_empty() && victim.try_wait().unwrap().is_none() {
        thread::yield_now();
    }
    victim.kill().and_then(|()| victim.wait()).unwrap();
    thread::scope(|scope| {
        (0..3).for_each(|_| _ = scope.spawn(|| setting.cached(&[])));
        scope.spawn(|| setting.run(&[], &["cache", "--clear"]).succeeds());
    });
    setting.cached(&[]);
    assert_eq!((setting.cached(&[]), setting.entries().len()), (MANY, MANY));
}

#[test]
fn past_its_bound_what_was_used_longest_ago_goes() {
    // Each of these kernels takes one block of 4 KiB.
    const EIGHT_BLOCKS: [&str; 1] = ["RLINALG_CACHE_BYTES=32768"];
    let setting = Setting::filled();
    let used = setting.entries();
    setting.cached_with(&EIGHT_BLOCKS, &["--strict-fp"]);
    let abandoned = setting.0.path(&format!("cache/{}.1.unfinished", "0".repeat(64)));
    setting.0.write("cache/notes.txt", "the user's own").write(abandoned.to_str().unwrap(), "half");
    for path in setting.entries().iter().chain([&abandoned]) {
        let days = if used.contains(path) { 2 } else { 1 };
        File::open(path)
            .unwrap()
            .set_modified(SystemTime::now() - Duration::from_secs(days * 86400))
            .unwrap();
    }
    assert_eq!(setting.cached(&EIGHT_BLOCKS), KERNELS);

    setting.cached_with(&EIGHT_BLOCKS, &["--plan-for=sse"]);
    assert_eq!((setting.entries().len(), abandoned.exists()), (2 * KERNELS, false));
    assert_eq!(setting.cached(&EIGHT_BLOCKS), KERNELS);

    setting.0.write("sums.mlir", sums(20));
    setting.cached(&EIGHT_BLOCKS);
    assert!((1..=8).contains(&setting.entries().len()));
    assert_eq!(setting.0.read("cache/notes.txt"), "the user's own");
}

#[test]
fn the_command_shows_it_and_clears_it() {
    let setting = Setting::new();
    let shown = |kernels, size| {
        format!("folder:  cache\nkernels: {kernels}\nsize:    {size} of at most 256.00 MiB\n")
    };
    assert_eq!(setting.run(&[], &["cache"]).succeeds(), shown(0, "0 B"));
    setting.cached(&[]);
    setting.0.write("cache/my.kernel", "the user's own");
    assert_eq!(setting.run(&[], &["cache"]).succeeds(), shown(3, "12.00 KiB"));
    assert_eq!(setting.run(&[], &["cache", "--clear"]).succeeds(), shown(0, "0 B"));
    assert_eq!(fs::read_dir(setting.0.path("cache")).unwrap().count(), 1);
    assert_eq!(setting.0.read("cache/my.kernel"), "the user's own");
}
