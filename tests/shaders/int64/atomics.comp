// test: refused
#extension GL_EXT_shader_explicit_arithmetic_types : require
#extension GL_EXT_shader_atomic_int64 : require
shared uint64_t count;
void main() { atomicAdd(count, 1); }
