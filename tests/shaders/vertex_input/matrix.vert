// Only the first column is converted.
#version 450
layout(location = 4) in mat2 columns;
void main() { gl_Position = columns[gl_VertexIndex & 1].xyxy; }
