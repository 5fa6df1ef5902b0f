#version 460
#extension GL_EXT_shader_tile_image : require
// test: spirv1.5 -g
layout(location = 0) tileImageEXT attachmentEXT one;
layout(location = 1) tileImageEXT attachmentEXT many[2];
layout(location = 0) out vec2 color;

vec2 inner(attachmentEXT image) { return colorAttachmentReadEXT(image).rb; }
vec2 outer(attachmentEXT image) { return inner(image); }
vec2 pick(attachmentEXT images[2], int i) { return colorAttachmentReadEXT(images[i]).rb; }
vec2 same_signature(int i) { return vec2(i); }

void main() { color = outer(one) + pick(many, 1) + same_signature(1); }
