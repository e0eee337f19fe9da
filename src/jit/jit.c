/* Adding, linking and removing code. Linking calls the user's resolver and the modules' constructors, which may call
 * the API again; so it allocates nothing, and does not use the trap. */
#include "jit/jit.h"
#include "target/target.h"

#include <dlfcn.h>
#include <stdlib.h>
#include <sys/auxv.h>

enum { FIRST_CODE_CHUNK = 2 << 10 };

static void free_jit(Owned *owned) { lathe_jit_free((LatheJit *)owned); }

LatheJit *lathe_jit_create(LatheContext *context, LatheResolver *resolver, void *data) {
    bool has_target = host_target() && host_target()->linking;
    LatheJit *jit = context && has_target ? malloc(sizeof *jit) : NULL;
    if (!jit) {
        if (context) refuse(context, has_target ? "out of memory" : "the JIT runs on x86-64 and AArch64 only");
        return NULL;
    }
    *jit = (LatheJit){.owned.free = free_jit, .context = context, .resolver = resolver, .data = data};
    own(&context->owned, &jit->owned);
    return jit;
}

static void run_destructors(LatheCode *code) {
    bool must_run = code->has_exit_handlers && code->state == CODE_LINKED;
    code->has_exit_handlers = false;
    if (must_run) __cxa_finalize(code->base);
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

/* Returns the last of the modules that need linking, each of which names the one that was reached before it. */
static LatheCode *find_imports(LatheCode *first, bool *is_complete) {
    LatheCode *last = first;
    first->state = CODE_LINKING;
    first->next_linking = first->previous_linking = NULL;
    for (LatheCode *code = first; code && *is_complete; code = code->next_linking) {
        FOR_EACH(import, code->imports) {
            if (!import->is_found && !import->is_ifunc) *is_complete = *is_complete && find_import(code, import);
            LatheCode *provider = import->provider;
            if (!provider || provider->state != CODE_PLACED) continue;
            provider->state = CODE_LINKING;
            provider->next_linking = NULL;
            provider->previous_linking = last;
            last = last->next_linking = provider;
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
        if (!host_target()->linking->patch(use->place, use->type, address + (uint64_t)use->addend))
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
    FOR_EACH(destructor, code->destructors)
        __cxa_atexit((void (*)(void *))(void (*)(void)) * destructor->function, NULL, code->base);
}

/* Runs those of one priority in all the modules, and returns the next priority that any has. */
static uint64_t run_constructors(LatheCode *last, uint64_t priority) {
    uint64_t next = UINT64_MAX;
    for (LatheCode *code = last; code; code = code->previous_linking) {
        for (; code->constructors.count; code->constructors.items++, code->constructors.count--) {
            if (code->constructors.items->priority != priority) break;
            (*code->constructors.items->function)();
        }
        if (code->constructors.count) next = MIN(next, code->constructors.items->priority);
    }
    return next;
}

bool lathe_jit_link(LatheCode *code) {
    if (!code || code->state != CODE_PLACED) return code;
    bool is_complete = true;
    LatheCode *last = find_imports(code, &is_complete);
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
    for (uint64_t priority = 0; is_complete && priority != UINT64_MAX;) priority = run_constructors(last, priority);
    return is_complete;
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
