/* Machine instructions (MIR): a function's code as one array of fixed-size records, each block led by an M_LABEL.
 *
 * The code goes through three states:
 *
 *   selected    Operands are virtual registers, in `reg`. Phis have become copies, so a Reg may have several defs.
 *   allocated   `phys` has the real register beside each virtual one. Spills, reloads and other moves are no
 *               instructions yet, but a list of *edits*. Both names stay, so that a checker can compare them.
 *   finished    In the optimizing tier only. The edits have become instructions, and only `phys` counts.
 *
 * An instruction's *row* is its entry in the target's table, `infos[op]`. Its register operands lie in eight *operand
 * slots*, which are not to be confused with stack slots:
 *
 *     0 1 2 3 4 5                       6            7
 *     operands, in the row's order      BASE_SLOT    INDEX_SLOT of the address
 *
 * A call, a return or inline assembly has too many operands for that, and names an OperandList instead. */
#pragma once
#include "machine/target.h"

typedef uint32_t Reg; /* 0 is none: the slot is unused, or `phys` is set from the start */

typedef enum MInstFlag {
    M_HAS_LIST = 1,   /* the register operands are an OperandList, whose index is in `list` */
    M_KEPT_APART = 2, /* its result must not be coalesced with its source */
    /* The allocator left an operand in the stack slot that `ref` names: a copy's result, or a source. To read a source
     * from memory, it chose the row's *twin*, the next row. */
    M_OPERAND_IN_SLOT = 4,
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

enum { MASK_SLOT = 5 };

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
    union {
        Reg reg[REGISTER_SLOTS];
        /* Numbers that are no registers. Each takes the place of a Reg that is unused, or no longer needed. */
        struct {
            Reg reserved_for_regs[REGISTER_SLOTS - 3];
            uint32_t fused_staged; /* as `staged`, for the second of two instructions that were fused */
            union {
                uint32_t note;   /* with debug information, once allocated: its Note (see notes.h), or 0 */
                uint32_t staged; /* while it waits for its packet: its record in the trace, plus 1 */
            };
            uint32_t list; /* with M_HAS_LIST: its OperandList */
        };
    };
    PhysReg phys[REGISTER_SLOTS];
};

_Static_assert(sizeof(MInst) == 64, "an instruction fills one cache line");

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

/* The rows that move one class of registers. Each has its register first, and then its source or its address. */
typedef struct MoveRows {
    uint16_t copy, load, store;
} MoveRows;

/* Does the work of a RegisterFile's build_move. */
static inline void fill_move(MInst *inst, const MoveRows *rows, PhysReg to, PhysReg from, SlotId slot) {
    if (to != NO_REGISTER && from != NO_REGISTER) {
        clear_inst(inst, rows->copy);
        inst->phys[0] = to;
        inst->phys[1] = from;
        return;
    }
    bool stores = to == NO_REGISTER;
    clear_inst(inst, stores ? rows->store : rows->load);
    inst->phys[0] = stores ? from : to;
    inst->ref = slot_ref(slot);
}

static inline int64_t immediate_of(const MInst *inst, const OperandInfo *operand) {
    if (operand->field == IN_IMM) return inst->imm;
    return operand->field == IN_DISP ? inst->disp : inst->third_immediate;
}

static inline void set_immediate(MInst *inst, const OperandInfo *operand, int64_t value) {
    if (operand->field == IN_IMM) inst->imm = value;
    if (operand->field == IN_DISP) inst->disp = (int32_t)value;
    if (operand->field == IN_SCALE) inst->third_immediate = (uint8_t)value;
}

