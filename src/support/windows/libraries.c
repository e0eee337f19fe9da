/* Shared libraries, on Windows. */
#include "support/windows/win32.h"

#include "support/libraries.h"

#include <psapi.h>
#include <stdio.h>

const char cxx_library[] = "libstdc++-6.dll";

const char *load_library(const char *name) {
    enum { LONGEST_PATH = 32768 };
    static char reason[MESSAGE_SIZE / 2];
    static char message[MESSAGE_SIZE];
    wchar_t wide[LONGEST_PATH];
    if (MultiByteToWideChar(CP_UTF8, 0, name, -1, wide, LONGEST_PATH) && LoadLibraryW(wide)) return NULL;
    describe_last_error(reason, sizeof reason);
    snprintf(message, sizeof message, "%s: %s", name, reason);
    return message;
}

/* Several of the system's libraries have functions of C, with their own heaps and streams or with less ability. So the
 * program's own C library is asked before the others, and of those the latest first. */
void *find_in_libraries(const char *name) {
    enum { MOST_LIBRARIES = 1024 };
#ifdef _UCRT
    HMODULE c_library = GetModuleHandleW(L"ucrtbase.dll");
#else
    HMODULE c_library = GetModuleHandleW(L"msvcrt.dll");
#endif
    FARPROC address = GetProcAddress(GetModuleHandleW(NULL), name);
    if (!address) address = GetProcAddress(c_library, name);
    HMODULE libraries[MOST_LIBRARIES];
    DWORD size = 0;
    if (address || !K32EnumProcessModules(GetCurrentProcess(), libraries, sizeof libraries, &size))
        return (void *)address;
    for (size_t i = MIN(size, sizeof libraries) / sizeof(HMODULE); i && !address; i--)
        address = GetProcAddress(libraries[i - 1], name);
    return (void *)address;
}
