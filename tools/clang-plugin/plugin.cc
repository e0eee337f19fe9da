// Has lathe generate clang's machine code, within clang: clang-22 -fpass-plugin=lathe-clang.so
//
// Clang calls the plugin as it loads it, as it sets up the optimizer, and in place of the code generator. Where the
// last call will never come, as when the code is left to the linker or to a command without the plugin, an earlier one
// objects.
#include "../common/cc1_flags.h"
#include "diagnostics.h"

#include <llvm/Bitcode/BitcodeWriter.h>
#include <llvm/IR/Constants.h>
#include <llvm/IR/DiagnosticInfo.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/InstrTypes.h>
#include <llvm/IR/Module.h>
#include <llvm/Passes/PassBuilder.h>
#include <llvm/Plugins/PassPlugin.h>
#include <llvm/Support/CommandLine.h>
#include <llvm/Support/MemoryBuffer.h>
#include <llvm/Support/Signals.h>
#include <llvm/Support/StringSaver.h>
#include <llvm/Target/TargetMachine.h>

#include <cstdlib>
#include <deque>
#include <map>
#include <memory>
#include <unistd.h>

namespace {

using Words = llvm::SmallVector<const char *, 0>;

const char flags_are_hidden[] = "error: the plugin needs clang's flags, which -gno-codeview-command-line hides";

// Clang keeps the flags of -cc1 here for the sake of CodeView, on every target.
Words flags_of(const llvm::TargetMachine &machine, llvm::BumpPtrAllocator &allocator) {
    llvm::StringSaver saver(allocator);
    Words flags;
    llvm::cl::TokenizeGNUCommandLine(machine.Options.MCOptions.CommandlineArgs, saver, flags);
    return flags;
}

// With LATHE_FALLBACK=1, prints the reason as a warning. Otherwise returns it as an error's text.
std::optional<std::string> refusal_of(llvm::StringRef reason) {
    const auto [place, what] = reason.split("error: ");
    const char *fallback = std::getenv("LATHE_FALLBACK");
    if (!fallback || llvm::StringRef(fallback) != "1") return ("lathe: " + place + what).str();
    llvm::errs() << "lathe: " << place << "warning: " << what << "; LLVM compiles this instead\n";
    return std::nullopt;
}

// Returns whether the module is dealt with, which with LATHE_FALLBACK=1 it is not.
bool refuse(llvm::Module &module, llvm::StringRef reason) {
    const std::optional<std::string> error = refusal_of(reason);
    if (error) module.getContext().emitError(*error);
    return error.has_value();
}

llvm::StringRef string_of(PlainText text) { return {text.data, text.size}; }

// Clang finds a call's place in the source by the number in its !srcloc, which lathe does not read. So each diagnostic
// takes the next call that has its caller, its callee and, with debug information, its line and column.
class CallPlaces {
  public:
    uint64_t take(const llvm::Function &caller, const PlainDiagnostic &diagnostic) {
        if (&caller != indexed) index(caller);
        std::deque<uint64_t> &alike = places[{string_of(diagnostic.callee), diagnostic.line, diagnostic.column}];
        if (alike.empty()) return any_place.lookup(string_of(diagnostic.callee));
        const uint64_t place = alike.front();
        alike.pop_front();
        return place;
    }

  private:
    void index(const llvm::Function &caller) {
        indexed = &caller;
        places.clear();
        any_place.clear();
        for (const llvm::Instruction &instruction : llvm::instructions(caller)) {
            const auto *call = llvm::dyn_cast<llvm::CallBase>(&instruction);
            const llvm::MDNode *node = instruction.getMetadata("srcloc");
            if (!call || !node || !node->getNumOperands()) continue;
            const auto *place = llvm::mdconst::dyn_extract<llvm::ConstantInt>(node->getOperand(0));
            if (!place) continue;
            const llvm::StringRef callee = call->getCalledOperand()->getName();
            const llvm::DebugLoc &at = call->getDebugLoc();
            places[{callee, at ? at.getLine() : 0, at ? at.getCol() : 0}].push_back(place->getZExtValue());
            any_place[callee] = place->getZExtValue();
        }
    }

