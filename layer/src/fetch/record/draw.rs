//! Draws that need the layer: the right variant, the attachments bound, and the order kept.

use std::ptr::NonNull;

use vkmend::cut::Piece;

use super::Recording;
use super::cut::Draw;
use super::listing::ComputeShader;
use super::passes::{Kind, Pass};
use crate::fetch::Fetch;
use crate::fetch::descriptors::Contents;
use crate::fetch::pass::{Place, allows_reads};
use crate::fetch::pipeline::{Key, Pieces, Pipeline, Program, Variant};
use crate::frame::{REFUSED, VkResult};
use crate::vk::{self, Handle, ImageAspectFlags as Aspects, PipelineBindPoint as BindPoint};

/// What the application asked to draw.
pub enum Call {
    Direct(Draw),
    Multi(Vec<Draw>),
    Indirect {
        indexed: bool,
        buffer: vk::Buffer,
        offset: vk::DeviceSize,
        count: u32,
        stride: u32,
    },
    /// Not even the number of its draws is known.
    Opaque,
}

impl Call {
    pub fn direct(&self) -> Option<&[Draw]> {
        match self {
            Self::Direct(draw) => Some(std::slice::from_ref(draw)),
            Self::Multi(draws) => Some(draws),
            _ => None,
        }
    }
}

/// All that the contents of one of the layer's sets depend on, within a subpass.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct SetKey {
    layout: vk::DescriptorSetLayout,
    places: u64,
    host: Option<vk::DescriptorSet>,
    piece: Option<Piece>,
}

/// The action of every drawing command.
#[inline(always)]
pub fn draw(recording: &mut Recording, fetch: &Fetch, pass_on: impl Fn(), call: impl Fn() -> Call) {
    if needs_nothing(recording) {
        return pass_on();
    }
    recording.draw_with_care(fetch, &pass_on, &call);
}

#[inline(always)]
pub fn needs_nothing(recording: &Recording) -> bool {
    recording.pipeline.is_none()
        && recording.hazards.is_clear()
        && recording.bindings.is_clear()
        && recording.result == vk::Result::SUCCESS
}

/// The action of commands that the device generates, which may draw or dispatch.
pub fn generated(recording: &mut Recording, fetch: &Fetch, pass_on: impl Fn(), (): ()) {
    recording.capture.obstacle = Some("device-generated commands");
    match recording.pass {
        Some(_) => draw(recording, fetch, pass_on, || Call::Opaque),
        None => pass_on(),
    }
}

/// One draw call that fetches.
#[derive(Clone, Copy)]
pub struct Job<'a> {
    pub fetch: &'a Fetch,
    pub pipeline: &'a Pipeline,
    pub program: &'a Program,
    /// The variant for the whole draw.
    pub variant: &'a Variant,
}

fn variant_for<'a>(fetch: &Fetch, pipeline: &'a Pipeline, pass: &Pass) -> VkResult<&'a Variant> {
    let converted = pass.kind == Kind::Converted;
    let formats = pass.formats.as_ref().filter(|_| converted || pipeline.program.is_some());
    // Most draws use the first, and need no key of their own to find it.
    let first = pipeline.first_variant();
    if first.key.converted == converted && first.key.formats.as_ref() == formats {
        return Ok(first);
    }
    pipeline.variant(fetch, &Key { formats: formats.cloned(), converted, ..Key::default() })
}

impl Recording {
    #[inline(always)]
    pub(super) fn bind_pipeline(
        &mut self,
        fetch: &Fetch,
        point: BindPoint,
        pipeline: vk::Pipeline,
    ) {
        if point == BindPoint::GRAPHICS {
            (self.pipeline, self.bound) =
                (fetch.pipelines.get(pipeline).map(NonNull::from), pipeline);
        } else if point == BindPoint::COMPUTE {
            self.compute_shader = ComputeShader::Pipeline(pipeline);
        }
    }

    /// [`Self::bind_pipeline`] for graphics, unless that would have to wait.
    #[inline(always)]
    pub(super) fn try_bind_pipeline(&mut self, fetch: &Fetch, pipeline: vk::Pipeline) -> bool {
        let Some(built) = fetch.pipelines.try_get(pipeline) else { return false };
        (self.pipeline, self.bound) = (built.map(NonNull::from), pipeline);
        true
    }

