/* Lays an object out in two runs of pages: code, constants and stubs; then variables and the table of addresses. */
#include "jit/jit.h"
#include "machine/target.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

/* Each is an offset or an index, plus 1. */
typedef struct Reaching {
    uint32_t entry, stub, import;
    void *address;
} Reaching;

typedef struct Placer {
    LatheCode *code;
    Object *object;
    Trap *trap;
    const LinkModel *model;
    Reaching *symbols;
    uint64_t size, alignment, writable_start, stubs, entries;
} Placer;

static const Section *section_of(const Placer *p, const Symbol *symbol) {
    return symbol->section && symbol->section != COMMON_SECTION ? &p->object->sections.items[symbol->section - 1]
                                                                : NULL;
}

static bool is_loaded(const Section *section) { return section->spec.flags & SECTION_LOADED; }
static bool is_unwind_table(const Section *section) { return section->spec.type == SECTION_UNWIND_TABLE; }

static uint64_t reserve(Placer *p, uint64_t *end, uint64_t size, uint64_t alignment) {
    uint64_t start = align_up(*end, alignment);
    p->alignment = MAX(p->alignment, alignment);
    *end = start + size;
    if (size > INT32_MAX || *end > INT32_MAX) fail(p->trap, "a module of more than 2 GiB is not supported in the JIT");
    return start;
}

/* These two are the module's own, wherever it names them. */
static bool is_supplied(const Symbol *symbol) {
    return !symbol->section && is_word_of("__dso_handle atexit", symbol->name);
}

/* As a linker would, but for this module's part of the section alone. */
static void define_section_bounds(Object *object) {
    FOR_EACH(symbol, object->symbols) {
        Text name = symbol->name;
        bool is_end = text_strip(&name, "__stop_");
        uint32_t section =
            !symbol->section && (is_end || text_strip(&name, "__start_")) ? map_get(&object->section_names, name) : 0;
        if (!section) continue;
        symbol->section = section;
        symbol->binding = BINDING_LOCAL;
        symbol->value = is_end ? object->sections.items[section - 1].size : 0;
    }
}

/* A weak definition may give way to that of another module. */
static bool is_imported(const Symbol *symbol) {
    return (!symbol->section && !is_supplied(symbol)) || symbol->type == SYMBOL_IFUNC ||
           (symbol->binding == BINDING_WEAK && symbol->visibility == VISIBILITY_DEFAULT);
}

static void plan_relocation(Placer *p, const Relocation *relocation) {
    const Symbol *symbol = &p->object->symbols.items[relocation->symbol];
    Reaching *reaching = &p->symbols[relocation->symbol];
    Reach reach = p->model->reach(relocation->type);
    bool needs_stub =
        (reach == REACH_CALL && is_imported(symbol)) || (!symbol->section && text_is(symbol->name, "atexit"));
    if (needs_stub && !reaching->stub) reaching->stub = (uint32_t)reserve(p, &p->stubs, p->model->stub_size, 8) + 1;
    if ((needs_stub || reach == REACH_ENTRY) && !reaching->entry)
        reaching->entry = (uint32_t)reserve(p, &p->entries, sizeof(void *), 8) + 1;
}

/* Addresses are offsets for now. The unwinder's table ends in a word of zeros. */
static void plan_sections_with(Placer *p, uint64_t *end, uint64_t flags) {
    FOR_EACH(section, p->object->sections)
        if (is_loaded(section) && (section->spec.flags & (SECTION_WRITABLE | SECTION_THREAD_LOCAL)) == flags)
            section->address = reserve(p, end, section->size + (is_unwind_table(section) ? 4 : 0), section->alignment);
}

