// The processor time that all threads of this process have used.
#pragma once

#include <stdint.h>
#include <windows.h>

static double cpu_milliseconds(void) {
    uint64_t created, ended, kernel, user;
    GetProcessTimes(GetCurrentProcess(), (FILETIME *)&created, (FILETIME *)&ended, (FILETIME *)&kernel, (FILETIME *)&user);
    return (kernel + user) / 1e4;
}
