/* Prints a draft's names, types, constants and attributes as LLVM's text. */
#include "api/print.h"

static void descend(Printer *p) {
    if (++p->depth > MAX_NESTING) fail(p->arena->trap, "a type or a constant nests more than %d deep", MAX_NESTING);
}

void print_quoted(Printer *p, Text text) {
    put_byte(&p->out, '"');
    for (size_t i = 0; i < text.size; i++) {
        unsigned char c = (unsigned char)text.data[i];
        if (c < ' ' || c > '~' || c == '"' || c == '\\')
            put_format(&p->out, "\\%02X", c);
        else
            put_byte(&p->out, c);
    }
    put_byte(&p->out, '"');
}

void print_identifier(Printer *p, char sigil, Text name) {
    bool is_plain = name.size && !is_digit(name.data[0]);
    for (size_t i = 0; i < name.size; i++)
        is_plain &= is_letter(name.data[i]) || is_digit(name.data[i]) || name.data[i] == '_' || name.data[i] == '.';
    if (sigil) put_byte(&p->out, (unsigned)sigil);
    if (is_plain)
        put_text(&p->out, name);
    else
        print_quoted(p, name);
}

static void print_fields(Printer *p, const LatheType *type) {
    for (uint64_t i = 0; i < type->count; i++) {
        put_string(&p->out, i ? ", " : "");
        print_type(p, type->fields[i]);
    }
}

void print_type(Printer *p, const LatheType *type) {
    Buffer *out = &p->out;
    descend(p);
    if (type->shape == SHAPE_FUNCTION) {
        print_type(p, type->element);
        put_string(out, " (");
        print_fields(p, type);
        if (type->is_variadic) put_string(out, type->count ? ", ..." : "...");
        put_byte(out, ')');
    } else if (type->shape == SHAPE_STRUCT) {
        put_string(out, type->is_packed ? "<{" : "{");
        print_fields(p, type);
        put_string(out, type->is_packed ? "}>" : "}");
    } else if (type->element) {
        put_format(out, "%c%llu x ", is_vector(type->type) ? '<' : '[', (unsigned long long)type->count);
        print_type(p, type->element);
        put_byte(out, is_vector(type->type) ? '>' : ']');
    } else {
        put_string(out, is_pointer(type->type) ? "ptr" : type_name(p->arena, type->type));
    }
    p->depth--;
}

/* The text has a float as the double of the same value. Converting would make a signalling NaN quiet. */
static uint64_t float_as_double(uint32_t bits) {
    enum { EXPONENT = 0x7f800000, FRACTION = 0x7fffff, EXTRA_FRACTION_BITS = 29, DOUBLE_FRACTION_BITS = 52 };
    const uint64_t double_exponent = (uint64_t)0x7ff << DOUBLE_FRACTION_BITS;
    if ((bits & EXPONENT) == EXPONENT)
        return (uint64_t)(bits >> 31) << 63 | double_exponent | (uint64_t)(bits & FRACTION) << EXTRA_FRACTION_BITS;
    float narrow = 0;
    memcpy(&narrow, &bits, sizeof bits);
    double wide = narrow;
    return load_little(&wide, sizeof wide);
}

/* Whole numbers are the only ones that are sure to be exact in decimal, whatever the locale. */
static void print_double(Printer *p, uint64_t bits) {
    enum { LARGEST_DECIMAL = 1000000000 };
    double value = 0;
    memcpy(&value, &bits, sizeof bits);
    bool is_small = value > -LARGEST_DECIMAL && value < LARGEST_DECIMAL;
    if (!bits || (is_small && value != 0 && value == (double)(int64_t)value))
        put_format(&p->out, "%lld.0", (long long)value);
    else
        put_format(&p->out, "0x%016llX", (unsigned long long)bits);
}

/* A scalar of at most 64 bits, or a wider integer that is its sign extension. */
static void print_small(Printer *p, Type type, int64_t number) {
    unsigned long long bits = (unsigned long long)number;
    if (is_pointer(type) && number)
        put_format(&p->out, "inttoptr (i64 %lld to ptr)", (long long)number);
    else if (is_pointer(type))
        put_string(&p->out, "null");
    else if (type == TYPE_I1)
        put_string(&p->out, number & 1 ? "true" : "false");
    else if (is_int(type))
        put_decimal(&p->out, sign_extend(bits, type_bits(type)));
    else if (type_bits(type) == 16)
        put_format(&p->out, "0x%c%04llX", type == TYPE_F16 ? 'H' : 'R', bits & UINT16_MAX);
    else
        print_double(p, type == TYPE_F32 ? float_as_double((uint32_t)bits) : bits);
}

static void print_wide(Printer *p, Type type, const uint8_t *bytes) {
    unsigned long long low = load_little(bytes, 8);
    if (type == TYPE_F80) {
        put_format(&p->out, "0xK%04llX%016llX", (unsigned long long)load_little(bytes + 8, 2), low);
    } else if (type == TYPE_F128) {
        put_format(&p->out, "0xL%016llX%016llX", low, (unsigned long long)load_little(bytes + 8, 8));
    } else {
        put_string(&p->out, "u0x");
        for (unsigned i = store_size(type); i--;)
            put_format(&p->out, "%02X", bytes[i] & (unsigned)low_mask(MIN(type_bits(type) - 8 * i, 8)));
    }
}

