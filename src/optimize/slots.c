/* Turns stack slots into SSA values. This is what removes a front end's locals, and after inlining its abstractions.
 *
 *     store 1, slot + 0;  store x, slot + 4              (nothing)
 *     memcpy p, slot, 8                            =>    store 1, p;  store x, p + 4
 *     y = load i32 slot + 4                              y is x
 *
 * pieces.c cuts each slot that qualifies into pieces, and phis.c places their phis. Then one walk down the dominator
 * tree keeps each piece's current value, and undoes what a subtree changed as it leaves it. An access that spans
 * several pieces takes them apart or puts them together with shifts, which the rules later fold. */
#include "optimize/slots.h"

typedef struct Undo {
    uint32_t piece;
    Value old;
    BlockId block; /* which changed it */
} Undo;

typedef struct Renamer {
    Promotion *p;
    Graph *g;
    PlacedPhis phis;
    Value *current; /* of each piece; 0 while it is undefined */
    VECTOR(Undo) undo;
    BlockId block;
    BlockId *last_assigner; /* of each block's phis, plus 1 */
} Renamer;

static const Piece *piece_at(const Renamer *r, uint32_t index) { return &r->p->pieces.items[index]; }

static Value value_of_piece(Renamer *r, uint32_t piece) {
    return r->current[piece] ? r->current[piece] : add_undef(r->g, piece_at(r, piece)->type);
}

static void set_piece(Renamer *r, uint32_t index, Value value) {
    PUSH(r->p->o->arena, r->undo, (Undo){index, r->current[index], r->block});
    r->current[index] = value;
}

/* `at` is the store or the phi that gives it. */
static void assign_piece(Renamer *r, uint32_t index, Value value, Value at) {
    const Piece *piece = piece_at(r, index);
    set_piece(r, index, value);
    if (r->g->function->debug)
        note_promoted_store(r->p->o, piece->slot, (Fragment){piece->start, piece->end}, value, at);
}

/* The bytes that a value has in memory, as an integer; and back. */
static Value as_bytes(Builder *b, Value value) {
    Type type = type_of(b, value);
    return build_convert(b, OP_ZEXT, int_type(8 * store_size(type)),
                         build_bitcast(b, int_type(total_bits(type)), value));
}

static Value from_bytes(Builder *b, Type type, Value bytes) {
    return build_bitcast(b, type, build_convert(b, OP_TRUNC, int_type(total_bits(type)), bytes));
}

/* Reads a value as another type of the same size. */
static Value reinterpret(Builder *b, Type type, Value value) {
    if (type_of(b, value) == type) return value;
    if (def_of(b, value)->op == OP_UNDEF) return build_undef(b, type);
    if (total_bits(type_of(b, value)) == total_bits(type)) return build_bitcast(b, type, value);
    return from_bytes(b, type, as_bytes(b, value));
}

/* The `size` bytes of a value from that offset on. */
static Value extract_bytes(Builder *b, Value value, uint32_t offset, uint32_t size) {
    if (!offset && size == store_size(type_of(b, value))) return value;
    if (def_of(b, value)->op == OP_UNDEF) return build_undef(b, int_type(8 * size));
    Value bytes = as_bytes(b, value);
    return build_convert(b, OP_TRUNC, int_type(8 * size),
                         offset ? build_with_int(b, OP_LSHR, bytes, 8 * (int64_t)offset) : bytes);
}

/* The part of a piece that lies from `start` to `end` in its slot. */
static Value read_part(Renamer *r, Builder *b, uint32_t index, uint32_t start, uint32_t end) {
    const Piece *piece = piece_at(r, index);
    if (piece->type) return extract_bytes(b, value_of_piece(r, index), start - piece->start, end - start);
    return build_load(b, int_type(8 * (end - start)), add_slot_address(r->g, piece->slot, start), 0, aligned_to(1));
}

