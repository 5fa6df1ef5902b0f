// Runs one function of Wine's Direct3D tests, in place of Wine's own runner.
//
//   PROGRAM FUNCTION
//
// Prints "failed LINE: MESSAGE" for a line's first failures, then "passed LINE COUNT" for each line
// with checks that passed, and last "end finished", "end exception" or "end hang". What Wine marks as
// to do or as broken on Windows is checked like the rest.
#include <fcntl.h>
#include <string.h>
#include <windows.h>

#include "watchdog.h"
#include "wine/test.h"

enum { MOST_LINES = 1 << 16, FAILURES_SHOWN = 20, MOST_CONTEXTS = 8 };

const char *winetest_platform = "dxvk";
int winetest_debug, winetest_interactive;

static const char *function;
static LONG passes[MOST_LINES], failures[MOST_LINES];
static _Thread_local int line, depth, in_block;
static _Thread_local char contexts[MOST_CONTEXTS][128];

void func_tests(void);

int is_chosen(const char *name) { return !strcmp(name, function); }

int broken(int) { return 0; }
int winetest_get_mainargs(char ***) { return 0; }
void winetest_set_location(const char *, int number) { line = number % MOST_LINES; }
void winetest_trace(const char *, ...) {}
void winetest_skip(const char *, ...) {}
void winetest_win_skip(const char *, ...) {}

// These make a loop that runs its body once.
void winetest_start_todo(int) { in_block = 1; }
int winetest_loop_todo(void) { return in_block ? in_block-- : 0; }
void winetest_end_todo(void) {}
void winetest_start_flaky(int) { in_block = 1; }
int winetest_loop_flaky(void) { return winetest_loop_todo(); }
void winetest_end_flaky(void) {}

void winetest_push_context(const char *format, ...) {
    va_list values;
    va_start(values, format);
    if (depth < MOST_CONTEXTS) vsnprintf(contexts[depth], sizeof *contexts, format, values);
    va_end(values);
    depth++;
}

void winetest_pop_context(void) { depth -= depth > 0; }

void winetest_ok(int condition, const char *format, ...) {
    if (condition) {
        InterlockedIncrement(&passes[line]);
    } else if (InterlockedIncrement(&failures[line]) <= FAILURES_SHOWN) {
        printf("failed %d: ", line);
        for (int at = 0; at < min(depth, MOST_CONTEXTS); at++) printf("%s: ", contexts[at]);
        va_list values;
        va_start(values, format);
        vprintf(format, values);
        va_end(values);
        if (format[strlen(format) - 1] != '\n') putchar('\n');
    }
}

// Wine's headers format messages through this. The copy lasts as long as the process.
const char *__wine_dbg_strdup(const char *text) { return strdup(text); }

// Ends at once: an orderly exit would wait for DXVK's threads.
static void end(const char *how) {
    for (int at = 0; at < MOST_LINES; at++)
        if (passes[at]) printf("passed %d %ld\n", at, passes[at]);
    printf("end %s\n", how);
    fflush(stdout);
    TerminateProcess(GetCurrentProcess(), 0);
}

static LONG CALLBACK on_exception(EXCEPTION_POINTERS *) {
    end("exception");
    return EXCEPTION_EXECUTE_HANDLER;
}

static void on_hang(void) { end("hang"); }

int main(int count, char **arguments) {
    if (count != 2) return 2;
    function = arguments[1];
    _setmode(_fileno(stdout), _O_BINARY);
    SetUnhandledExceptionFilter(on_exception);
    start_watchdog(on_hang);
    func_tests();
    end("finished");
}
