/* The state of the optimizing allocator, which its files share.
 *
 * Registers that copies join become one web. A web gets one register for all its life where it can; otherwise pieces of
 * it get one each, and between them it lives in its stack slot. Pieces agree across every edge of the flow graph, so
 * all moves lie within blocks.
 *
 * Where so many values are live at once that following them all would not take linear time, the longest stay in their
 * slots, and have registers only around their mentions. The others are allocated as usual. */
#pragma once

#include "mir/mir.h"
#include "support/sort.h"

#include <assert.h>

/* Each instruction has four positions. Moves run before and after the first: those that finish the instruction before,
 * and those that prepare this one. */
enum { AT_GAP, AT_USE, AT_CLOBBER, AT_DEF, POSITIONS };

typedef struct Range {
    uint32_t start, end;
} Range;

typedef VECTOR(Range) RangeVector;
typedef uint32_t WebId, PieceId; /* 0 is none */

typedef enum Need {
    NEEDS_REGISTER,
    MAY_FOLD, /* the instruction's twin can read the slot */
    ANYWHERE, /* a move serves it: it is fixed, tied, or part of a copy */
    RENAMED,  /* part of a copy within one web, which is no move at all */
} Need;

/* One operand of one instruction. */
typedef struct Mention {
    PhysReg *phys;
    uint32_t position, inst;
    WebId web;
    PieceId piece;
    uint32_t partner; /* the other side of a copy or a tie: an index plus 1 */
    bool is_def;
    uint8_t need;
    PhysReg fixed;
} Mention;

typedef struct Web {
    RangeVector ranges;
    uint32_t *mentions, mention_count; /* in order of position */
    WebId joined;                      /* the web that took this one in */
    PieceId pieces;                    /* a list, with evicted ones too */
    uint32_t constant;                 /* the instruction that can build it anew, plus 1 */
    SlotId slot;
    RegSet allowed;
    float uses, defs; /* how often each runs */
    uint8_t class, splits;
    bool has_several_defs, meets_unwinder, is_stored_at_defs;
    bool stays_in_slot; /* its pieces are short, and lie within blocks */
    /* Its slot must keep its value outside its ranges too, so it shares that with no other web, nor joins one. */
    bool lives_beyond_ranges;
} Web;

typedef struct Piece {
    RangeVector ranges;
    WebId web;
    PieceId next;
    uint32_t first_mention, end_mention; /* among the web's */
    float weight;
    enum { WHOLE, REGION, LOCAL, ESSENTIAL } kind;
    PhysReg reg; /* NO_REGISTER once evicted */
    uint8_t units;
    bool is_dirty;
} Piece;

/* A block, by its place in the code. */
typedef struct Span {
    uint32_t first, end; /* instructions; the first is its label */
    uint32_t exit;       /* the position before which moves for its successors must be done */
    float frequency;
    const Block *block;
    uint32_t border[2]; /* blocks that an edge joins share a number: [0] at the start, [1] at the end */
} Span;

/* Sets of positions. */
typedef uint64_t *Bitmap;

typedef struct Start {
    PieceId piece;
    uint32_t next;
} Start;

typedef struct Webs {
    MachineFunction *code;
    Arena *arena;
    uint64_t budget; /* of work that is not linear by nature */
    Span *spans;
    uint32_t span_count, *span_of_inst, *span_of_block;
    Mention *mentions;
    uint32_t mention_count;
    VECTOR(Web) webs;
    VECTOR(Piece) pieces;

    uint32_t words;
    Bitmap fixed[REGISTER_UNITS], busy[REGISTER_UNITS], starts[REGISTER_UNITS], calls;
    uint32_t *first_starts; /* of each position: a list of the ranges of pieces that start there */
    VECTOR(Start) start_list;
    RegSet allocatable, cheap;
    IndexVector evicted;
    struct SpillSlots *slots; /* slots.c's */
    struct Border *borders;   /* these four are split.c's */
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
    for (uint32_t high = ranges->count; low < high;) {
        uint32_t middle = (low + high) / 2;
        if (ranges->items[middle].end <= position)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static inline uint64_t word_part(Range range, uint32_t word) {
    return (word == range.start / 64 ? UINT64_MAX << range.start % 64 : UINT64_MAX) &
           (word == (range.end - 1) / 64 ? UINT64_MAX >> (63 - (range.end - 1) % 64) : UINT64_MAX);
}

#define FOR_WORDS(word, range) for (uint32_t word = (range).start / 64; word <= ((range).end - 1) / 64; word++)

static inline bool meets(const uint64_t *bitmap, Range range) {
    uint32_t word = range.start / 64, last = (range.end - 1) / 64;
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

/* liveness.c */
void build_webs(Webs *w);
/* coalesce.c: joins webs, and lists each one's mentions. */
void coalesce(Webs *w);

/* assign.c */
/* The registers that a call spoils for a value of the web. */
RegSet lost_in_calls(const Webs *w, const Web *web);
RegSet free_registers(const Webs *w, const Web *web, const RangeVector *ranges, RegSet candidates);
/* Adds the part of the web's life that lies within `range`, after what is there. */
void add_live_part(const Webs *w, const Web *web, RangeVector *ranges, Range range);
/* Makes a piece of those ranges, which hold no mention outside the given ones. */
PieceId new_piece(Webs *w, WebId id, int kind, RangeVector ranges, uint32_t first_mention, uint32_t end_mention);
/* Gives the piece the best free register among `candidates`, or else one that lighter pieces give up. */
bool assign_or_evict(Webs *w, PieceId id, RegSet candidates);

/* split.c */
void find_borders(Webs *w);
/* Gives registers to the regions of the web where they pay. */
void split_into_regions(Webs *w, WebId id);
/* Serves the mentions in that part of the web's list that no piece covers. */
void split_locally(Webs *w, WebId id, uint32_t first_mention, uint32_t end_mention);

/* slots.c: the web's stack slot, which it gets at the first call. */
SlotId slot_of_web(Webs *w, WebId id);

/* rewrite.c: fills in the registers, and lists the moves. */
void rewrite_code(Webs *w);
