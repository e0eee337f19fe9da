/* The public functions of the JIT. They check their arguments and compile, and leave the rest to jit/. */
#include "jit/jit.h"
#include "api/context.h"

#include <stdlib.h>

struct LatheJit {
    Owned owned;
    LatheContext *context;
    Jit *jit;
};

/* LatheCode is never defined: a pointer to one is a pointer to a JitCode. */
static LatheCode *handle_of(JitCode *code) { return (LatheCode *)code; }
static JitCode *code_of(LatheCode *handle) { return (JitCode *)handle; }

static void free_owned_jit(Owned *owned) { lathe_jit_free((LatheJit *)owned); }

LatheJit *lathe_jit_create(LatheContext *context, LatheResolver *resolver, void *data) {
    if (!context) return NULL;
    if (!host_has_jit()) {
        refuse(context, "the JIT runs on x86-64, AArch64 and RISC-V only");
        return NULL;
    }
    LatheJit *handle = malloc(sizeof *handle);
    Jit *jit = handle ? new_jit(&context->trap, &context->lock, resolver, data) : NULL;
    if (!jit) {
        free(handle);
        refuse(context, "out of memory");
        return NULL;
    }
    *handle = (LatheJit){.owned.free = free_owned_jit, .context = context, .jit = jit};
    own(&context->owned, &handle->owned);
    return handle;
}

void lathe_jit_free(LatheJit *jit) {
    if (!jit) return;
    free_jit(jit->jit);
    disown(&jit->owned);
    free(jit);
}

static bool try_to_load(JitCode *code, LatheModule *module) {
    LatheContext *context = module->context;
    if (setjmp(*arm(context, module->name))) return false;
    CompileOptions options = context->options;
    options.output = OUTPUT_IN_MEMORY;
    options.relocation = RELOCATION_PIC;
    options.stop_after = PASS_EMIT;
    if (!options.cpu) options.cpu = "native";
    run_compiler(module, &options);
    load_jit_code(code, module->name, context->result.object, &context->profiling);
    return true;
}

LatheCode *lathe_jit_add(LatheJit *jit, LatheModule *module) {
    if (!jit || !is_sound(module)) return NULL;
    if (module->context != jit->context) {
        refuse(jit->context, "the module belongs to another context");
        return NULL;
    }
    JitCode *code = new_jit_code(jit->jit);
    if (!code) {
        refuse(jit->context, "out of memory");
        return NULL;
    }
    jit->context->destination = jit->jit;
    jit->context->offer_bodies = offer_bodies;
    bool is_loaded = try_to_load(code, module);
    jit->context->destination = NULL;
    if (is_loaded) return handle_of(code);
    free_jit_code(code);
    return NULL;
}

static bool try_to_declare(LatheContext *context, JitCode *code, const char *name, LatheResolver *maker, void *data) {
    if (setjmp(*arm(context, NULL))) return false;
    if (!code) fail(&context->trap, "out of memory");
    if (!name || !*name) fail(&context->trap, "a replaceable function needs a name");
    load_jit_gate(code, text_of(name), maker, data);
    return true;
}

LatheCode *lathe_jit_declare(LatheJit *jit, const char *name, LatheResolver *maker, void *data) {
    if (!jit) return NULL;
    JitCode *code = new_jit_code(jit->jit);
    bool is_declared = try_to_declare(jit->context, code, name, maker, data);
    if (is_declared) return handle_of(code);
    if (code) free_jit_code(code);
    return NULL;
}

bool lathe_jit_link(LatheCode *code) {
    if (!code) return false;
    return link_jit_code(code_of(code));
}

bool lathe_jit_start(LatheJit *jit, int count, char **arguments) {
    if (!jit) return false;
    return link_jit_program(jit->jit, count, arguments);
}

void *lathe_jit_lookup(LatheJit *jit, const char *name) {
    if (!jit) return NULL;
    return look_up_in_jit(jit->jit, text_of(name));
}

void lathe_jit_remove(LatheCode *code) {
    if (code) remove_jit_code(code_of(code));
}
