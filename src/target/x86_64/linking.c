/* Relocations and stubs, for the JIT. */
#include "target/x86_64/x86.h"

#include <elf.h>

static Reach reach(unsigned type) {
    if (type == R_X86_64_PLT32) return REACH_CALL;
    return type == R_X86_64_GOTPCREL || type == R_X86_64_GOTPCRELX || type == R_X86_64_REX_GOTPCRELX ? REACH_ENTRY
                                                                                                     : REACH_DIRECT;
}

static bool patch(uint8_t *place, unsigned type, uint64_t address) {
    int64_t distance = (int64_t)(address - (uintptr_t)place);
    if (type != R_X86_64_64 && type != R_X86_64_PC64)
        return x86_apply_relocation(place, reach(type) == REACH_ENTRY ? R_X86_64_PC32 : type, distance);
    store_little(place, type == R_X86_64_64 ? address : (uint64_t)distance, 8);
    return true;
}

static void write_stub(uint8_t *out, const uint8_t *entry, const uint8_t *handle) {
    if (handle) {
        memcpy(out, (uint8_t[]){0x31, 0xf6, 0x48, 0x8d, 0x15}, 5); /* xor %esi, %esi; lea handle(%rip), %rdx */
        patch(out + 5, R_X86_64_PC32, (uintptr_t)handle - 4);
        out += 9;
    }
    memcpy(out, (uint8_t[]){0xff, 0x25}, 2); /* jmp *entry(%rip) */
    patch(out + 2, R_X86_64_PC32, (uintptr_t)entry - 4);
}

const LinkModel x86_linking = {reach, patch, write_stub, 16, ""};
