/* The services of system.h, for Windows, and the functions of glibc that its C library lacks. */
#include "support/windows/win32.h"

#include "support/system.h"

#include <errno.h>
#include <malloc.h>
#include <stdlib.h>
#include <wchar.h>

enum { LONGEST_PATH = 32768 };

/* The C library's. NOLINTNEXTLINE(*-reserved-identifier,cert-dcl*) */
int __wgetmainargs(int *count, wchar_t ***arguments, wchar_t ***environment, int expands_patterns, int *new_mode);

/* They last as long as the process. Where memory is lacking, the old ones stay. */
void recode_arguments(int *count, char ***arguments) {
    int wide_count = 0;
    int new_mode = 0;
    wchar_t **wide = NULL;
    wchar_t **environment = NULL;
    __wgetmainargs(&wide_count, &wide, &environment, 0, &new_mode);
    static char **recoded;
    recoded = wide ? calloc((size_t)wide_count + 1, sizeof *recoded) : NULL;
    if (!recoded) return;
    for (int i = 0; i < wide_count; i++) {
        int size = WideCharToMultiByte(CP_UTF8, 0, wide[i], -1, NULL, 0, NULL, NULL);
        recoded[i] = malloc((size_t)size);
        if (!recoded[i]) return;
        WideCharToMultiByte(CP_UTF8, 0, wide[i], -1, recoded[i], size, NULL, NULL);
    }
    *count = wide_count;
    *arguments = recoded;
}

/* No process can be replaced, so this one waits for the other, and ends as that did. It passes on its own command line,
 * of which the arguments were made. */
void become_sibling(const char *name, char **arguments) {
    static wchar_t path[LONGEST_PATH + MAX_PATH];
    (void)arguments;
    GetModuleFileNameW(NULL, path, LONGEST_PATH);
    wchar_t *slash = wcsrchr(path, '\\');
    if (slash) MultiByteToWideChar(CP_UTF8, 0, name, -1, slash + 1, MAX_PATH / 2);
    wcscat(path, L".exe");
    STARTUPINFOW start = {.cb = sizeof start};
    PROCESS_INFORMATION child;
    errno = ENOENT;
    if (!CreateProcessW(path, GetCommandLineW(), NULL, NULL, TRUE, 0, NULL, NULL, &start, &child)) return;
    SetConsoleCtrlHandler(NULL, TRUE); /* Ctrl-C is the child's to answer */
    DWORD status = 1;
    WaitForSingleObject(child.hProcess, INFINITE);
    GetExitCodeProcess(child.hProcess, &status);
    exit((int)status);
}

void *allocate_aligned(size_t alignment, size_t size) { return _aligned_malloc(size, alignment); }
void free_aligned(void *memory) { _aligned_free(memory); }

/* Huge pages need a privilege, and no call makes a run of pages ready. */
void prefer_huge_pages(void *start, size_t size) {
    (void)start;
    (void)size;
}

void prepare_pages(void *start, size_t size) {
    (void)start;
    (void)size;
}

/* The C library has no regular expressions. */
const char pattern_description[] = "'.*' or plain names with '|' between them, on Windows";

Match match_pattern(const char *pattern, const char *string) {
    if (!strcmp(pattern, ".*")) return MATCH;
    if (strpbrk(pattern, ".*+?^$()[]{}\\")) return BAD_PATTERN;
    for (;; pattern++) {
        size_t size = strcspn(pattern, "|");
        if (memmem(string, strlen(string), pattern, size)) return MATCH;
        pattern += size;
        if (!*pattern) return NO_MATCH;
    }
}

void *memmem(const void *whole, size_t whole_size, const void *part, size_t part_size) {
    for (const char *at = whole; whole_size >= part_size; at++, whole_size--)
        if (!part_size || (*at == *(const char *)part && !memcmp(at, part, part_size))) return (void *)at;
    return NULL;
}

void *memrchr(const void *bytes, int byte, size_t size) {
    for (const uint8_t *start = bytes; size; size--)
        if (start[size - 1] == (uint8_t)byte) return (void *)(start + size - 1);
    return NULL;
}
