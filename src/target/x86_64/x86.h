/* What the x86-64 target's files, and the code generated from its tables, share. */
#pragma once
#include "code/emitter.h"
#include "x86_isa.h"

/* In the order of their encodings. The high bytes exist only in assembly text. */
enum {
    RAX,
    RCX,
    RDX,
    RBX,
    RSP,
    RBP,
    RSI,
    RDI,
    R8,
    R9,
    R10,
    R11,
    R12,
    R13,
    R14,
    R15,
    XMM0,
    XMM16 = XMM0 + 16,
    K0 = XMM0 + 32,
    TMM0 = K0 + 8,
    REGISTER_COUNT = TMM0 + 8,
    HIGH_BYTES = REGISTER_COUNT,
};

#define GENERAL_REGISTERS ((RegSet)0xffff)
#define NEAR_VECTORS ((RegSet)0xffff << XMM0)
#define FAR_VECTORS ((RegSet)0xffff << XMM16) /* only an EVEX prefix can name them */
#define VECTOR_REGISTERS (NEAR_VECTORS | FAR_VECTORS)
#define MASK_REGISTERS ((RegSet)0xff << K0)
#define ARGUMENT_REGISTERS                                                                                  \
    (REG_BIT(RDI) | REG_BIT(RSI) | REG_BIT(RDX) | REG_BIT(RCX) | REG_BIT(R8) | REG_BIT(R9) | REG_BIT(RAX) | \
     (RegSet)0xff << XMM0)
#define CALLEE_SAVED (REG_BIT(RBX) | REG_BIT(RBP) | REG_BIT(R12) | REG_BIT(R13) | REG_BIT(R14) | REG_BIT(R15))

enum {
    CLASS_GPR32 = 1,
    CLASS_GPR64,
    CLASS_F32,
    CLASS_F64,
    CLASS_XMM,
    CLASS_YMM,
    CLASS_ZMM,
    CLASS_MASK16,
    CLASS_MASK64,
    CLASS_X87,
    CLASS_TILE,
    CLASS_COUNT
};
enum { STYLE_SIGN_EXTENDED = 1, STYLE_CONDITION, STYLE_STACK, STYLE_VECTOR_INDEX, STYLE_STRIDED, STYLE_ROUNDING };
/* Whether a row can take an EVEX prefix in place of its VEX prefix, and with which feature; or must. */
enum { EVEX_WITH_F = 1, EVEX_WITH_BW, EVEX_WITH_DQ, EVEX_ONLY };
/* An instruction's `options`. */
enum { BROADCASTS = 8, ZEROES = 16 };
enum { LARGEST_SCALE = 3 };

#define MODIFIER_NAMES "- GOTPCREL PLT GOTTPOFF TLSGD TLSLD TPOFF DTPOFF"
enum {
    MODIFIER_GOT = 1,
    MODIFIER_PLT,
    MODIFIER_GOTTPOFF,
    MODIFIER_TLSGD,
    MODIFIER_TLSLD,
    MODIFIER_TPOFF,
    MODIFIER_DTPOFF
};

#define ROUNDING_NAMES "rn-sae rd-sae ru-sae rz-sae"
#define CONDITION_NAMES "o no b ae e ne be a s ns p np l ge le g"

/* The fields that name an operand hold its position plus 1. */
typedef struct Encoding {
    uint8_t op;
    uint8_t short_op; /* where the immediate or the distance fits in a byte */
    uint8_t prefix, map;
    uint8_t size; /* 16 and 64 take a prefix */
    uint8_t reg, digit, rm, vvvv;
    uint8_t plus; /* a register added to the opcode */
    uint8_t last; /* a register in the upper half of a final byte */
    uint8_t tail; /* a fixed byte after the opcode, to which an x87 register is added */
    uint16_t vex; /* the width of the vectors, for a VEX prefix */
    bool lock : 1, fs : 1, is_prefix : 1, att_only : 1;
    /* The rest is for an EVEX prefix. */
    bool w : 1, zeroes : 1, sae : 1;
    bool scalar : 1; /* it needs no AVX512VL */
    uint8_t evex;
    uint8_t mask;      /* where the row has one as an operand */
    uint8_t lane;      /* the bits that each bit of a mask governs, where any mask can be added */
    uint8_t broadcast; /* the bits that it can load into every lane */
    uint8_t unit;      /* of a short displacement, where that is not the size of the access */
} Encoding;

extern const Encoding x86_encodings[];

static inline const OperandKind *x86_kind(const InstrInfo *info, unsigned position) {
    return &x86_kinds[info->operands[position].kind];
}

/* A symbol with no registers beside it is addressed from the instruction, unless it is an offset within TLS. */
static inline bool is_rip_relative(const MInst *inst) {
    return inst->ref.kind && inst->ref.modifier < MODIFIER_TPOFF && inst->phys[BASE_SLOT] == NO_REGISTER &&
           inst->phys[INDEX_SLOT] == NO_REGISTER;
}

static inline bool is_far(PhysReg reg) { return reg >= XMM16 && reg < K0; }

static inline PhysReg x86_mask_of(const MInst *inst) {
    const Encoding *encoding = &x86_encodings[inst->op];
    return encoding->mask              ? inst->phys[encoding->mask - 1]
           : inst->flags & M_IS_MASKED ? inst->phys[MASK_SLOT]
                                       : NO_REGISTER;
}

