// Direct3D 9 scenes, one for each thing that a Mali lacks.
#define COBJMACROS
#include <d3d9.h>

#include "pictures.h"

static IDirect3DDevice9 *device;
static IDirect3DSurface9 *target, *staging;

#define DO(what, ...) CHECK(IDirect3DDevice9_##what(device, ##__VA_ARGS__))

// Shader model 3 bytecode.
// Temporaries, inputs and outputs have the letters of a disassembly.
enum File { R, V, CONSTANT, O = 6, COLOR_OUT = 8 };
#define OP(opcode, ...) (opcode) | (sizeof((DWORD[]){__VA_ARGS__}) / 4) << 24, __VA_ARGS__
#define REGISTER(file, index) (1u << 31 | ((file) & 7) << 28 | ((file) & 24) << 8 | (index))
#define TO(file, index) (REGISTER(file, index) | D3DSP_WRITEMASK_ALL)
#define FROM(file, index) (REGISTER(file, index) | D3DVS_NOSWIZZLE)
#define DECLARE(usage, file, index) OP(D3DSIO_DCL, 1u << 31 | (usage), TO(file, index))
#define DEFINE(index, x, y, z, w) OP(D3DSIO_DEF, TO(CONSTANT, index), bits(x), bits(y), bits(z), bits(w))

struct Vertex {
    float position[3];
    D3DCOLOR color;
    float coordinate[2];
};

static const struct Vertex triangle[] = {
    {{-.91f, -.83f, .5f}, 0xffff0000, {0, 1}},
    {{-.13f, .93f, .5f}, 0xff00ff00, {.5f, 0}},
    {{.77f, -.61f, .5f}, 0xff0000ff, {1, 1}},
};

static void draw_triangle(void) {
    DO(DrawPrimitiveUP, D3DPT_TRIANGLELIST, 1, triangle, sizeof *triangle);
}

static void bind_stream(UINT stream, const void *data, UINT size, UINT stride) {
    IDirect3DVertexBuffer9 *buffer;
    void *mapped;
    DO(CreateVertexBuffer, size, 0, 0, D3DPOOL_DEFAULT, &buffer, NULL);
    CHECK(IDirect3DVertexBuffer9_Lock(buffer, 0, 0, &mapped, 0));
    memcpy(mapped, data, size);
    CHECK(IDirect3DVertexBuffer9_Unlock(buffer));
    DO(SetStreamSource, stream, buffer, 0, stride);
}

// Shaders for a SHORT2 position in stream 0, and a UBYTE4 colour in stream 1 that also moves it.
static void use_integer_vertices(void) {
    const DWORD vertex[] = {
        D3DVS_VERSION(3, 0),
        DECLARE(D3DDECLUSAGE_POSITION, V, 0), DECLARE(D3DDECLUSAGE_TEXCOORD, V, 1),
        DECLARE(D3DDECLUSAGE_POSITION, O, 0), DECLARE(D3DDECLUSAGE_TEXCOORD, O, 1),
        DEFINE(0, 1 / 1024.f, 1 / 1024.f, 1, 1), DEFINE(1, 1 / 512.f, 1 / 512.f, 0, 0),
        DEFINE(2, 1 / 255.f, 1 / 255.f, 1 / 255.f, 1 / 255.f),
        OP(D3DSIO_MUL, TO(R, 0), FROM(V, 0), FROM(CONSTANT, 0)),
        OP(D3DSIO_MAD, TO(O, 0), FROM(V, 1), FROM(CONSTANT, 1), FROM(R, 0)),
        OP(D3DSIO_MUL, TO(O, 1), FROM(V, 1), FROM(CONSTANT, 2)),
        D3DSIO_END,
    };
    const DWORD pixel[] = {
        D3DPS_VERSION(3, 0), DECLARE(D3DDECLUSAGE_TEXCOORD, V, 0),
        OP(D3DSIO_MOV, TO(COLOR_OUT, 0), FROM(V, 0)), D3DSIO_END,
    };
    const D3DVERTEXELEMENT9 elements[] = {
        {0, 0, D3DDECLTYPE_SHORT2, 0, D3DDECLUSAGE_POSITION, 0},
        {1, 0, D3DDECLTYPE_UBYTE4, 0, D3DDECLUSAGE_TEXCOORD, 0},
        D3DDECL_END(),
    };
    const int16_t positions[][2] = {{-931, -850}, {-333, 552}, {488, -925}};
    const uint8_t colors[][4] = {{255, 0, 10, 255}, {0, 200, 30, 128}, {40, 50, 250, 0}};
    IDirect3DVertexShader9 *vertex_shader;
    IDirect3DPixelShader9 *pixel_shader;
    IDirect3DVertexDeclaration9 *declaration;
    DO(CreateVertexShader, vertex, &vertex_shader);
    DO(CreatePixelShader, pixel, &pixel_shader);
    DO(CreateVertexDeclaration, elements, &declaration);
    DO(SetVertexShader, vertex_shader);
    DO(SetPixelShader, pixel_shader);
    DO(SetVertexDeclaration, declaration);
    bind_stream(0, positions, sizeof positions, sizeof *positions);
    bind_stream(1, colors, sizeof colors, sizeof *colors);
}

