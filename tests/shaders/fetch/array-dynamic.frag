#version 460
#extension GL_EXT_shader_tile_image : require
// Location 2 has no attachment.
// test: bound
#extension GL_EXT_nonuniform_qualifier : require
layout(location = 1) tileImageEXT attachmentEXT last[3];
layout(location = 0) flat in int i;
layout(location = 0) out vec4 color;

void main() { color = colorAttachmentReadEXT(last[nonuniformEXT(i)]); }
