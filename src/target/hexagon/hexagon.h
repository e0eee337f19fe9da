/* What the Hexagon target's files, and the code generated from its tables, share.
 *
 * The CPU runs a packet of up to four instructions at once, each in one of four slots. Its members read the registers
 * as they were before it, except for a "new" operand, which is what another member writes. A guard is the predicate
 * that a conditional instruction runs under. A compound and a duplex are words that hold two instructions. */
#pragma once
#include "emit/queue.h"
#include "hex_isa.h"

/* r28 is kept for what is expanded after allocation. */
enum { R0, R1, R6 = 6, R14 = 14, R16 = 16, R28 = 28, SP, FP, LR, P0, P1, P3 = P0 + 3 };

#define WORD_REGISTERS ((RegSet)0xffffffff)
#define PAIR_REGISTERS ((RegSet)0x55555555)
#define PREDICATE_REGISTERS ((RegSet)0xf << P0)
#define CALLEE_SAVED ((RegSet)0x0fff0000)

enum { CLASS_WORD = 1, CLASS_PAIR, CLASS_PREDICATE, CLASS_COUNT };

/* The styles of a register operand. */
enum { STYLE_GUARD = 1, STYLE_NEW };
/* Those of a number, a label or an address, which are a set. An address that is absolute but not extensible counts from
 * GP. */
enum { STYLE_SIGNED = 1, STYLE_EXTENSIBLE = 2, STYLE_INDEXED = 4, STYLE_ABSOLUTE = 8 };

enum { WORD_SIZE = 4 };
/* Sets of the slots of a packet. */
enum { SLOT_0 = 1, MEMORY_SLOTS = 3, SLOT_2 = 4, SLOT_3 = 8, UPPER_SLOTS = 12, ANY_SLOT = 15 };

/* An instruction's `options`. */
enum {
    IS_LIKELY = 1,
    IS_FAR = 2,       /* its label needs an extender */
    GUARD_DIES = 4,   /* nothing reads the predicate after it */
    GUARD_IS_NEW = 8, /* this packet writes the predicate */
    GUARD_IS_NEGATED = 16,
};
enum { LARGEST_SHIFT = 3 };

/* An extender is a word that holds all but the lowest EXTENDED_BITS of the next instruction's number. */
enum { EXTENDER_FIELD = 0x0fff3fff, EXTENDED_BITS = 6 };

#define MODIFIER_NAMES "- GOT GDGOT GDPLT IE IEGOT TPREL"
enum { MODIFIER_GOT = 1, MODIFIER_GDGOT, MODIFIER_GDPLT, MODIFIER_IE, MODIFIER_IEGOT, MODIFIER_TPREL };

/* The rows of an access follow its first in this order. Those of a store's new-value form come at one distance. */
typedef enum AccessForm { AT_OFFSET, AT_INDEX = 2, AT_ABSOLUTE = 4, AT_GLOBAL, THEN_STEP, ACCESS_FORMS } AccessForm;
enum { TO_NEW_VALUE = HEX_S2_STORERBNEW_IO - HEX_S2_STORERB_IO };

/* Each but the first is the mask of a field. scalar.isa explains the letters. */
typedef struct Encoding {
    uint32_t op, fields[MAX_OPERANDS - 2], O, X, S, N, W, T;
} Encoding;

extern const Encoding hex_encodings[];

static inline const OperandKind *hex_kind(const InstrInfo *info, unsigned position) {
    return &hex_kinds[info->operands[position].kind];
}

static inline bool is_plain_load(unsigned op) { return op >= HEX_L2_LOADRB_IO && op < HEX_S2_STORERB_IO; }
static inline bool is_plain_store(unsigned op) { return op >= HEX_S2_STORERB_IO && op < HEX_S2_STORERBNEW_IO; }
static inline AccessForm form_of(unsigned op) { return (op - HEX_L2_LOADRB_IO) % ACCESS_FORMS; }

/* The position of the predicate that an instruction runs under, or -1. */
static inline int guard_position(const MInst *inst) {
    if (!hex_encodings[inst->op].W) return -1;
    return hex_instrs[inst->op].traits & INSTR_BRANCH ? 0 : hex_instrs[inst->op].operand_count - 1;
}

static inline bool is_conditional_jump(unsigned op) { return op == HEX_J2_JUMPT || op == HEX_J2_JUMPF; }
/* Either a signed or an unsigned number of 32 bits, or a little more, which the encoder then refuses. */
static inline bool is_about_a_word(int64_t number) { return fits_signed(number, 33); }

