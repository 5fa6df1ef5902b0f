// test: spirv1.6
layout(local_size_x_id = 3, local_size_y = 4) in;
void main() {}
