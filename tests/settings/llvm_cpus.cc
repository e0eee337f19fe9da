// Prints each of LLVM's CPUs for x86-64, with the features that llc gives it.
#include <llvm/MC/MCSubtargetInfo.h>
#include <llvm/MC/TargetRegistry.h>
#include <llvm/Support/TargetSelect.h>

#include <cstdio>
#include <memory>

int main() {
    LLVMInitializeX86TargetInfo();
    LLVMInitializeX86TargetMC();
    std::string error;
    llvm::Triple triple("x86_64-linux-gnu");
    const llvm::Target *target = llvm::TargetRegistry::lookupTarget(triple, error);
    std::unique_ptr<llvm::MCSubtargetInfo> any(target->createMCSubtargetInfo(triple, "", ""));
    for (const auto &cpu : any->getAllProcessorDescriptions()) {
        std::unique_ptr<llvm::MCSubtargetInfo> info(target->createMCSubtargetInfo(triple, cpu.Key, ""));
        if (!info->checkFeatures("+64bit")) continue;
        printf("%s ", cpu.Key);
        for (const auto &feature : info->getEnabledProcessorFeatures()) printf("%s,", feature.Key);
        printf("\n");
    }
}
