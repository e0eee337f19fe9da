/* Builds one unit, as bytes or as assembly text. Its callers need not know which. */
#pragma once
#include "code/unit.h"
#include "mir/mir.h"

/* A branch or an alignment, whose size is known only when all of the piece is. */
typedef struct Gap {
    uint32_t offset;      /* among the bytes, which leave no room for gaps */
    uint32_t label;       /* or the alignment */
    uint32_t shift;       /* the size of all gaps up to and including this one */
    uint16_t opcode : 14; /* 0 for an alignment */
    uint16_t size : 2;    /* which of the branch's sizes */
    uint16_t imm;         /* the branch's condition, with the register that it tests in the upper byte */
} Gap;

typedef struct OpenPiece {
    Buffer bytes;
    FixupVector fixups;
    VECTOR(Gap) gaps;
    SectionSpec section;
    uint64_t alignment, zeros; /* `zeros` follow the bytes in a section that takes no room */
    uint32_t index;
} OpenPiece;

typedef struct OpenLabel {
    uint32_t piece; /* plus 1; 0 until it is bound */
    uint32_t offset, gaps;
} OpenLabel;

typedef enum CfiOp {
    CFI_DEF_CFA,
    CFI_DEF_CFA_REGISTER,
    CFI_DEF_CFA_OFFSET,
    CFI_OFFSET,
    CFI_REMEMBER_STATE,
    CFI_RESTORE_STATE,
    CFI_RESTORE,
    CFI_UNDEFINED,
    CFI_TOGGLE_SIGNED
} CfiOp;

typedef struct Cfi {
    OpenLabel place;
    CfiOp op;
    unsigned reg; /* as DWARF numbers it */
    int32_t value;
} Cfi;

/* How an unwinder finds the frame's address at some point: as a register plus an offset. */
typedef struct FrameAddress {
    PhysReg base;
    int32_t offset;
} FrameAddress;

/* One state is kept from before the prologue, and one from before an epilogue. */
enum { MOST_REMEMBERED = 2 };

/* A call that unwinds to a landing pad. */
typedef struct CallSite {
    uint32_t start, end; /* labels */
    BlockId pad;
} CallSite;

struct Emitter {
    Arena *arena;
    const Module *module;
    const Target *target;
    const OutputOptions *options;
    const InstrInfo *infos;
    GlobalId owner;
    Function *function;    /* keeps the names; null for a variable */
    MachineFunction *code; /* null outside a function */
    bool as_text;
    bool wants_unwind_info;
    bool is_traced; /* for debug information */
    bool is_framed; /* the prologue has run at this point */
    FrameAddress frame_address, remembered[MOST_REMEMBERED];
    unsigned remembered_count;
    int64_t branch_distance; /* at most how far the branch at hand goes, where its size must be known at once */
    InstVector queue;        /* what waits to be put in packets */
    VECTOR(Cfi) queued_cfi;
    Buffer text;

    OpenPiece *piece;
    VECTOR(OpenPiece *) pieces;
    Map later_pieces; /* by their sections, the indices of those past the first few */
    VECTOR(OpenLabel) labels;
    VECTOR(Cfi) cfi;
    VECTOR(CallSite) call_sites;
    VECTOR(Declaration) declarations;
    IndexVector references; /* in text: the globals that it names and that others define */
    Ref patch_area;
    uint32_t symbol_label, end_label, exception_table;
    Map numbered_labels;     /* of assembly, which may lead from one statement of it to another */
    uint32_t assembly_count; /* tells apart the labels of each inline assembly */
};

/* emitter.c */
void start_unit(Emitter *e, Arena *arena, const Module *module, const OutputOptions *options, GlobalId owner);
/* Copies the unit into `arena`, which outlives the emitter's own. */
Unit *finish_unit(Emitter *e, Arena *arena);

/* Continues this unit's piece of that section, or starts one. */
void switch_section(Emitter *e, SectionSpec section);
void emit_alignment(Emitter *e, uint64_t alignment);
uint32_t new_label(Emitter *e);
void bind_label(Emitter *e, uint32_t label);
static inline Ref own_label(const Emitter *e, uint32_t label) { return label_ref(e->owner, label); }
/* The place that the next byte will have. */
Ref label_here(Emitter *e);
/* The owner's symbol starts or ends here. */
void begin_symbol(Emitter *e);
void end_symbol(Emitter *e);

