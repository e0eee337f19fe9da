/* A target: its tables, and the few functions for what tables cannot say. */
#pragma once
#include "ir/builder.h"
#include "machine/abi.h"
#include "support/buffer.h"

typedef struct MInst MInst;
typedef struct MachineFunction MachineFunction;
typedef struct Selector Selector;
typedef struct Emitter Emitter;
typedef struct Assembler Assembler;
typedef struct FrameModel FrameModel;
typedef struct Peephole Peephole;
typedef struct PacketModel PacketModel;

/* Class 0 means that no register holds the type. */
typedef struct RegClass {
    RegSet registers; /* none for values that live in memory alone */
    uint8_t units;    /* of each register */
    uint8_t spill_size;
} RegClass;

enum { STACK_REGISTERS = 8 };

/* What one alternative of an assembly constraint allows. */
typedef struct AsmChoice {
    RegSet registers;
    bool memory, immediate, address;
    bool stacked; /* on the register stack, at `depth`; STACK_REGISTERS for any */
    uint8_t depth;
    bool is_flag; /* a result that is the condition `condition` */
    uint8_t condition;
    bool is_pair;      /* split over the two `registers`, low half first */
    bool is_high_byte; /* in bits 8 to 15 of the register */
} AsmChoice;

typedef struct AsmArgument AsmArgument;

/* A load or a store of those lanes that a mask picks. `vector` is what is stored, or what the other lanes keep. */
typedef struct MaskedAccess {
    enum { MASKED_CONSECUTIVE, MASKED_SCATTERED, MASKED_PACKED } style;
    bool stores;
    Value address, mask, vector;
} MaskedAccess;

/* What a relocation wants of its symbol: the address, a word that holds it, or something to call. */
typedef enum Reach { REACH_DIRECT, REACH_ENTRY, REACH_CALL } Reach;

/* What the JIT needs of a target. */
typedef struct LinkModel {
    Reach (*reach)(unsigned type);
    /* False where the type is unknown, or the address is out of its range. */
    bool (*patch)(uint8_t *place, unsigned type, uint64_t address);
    /* Jumps to where `entry` points. With a handle, first sets the second argument to null and the third to that. */
    void (*write_stub)(uint8_t *out, const uint8_t *entry, const uint8_t *handle);
    unsigned stub_size;
    const char *features; /* that code in memory must have, or lack */
} LinkModel;

