// Assembles bytecode of shader model 4, or 5 for streams.
#pragma once

#include "pictures.h"

// The last is a geometry shader that gives all its outputs to each of four streams, as points.
enum Stage { PIXEL, VERTEX, GEOMETRY, STREAMS };
// Temporaries, inputs and outputs have the letters of a disassembly.
enum File { R, V, O, IMMEDIATE = 4, SAMPLER = 6, RESOURCE, CONSTANTS, STREAM = 16 };
enum Meaning { PLAIN, POSITION, CLIP_DISTANCE, CULL_DISTANCE, VIEWPORT_INDEX = 5 };
enum Dimension { BUFFER = 1, TEXTURE_1D, TEXTURE_2D, TEXTURE_CUBE = 6 };
enum Opcode {
    ADD = 0, CUT = 9, DP4 = 17, EMIT = 19, FTOI = 27, LD = 45, MAD = 50, MOV = 54, MUL = 56,
    RESINFO = 61, RET = 62, SAMPLE = 69, DCL_RESOURCE = 88, DCL_CONSTANTS, DCL_SAMPLER,
    DCL_TOPOLOGY = 92, DCL_PRIMITIVE, DCL_MAX_OUTPUTS, DCL_INPUT, DCL_INPUT_SIV = 97, DCL_INPUT_PS,
    DCL_OUTPUT = 101, DCL_OUTPUT_SIV = 103, DCL_TEMPS, EMIT_STREAM = 117, DCL_STREAM = 143,
};
enum { X = 1, Y = 2, XYZW = 15, SAME_ORDER = 0xe4 };

#define WORDS(...) (sizeof((uint32_t[]){__VA_ARGS__}) / 4)
#define OP(opcode, ...) (opcode) | (1 + WORDS(__VA_ARGS__)) << 24, __VA_ARGS__
#define BARE(opcode) (opcode) | 1 << 24

// Operands.
#define TO(file, index, mask) 2 | (mask) << 4 | (file) << 12 | 1 << 20, index
#define FROM(file, index) 6 | SAME_ORDER << 4 | (file) << 12 | 1 << 20, index
#define FROM_2D(file, first, second) 6 | SAME_ORDER << 4 | (file) << 12 | 2 << 20, first, second
#define SLOT(file, index) (file) << 12 | 1 << 20, index
#define INTS(x, y, z, w) 2 | IMMEDIATE << 12, x, y, z, w
#define FLOATS(x, y, z, w) INTS(bits(x), bits(y), bits(z), bits(w))
// cb<slot>[r<temp>.x]
#define INDEXED(slot, temp) \
    6 | SAME_ORDER << 4 | CONSTANTS << 12 | 2 << 20 | 2 << 25, slot, 10 | R << 12 | 1 << 20, temp

#define FLOAT_RESOURCE(slot, dimension) OP(DCL_RESOURCE | (dimension) << 11, SLOT(RESOURCE, slot), 0x5555)
#define CONSTANT_BUFFER(slot, count) OP(DCL_CONSTANTS | 1 << 11, FROM_2D(CONSTANTS, slot, count))

// An input or an output. A list of them ends with an empty one.
struct Element {
    const char *name;
    uint32_t index, reg, mask;
    enum Meaning meaning;
};

struct Bytecode {
    uint32_t words[1024];
    size_t count;
};

static void put_words(struct Bytecode *code, const void *bytes, size_t size) {
    memcpy(code->words + code->count, bytes, size);
    code->count += (size + 3) / 4;
}
#define PUT(code, ...) put_words(code, (uint32_t[]){__VA_ARGS__}, 4 * WORDS(__VA_ARGS__))

static size_t begin_chunk(struct Bytecode *code, int number, const char *tag) {
    code->words[8 + number] = 4 * code->count;
    put_words(code, tag, 4);
    PUT(code, 0);
    return code->count;
}

static void end_chunk(struct Bytecode *code, size_t start) {
    code->words[start - 1] = 4 * (code->count - start);
}

// With `streams`, each element is there once for each stream, and starts with its number.
static void put_signature(struct Bytecode *code, int number, const char *tag, const struct Element *all, int streams) {
    size_t start = begin_chunk(code, number, tag), count = 0, stride = streams ? 7 : 6;
    while (all[count].name) count++;
    size_t total = count * max(streams, 1);
    PUT(code, total, 8);
    for (size_t at = 0; at < total; at++) {
        const struct Element *it = &all[at % count];
        uint32_t type = it->meaning == VIEWPORT_INDEX ? 1 : 3;
        if (streams) PUT(code, at / count);
        // The second mask is what is read of an input, or left unwritten of an output.
        PUT(code, 0, it->index, it->meaning, type, it->reg, it->mask | (*tag == 'I' ? it->mask << 8 : 0));
    }
    for (size_t at = 0; at < total; at++) {
        code->words[start + 2 + stride * (at + 1) - 6] = 4 * (code->count - start);
        put_words(code, all[at % count].name, strlen(all[at % count].name) + 1);
    }
    end_chunk(code, start);
}

