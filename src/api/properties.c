/* Reads and records the properties and attributes of globals and instructions, which are given as words. */
#include "api/draft.h"

/* Here a function that sets or reads something returns whether the words were valid. */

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
    bool is_number = text_to_number(setting, 10, alignment);
    return is_number && is_power_of_two(*alignment) && *alignment <= (uint64_t)1 << 32;
}

static bool set_name(LatheModule *module, Text setting, Text *name) {
    *name = draft_text(module, setting.data);
    return name->size != 0;
}

static bool set_of_global(DraftGlobal *global, Text property, Text setting) {
    Global *own = &global->properties;
    if (global->helpers) return false;
    if (text_is(property, "linkage")) return choose(LINKAGE_NAMES, setting, &own->linkage);
    if (text_is(property, "visibility")) return choose(VISIBILITY_NAMES, setting, &own->visibility);
    if (text_is(property, "dll_storage")) return choose(STORAGE_NAMES, setting, &own->storage);
    if (text_is(property, "section")) return set_name(global->module, setting, &own->section);
    if (text_is(property, "comdat")) return set_name(global->module, setting, &global->comdat);
    if (text_is(property, "align")) return read_alignment(setting, &own->alignment);
    if (text_is(property, "dso_local")) return choose_truth(setting, &own->is_dso_local);
    if (own->kind == GLOBAL_VARIABLE && text_is(property, "constant")) return choose_truth(setting, &own->is_constant);
    if (own->kind == GLOBAL_VARIABLE && text_is(property, "thread_local"))
        return choose(TLS_NAMES, setting, &own->tls_model);
    if (own->kind != GLOBAL_FUNCTION || global->type->c || !text_is(property, "convention")) return false;
    unsigned convention = 0;
    bool is_known = find_convention(setting, &convention);
    if (is_known) own->convention = (uint16_t)convention;
    return is_known;
}

static bool is_call(const LatheValue *value) { return value->kind >= VALUE_CALL && value->kind <= VALUE_ASSEMBLY_GOTO; }

static unsigned possible_flags(const LatheValue *value) {
    if (value->kind == VALUE_ADDRESS) return FLAG_INBOUNDS;
    if (value->kind != VALUE_BINARY) return 0;
    switch (value->number) {
    case OP_ADD:
    case OP_SUB:
    case OP_MUL:
    case OP_SHL: return FLAG_NUW | FLAG_NSW;
    case OP_UDIV:
    case OP_SDIV:
    case OP_LSHR:
    case OP_ASHR: return FLAG_EXACT;
    case OP_OR: return FLAG_DISJOINT;
    default: return 0;
    }
}

static bool can_be_fast(const LatheValue *value) {
    switch (value->kind) {
    case VALUE_COMPARE: return is_float(value->operands[0]->type->type);
    case VALUE_CAST: return value->number == LATHE_FPTRUNC || value->number == LATHE_FPEXT;
    case VALUE_BINARY:
    case VALUE_NEGATE:
    case VALUE_SELECT:
    case VALUE_CALL: return is_float(value->type->type);
    default: return false;
    }
}

static bool set_flags(LatheValue *value, Text words) {
    unsigned flags = 0;
    unsigned fast_math = 0;
    while (words.size) {
        Text word = text_split(&words, ' ');
        int flag = word_index(FLAG_NAMES, word);
        int fast = word_index(FAST_MATH_NAMES, word);
        if (flag >= 0)
            flags |= 1U << flag;
        else if (fast >= 0)
            fast_math |= 1U << fast;
        else if (text_is(word, "fast"))
            fast_math = FAST_ALL;
        else if (word.size)
            return false;
    }
    if (flags & ~possible_flags(value) || (fast_math && !can_be_fast(value))) return false;
    value->flags = (uint8_t)flags;
    value->fast_math = (uint8_t)fast_math;
    return true;
}

/* What a call of a C function gave may be a load of its result. */
static LatheValue *call_behind(LatheValue *value) {
    return value->kind == VALUE_LOAD && value->call ? value->call : value;
}

