/* Places an object: lays it out, copies it to pages, and applies its relocations.
 *
 *   base                                   writable_start, on a page boundary
 *   | code, constants, unwind table | stubs | entries | variables | common symbols | image of the thread-locals |
 *   |<----- readable and executable ------->|<------------------ readable and writable ------------------------>|
 *
 * An entry is a word that holds a symbol's address, as in a global offset table. A stub is a jump through an entry,
 * which lets a call reach a function at any distance. The whole is under 2 GiB, so that the code reaches all of it.
 *
 * The first walk over the relocations finds which symbols need an entry or a stub, and the second patches. A word that
 * needs the address of an import is only noted, and link.c fills it. */
#include "jit/internal.h"

#include <errno.h>
#include <sys/mman.h>
#include <unistd.h>

enum {
    TABLE_ALIGNMENT = 8,       /* of stubs and entries */
    UNWIND_TABLE_END_SIZE = 4, /* the unwinder reads up to a length of zero */
};

/* What has been made for one symbol. In each field 0 means none yet. */
typedef struct SymbolPlan {
    uint32_t entry, stub; /* the offset within its table, plus 1 */
    uint32_t import;      /* the index, plus 1 */
    void *address;        /* what own_address gave */
} SymbolPlan;

typedef struct Placer {
    JitCode *code;
    Object *object;
    Trap *trap;
    const LinkModel *model;
    SymbolPlan *symbols;      /* by SymbolId */
    uint64_t size, alignment; /* of the whole */
    uint64_t stubs_size, entries_size;
    uint64_t stubs_start, writable_start, entries_start; /* from the base */
} Placer;

/* Null for a symbol that is undefined or common. */
static const Section *section_of(const Placer *placer, const Symbol *symbol) {
    if (!symbol->section || symbol->section == COMMON_SECTION) return NULL;
    return &placer->object->sections.items[symbol->section - 1];
}

static uint8_t *entry_of(const Placer *placer, SymbolId id) {
    assert(placer->symbols[id].entry);
    return placer->code->base + placer->entries_start + placer->symbols[id].entry - 1;
}

static uint8_t *stub_of(const Placer *placer, SymbolId id) {
    assert(placer->symbols[id].stub);
    return placer->code->base + placer->stubs_start + placer->symbols[id].stub - 1;
}

static bool is_loaded(const Section *section) { return section->spec.flags & SECTION_LOADED; }
static bool is_unwind_table(const Section *section) { return section->spec.type == SECTION_UNWIND_TABLE; }

/* Makes room at `*end`, moves that on, and returns where the room starts. */
static uint64_t reserve(Placer *placer, uint64_t *end, uint64_t size, uint64_t alignment) {
    uint64_t start = align_up(*end, alignment);
    placer->alignment = MAX(placer->alignment, alignment);
    *end = start + size;
    if (size > INT32_MAX || *end > INT32_MAX)
        fail(placer->trap, "a module of more than 2 GiB is not supported in the JIT");
    return start;
}

/* atexit is no symbol of the process. Each module has a stub for it, which names the module to __cxa_atexit. */
static bool is_atexit(const Symbol *symbol) { return !symbol->section && text_is(symbol->name, "atexit"); }

/* Whether the JIT defines it anew for each module that names it. */
static bool is_supplied(const Symbol *symbol) {
    return is_atexit(symbol) || (!symbol->section && text_is(symbol->name, "__dso_handle"));
}

/* Defines __start_NAME and __stop_NAME as a linker would, but for this module's part of the section alone. */
static void define_section_bounds(Object *object) {
    FOR_EACH(symbol, object->symbols) {
        if (symbol->section) continue;
        Text name = symbol->name;
        bool is_end = text_strip(&name, "__stop_");
        if (!is_end) {
            bool is_start = text_strip(&name, "__start_");
            if (!is_start) continue;
        }
        uint32_t section = map_get(&object->section_names, name);
        if (!section) continue;
        symbol->section = section;
        symbol->binding = BINDING_LOCAL;
        symbol->value = is_end ? object->sections.items[section - 1].size : 0;
    }
}

