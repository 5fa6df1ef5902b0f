//! Draws that need the layer: the right variant, the attachments bound, and the order kept.

use std::ptr::NonNull;
use std::sync::atomic::Ordering::Relaxed;

use vkmend::cut::Piece;

use super::Recording;
use super::cut::{self, Draw, Method, Plan, Situation};
use super::passes::Kind;
use super::vertices::IndexBuffer;
use crate::fetch::Fetch;
use crate::fetch::descriptors::Contents;
use crate::fetch::pass::{Place, allows_reads};
use crate::fetch::pipeline::state::flipped;
use crate::fetch::pipeline::{Key, Pieces, Pipeline, Program, Variant};
use crate::frame::{REFUSED, VkResult};
use crate::vk::{
    self, DynamicState as State, Handle, ImageAspectFlags as Aspects,
    PipelineBindPoint as BindPoint,
};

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

/// All that the contents of one of the layer's sets depend on, within a subpass.
#[derive(PartialEq, Eq, Hash)]
pub struct SetKey {
    layout: vk::DescriptorSetLayout,
    places: u64,
    host: Option<vk::DescriptorSet>,
    piece: Option<Piece>,
}

const INDIRECT: &str = "the arguments of an indirect draw are not known while recording";

/// The action of every drawing command.
#[inline(always)]
pub fn draw(recording: &mut Recording, fetch: &Fetch, pass_on: impl Fn(), call: impl Fn() -> Call) {
    if recording.pipeline.is_none() && recording.hazards.is_clear() && recording.bindings.is_clear()
    {
        return pass_on();
    }
    recording.draw_with_care(fetch, &pass_on, &call);
}

