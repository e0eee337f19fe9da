/* What the three files that turn slots into values share. slots.c has the method. */
#pragma once
#include "optimize/optimizer.h"

/* A run of a slot's bytes. Unless it stays in memory, it is one variable, numbered by its place among all pieces. */
typedef struct Piece {
    SlotId slot;
    uint32_t start, end;
    Type type; /* void where it stays in memory */
} Piece;

typedef struct Promotion {
    Optimizer *o;
    VECTOR(Piece) pieces;   /* by slot, and then by offset */
    uint32_t *first_pieces; /* of each slot, and one more. A slot that stays whole has none */
    bool *has_memory;       /* of each slot: some piece stays in memory */
    bool leaves_slots;      /* some slot is still named afterwards */
} Promotion;

/* The pieces that some bytes of a slot lie in. */
typedef struct Span {
    SlotId slot; /* 0 where the bytes are in no slot that is promoted */
    uint32_t start, end;
    uint32_t first_piece, end_piece;
} Span;

/* pieces.c */
bool cut_slots(Promotion *p);
Span span_at(const Promotion *p, Value address, uint64_t size);
/* What an instruction writes, and what it reads. The start or the end of a lifetime writes the whole slot. */
Span written_span(const Promotion *p, Value value);
Span read_span(const Promotion *p, Value value);

/* phis.c */
typedef struct PiecePhi {
    uint32_t piece;
    Value value;   /* the copy that reads it */
    uint32_t next; /* of the same block; 0 ends the list */
} PiecePhi;

typedef struct PlacedPhis {
    VECTOR(PiecePhi) all;
    uint32_t *first; /* of each block */
} PlacedPhis;

PlacedPhis place_phis(const Promotion *p);

/* A piece keeps its value past such a marker. No right program reads it then, but one that does so passes under LLVM.
 */
static inline bool ends_lifetime(const Inst *inst) { return inst->op == OP_LIFETIME && !inst->attribute; }
