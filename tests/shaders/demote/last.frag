// test: spirv1.6
// Nothing needs the quad after the demotion, so it is a kill.
#extension GL_EXT_demote_to_helper_invocation : require
layout(binding = 0) uniform sampler2D picture;
layout(location = 0) out vec4 color;
void main() {
    color = texture(picture, gl_FragCoord.xy);
    if (color.a < 0.5) demote;
}
