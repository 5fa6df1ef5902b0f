// A second invocation would store again.
layout(points) in;
layout(points, max_vertices = 256) out;
layout(binding = 0) buffer Counts { uint count; };
void main() {
    gl_Position = vec4(atomicAdd(count, 1));
    EmitVertex();
}
