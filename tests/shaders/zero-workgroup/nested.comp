#extension GL_EXT_null_initializer : require
layout(local_size_x = 4, local_size_y = 2) in;
layout(constant_id = 0) const int LENGTH = 3;
struct Row { vec2 head; uint cells[LENGTH]; };
shared Row rows[5] = {};
shared uint unused[64] = {};
layout(binding = 0) buffer Result { uint result; };
void main() { result = rows[1].cells[2]; }
