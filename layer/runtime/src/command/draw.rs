//! Draws that need the layer: the mends' rules in turn, then the variant, the layer's descriptors
//! and the barriers that the result takes.

use std::mem::{discriminant, replace};
use std::ptr::NonNull;

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::states::grown;
use super::{Commands, Recording};
use crate::meta::memory::BufferRange;
use crate::meta::private_layout::PrivateLayout;
use crate::meta::sets::{Contents, Descriptor};
use crate::objects::attachments::{Place, allows_reads};
use crate::pipeline::Failure;
use crate::pipeline::draw::{
    Attachment, ByteCount, Call, Change, Draw, FragmentSize, IndexBuffer, Indirect, Job, Recorder,
    TOO_MANY_SETS, VertexBuffer, Viewport,
};
use crate::pipeline::state::Resolved;
use crate::pipeline::variants::{Input, Ordering, Pipeline, Rules, Target, Variant, VariantKey};
use crate::vk::{
    self, DynamicState, Handle, ImageAspectFlags as Aspects, PipelineBindPoint as BindPoint,
};

type Words = SmallVec<[u32; 16]>;

/// What the last draw used, which spares most draws a new block of data and the hashing.
#[derive(Default)]
pub struct LastSet {
    data: Option<(Words, BufferRange)>,
    /// Where each place takes a set, equal data gets one place.
    places: FxHashMap<Words, BufferRange>,
    set: Option<(SetKey, vk::DescriptorSet)>,
}

/// All that the contents of the layer's set depend on, within a subpass: the variant, its host and
/// the buffer of its data.
type SetKey = (vk::Pipeline, Option<vk::DescriptorSet>, Option<BufferRange>);

impl LastSet {
    pub fn forget_set(&mut self) {
        self.set = None;
    }
}

impl Recording {
    #[inline(always)]
    pub(super) fn can_draw_directly(&self) -> bool {
        !self.bound.needs_layer
            && !self.hazards.in_readable_pass
            && self.bound.graphics.is_clear()
            && self.result == vk::Result::SUCCESS
    }

    #[inline(always)]
    pub(super) fn bind_pipeline(&mut self, commands: &Commands, handle: vk::Pipeline) {
        let kept = commands.pipelines.keeps_graphics().then_some(&commands.pipelines.graphics);
        // SAFETY: once any is kept, every graphics pipeline is in the map; and destroying `handle`
        // would make this command buffer invalid.
        let pipeline = kept.and_then(|all| unsafe { all.live(handle) });
        self.bound.needs_layer = pipeline.is_some_and(|pipeline| !pipeline.first.is_plain());
        (self.bound.pipeline, self.bound.variant) = (pipeline.map(NonNull::from), handle);
    }

    pub(super) fn bind_graphics_shaders(&mut self, commands: &Commands, shaders: &[vk::ShaderEXT]) {
        (self.bound.pipeline, self.bound.needs_layer) = (None, false);
        self.plan.needs_hooks |= commands.added_geometry_stage;
        if commands.added_geometry_stage && !self.is_deferring() {
            let (stage, none) = (vk::ShaderStageFlags::GEOMETRY, vk::ShaderEXT::null());
            // SAFETY: `stage` is enabled, so it must be bound, if only to nothing
            // (VUID-vkCmdDraw-None-08687).
            unsafe { (commands.next.draws.bind_shaders)(self.handle, 1, &stage, &none) };
        }
        if self.readable().is_some_and(|it| it.is_converted())
            && shaders.iter().any(|it| !it.is_null())
        {
            self.check(Err(commands.gpu.refuse(SHADER_OBJECTS)));
        }
    }

    fn pipeline<'a>(&self) -> Option<&'a Pipeline> {
        // SAFETY: destroying the bound `pipeline` would make this command buffer invalid.
        self.bound.pipeline.map(|pipeline| unsafe { pipeline.as_ref() })
    }

    pub(super) fn has_draw_rules(&self) -> bool {
        self.pipeline().is_some_and(|pipeline| !pipeline.first.rules.is_empty())
    }

    /// No pipeline may be bound once transform feedback has begun, so the draw would be too late.
    pub(super) fn bind_variant_now(&mut self, commands: &Commands) {
        let Some(pipeline) = self.pipeline() else { return };
        // An earlier pass may have left a variant bound.
        let is_stale = !self.is_deferring() && self.bound.variant != pipeline.first.handle;
        if self.readable().is_none() && !is_stale {
            return;
        }
        let result =
            Drawing::new(self, commands, pipeline, &|| {}, false).map(|it| it.variant.handle);
        let result = result.map(|variant| self.bind_variant(commands, variant));
        self.check(result.map_err(|failure| failure.report(&commands.gpu, pipeline)));
    }