/* Whether its address is known only once the module is linked. A weak definition may give way to that of another
 * module. */
static bool is_imported(const Symbol *symbol) {
    return (!symbol->section && !is_supplied(symbol)) || symbol->type == SYMBOL_IFUNC ||
           (symbol->binding == BINDING_WEAK && symbol->visibility == VISIBILITY_DEFAULT);
}

static void plan_relocation(Placer *placer, const Relocation *relocation) {
    const Symbol *symbol = &placer->object->symbols.items[relocation->symbol];
    SymbolPlan *plan = &placer->symbols[relocation->symbol];
    Reach reach = placer->model->reach(relocation->type);
    bool needs_stub = (reach == REACH_CALL && is_imported(symbol)) || is_atexit(symbol);
    if (needs_stub && !plan->stub)
        plan->stub = (uint32_t)reserve(placer, &placer->stubs_size, placer->model->stub_size, TABLE_ALIGNMENT) + 1;
    if ((needs_stub || reach == REACH_ENTRY) && !plan->entry)
        plan->entry = (uint32_t)reserve(placer, &placer->entries_size, sizeof(void *), TABLE_ALIGNMENT) + 1;
}

/* Lays out the loaded sections that are writable and thread-local just as `flags` says. Their addresses are offsets. */
static void plan_sections_with(Placer *placer, uint64_t *end, uint64_t flags) {
    FOR_EACH(section, placer->object->sections) {
        if (!is_loaded(section) || (section->spec.flags & (SECTION_WRITABLE | SECTION_THREAD_LOCAL)) != flags) continue;
        uint64_t size = section->size + (is_unwind_table(section) ? UNWIND_TABLE_END_SIZE : 0);
        section->address = reserve(placer, end, size, section->alignment);
    }
}

static void plan_layout(Placer *placer, uint64_t page) {
    FOR_EACH(section, placer->object->sections)
        if (is_loaded(section))
            FOR_EACH(relocation, section->relocations) plan_relocation(placer, relocation);
    plan_sections_with(placer, &placer->size, 0);
    placer->stubs_start = reserve(placer, &placer->size, placer->stubs_size, TABLE_ALIGNMENT);
    placer->writable_start = placer->size = align_up(MAX(placer->size, 1), page);
    placer->entries_start = reserve(placer, &placer->size, placer->entries_size, TABLE_ALIGNMENT);
    plan_sections_with(placer, &placer->size, SECTION_WRITABLE);
    /* Until here the value of a common symbol is its alignment. */
    FOR_EACH(symbol, placer->object->symbols)
        if (symbol->section == COMMON_SECTION)
            symbol->value = reserve(placer, &placer->size, symbol->size, symbol->value);
}

/* The image of the thread-locals lies with the variables, where its own relocations can be applied. */
static void plan_thread_block(Placer *placer) {
    uint64_t size = 0;
    uint64_t alignment = 1;
    FOR_EACH(section, placer->object->sections)
        if (section->spec.flags & SECTION_THREAD_LOCAL) alignment = MAX(alignment, section->alignment);
    plan_sections_with(placer, &size, SECTION_WRITABLE | SECTION_THREAD_LOCAL);
    if (!size) return;
    uint64_t start = reserve(placer, &placer->size, size, alignment);
    FOR_EACH(section, placer->object->sections)
        if (section->spec.flags & SECTION_THREAD_LOCAL) section->address += start;
    ThreadBlock *block = NEW(&placer->code->arena, ThreadBlock);
    *block = (ThreadBlock){.start = start, .size = size, .alignment = MAX(alignment, sizeof(void *))};
    start_thread_block(placer->trap, block);
    placer->code->thread_block = block;
}

