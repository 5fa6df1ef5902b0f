#version 460
layout(lines) in;
layout(points, max_vertices = 1) out;
in gl_PerVertex { float gl_ClipDistance[2]; } gl_in[];
layout(xfb_buffer = 1) out gl_PerVertex { layout(xfb_offset = 8) float gl_ClipDistance[2]; };
void main() { gl_ClipDistance[1] = gl_in[0].gl_ClipDistance[1]; EmitVertex(); }
