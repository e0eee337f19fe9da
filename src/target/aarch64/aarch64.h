/* What the AArch64 target's files, and the code generated from its tables, share. */
#pragma once

#include "a64_isa.h"
#include "code/emitter.h"

/* The low five bits of a register's number are its encoding, so SP and ZR both encode as 31. ZR lies beyond the
 * registers that a RegSet holds. x16 and x17 are kept for what is expanded after allocation. */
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
    X18,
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

enum { REGISTER_FIELD_MASK = 31, INSTRUCTION_SIZE = 4 };

#define GENERAL_REGISTERS ((RegSet)0x7fffffff)            /* x0 to x30 */
#define VECTOR_REGISTERS ((RegSet)0xffffffff << V0)       /* v0 to v31 */
enum { HANDLER_WORDS = 4 };                               /* an unwinder hands x0 to x3 to an exception's handler */
#define ARGUMENT_GENERALS ((RegSet)0xff)                  /* x0 to x7 */
#define ARGUMENT_VECTORS ((RegSet)0xff << V0)             /* v0 to v7 */
#define SAVED_VECTORS ((RegSet)0xff00 << V0)              /* v8 to v15, of which a callee keeps the low halves */
#define CALLEE_SAVED ((RegSet)0x3ff80000 | SAVED_VECTORS) /* those, and x19 to x29 */

/* The last three are the low 32 bits, the low 64 bits and the whole of a vector register. */
enum { CLASS_GPR32 = 1, CLASS_GPR64, CLASS_F32, CLASS_D, CLASS_Q, CLASS_COUNT };

/* An OperandKind's style says how the operand is encoded and written. Each category of operand has its own styles.
 *
 * A register without a style is a general one, whose number 31 is the zero register. */
enum {
    STYLE_STACK_POINTER = 1, /* a general one, whose number 31 is the stack pointer */
    STYLE_SCALAR,            /* the low bits of a vector register, as s0 */
    STYLE_VECTOR,            /* as v0.4s. The kind's alignment is the width of a lane, or 0 where the syntax gives it */
};

/* Memory without a style has a base, and an offset or an index. */
enum { STYLE_BASE_ALONE = 1 };

/* An immediate without a style is an unsigned field. Here `bits` is the kind's. */
enum {
    STYLE_SIGNED = 1,      /* a signed field, in units of the kind's alignment */
    STYLE_ARITHMETIC,      /* of add, sub and cmp */
    STYLE_LOGICAL,         /* the mask of and, orr and eor */
    STYLE_WIDE,            /* of mov, which is movz, movn or orr by its value */
    STYLE_HALF_PLACE,      /* the shift of movk: a multiple of 16 */
    STYLE_LEFT_SHIFT,      /* of lsl, which is a move of a bit field */
    STYLE_INSERT_PLACE,    /* the lowest bit that bfi, ubfiz or sbfiz writes */
    STYLE_INSERT_WIDTH,    /* how many bits it writes */
    STYLE_EXTRACT_WIDTH,   /* how many bits bfxil, ubfx or sbfx reads */
    STYLE_EXTENSION_SHIFT, /* of an extended register: 0 to 4 */
    STYLE_TESTED_BIT,      /* of tbz and tbnz */
    STYLE_SPLIT_BYTE,      /* of movi and mvni, in two fields */
    STYLE_LANE_LEFT,       /* a left shift of lanes of `bits` */
    STYLE_LANE_RIGHT,      /* a right shift of them */
    STYLE_FLOAT,           /* of fmov */
    STYLE_SPLIT_FLOAT,     /* of the fmov of a vector, in the fields of movi */
    STYLE_BARE,            /* an unsigned field. It and all after it are written without '#' */
    STYLE_LANE,            /* the number of a lane of `bits` */
    STYLE_SOURCE_LANE,     /* that of the second lane, in a move between two */
    STYLE_ELEMENT,         /* that of the lane by which a vector is multiplied */
    STYLE_CONDITION,       /* it and the next are written by name */
    STYLE_OPPOSITE,        /* a condition that is encoded as its opposite, as cset's is */
};

/* How the low part of a reference is written, and how its page is, by modifier. */
#define MODIFIER_NAMES "lo12 got_lo12 gottprel_lo12 tlsdesc_lo12 tprel_hi12 tprel_lo12_nc"
#define PAGE_MODIFIER_NAMES "pg_hi21 got gottprel tlsdesc"
enum { MODIFIER_GOT = 1, MODIFIER_GOTTPREL, MODIFIER_TLSDESC, MODIFIER_TPREL_HIGH, MODIFIER_TPREL_LOW };

#define CONDITION_NAMES "eq ne hs lo mi pl vs vc hi ls ge lt gt le al nv"
enum { CONDITION_EQ, CONDITION_NE };

/* An address's `options` say how its index is extended. A rule gives them together with the index's shift, as
 * EXTENSION_UNIT * extension + shift. */
#define INDEX_EXTENSION_NAMES "lsl uxtw sxtw"
enum { INDEX_WHOLE, INDEX_ZERO_EXTENDED, INDEX_SIGN_EXTENDED, INDEX_EXTENSIONS };
enum { EXTENSION_UNIT = 8 };

/* A row's word is `op` with its operands added. Each other member is a field for a register, and holds the position of
 * its operand plus 1, or 0 where the row has none there. Immediates and addresses find their place by their style.
 *
 *      31         21 20   16 15 14   10 9     5 4     0
 *     |             |   m   |  |   a   |   n   |   d   |
 */
