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
    uint32_t code[4];
    uint32_t avoids_nan; /* llc may exchange the operands, and so pass on another one */
} samples[];

void execute(State *state);
__attribute__((visibility("hidden"))) extern uint32_t instruction[];

#ifdef __hexagon__
/* The state is at a known address. Its general registers are words, and the predicates and GP follow them. */
__attribute__((section(".state"))) State state;
__asm__(".macro load n; r\\n = memw(lr + #4 * \\n); .endm; .macro store n; memw(lr + #4 * \\n) = r\\n; .endm\n"
        ".macro each op\n"
        ".irp n,0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15,16,17,18,19,20,21,22,23,24,25,26,27,28\n"
        "\\op \\n\n"
        ".endr\n"
        ".endm\n"
        ".pushsection .text.execute,\"ax\"; .p2align 16\n"
        "execute: allocframe(#48); memd(sp) = r17:16; memd(sp+#8) = r19:18; memd(sp+#16) = r21:20\n"
        "memd(sp+#24) = r23:22; memd(sp+#32) = r25:24; memd(sp+#40) = r27:26\n"
        "lr = ##state; r0 = memw(lr + #128); p3:0 = r0; r0 = memw(lr + #132); gp = r0; each load\n"
        "instruction: nop; nop; nop; nop\n"
        "each store; r0 = p3:0; memw(lr + #128) = r0; r0 = #0; gp = r0\n"
        "r17:16 = memd(sp); r19:18 = memd(sp+#8); r21:20 = memd(sp+#16)\n"
        "r23:22 = memd(sp+#24); r25:24 = memd(sp+#32); r27:26 = memd(sp+#40); dealloc_return\n"
        ".p2align 16; .popsection");
#elif defined __riscv
/* While the instruction runs, the stack pointer points to the state. The floats are in the vectors' places. */
static State state;
__asm__(".macro each op\n"
        ".irp n,1,3,4,5,6,7,8,9,10,11,12,13,14,15,16,17,18,19,20,21,22,23,24,25,26,27,28,29,30,31\n"
        "\\op x\\n, 8 * \\n(sp); f\\op f\\n, 256 + 16 * \\n(sp)\n"
        ".endr\n"
        "f\\op f0, 256(sp); f\\op f2, 256 + 16 * 2(sp)\n"
        ".endm\n"
        ".pushsection .text.execute,\"ax\"; .option push; .option norelax; .option norvc; .p2align 16\n"
        "execute: addi sp, sp, -768; each sd; sd sp, stack, a1; mv sp, a0; each ld\n"
        "instruction: nop; nop; nop; nop\n"
        "each sd; ld a1, stack; mv sp, a1; each ld; addi sp, sp, 768; ret\n"
        ".p2align 16; .option pop; .popsection; .lcomm stack, 8");
#else
/* While the instruction runs, the stack pointer points to the state. */
static State state;
__asm__(".macro each op\n"
        ".irp n,0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15,16,17,18,19,20,21,22,23,24,25,26,27,28,29,30\n"
        "\\op x\\n, [sp, #8 * \\n]; \\op q\\n, [sp, #256 + 16 * \\n]\n"
        ".endr\n"
        "\\op q31, [sp, #256 + 16 * 31]\n"
        ".endm\n"
        ".pushsection .text.execute,\"ax\"; .p2align 16\n"
        "execute: sub sp, sp, #768; each str; mov x1, sp; adrp x2, stack; str x1, [x2, :lo12:stack]\n"
        "mov sp, x0; ldr x0, [sp, #248]; msr nzcv, x0; each ldr\n"
        "instruction: nop; nop; nop; nop\n"
        "each str; mrs x0, nzcv; str x0, [sp, #248]\n"
        "adrp x2, stack; ldr x1, [x2, :lo12:stack]; mov sp, x1; each ldr; add sp, sp, #768; ret\n"
        ".p2align 16; .popsection; .lcomm stack, 8");
#endif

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
    enum { ROUNDS = 12, PAGE = 65536 };
    static State starts[ROUNDS], meant;
    if (mprotect((char *)instruction - (uintptr_t)instruction % PAGE, PAGE, PROT_READ | PROT_WRITE | PROT_EXEC))
        return 1;
    for (unsigned round = 0; round < ROUNDS; round++) randomize(&starts[round], round);
    for (unsigned i = 0; samples[i].mean; i++) {
        memcpy(instruction, samples[i].code, sizeof samples[i].code);
        __builtin___clear_cache((char *)instruction, (char *)(instruction + 4));
        for (unsigned round = 0; round < ROUNDS; round += 1 + samples[i].avoids_nan) {
            for (int is_real = 0; is_real < 2; is_real++) {
                meant = state;
                state = starts[round];
                samples[i].prepare(&state);
                (is_real ? execute : samples[i].mean)(&state);
            }
            if (!memcmp(&state, &meant, sizeof state)) continue;
            unsigned at = 0;
            const unsigned *real = (unsigned *)&state, *wanted = (unsigned *)&meant;
            while (real[at] == wanted[at]) at++;
            fprintf(stdout, "%u word %u of the state is %x, not %x\n", i, at, real[at], wanted[at]);
            break;
        }
    }
    return 0;
}
