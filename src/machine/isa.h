/* What the generator makes of an instruction table, in the form that shared code reads. */
#pragma once
#include "support/bits.h"

/* Registers are sets of units. A register's number is that of its first unit, and its class says how many it has. */
typedef uint8_t PhysReg;
typedef uint64_t RegSet;
enum { REGISTER_UNITS = 64 };
#define REG_BIT(reg) ((RegSet)1 << (reg))

typedef enum Category {
    CATEGORY_NONE,
    CATEGORY_REGISTER,
    CATEGORY_MEMORY,
    CATEGORY_IMMEDIATE,
    CATEGORY_LABEL
} Category;

typedef struct OperandKind {
    uint8_t category;
    uint8_t class;     /* of a register */
    uint8_t alignment; /* that a memory operand needs */
    uint8_t style;     /* the target's: how it is written and encoded */
    uint16_t bits;
    uint8_t place; /* the target's: where an immediate's field starts */
    bool is_condition;
    bool is_pair; /* a register of two units */
} OperandKind;

/* A register operand has the slot of its position. An address takes the last two slots. */
enum { MAX_OPERANDS = 7, REGISTER_SLOTS = 8, BASE_SLOT = 6, INDEX_SLOT = 7, NOT_TIED = 0xff };
typedef enum Role { ROLE_USE, ROLE_DEF, ROLE_EARLY_DEF /* written before all uses are read */ } Role;
/* The fields of an instruction that hold its first, second and third immediate. */
typedef enum ImmediateField { IN_IMM, IN_DISP, IN_SCALE } ImmediateField;

typedef struct OperandInfo {
    uint8_t kind;
    uint8_t role : 2;
    uint8_t field : 2;
    PhysReg fixed;
    uint8_t tied; /* on a def: the use whose register it shares */
} OperandInfo;

typedef enum InstrTrait {
    INSTR_CONSTRAINED = 1 << 0, /* has fixed, early or several results, or clobbers */
    INSTR_COMMUTES = 1 << 1,    /* in its operands 1 and 2 */
    INSTR_FOLDS = 1 << 2,       /* the next opcode is the same, with one source in memory */
    INSTR_HAS_MEMORY = 1 << 3,
    INSTR_WRITES_FLAGS = 1 << 4,
    INSTR_READS_FLAGS = 1 << 5,
    INSTR_EFFECT = 1 << 6,
    INSTR_BRANCH = 1 << 7, /* to the label in `ref`; its size depends on the distance */
    INSTR_ENDS = 1 << 8,   /* control never reaches the next instruction */
    INSTR_CALLS = 1 << 9,
    INSTR_LEAVES = 1 << 10,      /* leaves the function, so the epilogue goes before it */
    INSTR_PSEUDO = 1 << 11,      /* is expanded, and has no encoding or syntax of its own */
    INSTR_COPIES = 1 << 12,      /* its result is the unit of its source that the immediate says */
    INSTR_STARTS_LOOP = 1 << 13, /* gets the label of the branch that has the same first immediate, and */
    INSTR_ENDS_LOOP = 1 << 14,   /* this trait */
    INSTR_NAMES_BYTE = 1 << 15,  /* some operand is a register of 8 bits */
} InstrTrait;

typedef struct InstrInfo {
    uint16_t traits;
    uint8_t uses, defs; /* sets of register slots */
    uint16_t upgrade;   /* the instruction to prefer where the CPU has it, or 0 */
    uint8_t operand_count;
    uint8_t pairs; /* the register slots that hold two units */
    OperandInfo operands[MAX_OPERANDS];
    uint32_t name, syntax; /* offsets into the strings; in a syntax, byte n stands for operand n - 1 */
    uint64_t needs;        /* CPU features */
    RegSet clobbers;
} InstrInfo;

/* Every target's opcodes start with these. */
typedef enum PseudoOp {
    M_LABEL,  /* starts the block in `ref` */
    M_COPY,   /* slot 0 from slot 1 */
    M_UNDEF,  /* defines slot 0 as anything */
    M_DEFINE, /* gives names to the registers that hold something on entry to a function or a landing pad */
    M_ASM,
    M_UNWIND, /* in a prologue or an epilogue: the UnwindStep `imm`, with the register in slot 0 and `disp` bytes */
    M_TARGET,
} PseudoOp;

typedef struct FeatureInfo {
    char name[24];
    uint64_t implies; /* itself included */
} FeatureInfo;

/* Sorted by text. */
typedef struct Mnemonic {
    uint32_t text; /* an offset into the strings */
    uint16_t opcode;
} Mnemonic;

/* Sorted by name, and numbered from OP_TARGET. */
typedef struct TargetOperation {
    uint32_t name;
    /* Of an intrinsic that the target's C code turns into one instruction: a character for each argument, which is a
     * digit for the operand that it becomes, or a capital of the target's. */
    uint32_t recipe;
    uint16_t opcode;
    bool has_effect;
    uint64_t needs;
} TargetOperation;

typedef struct Isa {
    const InstrInfo *instrs;
    const OperandKind *kinds;
    const FeatureInfo *features;
    const Mnemonic *mnemonics;
    const TargetOperation *operations;
    const char *strings;
    /* By operation: the pairs of a result's and a first operand's type (small_types_bit) for which it is legal on any
     * CPU, alignment aside. */
    const uint64_t *surely_legal;
    unsigned instr_count, feature_count, mnemonic_count, operation_count;
} Isa;
