// What both programs do with a scene's picture: keep it in a folder, and compare it with another's.
//
//   PROGRAM FOLDER [REFERENCE_FOLDER]
#pragma once

#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <windows.h>

#include "watchdog.h"

#define CHECK(call) check((call), #call)

enum { SIDE = 64 };

static const char *folder, *reference;
static int failures;

static void check(HRESULT result, const char *call) {
    if (FAILED(result)) {
        printf("error %#lx from %s\n", result, call);
        exit(2);
    }
}

// Ends at once. The scenes release nothing, so DXVK's threads would outlive an orderly exit.
static void finish(void) {
    fflush(stdout);
    TerminateProcess(GetCurrentProcess(), failures != 0);
}

static void on_hang(void) {
    printf("the next scene hangs\n");
    failures++;
    finish();
}

static void take_arguments(int count, char **arguments) {
    check(count == 2 || count == 3 ? S_OK : E_INVALIDARG, "the arguments: FOLDER [REFERENCE_FOLDER]");
    folder = arguments[1];
    reference = arguments[2];
    start_watchdog(on_hang);
}

static uint32_t bits(float value) {
    uint32_t word;
    memcpy(&word, &value, sizeof word);
    return word;
}

// The same bytes on every run.
static void fill_randomly(uint8_t *bytes, size_t count) {
    uint32_t state = 1;
    for (size_t at = 0; at < count; at++) {
        state = state * 1664525 + 1013904223;
        bytes[at] = state >> 24;
    }
}

static FILE *open_picture(const char *in, const char *name, const char *mode) {
    char path[MAX_PATH];
    snprintf(path, sizeof path, "%s/%s.rgba", in, name);
    FILE *file = fopen(path, mode);
    check(file ? S_OK : E_FAIL, path);
    return file;
}

// Fails a picture of one colour, and one with a byte further than `tolerance` from the reference's.
static void judge(const char *name, const uint8_t *rows, size_t pitch, int tolerance) {
    uint8_t drawn[SIDE * SIDE * 4], expected[sizeof drawn];
    for (int row = 0; row < SIDE; row++) memcpy(drawn + row * SIDE * 4, rows + row * pitch, SIDE * 4);
    FILE *file = open_picture(folder, name, "wb");
    fwrite(drawn, sizeof drawn, 1, file);
    fclose(file);

    int wrong = 0;
    if (reference) {
        file = open_picture(reference, name, "rb");
        check(fread(expected, sizeof expected, 1, file) ? S_OK : E_FAIL, "reading the reference");
        fclose(file);
        for (size_t at = 0; at < sizeof drawn; at++) wrong += abs(drawn[at] - expected[at]) > tolerance;
    }
    int is_blank = !memcmp(drawn, drawn + 4, sizeof drawn - 4);
    if (is_blank) printf("%s: blank\n", name);
    else if (wrong) printf("%s: %d bytes are wrong\n", name, wrong);
    else printf("%s: ok\n", name);
    failures += is_blank || wrong;
}
