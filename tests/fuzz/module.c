/* Bitcode or text, through to an object. The input's size picks the tier; bitcode comes in words of four bytes. */
#include "fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    if (!has_alarm(data, size)) compile_at(size & 4 ? "2" : "0", data, size);
    return 0;
}
