/* Globals, and the properties and attributes of any value. */
#include "api/draft.h"

static bool claim_name(LatheModule *module, Text name) {
    if (setjmp(*arm(module->context, module->name))) return keep_failure(module);
    if ((*map_slot(&module->arena, &module->draft->names, name))++)
        fail(module->arena.trap, "'@%.*s' is defined twice", TEXT_ARG(name));
    return true;
}

static LatheValue *new_global(LatheModule *module, GlobalKind kind, const char *name, LatheType *type) {
    if (!check_type(module, type)) return NULL;
    if ((type->shape == SHAPE_FUNCTION) != (kind == GLOBAL_FUNCTION) && kind != GLOBAL_ALIAS)
        return misuse(module, "a function, and nothing else, needs a function type");
    DraftGlobal *global = draft_zeroed(module, sizeof *global);
    Text own_name = draft_text(module, name);
    LatheValue *address = new_value(module, NULL, VALUE_GLOBAL, lathe_pointer_type(module), NULL, 0);
    if (!address || (own_name.size && !claim_name(module, own_name))) return NULL;
    *global = (DraftGlobal){module,
                            .properties = {.name = own_name,
                                           .kind = (uint8_t)kind,
                                           .linkage = own_name.size ? LINKAGE_EXTERNAL : LINKAGE_PRIVATE},
                            .address = address, .type = type};
    address->function = global;
    address->id = APPEND(module->draft->globals, global);
    return address;
}

LatheValue *lathe_global(LatheModule *module, const char *name, LatheType *type) {
    return new_global(module, GLOBAL_VARIABLE, name, type);
}

LatheValue *lathe_function(LatheModule *module, const char *name, LatheType *type) {
    LatheValue *value = new_global(module, GLOBAL_FUNCTION, name, type);
    LatheValue **parameters = value ? draft_zeroed(module, (type->count + 1) * sizeof(LatheValue *)) : NULL;
    if (!parameters) return NULL;
    value->function->parameters = parameters;
    for (uint64_t i = 0; i < type->count; i++)
        parameters[i] = new_value(module, value->function, VALUE_PARAMETER, type->fields[i], NULL, 0);
    return is_sound(module) ? value : NULL;
}

LatheValue *lathe_alias(LatheModule *module, const char *name, LatheValue *address) {
    if (!is_draft(module) || !check_value(module, NULL, address)) return NULL;
    LatheValue *alias = new_global(module, GLOBAL_ALIAS, name,
                                   address->kind == VALUE_GLOBAL ? address->function->type : lathe_int_type(module, 8));
    if (alias) alias->function->value = address;
    return alias;
}

static DraftGlobal *global_of(LatheValue *value, GlobalKind kind) {
    LatheModule *module = module_of_value(value);
    if (!is_draft(module)) return NULL;
    if (value->kind == VALUE_GLOBAL && value->function->properties.kind == kind) return value->function;
    return misuse(module, "a value must be a %s", kind == GLOBAL_FUNCTION ? "function" : "global variable");
}

DraftGlobal *function_of(LatheValue *value) { return global_of(value, GLOBAL_FUNCTION); }

bool lathe_set_initializer(LatheValue *global, LatheValue *value) {
    DraftGlobal *variable = global_of(global, GLOBAL_VARIABLE);
    return variable && check_value(variable->module, NULL, value) && (variable->value = value);
}

bool lathe_set_personality(LatheValue *function, LatheValue *personality) {
    DraftGlobal *owner = function_of(function);
    return owner && check_value(owner->module, NULL, personality) && (owner->personality = personality);
}

bool lathe_add_constructor(LatheValue *function, unsigned priority, bool is_destructor) {
    DraftGlobal *owner = function_of(function);
    if (!owner) return false;
    if (priority > UINT16_MAX || owner->type->count)
        return misuse(owner->module, "a constructor has no parameters, and a priority of at most 65535");
    DraftConstructor *constructor = draft_zeroed(owner->module, sizeof *constructor);
    if (!constructor) return false;
    *constructor = (DraftConstructor){.function = function, .priority = priority};
    APPEND(owner->module->draft->constructors[is_destructor], constructor);
    return true;
}

static bool choose(const char *words, Text setting, uint8_t *choice) {
    int index = word_index(words, setting);
    if (index >= 0) *choice = (uint8_t)index;
    return index >= 0;
}

static bool choose_truth(Text setting, bool *truth) {
    *truth = text_is(setting, "true");
    return *truth || text_is(setting, "false");
}

