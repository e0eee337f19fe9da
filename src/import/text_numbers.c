/* Turns the text of an integer or a float of any width into a constant's bits, held in 64-bit words, lowest first. */
#include "import/parser.h"

#include <assert.h>
#include <stdlib.h>

enum { DOUBLE_FRACTION_BITS = 52, DOUBLE_BIAS = 1023, DOUBLE_LARGEST_EXPONENT = 0x7ff };

static _Noreturn void bad_number(Parser *parser, const Constant *constant) {
    unexpected(&parser->lexer,
               arena_format(parser->arena, "a value of type %s", type_name(parser->arena, constant->type->type)).data);
}

/* Reads digits into words, wrapping around. False where one is not a digit of that base. */
static bool read_digits(Text digits, int base, uint64_t *words, size_t count) {
    enum { DIGITS_AT_ONCE = 15 };
    if (!digits.size) return false;
    while (digits.size) {
        Text group = {digits.data, MIN(digits.size, DIGITS_AT_ONCE)};
        uint64_t carry = 0;
        uint64_t scale = 1;
        if (!text_to_number(group, base, &carry)) return false;
        for (size_t i = 0; i < group.size; i++) scale *= (uint64_t)base;
        for (size_t i = 0; i < count; i++) {
            __extension__ unsigned __int128 product = (unsigned __int128)words[i] * scale + carry;
            words[i] = (uint64_t)product;
            carry = (uint64_t)(product >> 64);
        }
        digits = text_after(digits, group.size);
    }
    return true;
}

static void set_words(Constant *constant, const uint64_t *words) {
    unsigned bits = type_bits(constant->type->type);
    constant->kind = bits <= 64 ? CONSTANT_SMALL : CONSTANT_BYTES;
    if (bits <= 64)
        constant->small = sign_extend(words[0], bits);
    else
        constant->bytes = (const uint8_t *)words;
}

/* A signed hexadecimal number is negative: its sign is its highest set bit. */
static void extend_highest_bit(uint64_t *words, size_t count) {
    size_t top = count;
    while (top && !words[top - 1]) top--;
    if (!top) return;
    words[top - 1] |= ~low_mask(floor_log2(words[top - 1]));
    for (size_t i = top; i < count; i++) words[i] = UINT64_MAX;
}

static void negate_words(uint64_t *words, size_t count) {
    bool carry = true;
    for (size_t i = 0; i < count; i++) carry = __builtin_add_overflow(~words[i], carry, &words[i]);
}

static void parse_integer(Parser *parser, Constant *constant, Text text) {
    size_t count = (lane_bytes(constant->type->type) + 7) / 8;
    uint64_t *words = NEW_ARRAY(parser->arena, uint64_t, count);
    bool is_negative = text_strip(&text, "-");
    bool is_signed_hex = text_strip(&text, "s0x");
    bool is_hex = is_signed_hex || text_strip(&text, "u0x");
    if (!read_digits(text, is_hex ? 16 : 10, words, count)) bad_number(parser, constant);
    if (is_signed_hex) extend_highest_bit(words, count);
    if (is_negative) negate_words(words, count);
    set_words(constant, words);
}

/* Shorter floats are written as the double of the same value. False where there is no such float. */
static bool narrow_double(uint64_t *bits, Type type) {
    unsigned fraction_bits = significand_bits(type);
    unsigned exponent_bits = type_bits(type) - 1 - fraction_bits;
    assert(fraction_bits < DOUBLE_FRACTION_BITS);
    int64_t exponent = (int64_t)(*bits >> DOUBLE_FRACTION_BITS & DOUBLE_LARGEST_EXPONENT);
    int64_t largest = (int64_t)low_mask(exponent_bits);
    uint64_t fraction = *bits & low_mask(DOUBLE_FRACTION_BITS);
    uint64_t dropped = DOUBLE_FRACTION_BITS - fraction_bits; /* low bits of the fraction, which must be zeros */
    if (exponent == DOUBLE_LARGEST_EXPONENT) {               /* infinity or NaN */
        exponent = largest;
    } else if (exponent || fraction) {
        exponent += largest / 2 - DOUBLE_BIAS;
        if (exponent >= largest || exponent < -(int64_t)fraction_bits) return false;
        if (exponent <= 0) { /* it becomes subnormal, so its leading 1 is stored */
            fraction |= (uint64_t)1 << DOUBLE_FRACTION_BITS;
            dropped += (uint64_t)(1 - exponent);
            exponent = 0;
        }
    }
    *bits = (*bits >> 63 << exponent_bits | (uint64_t)exponent) << fraction_bits | fraction >> dropped;
    return !(fraction & low_mask(dropped));
}

static bool read_double(Arena *arena, Text text, uint64_t *bits) {
    if (text_strip(&text, "0x")) return text.size <= 16 && read_digits(text, 16, bits, 1);
    const char *string = arena_format(arena, "%.*s", TEXT_ARG(text)).data;
    char *end = NULL;
    double value = strtod(string, &end);
    memcpy(bits, &value, sizeof value);
    return end == string + text.size;
}

/* What stands before the bits of a float in its own format. Null for the types that are written only as doubles. */
static const char *hex_prefix(Type type) {
    if (type == TYPE_F16) return "0xH";
    if (type == TYPE_BF16) return "0xR";
    if (type == TYPE_F80) return "0xK";
    if (type == TYPE_F128) return "0xL";
    return NULL;
}

static void parse_float(Parser *parser, Constant *constant, Text text) {
    Type type = constant->type->type;
    uint64_t *words = NEW_ARRAY(parser->arena, uint64_t, 2);
    const char *prefix = hex_prefix(type);
    if (prefix && text_strip(&text, prefix)) {
        if (text.size > type_bits(type) / 4 || !read_digits(text, 16, words, 2)) bad_number(parser, constant);
        if (type == TYPE_F128)
            memcpy(words, (uint64_t[]){words[1], words[0]}, 16); /* written with its low half first */
    } else {
        if (type_bits(type) > 64 || !read_double(parser->arena, text, words)) bad_number(parser, constant);
        if (type != TYPE_F64 && !narrow_double(words, type))
            fail(trap_at(&parser->lexer, &parser->lexer.token), "%.*s is not exactly a %s; write it in hexadecimal",
                 TEXT_ARG(text), type_name(parser->arena, type));
    }
    set_words(constant, words);
}

void parse_number(Parser *parser, Constant *constant) {
    const Token *token = &parser->lexer.token;
    Type type = constant->type->type;
    if (is_vector(type) || (!is_int(type) && !is_float(type))) bad_number(parser, constant);
    if (is_int(type) && token->is_numbered && type_bits(type) <= 64)
        set_words(constant, &token->number);
    else if (is_int(type))
        parse_integer(parser, constant, token->text);
    else
        parse_float(parser, constant, token->text);
    advance(&parser->lexer);
}
