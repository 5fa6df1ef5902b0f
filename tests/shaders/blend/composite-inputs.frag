// Each column of a matrix and each member of a structure moves back to the pixel's centre.
// test: multisampled
struct Pair { float first; vec2 second; };
layout(location = 0) in mat2 matrix;
layout(location = 2) in Pair pair;
layout(location = 0) out vec4 color;
void main() { color = vec4(matrix[1], pair.second); }
