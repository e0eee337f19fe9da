/* Pages for code. Asking the kernel takes longer than compiling a small function, so they come in batches, already
 * faulted in. Those that are given back are unmapped at once, and a stale call to them faults. */
#include "jit/internal.h"

#include <sys/mman.h>

enum { BATCH_SIZE = 256 << 10 };

static uint8_t *map(size_t size, int flags) {
    void *pages = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | flags, -1, 0);
    return pages == MAP_FAILED ? NULL : pages;
}

uint8_t *take_pages(Jit *jit, size_t size) {
    if (size > BATCH_SIZE / 4) return map(size, 0);
    if (size > jit->spare_size) {
        give_pages(jit->spare_pages, jit->spare_size);
        jit->spare_pages = map(BATCH_SIZE, MAP_POPULATE);
        jit->spare_size = jit->spare_pages ? BATCH_SIZE : 0;
        if (!jit->spare_pages) return NULL;
    }
    uint8_t *pages = jit->spare_pages;
    jit->spare_pages += size;
    jit->spare_size -= size;
    return pages;
}

void give_pages(uint8_t *pages, size_t size) {
    if (size) munmap(pages, size);
}
