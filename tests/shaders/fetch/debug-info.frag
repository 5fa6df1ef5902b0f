#version 460
#extension GL_EXT_shader_tile_image : require
// test: spirv1.6 -gVS
layout(location = 0) tileImageEXT attachmentEXT first;
layout(location = 1) tileImageEXT attachmentEXT second;
layout(location = 2) out vec4 color;

vec4 last(attachmentEXT image) { return colorAttachmentReadEXT(image); }

void main() {
    vec4 sum = last(first) + last(second);
    color += sum;
}
