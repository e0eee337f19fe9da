/* Functions that can be replaced, and compiled at their first call.
 *
 * Such a function's symbol stands for a "gate": code that jumps through a word. The gate is a JitCode of its own, and
 * the only definition of the name that is not weak, so everything links to it. A module's definition is made weak
 * before it is compiled, so that even its own callers go through the gate and do not inline it. That is a "body".
 *
 *     gate:  load the address of the Gate          Gate   target:      the latest body that is linked,
 *            jump to its target                                        or else the JIT's routine for first calls
 *                                                         first_call:  what that routine calls
 *
 * Replacing a body is one atomic store to the target. No code changes. */
#include "jit/internal.h"

#include <stdio.h>
#include <stdlib.h>

/* The target's code knows the first two fields. */
typedef struct Gate {
    _Atomic(void *) target;
    void *(*first_call)(struct Gate *gate);
    JitCode *code;
    JitResolver *maker;
    void *data;
} Gate;

enum { CODE_ALIGNMENT = 16 };

static Gate *gate_of(const Export *export) { return (Gate *)export->code->room.starts[WRITABLE_PART]; }

/* A gate that was removed is not aimed again when a body goes, so it must lead to none for good. */
static void aim(const Export *export) {
    Jit *jit = export->code->jit;
    const Export *body = export->code->is_exported ? find_body(jit, export->name, LINKED_BODY) : NULL;
    atomic_store_explicit(&gate_of(export)->target, body ? address_of_export(body) : jit->first_call,
                          memory_order_release);
}

void aim_gates(const JitCode *code) {
    if (!code->jit->first_call) return;
    FOR_EACH(export, code->exports) {
        const Export *gate = export->is_gate ? export : find_export(code->jit, export->name);
        if (gate && gate->is_gate) aim(gate);
    }
}

static _Noreturn void give_up(const char *name, const char *reason) {
    fprintf(stderr, "lathe: '%s' was called, and has no body%s%s\n", name, *reason ? ": " : "", reason);
    abort();
}

/* The latest body that is linked, or else the latest of all, once that is linked. Null where there is neither. */
static void *link_body(const Jit *jit, Text name) {
    const Export *body = find_body(jit, name, LINKED_BODY);
    if (!body) body = find_body(jit, name, ANY_BODY);
    return body && link_jit_code(body->code) ? address_of_export(body) : NULL;
}

/* Returns what the call goes on to. Threads that come meanwhile wait for the lock, and then find the body. */
static void *first_call(Gate *gate) {
    Jit *jit = gate->code->jit;
    take_lock(jit->lock);
    Text name = gate->code->exports.items->name;
    if (!find_body(jit, name, LINKED_BODY)) *jit->trap->message = 0;
    void *target = link_body(jit, name);
    if (!target && gate->maker) {
        target = gate->maker(gate->data, name.data);
        /* The maker may have looked the name up, but going to the gate again might never end. */
        if (!target || target == handle_of_code(gate->code)) target = link_body(jit, name);
    }
    if (!target) give_up(name.data, jit->trap->message);
    give_lock(jit->lock);
    return target;
}

static void take_room_for(JitCode *code, size_t code_size, size_t data_size) {
    RoomRequest request = {PLAIN_CODE, {code_size, data_size}, {CODE_ALIGNMENT, sizeof(void *)}, 0};
    code->room = take_room(code->jit, &request);
}

/* The routine is a module without symbols, which stays until the JIT goes. */
static void add_first_call(Jit *jit) {
    uint8_t bytes[LONGEST_FIRST_CALL] = {0};
    JitCode *code = new_jit_code(jit);
    if (!code) fail(jit->trap, "out of memory");
    code->state = CODE_LINKED;
    take_room_for(code, sizeof bytes, 0);
    jit->model->write_first_call(bytes);
    seal_room(code, bytes);
    jit->first_call = handle_of_code(code);
}

void load_jit_gate(JitCode *code, Text name, JitResolver *maker, void *data) {
    enum { LONGEST_GATE = 64 };
    Jit *jit = code->jit;
    assert(2 * jit->model->stub_size <= LONGEST_GATE);
    const Export *known = find_export(jit, name);
    if (known) fail(jit->trap, "'%.*s' is already defined, by %s", TEXT_ARG(name), known->code->name);
    if (!jit->first_call) add_first_call(jit);
    code->name = "lathe_jit_declare";
    code->state = CODE_LINKED;
    take_room_for(code, 2 * jit->model->stub_size, sizeof(Gate));
    Export export = {.name = arena_format(&code->arena, "%.*s", TEXT_ARG(name)),
                     .address = handle_of_code(code),
                     .code = code,
                     .is_function = true,
                     .is_gate = true};
    PUSH(&code->arena, code->exports, export);
    Gate *gate = gate_of(&export);
    *gate = (Gate){jit->first_call, first_call, code, maker, data};

    uint8_t bytes[LONGEST_GATE] = {0};
    uintptr_t at = (uintptr_t) export.address;
    unsigned size = jit->model->load_address(bytes, at, GATE_REGISTER, (uintptr_t)gate);
    jit->model->write_stub(bytes + size, at + size, (uintptr_t)&gate->target);
    seal_room(code, bytes);
    add_exports(code);
}

void offer_bodies(const Jit *jit, Module *module) {
    if (!jit->first_call) return;
    FOR_EACH(each, module->globals) {
        Global *global = *each;
        if (!global->is_defined || has_local_linkage(global) || global->type->shape != SHAPE_FUNCTION) continue;
        const Export *export = find_export(jit, global->name);
        if (!export || !export->is_gate) continue;
        global->is_defined = global->linkage != LINKAGE_AVAILABLE_EXTERNALLY;
        global->linkage = global->is_defined ? LINKAGE_WEAK : LINKAGE_EXTERNAL;
    }
}