/* NOLINTNEXTLINE(clang-analyzer-optin.performance.Padding): there are three, and their members are grouped by topic */
typedef struct Target {
    const char *names; /* the spellings of its architecture, in triples and in -march */
    const char *default_cpu;
    const Isa *isa;
    const RegClass *classes;
    DataLayout layout;
    uint16_t elf_machine;
    uint32_t (*elf_flags)(FeatureSet features); /* may be null */
    uint8_t stack_alignment, function_alignment;
    PhysReg stack_pointer;

    /* CPUs. False where the name is unknown. */
    bool (*cpu_features)(Text cpu, FeatureSet *features);
    void (*settle_features)(const Attributes *attributes, FeatureSet *features); /* may be null */

    /* Legality. Integers are computed in limbs of `word_bits`, and vectors in registers of a few sizes. */
    unsigned word_bits, smallest_vector_bits;
    unsigned (*class_of)(Type type, FeatureSet features);
    unsigned (*vector_bits)(FeatureSet features);
    bool (*is_legal)(const Function *function, const Inst *inst);
    /* Offered what is not legal, on any types, before the generic actions. */
    bool (*lower)(Builder *b, const Inst *inst, Value *result);
    /* Offered while the function is read, before the access is made lane by lane. May be null. */
    bool (*access_masked)(Builder *b, const MaskedAccess *access, Value *result);
    Type long_double;
    bool has_small_data;
    bool needs_alignment; /* a misaligned access faults */

    const Abi *abi;
    RegSet seldom_fixed; /* the first choice for a value that no instruction wants in one register */
    /* Only some instructions can name these, and the fast allocator leaves them alone. */
    RegSet far_registers;
    bool (*reaches_far)(const Function *function, unsigned opcode);
    /* What the allocator may not touch. */
    RegSet (*reserved_registers)(const Function *function);

    /* Costs. Whether a constant or an address, as that operand, takes no instruction of its own, or one that is not
     * worth a register through a loop. Whether a shifted index and an offset fit in the address of an access of `size`
     * bytes. */
    bool (*is_cheap_operand)(const Function *function, const Inst *user, unsigned position);
    bool (*folds_index)(unsigned shift, bool has_offset, unsigned size);
    bool chains_comparisons; /* one branch can test two */
    bool counts_loops;       /* it has rules for OP_COUNT_ROUNDS and OP_REPEAT */
    uint8_t loop_alignment;

    /* Selection. */
    bool (*select)(Selector *selector, Value value);
    bool (*select_by_hand)(Selector *selector, Value value); /* what no rule does; may be null */
    void (*select_address)(Selector *selector, MInst *inst, Value address, int64_t size);
    /* Sets the opcode, and the reference where `callee`, an OP_SYMBOL, is not null. */
    void (*select_call)(MInst *inst, const Inst *callee, const Signature *signature);
    uint16_t return_opcode, jump_opcode;
    /* Changes an instruction such that its tied source and the one in `slot` may be exchanged, if it can. May be null.
     */
    bool (*commute)(MInst *inst, unsigned slot);

    /* Finishing. `finish_inst` resolves stack slots, expands what needs it, and hands the result to the emitter. */
    const FrameModel *frame;
    void (*finish_inst)(Emitter *emitter, MInst *inst);
    /* Either register may be NO_REGISTER, for the slot. */
    void (*build_move)(const Function *function, MInst *inst, unsigned class, PhysReg to, PhysReg from, SlotId slot);
    void (*improve)(Peephole *peephole);
    bool branches_reach_symbols; /* a conditional one can be a tail call */
    uint32_t classes_to_clear; /* where a function uses one of these, something must run before each call and return */
    void (*clear_classes)(Emitter *emitter, const MInst *transfer);
    /* Makes an instruction run only where the branch is taken, or only where it is not. May be null. */
    bool (*predicate)(MInst *inst, const MInst *branch, bool is_taken);
    const PacketModel *packets; /* null where instructions issue one by one */
    /* False where the instruction is no branch that has an opposite. */
    bool (*invert_branch)(MInst *inst);

    /* Encoding. A branch comes in sizes, numbered from the shortest. */
    void (*encode)(Emitter *emitter, const MInst *inst);
    bool (*can_encode)(const MInst *inst); /* whether its registers, numbers and address are within the row's reach */
    /* For a target that instead sizes each branch beforehand: at most how much an instruction becomes. */
    unsigned (*most_bytes)(const MInst *inst);
    unsigned (*branch_bytes)(unsigned opcode, unsigned size);
    bool (*branch_reaches)(unsigned opcode, unsigned size, int64_t distance); /* from its start */
    void (*encode_branch)(uint8_t *out, unsigned opcode, int64_t imm, unsigned size, int64_t distance);
    void (*fill_with_nops)(uint8_t *out, size_t size);
    unsigned (*data_relocation)(unsigned size, bool is_relative); /* 0 for none */
    uint16_t stub_distance_relocation; /* 4 bytes of data: how far it is to a function or its stub; 0 for none */
    const char *stub_distance_suffix;  /* after the function's name, makes that relocation in assembly */
    FeatureSet execute_only_feature;   /* asks for code that cannot be read; 0 for none */
    /* Patches in the distance to a nearby target. False for relocations that must be left to the linker. */
    bool (*apply_relocation)(uint8_t *place, unsigned type, int64_t distance);
    const LinkModel *linking; /* null where there is no JIT */
    void (*print)(Emitter *emitter, const MInst *inst);
    const char *(*register_name)(PhysReg reg);
    int (*dwarf_register)(PhysReg reg); /* -1 for one that a debugger cannot read as a value */
    uint16_t thread_offset_relocation;  /* for the place of a thread-local in debug information; 0 for none */
    const char *thread_offset_suffix;
    const char *return_address_names; /* in unwind directives */
    uint8_t dwarf_return_register, code_alignment_factor;
    uint8_t initial_cfi_size, initial_cfi[8];
    const char *code_symbol; /* marks the start of each section of code; may be null */
    /* Hardening and patching. Each is 0 where the target lacks it. */
    uint16_t branch_target_opcode;        /* stands where an indirect jump may land */
    void (*mark_entry)(Emitter *emitter); /* as where an indirect call may */
    uint32_t feature_property;            /* the GNU property that says which protections an object has */
    bool signs_returns, has_fentry, has_thunks;
    const char *speculation_fence; /* assembly past which nothing runs until every earlier branch is decided */
    uint16_t nop_opcode;
    RegSet argument_registers, scratch_registers; /* the second are not allocated, and not preserved */
    /* Before a return or a tail call. With `is_thorough`, also those that are never allocated. */
    void (*zero_registers)(Emitter *emitter, const MInst *exit, RegSet registers, bool is_thorough);
    /* The guard is at an offset from a register, by default the first of these. The text loads it into $0. */
    const char *guard_registers;
    int32_t guard_offset;
    Text (*guard_assembly)(Arena *arena, const StackGuard *guard);

    /* Inline assembly. `read_constraint` takes one code from the front of `codes`; false where it is unknown. A
     * clobber is a lower-case "{name}" with no type, and gets all the registers that it overlaps, which may be none. */
    bool (*read_constraint)(const Function *function, Text *codes, Type type, AsmChoice *choice);
    bool (*constant_fits)(char code, int64_t value);
    void (*print_asm_argument)(Emitter *emitter, Buffer *out, const AsmArgument *argument, char modifier,
                               bool is_intel);
    /* The text that sets `reg` to a small number, or to a condition; and that which jumps to a label. */
    void (*print_asm_set)(Buffer *out, PhysReg reg, unsigned number, bool is_condition);
    const char *jump_mnemonic, *comment_start;
    const char *assembly_start;  /* the first lines of a file */
    const char *gnu_assembler;   /* its name on another machine */
    bool addresses_in_registers; /* a memory operand cannot name a slot or a symbol */
    bool shifts_keep_sign;       /* ">>" in assembly does */
    /* Rewrites text such that any assembler reads it as LLVM does, and ends in the usual dialect. May be null. */
    Text (*settle_dialect)(Emitter *emitter, Text text, bool is_intel);
    /* For an intrinsic that is a line of assembly. May be null. */
    bool (*intrinsic_assembly)(Text name, InlineAsm *assembly);
    /* Assembles one statement. False where it is beyond the instruction table. */
    bool (*assemble)(Assembler *assembler, Text mnemonic, Text operands);
} Target;

