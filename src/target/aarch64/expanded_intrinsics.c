/* The intrinsics that become other operations as they are read. Most are the checks of HWAddressSanitizer. */
#include "target/aarch64/expanded_intrinsics.h"

enum { HAS_SHORT_GRANULES = 1, HAS_FIXED_SHADOW = 2 }; /* for expand_tag_check */

/* The fields of the number that describes a checked access. */
enum {
    SIZE_LOG2_MASK = 0xf,
    FOR_RUNTIME_MASK = 0xffff,
    ANY_TAG_SHIFT = 16,
    HAS_ANY_TAG = 1 << 24,
    IS_IN_KERNEL = 1 << 25
};

#define SLOW "${:private}slow${:uid}"
#define FAILED "${:private}failed${:uid}"
#define MATCHES "${:private}matches${:uid}"
#define DONE "${:private}done${:uid}"

/* A tag below 16 in the shadow may instead be the number of bytes in use, and the granule's last byte then has the tag.
 */
static void put_short_granule_check(Buffer *text, unsigned size) {
    put_format(text,
               "cmp w16, #15\nb.hi " FAILED "\nand x17, $1, #15\nadd x17, x17, #%u\ncmp w16, w17\nb.ls " FAILED "\n"
               "orr x16, $1, #15\nldrb w16, [x16]\ncmp x16, $1, lsr #56\nb.eq " MATCHES "\n",
               size - 1);
}

/* Compares the top byte of a pointer with the shadow's byte for its 16 bytes. The runtime expects to be entered as by a
 * call, with a frame of 256 bytes that has x0, x1 and the record. It keeps all other registers, and may return. */
static Value expand_tag_check(Expansion *e) {
    bool is_fixed = e->op & HAS_FIXED_SHADOW;
    Value operands[] = {e->x[is_fixed ? 2 : 0], e->x[is_fixed ? 0 : 1]}; /* the shadow, and the pointer */
    uint32_t access = (uint32_t)immediate(e, is_fixed ? 1 : 2);
    require_shape(e, type_of(e->b, operands[0]) == TYPE_I64 && (access & SIZE_LOG2_MASK) <= 4);
    Buffer text = {.arena = e->front->arena};
    put_string(&text, "sbfx x16, $1, #4, #52\nldrb w16, [$0, x16]\ncmp x16, $1, lsr #56\nb.eq " DONE "\n"
                      "bl " SLOW "\nb " DONE "\n" MATCHES ":\nret\n" SLOW ":\n");
    if (access & HAS_ANY_TAG)
        put_format(&text, "lsr x17, $1, #56\ncmp x17, #%u\nb.eq " MATCHES "\n", (uint8_t)(access >> ANY_TAG_SHIFT));
    if (e->op & HAS_SHORT_GRANULES) put_short_granule_check(&text, 1U << (access & SIZE_LOG2_MASK));
    put_format(&text, FAILED ":\nstp x0, x1, [sp, #-256]!\nstp x29, x30, [sp, #232]\nmov x0, $1\nmov x1, #%u\n",
               access & FOR_RUNTIME_MASK);
    const char *handler = e->op & HAS_SHORT_GRANULES ? "__hwasan_tag_mismatch_v2" : "__hwasan_tag_mismatch";
    if (access & IS_IN_KERNEL)
        put_format(&text, "b %s\n", handler);
    else /* a stub of the PLT could change registers */
        put_format(&text, "adrp x16, :got:%s\nldr x16, [x16, :got_lo12:%s]\nbr x16\n", handler, handler);
    put_string(&text, DONE ":");
    build_checking_assembly(e, buffer_text(&text), "r,r,~{memory}", operands, COUNT_OF(operands));
    return 0;
}

const Intrinsic a64_expanded_intrinsics[] = {
    {"hwasan.check.memaccess.shortgranules.fixedshadow", "vpcc", expand_tag_check,
     HAS_SHORT_GRANULES | HAS_FIXED_SHADOW},
    {"hwasan.check.memaccess.shortgranules", "vppc", expand_tag_check, HAS_SHORT_GRANULES},
    {"hwasan.check.memaccess.fixedshadow", "vpcc", expand_tag_check, HAS_FIXED_SHADOW},
    {"hwasan.check.memaccess", "vppc", expand_tag_check, 0},
    {0},
};
