/* Does the AMX instructions on integers for a CPU that refuses them, as Intel's manual describes them. */
#include <signal.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <ucontext.h>

enum { TILES = 8, MOST_ROWS = 16, MOST_BYTES = 64 };
enum { NO_PREFIX, PREFIX_66, PREFIX_F3, PREFIX_F2 };

static struct {
    uint8_t palette, first_row, reserved[14];
    uint16_t bytes[16];
    uint8_t rows[16];
} shapes;
static uint8_t tiles[TILES][MOST_ROWS][MOST_BYTES];

typedef struct Decoded {
    unsigned op, prefix, mode, reg, rm, vvvv;
    uint8_t *base;
    int64_t index;
} Decoded;

static uint8_t *pointer_in(const greg_t *saved) {
    uint8_t *pointer = NULL;
    memcpy(&pointer, saved, sizeof pointer);
    return pointer;
}

/* Steps over the instruction. */
static Decoded decode(greg_t *state) {
    static const int numbers[] = {REG_RAX, REG_RCX, REG_RDX, REG_RBX, REG_RSP, REG_RBP, REG_RSI, REG_RDI,
                                  REG_R8,  REG_R9,  REG_R10, REG_R11, REG_R12, REG_R13, REG_R14, REG_R15};
    const uint8_t *code = pointer_in(&state[REG_RIP]), *next = code + 5;
    if (code[0] != 0xc4) abort();
    Decoded d = {code[3], code[2] & 3, code[4] >> 6, code[4] >> 3 & 7, code[4] & 7, ~code[2] >> 3 & 15, NULL, 0};
    unsigned mode = d.mode, base = d.rm;
    if (mode != 3 && d.rm == 4) {
        unsigned index = (*next >> 3 & 7) | (~code[1] >> 3 & 8);
        if (index != 4) d.index = state[numbers[index]] << (*next >> 6);
        base = *next++ & 7;
    }
    int32_t displacement = mode == 1 ? (int8_t)*next++ : 0;
    if (mode == 2) memcpy(&displacement, (next += 4) - 4, 4);
    d.base = pointer_in(&state[numbers[base | (~code[1] >> 2 & 8)]]) + displacement;
    state[REG_RIP] = (greg_t)next;
    return d;
}

static int widen(uint8_t byte, int is_signed) { return is_signed ? (int8_t)byte : byte; }

static void multiply(Decoded d) {
    if (shapes.rows[d.reg] != shapes.rows[d.rm] || shapes.bytes[d.reg] != shapes.bytes[d.vvvv] ||
        shapes.bytes[d.rm] != 4 * shapes.rows[d.vvvv])
        abort();
    for (unsigned row = 0; row < shapes.rows[d.reg]; row++)
        for (unsigned column = 0; column < shapes.bytes[d.reg]; column += 4) {
            int32_t sum = 0;
            memcpy(&sum, &tiles[d.reg][row][column], 4);
            for (unsigned k = 0; k < shapes.bytes[d.rm]; k++)
                sum += widen(tiles[d.rm][row][k], d.prefix >= PREFIX_F3) *
                       widen(tiles[d.vvvv][k / 4][column + k % 4], d.prefix == PREFIX_66 || d.prefix == PREFIX_F2);
            memcpy(&tiles[d.reg][row][column], &sum, 4);
        }
}

static void step(int signal, siginfo_t *info, void *context) {
    (void)signal, (void)info;
    Decoded d = decode(((ucontext_t *)context)->uc_mcontext.gregs);
    if (d.op == 0x49 && d.prefix == NO_PREFIX) {
        memset(tiles, 0, sizeof tiles);
        if (d.mode == 3)
            shapes.palette = 0;
        else
            memcpy(&shapes, d.base + d.index, sizeof shapes);
    } else if (shapes.palette != 1 || !shapes.rows[d.reg]) {
        abort();
    } else if (d.op == 0x49) {
        memset(tiles[d.reg], 0, sizeof tiles[d.reg]);
    } else if (d.op == 0x5e) {
        multiply(d);
    } else {
        for (unsigned row = 0; row < shapes.rows[d.reg]; row++) {
            uint8_t *memory = d.base + row * d.index, *tile = tiles[d.reg][row];
            memcpy(d.prefix == PREFIX_F3 ? memory : tile, d.prefix == PREFIX_F3 ? tile : memory, shapes.bytes[d.reg]);
        }
    }
}

__attribute__((constructor)) static void install(void) {
    sigaction(SIGILL, &(struct sigaction){.sa_sigaction = step, .sa_flags = SA_SIGINFO}, NULL);
}