    pub(super) fn bind_shaders(
        &mut self,
        fetch: &Fetch,
        stages: &[vk::ShaderStageFlags],
        shaders: &[vk::ShaderEXT],
    ) {
        if let Some(index) = stages.iter().position(|&stage| stage == vk::ShaderStageFlags::COMPUTE)
        {
            self.compute_shader =
                ComputeShader::Object(shaders.get(index).copied().unwrap_or_default());
        }
        if stages.iter().all(|&stage| stage == vk::ShaderStageFlags::COMPUTE) {
            return;
        }
        self.pipeline = None;
        if fetch.setup.added_geometry_stage && !self.is_deferring() {
            let (stage, none) = (vk::ShaderStageFlags::GEOMETRY, vk::ShaderEXT::null());
            // SAFETY: a stage that is enabled must be bound, if only to nothing
            // (VUID-vkCmdDraw-None-08687).
            unsafe { (fetch.commands.bind_shaders)(self.handle, 1, &stage, &none) };
        }
        let converted = self.pass.as_ref().is_some_and(|pass| pass.kind == Kind::Converted);
        if converted && shaders.iter().any(|shader| !shader.is_null()) {
            self.check(Err(fetch.context.refuse(
                "a shader object cannot draw in a pass that was begun for fetch, on a driver \
                 without local read",
            )));
        }
    }

    pub(super) fn bound_pipeline<'a>(&self) -> Option<&'a Pipeline> {
        // SAFETY: valid usage keeps the bound pipeline alive.
        self.pipeline.map(|pipeline| unsafe { pipeline.as_ref() })
    }

    /// No pipeline may be bound once transform feedback has begun, so the draw would be too late.
    pub(super) fn bind_variant_now(&mut self, fetch: &Fetch) {
        let Some((pipeline, pass)) = self.bound_pipeline().zip(self.pass.as_ref()) else { return };
        if pass.kind != Kind::Unserved || pipeline.program.is_none() {
            let result =
                variant_for(fetch, pipeline, pass).map(|variant| self.bind_variant(fetch, variant));
            self.check(result);
        }
    }

    #[inline(never)]
    fn draw_with_care(&mut self, fetch: &Fetch, pass_on: &dyn Fn(), call: &dyn Fn() -> Call) {
        let result = self.try_draw(fetch, pass_on, call);
        self.check(result);
    }

    fn try_draw(
        &mut self,
        fetch: &Fetch,
        pass_on: &dyn Fn(),
        call: &dyn Fn() -> Call,
    ) -> VkResult<()> {
        // A buffer that has failed will not be submitted, and the driver may lack what a draw
        // needs.
        if self.result != vk::Result::SUCCESS {
            return Ok(());
        }
        let wants_lists = self.capture.is_active() && self.want_lists(fetch, call);
        if self.is_deferring() {
            return Ok(());
        }
        if wants_lists {
            self.secondaries.needs_replay = true;
            return Ok(());
        }
        let Some((pipeline, pass)) = self.bound_pipeline().zip(self.pass.as_ref()) else {
            self.draw_plainly(fetch, pass_on);
            return Ok(());
        };
        if pipeline.program.is_some() {
            if pass.kind == Kind::Unserved {
                return Err(fetch.context.refuse(format_args!(
                    "{pipeline} cannot fetch in this pass: the driver has no local read, and a \
                     render pass object cannot stand in for one that begins in a secondary command \
                     buffer, or beside shader objects, mixed sample counts or extension attachments"
                )));
            }
            if pass.views.is_none() {
                self.secondaries.needs_replay = true;
                return Ok(());
            }
            self.secondaries.fetched = true;
        }
        let variant = variant_for(fetch, pipeline, pass)?;

        self.silence(fetch, pipeline, variant, vk::FALSE);
        let result = match pipeline.program.as_ref().filter(|_| !variant.reads.is_empty()) {
            Some(program) => {
                self.draw_fetching(Job { fetch, pipeline, program, variant }, pass_on, call)
            }
            None => {
                self.bind_variant(fetch, variant);
                self.draw_plainly(fetch, pass_on);
                Ok(())
            }
        };
        self.silence(fetch, pipeline, variant, vk::TRUE);
        result
    }