static void integer_vertices(void) {
    use_integer_vertices();
    DO(DrawPrimitive, D3DPT_TRIANGLELIST, 0, 1);
}

static void use_clip_planes(void) {
    DO(SetClipPlane, 0, ((float[]){-1, 0, 0, .26f}));
    DO(SetClipPlane, 3, ((float[]){0, 1, 0, .51f}));
    DO(SetRenderState, D3DRS_CLIPPLANEENABLE, 1 << 0 | 1 << 3);
}

static void step_rate(void) {
    IDirect3DIndexBuffer9 *indices;
    void *mapped;
    DO(CreateIndexBuffer, 6, 0, D3DFMT_INDEX16, D3DPOOL_DEFAULT, &indices, NULL);
    CHECK(IDirect3DIndexBuffer9_Lock(indices, 0, 0, &mapped, 0));
    memcpy(mapped, (uint16_t[]){0, 1, 2}, 6);
    CHECK(IDirect3DIndexBuffer9_Unlock(indices));
    use_integer_vertices();
    DO(SetIndices, indices);
    DO(SetStreamSourceFreq, 0, D3DSTREAMSOURCE_INDEXEDDATA | 4);
    DO(SetStreamSourceFreq, 1, D3DSTREAMSOURCE_INSTANCEDATA | 2);
    DO(DrawIndexedPrimitive, D3DPT_TRIANGLELIST, 0, 0, 3, 0, 1);
}

// The texture holds the rows of blocks in `from`, or else random ones.
static void compressed(D3DFORMAT format, const D3DLOCKED_RECT *from) {
    IDirect3DTexture9 *texture;
    D3DLOCKED_RECT locked;
    DO(CreateTexture, 16, 16, 1, 0, format, D3DPOOL_MANAGED, &texture, NULL);
    CHECK(IDirect3DTexture9_LockRect(texture, 0, &locked, NULL, 0));
    fill_randomly(locked.pBits, 4 * locked.Pitch);
    for (int row = 0; from && row < 4; row++)
        memcpy((char *)locked.pBits + row * locked.Pitch, (char *)from->pBits + row * from->Pitch, locked.Pitch);
    CHECK(IDirect3DTexture9_UnlockRect(texture, 0));
    DO(SetTexture, 0, (IDirect3DBaseTexture9 *)texture);
    draw_triangle();
}

