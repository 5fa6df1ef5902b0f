// test: flatten
layout(lines) in;
layout(line_strip, max_vertices = 2) out;
layout(location = 0) out float linear;
layout(location = 1) out float tag;
void main() {
    for (int i = 0; i < 2; i++) {
        gl_Position = gl_in[i].gl_Position;
        linear = tag = i;
        EmitVertex();
    }
}
