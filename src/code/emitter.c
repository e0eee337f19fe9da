/* Starts a unit, adds sections, labels and data to it, and finishes it. */
#include "code/emitter.h"
#include "code/object_format.h"
#include "code/unwind_format.h"

#include <assert.h>

void start_unit(Emitter *e, Arena *arena, const Module *module, const OutputOptions *options, GlobalId owner) {
    *e = (Emitter){
        .arena = arena,
        .module = module,
        .target = module->target,
        .options = options,
        .infos = module->target->isa->instrs,
        .owner = owner,
        .as_text = options->as_text,
        .text = {.arena = arena},
        .symbol_label = NO_LABEL,
        .end_label = NO_LABEL,
        .exception_table = NO_LABEL,
    };
}

static OpenPiece *add_piece(Emitter *e, const SectionSpec *section) {
    OpenPiece *piece = NEW(e->arena, OpenPiece);
    piece->bytes.arena = e->arena;
    piece->section = *section;
    piece->alignment = 1;
    piece->index = e->pieces.count;
    PUSH(e->arena, e->pieces, piece);
    return piece;
}

/* Most units have a few pieces, which are searched. Assembly can open any number, so the later ones are in a map. */
static OpenPiece *piece_of_section(Emitter *e, const SectionSpec *section) {
    enum { SEARCHED_PIECES = 8 };
    for (uint32_t i = 0; i < MIN(e->pieces.count, SEARCHED_PIECES); i++)
        if (same_section(&e->pieces.items[i]->section, section)) return e->pieces.items[i];
    if (e->pieces.count >= SEARCHED_PIECES) {
        uint32_t *known = map_slot(e->arena, &e->later_pieces, section_key(e->arena, section));
        if (*known) return e->pieces.items[*known];
        *known = e->pieces.count;
    }
    return add_piece(e, section);
}

void switch_section(Emitter *e, SectionSpec section) {
    assert(!holds_instructions(e));
    if (e->as_text) {
        flush_data(e);
        object_format(e->module)->print_section(&e->text, e->module, &section);
    }
    e->piece = piece_of_section(e, &section);
}

void emit_alignment(Emitter *e, uint64_t alignment) {
    enum { LARGEST_GAP_ALIGNMENT = 1 << 30 };
    OpenPiece *piece = e->piece;
    if (alignment <= 1) return;
    flush_instructions(e);
    piece->alignment = MAX(piece->alignment, alignment);
    if (e->as_text) {
        flush_data(e);
        put_format(&e->text, "\t.p2align %u\n", floor_log2(alignment));
    } else if (piece->section.type == SECTION_ZEROS) {
        piece->zeros = align_up(piece->zeros, alignment);
    } else if (piece->bytes.count || piece->gaps.count) {
        /* The start of a piece needs no gap, since the piece itself is aligned. */
        PUSH(e->arena, piece->gaps,
             (Gap){.offset = piece->bytes.count, .alignment = (uint32_t)MIN(alignment, LARGEST_GAP_ALIGNMENT)});
    }
}

/* Text cannot know the code's size, and so pads wherever the longest would reach the boundary. */
void confine_code(Emitter *e, uint32_t end_label, unsigned most_bytes) {
    unsigned boundary = e->target->encoder->branch_boundary;
    e->piece->alignment = MAX(e->piece->alignment, boundary);
    if (e->as_text)
        put_format(&e->text, "\t.p2align %u,,%u\n", floor_log2(boundary), most_bytes);
    else
        PUSH(e->arena, e->piece->gaps,
             (Gap){.offset = e->piece->bytes.count, .label = end_label, .padding = PADDING_CONFINES});
}

uint32_t new_label(Emitter *e) {
    PUSH(e->arena, e->labels, (OpenLabel){0});
    return e->labels.count - 1;
}

void bind_label(Emitter *e, uint32_t label) {
    flush_instructions(e);
    e->labels.items[label] = current_place(e);
    if (LIKELY(!e->as_text)) return;
    flush_data(e);
    print_symbol(e, &e->text, own_label(e, label));
    put_string(&e->text, ":\n");
}

Ref label_here(Emitter *e) {
    uint32_t label = new_label(e);
    bind_label(e, label);
    return own_label(e, label);
}

void begin_symbol(Emitter *e) {
    if (!e->as_text) {
        e->symbol_label = label_here(e).index;
        return;
    }
    const Global *global = module_global(e->module, e->owner);
    flush_data(e);
    object_format(e->module)->print_symbol_start(&e->text, global);
    print_global(&e->text, global);
    put_string(&e->text, ":\n");
    if (has_local_alias(e->module, global)) {
        print_local_alias(&e->text, e->owner);
        put_string(&e->text, ":\n");
    }
}

void end_symbol(Emitter *e) {
    if (!e->as_text) {
        e->end_label = label_here(e).index;
        return;
    }
    flush_data(e);
    const ObjectFormat *format = object_format(e->module);
    if (format->print_symbol_end) format->print_symbol_end(&e->text, module_global(e->module, e->owner));
}

void emit_zeros(Emitter *e, uint64_t size) {
    if (e->piece->section.type == SECTION_ZEROS)
        e->piece->zeros += size;
    else
        put_zeros(&e->piece->bytes, size);
}

/* Goes on in a new piece, which will lie directly after the current one. */
static void continue_in_new_piece(Emitter *e) {
    uint64_t start = offset_in_variable(e) + e->piece->lent.size;
    e->piece = add_piece(e, &e->piece->section);
    e->piece->start = start;
}

