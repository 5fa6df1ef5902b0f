//! What is known of a descriptor reaches a callee, and comes back from it, in a private variable for
//! each parameter and result.

use rspirv::spirv::Op;

use super::offsets::{Base, Pointer};
use super::spans::Carries;
use super::tables::{Descriptor, Index};
use super::{OPAQUE, Pass, Traced};
use crate::module::{Id, Instruction, Scalar};

/// What crosses a call beside a value.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Crossing {
    /// An image's word.
    Word,
    /// The [place](super::tables::Tables::place) of an array of descriptors of this type.
    Place(Id),
    /// A span, or the shadow of an aggregate.
    Shadow,
    /// The contents of a shadow variable, which are copied in and out.
    Contents,
}

/// The private variable of a parameter, or of a function's result.
#[derive(Clone)]
pub struct Channel {
    variable: Id,
    /// One of the pointers that were passed, for the layout of a matrix.
    like: Option<Pointer>,
}

impl<'a> Pass<'_, 'a> {
    fn crossing(&self, ty: Id) -> Option<Crossing> {
        let module = self.module;
        let pointee = module.pointee(ty).unwrap_or(ty);
        let is_descriptor = |&it: &Id| module.image(it).is_some() || self.is_block(it);
        match (module.element(pointee).filter(is_descriptor), self.carriers.get(ty)) {
            (Some(element), _) => Some(Crossing::Place(element)),
            (_, Carries::Holder) => Some(Crossing::Contents),
            (_, Carries::Nothing) => module.image(pointee).map(|_| Crossing::Word),
            _ => Some(Crossing::Shadow),
        }
    }

    /// `owner` is a parameter or a function, of a type that has that crossing.
    fn channel(&mut self, owner: Id, crossing: Crossing) -> Id {
        if let Some(channel) = self.channels.get(&owner) {
            return channel.variable;
        }
        let ty = match crossing {
            Crossing::Word => self.editor.scalar(Scalar::Unsigned),
            Crossing::Place(_) => self.editor.numbers(Scalar::Unsigned, 2),
            Crossing::Shadow => self.shadow_type(self.module.type_of(owner).unwrap_or(0)),
            Crossing::Contents => return self.shadow_variable(owner),
        };
        let variable = self.tables.private(&mut self.editor, ty);
        self.channels.insert(owner, Channel { variable, like: None });
        variable
    }

    /// Fills the channel of `owner` from `value`, before `inst`.
    pub(super) fn send(&mut self, inst: Instruction, value: Id, owner: Id) {
        let Some(crossing) = self.crossing(self.module.type_of(owner).unwrap_or(0)) else { return };
        let variable = self.channel(owner, crossing);
        let sent = match (crossing, self.get(value)) {
            (Crossing::Word, Some(Traced::Image(it))) => {
                self.tables.word(&mut self.editor, inst, it)
            }
            // Another call may pass one that is checked.
            (Crossing::Word, _) => self.editor.uint(!OPAQUE),
            (Crossing::Place(_), Some(Traced::Array(first, _))) => {
                self.tables.place(self.editor.before(inst), Some(first))
            }
            (Crossing::Place(_), _) => self.tables.place(&mut self.editor, None),
            (Crossing::Shadow, _) => {
                let like = self.buffer(value);
                self.channels.entry(owner).and_modify(|it| it.like = like.or(it.like.take()));
                self.shadow(inst, value)
            }
            (Crossing::Contents, _) => {
                let shadow = self.shadow(inst, value);
                self.editor.emit(Op::CopyMemory, &[variable, shadow]);
                return self.editor.after(inst).emit(Op::CopyMemory, &[shadow, variable]);
            }
        };
        self.editor.before(inst).emit(Op::Store, &[variable, sent]);
    }

    /// Traces `id` from the channel of `owner`, reading that at the cursor.
    pub(super) fn receive(&mut self, id: Id, owner: Id) {
        let ty = self.module.type_of(id).unwrap_or(0);
        let Some(crossing) = self.crossing(ty) else { return };
        let variable = self.channel(owner, crossing);
        match crossing {
            Crossing::Word if id == owner => {
                self.pointers.add_root(id, Traced::Image(Descriptor::Passed(variable)))
            }
            Crossing::Word => {
                // The next call of the same function overwrites the variable.
                let uint = self.editor.scalar(Scalar::Unsigned);
                let word = self.editor.value(Op::Load, uint, &[variable]);
                self.pointers.add_root(id, Traced::Image(Descriptor::Computed(word)));
            }
            Crossing::Place(element) => {
                let first = Descriptor::InPassedArray(variable, Index::Fixed(0));
                self.pointers.add_root(id, Traced::Array(first, element));
            }
            Crossing::Shadow => {
                let ty = self.shadow_type(ty);
                let shadow = self.editor.value(Op::Load, ty, &[variable]);
                match self.channels.get(&owner).and_then(|it| it.like.as_ref()) {
                    Some(like) => self
                        .pointers
                        .add_root(id, Traced::Buffer(like.moved_to(Base::Span(shadow)))),
                    None => self.set_shadow(id, shadow),
                }
            }
            Crossing::Contents => {}
        }
    }

    pub(super) fn call(&mut self, call: Instruction<'a>) {
        for (parameter, argument) in self.module.arguments(call) {
            self.send(call, argument, parameter);
        }
        self.editor.after(call);
        self.receive(call.word(2), call.word(3));
    }
}
