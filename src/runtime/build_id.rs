//! Tells this build of the compiler from every other, so that none runs the kernels of another.

use super::llvm;
use crate::digest::Digest;
use std::{
    ffi::{c_int, c_void},
    slice,
    sync::LazyLock,
};

/// The end of the header of the note in which a linker leaves a hash of all that it linked.
const BUILD_ID_NOTE: &[u8] = b"\x03\0\0\0GNU\0";

/// It covers LLVM too where that is linked statically, and LLVM's version where it is not.
pub fn build_id() -> Digest {
    static ID: LazyLock<Digest> = LazyLock::new(|| {
        let mut found = None::<Digest>;
        // SAFETY: `visit` takes its last argument for this type.
        unsafe { libc::dl_iterate_phdr(Some(visit), (&raw mut found).cast()) };
        Digest::of((found.expect("this code was loaded from somewhere"), llvm::version()))
    });
    *ID
}

/// Stops at the program or the library that holds this function. If that has no build id, all its code and
/// its constants are hashed.
unsafe extern "C" fn visit(info: *mut libc::dl_phdr_info, _: usize, found: *mut c_void) -> c_int {
    // SAFETY: the C library describes a file that stays loaded during the call.
    let (base, headers) =
        unsafe { ((*info).dlpi_addr, slice::from_raw_parts((*info).dlpi_phdr, (*info).dlpi_phnum.into())) };
    let segments = |kind| {
        let fixed = headers
            .iter()
            .filter(move |it| it.p_type == kind && it.p_flags & (libc::PF_R | libc::PF_W) == libc::PF_R);
        // SAFETY: these segments are mapped for reading, and never written.
        fixed.map(|it| unsafe {
            slice::from_raw_parts(base.wrapping_add(it.p_vaddr) as *const u8, it.p_filesz as usize)
        })
    };
    if !segments(libc::PT_LOAD).any(|bytes| bytes.as_ptr_range().contains(&(visit as *const u8))) {
        return 0;
    }
    let has_id = segments(libc::PT_NOTE).any(|notes| memchr::memmem::find(notes, BUILD_ID_NOTE).is_some());
    let hashes: Vec<_> =
        segments(if has_id { libc::PT_NOTE } else { libc::PT_LOAD }).map(blake3::hash).collect();
    // SAFETY: `build_id` passed this type.
    unsafe { *found.cast() = Some(Digest::of(hashes)) };
    1
}
