// Draws a point only if the driver reads an attribute that ends with its buffer, before the stride
// does and beside one that lies past the end.
// After a change: glslang -V -g0 last_vertex.vert -o last_vertex.spv
#version 450

layout(location = 0) in uint bound;
layout(location = 1) in uint unbound;

void main() {
    // Either place is in the viewport, and keeps the compiler from dropping `unbound`.
    gl_Position = vec4(bound == 1u ? 0.0 : 9.0, unbound == 0u ? 0.0 : 0.25, 0.5, 1.0);
    gl_PointSize = 1.0;
}
