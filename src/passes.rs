//! The list of passes. An entry gives its [`Pass`], its name, its field in [`Options`], its flags
//! in the command, and its turn: they run from top to bottom.
//!
//! `Variant("name") module: Option<module::Options>;` calls `module::run(&Module, &Options)`. After
//! `=>`, an entry may say how it runs instead. With `default`, the command runs it unasked.

use crate::rewrite::passes;

passes! {
    // Repairs that later passes rely on.

    /// Constant composites of specialization constants become specialization constants.
    SpecConstants("spec-constants", default) spec_constants: bool
        => |step, ()| step.run_if(crate::spec_constants::needed, crate::spec_constants::run);
    /// Inputs get as many components as the outputs that feed them.
    WidenInputs("widen-inputs") widen_inputs: Option<crate::widen_inputs::Options>
        => |step, o| step.run_specialized(&o.constant, |module| crate::widen_inputs::run(module, o));

    // The application's descriptors, before any pass declares its own.

    /// 1D images become 2D images one texel high.
    Lower1d("lower-1d", default) lower_1d: bool
        => |step, ()| step.run_if(crate::lower_1d::needed, crate::lower_1d::run);
    /// Texels outside their image read zero and take no write.
    ImageBounds("image-bounds") image_bounds: bool
        => |step, ()| step.run_if(crate::image_bounds::needed, crate::image_bounds::run);
    /// Null descriptors, and what lies past a buffer's range, read zero and take no write.
    Robustness("robustness") robustness: Option<crate::robustness::Options>
        => |step, o| step.run_specialized(&o.constant, |module| crate::robustness::run(module, o));

    // What runs a compute shader.
    /// The invocations of a workgroup that is too large take turns.
    Workgroups("workgroups") workgroups: Option<crate::workgroups::Options>;

    // What a vertex shader reads.

    /// Vertex attributes that come as integers are converted to the floats of their formats.
    VertexInput("vertex-input") vertex_input: Option<crate::vertex_input::Options>
        => |step, o| step.run_specialized(&o.constant, |module| crate::vertex_input::run(module, o));
    /// The vertex shader reads attributes from storage buffers itself.
    VertexPull("vertex-pull") vertex_pull: Option<crate::vertex_pull::Options>
        => |step, o| step.run_specialized(&o.constant, |module| crate::vertex_pull::run(module, o));
    /// Vertex attributes past the end of their buffer read zero.
    VertexBounds("vertex-bounds") vertex_bounds: Option<crate::vertex_bounds::Options>
        => |step, o| step.run_specialized(&o.constant, |module| crate::vertex_bounds::run(module, o));

    // What the last stage before rasterization writes.

    /// A shader stores what transform feedback would capture.
    TransformFeedback("transform-feedback") transform_feedback: Option<crate::transform_feedback::Options>
        => |step, o| step.run_specialized(&o.constant, |module| crate::transform_feedback::run(module, o));
    /// Geometry stream 0 becomes the plain output, in a module that uses no other.
    Streams("streams") streams: bool
        => |step, ()| step.run_if(crate::streams::needed, crate::streams::run);
    /// A shader captures or rasterizes one of its streams, as one of several draws.
    OneStream("one-stream") one_stream: Option<crate::one_stream::Options> => |step, o| step.run_if(
        |words| crate::one_stream::needed(words, o),
        |module| crate::one_stream::run(module, o),
    );
    /// A geometry shader emits the edges or the corners of its triangles.
    PolygonMode("polygon-mode") polygon_mode: Option<crate::polygon_mode::Options>;
    /// Tessellation and geometry shaders lose `PointSize`, and a geometry shader's points become squares.
    PointSize("point-size") point_size: Option<crate::point_size::Options> => crate::point_size::step;

    // What the rasterizer would have done.

    /// The varyings between two stages move together, so that locations become free.
    Pack("pack") pack: Option<crate::pack::Options>;
    /// Primitives are cut by their distances, and at the near and far planes.
    Clipper("clipper") clipper: Option<crate::clipper::Options>;
    /// Clip and cull distances travel as ordinary varyings, and the fragment shader applies them.
    ClipDistance("clip-distance") clip_distance: Option<crate::clip_distance::Options>
        => |step, o| step.run_if(
            |words| o.entry.is_some() || crate::clip_distance::needed(words),
            |module| crate::clip_distance::run(module, o),
        );
    /// The viewport that a shader chooses becomes a part of the driver's only one.
    Viewports("viewports") viewports: Option<crate::viewports::Options>;
    /// Vertex and tessellation shaders lose `Layer`, and their modules the capability for it.
    OutputLayer("output-layer") output_layer: bool
        => |step, ()| step.run_if(crate::output_layer::needed, crate::output_layer::run);
    /// Shaders clip or clamp depth where the driver cannot.
    DepthClip("depth-clip") depth_clip: Option<crate::depth_clip::Options>;

    // What a fragment shader reads from the attachments and writes to them.

    /// The fragment shader computes a dual-source blend or a logic op.
    Blend("blend") blend: Option<crate::blend::Options>;
    /// Inner arrays of tile images and outputs get the lengths that specialization gives them.
    InnerLengths("inner-lengths") inner_lengths: Option<crate::inner_lengths::Options>;
    /// Framebuffer fetch becomes input attachment reads.
    Fetch("fetch", default) fetch: Option<crate::fetch::Options> => crate::fetch::step;

    // What holds for any module, and so for the code that the passes above add.

    /// Gather offsets that the driver lacks become gathers that it has.
    Gather("gather", default) gather: Option<crate::gather::Driver> => crate::gather::step;
    /// `Flat` goes where Vulkan requires it, and interpolation leaves where Vulkan forbids it.
    Flat("flat", default) flat: bool => |step, ()| step.run_if(crate::flat::needed, crate::flat::run);
    /// Capabilities that the module declares and does not use are dropped.
    Capabilities("capabilities", default) capabilities: Option<crate::capabilities::Options>
        => |step, o| step.run_if(
            |words| crate::capabilities::needed(words, o),
            |module| crate::capabilities::run(module, o),
        );
    /// Separate textures and samplers become one combined sampler for each pair.
    CombineSamplers("combine-samplers") combine_samplers: bool => |step, ()| {
        use crate::combine_samplers::{needed, run};
        let mut map = Vec::new();
        step.run_if(needed, |module| run(module, &mut map))?;
        step.out.combined = map;
        Ok(())
    };
    /// Built-ins keep their values when a draw is cut into single primitives.
    Cut("cut") cut: Option<crate::cut::Options>;
    /// Per-draw data is read from push constants.
    PushData("push-data") push_data: Option<crate::push_data::Options>;
    /// Per-draw data is read from a storage buffer.
    StorageData("storage-data") storage_data: Option<crate::storage_data::Options>;
    /// Push constants that the driver has no room for are read from a device address.
    PushOverflow("push-overflow") push_overflow: Option<crate::push_overflow::Options>;
    /// Each 64-bit integer becomes a pair of words.
    Int64("int64") int64: Option<crate::int64::Options>
        => |step, o| step.run_if(crate::int64::needed, |module| crate::int64::run(module, o));

    // What a driver before Vulkan 1.3 lacks, once no other pass can add any of it.

    /// Non-semantic instructions are taken out.
    NonSemantic("non-semantic") non_semantic: bool
        => |step, ()| step.run_if(crate::non_semantic::needed, crate::non_semantic::run);
    /// A demoted invocation stores nothing, and is killed once its quad does not need it.
    Demote("demote") demote: bool
        => |step, ()| step.run_if(crate::demote::needed, crate::demote::run);
    /// `OpTerminateInvocation` becomes `OpKill`.
    Terminate("terminate") terminate: bool
        => |step, ()| step.run_if(crate::terminate::needed, crate::terminate::run);
    /// Integer dot products become multiplications and additions.
    DotProduct("dot-product") dot_product: bool
        => |step, ()| step.run_if(crate::dot_product::needed, crate::dot_product::run);
    /// The shader itself zeroes the workgroup variables that have an initializer.
    ZeroWorkgroup("zero-workgroup") zero_workgroup: bool
        => |step, ()| step.run_if(crate::zero_workgroup::needed, crate::zero_workgroup::run);
    /// `LocalSizeId` becomes `LocalSize`, or the `WorkgroupSize` built-in.
    LocalSize("local-size") local_size: Option<crate::local_size::Options> => crate::local_size::step;
    /// The module gets an earlier version of SPIR-V.
    LowerVersion("lower-version") lower_version: Option<crate::lower_version::Options>
        => |step, o| step.run_if(
            |words| crate::lower_version::needed(words, o),
            |module| crate::lower_version::run(module, o),
        );
}

impl Options {
    /// These options without `pass`, if that only repairs faults which some drivers overlook.
    pub fn without_repair(&self, pass: Pass) -> Option<Self> {
        let own = self.clone();
        match pass {
            Pass::SpecConstants => Some(Self { spec_constants: false, ..own }),
            Pass::Flat => Some(Self { flat: false, ..own }),
            Pass::Capabilities => Some(Self { capabilities: None, ..own }),
            _ => None,
        }
    }
}
