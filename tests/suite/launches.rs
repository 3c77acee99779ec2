//! Programs with so many launches that those become units of their own.

use crate::support::Scratch;
use itertools::Itertools;

const SIZE: usize = 48;

/// `layers` products of a matrix of dynamic height with constant weights, each scaled down by a division that
/// could fail. With `apart`, a branch after each keeps them from being planned together.
fn layers(layers: usize, apart: bool) -> String {
    let weights = (0..SIZE * SIZE).map(|index| format!("{:08X}", (index as u32 % 7).swap_bytes())).join("");
    let mut text = format!(
        "!x = tensor<?x{SIZE}xi32>
         !w = tensor<{SIZE}x{SIZE}xi32>
         func.func @main(%x0: !x, %divisors: !x, %holds: i1) -> !x {{
           %w = arith.constant dense<\"0x{weights}\"> : !w\n"
    );
    for layer in 0..layers {
        let next = layer + 1;
        text += &format!(
            "%y{layer} = rlinalg.matmul_transpose_b ins(%x{layer}, %w : !x, !w) outs(%x0 : !x) -> !x
             %x{next} = linalg.div ins(%y{layer}, %divisors : !x, !x) outs(%x0 : !x) -> !x\n"
        );
        text += if apart { "scf.if %holds { cf.assert %holds, \"it holds\" }\n" } else { "" };
    }
    text + &format!("return %x{layers} : !x }}")
}

#[test]
fn many_launches_give_what_plain_loops_give() {
    let scratch = Scratch::new();
    let run = |divisors| {
        let inputs = ["--input=random:200x48", divisors, "--input=true"];
        scratch.rlinalg(&[&["run", "in.mlir", "--dynamic", "--threads=2", "--check"], &inputs[..]].concat())
    };
    for (count, apart) in [(40, true), (70, false)] {
        scratch.write("in.mlir", layers(count, apart));
        let outcome = run("--input=random:200x48");
        assert!(outcome.stderr.contains("check passed"), "{}", outcome.stderr);

        let text = scratch.rlinalg(&["lower", "in.mlir", "--threads=2"]).succeeds();
        let [defined, called] = ["func.func private @rlinalg_launch_", "call @rlinalg_launch_"]
            .map(|it| text.matches(it).count());
        assert!(if apart { defined <= 2 && called > 20 } else { called >= 2 }, "{defined} {called}");
    }
    scratch.write(
        "zeros.mlir",
        "func.func @main() -> tensor<200x48xi32> {
        %zeros = arith.constant dense<0> : tensor<200x48xi32>
        return %zeros : tensor<200x48xi32> }",
    );
    scratch.rlinalg(&["run", "zeros.mlir", "-o", "zeros.npy"]).succeeds();
    run("--input=zeros.npy").fails_with("integer division by zero");
}

#[test]
fn two_objects_with_the_same_units_link_into_one_program() {
    let scratch = Scratch::new();
    scratch.write("in.mlir", layers(40, true)).write(
        "main.c",
        "#include \"a.h\"
         #include \"b.h\"
         #include <string.h>
         static int32_t x[3][48], divisors[3][48];
         int main(void) {
           int32_t *a, *b;
           int64_t shape[2];
           for (int i = 0; i < 3 * 48; ++i) x[i / 48][i % 48] = i, divisors[i / 48][i % 48] = 150;
           if (a_main(*x, 3, *divisors, 3, 1, &a, shape) || b_main(*x, 3, *divisors, 3, 1, &b, shape)) return 1;
           divisors[2][47] = 0;
           return memcmp(a, b, sizeof x) || a_main(*x, 3, *divisors, 3, 1, &a, shape) != RLINALG_FAILED;
         }",
    );
    for name in ["a", "b"] {
        let (object, header) = (format!("{name}.o"), format!("{name}.h"));
        scratch
            .rlinalg(&["compile", "in.mlir", "--threads=2", "-o", &object, "--header", &header])
            .succeeds();
    }
    scratch.run("cc", &["main.c", "a.o", "b.o", "-pthread", "-lm", "-o", "main"]).succeeds();
    scratch.run(scratch.path("main"), &[]).succeeds();
}
