//! What a pipeline that fetches becomes.

use vkmend::cut::{self, Piece, Uses};
use vkmend::fetch::{self, Attachment, Usage};
use vkmend::{Options, Stage};
use vkmend_runtime::attachments::Place;
use vkmend_runtime::vk::{self, ShaderStageFlags as Stages};
use vkmend_runtime::{DrawRules, Editor, Failure, Ordering, PipelineRules};

use super::cut::{Pieces, VariantKey};
use super::draws::{OrderedDraws, Read, flipped, unordered};
use super::{Fetch, Order};

fn pass(inout: bool, inputs: Option<Vec<fetch::Input>>) -> Options {
    Options { fetch: Some(fetch::Options { inout, inputs }), ..Options::default() }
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
        let Some(stage) = stage.filter(|stage| fetch::needed(stage.words(), self.inout)) else {
            return Ok(None);
        };
        let usage = fetch::usage(stage.words(), &stage.entry_point, self.inout);
        let result = usage
            .map_err(|error| Failure::Refused(error.to_string()))
            .and_then(|usage| self.serve(pipeline, &usage, key.into()));
        result.map_err(|failure| pipeline.blame(Stages::FRAGMENT, &pass(self.inout, None), failure))
    }

    fn stand_in(&self, words: &[u32], passes: &mut Options) {
        if !self.native && fetch::needed(words, false) {
            passes.fetch = pass(false, Some(Vec::new())).fetch;
        }
    }

    /// It is made before its attachments are known.
    fn shader_object(&self, words: &[u32], stage: Stages, entry_point: &str) -> Result<(), String> {
        if self.native || stage != Stages::FRAGMENT || !fetch::needed(words, self.inout) {
            return Ok(());
        }
        let usage =
            fetch::usage(words, entry_point, self.inout).map_err(|error| error.to_string())?;
        if usage.reads.is_empty() {
            Ok(())
        } else {
            Err("a shader object cannot fetch; use a pipeline".into())
        }
    }
}

impl Fetch {
    fn serve(
        &self,
        pipeline: &mut Editor,
        usage: &Usage,
        key: VariantKey,
    ) -> Result<Option<Box<dyn DrawRules>>, Failure> {
        // A read of an attachment that is not there gets no input, and so gives zero.
        let (mut inputs, mut racing) = (Vec::new(), Vec::new());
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
                return Err("neither the shaderTileImageDepthReadAccess nor the shaderTileImageStencilReadAccess feature is enabled".into());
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
            let Some(input) = pipeline.read_attachment(place, ordering)? else { continue };
            inputs.push(fetch::Input {
                attachment,
                set: input.set,
                binding: input.binding,
                index: input.index,
                multisampled: input.multisampled,
            });
            if coherent && written && ordering == Ordering::Barriers {
                racing.push(Read {
                    place,
                    components: vk::ColorComponentFlags::from_raw(components.into()),
                });
            }
        }
        let uses = uses(pipeline);
        pipeline.rewrite(Stages::FRAGMENT, &pass(self.inout, Some(inputs)))?;
        if !racing.iter().any(|read| read.may_race(pipeline.state())) {
            return Ok(None);
        }
        let uses = match uses {
            Err(why) if self.order == Order::Exact => return Err(unordered(why)),
            Err(_) => return Ok(None),
            Ok(uses) => uses,
        };

        let both = Stages::VERTEX | Stages::FRAGMENT;
        // No pipeline may be bound during transform feedback.
        let has_variants = pipeline.can_have_variants() && !uses.transform_feedback;
        let can_pass_data = has_variants && pipeline.has_room_for_data(both)?;
        if key.pieces != Pieces::Nothing {
            let data = pipeline.draw_data(both, size_of::<Piece>() as u32)?;
            for (kind, stage) in
                [(Stages::VERTEX, Stage::Vertex), (Stages::FRAGMENT, Stage::Fragment)]
            {
                let entry_point =
                    pipeline.stage(kind).map(|it| it.entry_point.clone()).unwrap_or_default();
                let select = stage == Stage::Fragment && key.pieces == Pieces::Selection;
                let cut = cut::Options {
                    stage,
                    entry_point,
                    set: data.set,
                    binding: data.binding,
                    offset: data.offset,
                    select,
                };
                pipeline.rewrite(kind, &Options { cut: Some(cut), ..Options::default() })?;
            }
        }
        if key.flipped {
            let state = &mut pipeline.state_mut().rasterization;
            state.front_face = flipped(state.front_face);
        }
        // Early tests would let the discarded primitives write depth and count in queries.
        let can_select = self.primitive_id && !usage.early_fragment_tests;
        Ok(Some(Box::new(OrderedDraws {
            order: self.order,
            racing,
            uses,
            has_variants,
            can_pass_data,
            can_select,
        })))
    }
}

/// The built-ins that its vertex and fragment shaders read, or why its draws cannot be cut.
fn uses(pipeline: &Editor) -> Result<Uses, &'static str> {
    for (kind, why) in [
        (Stages::MESH_EXT, "a mesh shader makes its primitives"),
        (Stages::TESSELLATION_EVALUATION, "tessellation makes its primitives"),
        (Stages::GEOMETRY, "a geometry shader makes its primitives"),
    ] {
        if pipeline.stage(kind).is_some() {
            return Err(why);
        }
    }
    let of = |kind, stage| {
        let given = pipeline.stage(kind)?;
        cut::uses(given.words(), stage, &given.entry_point).ok()
    };
    let both = of(Stages::VERTEX, Stage::Vertex).zip(of(Stages::FRAGMENT, Stage::Fragment));
    let (vertex, Uses { primitive_id, front_facing, barycentrics, .. }) =
        both.ok_or("the layer cannot read its shaders")?;
    Ok(Uses { primitive_id, front_facing, barycentrics, ..vertex })
}
