// test: drop
layout(triangles) in;
layout(triangle_strip, max_vertices = 3) out;
void main() { gl_PointSize = gl_in[1].gl_PointSize; EmitVertex(); }
