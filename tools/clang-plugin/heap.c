/* Once LLVM's passes are gone, faulting clang's heap in page by page is a large share of what is left. So the heap is
 * grown once, far ahead of its use, and that stretch is marked for huge pages. Only what is used takes memory. */
#include "heap.h"

#include <limits.h>
#include <malloc.h>
#include <stdbool.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/resource.h>

enum { HUGE_PAGE = 2 << 20, STRETCH = 256 << 20 };
enum { USUAL_MMAP_MAX = 65536, LARGEST_MMAP_THRESHOLD = 32 << 20 }; /* as mallopt's manual has them */

static bool is_limited(int resource) {
    struct rlimit limit;
    return getrlimit(resource, &limit) != 0 || limit.rlim_cur != RLIM_INFINITY;
}

void use_huge_heap(void) {
    static void *volatile filler; /* takes the small pages before the stretch */
    if (filler || is_limited(RLIMIT_AS) || is_limited(RLIMIT_DATA)) return;
    mallopt(M_TRIM_THRESHOLD, INT_MAX);
    mallopt(M_MMAP_THRESHOLD, LARGEST_MMAP_THRESHOLD);
    mallopt(M_MMAP_MAX, 0);
    char *block = malloc(STRETCH);
    mallopt(M_MMAP_MAX, USUAL_MMAP_MAX);
    if (!block) return;
    size_t before = HUGE_PAGE - (size_t)block % HUGE_PAGE;
    madvise(block + before, STRETCH - HUGE_PAGE, MADV_HUGEPAGE);
    filler = realloc(block, before); /* the rest goes back to the heap */
}
