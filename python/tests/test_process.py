"""Life in a host process: threads, fork, memory, other libraries and the command."""

import ctypes
import importlib.util
import multiprocessing
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import rlinalg

A = np.random.default_rng(0).integers(-4, 4, (300, 300)).astype(np.float32)


def squares_right(size):
    a = A[:size, :size]
    return np.array_equal(rlinalg.ops.matmul(a, a, threads=2), np.einsum("ij,jk", a, a))


def test_threads_compile_and_call_at_once():
    with ThreadPoolExecutor(4) as pool:
        assert all(pool.map(squares_right, [300, 299, 7, 8] * 10))


@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_child_calls_and_compiles_after_a_fork_during_work():
    assert squares_right(300)
    with ThreadPoolExecutor(1) as threads:
        busy = threads.map(squares_right, range(290, 295))
        with multiprocessing.get_context("fork").Pool(2) as children:
            assert children.map_async(squares_right, [300, 280]).get(timeout=300) == [True, True]
        assert all(busy)


SCATTERED_MEMORY = """
import ctypes, mmap, numpy as np, rlinalg

libc = ctypes.CDLL(None)
libc.mmap.restype = size = ctypes.c_size_t


def reserve(length):
    return libc.mmap(None, size(length), 0, mmap.MAP_PRIVATE | mmap.MAP_ANONYMOUS, -1, size(0))


def powers(count):
    return rlinalg.ops.elemwise_unary(np.zeros(count), fun="exp", strict_fp=True, threads=2)


powers(3)
page, span = mmap.PAGESIZE, 4 << 30
wide = reserve(span)
while reserve(2 * page) > wide:
    pass
for hole in range(1, 200):
    libc.munmap(size(wide + span - 2 * hole * page), size(page))
print(powers(5).sum(), powers(100_000).sum())
"""


def test_a_kernel_calls_the_c_library_wherever_its_pages_lie():
    """The only free single pages are 4 GB above all longer free ranges, as happens in a large process."""
    ended = subprocess.run(
        [sys.executable, "-c", SCATTERED_MEMORY], capture_output=True, text=True, check=False
    )
    assert (ended.returncode, ended.stdout) == (0, "5.0 100000.0\n"), ended.stderr


PINNED_CALLER = """
import contextlib, os, threading, numpy, rlinalg

cpus, a = os.sched_getaffinity(0), numpy.ones((300, 300))

def call_pinned():
    known.add(str(threading.get_native_id()))
    os.sched_setaffinity(0, {min(cpus)})
    rlinalg.ops.matmul(a, a)

known, workers = set(os.listdir("/proc/self/task")), []
%s
rlinalg.ops.matmul(a, a)
for task in set(os.listdir("/proc/self/task")) - known:
    # A thread that has compiled may just be ending.
    with contextlib.suppress(ProcessLookupError):
        workers.append(os.sched_getaffinity(int(task)))
assert bool(workers) == ("the caller" not in rlinalg.ops.matmul.explain(a, a)), workers
assert all(len(allowed) >= len(cpus) - 1 for allowed in workers), workers
"""


@pytest.mark.parametrize(
    "first_call",
    [
        "call_pinned(); os.sched_setaffinity(0, cpus)",
        "thread = threading.Thread(target=call_pinned); thread.start(); thread.join()",
    ],
)
def test_a_pinned_first_caller_does_not_leave_the_process_on_one_thread(first_call):
    subprocess.run([sys.executable, "-c", PINNED_CALLER % first_call], check=True)


def resident_bytes():
    return int(Path("/proc/self/statm").read_text().split()[1]) * 4096


def test_calls_and_faults_leak_nothing():
    a, divisor = np.ones((64, 64), np.int64), np.zeros((64, 64), np.int64)

    def work():
        for _ in range(2000):
            rlinalg.ops.add(a, a)
            with pytest.raises(rlinalg.Error, match="zero"):
                rlinalg.ops.div(a, divisor)

    work()
    before, references = resident_bytes(), sys.getrefcount(a)
    work()
    assert resident_bytes() - before < 8 << 20, "2000 results take 64 MB"
    assert sys.getrefcount(a) == references


