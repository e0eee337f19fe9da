/* Making and freeing modules. */
#include "api/draft.h"

#include <stdlib.h>

enum { FIRST_MODULE_CHUNK = 16 << 10 };

static void free_module(Owned *owned) { lathe_module_free((LatheModule *)owned); }

static void release_module(LatheModule *module) {
    module->holders--;
    if (module->holders) return;
    if (module->draft)
        FOR_EACH(source, module->draft->sources) release_module(*source);
    close_file(&module->input);
    arena_free(&module->arena);
    free(module);
}

void lathe_module_free(LatheModule *module) {
    if (!module) return;
    disown(&module->owned);
    release_module(module);
}

typedef enum Beginning { FROM_NOTHING, FROM_MEMORY, FROM_FILE } Beginning;

static void fill_module(LatheModule *module, Beginning origin, const char *name, Text data) {
    Arena *arena = &module->arena;
    module->name = arena_format(arena, "%s", origin == FROM_FILE && !strcmp(name, "-") ? "<stdin>" : name).data;
    arena->trap->file = module->name;
    if (origin == FROM_NOTHING) {
        module->draft = NEW(arena, Draft);
    } else if (origin == FROM_FILE) {
        module->input = read_file(arena, name);
    } else {
        if (data.size > SIZE_MAX / 2 || (data.size && !data.data))
            fail(arena->trap, "the input is null, or its size is impossible");
        char *copy = arena_allocate(arena, data.size + INPUT_PADDING);
        if (data.size) memcpy(copy, data.data, data.size);
        memset(copy + data.size, 0, INPUT_PADDING);
        module->input.contents = (Text){copy, data.size};
    }
}

static bool try_to_fill(LatheModule *module, Beginning origin, const char *name, Text data) {
    if (setjmp(*arm(module->context, NULL))) return false;
    fill_module(module, origin, name, data);
    return true;
}

static LatheModule *new_module(LatheContext *context, Beginning origin, const char *name, Text data) {
    if (!context) return NULL;
    LatheModule *module = malloc(sizeof *module);
    if (!module) {
        refuse(context, "out of memory");
        return NULL;
    }
    *module = (LatheModule){.owned.free = free_module,
                            .context = context,
                            .holders = 1,
                            .arena = {.trap = &context->trap, .first_size = FIRST_MODULE_CHUNK}};
    own(&context->owned, &module->owned);
    bool is_filled = try_to_fill(module, origin, name ? name : "", data);
    if (is_filled) return module;
    lathe_module_free(module);
    return NULL;
}

LatheModule *lathe_module_create(LatheContext *context, const char *name) {
    return new_module(context, FROM_NOTHING, name, (Text){0});
}
LatheModule *lathe_module_open(LatheContext *context, const char *path) {
    return new_module(context, FROM_FILE, path, (Text){0});
}

LatheModule *lathe_module_load(LatheContext *context, const char *name, const void *data, size_t size) {
    return new_module(context, FROM_MEMORY, name, (Text){data, size});
}

LatheModule *lathe_module_parse(LatheContext *context, const char *name, const void *data, size_t size) {
    LatheModule *module = lathe_module_load(context, name, data, size);
    bool is_valid = lathe_verify(module);
    if (is_valid) return module;
    lathe_module_free(module);
    return NULL;
}

bool is_sound(const LatheModule *module) {
    if (!module) return false;
    if (!*module->failure) return true;
    memcpy(module->context->trap.message, module->failure, MESSAGE_SIZE);
    return false;
}
