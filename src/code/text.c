/* Assembly text that GNU as and llvm-mc both accept. */
#include "code/emitter.h"

static void print_global(Buffer *out, const Global *global) {
    print_quoted_name(out->arena->trap, out, symbol_name(out->arena, global));
}

static void print_local_alias(Buffer *out, GlobalId id) { put_format(out, ".Llocal%u", id); }

void print_symbol(Emitter *e, Buffer *out, Ref ref) {
    if (ref.kind == REF_GLOBAL && !is_emitted(module_global(e->module, ref.owner)))
        PUSH(e->arena, e->references, (GlobalId)ref.owner);
    if (ref.kind == REF_LABEL)
        put_format(out, ".LBB%u_%u", (unsigned)ref.owner, ref.index);
    else if (ref.kind == REF_NAME)
        print_quoted_name(e->arena->trap, out, e->function->names.items[ref.index]);
    else if (e->as_text && !ref.modifier && has_local_alias(e->module, module_global(e->module, ref.owner)))
        print_local_alias(out, ref.owner);
    else
        print_global(out, module_global(e->module, ref.owner));
}

void print_reference(Emitter *e, Buffer *out, Ref ref, const char *suffix, int64_t offset) {
    if (ref.kind) print_symbol(e, out, ref);
    put_string(out, suffix);
    if (offset > 0 && ref.kind) put_byte(out, '+');
    if (offset || !ref.kind) put_decimal(out, offset);
}

static void print_directive(Buffer *out, const char *directive, const Global *global, const char *rest) {
    put_format(out, "\t.%s ", directive);
    print_global(out, global);
    put_format(out, "%s\n", rest);
}

static void print_linkage(Buffer *out, const Global *global) {
    if (has_weak_linkage(global))
        print_directive(out, "weak", global, "");
    else if (!has_local_linkage(global) && is_emitted(global) && global->linkage != LINKAGE_COMMON)
        print_directive(out, "globl", global, "");
    if (global->visibility && !has_local_linkage(global))
        print_directive(out, global->visibility == VISIBILITY_HIDDEN ? "hidden" : "protected", global, "");
}

void print_symbol_start(Emitter *e) {
    const Global *global = module_global(e->module, e->owner);
    Buffer *out = &e->text;
    flush_data(e);
    print_linkage(out, global);
    print_directive(out, "type", global, global->kind == GLOBAL_FUNCTION ? ",@function" : ",@object");
    print_global(out, global);
    put_string(out, ":\n");
    if (!has_local_alias(e->module, global)) return;
    print_local_alias(out, e->owner);
    put_string(out, ":\n");
}

void print_string(Buffer *out, Text text) {
    put_byte(out, '"');
    for (size_t i = 0; i < text.size; i++) {
        uint8_t c = (uint8_t)text.data[i];
        if (c >= ' ' && c < 0x7f && c != '"' && c != '\\')
            put_byte(out, c);
        else
            put_bytes(out, (uint8_t[]){'\\', '0' + (c >> 6), '0' + (c >> 3 & 7), '0' + (c & 7)}, 4);
    }
    put_byte(out, '"');
}

static void print_bytes(Buffer *out, const uint8_t *bytes, size_t size) {
    enum { LINE = 64, LONG_RUN = 8 };
    for (size_t at = 0; at < size;) {
        size_t zeros = 0;
        while (at + zeros < size && !bytes[at + zeros]) zeros++;
        if (zeros >= LONG_RUN || at + zeros == size) {
            put_format(out, "\t.zero %zu\n", zeros);
            at += zeros;
            continue;
        }
        Text line = {(const char *)bytes + at, MIN(LINE, size - at)};
        put_string(out, "\t.ascii ");
        print_string(out, line);
        put_byte(out, '\n');
        at += line.size;
    }
}

static void print_fixup_value(Emitter *e, Buffer *out, const Fixup *fixup) {
    if (!fixup->minus.kind) {
        print_reference(e, out, with_modifier(fixup->target, EXACT_SYMBOL),
                        fixup->type ? e->target->platform->relocations->thread_offset_suffix : "", fixup->addend);
    } else if (fixup->target.modifier == LOCAL_EQUIVALENT) {
        /* GNU as subtracts nothing from a stub's address, so the distance is taken in two steps, through this place. */
        print_reference(e, out, fixup->target, e->target->platform->relocations->stub_distance_suffix, fixup->addend);
        put_string(out, "+(.-");
        print_symbol(e, out, fixup->minus);
        put_byte(out, ')');
    } else {
        print_reference(e, out, fixup->target, "", fixup->addend);
        put_byte(out, '-');
        print_symbol(e, out, fixup->minus);
    }
}

