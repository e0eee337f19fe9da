/* Records constants. Those that depend on the target, such as a size, get their values when they are replayed. */
#include "api/draft.h"

static LatheValue *new_constant(ValueKind kind, LatheType *type, int64_t number) {
    LatheValue *value = new_value(module_of_type(type), NULL, kind, type, NULL, 0);
    if (value) value->number = number;
    return value;
}

LatheValue *lathe_zero(LatheType *type) { return new_constant(VALUE_ZERO, type, 0); }
LatheValue *lathe_undefined(LatheType *type) { return new_constant(VALUE_UNDEFINED, type, 0); }

LatheValue *lathe_int(LatheType *type, int64_t value) {
    if (!type) return NULL;
    if (!is_int(type->type) && !is_pointer(type->type))
        return misuse(type->module, "lathe_int needs an integer or pointer type");
    return new_constant(VALUE_SMALL, type, value);
}

LatheValue *lathe_float(LatheType *type, double value) {
    if (!type) return NULL;
    float rounded = (float)value;
    if (element_of(type->type) == TYPE_F32)
        return new_constant(VALUE_SMALL, type, (int64_t)load_little(&rounded, sizeof rounded));
    if (element_of(type->type) == TYPE_F64)
        return new_constant(VALUE_SMALL, type, (int64_t)load_little(&value, sizeof value));
    return misuse(type->module, "lathe_float needs the type float or double");
}

LatheValue *lathe_bytes(LatheType *type, const void *data, size_t size) {
    LatheModule *module = module_of_type(type);
    if (!is_draft(module)) return NULL;
    bool is_list = type->shape == SHAPE_ARRAY || is_vector(type->type);
    Type number = is_list ? type->element->type : type->type;
    unsigned bits = type_bits(number);
    bool is_number = (is_int(number) || is_float(number)) && !is_vector(number);
    bool can_be_element = is_power_of_two(bits) && bits >= 8 && bits <= 64;
    if (!is_number || (is_list && !can_be_element))
        return misuse(module, "lathe_bytes needs a number, or an array or a vector of numbers of 1, 2, 4 or 8 bytes");
    uint64_t count = is_list ? type->count : 1;
    if (size % store_size(number) || size / store_size(number) != count || size > INT32_MAX)
        return misuse(module, "%zu bytes are not those of the constant's type", size);
    const void *bytes = draft_copy(module, data, size);
    if (!bytes) return NULL;
    if (!is_list && bits <= 64) return new_constant(VALUE_SMALL, type, (int64_t)load_little(bytes, size));
    LatheValue *value = new_constant(size ? VALUE_BYTES : VALUE_ZERO, type, is_list ? (int64_t)type->count : 0);
    if (value) value->bytes = bytes;
    return value;
}

LatheValue *lathe_string(LatheModule *module, const char *text) {
    if (!text) return misuse(module, "a string is null");
    LatheType *type = lathe_array_type(lathe_int_type(module, 8), strlen(text) + 1);
    LatheValue *address = lathe_global(module, NULL, type);
    bool is_set = lathe_set_initializer(address, lathe_bytes(type, text, strlen(text) + 1));
    if (!is_set) return NULL;
    address->global->properties.is_constant = true;
    address->global->properties.has_unnamed_address = true;
    return address;
}

LatheValue *lathe_aggregate(LatheType *type, LatheValue *const *members, size_t count) {
    return new_value(module_of_type(type), NULL, VALUE_AGGREGATE, type, members, count);
}

LatheValue *lathe_offset(LatheValue *address, int64_t bytes) {
    LatheModule *module = module_of_value(address);
    LatheValue *operands[] = {address, lathe_int(lathe_int_type(module, 64), bytes)};
    LatheValue *value = new_value(module, NULL, VALUE_OFFSET, lathe_pointer_type(module), operands, 2);
    if (!value) return NULL;
    if (address->type->type != value->type->type) return misuse(module, "lathe_offset needs an address");
    value->subject = lathe_int_type(module, 8);
    return value->subject ? value : NULL;
}

LatheValue *lathe_size_of(LatheType *type) {
    LatheValue *value = new_constant(VALUE_SIZE, lathe_int_type(module_of_type(type), 64), 0);
    if (value) value->subject = type;
    return value;
}

LatheValue *lathe_block_address(LatheBlock *block) {
    if (!block) return NULL;
    LatheValue *value = new_constant(VALUE_BLOCK, lathe_pointer_type(module_of_block(block)), 0);
    if (!value) return NULL;
    value->function = block->function;
    value->block_id = block->id;
    return value;
}

LatheValue *lathe_assembly(LatheModule *module, const char *text, const char *constraints) {
    LatheValue *value = new_constant(VALUE_ASSEMBLY, lathe_pointer_type(module), 0);
    if (!value) return NULL;
    InlineAsm assembly = {.text = draft_text(module, text), .constraints = draft_text(module, constraints)};
    value->assembly = draft_copy(module, &assembly, sizeof assembly);
    return is_sound(module) ? value : NULL;
}
