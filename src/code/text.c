/* Prints names, references and data, as assembly text that GNU as and llvm-mc both accept. */
#include "code/emitter.h"
#include "code/object_format.h"

#include <assert.h>

static bool needs_quotes(Text name) {
    if (!name.size || is_digit(name.data[0]) || name.data[0] == '$' || text_is(name, ".")) return true;
    for (size_t i = 0; i < name.size; i++) {
        char c = name.data[i];
        if (!is_letter(c) && !is_digit(c) && c != '_' && c != '.' && c != '$') return true;
    }
    return false;
}

/* The two assemblers read these characters differently, or not at all. */
static void require_spellable(Trap *trap, Text name) {
    for (size_t i = 0; i < name.size; i++) {
        char c = name.data[i];
        if (c == '\n' || c == '\0')
            fail(trap,
                 "the name '%.*s' holds a newline or a NUL, which assembly cannot spell; use "
                 "-filetype=obj",
                 TEXT_ARG(name));
    }
}

void print_name(Buffer *out, Text name) {
    if (!needs_quotes(name)) {
        put_text(out, name);
        return;
    }
    require_spellable(out->arena->trap, name);
    put_byte(out, '"');
    for (size_t i = 0; i < name.size; i++) {
        if (name.data[i] == '"' || name.data[i] == '\\') put_byte(out, '\\');
        put_byte(out, (uint8_t)name.data[i]);
    }
    put_byte(out, '"');
}

void print_global(Buffer *out, const Global *global) { print_name(out, symbol_name(out->arena, global)); }

void print_local_alias(Buffer *out, GlobalId id) { put_format(out, PRIVATE_PREFIX "local%u", id); }

static void print_global_ref(Emitter *e, Buffer *out, Ref ref) {
    const Global *global = module_global(e->module, ref.owner);
    if (!is_emitted(global)) PUSH(e->arena, e->references, (GlobalId)ref.owner);
    /* Text for lathe's own assembler needs no alias, since the object's writer skips the symbol by itself. */
    if (e->as_text && !ref.modifier && has_local_alias(e->module, global))
        print_local_alias(out, ref.owner);
    else
        print_global(out, global);
}

void print_symbol(Emitter *e, Buffer *out, Ref ref) {
    switch (ref.kind) {
    case REF_LABEL: put_format(out, LABEL_PREFIX "%u_%u", (unsigned)ref.owner, ref.index); break;
    case REF_NAME: print_name(out, e->function->names.items[ref.index]); break;
    default: print_global_ref(e, out, ref);
    }
}

void print_reference(Emitter *e, Buffer *out, Ref ref, const char *suffix, int64_t offset) {
    if (ref.kind) print_symbol(e, out, ref);
    put_string(out, suffix);
    if (offset > 0 && ref.kind) put_byte(out, '+');
    if (offset || !ref.kind) put_decimal(out, offset);
}

static void print_octal_escape(Buffer *out, uint8_t c) {
    uint8_t escape[] = {'\\', '0' + (c >> 6), '0' + (c >> 3 & 7), '0' + (c & 7)};
    put_bytes(out, escape, sizeof escape);
}

void print_string(Buffer *out, Text text) {
    put_byte(out, '"');
    for (size_t i = 0; i < text.size; i++) {
        uint8_t c = (uint8_t)text.data[i];
        if (c >= ' ' && c <= '~' && c != '"' && c != '\\')
            put_byte(out, c);
        else
            print_octal_escape(out, c);
    }
    put_byte(out, '"');
}

static void print_bytes(Buffer *out, const uint8_t *bytes, size_t size) {
    enum { BYTES_PER_LINE = 64, MANY_ZEROS = 8 };
    for (size_t at = 0; at < size;) {
        size_t zeros = 0;
        while (at + zeros < size && !bytes[at + zeros]) zeros++;
        if (zeros >= MANY_ZEROS || at + zeros == size) {
            put_format(out, "\t.zero %zu\n", zeros);
            at += zeros;
            continue;
        }
        Text line = {(const char *)bytes + at, MIN(BYTES_PER_LINE, size - at)};
        put_string(out, "\t.ascii ");
        print_string(out, line);
        put_byte(out, '\n');
        at += line.size;
    }
}