    fn draw_plainly(&mut self, fetch: &Fetch, pass_on: &dyn Fn()) {
        self.finish_reads(fetch);
        self.bindings.restore(fetch, self.handle);
        pass_on();
    }

    fn bind_variant(&mut self, fetch: &Fetch, variant: &Variant) {
        if std::mem::replace(&mut self.bound, variant.handle) != variant.handle {
            // SAFETY: it has the dynamic state of the pipeline that the application bound.
            unsafe {
                (fetch.commands.bind_pipeline)(self.handle, BindPoint::GRAPHICS, variant.handle)
            };
        }
    }

    fn draw_fetching(
        &mut self,
        job: Job,
        pass_on: &dyn Fn(),
        call: &dyn Fn() -> Call,
    ) -> VkResult<()> {
        let Job { pipeline, program, variant, .. } = job;
        if variant.reads.iter().any(|read| !read.driver_orders) {
            let state = program.state.with(&pipeline.recipe.dynamic, &self.dynamic);
            if variant.reads.iter().any(|read| read.races(&state))
                && self.draw_apart(job, call())?
            {
                return Ok(());
            }
        }
        self.prepare(job, variant, None)?;
        pass_on();
        Ok(())
    }

    /// All that comes before one fetching draw reaches the driver.
    pub(super) fn prepare(
        &mut self,
        job: Job,
        variant: &Variant,
        piece: Option<Piece>,
    ) -> VkResult<()> {
        let fetch = job.fetch;
        let (extended, layout) = variant
            .extended
            .as_deref()
            .zip(job.pipeline.recipe.layout.as_deref())
            .ok_or(REFUSED)?;
        let bit = |place| match place {
            Place::Depth => 1,
            Place::Stencil => 2,
            Place::Color(index) => 4 << index,
        };
        let key = SetKey {
            layout: extended.own.object.handle,
            places: variant.reads.iter().map(|read| bit(read.place)).sum(),
            host: self.bindings.host(layout, extended),
            piece: piece.filter(|_| variant.key.pieces != Pieces::Nothing),
        };
        let last = self.last_set.filter(|last| last.0 == key).map(|last| last.1);
        let set = match last.or_else(|| self.sets.get(&key).copied()) {
            Some(set) => set,
            None => {
                let inputs = variant
                    .reads
                    .iter()
                    .map(|read| self.input(job, read.place))
                    .collect::<VkResult<Vec<_>>>()?;
                let piece =
                    key.piece.map(|piece| self.scratch.store(fetch, &[piece])).transpose()?;
                let set = self.pools.make_set(
                    fetch,
                    &extended.own,
                    &Contents { inputs: &inputs, piece, host: key.host },
                )?;
                *self.sets.entry(key).or_insert(set)
            }
        };
        self.last_set = Some((key, set));
        self.bind_variant(fetch, variant);
        self.bindings.bind_own(fetch, self.handle, layout, extended, set);
        let unordered = variant.reads.iter().filter(|read| !read.driver_orders);
        self.order(fetch, unordered.fold(Aspects::empty(), |all, read| all | read.place.aspect()));
        Ok(())
    }

    fn input(
        &self,
        Job { fetch, pipeline, .. }: Job,
        place: Place,
    ) -> VkResult<vk::DescriptorImageInfo> {
        let refuse =
            |why| fetch.context.refuse(format_args!("{pipeline} cannot fetch from {place}: {why}"));
        let found = self.pass.as_ref().and_then(|pass| {
            let target = pass.subpass.target(place)?;
            Some((target.layout, fetch.views.get(*pass.views.as_ref()?.get(target.slot)?)?))
        });
        let (layout, view) = found.ok_or_else(|| refuse("the pass has no such attachment"))?;
        if let Some(why) = view.unreadable() {
            return Err(refuse(why));
        }
        if !allows_reads(layout, place.aspect()) {
            return Err(refuse(
                "its layout allows reading only the other aspect; use GENERAL or a plain \
                 attachment layout",
            ));
        }
        Ok(vk::DescriptorImageInfo::default()
            .image_view(view.reader(fetch, place.aspect())?)
            .image_layout(layout))
    }
}
