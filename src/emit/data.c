/* Emits variables with their initializers, and the lists of constructors and destructors. */
#include "code/object_format.h"
#include "emit/walk.h"

#include <assert.h>

/* In `lanes` each lane has whole bytes of its own. In memory they are packed, bit after bit. */
static void emit_lanes(Emitter *e, Type type, const uint8_t *lanes) {
    size_t bits = type_bits(type);
    uint8_t *out = buffer_extend(&e->piece->bytes, store_size(type));
    memset(out, 0, store_size(type));
    for (size_t lane = 0; lane < type_lanes(type); lane++) {
        const uint8_t *source = lanes + lane * lane_bytes(type);
        if (bits % 8 == 0) {
            memcpy(out + lane * bits / 8, source, bits / 8);
            continue;
        }
        for (size_t bit = 0; bit < bits; bit++) {
            size_t at = lane * bits + bit;
            if (source[bit / 8] >> bit % 8 & 1) out[at / 8] |= (uint8_t)(1U << at % 8);
        }
    }
}

/* Whether a distance to the function must go to a stub of the linker's, since the function may be in another module. */
static bool needs_stub(const Module *module, Ref function, unsigned size) {
    return size == 4 && module->target->platform->relocations->stub_distance_relocation &&
           !is_near(module_global(module, function.owner));
}

static bool is_image_base(const Module *module, Ref ref) {
    const char *base = object_format(module)->image_base;
    return base && ref.kind == REF_GLOBAL && text_is(module_global(module, ref.owner)->name, base);
}

static bool has_short_distances(const Emitter *e) {
    const char *section = object_format(e->module)->short_distances_section;
    return section && text_is(module_global(e->module, e->owner)->section, section);
}

/* A number of at most 64 bits, an address, or a distance between two. */
static void emit_scalar(Emitter *e, const Constant *constant) {
    Type type = constant->type->type;
    LinkValue value = evaluate_constant(e->arena->trap, constant);
    if (!value.plus.kind) value.offset &= (int64_t)low_mask(type_bits(type));
    if (value.plus.modifier == LOCAL_EQUIVALENT && !needs_stub(e->module, value.plus, store_size(type)))
        value.plus.modifier = 0;
    if (UNLIKELY(e->options->is_address_taken)) {
        note_address_taken(e->options, value.plus);
        note_address_taken(e->options, value.minus);
    }
    if (value.minus.kind && value.plus.kind && store_size(type) == 4 && is_image_base(e->module, value.minus))
        value = (LinkValue){.plus = with_modifier(value.plus, IMAGE_OFFSET), .offset = value.offset};
    if (value.minus.kind && store_size(type) == 8 && has_short_distances(e)) {
        emit_value(e, value, 4);
        emit_value(e, (LinkValue){0}, 4);
        return;
    }
    emit_value(e, value, store_size(type));
}

/* A bitcast from or to a vector has the bytes of its operand. */
static const Constant *without_vector_cast(const Constant *constant) {
    if (constant->kind != CONSTANT_CAST || constant->op != CAST_BITCAST) return constant;
    Type from = constant->operands[0]->type->type;
    Type to = constant->type->type;
    bool keeps_bytes = is_simple(from) && total_bits(from) == total_bits(to);
    return keeps_bytes && (is_vector(from) || is_vector(to)) ? constant->operands[0] : constant;
}

/* Anything but a struct or an array. */
static void emit_simple(Emitter *e, const Constant *constant) {
    Trap *trap = e->arena->trap;
    Type type = constant->type->type;
    if (!is_vector(type) && type_bits(type) <= 64) {
        emit_scalar(e, constant);
        return;
    }
    uint8_t *lanes = arena_zeroed(e->arena, (size_t)lane_bytes(type) * type_lanes(type));
    bool holds_only_numbers = constant_to_lanes(trap, constant, lanes);
    if (holds_only_numbers) {
        emit_lanes(e, type, lanes);
        return;
    }
    /* Addresses can stand only in lanes of whole bytes. Evaluating anything else fails, with the reason. */
    bool has_lanes = constant->kind == CONSTANT_LIST || constant->kind == CONSTANT_SPLAT;
    if (!has_lanes || type_bits(type) % 8) evaluate_constant(trap, constant);
    for (unsigned lane = 0; lane < type_lanes(type); lane++)
        emit_simple(e, constant->operands[constant->kind == CONSTANT_LIST ? lane : 0]);
}

