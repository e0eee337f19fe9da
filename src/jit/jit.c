/* Adding, linking and removing code. Linking calls the user's resolver and the modules' constructors, which may call
 * the API again; so it allocates nothing, and does not use the trap. */
#include "jit/jit.h"
#include "driver/targets.h"
#include "machine/target.h"

#include <dlfcn.h>
#include <stdlib.h>
#include <sys/auxv.h>
#include <unistd.h>

enum { FIRST_CODE_CHUNK = 2 << 10 };

static int process_argument_count;
static char **process_arguments;

/* The C library gives these to the constructors of each library that it loads, and so does the JIT. */
__attribute__((constructor)) static void note_process_arguments(int count, char **arguments) {
    process_argument_count = count;
    process_arguments = arguments;
}

static void free_jit(Owned *owned) { lathe_jit_free((LatheJit *)owned); }

LatheJit *lathe_jit_create(LatheContext *context, LatheResolver *resolver, void *data) {
    bool has_target = host_target() && host_target()->platform->relocations->linking;
    LatheJit *jit = context && has_target ? malloc(sizeof *jit) : NULL;
    if (!jit) {
        if (context) refuse(context, has_target ? "out of memory" : "the JIT runs on x86-64 and AArch64 only");
        return NULL;
    }
    *jit = (LatheJit){.owned.free = free_jit,
                      .context = context,
                      .resolver = resolver,
                      .data = data,
                      .argument_count = process_argument_count,
                      .arguments = process_arguments};
    own(&context->owned, &jit->owned);
    return jit;
}

static void run_destructors(LatheCode *code) {
    bool must_run = code->has_exit_handlers && code->state == CODE_LINKED;
    code->has_exit_handlers = false;
    if (!must_run) return;
    end_thread_destructors(code->base);
    __cxa_finalize(code->base);
    end_thread_destructors(code->base); /* of thread-locals that the destructors were the first to use */
}

static void free_code(LatheCode *code) {
    disown(&code->owned);
    remove_exports(code);
    withdraw_code(code);
    if (code->thread_block) end_thread_block(code->thread_block);
    give_pages(code->pages, code->size);
    arena_free(&code->arena);
    free(code);
}

/* The list has the code that was linked last at its front. */
void lathe_jit_free(LatheJit *jit) {
    if (!jit) return;
    for (Owned *code = jit->codes; code; code = code->next) run_destructors((LatheCode *)code);
    for (Owned *code = jit->codes, *next; code; code = next) {
        next = code->next;
        free_code((LatheCode *)code);
    }
    for (size_t i = 0; i < RUNTIME_LIBRARIES; i++)
        if (jit->libraries[i]) dlclose(jit->libraries[i]);
    give_pages(jit->spare_pages, jit->spare_size);
    disown(&jit->owned);
    free(jit->buckets);
    free(jit);
}

static bool try_to_add(LatheCode *code, LatheModule *module) {
    LatheContext *context = module->context;
    if (setjmp(*arm(context, module->name))) return false;
    CompileOptions options = context->options;
    options.output = OUTPUT_IN_MEMORY;
    options.relocation = RELOCATION_PIC;
    options.stop_after = PASS_EMIT;
    if (!options.cpu) options.cpu = "native";
    run_compiler(module, &options);
    size_t size = strlen(module->name) + 1;
    code->name = arena_copy(&code->arena, module->name, size);
    place_code(code, context->result.object);
    add_exports(code);
    announce_code(code, context->result.object);
    return true;
}

LatheCode *lathe_jit_add(LatheJit *jit, LatheModule *module) {
    if (!jit || !is_sound(module)) return NULL;
    LatheCode *code = module->context == jit->context ? malloc(sizeof *code) : NULL;
    if (!code) {
        refuse(jit->context,
               module->context == jit->context ? "out of memory" : "the module belongs to another context");
        return NULL;
    }
    *code = (LatheCode){.jit = jit, .arena = {.trap = &jit->context->trap, .first_size = FIRST_CODE_CHUNK}};
    own(&jit->codes, &code->owned);
    if (try_to_add(code, module)) return code;
    free_code(code);
    return NULL;
}

/* An ifunc of a module is known only once that is linked. */
static void *address_of_export(const Export *export) {
    return export->ifunc ? export->code->imports.items[export->ifunc - 1].address : export->address;
}

static bool find_import(LatheCode *code, Import *import) {
    LatheJit *jit = code->jit;
    Text name = text_of(import->name);
    import->source = find_export(jit, name);
    void *outside = import->source ? NULL : find_outside(jit, import->name);
    if (!import->source) import->source = find_export(jit, name); /* the resolver may have added a module */
    if (import->source && import->source->is_thread_local != import->is_thread_local)
        return refuse(jit->context, "'%s' is thread-local in only one of %s and %s", import->name, code->name,
                      import->source->code->name);
    if (import->source && import->source->code != code) (import->provider = import->source->code)->users++;
    if (!import->source && !import->is_thread_local) import->address = outside;
    import->is_found = import->source || outside || import->is_weak;
    return import->is_found ||
           refuse(jit->context, "%s needs the symbol '%s', which is not defined", code->name, import->name);
}

/* Adds to the list of modules that are being linked, which may be empty, and returns its new last. */
static LatheCode *start_linking(LatheCode *last, LatheCode *code) {
    code->state = CODE_LINKING;
    code->next_linking = NULL;
    code->previous_linking = last;
    if (last) last->next_linking = code;
    return code;
}