/// One draw call that fetches.
#[derive(Clone, Copy)]
struct Job<'a> {
    fetch: &'a Fetch,
    pipeline: &'a Pipeline,
    program: &'a Program,
    /// The variant for the whole draw.
    variant: &'a Variant,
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
        }
    }

    pub(super) fn bind_shaders(
        &mut self,
        fetch: &Fetch,
        stages: &[vk::ShaderStageFlags],
        shaders: &[vk::ShaderEXT],
    ) {
        if stages.iter().all(|&stage| stage == vk::ShaderStageFlags::COMPUTE) {
            return;
        }
        self.pipeline = None;
        if fetch.setup.added_geometry_stage {
            let (stage, none) = (vk::ShaderStageFlags::GEOMETRY, vk::ShaderEXT::null());
            // SAFETY: a stage that is enabled must be bound, if only to nothing
            // (VUID-vkCmdDraw-None-08687).
            unsafe { (fetch.commands.bind_shaders)(self.handle, 1, &stage, &none) };
        }
        let converted = self.pass.as_ref().is_some_and(|pass| pass.kind == Kind::Converted);
        if converted && shaders.iter().any(|shader| !shader.is_null()) {
            self.check(Err(fetch.context.refuse(
                "a shader object cannot draw in a pass that was begun for fetch, on a driver without local read",
            )));
        }
    }

    /// Generated commands may bind pipelines and buffers that the layer never sees.
    pub(super) fn execute_generated(&mut self, fetch: &Fetch, pass_on: impl Fn()) {
        self.capture.obstacle = Some("device-generated commands");
        match self.pass {
            Some(_) => draw(self, fetch, pass_on, || Call::Opaque),
            None => pass_on(),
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
        // SAFETY: valid usage keeps the bound pipeline alive.
        let pipeline = self.pipeline.map(|pipeline| unsafe { pipeline.as_ref() });
        let Some((pipeline, pass)) = pipeline.zip(self.pass.as_ref()) else {
            self.draw_plainly(fetch, pass_on);
            return Ok(());
        };
        // A buffer that has failed will not be submitted: do not log the same for each draw.
        if self.result != vk::Result::SUCCESS {
            return Ok(());
        }
        if pipeline.program.is_some() {
            if pass.kind == Kind::Unserved {
                return Err(fetch.context.refuse(format_args!(
                    "{pipeline} cannot fetch in this pass: the driver has no local read, and a render pass object \
                     cannot stand in for one that begins in a secondary command buffer, or beside shader \
                     objects, mixed sample counts or extension attachments"
                )));
            }
            if pass.views.is_none() {
                self.secondaries.needs_replay = true;
                return Ok(());
            }
        }
        let converted = pass.kind == Kind::Converted;
        let formats = pass.formats.clone().filter(|_| converted || pipeline.program.is_some());
        let variant = pipeline.variant(fetch, &Key { formats, converted, ..Key::default() })?;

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

    /// Switches dynamically enabled tests of an aspect that the application did not attach.
    fn silence(&self, fetch: &Fetch, pipeline: &Pipeline, variant: &Variant, on: vk::Bool32) {
        for (aspect, state, enabled, set) in [
            (
                Aspects::DEPTH,
                State::DEPTH_TEST_ENABLE,
                self.dynamic.depth_test,
                fetch.states.depth_test,
            ),
            (
                Aspects::STENCIL,
                State::STENCIL_TEST_ENABLE,
                self.dynamic.stencil_test,
                fetch.states.stencil_test,
            ),
        ] {
            if variant.silenced.contains(aspect)
                && enabled
                && pipeline.recipe.dynamic.contains(&state)
            {
                // SAFETY: the state is dynamic, and the application has set it.
                unsafe { set(self.handle, on) };
            }
        }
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
        let mut unordered =
            variant.reads.iter().filter(|read| read.coherent && !read.driver_orders).peekable();
        if unordered.peek().is_some() {
            let state = program.state.with(&pipeline.recipe.dynamic, &self.dynamic);
            if unordered.any(|read| state.writes(read.place, read.overwritable))
                && self.draw_apart(job, call())?
            {
                return Ok(());
            }
        }
        self.prepare(job, variant, None)?;
        pass_on();
        Ok(())
    }

    /// Draws a call whose primitives may read what earlier ones wrote. False if it is left whole.
    fn draw_apart(&mut self, job: Job, call: Call) -> VkResult<bool> {
        let situation = self.situation(job);
        let draws = match &call {
            Call::Direct(draw) => std::slice::from_ref(draw),
            Call::Multi(draws) => draws,
            Call::Indirect { count: 0, .. } => return Ok(false),
            Call::Indirect { .. } | Call::Opaque => &[],
        };
        let direct = matches!(call, Call::Direct(_) | Call::Multi(_));
        let why = match situation
            .and_then(|situation| if direct { cut::plan(&situation, draws) } else { Err(INDIRECT) })
        {
            Ok(None) => return Ok(false),
            Ok(Some(plan)) => return self.draw_cut(job, plan, draws).map(|()| true),
            Err(why) => why,
        };
        if !job.pipeline.reported.swap(true, Relaxed) {
            let pipeline = job.pipeline;
            log!(
                job.fetch.context.log,
                Error,
                "{pipeline} fetches what it writes, but overlapping primitives within one of its draws are not ordered: {why}"
            );
        }
        // The draws of one call can still be kept apart, unless a shader may count them.
        let Ok(Situation { uses, can_tell, .. }) = situation else { return Ok(false) };
        let count =
            if let Call::Indirect { count, .. } = call { count } else { draws.len() as u32 };
        if count < 2 || (uses.draw_index && !can_tell) {
            return Ok(false);
        }
        let pieces = if uses.draw_index { Pieces::Offsets } else { Pieces::Nothing };
        let variant =
            job.pipeline.variant(job.fetch, &Key { pieces, ..job.variant.key.clone() })?;
        let commands = &job.fetch.commands;
        for index in 0..count {
            self.prepare(
                job,
                variant,
                Some(Piece { only_primitive: -1, draw_index: index as i32, ..Piece::default() }),
            )?;
            // SAFETY: it is one draw of the application's call.
            unsafe {
                match call {
                    Call::Indirect { indexed, buffer, offset, stride, .. } => {
                        let draw = if indexed {
                            commands.draw_indexed_indirect
                        } else {
                            commands.draw_indirect
                        };
                        draw(
                            self.handle,
                            buffer,
                            offset + u64::from(index) * u64::from(stride),
                            1,
                            stride,
                        );
                    }
                    _ => draws[index as usize].record(commands, self.handle),
                }
            }
        }
        Ok(true)
    }

    fn situation(
        &self,
        Job { fetch, pipeline, program, variant }: Job,
    ) -> Result<Situation, &'static str> {
        let (recipe, uses) = (&pipeline.recipe, program.uses?);
        // No pipeline may be bound during transform feedback.
        let other_variants = recipe.unknown.is_none() && !uses.transform_feedback;
        Ok(Situation {
            state: program.state.with(&recipe.dynamic, &self.dynamic),
            uses,
            divisors: self
                .vertices
                .instanced(program, &recipe.dynamic)
                .iter()
                .any(|binding| binding.divisor != 1),
            can_flip: other_variants || recipe.dynamic.contains(&State::FRONT_FACE),
            can_tell: other_variants
                && variant.extended.as_ref().is_some_and(|extended| extended.own.room.piece),
            // Early tests would let the discarded primitives write depth and count in queries.
            can_select: fetch.setup.primitive_id && !program.usage.early_fragment_tests,
        })
    }

    fn draw_cut(&mut self, job: Job, plan: Plan, draws: &[Draw]) -> VkResult<()> {
        let Job { fetch, pipeline, program, .. } = job;
        let dynamic = &pipeline.recipe.dynamic;
        let flips = plan.method == Method::Windows { flip: true };
        let flips_dynamically = flips && dynamic.contains(&State::FRONT_FACE);
        let variant = |flipped| {
            pipeline
                .variant(fetch, &Key { flipped, pieces: plan.pieces, ..job.variant.key.clone() })
        };
        let variants = [variant(false)?, variant(flips && !flips_dynamically)?];
        let (handle, face) = (self.handle, self.dynamic.front_face);
        // SAFETY: it is called only where the state is dynamic.
        let set_face = |flip| unsafe {
            (fetch.states.front_face)(handle, if flip { flipped(face) } else { face })
        };

        self.draws_cut += 1;
        for (draw_index, &draw) in (0..).zip(draws) {
            if plan.method == Method::FanIndices && draw.count >= 3 {
                let stored = self.scratch.store(fetch, &plan.fan_indices(&draw))?;
                IndexBuffer {
                    buffer: stored.buffer,
                    offset: stored.offset,
                    size: None,
                    kind: vk::IndexType::UINT32,
                }
                .record(fetch, handle);
            }
            for instance in 0..draw.instances {
                let mut cuts = plan.cuts(draw, draw_index, instance).peekable();
                if cuts.peek().is_none() {
                    break;
                }
                if plan.moves_buffers {
                    self.vertices.advance(fetch, handle, program, dynamic, instance);
                }
                for cut in cuts {
                    self.prepare(job, variants[usize::from(cut.flipped)], Some(cut.piece))?;
                    if flips_dynamically {
                        set_face(cut.flipped);
                    }
                    // SAFETY: it draws a part of what the application did.
                    unsafe { cut.draw.record(&fetch.commands, handle) };
                }
            }
        }

        if flips_dynamically {
            set_face(false);
        }
        if plan.moves_buffers {
            self.vertices.advance(fetch, handle, program, dynamic, 0);
        }
        if let Some(indices) = self.vertices.indices.filter(|_| plan.method == Method::FanIndices) {
            indices.record(fetch, handle);
        }
        Ok(())
    }

    /// All that comes before one fetching draw reaches the driver.
    fn prepare(&mut self, job: Job, variant: &Variant, piece: Option<Piece>) -> VkResult<()> {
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
            host: self.bindings.host(fetch, layout, extended),
            piece: piece.filter(|_| variant.key.pieces != Pieces::Nothing),
        };
        let set = match self.sets.get(&key) {
            Some(&set) => set,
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
                "its layout allows reading only the other aspect; use GENERAL or a plain attachment layout",
            ));
        }
        Ok(vk::DescriptorImageInfo::default()
            .image_view(view.reader(fetch, place.aspect())?)
            .image_layout(layout))
    }
}