static void pad_to(Emitter *e, uint64_t end) {
    assert(end >= offset_in_variable(e));
    if (end > offset_in_variable(e)) emit_run(e, (Text){NULL, end - offset_in_variable(e)});
}

/* Members nest no deeper than their types, which are limited. */
static void emit_aggregate(Emitter *e, const Constant *constant) {
    if (constant->kind == CONSTANT_BYTES) {
        emit_run(e, (Text){(const char *)constant->bytes, constant->type->size});
        return;
    }
    if (constant->kind != CONSTANT_LIST) evaluate_constant(e->arena->trap, constant); /* fails, with the reason */
    check_members(e->arena->trap, constant);
    uint64_t start = offset_in_variable(e);
    for (uint32_t i = 0; i < constant->count; i++) {
        pad_to(e, start + member_offset(constant->type, i));
        emit_constant(e, constant->operands[i]);
    }
}

void emit_constant(Emitter *e, const Constant *constant) {
    const SourceType *type = constant->type;
    require_sized(e->arena->trap, type);
    uint64_t end = offset_in_variable(e) + type->size;
    if (constant->kind != CONSTANT_ZERO && constant->kind != CONSTANT_UNDEF) {
        if (is_aggregate(type))
            emit_aggregate(e, constant);
        else
            emit_simple(e, without_vector_cast(constant));
    }
    pad_to(e, end);
}

void emit_variable(Emitter *e) {
    const Global *global = module_global(e->module, e->owner);
    Trap *trap = e->arena->trap;
    require_sized(trap, global->type);
    if (!same_type(global->type, global->value->type))
        fail(trap, "the initializer of '@%.*s' has another type", TEXT_ARG(global->name));
    if (global->linkage == LINKAGE_COMMON) return; /* the linker makes room for it */
    Content content = content_of(trap, e->module, global);
    switch_section(e, section_of_global(e->arena, e->options, global, content));
    emit_alignment(e, content == CONTENT_STRING ? e->piece->section.entry_size : variable_alignment(global));
    begin_symbol(e);
    if (e->piece->section.type == SECTION_ZEROS)
        emit_zeros(e, global->type->size);
    else
        emit_constant(e, global->value);
    if (!global->type->size && !global->section.size) emit_zeros(e, 1); /* so that its address is its own */
    end_symbol(e);
}

bool lists_structors(const Global *global) {
    return global->value && (text_is(global->name, "llvm.global_ctors") || text_is(global->name, "llvm.global_dtors"));
}

/* An entry is a priority, a function, and perhaps a global whose comdat the entry joins. */
enum { PRIORITY, FUNCTION, KEY };

/* A null function ends the list. */
static uint32_t count_structors(Trap *trap, const Global *list) {
    if (list->value->kind != CONSTANT_LIST) return 0;
    for (uint32_t i = 0; i < list->value->count; i++) {
        const Constant *entry = list->value->operands[i];
        if (entry->kind == CONSTANT_ZERO) return i;
        if (entry->kind != CONSTANT_LIST || entry->count <= FUNCTION)
            fail(trap, "an entry of %.*s needs a priority and a function", TEXT_ARG(list->name));
        if (!evaluate_constant(trap, entry->operands[FUNCTION]).plus.kind) return i;
    }
    return list->value->count;
}

void emit_structors(Emitter *e) {
    const Global *list = module_global(e->module, e->owner);
    const ObjectFormat *format = object_format(e->module);
    Trap *trap = e->arena->trap;
    unsigned size = e->module->layout.pointer_bits / 8;
    SectionType type = text_is(list->name, "llvm.global_ctors") ? SECTION_CONSTRUCTORS : SECTION_DESTRUCTORS;
    for (uint32_t i = 0, count = count_structors(trap, list); i < count; i++) {
        const Constant *entry = list->value->operands[format->runs_structors_backwards ? count - 1 - i : i];
        uint32_t priority = (uint32_t)evaluate_constant(trap, entry->operands[PRIORITY]).offset;
        Ref key = entry->count > KEY ? evaluate_constant(trap, entry->operands[KEY]).plus : (Ref){0};
        if (key.kind && !is_emitted(module_global(e->module, key.owner))) continue;
        SectionSpec section = format->structor_section(e->arena, type, priority);
        if (key.kind) section.comdat = module_global(e->module, key.owner)->comdat;
        switch_section(e, section);
        emit_alignment(e, size);
        emit_value(e, evaluate_constant(trap, entry->operands[FUNCTION]), size);
    }
}