    fn bind_variant(&mut self, commands: &Commands, variant: vk::Pipeline) {
        if replace(&mut self.bound.variant, variant) != variant {
            // The next pass may need the application's own again.
            self.bound.needs_layer = true;
            // SAFETY: `variant` has no dynamic state that the application's pipeline lacks.
            unsafe {
                (commands.next.draws.bind_pipeline)(self.handle, BindPoint::GRAPHICS, variant)
            };
        }
    }

    #[inline(never)]
    pub(super) fn draw_slow_path(&mut self, commands: &Commands, pass_on: &dyn Fn(), call: &Call) {
        self.plan.needs_hooks = true;
        // A buffer that has failed will not be submitted, and the driver may lack what a draw needs.
        if self.result != vk::Result::SUCCESS {
            return;
        }
        let Some(pipeline) = self.pipeline() else {
            if self.readable().is_some_and(|it| it.is_converted()) {
                self.check(Err(commands.gpu.refuse(SHADER_OBJECTS)));
            } else if !self.is_deferring() {
                self.order(commands, Aspects::empty());
                self.bound.graphics.restore(commands, self.handle, BindPoint::GRAPHICS);
                pass_on();
            }
            return;
        };
        let run = |it: &mut Self, planning| {
            Drawing::new(it, commands, pipeline, pass_on, planning)?.start(call)
        };
        let mut result = if self.capture.active { run(self, true) } else { Ok(()) };
        // A secondary whose plan is pending is recorded again.
        if result.is_ok()
            && !(self.capture.active && (self.is_deferring() || self.plan.is_pending()))
        {
            result = run(self, false);
        }
        self.check(
            result.map_err(|it| it.report(&commands.gpu, format_args!("a draw with {pipeline}"))),
        );
    }
}

const SHADER_OBJECTS: &str = "a shader object cannot draw in a pass that reads its attachments, on a driver without local read";

/// One command of the application's, on its way through the mends.
struct Drawing<'a> {
    recording: &'a mut Recording,
    commands: &'a Commands,
    pipeline: &'a Pipeline,
    pass_on: &'a dyn Fn(),
    planning: bool,
    key: VariantKey,
    variant: &'a Variant,
    /// Those of the mend whose turn it is.
    rules: Option<&'a Rules>,
    /// By mend.
    data: SmallVec<[(usize, Words); 2]>,
    /// What puts back each change that the mends so far have made.
    undo: SmallVec<[Change; 4]>,
    own_undo: usize,
}

impl<'a> Drawing<'a> {
    fn new(
        recording: &'a mut Recording,
        commands: &'a Commands,
        pipeline: &'a Pipeline,
        pass_on: &'a dyn Fn(),
        planning: bool,
    ) -> Result<Self, Failure> {
        let (key, variant, rules, data, undo, own_undo) =
            (VariantKey::default(), &pipeline.first, None, SmallVec::new(), SmallVec::new(), 0);
        let mut this = Self {
            recording,
            commands,
            pipeline,
            pass_on,
            planning,
            key,
            variant,
            rules,
            data,
            undo,
            own_undo,
        };
        this.find_variant()?;
        Ok(this)
    }

    fn find_variant(&mut self) -> Result<(), Failure> {
        let (pipelines, words) = (&self.commands.pipelines, || self.key.words.clone());
        let mut variant = self
            .pipeline
            .variant(pipelines, VariantKey { target: Target::AsGiven, words: words() })?;
        let reads = !variant.inputs.is_empty();
        match self.recording.pass.as_ref().map(|pass| &pass.readable) {
            _ if self.planning => self.recording.plan.reads_attachments |= reads,
            // Local read asks nothing of a pipeline that does not read.
            Some(Ok(pass)) if (reads || pass.object.is_some()) && variant.target != pass.target => {
                variant = self.pipeline.variant(
                    pipelines,
                    VariantKey { target: pass.target.clone(), words: words() },
                )?;
            }
            Some(Err(why)) if reads => {
                return Err(Failure::Refused(format!("its pass cannot be read: {why}")));
            }
            _ => {}
        }
        self.variant = variant;
        Ok(())
    }

