/* The life of a JIT and of its modules: making, loading, removing and freeing them. */
#include "driver/targets.h"
#include "jit/internal.h"

#include <dlfcn.h>
#include <stdlib.h>

enum { FIRST_CODE_CHUNK = 2 << 10 }; /* bytes of a module's arena; most need few records */

static int process_argument_count;
static char **process_arguments;

/* The C library gives these to the constructors of each library that it loads, and so does the JIT. */
__attribute__((constructor)) static void note_process_arguments(int count, char **arguments) {
    process_argument_count = count;
    process_arguments = arguments;
}

bool host_has_jit(void) { return host_target() && host_target()->platform->relocations->linking; }

Jit *new_jit(Trap *trap, JitResolver *resolver, void *data) {
    assert(host_has_jit());
    Jit *jit = malloc(sizeof *jit);
    if (!jit) return NULL;
    *jit = (Jit){.trap = trap,
                 .model = host_target()->platform->relocations->linking,
                 .resolver = resolver,
                 .data = data,
                 .argument_count = process_argument_count,
                 .arguments = process_arguments};
    return jit;
}

JitCode *new_jit_code(Jit *jit) {
    JitCode *code = malloc(sizeof *code);
    if (!code) return NULL;
    *code = (JitCode){.jit = jit, .arena = {.trap = jit->trap, .first_size = FIRST_CODE_CHUNK}};
    own(&jit->codes, &code->owned);
    return code;
}

void load_jit_code(JitCode *code, const char *name, Object *object, bool writes_perf_map) {
    assert(!code->pages && object->module->is_in_memory);
    code->name = arena_copy(&code->arena, name, strlen(name) + 1);
    place_code(code, object);
    add_exports(code);
    announce_code(code, object, writes_perf_map);
}

/* The C library holds the module's destructors and atexit handlers under its __dso_handle. They run at most once. */
static void run_destructors(JitCode *code) {
    bool must_run = code->has_exit_handlers && code->state == CODE_LINKED;
    code->has_exit_handlers = false;
    if (!must_run) return;
    end_thread_destructors(code->base);
    __cxa_finalize(code->base);
    end_thread_destructors(code->base); /* of thread-locals that the destructors were the first to use */
}

void free_jit_code(JitCode *code) {
    disown(&code->owned);
    remove_exports(code);
    withdraw_code(code);
    if (code->thread_block) end_thread_block(code->thread_block);
    give_pages(code->pages, code->size);
    arena_free(&code->arena);
    free(code);
}

/* A destructor may call another module, so all of them run before any module goes. */
void free_jit(Jit *jit) {
    for (Owned *code = jit->codes; code; code = code->next) run_destructors((JitCode *)code);
    for (Owned *code = jit->codes; code;) {
        Owned *next = code->next;
        free_jit_code((JitCode *)code);
        code = next;
    }
    assert(!jit->export_count);
    for (size_t i = 0; i < RUNTIME_LIBRARIES; i++)
        if (jit->libraries[i]) dlclose(jit->libraries[i]);
    give_pages(jit->spare_pages, jit->spare_size);
    free(jit->buckets);
    free(jit);
}

/* Ends the code's use of other modules. Puts those that were only kept for it before the list `unused`, and returns
 * the new front. */
static JitCode *release_providers(JitCode *code, JitCode *unused) {
    FOR_EACH(import, code->imports) {
        JitCode *provider = import->provider;
        if (!provider) continue;
        assert(provider->users);
        provider->users--;
        if (provider->users || !provider->is_removed) continue;
        provider->next_unused = unused;
        unused = provider;
    }
    return unused;
}

/* Users are counted, so modules that need each other stay until the JIT goes. */
void remove_jit_code(JitCode *code) {
    remove_exports(code);
    code->is_removed = true;
    if (code->users) return;
    for (JitCode *unused = code; unused;) {
        run_destructors(unused);
        JitCode *next = release_providers(unused, unused->next_unused);
        free_jit_code(unused);
        unused = next;
    }
}
