//! What a pipeline that fetches becomes.

use vkmend::cut::{self, Piece, Uses};
use vkmend::fetch::{self, Attachment, Usage};
use vkmend::{DrawData, Options, Stage, inner_lengths};
use vkmend_runtime::attachments::Place;
use vkmend_runtime::vk::{self, ShaderStageFlags as Stages};
use vkmend_runtime::{
    DrawRules, DynamicRendering, Editor, Failure, Inexact, Ordering, PipelineRules, Reading,
    Resolved, State,
};

use super::cut::{CutKey, Pieces, can_cut_geometry, foresee};
use super::draws::{Cutter, FetchDraws, flipped};
use super::races::{Read, writing_everything};
use super::{Fetch, Order};
use crate::inexact::UNREADABLE;

fn pass(inout: bool, inputs: Option<Vec<fetch::Input>>) -> Options {
    Options { fetch: Some(fetch::Options { inout, inputs }), ..Options::default() }
}

/// Whether the fragment shader fetches as it is now.
pub fn reads_attachments(pipeline: &Editor, inout: bool) -> bool {
    pipeline.stage(Stages::FRAGMENT).is_some_and(|it| fetches(it.words(), &it.entry_point, inout))
}

fn fetches(words: &[u32], entry_point: &str, inout: bool) -> bool {
    fetch::needed(words, inout)
        && !fetch::usage(words, entry_point, inout).is_ok_and(|usage| usage.reads.is_empty())
}

impl PipelineRules for Fetch {
    fn edit(
        &self,
        pipeline: &mut Editor,
        key: &[u64],
    ) -> Result<Option<Box<dyn DrawRules>>, Failure> {
        let stage = pipeline
            .stage(Stages::FRAGMENT)
            .filter(|_| !(self.native && pipeline.is_for_dynamic_rendering()));
        let Some(stage) = stage.filter(|it| self.inout || fetch::needed(it.words(), false)) else {
            return Ok(None);
        };
        let lengths = inner_lengths::Options {
            constant: stage.constants(),
            outputs: self.inout,
            interfaces: false,
        };
        let options = Options { inner_lengths: Some(lengths), ..Options::default() };
        pipeline.rewrite(Stages::FRAGMENT, &options)?;
        let stage = pipeline.stage(Stages::FRAGMENT);
        let Some(stage) = stage.filter(|stage| fetch::needed(stage.words(), self.inout)) else {
            return Ok(None);
        };
        let usage = fetch::usage(stage.words(), &stage.entry_point, self.inout);
        let result = usage.map_err(Failure::from).and_then(|usage| {
            self.serve(pipeline, &usage, key.first().copied().map(CutKey::from_word))
        });
        result.map_err(|failure| pipeline.blame(Stages::FRAGMENT, &pass(self.inout, None), failure))
    }

    fn placeholder_passes(&self, words: &[u32], passes: &mut Options) {
        if !self.native && fetch::needed(words, false) {
            passes.inner_lengths = Some(inner_lengths::Options::default());
            passes.fetch = pass(false, Some(Vec::new())).fetch;
        }
    }

    /// It is made before its attachments are known.
    fn shader_object(
        &self,
        words: &[u32],
        stage: Stages,
        entry_point: &str,
    ) -> Option<&'static Inexact> {
        let is_served_here = !self.native && stage == Stages::FRAGMENT;
        (is_served_here && fetches(words, entry_point, self.inout)).then_some(&UNREADABLE)
    }
}

