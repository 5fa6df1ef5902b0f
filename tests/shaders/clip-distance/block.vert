#version 460
layout(location = 0) in vec4 position;
void main() {
    gl_Position = position;
    gl_ClipDistance[0] = position.x;
    gl_ClipDistance[1] = position.y;
    gl_CullDistance[0] = position.z;
}