static void declare_outputs(struct Bytecode *code, const struct Element *out) {
    for (; out->name; out++) {
        if (out->meaning) PUT(code, OP(DCL_OUTPUT_SIV, TO(O, out->reg, out->mask), out->meaning));
        else PUT(code, OP(DCL_OUTPUT, TO(O, out->reg, out->mask)));
    }
}

// Declares the inputs and outputs. A geometry shader takes triangles, and makes twelve vertices at most.
static void declare(struct Bytecode *code, enum Stage stage, const struct Element *in, const struct Element *out) {
    if (stage >= GEOMETRY) PUT(code, BARE(DCL_PRIMITIVE | 3 << 11), OP(DCL_MAX_OUTPUTS, 12));
    for (; in->name; in++) {
        uint32_t of_vertices = 2 | in->mask << 4 | V << 12 | 2 << 20;
        if (stage == VERTEX) PUT(code, OP(DCL_INPUT, TO(V, in->reg, in->mask)));
        else if (stage >= GEOMETRY && in->meaning) PUT(code, OP(DCL_INPUT_SIV, of_vertices, 3, in->reg, in->meaning));
        else if (stage >= GEOMETRY) PUT(code, OP(DCL_INPUT, of_vertices, 3, in->reg));
        else if (!in->meaning) PUT(code, OP(DCL_INPUT_PS | 2 << 11, TO(V, in->reg, in->mask)));
    }
    if (stage == GEOMETRY) PUT(code, BARE(DCL_TOPOLOGY | 5 << 11));
    for (uint32_t stream = 0; stream < (stage == STREAMS ? 4 : 1); stream++) {
        if (stage == STREAMS) PUT(code, OP(DCL_STREAM, SLOT(STREAM, stream)), BARE(DCL_TOPOLOGY | 1 << 11));
        declare_outputs(code, out);
    }
    PUT(code, OP(DCL_TEMPS, 2));
}

// The checksum is MD5 of all that follows it, with a last block of its own: that begins and ends with
// the length, around whatever words are left and MD5's usual marker.
static void put_checksum(struct Bytecode *code) {
    struct { uint32_t length[2], state[4], block[16], digest[4]; } md5;
    HMODULE library = LoadLibraryA("advapi32");
    void (WINAPI *begin)(void *) = (void *)GetProcAddress(library, "MD5Init");
    void (WINAPI *add)(void *, const void *, unsigned) = (void *)GetProcAddress(library, "MD5Update");

    uint32_t count = code->count - 5, left = count % 16, end[32] = {0};
    // With no room for all of that, the words and the marker get a block before the last.
    uint32_t fits = left < 14, last = fits ? 0 : 16;
    memcpy(end + fits, code->words + code->count - left, 4 * left);
    end[fits + left] = 0x80;
    end[last] = 32 * count;
    end[last + 15] = 8 * count | 1;
    begin(&md5);
    add(&md5, code->words + 5, 4 * (count - left));
    add(&md5, end, 4 * (last + 16));
    memcpy(code->words + 1, md5.state, sizeof md5.state);
}

static struct Bytecode assemble(enum Stage stage, const struct Element *in, const struct Element *out,
                                const uint32_t *body, size_t words) {
    struct Bytecode code = {.count = 11};
    int has_streams = stage == STREAMS;
    put_signature(&code, 0, "ISGN", in, 0);
    put_signature(&code, 1, has_streams ? "OSG5" : "OSGN", out, 4 * has_streams);
    size_t start = begin_chunk(&code, 2, has_streams ? "SHEX" : "SHDR");
    PUT(&code, has_streams ? GEOMETRY << 16 | 0x50 : stage << 16 | 0x40, 0);
    declare(&code, stage, in, out);
    put_words(&code, body, 4 * words);
    PUT(&code, BARE(RET));
    code.words[start + 1] = code.count - start;
    end_chunk(&code, start);
    memcpy(code.words, "DXBC", 4);
    memcpy(code.words + 5, (uint32_t[]){1, 4 * code.count, 3}, 12);
    put_checksum(&code);
    return code;
}
#define ASSEMBLE(stage, in, out, ...) assemble(stage, in, out, (uint32_t[]){__VA_ARGS__}, WORDS(__VA_ARGS__))
