//! A frame of fetching draws, beside the same frame written with an input attachment.

use vk::{AccessFlags as Access, PipelineStageFlags as Stages};
use vkmend_tests::workloads::{GIVEN_BACK, Props, Work, Workload};
use vkmend_tests::*;

use crate::measure::{Clock, compare};
use crate::{FETCHING, RGBA8, bare, phone, with_tile_images};

const DRAWS: u32 = 1000;

/// Overlapping triangles of about 130 pixels, small so that drawing them hides little.
const SPRITES: &str = "void main() {
        int corner = gl_VertexIndex % 3, sprite = gl_VertexIndex / 3;
        vec2 origin = vec2(sprite * 37 % 240, sprite * 91 % 233);
        gl_Position = vec4((origin + vec2(corner & 1, corner >> 1) * 16.0) / 128.0 - 1.0, 0, 1);
    }";

const BY_HAND: &str = "layout(push_constant) uniform Push { vec4 tint; };
    layout(input_attachment_index = 0, binding = 0) uniform subpassInput last;
    layout(location = 0) out vec4 color;
    void main() { color = mix(subpassLoad(last), tint, 0.25); }";

const WRITES: (Stages, Access) = (Stages::COLOR_ATTACHMENT_OUTPUT, Access::COLOR_ATTACHMENT_WRITE);
const READS: (Stages, Access) = (Stages::FRAGMENT_SHADER, Access::INPUT_ATTACHMENT_READ);

pub fn run() {
    // Lavapipe would wait for its threads at each of these draws, which takes far longer than the
    // drawing and would hide the layer.
    // SAFETY: no device is alive, so there is no other thread.
    unsafe { std::env::set_var("LP_NUM_THREADS", "0") };
    for (ordered, name) in [(true, "rasterization order"), (false, "barriers")] {
        let mended = with_tile_images().set("driver_order", &ordered.to_string());
        let order = [vk::EXT_RASTERIZATION_ORDER_ATTACHMENT_ACCESS_NAME];
        let frames =
            [Frame::fetching(&mended), Frame::by_hand(&bare().extensions(&order), ordered)];
        let whole = compare(200, |side| {
            Clock::Process.seconds(|| frames[side].gpu.submit(&[frames[side].record()]))
        });
        let [ours, theirs] = frames.each_ref().map(Frame::picture);
        assert_same(&ours, &theirs);
        assert!(ours.iter().any(|texel| texel[0] > 100), "nothing was drawn over anything");
        whole.report(&format!("a frame of 1,000 fetching draws, {name}"), None);
    }
    beside_the_features();
    // SAFETY: as above.
    unsafe { std::env::remove_var("LP_NUM_THREADS") };
}

/// Frames on a phone, beside the same phone with its features given back.
fn beside_the_features() {
    let given_back = Setup { mend: false, ..phone(&format!("mali-g52,{GIVEN_BACK}")) };
    let gpus = [phone("mali-g52"), given_back].map(|setup| Gpu::new(&setup));
    for (work, name) in [
        (Work::ClipDistance, "that clip"),
        (Work::DualSource, "that blend from two sources"),
        (Work::Wireframe, "in wireframe"),
    ] {
        let frames = gpus.each_ref().map(|gpu| Workload::new(gpu, Props::new(gpu, 256), work));
        compare(40, |side| {
            Clock::Process.seconds(|| gpus[side].run(|cmd| frames[side].record(cmd, DRAWS)))
        })
        .report(&format!("a frame of 1,000 draws {name}, on `mali-g52`"), None);
    }
}

struct Frame {
    pass: Pass,
    pipeline: Pipeline,
    /// By hand: the input attachment, and whether each draw needs a barrier.
    input: Option<Set>,
    barriers: bool,
    buffer: vk::CommandBuffer,
    gpu: Gpu,
}

fn cleared(gpu: &Gpu, usage: vk::ImageUsageFlags) -> PassInfo {
    let info = target(RGBA8, 256, 256);
    PassInfo::new(Api::RenderPass, &[gpu.image(info.usage(info.usage | usage))])
        .clear(0, clear_color([0.; 4]))
}