static void plan_layout(Placer *p, uint64_t page) {
    FOR_EACH(section, p->object->sections)
        if (is_loaded(section))
            FOR_EACH(relocation, section->relocations) plan_relocation(p, relocation);
    plan_sections_with(p, &p->size, 0);
    p->stubs = reserve(p, &p->size, p->stubs, 8);
    p->writable_start = p->size = align_up(MAX(p->size, 1), page);
    p->entries = reserve(p, &p->size, p->entries, 8);
    plan_sections_with(p, &p->size, SECTION_WRITABLE);
    FOR_EACH(symbol, p->object->symbols)
        if (symbol->section == COMMON_SECTION) symbol->value = reserve(p, &p->size, symbol->size, symbol->value);
}

/* The image of the thread-locals lies with the variables, where its own relocations can be applied. */
static void plan_thread_block(Placer *p) {
    uint64_t size = 0, alignment = 1;
    FOR_EACH(section, p->object->sections)
        if (section->spec.flags & SECTION_THREAD_LOCAL) alignment = MAX(alignment, section->alignment);
    plan_sections_with(p, &size, SECTION_WRITABLE | SECTION_THREAD_LOCAL);
    if (!size) return;
    uint64_t start = reserve(p, &p->size, size, alignment);
    FOR_EACH(section, p->object->sections)
        if (section->spec.flags & SECTION_THREAD_LOCAL) section->address += start;
    ThreadBlock *block = NEW(&p->code->arena, ThreadBlock);
    *block = (ThreadBlock){.start = start, .size = size, .alignment = MAX(alignment, sizeof(void *))};
    start_thread_block(p->trap, block);
    p->code->thread_block = block;
}

static void map_pages(Placer *p, uint64_t page) {
    LatheCode *code = p->code;
    size_t size = align_up(p->size + (p->alignment > page ? p->alignment : 0), page);
    code->pages = take_pages(code->jit, size);
    if (!code->pages) fail(p->trap, "out of memory");
    code->size = size;
    code->base = code->pages + (-(uintptr_t)code->pages & (p->alignment - 1));
    if (code->thread_block) code->thread_block->image = code->base + code->thread_block->start;
    FOR_EACH(section, p->object->sections) {
        if (!is_loaded(section)) continue;
        uint8_t *start = code->base + section->address;
        if (section->spec.flags & SECTION_EXECUTABLE && section->pieces.count > 1)
            p->object->module->target->encoder->fill_with_nops(start, section->size);
        FOR_EACH(piece, section->pieces)
            if ((*piece)->bytes) memcpy(start + (*piece)->offset, (*piece)->bytes, (*piece)->size);
        if (is_unwind_table(section)) code->unwind_table = start;
    }
}

static const char *keep_name(Placer *p, Text name) {
    char *copy = arena_allocate(&p->code->arena, name.size + 1);
    *(char *)mempcpy(copy, name.data, name.size) = 0;
    return copy;
}

static void *own_address(Placer *p, SymbolId id) {
    const Symbol *symbol = &p->object->symbols.items[id];
    const Section *section = section_of(p, symbol);
    LatheCode *code = p->code;
    void **known = &p->symbols[id].address;
    if (*known) return *known;
    if (symbol->type == SYMBOL_THREAD_LOCAL) {
        ThreadVariable variable = {.name = keep_name(p, symbol->name)};
        if (symbol->section && (!section || !(section->spec.flags & SECTION_THREAD_LOCAL) || !code->thread_block))
            fail(p->trap, "the thread-local '%s' is in no section for those", variable.name);
        if (section)
            variable = (ThreadVariable){code->thread_block,
                                        section->address + symbol->value - code->thread_block->start, NULL};
        return *known = arena_copy(&code->arena, &variable, sizeof variable);
    }
    if (!is_supplied(symbol))
        return *known = symbol->section ? code->base + (section ? section->address : 0) + symbol->value : NULL;
    code->has_exit_handlers = true;
    return *known = code->base +
                    (p->symbols[id].stub && text_is(symbol->name, "atexit") ? p->stubs + p->symbols[id].stub - 1 : 0);
}

