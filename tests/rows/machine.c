/* Runs each sample's instruction, and its meaning, from the same state. Prints the samples for which they differ. */
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>

/* meanings.py knows this layout. The last general register holds the flags. */
typedef struct State {
    _Alignas(16) uint64_t general[32];
    uint8_t vectors[32][16], memory[2304];
} State;

extern const struct {
    void (*prepare)(State *), (*mean)(State *);
    uint32_t word;
    uint32_t avoids_nan; /* llc may exchange the operands, and so pass on another one */
} samples[];

/* While the instruction runs, the stack pointer points to the state. */
void execute(State *state);
extern uint32_t instruction[];
__asm__(".macro each op\n"
        ".irp n,0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15,16,17,18,19,20,21,22,23,24,25,26,27,28,29,30\n"
        "\\op x\\n, [sp, #8 * \\n]; \\op q\\n, [sp, #256 + 16 * \\n]\n"
        ".endr\n"
        "\\op q31, [sp, #256 + 16 * 31]\n"
        ".endm\n"
        ".pushsection .text.execute,\"ax\"; .p2align 12\n"
        "execute: sub sp, sp, #768; each str; mov x1, sp; adrp x2, stack; str x1, [x2, :lo12:stack]\n"
        "mov sp, x0; ldr x0, [sp, #248]; msr nzcv, x0; each ldr\n"
        "instruction: nop\n"
        "each str; mrs x0, nzcv; str x0, [sp, #248]\n"
        "adrp x2, stack; ldr x1, [x2, :lo12:stack]; mov sp, x1; each ldr; add sp, sp, #768; ret\n"
        ".p2align 12; .popsection; .lcomm stack, 8");

static uint64_t next_random(void) {
    static uint64_t seed;
    seed = seed * 6364136223846793005 + 1442695040888963407;
    return seed ^ seed >> 32;
}

/* Words are often small, all ones or equal, so that comparisons go both ways. Even rounds hold no NaN. */
static void randomize(State *state, unsigned round) {
    uint64_t common = next_random();
    for (size_t at = 0; at < sizeof *state; at += 8) {
        const uint64_t choices[] = {next_random(), next_random(), common, next_random() % 70, -(next_random() % 3)};
        uint64_t word = round % 2 ? choices[next_random() % 5] : next_random() & 0xdbffdbffdbffdbff;
        memcpy((char *)state + at, &word, 8);
    }
    state->general[31] = (next_random() & 15) << 28;
}

int main(void) {
    enum { ROUNDS = 12, PAGE = 4096 };
    static State starts[ROUNDS], state, meant;
    if (mprotect((char *)instruction - (uintptr_t)instruction % PAGE, PAGE, PROT_READ | PROT_WRITE | PROT_EXEC))
        return 1;
    for (unsigned round = 0; round < ROUNDS; round++) randomize(&starts[round], round);
    for (unsigned i = 0; samples[i].word; i++) {
        instruction[0] = samples[i].word;
        __builtin___clear_cache((char *)instruction, (char *)(instruction + 1));
        for (unsigned round = 0; round < ROUNDS; round += 1 + samples[i].avoids_nan) {
            for (int is_real = 0; is_real < 2; is_real++) {
                meant = state;
                state = starts[round];
                samples[i].prepare(&state);
                (is_real ? execute : samples[i].mean)(&state);
            }
            if (!memcmp(&state, &meant, sizeof state)) continue;
            size_t at = 0;
            while (((uint64_t *)&state)[at] == ((uint64_t *)&meant)[at]) at++;
            printf("%u word %zu of the state is %lx, not %lx\n", i, at, ((uint64_t *)&state)[at],
                   ((uint64_t *)&meant)[at]);
            break;
        }
    }
    return 0;
}
