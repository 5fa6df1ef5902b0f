// test: spirv1.4
#extension GL_EXT_control_flow_attributes : require
#extension GL_EXT_control_flow_attributes2 : require
struct Row { vec2 head; uint cells[3]; };
layout(binding = 0) buffer Rows { Row rows[2]; uint which; };
layout(binding = 1, r32i) uniform iimage2D image;
void main() {
    Row a = rows[0], b = rows[1];
    vec2 x = a.head, y = b.head;
    bool first = which == 0;
    Row c = first ? a : b;
    c.head = first ? x : y;
    [[dependency_length(2), max_iterations(9), peel_count(1)]]
    for (int i = imageLoad(image, ivec2(0)).x; i < 2; i++) rows[i] = c;
}
