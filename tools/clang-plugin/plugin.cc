// Has lathe optimize and generate clang's machine code, within clang: clang-22 -fpass-plugin=lathe-clang.so
//
// Clang calls the plugin at four moments:
//
//   1. As it loads it. command.c then deals with the flags under which the last call would never come.
//   2. As it sets up LLVM's optimizer. If the flags allow, the plugin puts a pass of its own first.
//   3. In that pass. Lathe optimizes and compiles the module, which is then hidden from LLVM's passes. If lathe cannot
//      do without those, they run as usual.
//   4. In place of the code generator. Lathe compiles the module unless it has already, and the plugin writes the code.
#include "../common/cc1_flags.h"
#include "../common/environment.h"
#include "../common/jobserver.h"
#include "../common/typed_flags.h"
#include "command.h"
#include "heap.h"
#include "reports.h"

#include <llvm/Bitcode/BitcodeWriter.h>
#include <llvm/IR/Module.h>
#include <llvm/Passes/PassBuilder.h>
#include <llvm/Plugins/PassPlugin.h>
#include <llvm/Support/CommandLine.h>
#include <llvm/Support/Signals.h>
#include <llvm/Support/StringSaver.h>
#include <llvm/Target/TargetMachine.h>

#include <memory>

namespace {

const char flags_are_hidden[] = "the plugin needs clang's flags, which -gno-codeview-command-line hides";

// The flags of clang -cc1, which it keeps in the target's options for the sake of CodeView, on every target.
class Flags {
  public:
    explicit Flags(const llvm::TargetMachine &machine) {
        llvm::StringSaver saver(allocator);
        llvm::cl::TokenizeGNUCommandLine(machine.Options.MCOptions.CommandlineArgs, saver, words);
        // Clang leaves out an empty word, as that of -I '' is. The next flag must not pass for it.
        for (size_t at = 1; at < words.size(); at++)
            if (words[at][0] == '-' && has_empty_value(words[at - 1])) words.insert(words.begin() + at, "");
    }
    bool empty() const { return words.empty(); }
    bool has(llvm::StringRef flag) const { return llvm::is_contained(words, flag); }
    Cc1Verdict apply(LatheContext *context, const std::string &source) const {
        return apply_cc1_flags(context, source.c_str(), words.data(), words.size());
    }

  private:
    llvm::BumpPtrAllocator allocator;
    llvm::SmallVector<const char *, 0> words;
};

// One try at a module.
class Compilation {
  public:
    Cc1Verdict set_up(const Flags &flags, const std::string &source, const char *filetype) {
        const bool is_ready =
            lathe_set_option(context(), "filetype", filetype) && lathe_set_option(context(), "system-assembler", "");
        return is_ready ? flags.apply(context(), source) : CC1_REFUSED;
    }

    bool compile(const llvm::Module &module) {
        llvm::SmallVector<char, 0> bitcode;
        llvm::BitcodeWriter writer(bitcode);
        writer.writeModule(module);
        writer.writeStrtab();
        const char *name = module.getSourceFileName().c_str();
        code = compile_in_job_slots(context(), name, bitcode.data(), bitcode.size(), &size);
        return code;
    }

    void deliver(llvm::Module &module, llvm::raw_pwrite_stream &out) const {
        pass_on_diagnostics(context(), module);
        out.write(static_cast<const char *>(code), size);
    }

    std::string error() const {
        const std::string reason = lathe_error(context());
        const char *flag = flag_behind(reason.c_str());
        return flag ? reason + FLAG_BEHIND_MARK + flag : reason;
    }

    LatheContext *context() const { return owner.get(); }

