/* x86_machine FILE: runs each trial of the file, which is one instruction, and prints how it changed the state.
 *
 * The file starts with a State, which every trial starts from. A trial is 16 bytes of code and a list of Words to
 * change first. The output has, for each trial, a list of the Words that the instruction changed. END ends a list.
 * With -DAVX512 the vector registers are 32 of 512 bits and there are masks; otherwise they are 16 of 256 bits. */
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>

enum { CODE_BYTES = 16, END = 0xffff, PAGE = 4096 };

/* check_x86_meanings.py knows this layout, and the state's address. */
typedef struct State {
    _Alignas(64) uint8_t vectors[32][64];
    uint8_t memory[192];
    uint64_t general[16], masks[8], flags;
    uint8_t x87[120]; /* as fnsave leaves it */
} State;

typedef struct __attribute__((packed)) Word {
    uint16_t index;
    uint64_t value;
} Word;

typedef union Words {
    State state;
    uint64_t at[sizeof(State) / sizeof(uint64_t)];
} Words;

__attribute__((section(".state"))) Words state;
void execute(void);
extern uint8_t instruction[];

#ifdef AVX512
#define MOVE_VECTORS                                                                                 \
    ".irp n,0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15,16,17,18,19,20,21,22,23,24,25,26,27,28,29,30,31\n" \
    "\\way vmovups, state+64*\\n, %zmm\\n\n"                                                         \
    ".endr\n"                                                                                        \
    ".irp n,0,1,2,3,4,5,6,7; \\way kmovq, masks+8*\\n, %k\\n; .endr\n"
#else
#define MOVE_VECTORS ".irp n,0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15; \\way vmovups, state+64*\\n, %ymm\\n; .endr\n"
#endif

__asm__(".set general, state + 2240; .set masks, state + 2368; .set flags, state + 2432; .set x87, state + 2440\n"
        ".macro load move, place, register; \\move \\place, \\register; .endm\n"
        ".macro store move, place, register; \\move \\register, \\place; .endm\n"
        ".macro each way\n" MOVE_VECTORS ".set number, 0\n"
        ".irp name,rax,rcx,rdx,rbx,rsp,rbp,rsi,rdi,r8,r9,r10,r11,r12,r13,r14,r15\n"
        "\\way movq, general+8*number, %\\name; .set number, number + 1\n"
        ".endr\n"
        ".endm\n"
        ".pushsection .text.execute,\"ax\"; .p2align 12\n"
        "execute: pushq %rbx; pushq %rbp; pushq %r12; pushq %r13; pushq %r14; pushq %r15; movq %rsp, stack\n"
        "frstor x87; pushq flags; popfq; each load\n"
        "instruction: .fill 16, 1, 0x90\n"
        "each store; movq stack, %rsp; pushfq; popq flags; fnsave x87; vzeroupper\n"
        "popq %r15; popq %r14; popq %r13; popq %r12; popq %rbp; popq %rbx; retq\n"
        ".p2align 12; .popsection; .lcomm stack, 8");

int main(int count, char **arguments) {
    static Words background, start;
    FILE *trials = count == 2 ? fopen(arguments[1], "rb") : NULL;
    if (!trials || fread(&background, sizeof background, 1, trials) != 1) return 1;
    if (mprotect(instruction - (uintptr_t)instruction % PAGE, PAGE, PROT_READ | PROT_WRITE | PROT_EXEC)) return 1;
    while (fread(instruction, CODE_BYTES, 1, trials) == 1) {
        start = background;
        for (Word word; fread(&word, sizeof word, 1, trials) == 1 && word.index != END;)
            start.at[word.index] = word.value;
        state = start;
        execute();
        for (unsigned i = 0; i < sizeof(State) / sizeof(uint64_t); i++)
            if (state.at[i] != start.at[i]) fwrite(&(Word){(uint16_t)i, state.at[i]}, sizeof(Word), 1, stdout);
        fwrite(&(Word){END, 0}, sizeof(Word), 1, stdout);
        /* If the next instruction faults, the output so far tells which it was. */
        fflush(stdout);
    }
    return 0;
}