/* Bytes that are undefined are left zero. */
static Value read_bytes(Renamer *r, Builder *b, const Span *span, Type type) {
    if (span->end_piece - span->first_piece == 1)
        return reinterpret(b, type, read_part(r, b, span->first_piece, span->start, span->end));
    Type whole = int_type(8 * (span->end - span->start));
    Value joined = 0;
    for (uint32_t index = span->first_piece; index < span->end_piece; index++) {
        uint32_t start = MAX(span->start, piece_at(r, index)->start), end = MIN(span->end, piece_at(r, index)->end);
        Value part = read_part(r, b, index, start, end);
        if (def_of(b, part)->op == OP_UNDEF) continue;
        part = build_convert(b, OP_ZEXT, whole, as_bytes(b, part));
        if (start > span->start) part = build_with_int(b, OP_SHL, part, 8 * (int64_t)(start - span->start));
        joined = joined ? build_binary(b, OP_OR, part, joined) : part;
    }
    return joined ? from_bytes(b, type, joined) : build_undef(b, type);
}

static void rewrite_store(Renamer *r, Value store, const Span *span) {
    Builder *b = building_before(r->g, store);
    Value value = operand_at(r->g, store, 0);
    for (uint32_t index = span->first_piece; index < span->end_piece; index++) {
        const Piece *piece = piece_at(r, index);
        Value part = extract_bytes(b, value, piece->start - span->start, piece->end - piece->start);
        assign_piece(r, index, reinterpret(b, piece->type, part), store);
    }
}

static Value repeat_byte(Builder *b, Value byte, Type type) {
    int64_t known = 0;
    if (is_constant(b, byte, &known) && !known) return build_int(b, type, 0);
    unsigned size = store_size(type);
    if (size > 8) return reinterpret(b, type, build_splat(b, vector_of(TYPE_I8, size), byte));
    Value wide = build_convert(b, OP_ZEXT, int_type(8 * size), byte);
    return reinterpret(b, type, build_with_int(b, OP_MUL, wide, (int64_t)(UINT64_MAX / UINT8_MAX)));
}

/* Does to `size` bytes from that offset what the copy or the fill does to all. */
static void repeat_in_memory(Builder *b, Inst operation, uint32_t offset, uint32_t size) {
    operation.attribute = (uint8_t)MIN(operation.attribute, lowest_bit(offset));
    operation.arg[0] = build_offset(b, operation.arg[0], offset);
    if (operation.op != OP_MEMSET) operation.arg[1] = build_offset(b, operation.arg[1], offset);
    operation.arg[2] = build_size(b, size);
    build(b, operation);
}

static Inst resolved_operation(const Graph *g, Value value) {
    Inst inst = *inst_at(g, value);
    for (int i = 0; i < 3; i++) inst.arg[i] = resolve(g, inst.arg[i]);
    return inst;
}

/* Copies `size` bytes from that offset of a promoted source into memory. */
static void copy_out(Renamer *r, Builder *b, const Inst *copy, uint32_t offset, uint32_t size) {
    Span all = span_at(r->p, copy->arg[1], (uint64_t)offset + size);
    for (uint32_t index = all.first_piece; index < all.end_piece; index++) {
        const Piece *piece = piece_at(r, index);
        uint32_t start = MAX(all.start + offset, piece->start), end = MIN(all.end, piece->end);
        if (start >= end) continue;
        if (!piece->type) {
            repeat_in_memory(b, *copy, start - all.start, end - start);
            continue;
        }
        Value part = read_part(r, b, index, start, end);
        if (def_of(b, part)->op != OP_UNDEF)
            build_store(b, part, copy->arg[0], start - all.start, (Access){copy->attribute, 0});
    }
}

/* What a copy or a fill gives to the piece of its target at that offset. */
static Value value_for_piece(Renamer *r, Builder *b, const Inst *operation, uint32_t offset, Type type) {
    if (operation->op == OP_MEMSET) return repeat_byte(b, operation->arg[1], type);
    Value address = build_offset(b, operation->arg[1], offset);
    Span source = span_at(r->p, address, store_size(type));
    return source.slot ? read_bytes(r, b, &source, type)
                       : build_load(b, type, operation->arg[1], offset, (Access){operation->attribute, 0});
}

