// test: distances flatten
layout(location = 0) in vec4 position;
void main() {
    gl_Position = position;
    gl_ClipDistance[0] = position.x;
}