    fn start(mut self, call: &Call) -> Result<(), Failure> {
        // A converted pass has both aspects of a format, where the application may have attached one.
        for (aspect, state, off) in [
            (
                Aspects::DEPTH,
                DynamicState::DEPTH_BOUNDS_TEST_ENABLE,
                Change::DepthBoundsTest(false),
            ),
            (Aspects::DEPTH, DynamicState::DEPTH_TEST_ENABLE, Change::DepthTest(false)),
            (Aspects::STENCIL, DynamicState::STENCIL_TEST_ENABLE, Change::StencilTest(false)),
        ] {
            if self.variant.unattached.contains(aspect) && self.variant.dynamic.contains(&state) {
                self.change(off);
            }
        }
        let result = self.draw(call);
        self.undo_own();
        result
    }

    fn undo_own(&mut self) {
        while self.undo.len() > self.own_undo {
            self.undo.pop().map(|change| self.apply(change));
        }
    }

    /// Returns what undoes it.
    fn apply(&mut self, change: Change) -> Change {
        let (next, handle, bound) =
            (&self.commands.next, self.recording.handle, &mut self.recording.bound);
        let tests = &mut bound.state.depth_stencil;
        let flip = |state: &mut vk::Bool32, on: bool| replace(state, on.into()) != 0;
        let old = match change {
            Change::Indices(indices) => Change::Indices(replace(&mut bound.indices, indices)),
            Change::VertexBuffer(at, buffer) => {
                Change::VertexBuffer(at, replace(bound.vertex_buffer(at), buffer))
            }
            Change::Viewport(at, Viewport(new)) => {
                let old = replace(&mut grown(&mut bound.state.viewports, at, 1)[0], new);
                Change::Viewport(at, Viewport(old))
            }
            Change::FirstScissor(new) => {
                Change::FirstScissor(replace(&mut grown(&mut bound.state.scissors, 0, 1)[0], new))
            }
            Change::FrontFace(face) => {
                Change::FrontFace(replace(&mut bound.state.rasterization.front_face, face))
            }
            Change::DepthBias(on) => {
                Change::DepthBias(flip(&mut bound.state.rasterization.depth_bias_enable, on))
            }
            Change::DepthTest(on) => Change::DepthTest(flip(&mut tests.depth_test_enable, on)),
            Change::DepthBoundsTest(on) => {
                Change::DepthBoundsTest(flip(&mut tests.depth_bounds_test_enable, on))
            }
            Change::ShadingRate(rate) => {
                Change::ShadingRate(replace(&mut bound.shading_rate, rate))
            }
            Change::StencilTest(on) => {
                Change::StencilTest(flip(&mut tests.stencil_test_enable, on))
            }
        };
        if self.planning || old == change {
            return old;
        }
        let pointer =
            |value: Option<&vk::DeviceSize>| value.map_or(std::ptr::null(), std::ptr::from_ref);
        // SAFETY: a buffer is the application's or the layer's, and state is changed only where it
        // is dynamic. The second version of a command is used only where the application had to.
        unsafe {
            match change {
                Change::Indices(None) => {}
                Change::Indices(Some(IndexBuffer { buffer, offset, size, kind })) => match size {
                    None => (next.draws.bind_index_buffer)(handle, buffer, offset, kind),
                    Some(size) => {
                        (next.draws.bind_index_buffer2)(handle, buffer, offset, size, kind)
                    }
                },
                Change::VertexBuffer(at, VertexBuffer { buffer, offset, size, stride }) => {
                    let dynamic =
                        self.variant.dynamic.contains(&DynamicState::VERTEX_INPUT_BINDING_STRIDE);
                    match (size.as_ref(), dynamic.then_some(&stride)) {
                        (None, None) => {
                            (next.draws.bind_vertex_buffers)(handle, at, 1, &buffer, &offset)
                        }
                        (size, stride) => (next.draws.bind_vertex_buffers2)(
                            handle,
                            at,
                            1,
                            &buffer,
                            &offset,
                            pointer(size),
                            pointer(stride),
                        ),
                    }
                }
                Change::Viewport(at, _) => {
                    self.recording.send_viewport(self.commands, &self.variant.dynamic, at)
                }
                Change::FirstScissor(_) => {
                    self.recording.send_scissor(self.commands, &self.variant.dynamic)
                }
                Change::FrontFace(face) => (next.states.front_face)(handle, face),
                Change::DepthBias(on) => (next.states.depth_bias_enable)(handle, on.into()),
                Change::DepthTest(on) => (next.states.depth_test)(handle, on.into()),
                Change::DepthBoundsTest(on) => (next.states.depth_bounds_test)(handle, on.into()),
                Change::ShadingRate(rate) => match rate.size {
                    FragmentSize::Pixels(size) => {
                        (next.other_states.shading_rate)(handle, &size, &rate.combiners)
                    }
                    FragmentSize::Nv(size) => {
                        (next.other_states.shading_rate_enum)(handle, size, &rate.combiners)
                    }
                },
                Change::StencilTest(on) => (next.states.stencil_test)(handle, on.into()),
            }
        }
        old
    }

