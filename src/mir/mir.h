/* Machine instructions. Each names virtual registers; the allocator writes the real ones beside them, and lists the
 * moves that go between. Both stay, so that a checker can compare them. */
#pragma once
#include "machine/target.h"

typedef uint32_t Reg; /* 0 is none: the slot is unused, or `phys` is set from the start */

typedef enum MInstFlag {
    M_HAS_LIST = 1,   /* the register operands are an OperandList, whose index is in reg[LIST_SLOT] */
    M_KEPT_APART = 2, /* its result must not be coalesced with its source */
    /* The allocator left a source in its slot, and chose the twin that reads memory; or a copy ends in a slot. */
    M_READS_SLOT = 4,
    M_IS_CONSTANT = 8,  /* builds its result from nothing that changes, and leaves the flags alone */
    M_IS_VOLATILE = 16, /* must stay as it is */
    M_IS_DROPPED = 32,  /* a constant that is built elsewhere instead */
    M_IS_SPILL = 64,    /* a move to or from a slot of the allocator's */
    M_IS_MASKED = 128,  /* after allocation: it also reads the mask in MASK_SLOT, and its result's register */
} MInstFlag;

typedef enum LabelFlag {
    LABEL_STARTS_REGION = 1, /* more than the block before it leads to it */
    LABEL_IS_FRAMELESS = 2,  /* its code runs before the prologue */
    LABEL_FOLLOWS_END = 4,   /* in finished code: control never falls into it */
} LabelFlag;

enum { MASK_SLOT = 5, LIST_SLOT = 7 };

/* It fills one cache line, so the kinds of instruction share some of its bytes. Each use has its own name. */
struct MInst {
    uint16_t op;
    uint8_t flags; /* of MInstFlag */
    union {
        struct {
            uint8_t scale : 3;   /* the logarithm of the index's factor */
            uint8_t options : 5; /* the target's: variants of the row that have no row of their own */
        };
        uint8_t scale_and_options; /* to set, copy or compare both */
        uint8_t third_immediate;   /* of a row that has three */
        uint8_t label_flags;       /* of an M_LABEL */
        bool renames;              /* of an M_COPY until it is finished: both sides are in the same places */
    };
    int32_t disp; /* of the address, or else the second immediate */
    union {
        int64_t imm;
        int64_t alignment;  /* of an M_LABEL; 0 for none */
        int64_t copy_class; /* of an M_COPY that is finished, and so has no Reg to tell it */
    };
    Ref ref; /* of the address, or else of the label or immediate */
    Reg reg[REGISTER_SLOTS];
    PhysReg phys[REGISTER_SLOTS];
};

typedef VECTOR(MInst) InstVector;

static inline bool only_renames(const MInst *inst) { return inst->op == M_COPY && inst->renames; }

static inline void clear_inst(MInst *inst, unsigned op) {
    memset(inst, 0, offsetof(MInst, phys));
    memset(inst->phys, NO_REGISTER, sizeof inst->phys);
    inst->op = (uint16_t)op;
}

static inline MInst blank_inst(unsigned op) {
    MInst inst;
    clear_inst(&inst, op);
    return inst;
}

static inline int64_t immediate_of(const MInst *inst, const OperandInfo *operand) {
    return operand->field == IN_IMM ? inst->imm : operand->field == IN_DISP ? inst->disp : inst->third_immediate;
}

static inline void set_immediate(MInst *inst, const OperandInfo *operand, int64_t value) {
    if (operand->field == IN_IMM) inst->imm = value;
    if (operand->field == IN_DISP) inst->disp = (int32_t)value;
    if (operand->field == IN_SCALE) inst->third_immediate = (uint8_t)value;
}

typedef struct ListOperand {
    Reg reg;
    uint8_t role;
    PhysReg fixed, phys;
    uint8_t tied;
    bool is_last;   /* the allocator's: nothing reads it after this */
    RegSet allowed; /* 0 for its whole class */
} ListOperand;

/* The operands of a call, a return or inline assembly. */
typedef struct OperandList {
    ListOperand *items;
    uint32_t count;
    RegSet clobbers;
    const Signature *signature;
    Value call;     /* in the IR, where it is one */
    bool is_shared; /* it stands for other calls too */
} OperandList;

