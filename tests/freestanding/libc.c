/* Start-up, system calls, and the functions of the headers here. */
#include "stdio.h"
#include "stdlib.h"
#include "string.h"
#include "sys/mman.h"

#include <stdarg.h>

enum { OPENAT = 56, READ = 63, WRITE = 64, EXIT = 93, MPROTECT = 226, WORKING_FOLDER = -100 };

/* The thread pointer stands just above the thread-locals, which are left zero. */
__asm__(".text; .globl _start\n"
        "_start: r0 = ##thread_locals+1024; ugp = r0; r0 = memw(sp); r1 = add(sp,#4); call main; call exit\n"
        ".lcomm thread_locals, 1024, 64");

static long system_call(long number, long first, long second, long third) {
    register long r0 __asm__("r0") = first, r1 __asm__("r1") = second, r2 __asm__("r2") = third;
    register long r6 __asm__("r6") = number;
    __asm__ volatile("trap0(#1)" : "+r"(r0) : "r"(r1), "r"(r2), "r"(r6) : "memory");
    return r0;
}

void exit(int status) {
    for (;;) system_call(EXIT, status, 0, 0);
}

int mprotect(void *start, size_t size, int protection) {
    return (int)system_call(MPROTECT, (long)start, (long)size, protection);
}

FILE *fopen(const char *path, const char *mode) {
    long descriptor = *mode == 'r' ? system_call(OPENAT, WORKING_FOLDER, (long)path, 0) : -1;
    /* NOLINTNEXTLINE(performance-no-int-to-ptr): a stream is its descriptor */
    return descriptor < 0 ? NULL : (FILE *)descriptor;
}

static size_t transfer(long call, FILE *file, const char *bytes, size_t size) {
    size_t done = 0;
    for (long step = 1; done < size && step > 0; done += step > 0 ? step : 0)
        step = system_call(call, (long)file, (long)(bytes + done), (long)(size - done));
    return done;
}

size_t fread(void *to, size_t size, size_t count, FILE *file) { return transfer(READ, file, to, size * count) / size; }
size_t fwrite(const void *from, size_t size, size_t count, FILE *file) {
    return transfer(WRITE, file, from, size * count) / size;
}
int fflush(FILE *file) { return !file; }

static const char *spell(char *end, unsigned number, char conversion) {
    unsigned base = conversion == 'x' ? 16 : 10;
    int is_negative = conversion == 'd' && (int)number < 0;
    if (is_negative) number = -number;
    *--end = 0;
    do *--end = "0123456789abcdef"[number % base];
    while (number /= base);
    if (is_negative) *--end = '-';
    return end;
}

static int format_into(char *to, size_t size, const char *format, va_list list) {
    size_t count = 0;
    for (; *format; format++) {
        char digits[12] = {*format};
        const char *text = digits;
        if (*format == '%' && (*++format == 'd' || *format == 'u' || *format == 'x'))
            text = spell(digits + sizeof digits, va_arg(list, unsigned), *format);
        else if (*digits == '%')
            text = *format == 's' ? va_arg(list, const char *) : (va_arg(list, double), "");
        while (*text && count + 1 < size) to[count++] = *text++;
    }
    to[count] = 0;
    return (int)count;
}

int snprintf(char *to, size_t size, const char *format, ...) {
    va_list list;
    va_start(list, format);
    int count = format_into(to, size, format, list);
    va_end(list);
    return count;
}

int fprintf(FILE *file, const char *format, ...) {
    char line[256];
    va_list list;
    va_start(list, format);
    int count = format_into(line, sizeof line, format, list);
    va_end(list);
    return (int)fwrite(line, 1, count, file);
}

void *memmove(void *to, const void *from, size_t size) {
    for (size_t i = 0; i < size; i++) {
        size_t at = to < from ? i : size - 1 - i;
        ((char *)to)[at] = ((const char *)from)[at];
    }
    return to;
}

void *memcpy(void *to, const void *from, size_t size) { return memmove(to, from, size); }

void *memset(void *to, int byte, size_t size) {
    while (size) ((char *)to)[--size] = (char)byte;
    return to;
}

int memcmp(const void *left, const void *right, size_t size) {
    for (const unsigned char *a = left, *b = right; size--; a++, b++)
        if (*a != *b) return *a - *b;
    return 0;
}
