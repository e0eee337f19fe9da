#include "code/emitter.h"

/* Past this many rounds every branch takes its longest size, which keeps the time linear. */
enum { MOST_ROUNDS = 24 };

uint32_t final_offset(const Emitter *e, OpenLabel label) {
    return label.offset + (label.gaps ? e->pieces.items[label.piece - 1]->gaps.items[label.gaps - 1].shift : 0);
}

static uint32_t gap_start(const OpenPiece *piece, const Gap *gap) {
    return gap->offset + (gap > piece->gaps.items ? gap[-1].shift : 0);
}

static int64_t distance_of(const Emitter *e, const OpenPiece *piece, const Gap *gap) {
    OpenLabel label = e->labels.items[gap->label];
    return (int64_t)label.offset + (label.gaps ? piece->gaps.items[label.gaps - 1].shift : 0) - gap_start(piece, gap);
}

static void measure_gaps(const Emitter *e, OpenPiece *piece) {
    uint64_t shift = 0;
    FOR_EACH(gap, piece->gaps) {
        shift += gap->opcode ? e->target->encoder->branch_bytes(gap->opcode, gap->size)
                             : -(gap->offset + shift) & (gap->label - 1);
        if (shift > INT32_MAX) fail(e->arena->trap, "a function or variable of more than 2 GiB is not supported");
        gap->shift = (uint32_t)shift;
    }
}

static bool grow_branches(const Emitter *e, OpenPiece *piece, bool to_longest) {
    bool grew = false;
    FOR_EACH(gap, piece->gaps) {
        if (!gap->opcode) continue;
        int64_t distance = to_longest ? INT32_MAX : distance_of(e, piece, gap);
        for (; !e->target->encoder->branch_reaches(gap->opcode, gap->size, distance); gap->size++) grew = true;
    }
    return grew;
}

static void relax(Emitter *e, OpenPiece *piece) {
    FOR_EACH(gap, piece->gaps) {
        if (!gap->opcode || e->labels.items[gap->label].piece == piece->index + 1) continue;
        e->arena->trap->needs_assembler = true;
        fail(e->arena->trap, "a branch in assembly leads to another section");
    }
    unsigned round = 0;
    do measure_gaps(e, piece);
    while (grow_branches(e, piece, ++round > MOST_ROUNDS));
}

static void write_bytes(const Emitter *e, const OpenPiece *open, uint8_t *out) {
    uint32_t copied = 0;
    FOR_EACH(gap, open->gaps) {
        uint8_t *place = out + gap_start(open, gap);
        if (gap->offset > copied)
            memcpy(place - (gap->offset - copied), open->bytes.items + copied, gap->offset - copied);
        copied = gap->offset;
        size_t size = (size_t)(out + gap->offset + gap->shift - place);
        if (gap->opcode)
            e->target->encoder->encode_branch(place, gap->opcode, gap->imm, gap->size, distance_of(e, open, gap));
        else if (open->section.flags & SECTION_EXECUTABLE)
            e->target->encoder->fill_with_nops(place, size);
        else
            memset(place, 0, size);
    }
    if (copied < open->bytes.count)
        memcpy(out + copied + (open->gaps.count ? LAST(open->gaps).shift : 0), open->bytes.items + copied,
               open->bytes.count - copied);
}

void close_piece(Emitter *e, OpenPiece *open, Piece *piece, Arena *arena) {
    if (open->gaps.count) relax(e, open);
    *piece = (Piece){.section = open->section, .alignment = open->alignment, .fixup_count = open->fixups.count};
    piece->section.name = arena_text(arena, open->section.name);
    piece->size = open->zeros + open->bytes.count + (open->gaps.count ? LAST(open->gaps).shift : 0);
    if (open->section.type == SECTION_ZEROS) {
        if (piece->size > open->zeros)
            fail(e->arena->trap, "the section %.*s can hold only zeros", TEXT_ARG(open->section.name));
        return;
    }
    piece->bytes = arena_allocate(arena, piece->size);
    write_bytes(e, open, piece->bytes);
    piece->fixups = arena_copy(arena, open->fixups.items, open->fixups.count * sizeof(Fixup));
    for (uint32_t i = 0, gaps = 0; i < piece->fixup_count; i++) {
        while (gaps < open->gaps.count && open->gaps.items[gaps].offset <= piece->fixups[i].offset) gaps++;
        if (gaps) piece->fixups[i].offset += open->gaps.items[gaps - 1].shift;
    }
}
