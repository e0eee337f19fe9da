/* A plugin for qemu-user. Appends to the file that its one argument names how many instructions each function ran.
 * Debian has no header for the interface, so what is used of it is declared here. */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef struct Translation Translation;
typedef struct Instruction Instruction;

void qemu_plugin_register_vcpu_tb_trans_cb(uint64_t plugin, void (*callback)(uint64_t, Translation *));
void qemu_plugin_register_vcpu_tb_exec_cb(Translation *block, void (*callback)(unsigned, void *), int flags,
                                          void *data);
void qemu_plugin_register_atexit_cb(uint64_t plugin, void (*callback)(uint64_t, void *), void *data);
size_t qemu_plugin_tb_n_insns(const Translation *block);
Instruction *qemu_plugin_tb_get_insn(const Translation *block, size_t index);
const char *qemu_plugin_insn_symbol(const Instruction *instruction);

const int qemu_plugin_version = 1;

typedef struct Counter {
    uint64_t runs, size;
    const char *function;
    struct Counter *next;
} Counter;

static Counter *counters;

static void count(unsigned processor, void *counter) {
    (void)processor;
    ((Counter *)counter)->runs++;
}

static void translate(uint64_t plugin, Translation *block) {
    (void)plugin;
    Counter *counter = malloc(sizeof *counter);
    if (!counter) abort();
    *counter = (Counter){0, qemu_plugin_tb_n_insns(block), qemu_plugin_insn_symbol(qemu_plugin_tb_get_insn(block, 0)),
                         counters};
    qemu_plugin_register_vcpu_tb_exec_cb(block, count, 0, counters = counter);
}

static void report(uint64_t plugin, void *file) {
    (void)plugin;
    for (const Counter *counter = counters; counter; counter = counter->next)
        if (counter->function)
            fprintf(file, "%s %llu\n", counter->function, (unsigned long long)counter->runs * counter->size);
    fclose(file);
}

int qemu_plugin_install(uint64_t plugin, const void *information, int argument_count, char **arguments) {
    (void)information;
    FILE *file = argument_count == 1 && strchr(arguments[0], '=') ? fopen(strchr(arguments[0], '=') + 1, "a") : NULL;
    if (!file) return 1;
    qemu_plugin_register_vcpu_tb_trans_cb(plugin, translate);
    qemu_plugin_register_atexit_cb(plugin, report, file);
    return 0;
}
