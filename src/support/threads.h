/* Running the same work on several threads. */
#pragma once
#include <stddef.h>

enum { MAX_THREADS = 256 };

/* The cores that this process may use. */
unsigned usable_cores(void);

/* Calls `work` on each of `count` states, the first on this thread, and waits for all. A state whose thread cannot
 * start, or would strain a limit on memory, is skipped, so the work must come from a queue that the others drain. */
void run_on_threads(void *(*work)(void *), void *states, size_t state_size, unsigned count);
