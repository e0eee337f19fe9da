/* The services of system.h, for Linux. */
#include "support/system.h"

#include <limits.h>
#include <regex.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

/* NOLINTNEXTLINE(readability-non-const-parameter): another host writes them */
void recode_arguments(int *count, char ***arguments) {
    (void)count;
    (void)arguments;
}

void become_sibling(const char *name, char **arguments) {
    char path[PATH_MAX + NAME_MAX] = "";
    if (readlink("/proc/self/exe", path, PATH_MAX - 1) <= 0) return;
    snprintf(strrchr(path, '/') + 1, NAME_MAX, "%s", name);
    execv(path, arguments);
}

void *allocate_aligned(size_t alignment, size_t size) {
    return alignment <= _Alignof(max_align_t) ? malloc(size) : aligned_alloc(alignment, size);
}

void free_aligned(void *memory) { free(memory); }
void prefer_huge_pages(void *start, size_t size) { madvise(start, size, MADV_HUGEPAGE); }

void prepare_pages(void *start, size_t size) {
    enum { SMALL_PAGE = 4 << 10 };
    madvise((char *)start - (uintptr_t)start % SMALL_PAGE, size, MADV_POPULATE_WRITE);
}

const char pattern_description[] = "a regular expression";

Match match_pattern(const char *pattern, const char *string) {
    regex_t compiled;
    if (regcomp(&compiled, pattern, REG_EXTENDED | REG_NOSUB)) return BAD_PATTERN;
    bool matches = !regexec(&compiled, string, 0, NULL, 0);
    regfree(&compiled);
    return matches ? MATCH : NO_MATCH;
}