    fn record(&mut self, call: &Call) -> Result<(), Failure> {
        let (commands, variant, handle) = (self.commands, self.variant, self.recording.handle);
        self.recording.bind_variant(commands, variant.handle);
        match &variant.layout {
            Some(layout) => self.bind_own_set(layout)?,
            None => self.recording.bound.graphics.restore(commands, handle, BindPoint::GRAPHICS),
        }
        if !variant.inputs.is_empty()
            && variant.dynamic.contains(&DynamicState::FRAGMENT_SHADING_RATE_KHR)
        {
            self.change(Change::ShadingRate(Default::default()));
        }
        let fenced = variant.inputs.iter().filter(|input| input.ordering == Ordering::Barriers);
        self.recording
            .order(commands, fenced.fold(Aspects::empty(), |all, it| all | it.place.aspect()));
        let next = &commands.next.draws;
        // SAFETY: `handle` is ready for the application's draw, and this is a part of it.
        unsafe {
            match *call {
                Call::Direct(Draw { count, instances, first, first_instance, vertex_offset }) => {
                    match vertex_offset {
                        None => (next.draw)(handle, count, instances, first, first_instance),
                        Some(offset) => (next.draw_indexed)(
                            handle,
                            count,
                            instances,
                            first,
                            offset,
                            first_instance,
                        ),
                    }
                }
                Call::Indirect(Indirect { indexed, buffer, offset, count, stride }) => {
                    let draw =
                        if indexed { next.draw_indexed_indirect } else { next.draw_indirect };
                    draw(handle, buffer, offset, count, stride);
                }
                Call::ByteCount(ByteCount {
                    instances,
                    first_instance,
                    counter,
                    at,
                    offset,
                    stride,
                }) => (next.draw_byte_count)(
                    handle,
                    instances,
                    first_instance,
                    counter,
                    at,
                    offset,
                    stride,
                ),
                _ => (self.pass_on)(),
            }
        }
        Ok(())
    }

    fn bind_own_set(&mut self, layout: &PrivateLayout) -> Result<(), Failure> {
        let mut data = self.store_data(layout.room.dynamic)?;
        let offset = layout
            .room
            .dynamic
            .then(|| data.as_mut().map_or(0, |it| replace(&mut it.offset, 0) as u32));
        let key = (self.variant.handle, self.recording.bound.graphics.host(layout), data);
        let set = match self.recording.last_set.set.filter(|last| last.0 == key) {
            Some((_, set)) => set,
            None if offset.is_none() && data.is_some() && self.recording.sets.is_full() => {
                return Err(TOO_MANY_SETS.into());
            }
            None => {
                let inputs =
                    self.variant.inputs.iter().map(|input| Ok((input.binding, self.input(input)?)));
                let data = data.map(|data| Ok((layout.first_binding, Descriptor::Buffer(data))));
                let descriptors = inputs.chain(data).collect::<Result<_, Failure>>()?;
                self.recording.sets.get(
                    &self.commands.meta,
                    &layout.own,
                    Contents { descriptors, host: key.1 },
                )?
            }
        };
        self.recording.last_set.set = Some((key, set));
        self.recording.bound.graphics.bind_own(
            self.commands,
            self.recording.handle,
            layout,
            set,
            offset,
        );
        Ok(())
    }

    fn store_data(&mut self, dynamic: bool) -> Result<Option<BufferRange>, Failure> {
        let mut block = Words::from_elem(0, self.variant.data_bytes as usize / 4);
        for rules in &self.variant.rules {
            let words = self.data.iter().filter(|it| it.0 == rules.mend).flat_map(|it| &it.1);
            block[rules.data.clone()].iter_mut().zip(words).for_each(|(to, from)| *to = *from);
        }
        let Recording { last_set, scratch, .. } = &mut *self.recording;
        if block.is_empty() || last_set.data.as_ref().is_some_and(|last| last.0 == block) {
            return Ok(last_set.data.as_ref().filter(|_| !block.is_empty()).map(|last| last.1));
        }
        let range = match last_set.places.get(&block) {
            Some(&range) => range,
            None => scratch.store(&self.commands.meta, &block, 0)?,
        };
        last_set.places.extend((!dynamic).then(|| (block.clone(), range)));
        last_set.data = Some((block, range));
        Ok(Some(range))
    }

