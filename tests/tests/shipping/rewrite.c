// Usage: rewrite FILE [OPTION]...     Rewrites the file in place, and prints the description.
#include <stdio.h>
#include <vkmend.h>

int main(int count, const char *const *arguments) {
    static uint32_t words[1 << 16];
    size_t length = fread(words, sizeof *words, 1 << 16, fopen(arguments[1], "rb"));
    const VkmendRewritten *out;
    VkmendStatus status = vkmendRewrite(words, length, arguments + 2, count - 2, &out);
    puts(out ? out->message : dlerror());
    if (status == VKMEND_SUCCESS) {
        fwrite(out->words, sizeof *words, out->wordCount, fopen(arguments[1], "wb"));
        for (size_t i = 0; i < out->inputCount; i++) {
            VkmendInput it = out->inputs[i];
            printf("aspect %u location %u at %u.%u index %u multisampled %u\n", it.aspect, it.location, it.set, it.binding,
                   it.index, it.multisampled);
        }
        for (size_t i = 0; i < out->combinedCount; i++) {
            VkmendCombined it = out->combined[i];
            printf("%u.%u is %u.%u[%u] with %u.%u[%u]\n", it.set, it.binding, it.textureSet, it.textureBinding, it.textures,
                   it.samplerSet, it.samplerBinding, it.samplers);
        }
    }
    vkmendFree(out);
    return status;
}
