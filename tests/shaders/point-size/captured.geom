// test: last
layout(points) in;
layout(line_strip, max_vertices = 2) out;
out gl_PerVertex { layout(xfb_offset = 4) float gl_PointSize; };
void main() { gl_PointSize = 2; EmitVertex(); }
