//! MLIR's `ExecutionEngine`, and the symbols that compiled code needs from this process.

use super::{
    data::Addresses,
    llvm::{Backend, Machine},
    stopwatch,
};
use crate::{
    diagnostic::{Diagnostic, Error, Place, Result},
    mlir,
    native::{self, call::Entry},
};
use melior::{Context, StringRef, ir::Module};
use mlir_sys as sys;
use rustc_hash::FxHashMap;
use std::{
    ffi::{CStr, CString, c_void},
    os::unix::ffi::OsStrExt,
    path::{Path, PathBuf},
    sync::Once,
};

/// A function or a variable that a module declares and does not define.
#[derive(Clone, Debug)]
pub struct Import {
    pub name: String,
    pub place: Place,
}

/// Stands in for the runtime's `allocate` and `release`. What a call does not release is its to free.
#[derive(Clone, Copy, Debug)]
pub struct Allocator {
    pub allocate: extern "C" fn(bytes: usize, result: isize) -> *mut u8,
    pub release: extern "C" fn(*mut u8),
}

/// Owns machine code. It does not need the module or the context that it came from.
pub struct Engine(sys::MlirExecutionEngine);

// SAFETY: once built, the engine is only destroyed, which any thread may do.
unsafe impl Send for Engine {}
// SAFETY: a shared engine is never touched.
unsafe impl Sync for Engine {}

impl Engine {
    /// `module` holds only the LLVM dialect. `level` is LLVM's optimization level.
    pub fn new(context: &Context, module: &Module, level: u32) -> Result<Self> {
        Backend::new(&Machine::host())?.state_data_layout(context, module);
        expose_system_libraries();
        mlir::capture(context, || {
            // SAFETY: the module is live, and the list of libraries is empty.
            let raw = unsafe {
                sys::mlirExecutionEngineCreate(
                    module.to_raw(),
                    level as i32,
                    0,
                    std::ptr::null(),
                    false,
                    true,
                )
            };
            (!raw.ptr.is_null()).then(|| Self(raw))
        })
    }

    /// Finds each import in `own`, in the runtime, in `libraries` or in this process, in that order.
    pub fn link(
        &self,
        imports: &[Import],
        own: &Addresses,
        libraries: &[PathBuf],
        allocator: Option<Allocator>,
    ) -> Result<()> {
        for (name, address) in runtime_symbols() {
            let address = match (name, allocator) {
                ("rlinalg_allocate", Some(allocator)) => allocator.allocate as _,
                ("rlinalg_release", Some(allocator)) => allocator.release as _,
                _ => address,
            };
            // LLVM adds the calls of the reserved names itself, so they are no imports yet.
            if name.starts_with("__") || imports.iter().any(|import| import.name == name) {
                self.define(name, address);
            }
        }
        find_imports(imports, own, libraries, |name, address| self.define(name, address))
    }

    fn define(&self, name: &str, address: *mut c_void) {
        // SAFETY: the engine is live, copies the name, and is given each name once.
        unsafe { sys::mlirExecutionEngineRegisterSymbol(self.0, StringRef::new(name).to_raw(), address) }
    }

    /// The first look-up generates the machine code.
    pub fn entry(&self, symbol: &str) -> Result<Entry> {
        // SAFETY: the engine is live. The lowering gives its entry functions this type, and null is `None`.
        let entry = unsafe {
            let address = sys::mlirExecutionEngineLookup(self.0, StringRef::new(symbol).to_raw());
            std::mem::transmute::<*mut c_void, Option<Entry>>(address)
        };
        entry.ok_or_else(|| Diagnostic::error("LLVM could not link the compiled code").into())
    }
}

/// Hands `define` the address of each import that the runtime does not have.
fn find_imports(
    imports: &[Import],
    own: &Addresses,
    libraries: &[PathBuf],
    define: impl Fn(&str, *mut c_void),
) -> Result<()> {
    let mut handles = libraries.iter().map(|path| open(path)).collect::<Result<Vec<_>>>()?;
    handles.push(libc::RTLD_DEFAULT);
    let mut missing = Vec::new();
    let own: FxHashMap<_, _> = own.iter().map(|(name, address)| (name, *address)).collect();
    for Import { name, place } in imports.iter().filter(|import| !is_in_runtime(&import.name)) {
        let in_libraries = || handles.iter().find_map(|&handle| find_symbol(handle, name));
        match own.get(name).copied().or_else(in_libraries) {
            Some(address) => define(name, address),
            None => missing.push(
                Diagnostic::error(format!("'@{name}' is declared, but nothing defines it"))
                    .placed(place.clone())
                    .hint("name the library that defines it with --shared-libs"),
            ),
        }
    }
    Error::check(missing)
}

