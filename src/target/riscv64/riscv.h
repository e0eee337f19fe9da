/* What the RISC-V target's files, and the code generated from its tables, share. */
#pragma once

#include "code/emitter.h"
#include "rv_isa.h"

/* Allocators take the lowest number first, so the registers that compressed instructions can name lead their kinds.
 * rv_register_numbers has the machine's own numbers. t0 is kept for what is expanded after allocation. */
enum {
    A0,
    A1,
    A2,
    A3,
    A4,
    A5,
    A6,
    A7,
    T1,
    T2,
    S0 = 14,
    T0 = 26,
    RA,
    SP,
    GP,
    TP,
    ZR,
    FA0,
    FA1,
    FS0 = FA0 + 20,
};

#define GENERAL_REGISTERS ((RegSet)0xffffffff)
#define FLOAT_REGISTERS (GENERAL_REGISTERS << FA0)
#define ARGUMENT_REGISTERS ((RegSet)0xff << A0 | (RegSet)0xff << FA0)
#define CALLEE_SAVED ((RegSet)0xfff << S0 | (RegSet)0xfff << FS0)
#define FIXED_REGISTERS (REG_BIT(SP) | REG_BIT(GP) | REG_BIT(TP) | REG_BIT(ZR))

#define BIT_FEATURES (RV_HAS_ZBA | RV_HAS_ZBB | RV_HAS_ZBS)

/* Integers of every width share one class, since an i32 fills its register. Half and bfloat are in that of float. */
enum { CLASS_GPR = 1, CLASS_F32, CLASS_F64, CLASS_COUNT };

/* An OperandKind's style says how the operand is encoded and written. An immediate without one is an unsigned field. */
enum {
    STYLE_LOADED = 1, /* memory, whose offset is one field */
    STYLE_STORED,     /* memory, whose offset is in two */
    STYLE_SIGNED,     /* a signed field, or the low part of a symbol's address */
    STYLE_UPPER,      /* of lui and auipc, or the high part of a symbol's address */
    STYLE_CONTROL,    /* the number of a control register */
    STYLE_ACCESSES,   /* of a fence: a set that is written with these letters, from the highest bit */
};
#define ACCESS_LETTERS "iorw"

/* Which part of which address a reference means. The first four go with auipc. A MODIFIER_PCREL_LO names not the
 * symbol, but the label of that auipc. */
#define MODIFIER_NAMES "pcrel_hi got_pcrel_hi tls_ie_pcrel_hi tls_gd_pcrel_hi hi tprel_hi pcrel_lo lo tprel_lo"
enum {
    MODIFIER_GOT = 1,
    MODIFIER_TLS_IE,
    MODIFIER_TLS_GD,
    MODIFIER_HI,
    MODIFIER_TPREL_HI,
    MODIFIER_PCREL_LO,
    MODIFIER_LO,
    MODIFIER_TPREL_LO
};

/* A row's word is `op` with its operands added. Each other member is a field for a register, and holds the position of
 * its operand plus 1, or 0 where the row has none there.
 *
 *      31   27 26 25 24   20 19   15 14    12 11    7 6      0
 *     |   c   |     |   b   |   a   | funct3 |   d   | opcode |
 */
typedef struct Encoding {
    uint32_t op;
    uint8_t d, a, b, c;
} Encoding;

enum { D_PLACE = 7, FUNCT3_PLACE = 12, A_PLACE = 15, B_PLACE = 20, C_PLACE = 27, REGISTER_FIELD_MASK = 31 };
/* The *popular* registers, x8 to x15, are all that most compressed instructions can name. */
enum { FIRST_POPULAR = 8, POPULAR_COUNT = 8 };
enum { INSTRUCTION_SIZE = 4, COMPRESSED_SIZE = 2, IMMEDIATE_FIELD_BITS = 12, UPPER_FIELD_BITS = 20 };

/* The major opcodes, in a word's low seven bits. */
enum {
    OPCODE_MASK = 0x7f,
    OPCODE_LOAD = 0x03,
    OPCODE_LOAD_FLOAT = 0x07,
    OPCODE_IMMEDIATE = 0x13,
    OPCODE_AUIPC = 0x17,
    OPCODE_IMMEDIATE_WORD = 0x1b,
    OPCODE_STORE = 0x23,
    OPCODE_STORE_FLOAT = 0x27,
    OPCODE_REGISTER = 0x33,
    OPCODE_LUI = 0x37,
    OPCODE_REGISTER_WORD = 0x3b,
    OPCODE_BRANCH = 0x63,
    OPCODE_JALR = 0x67,
    OPCODE_JAL = 0x6f,
    OPCODE_SYSTEM = 0x73,
};