static void map_pages(Placer *placer, uint64_t page) {
    JitCode *code = placer->code;
    size_t size = align_up(placer->size + (placer->alignment > page ? placer->alignment : 0), page);
    code->pages = take_pages(code->jit, size);
    if (!code->pages) fail(placer->trap, "out of memory");
    code->size = size;
    code->base = code->pages + (align_up((uintptr_t)code->pages, placer->alignment) - (uintptr_t)code->pages);
    assert(code->base + placer->size <= code->pages + size);
    if (code->thread_block) code->thread_block->image = code->base + code->thread_block->start;
    FOR_EACH(section, placer->object->sections) {
        if (!is_loaded(section)) continue;
        uint8_t *start = code->base + section->address;
        if (section->spec.flags & SECTION_EXECUTABLE && section->pieces.count > 1)
            placer->object->module->target->encoder->fill_with_nops(start, section->size);
        FOR_EACH(piece, section->pieces)
            if ((*piece)->bytes) memcpy(start + (*piece)->offset, (*piece)->bytes, (*piece)->size);
        if (is_unwind_table(section)) code->unwind_table = start;
    }
}

static const char *keep_name(Placer *placer, Text name) {
    char *copy = arena_allocate(&placer->code->arena, name.size + 1);
    memcpy(copy, name.data, name.size);
    copy[name.size] = 0;
    return copy;
}

static ThreadVariable *new_thread_variable(Placer *placer, const Symbol *symbol) {
    ThreadVariable *variable = NEW(&placer->code->arena, ThreadVariable);
    if (!symbol->section) {
        variable->name = keep_name(placer, symbol->name);
        return variable;
    }
    const Section *section = section_of(placer, symbol);
    ThreadBlock *block = placer->code->thread_block;
    if (!section || !(section->spec.flags & SECTION_THREAD_LOCAL) || !block)
        fail(placer->trap, "the thread-local '%.*s' is in no section for those", TEXT_ARG(symbol->name));
    variable->block = block;
    variable->offset = section->address + symbol->value - block->start;
    return variable;
}

static void *find_own_address(Placer *placer, SymbolId id) {
    const Symbol *symbol = &placer->object->symbols.items[id];
    if (symbol->type == SYMBOL_THREAD_LOCAL) return new_thread_variable(placer, symbol);
    if (is_supplied(symbol)) {
        placer->code->has_exit_handlers = true;
        return is_atexit(symbol) && placer->symbols[id].stub ? stub_of(placer, id) : placer->code->base;
    }
    if (!symbol->section) return NULL;
    const Section *section = section_of(placer, symbol);
    return placer->code->base + (section ? section->address : 0) + symbol->value;
}

/* The address of this module's definition, or null where it has none. For a thread-local it is a ThreadVariable. */
static void *own_address(Placer *placer, SymbolId id) {
    if (!placer->symbols[id].address) placer->symbols[id].address = find_own_address(placer, id);
    return placer->symbols[id].address;
}

/* Returns the index of the symbol's import, which is made at its first use. */
static uint32_t import_of(Placer *placer, SymbolId id) {
    const Symbol *symbol = &placer->object->symbols.items[id];
    if (!placer->symbols[id].import) {
        Import import = {.name = keep_name(placer, symbol->name),
                         .is_weak = symbol->binding == BINDING_WEAK,
                         .is_thread_local = symbol->type == SYMBOL_THREAD_LOCAL,
                         .is_ifunc = symbol->type == SYMBOL_IFUNC};
        if (import.is_ifunc || import.is_thread_local) import.address = own_address(placer, id);
        PUSH(&placer->code->arena, placer->code->imports, import);
        placer->symbols[id].import = placer->code->imports.count;
    }
    return placer->symbols[id].import - 1;
}

static void patch(Placer *placer, uint8_t *place, unsigned type, const void *address, int64_t addend) {
    bool fits = placer->model->patch(place, type, (uintptr_t)address + (uint64_t)addend);
    if (!fits) fail(placer->trap, "relocation %u is not supported in the JIT, or is out of its range", type);
}

static void use_import(Placer *placer, uint8_t *place, SymbolId id, unsigned type, int64_t addend) {
    ImportUse use = {place, import_of(placer, id), type, addend};
    PUSH(&placer->code->arena, placer->code->uses, use);
}