static uint32_t import_of(Placer *p, SymbolId id) {
    const Symbol *symbol = &p->object->symbols.items[id];
    if (!p->symbols[id].import) {
        bool is_ifunc = symbol->type == SYMBOL_IFUNC, is_thread_local = symbol->type == SYMBOL_THREAD_LOCAL;
        Import import = {keep_name(p, symbol->name),
                         is_ifunc || is_thread_local ? own_address(p, id) : NULL,
                         NULL,
                         symbol->binding == BINDING_WEAK,
                         is_thread_local,
                         .is_ifunc = is_ifunc};
        PUSH(&p->code->arena, p->code->imports, import);
        p->symbols[id].import = p->code->imports.count;
    }
    return p->symbols[id].import - 1;
}

static void patch(Placer *p, uint8_t *place, unsigned type, const void *address, int64_t addend) {
    if (!p->model->patch(place, type, (uintptr_t)address + (uint64_t)addend))
        fail(p->trap, "relocation %u is not supported in the JIT, or is out of its range", type);
}

static void use_import(Placer *p, uint8_t *place, SymbolId id, unsigned type, int64_t addend) {
    ImportUse use = {place, import_of(p, id), type, addend};
    PUSH(&p->code->arena, p->code->uses, use);
}

/* atexit is no symbol of the process: each module has its own, which names the module to __cxa_atexit. */
static void fill_tables(Placer *p, SymbolId id) {
    const Symbol *symbol = &p->object->symbols.items[id];
    uint8_t *base = p->code->base, *entry = base + p->entries + p->symbols[id].entry - 1;
    bool is_atexit = is_supplied(symbol) && text_is(symbol->name, "atexit");
    unsigned word = p->object->module->target->platform->relocations->data_relocation(sizeof(void *), false);
    if (p->symbols[id].stub)
        p->model->write_stub(base + p->stubs + p->symbols[id].stub - 1, entry, is_atexit ? base : NULL);
    if (is_atexit)
        store_little(entry, (uintptr_t)__cxa_atexit, sizeof(void *));
    else if (is_imported(symbol))
        use_import(p, entry, id, word, 0);
    else
        patch(p, entry, word, own_address(p, id), 0);
}

static void apply_relocation(Placer *p, const Section *section, const Relocation *relocation) {
    const Symbol *symbol = &p->object->symbols.items[relocation->symbol];
    const Reaching *reaching = &p->symbols[relocation->symbol];
    uint8_t *base = p->code->base, *place = base + section->address + relocation->offset;
    Reach reach = p->model->reach(relocation->type);
    if (reach == REACH_ENTRY && reaching->stub && is_supplied(symbol))
        fail(p->trap, "the address of atexit cannot be taken in the JIT");
    if (reach == REACH_ENTRY)
        patch(p, place, relocation->type, base + p->entries + reaching->entry - 1, relocation->addend);
    else if (reach == REACH_CALL && reaching->stub && is_imported(symbol))
        patch(p, place, relocation->type, base + p->stubs + reaching->stub - 1, relocation->addend);
    else if (is_imported(symbol) && section->spec.flags & SECTION_WRITABLE)
        use_import(p, place, relocation->symbol, relocation->type, relocation->addend);
    else if (symbol->type == SYMBOL_IFUNC || (!symbol->section && !is_supplied(symbol)))
        fail(p->trap, "read-only data or assembly names '%.*s' directly, which the JIT may put at any distance",
             TEXT_ARG(symbol->name));
    else
        patch(p, place, relocation->type, own_address(p, relocation->symbol), relocation->addend);
}

static void list_exports(Placer *p) {
    for (SymbolId id = 0; id < p->object->symbols.count; id++) {
        const Symbol *symbol = &p->object->symbols.items[id];
        if (!symbol->section || symbol->binding == BINDING_LOCAL || !symbol->name.size) continue;
        Export export = {.name = {keep_name(p, symbol->name), symbol->name.size},
                         own_address(p, id),
                         p->code,
                         symbol->type == SYMBOL_IFUNC ? import_of(p, id) + 1 : 0,
                         symbol->binding == BINDING_WEAK || symbol->section == COMMON_SECTION,
                         symbol->type == SYMBOL_THREAD_LOCAL};
        PUSH(&p->code->arena, p->code->exports, export);
    }
}

