// Processor time, and a thread that tells a hang by it. A busy machine would mislead a clock.
#pragma once

#include <stdint.h>
#include <windows.h>

// What all threads of this process have used.
static double cpu_milliseconds(void) {
    uint64_t created, ended, kernel, user;
    GetProcessTimes(GetCurrentProcess(), (FILETIME *)&created, (FILETIME *)&ended, (FILETIME *)&kernel, (FILETIME *)&user);
    return (kernel + user) / 1e4;
}

static DWORD WINAPI watch(void *on_hang) {
    enum { PERIOD_MS = 30000, IDLE_MS = 20, MOST_MS = 600000 };
    for (double before = 0, now;; before = now) {
        Sleep(PERIOD_MS);
        now = cpu_milliseconds();
        if (now - before < IDLE_MS || now > MOST_MS) ((void (*)(void))on_hang)();
    }
    return 0;
}

// `on_hang` is called once the process uses nearly no time, or has used far too much.
static void start_watchdog(void (*on_hang)(void)) { CreateThread(NULL, 0, watch, on_hang, 0, NULL); }