impl Fetch {
    fn serve(
        &self,
        pipeline: &mut Editor,
        usage: &Usage,
        key: Option<CutKey>,
    ) -> Result<Option<Box<dyn DrawRules>>, Failure> {
        // A read that gets no input gives zero.
        let mut reads_zero = false;
        let (mut inputs, mut places, mut racing) = (Vec::new(), Vec::new(), Vec::new());
        for &fetch::Read { attachment, components, coherent } in &usage.reads {
            let (place, written) = match attachment {
                Attachment::Color(location) => (
                    pipeline.color_at(location),
                    usage.written.checked_shr(location).is_some_and(|bits| bits & 1 != 0),
                ),
                Attachment::Depth => (Some(Place::Depth), true),
                Attachment::Stencil => (Some(Place::Stencil), true),
            };
            let Some(place) = place else { continue };
            if !self.readable.contains(place.aspect()) {
                return Err(Failure::Invalid("neither the shaderTileImageDepthReadAccess nor the shaderTileImageStencilReadAccess feature is enabled".into()));
            }
            if self.lacks_local_read(pipeline, place) {
                reads_zero = true;
                continue;
            }
            // VUID-VkGraphicsPipelineCreateInfo-flags-06591
            let can_be_ordered = matches!(place, Place::Color(_)) || !usage.early_fragment_tests;
            let ordering = match self.order {
                _ if can_be_ordered && self.driver_orders.contains(place.aspect()) => {
                    Ordering::Driver
                }
                Order::Assume => Ordering::Nothing,
                _ => Ordering::Barriers,
            };
            let reading = pipeline.read_attachment(place, ordering)?;
            reads_zero |= matches!(reading, Reading::Impossible);
            let Reading::Input(input) = reading else { continue };
            inputs.push(fetch::Input {
                attachment,
                set: input.set,
                binding: input.binding,
                index: input.index,
                multisampled: input.multisampled,
            });
            places.push(place);
            let other_aspect = match place {
                Place::Color(_) => None,
                Place::Depth => Some(Place::Stencil),
                Place::Stencil => Some(Place::Depth),
            };
            racing.extend((ordering == Ordering::Barriers).then(|| Read {
                place,
                components: vk::ColorComponentFlags::from_raw(components.into()),
                sees_own_writes: coherent && written,
                other_aspect: other_aspect.filter(|&it| pipeline.formats().has(it)),
            }));
        }
        let state = Resolved { pipeline: pipeline.state(), command_buffer: &writing_everything() };
        racing.retain(|read| read.races(state) || read.races_with_other_aspect(state, None));
        let is_layered = self.misreads_layers && writes_layer(pipeline);
        let first_layer_only = if is_layered { places } else { Vec::new() };
        pipeline.rewrite(Stages::FRAGMENT, &pass(self.inout, Some(inputs)))?;
        if racing.is_empty() && first_layer_only.is_empty() && !reads_zero {
            return Ok(None);
        }
        let uses = uses(pipeline).filter(|_| !racing.is_empty());
        let cutter =
            uses.map(|uses| self.prepare_for_cuts(pipeline, uses, usage, key)).transpose()?;
        let order = self.order;
        Ok(Some(Box::new(FetchDraws { racing, cutter, order, first_layer_only, reads_zero })))
    }

    /// Whether the application's own use of local read has left the layer one that cannot read this.
    fn lacks_local_read(&self, pipeline: &Editor, place: Place) -> bool {
        let ([depth_stencil, multisampled], formats) = (self.local_read_lacks, pipeline.formats());
        self.dynamic_rendering == DynamicRendering::LocalRead
            && pipeline.is_for_dynamic_rendering()
            && formats.has(place)
            && (depth_stencil && !matches!(place, Place::Color(_))
                || multisampled && formats.samples != vk::SampleCountFlags::TYPE_1)
    }