/* What $N stands for in inline assembly. */
struct AsmArgument {
    enum { ASM_REGISTER, ASM_MEMORY, ASM_IMMEDIATE, ASM_LABEL, ASM_STACKED, ASM_FLAG } kind;
    Type type;
    int operand; /* in the instruction's list: the register, or the address; -1 for none */
    PhysReg reg; /* filled in from that, to print it */
    int64_t imm; /* a number, an offset from `ref`, the number of a label, a depth, a condition or a first bit */
    Ref ref;
};

/* How inline assembly meets its constraints. The IR instruction's results, then its operands, match `operands`. */
typedef struct AsmPlan {
    VECTOR(AsmArgument) arguments;
    VECTOR(ListOperand) operands;
    RegSet clobbers;
    int label_operand; /* the result that says which label was taken */
} AsmPlan;

/* A move that the allocator puts before the instruction at `position`. NO_REGISTER stands for the slot. */
typedef struct Edit {
    uint32_t position;
    SlotId slot;
    uint8_t class;
    PhysReg to, from;
    bool changes_width; /* it serves a copy or a tie between two classes */
    uint32_t constant;  /* in place of the slot: the instruction to repeat, plus 1 */
} Edit;

typedef struct PoolEntry {
    uint32_t label;
    uint32_t size;
    const uint8_t *bytes;
} PoolEntry;

/* Each entry is the distance from the table to a successor of the block. */
typedef struct JumpTable {
    uint32_t label;
    BlockId block;
} JumpTable;

/* What an instruction did to the frame, as an unwinder needs to know it. Offsets count from the frame's address. */
#define UNWIND_STEP_NAMES "lowered based saved restored signed remember recall"
typedef enum UnwindStep {
    UNWIND_LOWERED,  /* the stack pointer went down by so many bytes, or up where they are negative */
    UNWIND_BASED,    /* from here on, the frame's address is the register plus the bytes */
    UNWIND_SAVED,    /* the caller's value of the register is at that offset */
    UNWIND_RESTORED, /* it is in the register again */
    UNWIND_SIGNED,   /* the return address was signed, or its signature removed */
    UNWIND_REMEMBER, /* all of the above is kept, until */
    UNWIND_RECALL,   /* it holds again for code that is reached another way */
} UnwindStep;

/* frame/frame.c draws it. A slot is at `local_base`, plus `base_offset`, plus its own offset. */
typedef struct Frame {
    PhysReg local_base;
    int32_t base_offset;
    bool has_frame_pointer;
    int32_t record_offset; /* how far the frame pointer is below the frame's address */
    RegSet saved;
    SlotId save_slot;    /* for saved registers that are not in the save area; 0 for none */
    uint32_t saved_size; /* of the save area */
    uint32_t size;       /* of what lies below that */
    InstVector prologue, epilogue;
} Frame;

struct MachineFunction {
    Function *function;
    const Target *target;
    const InstrInfo *infos;
    Arena *arena;
    MInst *insts;
    uint32_t count;
    VECTOR(uint8_t) classes; /* of each Reg */
    VECTOR(OperandList) lists;
    VECTOR(Edit) edits;
    VECTOR(PoolEntry) pool;
    VECTOR(JumpTable) tables;
    uint32_t label_count;
    uint32_t used_classes; /* a set */
    RegSet written;        /* every register that the body may change */
    RegSet undefined;      /* noted by the checker: those that may be read while they hold an undefined value */
    bool is_allocated;
    Frame frame;
};

static inline OperandList *operand_list(const MachineFunction *code, const MInst *inst) {
    return &code->lists.items[inst->reg[LIST_SLOT]];
}

static inline RegSet units_of(const MachineFunction *code, unsigned class, PhysReg reg) {
    return low_mask(code->target->registers->classes[class].units) << reg;
}

static inline unsigned spill_alignment(const MachineFunction *code, unsigned class) {
    return MIN(code->target->registers->classes[class].spill_size,
               code->function->global->options->realign_stack ? 8 : code->target->frame->stack_alignment);
}

/* The register operands of any instruction, as a list. Those of a plain one are copied into `storage`, by slot. */
OperandList list_operands(const MachineFunction *code, const MInst *inst, ListOperand storage[REGISTER_SLOTS]);

void print_machine_function(Buffer *out, const MachineFunction *code);
/* Checks the operands against the instruction table, and fails with an internal error where they do not fit. */
void verify_machine_function(const MachineFunction *code);
/* The same for real registers, in the body, the prologue and the epilogue. */
void verify_final_code(const MachineFunction *code);
