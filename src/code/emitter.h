/* The emitter is the sink that all output goes through. It builds one unit, as bytes or as assembly text, and its
 * callers need not know which. It takes sections, labels, instructions, data and unwind steps, in no format's terms.
 *
 * Bytes go to the open piece of the current section. A branch or an alignment leaves a "gap" among them, which has no
 * size until the unit is finished (see relax.c). In text, data gathers in the piece too, until a line must follow it.
 */
#pragma once
#include "code/sections.h"
#include "mir/mir.h"

typedef enum PaddingKind {
    PADDING_ALIGNS,   /* up to `alignment` */
    PADDING_CONFINES, /* up to the next boundary, if the code from here to `label` would otherwise reach that */
} PaddingKind;

typedef struct Gap {
    uint32_t offset; /* among the piece's bytes, which leave no room for gaps */
    union {
        uint32_t label;     /* that a branch leads to, or that confined code ends at */
        uint32_t alignment; /* of padding */
    };
    uint32_t shift;       /* the size of all gaps up to and including this one */
    uint16_t opcode : 14; /* of a branch; 0 for padding */
    uint16_t size : 2;    /* which of the branch's sizes */
    union {
        uint16_t imm; /* the branch's condition, with the register that it tests in the upper byte */
        struct {
            uint8_t padding;      /* a PaddingKind */
            uint8_t most_skipped; /* by an alignment, which is otherwise left out; 0 for no limit */
        };
    };
} Gap;

/* A Piece that is still growing. */
typedef struct OpenPiece {
    Buffer bytes;
    FixupVector fixups;
    VECTOR(Gap) gaps;
    FixupVector leaving; /* of the branches to other sections; see relax.c */
    SectionSpec section;
    uint64_t alignment;
    uint64_t zeros; /* in place of the bytes, in a section that takes no room in the file */
    Text lent;      /* in place of the bytes, where those lie elsewhere already; its `data` is null for zeros */
    uint64_t start; /* of a variable's piece: how many of its bytes come before these */
    uint32_t index; /* among the unit's pieces */
} OpenPiece;

/* A place in an open piece: after so many bytes, and so many gaps. */
typedef struct OpenLabel {
    uint32_t piece; /* an index plus 1; 0 until the label is bound */
    uint32_t offset, gaps;
} OpenLabel;

/* How an unwinder finds the frame's address at some point: as a register plus an offset. */
typedef struct FrameAddress {
    PhysReg base;
    int32_t offset;
} FrameAddress;

/* An unwind step, with the place from which it holds. */
typedef struct NotedStep {
    OpenLabel place;
    uint8_t kind; /* an UnwindStep */
    PhysReg reg;
    int32_t bytes;
    FrameAddress before;
} NotedStep;

/* What a directive in assembly adds to the unwind table, in the table's own encoding. */
typedef struct StatedStep {
    OpenLabel place;
    uint32_t steps_before; /* of lathe's own */
    Text bytes;
} StatedStep;

/* Code outside any function, for which assembly has stated the steps from `first_step` on. */
typedef struct StatedFrame {
    uint32_t start_label, end_label; /* the end is NO_LABEL until it is reached */
    uint32_t first_step;
} StatedFrame;

/* One state is kept from before the prologue, and one from before an epilogue. */
enum { MOST_REMEMBERED = 2 };

typedef struct Unwinding {
    bool is_wanted;
    bool is_complete;     /* see UNWIND_COMPLETE */
    FrameAddress address; /* after the last step */
    FrameAddress remembered[MOST_REMEMBERED];
    unsigned remembered_count;
    VECTOR(NotedStep) steps;   /* in an object */
    VECTOR(NotedStep) waiting; /* for instructions that are held back */
    VECTOR(StatedStep) stated;
    VECTOR(StatedFrame) frames;
} Unwinding;

struct Emitter {
    Arena *arena;
    const Module *module;
    const Target *target;
    const OutputOptions *options;
    const InstrInfo *infos;
    GlobalId owner;        /* the global that the unit is for */
    Function *function;    /* keeps the names of REF_NAME; null for a variable */
    MachineFunction *code; /* null outside a function */
    bool as_text;
    Buffer text;
    /* At most how far the branch at hand goes, where its size must be chosen at once. */
    int64_t branch_distance;

    OpenPiece *piece; /* the current one */
    VECTOR(OpenPiece *) pieces;
    Map later_pieces; /* by their sections, the indices of those past the first few */
    VECTOR(OpenLabel) labels;
    uint32_t symbol_label, end_label, exception_table; /* each may be NO_LABEL */
    VECTOR(Declaration) declarations;
    IndexVector references; /* in text: the globals that it names and that others define */
    Unwinding unwinding;

    /* Set while a caller holds instructions back, to reorder them. It emits them, and sets this to null. */
    void (*emit_held)(Emitter *e);

    bool is_in_intel_syntax; /* the text's last instruction was, and nothing has switched back */

    /* What other folders keep for the length of a unit. */
    struct FunctionWalk *walk;  /* emit/ */
    struct AsmState *asm_state; /* asm/ */
};

/* emitter.c */

void start_unit(Emitter *e, Arena *arena, const Module *module, const OutputOptions *options, GlobalId owner);
/* Copies the unit into `arena`, which outlives the emitter's own. */
Unit *finish_unit(Emitter *e, Arena *arena);

