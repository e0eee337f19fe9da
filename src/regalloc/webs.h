/* The state of the optimizing allocator, which its files share. assign.c opens with its method and its words. */
#pragma once

#include "mir/mir.h"
#include "support/sort.h"

#include <assert.h>

/* Instruction i has the four positions from i * POSITIONS on:
 *
 *                  (the moves that finish the instruction before: out of fixed registers, and spills)
 *     AT_GAP       A source that a move will fetch must be somewhere here.
 *                  (the moves that prepare this one: reloads, and into fixed and tied registers)
 *     AT_USE       Sources are read. Tied and early results are already live.
 *     AT_CLOBBER   A call spoils its registers.
 *     AT_DEF       Other results are written.
 */
enum { AT_GAP, AT_USE, AT_CLOBBER, AT_DEF, POSITIONS };

/* The positions from `start` up to, but not including, `end`. A RangeVector is in order, and has no overlaps. */
typedef struct Range {
    uint32_t start, end;
} Range;

typedef VECTOR(Range) RangeVector;
typedef uint32_t WebId, PieceId; /* 0 is none */

/* Where a mention can accept its value. */
typedef enum Need {
    NEEDS_REGISTER,
    MAY_FOLD, /* the instruction's twin can read the slot */
    ANYWHERE, /* a move serves it: it is fixed, tied, or part of a copy */
    RENAMED,  /* part of a copy within one web, which is no move at all */
} Need;

/* One operand of one instruction. */
typedef struct Mention {
    PhysReg *phys; /* where its register is to be written */
    uint32_t position;
    uint32_t inst;
    WebId web;
    PieceId piece;    /* the one that covers it and has a register, or 0 */
    uint32_t partner; /* the other side of a copy or a tie: an index plus 1 */
    bool is_def;
    uint8_t need;  /* a Need */
    PhysReg fixed; /* the register that the instruction demands, or NO_REGISTER */
} Mention;

typedef struct Web {
    RangeVector ranges;
    uint32_t *mentions; /* indices, in order of position; without those that are RENAMED */
    uint32_t mention_count;
    WebId joined;      /* the web that took this one in */
    PieceId pieces;    /* a list, newest first, with those that have no register too */
    uint32_t constant; /* the instruction that can build it anew, plus 1 */
    SlotId slot;
    RegSet allowed;
    float uses, defs; /* the sums of their frequencies */
    uint8_t class;
    uint8_t splits; /* how often it has been split */
    bool has_several_defs;
    bool meets_unwinder;    /* it is live into a landing pad, where it must be in its slot unless it has one register
                               throughout */
    bool is_stored_at_defs; /* and not where its pieces end */
    bool stays_in_slot;     /* its pieces are short, and lie within blocks */
    /* Its slot must keep its value outside its ranges too, so it shares that with no other web, nor joins one. */
    bool lives_beyond_ranges;
} Web;

typedef enum PieceKind {
    WHOLE,     /* all of its web */
    REGION,    /* parts of several blocks */
    LOCAL,     /* a run of mentions in one block */
    ESSENTIAL, /* one operand that must have a register. It may evict any other kind, and nothing evicts it */
} PieceKind;

/* A part of a web's life that is to have one register. */
typedef struct Piece {
    RangeVector ranges;
    WebId web;
    PieceId next;                        /* of the same web */
    uint32_t first_mention, end_mention; /* among the web's. Its ranges need not cover all of these */
    float weight;                        /* it may evict only lighter pieces */
    PieceKind kind;
    PhysReg reg; /* NO_REGISTER until it has one, and once it is evicted */
    uint8_t units;
    bool is_dirty; /* its register may hold a newer value than the slot */
} Piece;

/* The two ends of a block. */
typedef enum Side { TOP, BOTTOM, SIDES } Side;

/* A block, as a run of instructions. Spans are numbered in the order of the code. */
typedef struct Span {
    uint32_t first, end; /* instructions; the first is its label */
    uint32_t exit;       /* the position before which moves for its successors must be done */
    float frequency;
    const Block *block;
    uint32_t border[SIDES]; /* ends that an edge joins have the same number; see split.c */
} Span;

/* A set of positions, one bit for each. */
typedef uint64_t *Bitmap;

/* A link in the list of the pieces that have a range starting at one position. */
typedef struct Start {
    PieceId piece;
    uint32_t next;
} Start;

typedef struct Webs {
    MachineFunction *code;
    Arena *arena;    /* lasts only as long as allocation */
    uint64_t budget; /* what is left for the work that is not linear by nature */
    Span *spans;
    uint32_t span_count;
    uint32_t *span_of_inst, *span_of_block;
    Mention *mentions; /* in order of position */
    uint32_t mention_count;
    VECTOR(Web) webs;
    VECTOR(Piece) pieces;

    uint32_t words;                /* of each Bitmap */
    Bitmap fixed[REGISTER_UNITS];  /* where an instruction itself takes the unit; null if that is not allocatable */
    Bitmap busy[REGISTER_UNITS];   /* the same, and where a piece has it */
    Bitmap starts[REGISTER_UNITS]; /* where a range of such a piece starts */
    Bitmap calls;                  /* the AT_CLOBBER of each call */
    uint32_t *first_starts;        /* of each position: a list in `start_list`, which keeps evicted pieces too */
    VECTOR(Start) start_list;
    RegSet allocatable;
    RegSet cheap;        /* costs no further save in the prologue */
    IndexVector evicted; /* pieces that wait to be placed again */

    struct SpillSlots *slots; /* slots.c's */

    /* split.c's, kept from one web to the next. */
    struct Border *borders;
    uint32_t border_stamp;
    struct {
        struct Visit *items;
        uint32_t count, capacity;
    } visits;
    RangeVector scratch;
} Webs;

