//! The table of `src/capabilities`: each capability that Vulkan makes optional, with the
//! instructions and enumerants that the grammar says need it.

use rspirv::dr::Operand;
use rspirv::grammar::INSTRUCTION_TABLE;
use rspirv::spirv::{self, Capability};

include!("../src/inspect/capabilities.in");

/// No enumerant is greater.
const LAST_ENUMERANT: u32 = 0xffff;

pub fn source() -> String {
    let mut uses: Vec<_> = INSTRUCTION_TABLE
        .iter()
        .map(|inst| (format!("Use::Op({})", inst.opcode as u32), inst.capabilities.to_vec()))
        .collect();
    macro_rules! enumerants {
        ($($kind:ident),*) => {$(
            uses.extend((0..=LAST_ENUMERANT).filter_map(spirv::$kind::from_u32).map(|it| {
                let name = format!("Use::{}({})", stringify!($kind), it as u32);
                (name, Operand::$kind(it).required_capabilities())
            }));
        )*};
    }
    enumerants!(AddressingModel, BuiltIn, Decoration, Dim, ExecutionMode, ExecutionModel);
    enumerants!(ImageFormat, MemoryModel, StorageClass);

    let row = |&(spelling, vulkan): &(&str, &str)| {
        let capability: Capability = spelling.parse().ok()?;
        let operand = Operand::Capability(capability);
        let implies = operand.required_capabilities();
        let implies: Vec<_> = implies.iter().map(|it| format!("Capability::{it:?}")).collect();
        let uses = uses.iter().filter(|it| it.1.contains(&capability)).map(|it| it.0.as_str());
        Some(format!(
            "Optional {{ capability: Capability::{capability:?}, vulkan: {vulkan:?}, \
             implies: &[{}], extensions: &{:?}, uses: &[{}] }}",
            implies.join(","),
            operand.required_extensions(),
            uses.collect::<Vec<_>>().join(","),
        ))
    };
    format!("&[{}]", CAPABILITIES.iter().filter_map(row).collect::<Vec<_>>().join(",\n"))
}
