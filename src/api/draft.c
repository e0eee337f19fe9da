/* What all of the builder's calls share: failing, allocating, and checking their arguments. */
#include "api/draft.h"

#include <stdarg.h>

void *keep_failure(LatheModule *module) {
    memcpy(module->failure, module->context->trap.message, MESSAGE_SIZE);
    return NULL;
}

void *misuse(LatheModule *module, const char *format, ...) {
    if (!is_sound(module)) return NULL;
    va_list arguments;
    va_start(arguments, format);
    arm(module->context, module->name);
    write_message(&module->context->trap, format, arguments);
    va_end(arguments);
    return keep_failure(module);
}

bool refuse_to_build(LatheModule *module) {
    return is_sound(module) && refuse(module->context, "nothing can be added to a module that was read");
}

/* Setting the trap costs more than most calls of the builder do, so it is set only where the arena must grow. */
static NEVER_INLINE void *allocate_slowly(LatheModule *module, size_t size) {
    if (setjmp(*arm(module->context, module->name))) return keep_failure(module);
    return arena_zeroed(&module->arena, size);
}

static bool has_room(const Arena *arena, size_t size) { return size < (size_t)(arena->end - arena->next); }

void *draft_zeroed(LatheModule *module, size_t size) {
    return has_room(&module->arena, size) ? arena_zeroed(&module->arena, size) : allocate_slowly(module, size);
}

const void *draft_copy(LatheModule *module, const void *data, size_t size) {
    if (size && !data) return misuse(module, "an array is null");
    void *copy = draft_zeroed(module, MIN(size, SIZE_MAX / 2) + sizeof(uint64_t));
    if (copy && size) memcpy(copy, data, size);
    return copy;
}

Text draft_text(LatheModule *module, const char *text) {
    size_t size = text_of(text).size;
    const char *copy = draft_copy(module, text, size);
    return (Text){copy, copy ? size : 0};
}

inline bool check_type(LatheModule *module, const LatheType *type) {
    if (!is_draft(module)) return false;
    if (!type) return misuse(module, "a type is null");
    if (type->module != module) return misuse(module, "a type belongs to another module");
    return true;
}

inline bool check_value(LatheModule *module, const DraftGlobal *function, const LatheValue *value) {
    if (UNLIKELY(module_of_value(value) != module))
        return misuse(module, value ? "a value belongs to another module" : "a value is null");
    if (value->kind <= VALUE_GLOBAL) return true;
    if (value->type->type == TYPE_VOID) return misuse(module, "an operand is an instruction that gives no value");
    if (value->function == function) return true;
    return misuse(module, function ? "a value belongs to another function" : "a value must be a constant");
}

LatheValue *new_value(LatheModule *module, DraftGlobal *function, ValueKind kind, LatheType *type,
                      LatheValue *const *operands, size_t count) {
    if (!check_type(module, type)) return NULL;
    if ((count && !operands) || count > INT32_MAX) return misuse(module, "an array of values is null, or too long");
    size_t size = sizeof(LatheValue) + count * sizeof(LatheValue *);
    LatheValue *value =
        has_room(&module->arena, size) ? arena_allocate(&module->arena, size) : allocate_slowly(module, size);
    if (!value) return NULL;
    *value = (LatheValue){.type = type, .function = function, .kind = (uint8_t)kind, .count = (uint32_t)count};
    for (size_t i = 0; i < count; i++) {
        if (!check_value(module, function, operands[i])) return NULL;
        value->operands[i] = operands[i];
    }

    assert((function != NULL) == (kind > VALUE_GLOBAL));
    if (function) value->id = function->value_count++;
    if (kind < VALUE_GLOBAL) {
        value->id = module->draft->constants.count;
        APPEND(module->draft->constants, value);
    }
    return value;
}