static inline bool is_negated(const MInst *inst) {
    return inst->op == HEX_J2_JUMPF || inst->options & GUARD_IS_NEGATED;
}

/* A branch's immediate bounds its distance. */
static inline bool is_within_kibibyte(const MInst *branch) {
    enum { REACH = 1024 - 32 }; /* less a margin, since a distance counts from the start of the packet */
    return branch->imm && branch->imm > -REACH && branch->imm < REACH;
}

/* Spreads the low bits of `value` over those that `mask` has. */
static inline uint32_t deposit(uint32_t value, uint32_t mask) {
    uint32_t word = 0;
    while (mask) {
        uint32_t run = mask & ~(mask + (mask & -mask)); /* the lowest run of ones */
        unsigned first = lowest_bit(run);
        word |= value << first & run;
        value = (uint32_t)((uint64_t)value >> (floor_log2(run) + 1 - first));
        mask ^= run;
    }
    return word;
}

/* The parts of the target, each with the file that defines it. */
extern const FeatureSettings hex_feature_settings; /* cpu_features.c */
extern const CpuModel hex_cpus;                    /* cpus.c */
extern const RegisterFile hex_registers;           /* registers.c */
extern const DwarfModel hex_dwarf;                 /* registers.c */
extern const Lowering hex_lowering;                /* lower.c */
extern const Costs hex_costs;                      /* lower.c */
extern const Selection hex_selection;              /* abi.c */
extern const Finishing hex_finishing;              /* peepholes.c */
extern const Encoder hex_encoder;                  /* encode.c */
extern const Syntax hex_syntax;                    /* constraints.c */
extern const Relocations hex_relocations;          /* elf.c */

/* encode.c */
/* How many words the instruction takes, with its extender; 0 where its operands are out of reach. */
unsigned hex_words(const MInst *inst);
bool hex_can_encode(const MInst *inst);
void hex_encode_packet(Emitter *e, Packet *packet, bool ends_loop);

/* elf.c */
/* The relocations of an instruction's extender and of its own word, and whether they count from the packet. */
typedef struct InstRelocations {
    unsigned extender, own;
    bool is_distance;
} InstRelocations;

/* For an instruction that names a symbol or a label in the bits of `field`. */
InstRelocations hex_choose_relocations(const MInst *inst, uint32_t field, bool is_extended);
/* For the label of a compound of an instruction and a jump. */
unsigned hex_compound_relocation(void);

/* shorten.c. Each takes two members out of the packet, and gives the word that does the work of both; or returns 0. */
uint32_t hex_take_compound(Packet *packet, Ref *target);
uint32_t hex_take_duplex(Packet *packet, bool has_compound);

/* print.c */
void hex_print(Emitter *e, const MInst *inst);
void hex_print_packet(Emitter *e, const Packet *packet, bool ends_loop);
void hex_print_register(Buffer *out, PhysReg reg, bool is_pair);
const char *hex_register_name(PhysReg reg);
/* Returns NO_REGISTER for a name that is none. */
PhysReg hex_find_register(Text name);

/* slots.c */
extern const PacketModel hex_packets;
void hex_emit_packet(Emitter *e, Packet *packet);

/* abi.c */
extern const Abi hex_abi;

/* frame.c */
extern const FrameModel hex_frame;

/* expand.c */
void hex_build_move(const Function *function, MInst *inst, unsigned class, PhysReg to, PhysReg from, SlotId slot);
void hex_finish_inst(Emitter *e, MInst *inst);
unsigned hex_most_bytes(const MInst *inst);
bool hex_predicate(MInst *inst, const MInst *branch, bool is_taken);

/* lower.c, with the escapes of the rules. */
int64_t is_position_independent(const Function *function);
int64_t is_near_gp(const Function *function, Value symbol, int64_t size);
int64_t fills_with_zeros(const Function *function, Value value);
int64_t fills_with_sign(const Function *function, Value value);
int64_t packed_bits(const Function *function, Value constant);
int64_t is_constant_of(const Function *function, Value value);

/* intrinsics.c and circular.c. A lowering returns false for a call that does not have its intrinsic's operands. */
bool hex_lower_intrinsic(Builder *b, const Inst *inst, Value *result);
bool hex_lower_circular(Builder *b, const Inst *inst, const Value *arguments, Value *result);
bool hex_select_instruction(Selector *s, Value value);

/* assemble.c */
bool hex_assemble(Assembler *a, Text mnemonic, Text operands);
