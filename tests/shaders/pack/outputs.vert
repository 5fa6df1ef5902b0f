layout(location = 2) out vec2 first;
layout(location = 5) out float unread;
layout(location = 7, component = 1) out float second;
void main() {
    gl_Position = vec4(first = vec2(unread = second = 1.0), 0, 1);
}