    const llvm::Function *indexed = nullptr; // the caller that the two maps describe
    // By callee, line and column, the places that are not yet taken.
    std::map<std::tuple<llvm::StringRef, unsigned, unsigned>, std::deque<uint64_t>> places;
    llvm::StringMap<uint64_t> any_place; // by callee alone
};

// For a diagnostic whose function or call is not found in the module. Clang would drop the usual kind without a place.
std::string describe_without_place(const PlainDiagnostic &found) {
    if (found.is_of_frame) return "stack frame size (" + std::to_string(found.frame_size) + ") exceeds limit";
    return ("call to '" + string_of(found.callee) + "': " + string_of(found.note)).str();
}

void pass_on_diagnostic(const PlainDiagnostic &found, llvm::Module &module, CallPlaces &calls) {
    llvm::LLVMContext &clang = module.getContext();
    const llvm::DiagnosticSeverity severity = found.is_error ? llvm::DS_Error : llvm::DS_Warning;
    const llvm::Function *function = module.getFunction(string_of(found.function));
    if (function && found.is_of_frame) {
        clang.diagnose(llvm::DiagnosticInfoStackSize(*function, found.frame_size, found.frame_limit));
        return;
    }
    const uint64_t place = function ? calls.take(*function, found) : 0;
    if (place)
        clang.diagnose(llvm::DiagnosticInfoDontCall(string_of(found.callee), string_of(found.note), severity, place));
    else
        clang.diagnose(llvm::DiagnosticInfoGeneric(describe_without_place(found), severity));
}

// Clang prints them as its own, under its -W flags and pragmas.
void pass_on_diagnostics(const LatheContext *context, llvm::Module &module) {
    CallPlaces calls;
    for (size_t i = 0; i < count_diagnostics(context); i++)
        pass_on_diagnostic(diagnostic_at(context, i), module, calls);
    const uint64_t no_place = 0;
    for (size_t i = 0; i < count_assembler_warnings(context); i++) {
        const llvm::StringRef warning = string_of(assembler_warning_at(context, i));
        module.getContext().diagnose(llvm::DiagnosticInfoInlineAsm(no_place, warning, llvm::DS_Warning));
    }
}

const char *name_of(llvm::CodeGenFileType type) {
    switch (type) {
    case llvm::CodeGenFileType::ObjectFile: return "obj";
    case llvm::CodeGenFileType::AssemblyFile: return "asm";
    default: return "null";
    }
}

bool set_options(LatheContext *context, const std::string &name, const Words &flags, llvm::CodeGenFileType type) {
    return apply_cc1_flags(context, name.c_str(), flags.data(), flags.size()) &&
           lathe_set_option(context, "j", "all") && lathe_set_option(context, "filetype", name_of(type)) &&
           lathe_set_option(context, "system-assembler", "");
}

// Stands in for the code generator. Returns false to let LLVM's own run after all.
bool generate_code(llvm::Module &module, llvm::TargetMachine &machine, llvm::CodeGenFileType type,
                   llvm::raw_pwrite_stream &out) {
    const std::string &name = module.getSourceFileName();
    llvm::BumpPtrAllocator allocator;
    const Words flags = flags_of(machine, allocator);
    if (flags.empty()) return refuse(module, name + ": " + flags_are_hidden);

    const std::unique_ptr<LatheContext, void (*)(LatheContext *)> owner(lathe_context_create(), lathe_context_free);
    LatheContext *context = owner.get();
    if (!set_options(context, name, flags, type)) return refuse(module, lathe_error(context));

    llvm::SmallVector<char, 0> bitcode;
    llvm::BitcodeWriter writer(bitcode);
    writer.writeModule(module);
    writer.writeStrtab();
    size_t size = 0;
    const void *code = lathe_compile(lathe_module_load(context, name.c_str(), bitcode.data(), bitcode.size()), &size);
    if (!code) return refuse(module, lathe_error(context));
    llvm::errs() << lathe_warnings(context);
    pass_on_diagnostics(context, module);
    out.write(static_cast<const char *>(code), size);
    return true;
}

// The words of a running process, with its response files read.
Words command_of_process(pid_t process, llvm::BumpPtrAllocator &allocator) {
    llvm::StringSaver saver(allocator);
    Words command;
    const auto file = llvm::MemoryBuffer::getFileAsStream("/proc/" + llvm::Twine(process) + "/cmdline");
    if (!file) return command;
    for (const llvm::StringRef word : llvm::split((*file)->getBuffer(), '\0'))
        command.push_back(saver.save(word).data());
    llvm::cl::ExpandResponseFiles(saver, llvm::cl::TokenizeGNUCommandLine, command);
    return command;
}

// The last word that starts so, or nothing.
llvm::StringRef find_flag(const Words &words, llvm::StringRef start) {
    for (const llvm::StringRef word : llvm::reverse(words))
        if (word.starts_with(start)) return word;
    return {};
}

// The flag because of which LLVM will generate this module's code without asking the plugin, or nothing.
llvm::StringRef find_bypass(const Words &flags, llvm::BumpPtrAllocator &allocator) {
    if (find_flag(flags, "-emit-llvm").empty()) return {};
    for (const llvm::StringRef flag : flags)
        if (flag == "-flto" || flag.starts_with("-flto=")) return flag;
    // The driver hands this bitcode to a second command that lacks the plugin, and says nothing of that to this one.
    const Words driver = command_of_process(getppid(), allocator);
    const llvm::StringRef embedding = find_flag(driver, "-fembed-bitcode");
    const bool stops_at_ir = !find_flag(driver, "-emit-llvm").empty();
    if (stops_at_ir || embedding.ends_with("off") || embedding.ends_with("marker")) return {};
    return embedding;
}

// A PassBuilder does not give out its TargetMachine, but an explicit instantiation may name a private member.
const llvm::TargetMachine *machine_of(const llvm::PassBuilder &builder);
template <llvm::TargetMachine *llvm::PassBuilder::*member> struct MachineAccess {
    friend const llvm::TargetMachine *machine_of(const llvm::PassBuilder &builder) { return builder.*member; }
};
template struct MachineAccess<&llvm::PassBuilder::TM>;

std::string reason_to_refuse(llvm::StringRef flag) {
    return ("error: the code generator's flag '" + flag + "' is not supported").str();
}

// For where there is no module to report the error on. LLVM's own fatal errors would print a stack dump.
void refuse_at_once(llvm::StringRef reason) {
    const std::optional<std::string> error = refusal_of(reason);
    if (!error) return;
    llvm::errs() << "error: " << *error << "\n";
    llvm::sys::RunInterruptHandlers(); // removes the unfinished output
    std::_Exit(1);
}

// A pass that only reports an error, since a pass has the module to report it on.
class Refusal : public llvm::PassInfoMixin<Refusal> {
  public:
    explicit Refusal(std::string reason) : reason(std::move(reason)) {}
    static bool isRequired() { return true; }
    llvm::PreservedAnalyses run(llvm::Module &module, llvm::ModuleAnalysisManager &) const {
        refuse(module, module.getSourceFileName() + ": " + reason);
        return llvm::PreservedAnalyses::all();
    }