/* Zeros are cut into pieces, which all share one block of memory. */
static void lend_run(Emitter *e, Text run) {
    enum { LEAST_BLOCK = 16 << 10, MOST_BLOCKS = 256 };
    size_t most = run.data ? run.size : MAX(run.size / MOST_BLOCKS, LEAST_BLOCK);
    for (size_t done = 0; done < run.size; done += most) {
        continue_in_new_piece(e);
        e->piece->lent = (Text){run.data, MIN(most, run.size - done)};
    }
    continue_in_new_piece(e);
}

void emit_run(Emitter *e, Text run) {
    enum { LONG_RUN = 64 << 10 };
    OpenPiece *piece = e->piece;
    bool is_long = run.size >= LONG_RUN && !e->function;
    if (is_long && !e->as_text) {
        lend_run(e, run);
    } else if (run.data) {
        put_text(&piece->bytes, run);
    } else if (is_long) {
        piece->start = offset_in_variable(e) + run.size;
        piece->zeros = run.size;
        flush_data(e);
    } else {
        put_zeros(&piece->bytes, run.size);
    }
}

void emit_value(Emitter *e, LinkValue value, unsigned size) {
    OpenPiece *piece = e->piece;
    bool is_symbolic = value.plus.kind || value.minus.kind;
    if (is_symbolic)
        PUSH(e->arena, piece->fixups,
             (Fixup){.offset = piece->bytes.count,
                     .size = (uint8_t)size,
                     .target = value.plus,
                     .minus = value.minus,
                     .addend = value.offset});
    put_little(&piece->bytes, is_symbolic ? 0 : (uint64_t)value.offset, size);
}

void emit_bare(Emitter *e, unsigned op) {
    MInst inst = blank_inst(op);
    emit_inst(e, &inst);
}

void emit_branch(Emitter *e, const MInst *inst) {
    PUSH(e->arena, e->piece->gaps,
         (Gap){.offset = e->piece->bytes.count,
               .label = inst->ref.index,
               .opcode = inst->op,
               .imm = (uint16_t)((uint8_t)inst->imm | inst->phys[0] << 8)});
}

static void copy_text(Emitter *e, Unit *unit, Arena *arena) {
    flush_data(e);
    unit->text = arena_text(arena, buffer_text(&e->text));
    unit->reference_count = e->references.count;
    unit->references = arena_copy(arena, e->references.items, e->references.count * sizeof(GlobalId));
}

/* The pieces are closed. A label that was never bound lies at the start of the first. */
static void place_labels(const Emitter *e, Unit *unit, Arena *arena) {
    unit->label_count = e->labels.count;
    unit->labels = NEW_UNSET(arena, Label, e->labels.count);
    for (uint32_t i = 0; i < e->labels.count; i++) {
        OpenLabel label = e->labels.items[i];
        unit->labels[i] = label.piece ? (Label){label.piece - 1, final_offset(e, label)} : (Label){0};
    }
}

/* Nothing writes to a lent piece, since it has no fixups. */
static void close_pieces(Emitter *e, Unit *unit, Arena *arena) {
    unit->piece_count = e->pieces.count;
    unit->pieces = NEW_UNSET(arena, Piece, e->pieces.count);
    Text zeros = {0};
    for (uint32_t i = 0; i < e->pieces.count; i++) {
        close_piece(e, e->pieces.items[i], &unit->pieces[i], arena);
        Text lent = e->pieces.items[i]->lent;
        if (!lent.size) continue;
        if (!lent.data && zeros.size < lent.size) zeros = (Text){arena_zeroed(arena, lent.size), lent.size};
        unit->pieces[i].bytes = (uint8_t *)(lent.data ? lent.data : zeros.data);
        unit->pieces[i].size = lent.size;
    }
}

/* A variable fills its pieces, and may be larger than a label's offset can say. */
static uint64_t symbol_size(const Emitter *e, const Unit *unit) {
    if (!e->code) return e->piece->start + unit->pieces[e->piece->index].size;
    return unit->labels[e->end_label].offset - unit->labels[e->symbol_label].offset;
}

static void copy_names(const Emitter *e, Unit *unit, Arena *arena) {
    unit->name_count = e->function ? e->function->names.count : 0;
    unit->names = NEW_UNSET(arena, Text, unit->name_count);
    for (uint32_t i = 0; i < unit->name_count; i++) unit->names[i] = arena_text(arena, e->function->names.items[i]);

    unit->declaration_count = e->declarations.count;
    unit->declarations = arena_copy(arena, e->declarations.items, e->declarations.count * sizeof(Declaration));
    for (uint32_t i = 0; i < unit->declaration_count; i++) {
        Declaration *declaration = &unit->declarations[i];
        declaration->name = arena_text(arena, declaration->name);
        if (declaration->original.size) declaration->original = arena_text(arena, declaration->original);
    }
}

Unit *finish_unit(Emitter *e, Arena *arena) {
    assert(!holds_instructions(e));
    Unit *unit = NEW(arena, Unit);
    if (e->code) {
        unit->frame_size = frame_size_of(e->code);
        unit->writes_trampoline = e->function->writes_trampoline;
        unit->has_dynamic_stack = e->function->has_dynamic_stack;
    }
    copy_names(e, unit, arena);
    if (e->as_text) {
        copy_text(e, unit, arena);
        return unit;
    }
    close_pieces(e, unit, arena);
    place_labels(e, unit, arena);
    unit->symbol_label = e->symbol_label;
    if (e->symbol_label != NO_LABEL) unit->symbol_size = symbol_size(e, unit);
    unit->has_unwind_info = e->unwinding.is_wanted && unwind_format(e->module)->encode_steps;
    if (unit->has_unwind_info) unit->unwind_instructions = unwind_format(e->module)->encode_steps(e, arena);
    unit->frame_count = e->unwinding.frames.count;
    if (unit->frame_count) unit->frames = unwind_format(e->module)->encode_frames(e, arena);
    unit->exception_table = e->exception_table;
    return unit;
}
