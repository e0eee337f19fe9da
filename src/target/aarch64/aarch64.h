/* What the AArch64 target's files, and the code generated from its tables, share. */
#pragma once

#include "a64_isa.h"
#include "code/emitter.h"

/* The low five bits of a register's number are its encoding. x16 and x17 are kept for what is expanded after
 * allocation. */
enum {
    X0,
    X1,
    X2,
    X3,
    X4,
    X5,
    X6,
    X7,
    X8,
    X15 = 15,
    X16,
    X17,
    X20 = 20,
    X29 = 29,
    X30,
    SP,
    V0,
    V28 = V0 + 28,
    V29,
    V30,
    V31,
    ZR = 95
};

#define GENERAL_REGISTERS ((RegSet)0x7fffffff)
#define VECTOR_REGISTERS ((RegSet)0xffffffff << V0)
#define SAVED_VECTORS ((RegSet)0xff00 << V0)
#define CALLEE_SAVED ((RegSet)0x3ff80000 | SAVED_VECTORS)

enum { CLASS_GPR32 = 1, CLASS_GPR64, CLASS_F32, CLASS_D, CLASS_Q, CLASS_COUNT };

/* Of registers. A vector's kind has the width of its lanes as its alignment, or 0 where the syntax gives it. */
enum { STYLE_STACK_POINTER = 1, STYLE_SCALAR, STYLE_VECTOR };

/* Of memory. */
enum { STYLE_BASE_ALONE = 1 };

/* Of immediates. Without a style, one is an unsigned field. Those from STYLE_BARE on are written without '#'. */
enum {
    STYLE_SIGNED = 1, /* in units of its alignment */
    STYLE_ARITHMETIC,
    STYLE_LOGICAL,
    STYLE_WIDE,
    STYLE_HALF_PLACE,
    STYLE_LEFT_SHIFT,
    STYLE_INSERT_PLACE,
    STYLE_INSERT_WIDTH,
    STYLE_EXTRACT_WIDTH,
    STYLE_EXTENSION_SHIFT,
    STYLE_TESTED_BIT,
    STYLE_SPLIT_BYTE,
    STYLE_LANE_LEFT,
    STYLE_LANE_RIGHT,
    STYLE_FLOAT,
    STYLE_BARE,
    STYLE_LANE,
    STYLE_SOURCE_LANE,
    STYLE_CONDITION,
    STYLE_OPPOSITE,
};

/* How the low part of a reference is written, by modifier. */
#define MODIFIER_NAMES "lo12 got_lo12 gottprel_lo12 tlsdesc_lo12 tprel_hi12 tprel_lo12_nc"
#define PAGE_MODIFIER_NAMES "pg_hi21 got gottprel tlsdesc"
enum { MODIFIER_GOT = 1, MODIFIER_GOTTPREL, MODIFIER_TLSDESC, MODIFIER_TPREL_HIGH, MODIFIER_TPREL_LOW };

#define CONDITION_NAMES "eq ne hs lo mi pl vs vc hi ls ge lt gt le al nv"
enum { CONDITION_EQ, CONDITION_NE };

/* An address's `options` are the place of its extension here. A rule gives both: EXTENSION_UNIT times that, plus the
 * scale. */
#define INDEX_EXTENSION_NAMES "lsl uxtw sxtw"
enum { EXTENSION_UNIT = 8 };

/* The fields that name an operand hold its position plus 1. */
typedef struct Encoding {
    uint32_t op;
    uint8_t d, n, m, a;
} Encoding;

extern const Encoding a64_encodings[];

static inline const OperandKind *a64_kind(const InstrInfo *info, unsigned position) {
    return &a64_kinds[info->operands[position].kind];
}

static inline unsigned a64_vector_bits(FeatureSet features) { return features & A64_HAS_NEON ? 128 : 0; }

static inline bool tests_bit(unsigned opcode) { return opcode >= A64_TBZ32 && opcode <= A64_TBNZ64; }

/* The parts of the target, each with the file that defines it. */
extern const FeatureSettings a64_feature_settings; /* cpu_features.c */
extern const CpuModel a64_cpus;                    /* cpus.c */
extern const RegisterFile a64_registers;           /* registers.c */
extern const DwarfModel a64_dwarf;                 /* registers.c */
extern const Lowering a64_lowering;                /* lower.c */
extern const Costs a64_costs;                      /* costs.c */
extern const Selection a64_selection;              /* abi.c */
extern const Finishing a64_finishing;              /* peepholes.c */
extern const Encoder a64_encoder;                  /* encode.c */
extern const Syntax a64_syntax;                    /* constraints.c */
extern const Hardening a64_hardening;              /* hardening.c */
extern const Relocations a64_relocations;          /* elf.c */

/* immediates.c */
/* Adds the operand's bits to `word`. False where they cannot say it. */
bool a64_encode_immediate(const MInst *inst, const OperandInfo *operand, uint32_t *word);
bool a64_is_arithmetic(int64_t value);
bool a64_is_one_move(int64_t value, unsigned width);
/* A constant that one instruction makes, and that differs from `value` in as few 16-bit parts as can be. */
uint64_t a64_nearest_move(uint64_t value, unsigned width);
double a64_expand_float(unsigned bits);

/* The escapes of the rules, from immediates.c and lower.c. */
int64_t is_logical(const Function *function, int64_t value, int64_t width);
int64_t float_immediate(const Function *function, int64_t bits, int64_t width);
int64_t alignment_of(const Function *function, Value symbol);
int64_t is_zero_extended(const Function *function, Value value);
int64_t is_sign_extended(const Function *function, Value value);

/* encode.c */
bool a64_can_encode(const MInst *inst);
bool a64_offset_fits(int64_t offset, unsigned size);
bool a64_invert_branch(MInst *inst);
bool a64_branch_reaches(unsigned opcode, unsigned size, int64_t distance);

/* elf.c */
/* The relocation for the symbol or the label that an instruction names. */
unsigned a64_relocation_type(const MInst *inst);

/* print.c */
void a64_print(Emitter *e, const MInst *inst);
void a64_print_register(Buffer *out, PhysReg reg, const OperandKind *kind);
const char *a64_register_name(PhysReg reg);
/* Whatever its width. Returns NO_REGISTER for a name that is none. */
PhysReg a64_find_register(Text name);
/* Returns -1 for a name that is none. */
int a64_find_condition(Text name);

/* abi.c */
extern const Abi a64_abi;

/* frame.c */
extern const FrameModel a64_frame;
RegSet a64_reserved_registers(const Function *function);
void a64_resolve_slot(const MachineFunction *code, MInst *inst);
bool a64_signs_return(const MachineFunction *code);

/* hardening.c */
Text a64_guard_assembly(Arena *arena, const StackGuard *guard);

/* expand.c */
/* Emits a row with its first three registers and its first immediate. */
void a64_emit(Emitter *e, unsigned op, PhysReg first, PhysReg second, PhysReg third, int64_t imm);
void a64_build_move(const Function *function, MInst *inst, unsigned class, PhysReg to, PhysReg from, SlotId slot);
void a64_finish_inst(Emitter *e, MInst *inst);

/* shuffle.c and neon.c. The last two return whether they apply. */
Value a64_lower_shuffle(Builder *b, const Inst *inst);
bool a64_lower_structure(Builder *b, const Inst *inst);
bool a64_lower_in_lanes(Builder *b, const Inst *inst, Value *result);

/* assemble.c */
bool a64_assemble(Assembler *a, Text mnemonic, Text operands);