  private:
    std::string reason;
};

// Runs as clang sets up the optimizer.
void object_to_bypass(llvm::PassBuilder &builder) {
    const llvm::TargetMachine *machine = machine_of(builder);
    if (!machine) return;
    llvm::BumpPtrAllocator allocator;
    const Words flags = flags_of(*machine, allocator);
    if (flags.empty()) return refuse_at_once(flags_are_hidden);
    const llvm::StringRef bypass = find_bypass(flags, allocator);
    if (bypass.empty()) return;
    const std::string reason = reason_to_refuse(bypass);
    const bool runs_passes =
        find_flag(flags, "-disable-llvm-passes").empty() && find_flag(flags, "-disable-llvm-optzns").empty();
    if (!runs_passes) return refuse_at_once(reason);
    builder.registerPipelineStartEPCallback(
        [reason](llvm::ModulePassManager &passes, llvm::OptimizationLevel) { passes.addPass(Refusal(reason)); });
}

// As the back end of a distributed ThinLTO build, clang loads the plugin and then never calls it.
void object_to_thin_back_end() {
    llvm::BumpPtrAllocator allocator;
    const llvm::StringRef index = find_flag(command_of_process(getpid(), allocator), "-fthinlto-index=");
    if (!index.empty()) refuse_at_once(reason_to_refuse(index));
}

} // namespace

extern "C" __attribute__((visibility("default"))) llvm::PassPluginLibraryInfo llvmGetPassPluginInfo() {
    object_to_thin_back_end();
    return {LLVM_PLUGIN_API_VERSION, "lathe", lathe_version(), object_to_bypass, generate_code};
}
