//! What `gen-ops` and `gen-attrs` refuse, and when CMake runs them. `examples/dialect` compiles their output.

use crate::support::{BINARY, Outcome, Scratch, llvm_tool, repository};
use itertools::Itertools;
use regex_lite::Regex;
use std::{
    fs,
    path::{Path, PathBuf},
    time::SystemTime,
};

const PRELUDE: &str = "include \"RLinalg/AttrBase.td\"\ndef Toy_Dialect : Dialect { let name = \"toy\"; }\n";

fn gen_attrs(scratch: &Scratch, text: impl AsRef<[u8]>) -> Outcome {
    scratch.write("attrs.td", text).rlinalg(&["gen-attrs", "attrs.td", "--out-dir", "out"])
}

/// An attribute with these fields, defined on line 3.
fn attribute(fields: &str) -> String {
    format!(
        "{PRELUDE}def A : RLinalg_AttrDef<Toy_Dialect, \"A\"> {{\n  let mnemonic = \"a\";\n  {fields}\n}}\n"
    )
}

#[track_caller]
fn refuses_attribute(fields: &str, message: &str) {
    let scratch = Scratch::new();
    let stderr = gen_attrs(&scratch, attribute(fields)).fails_with(message);
    assert!(stderr.starts_with("attrs.td:3:5: error: "), "{stderr}");
    assert!(!scratch.path("out").exists());
}

#[test]
fn an_attribute_has_one_value_type() {
    refuses_attribute(
        r#"let parameters = (ins AttributeSelfTypeParameter<"">:$a, AttributeSelfTypeParameter<"">:$b);"#,
        "Only one attribute parameter can be marked as AttributeSelfTypeParameter",
    );
    refuses_attribute(
        r#"let typeBuilder = "$_size.getType()";"#,
        "`$_size` in `typeBuilder` names no parameter",
    );
    refuses_attribute(
        r#"let parameters = (ins "::mlir::Type":$type, AttributeSelfTypeParameter<"">:$own);"#,
        "cannot be the accessor of parameter `type`",
    );
}

#[test]
fn the_self_type_comes_before_the_type_builder_and_is_stored_once() {
    let scratch = Scratch::new();
    let fields =
        r#"let parameters = (ins AttributeSelfTypeParameter<"">:$held); let typeBuilder = "unused()";"#;
    gen_attrs(&scratch, attribute(fields)).succeeds();
    let code = scratch.read("out/attrs.cpp.inc");
    assert!(code.contains("getType() const { return getImpl()->held; }"), "{code}");
    assert!(code.contains("getHeld() const { return getImpl()->held; }"), "{code}");
    assert!(code.contains("std::tuple<::mlir::Type>;") && !code.contains("unused()"), "{code}");
}

#[test]
fn a_type_builder_on_a_plain_attr_def_gets_a_hint() {
    let text = attribute(r#"let typeBuilder = "f()";"#).replace("RLinalg_AttrDef", "AttrDef");
    let stderr = gen_attrs(&Scratch::new(), text).fails_with("only an `RLinalg_AttrDef` has that field");
    assert!(stderr.starts_with("attrs.td:5:7: error: "), "{stderr}");
}

#[test]
fn an_interfaces_methods_are_declared_unless_something_defines_them() {
    let interface = r#"
        include "mlir/IR/Interfaces.td"
        def Sized : AttrInterface<"Sized"> {
          let methods = [
            InterfaceMethod<"", "int", "required", (ins "char":$unit)>,
            StaticInterfaceMethod<"", "int", "shared">,
            InterfaceMethod<"", "int", "fixed", (ins), "return 1;">,
            InterfaceMethod<"", "int", "kept", (ins), "", "return 1;">,
            InterfaceMethod<"", "int", "replaced", (ins), "", "return 1;">,
            InterfaceMethod<"", "int", "getSize">,
          ];
        }"#;
    let fields = r#"let parameters = (ins "int":$size);
        let traits = [DeclareAttrInterfaceMethods<Sized, ["replaced"]>];"#;
    let scratch = Scratch::new();
    gen_attrs(&scratch, format!("{interface}\n{}", attribute(fields))).succeeds();
    let header = scratch.read("out/attrs.h.inc");
    let expected = "  int required(char unit) const;\n  static int shared();\n  \
                    using Sized::Trait<AAttr>::kept;\n  int replaced() const;\n};";
    assert!(header.contains(expected) && header.matches("getSize").count() == 1, "{header}");
}

/// The `.td` files in a folder and below it that may define an attribute.
fn attribute_files(folder: &Path) -> Vec<PathBuf> {
    let definition =
        Regex::new(r"(?m)^\s*(def|class) [^{;]*(AttrDef|EnumAttr|_\w*Attr|ArrayOfAttr)\s*<").unwrap();
    let (mut folders, mut files) = (vec![folder.to_owned()], Vec::new());
    while let Some(folder) = folders.pop() {
        for path in fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()) {
            if path.is_dir() {
                folders.push(path);
            } else if path.extension() == Some("td".as_ref()) {
                files.extend(definition.is_match(&fs::read_to_string(&path).unwrap()).then_some(path));
            }
        }
    }
    files
}

