// Direct3D 11 scenes, one for each thing that a Mali lacks. With --frames, it times frames instead,
// and with --load it only loads textures.
#define COBJMACROS
#define INITGUID
#include <d3d11_1.h>

#include "dxbc.h"

static ID3D11Device *device;
static ID3D11DeviceContext1 *context;
static ID3D11Texture2D *target, *staging;
static ID3D11RenderTargetView *color_view;
static ID3D11DepthStencilView *depth_view;

#define MAKE(what, ...) CHECK(ID3D11Device_Create##what(device, __VA_ARGS__))
#define DO(what, ...) ID3D11DeviceContext1_##what(context, ##__VA_ARGS__)

struct Vertex {
    float position[4], color[4];
};

// Two triangles that overlap. The first is cut by the near plane, and the second has little alpha.
static const struct Vertex triangles[] = {
    {{-.91f, -.83f, -.4f, 1}, {1, 0, 0, 1}},   {{-.13f, .93f, .5f, 1}, {0, 1, 0, 1}},
    {{.77f, -.61f, .9f, 1}, {0, 0, 1, 1}},     {{-.71f, .67f, .3f, 1}, {1, 1, 0, .2f}},
    {{.89f, .79f, .3f, 1}, {0, 1, 1, .3f}},    {{.21f, -.95f, .3f, 1}, {1, 0, 1, .4f}},
};
// One that covers the target, with coordinates from 0 to 1 across it as its colour.
static const struct Vertex whole[] = {
    {{-1, 1, 0, 1}, {0, 0, 0, 1}}, {{3, 1, 0, 1}, {2, 0, 0, 1}}, {{-1, -3, 0, 1}, {0, 2, 0, 1}},
};

#define POSITION_OUT {"SV_Position", 0, 0, XYZW, POSITION}
#define COLOR(index) {"COLOR", index, 1 + index, XYZW, PLAIN}
static const struct Element attributes[] = {{"POSITION", 0, 0, XYZW, PLAIN}, COLOR(0), {0}};
static const struct Element varyings[] = {POSITION_OUT, COLOR(0), {0}};
static const struct Element one_target[] = {{"SV_Target", 0, 0, XYZW, PLAIN}, {0}};
#define PASS_ON(reg) OP(MOV, TO(O, reg, XYZW), FROM(V, reg))
#define RESULT TO(O, 0, XYZW)

static ID3D11Buffer *buffer(UINT bind, const void *data, UINT size) {
    ID3D11Buffer *made;
    D3D11_BUFFER_DESC description = {.ByteWidth = size, .BindFlags = bind};
    MAKE(Buffer, &description, data ? &(D3D11_SUBRESOURCE_DATA){.pSysMem = data} : NULL, &made);
    return made;
}

static void bind_vertices(UINT slot, ID3D11Buffer *vertices, UINT stride) {
    DO(IASetVertexBuffers, slot, 1, &vertices, &stride, &(UINT){0});
}
#define USE_VERTICES(slot, array) \
    bind_vertices(slot, buffer(D3D11_BIND_VERTEX_BUFFER, array, sizeof array), sizeof *array)

// `third` is the input after the position and the colour, if the shader has one.
static void use_vertex_shader(struct Bytecode code, const D3D11_INPUT_ELEMENT_DESC *third) {
    D3D11_INPUT_ELEMENT_DESC inputs[3] = {
        {.SemanticName = "POSITION", .Format = DXGI_FORMAT_R32G32B32A32_FLOAT},
        {.SemanticName = "COLOR", .Format = DXGI_FORMAT_R32G32B32A32_FLOAT, .AlignedByteOffset = 16},
    };
    if (third) inputs[2] = *third;
    ID3D11VertexShader *shader;
    ID3D11InputLayout *layout;
    MAKE(VertexShader, code.words, 4 * code.count, NULL, &shader);
    MAKE(InputLayout, inputs, third ? 3 : 2, code.words, 4 * code.count, &layout);
    DO(VSSetShader, shader, NULL, 0);
    DO(IASetInputLayout, layout);
}

