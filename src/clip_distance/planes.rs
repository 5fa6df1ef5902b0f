//! Finds the uniform buffer that holds Direct3D 9's planes, in a vertex shader of DXVK's that applies
//! all six whether or not they are on. A plane that is off is all zeros.

use rspirv::spirv::{BuiltIn, Decoration, Op, StorageClass};

use crate::error::Result;
use crate::module::{Access, Id, Module, Section};
use crate::raster::Shader;

/// DXVK's name for that buffer.
const NAME: &str = "clip_info";

/// A uniform buffer whose zeros keep every clip distance of a shader from being negative.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Planes {
    /// Its set and binding.
    pub binding: [u32; 2],
    /// How many of its first bytes must be zero.
    pub bytes: u32,
}

/// `None` unless each clip distance of `shader` is a dot product with one of DXVK's planes.
pub fn planes(Shader { module, entry }: &Shader) -> Result<Option<Planes>> {
    let named = module.section(Section::Names).find(|it| it.is(Op::Name) && it.string_is(2, NAME));
    let output = module.built_in(*entry, StorageClass::Output, BuiltIn::ClipDistance);
    let Some((variable, output)) = named.map(|it| it.word(1)).zip(output) else { return Ok(None) };
    let is_product = |access: &Access| {
        let product = access.value.and_then(|it| module.def_as(it, Op::Dot));
        product
            .is_some_and(|it| [3, 4].iter().any(|&at| is_plane(module, variable, it.word(at), 3)))
    };
    let accesses = module.accesses(*entry, output)?;
    let are_products = accesses.iter().filter(|it| it.writes).all(is_product);
    Ok(describe(module, variable).filter(|_| are_products))
}

/// `None` unless `variable` is a uniform block of one array.
fn describe(module: &Module, variable: Id) -> Option<Planes> {
    let class = module.def_as(variable, Op::Variable)?.word(3);
    let block = module.def_as(module.pointee_of(variable)?, Op::TypeStruct)?;
    module.decoration(block.word(1), Decoration::Block)?;
    let is_moved =
        module.decorations(block.word(1)).any(|it| it.is(Decoration::Offset) && it.value() != 0);
    let &[array] = block.tail(2) else { return None };
    let bytes = module
        .fixed_part_count(array)?
        .checked_mul(module.decoration(array, Decoration::ArrayStride)?)?;
    let [set, binding] =
        [Decoration::DescriptorSet, Decoration::Binding].map(|it| module.decoration(variable, it));
    (class == StorageClass::Uniform as u32 && !is_moved)
        .then_some(Planes { binding: [set?, binding?], bytes })
}

/// Whether `value` is zero if the array in `variable` is. DXVK's strict floats and the checks of
/// [`robustness`](crate::robustness) each choose between a plane and zeros, up to `depth` times.
fn is_plane(module: &Module, variable: Id, value: Id, depth: u32) -> bool {
    let Some(inst) = module.def(value) else { return false };
    match inst.op() {
        Op::ConstantNull => true,
        Op::ConstantComposite => inst.tail(3).iter().all(|&it| module.known(it) == Some(0)),
        Op::Select if depth > 0 => {
            [4, 5].iter().all(|&at| is_plane(module, variable, inst.word(at), depth - 1))
        }
        Op::Load => module.def_as(inst.word(3), Op::AccessChain).is_some_and(|chain| {
            chain.word(3) == variable && chain.tail(4).iter().all(|&it| module.known(it).is_some())
        }),
        _ => false,
    }
}