// Such a surface cannot be sampled, so its blocks are copied to a texture.
static void color_fill(D3DFORMAT format) {
    IDirect3DSurface9 *surface;
    D3DLOCKED_RECT locked;
    DO(CreateOffscreenPlainSurface, 16, 16, format, D3DPOOL_DEFAULT, &surface, NULL);
    DO(ColorFill, surface, NULL, 0xffff8000);
    DO(ColorFill, surface, (&(RECT){4, 8, 12, 16}), 0xff0040ff);
    CHECK(IDirect3DSurface9_LockRect(surface, &locked, NULL, D3DLOCK_READONLY));
    compressed(format, &locked);
    CHECK(IDirect3DSurface9_UnlockRect(surface));
}

static void start(void) {
    HWND window = CreateWindowA("static", "", 0, 0, 0, SIDE, SIDE, NULL, NULL, NULL, NULL);
    D3DPRESENT_PARAMETERS present = {
        .BackBufferWidth = SIDE, .BackBufferHeight = SIDE, .BackBufferFormat = D3DFMT_A8R8G8B8,
        .SwapEffect = D3DSWAPEFFECT_COPY, .Windowed = TRUE,
    };
    IDirect3D9 *direct3d = Direct3DCreate9(D3D_SDK_VERSION);
    check(direct3d ? S_OK : E_FAIL, "Direct3DCreate9");
    CHECK(IDirect3D9_CreateDevice(direct3d, 0, D3DDEVTYPE_HAL, window, D3DCREATE_HARDWARE_VERTEXPROCESSING, &present, &device));
    DO(GetRenderTarget, 0, &target);
    DO(CreateOffscreenPlainSurface, SIDE, SIDE, D3DFMT_A8R8G8B8, D3DPOOL_SYSTEMMEM, &staging, NULL);
    DO(SetRenderState, D3DRS_LIGHTING, FALSE);
    DO(SetRenderState, D3DRS_CULLMODE, D3DCULL_NONE);
    DO(SetFVF, D3DFVF_XYZ | D3DFVF_DIFFUSE | D3DFVF_TEX1);
}

// Returns the state to go back to after the scene.
static IDirect3DStateBlock9 *begin(void) {
    IDirect3DStateBlock9 *state;
    DO(CreateStateBlock, D3DSBT_ALL, &state);
    DO(Clear, 0, NULL, D3DCLEAR_TARGET, 0x66193350, 1, 0);
    DO(BeginScene);
    return state;
}

static void end(IDirect3DStateBlock9 *state, const char *name, int tolerance) {
    D3DLOCKED_RECT locked;
    DO(EndScene);
    DO(GetRenderTargetData, target, staging);
    CHECK(IDirect3DSurface9_LockRect(staging, &locked, NULL, D3DLOCK_READONLY));
    judge(name, locked.pBits, locked.Pitch, tolerance);
    CHECK(IDirect3DSurface9_UnlockRect(staging));
    DO(Present, NULL, NULL, NULL, NULL);
    CHECK(IDirect3DStateBlock9_Apply(state));
}

#define SCENE(name, tolerance, ...) state = begin(), __VA_ARGS__, end(state, name, tolerance)

int main(int count, char **arguments) {
    IDirect3DStateBlock9 *state;
    take_arguments(count, arguments);
    start();
    // A colour that the layer's shaders clip may round the other way, and DXT has no one right decoding.
    SCENE("9-clip-planes", 1, use_clip_planes(), draw_triangle());
    SCENE("9-clip-planes-with-shaders", 1, use_clip_planes(), integer_vertices());
    SCENE("9-wireframe", 1, DO(SetRenderState, D3DRS_FILLMODE, D3DFILL_WIREFRAME), draw_triangle());
    SCENE("9-ubyte4-and-short2", 0, integer_vertices());
    SCENE("9-step-rate", 0, step_rate());
    SCENE("9-dxt1", 2, compressed(D3DFMT_DXT1, NULL));
    SCENE("9-dxt5", 2, compressed(D3DFMT_DXT5, NULL));
    SCENE("9-color-fill-dxt1", 2, color_fill(D3DFMT_DXT1));
    SCENE("9-color-fill-dxt5", 2, color_fill(D3DFMT_DXT5));
    finish();
}
