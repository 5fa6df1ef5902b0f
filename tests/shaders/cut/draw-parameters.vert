#version 460
// test: spirv1.5
layout(location = 0, xfb_offset = 0) out int captured;

int base() { return gl_BaseVertex + gl_BaseInstance; }

void main() { captured = base() + gl_DrawID + gl_InstanceIndex; }
