//! A program's globals, as a file of flat bytes and the few lines of assembly that name its parts.

use super::quoted;
use crate::runtime::{Contents, Data};
use std::{
    fs::File,
    io::{self, BufWriter, Write},
    path::Path,
};

/// The file that a C compiler makes an object of.
pub const ASSEMBLY: &str = "data.s";
const BYTES: &str = "data.bin";

pub fn write(folder: &Path, data: &[Data]) -> io::Result<()> {
    let create = |name| File::create(folder.join(name)).map(BufWriter::new);
    let (mut text, mut flat, mut offset) = (create(ASSEMBLY)?, create(BYTES)?, 0);
    for data in data {
        let (symbol, length, alignment) = (&data.symbol, data.length(), data.alignment);
        let (section, contents) = match &data.contents {
            Contents::Bytes(bytes) if length > 0 => {
                flat.write_all(bytes)?;
                let start = offset;
                offset += length;
                (
                    if data.is_constant { ".rodata" } else { ".data" },
                    format!(".incbin {}, {start}, {length}", quoted(&folder.join(BYTES))),
                )
            }
            _ => (".bss", format!(".zero {}", length.max(1))),
        };
        writeln!(text, ".section {section}\n.balign {alignment}\n.globl {symbol}\n.hidden {symbol}")?;
        writeln!(text, ".type {symbol}, %object\n.size {symbol}, {length}\n{symbol}:\n{contents}")?;
    }
    // Without this, the linker would make the stack executable.
    writeln!(text, ".section .note.GNU-stack, \"\", %progbits")?;
    text.flush().and_then(|()| flat.flush())
}
