/* Shared libraries, on Linux. */
#include "support/libraries.h"

#include <dlfcn.h>
#include <stddef.h>

const char cxx_library[] = "libstdc++.so.6";

const char *load_library(const char *name) { return dlopen(name, RTLD_NOW | RTLD_GLOBAL) ? NULL : dlerror(); }
void *find_in_libraries(const char *name) { return dlsym(RTLD_DEFAULT, name); }