void emit_zeros(Emitter *e, uint64_t size);
void emit_value(Emitter *e, LinkValue value, unsigned size);
void emit_cfi(Emitter *e, CfiOp op, unsigned reg, int32_t value);

void emit_branch(Emitter *e, const MInst *inst);

/* Takes an instruction whose operands are all real. */
static inline void emit_inst(Emitter *e, const MInst *inst) {
    if (UNLIKELY(e->as_text))
        e->target->syntax->print(e, inst);
    else if (e->infos[inst->op].traits & INSTR_BRANCH && inst->ref.kind == REF_LABEL && inst->ref.owner == e->owner)
        emit_branch(e, inst);
    else
        e->target->encoder->encode(e, inst);
}

/* For encoders: room for one instruction, then its end, and a relocation at a place within it. */
enum { LONGEST_INSTRUCTION = 48 };
static inline uint8_t *begin_bytes(Emitter *e) {
    RESERVE(e->arena, e->piece->bytes, LONGEST_INSTRUCTION);
    return e->piece->bytes.items + e->piece->bytes.count;
}

static inline void end_bytes(Emitter *e, const uint8_t *end) {
    e->piece->bytes.count = (uint32_t)(end - e->piece->bytes.items);
}

static inline void add_relocation(Emitter *e, const uint8_t *place, unsigned type, Ref target, int64_t addend) {
    PUSH(e->arena, e->piece->fixups,
         (Fixup){.offset = (uint32_t)(place - e->piece->bytes.items),
                 .type = (uint16_t)type,
                 .target = target,
                 .addend = addend});
}

/* packets.c: emits what is queued. */
void flush_queue(Emitter *e);
static inline void end_packets(Emitter *e) {
    if (UNLIKELY(e->queue.count)) flush_queue(e);
}

/* relax.c: sizes the gaps of a piece, and writes its final bytes. */
uint32_t final_offset(const Emitter *e, OpenLabel label);
void close_piece(Emitter *e, OpenPiece *open, Piece *piece, Arena *arena);

/* text.c */
/* As a modifier: the symbol itself, never its local alias. Any other modifier means the same. */
enum { EXACT_SYMBOL = 31 };
void print_symbol(Emitter *e, Buffer *out, Ref ref);
/* A symbol, with the target's `suffix`, and its offset; or the offset alone. */
void print_reference(Emitter *e, Buffer *out, Ref ref, const char *suffix, int64_t offset);
void print_string(Buffer *out, Text text);
void print_section(Emitter *e, const SectionSpec *section);
void print_symbol_start(Emitter *e);
/* Prints and forgets the bytes and fixups gathered so far. */
void flush_data(Emitter *e);

/* data.c */
void emit_constant(Emitter *e, const Constant *constant);
void emit_variable(Emitter *e);
/* For llvm.global_ctors and llvm.global_dtors. */
bool lists_structors(const Global *global);
void emit_structors(Emitter *e);

/* distances.c: offsets that no code exceeds, one for each position and then one for each block. */
int64_t *bound_offsets(const Emitter *e);

/* entry.c */
void emit_bare(Emitter *e, unsigned op);
void emit_before_symbol(Emitter *e);
void emit_entry(Emitter *e);
void list_patch_area(Emitter *e);
void zero_registers(Emitter *e, const MInst *exit);

/* function.c, exceptions.c and inline_asm.c */
void emit_function(Emitter *e, MachineFunction *code);
/* `start` and `end` are the labels around the function. */
void emit_exception_table(Emitter *e, uint32_t start, uint32_t end);
void emit_inline_asm(Emitter *e, const MInst *inst);
/* Passes assembly text on, or assembles it. */
void emit_assembly_text(Emitter *e, Text text);

/* unwind.c */
/* DWARF's encodings of pointers: 4 bytes, plain, relative to their place, or relative and through a cell. */
enum { EH_PLAIN = 0x03, EH_RELATIVE = 0x1b, EH_INDIRECT_RELATIVE = 0x9b, EH_OMITTED = 0xff };
void start_unwinding(Emitter *e);
/* Tells the unwind table what the last instruction did. */
void emit_unwind_step(Emitter *e, UnwindStep step, PhysReg reg, int32_t bytes);
void print_cfi(Emitter *e, Cfi cfi);
Text encode_cfi(const Emitter *e, Arena *arena);
/* Makes the piece that is .eh_frame or .debug_frame, with fixups to what the units hold. Its own start is the label
 * `self`. */
Piece build_unwind_table(const Module *module, Unit *const *units, Ref self);
