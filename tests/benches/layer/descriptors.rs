//! The instructions that `robustness` adds to a descriptor update and to compiling a pipeline, beside
//! lavapipe's own `VK_EXT_robustness2`.

use vkmend_tests::*;

use crate::instructions::count;
use crate::{RGBA8, bare, idle};

const UPDATES: u32 = 1000;

const SHADER: &str = "
    layout(binding = 0) uniform Constants { int count; vec4 rows[16]; };
    layout(binding = 1) uniform sampler2D base;
    layout(binding = 2) uniform sampler2D detail;
    layout(location = 0) in vec2 uv;
    layout(location = 0) out vec4 color;
    void main() {
        color = texture(base, uv) * rows[0] + texture(detail, uv * rows[1].xy) * rows[2];
        for (int light = 0; light < count; light++) color += max(dot(color, rows[light + 3]), 0);
    }";

pub fn run() {
    println!("\n| under `robustness` | instructions added | aim |\n|---|---|---|");
    let gpus = [idle().set("robustness", "true"), bare()]
        .map(|setup| Gpu::new(&setup.extensions(&[vk::EXT_ROBUSTNESS2_NAME])));
    for (name, has_null, aim) in
        [("a template update of nine descriptors", false, 350.), ("with one null", true, 500.)]
    {
        let [ours, theirs] = gpus.each_ref().map(|gpu| update(gpu, has_null));
        let added = (ours - theirs).round();
        println!("| {name} | {added} | {aim}{} |", if added > aim { ", missed" } else { "" });
    }
    let [ours, theirs] = gpus.each_ref().map(compile);
    let (ratio, aim) = (ours / theirs, 1.15);
    let verdict = if ratio > aim { ", missed" } else { "" };
    println!("| compiling a pipeline | {ratio:.2}x | {aim}x{verdict} |");
}

/// A uniform buffer and eight textures, each a binding of its own.
fn bindings(gpu: &Gpu, has_null: bool) -> Vec<Binding> {
    let (view, sampler) =
        (gpu.image(texture_2d(RGBA8, 1, 1)).view, gpu.sampler(Default::default()));
    let mut all = vec![Binding::uniform(&gpu.buffer(&[0_f32; 68]))];
    all.resize(8, Binding::combined(view, sampler));
    all.push(Binding::combined(if has_null { vk::ImageView::null() } else { view }, sampler));
    all
}

fn update(gpu: &Gpu, has_null: bool) -> f64 {
    let bindings = bindings(gpu, has_null);
    let set = gpu.set(&bindings);
    let info = vk::DescriptorUpdateTemplateCreateInfo::default().descriptor_set_layout(set.layout);
    let template = gpu.template(info, &bindings);
    // SAFETY: the template's data is laid out as its entries say.
    let update = |_| unsafe {
        gpu.device.update_descriptor_set_with_template(set.handle, template.handle, template.data())
    };
    count(|| (0..UPDATES).for_each(update)) / f64::from(UPDATES)
}

fn compile(gpu: &Gpu) -> f64 {
    let layout = gpu.layout(&[gpu.set(&bindings(gpu, false)).layout]);
    let pass = gpu.pass(Api::RenderPass, &[gpu.image(target(RGBA8, 8, 8))]);
    let counted = Graphics::new(SHADER).layout(layout).with_info(gpu, &pass, |info| {
        // The first also sets up the driver's compiler.
        Ok([(); 2].map(|()| count(|| _ = gpu.pipeline_from(Default::default(), info).unwrap()))[1])
    });
    counted.unwrap()
}
