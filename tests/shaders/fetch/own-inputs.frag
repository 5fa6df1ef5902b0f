#version 460
// glslang takes subpass inputs only before the extension is enabled.
// test: own-inputs
layout(set = 1, binding = 0, input_attachment_index = 1) uniform subpassInput own[2];
vec4 own_value() { return subpassLoad(own[1]); }
#extension GL_EXT_shader_tile_image : require
layout(location = 0) tileImageEXT attachmentEXT last;
layout(location = 0) out vec4 color;

void main() {
    color = own_value() + colorAttachmentReadEXT(last) + depthAttachmentReadEXT() + stencilAttachmentReadEXT();
}
