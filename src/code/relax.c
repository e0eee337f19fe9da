/* Branch relaxation: sizes the gaps of a piece, and writes its final bytes.
 *
 * An open piece has all its bytes but those of branches and padding, which are gaps between them. A gap's `shift` is
 * the size of all gaps up to and including it, and so how far the bytes after it move:
 *
 *     open      a a a | b b | c c c          gaps at the offsets 3 and 5
 *     closed    a a a J J b b P c c c        a branch of 2 bytes and 1 of padding: the shifts are 2 and 3
 *
 * Every branch starts at its shortest size. Each round measures the gaps, and lengthens the branches that do not reach.
 * None ever shrinks, so the rounds end (Szymanski, "Assembling code for machines with span-dependent instructions",
 * 1978). A round takes time in proportion to the gaps, and no byte is copied until the last. */
#include "code/emitter.h"

#include <assert.h>

/* Past this many rounds every branch takes its longest size, which keeps the time linear. */
enum { MOST_ROUNDS = 24 };
enum { BRANCH_FIELD_SIZE = 4 };

static bool is_branch(const Gap *gap) { return gap->opcode; }

/* The size of the piece's first so many gaps. */
static uint32_t shift_after(const OpenPiece *piece, uint32_t gaps) {
    return gaps ? piece->gaps.items[gaps - 1].shift : 0;
}

uint32_t final_offset(const Emitter *e, OpenLabel label) {
    assert(label.piece);
    return label.offset + shift_after(e->pieces.items[label.piece - 1], label.gaps);
}

static uint32_t gap_start(const OpenPiece *piece, const Gap *gap) {
    return gap->offset + (gap > piece->gaps.items ? gap[-1].shift : 0);
}

/* From the start of a branch to its label. */
static int64_t distance_of(const Emitter *e, const OpenPiece *piece, const Gap *branch) {
    OpenLabel label = e->labels.items[branch->label];
    return (int64_t)label.offset + shift_after(piece, label.gaps) - gap_start(piece, branch);
}

/* The size of padding that starts at `place` in the final piece. */
static NEVER_INLINE uint64_t measure_padding(const Emitter *e, const OpenPiece *piece, const Gap *gap, uint64_t place) {
    if (gap->padding == PADDING_ALIGNS) {
        uint64_t size = align_up(place, gap->alignment) - place;
        return gap->most_skipped && size > gap->most_skipped ? 0 : size;
    }
    const Encoder *encoder = e->target->encoder;
    OpenLabel end = e->labels.items[gap->label];
    uint64_t confined = end.offset - gap->offset;
    for (const Gap *inner = gap + 1; inner < piece->gaps.items + end.gaps; inner++) {
        assert(is_branch(inner));
        confined += encoder->branch_bytes(inner->opcode, inner->size);
    }
    uint64_t room = align_up(place, encoder->branch_boundary) - place;
    return confined >= room ? room : 0;
}

static void measure_gaps(const Emitter *e, OpenPiece *piece) {
    uint64_t shift = 0;
    FOR_EACH(gap, piece->gaps) {
        if (is_branch(gap))
            shift += e->target->encoder->branch_bytes(gap->opcode, gap->size);
        else
            shift += measure_padding(e, piece, gap, gap->offset + shift);
        if (shift > INT32_MAX) fail(e->arena->trap, "a function or variable of more than 2 GiB is not supported");
        gap->shift = (uint32_t)shift;
    }
}

/* Returns whether any grew. */
static bool grow_branches(const Emitter *e, OpenPiece *piece, bool to_longest) {
    bool grew = false;
    FOR_EACH(gap, piece->gaps) {
        if (!is_branch(gap)) continue;
        int64_t distance = to_longest ? INT32_MAX : distance_of(e, piece, gap);
        while (!e->target->encoder->branch_reaches(gap->opcode, gap->size, distance)) {
            gap->size++;
            grew = true;
        }
    }
    return grew;
}

/* A branch of assembly that leads to another section is left to the linker. It takes its longest size, and leads to its
 * own end meanwhile. Returns its fixup, with that label in place of the offset. */
