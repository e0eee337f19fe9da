#pragma once
#include <stddef.h>

enum { PROT_READ = 1, PROT_WRITE = 2, PROT_EXEC = 4 };

int mprotect(void *start, size_t size, int protection);