static void use_pixel_shader(struct Bytecode code) {
    ID3D11PixelShader *shader;
    MAKE(PixelShader, code.words, 4 * code.count, NULL, &shader);
    DO(PSSetShader, shader, NULL, 0);
}

static void use_rasterizer(D3D11_FILL_MODE fill, BOOL clips_depth) {
    ID3D11RasterizerState *state;
    D3D11_RASTERIZER_DESC description = {.FillMode = fill, .CullMode = D3D11_CULL_NONE, .DepthClipEnable = clips_depth};
    MAKE(RasterizerState, &description, &state);
    DO(RSSetState, state);
}

// Samples `texture` at the colour, over the whole target.
static void show_texture(void *texture, enum Dimension dimension, const D3D11_SHADER_RESOURCE_VIEW_DESC *as) {
    ID3D11ShaderResourceView *view;
    MAKE(ShaderResourceView, texture, as, &view);
    DO(PSSetShaderResources, 0, 1, &view);
    use_pixel_shader(ASSEMBLE(PIXEL, varyings, one_target,
        FLOAT_RESOURCE(0, dimension), OP(DCL_SAMPLER, SLOT(SAMPLER, 0)),
        OP(SAMPLE, RESULT, FROM(V, 1), FROM(RESOURCE, 0), SLOT(SAMPLER, 0))));
    USE_VERTICES(0, whole);
    DO(Draw, 3, 0);
}

// Clears the target, and binds the triangles with shaders that pass their colours on.
static void begin(void) {
    DO(ClearState);
    DO(ClearRenderTargetView, color_view, ((float[]){.1f, .2f, .3f, .4f}));
    DO(ClearDepthStencilView, depth_view, D3D11_CLEAR_DEPTH, 1, 0);
    DO(OMSetRenderTargets, 1, &color_view, depth_view);
    DO(RSSetViewports, 1, (&(D3D11_VIEWPORT){0, 0, SIDE, SIDE, 0, 1}));
    DO(IASetPrimitiveTopology, D3D11_PRIMITIVE_TOPOLOGY_TRIANGLELIST);
    use_rasterizer(D3D11_FILL_SOLID, TRUE);
    use_vertex_shader(ASSEMBLE(VERTEX, attributes, varyings, PASS_ON(0), PASS_ON(1)), NULL);
    use_pixel_shader(ASSEMBLE(PIXEL, varyings, one_target, OP(MOV, RESULT, FROM(V, 1))));
    USE_VERTICES(0, triangles);
}

static D3D11_MAPPED_SUBRESOURCE read_back(void) {
    D3D11_MAPPED_SUBRESOURCE mapped;
    DO(CopyResource, (ID3D11Resource *)staging, (ID3D11Resource *)target);
    CHECK(DO(Map, (ID3D11Resource *)staging, 0, D3D11_MAP_READ, 0, &mapped));
    return mapped;
}

static void end(const char *name, int tolerance) {
    D3D11_MAPPED_SUBRESOURCE mapped = read_back();
    judge(name, mapped.pData, mapped.RowPitch, tolerance);
    DO(Unmap, (ID3D11Resource *)staging, 0);
}

static void clip_and_cull_distances(void) {
    const struct Element outputs[] = {
        POSITION_OUT, COLOR(0), {"SV_ClipDistance", 0, 2, X, CLIP_DISTANCE}, {"SV_CullDistance", 0, 2, Y, CULL_DISTANCE}, {0},
    };
    use_vertex_shader(ASSEMBLE(VERTEX, attributes, outputs, PASS_ON(0), PASS_ON(1),
        OP(DP4, TO(O, 2, X), FROM(V, 0), FLOATS(-1, 0, 0, .25f)),
        OP(DP4, TO(R, 0, Y), FROM(V, 1), FLOATS(0, 0, 0, 1)),
        OP(ADD, TO(O, 2, Y), FROM(R, 0), FLOATS(0, -.5f, 0, 0))), NULL);
    DO(Draw, 6, 0);
}