typedef struct Encoding {
    uint32_t op;
    uint8_t d, n, m, a;
} Encoding;

/* How many bits a jump, a conditional branch and a test of a bit have for their distance in words. */
enum { JUMP_FIELD_BITS = 26, BRANCH_FIELD_BITS = 19, TEST_FIELD_BITS = 14, BRANCH_FIELD_PLACE = 5 };
enum { D_PLACE = 0, N_PLACE = 5, A_PLACE = 10, M_PLACE = 16 };

extern const Encoding a64_encodings[];

static inline const OperandKind *a64_kind(const InstrInfo *info, unsigned position) {
    return &a64_kinds[info->operands[position].kind];
}

/* How many bytes a load or a store moves. Its address is its last operand. */
static inline unsigned a64_access_size(const InstrInfo *info) {
    return a64_kind(info, info->operand_count - 1U)->bits / 8;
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

/* The room in which a variadic function with the convention of Windows saves its argument registers. */
enum { WINDOWS_SAVE_AREA_SIZE = 64 };

/* hardening.c: for KCFI, traps unless the function that the register points to is marked with the hash. */
void a64_check_type(Emitter *e, uint32_t hash, PhysReg callee);

/* immediates.c */
/* Adds the operand's bits to `word`. False where they cannot say it. */
bool a64_encode_immediate(const MInst *inst, const OperandInfo *operand, uint32_t *word);
/* Whether add, sub and cmp can hold it: 12 bits, which may be shifted left by 12. */
bool a64_is_arithmetic(int64_t value);
bool a64_is_one_move(int64_t value, unsigned width);
/* A constant that one instruction makes, and that differs from `value` in as few 16-bit parts as can be. */
uint64_t a64_nearest_move(uint64_t value, unsigned width);
/* The number that the 8-bit immediate of an fmov stands for. */
double a64_expand_float(unsigned bits);

/* The escapes of the rules, from immediates.c and lower.c. */
int64_t is_logical(const Function *function, int64_t value, int64_t width);
int64_t float_immediate(const Function *function, int64_t bits, int64_t width);
int64_t alignment_of(const Function *function, Value symbol);
int64_t is_zero_extended(const Function *function, Value value);
int64_t is_sign_extended(const Function *function, Value value);

/* encode.c */
bool a64_can_encode(const MInst *inst);
/* Whether an access of `size` bytes can hold the offset. */
bool a64_offset_fits(int64_t offset, unsigned size);
bool a64_invert_branch(MInst *inst);
/* `size` is 0 for a branch's short form, and 1 for its long one. */
bool a64_branch_reaches(unsigned opcode, unsigned size, int64_t distance);

/* elf.c */
/* The relocation for the symbol or the label that an instruction names. */
unsigned a64_relocation_type(const MInst *inst);

/* print.c */
void a64_print(Emitter *e, const MInst *inst);
void a64_print_register(Buffer *out, PhysReg reg, const OperandKind *kind);
/* What a character of a row's syntax is in assembly. */
char a64_written_character(char in_syntax);
const char *a64_register_name(PhysReg reg);
/* Whatever its width. Returns NO_REGISTER for a name that is none. */
PhysReg a64_find_register(Text name);
/* Returns -1 for a name that is none. */
int a64_find_condition(Text name);

/* abi.c */
extern const Abi a64_abi;

/* Those that -ffixed-xN has taken from the compiler. */
static inline RegSet a64_fixed_registers(const Function *function) {
    return function->global->options->fixed_registers;
}

/* frame.c */
extern const FrameModel a64_frame;
RegSet a64_reserved_registers(const Function *function);
void a64_resolve_slot(const MachineFunction *code, MInst *inst);
bool a64_signs_return(const MachineFunction *code);

/* hardening.c */
Text a64_guard_assembly(Arena *arena, const StackGuard *guard);

/* adjust.c. An instruction needs it only where these features are other than NEON alone. */
#define ADJUSTING_FEATURES                                                                              \
    (A64_HAS_NEON | A64_HAS_HARDEN_SLS_RETBR | A64_HAS_HARDEN_SLS_BLR | A64_HAS_FIX_CORTEX_A53_835769 | \
     A64_HAS_TPIDRRO_EL0 | A64_HAS_TPIDR_EL1 | A64_HAS_TPIDR_EL2 | A64_HAS_TPIDR_EL3)
void a64_emit_adjusted(Emitter *e, const MInst *inst);

/* expand.c */
void a64_build_move(const Function *function, MInst *inst, unsigned class, PhysReg to, PhysReg from, SlotId slot);
void a64_finish_inst(Emitter *e, MInst *inst);

/* shuffle.c, atomics.c and neon.c. All but the first return whether they apply. */
Value a64_lower_shuffle(Builder *b, const Inst *inst);
bool a64_lower_atomic(Builder *b, const Inst *inst, Value *result);
bool a64_lower_structure(Builder *b, const Inst *inst);
bool a64_lower_in_lanes(Builder *b, const Inst *inst, Value *result);

/* system.c */
bool a64_intrinsic_assembly(Text name, InlineAsm *assembly);
bool a64_system_register_assembly(Builder *b, Text name, Type type, Value written, InlineAsm *assembly);

/* assemble.c */
bool a64_assemble(Assembler *a, Text mnemonic, Text operands);
