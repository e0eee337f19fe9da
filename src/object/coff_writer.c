/* Writes an object as a COFF file (Microsoft's "PE Format"):
 *
 *     file header
 *     section headers      associated sections last, since Microsoft's linker must have seen their leaders
 *     for each section     its contents, and then its relocations
 *     symbols              the source file; each section, followed by its leader; all others
 *     strings              the names of more than eight bytes
 *
 * With more sections than 16 bits can number, it is a "big" object, which has another header and longer symbols.
 * The result is a list of chunks, which point at the pieces' own bytes. A relocation has no addend of its own, so that
 * is stored in those bytes. */
#include "object/coff_format.h"
#include "object/join.h"

#include <assert.h>

enum { SHORT_NAME_SIZE = 8, SECTION_HEADER_SIZE = 40, RELOCATION_SIZE = 10 };
enum { HEADER_SIZE = 20, SYMBOL_SIZE = 18, BIG_HEADER_SIZE = 56, BIG_SYMBOL_SIZE = 20, MOST_SMALL_SECTIONS = 0xfeff };
enum { UNDEFINED_SECTION = 0, ABSOLUTE_VALUE = -1, DEBUG_SECTION = -2 };
enum { CLASS_EXTERNAL = 2, CLASS_STATIC = 3, CLASS_FILE = 103, CLASS_WEAK_EXTERNAL = 105, FUNCTION_TYPE = 0x20 };

/* A section's characteristics. */
#define HOLDS_CODE 0x20U
#define HOLDS_DATA 0x40U
#define HOLDS_ZEROS 0x80U
#define IS_FOR_LINKER 0x200U
#define IS_REMOVED 0x800U
#define IS_COMDAT 0x1000U
#define HAS_MANY_RELOCATIONS 0x1000000U
#define IS_DISCARDABLE 0x2000000U
#define IS_EXECUTABLE 0x20000000U
#define IS_READABLE 0x40000000U
#define IS_WRITABLE 0x80000000U
enum { ALIGNMENT_SHIFT = 20, LARGEST_ALIGNMENT = 8192 };

/* What the file says of a section, besides the Section. */
typedef struct CoffSection {
    uint32_t number; /* from 1 */
    CoffSelection selection;
    SymbolId leader; /* plus 1, or 0 for none */
} CoffSection;

typedef struct CoffWriter {
    Object *object;
    Arena *arena;
    VECTOR(CoffSection) sections; /* as the object has them */
    IndexVector order;            /* their indices, as the file has them */
    TextVector chunks;
    uint64_t size; /* of the chunks so far */
    Buffer symbols, strings;
    Text own_name; /* that no other object of the program is likely to have */
    bool is_big;
} CoffWriter;

static const Relocations *relocations_of(const CoffWriter *w) {
    return w->object->module->target->platform->relocations;
}

/* Lists a symbol that joining has not. */
static void require_listed(Object *object, SymbolId id) {
    Symbol *symbol = &object->symbols.items[id];
    symbol->is_listed = true;
    if (id < object->module->globals.count)
        symbol->name = symbol_name(object->arena, module_global(object->module, id));
}

static void describe_sections(CoffWriter *w) {
    Object *object = w->object;
    for (uint32_t i = 0; i < object->sections.count; i++) {
        CoffComdat comdat = coff_comdat_of(object->module, &object->sections.items[i].spec);
        CoffSection section = {.selection = comdat.selection};
        if (comdat.leader) {
            section.leader = id_of(comdat.leader) + 1;
            require_listed(object, section.leader - 1);
            /* Members of a comdat that state one section share it, whichever of them came first. */
            bool holds_leader = object->symbols.items[section.leader - 1].section == i + 1;
            if (holds_leader && comdat.selection == COFF_ASSOCIATIVE)
                section.selection = coff_selection_of(object->module, object->sections.items[i].spec.comdat);
        }
        PUSH(w->arena, w->sections, section);
    }
}

