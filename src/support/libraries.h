/* Shared libraries. This needs no other part of lathe, and a static program has no use for it. */
#pragma once

extern const char cxx_library[];
/* Loads a shared library for good, so that its symbols are found from then on. Returns why it cannot, or null. */
const char *load_library(const char *name);
/* In the program, and in the libraries that it has loaded. */
void *find_in_libraries(const char *name);
