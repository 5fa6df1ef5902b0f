layout(lines) in;
layout(points, max_vertices = 1) out;
layout(location = 0) in ivec3 cells[];
void main() { ivec3 both[2] = cells; gl_Position = vec4(both[0], cells[1].z); EmitVertex(); }
