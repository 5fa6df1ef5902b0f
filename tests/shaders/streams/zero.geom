#version 450
layout(points) in;
layout(points, max_vertices = 1) out;
layout(location = 0, stream = 0) out float value;
void main() {
    value = 1;
    gl_Position = gl_in[0].gl_Position;
    EmitStreamVertex(0);
    EndStreamPrimitive(0);
}
