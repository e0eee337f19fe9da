/* latency [ROUNDS]: the time from the first builder call to a callable function of 100 instructions, in lathe and in
 * LLVM's ORC. Both JITs are made beforehand, and take turns. At -O2 each runs its optimizer. With ROUNDS, only lathe
 * runs, that often, and its memory is shown. */
#include <lathe/lathe.h>
#include <llvm-c/Core.h>
#include <llvm-c/LLJIT.h>
#include <llvm-c/Target.h>
#include <llvm-c/TargetMachine.h>
#include <llvm-c/Transforms/PassBuilder.h>

#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <time.h>

/* A step has 12 instructions in two blocks. Three more and the return end the function. */
enum { STEPS = 8, TURNS = 20, ROUNDS_IN_TURN = 20, SAMPLES = TURNS * ROUNDS_IN_TURN };

typedef int64_t Function(int64_t *table, int64_t x);

static double now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec * 1e6 + (double)time.tv_nsec * 1e-3;
}

static void require(bool holds, const char *what) {
    if (holds) return;
    fprintf(stderr, "latency: %s\n", what);
    exit(1);
}

static int64_t result_of(Function *function) {
    int64_t table[STEPS] = {3, 1, 4, 1, 5, 9, 2, 6};
    return function(table, 77);
}

static double time_lathe(LatheContext *context, LatheJit *jit, int64_t *result) {
    double start = now();
    LatheModule *module = lathe_module_create(context, "latency");
    LatheType *number = lathe_int_type(module, 64);
    LatheValue *function = lathe_function(
        module, "f", lathe_function_type(number, (LatheType *[]){lathe_pointer_type(module), number}, 2, false));
    LatheValue *table = lathe_parameter(function, 0), *x = lathe_parameter(function, 1);
    LatheBlock *b = lathe_block(function);
    for (int step = 0; step < STEPS; step++) {
        LatheBlock *stores = lathe_block(function), *next = lathe_block(function);
        LatheValue *place = lathe_element_address(b, number, table, (LatheValue *[]){lathe_int(number, step)}, 1),
                   *y = lathe_load(b, number, place);
        x = lathe_binary(b, LATHE_ADD, lathe_binary(b, LATHE_MUL, x, lathe_int(number, 31 + step)), y);
        x = lathe_binary(b, LATHE_XOR, x, lathe_binary(b, LATHE_LSHR, x, lathe_int(number, 7)));
        lathe_branch(b, lathe_compare(b, LATHE_SLT, lathe_binary(b, LATHE_AND, x, lathe_int(number, 15)), y), stores,
                     next);
        lathe_store(stores, x, place);
        lathe_jump(stores, next);
        b = next;
        x = lathe_binary(b, LATHE_SUB, x, y);
    }
    lathe_return(b, lathe_binary(b, LATHE_ADD, lathe_binary(b, LATHE_SHL, x, lathe_int(number, 1)),
                                 lathe_load(b, number, table)));
    LatheCode *code = lathe_jit_add(jit, module);
    Function *compiled = code ? (Function *)lathe_jit_lookup(jit, "f") : NULL;
    double time = now() - start;
    require(compiled, lathe_error(context));
    *result = result_of(compiled);
    lathe_jit_remove(code);
    lathe_module_free(module);
    return time;
}

static LLVMModuleRef build_in_llvm(LLVMContextRef context) {
    LLVMModuleRef module = LLVMModuleCreateWithNameInContext("latency", context);
    LLVMTypeRef number = LLVMInt64TypeInContext(context);
    LLVMValueRef function = LLVMAddFunction(
        module, "f", LLVMFunctionType(number, (LLVMTypeRef[]){LLVMPointerTypeInContext(context, 0), number}, 2, false));
    LLVMValueRef table = LLVMGetParam(function, 0), x = LLVMGetParam(function, 1);
    LLVMBuilderRef b = LLVMCreateBuilderInContext(context);
    LLVMPositionBuilderAtEnd(b, LLVMAppendBasicBlockInContext(context, function, ""));
    for (unsigned step = 0; step < STEPS; step++) {
        LLVMBasicBlockRef stores = LLVMAppendBasicBlockInContext(context, function, ""),
                          next = LLVMAppendBasicBlockInContext(context, function, "");
        LLVMValueRef place =
                         LLVMBuildGEP2(b, number, table, (LLVMValueRef[]){LLVMConstInt(number, step, false)}, 1, ""),
                     y = LLVMBuildLoad2(b, number, place, "");
        x = LLVMBuildAdd(b, LLVMBuildMul(b, x, LLVMConstInt(number, 31 + step, false), ""), y, "");
        x = LLVMBuildXor(b, x, LLVMBuildLShr(b, x, LLVMConstInt(number, 7, false), ""), "");
        LLVMBuildCondBr(b, LLVMBuildICmp(b, LLVMIntSLT, LLVMBuildAnd(b, x, LLVMConstInt(number, 15, false), ""), y, ""),
                        stores, next);
        LLVMPositionBuilderAtEnd(b, stores);
        LLVMBuildStore(b, x, place);
        LLVMBuildBr(b, next);
        LLVMPositionBuilderAtEnd(b, next);
        x = LLVMBuildSub(b, x, y, "");
    }
    LLVMBuildRet(b, LLVMBuildAdd(b, LLVMBuildShl(b, x, LLVMConstInt(number, 1, false), ""),
                                 LLVMBuildLoad2(b, number, table, ""), ""));
    LLVMDisposeBuilder(b);
    return module;
}