static void dual_source(void) {
    const struct Element outputs[] = {one_target[0], {"SV_Target", 1, 1, XYZW, PLAIN}, {0}};
    use_pixel_shader(ASSEMBLE(PIXEL, varyings, outputs, OP(MOV, RESULT, FROM(V, 1)),
        OP(MAD, TO(O, 1, XYZW), FROM(V, 1), FLOATS(.5f, -.5f, .25f, 0), FLOATS(.25f, .75f, .5f, .5f))));
    ID3D11BlendState *state;
    D3D11_BLEND_DESC blend = {.RenderTarget = {{
        TRUE, D3D11_BLEND_SRC_ALPHA, D3D11_BLEND_INV_SRC1_COLOR, D3D11_BLEND_OP_ADD,
        D3D11_BLEND_SRC1_ALPHA, D3D11_BLEND_ONE, D3D11_BLEND_OP_ADD, XYZW,
    }}};
    MAKE(BlendState, &blend, &state);
    DO(OMSetBlendState, state, NULL, ~0u);
    DO(OMSetRenderTargets, 1, &color_view, NULL);
    DO(Draw, 6, 0);
}

static void wireframe(void) {
    use_rasterizer(D3D11_FILL_WIREFRAME, TRUE);
    DO(Draw, 3, 3);
}

#define CORNER(vertex) \
    OP(MOV, RESULT, FROM_2D(V, vertex, 0)), OP(MOV, TO(O, 1, XYZW), FROM_2D(V, vertex, 1))
// Viewport 1 gets a mirror image.
#define CORNER_IN(viewport, vertex) CORNER(vertex), \
    OP(MUL, RESULT, FROM_2D(V, vertex, 0), FLOATS(1 - 2 * viewport, 1, 1, 1)), OP(MOV, TO(O, 2, X), INTS(viewport, 0, 0, 0)), BARE(EMIT)
#define TRIANGLE_IN(viewport) CORNER_IN(viewport, 0), CORNER_IN(viewport, 1), CORNER_IN(viewport, 2), BARE(CUT)

static void send_to_two_viewports(void) {
    const struct Element outputs[] = {POSITION_OUT, COLOR(0), {"SV_ViewportArrayIndex", 0, 2, X, VIEWPORT_INDEX}, {0}};
    struct Bytecode code = ASSEMBLE(GEOMETRY, varyings, outputs, TRIANGLE_IN(0), TRIANGLE_IN(1));
    ID3D11GeometryShader *shader;
    MAKE(GeometryShader, code.words, 4 * code.count, NULL, &shader);
    DO(GSSetShader, shader, NULL, 0);
}

static void two_viewports(void) {
    send_to_two_viewports();
    DO(RSSetViewports, 2, ((D3D11_VIEWPORT[]){{0, 0, 32, 64, 0, 1}, {32, 16, 32, 32, .5f, 1}}));
    DO(Draw, 6, 0);
}

// Direct3D drops what is sent to such a viewport. Lavapipe takes the one that was set last, so an
// empty one comes first.
static void viewport_not_set(void) {
    const D3D11_VIEWPORT viewports[] = {{8, 0, 32, 64, .5f, 1}, {0, 0, 0, 0, 0, 1}};
    send_to_two_viewports();
    DO(RSSetViewports, 2, viewports);
    DO(Draw, 3, 0);
    DO(RSSetViewports, 1, viewports);
    DO(Draw, 3, 3);
}

// Adds a third input, from slot 1, to the position and the colour.
static void add_third_input(DXGI_FORMAT format, UINT step_rate) {
    const struct Element inputs[] = {attributes[0], COLOR(0), COLOR(1), {0}};
    D3D11_INPUT_CLASSIFICATION rate = step_rate ? D3D11_INPUT_PER_INSTANCE_DATA : D3D11_INPUT_PER_VERTEX_DATA;
    use_vertex_shader(ASSEMBLE(VERTEX, inputs, varyings,
        OP(MAD, RESULT, FROM(V, 2), FLOATS(1, 1, 0, 0), FROM(V, 0)),
        OP(MAD, TO(O, 1, XYZW), FROM(V, 2), FLOATS(.5f, .5f, .5f, .5f), FROM(V, 1))),
        &(D3D11_INPUT_ELEMENT_DESC){"COLOR", 1, format, 1, 0, rate, step_rate});
}