    /// Gives a variant the shaders and the front face that its pieces need.
    fn prepare_for_cuts(
        &self,
        pipeline: &mut Editor,
        uses: Uses,
        usage: &Usage,
        key: Option<CutKey>,
    ) -> Result<Cutter, Failure> {
        // `PrimitiveId` is counted for the first stage that follows the vertex shader.
        let second = match uses.geometry {
            Some(_) => (Stages::GEOMETRY, Stage::Geometry),
            None => (Stages::FRAGMENT, Stage::Fragment),
        };
        let both = Stages::VERTEX | second.0;
        // No pipeline may be bound during transform feedback, so one must do for every draw.
        let has_variants = pipeline.can_have_variants() && !uses.transform_feedback;
        let can_select = match uses.geometry {
            Some(geometry) => !geometry.stores,
            // Early tests would let the discarded primitives write depth and count in queries.
            None => has_variants && self.primitive_id && !usage.early_fragment_tests,
        };
        let (first, flips, can_list) = (Pieces::Nothing, false, self.cuts());
        let cutter = self.foresee(
            pipeline.state(),
            Cutter { uses, first, flips, has_variants, can_select, can_list },
        );
        let CutKey { flipped: is_flipped, pieces } =
            key.unwrap_or(CutKey { flipped: false, pieces: cutter.first });
        if pieces != Pieces::Nothing {
            let DrawData { set, binding, offset } =
                pipeline.draw_data(both, size_of::<Piece>() as u32)?;
            for (kind, stage) in [(Stages::VERTEX, Stage::Vertex), second] {
                let entry_point =
                    pipeline.stage(kind).map(|it| it.entry_point.clone()).unwrap_or_default();
                let select = stage != Stage::Vertex && pieces == Pieces::Selection;
                let cut = cut::Options { stage, entry_point, set, binding, offset, select };
                pipeline.rewrite(kind, &Options { cut: Some(cut), ..Options::default() })?;
            }
        }
        if is_flipped {
            let state = &mut pipeline.state_mut().rasterization;
            state.front_face = flipped(state.front_face);
        }
        Ok(cutter)
    }

    /// Has the pipeline's first variants serve the draws that its state lets one expect.
    fn foresee(&self, state: &State, cutter: Cutter) -> Cutter {
        // Its own topology is the best guess of a dynamic one, and any draw may turn culling on.
        let mut guess = State { assembly: state.assembly, ..writing_everything() };
        guess.rasterization.cull_mode = vk::CullModeFlags::BACK;
        let expected = match self.order {
            Order::Exact => {
                foresee(&cutter.situation(Resolved { pipeline: state, command_buffer: &guess }))
            }
            _ => CutKey { flipped: false, pieces: Pieces::Nothing },
        };
        let Uses {
            primitive_id,
            base_vertex,
            base_instance,
            draw_index,
            instance_index,
            geometry,
            ..
        } = cutter.uses;
        let counts = primitive_id || base_vertex || base_instance || instance_index;
        let least = match cutter.has_variants {
            false if geometry.is_some() && self.order == Order::Exact => Pieces::Selection,
            has_variants if draw_index || counts && !has_variants => Pieces::Offsets,
            _ => Pieces::Nothing,
        };
        let flips = expected.flipped
            && cutter.has_variants
            && !state.is_dynamic(vk::DynamicState::FRONT_FACE);
        Cutter { first: expected.pieces.max(least), flips, ..cutter }
    }
}

fn uses_of(pipeline: &Editor, kind: Stages, stage: Stage) -> Option<Uses> {
    let given = pipeline.stage(kind)?;
    cut::uses(given.words(), stage, &given.entry_point).ok()
}

fn writes_layer(pipeline: &Editor) -> bool {
    let last_first = [
        (Stages::MESH_EXT, Stage::Mesh),
        (Stages::GEOMETRY, Stage::Geometry),
        (Stages::TESSELLATION_EVALUATION, Stage::TessellationEvaluation),
        (Stages::VERTEX, Stage::Vertex),
    ];
    let last = last_first.into_iter().find_map(|(kind, stage)| uses_of(pipeline, kind, stage));
    last.is_some_and(|uses| uses.layer)
}

/// What its shaders depend on, if its draws can be cut. A mesh shader and the tessellator make
/// primitives that no draw can name.
fn uses(pipeline: &Editor) -> Option<Uses> {
    if pipeline.stage(Stages::TESSELLATION_EVALUATION).is_some() {
        return None;
    }
    let of = |kind, stage| uses_of(pipeline, kind, stage);
    let Uses { primitive_id, front_facing, barycentrics, .. } =
        of(Stages::FRAGMENT, Stage::Fragment)?;
    let mut uses =
        Uses { primitive_id, front_facing, barycentrics, ..of(Stages::VERTEX, Stage::Vertex)? };
    if pipeline.stage(Stages::GEOMETRY).is_some() {
        let Uses { primitive_id, transform_feedback, geometry, .. } =
            of(Stages::GEOMETRY, Stage::Geometry)?;
        uses = Uses { primitive_id, transform_feedback, geometry, ..uses };
    }
    Some(uses).filter(can_cut_geometry)
}
