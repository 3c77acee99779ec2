//! The hand-written files that go out with generated code, so that it needs no installed headers of ours.

pub struct File {
    pub path: &'static str,
    pub text: &'static str,
}

macro_rules! file_in {
    ($folder:literal, $path:literal) => {
        File { path: $path, text: include_str!(concat!("../../", $folder, "/", $path)) }
    };
}

pub const ATTR_BASE: File = file_in!("include", "RLinalg/AttrBase.td");

pub const ATTRS: &[File] = &[ATTR_BASE, file_in!("include", "RLinalg/AttrSupport.h")];

pub const OPS: &[File] = &[
    file_in!("include", "RLinalg/Body.h"),
    file_in!("include", "RLinalg/Bufferization.h"),
    file_in!("include", "RLinalg/Definition.h"),
    file_in!("include", "RLinalg/Inlining.h"),
    file_in!("include", "RLinalg/Maps.h"),
    file_in!("include", "RLinalg/Methods.h"),
    file_in!("include", "RLinalg/Misspelling.h"),
    file_in!("include", "RLinalg/NamedOp.h"),
    file_in!("include", "RLinalg/Range.h"),
    file_in!("include", "RLinalg/Tiling.h"),
    file_in!("include", "RLinalg/Verify.h"),
];

pub const CMAKE_PACKAGE: &[File] = &[
    file_in!(".", "cmake/RLinalgConfig.cmake"),
    file_in!(".", "cmake/RLinalgConfigVersion.cmake"),
    file_in!(".", "cmake/RLinalgDialect.cmake"),
    file_in!(".", "cmake/RLinalgKernels.cmake"),
    file_in!(".", "include/RLinalg/AttrBase.td"),
];
