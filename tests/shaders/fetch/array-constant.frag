#version 460
#extension GL_EXT_shader_tile_image : require
layout(location = 0) tileImageEXT attachmentEXT last[2][2];
layout(location = 0) out float alpha;

void main() { alpha = colorAttachmentReadEXT(last[1][1]).a; }
