#version 460
layout(triangles) in;
layout(triangle_strip, max_vertices = 4) out;
layout(location = 0) out Block { vec2 uv; flat int tag; } block;
void main() {
    for (int i = 0; i < 4; i++) {
        gl_Position = gl_in[i % 3].gl_Position;
        block.uv = vec2(i);
        block.tag = i;
        EmitVertex();
    }
    EndPrimitive();
}
