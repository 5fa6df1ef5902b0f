//! Shaders that leave few locations, or none, for the layer's varyings.

use vk::ShaderStageFlags as Stage;
use vkmend_tests::*;

use crate::clip_distance::TWO_PLANES;
use crate::raster::*;

/// Varyings of the given locations and types. The fragment shader shows the first `read` of them.
fn passing(varyings: &[(u32, &str)], read: usize, block: &str, body: &str) -> Draw {
    let declare = |way: &str, count: usize| -> String {
        let each = varyings[..count].iter();
        each.map(|(at, ty)| format!("layout(location = {at}) {way} {ty} v{at};\n")).collect()
    };
    let ty = |ty: &str| ty.trim_start_matches("flat ").to_owned();
    let writes = varyings.iter().map(|(at, it)| format!("v{at} = {}(at.y + {at});", ty(it)));
    let sum = varyings[..read]
        .iter()
        .map(|(at, _)| format!("+ vec4(v{at}.x) * sin({at}.0 * vec4(1, 2, 3, 4))"));
    let declared = format!(
        "out gl_PerVertex {{ vec4 gl_Position; {block} }}; {}",
        declare("out", varyings.len())
    );
    Draw::new(
        vertex(
            &declared,
            "(at.x - 3.0625) / 10.0",
            &format!("{body} {}", writes.collect::<String>()),
        ),
        shading(
            &declare("in", read),
            &format!("color = 0.5 + (vec4(0) {}) / 150.0;", sum.collect::<String>()),
        ),
    )
}

fn all(ty: &str, count: u32) -> Vec<(u32, &str)> {
    (0..count).map(|at| (at, ty)).collect()
}

#[test]
fn distances_take_the_room_that_their_built_ins_leave() {
    let draw = passing(&all("vec4", 30), 30, "float gl_ClipDistance[2];", TWO_PLANES);
    Pair::on("mali-g78").agree_in_part("thirty", &[draw], Way::default());
}

#[test]
fn varyings_move_together_to_make_room() {
    // So many cannot enter a geometry shader, so the depth is computed from a varying.
    let pair = Pair { may_warn: true, ..Pair::on("mali-g52") };
    let mixed = (0..31)
        .map(|at| (at, ["vec3", "float", "flat ivec2", "vec2", "flat float"][at as usize % 5]));
    for (name, varyings, read) in
        [("partly filled", mixed.collect(), 31), ("unread", all("vec4", 31), 29)]
    {
        pair.agree(name, &[passing(&varyings, read, "", "").paired((false, true))], Way::default());
    }
    // The last location lies where the sample mask needs room.
    let draw =
        passing(&[(3, "vec4"), (30, "vec4")], 2, "", "").paired((true, true)).biased(0.0, 2.0, 0.0);
    Pair::on("mali-g78").agree_in_part("gaps", &[draw], Way::multisampled());
}

#[test]
fn with_every_component_taken_each_vertex_is_clamped() {
    let (pair, way) = (Pair::on("mali-g52"), Way::default());
    let beyond = "gl_Position.z = w * (2.0 + at.x);";
    let draws = [passing(&all("vec4", 31), 31, "", beyond).paired((false, true))];
    let (drawn, expected) =
        (pair.is_inexact("no-room", &draws, way), render(&pair.reference, &draws, way));
    assert_close(&drawn.colors, &expected.colors, 1.0);
    assert_close(&drawn.depths, &expected.depths, 1e-6);
}

#[test]
fn the_weak_driver_counts_built_ins() {
    let gpu = Gpu::new(&driver("mali-g78,maxVertexOutputComponents=64"));
    let vertex = |block: &str| {
        let source = format!(
            "out gl_PerVertex {{ vec4 gl_Position; {block} }}; layout(location = 0) out vec4 all[15];
            void main() {{ gl_Position = all[14] = vec4(0); }}"
        );
        gpu.try_module(&glsl(Stage::VERTEX, &source))
    };
    assert!(vertex("").is_ok());
    assert!(vertex("float gl_PointSize;").is_err());
    assert_eq!(gpu.probe().take_violations().len(), 1);
}
