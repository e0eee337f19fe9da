/* Assembly text that GNU as and llvm-mc both accept. */
#include "code/emitter.h"

void print_name(Buffer *out, Text name) {
    bool is_plain = name.size && !is_digit(name.data[0]) && name.data[0] != '$' && !text_is(name, ".");
    for (size_t i = 0; i < name.size; i++) {
        char c = name.data[i];
        is_plain &= is_letter(c) || is_digit(c) || c == '_' || c == '.' || c == '$';
        /* The two assemblers read these differently, or not at all. */
        if (c == '\n' || !c || c == '"' || c == '\\')
            fail(out->arena->trap,
                 "the name '%.*s' holds a quote, a backslash, a newline or a NUL, which assembly cannot spell; use "
                 "-filetype=obj",
                 TEXT_ARG(name));
    }
    if (!is_plain) put_byte(out, '"');
    put_text(out, name);
    if (!is_plain) put_byte(out, '"');
}

void print_global(Buffer *out, const Global *global) { print_name(out, symbol_name(out->arena, global)); }

void print_local_alias(Buffer *out, GlobalId id) { put_format(out, ".Llocal%u", id); }

void print_symbol(Emitter *e, Buffer *out, Ref ref) {
    if (ref.kind == REF_GLOBAL && !is_emitted(module_global(e->module, ref.owner)))
        PUSH(e->arena, e->references, (GlobalId)ref.owner);
    if (ref.kind == REF_LABEL)
        put_format(out, ".LBB%u_%u", (unsigned)ref.owner, ref.index);
    else if (ref.kind == REF_NAME)
        print_name(out, e->function->names.items[ref.index]);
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