static inline Web *web_at(const Webs *w, WebId id) { return &w->webs.items[id]; }
static inline Piece *piece_at(const Webs *w, PieceId id) { return &w->pieces.items[id]; }
static inline unsigned units_in(const Webs *w, const Web *web) {
    return w->code->target->registers->classes[web->class].units;
}
static inline Mention *mention_of(const Webs *w, const Web *web, uint32_t index) {
    return &w->mentions[web->mentions[index]];
}
static inline const Span *span_at(const Webs *w, uint32_t position) {
    return &w->spans[w->span_of_inst[position / POSITIONS]];
}
static inline float mention_frequency(const Webs *w, const Mention *m) {
    return w->spans[w->span_of_inst[m->inst]].frequency;
}
/* The end of the code counts as a block's start. */
static inline bool starts_block(const Webs *w, uint32_t position) {
    return position % POSITIONS == AT_GAP &&
           (position / POSITIONS == w->code->count || w->code->insts[position / POSITIONS].op == M_LABEL);
}

/* Up to where a register that serves the mention is taken. */
static inline uint32_t mention_end(const Mention *m) {
    return MAX(m->position + 1, m->is_def ? (m->inst + 1) * POSITIONS : 0);
}

/* The first range that ends after `position`, or the count. */
static inline uint32_t range_after(const RangeVector *ranges, uint32_t position) {
    uint32_t low = 0;
    uint32_t high = ranges->count;
    while (low < high) {
        uint32_t middle = (low + high) / 2;
        if (ranges->items[middle].end <= position)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

/* The bits of one word of a bitmap that the range covers. */
static inline uint64_t word_part(Range range, uint32_t word) {
    return (word == range.start / 64 ? UINT64_MAX << range.start % 64 : UINT64_MAX) &
           (word == (range.end - 1) / 64 ? UINT64_MAX >> (63 - (range.end - 1) % 64) : UINT64_MAX);
}

#define FOR_WORDS(word, range) for (uint32_t word = (range).start / 64; word <= ((range).end - 1) / 64; word++)

/* Whether the set has a position of the range, which must not be empty. */
static inline bool meets(const uint64_t *bitmap, Range range) {
    assert(range.start < range.end);
    uint32_t word = range.start / 64;
    uint32_t last = (range.end - 1) / 64;
    uint64_t bits = bitmap[word] & UINT64_MAX << range.start % 64;
    while (word < last) {
        if (bits) return true;
        bits = bitmap[++word];
    }
    return bits << (63 - (range.end - 1) % 64);
}

static inline bool meets_any(const uint64_t *bitmap, const RangeVector *ranges) {
    FOR_EACH(range, *ranges)
        if (meets(bitmap, *range)) return true;
    return false;
}

/* For a register of one or two units. */
static inline bool is_busy(const Webs *w, unsigned reg, unsigned units, const RangeVector *ranges) {
    return meets_any(w->busy[reg], ranges) || (UNLIKELY(units > 1) && meets_any(w->busy[reg + 1], ranges));
}

static inline void fill_range(Bitmap bitmap, Range range) {
    FOR_WORDS(word, range) bitmap[word] |= word_part(range, word);
}

/* ranges.c: makes the spans, the mentions, and a web for each Reg. */
void build_webs(Webs *w);
/* coalesce.c: joins webs, and lists each one's mentions. */
void coalesce(Webs *w);

/* assign.c */
/* The registers that a call spoils for a value of the web. */
RegSet lost_in_calls(const Webs *w, const Web *web);
/* Those of the candidates that could hold the web through all the ranges. */
RegSet free_registers(const Webs *w, const Web *web, const RangeVector *ranges, RegSet candidates);
/* Adds the part of the web's life that lies within `range`, after what is there. */
void add_live_part(const Webs *w, const Web *web, RangeVector *ranges, Range range);
/* Makes a piece of those ranges, which hold no mention outside the given ones. */
PieceId new_piece(Webs *w, WebId id, PieceKind kind, RangeVector ranges, uint32_t first_mention, uint32_t end_mention);
/* Gives the piece the best free register among `candidates`, or else one that lighter pieces give up. Returns
 * whether it got one. */
bool assign_or_evict(Webs *w, PieceId id, RegSet candidates);

/* split.c */
/* Numbers the borders. It must run before any web is split. */
void find_borders(Webs *w);
/* Gives registers to the regions of the web where they pay. */
void split_into_regions(Webs *w, WebId id);
/* Serves the mentions in that part of the web's list that no piece covers. */
void split_locally(Webs *w, WebId id, uint32_t first_mention, uint32_t end_mention);

/* slots.c: the web's stack slot, which it gets at the first call. */
SlotId slot_of_web(Webs *w, WebId id);

/* rewrite.c: fills in the registers, and lists the moves. */
void rewrite_code(Webs *w);