static void rewrite_block_operation(Renamer *r, Value at, const Span *target, const Span *source) {
    Builder *b = building_before(r->g, at);
    Inst operation = resolved_operation(r->g, at);
    if (!target->slot) copy_out(r, b, &operation, 0, source->end - source->start);
    for (uint32_t index = target->first_piece; index < target->end_piece; index++) {
        const Piece *piece = piece_at(r, index);
        uint32_t offset = piece->start - target->start;
        if (piece->type)
            assign_piece(r, index, value_for_piece(r, b, &operation, offset, piece->type), at);
        else if (source->slot)
            copy_out(r, b, &operation, offset, piece->end - piece->start);
        else
            repeat_in_memory(b, operation, offset, piece->end - piece->start);
    }
}

static void rewrite(Renamer *r, Value value) {
    Span read = read_span(r->p, value), written = written_span(r->p, value);
    if (!read.slot && !written.slot) return;
    Inst inst = *inst_at(r->g, value);
    switch (inst.op) {
    case OP_LOAD: replace_value(r->g, value, read_bytes(r, building_before(r->g, value), &read, inst.type)); return;
    case OP_STORE: rewrite_store(r, value, &written); break;
    case OP_LIFETIME:
        for (uint32_t index = written.first_piece; !ends_lifetime(&inst) && index < written.end_piece; index++)
            set_piece(r, index, 0);
        if (r->p->has_memory[written.slot]) return;
        break;
    default: rewrite_block_operation(r, value, &written, &read); break;
    }
    unlink_node(r->g, value);
}

static void assign_phis_of_successors(Renamer *r) {
    for (uint32_t i = 0; i < successor_count(r->g, r->block); i++) {
        BlockId to = successors_at(r->g, r->block)[i];
        if (r->last_assigner[to] == r->block + 1) continue;
        r->last_assigner[to] = r->block + 1;
        for (uint32_t at = r->phis.first[to]; at; at = r->phis.all.items[at].next) {
            PiecePhi phi = r->phis.all.items[at];
            Value given = value_of_piece(r, phi.piece);
            add_phi_move(r->g->function, r->block, inst_at(r->g, phi.value)->arg[0], given);
        }
    }
}

static void rename_block(Renamer *r, BlockId id) {
    for (; r->undo.count && !dominates(&r->g->cfg, LAST(r->undo).block, id); r->undo.count--)
        r->current[LAST(r->undo).piece] = LAST(r->undo).old;
    r->block = id;
    for (uint32_t at = r->phis.first[id]; at; at = r->phis.all.items[at].next)
        assign_piece(r, r->phis.all.items[at].piece, r->phis.all.items[at].value, r->phis.all.items[at].value);
    FOR_NODES(value, r->g, id) rewrite(r, value);
    assign_phis_of_successors(r);
}

static bool *list_promoted_slots(const Promotion *p) {
    bool *is_promoted = NEW_ARRAY(p->o->arena, bool, p->o->function->slots.count);
    FOR_EACH(piece, p->pieces) is_promoted[piece->slot] = true;
    return is_promoted;
}

bool promote_slots(Optimizer *o) {
    Promotion p = {.o = o};
    if (!may_use_slots(o)) return false;
    find_flow(o);
    bool has_pieces = cut_slots(&p);
    if (!p.leaves_slots) o->unused_slots = o->function->slots.count;
    if (!has_pieces) return false;
    Renamer r = {.p = &p,
                 .g = o->g,
                 .phis = place_phis(&p),
                 .current = NEW_ARRAY(o->arena, Value, p.pieces.count),
                 .last_assigner = NEW_ARRAY(o->arena, BlockId, o->function->blocks.count)};
    if (o->function->debug) start_promotion_notes(o, list_promoted_slots(&p));
    FOR_EACH(id, o->order) rename_block(&r, *id);
    if (o->function->debug) finish_promotion_notes(o);
    sweep(o->g);
    return true;
}
