/* Places an object: lays it out, applies its relocations, and puts it into a region.
 *
 *     sealed part     | code, constants | stubs | CIEs | entries | constants that hold addresses |
 *                                                      |<------------ late constants ----------->|
 *     writable part   | variables | common symbols | image of the thread-locals |
 *
 * An entry is a word that holds a symbol's address, as in a global offset table. A stub is a jump through such a word,
 * which lets a call reach a function at any distance. A region is under 2 GiB, so that the code reaches both parts.
 *
 * The first walk over the relocations finds which symbols need an entry or a stub, and the second patches. The sealed
 * part is patched in a copy. A word that needs the address of an import is only noted, and link.c fills it. */
#include "jit/internal.h"

enum { TABLE_ALIGNMENT = 8 }; /* of stubs, CIEs and entries */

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
    SymbolPlan *symbols; /* by SymbolId */
    RoomRequest request;
    uint64_t stubs_size, entries_size;
    uint64_t stubs_start, cies_start, entries_start; /* within the sealed part */
    uint8_t *sealed;                                 /* the copy of that */
} Placer;

/* In the order in which they are laid out. */
typedef enum Use { UNUSED, CONSTANTS, LATE_CONSTANTS, VARIABLES, THREAD_LOCALS } Use;

/* Only a debugger reads the object's own unwind table, and only in a file of the module's own. */
static Use use_of(const Placer *placer, const Section *section) {
    const SectionSpec *spec = &section->spec;
    if (!(spec->flags & SECTION_LOADED)) return UNUSED;
    if (spec->type == SECTION_UNWIND_TABLE) return placer->request.kind == PLAIN_CODE ? UNUSED : CONSTANTS;
    if (spec->flags & SECTION_THREAD_LOCAL) return THREAD_LOCALS;
    if (!(spec->flags & SECTION_WRITABLE)) return CONSTANTS;
    Text usual = object_format(placer->object->module)->usual_section(CONTENT_RELOCATED_CONSTANT).name;
    bool is_relocated = spec->name.size >= usual.size && !memcmp(spec->name.data, usual.data, usual.size);
    bool lists_functions = spec->type >= SECTION_EARLY_CONSTRUCTORS && spec->type <= SECTION_DESTRUCTORS;
    return is_relocated || lists_functions ? LATE_CONSTANTS : VARIABLES;
}

static Part part_for(Use use) { return use >= VARIABLES ? WRITABLE_PART : SEALED_PART; }

/* Where to write what belongs at that place. */
static uint8_t *bytes_for(const Placer *placer, uint8_t *place) {
    size_t offset = (size_t)(place - handle_of_code(placer->code));
    return offset < placer->request.sizes[SEALED_PART] ? placer->sealed + offset : place;
}

/* Null for a symbol that is undefined or common. */
static const Section *section_of(const Placer *placer, const Symbol *symbol) {
    if (!symbol->section || symbol->section == COMMON_SECTION) return NULL;
    return &placer->object->sections.items[symbol->section - 1];
}

static uint8_t *entry_of(const Placer *placer, SymbolId id) {
    assert(placer->symbols[id].entry);
    return handle_of_code(placer->code) + placer->entries_start + placer->symbols[id].entry - 1;
}

static uint8_t *stub_of(const Placer *placer, SymbolId id) {
    assert(placer->symbols[id].stub);
    return handle_of_code(placer->code) + placer->stubs_start + placer->symbols[id].stub - 1;
}

/* Makes room at `*end`, moves that on, and returns where the room starts. */
static uint64_t reserve(Placer *placer, uint64_t *end, uint64_t size, uint64_t alignment) {
    uint64_t start = align_up(*end, alignment);
    *end = start + size;
    if (size > INT32_MAX || *end > INT32_MAX)
        fail(placer->trap, "a module of more than 2 GiB is not supported in the JIT");
    return start;
}

