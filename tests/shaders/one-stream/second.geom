#version 450
layout(points) in;
layout(points, max_vertices = 3) out;
layout(constant_id = 0) const int CHOSEN = 2;
layout(location = 0, stream = 0, xfb_buffer = 0, xfb_offset = 0) out float first;
layout(location = 1, stream = 1, xfb_buffer = 1, xfb_offset = 0) out float second;
layout(location = 2, stream = 2, xfb_buffer = 2, xfb_offset = 0) out Block { float third; };
void main() {
    first = second = third = 1;
    EmitVertex();
    EmitStreamVertex(CHOSEN);
    EndStreamPrimitive(CHOSEN);
    EmitStreamVertex(2);
}