static void print_fixup_value(Emitter *e, Buffer *out, const Fixup *fixup) {
    const Relocations *relocations = e->target->platform->relocations;
    if (!fixup->minus.kind) {
        /* The only data with a relocation of its own is a thread-local's offset, in debug information. */
        assert(!fixup->type || fixup->type == relocations->thread_offset_relocation);
        const char *suffix = fixup->type ? relocations->thread_offset_suffix : "";
        print_reference(e, out, with_modifier(fixup->target, EXACT_SYMBOL), suffix, fixup->addend);
    } else if (fixup->target.modifier == LOCAL_EQUIVALENT) {
        /* GNU as subtracts nothing from a stub's address, so the distance is taken in two steps, through this place. */
        print_reference(e, out, fixup->target, relocations->stub_distance_suffix, fixup->addend);
        put_string(out, "+(.-");
        print_symbol(e, out, fixup->minus);
        put_byte(out, ')');
    } else {
        print_reference(e, out, fixup->target, "", fixup->addend);
        put_byte(out, '-');
        print_symbol(e, out, fixup->minus);
    }
}

/* Unlike that of .uleb128, the size of these bytes is known beforehand. */
static void print_padded_uleb128(Emitter *e, Buffer *out, const Fixup *fixup) {
    enum { DIGIT_BITS = 7, CONTINUES = 1 << DIGIT_BITS };
    for (unsigned i = 0; i < fixup->size; i++) {
        put_string(out, "\t.byte (((");
        print_fixup_value(e, out, fixup);
        put_format(out, ")>>%u)&%u)|%u\n", i * DIGIT_BITS, CONTINUES - 1, i + 1 < fixup->size ? CONTINUES : 0);
    }
}

/* The format's own directive for an offset of four bytes, or null. */
static const char *offset_directive(const Emitter *e, const Fixup *fixup) {
    const ObjectFormat *format = object_format(e->module);
    if (fixup->target.modifier == IMAGE_OFFSET) return format->image_offset_directive;
    return fixup->target.modifier == SECTION_OFFSET || fixup->type ? format->section_offset_directive : NULL;
}

static void print_fixup(Emitter *e, Buffer *out, const Fixup *fixup) {
    const char *directive = offset_directive(e, fixup);
    if (directive) {
        put_format(out, "\t.%s ", directive);
        print_reference(e, out, fixup->target, "", fixup->addend);
        put_string(out, fixup->size == 4 ? "\n" : "\n\t.long 0\n");
        return;
    }
    if (!is_power_of_two(fixup->size)) fail(e->arena->trap, "an address cannot be stored in %u bytes", fixup->size);
    put_format(out, "\t.%.*s ", TEXT_ARG(word_at("byte short long quad", floor_log2(fixup->size))));
    print_fixup_value(e, out, fixup);
    put_byte(out, '\n');
}

void flush_data(Emitter *e) {
    OpenPiece *piece = e->piece;
    if (!piece || (!piece->bytes.count && !piece->zeros)) return;
    Buffer *out = &e->text;
    uint32_t printed = 0;
    FOR_EACH(fixup, piece->fixups) {
        print_bytes(out, piece->bytes.items + printed, fixup->offset - printed);
        if (fixup->is_uleb128)
            print_padded_uleb128(e, out, fixup);
        else
            print_fixup(e, out, fixup);
        printed = fixup->offset + fixup->size;
    }
    if (printed < piece->bytes.count) print_bytes(out, piece->bytes.items + printed, piece->bytes.count - printed);
    if (piece->zeros) put_format(out, "\t.zero %llu\n", (unsigned long long)piece->zeros);
    piece->bytes.count = 0;
    piece->fixups.count = 0;
    piece->zeros = 0;
}
