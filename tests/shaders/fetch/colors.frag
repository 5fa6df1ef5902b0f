#version 460
#extension GL_EXT_shader_tile_image : require
// test: spirv1.0
layout(location = 0) tileImageEXT mediump attachmentEXT last;
layout(location = 2) tileImageEXT iattachmentEXT integers;
layout(location = 3) tileImageEXT uattachmentEXT naturals;
layout(location = 0) out vec4 color;

void main() {
    color = colorAttachmentReadEXT(last) + colorAttachmentReadEXT(integers) + colorAttachmentReadEXT(naturals, 0);
}