#[test]
fn mlirs_own_attributes_give_the_classes_that_mlir_tblgen_gives() {
    let (scratch, headers) = (Scratch::new(), llvm_tool("../include"));
    let class = Regex::new(r"MLIR_DECLARE_EXPLICIT_TYPE_ID\((?:::)?([\w:]+)\)").unwrap();
    let classes = |code: &str| class.captures_iter(code).map(|it| it[1].to_owned()).sorted().collect_vec();
    let mut compared = 0;
    for path in attribute_files(&headers.join("mlir")) {
        let [file, folder, headers] =
            [&path, path.parent().unwrap(), &headers].map(|it| it.to_str().unwrap());
        let theirs = |more: &[&str]| {
            let arguments = [&["-gen-attrdef-decls", file, "-I", folder, "-I", headers], more].concat();
            classes(&scratch.run(llvm_tool("mlir-tblgen"), &arguments).stdout)
        };
        let outcome = scratch.rlinalg(&["gen-attrs", file, "--out-dir", "out"]);
        if outcome.status != Some(0) {
            assert!(theirs(&[]).is_empty(), "{}", outcome.stderr);
            continue;
        }
        let ours = scratch.read(&format!("out/{}.h.inc", path.file_stem().unwrap().display()));
        let dialect = ours.split("dialectName = ").nth(1).unwrap().split('"').nth(1).unwrap();
        assert_eq!(classes(&ours), theirs(&["-attrdefs-dialect", dialect]), "{file}");
        compared += 1;
    }
    assert!(compared >= 35, "only {compared} files were compared");
}

