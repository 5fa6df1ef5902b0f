#version 460
#extension GL_EXT_shader_tile_image : require
layout(constant_id = 0) const int which = 0;
layout(constant_id = 1) const int count = 1;
layout(location = 0) tileImageEXT attachmentEXT last[count];
layout(location = 2) tileImageEXT uattachmentEXT next;
layout(location = 0) out vec4 color;

void main() { color = colorAttachmentReadEXT(last[which]); }
