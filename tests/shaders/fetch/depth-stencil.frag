#version 460
#extension GL_EXT_shader_tile_image : require
// test: bound
layout(early_fragment_tests) in;
layout(non_coherent_depth_attachment_readEXT) in;
layout(location = 2) out vec2 color;

void main() { color = vec2(depthAttachmentReadEXT(), stencilAttachmentReadEXT()); }
