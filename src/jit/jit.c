/* The life of a JIT and of its modules: making, loading, removing and freeing them. */
#include "driver/targets.h"
#include "jit/internal.h"

#include <stdlib.h>

enum { FIRST_CODE_CHUNK = 128 }; /* bytes of a module's arena; most need few records */

bool host_has_jit(void) { return jit_target() && jit_target()->platform->relocations->linking; }

Jit *new_jit(Trap *trap, ReentrantLock *lock, JitResolver *resolver, void *data) {
    assert(host_has_jit());
    Jit *jit = malloc(sizeof *jit);
    if (!jit) return NULL;
    *jit = (Jit){.trap = trap,
                 .lock = lock,
                 .model = jit_target()->platform->relocations->linking,
                 .resolver = resolver,
                 .data = data};
    jit->arguments = process_arguments(&jit->argument_count);
    return jit;
}

JitCode *new_jit_code(Jit *jit) {
    JitCode *code = malloc(sizeof *code);
    if (!code) return NULL;
    *code = (JitCode){.jit = jit, .arena = {.trap = jit->trap, .first_size = FIRST_CODE_CHUNK}};
    own(&jit->codes, &code->owned);
    return code;
}

void load_jit_code(JitCode *code, const char *name, Object *object, const Profiling *profiling) {
    assert(!code->room.region && object->module->is_in_memory);
    RegionKind kind = object->module->dwarf_version ? DESCRIBED_CODE : PLAIN_CODE;
    if (profiling->writes_map || profiling->dump_folder) kind = PROFILED_CODE;
    code->name = arena_copy(&code->arena, name, strlen(name) + 1);
    Frames frames = plan_frames(object);
    place_code(code, object, &frames, kind);
    add_exports(code);
    announce_frames(code, object, &frames);
    announce_own_table(code, object);
    if (kind == PROFILED_CODE) tell_perf(code, object, profiling);
    if (kind == PLAIN_CODE)
        list_for_debugger(code, object, &frames);
    else
        describe_to_debugger(code, object);
}

/* The C library holds the module's destructors and atexit handlers under its __dso_handle. They run at most once. */
static void run_destructors(JitCode *code) {
    bool must_run = code->has_exit_handlers && code->state == CODE_LINKED;
    code->has_exit_handlers = false;
    if (!must_run) return;
    end_thread_destructors(handle_of_code(code));
    run_exit_handlers(handle_of_code(code));
    end_thread_destructors(handle_of_code(code)); /* of thread-locals that the destructors were the first to use */
}

void free_jit_code(JitCode *code) {
    disown(&code->owned);
    remove_exports(code);
    withdraw_from_debugger(code);
    if (code->unwind_table) deregister_unwind_table(&code->jit->runtime, code->unwind_table);
    if (code->thread_block) end_thread_block(code->thread_block);
    give_room(code->jit, &code->room);
    arena_free(&code->arena);
    free(code);
}

/* A destructor may call another module, so all of them run before any module goes. */
void free_jit(Jit *jit) {
    for (Owned *code = jit->codes; code; code = code->next) run_destructors((JitCode *)code);
    jit->is_ending = true;
    for (Owned *code = jit->codes; code;) {
        Owned *next = code->next;
        free_jit_code((JitCode *)code);
        code = next;
    }
    assert(!jit->export_count);
    close_regions(jit);
    close_runtime(&jit->runtime);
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
    aim_gates(code);
    code->is_removed = true;
    if (code->users) return;
    for (JitCode *unused = code; unused;) {
        run_destructors(unused);
        JitCode *next = release_providers(unused, unused->next_unused);
        free_jit_code(unused);
        unused = next;
    }
}
