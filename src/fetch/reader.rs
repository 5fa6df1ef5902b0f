//! Declares input attachments as they are first needed, and writes the code that reads them.

use rspirv::spirv::{Capability, Decoration, Dim, ImageOperands, Op, StorageClass};

use super::{Attachment, Input};
use crate::editor::Editor;
use crate::error::Result;
use crate::module::{Id, Number, Scalar};

/// Which sample of a multisampled attachment to read.
#[derive(Clone, Copy)]
pub(super) enum Sample {
    First,
    Given(Id),
}

/// An input attachment variable, and the other ids that a read of it takes.
#[derive(Clone, Copy)]
struct Declared {
    input: Input,
    scalar: Scalar,
    variable: Id,
    image: Id,
    texel: Id,
    origin: Id,
}

pub(super) struct Reader<'i> {
    inputs: &'i [Input],
    /// Entry points may read one location as different types, so there is one for each type.
    declared: Vec<Declared>,
    /// Each function, with each variable that it reads.
    users: Vec<(usize, Id)>,
}

impl<'i> Reader<'i> {
    pub fn new(inputs: &'i [Input]) -> Self {
        Reader { inputs, declared: Vec::new(), users: Vec::new() }
    }

    pub fn input(&self, attachment: Attachment) -> Option<Input> {
        self.inputs.iter().find(|input| input.attachment == attachment).copied()
    }

    /// Reads a texel at the editor's cursor, in `function`. `None` if the attachment is absent.
    pub fn read(
        &mut self,
        editor: &mut Editor,
        function: usize,
        attachment: Attachment,
        scalar: Scalar,
        sample: Sample,
    ) -> Option<Id> {
        let known = self
            .declared
            .iter()
            .find(|known| known.input.attachment == attachment && known.scalar == scalar);
        let known = match known {
            Some(&known) => known,
            None => self.declare(editor, self.input(attachment)?, scalar),
        };
        if self.users.last() != Some(&(function, known.variable)) {
            self.users.push((function, known.variable));
        }
        let image = editor.value(Op::Load, known.image, &[known.variable]);
        let sample = match sample {
            _ if !known.input.multisampled => {
                return Some(editor.value(Op::ImageRead, known.texel, &[image, known.origin]));
            }
            Sample::First => editor.int(0),
            Sample::Given(sample) => sample,
        };
        Some(editor.value(
            Op::ImageRead,
            known.texel,
            &[image, known.origin, ImageOperands::SAMPLE.bits(), sample],
        ))
    }

    fn declare(&mut self, editor: &mut Editor, input: Input, scalar: Scalar) -> Declared {
        editor.capability(Capability::InputAttachment);
        let component = editor.scalar(scalar);
        let image = editor.ty(
            Op::TypeImage,
            &[component, Dim::DimSubpassData as u32, 0, 0, input.multisampled.into(), 2, 0],
        );
        let variable = editor.variable(StorageClass::UniformConstant, image);
        editor.decorate(variable, Decoration::DescriptorSet, &[input.set]);
        editor.decorate(variable, Decoration::Binding, &[input.binding]);
        if let Some(index) = input.index {
            editor.decorate(variable, Decoration::InputAttachmentIndex, &[index]);
        }
        let (int, zero) = (editor.scalar(Scalar::Signed), editor.int(0));
        let pair = editor.vector(int, 2);
        let origin = editor.constant(Op::ConstantComposite, pair, &[zero, zero]);
        let declared =
            Declared { input, scalar, variable, image, texel: editor.vector(component, 4), origin };
        self.declared.push(declared);
        declared
    }

    /// Lists the variables in their entry points, and returns the inputs that were declared.
    pub fn finish(self, editor: &mut Editor) -> Result<Vec<Input>> {
        editor.list_where_used(StorageClass::UniformConstant, self.users)?;
        let mut inputs: Vec<Input> = self.declared.iter().map(|known| known.input).collect();
        inputs.sort_unstable_by_key(|input| input.attachment);
        inputs.dedup();
        Ok(inputs)
    }
}

/// Four 32-bit components, which is what every read gives.
pub(super) fn texel_type(editor: &mut Editor, scalar: Scalar) -> Id {
    let component = editor.scalar(scalar);
    editor.vector(component, 4)
}

/// The texel of an absent attachment.
pub(super) fn zero(editor: &mut Editor, scalar: Scalar) -> Id {
    let ty = texel_type(editor, scalar);
    editor.null(ty)
}

/// The components of `texel` from `first` on, as a `wanted`. The width changes last, since a module
/// may be allowed to store 16-bit numbers and do nothing else with them.
pub(super) fn narrow(
    editor: &mut Editor,
    texel: Id,
    scalar: Scalar,
    first: u32,
    wanted: Number,
) -> Id {
    let mut value = texel;
    if wanted.count < 4 {
        let component = editor.scalar(scalar);
        let ty = editor.vector(component, wanted.count);
        value = match wanted.count {
            1 => editor.value(Op::CompositeExtract, ty, &[texel, first]),
            count => editor.value(
                Op::VectorShuffle,
                ty,
                &[texel, texel, first, first + 1, first + 2][..2 + count as usize],
            ),
        };
    }
    let conversion = match wanted.scalar {
        _ if wanted.width == 32 && wanted.scalar == scalar => return value,
        _ if wanted.width == 32 => Op::Bitcast,
        Scalar::Float => Op::FConvert,
        Scalar::Signed => Op::SConvert,
        Scalar::Unsigned => Op::UConvert,
    };
    let ty = editor.vector(wanted.component, wanted.count);
    editor.value(conversion, ty, &[value])
}
