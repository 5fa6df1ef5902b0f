//! Instance `i` of a draw reads element `firstInstance + i / divisor`, or with a divisor of 0 just
//! `firstInstance`.
//!
//! A binding whose divisor the driver lacks is *held*: it gets a stride of 0, and is bound at the
//! element that is due. A draw is split into runs of instances within which that does not change.
//! Where the driver has divisors and takes no first instance with them, the draw starts at instance
//! 0 and every per-instance buffer is bound further on.

use vkmend::cut::Piece;
use vkmend_policy::Driver;
use vkmend_runtime::draw::{ByteCount, Call, Change, Draw, VertexBuffer};
use vkmend_runtime::vk::{self, DeviceSize, DynamicState, ShaderStageFlags as Stages};
use vkmend_runtime::{DrawRules, Editor, Failure, Recorder, Request, State, VertexBinding};

use crate::pieces;

pub const DRAWS_SPLIT: &str = "draws split for divisors";

const EXT: &str = "VK_EXT_vertex_attribute_divisor";
const KHR: &str = "VK_KHR_vertex_attribute_divisor";
const DIVISOR: &str = "vertexAttributeInstanceRateDivisor";
const ZERO: &str = "vertexAttributeInstanceRateZeroDivisor";

pub fn lack(driver: &Driver) -> Option<String> {
    let feature = [DIVISOR, ZERO].into_iter().find(|name| !driver.has_feature(name));
    if driver.has_extension(EXT) { feature } else { Some(EXT) }.map(Into::into)
}

pub fn are_enabled(Request { extensions, features }: &Request) -> bool {
    extensions.contains(EXT) || features.contains(DIVISOR) || features.contains(ZERO)
}

/// What is left to the driver, and once it is enabled, what one device may ask for.
#[derive(Clone, Copy)]
pub struct Divisors {
    above_one: bool,
    zero: bool,
    /// The driver takes a first instance with its divisors, or is never given one.
    first_instance: bool,
    /// The driver has the KHR extension.
    khr: bool,
    indirect_first_instance: bool,
    /// `VK_EXT_multi_draw`, whose draws count up `DrawIndex`.
    multi_draw: bool,
}

impl Divisors {
    pub fn new(driver: &Driver, is_forced: bool) -> Option<Self> {
        let above_one = !is_forced && driver.has_feature(DIVISOR);
        (is_forced || lack(driver).is_some()).then(|| Self {
            above_one,
            zero: above_one && driver.has_feature(ZERO),
            first_instance: driver.has_extension(EXT)
                || driver.property("supportsNonZeroFirstInstance") != 0,
            khr: driver.has_extension(KHR),
            indirect_first_instance: false,
            multi_draw: false,
        })
    }

    pub fn how(self) -> String {
        match self.above_one {
            true => "the driver's divisors get what they lack from moved vertex buffers",
            false => "divisors split draws into runs of instances",
        }
        .into()
    }

    pub fn show(self, shown: &mut Driver) {
        shown.offer_extension(EXT, vk::EXT_VERTEX_ATTRIBUTE_DIVISOR_SPEC_VERSION);
        shown.features.extend([DIVISOR, ZERO]);
        if !self.above_one {
            shown.properties.insert("maxVertexAttribDivisor", u32::MAX.into());
            shown.properties.insert("supportsNonZeroFirstInstance", 1);
        }
    }

    pub fn enable(self, request: &mut Request) -> Option<Self> {
        if !are_enabled(request) {
            return None;
        }
        let Request { extensions, features } = request;
        let enabled = Self {
            // Only the older extension promises a first instance where the driver denies it.
            first_instance: self.first_instance || !extensions.contains(EXT),
            indirect_first_instance: features.contains("drawIndirectFirstInstance"),
            multi_draw: features.contains("multiDraw"),
            ..self
        };
        if self.above_one {
            features.insert(DIVISOR);
            extensions.extend(self.khr.then(|| KHR.into()));
        } else {
            features.retain(|name| ![DIVISOR, ZERO].contains(name));
        }
        Some(enabled)
    }

    fn holds(self, binding: &VertexBinding) -> bool {
        match binding.divisor {
            None | Some(1) => false,
            Some(0) => !self.zero,
            Some(_) => !self.above_one,
        }
    }

    pub fn driver_refuses(self, state: &State) -> bool {
        (state.names_divisors && !self.above_one)
            || state.vertex_bindings.iter().any(|binding| self.holds(binding))
    }

    pub fn edit(self, pipeline: &mut Editor) -> Result<Option<Box<dyn DrawRules>>, Failure> {
        let state = pipeline.state();
        let is_left = |it: &VertexBinding| it.divisor.is_some_and(|it| it != 1) && !self.holds(it);
        let from_zero = !self.first_instance && state.vertex_bindings.iter().any(is_left);
        let has_dynamic_stride = state.is_dynamic(DynamicState::VERTEX_INPUT_BINDING_STRIDE);
        let moved = state.vertex_bindings.iter().filter(|it| {
            (self.holds(it) || (from_zero && it.divisor.is_some()))
                && (has_dynamic_stride || it.stride != 0)
                && state.vertex_attributes.iter().any(|attribute| attribute.binding == it.binding)
        });
        let moved: Vec<_> = moved
            .map(|it| Moved {
                binding: it.binding,
                stride: (!has_dynamic_stride).then_some(it.stride.into()),
                held: it.divisor.filter(|_| self.holds(it)),
            })
            .collect();
        if self.driver_refuses(state) {
            let bindings = pipeline.state_mut().vertex_bindings.iter_mut();
            for binding in bindings.filter(|it| self.holds(it)) {
                (binding.stride, binding.divisor) = (0, Some(1));
            }
        }
        if moved.is_empty() && !from_zero {
            return Ok(None);
        }
        let (uses, splits) = (pieces::vertex_uses(pipeline)?, moved.iter().any(Moved::splits));
        if (uses.base_instance && (splits || from_zero))
            || (uses.instance_index && from_zero)
            || (uses.draw_index && self.multi_draw)
        {
            if !pipeline.has_room_for_data(Stages::VERTEX)? {
                return Err("the driver lacks its divisors, and its layout leaves no room for the uniform buffer that would keep its built-ins right".into());
            }
            pieces::correct_built_ins(pipeline)?;
        }
        let indirect_first_instance = self.indirect_first_instance;
        Ok(Some(Box::new(Runs { moved, from_zero, indirect_first_instance })))
    }
}

