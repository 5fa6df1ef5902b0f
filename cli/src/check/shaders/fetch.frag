#version 450
#extension GL_EXT_shader_tile_image : require
precision highp float;
precision highp int;

layout(location = 0) in vec4 color;
layout(location = 0) tileImageEXT highp attachmentEXT last;
layout(location = 0) out vec4 result;

uvec4 bytes(vec4 value) { return uvec4(value * 255.0 + 0.5); }

void main() { result = vec4((bytes(colorAttachmentReadEXT(last)) * 5 + bytes(color)) & 255) / 255.0; }