static void define_cell(CoffWriter *w, SymbolId cell) {
    enum { CELL_SIZE = 8 };
    Object *object = w->object;
    const ObjectFormat *format = object_format(object->module);
    Text name = object->symbols.items[cell].name;
    SymbolId target = symbol_named(object, text_after(name, strlen(OWN_CELL_PREFIX)));
    require_listed(object, target);
    Piece *piece = NEW(w->arena, Piece);
    *piece = (Piece){.size = CELL_SIZE, .bytes = arena_zeroed(w->arena, CELL_SIZE)};
    Section section = {.spec = format->usual_section(CONTENT_RELOCATED_CONSTANT),
                       .size = CELL_SIZE,
                       .alignment = CELL_SIZE,
                       .symbol = add_symbol(object, (Symbol){.type = SYMBOL_SECTION})};
    section.spec.name = format->own_section_name(w->arena, section.spec.name, name);
    PUSH(w->arena, section.pieces, piece);
    PUSH(w->arena, section.relocations,
         (Relocation){.symbol = target, .type = relocations_of(w)->data_relocation(CELL_SIZE, false)});
    PUSH(w->arena, object->sections, section);
    PUSH(w->arena, w->sections, (CoffSection){.selection = COFF_ANY, .leader = cell + 1});
    object->symbols.items[cell].section = object->sections.count;
}

static void define_cells(CoffWriter *w) {
    for (SymbolId id = 0, count = w->object->symbols.count; id < count; id++) {
        const Symbol *symbol = &w->object->symbols.items[id];
        if (symbol->is_listed && !symbol->section && text_starts_with(symbol->name, OWN_CELL_PREFIX))
            define_cell(w, id);
    }
}

static void number_sections(CoffWriter *w, bool associated) {
    for (uint32_t i = 0; i < w->sections.count; i++) {
        if ((w->sections.items[i].selection == COFF_ASSOCIATIVE) != associated) continue;
        PUSH(w->arena, w->order, i);
        w->sections.items[i].number = w->order.count;
    }
}

/* Returns its offset in the table of strings. */
static uint32_t add_string(CoffWriter *w, Text name) {
    uint32_t offset = w->strings.count;
    put_text(&w->strings, name);
    put_byte(&w->strings, 0);
    return offset;
}

/* Puts the name in its field, if it fits there. */
static bool put_short_name(Buffer *out, Text name) {
    if (name.size && memchr(name.data, 0, name.size))
        fail(out->arena->trap, "the name '%.*s' holds a NUL, which COFF cannot", TEXT_ARG(name));
    if (name.size > SHORT_NAME_SIZE) return false;
    put_text(out, name);
    put_zeros(out, SHORT_NAME_SIZE - name.size);
    return true;
}

static unsigned symbol_size(const CoffWriter *w) { return w->is_big ? BIG_SYMBOL_SIZE : SYMBOL_SIZE; }
static uint32_t symbol_count(const CoffWriter *w) { return w->symbols.count / symbol_size(w); }

typedef struct SymbolRecord {
    Text name;
    uint64_t value;
    int64_t section;
    unsigned type, class;
    unsigned extra_records; /* that the caller puts after it */
} SymbolRecord;

static void put_symbol(CoffWriter *w, SymbolRecord record) {
    Buffer *out = &w->symbols;
    if (record.value > UINT32_MAX)
        fail(w->arena->trap, "'%.*s' lies or ends past 4 GiB, which COFF cannot say", TEXT_ARG(record.name));
    if (!put_short_name(out, record.name)) put_little(out, (uint64_t)add_string(w, record.name) << 32, SHORT_NAME_SIZE);
    put_little(out, record.value, 4);
    put_little(out, (uint64_t)record.section, w->is_big ? 4 : 2);
    put_little(out, record.type, 2);
    put_byte(out, record.class);
    put_byte(out, record.extra_records);
}

static void end_extra_records(CoffWriter *w) {
    put_zeros(&w->symbols, (symbol_size(w) - w->symbols.count % symbol_size(w)) % symbol_size(w));
}

/* A weak symbol names another, which stands in where no object defines it: the weak definition, or else zero. */
static void put_weak_symbol(CoffWriter *w, SymbolRecord record) {
    enum { SEARCHES_LIKE_ALIAS = 3 };
    put_symbol(w, (SymbolRecord){record.name, .type = record.type, .class = CLASS_WEAK_EXTERNAL, .extra_records = 1});
    put_little(&w->symbols, symbol_count(w) + 1, 4);
    put_little(&w->symbols, SEARCHES_LIKE_ALIAS, 4);
    end_extra_records(w);
    record.name = arena_format(w->arena, ".weak.%.*s.default.%.*s", TEXT_ARG(record.name), TEXT_ARG(w->own_name));
    if (record.section == UNDEFINED_SECTION) record.section = ABSOLUTE_VALUE;
    put_symbol(w, record);
}

