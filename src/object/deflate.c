/* Compresses by DEFLATE (RFC 1951), in zlib's wrapping (RFC 1950).
 *
 * The input becomes *tokens*: single bytes, and matches that repeat so many bytes from so far back. A match is the
 * longest among the last few places that start with the same four bytes, so the time is linear. Each block of tokens
 * gets Huffman codes of its own:
 *
 *     header | lengths of the codes for lengths | lengths of the two other codes | tokens | end of block
 */
#include "object/deflate.h"

#include <assert.h>

enum { WINDOW = 1 << 15, SHORTEST_MATCH = 3, LONGEST_MATCH = 258 };
enum { HASHED_BYTES = 4, HASH_BITS = 14, MOST_CANDIDATES = 12, TOKENS_PER_BLOCK = 1 << 14 };
/* The first alphabet has the bytes, the end of a block, and the lengths of matches. */
enum { END_OF_BLOCK = 256, FIRST_LENGTH, LITERAL_SYMBOLS = 286, DISTANCE_SYMBOLS = 30, LENGTH_SYMBOLS = 19 };
enum { LONGEST_CODE = 15, LONGEST_LENGTH_CODE = 7 };

/* A symbol of some alphabet, and the bits that follow its code. */
typedef struct Coded {
    uint16_t symbol, extra;
    uint8_t extra_bits;
} Coded;

typedef struct Token {
    Coded literal;
    Coded distance; /* only for a match */
} Token;

typedef struct Alphabet {
    uint32_t counts[LITERAL_SYMBOLS];
    uint16_t codes[LITERAL_SYMBOLS]; /* with the bit that is written first lowest */
    uint8_t lengths[LITERAL_SYMBOLS];
} Alphabet;

typedef struct Deflater {
    Buffer *out;
    uint64_t bits; /* that do not yet fill a byte */
    unsigned bit_count;
    Text input;
    /* Places in the input, plus 1: the last with each hash, and for each in the window the one before it. */
    uint32_t *latest, *earlier;
    VECTOR(Token) tokens;
} Deflater;

static void put_bits(Deflater *d, unsigned value, unsigned count) {
    d->bits |= (uint64_t)value << d->bit_count;
    for (d->bit_count += count; d->bit_count >= 8; d->bit_count -= 8) {
        put_byte(d->out, (uint8_t)d->bits);
        d->bits >>= 8;
    }
}

static void put_coded(Deflater *d, const Alphabet *alphabet, Coded coded) {
    assert(alphabet->lengths[coded.symbol]);
    put_bits(d, alphabet->codes[coded.symbol], alphabet->lengths[coded.symbol]);
    put_bits(d, coded.extra, coded.extra_bits);
}

/* Takes the lightest node out of those that have a weight, and adds that to `*sum`. */
static unsigned take_lightest(uint32_t *weights, unsigned count, uint32_t *sum) {
    unsigned lightest = 0;
    for (unsigned i = 1; i < count; i++)
        if (weights[i] && (!weights[lightest] || weights[i] < weights[lightest])) lightest = i;
    *sum += weights[lightest];
    weights[lightest] = 0;
    return lightest;
}

/* Builds Huffman's tree, and returns the length of the longest code. */
static unsigned measure_codes(Alphabet *alphabet, unsigned size) {
    uint32_t weights[2 * LITERAL_SYMBOLS] = {0};
    uint16_t parents[2 * LITERAL_SYMBOLS] = {0};
    unsigned used = 0;
    for (unsigned i = 0; i < size; i++) {
        weights[i] = alphabet->counts[i];
        if (weights[i]) used++;
    }
    for (unsigned node = size; node < size + used - 1; node++) {
        parents[take_lightest(weights, node, &weights[node])] = (uint16_t)node;
        parents[take_lightest(weights, node, &weights[node])] = (uint16_t)node;
    }
    unsigned longest = 0;
    for (unsigned i = 0; i < size; i++) {
        alphabet->lengths[i] = 0;
        for (unsigned node = parents[i]; node; node = parents[node]) alphabet->lengths[i]++;
        longest = MAX(longest, alphabet->lengths[i]);
    }
    return longest;
}

