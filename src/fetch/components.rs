//! Which components of a vector are really used. Compilers load all four to take a swizzle.

use rspirv::spirv::Op;

use crate::module::{Id, IdMap, Instruction, Module};

/// A value that holds components of a tracked one.
#[derive(Clone, Copy, Default)]
struct Copied {
    source: Id,
    /// For each of its components, the bit of the source's component that it holds, or 0.
    components: [u8; 4],
}

impl Copied {
    fn component(self, index: u32) -> u8 {
        self.components.get(index as usize).copied().unwrap_or(0)
    }

    fn all(self) -> u8 {
        self.components.iter().fold(0, |all, component| all | component)
    }
}

pub(super) struct UsedComponents<'m, 'a> {
    module: &'m Module<'a>,
    /// Each value's index in `copies`, whose first holds nothing.
    index: IdMap<u32>,
    copies: Vec<Copied>,
    used: IdMap<u8>,
    /// The `OpPhi`s, which are visited last because they may name values that are defined later.
    phis: Vec<Instruction<'a>>,
}

impl<'m, 'a> UsedComponents<'m, 'a> {
    pub fn new(module: &'m Module<'a>) -> Self {
        UsedComponents {
            module,
            index: module.id_map(),
            copies: vec![Copied::default()],
            used: module.id_map(),
            phis: Vec::new(),
        }
    }

    /// Starts to follow a scalar or a vector.
    pub fn track(&mut self, source: Id) {
        let count = self.module.number_of(source).map_or(4, |number| number.count);
        self.define(
            source,
            Copied {
                source,
                components: [0, 1, 2, 3].map(|component| u8::from(component < count) << component),
            },
        );
    }

    pub fn is_tracked(&self, value: Id) -> bool {
        self.get(value).source == value
    }

    /// The components of `source` that are used, once all is visited and [settled](Self::settle).
    pub fn used(&self, source: Id) -> u8 {
        self.used.get(source)
    }

    /// If `value` holds components of `source`, uses those that have moved, and returns the others.
    pub fn use_moved(&mut self, value: Id, source: Id) -> Option<u8> {
        let copied =
            Some(self.get(value)).filter(|copied| copied.source == source && source != 0)?;
        let in_place =
            (0..4).fold(0, |all, component| all | copied.component(component) & 1 << component);
        let moved =
            (0..4).fold(0, |all, component| all | copied.component(component) & !(1 << component));
        self.mark(source, moved);
        Some(in_place)
    }

    /// Takes note of the next instruction.
    #[inline]
    pub fn visit(&mut self, inst: Instruction<'a>) {
        if inst.is(Op::Phi) {
            self.phis.push(inst);
        } else if self.index.has_any(inst.tail(1)) {
            self.follow(inst);
        }
    }

    pub fn settle(&mut self) {
        for phi in std::mem::take(&mut self.phis) {
            self.follow(phi);
        }
    }

    fn follow(&mut self, inst: Instruction) {
        let first = self.get(inst.word(3));
        match inst.op() {
            Op::CompositeExtract => self.mark(first.source, first.component(inst.word(4))),
            Op::CompositeInsert => {
                self.mark(first.source, first.all());
                let mut rest = self.get(inst.word(4));
                if let Some(component) = rest.components.get_mut(inst.word(5) as usize) {
                    *component = 0;
                }
                self.define(inst.word(2), rest);
            }
            Op::VectorShuffle if inst.tail(5).len() <= 4 => {
                let second = self.get(inst.word(4));
                let split = self.module.number_of(inst.word(3)).map_or(0, |number| number.count);
                let source = if first.source != 0 { first.source } else { second.source };
                let mut components = [0; 4];
                for (component, &pick) in components.iter_mut().zip(inst.tail(5)) {
                    let (from, pick) =
                        if pick < split { (first, pick) } else { (second, pick - split) };
                    if from.source == source {
                        *component = from.component(pick);
                    } else {
                        self.mark(from.source, from.component(pick));
                    }
                }
                self.define(inst.word(2), Copied { source, components });
            }
            _ if self.module.is_non_semantic(inst) => {}
            _ => inst
                .for_each_possible_id(|_, id| self.mark(self.get(id).source, self.get(id).all())),
        }
    }

    fn get(&self, value: Id) -> Copied {
        self.copies[self.index.get(value) as usize]
    }

    fn define(&mut self, value: Id, copied: Copied) {
        if copied.source != 0 {
            self.index.set(value, self.copies.len() as u32);
            self.copies.push(copied);
        }
    }

    fn mark(&mut self, source: Id, components: u8) {
        if components != 0 {
            self.used.set(source, self.used.get(source) | components);
        }
    }
}