    fn input(&self, &Input { place, .. }: &Input) -> Result<Descriptor, Failure> {
        let refuse = |why| Failure::Refused(format!("it cannot read {place}: {why}"));
        let found = self.recording.readable().and_then(|pass| {
            let target = pass.subpass.target(place)?;
            Some((target.layout, pass.views.get(target.slot)?.as_ref()?))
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
        Ok(Descriptor::Image(view.reader(&self.commands.gpu, place.aspect())?, layout))
    }

    fn mend(&self) -> &'a Rules {
        self.rules.expect("only a mend's rules are given the recorder")
    }
}

impl Recorder for Drawing<'_> {
    fn state(&self) -> Resolved<'_> {
        Resolved { pipeline: &self.mend().state, command_buffer: &self.recording.bound.state }
    }

    fn indices(&self) -> Option<IndexBuffer> {
        self.recording.bound.indices
    }

    fn vertex_buffer(&self, binding: u32) -> Option<VertexBuffer> {
        self.recording
            .bound
            .vertex_buffers
            .get(binding as usize)
            .copied()
            .filter(|it| !it.buffer.is_null())
    }

    fn buffer_size(&self, buffer: vk::Buffer) -> vk::DeviceSize {
        self.commands.objects.buffer_sizes.get(buffer).map_or(0, |size| *size)
    }

    fn attachment(&self, place: Place) -> Option<Attachment> {
        let pass = self.recording.readable().filter(|_| !self.planning)?;
        let target = pass.subpass.target(place)?;
        let layers = pass.views.get(target.slot)?.as_ref()?.layers();
        Some(Attachment { layout: target.layout, layers })
    }

    fn change(&mut self, change: Change) {
        let old = self.apply(change);
        let undoes_it = |undo: &Change| match (undo, &old) {
            (Change::VertexBuffer(a, _), Change::VertexBuffer(b, _)) => a == b,
            (Change::Viewport(a, _), Change::Viewport(b, _)) => a == b,
            _ => discriminant(undo) == discriminant(&old),
        };
        if !self.undo[self.own_undo..].iter().any(undoes_it) {
            self.undo.push(old);
        }
    }

    fn use_variant(&mut self, key: &[u64]) -> Result<(), Failure> {
        let mend = self.mend().mend;
        if self.key.words.iter().filter(|it| it.0 == mend).map(|it| &it.1).eq(key) {
            return Ok(());
        }
        self.key.words.retain(|it| it.0 < mend);
        self.key.words.extend(key.iter().map(|&word| (mend, word)));
        self.find_variant()
    }

    fn set_data(&mut self, words: &[u32]) {
        let mend = self.mend().mend;
        self.data.retain(|it| it.0 < mend);
        self.data.push((mend, words.into()));
    }

    fn store(&mut self, words: &[u32]) -> Result<BufferRange, Failure> {
        if self.planning {
            Ok(BufferRange::default())
        } else {
            Ok(self.recording.scratch.store(&self.commands.meta, words, 0)?)
        }
    }

    fn job(&mut self, job: Job) -> Option<BufferRange> {
        if self.planning {
            self.recording.plan.add_job(job);
            return Some(BufferRange::default());
        }
        self.recording.jobs.as_ref()?.get(&job).copied()
    }

    fn is_planning(&self) -> bool {
        self.planning
    }

    fn count(&mut self, total: &'static str) {
        self.commands.gpu.count(total, (!self.planning).into());
    }

    fn draw(&mut self, call: &Call) -> Result<(), Failure> {
        let first = self.rules.map_or(0, |rules| rules.mend + 1);
        let Some(next) = self.variant.rules.iter().find(|rules| rules.mend >= first) else {
            return if self.planning { Ok(()) } else { self.record(call) };
        };
        let outer =
            (self.rules.replace(next), self.variant, replace(&mut self.own_undo, self.undo.len()));
        let result = next.draws.draw(call, self);
        self.undo_own();
        self.key.words.retain(|it| it.0 < first);
        self.data.retain(|it| it.0 < first);
        (self.rules, self.variant, self.own_undo) = outer;
        result
    }
}
