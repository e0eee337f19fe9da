/* The attributes that are keywords, in the order of their bitcode numbers. */
#include "ir/attributes.h"
#include "settings/settings.h"

/* A promise about a value or a function, which lathe does not rely on. */
#define PROMISE(word) \
    { HARMLESS, .name = (word) }
/* The optimizer reads it. Where that does not run, it is harmless. */
#define HINT(word, bits) \
    { HONOURED, .name = (word), .hints = (bits) }
/* It steers passes that lathe does not have. */
#define FOR_OPTIMIZER(word) \
    { HARMLESS, .name = (word) }
/* The code of a sanitizer or a profiler is already in the IR. */
#define INSTRUMENTATION(word) \
    { HARMLESS, .name = (word) }
/* It changes nothing for the targets, conventions and types that lathe accepts. */
#define NO_EFFECT_HERE(word) \
    { HARMLESS, .name = (word) }
#define REFUSE(word) \
    { REFUSED, .name = (word), .quoted = "'" word "'" }

static const Keyword keywords[] = {
    {HONOURED, .name = "align"},
    HINT("alwaysinline", HINT_ALWAYS_INLINE),
    {HONOURED, .name = "byval", .flags = ATTR_BYVAL},
    HINT("inlinehint", HINT_INLINE),
    NO_EFFECT_HERE("inreg"),
    {HONOURED, .name = "minsize", .flags = ATTR_OPTSIZE | ATTR_MINSIZE},
    {HONOURED, .name = "naked", .flags = ATTR_NAKED},
    {HONOURED, .name = "nest", .flags = ATTR_NEST},
    HINT("noalias", HINT_NOALIAS),
    {HONOURED, .name = "nobuiltin", .flags = ATTR_NOBUILTIN},
    HINT("nocapture", HINT_UNCAPTURED),
    FOR_OPTIMIZER("noduplicate"),
    {HONOURED, .name = "noimplicitfloat", .flags = ATTR_NOIMPLICITFLOAT},
    HINT("noinline", HINT_NEVER_INLINE),
    {HONOURED, .name = "nonlazybind", .flags = ATTR_NONLAZYBIND},
    {HONOURED, .name = "noredzone", .flags = ATTR_NOREDZONE},
    {HONOURED, .name = "noreturn", .flags = ATTR_NORETURN},
    {HONOURED, .name = "nounwind", .flags = ATTR_NOUNWIND},
    {HONOURED, .name = "optsize", .flags = ATTR_OPTSIZE},
    HINT("readnone", PROMISE_NO_READS | PROMISE_NO_WRITES),
    HINT("readonly", PROMISE_NO_WRITES),
    {HONOURED, .name = "returned", .flags = ATTR_RETURNED},
    {HONOURED, .name = "returns_twice", .flags = ATTR_RETURNS_TWICE},
    {HONOURED, .name = "signext", .flags = ATTR_SIGNEXT},
    {HONOURED, .name = "alignstack"},
    {HONOURED, .name = "ssp", .flags = ATTR_SSP},
    {HONOURED, .name = "sspreq", .flags = ATTR_SSPREQ},
    {HONOURED, .name = "sspstrong", .flags = ATTR_SSPSTRONG},
    {HONOURED, .name = "sret", .flags = ATTR_SRET},
    HINT("sanitize_address", HINT_SANITIZED),
    HINT("sanitize_thread", HINT_SANITIZED),
    HINT("sanitize_memory", HINT_SANITIZED),
    {HONOURED, .name = "uwtable", .flags = ATTR_UWTABLE},
    {HONOURED, .name = "zeroext", .flags = ATTR_ZEROEXT},
    FOR_OPTIMIZER("builtin"),
    {HONOURED, .name = "cold", .flags = ATTR_COLD},
    {HONOURED, .name = "optnone", .flags = ATTR_OPTNONE},
    REFUSE("inalloca"),
    HINT("nonnull", HINT_NONNULL),
    NO_EFFECT_HERE("jumptable"),
    HINT("dereferenceable", 0),
    PROMISE("dereferenceable_or_null"),
    NO_EFFECT_HERE("convergent"),
    REFUSE("safestack"),
    HINT("argmemonly", PROMISE_ONLY_ARGUMENTS),
    {HONOURED, .name = "swiftself", .flags = ATTR_SWIFTSELF},
    REFUSE("swifterror"),
    PROMISE("norecurse"),
    PROMISE("inaccessiblememonly"),
    PROMISE("inaccessiblemem_or_argmemonly"),
    HINT("allocsize", 0),
    PROMISE("writeonly"),
    PROMISE("speculatable"),
    {HONOURED, .name = "strictfp", .flags = ATTR_STRICTFP},
    HINT("sanitize_hwaddress", HINT_SANITIZED),
    {HONOURED, .name = "nocf_check", .flags = ATTR_NOCF_CHECK},
    INSTRUMENTATION("optforfuzzing"),
    {HONOURED, .name = "shadowcallstack", .flags = ATTR_SHADOW_STACK},
    {HONOURED, .name = "speculative_load_hardening", .flags = ATTR_HARDEN_LOADS},
    PROMISE("immarg"),
    HINT("willreturn", PROMISE_RETURNS),
    PROMISE("nofree"),
    PROMISE("nosync"),
    REFUSE("sanitize_memtag"),
    REFUSE("preallocated"),
    {HONOURED, .name = "nomerge", .flags = ATTR_NOMERGE},
    HINT("null_pointer_is_valid", HINT_NULL_IS_VALID),
    PROMISE("noundef"),
    NO_EFFECT_HERE("byref"),
    HINT("mustprogress", HINT_MUST_PROGRESS),
    PROMISE("nocallback"),
    {HONOURED, .name = "hot", .flags = ATTR_HOT},
    INSTRUMENTATION("noprofile"),
    NO_EFFECT_HERE("vscale_range"),
    REFUSE("swiftasync"),
    INSTRUMENTATION("nosanitize_coverage"),
    {HONOURED, .name = "elementtype"},
    INSTRUMENTATION("disable_sanitizer_instrumentation"),
    INSTRUMENTATION("nosanitize_bounds"),
    PROMISE("allocalign"),
    PROMISE("allocptr"),
    PROMISE("allockind"),
    REFUSE("presplitcoroutine"),
    {HONOURED, .name = "fn_ret_thunk_extern", .flags = ATTR_RETURN_THUNK},
    INSTRUMENTATION("skipprofile"),
    HINT("memory", 0),
    PROMISE("nofpclass"),
    FOR_OPTIMIZER("optdebug"),
    PROMISE("writable"),
    FOR_OPTIMIZER("coro_only_destroy_when_complete"),
    PROMISE("dead_on_unwind"),
    PROMISE("range"),
    HINT("sanitize_numerical_stability", HINT_SANITIZED),
    PROMISE("initializes"),
    REFUSE("hybrid_patchable"),
    HINT("sanitize_realtime", HINT_SANITIZED),
    HINT("sanitize_realtime_blocking", HINT_SANITIZED),
    FOR_OPTIMIZER("coro_elide_safe"),
    NO_EFFECT_HERE("noext"),
    NO_EFFECT_HERE("nodivergencesource"),
    HINT("sanitize_type", HINT_SANITIZED),
    HINT("captures", 0),
    PROMISE("dead_on_return"),
    INSTRUMENTATION("sanitize_alloc_token"),
    PROMISE("nocreateundeforpoison"),
};

const Keyword *keyword_numbered(uint64_t number) {
    return number && number <= COUNT_OF(keywords) ? &keywords[number - 1] : NULL;
}

unsigned find_attribute(Text name) {
    if (!name.size) return 0;
    for (unsigned i = 0; i < COUNT_OF(keywords); i++)
        if (keywords[i].name[0] == name.data[0] && text_is(name, keywords[i].name)) return i + 1;
    return 0;
}
