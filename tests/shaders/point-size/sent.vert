void main() { gl_PointSize = 3; }
