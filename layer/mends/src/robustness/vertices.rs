//! Vertices past the end of their buffers, and those just before it.
//!
//! Many drivers read zeros there unasked, which [trials](super::trials) tell. On any other, the vertex
//! shader zeroes what lies past the end. But under plain `robustBufferAccess` a driver may also lose
//! attributes that lie before it: it may round the bound size down to the stride, and drop every
//! attribute of a binding if one is out of range. If it does, such a binding is bound to the end of its
//! buffer, and if that is still too little, a variant reads it in the shader.

use smallvec::SmallVec;
use vkmend::Options;
use vkmend::vertex_bounds::{self as pass, Attribute};
use vkmend_runtime::draw::{Call, Change, Draw, VertexBuffer};
use vkmend_runtime::vk::{DeviceSize, ShaderStageFlags as Stages};
use vkmend_runtime::{Editor, Failure, FormatFacts, Recorder};

use super::Key;
use super::trials::Exactness;
use crate::attributes::{self, Bound, pulling};
use crate::{inexact, raster};

pub const DRAWS_PULLED: &str = "draws whose shader reads a last vertex";

/// The vertices that a driver may lose and an application may read.
#[derive(Clone, Copy, PartialEq, Eq)]
enum AtRisk {
    None,
    /// Those whose attributes are all bound.
    Whole,
    /// Also those of which only some are, as `robustBufferAccess2` allows.
    PartlyBound,
}

pub struct Bounds {
    /// Their attributes are in the order of the per-draw data.
    bindings: Vec<Binding>,
    /// Those that this variant's shader reads itself.
    pulled: Vec<u32>,
    /// How many more a variant could.
    room: u32,
}

struct Binding {
    number: u32,
    /// `None` if it is dynamic.
    stride: Option<DeviceSize>,
    divisor: Option<u32>,
    /// Where in an element each attribute ends, and the last of them.
    ends: Vec<DeviceSize>,
    last_end: DeviceSize,
    /// An element may be read if this many of its bytes are bound; `None` if the driver loses none.
    needed: Option<DeviceSize>,
}

impl Bounds {
    /// Has the vertex shader check its attributes unless the driver does, and pull the bindings in
    /// `key`. `None` if no draw needs anything. `checks_ranges` says that `robustBufferAccess2` is on.
    pub fn new(
        pipeline: &mut Editor,
        key: &Key,
        driver: Exactness,
        checks_ranges: bool,
    ) -> Result<Option<Self>, Failure> {
        let at_risk = match (driver, checks_ranges) {
            (Exactness::LosesLast, false) => AtRisk::Whole,
            (Exactness::LosesLast, true) => AtRisk::PartlyBound,
            _ => AtRisk::None,
        };
        // No trial has a divisor.
        let divides = pipeline.state().vertex_bindings.iter().any(attributes::divides);
        let is_exact = match driver {
            Exactness::WholeBuffers => !pipeline.state().sized_vertex_buffers,
            other => other == Exactness::Exact,
        };
        if is_exact && !divides {
            return Ok(None);
        }
        let (state, mut attribute, mut bindings) = (pipeline.state(), Vec::new(), Vec::new());
        for it in &state.vertex_bindings {
            let own = attributes::of_binding(state, it.binding);
            let ends: Vec<_> = own.clone().map(attributes::end).collect();
            let Some((&first_end, &last_end)) = ends.iter().min().zip(ends.iter().max()) else {
                continue;
            };
            attribute.extend(own.map(|own| Attribute {
                location: own.location,
                divisor: it.divisor,
                opaque: !FormatFacts::of(own.format).has_alpha(),
            }));
            bindings.push(Binding {
                number: it.binding,
                stride: attributes::fixed_stride(state, it),
                divisor: it.divisor,
                ends,
                last_end,
                needed: match at_risk {
                    AtRisk::None => None,
                    AtRisk::Whole => Some(last_end),
                    AtRisk::PartlyBound => Some(first_end),
                },
            });
        }
        let Some(entry) = raster::entry(pipeline, Stages::VERTEX).filter(|_| !bindings.is_empty())
        else {
            return Ok(None);
        };
        let data = pipeline.draw_data(Stages::VERTEX, attribute.len() as u32 * 4)?;
        let mut room = pipeline.room_for_vertex_storage()?;
        let mut pulled = key.pulled.clone();
        if at_risk != AtRisk::None && pulling::is_decided_now(pipeline) {
            let losing = bindings.iter().filter(|it| it.may_lose());
            pulled = losing.map(|it| it.number).take(std::mem::take(&mut room) as usize).collect();
        }
        pulling::edit(pipeline, &pulled)?;
        let constant = attributes::constants(pipeline);
        let vertex_bounds =
            Some(pass::Options { entry, data, attribute, dynamic: false, constant });
        pipeline.rewrite(Stages::VERTEX, &Options { vertex_bounds, ..Options::default() })?;
        Ok(Some(Self { bindings, pulled, room }))
    }
}