/* The position of the operand in memory, which the row must have. */
static inline unsigned x86_memory_position(const InstrInfo *info) {
    unsigned position = 0;
    while (x86_kind(info, position)->category != CATEGORY_MEMORY) position++;
    return position;
}

static inline unsigned x86_vector_bits(FeatureSet features) {
    if (features & X86_HAS_ZMM) return 512;
    return features & X86_HAS_AVX ? 256 : features & X86_HAS_SSE2 ? 128 : 0;
}

/* Whether AVX-512 computes on lanes of that many bits. */
static inline bool has_evex_lanes(const Function *function, unsigned bits) {
    return has_features(function, bits < 32 ? X86_HAS_AVX512BW : X86_HAS_AVX512F);
}

/* The parts of the target, each with the file that defines it. */
extern const FeatureSettings x86_feature_settings; /* cpu_features.c */
extern const CpuModel x86_cpus;                    /* cpus.c */
extern const RegisterFile x86_registers;           /* registers.c */
extern const DwarfModel x86_dwarf;                 /* registers.c */
extern const Lowering x86_lowering;                /* lower.c */
extern const Costs x86_costs;                      /* costs.c */
extern const Selection x86_selection;              /* instructions.c */
extern const Finishing x86_finishing;              /* peepholes.c */
extern const Encoder x86_encoder;                  /* encode.c */
extern const Syntax x86_syntax;                    /* constraints.c */
extern const Hardening x86_hardening;              /* hardening.c */
extern const Relocations x86_relocations;          /* elf.c */

/* encode.c */
bool x86_can_encode(const MInst *inst);

/* elf.c */
/* How an instruction holds a symbol: as a distance from itself, to data or to code, or as an address. */
typedef enum SymbolField { FIELD_DISTANCE, FIELD_BRANCH, FIELD_SIGNED_32, FIELD_UNSIGNED_32, FIELD_64 } SymbolField;
unsigned x86_relocation_type(const MInst *inst, SymbolField field);

/* print.c */
void x86_print(Emitter *e, const MInst *inst);
const char *x86_sized_register_name(PhysReg reg, unsigned bits);
/* Sets the width too. Returns NO_REGISTER for a name that is none. */
PhysReg x86_find_register(Text name, unsigned *bits);
/* Returns -1 for a name that is none. */
int x86_find_condition(Text name);
void x86_print_address(Emitter *e, Buffer *out, const MInst *inst, unsigned index_bits);
void x86_print_symbol(Emitter *e, Buffer *out, Ref ref, int64_t offset);

/* system_v.c and win64.c */
#define RESULT_REGISTERS                                                                                   \
    {                                                                                                      \
        [BANK_GENERAL] = {3, {RAX, RDX, RCX}}, [BANK_VECTOR] = { 4, {XMM0, XMM0 + 1, XMM0 + 2, XMM0 + 3} } \
    }
extern const Abi x86_system_v;
extern const CallingConvention x86_win64;
bool x86_place_result(Placement *placement, Passing *passing);

/* frame.c */
RegSet x86_reserved_registers(const Function *function);
extern const FrameModel x86_frame;

/* expand.c */
void x86_clear_upper_halves(Emitter *e, const MInst *inst);
void x86_finish_inst(Emitter *e, MInst *inst);
void x86_build_move(const Function *function, MInst *inst, unsigned class, PhysReg to, PhysReg from, SlotId slot);

/* system.c */
bool x86_intrinsic_assembly(Text name, InlineAsm *assembly);

/* hardening.c */
/* Emits an indirect transfer as a retpoline, or a return as a jump to a thunk, where the function asks for that. */
bool x86_emit_through_thunk(Emitter *e, const MInst *inst);
Text x86_guard_assembly(Arena *arena, const StackGuard *guard);

/* shuffle.c: returns 0 where it has no good way. */
Value x86_lower_shuffle(Builder *b, const Inst *inst);

/* masks.c: returns 0 where the generic actions do as well. */
Value x86_lower_masks(Builder *b, const Inst *inst);
int64_t mask_bits(const Function *function, Value constant);

/* instructions.c. The sources are the row's, in its order; an address with a vector index is a base, that, and a
 * factor. */
#define SOURCES(...) ((Operands){(Value[]){__VA_ARGS__}, sizeof((Value[]){__VA_ARGS__}) / sizeof(Value)})
Value x86_instruction(Builder *b, unsigned opcode, Type type, Operands sources);
bool x86_is_whole_instruction(const Function *function, const Inst *inst);
/* The row for vectors of that many bits, where `smallest` is followed by its two larger sizes. */
unsigned x86_row_of_size(unsigned smallest, unsigned bits);

/* intrinsics.c, masked_memory.c and tiles.c */
bool x86_lower_intrinsic(Builder *b, const Inst *inst, Value *result);
bool x86_access_masked(Builder *b, const MaskedAccess *access, Value *result);
bool x86_lower_tiles(Builder *b, const Inst *inst, Value *result);

/* evex_peepholes.c, registers.c and costs.c */
/* Returns whether the instruction at hand is then gone. */
bool x86_improve_evex(const Peephole *p);
bool x86_reaches_far(const Function *function, unsigned opcode);
int64_t is_filled_with_zeros(const Function *function, Value value);

/* intel.c and assemble.c */
Text x86_settle_dialect(Emitter *e, Text text, bool is_intel);
/* Whether some assembler reads a name as a register or a keyword in Intel syntax. */
bool x86_is_intel_word(Arena *arena, Text name);
bool x86_assemble(Assembler *a, Text mnemonic, Text operands);
