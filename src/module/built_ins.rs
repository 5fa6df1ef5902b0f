//! The types that the passes take built-ins to have. spirv-val checks few that are never loaded.

use rspirv::spirv::{BuiltIn, Decoration, Op, StorageClass};

use super::{EntryPoint, Id, Module, Scalar};
use crate::error::Result;

impl Module<'_> {
    /// Fails if `entry` lists a built-in of the wrong type.
    pub(super) fn check_built_ins(&self, entry: EntryPoint) -> Result<()> {
        let classes = [StorageClass::Input, StorageClass::Output];
        for whole in classes.into_iter().flat_map(|class| self.slots(entry, class)) {
            let decorations = self.interface_decorations(whole.variable, whole.ty);
            for found in decorations.filter(|it| it.is(Decoration::BuiltIn)) {
                let Some(built_in) = BuiltIn::from_u32(found.value()) else { continue };
                let slot = found.member.map_or(Some(whole), |at| self.member_slot(whole, at));
                if !slot.is_some_and(|slot| self.suits(slot.ty, built_in)) {
                    let why = format!("its {built_in:?} has the wrong type");
                    return Err(self.invalid(entry.0, why));
                }
            }
        }
        Ok(())
    }

    fn suits(&self, ty: Id, built_in: BuiltIn) -> bool {
        use BuiltIn::*;
        let holds = |ty, floats, count| {
            self.number(ty).is_some_and(|it| {
                (it.scalar == Scalar::Float, it.width, it.count) == (floats, 32, count)
            })
        };
        match built_in {
            Position | FragCoord => holds(ty, true, 4),
            PointCoord => holds(ty, true, 2),
            // `FragDepth` is checked where it is used: DXVK 3 declares a vector, and drivers take that.
            PointSize => holds(ty, true, 1),
            Layer | ViewportIndex | PrimitiveId | InvocationId | SampleId | VertexIndex
            | InstanceIndex | BaseVertex | BaseInstance | DrawIndex | LocalInvocationIndex
            | SubgroupId | NumSubgroups => holds(ty, false, 1),
            LocalInvocationId | GlobalInvocationId | WorkgroupId => holds(ty, false, 3),
            ClipDistance | CullDistance => holds(self.innermost(ty), true, 1),
            SampleMask => self.element(ty).is_some_and(|word| holds(word, false, 1)),
            FrontFacing | HelperInvocation => self.def_as(ty, Op::TypeBool).is_some(),
            _ => true,
        }
    }
}
