/* An instruction set's assembly language: printing it, the operands of inline assembly, and reading it. */
#pragma once
#include "machine/passes.h"

enum { STACK_REGISTERS = 8 };

/* What one alternative of an assembly constraint allows. */
typedef struct AsmChoice {
    RegSet registers;
    bool memory, immediate, address;
    bool stacked; /* on the register stack, at `depth`; STACK_REGISTERS for any */
    uint8_t depth;
    bool is_flag; /* a result that is the condition `condition` */
    uint8_t condition;
    bool is_pair;          /* split over the two `registers`, low half first */
    bool is_any_pair;      /* `registers` has the first of each pair that would do, until one is chosen */
    bool is_zero_register; /* an immediate that is written as the register that reads as zero */
    bool is_high_byte;     /* in bits 8 to 15 of the register */
    /* Registers that are never allocated, a bit for each. The value is moved between one of these and one of
     * `registers`, just before and after the assembly. */
    uint8_t carriers;
} AsmChoice;

typedef struct Syntax {
    void (*print)(Emitter *emitter, const MInst *inst);
    const char *jump_mnemonic, *comment_start;
    const char *assembly_start;                                      /* the first lines of a file */
    void (*print_module_options)(Buffer *out, const Module *module); /* the lines after those; may be null */

    /* Takes one code of a constraint from the front of `codes`; false where it is unknown. A clobber is a lower-case
     * "{name}" with no type, and gets all the registers that it overlaps, which may be none. */
    bool (*read_constraint)(const Function *function, Text *codes, Type type, AsmChoice *choice);
    bool (*constant_fits)(char code, int64_t value);
    const char *unsigned_codes;  /* those whose constant is zero-extended; may be null */
    bool addresses_in_registers; /* a memory operand cannot name a slot or a symbol */
    RegSet spare_bases;          /* never allocated, but fit to hold the address of an operand where no other is left */
    void (*print_asm_argument)(Emitter *emitter, Buffer *out, const AsmArgument *argument, char modifier,
                               bool is_intel);
    /* The text that moves an argument into its carrier, or out of it. Null where there are no carriers. */
    void (*print_asm_carry)(Buffer *out, const AsmArgument *argument, bool is_input);
    /* The text that sets `reg` to a small number, or to a condition. */
    void (*print_asm_set)(Buffer *out, PhysReg reg, unsigned number, bool is_condition);

    /* Rewrites text such that any assembler reads it as LLVM does, and ends in the usual dialect and architecture.
     * May be null. */
    Text (*settle_dialect)(Emitter *emitter, Text text, bool is_intel);
    bool has_intel_dialect;
    /* Whether a statement that starts with the word, in lower case, assigns to a register. May be null. */
    bool (*starts_assignment)(Text word);
    bool shifts_keep_sign; /* ">>" does */
    /* Assembles one statement. False where it is beyond the instruction table. */
    bool (*assemble)(Assembler *assembler, Text mnemonic, Text operands);
} Syntax;