extern const Encoding rv_encodings[];
extern const uint8_t rv_register_numbers[REGISTER_UNITS];

static inline const OperandKind *rv_kind(const InstrInfo *info, unsigned position) {
    return &rv_kinds[info->operands[position].kind];
}

/* The bits of `value` from `high` down to `low`, moved so that the lowest is at `place`. */
static inline uint32_t move_bits(int64_t value, unsigned high, unsigned low, unsigned place) {
    return (uint32_t)((uint64_t)value >> low & low_mask(high - low + 1)) << place;
}

/* A number is the sum of what lui or auipc gives, and of a signed immediate. */
static inline int64_t low_part(int64_t value) { return sign_extend((uint64_t)value, IMMEDIATE_FIELD_BITS); }
static inline int64_t high_part(int64_t value) { return move_bits(wrapping_add(value, -low_part(value)), 31, 12, 0); }
static inline bool fits_immediate_field(int64_t value) { return fits_signed(value, IMMEDIATE_FIELD_BITS); }

/* An offset as a store's word has it. */
static inline uint32_t stored_offset(int64_t offset) {
    return move_bits(offset, 11, 5, 25) | move_bits(offset, 4, 0, 7);
}

static inline bool rv_compresses(const Emitter *e) { return e->function && e->function->features & RV_HAS_C; }

/* The parts of the target, each with the file that defines it. */
extern const FeatureSettings rv_feature_settings; /* cpu_features.c */
extern const CpuModel rv_cpus;                    /* cpus.c */
extern const RegisterFile rv_registers;           /* registers.c */
extern const DwarfModel rv_dwarf;                 /* registers.c */
extern const Lowering rv_lowering;                /* lower.c */
extern const Costs rv_costs;                      /* costs.c */
extern const Abi rv_abi;                          /* abi.c */
extern const Selection rv_selection;              /* abi.c */
extern const FrameModel rv_frame;                 /* frame.c */
extern const Finishing rv_finishing;              /* peepholes.c */
extern const Encoder rv_encoder;                  /* encode.c */
extern const Syntax rv_syntax;                    /* constraints.c */
extern const Relocations rv_relocations;          /* elf.c */

/* The escapes of the rules, from lower.c and expand.c. */
int64_t has_zeros_above(const Function *function, Value value);
int64_t has_sign_above(const Function *function, Value value);
int64_t fits_word(const Function *function, Value value);
int64_t is_long_constant(const Function *function, int64_t value);
static inline int64_t takes_misaligned(const Function *function) {
    return has_features(function, RV_HAS_UNALIGNED_SCALAR_MEM);
}

/* registers.c */
const char *rv_register_name(PhysReg reg);
/* By its name in the ABI, or by its number. Returns NO_REGISTER for a name that is none. */
PhysReg rv_find_register(Text name);

/* encode.c. The second returns whether every operand fits. The field of a label or a symbol is left empty. */
bool rv_can_encode(const MInst *inst);
bool rv_encode_word(const MInst *inst, uint32_t *word);

/* compress.c: false where the word has no compressed form. */
bool rv_compress(uint32_t word, uint16_t *halfword);

/* branches.c */
/* For a real branch or a jump, to a label or a symbol. */
void rv_emit_branch(Emitter *e, const MInst *inst);
unsigned rv_branch_bytes(unsigned opcode, unsigned size);
bool rv_branch_reaches(unsigned opcode, unsigned size, int64_t distance);
void rv_encode_branch(uint8_t *out, unsigned opcode, int64_t imm, unsigned size, int64_t distance);
/* Each puts the distance into the empty field of what stands at `place`, and returns whether it fits. A pair is an
 * auipc and the instruction after it. */
bool rv_aim_branch(uint8_t *place, int64_t distance);
bool rv_aim_jump(uint8_t *place, int64_t distance);
bool rv_aim_pair(uint8_t *place, int64_t distance);

/* elf.c: the relocation for the symbol or the label that an instruction names. `word` is its encoding. */
unsigned rv_relocation_type(const MInst *inst, uint32_t word);

/* expand.c */
void rv_finish_inst(Emitter *e, MInst *inst);

/* frame.c */
void rv_resolve_slot(const MachineFunction *code, MInst *inst);

/* print.c and assemble.c */
void rv_print(Emitter *e, const MInst *inst);
bool rv_assemble(Assembler *a, Text mnemonic, Text operands);
