/* Records types. The scalars that a front end asks for again and again are made once for each module. */
#include "api/draft.h"

/* The places among a module's common types. Those of integers follow, by the logarithm of their width. */
enum { COMMON_VOID, COMMON_POINTER, COMMON_FLOATS, COMMON_INTS = COMMON_FLOATS + LATHE_FP128 + 1 };

static LatheType *new_type(LatheModule *module, LatheType model) {
    LatheType *type = draft_zeroed(module, sizeof *type);
    if (!type) return NULL;
    *type = model;
    type->module = module;
    type->id = module->draft->types.count;
    APPEND(module->draft->types, type);
    return type;
}

/* A place beyond the table means a type that is made anew each time. */
static LatheType *common_type(LatheModule *module, unsigned place, Type simple) {
    if (!is_draft(module)) return NULL;
    if (place >= COMMON_TYPES) return new_type(module, (LatheType){.type = simple});
    LatheType **known = &module->draft->common_types[place];
    if (!*known) *known = new_type(module, (LatheType){.type = simple});
    return *known;
}

LatheType *lathe_void_type(LatheModule *module) { return common_type(module, COMMON_VOID, TYPE_VOID); }
LatheType *lathe_pointer_type(LatheModule *module) {
    return common_type(module, COMMON_POINTER, SCALAR_TYPE(KIND_POINTER, 0));
}

LatheType *lathe_int_type(LatheModule *module, unsigned bits) {
    if (!bits || bits > MAX_INT_BITS)
        return misuse(module, "an integer has from 1 to %d bits, not %u", MAX_INT_BITS, bits);
    return common_type(module, is_power_of_two(bits) ? COMMON_INTS + floor_log2(bits) : COMMON_TYPES, int_type(bits));
}

static const Type float_types[] = {TYPE_F16, TYPE_BF16, TYPE_F32, TYPE_F64, TYPE_F80, TYPE_F128};

LatheType *lathe_float_type(LatheModule *module, LatheFloat format) {
    if ((unsigned)format >= COUNT_OF(float_types)) return misuse(module, "%d is no LatheFloat", format);
    return common_type(module, COMMON_FLOATS + format, float_types[format]);
}

LatheType *lathe_vector_type(LatheType *element, unsigned lanes) {
    LatheModule *module = module_of_type(element);
    if (!is_draft(module)) return NULL;
    bool is_lane = is_simple(element->type) && !is_vector(element->type) && type_bits(element->type) <= MAX_LANE_BITS;
    if (!is_lane || !lanes || lanes > MAX_LANES)
        return misuse(module, "a vector has 1 to %d lanes, of pointers or of numbers of at most %d bits", MAX_LANES,
                      MAX_LANE_BITS);
    return new_type(module, (LatheType){.type = vector_of(element->type, lanes), .element = element, .count = lanes});
}

LatheType *lathe_array_type(LatheType *element, uint64_t count) {
    LatheModule *module = module_of_type(element);
    if (!is_draft(module)) return NULL;
    LatheType model = {.type = TYPE_AGGREGATE, .shape = SHAPE_ARRAY, .element = element, .count = count};
    return new_type(module, model);
}

static LatheType *with_fields(LatheModule *module, LatheType model, LatheType *const *fields, size_t count) {
    if (!is_draft(module)) return NULL;
    if (count > INT32_MAX) return misuse(module, "a type has too many members");
    model.fields = (LatheType **)draft_copy(module, fields, count * sizeof(LatheType *));
    if (!model.fields) return NULL;
    model.count = count;
    for (size_t i = 0; i < count; i++)
        if (!check_type(module, fields[i])) return NULL;
    return new_type(module, model);
}

LatheType *lathe_struct_type(LatheModule *module, LatheType *const *fields, size_t count, bool is_packed) {
    LatheType model = {.type = TYPE_AGGREGATE, .shape = SHAPE_STRUCT, .is_packed = is_packed};
    return with_fields(module, model, fields, count);
}

LatheType *lathe_function_type(LatheType *result, LatheType *const *parameters, size_t count, bool is_variadic) {
    LatheType model = {.type = TYPE_FUNCTION, .shape = SHAPE_FUNCTION, .element = result, .is_variadic = is_variadic};
    return with_fields(module_of_type(result), model, parameters, count);
}

/* A copy, to be told apart for C or for debuggers. */
static LatheType *variant_of(const LatheType *type) {
    if (!is_draft(module_of_type(type))) return NULL;
    LatheType model = *type;
    model.next = NULL;
    return new_type(type->module, model);
}

LatheType *lathe_c_int_type(LatheModule *module, unsigned bits, bool is_signed) {
    LatheType *type = variant_of(lathe_int_type(module, bits));
    if (type) type->sign = is_signed ? SIGN_SIGNED : SIGN_UNSIGNED;
    return type;
}

LatheType *lathe_pointer_to(LatheType *type) {
    LatheType *pointer = variant_of(lathe_pointer_type(module_of_type(type)));
    if (pointer) pointer->pointee = type;
    return pointer;
}

LatheType *lathe_named_type(LatheType *type, const char *name, const char *const *fields, size_t count) {
    LatheType *named = variant_of(type);
    if (!named) return NULL;
    LatheModule *module = type->module;
    if (count && (!fields || type->shape != SHAPE_STRUCT || count != type->count))
        return misuse(module, "names of fields need a struct, and one name for each of its fields");
    named->name = draft_text(module, name).data;
    const char **names = count ? draft_zeroed(module, count * sizeof *names) : NULL;
    for (size_t i = 0; names && i < count; i++) names[i] = draft_text(module, fields[i]).data;
    if (names) named->field_names = names;
    return is_sound(module) ? named : NULL;
}

LatheType *draft_type_of(LatheModule *module, Type type) {
    if (is_vector(type)) return lathe_vector_type(draft_type_of(module, element_of(type)), type_lanes(type));
    if (is_int(type)) return lathe_int_type(module, type_bits(type));
    if (is_pointer(type)) return lathe_pointer_type(module);
    for (unsigned format = 0; format < COUNT_OF(float_types); format++)
        if (float_types[format] == type) return lathe_float_type(module, (LatheFloat)format);
    return type == TYPE_VOID ? lathe_void_type(module) : misuse(module, "a type is not supported in a built module");
}

static bool match_within(const LatheType *a, const LatheType *b, unsigned depth) {
    if (a == b) return true;
    if (a->type != b->type || a->shape != b->shape || depth > MAX_NESTING) return false;
    if (a->shape == SHAPE_SIMPLE) return true;
    if (a->count != b->count || a->is_packed != b->is_packed || a->is_variadic != b->is_variadic) return false;
    if (a->element && !match_within(a->element, b->element, depth + 1)) return false;
    for (uint64_t i = 0; a->fields && i < a->count; i++)
        if (!match_within(a->fields[i], b->fields[i], depth + 1)) return false;
    return true;
}

bool same_draft_type(const LatheType *a, const LatheType *b) { return match_within(a, b, 0); }

LatheType *lathe_type_of(LatheValue *value) { return value ? value->type : NULL; }