/* Microsoft's linker aligns a common symbol by its size. MinGW's are told in the directives. */
static uint64_t common_size(const CoffWriter *w, const Symbol *symbol) {
    enum { LARGEST_COMMON_ALIGNMENT = 32 };
    if (is_for_gnu_linkers(w->object->module)) return symbol->size;
    if (symbol->value > LARGEST_COMMON_ALIGNMENT)
        fail(w->arena->trap, "the common symbol '%.*s' is aligned to more than 32 bytes, which is not supported",
             TEXT_ARG(symbol->name));
    return MAX(symbol->size, symbol->value);
}

/* Within a COMDAT a weak symbol is a plain one, since the linker keeps only one of the sections. */
static void list_symbol(CoffWriter *w, Symbol *symbol) {
    symbol->index = symbol_count(w);
    symbol->is_listed = false; /* so that list_symbols does not list a leader again */
    SymbolRecord record = {.name = symbol->name,
                           .value = symbol->value,
                           .type = symbol->type == SYMBOL_FUNCTION ? FUNCTION_TYPE : 0,
                           .class = symbol->binding == BINDING_LOCAL ? CLASS_STATIC : CLASS_EXTERNAL};
    bool is_shared = false;
    if (symbol->section == COMMON_SECTION) {
        record.value = common_size(w, symbol);
    } else if (symbol->section) {
        record.section = w->sections.items[symbol->section - 1].number;
        is_shared = w->object->sections.items[symbol->section - 1].spec.comdat;
    }
    if (symbol->binding == BINDING_WEAK && !is_shared)
        put_weak_symbol(w, record);
    else
        put_symbol(w, record);
}

static void list_section(CoffWriter *w, uint32_t index) {
    const Section *section = &w->object->sections.items[index];
    const CoffSection *own = &w->sections.items[index];
    Symbol *symbols = w->object->symbols.items;
    Symbol *symbol = &symbols[section->symbol];
    uint32_t associate = 0;
    if (own->selection == COFF_ASSOCIATIVE) associate = w->sections.items[symbols[own->leader - 1].section - 1].number;
    symbol->index = symbol_count(w);
    symbol->is_listed = false;
    put_symbol(w,
               (SymbolRecord){section->spec.name, .section = own->number, .class = CLASS_STATIC, .extra_records = 1});
    put_little(&w->symbols, section->size, 4);
    put_little(&w->symbols, MIN(section->relocations.count, UINT16_MAX), 2);
    put_zeros(&w->symbols, 6); /* no lines, and no checksum */
    put_little(&w->symbols, associate, 2);
    put_little(&w->symbols, own->selection, 2);
    put_little(&w->symbols, associate >> 16, 2);
    end_extra_records(w);
    if (own->leader && !associate) list_symbol(w, &symbols[own->leader - 1]);
}

static void list_source_file(CoffWriter *w) {
    enum { LONGEST_FILE_NAME = 255 };
    Text rest = w->object->module->source_name;
    Text name = rest;
    while (rest.size) name = text_split(&rest, '/');
    if (!name.size) return;
    name.size = MIN(name.size, LONGEST_FILE_NAME);
    unsigned records = ((unsigned)name.size + symbol_size(w) - 1) / symbol_size(w);
    put_symbol(w,
               (SymbolRecord){TEXT(".file"), .section = DEBUG_SECTION, .class = CLASS_FILE, .extra_records = records});
    put_text(&w->symbols, name);
    end_extra_records(w);
}

/* The linker would refuse two objects that both define one strong symbol. */
static Text choose_own_name(const CoffWriter *w) {
    FOR_EACH(symbol, w->object->symbols) {
        if (!symbol->is_listed || symbol->binding != BINDING_GLOBAL || symbol->section == COMMON_SECTION) continue;
        if (symbol->section && !w->object->sections.items[symbol->section - 1].spec.comdat &&
            w->sections.items[symbol->section - 1].selection != COFF_ANY)
            return symbol->name;
    }
    return w->object->module->source_name;
}

/* Also sets the `index` of each symbol that is listed. */
static void list_symbols(CoffWriter *w) {
    w->own_name = choose_own_name(w);
    RESERVE(w->arena, w->symbols, (size_t)symbol_size(w) * (w->object->symbols.count + w->sections.count));
    list_source_file(w);
    FOR_EACH(index, w->order) list_section(w, *index);
    FOR_EACH(symbol, w->object->symbols)
        if (symbol->is_listed) list_symbol(w, symbol);
}