static void step_rate(void) {
    const float shifts[][2] = {{9, 9}, {-.5f, 0}, {.25f, .5f}, {.5f, -.25f}, {9, 9}};
    add_third_input(DXGI_FORMAT_R32G32_FLOAT, 2);
    USE_VERTICES(1, shifts);
    DO(DrawInstanced, 3, 5, 3, 1);
}

static void depth_clip_off(void) {
    use_rasterizer(D3D11_FILL_SOLID, FALSE);
    DO(Draw, 6, 0);
}

static void texture_1d(void) {
    uint8_t texels[16 * 4];
    fill_randomly(texels, sizeof texels);
    ID3D11Texture1D *texture;
    D3D11_TEXTURE1D_DESC description = {16, 1, 1, DXGI_FORMAT_R8G8B8A8_UNORM, .BindFlags = D3D11_BIND_SHADER_RESOURCE};
    MAKE(Texture1D, &description, &(D3D11_SUBRESOURCE_DATA){.pSysMem = texels}, &texture);
    show_texture(texture, TEXTURE_1D, NULL);
}

#define ADD_TO_SUM(...) __VA_ARGS__, OP(ADD, TO(R, 1, XYZW), FROM(R, 1), FROM(R, 0))
#define TERM TO(R, 0, XYZW)

// A null vertex buffer's alpha may be 0 or 1, so its format has one, which is then 0.
static void unbound(void) {
    add_third_input(DXGI_FORMAT_R32G32B32A32_FLOAT, 0);
    use_pixel_shader(ASSEMBLE(PIXEL, varyings, one_target,
        CONSTANT_BUFFER(0, 2), OP(DCL_SAMPLER, SLOT(SAMPLER, 0)),
        FLOAT_RESOURCE(0, TEXTURE_2D), FLOAT_RESOURCE(1, TEXTURE_CUBE), FLOAT_RESOURCE(2, BUFFER),
        OP(ADD, TO(R, 1, XYZW), FROM(V, 1), FROM_2D(CONSTANTS, 0, 1)),
        ADD_TO_SUM(OP(SAMPLE, TERM, FROM(V, 1), FROM(RESOURCE, 0), SLOT(SAMPLER, 0))),
        ADD_TO_SUM(OP(SAMPLE, TERM, FROM(V, 1), FROM(RESOURCE, 1), SLOT(SAMPLER, 0))),
        ADD_TO_SUM(OP(LD, TERM, INTS(3, 0, 0, 0), FROM(RESOURCE, 2))),
        ADD_TO_SUM(OP(RESINFO, TERM, INTS(0, 0, 0, 0), FROM(RESOURCE, 0))),
        OP(MUL, TO(O, 0, 7), FROM(R, 1), FLOATS(.5f, .5f, .5f, 0)),
        OP(MOV, TO(O, 0, 8), FLOATS(1, 1, 1, 1))));
    DO(Draw, 6, 0);
}

// Each column reads its own constant, and only the first 16 of the 64 are bound.
static void past_the_constants(void) {
    float values[64][4];
    for (int at = 0; at < 64 * 4; at++) values[at / 4][at % 4] = (at % 7 + 1) / 8.f;
    ID3D11Buffer *constants = buffer(D3D11_BIND_CONSTANT_BUFFER, values, sizeof values);
    DO(PSSetConstantBuffers1, 0, 1, &constants, &(UINT){0}, &(UINT){16});
    use_pixel_shader(ASSEMBLE(PIXEL, varyings, one_target, CONSTANT_BUFFER(0, 64),
        OP(MUL, TERM, FROM(V, 1), FLOATS(SIDE, 0, 0, 0)), OP(FTOI, TERM, FROM(R, 0)),
        OP(MOV, RESULT, INDEXED(0, 0))));
    USE_VERTICES(0, whole);
    DO(Draw, 3, 0);
}