  private:
    std::unique_ptr<LatheContext, void (*)(LatheContext *)> owner{lathe_context_create(), lathe_context_free};
    const void *code = nullptr;
    size_t size = 0;
};

void move_globals(llvm::Module &from, llvm::Module &to) {
    to.getFunctionList().splice(to.end(), from.getFunctionList());
    for (llvm::GlobalVariable &variable : llvm::make_early_inc_range(from.globals())) {
        from.removeGlobalVariable(&variable);
        to.insertGlobalVariable(&variable);
    }
    for (llvm::GlobalAlias &alias : llvm::make_early_inc_range(from.aliases())) {
        from.removeAlias(&alias);
        to.insertAlias(&alias);
    }
    for (llvm::GlobalIFunc &resolved : llvm::make_early_inc_range(from.ifuncs())) {
        from.removeIFunc(&resolved);
        to.insertIFunc(&resolved);
    }
}

// The try with lathe's optimizer. It lasts from the second moment until it fails, or until the fourth.
struct Shortcut {
    Compilation compilation;
    bool is_verbose = false;
    // Not all of LLVM's passes can be skipped, and those that cannot would walk every function many times. So the
    // module's globals wait here meanwhile. Null until the module is compiled.
    std::unique_ptr<llvm::Module> hidden;
};

// Clang compiles one module at a time, and gives the plugin's callbacks nothing else to share.
Shortcut *shortcut = nullptr;

void end_shortcut() {
    delete shortcut;
    shortcut = nullptr;
}

struct CompileFirst : llvm::PassInfoMixin<CompileFirst> {
    static bool isRequired() { return true; }
    static llvm::PreservedAnalyses run(llvm::Module &module, llvm::ModuleAnalysisManager &) {
        const bool is_compiled = shortcut->compilation.compile(module);
        const char *reason = reason_for_llvm_passes(shortcut->compilation.context(), is_compiled);
        if (reason) {
            if (shortcut->is_verbose) llvm::errs() << LLVM_PASSES_NOTE << reason << "\n";
            end_shortcut();
            return llvm::PreservedAnalyses::all();
        }
        shortcut->hidden = std::make_unique<llvm::Module>("", module.getContext());
        move_globals(module, *shortcut->hidden);
        return llvm::PreservedAnalyses::none();
    }
};

// A PassBuilder does not give out its TargetMachine, but an explicit instantiation may name a private member. Nothing
// else has cc1's flags before LLVM's passes run, since the driver may have made them within this process.
const llvm::TargetMachine *machine_of(const llvm::PassBuilder &builder);
template <llvm::TargetMachine *llvm::PassBuilder::*member> struct MachineAccess {
    friend const llvm::TargetMachine *machine_of(const llvm::PassBuilder &builder) { return builder.*member; }
};
template struct MachineAccess<&llvm::PassBuilder::TM>;

// Here there is no module to report an error on, and LLVM's own fatal errors would print a stack dump.
void refuse_at_once(const char *reason) {
    if (!may_fall_back()) llvm::sys::RunInterruptHandlers(); // removes the unfinished output
    refuse_command(reason);
}

void set_up_passes(llvm::PassBuilder &builder) {
    const llvm::TargetMachine *machine = machine_of(builder);
    llvm::PassInstrumentationCallbacks *instrumentation = builder.getPassInstrumentationCallbacks();
    if (!machine || !instrumentation || shortcut) return; // the plugin may be named twice
    const Flags flags(*machine);
    if (flags.empty()) return refuse_at_once(flags_are_hidden);
    const bool writes_object = flags.has("-emit-obj");
    const bool writes_assembly = flags.has("-S") && !flags.has("-emit-llvm");
    if ((flags.has("-flto=full") || flags.has("-flto=thin")) && !may_write_bitcode())
        return refuse_at_once("-flto is supported on clang's command line, but not in a configuration file");
    if (!writes_object && !writes_assembly) return;

    auto planned = std::make_unique<Shortcut>();
    if (planned->compilation.set_up(flags, "", writes_object ? "obj" : "asm") != CC1_WITHOUT_LLVM_PASSES) return;
    lathe_set_option(planned->compilation.context(), "optimize-ir", nullptr);
    planned->is_verbose = flags.has("-v");
    shortcut = planned.release();
    instrumentation->registerShouldRunOptionalPassCallback(
        [](llvm::StringRef, const llvm::Any &) { return !shortcut; });
    builder.registerPipelineStartEPCallback(
        [](llvm::ModulePassManager &passes, llvm::OptimizationLevel) { passes.addPass(CompileFirst()); });
}

const char *name_of(llvm::CodeGenFileType type) {
    switch (type) {
    case llvm::CodeGenFileType::ObjectFile: return "obj";
    case llvm::CodeGenFileType::AssemblyFile: return "asm";
    default: return "null";
    }
}

// Stands in for the code generator. Returns false to let LLVM's own run after all.
bool generate_code(llvm::Module &module, llvm::TargetMachine &machine, llvm::CodeGenFileType type,
                   llvm::raw_pwrite_stream &out) {
    if (shortcut && shortcut->hidden) {
        move_globals(*shortcut->hidden, module);
        shortcut->compilation.deliver(module, out);
        end_shortcut();
        return true;
    }
    const Flags flags(machine);
    if (flags.empty()) return false; // this is already refused, and the fallback is on
    Compilation compilation;
    const bool is_set_up = compilation.set_up(flags, module.getSourceFileName(), name_of(type)) != CC1_REFUSED;
    if (is_set_up && compilation.compile(module)) {
        compilation.deliver(module, out);
        return true;
    }
    const std::string reason = compilation.error();
    if (may_fall_back()) {
        warn_of_fallback(reason);
        return false;
    }
    report_failure(module, reason, [&] { return compilation.compile(module) ? std::string() : compilation.error(); });
    return true;
}

} // namespace

extern "C" __attribute__((visibility("default"))) llvm::PassPluginLibraryInfo llvmGetPassPluginInfo() {
    settle_command();
    use_huge_heap();
    return {LLVM_PLUGIN_API_VERSION, "lathe", lathe_version(), set_up_passes, generate_code};
}