/* Extends the list of modules that are being linked by those that they need, and returns its new last. */
static LatheCode *find_imports(LatheCode *first, LatheCode *last, bool *is_complete) {
    for (LatheCode *code = first; code && *is_complete; code = code->next_linking) {
        FOR_EACH(import, code->imports) {
            if (!import->is_found && !import->is_ifunc) *is_complete = *is_complete && find_import(code, import);
            LatheCode *provider = import->provider;
            if (provider && provider->state == CODE_PLACED) last = start_linking(last, provider);
        }
    }
    return last;
}

/* The words for ifuncs come last, since their resolvers may need the others. */
static bool fill_words(LatheCode *code, bool for_ifuncs) {
    FOR_EACH(use, code->uses) {
        const Import *import = &code->imports.items[use->import];
        if ((import->is_ifunc || (import->source && import->source->ifunc)) != for_ifuncs) continue;
        uintptr_t address = (uintptr_t)(import->source ? address_of_export(import->source) : import->address);
        if (!host_target()->platform->relocations->linking->patch(use->place, use->type,
                                                                  address + (uint64_t)use->addend))
            return refuse(code->jit->context, "%s cannot reach '%s' from its data", code->name, import->name);
    }
    return true;
}

static void resolve_ifuncs(LatheCode *code) {
    FOR_EACH(import, code->imports) {
        if (!import->is_ifunc || import->is_found) continue;
        import->address = ((void *(*)(unsigned long))import->address)(getauxval(AT_HWCAP));
        import->is_found = true;
    }
}

static void mark_linked(LatheCode *code) {
    code->state = CODE_LINKED;
    disown(&code->owned);
    own(&code->jit->codes, &code->owned);
    code->has_exit_handlers |= code->destructors.count;
}

typedef enum Phase { REGISTER_DESTRUCTORS, RUN_CONSTRUCTORS } Phase;

static void take_structor(LatheCode *code, Phase phase, void (*function)(void)) {
    if (phase == REGISTER_DESTRUCTORS)
        __cxa_atexit((void (*)(void *))function, NULL, code->base);
    else
        ((void (*)(int, char **, char **))function)(code->jit->argument_count, code->jit->arguments, environ);
}

/* Takes those of all the modules by priority, and within one priority from the last module to the first. */
static void take_structors(LatheCode *last, Phase phase) {
    for (uint64_t priority = 0, next; priority != UINT64_MAX; priority = next) {
        next = UINT64_MAX;
        for (LatheCode *code = last; code; code = code->previous_linking) {
            StructorVector *left = phase == RUN_CONSTRUCTORS ? &code->constructors : &code->destructors;
            for (; left->count && left->items->priority == priority; left->items++, left->count--)
                take_structor(code, phase, *left->items->function);
            if (left->count) next = MIN(next, left->items->priority);
        }
    }
}

static bool link_together(LatheCode *first, LatheCode *last) {
    bool is_complete = true;
    last = find_imports(first, last, &is_complete);
    for (LatheCode *each = last; each && is_complete; each = each->previous_linking)
        is_complete = fill_words(each, false);
    for (LatheCode *each = last; each && is_complete; each = each->previous_linking) resolve_ifuncs(each);
    for (LatheCode *each = last; each && is_complete; each = each->previous_linking)
        is_complete = fill_words(each, true);
    for (LatheCode *each = last; each; each = each->previous_linking) {
        if (is_complete)
            mark_linked(each);
        else
            each->state = CODE_PLACED;
    }
    if (!is_complete) return false;
    /* What the constructors give to atexit is registered later, so it runs before the destructors. */
    take_structors(last, REGISTER_DESTRUCTORS);
    take_structors(last, RUN_CONSTRUCTORS);
    return true;
}

bool lathe_jit_link(LatheCode *code) {
    if (!code || code->state != CODE_PLACED) return code;
    start_linking(NULL, code);
    return link_together(code, code);
}

/* Of the modules that are not linked, the JIT's list has the latest first, so the earliest is constructed first. */
bool lathe_jit_start(LatheJit *jit, int count, char **arguments) {
    if (!jit) return false;
    jit->argument_count = count;
    jit->arguments = arguments;
    LatheCode *first = NULL, *last = NULL;
    for (Owned *each = jit->codes; each; each = each->next) {
        LatheCode *code = (LatheCode *)each;
        if (code->state != CODE_PLACED || code->is_removed) continue;
        last = start_linking(last, code);
        if (!first) first = code;
    }
    return link_together(first, last);
}

void *lathe_jit_lookup(LatheJit *jit, const char *name) {
    const Export *export = jit ? find_export(jit, text_of(name)) : NULL;
    if (jit && !export) refuse(jit->context, "no module defines the symbol '%.*s'", TEXT_ARG(text_of(name)));
    if (!export || !lathe_jit_link(export->code)) return NULL;
    void *address = export->is_thread_local ? thread_address(export->address) : address_of_export(export);
    if (!address) refuse(jit->context, "out of memory");
    return address;
}

/* Modules that need each other stay until the JIT goes. */
void lathe_jit_remove(LatheCode *code) {
    if (!code) return;
    remove_exports(code);
    code->is_removed = true;
    code->next_linking = NULL;
    for (LatheCode *unused = code->users ? NULL : code, *next; unused; unused = next) {
        run_destructors(unused);
        next = unused->next_linking;
        FOR_EACH(import, unused->imports) {
            if (!import->provider || --import->provider->users || !import->provider->is_removed) continue;
            import->provider->next_linking = next;
            next = import->provider;
        }
        free_code(unused);
    }
}