/// A binding whose offset the layer sets.
#[derive(Clone, Copy)]
struct Moved {
    binding: u32,
    /// `None` if it is dynamic.
    stride: Option<DeviceSize>,
    /// The divisor, if it is held.
    held: Option<u32>,
}

impl Moved {
    fn splits(&self) -> bool {
        self.held > Some(1)
    }
}

/// Such a binding at a draw.
struct Bound {
    moved: Moved,
    buffer: VertexBuffer,
    stride: DeviceSize,
    bytes: DeviceSize,
}

impl Bound {
    fn new(moved: Moved, recorder: &dyn Recorder) -> Option<Self> {
        let buffer = recorder.vertex_buffer(moved.binding)?;
        let rest = || recorder.buffer_size(buffer.buffer).saturating_sub(buffer.offset);
        let bytes = buffer.size.filter(|&size| size != vk::WHOLE_SIZE).unwrap_or_else(rest);
        let stride = moved.stride.unwrap_or(buffer.stride);
        (stride != 0).then_some(Self { moved, buffer, stride, bytes })
    }

    /// Binds it for the run that begins `instance` instances into a draw.
    fn for_run(&self, first_instance: u32, instance: u32) -> Change {
        let steps = self.moved.held.and_then(|divisor| instance.checked_div(divisor)).unwrap_or(0);
        let skipped = (u64::from(first_instance) + u64::from(steps)).saturating_mul(self.stride);
        let VertexBuffer { buffer, offset, size, stride } = self.buffer;
        // No buffer may be bound past its end, and robust access may read from anywhere in it.
        let (offset, size) = match self.bytes.saturating_sub(skipped) {
            0 => (offset, size.map(|_| 0)),
            rest => (offset + skipped, size.map(|_| rest)),
        };
        let stride = if self.moved.held.is_some() { 0 } else { stride };
        Change::VertexBuffer(self.moved.binding, VertexBuffer { buffer, offset, size, stride })
    }
}

struct Runs {
    moved: Vec<Moved>,
    /// The driver must be given no first instance.
    from_zero: bool,
    indirect_first_instance: bool,
}

impl DrawRules for Runs {
    fn draw(&self, call: &Call, recorder: &mut dyn Recorder) -> Result<(), Failure> {
        let bound: Vec<_> = self.moved.iter().filter_map(|&it| Bound::new(it, recorder)).collect();
        match *call {
            _ if bound.is_empty() && !self.from_zero => recorder.draw(call),
            Call::Direct(_) | Call::Multi(_) => {
                let draws = call.direct().unwrap_or_default().iter().zip(0..);
                draws.filter(|(draw, _)| draw.count > 0).try_for_each(|(&draw, index)| {
                    let run = |first_instance, instances| {
                        Call::Direct(Draw { first_instance, instances, ..draw })
                    };
                    self.split(recorder, &bound, (draw.first_instance, draw.instances), index, run)
                })
            }
            Call::ByteCount(draw) => {
                let run = |first_instance, instances| {
                    Call::ByteCount(ByteCount { first_instance, instances, ..draw })
                };
                self.split(recorder, &bound, (draw.first_instance, draw.instances), 0, run)
            }
            Call::Indirect(indirect) if indirect.count == 0 => Ok(()),
            _ if bound.iter().any(|it| it.moved.splits()) => Err(
                "the driver has no divisor above 1, and the instances of an indirect draw are not known while recording".into(),
            ),
            _ if self.indirect_first_instance => Err(
                "the driver cannot start its divisors at a first instance, and that of an indirect draw is not known while recording".into(),
            ),
            _ => {
                bound.iter().for_each(|it| recorder.change(it.for_run(0, 0)));
                recorder.draw(call)
            }
        }
    }
}

impl Runs {
    /// `call` makes the draw of a run from its first instance and its length.
    fn split(
        &self,
        recorder: &mut dyn Recorder,
        bound: &[Bound],
        (first, instances): (u32, u32),
        draw_index: i32,
        call: impl Fn(u32, u32) -> Call,
    ) -> Result<(), Failure> {
        let divisors = bound.iter().filter(|it| it.moved.splits()).filter_map(|it| it.moved.held);
        let dropped = if self.from_zero { first } else { 0 };
        let mut start = 0;
        while start < instances {
            let steps = divisors.clone().map(|divisor| divisor - start % divisor);
            let length = steps.fold(instances - start, u32::min);
            if start == 0 && length < instances {
                recorder.count(DRAWS_SPLIT);
            }
            bound.iter().for_each(|it| recorder.change(it.for_run(first, start)));
            let piece = Piece {
                base_instance: dropped.wrapping_sub(start).cast_signed(),
                instance_index: dropped.cast_signed(),
                draw_index,
                ..Piece::default()
            };
            recorder.set_data(&piece.words());
            recorder.draw(&call((first - dropped).wrapping_add(start), length))?;
            start += length;
        }
        Ok(())
    }
}
