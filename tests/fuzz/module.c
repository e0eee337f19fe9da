/* Bitcode or text, through to an object. The input's size picks the tiers. */
#include "fuzz.h"

/* Bitcode comes in words of four bytes, so the two lowest bits of a size would choose nothing. */
enum { SIZE_PICKS_OPTIMIZING = 4, SIZE_ADDS_OPTIMIZE_IR = 8 };

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    if (has_alarm(data, size)) return 0;
    compile_at(size & SIZE_PICKS_OPTIMIZING ? TIER_OPTIMIZING : TIER_FAST, data, size);
    if (size & SIZE_ADDS_OPTIMIZE_IR) compile_at(TIER_OPTIMIZE_IR, data, size);
    return 0;
}
