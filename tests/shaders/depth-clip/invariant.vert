layout(location = 0) in vec4 position;
invariant gl_Position;
void main() {
    gl_Position = position;
}
