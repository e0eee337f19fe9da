/* The little of a C library that the Hexagon tests need, since Debian has none for that target. */
#pragma once
#include <stddef.h>

/* A file's address is its descriptor. */
typedef struct File FILE;
#define stdout ((FILE *)1)
#define stderr ((FILE *)2)

FILE *fopen(const char *path, const char *mode); /* only to read */
size_t fread(void *to, size_t size, size_t count, FILE *file);
size_t fwrite(const void *from, size_t size, size_t count, FILE *file);
int fflush(FILE *file);

/* They know %d, %u, %x and %s, and take any other conversion for a double, which they do not print. */
int snprintf(char *to, size_t size, const char *format, ...);
int fprintf(FILE *file, const char *format, ...);
