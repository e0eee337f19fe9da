/* What happens between two passes: -time-passes, -print-after, -stop-after and -verify-machineinstrs. */
#include "driver/pipeline.h"
#include "finish/finish.h"
#include "ir/print.h"
#include "regalloc/regalloc.h"
#include "select/select.h"

#include <assert.h>

static bool prints_after(const CompileOptions *options, Pass pass) {
    if (options->print_after >> pass & 1) return true;
    /* A pipeline that stops early gives its last pass's dump in place of the output. */
    return options->stop_after == pass && pass != PASS_EMIT && options->output != OUTPUT_NOTHING;
}

static void print_after(Buffer *dump, Pass pass, const Function *function, MachineFunction *code) {
    put_format(dump, "; after %.*s\n", TEXT_ARG(word_at(PASS_NAMES, pass)));
    if (code)
        print_machine_function(dump, code);
    else
        print_function(dump, function, operation_name);
}

static void verify_after(Pass pass, const Function *function, MachineFunction *code) {
    switch (pass) {
    case PASS_READ:
    case PASS_LEGALIZE:
    case PASS_COMBINE: verify_function(function); break;
    case PASS_SELECT: verify_machine_function(code); break;
    case PASS_ALLOCATE: check_allocation(code); break;
    case PASS_FINISH:
        verify_final_code(code);
        check_final_code(code);
        break;
    default: break;
    }
}

bool after_pass(Pipeline *pipeline, Pass pass, const Function *function, MachineFunction *code) {
    const CompileOptions *options = pipeline->options;
    assert((code != NULL) == (pass >= PASS_SELECT));
    if (options->time_passes) pipeline->seconds[pass] += lap(&pipeline->clock);
    if (prints_after(options, pass)) print_after(&pipeline->dump, pass, function, code);
    if (options->verify) {
        verify_after(pass, function, code);
        lap(&pipeline->clock); /* the checks are charged to no pass */
    }
    return options->stop_after != pass;
}
