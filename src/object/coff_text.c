/* COFF's directives in assembly text. GNU as and llvm-mc spell COMDATs differently, so the text has both spellings and
 * asks which assembler reads it. */
#include "object/coff_format.h"

static const char *flag_letters(const SectionSpec *section) {
    if (section->flags & SECTION_EXCLUDED) return "drn";
    if (section->flags & SECTION_EXECUTABLE) return section->flags & SECTION_WRITABLE ? "xw" : "xr";
    if (section->type == SECTION_ZEROS) return "bw";
    return section->flags & SECTION_WRITABLE ? "dw" : "dr";
}

/* Prints the directive up to the end of its flags. Assemblers know those of some sections, and GNU as warns where it
 * is told them. */
static void start_section(Buffer *out, const SectionSpec *section) {
    put_string(out, "\t.section ");
    print_name(out, section->name);
    bool is_known = !section->comdat && !section->instance && is_word_of(".text .data .bss", section->name);
    if (!is_known && section->type != SECTION_NOTES) put_format(out, ",\"%s\"", flag_letters(section));
}

/* GNU as tells sections apart by their names alone, and has no associated ones. It is told that the linker may choose
 * among copies of a section where that has the name of a symbol which others may define too. */
static void print_two_spellings(Buffer *out, const SectionSpec *section, bool has_copies, CoffSelection selection,
                                Text leader) {
    put_string(out, "\t.ifdef .gasversion.\n");
    start_section(out, section);
    put_string(out, has_copies ? "\n\t.linkonce discard\n\t.else\n" : "\n\t.else\n");
    start_section(out, section);
    if (selection) {
        Text word = word_at("- one_only discard same_size same_contents associative largest", selection);
        put_format(out, ",%.*s,", TEXT_ARG(word));
        print_name(out, leader);
    }
    if (section->instance) put_format(out, ",unique,%u", section->instance);
    put_string(out, "\n\t.endif\n");
}

static bool may_have_copies(const Module *module, const SectionSpec *section, CoffComdat comdat) {
    if (!section->comdat || section->flags & SECTION_BESIDE || !section->owner) return false;
    if (comdat.selection != COFF_ASSOCIATIVE) return comdat.selection != COFF_NO_DUPLICATES;
    return !has_local_linkage(module_global(module, section->owner - 1));
}

void coff_print_section(Buffer *out, const Module *module, const SectionSpec *section) {
    CoffComdat comdat = coff_comdat_of(module, section);
    if (section->type == SECTION_NOTES || (!comdat.selection && !section->instance)) {
        start_section(out, section);
        put_byte(out, '\n');
        return;
    }
    SectionSpec spec = *section;
    bool has_copies = may_have_copies(module, section, comdat);
    /* Were a stated section to keep its name, the linker would drop all else in it with the one global. */
    if (has_copies && module_global(module, spec.owner - 1)->section.size) {
        Text symbol = symbol_name(out->arena, module_global(module, spec.owner - 1));
        spec.name = object_format(module)->own_section_name(out->arena, spec.name, symbol);
    }
    Text leader = comdat.leader ? symbol_name(out->arena, comdat.leader) : (Text){0};
    print_two_spellings(out, &spec, has_copies, comdat.selection, leader);
}

/* Prints a directive up to the end of its first operand. */
static void start_directive(Buffer *out, const char *directive, const Global *global) {
    put_format(out, "\t.%s ", directive);
    print_global(out, global);
}

/* Within a COMDAT a weak symbol is a plain one, since the linker keeps only one of the sections. */
static void declare(Buffer *out, const Global *global, const Global *definition) {
    enum { EXTERNAL_CLASS = 2, STATIC_CLASS = 3, FUNCTION_TYPE = 32 };
    if (definition->kind == GLOBAL_FUNCTION && global->linkage != LINKAGE_PRIVATE) {
        start_directive(out, "def", global);
        put_format(out, "; .scl %d; .type %d; .endef\n", has_local_linkage(global) ? STATIC_CLASS : EXTERNAL_CLASS,
                   FUNCTION_TYPE);
    }
    if (has_local_linkage(global)) return;
    start_directive(out, has_weak_linkage(global) && !definition->comdat ? "weak" : "globl", global);
    put_byte(out, '\n');
}

void coff_print_symbol_start(Buffer *out, const Global *global) { declare(out, global, global); }

/* The second operand of a .set. */
static void print_alias_value(Buffer *out, const Global *base, int64_t offset) {
    put_string(out, ", ");
    print_global(out, base);
    put_format(out, offset ? "%+lld\n" : "\n", (long long)offset);
}

void coff_print_alias(Buffer *out, const Module *module, GlobalId id) {
    const Global *alias = module_global(module, id);
    int64_t offset = 0;
    const Global *base = module_global(module, resolve_alias(module, alias, &offset));
    declare(out, alias, base);
    start_directive(out, "set", alias);
    print_alias_value(out, base, offset);
}

void coff_print_common(Buffer *out, const Global *global) {
    start_directive(out, "comm", global);
    put_format(out, ",%llu,%u\n", (unsigned long long)MAX(global->type->size, 1),
               floor_log2(variable_alignment(global)));
}

void coff_print_undefined(Buffer *out, const Global *global) {
    if (global->linkage != LINKAGE_EXTERN_WEAK) return;
    start_directive(out, "weak", global);
    put_byte(out, '\n');
}

static void print_cell(Buffer *out, const Module *module, Text name) {
    SectionSpec section = object_format(module)->usual_section(CONTENT_RELOCATED_CONSTANT);
    section.name = object_format(module)->own_section_name(out->arena, section.name, name);
    print_two_spellings(out, &section, true, COFF_ANY, name);
    put_string(out, "\t.p2align 3\n\t.globl ");
    print_name(out, name);
    put_byte(out, '\n');
    print_name(out, name);
    put_string(out, ":\n\t.quad ");
    print_name(out, text_after(name, strlen(OWN_CELL_PREFIX)));
    put_byte(out, '\n');
}

void coff_print_cells(Buffer *out, const Module *module, Unit *const *units) {
    Map printed = {0};
    FOR_EACH(id, module->order) {
        for (uint32_t i = 0; units[*id] && i < units[*id]->name_count; i++) {
            Text name = units[*id]->names[i];
            if (!text_starts_with(name, OWN_CELL_PREFIX) || map_get(&printed, name)) continue;
            *map_slot(out->arena, &printed, name) = 1;
            print_cell(out, module, name);
        }
    }
}

/* Without flags, a section that is not known by its name holds writable data. */
bool coff_read_section(Text name, Text flags, Text type, SectionSpec *section) {
    *section = coff_section_named(name);
    if (type.size) return false;
    if (section->type == SECTION_NOTES || (section->flags && !flags.size)) return true;
    if (!flags.size || is_word_of("w dw wd rw drw", flags)) {
        section->flags |= SECTION_LOADED | SECTION_WRITABLE;
    } else if (is_word_of("x xr rx", flags)) {
        section->flags |= SECTION_LOADED | SECTION_EXECUTABLE;
    } else if (is_word_of("b bw", flags)) {
        section->flags |= SECTION_LOADED | SECTION_WRITABLE;
        section->type = SECTION_ZEROS;
    } else {
        section->flags |= SECTION_LOADED;
        return is_word_of("r dr rd", flags);
    }
    return true;
}