/* Returns null where no target has that architecture. */
const Target *find_target(Text architecture);
const Target *host_target(void);

static inline const Target *target_of(const Function *function) { return function->module->target; }
static inline bool has_features(const Function *function, FeatureSet wanted) {
    return (function->features & wanted) == wanted;
}
static inline unsigned class_of(const Function *function, Type type) {
    return target_of(function)->class_of(type, function->features);
}
/* Fails where the target lacks the signature's convention. */
const CallingConvention *convention_of(const Function *function, const Signature *signature);
/* What a function with that signature must leave as it found it. Its results have been placed. */
RegSet preserved_registers(const Function *function, const Signature *signature);
/* Whether the function keeps a frame pointer, and whether that register is at least left alone. */
bool uses_frame_pointer(const Function *function);
bool reserves_frame_pointer(const Function *function);
/* What the stack pointer must be aligned to in the function's body, and whether its prologue must see to that. */
int64_t body_alignment(const Function *function);
bool realigns_stack(const Function *function);
int64_t outgoing_size(const Function *function);

static inline const char *isa_string(const Isa *isa, uint32_t offset) { return isa->strings + offset; }

/* Returns 0 where the target has no operation of that name, with or without the types at its end. */
unsigned find_target_operation(const Target *target, Text name);
const char *operation_name(const Target *target, unsigned op);
/* Where the entries for that text start, if there are any. */
unsigned first_mnemonic(const Isa *isa, Text text);
/* Applies a list such as "+avx2,-fma". Returns the first name that lathe has no use for, or nothing. */
Text apply_features(const Isa *isa, Text list, FeatureSet *features);

/* Escapes for any target's rules. */
static inline int64_t optimizes(const Function *function) { return function->optimizes; }

/* For rules: whether the register of a narrow value already holds its extension to 32 bits, as that of an argument or
 * a result does by its attribute. */
static inline bool arrives_extended(const Function *function, Value value, unsigned attribute) {
    return inst_of(function, value)->op == OP_TRUNC && inst_of(function, value)->attribute == attribute;
}

/* For generated code: whether a value is in the registers of that class. */
static inline bool shares_registers(const Function *function, Type type, unsigned class) {
    const RegClass *classes = target_of(function)->classes;
    unsigned own = class_of(function, type);
    return own && classes[own].registers == classes[class].registers;
}