static bool read_alignment(Text setting, uint64_t *alignment) {
    return text_to_number(setting, 10, alignment) && is_power_of_two(*alignment) && *alignment <= (uint64_t)1 << 32;
}

static bool set_of_global(DraftGlobal *global, Text property, Text setting) {
    Global *own = &global->properties;
    unsigned convention = 0;
    if (text_is(property, "linkage")) return choose(LINKAGE_NAMES, setting, &own->linkage);
    if (text_is(property, "visibility")) return choose(VISIBILITY_NAMES, setting, &own->visibility);
    if (text_is(property, "section")) return (own->section = draft_text(global->module, setting.data)).size;
    if (text_is(property, "comdat")) return (global->comdat = draft_text(global->module, setting.data)).size;
    if (text_is(property, "align")) return read_alignment(setting, &own->alignment);
    if (text_is(property, "dso_local")) return choose_truth(setting, &own->is_dso_local);
    if (own->kind == GLOBAL_VARIABLE && text_is(property, "constant")) return choose_truth(setting, &own->is_constant);
    if (own->kind == GLOBAL_VARIABLE && text_is(property, "thread_local"))
        return choose(TLS_NAMES, setting, &own->tls_model);
    if (own->kind != GLOBAL_FUNCTION || !text_is(property, "convention") || !find_convention(setting, &convention))
        return false;
    own->convention = (uint16_t)convention;
    return true;
}

static bool is_call(const LatheValue *value) { return value->kind >= VALUE_CALL && value->kind <= VALUE_ASSEMBLY_GOTO; }

static bool set_of_instruction(LatheValue *value, Text property, Text setting) {
    bool is_plain_access = value->kind == VALUE_LOAD || value->kind == VALUE_STORE;
    unsigned convention = 0;
    if (value->kind >= VALUE_ALLOCA && value->kind <= VALUE_STORE && text_is(property, "align"))
        return read_alignment(setting, &value->alignment);
    if (is_plain_access && text_is(property, "volatile")) return choose_truth(setting, &value->is_volatile);
    if (is_plain_access && text_is(property, "ordering")) return choose(ORDERING_NAMES, setting, &value->ordering);
    if (value->kind == VALUE_CALL && text_is(property, "tail")) {
        value->is_tail = text_is(setting, "tail");
        value->is_musttail = text_is(setting, "musttail");
        return value->is_tail || value->is_musttail;
    }
    if (!is_call(value) || !text_is(property, "convention") || !find_convention(setting, &convention)) return false;
    value->number = convention;
    return true;
}

bool lathe_set(LatheValue *value, const char *property, const char *setting) {
    LatheModule *module = module_of_value(value);
    if (!is_draft(module)) return false;
    Text name = text_of(property), text = text_of(setting);
    return (value->kind == VALUE_GLOBAL ? set_of_global(value->function, name, text)
                                        : set_of_instruction(value, name, text)) ||
           misuse(module, "'%.*s' of this value cannot be set to '%.*s'", TEXT_ARG(name), TEXT_ARG(text));
}

static bool read_attribute(Text text, DraftAttribute *attribute) {
    if (text_strip(&text, "\"")) {
        attribute->key = text_split(&text, '"');
        attribute->value = text_strip(&text, "=\"") ? text_split(&text, '"') : TEXT("");
        return attribute->key.size && !text.size;
    }
    attribute->kind = find_attribute(text_split(&text, ' '));
    bool takes_number = attribute->kind == ATTRIBUTE_ALIGN || attribute->kind == ATTRIBUTE_ALIGNSTACK;
    return attribute->kind && (takes_number ? read_alignment(text, &attribute->number) : !text.size);
}

bool lathe_add_attribute(LatheValue *value, int position, const char *attribute, LatheType *type) {
    LatheModule *module = module_of_value(value);
    if (!is_draft(module) || (!is_call(value) && !function_of(value)) || (type && !check_type(module, type)))
        return false;
    int64_t parameters = is_call(value) ? (int64_t)value->count - 1 : (int64_t)value->function->type->count;
    if (position < LATHE_OF_FUNCTION || position >= parameters)
        return misuse(module, "an attribute is for parameter %d, which does not exist", position);
    DraftAttribute *added = draft_zeroed(module, sizeof *added);
    Text text = draft_text(module, attribute);
    if (!is_sound(module)) return false;
    *added = (DraftAttribute){value->attributes, position, .type = type};
    if (!read_attribute(text, added)) return misuse(module, "unknown attribute '%.*s'", TEXT_ARG(text));
    value->attributes = added;
    return true;
}