static int compare_structors(const void *a, const void *b) {
    const Structor *x = a, *y = b;
    return (x->priority != y->priority ? x->priority < y->priority : x->order < y->order) ? -1 : 1;
}

/* Early constructors have priority 0. Then come those whose section's name ends in a number, and then the rest. */
enum { FIRST_NUMBERED_PRIORITY = 1, UNNUMBERED_PRIORITY = FIRST_NUMBERED_PRIORITY + UINT16_MAX + 1 };

static uint32_t priority_of(const SectionSpec *spec, bool is_reversed) {
    if (spec->type == SECTION_EARLY_CONSTRUCTORS) return 0;
    const char *dot = memrchr(spec->name.data, '.', spec->name.size);
    uint64_t number = 0;
    bool is_numbered = dot && text_to_number(text_between(dot + 1, spec->name.data + spec->name.size), 10, &number);
    if (!is_numbered || number > UINT16_MAX) return UNNUMBERED_PRIORITY;
    return FIRST_NUMBERED_PRIORITY + (uint32_t)(is_reversed ? UINT16_MAX - number : number);
}

static void add_structors(Placer *p, StructorVector *list, const Section *section, bool is_reversed) {
    void (*const *functions)(void) = (void (*const *)(void))(p->code->base + section->address);
    uint64_t count = section->size / sizeof *functions;
    uint32_t priority = priority_of(&section->spec, is_reversed);
    for (uint64_t i = 0; i < count; i++) {
        Structor structor = {functions + (is_reversed ? count - 1 - i : i), priority, list->count};
        PUSH(&p->code->arena, *list, structor);
    }
}

static bool has_stem(Text name, const char *stem) {
    bool starts = text_strip(&name, stem);
    return starts && (!name.size || name.data[0] == '.');
}

static void sort_structors(StructorVector *list) {
    if (list->count) qsort(list->items, list->count, sizeof(Structor), compare_structors);
}

/* Linkers also take the older .ctors and .dtors, whose entries and numbers run the other way. */
static void list_structors(Placer *p) {
    LatheCode *code = p->code;
    FOR_EACH(section, p->object->sections) {
        SectionType type = section->spec.type;
        if (!is_loaded(section)) continue;
        if (type == SECTION_CONSTRUCTORS || type == SECTION_EARLY_CONSTRUCTORS)
            add_structors(p, &code->constructors, section, false);
        else if (type == SECTION_DESTRUCTORS)
            add_structors(p, &code->destructors, section, false);
        else if (has_stem(section->spec.name, ".ctors"))
            add_structors(p, &code->constructors, section, true);
        else if (has_stem(section->spec.name, ".dtors"))
            add_structors(p, &code->destructors, section, true);
    }
    sort_structors(&code->constructors);
    sort_structors(&code->destructors);
}

void place_code(LatheCode *code, Object *object) {
    Placer p = {code,
                object,
                object->arena->trap,
                object->module->target->platform->relocations->linking,
                NEW_ARRAY(object->arena, Reaching, object->symbols.count),
                .alignment = 1};
    uint64_t page = (uint64_t)getpagesize();
    define_section_bounds(object);
    plan_layout(&p, page);
    plan_thread_block(&p);
    map_pages(&p, page);
    for (SymbolId id = 0; id < object->symbols.count; id++)
        if (p.symbols[id].entry) fill_tables(&p, id);
    FOR_EACH(section, object->sections)
        if (is_loaded(section))
            FOR_EACH(relocation, section->relocations) apply_relocation(&p, section, relocation);
    list_exports(&p);
    list_structors(&p);
    __builtin___clear_cache((char *)code->base, (char *)code->base + p.writable_start);
    if (mprotect(code->base, p.writable_start, PROT_READ | PROT_EXEC))
        fail(p.trap, "cannot make memory executable: %s", strerror(errno));
}
