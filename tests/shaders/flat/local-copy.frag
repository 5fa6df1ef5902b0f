// From SPIR-V 1.5 on, the type of a local variable cannot be a block.
// test: invalid strip spirv1.6
struct Mixed { float f; int i; };
layout(location = 0) flat in Mixed one;
layout(location = 2) flat in Mixed several[2];
layout(location = 0) out int color;
void main() {
    Mixed local = one;
    color = local.i + several[1].i;
}