static void write_entry_and_stub(Placer *placer, SymbolId id) {
    const Symbol *symbol = &placer->object->symbols.items[id];
    uint8_t *entry = entry_of(placer, id);
    unsigned word = placer->object->module->target->platform->relocations->data_relocation(sizeof(void *), false);
    if (placer->symbols[id].stub)
        placer->model->write_stub(stub_of(placer, id), entry, is_atexit(symbol) ? placer->code->base : NULL);
    if (is_atexit(symbol))
        store_little(entry, (uintptr_t)__cxa_atexit, sizeof(void *));
    else if (is_imported(symbol))
        use_import(placer, entry, id, word, 0);
    else
        patch(placer, entry, word, own_address(placer, id), 0);
}

static void apply_relocation(Placer *placer, const Section *section, const Relocation *relocation) {
    const Symbol *symbol = &placer->object->symbols.items[relocation->symbol];
    uint8_t *place = placer->code->base + section->address + relocation->offset;
    Reach reach = placer->model->reach(relocation->type);
    if (reach == REACH_ENTRY && is_atexit(symbol))
        fail(placer->trap, "the address of atexit cannot be taken in the JIT");
    if (reach == REACH_ENTRY)
        patch(placer, place, relocation->type, entry_of(placer, relocation->symbol), relocation->addend);
    else if (reach == REACH_CALL && is_imported(symbol))
        patch(placer, place, relocation->type, stub_of(placer, relocation->symbol), relocation->addend);
    else if (is_imported(symbol) && section->spec.flags & SECTION_WRITABLE)
        use_import(placer, place, relocation->symbol, relocation->type, relocation->addend);
    else if (symbol->type == SYMBOL_IFUNC || (!symbol->section && !is_supplied(symbol)))
        fail(placer->trap, "read-only data or assembly names '%.*s' directly, which the JIT may put at any distance",
             TEXT_ARG(symbol->name));
    else
        patch(placer, place, relocation->type, own_address(placer, relocation->symbol), relocation->addend);
}

static void list_exports(Placer *placer) {
    for (SymbolId id = 0; id < placer->object->symbols.count; id++) {
        const Symbol *symbol = &placer->object->symbols.items[id];
        if (!symbol->section || symbol->binding == BINDING_LOCAL || !symbol->name.size) continue;
        Export export = {.name = {keep_name(placer, symbol->name), symbol->name.size},
                         .address = own_address(placer, id),
                         .code = placer->code,
                         .is_weak = symbol->binding == BINDING_WEAK || symbol->section == COMMON_SECTION,
                         .is_thread_local = symbol->type == SYMBOL_THREAD_LOCAL};
        if (symbol->type == SYMBOL_IFUNC) export.ifunc = import_of(placer, id) + 1;
        PUSH(&placer->code->arena, placer->code->exports, export);
    }
}

void place_code(JitCode *code, Object *object) {
    Placer placer = {.code = code,
                     .object = object,
                     .trap = object->arena->trap,
                     .model = code->jit->model,
                     .symbols = NEW_ARRAY(object->arena, SymbolPlan, object->symbols.count),
                     .alignment = 1};
    uint64_t page = (uint64_t)getpagesize();
    define_section_bounds(object);
    plan_layout(&placer, page);
    plan_thread_block(&placer);
    map_pages(&placer, page);
    for (SymbolId id = 0; id < object->symbols.count; id++)
        if (placer.symbols[id].entry) write_entry_and_stub(&placer, id);
    FOR_EACH(section, object->sections)
        if (is_loaded(section))
            FOR_EACH(relocation, section->relocations) apply_relocation(&placer, section, relocation);
    list_exports(&placer);
    list_structors(code, object);
    __builtin___clear_cache((char *)code->base, (char *)code->base + placer.writable_start);
    int status = mprotect(code->base, placer.writable_start, PROT_READ | PROT_EXEC);
    if (status) fail(placer.trap, "cannot make memory executable: %s", strerror(errno));
}