#[test]
fn faulty_parameters_and_formats_are_errors() {
    refuses_attribute(r#"let parameters = (ins "int");"#, "every parameter needs a name");
    refuses_attribute("let parameters = (ins $a);", "make parameter `a` a C++ type");
    refuses_attribute("let parameters = (ins I32Attr:$a);", "make parameter `a` a C++ type");
    refuses_attribute(r#"let traits = [PredAttrTrait<"", CPred<"true">>];"#, "not predicates");
    refuses_attribute(r#"let parameters = (ins "int":$default);"#, "C++ reserves that word");
    refuses_attribute(r#"let parameters = (ins "int":$a_b, "int":$aB);"#, "the accessor `getAB`");
    for (format, message) in [
        ("`<` `>`", "parameter `a` is missing"),
        ("$a $a", "parameter `a` appears twice"),
        ("$b", "`$b` names no parameter"),
        ("`<", "no closing backquote"),
        ("`@` $a", "the literal `@`"),
        ("(`x` $a^)?", "needs a default"),
        ("(`x` $a)?", "marked with `^`"),
        ("struct($a", "ends too soon"),
        ("custom<>($a)", "unexpected `>($a)`"),
        ("custom<F>(params)", "unexpected `params)`"),
        ("custom<F>(ref($a)) $a", "`ref($a)` comes before `$a`"),
        ("$a ref($a)", "`ref` belongs among the arguments of a `custom` directive"),
        (r#"custom<F>($a, \"1)"#, "a string has no closing quote"),
        (r#"struct(custom<F>($a, \"1\"))"#, "takes one parameter and nothing else"),
        ("(custom<F>($a)^)?", "needs a default"),
        (&"(".repeat(100_000), "nest more than 16 deep"),
    ] {
        refuses_attribute(
            &format!(r#"let parameters = (ins "int":$a); let assemblyFormat = "{format}";"#),
            message,
        );
    }
}

#[test]
fn tablegen_faults_are_located_and_never_a_crash() {
    let scratch = Scratch::new();
    let stderr = gen_attrs(&scratch, format!("{PRELUDE}def A : Missing;")).fails_with("Missing");
    assert!(stderr.starts_with("attrs.td:3:9: error: "), "{stderr}");
    // LLVM prints this one and reports success.
    gen_attrs(&scratch, attribute("") + "def B { int x; int y = !add(x, 1); }")
        .fails_with("could not be fully resolved");
    gen_attrs(&scratch, "include \"other.td\"").fails_with("name its folder with -I");
    gen_attrs(&scratch, format!("\u{feff}{PRELUDE}")).fails_with("byte order mark");
    gen_attrs(&scratch, "include \"attrs.td\"").fails_with("ran out of stack, memory or time");
    gen_attrs(&scratch, "def\u{a0}A;").fails_with("the character is U+00A0");
    scratch.rlinalg(&["gen-attrs", "-", "--out-dir", "out"]).fails_with("TableGen needs a regular file");
    gen_attrs(&scratch, PRELUDE).fails_with("the file has no `AttrDef`");
    assert!(!scratch.path("out").exists());
}

#[test]
fn crlf_makes_no_difference() {
    let text = attribute(
        "let description = [{\n  One \\\n  two\n}];\nlet extraClassDeclaration = [{\n  int f();\n}];",
    );
    let [unix, windows] = [text.clone(), text.replace('\n', "\r\n")].map(|text| {
        let scratch = Scratch::new();
        gen_attrs(&scratch, text).succeeds();
        scratch.read("out/attrs.h.inc")
    });
    assert!(unix.contains("/// One &#92;\n/// two\nclass AAttr"), "{unix}");
    assert_eq!(unix, windows);
}

#[test]
fn only_one_dialects_attributes_are_generated() {
    let scratch = Scratch::new();
    let text = format!("include \"mlir/IR/BuiltinAttributes.td\"\n{}", attribute(""));
    gen_attrs(&scratch, &text).succeeds();
    assert_eq!(scratch.read("out/attrs.h.inc").matches("MLIR_DECLARE_EXPLICIT_TYPE_ID").count(), 1);

    let other = "def D : Dialect { let name = \"d\"; }\ndef B : AttrDef<D, \"B\"> { let mnemonic = \"b\"; }";
    gen_attrs(&scratch, text + other).fails_with("several dialects: toy, d");
    scratch.rlinalg(&["gen-attrs", "attrs.td", "--dialect", "d", "--out-dir", "out"]).succeeds();
    assert!(scratch.read("out/attrs.h.inc").contains("TYPE_ID(::d::BAttr)"));
}

/// An op with one input and one output, defined on line 2.
fn op(name: &str, attributes: &str, body: &str) -> String {
    format!(
        "@linalg_structured_op\ndef {name}(I=TensorDef(T, S.M), O=TensorDef(T, S.N, output=True){attributes}):\n    {body}\n"
    )
}

const STRIDED: &str = "O[D.i] = I[D.i * S.X]";

fn gen_ops(text: &str, options: &[&str]) -> Outcome {
    let scratch = Scratch::new();
    scratch.write("ops.py", format!("{text}\n")).write("toy.td", PRELUDE);
    let outcome = scratch.rlinalg(&[&["gen-ops", "ops.py", "--out-dir", "out"], options].concat());
    assert_eq!(scratch.path("out").exists(), outcome.status == Some(0));
    outcome
}

#[test]
fn an_op_that_cannot_be_named_in_cpp_is_told_why() {
    let attribute = |name| op("f", &format!(", {name}=AttributeDef(S.X)"), STRIDED);
    let copy = |name| op(name, "", "O[D.i] = I[D.i + 1]");
    for (text, message) in [
        (
            op("f", "", "O[D.i] = I[D.i] + I[D.i + 1]"),
            "ops.py:3:23: error: `f` cannot be a named op in C++: it reads `I` at several",
        ),
        (attribute("shape"), "`shape` cannot name an attribute: the op has another `getShape`"),
        (attribute("default"), "`default` cannot name an attribute: C++ reserves that word"),
        (attribute("_step"), "must start with an ASCII letter"),
        (copy("a_b") + &copy("a__b"), "`a_b` also has the class name `ABOp`"),
    ] {
        gen_ops(&text, &["--dialect", "toy"]).fails_with(message);
    }
}

#[test]
fn the_dialect_must_be_one_that_can_hold_the_ops() {
    let text = op("f", ", step=AttributeDef(S.X)", STRIDED);
    gen_ops(&text, &["--dialect", "toy", "--dialect-td", "toy.td"]).succeeds();
    gen_ops(&text, &["--dialect", "tay", "--dialect-td", "toy.td"]).fails_with("no dialect named `tay`");
    gen_ops(&text, &["--dialect", "../toy"]).fails_with("`../toy` cannot name a dialect");
    gen_ops(&text, &["--dialect", "linalg"]).fails_with("MLIR uses that name");
}

#[test]
fn the_written_package_needs_no_mlir() {
    let scratch = Scratch::new();
    scratch.rlinalg(&["cmake-package", "--out-dir", "package"]).succeeds();
    let project =
        "cmake_minimum_required(VERSION 3.20)\nproject(user NONE)\nfind_package(RLinalg REQUIRED)\n";
    let configure = |extra: &str, program: &str| {
        scratch.write("CMakeLists.txt", format!("{project}{extra}"));
        let prefix = format!("-DCMAKE_PREFIX_PATH={}", scratch.path("package").display());
        scratch.run("cmake", &["-GNinja", "-Bbuild", &prefix, &format!("-DRLINALG_OPT={program}")])
    };
    configure("", BINARY).succeeds();
    configure("", "/absent/rlinalg-opt").fails_with("rlinalg-opt was not found");
    configure("rlinalg_add_ops(x DIALECT toy SPECS ops.py)", BINARY)
        .fails_with("call find_package(MLIR) first");
}

#[test]
fn the_package_serves_the_versions_that_it_is_compatible_with() {
    let scratch = Scratch::new();
    scratch.rlinalg(&["cmake-package", "--out-dir", "package"]).succeeds();
    let version = env!("CARGO_PKG_VERSION");
    let series = version.rsplit_once('.').unwrap().0;
    let requests = [
        (series.to_owned(), true),
        (format!("{version} EXACT"), true),
        (format!("0.0...{version}"), true),
        (format!("0.0...<{version}"), false),
        (format!("{series}.999"), false),
        ("0.0".to_owned(), false),
        ("99".to_owned(), false),
    ];
    let mut project = "cmake_minimum_required(VERSION 3.20)\nproject(user NONE)\n".to_owned();
    for (request, _) in &requests {
        project += &format!("find_package(RLinalg {request} QUIET)\n");
        project += &format!("message(STATUS \"{request}: ${{RLinalg_FOUND}} ${{RLinalg_VERSION}}\")\n");
    }
    let prefix = format!("-DCMAKE_PREFIX_PATH={}", scratch.path("package").display());
    let arguments = ["-GNinja", "-Bbuild", &prefix, &format!("-DRLINALG_OPT={BINARY}")];
    let log = scratch.write("CMakeLists.txt", project).run("cmake", &arguments).succeeds();
    for (request, is_served) in requests {
        let answer = if is_served { format!("1 {version}\n") } else { "0".to_owned() };
        assert!(log.contains(&format!("-- {request}: {answer}")), "{request}:\n{log}");
    }
}

#[test]
fn cmake_regenerates_when_an_input_changes_and_only_then() {
    let scratch = Scratch::new();
    let spec = op("f", ", step=AttributeDef(S.X)", STRIDED);
    scratch
        .write("my ops.py", &spec)
        .write("Toy.td", "include \"inner.td\"")
        .write("inner.td", attribute(""));
    scratch.write(
        "CMakeLists.txt",
        "cmake_minimum_required(VERSION 3.20)\nproject(user C CXX)\n\
         find_package(MLIR REQUIRED)\nfind_package(RLinalg REQUIRED)\n\
         rlinalg_add_ops(Toy DIALECT my_toy SPECS \"my ops.py\")\nrlinalg_add_attrs(Toy TD Toy.td)\n",
    );
    let prefixes = format!("-DCMAKE_PREFIX_PATH={};{}", repository("").display(), llvm_tool("..").display());
    scratch.run("cmake", &["-GNinja", "-Bbuild", &prefixes, &format!("-DRLINALG_OPT={BINARY}")]).succeeds();

    const OPS: &str = "rlinalg/Toy/MyToyNamedOps/MyToyNamedOps";
    let generators_run = || {
        let log =
            scratch.run("ninja", &["-Cbuild", &format!("{OPS}.cpp"), "rlinalg/Toy/Toy/Toy.h.inc"]).succeeds();
        ["named ops", "attributes"].map(|what| log.contains(&format!("Generating the {what}")))
    };
    let written = || -> [SystemTime; 2] {
        ["cpp", "h.inc"]
            .map(|end| fs::metadata(scratch.path(&format!("build/{OPS}.{end}"))).unwrap().modified().unwrap())
    };
    assert_eq!(generators_run(), [true, true]);
    assert_eq!(generators_run(), [false, false]);

    let before = written();
    scratch.write("my ops.py", format!("# A comment changes no generated file.\n{spec}"));
    assert_eq!(generators_run(), [true, false]);
    assert_eq!(generators_run(), [false, false]);
    assert_eq!(written(), before);

    scratch
        .write("my ops.py", spec.replace("step", "stride"))
        .write("inner.td", attribute("let summary = \"New.\";"));
    assert_eq!(generators_run(), [true, true]);
    assert!(scratch.read(&format!("build/{OPS}.h.inc")).contains("getStride()"));
    assert!(scratch.read("build/rlinalg/Toy/Toy/Toy.h.inc").contains("/// New."));
}
