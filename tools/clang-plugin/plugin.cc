// Has lathe generate clang's machine code, within clang: clang-22 -fpass-plugin=lathe-clang.so
#include <lathe/lathe.h>

#include <llvm/Bitcode/BitcodeWriter.h>
#include <llvm/IR/Module.h>
#include <llvm/Plugins/PassPlugin.h>
#include <llvm/Target/TargetMachine.h>

#include <cstdlib>
#include <memory>

namespace {

// A setting that the IR does not carry, and that lathe cannot honour.
const char *refused_setting(const llvm::TargetMachine &machine) {
    const llvm::TargetOptions &options = machine.Options;
    const std::pair<bool, const char *> settings[] = {
        {options.EmulatedTLS, "-femulated-tls"},
        {options.BBSections != llvm::BasicBlockSection::None, "-fbasic-block-sections"},
        {options.BBAddrMap, "-fbasic-block-address-map"},
        {options.EnableMachineFunctionSplitter, "-fsplit-machine-functions"},
        {!options.MCOptions.SplitDwarfFile.empty(), "-gsplit-dwarf"},
        {options.EmitStackSizeSection, "-fstack-size-section"},
        {!options.StackUsageOutput.empty(), "-fstack-usage"},
        {!options.UseInitArray, "-fno-use-init-array"},
        {options.ExceptionModel == llvm::ExceptionHandling::SjLj, "-fsjlj-exceptions"},
        {options.NoZerosInBSS, "-fno-zero-initialized-in-bss"},
        {options.ForceDwarfFrameSection, "-fforce-dwarf-frame"},
        {options.MCOptions.CompressDebugSections != llvm::DebugCompressionType::None, "-gz"},
        {options.MCOptions.Crel, "-Wa,--crel"},
    };
    for (const auto &[is_set, flag] : settings)
        if (is_set) return flag;
    return nullptr;
}

bool set_options(LatheContext *context, const llvm::TargetMachine &machine, llvm::CodeGenFileType type) {
    const std::pair<const char *, const char *> options[] = {
        {"O", machine.getOptLevel() == llvm::CodeGenOptLevel::None ? "0" : "2"},
        {"j", "all"},
        {"filetype", type == llvm::CodeGenFileType::ObjectFile     ? "obj"
                     : type == llvm::CodeGenFileType::AssemblyFile ? "asm"
                                                                   : "null"},
        {"relocation-model", machine.isPositionIndependent() ? "pic" : "static"},
        {"function-sections", machine.Options.FunctionSections ? "true" : "false"},
        {"data-sections", machine.Options.DataSections ? "true" : "false"},
        {"trap-unreachable", machine.Options.TrapUnreachable ? "true" : "false"},
        {"system-assembler", ""},
    };
    return llvm::all_of(options,
                        [&](const auto &option) { return lathe_set_option(context, option.first, option.second); });
}

// Returns whether the module is dealt with, which with LATHE_FALLBACK=1 it is not.
bool refuse(llvm::Module &module, llvm::StringRef reason) {
    const auto [place, what] = reason.split("error: ");
    const char *fallback = std::getenv("LATHE_FALLBACK");
    if (fallback && llvm::StringRef(fallback) == "1") {
        llvm::errs() << "lathe: " << place << "warning: " << what << "; LLVM compiles this instead\n";
        return false;
    }
    module.getContext().emitError("lathe: " + place + what);
    return true;
}

bool generate_code(llvm::Module &module, llvm::TargetMachine &machine, llvm::CodeGenFileType type,
                   llvm::raw_pwrite_stream &out) {
    const std::string &name = module.getSourceFileName();
    if (const char *flag = refused_setting(machine))
        return refuse(module, name + ": error: the flag '" + flag + "' is not supported");
    llvm::SmallVector<char, 0> bitcode;
    llvm::BitcodeWriter writer(bitcode);
    writer.writeModule(module);
    writer.writeStrtab();
    const std::unique_ptr<LatheContext, void (*)(LatheContext *)> context(lathe_context_create(), lathe_context_free);
    size_t size = 0;
    const void *code =
        set_options(context.get(), machine, type)
            ? lathe_compile(lathe_module_load(context.get(), name.c_str(), bitcode.data(), bitcode.size()), &size)
            : nullptr;
    if (!code) return refuse(module, lathe_error(context.get()));
    llvm::errs() << lathe_warnings(context.get());
    out.write(static_cast<const char *>(code), size);
    return true;
}

} // namespace

extern "C" __attribute__((visibility("default"))) llvm::PassPluginLibraryInfo llvmGetPassPluginInfo() {
    return {LLVM_PLUGIN_API_VERSION, "lathe", lathe_version(), nullptr, generate_code};
}
