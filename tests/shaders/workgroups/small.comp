// test: unchanged
layout(local_size_x = 16, local_size_y = 8) in;
void main() { barrier(); }