static void stream_output(void) {
    const D3D11_SO_DECLARATION_ENTRY entries[] = {{0, "SV_Position", 0, 0, 4, 0}, {0, "COLOR", 0, 0, 4, 0}};
    struct Bytecode code = ASSEMBLE(GEOMETRY, varyings, varyings,
        CORNER(0), BARE(EMIT), CORNER(1), BARE(EMIT), CORNER(2), BARE(EMIT));
    ID3D11GeometryShader *shader;
    UINT stride = sizeof(struct Vertex);
    MAKE(GeometryShaderWithStreamOutput, code.words, 4 * code.count, entries, 2, &stride, 1,
         D3D11_SO_NO_RASTERIZED_STREAM, NULL, &shader);
    ID3D11Buffer *captured = buffer(D3D11_BIND_STREAM_OUTPUT | D3D11_BIND_VERTEX_BUFFER, NULL, 1024);
    DO(GSSetShader, shader, NULL, 0);
    DO(SOSetTargets, 1, &captured, &(UINT){0});
    DO(Draw, 6, 0);
    DO(SOSetTargets, 0, NULL, NULL);
    DO(GSSetShader, NULL, NULL, 0);
    bind_vertices(0, captured, stride);
    DO(DrawAuto);
}

// Each stream gets the triangle at half its size, in a quarter of its own.
#define CORNER_TO(stream, vertex) CORNER(vertex), \
    OP(MAD, RESULT, FROM_2D(V, vertex, 0), FLOATS(.5f, .5f, 1, 1), FLOATS(stream % 2 - .5f, stream / 2 - .5f, 0, 0)), \
    OP(EMIT_STREAM, SLOT(STREAM, stream))
#define TRIANGLE_TO(stream) CORNER_TO(stream, 0), CORNER_TO(stream, 1), CORNER_TO(stream, 2)

static void four_streams(void) {
    D3D11_SO_DECLARATION_ENTRY entries[8];
    ID3D11Buffer *captured[4];
    UINT strides[4];
    for (int stream = 0; stream < 4; stream++) {
        entries[2 * stream] = (D3D11_SO_DECLARATION_ENTRY){stream, "SV_Position", 0, 0, 4, stream};
        entries[2 * stream + 1] = (D3D11_SO_DECLARATION_ENTRY){stream, "COLOR", 0, 0, 4, stream};
        captured[stream] = buffer(D3D11_BIND_STREAM_OUTPUT | D3D11_BIND_VERTEX_BUFFER, NULL, 1024);
        strides[stream] = sizeof(struct Vertex);
    }
    struct Bytecode code = ASSEMBLE(STREAMS, varyings, varyings, TRIANGLE_TO(0), TRIANGLE_TO(1), TRIANGLE_TO(2), TRIANGLE_TO(3));
    ID3D11GeometryShader *shader;
    MAKE(GeometryShaderWithStreamOutput, code.words, 4 * code.count, entries, 8, strides, 4,
         D3D11_SO_NO_RASTERIZED_STREAM, NULL, &shader);
    DO(GSSetShader, shader, NULL, 0);
    DO(SOSetTargets, 4, captured, (UINT[4]){0});
    DO(Draw, 6, 0);
    DO(SOSetTargets, 0, NULL, NULL);
    DO(GSSetShader, NULL, NULL, 0);
    for (int stream = 0; stream < 4; stream++) {
        bind_vertices(0, captured[stream], strides[stream]);
        DO(DrawAuto);
    }
}

