/* Records functions, variables and aliases. */
#include "api/draft.h"

static bool claim_name(LatheModule *module, Text name, LatheValue *address) {
    if (setjmp(*arm(module->context, module->name))) return keep_failure(module);
    Draft *draft = module->draft;
    PUSH(&module->arena, draft->named, address);
    uint32_t *known = map_slot(&module->arena, &draft->names, name);
    if (*known) fail(module->arena.trap, "'@%.*s' is defined twice", TEXT_ARG(name));
    *known = draft->named.count;
    return true;
}

LatheValue *lathe_find_global(LatheModule *module, const char *name) {
    if (!is_draft(module)) return NULL;
    uint32_t known = map_get(&module->draft->names, text_of(name));
    if (known) return module->draft->named.items[known - 1];
    refuse(module->context, "%s has no global named '%.*s'", module->name, TEXT_ARG(text_of(name)));
    return NULL;
}

LatheValue *new_global(LatheModule *module, GlobalKind kind, const char *name, LatheType *type) {
    if (!check_type(module, type)) return NULL;
    if ((type->shape == SHAPE_FUNCTION) != (kind == GLOBAL_FUNCTION) && kind != GLOBAL_ALIAS)
        return misuse(module, "a function, and nothing else, needs a function type");
    DraftGlobal *global = draft_zeroed(module, sizeof *global);
    Text own_name = draft_text(module, name);
    LatheValue *address = new_value(module, NULL, VALUE_GLOBAL, lathe_pointer_type(module), NULL, 0);
    if (!address) return NULL;
    if (own_name.size) {
        bool is_claimed = claim_name(module, own_name, address);
        if (!is_claimed) return NULL;
    }
    *global = (DraftGlobal){.module = module,
                            .properties = {.name = own_name,
                                           .kind = (uint8_t)kind,
                                           .linkage = own_name.size ? LINKAGE_EXTERNAL : LINKAGE_PRIVATE},
                            .address = address,
                            .type = type};
    address->global = global;
    address->id = module->draft->globals.count;
    APPEND(module->draft->globals, global);
    return address;
}

LatheValue *lathe_global(LatheModule *module, const char *name, LatheType *type) {
    return new_global(module, GLOBAL_VARIABLE, name, type);
}

LatheValue *lathe_function(LatheModule *module, const char *name, LatheType *type) {
    LatheValue *value = new_global(module, GLOBAL_FUNCTION, name, type);
    if (!value) return NULL;
    LatheValue **parameters = draft_zeroed(module, (type->count + 1) * sizeof(LatheValue *));
    if (!parameters) return NULL;
    value->global->parameters = parameters;
    for (uint64_t i = 0; i < type->count; i++)
        parameters[i] = new_value(module, value->global, VALUE_PARAMETER, type->fields[i], NULL, 0);
    if (type->c && is_sound(module)) open_c_function(value);
    return is_sound(module) ? value : NULL;
}

LatheValue *lathe_alias(LatheModule *module, const char *name, LatheValue *address) {
    if (!is_draft(module) || !check_value(module, NULL, address)) return NULL;
    LatheType *type = address->kind == VALUE_GLOBAL ? address->global->type : lathe_int_type(module, 8);
    LatheValue *alias = new_global(module, GLOBAL_ALIAS, name, type);
    if (alias) alias->global->value = address;
    return alias;
}

static DraftGlobal *global_of(LatheValue *value, GlobalKind kind) {
    LatheModule *module = module_of_value(value);
    if (!is_draft(module)) return NULL;
    if (value->kind == VALUE_GLOBAL && value->global->properties.kind == kind) return value->global;
    return misuse(module, "a value must be a %s", kind == GLOBAL_FUNCTION ? "function" : "global variable");
}

DraftGlobal *function_of(LatheValue *value) { return global_of(value, GLOBAL_FUNCTION); }

bool lathe_set_initializer(LatheValue *global, LatheValue *value) {
    DraftGlobal *variable = global_of(global, GLOBAL_VARIABLE);
    if (!variable || !check_value(variable->module, NULL, value)) return false;
    if (variable->helpers) return misuse(variable->module, "an imported variable cannot be given an initializer");
    variable->value = value;
    return true;
}

bool lathe_set_personality(LatheValue *function, LatheValue *personality) {
    DraftGlobal *owner = function_of(function);
    if (!owner || !check_value(owner->module, NULL, personality)) return false;
    owner->personality = personality;
    return true;
}

bool lathe_add_constructor(LatheValue *function, unsigned priority, bool is_destructor) {
    DraftGlobal *owner = function_of(function);
    if (!owner) return false;
    if (priority > UINT16_MAX || owner->type->count)
        return misuse(owner->module, "a constructor has no parameters, and a priority of at most 65535");
    DraftConstructor *constructor = draft_zeroed(owner->module, sizeof *constructor);
    if (!constructor) return false;
    *constructor = (DraftConstructor){.function = function, .priority = priority};
    Draft *draft = owner->module->draft;
    ConstructorList *list = is_destructor ? &draft->destructors : &draft->constructors;
    APPEND(*list, constructor);
    return true;
}
