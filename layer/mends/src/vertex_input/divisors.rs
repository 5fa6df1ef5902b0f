//! Instance `i` of a draw reads element `firstInstance + i / divisor`, or with a divisor of 0 just
//! `firstInstance`.
//!
//! A binding whose divisor the driver lacks is *held*: it gets a stride of 0, and is bound at the
//! element that is due. A draw is split into runs of instances within which that does not change.
//! Where the driver has divisors and takes no first instance with them, the draw starts at instance
//! 0 and every per-instance buffer is bound further on. [`runs`](super::runs) has the draws.

use vkmend_policy::Driver;
use vkmend_runtime::vk::{
    self, BufferUsageFlags as Usage, DynamicState, ShaderStageFlags as Stages,
};
use vkmend_runtime::{DrawRules, Editor, Failure, Request, Rules, Services, State, VertexBinding};

use super::runs::{Moved, Runs};
use crate::pieces;

const EXT: &str = "VK_EXT_vertex_attribute_divisor";
const KHR: &str = "VK_KHR_vertex_attribute_divisor";
const DIVISOR: &str = "vertexAttributeInstanceRateDivisor";
const ZERO: &str = "vertexAttributeInstanceRateZeroDivisor";
const INDIRECT_FIRST_INSTANCE: &str = "drawIndirectFirstInstance";
/// Those of four 64-bit components.
const MAX_ATTRIBUTE_BYTES: u32 = 32;

pub fn lack(driver: &Driver) -> Option<String> {
    let feature = [DIVISOR, ZERO].into_iter().find(|name| !driver.has_feature(name));
    if driver.has_extension(EXT) { feature } else { Some(EXT) }.map(Into::into)
}

fn are_enabled(Request { extensions, features }: &Request) -> bool {
    extensions.contains(EXT) || features.contains(DIVISOR) || features.contains(ZERO)
}

/// Whether an indirect draw may choose the element that a divisor of 0 holds.
fn needs_jobs(Request { features, .. }: &Request) -> bool {
    features.contains(ZERO) && features.contains(INDIRECT_FIRST_INSTANCE)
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
        let first_instance =
            driver.has_extension(EXT) || driver.property("supportsNonZeroFirstInstance") != 0;
        (is_forced || lack(driver).is_some()).then(|| Self {
            above_one,
            zero: above_one && first_instance && driver.has_feature(ZERO),
            first_instance,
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

    pub fn services(self) -> Services {
        if self.zero { Services::DESCRIPTORS | Services::BUFFERS } else { Services::JOBS }
    }

    pub fn services_for(self, request: &Request) -> Services {
        match are_enabled(request) {
            true if needs_jobs(request) => self.services(),
            true => Services::DESCRIPTORS | Services::BUFFERS,
            false => Services::PIPELINES,
        }
    }

    pub fn enable(self, request: &mut Request, rules: &mut Rules) -> Option<Self> {
        if !are_enabled(request) {
            return None;
        }
        if !self.zero && needs_jobs(request) {
            rules.job_inputs |= Usage::VERTEX_BUFFER | Usage::INDIRECT_BUFFER;
            rules.jobs_in_any_pass = true;
        }
        let Request { extensions, features } = request;
        let enabled = Self {
            // Only the older extension promises a first instance where the driver denies it.
            first_instance: self.first_instance || !extensions.contains(EXT),
            indirect_first_instance: features.contains(INDIRECT_FIRST_INSTANCE),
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
        });
        let moved: Vec<_> = moved
            .filter_map(|it| {
                let attributes =
                    state.vertex_attributes.iter().filter(|own| own.binding == it.binding);
                Some(Moved {
                    binding: it.binding,
                    stride: (!has_dynamic_stride).then_some(it.stride.into()),
                    held: it.divisor.filter(|_| self.holds(it)),
                    extent: attributes.map(|own| own.offset).max()? + MAX_ATTRIBUTE_BYTES,
                })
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
            || (uses.draw_index && (self.multi_draw || self.indirect_first_instance))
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