static void add_chunk(CoffWriter *w, const void *data, uint64_t size) {
    if (size) PUSH(w->arena, w->chunks, (Text){data, size});
    w->size += size;
}

static void write_contents(CoffWriter *w, const Section *section) {
    uint64_t start = w->size;
    FOR_EACH(piece, section->pieces) {
        uint64_t gap = start + (*piece)->offset - w->size;
        uint8_t *padding = gap ? arena_zeroed(w->arena, gap) : NULL;
        if (gap && section->spec.flags & SECTION_EXECUTABLE)
            w->object->module->target->encoder->fill_with_nops(padding, gap);
        add_chunk(w, padding, gap);
        add_chunk(w, (*piece)->bytes, (*piece)->size);
    }
}

static void write_significance(CoffWriter *w) {
    Buffer out = {.arena = w->arena};
    FOR_EACH(id, w->object->significant) put_uleb128(&out, w->object->symbols.items[*id].index);
    add_chunk(w, out.items, out.count);
}

/* Where their count does not fit in the section's header, a first record holds it. The relocations of each piece
 * follow those of the piece before. */
static void write_relocations(CoffWriter *w, const Section *section) {
    Buffer out = {.arena = w->arena};
    RESERVE(w->arena, out, ((size_t)section->relocations.count + 2) * RELOCATION_SIZE);
    if (section->relocations.count >= UINT16_MAX) {
        put_little(&out, section->relocations.count + 1, 4);
        put_zeros(&out, RELOCATION_SIZE - 4);
    }
    const Piece *const *piece = section->pieces.items;
    FOR_EACH(relocation, section->relocations) {
        while (relocation->offset >= (*piece)->offset + (*piece)->size) piece++;
        assert(relocation->offset >= (*piece)->offset);
        uint8_t *place = (*piece)->bytes + (relocation->offset - (*piece)->offset);
        if (!relocations_of(w)->store_addend(place, relocation->type, relocation->addend))
            fail(w->arena->trap, "an offset from a symbol does not fit in its relocation in %.*s",
                 TEXT_ARG(section->spec.name));
        put_little(&out, relocation->offset, 4);
        put_little(&out, w->object->symbols.items[relocation->symbol].index, 4);
        put_little(&out, relocation->type, 2);
    }
    add_chunk(w, out.items, out.count);
}

static uint32_t characteristics_of(const CoffWriter *w, uint32_t index) {
    const Section *section = &w->object->sections.items[index];
    const SectionSpec *spec = &section->spec;
    if (section->alignment > LARGEST_ALIGNMENT)
        fail(w->arena->trap, "the section %.*s is aligned to more than 8192 bytes, which COFF cannot say",
             TEXT_ARG(spec->name));
    uint32_t bits = (floor_log2(section->alignment) + 1) << ALIGNMENT_SHIFT;
    if (spec->type == SECTION_NOTES) return bits | IS_FOR_LINKER | IS_REMOVED;
    if (spec->type == SECTION_SIGNIFICANCE) return bits | IS_REMOVED;
    if (spec->flags & SECTION_EXECUTABLE)
        bits |= HOLDS_CODE | IS_EXECUTABLE;
    else
        bits |= spec->type == SECTION_ZEROS ? HOLDS_ZEROS : HOLDS_DATA;
    if (spec->flags & SECTION_WRITABLE) bits |= IS_WRITABLE;
    if (!(spec->flags & SECTION_LOADED)) bits |= IS_DISCARDABLE;
    if (spec->flags & SECTION_EXCLUDED) bits |= IS_REMOVED;
    if (w->sections.items[index].selection) bits |= IS_COMDAT;
    if (section->relocations.count >= UINT16_MAX) bits |= HAS_MANY_RELOCATIONS;
    return bits | IS_READABLE;
}