/* `machine` is null for no optimizer. */
static LLVMModuleRef optimized(LLVMModuleRef module, LLVMTargetMachineRef machine) {
    if (!machine) return module;
    LLVMPassBuilderOptionsRef options = LLVMCreatePassBuilderOptions();
    require(!LLVMRunPasses(module, "default<O2>", machine, options), "LLVM cannot optimize the function");
    LLVMDisposePassBuilderOptions(options);
    return module;
}

static double time_orc(LLVMOrcLLJITRef jit, LLVMTargetMachineRef machine, LLVMContextRef context,
                       LLVMOrcThreadSafeContextRef owner, int64_t *result) {
    LLVMOrcResourceTrackerRef tracker = LLVMOrcJITDylibCreateResourceTracker(LLVMOrcLLJITGetMainJITDylib(jit));
    LLVMOrcExecutorAddress address = 0;
    double start = now();
    bool has_failed =
        LLVMOrcLLJITAddLLVMIRModuleWithRT(
            jit, tracker, LLVMOrcCreateNewThreadSafeModule(optimized(build_in_llvm(context), machine), owner)) ||
        LLVMOrcLLJITLookup(jit, &address, "f");
    double time = now() - start;
    require(!has_failed, "ORC cannot compile the function");
    *result = result_of((Function *)address); /* NOLINT(performance-no-int-to-ptr): that is ORC's type */
    require(!LLVMOrcResourceTrackerRemove(tracker), "ORC cannot remove the function");
    LLVMOrcReleaseResourceTracker(tracker);
    return time;
}

static LLVMTargetMachineRef host_machine(bool optimizes) {
    LLVMTargetRef target = NULL;
    char *triple = LLVMGetDefaultTargetTriple(), *error = NULL;
    require(!LLVMInitializeNativeTarget() && !LLVMInitializeNativeAsmPrinter() &&
                !LLVMGetTargetFromTriple(triple, &target, &error),
            "LLVM lacks the host");
    return LLVMCreateTargetMachine(target, triple, LLVMGetHostCPUName(), LLVMGetHostCPUFeatures(),
                                   optimizes ? LLVMCodeGenLevelDefault : LLVMCodeGenLevelNone, LLVMRelocPIC,
                                   LLVMCodeModelSmall);
}

static LLVMOrcLLJITRef start_orc(LLVMTargetMachineRef machine) {
    LLVMOrcLLJITBuilderRef builder = LLVMOrcCreateLLJITBuilder();
    LLVMOrcLLJITBuilderSetJITTargetMachineBuilder(builder,
                                                  LLVMOrcJITTargetMachineBuilderCreateFromTargetMachine(machine));
    LLVMOrcLLJITRef jit = NULL;
    require(!LLVMOrcCreateLLJIT(&jit, builder), "ORC cannot start");
    return jit;
}

static int compare_times(const void *a, const void *b) { return *(const double *)a < *(const double *)b ? -1 : 1; }

static double median(double *times) {
    qsort(times, SAMPLES, sizeof *times, compare_times);
    return times[SAMPLES / 2];
}

static void compare(LatheContext *context, LatheJit *jit, const char *level) {
    LLVMOrcLLJITRef orc = start_orc(host_machine(*level != '0'));
    LLVMTargetMachineRef for_optimizer = *level != '0' ? host_machine(true) : NULL;
    LLVMContextRef llvm = LLVMContextCreate();
    LLVMOrcThreadSafeContextRef owner = LLVMOrcCreateNewThreadSafeContextFromLLVMContext(llvm);
    double ours[SAMPLES], theirs[SAMPLES];
    int64_t our_result = 0, their_result = 1;
    lathe_set_option(context, "O", level);
    for (int turn = 0; turn < SAMPLES; turn += ROUNDS_IN_TURN) {
        for (int i = turn; i < turn + ROUNDS_IN_TURN; i++) ours[i] = time_lathe(context, jit, &our_result);
        for (int i = turn; i < turn + ROUNDS_IN_TURN; i++)
            theirs[i] = time_orc(orc, for_optimizer, llvm, owner, &their_result);
    }
    require(our_result == their_result, "the two functions give different results");
    printf("-O%s: lathe %.1f us, ORC %.0f us, %.1f times sooner\n", level, median(ours), median(theirs),
           median(theirs) / median(ours));
}

int main(int count, char **arguments) {
    LatheContext *context = lathe_context_create();
    LatheJit *jit = lathe_jit_create(context, NULL, NULL);
    long rounds = count > 1 ? strtol(arguments[1], NULL, 10) : 0;
    for (long round = 1, shown = 1000; round <= rounds; round++) {
        struct rusage usage;
        lathe_set_option(context, "O", round % 2 ? "0" : "2");
        time_lathe(context, jit, &(int64_t){0});
        if (round != shown || getrusage(RUSAGE_SELF, &usage)) continue;
        printf("%ld rounds: at most %ld KiB resident\n", round, usage.ru_maxrss);
        shown *= 10;
    }
    for (int optimizes = 0; !rounds && optimizes < 2; optimizes++) compare(context, jit, optimizes ? "2" : "0");
    lathe_context_free(context);
    return 0;
}