/* A register operand, with its constraints. */
typedef struct ListOperand {
    Reg reg;
    uint8_t role;   /* a Role */
    PhysReg fixed;  /* the register that it must have, or NO_REGISTER */
    PhysReg phys;   /* the register that it got */
    uint8_t tied;   /* of a result: the index of the source whose register it shares, or NOT_TIED */
    bool is_last;   /* set by the fast allocator: nothing reads it after this */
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
    PhysReg reg; /* filled in from that, to print it. Without one: a register that is taken as it is, or none */
    int64_t imm; /* a number, an offset from `ref`, the number of a label, a depth, a condition or a first bit */
    Ref ref;
    bool is_zero_register; /* see AsmChoice */
    uint8_t segment;       /* of memory, or 0 */
    uint8_t carrier;       /* plus 1: the register that stands for `reg` within the assembly; see AsmChoice */
    PhysReg scratch;       /* plus 1: the same, where the constraint names one of the target's scratch registers */
    bool is_continued;     /* as it is printed: the text goes on with more of the address */
};

/* How inline assembly meets its constraints. The IR instruction's results, then its operands, match `operands`. */
typedef struct AsmPlan {
    VECTOR(AsmArgument) arguments;
    VECTOR(ListOperand) operands;
    RegSet clobbers;
    int label_operand; /* the result that says which label was taken */
} AsmPlan;

/* A move that the allocator puts before an instruction: a copy, a spill, a reload, or a constant that is built anew.
 * Edits are listed in the order in which they run. */
typedef struct Edit {
    uint32_t position; /* of that instruction */
    SlotId slot;
    uint8_t class;
    PhysReg to, from;   /* NO_REGISTER stands for the slot */
    bool changes_width; /* it serves a copy or a tie between two values, whose classes may differ */
    uint32_t constant;  /* in place of the slot: the instruction to repeat, plus 1 */
} Edit;

/* A constant that the code loads from memory. */
typedef struct PoolEntry {
    uint32_t label;
    uint32_t size;
    const uint8_t *bytes;
} PoolEntry;

/* Each entry is the distance from the table to a successor of the block; but see has_kernel_addresses. */
typedef struct JumpTable {
    uint32_t label;
    BlockId block;
} JumpTable;

/* What an instruction did to the frame, as an unwinder needs to know it. Offsets count from the frame's address. */
#define UNWIND_STEP_NAMES "lowered based saved restored signed shadowed remember recall complete"
typedef enum UnwindStep {
    UNWIND_LOWERED,  /* the stack pointer went down by so many bytes, or up; with a register, by pushing that */
    UNWIND_BASED,    /* from here on, the frame's address is the register plus the bytes */
    UNWIND_SAVED,    /* the caller's value of the register is at that offset */
    UNWIND_RESTORED, /* it is in the register again */
    UNWIND_SIGNED,   /* the return address was signed, or its signature removed */
    UNWIND_SHADOWED, /* the register points into a second stack, so many bytes above the caller's value */
    UNWIND_REMEMBER, /* all of the above is kept, until */
    UNWIND_RECALL,   /* it holds again for code that is reached another way */
    UNWIND_COMPLETE, /* for tables that describe only the prologue: that ends here, and no later step counts */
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
    return &code->lists.items[inst->list];
}

/* The register units that a value of the class takes up, if it is in `reg`. */
static inline RegSet units_of(const MachineFunction *code, unsigned class, PhysReg reg) {
    return low_mask(code->target->registers->classes[class].units) << reg;
}

static inline unsigned spill_alignment(const MachineFunction *code, unsigned class) {
    return MIN(code->target->registers->classes[class].spill_size,
               code->function->global->options->realign_stack ? 8 : code->function->module->stack_alignment);
}

/* The register operands of any instruction, as a list. Those of a plain one are copied into `storage`, by slot. */
OperandList list_operands(const MachineFunction *code, const MInst *inst, ListOperand storage[REGISTER_SLOTS]);

void print_machine_function(Buffer *out, const MachineFunction *code);
/* Checks the operands against the instruction table, and fails with an internal error where they do not fit. */
void verify_machine_function(const MachineFunction *code);
/* The same for real registers, in the body, the prologue and the epilogue. */
void verify_final_code(const MachineFunction *code);
