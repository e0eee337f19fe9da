/* What the x86-64 target's files, and the code generated from its tables, share.
 *
 * Some words that they all use:
 *
 *   row      an entry of the instruction tables (*.isa); its number is an MInst's opcode
 *   twin     the row after one that has INSTR_FOLDS: the same instruction, with one source in memory
 *   far      xmm16 to xmm31, which only an EVEX prefix can name; the first sixteen are *near*
 *   mask     a vector of i1, in one of AVX-512's registers k0 to k7 */
#pragma once
#include "code/emitter.h"
#include "x86_isa.h"

/* In the order of their encodings. HIGH_BYTES + RAX is ah, and so on to bh; those four are never allocated. */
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
    K2 = K0 + 2,
    TMM0 = K0 + 8,
    REGISTER_COUNT = TMM0 + 8,
    HIGH_BYTES = REGISTER_COUNT,
};

#define GENERAL_REGISTERS ((RegSet)0xffff)
#define NEAR_VECTORS ((RegSet)0xffff << XMM0)
#define FAR_VECTORS ((RegSet)0xffff << XMM16)
#define VECTOR_REGISTERS (NEAR_VECTORS | FAR_VECTORS)
#define MASK_REGISTERS ((RegSet)0xff << K0)
#define ARGUMENT_REGISTERS                                                                                  \
    (REG_BIT(RDI) | REG_BIT(RSI) | REG_BIT(RDX) | REG_BIT(RCX) | REG_BIT(R8) | REG_BIT(R9) | REG_BIT(RAX) | \
     (RegSet)0xff << XMM0)
#define CALLEE_SAVED (REG_BIT(RBX) | REG_BIT(RBP) | REG_BIT(R12) | REG_BIT(R13) | REG_BIT(R14) | REG_BIT(R15))

enum {
    CLASS_GPR32 = 1,
    CLASS_GPR64,
    CLASS_F32, /* also half and bfloat */
    CLASS_F64,
    CLASS_XMM,
    CLASS_YMM,
    CLASS_ZMM,
    CLASS_MASK16,
    CLASS_MASK64,
    CLASS_X87, /* has no registers: a value lives in its slot */
    CLASS_TILE,
    CLASS_COUNT
};

/* An operand kind's `style`. */
enum {
    STYLE_SIGN_EXTENDED = 1, /* an immediate of 32 bits in an instruction of 64 */
    STYLE_CONDITION,         /* a Condition, which is added to the opcode and written in the mnemonic */
    STYLE_STACK,             /* an x87 register, by its depth */
    STYLE_VECTOR_INDEX,      /* the address of a gather or a scatter */
    STYLE_STRIDED,           /* the address of a tile, whose index is the distance between its rows */
    STYLE_ROUNDING,          /* one of ROUNDING_NAMES, in an EVEX prefix */
};

/* Whether a row can take an EVEX prefix in place of its VEX prefix, and with which feature; or must. */
enum { EVEX_WITH_F = 1, EVEX_WITH_BW, EVEX_WITH_DQ, EVEX_ONLY };

/* An instruction's `options`. */
enum {
    BROADCASTS = 8, /* its operand in memory is one lane, which fills the vector */
    ZEROES = 16,    /* the lanes that its mask leaves out become zero, and do not keep their value */
};

enum { LARGEST_SCALE = 3 }; /* an index is multiplied by at most 8 */

/* What may follow a symbol after "@", in the order of the numbers below. */
#define MODIFIER_NAMES \
    "- GOTPCREL PLT GOTTPOFF TLSGD TLSLD TLSDESC TLSCALL TPOFF DTPOFF SECREL32 GOTOFF GOT GOTPCREL_NORELAX"
enum {
    MODIFIER_GOT = 1,
    MODIFIER_PLT,
    MODIFIER_GOTTPOFF,
    MODIFIER_TLSGD,
    MODIFIER_TLSLD,
    MODIFIER_TLSDESC,
    MODIFIER_TLSCALL,
    MODIFIER_TPOFF,
    MODIFIER_DTPOFF,
    MODIFIER_SECREL32,
    MODIFIER_GOTOFF,     /* the symbol's distance from the GOT */
    MODIFIER_GOT_OFFSET, /* that of its entry there */
    MODIFIER_GOT_KEPT,   /* as MODIFIER_GOT, but the linker must not put the address in the instruction */
    MODIFIER_ABSOLUTE,   /* only in lathe's assembler: a symbol that stands alone in an address, without (%rip) */
};