/* Continues this unit's piece of that section, or starts one. */
void switch_section(Emitter *e, SectionSpec section);
void emit_alignment(Emitter *e, uint64_t alignment);
/* Keeps the code from here to the label, of at most so many bytes, from reaching the encoder's `branch_boundary`. It
 * may hold one branch, and no padding. */
void confine_code(Emitter *e, uint32_t end_label, unsigned most_bytes);

uint32_t new_label(Emitter *e);
void bind_label(Emitter *e, uint32_t label);
static inline bool is_label_bound(const Emitter *e, uint32_t label) { return e->labels.items[label].piece; }
static inline Ref own_label(const Emitter *e, uint32_t label) { return label_ref(e->owner, label); }
/* A new label, for the place that the next byte will have. */
Ref label_here(Emitter *e);

static inline OpenLabel current_place(const Emitter *e) {
    const OpenPiece *piece = e->piece;
    return (OpenLabel){piece->index + 1, piece->bytes.count + (uint32_t)piece->zeros, piece->gaps.count};
}

/* Without the return address that a call pushes, as LLVM counts. */
static inline uint32_t frame_size_of(const MachineFunction *code) {
    return code->frame.saved_size + code->frame.size - code->target->frame->return_address_size;
}

/* The owner's symbol starts or ends here. */
void begin_symbol(Emitter *e);
void end_symbol(Emitter *e);

void emit_zeros(Emitter *e, uint64_t size);
/* Bytes that last as long as the module, or zeros where `data` is null. In a variable, a long run gets pieces of its
 * own, and is not copied. */
void emit_run(Emitter *e, Text run);
static inline uint64_t offset_in_variable(const Emitter *e) { return e->piece->start + e->piece->bytes.count; }
void emit_value(Emitter *e, LinkValue value, unsigned size);

/* Leaves a gap for a branch to one of the unit's labels. */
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

/* Emits a row with its first three registers and its first immediate. */
static inline void emit_row(Emitter *e, unsigned op, PhysReg first, PhysReg second, PhysReg third, int64_t imm) {
    MInst inst = blank_inst(op);
    inst.phys[0] = first;
    inst.phys[1] = second;
    inst.phys[2] = third;
    inst.imm = imm;
    emit_inst(e, &inst);
}

/* An instruction that has no operands. */
void emit_bare(Emitter *e, unsigned op);

static inline bool holds_instructions(const Emitter *e) { return e->emit_held; }

/* Comes before anything that no instruction may be moved across. */
static inline void flush_instructions(Emitter *e) {
    if (UNLIKELY(e->emit_held)) e->emit_held(e);
}

/* For encoders: room for one instruction, then its end, and a relocation at a place within it. */
enum { LONGEST_INSTRUCTION = 48 };
static inline bool has_room_for_instruction(const Emitter *e) {
    return e->piece->bytes.capacity - e->piece->bytes.count >= LONGEST_INSTRUCTION;
}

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

/* unwind_steps.c */

/* Steps count only between these two, which stand just after the function's symbol starts and ends. */
void begin_unwinding(Emitter *e);
void end_unwinding(Emitter *e);
/* Tells the unwind table what the last instruction did. While instructions are held back, the step waits too. */
void emit_unwind_step(Emitter *e, UnwindStep kind, PhysReg reg, int32_t bytes);
/* The steps that waited hold from here on. */
void release_unwind_steps(Emitter *e);

/* relax.c */

/* For a piece that is complete. */
void size_gaps(Emitter *e, OpenPiece *piece);
/* Does that, and writes its final bytes and fixups into `arena`. */
void close_piece(Emitter *e, OpenPiece *open, Piece *piece, Arena *arena);
/* How far the place is from the start of its piece, once the gaps have their sizes. */
uint32_t final_offset(const Emitter *e, OpenLabel label);

/* text.c */

/* As a modifier: the symbol itself, never its local alias. Any other modifier means the same. */
enum { EXACT_SYMBOL = 31 };
/* A label is written as this, its owner, an underscore and its number. */
#define LABEL_PREFIX PRIVATE_PREFIX "BB"

void print_symbol(Emitter *e, Buffer *out, Ref ref);
/* A symbol, with the target's `suffix`, and its offset; or the offset alone. */
void print_reference(Emitter *e, Buffer *out, Ref ref, const char *suffix, int64_t offset);
/* In quotes where it needs them. Fails where assembly cannot spell it. */
void print_name(Buffer *out, Text name);
void print_global(Buffer *out, const Global *global);
void print_local_alias(Buffer *out, GlobalId id);
void print_string(Buffer *out, Text text);
/* Only instructions are printed in Intel's syntax, where some names would be read as registers or keywords. */
static inline void leave_intel_syntax(Emitter *e) {
    if (UNLIKELY(e->is_in_intel_syntax)) put_string(&e->text, "\t.att_syntax\n");
    e->is_in_intel_syntax = false;
}
/* Prints and forgets the bytes and fixups gathered so far. */
void flush_data(Emitter *e);

/* significance.c */

void note_address_taken(const OutputOptions *options, Ref ref);
void note_addresses_in_code(const Emitter *e);
/* Once all units are made. */
IndexVector list_significant_globals(const OutputOptions *options);

/* origin.c */

/* The unit that says which programs and commands made the module. */
Unit *record_origin(const Module *module, bool as_text);