class Foreign:
    """An array of another library, which offers only DLPack."""

    def __init__(self, array):
        self.array = array

    def __dlpack__(self, **keywords):
        return self.array.__dlpack__(**keywords)


class OldForeign(Foreign):
    def __dlpack__(self):
        return self.array.__dlpack__()


def test_dlpack_arrays_are_borrowed():
    a, out = A[:5, :7:2], np.zeros((5, 5), np.float32)
    references = sys.getrefcount(out)
    rlinalg.ops.matmul(OldForeign(a), Foreign(a.T), out=Foreign(out))
    assert_array_equal(out, a @ a.T)
    assert sys.getrefcount(out) == references


def test_dlpack_arrays_are_written_only_with_their_owner_s_consent():
    x, frozen = np.ones(3), np.zeros(3)
    frozen.flags.writeable = False
    for out in (Foreign(frozen), OldForeign(np.zeros(3))):
        with pytest.raises(rlinalg.Error, match="is read-only"):
            rlinalg.ops.add(x, x, out=out)


@pytest.mark.parametrize("major", [0, 2])
def test_another_major_version_of_dlpack_is_refused(major):
    class OtherVersion(Foreign):
        def __dlpack__(self, **keywords):
            capsule = super().__dlpack__(**keywords)
            signature = ctypes.PYFUNCTYPE(ctypes.POINTER(ctypes.c_uint32), ctypes.py_object, ctypes.c_char_p)
            version = signature(("PyCapsule_GetPointer", ctypes.pythonapi))(capsule, b"dltensor_versioned")
            version[0], version[1] = major, 7
            return capsule

    with pytest.raises(rlinalg.Error, match=f"it uses DLPack {major}.7, and rlinalg reads version 1"):
        rlinalg.ops.copy(OtherVersion(np.ones(3)))


PEERS = {
    "torch": "x = torch.ones(64, 64); y = x @ x",
    "jax": "x = jax.numpy.ones((64, 64)); y = x @ x",
    "numba": "x = numpy.ones((64, 64)); y = numba.njit(lambda x: x * 64)(x)",
}


@pytest.mark.parametrize("peer", PEERS)
@pytest.mark.parametrize("imports", ["rlinalg, {}", "{}, rlinalg"])
def test_other_compilers_share_the_process(peer, imports):
    if importlib.util.find_spec(peer) is None:
        pytest.skip(f"{peer} is not installed")
    ours = "assert numpy.array_equal(rlinalg.ops.matmul(x, x), y)"
    script = f"import numpy, {imports.format(peer)}; rlinalg.ops.dot([1], [1]); {PEERS[peer]}; {ours}"
    subprocess.run([sys.executable, "-c", script], check=True)


def command(*arguments):
    return subprocess.run([sys.executable, "-m", "rlinalg", *arguments], capture_output=True, text=True)


@pytest.mark.parametrize("dtype", ["?", "u1", ">i2", "i4", ">u8", ">f2", "f4", ">f8", ">c8", "c16"])
def test_the_command_reads_and_writes_what_numpy_does(tmp_path, dtype):
    x = np.asfortranarray(A[:6, :4].reshape(2, 3, 4).astype(int).astype(dtype))
    np.save(tmp_path / "x.npy", x)
    done = command("run", "--op", "copy", "--input", tmp_path / "x.npy", "--output", tmp_path / "y.npy")
    assert (done.returncode, done.stderr) == (0, "")
    assert_array_equal(np.load(tmp_path / "y.npy"), x.astype(x.dtype.newbyteorder("=")), strict=True)


def test_the_command_words_a_fault_as_a_call_does():
    with pytest.raises(rlinalg.Error) as raised:
        rlinalg.ops.matmul(A[:2, :3], A[:2, :3])
    done = command("run", "--op", "matmul", "--input", "random:2x3", "--input", "random:2x3")
    assert (done.returncode, done.stderr) == (1, f"{raised.value}\n")
    assert command("run", "--no-such-flag").returncode == 2


def test_the_package_imports_no_framework():
    script = "import sys, rlinalg; rlinalg.ops.dot([1], [1]); assert not {'torch', 'jax'} & set(sys.modules)"
    subprocess.run([sys.executable, "-c", script], check=True)
