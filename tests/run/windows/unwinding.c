/* The system can unwind from every instruction, prologues and epilogues included, and gets back each register. */
/* flags: -fno-optimize-sibling-calls */
#include "../check.h"
#include <string.h>
#include <windows.h>

enum { TRAP_FLAG = 0x100 };

static CONTEXT at_entry;
static DWORD64 return_address;
static volatile int steps, right;
static volatile double reals[8] = {1, 2, 3, 4, 5, 6, 7, 8};

NO_INLINE static long long leaf(long long a) {
    volatile long long room[40];
    room[a & 31] = a;
    return room[a & 31];
}

NO_INLINE static long long probed(long long a) {
    volatile char room[30000];
    double kept = reals[a & 7];
    room[a] = (char)leaf(a);
    return room[a] + (long long)(kept * reals[1]);
}

NO_INLINE static long long dynamic(long long a, long long b) {
    char *room = __builtin_alloca(a * 3000);
    double x = reals[2], y = reals[3];
    HIDE(room);
    long long first = probed(a), second = leaf(b);
    return first * a + second * b + (long long)(x * reals[0] + y);
}

NO_INLINE static long long outer(long long a, long long b, long long c) {
    if (a & 1) return b;
    double x = reals[4], y = reals[5];
    long long first = dynamic(a, b), second = leaf(c);
    return first * a + second * b + c + (long long)(x * reals[0] + y);
}

static void unwind_once(CONTEXT *context) {
    DWORD64 base = 0, frame = 0;
    void *data = NULL;
    RUNTIME_FUNCTION *function = RtlLookupFunctionEntry(context->Rip, &base, NULL);
    if (function) {
        RtlVirtualUnwind(UNW_FLAG_NHANDLER, base, context->Rip, function, context, &data, &frame, NULL);
        return;
    }
    context->Rip = *(DWORD64 *)context->Rsp; /* NOLINT(performance-no-int-to-ptr) */
    context->Rsp += 8;
}

static int is_as_at_entry(const CONTEXT *c) {
    const CONTEXT *e = &at_entry;
    return c->Rip == return_address && c->Rsp == e->Rsp + 8 && c->Rbx == e->Rbx && c->Rbp == e->Rbp &&
           c->Rsi == e->Rsi && c->Rdi == e->Rdi && !memcmp(&c->R12, &e->R12, 4 * sizeof c->R12) &&
           !memcmp(&c->Xmm6, &e->Xmm6, 10 * sizeof c->Xmm6);
}

static LONG on_step(EXCEPTION_POINTERS *exception) {
    CONTEXT *context = exception->ContextRecord;
    if (exception->ExceptionRecord->ExceptionCode != EXCEPTION_SINGLE_STEP) return EXCEPTION_CONTINUE_SEARCH;
    if (context->Rip == (DWORD64)outer) {
        at_entry = *context;
        return_address = *(DWORD64 *)context->Rsp; /* NOLINT(performance-no-int-to-ptr) */
    }
    if (context->Rip == return_address) return EXCEPTION_CONTINUE_EXECUTION;
    context->EFlags |= TRAP_FLAG;
    /* libgcc's probe, which llc calls, has no table. */
    DWORD64 base = 0;
    if (!return_address || !RtlLookupFunctionEntry(context->Rip, &base, NULL)) return EXCEPTION_CONTINUE_EXECUTION;
    CONTEXT caller = *context;
    while (caller.Rsp <= at_entry.Rsp) unwind_once(&caller);
    steps++;
    right += is_as_at_entry(&caller);
    return EXCEPTION_CONTINUE_EXECUTION;
}

int main(void) {
    long long (*volatile call)(long long, long long, long long) = outer;
    long long expected = call(2, 3, 4);
    AddVectoredExceptionHandler(1, on_step);
    __asm__ volatile("pushfq; orq $0x100, (%%rsp); popfq" ::: "memory", "cc");
    CHECK(call(2, 3, 4) == expected);
    CHECK(steps > 80 && right == steps);
}
