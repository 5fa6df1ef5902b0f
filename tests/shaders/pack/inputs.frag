layout(location = 2) in vec2 first;
layout(location = 7, component = 1) in float second;
layout(location = 0) out vec4 color;
void main() {
    color = vec4(first, second, 1);
}