static uint64_t reserve_in(Placer *placer, Part part, uint64_t size, uint64_t alignment) {
    placer->request.alignments[part] = MAX(placer->request.alignments[part], alignment);
    return reserve(placer, &placer->request.sizes[part], size, alignment);
}

/* Each module has its own stub for a function such as atexit, which adds the module's handle to the arguments. */
static const HandleTaker *taker_of(const Symbol *symbol) {
    return symbol->section ? NULL : find_handle_taker(symbol->name);
}

/* Whether the JIT defines it anew for each module that names it. */
static bool is_supplied(const Symbol *symbol) {
    return taker_of(symbol) || (!symbol->section && text_is(symbol->name, "__dso_handle"));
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

/* The stub of a handle's taker loads the handle, and jumps through a word that follows it. */
static uint64_t size_of_stub(const Placer *placer, const Symbol *symbol) {
    return taker_of(symbol) ? 2 * placer->model->stub_size + sizeof(void *) : placer->model->stub_size;
}

static void plan_relocation(Placer *placer, const Relocation *relocation) {
    const Symbol *symbol = &placer->object->symbols.items[relocation->symbol];
    SymbolPlan *plan = &placer->symbols[relocation->symbol];
    Reach reach = placer->model->reach(relocation->type);
    bool calls_import = (reach == REACH_CALL || reach == REACH_IMAGE) && is_imported(symbol);
    if (!plan->stub && (calls_import || taker_of(symbol)))
        plan->stub = (uint32_t)reserve(placer, &placer->stubs_size, size_of_stub(placer, symbol), TABLE_ALIGNMENT) + 1;
    if (!plan->entry && (calls_import || reach == REACH_ENTRY))
        plan->entry = (uint32_t)reserve(placer, &placer->entries_size, sizeof(void *), TABLE_ALIGNMENT) + 1;
}

/* Until the module has its room, a section's address is its offset within its part. */
static void lay_out_sections(Placer *placer, Use use) {
    FOR_EACH(section, placer->object->sections)
        if (use_of(placer, section) == use)
            section->address = reserve_in(placer, part_for(use), section->size, section->alignment);
}

static void plan_layout(Placer *placer, const Frames *frames) {
    FOR_EACH(section, placer->object->sections) {
        Use use = use_of(placer, section);
        if (section->spec.type == SECTION_UNWIND_TABLE && section->pieces.count > (frames->all.count ? 1U : 0U))
            fail(placer->trap, "an unwind table that the module writes itself is not supported in the JIT");
        if (use != UNUSED)
            FOR_EACH(relocation, section->relocations) plan_relocation(placer, relocation);
    }
    uint64_t *sealed_size = &placer->request.sizes[SEALED_PART];
    lay_out_sections(placer, CONSTANTS);
    *sealed_size = MAX(*sealed_size, 1); /* each module needs a handle of its own */
    placer->stubs_start = reserve_in(placer, SEALED_PART, placer->stubs_size, TABLE_ALIGNMENT);
    placer->cies_start = reserve_in(placer, SEALED_PART, frames->cies.count, TABLE_ALIGNMENT);
    placer->entries_start = reserve_in(placer, SEALED_PART, placer->entries_size, TABLE_ALIGNMENT);
    lay_out_sections(placer, LATE_CONSTANTS);
    placer->code->late_start = (uint32_t)placer->entries_start;
    placer->code->late_size = (uint32_t)(*sealed_size - placer->entries_start);
    lay_out_sections(placer, VARIABLES);
    /* Until here the value of a common symbol is its alignment. */
    FOR_EACH(symbol, placer->object->symbols)
        if (symbol->section == COMMON_SECTION)
            symbol->value = reserve_in(placer, WRITABLE_PART, symbol->size, symbol->value);
}

/* The image of the thread-locals lies with the variables, where its own relocations can be applied. */
static void plan_thread_block(Placer *placer) {
    uint64_t alignment = 0;
    FOR_EACH(section, placer->object->sections)
        if (section->spec.flags & SECTION_THREAD_LOCAL) alignment = MAX(alignment, section->alignment);
    if (!alignment) return;
    uint64_t start = reserve_in(placer, WRITABLE_PART, 0, alignment);
    lay_out_sections(placer, THREAD_LOCALS);
    uint64_t size = placer->request.sizes[WRITABLE_PART] - start;
    if (!size) return;
    ThreadBlock *block = NEW(&placer->code->arena, ThreadBlock);
    *block = (ThreadBlock){.start = start, .size = size, .alignment = MAX(alignment, sizeof(void *))};
    start_thread_block(placer->trap, block);
    placer->code->thread_block = block;
}

static void copy_sections(Placer *placer) {
    JitCode *code = placer->code;
    placer->sealed = arena_zeroed(placer->object->arena, code->room.sizes[SEALED_PART]);
    if (code->thread_block) code->thread_block->image = code->room.starts[WRITABLE_PART] + code->thread_block->start;
    FOR_EACH(section, placer->object->sections) {
        Use use = use_of(placer, section);
        if (use == UNUSED) continue;
        section->address += (uintptr_t)code->room.starts[part_for(use)];
        uint8_t *start = bytes_for(placer, place_of(code, section->address));
        if (section->spec.flags & SECTION_EXECUTABLE && section->pieces.count > 1)
            placer->object->module->target->encoder->fill_with_nops(start, section->size);
        FOR_EACH(piece, section->pieces)
            if ((*piece)->bytes) memcpy(start + (*piece)->offset, (*piece)->bytes, (*piece)->size);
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
    variable->offset = section->address + symbol->value - (uintptr_t)block->image;
    return variable;
}

static void *find_own_address(Placer *placer, SymbolId id) {
    const Symbol *symbol = &placer->object->symbols.items[id];
    if (symbol->type == SYMBOL_THREAD_LOCAL) return new_thread_variable(placer, symbol);
    if (is_supplied(symbol)) {
        placer->code->has_exit_handlers = true;
        return placer->symbols[id].stub ? stub_of(placer, id) : handle_of_code(placer->code);
    }
    if (!symbol->section) return NULL;
    const Section *section = section_of(placer, symbol);
    return (section ? place_of(placer->code, section->address) : placer->code->room.starts[WRITABLE_PART]) +
           symbol->value;
}

/* The address of this module's definition, or null where it has none. For a thread-local it is a ThreadVariable. */
static void *own_address(Placer *placer, SymbolId id) {
    if (!placer->symbols[id].address) placer->symbols[id].address = find_own_address(placer, id);
    return placer->symbols[id].address;
}

/* Returns its index, plus 1. */
static uint32_t add_import(Placer *placer, SymbolId id, bool is_ifunc) {
    const Symbol *symbol = &placer->object->symbols.items[id];
    Import import = {.name = keep_name(placer, symbol->name),
                     .is_weak = symbol->binding == BINDING_WEAK,
                     .is_thread_local = symbol->type == SYMBOL_THREAD_LOCAL,
                     .is_ifunc = is_ifunc};
    if (import.is_ifunc || import.is_thread_local) import.address = own_address(placer, id);
    PUSH(&placer->code->arena, placer->code->imports, import);
    return placer->code->imports.count;
}

/* Returns the index of the symbol's import, which is made at its first use. A weak ifunc may give way, so it is sought
 * by its name like any weak symbol, and its export has another import to call the resolver. */
static uint32_t import_of(Placer *placer, SymbolId id) {
    const Symbol *symbol = &placer->object->symbols.items[id];
    if (!placer->symbols[id].import)
        placer->symbols[id].import =
            add_import(placer, id, symbol->type == SYMBOL_IFUNC && symbol->binding != BINDING_WEAK);
    return placer->symbols[id].import - 1;
}

static void patch(Placer *placer, uint8_t *place, unsigned type, const void *address, int64_t addend) {
    bool fits =
        placer->model->patch(bytes_for(placer, place), (uintptr_t)place, type, (uintptr_t)address + (uint64_t)addend);
    if (!fits) fail(placer->trap, "relocation %u is not supported in the JIT, or is out of its range", type);
}

static void use_import(Placer *placer, uint8_t *place, SymbolId id, unsigned type, int64_t addend) {
    ImportUse use = {place, import_of(placer, id), type, addend};
    PUSH(&placer->code->arena, placer->code->uses, use);
}

static void write_stub(Placer *placer, SymbolId id) {
    const HandleTaker *taker = taker_of(&placer->object->symbols.items[id]);
    uint8_t *out = bytes_for(placer, stub_of(placer, id));
    uintptr_t at = (uintptr_t)stub_of(placer, id);
    if (!taker) {
        placer->model->write_stub(out, at, (uintptr_t)entry_of(placer, id));
        return;
    }
    unsigned word = 2 * placer->model->stub_size;
    unsigned size = placer->model->load_address(out, at, taker->position, (uintptr_t)handle_of_code(placer->code));
    placer->model->write_stub(out + size, at + size, at + word);
    store_little(out + word, (uintptr_t)taker->function, sizeof(void *));
}

static void write_entry(Placer *placer, SymbolId id) {
    uint8_t *entry = entry_of(placer, id);
    unsigned word = placer->object->module->target->platform->relocations->data_relocation(sizeof(void *), false);
    if (is_imported(&placer->object->symbols.items[id]))
        use_import(placer, entry, id, word, 0);
    else
        patch(placer, entry, word, own_address(placer, id), 0);
}

static void apply_relocation(Placer *placer, const Section *section, const Relocation *relocation) {
    const Symbol *symbol = &placer->object->symbols.items[relocation->symbol];
    uint8_t *place = place_of(placer->code, section->address) + relocation->offset;
    Reach reach = placer->model->reach(relocation->type);
    if (reach == REACH_ENTRY)
        patch(placer, place, relocation->type, entry_of(placer, relocation->symbol), relocation->addend);
    else if (reach == REACH_IMAGE)
        patch(placer, place, relocation->type,
              is_imported(symbol) ? stub_of(placer, relocation->symbol) : own_address(placer, relocation->symbol),
              relocation->addend - (int64_t)(uintptr_t)handle_of_code(placer->code));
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
                         .is_thread_local = symbol->type == SYMBOL_THREAD_LOCAL,
                         .is_function = symbol->type == SYMBOL_FUNCTION || symbol->type == SYMBOL_IFUNC};
        if (symbol->type == SYMBOL_IFUNC)
            export.ifunc = export.is_weak ? add_import(placer, id, true) : import_of(placer, id) + 1;
        PUSH(&placer->code->arena, placer->code->exports, export);
    }
}