impl Binding {
    /// Whether some size of its buffer would let the driver lose an attribute that is bound.
    fn may_lose(&self) -> bool {
        self.needed < Some(self.last_end)
            || self.stride.is_none_or(|it| it != 0 && !self.last_end.is_multiple_of(it))
    }

    /// How many elements every driver reads whole.
    fn certain(&self, bound: Bound) -> u32 {
        let bytes = bound.bytes - bound.bytes.checked_rem(bound.stride).unwrap_or(0);
        Bound { bytes, ..bound }.elements(self.last_end)
    }

    /// Binds more of its buffer if that helps. True if `call` may still lose an attribute.
    fn loses(&self, recorder: &mut dyn Recorder, call: &Call, bound: Bound) -> bool {
        let Some(wanted) = self.needed.map(|it| bound.elements(it)) else { return false };
        if self.certain(bound) >= wanted || !self.may_reach(recorder, call, self.certain(bound)) {
            return false;
        }
        let buffer = VertexBuffer { size: None, ..bound.buffer };
        let bytes = recorder.bytes_bound(buffer.buffer, buffer.offset, None);
        let certain = self.certain(Bound { bytes, ..bound });
        let loses = certain < wanted && self.may_reach(recorder, call, certain);
        if !loses {
            recorder.change(Change::VertexBuffer(self.number, buffer));
        }
        loses
    }

    /// Whether `call` may read that element or a later one.
    fn may_reach(&self, recorder: &dyn Recorder, call: &Call, element: u32) -> bool {
        let last = |draw: &Draw| match (self.divisor, draw.vertex_offset) {
            (Some(divisor), _) => {
                let steps = draw.instances.saturating_sub(1).checked_div(divisor).unwrap_or(0);
                i64::from(draw.first_instance) + i64::from(steps)
            }
            (None, None) => i64::from(draw.first) + i64::from(draw.count) - 1,
            (None, Some(offset)) => {
                let bits = recorder.indices().map_or(32, |it| it.width() * 8);
                i64::from(offset) + (1 << bits) - 1
            }
        };
        call.direct().is_none_or(|draws| draws.iter().any(|it| last(it) >= element.into()))
    }
}

impl Bounds {
    /// Chooses the variant of `key` and of what the vertices need, and gives it its data.
    pub fn prepare(
        &self,
        call: &Call,
        recorder: &mut dyn Recorder,
        mut key: Key,
    ) -> Result<(), Failure> {
        let (mut data, losing) = (SmallVec::<[u32; 16]>::new(), &mut key.pulled);
        for binding in &self.bindings {
            let bound = Bound::new(recorder, binding.number, binding.stride);
            data.extend(binding.ends.iter().map(|&end| bound.map_or(0, |it| it.elements(end))));
            let fetched = bound.filter(|_| !self.pulled.contains(&binding.number));
            if fetched.is_some_and(|it| binding.loses(recorder, call, it)) {
                losing.push(binding.number);
            }
        }
        if losing.len() > self.room as usize {
            recorder.warn_inexact(&inexact::VERTEX_STORAGE);
            losing.truncate(self.room as usize);
        }
        if !losing.is_empty() {
            recorder.count(DRAWS_PULLED);
        }
        key.choose(recorder)?;
        let pulled = if key.pulled.is_empty() { &self.pulled } else { &key.pulled };
        if !pulled.is_empty() {
            data.resize(data.len().next_multiple_of(4), 0);
            pulling::supply(recorder, pulled, &mut data)?;
        }
        recorder.set_data(&data);
        Ok(())
    }
}
