// Compresses standard input at three levels, expands each result and compares it with the input.
#include "zstd.h"
#include <stdio.h>
#include <string.h>

static char plain[16 << 20], packed[ZSTD_COMPRESSBOUND(sizeof plain)], restored[sizeof plain];

int main(void) {
    size_t size = fread(plain, 1, sizeof plain, stdin);
    for (int level = 1; level <= 13; level += 6) {
        size_t packed_size = ZSTD_compress(packed, sizeof packed, plain, size, level);
        for (int pass = 0; pass < 6; pass++)
            if (ZSTD_decompress(restored, sizeof restored, packed, packed_size) != size ||
                memcmp(plain, restored, size))
                return 1;
        printf("level %d: %zu -> %zu\n", level, size, packed_size);
    }
}