/* A long name is given by its offset among the strings: after a slash in decimal, or after two in base 64. */
static void put_section_name(CoffWriter *w, Buffer *out, Text name) {
    enum { LARGEST_DECIMAL = 9999999, DIGIT_BITS = 6, DIGITS = 6 };
    static const char digits[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
    if (!text_starts_with(name, "/") && put_short_name(out, name)) return;
    uint64_t offset = add_string(w, name);
    if (offset <= LARGEST_DECIMAL) {
        put_short_name(out, arena_format(w->arena, "/%u", (unsigned)offset));
        return;
    }
    put_string(out, "//");
    for (unsigned i = DIGITS; i--;) put_byte(out, (unsigned)digits[offset >> (i * DIGIT_BITS) & low_mask(DIGIT_BITS)]);
}

/* `header` has the section's name, and gets the rest. */
static void write_section(CoffWriter *w, uint32_t index, uint8_t *header) {
    enum { SIZE = 16, CONTENTS = 20, RELOCATIONS = 24, RELOCATION_COUNT = 32, CHARACTERISTICS = 36 }; /* offsets */
    const Section *section = &w->object->sections.items[index];
    if (section->size > UINT32_MAX)
        fail(w->arena->trap, "the section %.*s is larger than 4 GiB, which COFF cannot hold",
             TEXT_ARG(section->spec.name));
    uint64_t start = w->size;
    if (section->spec.type == SECTION_SIGNIFICANCE)
        write_significance(w);
    else if (section->spec.type != SECTION_ZEROS)
        write_contents(w, section);
    store_little(header + SIZE, MAX(section->size, w->size - start), 4);
    store_little(header + CONTENTS, w->size > start ? start : 0, 4);
    store_little(header + CHARACTERISTICS, characteristics_of(w, index), 4);
    if (!section->relocations.count) return;
    store_little(header + RELOCATIONS, w->size, 4);
    store_little(header + RELOCATION_COUNT, MIN(section->relocations.count, UINT16_MAX), 2);
    write_relocations(w, section);
}

/* The file has no time stamp, so that equal inputs give equal bytes. */
static void put_file_header(const CoffWriter *w, Buffer *out, uint64_t symbols_start) {
    enum { BIG_VERSION = 2 };
    static const uint8_t big_class[] = {0xc7, 0xa1, 0xba, 0xd1, 0xee, 0xba, 0xa9, 0x4b,
                                        0xaf, 0x20, 0xfa, 0xf6, 0x6a, 0xa4, 0xdc, 0xb8};
    if (w->is_big) {
        put_little(out, 0, 2); /* no machine, and too many sections: what an older reader would refuse */
        put_little(out, UINT16_MAX, 2);
        put_little(out, BIG_VERSION, 2);
        put_little(out, relocations_of(w)->machine, 2);
        put_zeros(out, 4);
        put_bytes(out, big_class, sizeof big_class);
        put_zeros(out, 16); /* unused */
        put_little(out, w->order.count, 4);
    } else {
        put_little(out, relocations_of(w)->machine, 2);
        put_little(out, w->order.count, 2);
        put_zeros(out, 4);
    }
    put_little(out, symbols_start, 4);
    put_little(out, symbol_count(w), 4);
    if (!w->is_big) put_zeros(out, 4); /* no optional header, and no characteristics */
    assert(out->count == (w->is_big ? BIG_HEADER_SIZE : HEADER_SIZE));
}

TextVector coff_write(Object *object) {
    Arena *arena = object->arena;
    CoffWriter w = {.object = object, .arena = arena, .symbols = {.arena = arena}, .strings = {.arena = arena}};
    describe_sections(&w);
    define_cells(&w);
    number_sections(&w, false);
    number_sections(&w, true);
    w.is_big = w.order.count > MOST_SMALL_SECTIONS;

    /* The sections' names come first among the strings, since GNU ld reads only decimal offsets. */
    put_zeros(&w.strings, 4); /* for their size */
    Buffer headers = {.arena = arena};
    FOR_EACH(index, w.order) {
        put_section_name(&w, &headers, object->sections.items[*index].spec.name);
        put_zeros(&headers, SECTION_HEADER_SIZE - SHORT_NAME_SIZE);
    }
    list_symbols(&w);
    store_little(w.strings.items, w.strings.count, 4);

    add_chunk(&w, NULL, w.is_big ? BIG_HEADER_SIZE : HEADER_SIZE); /* is filled in last */
    add_chunk(&w, headers.items, headers.count);
    for (size_t i = 0; i < w.order.count; i++)
        write_section(&w, w.order.items[i], headers.items + i * SECTION_HEADER_SIZE);
    Buffer header = {.arena = arena};
    put_file_header(&w, &header, w.size);
    w.chunks.items[0] = buffer_text(&header);
    add_chunk(&w, w.symbols.items, w.symbols.count);
    add_chunk(&w, w.strings.items, w.strings.count);
    if (w.size > UINT32_MAX) fail(arena->trap, "the object is larger than 4 GiB, which COFF cannot hold");
    return w.chunks;
}
