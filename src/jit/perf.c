/* Tells perf of code, in either of its two ways: a map of names, or a jitdump, which also holds the code and its source
 * lines (tools/perf/Documentation/jitdump-specification.txt in Linux). Each module takes one write to each file, so
 * that the records of several JITs do not mix. */
#include "dwarf/debug.h"
#include "jit/internal.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

enum { OWNER_ONLY = 0600 };

static void append_to_file(Trap *trap, const char *path, const Buffer *bytes) {
    int file = open(path, O_WRONLY | O_CREAT | O_APPEND | O_NOFOLLOW | O_CLOEXEC, OWNER_ONLY);
    bool is_written = file >= 0 && write(file, bytes->items, bytes->count) == bytes->count;
    int error = errno;
    if (file >= 0) close(file);
    if (!is_written) fail(trap, "cannot write '%s': %s", path, strerror(error));
}

/* 0 for a symbol that is no function of this module. */
static uint64_t function_address(const Object *object, const Symbol *symbol) {
    if (symbol->type != SYMBOL_FUNCTION || !symbol->section) return 0;
    return object->sections.items[symbol->section - 1].address + symbol->value;
}

/* A line "ADDRESS SIZE NAME" for each function. */
static void write_map(const Object *object) {
    Buffer lines = {.arena = object->arena};
    FOR_EACH(symbol, object->symbols) {
        if (!function_address(object, symbol)) continue;
        if (symbol->name.size && memchr(symbol->name.data, '\n', symbol->name.size)) continue;
        put_format(&lines, "%llx %llx %.*s\n", (unsigned long long)function_address(object, symbol),
                   (unsigned long long)symbol->size, TEXT_ARG(symbol->name));
    }
    append_to_file(object->arena->trap, arena_format(object->arena, "/tmp/perf-%d.map", (int)getpid()).data, &lines);
}

/* By the clock of "perf record -k 1". */
static uint64_t timestamp(void) {
    enum { NANOSECONDS = 1000000000 };
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (uint64_t)now.tv_sec * NANOSECONDS + (uint64_t)now.tv_nsec;
}

/* Makes the file with its header, unless this process has. perf learns of the file from an executable mapping of it,
 * which therefore stays. Leaves the cause of a failure in errno. */
static bool start_dump(const char *path, const Target *target) {
    enum { MAGIC = 0x4a695444, VERSION = 1 };
    const struct {
        uint32_t magic, version, size, machine, padding, process;
        uint64_t time, flags;
    } header = {MAGIC,       VERSION, sizeof header, target->platform->relocations->machine, 0, (uint32_t)getpid(),
                timestamp(), 0};
    static pid_t started_by; /* until then, a file of this name is an earlier process's */
    lock_shared_state();
    if (started_by != getpid()) unlink(path);
    started_by = getpid();
    int file = open(path, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, OWNER_ONLY);
    bool is_ready = file < 0 ? errno == EEXIST
                             : write(file, &header, sizeof header) == sizeof header &&
                                   mmap(NULL, page_size(), PROT_READ | PROT_EXEC, MAP_PRIVATE, file, 0) != MAP_FAILED;
    int error = errno;
    if (file >= 0) close(file);
    unlock_shared_state();
    errno = error;
    return is_ready;
}

enum { RECORD_CODE = 0, RECORD_LINES = 2 };

static uint32_t start_record(Buffer *out, uint32_t kind) {
    uint32_t start = out->count;
    put_little(out, kind, sizeof(uint32_t));
    put_zeros(out, sizeof(uint32_t));
    put_little(out, timestamp(), sizeof(uint64_t));
    return start;
}

static void end_record(Buffer *out, uint32_t start) {
    store_little(out->items + start + sizeof(uint32_t), out->count - start, sizeof(uint32_t));
}

/* perf ends the last line at the last entry, so one more stands at the function's end. */
static void put_lines(Buffer *out, const Object *object, const Unit *unit, uint64_t address) {
    LineRows rows = list_lines(object->arena, unit->debug);
    if (!rows.count) return;
    LineRow end = LAST(rows);
    end.offset = (uint32_t)unit->symbol_size;
    PUSH(object->arena, rows, end);
    uint32_t start = start_record(out, RECORD_LINES);
    put_little(out, address, sizeof(uint64_t));
    put_little(out, rows.count, sizeof(uint64_t));
    FOR_EACH(row, rows) {
        put_little(out, address + row->offset, sizeof(uint64_t));
        put_little(out, row->line, sizeof(uint32_t));
        put_zeros(out, sizeof(uint32_t)); /* the discriminator */
        put_text(out, full_path_of_file(object->module, row->file));
        put_byte(out, 0);
    }
    end_record(out, start);
}

static void put_code(Buffer *out, const JitCode *code, Text name, uint64_t address, uint64_t size) {
    static atomic_ullong count;
    uint32_t start = start_record(out, RECORD_CODE);
    put_little(out, (uint32_t)getpid(), sizeof(uint32_t));
    put_little(out, (uint32_t)gettid(), sizeof(uint32_t));
    const uint64_t fields[] = {address, address, size, atomic_fetch_add(&count, 1)};
    put_bytes(out, fields, sizeof fields);
    put_format(out, "%.*s", TEXT_ARG(name));
    put_byte(out, 0);
    put_bytes(out, place_of(code, address), size);
    end_record(out, start);
}

static void write_dump(const JitCode *code, const Object *object, const char *folder) {
    const char *path = arena_format(object->arena, "%s/jit-%d.dump", folder, (int)getpid()).data;
    if (!start_dump(path, object->module->target))
        fail(object->arena->trap, "cannot write '%s': %s", path, strerror(errno));
    Buffer records = {.arena = object->arena};
    FOR_EACH(id, object->module->order) {
        const Unit *unit = object->units[*id];
        const Global *global = module_global(object->module, *id);
        if (!unit || global->kind != GLOBAL_FUNCTION) continue;
        uint64_t address = address_of_label(object, unit, unit->symbol_label);
        if (unit->debug) put_lines(&records, object, unit, address);
        put_code(&records, code, global->name, address, unit->symbol_size);
    }
    append_to_file(object->arena->trap, path, &records);
}

void tell_perf(const JitCode *code, const Object *object, const Profiling *profiling) {
    if (profiling->writes_map) write_map(object);
    if (profiling->dump_folder) write_dump(code, object, profiling->dump_folder);
}
