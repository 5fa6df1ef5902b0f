#version 450

// It lies behind the eye.
void main() {
    gl_Position = vec4(0, 0, 0, -1);
    gl_PointSize = 1;
}
