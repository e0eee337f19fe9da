#pragma once
#include <stdio.h>
#include <stdlib.h>

#define CHECK(condition) ((condition) ? (void)0 : (fprintf(stderr, "line %d: %s\n", __LINE__, #condition), exit(1)))
#define NO_INLINE __attribute__((noinline))

/* Keeps the optimizer from knowing a value. */
#define HIDE(value) __asm__ volatile("" : "+r"(value) : : "memory")
