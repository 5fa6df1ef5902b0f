// test: spirv1.6
layout(local_size_x_id = 0) in;
shared uint last;
uint wait(inout uint count) {
    barrier();
    return ++count;
}
void main() {
    uint count = gl_LocalInvocationIndex;
    last = gl_WorkGroupSize.x * count + wait(count);
}