static bool set_of_instruction(LatheValue *value, Text property, Text setting) {
    if (text_is(property, "flags")) return set_flags(value, setting);
    bool is_plain_access = value->kind == VALUE_LOAD || value->kind == VALUE_STORE;
    bool has_alignment = value->kind >= VALUE_ALLOCA && value->kind <= VALUE_STORE;
    if (has_alignment && text_is(property, "align")) return read_alignment(setting, &value->alignment);
    if (is_plain_access && text_is(property, "volatile")) return choose_truth(setting, &value->is_volatile);
    if (is_plain_access && text_is(property, "ordering")) return choose(ORDERING_NAMES, setting, &value->ordering);
    if (value->kind == VALUE_CALL && text_is(property, "tail") && !value->uses_slots) {
        value->is_tail = text_is(setting, "tail");
        value->is_musttail = text_is(setting, "musttail");
        return value->is_tail || value->is_musttail;
    }
    if (!is_call(value) || value->subject->c || !text_is(property, "convention")) return false;
    unsigned convention = 0;
    bool is_known = find_convention(setting, &convention);
    if (is_known) value->convention = convention;
    return is_known;
}

bool lathe_set(LatheValue *value, const char *property, const char *setting) {
    LatheModule *module = module_of_value(value);
    if (!is_draft(module)) return false;
    Text name = text_of(property);
    Text text = text_of(setting);
    bool is_set = false;
    if (value->kind == VALUE_GLOBAL)
        is_set = set_of_global(value->global, name, text);
    else
        is_set = set_of_instruction(call_behind(value), name, text);
    if (is_set) return true;
    return misuse(module, "'%.*s' of this value cannot be set to '%.*s'", TEXT_ARG(name), TEXT_ARG(text));
}

/* Takes `"key"`, `"key"="value"`, a keyword, or a keyword and an alignment. */
static bool read_attribute(Text text, DraftAttribute *attribute) {
    bool is_string = text_strip(&text, "\"");
    if (is_string) {
        attribute->key = text_split(&text, '"');
        bool has_value = text_strip(&text, "=\"");
        attribute->value = has_value ? text_split(&text, '"') : TEXT("");
        return attribute->key.size && !text.size;
    }
    attribute->kind = find_attribute(text_split(&text, ' '));
    if (attribute->kind == ATTRIBUTE_ALIGN || attribute->kind == ATTRIBUTE_ALIGNSTACK)
        return read_alignment(text, &attribute->number);
    attribute->number = NO_ARGUMENT;
    return attribute->kind && !text.size;
}

bool add_draft_attribute(LatheValue *value, int position, const char *attribute, LatheType *type) {
    LatheModule *module = module_of_value(value);
    if (!is_draft(module)) return false;
    int64_t parameters = is_call(value) ? (int64_t)value->count - 1 : (int64_t)value->global->type->count;
    if (position < LATHE_OF_FUNCTION || position >= parameters)
        return misuse(module, "an attribute is for parameter %d, which does not exist", position);
    DraftAttribute *added = draft_zeroed(module, sizeof *added);
    Text text = draft_text(module, attribute);
    if (!is_sound(module)) return false;
    *added = (DraftAttribute){.next = value->attributes, .position = position, .type = type};
    bool is_known = read_attribute(text, added);
    if (!is_known) return misuse(module, "unknown attribute '%.*s'", TEXT_ARG(text));
    value->attributes = added;
    return true;
}

bool lathe_add_attribute(LatheValue *value, int position, const char *attribute, LatheType *type) {
    LatheModule *module = module_of_value(value);
    if (!is_draft(module)) return false;
    value = call_behind(value);
    if (!is_call(value) && !function_of(value)) return false;
    if (type && !check_type(module, type)) return false;
    if (!is_call(value) && value->global->helpers && position != LATHE_OF_FUNCTION)
        return misuse(module, "the parameters and the result of an imported function cannot be given attributes");
    const LatheType *signature = is_call(value) ? value->subject : value->global->type;
    if (signature->c && !find_c_position(signature, &position))
        return misuse(module,
                      "in a C signature, only a named parameter or a result that is no struct can have attributes");
    return add_draft_attribute(value, position, attribute, type);
}