/* Halving the counts flattens a tree that is too deep. Codes count up in the order of their lengths. */
static void choose_codes(Alphabet *alphabet, unsigned size, unsigned longest) {
    /* A tree needs two leaves. */
    alphabet->counts[0]++;
    alphabet->counts[1]++;
    while (measure_codes(alphabet, size) > longest)
        for (unsigned i = 0; i < size; i++) alphabet->counts[i] = (alphabet->counts[i] + 1) / 2;
    unsigned code = 0;
    for (unsigned length = 1; length <= longest; length++) {
        for (unsigned i = 0; i < size; i++) {
            if (alphabet->lengths[i] != length) continue;
            for (unsigned bit = 0; bit < length; bit++) alphabet->codes[i] |= (code >> bit & 1) << (length - 1 - bit);
            code++;
        }
        code *= 2;
    }
}

/* Codes the first of `count` lengths, or a run of zeros, and returns how many that covers. */
static unsigned code_lengths(const uint8_t *lengths, unsigned count, Coded *coded) {
    enum { SHORT_RUN = 17, LONG_RUN, LEAST_SHORT_RUN = 3, LEAST_LONG_RUN = 11, LONGEST_RUN = 138 };
    unsigned zeros = 0;
    while (zeros < MIN(count, LONGEST_RUN) && !lengths[zeros]) zeros++;
    if (zeros < LEAST_SHORT_RUN) {
        *coded = (Coded){.symbol = lengths[0]};
        return 1;
    }
    if (zeros < LEAST_LONG_RUN)
        *coded = (Coded){SHORT_RUN, (uint16_t)(zeros - LEAST_SHORT_RUN), 3};
    else
        *coded = (Coded){LONG_RUN, (uint16_t)(zeros - LEAST_LONG_RUN), 7};
    return zeros;
}

static void put_code_lengths(Deflater *d, const Alphabet *literals, const Alphabet *distances) {
    enum { ALL = LITERAL_SYMBOLS + DISTANCE_SYMBOLS, FEWEST_LENGTH_SYMBOLS = 4 };
    static const uint8_t order[LENGTH_SYMBOLS] = {16, 17, 18, 0, 8, 7, 9, 6, 10, 5, 11, 4, 12, 3, 13, 2, 14, 1, 15};
    uint8_t lengths[ALL];
    memcpy(lengths, literals->lengths, LITERAL_SYMBOLS);
    memcpy(lengths + LITERAL_SYMBOLS, distances->lengths, DISTANCE_SYMBOLS);
    Alphabet alphabet = {0};
    Coded coded[ALL];
    unsigned count = 0;
    for (unsigned at = 0; at < ALL; count++) {
        at += code_lengths(lengths + at, ALL - at, &coded[count]);
        alphabet.counts[coded[count].symbol]++;
    }
    choose_codes(&alphabet, LENGTH_SYMBOLS, LONGEST_LENGTH_CODE);
    put_bits(d, LITERAL_SYMBOLS - FIRST_LENGTH, 5);
    put_bits(d, DISTANCE_SYMBOLS - 1, 5);
    put_bits(d, LENGTH_SYMBOLS - FEWEST_LENGTH_SYMBOLS, 4);
    for (unsigned i = 0; i < LENGTH_SYMBOLS; i++) put_bits(d, alphabet.lengths[order[i]], 3);
    for (unsigned i = 0; i < count; i++) put_coded(d, &alphabet, coded[i]);
}

static void put_block(Deflater *d, bool is_last) {
    enum { HAS_OWN_CODES = 2 };
    Alphabet literals = {0};
    Alphabet distances = {0};
    PUSH(d->out->arena, d->tokens, (Token){.literal.symbol = END_OF_BLOCK});
    FOR_EACH(token, d->tokens) {
        literals.counts[token->literal.symbol]++;
        if (token->literal.symbol >= FIRST_LENGTH) distances.counts[token->distance.symbol]++;
    }
    choose_codes(&literals, LITERAL_SYMBOLS, LONGEST_CODE);
    choose_codes(&distances, DISTANCE_SYMBOLS, LONGEST_CODE);
    put_bits(d, is_last, 1);
    put_bits(d, HAS_OWN_CODES, 2);
    put_code_lengths(d, &literals, &distances);
    FOR_EACH(token, d->tokens) {
        put_coded(d, &literals, token->literal);
        if (token->literal.symbol >= FIRST_LENGTH) put_coded(d, &distances, token->distance);
    }
    d->tokens.count = 0;
}