static void compressed_as(DXGI_FORMAT format, DXGI_FORMAT view_format, UINT block_bytes) {
    uint8_t blocks[16 * 16 * 16];
    fill_randomly(blocks, sizeof blocks);
    ID3D11Texture2D *texture;
    D3D11_TEXTURE2D_DESC description = {SIDE, SIDE, 1, 1, format, {1, 0}, .BindFlags = D3D11_BIND_SHADER_RESOURCE};
    MAKE(Texture2D, &description, (&(D3D11_SUBRESOURCE_DATA){blocks, 16 * block_bytes, 0}), &texture);
    D3D11_SHADER_RESOURCE_VIEW_DESC view = {view_format, D3D11_SRV_DIMENSION_TEXTURE2D, .Texture2D.MipLevels = 1};
    show_texture(texture, TEXTURE_2D, &view);
}

static void compressed(DXGI_FORMAT format, UINT block_bytes) { compressed_as(format, format, block_bytes); }

// Prints the CPU time of a frame of 2,000 small indexed draws, each with constants of its own.
static void time_frames(int frames) {
    const uint16_t indices[] = {3, 4, 5};
    ID3D11Buffer *constants;
    D3D11_BUFFER_DESC dynamic = {16, D3D11_USAGE_DYNAMIC, D3D11_BIND_CONSTANT_BUFFER, D3D11_CPU_ACCESS_WRITE, 0, 0};
    MAKE(Buffer, &dynamic, NULL, &constants);
    begin();
    use_vertex_shader(ASSEMBLE(VERTEX, attributes, varyings, CONSTANT_BUFFER(0, 1), PASS_ON(1),
        OP(MAD, RESULT, FROM(V, 0), FLOATS(.05f, .05f, 1, 1), FROM_2D(CONSTANTS, 0, 0))), NULL);
    DO(VSSetConstantBuffers, 0, 1, &constants);
    DO(IASetIndexBuffer, buffer(D3D11_BIND_INDEX_BUFFER, indices, sizeof indices), DXGI_FORMAT_R16_UINT, 0);
    double start = 0;
    for (int frame = -3; frame < frames; frame++) {
        if (frame == 0) start = cpu_milliseconds();
        for (int draw = 0; draw < 2000; draw++) {
            D3D11_MAPPED_SUBRESOURCE mapped;
            CHECK(DO(Map, (ID3D11Resource *)constants, 0, D3D11_MAP_WRITE_DISCARD, 0, &mapped));
            memcpy(mapped.pData, (float[]){draw % 50 / 25.f - 1, draw / 50 / 20.f - 1, 0, 0}, 16);
            DO(Unmap, (ID3D11Resource *)constants, 0);
            DO(DrawIndexed, 3, 0, 0);
        }
        read_back();
        DO(Unmap, (ID3D11Resource *)staging, 0);
    }
    printf("%.2f\n", (cpu_milliseconds() - start) / frames);
}

// Loads 20 textures of nine levels, in BC1 and BC3, and waits for them.
static void load_textures(void) {
    static uint8_t blocks[64 * 64 * 16];
    for (int index = 0; index < 20; index++) {
        DXGI_FORMAT format = index % 2 ? DXGI_FORMAT_BC3_UNORM : DXGI_FORMAT_BC1_UNORM;
        D3D11_TEXTURE2D_DESC description = {256, 256, 9, 1, format, {1, 0}, .BindFlags = D3D11_BIND_SHADER_RESOURCE};
        D3D11_SUBRESOURCE_DATA levels[9];
        for (int level = 0; level < 9; level++) levels[level] = (D3D11_SUBRESOURCE_DATA){blocks, 64 * 16, 0};
        ID3D11Texture2D *texture;
        MAKE(Texture2D, &description, levels, &texture);
    }
    read_back();
}

