// test: xor
#extension GL_EXT_shader_tile_image : require
layout(non_coherent_color_attachment_readEXT) in;
layout(location = 0) tileImageEXT attachmentEXT below[2];
layout(location = 0) out float color;
void main() { color = colorAttachmentReadEXT(below[1]).x; }
