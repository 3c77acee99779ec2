//! The parts of XLA's foreign function interface that the handler uses, as `xla/ffi/api/c_api.h` declares them.

use rlinalg::{DType, ElementType, FloatType};
use std::{
    ffi::{c_char, c_int, c_void},
    mem::offset_of,
};

/// A C expression over the header, and the value that this file takes it to have.
pub type Assumption = (String, usize);

macro_rules! constants {
    ($($name:ident = $value:literal for $in_c:literal;)*) => {
        $(pub const $name: c_int = $value;)*
        const CONSTANTS: &[(&str, c_int)] = &[$(($in_c, $value)),*];
    };
}

/// Each structure has the first fields of XLA's, which may go on.
macro_rules! structures {
    ($(struct $name:ident for $in_c:literal { $($field:ident: $type:ty,)* })*) => {
        $(#[repr(C)]
        #[allow(non_snake_case, reason = "the names are the header's")]
        pub struct $name { $(pub $field: $type,)* })*

        /// Each field's structure, name, offset and size.
        const FIELDS: &[(&str, &str, usize, usize)] =
            &[$($(($in_c, stringify!($field), offset_of!($name, $field), size_of::<$type>()),)*)*];
    };
}

constants! {
    MAJOR_VERSION = 0 for "XLA_FFI_API_MAJOR";
    MINOR_VERSION = 3 for "XLA_FFI_API_MINOR";
    METADATA_EXTENSION = 1 for "XLA_FFI_Extension_Metadata";
    EXECUTE = 3 for "XLA_FFI_ExecutionStage_EXECUTE";
    ARGUMENT_BUFFER = 1 for "XLA_FFI_ArgType_BUFFER";
    RESULT_BUFFER = 1 for "XLA_FFI_RetType_BUFFER";
    STRING_ATTRIBUTE = 4 for "XLA_FFI_AttrType_STRING";
    INVALID_ARGUMENT = 3 for "XLA_FFI_Error_Code_INVALID_ARGUMENT";
}

structures! {
    struct Extension for "XLA_FFI_Extension_Base" {
        struct_size: usize,
        r#type: c_int,
        next: *mut Extension,
    }
    struct Version for "XLA_FFI_Api_Version" {
        struct_size: usize,
        extension_start: *mut Extension,
        major_version: c_int,
        minor_version: c_int,
    }
    struct Metadata for "XLA_FFI_Metadata" {
        struct_size: usize,
        api_version: Version,
        traits: u32,
    }
    struct MetadataExtension for "XLA_FFI_Metadata_Extension" {
        extension_base: Extension,
        metadata: *mut Metadata,
    }
    struct NewError for "XLA_FFI_Error_Create_Args" {
        struct_size: usize,
        extension_start: *mut Extension,
        message: *const c_char,
        errc: c_int,
    }
    struct Api for "XLA_FFI_Api" {
        struct_size: usize,
        extension_start: *mut Extension,
        api_version: Version,
        internal_api: *const c_void,
        XLA_FFI_Error_Create: unsafe extern "C" fn(*mut NewError) -> *mut c_void,
    }
    struct Buffer for "XLA_FFI_Buffer" {
        struct_size: usize,
        extension_start: *mut Extension,
        dtype: c_int,
        data: *mut u8,
        rank: usize,
        dims: *const usize,
    }
    struct Text for "XLA_FFI_ByteSpan" {
        ptr: *const u8,
        len: usize,
    }
    struct Arguments for "XLA_FFI_Args" {
        struct_size: usize,
        extension_start: *mut Extension,
        size: usize,
        types: *const c_int,
        args: *const *const Buffer,
    }
    struct Results for "XLA_FFI_Rets" {
        struct_size: usize,
        extension_start: *mut Extension,
        size: usize,
        types: *const c_int,
        rets: *const *const Buffer,
    }
    struct Attributes for "XLA_FFI_Attrs" {
        struct_size: usize,
        extension_start: *mut Extension,
        size: usize,
        types: *const c_int,
        names: *const *const Text,
        attrs: *const *const Text,
    }
    struct CallFrame for "XLA_FFI_CallFrame" {
        struct_size: usize,
        extension_start: *mut Extension,
        api: *const Api,
        ctx: *mut c_void,
        stage: c_int,
        args: Arguments,
        rets: Results,
        attrs: Attributes,
    }
}

/// Each element type's name and number in XLA, and whether it is unsigned.
const DATA_TYPES: [(&str, c_int, ElementType, bool); 15] = [
    ("PRED", 1, ElementType::I1, false),
    ("S8", 2, ElementType::I8, false),
    ("S16", 3, ElementType::I16, false),
    ("S32", 4, ElementType::I32, false),
    ("S64", 5, ElementType::I64, false),
    ("U8", 6, ElementType::I8, true),
    ("U16", 7, ElementType::I16, true),
    ("U32", 8, ElementType::I32, true),
    ("U64", 9, ElementType::I64, true),
    ("F16", 10, ElementType::F16, false),
    ("F32", 11, ElementType::F32, false),
    ("F64", 12, ElementType::F64, false),
    ("C64", 15, ElementType::Complex(FloatType::F32), false),
    ("BF16", 16, ElementType::BF16, false),
    ("C128", 18, ElementType::Complex(FloatType::F64), false),
];

pub fn dtype(number: c_int) -> Option<DType> {
    DATA_TYPES.iter().find(|it| it.1 == number).map(|&(.., element, unsigned)| DType { element, unsigned })
}

/// All that this file says about the header, for a test to check.
pub fn assumptions() -> Vec<Assumption> {
    let constants = CONSTANTS.iter().map(|&(name, value)| (name.into(), value as usize));
    let types = DATA_TYPES.map(|(name, number, ..)| (format!("XLA_FFI_DataType_{name}"), number as usize));
    let fields = FIELDS.iter().flat_map(|&(structure, field, offset, size)| {
        let field = field.trim_start_matches("r#");
        [
            (format!("offsetof({structure}, {field})"), offset),
            (format!("sizeof((({structure} *)0)->{field})"), size),
        ]
    });
    constants.chain(types).chain(fields).collect()
}