static void print_members(Printer *p, const LatheValue *value) {
    const LatheType *type = value->type;
    const char *brackets[] = {is_vector(type->type) ? "<" : "[", is_vector(type->type) ? ">" : "]"};
    if (type->shape == SHAPE_STRUCT) {
        brackets[0] = type->is_packed ? "<{" : "{";
        brackets[1] = type->is_packed ? "}>" : "}";
    }
    put_string(&p->out, brackets[0]);
    for (uint64_t i = 0; i < (value->kind == VALUE_BYTES ? type->count : value->count); i++) {
        put_string(&p->out, i ? ", " : "");
        if (value->kind != VALUE_BYTES) {
            print_typed(p, value->operands[i]);
            continue;
        }
        unsigned size = store_size(type->element->type);
        print_type(p, type->element);
        put_byte(&p->out, ' ');
        print_small(p, type->element->type, (int64_t)load_little((const uint8_t *)value->bytes + i * size, size));
    }
    put_string(&p->out, brackets[1]);
}

static void print_numbers(Printer *p, const LatheValue *value) {
    const LatheType *type = value->type;
    if (value->kind == VALUE_SMALL && is_vector(type->type)) {
        put_string(&p->out, "splat (");
        print_type(p, type->element);
        put_byte(&p->out, ' ');
        print_small(p, type->element->type, value->number);
        put_byte(&p->out, ')');
    } else if (value->kind == VALUE_SMALL) {
        print_small(p, type->type, value->number);
    } else if (!type->element) {
        print_wide(p, type->type, value->bytes);
    } else if (type->shape == SHAPE_ARRAY && type->element->type == TYPE_I8) {
        put_byte(&p->out, 'c');
        print_quoted(p, (Text){value->bytes, type->count});
    } else {
        print_members(p, value);
    }
}

static void print_global_name(Printer *p, const DraftGlobal *global) {
    Text name = global->properties.name;
    if (!name.size) {
        name = arena_format(p->arena, "g%u", global->address->id);
        while (map_get(&p->draft->names, name)) name = arena_format(p->arena, "%.*s_", TEXT_ARG(name));
    }
    print_identifier(p, '@', name);
}

static void print_zero(Printer *p, const LatheType *type) {
    bool is_small = !type->element && is_simple(type->type) && (!is_float(type->type) || type_bits(type->type) <= 64);
    if (is_small)
        print_small(p, type->type, 0);
    else
        put_string(&p->out, "zeroinitializer");
}

void print_value(Printer *p, const LatheValue *value) {
    Buffer *out = &p->out;
    if (value->kind == VALUE_JOIN) value = resolve_join(&p->locals->joins, value);
    descend(p);
    switch (value->kind) {
    case VALUE_SMALL:
    case VALUE_BYTES: print_numbers(p, value); break;
    case VALUE_ZERO: print_zero(p, value->type); break;
    case VALUE_UNDEFINED: put_string(out, "undef"); break;
    case VALUE_AGGREGATE: print_members(p, value); break;
    case VALUE_GLOBAL: print_global_name(p, value->global); break;
    case VALUE_OFFSET:
        put_string(out, "getelementptr (i8, ");
        print_typed(p, value->operands[0]);
        put_format(out, ", i64 %lld)", (long long)value->operands[1]->number);
        break;
    case VALUE_SIZE:
        put_string(out, "ptrtoint (ptr getelementptr (");
        print_type(p, value->subject);
        put_string(out, ", ptr null, i32 1) to i64)");
        break;
    case VALUE_BLOCK:
        put_string(out, "blockaddress(");
        print_global_name(p, value->function);
        put_string(out, ", ");
        print_identifier(p, '%', names_of(p, value->function)->blocks[value->block_id]);
        put_byte(out, ')');
        break;
    case VALUE_ASSEMBLY:
        put_string(out, "asm sideeffect ");
        print_quoted(p, value->assembly->text);
        put_string(out, ", ");
        print_quoted(p, value->assembly->constraints);
        break;
    default: print_identifier(p, '%', p->locals->values[value->id]); break;
    }
    p->depth--;
}

void print_typed(Printer *p, const LatheValue *value) {
    print_type(p, value->type);
    put_byte(&p->out, ' ');
    print_value(p, value);
}

static void print_attribute(Printer *p, const DraftAttribute *attribute) {
    if (!attribute->kind) {
        print_quoted(p, attribute->key);
        if (attribute->value.size) put_byte(&p->out, '=');
        if (attribute->value.size) print_quoted(p, attribute->value);
        return;
    }
    const char *name = keyword_numbered(attribute->kind)->name;
    put_string(&p->out, name);
    if (attribute->number != NO_ARGUMENT)
        put_format(&p->out, attribute->kind == ATTRIBUTE_ALIGN ? " %llu" : "(%llu)",
                   (unsigned long long)attribute->number);
    if (!is_word_of("byval sret elementtype byref inalloca preallocated", text_of(name))) return;
    put_byte(&p->out, '(');
    if (attribute->type)
        print_type(p, attribute->type);
    else
        put_string(&p->out, "i8");
    put_byte(&p->out, ')');
}

void print_attributes(Printer *p, const DraftAttribute *first, int position) {
    for (const DraftAttribute *attribute = first; attribute; attribute = attribute->next) {
        if (attribute->position != position) continue;
        put_byte(&p->out, ' ');
        print_attribute(p, attribute);
    }
}

void print_convention(Printer *p, unsigned convention) {
    if (convention != CONVENTION_C) put_format(&p->out, " %s", convention_name(p->arena, convention));
}