static D3D_FEATURE_LEVEL start(void) {
    const D3D_FEATURE_LEVEL wanted[] = {D3D_FEATURE_LEVEL_11_1, D3D_FEATURE_LEVEL_11_0};
    D3D_FEATURE_LEVEL level;
    ID3D11DeviceContext *first;
    CHECK(D3D11CreateDevice(NULL, D3D_DRIVER_TYPE_HARDWARE, NULL, 0, wanted, 2, D3D11_SDK_VERSION, &device, &level, &first));
    CHECK(ID3D11DeviceContext_QueryInterface(first, &IID_ID3D11DeviceContext1, (void **)&context));

    D3D11_TEXTURE2D_DESC color = {SIDE, SIDE, 1, 1, DXGI_FORMAT_R8G8B8A8_UNORM, {1, 0}, .BindFlags = D3D11_BIND_RENDER_TARGET};
    D3D11_TEXTURE2D_DESC depth = color, readable = color;
    depth.Format = DXGI_FORMAT_D32_FLOAT, depth.BindFlags = D3D11_BIND_DEPTH_STENCIL;
    readable.Usage = D3D11_USAGE_STAGING, readable.BindFlags = 0, readable.CPUAccessFlags = D3D11_CPU_ACCESS_READ;
    ID3D11Texture2D *depths;
    MAKE(Texture2D, &color, NULL, &target);
    MAKE(Texture2D, &depth, NULL, &depths);
    MAKE(Texture2D, &readable, NULL, &staging);
    MAKE(RenderTargetView, (ID3D11Resource *)target, NULL, &color_view);
    MAKE(DepthStencilView, (ID3D11Resource *)depths, NULL, &depth_view);
    return level;
}

#define SCENE(name, tolerance, draw) begin(), draw, end(name, tolerance)

int main(int count, char **arguments) {
    D3D_FEATURE_LEVEL level = start();
    if (count == 3 && !strcmp(arguments[1], "--frames")) time_frames(atoi(arguments[2])), finish();
    if (count == 2 && !strcmp(arguments[1], "--load")) load_textures(), finish();
    take_arguments(count, arguments);
    printf("level %d_%d\n", level >> 12, level >> 8 & 15);
    // A colour may round the other way each time that the layer's shaders clip, move or blend it.
    SCENE("clip-and-cull-distances", 1, clip_and_cull_distances());
    SCENE("dual-source", 2, dual_source());
    SCENE("wireframe", 1, wireframe());
    SCENE("two-viewports", 1, two_viewports());
    SCENE("viewport-not-set", 1, viewport_not_set());
    SCENE("step-rate", 0, step_rate());
    SCENE("depth-clip-off", 0, depth_clip_off());
    SCENE("texture-1d", 0, texture_1d());
    SCENE("unbound", 0, unbound());
    SCENE("past-the-constants", 0, past_the_constants());
    SCENE("stream-output", 0, stream_output());
    SCENE("four-streams", 0, four_streams());
    // Only BC6H and BC7 have one right decoding.
    SCENE("bc1", 2, compressed(DXGI_FORMAT_BC1_UNORM, 8));
    SCENE("bc2", 2, compressed(DXGI_FORMAT_BC2_UNORM, 16));
    SCENE("bc3", 2, compressed(DXGI_FORMAT_BC3_UNORM, 16));
    SCENE("bc4", 2, compressed(DXGI_FORMAT_BC4_UNORM, 8));
    SCENE("bc5", 2, compressed(DXGI_FORMAT_BC5_UNORM, 16));
    SCENE("bc6h", 0, compressed(DXGI_FORMAT_BC6H_UF16, 16));
    SCENE("bc7", 0, compressed(DXGI_FORMAT_BC7_UNORM, 16));
    // A signed step is two of the target's, and lavapipe's own decoder is up to two steps too low.
    SCENE("typeless-bc4-as-signed", 4, compressed_as(DXGI_FORMAT_BC4_TYPELESS, DXGI_FORMAT_BC4_SNORM, 8));
    SCENE("typeless-bc5-as-signed", 4, compressed_as(DXGI_FORMAT_BC5_TYPELESS, DXGI_FORMAT_BC5_SNORM, 16));
    SCENE("typeless-bc6h-as-signed", 0, compressed_as(DXGI_FORMAT_BC6H_TYPELESS, DXGI_FORMAT_BC6H_SF16, 16));
    finish();
}
