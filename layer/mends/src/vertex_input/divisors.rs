//! Instance `i` of a draw reads element `firstInstance + i / divisor`, or with a divisor of 0 just
//! `firstInstance`.
//!
//! A binding whose divisor the driver lacks is *held*: it gets a stride of 0, and is bound at the
//! element that is due. A draw is split into runs of instances within which that does not change.
//! Where the driver has divisors and takes no first instance with them, the draw starts at instance
//! 0 and every per-instance buffer is bound further on. [`runs`](super::runs) has the draws.
//!
//! Only the GPU knows the instances of an indirect draw. Where they matter, the draw gets a variant
//! whose vertex shader reads those bindings itself.

use vkmend_policy::{Driver, Extension, Feature, Property};
use vkmend_runtime::vk;
use vkmend_runtime::{DrawRules, Editor, Failure, Request, Rules, Services, State, VertexBinding};

use super::runs::{Moved, Pulled, Runs};
use crate::attributes::{self, divides, pulling};
use crate::pieces;

const EXT: Extension = Extension::VK_EXT_vertex_attribute_divisor;
const KHR: Extension = Extension::VK_KHR_vertex_attribute_divisor;
const DIVISOR: Feature = Feature::vertexAttributeInstanceRateDivisor;
const ZERO: Feature = Feature::vertexAttributeInstanceRateZeroDivisor;
const INDIRECT_FIRST_INSTANCE: Feature = Feature::drawIndirectFirstInstance;

pub fn lack(driver: &Driver) -> Option<String> {
    let feature = [DIVISOR, ZERO].into_iter().find(|name| !driver.has(name));
    if driver.has(EXT) { feature.map(Into::into) } else { Some(EXT.into()) }
}

fn are_enabled(Request { extensions, features }: &Request) -> bool {
    extensions.contains(&EXT) || features.contains(&DIVISOR) || features.contains(&ZERO)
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
    asks_for_zero: bool,
    indirect_first_instance: bool,
    /// `VK_EXT_multi_draw`, whose draws count up `DrawIndex`.
    multi_draw: bool,
}

impl Divisors {
    pub fn new(driver: &Driver, is_forced: bool) -> Option<Self> {
        let above_one = !is_forced && driver.has(DIVISOR);
        let first_instance =
            driver.has(EXT) || driver.property(Property::supportsNonZeroFirstInstance) != 0;
        (is_forced || lack(driver).is_some()).then(|| Self {
            above_one,
            zero: above_one && first_instance && driver.has(ZERO),
            first_instance,
            khr: driver.has(KHR),
            asks_for_zero: false,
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
            shown.properties.insert(Property::maxVertexAttribDivisor, u32::MAX.into());
            shown.properties.insert(Property::supportsNonZeroFirstInstance, 1);
        }
    }

    pub fn services(self) -> Services {
        if self.zero { Services::DESCRIPTORS | Services::BUFFERS } else { Services::JOBS }
    }

    pub fn services_for(self, request: &Request) -> Services {
        match self.for_device(request) {
            Some(it) if it.may_pull() => self.services(),
            Some(_) => Services::DESCRIPTORS | Services::BUFFERS,
            None => Services::PIPELINES,
        }
    }

    fn for_device(self, request: &Request) -> Option<Self> {
        let Request { extensions, features } = request;
        are_enabled(request).then(|| Self {
            // Only the older extension promises a first instance where the driver denies it.
            first_instance: self.first_instance || !extensions.contains(&EXT),
            asks_for_zero: features.contains(&ZERO),
            indirect_first_instance: features.contains(&INDIRECT_FIRST_INSTANCE),
            multi_draw: features.contains(&Feature::multiDraw),
            ..self
        })
    }

    /// Whether an indirect draw of the device may need a variant.
    pub fn may_pull(self) -> bool {
        let first_matters = (self.asks_for_zero && !self.zero) || !self.first_instance;
        !self.above_one || (self.indirect_first_instance && first_matters)
    }

    pub fn enable(self, request: &mut Request, rules: &mut Rules) -> Option<Self> {
        let enabled = self.for_device(request)?;
        if enabled.may_pull() {
            pulling::enable(rules);
        }
        let Request { extensions, features } = request;
        if self.above_one {
            features.insert(DIVISOR);
            extensions.extend(self.khr.then_some(KHR));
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

    /// Whether a binding has a divisor that the driver cannot apply in every draw.
    pub fn are_in(self, state: &State) -> bool {
        state
            .vertex_bindings
            .iter()
            .any(|it| self.holds(it) || (!self.first_instance && divides(it)))
    }

    pub fn driver_refuses(self, state: &State) -> bool {
        (state.names_divisors && !self.above_one)
            || state.vertex_bindings.iter().any(|binding| self.holds(binding))
    }

    /// Gives the driver a stride of 0 and no divisor for each binding that `is_held`.
    fn hold(self, pipeline: &mut Editor, is_held: impl Fn(&VertexBinding) -> bool) {
        if self.driver_refuses(pipeline.state())
            || pipeline.state().vertex_bindings.iter().any(&is_held)
        {
            for binding in pipeline.state_mut().vertex_bindings.iter_mut().filter(|it| is_held(it))
            {
                (binding.stride, binding.divisor) = (0, Some(1));
            }
        }
    }

    /// `is_for_indirect` asks for the variant that pulls.
    pub fn edit(
        self,
        pipeline: &mut Editor,
        is_for_indirect: bool,
    ) -> Result<Option<Box<dyn DrawRules>>, Failure> {
        let state = pipeline.state();
        let from_zero = !self.first_instance
            && state.vertex_bindings.iter().any(|it| divides(it) && !self.holds(it));
        let is_ours = |it: &VertexBinding| self.holds(it) || (from_zero && divides(it));
        let moved = state.vertex_bindings.iter().filter_map(|it| {
            let stride = attributes::fixed_stride(state, it);
            let extent = attributes::of_binding(state, it.binding).map(attributes::end).max()?;
            let is_moved =
                (self.holds(it) || (from_zero && it.divisor.is_some())) && stride != Some(0);
            let held = it.divisor.filter(|_| self.holds(it));
            is_moved.then_some((
                Moved { binding: it.binding, stride, held, extent: extent as u32 },
                is_ours(it),
            ))
        });
        let pulled: Vec<_> = moved.clone().filter(|it| it.1).map(|it| it.0.binding).collect();
        let moved: Vec<_> = moved.map(|it| it.0).collect();
        if moved.is_empty() && !from_zero {
            self.hold(pipeline, is_ours);
            return Ok(None);
        }
        let has_room = pulled.len() as u32 <= pipeline.room_for_vertex_storage()?;
        if is_for_indirect || (self.may_pull() && has_room && pulling::is_decided_now(pipeline)) {
            pulling::edit(pipeline, &pulled)?;
            self.hold(pipeline, is_ours);
            return Ok(Some(Box::new(Pulled(pulled))));
        }
        self.hold(pipeline, |it| self.holds(it));
        let (uses, splits) = (pieces::vertex_uses(pipeline)?, moved.iter().any(Moved::splits));
        if (uses.base_instance && (splits || from_zero))
            || (uses.instance_index && from_zero)
            || (uses.draw_index && self.multi_draw)
        {
            pieces::correct_built_ins(pipeline)?;
        }
        let (indirect_first_instance, pulled) = (self.indirect_first_instance, Pulled(pulled));
        Ok(Some(Box::new(Runs { moved, from_zero, indirect_first_instance, pulled, has_room })))
    }
}
