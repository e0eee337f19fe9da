/* Windows' own interface, for the files that lathe has for that host. */
#pragma once
#define WIN32_LEAN_AND_MEAN
#include <windows.h>
#undef TEXT /* support/text.h has its own */

#include "support/arena.h"

/* Lathe's names are UTF-8, and those of Windows UTF-16. */
static inline wchar_t *widen(Arena *arena, const char *string) {
    int count = MultiByteToWideChar(CP_UTF8, 0, string, -1, NULL, 0);
    wchar_t *wide = NEW_ARRAY(arena, wchar_t, (size_t)count + 1);
    MultiByteToWideChar(CP_UTF8, 0, string, -1, wide, count);
    return wide;
}

/* The system's words for the last failure of one of its functions, in `message`. */
static inline const char *describe_last_error(char *message, DWORD size) {
    const DWORD flags = FORMAT_MESSAGE_FROM_SYSTEM | FORMAT_MESSAGE_IGNORE_INSERTS | FORMAT_MESSAGE_MAX_WIDTH_MASK;
    DWORD length = FormatMessageA(flags, NULL, GetLastError(), 0, message, size, NULL);
    while (length && (message[length - 1] == ' ' || message[length - 1] == '.')) length--;
    message[length] = 0;
    return length ? message : "the system gives no reason";
}

/* process.c. Ctrl-C waits while any thread is between these two. */
void hold_interrupts(void);
void release_interrupts(void);