void flush_data(Emitter *e) {
    OpenPiece *piece = e->piece;
    if (!piece || (!piece->bytes.count && !piece->zeros)) return;
    Buffer *out = &e->text;
    uint32_t printed = 0;
    FOR_EACH(fixup, piece->fixups) {
        if (!is_power_of_two(fixup->size)) fail(e->arena->trap, "an address cannot be stored in %u bytes", fixup->size);
        print_bytes(out, piece->bytes.items + printed, fixup->offset - printed);
        put_format(out, "\t.%.*s ", TEXT_ARG(word_at("byte short long quad", floor_log2(fixup->size))));
        print_fixup_value(e, out, fixup);
        put_byte(out, '\n');
        printed = fixup->offset + fixup->size;
    }
    if (printed < piece->bytes.count) print_bytes(out, piece->bytes.items + printed, piece->bytes.count - printed);
    if (piece->zeros) put_format(out, "\t.zero %llu\n", (unsigned long long)piece->zeros);
    piece->bytes.count = piece->fixups.count = 0;
    piece->zeros = 0;
}

static void print_alias(const Module *module, Buffer *out, GlobalId id) {
    const Global *alias = module_global(module, id);
    int64_t offset = 0;
    const Global *base = module_global(module, resolve_alias(module, alias, &offset));
    print_linkage(out, alias);
    print_directive(out, "type", alias,
                    alias->kind == GLOBAL_IFUNC     ? ",@gnu_indirect_function"
                    : base->kind == GLOBAL_FUNCTION ? ",@function"
                                                    : ",@object");
    for (int is_local = 0; is_local <= has_local_alias(module, alias); is_local++) {
        put_string(out, "\t.set ");
        if (is_local)
            print_local_alias(out, id);
        else
            print_global(out, alias);
        put_string(out, ", ");
        print_global(out, base);
        put_format(out, offset ? "%+lld\n" : "\n", (long long)offset);
    }
    if (alias->type->sized)
        print_directive(out, "size", alias,
                        arena_format(out->arena, ", %llu", (unsigned long long)alias->type->size).data);
}

/* The symbols that no unit defines. */
static void print_other_symbol(const Module *module, Buffer *out, GlobalId id, bool is_referenced) {
    const Global *global = module_global(module, id);
    if (!global->name.size || global->is_intrinsic) return;
    if (global->kind > GLOBAL_VARIABLE && is_emitted(global)) {
        print_alias(module, out, id);
    } else if (global->linkage == LINKAGE_COMMON) {
        print_linkage(out, global);
        Text extent = arena_format(out->arena, ",%llu,%llu", (unsigned long long)MAX(global->type->size, 1),
                                   (unsigned long long)variable_alignment(global));
        print_directive(out, global->tls_model ? "tls_common" : "comm", global, extent.data);
    } else if (!is_emitted(global) && is_referenced) {
        print_linkage(out, global);
    }
}

/* llvm-mc links a section only to a symbol that it has seen, so each of these units follows its associate. */
static void add_associated_units(const Module *module, Unit *const *units, TextVector *chunks) {
    bool *is_taken = NEW_ARRAY(module->arena, bool, module->globals.count);
    IndexVector chain = {0};
    FOR_EACH(first, module->order) {
        for (uint32_t link = *first + 1; link;) {
            GlobalId id = link - 1;
            const Global *global = module_global(module, id);
            if (!global->is_associated || !units[id] || is_taken[id]) break;
            is_taken[id] = true;
            PUSH(module->arena, chain, id);
            link = linked_global(module, global);
        }
        for (; chain.count; chain.count--) PUSH(module->arena, *chunks, units[LAST(chain)]->text);
    }
}

TextVector write_assembly(const Module *module, Unit *const *units, Text preamble) {
    TextVector chunks = {0};
    Buffer tail = {.arena = module->arena};
    bool *is_referenced = NEW_ARRAY(module->arena, bool, module->globals.count);
    PUSH(module->arena, chunks, text_of(module->target->syntax->assembly_start));
    PUSH(module->arena, chunks, preamble);
    FOR_EACH(id, module->order) {
        for (uint32_t i = 0; units[*id] && i < units[*id]->reference_count; i++)
            is_referenced[units[*id]->references[i]] = true;
        if (units[*id] && !module_global(module, *id)->is_associated) PUSH(module->arena, chunks, units[*id]->text);
    }
    add_associated_units(module, units, &chunks);
    PUSH(module->arena, chunks, record_origin(module, true)->text);
    FOR_EACH(id, module->order) print_other_symbol(module, &tail, *id, is_referenced[*id]);
    put_string(&tail, "\t.section .note.GNU-stack,\"\",@progbits\n");
    PUSH(module->arena, chunks, buffer_text(&tail));
    return chunks;
}