impl Frame {
    fn fetching(setup: &Setup) -> Self {
        let gpu = Gpu::new(setup);
        let pass = gpu.pass_from(cleared(&gpu, Default::default()));
        let pipeline = gpu.pipeline(&pass, &Graphics::new(FETCHING).vertex(SPRITES));
        let buffer = gpu.command_buffer(vk::CommandBufferLevel::PRIMARY);
        Self { pass, pipeline, input: None, barriers: false, buffer, gpu }
    }

    fn by_hand(setup: &Setup, ordered: bool) -> Self {
        let gpu = Gpu::new(setup);
        let info = cleared(&gpu, vk::ImageUsageFlags::INPUT_ATTACHMENT);
        let input = gpu.set(&[Binding::input_attachment(info.attachments[0].image.view)]);
        let handle = render_pass(&gpu, ordered);
        let pass = Pass { framebuffer: gpu.framebuffer(&info, handle), handle, info };
        let state = Graphics::new(BY_HAND).vertex(SPRITES).layout(gpu.layout(&[input.layout]));
        let pipeline = state.with_info(&gpu, &pass, |info| {
            // SAFETY: the harness always gives a blend state.
            let mut blend = unsafe { *info.p_color_blend_state };
            if ordered {
                blend.flags = vk::PipelineColorBlendStateCreateFlags::RASTERIZATION_ORDER_ATTACHMENT_ACCESS_EXT;
            }
            gpu.pipeline_from(Default::default(), info.color_blend_state(&blend))
        });
        let buffer = gpu.command_buffer(vk::CommandBufferLevel::PRIMARY);
        Self {
            pass,
            pipeline: pipeline.unwrap(),
            input: Some(input),
            barriers: !ordered,
            buffer,
            gpu,
        }
    }

    fn record(&self) -> vk::CommandBuffer {
        let barrier =
            [vk::MemoryBarrier::default().src_access_mask(WRITES.1).dst_access_mask(READS.1)];
        let draws = |cmd: Cmd| {
            cmd.bind(self.pipeline);
            self.input.inspect(|&input| cmd.bind_sets(self.pipeline, 0, &[input], &[]));
            for sprite in 0..DRAWS {
                cmd.push(self.pipeline, &[1., sprite as f32 / DRAWS as f32, 0.5, 1.]);
                if self.barriers {
                    let by_region = vk::DependencyFlags::BY_REGION;
                    record!(
                        cmd,
                        cmd_pipeline_barrier(WRITES.0, READS.0, by_region, &barrier, &[], &[])
                    );
                }
                cmd.draw(sprite * 3..sprite * 3 + 3);
            }
        };
        let commands = |cmd: Cmd| cmd.render(&self.pass, || draws(cmd));
        self.gpu.record_into(self.buffer, &Default::default(), commands).unwrap()
    }

    fn picture(&self) -> Vec<[u8; 4]> {
        self.gpu.read(&self.pass.info.attachments[0].image)
    }
}

/// One subpass that reads its colour attachment.
fn render_pass(gpu: &Gpu, ordered: bool) -> vk::RenderPass {
    let layout = vk::ImageLayout::GENERAL;
    let attachments = [vk::AttachmentDescription::default()
        .format(RGBA8)
        .samples(vk::SampleCountFlags::TYPE_1)
        .load_op(vk::AttachmentLoadOp::CLEAR)
        .initial_layout(layout)
        .final_layout(layout)];
    let references = [vk::AttachmentReference { attachment: 0, layout }];
    let mut subpasses = [vk::SubpassDescription::default()
        .color_attachments(&references)
        .input_attachments(&references)];
    if ordered {
        subpasses[0].flags =
            vk::SubpassDescriptionFlags::RASTERIZATION_ORDER_ATTACHMENT_COLOR_ACCESS_EXT;
    }
    let dependencies = [vk::SubpassDependency::default()
        .src_stage_mask(WRITES.0)
        .src_access_mask(WRITES.1)
        .dst_stage_mask(READS.0)
        .dst_access_mask(READS.1)
        .dependency_flags(vk::DependencyFlags::BY_REGION)];
    let info = vk::RenderPassCreateInfo::default()
        .attachments(&attachments)
        .subpasses(&subpasses)
        .dependencies(&dependencies);
    // SAFETY: everything pointed at outlives the call.
    gpu.own(
        unsafe { gpu.device.create_render_pass(&info, None) }.unwrap(),
        ash::Device::destroy_render_pass,
    )
}