/* Like a float: the symbol holds the number's magnitude and the `precision` bits after its first. */
static Coded code_number(unsigned number, unsigned precision, unsigned first_symbol) {
    unsigned dropped = MAX(floor_log2(number), precision) - precision;
    return (Coded){.symbol = (uint16_t)(first_symbol + (dropped << precision) + (number >> dropped)),
                   .extra = (uint16_t)(number & low_mask(dropped)),
                   .extra_bits = (uint8_t)dropped};
}

static Token code_match(unsigned length, unsigned distance) {
    Token token = {code_number(length - SHORTEST_MATCH, 2, FIRST_LENGTH), code_number(distance - 1, 1, 0)};
    if (length == LONGEST_MATCH) token.literal = (Coded){.symbol = LITERAL_SYMBOLS - 1};
    return token;
}

/* Notes the place under its hash, and returns the last before it that has the same, plus 1. */
static uint32_t remember(Deflater *d, uint32_t at) {
    const uint32_t golden_ratio = 0x9e3779b1;
    if (d->input.size - at < HASHED_BYTES) return 0;
    uint32_t hash = (uint32_t)load_little(d->input.data + at, HASHED_BYTES) * golden_ratio >> (32 - HASH_BITS);
    d->earlier[at % WINDOW] = d->latest[hash];
    d->latest[hash] = at + 1;
    return d->earlier[at % WINDOW];
}

/* Adds the token for that place, and returns how many bytes it stands for. */
static unsigned add_token(Deflater *d, uint32_t at) {
    const char *bytes = d->input.data;
    size_t room = MIN(d->input.size - at, LONGEST_MATCH);
    unsigned longest = 0;
    unsigned distance = 0;
    uint32_t candidate = remember(d, at);
    for (unsigned tries = 0; tries < MOST_CANDIDATES && candidate && at - (candidate - 1) < WINDOW; tries++) {
        uint32_t from = candidate - 1;
        unsigned length = 0;
        while (length < room && bytes[from + length] == bytes[at + length]) length++;
        if (length > longest) {
            longest = length;
            distance = at - from;
        }
        candidate = d->earlier[from % WINDOW];
    }
    if (longest < SHORTEST_MATCH) {
        PUSH(d->out->arena, d->tokens, (Token){.literal.symbol = (uint8_t)bytes[at]});
        return 1;
    }
    PUSH(d->out->arena, d->tokens, code_match(longest, distance));
    for (unsigned i = 1; i < longest; i++) remember(d, at + i);
    return longest;
}

static uint32_t adler32(Text text) {
    enum { MODULUS = 65521 };
    uint32_t low = 1;
    uint32_t high = 0;
    for (size_t i = 0; i < text.size; i++) {
        low = (low + (uint8_t)text.data[i]) % MODULUS;
        high = (high + low) % MODULUS;
    }
    return high << 16 | low;
}

void put_compressed(Buffer *out, Text input) {
    static const uint8_t header[] = {0x78, 0x01}; /* DEFLATE with the largest window, and a check of these bytes */
    assert(input.size < UINT32_MAX);
    Deflater d = {.out = out,
                  .input = input,
                  .latest = NEW_ARRAY(out->arena, uint32_t, 1 << HASH_BITS),
                  .earlier = NEW_UNSET(out->arena, uint32_t, MIN(input.size, WINDOW))};
    put_bytes(out, header, sizeof header);
    for (uint32_t at = 0; at < input.size;) {
        if (d.tokens.count == TOKENS_PER_BLOCK) put_block(&d, false);
        at += add_token(&d, at);
    }
    put_block(&d, true);
    put_bits(&d, 0, -d.bit_count % 8);
    put_little(out, __builtin_bswap32(adler32(input)), sizeof(uint32_t));
}