void place_code(JitCode *code, Object *object, Frames *frames, RegionKind kind) {
    Placer placer = {.code = code,
                     .object = object,
                     .trap = object->arena->trap,
                     .model = code->jit->model,
                     .symbols = NEW_ARRAY(object->arena, SymbolPlan, object->symbols.count),
                     .request = {.kind = kind, .alignments = {1, 1}, .frames = frames->all.count}};
    define_section_bounds(object);
    plan_layout(&placer, frames);
    plan_thread_block(&placer);
    code->room = take_room(code->jit, &placer.request);
    copy_sections(&placer);
    locate_frames(frames, object, handle_of_code(code) + placer.cies_start);
    if (frames->cies.count) memcpy(placer.sealed + placer.cies_start, frames->cies.items, frames->cies.count);
    for (SymbolId id = 0; id < object->symbols.count; id++) {
        if (placer.symbols[id].entry) write_entry(&placer, id);
        if (placer.symbols[id].stub) write_stub(&placer, id);
    }
    FOR_EACH(section, object->sections)
        if (use_of(&placer, section) != UNUSED)
            FOR_EACH(relocation, section->relocations) apply_relocation(&placer, section, relocation);
    list_exports(&placer);
    list_structors(code, object);
    seal_room(code, placer.sealed);
}
