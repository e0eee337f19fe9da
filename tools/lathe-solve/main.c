/* lathe-solve: the command line. */
#include "cache.h"
#include "commands.h"
#include "proof.h"
#include "support/leftovers.h"
#include "support/threads.h"

#include <getopt.h>
#include <stdio.h>

enum { DEFAULT_EFFORT = 30000, MOST_EFFORT = 4000000, DEFAULT_DEPTH = 3, MOST_DEPTH = 16 };

static const char help[] =
    "usage: lathe-solve COMMAND [flags] FILE...\n\n"
    "  prove [FILE.rules...]  prove the compiler's rules, or those of the files\n"
    "  harvest MODULE...      write the integer expressions of LLVM IR in Souper's format\n"
    "  check FILE.opt...      say of each of Souper's replacements whether it is valid\n"
    "  infer FILE.opt...      search for a cheaper right side for each left one\n\n"
    "  --target NAME   whose rules (prove) or costs (infer): x86_64, aarch64, hexagon or riscv64; for prove also "
    "legalize, "
    "combine or optimize\n"
    "  --only PATTERN  only the rules (prove) or functions (harvest) whose names match the shell pattern\n"
    "  --depth N       harvest expressions of at most N levels (default: 3)\n"
    "  --most N        harvest only the N best\n"
    "  --combined      harvest what the optimizing tier leaves, in place of the input\n"
    "  --optimized     harvest what -optimize-ir leaves of raw IR; it goes with --combined too\n"
    "  --rules         infer lathe's rules, in place of Souper's replacements\n"
    "  --shard I/N     infer only every Nth left side, from the Ith on; I counts from 1\n"
    "  --effort N      give the solver N thousand steps for each question (default: 30000)\n"
    "  --cache FOLDER  where results are kept; 'none' keeps nothing (default: ~/.cache/lathe)\n"
    "  -j N            use N threads (default: the usable cores)\n"
    "  --verbose       name each rule as its proof starts\n\n"
    "The exit status is 0 where all holds, 1 where a rule or a replacement does not, and 2 otherwise.\n";

static unsigned count_from(Arena *arena, Text text, const char *flag, unsigned most) {
    uint64_t number = 0;
    if (!text_to_number(text, 10, &number) || !number || number > most)
        fail(arena->trap, "%s needs a number from 1 to %u", flag, most);
    return (unsigned)number;
}

static void apply_flag(Arena *arena, Options *options, int flag) {
    Text value = text_of(optarg);
    switch (flag) {
    case 't':
        options->target = optarg;
        if (find_theory(optarg) < 0) fail(arena->trap, "unknown target '%s'", optarg);
        break;
    case 'o': options->only = optarg; break;
    case 'd': options->depth = count_from(arena, value, "--depth", MOST_DEPTH); break;
    case 'm': options->most = count_from(arena, value, "--most", INT32_MAX); break;
    case 'C': options->passes.combines = true; break;
    case 'O': options->passes.optimizes = true; break;
    case 'r': options->writes_rules = true; break;
    case 's': {
        Text first = text_split(&value, '/');
        options->shards = count_from(arena, value, "--shard I/N, for N,", INT32_MAX);
        options->shard = count_from(arena, first, "--shard I/N, for I,", options->shards) - 1;
        break;
    }
    case 'e': options->effort = count_from(arena, value, "--effort", MOST_EFFORT); break;
    case 'c': options->cache = text_is(value, "none") ? NULL : optarg; break;
    case 'j': options->threads = count_from(arena, value, "-j", MAX_THREADS); break;
    case 'v': options->is_verbose = true; break;
    default: fail(arena->trap, "'lathe-solve --help' lists the flags");
    }
}

static int run(Arena *arena, int count, char **arguments) {
    static const struct option flags[] = {{"target", 1, NULL, 't'},
                                          {"only", 1, NULL, 'o'},
                                          {"depth", 1, NULL, 'd'},
                                          {"most", 1, NULL, 'm'},
                                          {"combined", 0, NULL, 'C'},
                                          {"rules", 0, NULL, 'r'},
                                          {"shard", 1, NULL, 's'},
                                          {"effort", 1, NULL, 'e'},
                                          {"cache", 1, NULL, 'c'},
                                          {"verbose", 0, NULL, 'v'},
                                          {"optimized", 0, NULL, 'O'},
                                          {"help", 0, NULL, 'h'},
                                          {0}};
    static int (*const commands[])(Arena *, const Options *) = {run_prove, run_harvest, run_check, run_infer};
    Options options = {.cache = default_cache(arena),
                       .threads = usable_cores(),
                       .effort = DEFAULT_EFFORT,
                       .depth = DEFAULT_DEPTH,
                       .most = INT32_MAX,
                       .shards = 1};
    for (int flag; (flag = getopt_long(count, arguments, "j:", flags, NULL)) != -1;) {
        if (flag == 'h') return fputs(help, stdout) < 0 ? STATUS_UNDECIDED : 0;
        apply_flag(arena, &options, flag);
    }
    int command = optind < count ? word_index("prove harvest check infer", text_of(arguments[optind])) : -1;
    if (command < 0) fail(arena->trap, "the command is prove, harvest, check or infer; 'lathe-solve --help' says more");
    options.files = (const char *const *)arguments + optind + 1;
    options.file_count = (unsigned)(count - optind - 1);
    bool needs_files = commands[command] != run_prove;
    if (needs_files && !options.file_count)
        fail(arena->trap, "%s needs a file; '-' is standard input", arguments[optind]);
    /* Gives conversions a value outside their range too, where the IR has poison, and so keeps formulas to bit vectors.
     */
    Z3_global_param_set("rewriter.hi_fp_unspecified", "true");
    int status = commands[command](arena, &options);
    arena->trap->file = arena->trap->position = NULL;
    if (fflush(stdout) || ferror(stdout)) fail(arena->trap, "cannot write the output");
    return status;
}

int main(int count, char **arguments) {
    static Trap trap;
    static Arena arena = {.trap = &trap};
    clean_up_on_signals();
    if (!setjmp(trap.jump)) return run(&arena, count, arguments);
    fprintf(stderr, "lathe-solve: %s\n", trap.message);
    return STATUS_UNDECIDED;
}
