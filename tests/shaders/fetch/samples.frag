#version 460
#extension GL_EXT_shader_tile_image : require
// test: multisampled spirv1.6
layout(location = 0) tileImageEXT attachmentEXT last;
layout(location = 0) out vec4 color;

void main() {
    color = colorAttachmentReadEXT(last) + colorAttachmentReadEXT(last, gl_SampleID) + depthAttachmentReadEXT(2);
}