/// Fails as [`Engine::link`] would, if it were given the program's own kernels and globals.
pub fn check_imports(imports: &[Import], libraries: &[PathBuf]) -> Result<()> {
    expose_system_libraries();
    let is_own = |import: &Import| import.name.starts_with("rlinalg_") || import.name.starts_with("rlinalg.");
    let foreign: Vec<_> = imports.iter().filter(|import| !is_own(import)).cloned().collect();
    find_imports(&foreign, &Addresses::default(), libraries, |_, _| {})
}

impl Drop for Engine {
    fn drop(&mut self) {
        // SAFETY: the functions that point into the engine are dropped with it.
        unsafe { sys::mlirExecutionEngineDestroy(self.0) }
    }
}

/// Stands in for `llvm::JITEventListener::createPerfJITEventListener`. LLVM's own makes a folder in
/// `.debug/jit` for each process and copies all compiled code there, and the C API cannot turn it off.
// SAFETY: the type is that of LLVM's function, whose callers accept null.
#[unsafe(export_name = "_ZN4llvm16JITEventListener26createPerfJITEventListenerEv")]
extern "C" fn no_perf_listener() -> *mut c_void {
    std::ptr::null_mut()
}

pub fn runtime_symbols() -> Vec<(&'static str, *mut c_void)> {
    macro_rules! addresses {
        ($($name:literal => $function:path,)*) => { vec![$(($name, $function as *mut c_void)),*] };
    }
    [native::with_symbols!(addresses), stopwatch::symbols().into()].concat()
}

fn is_in_runtime(name: &str) -> bool {
    runtime_symbols().iter().any(|&(known, _)| known == name)
}

/// LLVM turns some instructions into calls, and looks for those only among a process's global symbols.
/// These libraries are not among them if we were loaded as a plug-in, as Python loads us.
pub fn expose_system_libraries() {
    static DONE: Once = Once::new();
    DONE.call_once(|| {
        for name in [c"libm.so.6", c"libgcc_s.so.1"] {
            // SAFETY: this crate links both already.
            unsafe { libc::dlopen(name.as_ptr(), libc::RTLD_LAZY | libc::RTLD_GLOBAL) };
        }
    });
}

/// A library stays loaded for good, because it may have started threads or registered exit handlers.
fn open(path: &Path) -> Result<*mut c_void> {
    let fault = |cause| Diagnostic::error(format!("cannot load the library '{}': {cause}", path.display()));
    // `dlopen` looks for a bare name only on the system's search path.
    let found = path.canonicalize().unwrap_or_else(|_| path.into());
    let name = CString::new(found.as_os_str().as_bytes()).map_err(|error| fault(error.to_string()))?;
    // SAFETY: the user chose to run this library's code. After a failure, `dlerror` gives a string.
    unsafe {
        let handle = libc::dlopen(name.as_ptr(), libc::RTLD_NOW);
        if handle.is_null() {
            return Err(fault(CStr::from_ptr(libc::dlerror()).to_string_lossy().into_owned()).into());
        }
        Ok(handle)
    }
}

/// Whether the C library, its mathematics or our runtime has a symbol of this name.
pub fn is_defined_by_the_system(name: &str) -> bool {
    // SAFETY: this crate links the library already. A search of it covers the C library too.
    let libm = unsafe { libc::dlopen(c"libm.so.6".as_ptr(), libc::RTLD_LAZY) };
    is_in_runtime(name) || find_symbol(libm, name).is_some()
}

fn find_symbol(library: *mut c_void, name: &str) -> Option<*mut c_void> {
    let name = CString::new(name).ok()?;
    // SAFETY: the handle is from `dlopen`, or is `RTLD_DEFAULT`.
    Some(unsafe { libc::dlsym(library, name.as_ptr()) }).filter(|address| !address.is_null())
}
