/* Tells the unwinder, debuggers and perf of code. */
#include "jit/internal.h"
#include "support/buffer.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

/* gdb stops in the function, and reads the list. It finds both by these names, so they are the library's only
 * exports beyond the API. They are weak since another JIT in the program may have them too. */
typedef struct DebuggerList {
    uint32_t version, action;
    DebuggerEntry *relevant, *first;
} DebuggerList;

enum { DEBUGGER_ADD = 1, DEBUGGER_REMOVE };

/* NOLINTBEGIN(*-reserved-identifier,cert-dcl*) */
__attribute__((weak, visibility("protected"))) DebuggerList __jit_debug_descriptor = {.version = 1};
__attribute__((weak, visibility("protected"), noinline)) void __jit_debug_register_code(void) {
    __asm__ volatile("" ::: "memory");
}
/* NOLINTEND(*-reserved-identifier,cert-dcl*) */

static pthread_mutex_t debugger_lock = PTHREAD_MUTEX_INITIALIZER;

/* The caller holds the lock. */
static void notify_debugger(DebuggerEntry *entry, uint32_t action) {
    __jit_debug_descriptor.relevant = entry;
    __jit_debug_descriptor.action = action;
    __jit_debug_register_code();
}

static void add_debugger_entry(DebuggerEntry *entry) {
    assert(!entry->previous);
    pthread_mutex_lock(&debugger_lock);
    entry->next = __jit_debug_descriptor.first;
    if (entry->next) entry->next->previous = entry;
    __jit_debug_descriptor.first = entry;
    notify_debugger(entry, DEBUGGER_ADD);
    pthread_mutex_unlock(&debugger_lock);
}

static void remove_debugger_entry(DebuggerEntry *entry) {
    pthread_mutex_lock(&debugger_lock);
    if (entry->next) entry->next->previous = entry->previous;
    if (entry->previous)
        entry->previous->next = entry->next;
    else
        __jit_debug_descriptor.first = entry->next;
    notify_debugger(entry, DEBUGGER_REMOVE);
    pthread_mutex_unlock(&debugger_lock);
}

/* Returns an object file for gdb, with each section at its address in memory. Of the loaded sections, only the
 * unwinder's table keeps its bytes. The sections of `object` are changed to match. */
static Text describe_to_debugger(JitCode *code, Object *object) {
    FOR_EACH(section, object->sections) {
        if (!(section->spec.flags & SECTION_LOADED)) continue;
        uint8_t *start = code->base + section->address;
        section->address = (uintptr_t)start;
        section->relocations.count = 0;
        if (start != code->unwind_table)
            section->spec.type = SECTION_ZEROS;
        else
            FOR_EACH(piece, section->pieces) ((Piece *)*piece)->bytes = start + (*piece)->offset;
    }
    return arena_join(&code->arena, write_object(object));
}

/* Adds a line "ADDRESS SIZE NAME" for each function to the map that perf reads. It takes one write, so that the lines
 * of several JITs do not mix. */
static void tell_perf(const Object *object) {
    Buffer lines = {.arena = object->arena};
    FOR_EACH(symbol, object->symbols) {
        if (symbol->type != SYMBOL_FUNCTION || !symbol->section) continue;
        if (symbol->name.size && memchr(symbol->name.data, '\n', symbol->name.size)) continue;
        put_format(&lines, "%llx %llx %.*s\n",
                   (unsigned long long)object->sections.items[symbol->section - 1].address + symbol->value,
                   (unsigned long long)symbol->size, TEXT_ARG(symbol->name));
    }
    const char *path = arena_format(object->arena, "/tmp/perf-%d.map", (int)getpid()).data;
    int file = open(path, O_WRONLY | O_CREAT | O_APPEND | O_NOFOLLOW | O_CLOEXEC, 0600);
    bool is_written = file >= 0 && write(file, lines.items, lines.count) == lines.count;
    int error = errno;
    if (file >= 0) close(file);
    if (!is_written) fail(object->arena->trap, "cannot write '%s': %s", path, strerror(error));
}

void announce_code(JitCode *code, Object *object, bool writes_perf_map) {
    Jit *jit = code->jit;
    Text file = describe_to_debugger(code, object);
    if (writes_perf_map) tell_perf(object);
    if (code->unwind_table && !jit->register_frame) {
        jit->deregister_frame = (void (*)(void *))find_in_runtime(jit, "__deregister_frame");
        jit->register_frame = (void (*)(void *))find_in_runtime(jit, "__register_frame");
        if (!jit->register_frame)
            fail(object->arena->trap, "code that can be unwound needs libgcc_s.so.1, which cannot be loaded");
    }
    if (code->unwind_table) jit->register_frame(code->unwind_table);
    code->debugger_entry = (DebuggerEntry){.file = file.data, .size = file.size};
    add_debugger_entry(&code->debugger_entry);
}

void withdraw_code(JitCode *code) {
    if (!code->debugger_entry.file) return;
    remove_debugger_entry(&code->debugger_entry);
    if (code->unwind_table) code->jit->deregister_frame(code->unwind_table);
}