static NEVER_INLINE Fixup redirect_branch(Emitter *e, const OpenPiece *piece, Gap *gap) {
    Fixup fixup = {.offset = new_label(e),
                   .type = e->target->platform->relocations->branch_relocation,
                   .target = own_label(e, gap->label),
                   .addend = -BRANCH_FIELD_SIZE};
    if (!fixup.type) {
        e->arena->trap->needs_assembler = true;
        fail(e->arena->trap, "a branch in assembly leads to another section");
    }
    gap->label = fixup.offset;
    e->labels.items[gap->label] = (OpenLabel){piece->index + 1, gap->offset, (uint32_t)(gap - piece->gaps.items) + 1};
    while (!e->target->encoder->branch_reaches(gap->opcode, gap->size, INT32_MAX)) gap->size++;
    return fixup;
}

void size_gaps(Emitter *e, OpenPiece *piece) {
    FOR_EACH(gap, piece->gaps)
        if (is_branch(gap) && e->labels.items[gap->label].piece != piece->index + 1)
            PUSH(e->arena, piece->leaving, redirect_branch(e, piece, gap));
    bool grew = true;
    for (unsigned round = 0; grew; round++) {
        measure_gaps(e, piece);
        grew = grow_branches(e, piece, round >= MOST_ROUNDS);
    }
}

/* Copies the open bytes from `start` up to `end`, which no gap parts, to their final place. */
static void copy_stretch(const OpenPiece *open, uint32_t start, uint32_t end, uint8_t *out) {
    if (start < end) memcpy(out, open->bytes.items + start, end - start);
}

static void write_bytes(const Emitter *e, const OpenPiece *open, uint8_t *out) {
    const Encoder *encoder = e->target->encoder;
    uint32_t copied = 0;
    uint32_t shift = 0;
    FOR_EACH(gap, open->gaps) {
        copy_stretch(open, copied, gap->offset, out + copied + shift);
        uint8_t *place = out + gap->offset + shift;
        if (is_branch(gap))
            encoder->encode_branch(place, gap->opcode, gap->imm, gap->size, distance_of(e, open, gap));
        else if (open->section.flags & SECTION_EXECUTABLE)
            encoder->fill_with_nops(place, gap->shift - shift);
        else
            memset(place, 0, gap->shift - shift);
        copied = gap->offset;
        shift = gap->shift;
    }
    copy_stretch(open, copied, open->bytes.count, out + copied + shift);
}

/* Both the fixups and the gaps are in the order of their offsets. */
static void shift_fixups(const OpenPiece *open, Piece *piece) {
    uint32_t gaps = 0;
    for (uint32_t i = 0; i < piece->fixup_count; i++) {
        Fixup *fixup = &piece->fixups[i];
        while (gaps < open->gaps.count && open->gaps.items[gaps].offset <= fixup->offset) gaps++;
        fixup->offset += shift_after(open, gaps);
    }
}

void close_piece(Emitter *e, OpenPiece *open, Piece *piece, Arena *arena) {
    if (open->gaps.count) size_gaps(e, open);
    *piece = (Piece){.section = open->section, .alignment = open->alignment, .fixup_count = open->fixups.count};
    piece->section.name = arena_text(arena, open->section.name);
    piece->size = open->zeros + open->bytes.count + shift_after(open, open->gaps.count);
    if (open->section.type == SECTION_ZEROS) {
        if (piece->size > open->zeros)
            fail(e->arena->trap, "the section %.*s can hold only zeros", TEXT_ARG(open->section.name));
        return;
    }
    assert(!open->zeros);
    piece->bytes = arena_allocate(arena, piece->size);
    write_bytes(e, open, piece->bytes);
    FOR_EACH(fixup, open->leaving) {
        fixup->offset = final_offset(e, e->labels.items[fixup->offset]) - BRANCH_FIELD_SIZE;
        PUSH(e->arena, open->fixups, *fixup);
    }
    piece->fixups = arena_copy(arena, open->fixups.items, open->fixups.count * sizeof(Fixup));
    shift_fixups(open, piece);
    piece->fixup_count += open->leaving.count;
}