#define ROUNDING_NAMES "rn-sae rd-sae ru-sae rz-sae"

/* In the order of their encodings. A condition and its opposite differ in the lowest bit. */
#define CONDITION_NAMES "o no b ae e ne be a s ns p np l ge le g"
typedef enum Condition {
    CONDITION_O,
    CONDITION_NO,
    CONDITION_B,
    CONDITION_AE,
    CONDITION_E,
    CONDITION_NE,
    CONDITION_BE,
    CONDITION_A,
    CONDITION_S,
    CONDITION_NS,
    CONDITION_P,
    CONDITION_NP,
    CONDITION_L,
    CONDITION_GE,
    CONDITION_LE,
    CONDITION_G,
} Condition;

/* The opcode maps, by the bytes that lead to them. Only a VEX or EVEX prefix can name a higher one. */
enum { MAP_NONE, MAP_0F, MAP_0F38, MAP_0F3A };

/* The fourth column of a row. encode.c draws where each member goes. A member that names an operand holds its position
 * plus 1, or 0 for none. */
typedef struct Encoding {
    uint8_t op;
    uint8_t short_op; /* in place of `op`, where the immediate or the distance fits in a byte */
    uint8_t prefix;   /* 0x66, 0xf2 or 0xf3, where that is a part of the opcode */
    uint8_t map;
    uint8_t size;          /* of the operands: 16 takes a prefix, and 64 the W bit */
    uint8_t reg;           /* the operand in ModRM's reg field */
    uint8_t digit;         /* or else a fixed number there */
    uint8_t rm;            /* the operand in ModRM's r/m field */
    uint8_t vvvv;          /* the operand in a VEX or EVEX prefix */
    uint8_t plus;          /* the operand that is added to the opcode */
    uint8_t last;          /* the operand in the upper half of a final byte */
    uint8_t tail;          /* a fixed byte after the opcode, to which an x87 register is added */
    uint16_t vex;          /* the width of the vectors, for a VEX or EVEX prefix; 0 for neither */
    bool lock : 1, fs : 1; /* it has that prefix */
    bool is_prefix : 1;    /* in assembly text, another instruction may follow it on the line */
    bool att_only : 1;     /* Intel's syntax means something else by its mnemonic */
    bool says_vex : 1;     /* its text starts with {vex}, since the mnemonic alone means the form with EVEX */

    /* The rest is for an EVEX prefix. */
    bool w : 1;        /* the W bit, where `size` does not set it */
    bool zeroes : 1;   /* it always has the option ZEROES */
    bool sae : 1;      /* it suppresses exceptions, and may have a rounding mode */
    bool scalar : 1;   /* it works on one lane, and so needs no AVX512VL */
    uint8_t evex;      /* EVEX_WITH_F and so on, or 0 */
    uint8_t mask;      /* the operand that is its mask, where the row has one */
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

static inline bool is_mask_or_tile(const OperandKind *kind) { return kind->class >= CLASS_MASK16; }

/* The mask that is an operand of the row, or that a peephole has added; or NO_REGISTER. */
static inline PhysReg x86_mask_of(const MInst *inst) {
    const Encoding *encoding = &x86_encodings[inst->op];
    if (encoding->mask) return inst->phys[encoding->mask - 1];
    return inst->flags & M_IS_MASKED ? inst->phys[MASK_SLOT] : NO_REGISTER;
}

/* The position of the operand in memory, which the row must have. */
static inline unsigned x86_memory_position(const InstrInfo *info) {
    unsigned position = 0;
    while (x86_kind(info, position)->category != CATEGORY_MEMORY) position++;
    return position;
}

/* The width of the largest vector registers in use. */
static inline unsigned x86_vector_bits(FeatureSet features) {
    if (features & X86_HAS_ZMM) return 512;
    if (features & X86_HAS_AVX) return 256;
    return features & X86_HAS_SSE2 ? 128 : 0;
}

/* Tables by the size of a vector register, and by that of a lane, are indexed by these. */
typedef enum VectorSize { SIZE_XMM, SIZE_YMM, SIZE_ZMM, VECTOR_SIZES } VectorSize;
typedef enum LaneSize { LANE_8, LANE_16, LANE_32, LANE_64, LANE_SIZES } LaneSize;
static inline VectorSize vector_size(unsigned bits) { return bits / 256; }
static inline LaneSize lane_size(Type type) { return floor_log2(type_bits(type) / 8); }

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
extern const Selection x86_selection;              /* Stores a value that was built, or 0, and says which it was. */
static inline bool give_result(Value *result, Value built) {
    *result = built;
    return built != 0;
}

/* instructions.c */
extern const Finishing x86_finishing;     /* peepholes.c */
extern const Encoder x86_encoder;         /* encode.c */
extern const Syntax x86_syntax;           /* constraints.c */
extern const Hardening x86_hardening;     /* hardening.c */
extern const Relocations x86_relocations; /* elf.c */

/* The members of a Target that are the same on every system. */
#define X86_MACHINE_MEMBERS                                                                                  \
    .names = "x86-64 x86_64 amd64 x86_64h", .isa = &x86_isa, .cpus = &x86_cpus, .registers = &x86_registers, \
    .lowering = &x86_lowering, .costs = &x86_costs, .finishing = &x86_finishing, .encoder = &x86_encoder,    \
    .syntax = &x86_syntax, .hardening = &x86_hardening

/* See windows.h. The second is an escape of the rules. */
static inline bool x86_is_windows(const Target *target) { return target->platform->system; }
static inline int64_t is_for_windows(const Function *function) { return x86_is_windows(target_of(function)); }

/* encode.c */
bool x86_can_encode(const MInst *inst);

/* elf.c */
/* How an instruction holds a symbol: as a distance from itself, to data or to code, or as an address. */
typedef enum SymbolField { FIELD_DISTANCE, FIELD_BRANCH, FIELD_SIGNED_32, FIELD_UNSIGNED_32, FIELD_64 } SymbolField;
unsigned x86_relocation_type(const MInst *inst, SymbolField field);
/* Makes the eight bytes at `place` the distance from a label to the GOT. The label is `behind` bytes before them. */
void x86_relocate_to_got(Emitter *e, uint8_t *place, int64_t behind);

/* print.c */
void x86_print(Emitter *e, const MInst *inst);
const char *x86_sized_register_name(PhysReg reg, unsigned bits);
/* Sets the width too. Returns NO_REGISTER for a name that is none. */
PhysReg x86_find_register(Text name, unsigned *bits);
/* Returns -1 for a name that is none. */
int x86_find_condition(Text name);
void x86_print_address(Emitter *e, Buffer *out, const MInst *inst, unsigned index_bits);
void x86_print_symbol(Emitter *e, Buffer *out, Ref ref, int64_t offset);

/* print_intel.c. Returns false, and prints nothing, for an instruction that assemblers read alike only in AT&T's
 * syntax. */
bool x86_print_intel(Emitter *e, const MInst *inst);

/* registers.c */
/* Whether the row can name the far registers on this CPU. */
bool x86_reaches_far(const Function *function, unsigned opcode);

/* system_v.c and win64.c */
#define RESULT_REGISTERS                                                                                   \
    {                                                                                                      \
        [BANK_GENERAL] = {3, {RAX, RDX, RCX}}, [BANK_VECTOR] = { 4, {XMM0, XMM0 + 1, XMM0 + 2, XMM0 + 3} } \
    }
extern const Abi x86_system_v;
extern const CallingConvention x86_sysv64, x86_win64;
bool x86_place_result(Placement *placement, Passing *passing);

/* frame.c */
extern const FrameModel x86_frame;
/* Its members that Windows shares. */
void x86_move_stack(FrameCode *out, int32_t size);
void x86_align_stack(FrameCode *out, int64_t alignment);
void x86_set_probe_limit(FrameCode *out, int32_t size);
void x86_probe_page(FrameCode *out, int32_t page, Ref again);
void x86_resolve_slot(const MachineFunction *code, MInst *inst);
/* Follows the epilogue of __builtin_eh_return, whose jump has the new stack pointer as its argument. */
void x86_leave_for_handler(Emitter *e);

/* Whether the function keeps every vector register whole, and the masks. */
static inline bool keeps_all_registers(const Function *function) {
    return function->signature->convention == CONVENTION_INTERRUPT ||
           function->signature->convention == CONVENTION_KEEPS_ALL;
}

/* expand.c */
void x86_clear_upper_halves(Emitter *e, const MInst *inst);
bool x86_fuses_with_branch(const MInst *inst);
void x86_finish_inst(Emitter *e, MInst *inst);
void x86_build_move(const Function *function, MInst *inst, unsigned class, PhysReg to, PhysReg from, SlotId slot);

/* addresses.c */
void x86_select_symbol(Selector *s, const Inst *symbol);
void x86_expand_far_address(Emitter *e, const MInst *inst);
InlineAsm x86_segment_assembly(Arena *arena, SegmentAccess access, unsigned to_segment, unsigned from_segment);
/* As it stands before an address in AT&T's syntax; empty for 0. */
const char *x86_segment_prefix(unsigned segment);

/* system.c */
bool x86_intrinsic_assembly(Text name, InlineAsm *assembly);

/* hardening.c */
/* These emit a return, and an indirect call or jump, with whatever guards the function asks for. */
void x86_emit_return(Emitter *e, const MInst *inst);
void x86_emit_indirect(Emitter *e, const MInst *inst);
/* Follows any return, so that speculation goes nowhere from there if the function asks for that. */
void x86_guard_after_return(Emitter *e);
Text x86_guard_assembly(Arena *arena, const StackGuard *guard);

/* x87_floats.c: returns 0 for what is no arithmetic on float or double that the x87 has. */
Value x86_lower_on_x87(Builder *b, const Inst *inst);

/* kcfi.c */
void x86_mark_type(Emitter *e, uint64_t alignment);
void x86_check_type(Emitter *e, const Signature *call, PhysReg callee);

/* The lowerings that lower.c offers an operation to. Those that return a value return 0 to leave the operation to the
 * rules and the generic actions, and the others false. */
Value x86_lower_shuffle(Builder *b, const Inst *inst);                         /* shuffle.c */
Value x86_lower_masks(Builder *b, const Inst *inst);                           /* masks.c */
bool x86_lower_intrinsic(Builder *b, const Inst *inst, Value *result);         /* intrinsics.c */
Value x86_lower_halves(Builder *b, const Inst *inst);                          /* halves.c */
Value x86_lower_atomic_intrinsic(Builder *b, const Inst *inst);                /* atomic_intrinsics.c */
bool x86_lower_tiles(Builder *b, const Inst *inst, Value *result);             /* tiles.c */
bool x86_access_masked(Builder *b, const MaskedAccess *access, Value *result); /* masked_memory.c */

/* intrinsics.c */
/* The row of AVX-512 that converts integers to as many floats, or 0. A vector register holds each of the two types. */
unsigned x86_conversion_row(Op op, Type from, Type to);

/* instructions.c */
#define SOURCES(...) ((Operands){(Value[]){__VA_ARGS__}, sizeof((Value[]){__VA_ARGS__}) / sizeof(Value)})
/* Builds an operation that is the row `opcode`. The sources are the row's, in its order. An address with a vector index
 * takes three: a base, that index, and a factor. */
Value x86_instruction(Builder *b, unsigned opcode, Type type, Operands sources);
/* Whether such an operation's sources and result fit its row, and the CPU has that. */
bool x86_is_whole_instruction(const Function *function, const Inst *inst);
/* The row for vectors of that many bits, where `smallest` is followed by its two larger sizes. */
unsigned x86_row_of_size(unsigned smallest, unsigned bits);

/* evex_peepholes.c. Returns whether the instruction at hand is then gone. */
bool x86_improve_evex(const Peephole *p);

/* intel.c */
Text x86_settle_dialect(Emitter *e, Text text, bool is_intel);
/* Whether some assembler reads a name as a register or a keyword in Intel syntax. */
bool x86_is_intel_word(Arena *arena, Text name);

/* assemble.c */
bool x86_assemble(Assembler *a, Text mnemonic, Text operands);

/* The escapes of the rules. */
int64_t mask_bits(const Function *function, Value constant);         /* masks.c */
int64_t is_filled_with_zeros(const Function *function, Value value); /* costs.c */
