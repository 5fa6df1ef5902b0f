// test: spirv1.5
#extension GL_EXT_buffer_reference : require
layout(buffer_reference) buffer Far { uint count; };
struct Link { Far far; };
layout(binding = 0) buffer Kept { Link link; };
void main() {
    Link copy = link;
    copy.far.count++;
}
