// Makes the arguments of an indirect draw from a transform feedback counter, inside a pass.
// After a change: glslang -V -g0 arguments.vert -o arguments.spv
#version 450

layout(location = 0) in uint counter;
// The instances, the first of them, what is taken off the counter, and the vertex stride.
layout(location = 1) in uvec4 draw;
layout(location = 0, xfb_buffer = 0, xfb_offset = 0) out uvec4 arguments;
out gl_PerVertex { vec4 gl_Position; float gl_PointSize; };

void main() {
    arguments = uvec4((max(counter, draw.z) - draw.z) / draw.w, draw.x, 0u, draw.y);
    gl_Position = vec4(0.0, 0.0, 0.0, 1.0);
    gl_PointSize = 1.0;
}
