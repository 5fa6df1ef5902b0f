/* What Android's C library has and glibc lacks, so that the x86_64 Android build runs on Linux. */
#include <errno.h>
#include <stdio.h>

int *__errno(void) { return &errno; }

/* No property is set. */
int __system_property_get(const char *name, char *value) {
    (void)name;
    *value = '\0';
    return 0;
}

int __android_log_write(int priority, const char *tag, const char *text) {
    return fprintf(stderr, "logcat %d %s: %s\n", priority, tag, text);
}

/* Android's is POSIX's. glibc's of that name returns a pointer. */
int __xpg_strerror_r(int number, char *text, size_t size);
int strerror_r(int number, char *text, size_t size) { return __xpg_strerror_r(number, text, size); }
