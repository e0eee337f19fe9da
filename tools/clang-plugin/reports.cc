#include "reports.h"
#include "diagnostics.h"

#include <llvm/ADT/StringExtras.h>
#include <llvm/IR/Constants.h>
#include <llvm/IR/DiagnosticInfo.h>
#include <llvm/IR/InlineAsm.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/Instructions.h>
#include <llvm/IR/Module.h>

#include <deque>
#include <map>

namespace {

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

using Statements = std::vector<llvm::CallBase *>;

// The statements of inline assembly that have a place in the source.
Statements list_assembly(llvm::Module &module) {
    Statements statements;
    for (llvm::Function &function : module)
        for (llvm::Instruction &instruction : llvm::instructions(function)) {
            auto *call = llvm::dyn_cast<llvm::CallBase>(&instruction);
            if (call && call->isInlineAsm() && call->getMetadata("srcloc")) statements.push_back(call);
        }
    return statements;
}

// A statement has a place for each line of its text. Lines count from 1.
uint64_t place_of_line(const llvm::CallBase &statement, unsigned line) {
    const llvm::MDNode *places = statement.getMetadata("srcloc");
    if (!places->getNumOperands()) return 0;
    const unsigned index = line >= 1 && line <= places->getNumOperands() ? line - 1 : 0;
    const auto *place = llvm::mdconst::dyn_extract<llvm::ConstantInt>(places->getOperand(index));
    return place ? place->getZExtValue() : 0;
}

const char statement_mark[] = "statement-";

// Has GNU as name the statement in its complaints, as "statement-NUMBER:LINE: Error: ...".
void mark_statement(llvm::CallBase &statement, size_t number) {
    const auto *old = llvm::cast<llvm::InlineAsm>(statement.getCalledOperand());
    const std::string text =
        (".linefile 1 \"" + llvm::Twine(statement_mark) + llvm::Twine(number) + "\"\n" + old->getAsmString()).str();
    statement.setCalledOperand(llvm::InlineAsm::get(old->getFunctionType(), text, old->getConstraintString(),
                                                    old->hasSideEffects(), old->isAlignStack(), old->getDialect(),
                                                    old->canThrow()));
}

// Reports the assembler's complaint at its line. False where it is not of a statement, as in the module's assembly.
bool report_complaint(llvm::Module &module, const Statements &statements, CompileAgain compile_again) {
    for (size_t i = 0; i < statements.size(); i++) mark_statement(*statements[i], i);
    const std::string reason = compile_again();
    llvm::StringRef rest = llvm::StringRef(reason).split(statement_mark).second;
    size_t number = 0;
    unsigned line = 0;
    if (rest.consumeInteger(10, number) || number >= statements.size()) return false;
    if (!rest.consume_front(":") || rest.consumeInteger(10, line)) return false;
    const std::string message = ("lathe: " + rest.split(": ").second.split(": ").second).str();
    module.getContext().diagnose(llvm::DiagnosticInfoInlineAsm(place_of_line(*statements[number], line), message));
    return true;
}

// Lathe itself refuses constraints and operands, and names only the function. This finds the statement by taking the
// function's statements away, from the last on, for as long as the failure stays. Halving keeps the tries few.
uint64_t find_refused_statement(Statements statements, llvm::StringRef reason, CompileAgain compile_again) {
    llvm::erase_if(statements, [&](const llvm::CallBase *statement) {
        return !reason.contains(("in function '" + statement->getFunction()->getName() + "'").str());
    });
    if (statements.empty()) return 0;
    std::vector<llvm::Value *> texts;
    for (const llvm::CallBase *statement : statements) texts.push_back(statement->getCalledOperand());
    llvm::Value *nowhere = llvm::ConstantPointerNull::get(llvm::cast<llvm::PointerType>(texts[0]->getType()));
    const auto fails_with_first = [&](size_t count) {
        for (size_t i = 0; i < statements.size(); i++)
            statements[i]->setCalledOperand(i < count || !llvm::isa<llvm::CallInst>(statements[i]) ? texts[i]
                                                                                                   : nowhere);
        return compile_again() == reason;
    };
    size_t passing = 0;
    size_t failing = statements.size();
    while (failing - passing > 1) {
        const size_t middle = (passing + failing) / 2;
        if (fails_with_first(middle))
            failing = middle;
        else
            passing = middle;
    }
    return place_of_line(*statements[failing - 1], 1);
}

} // namespace

void pass_on_diagnostics(const LatheContext *context, llvm::Module &module) {
    for (const llvm::StringRef line : llvm::split(lathe_warnings(context), '\n'))
        if (!line.empty()) llvm::errs() << "lathe: " << line << "\n";
    llvm::errs() << lathe_report(context); // the optimizer's remarks
    CallPlaces calls;
    for (size_t i = 0; i < count_diagnostics(context); i++)
        pass_on_diagnostic(diagnostic_at(context, i), module, calls);
    const uint64_t no_place = 0;
    for (size_t i = 0; i < count_assembler_warnings(context); i++) {
        const llvm::StringRef warning = string_of(assembler_warning_at(context, i));
        module.getContext().diagnose(llvm::DiagnosticInfoInlineAsm(no_place, warning, llvm::DS_Warning));
    }
}

void warn_of_fallback(llvm::StringRef reason) {
    const auto [place, what] = reason.split("error: ");
    llvm::errs() << "lathe: " << place << "warning: " << what << "; LLVM compiles this instead\n";
}

void report_failure(llvm::Module &module, llvm::StringRef reason, CompileAgain compile_again) {
    const auto [file, what] = reason.split("error: ");
    const Statements statements = list_assembly(module);
    uint64_t place = 0;
    if (what.contains("the assembly text")) {
        if (!statements.empty() && report_complaint(module, statements, compile_again)) return;
    } else if (what.contains("assembl")) {
        place = find_refused_statement(statements, reason, compile_again);
    }
    if (place)
        module.getContext().diagnose(llvm::DiagnosticInfoInlineAsm(place, "lathe: " + what));
    else
        module.getContext().emitError("lathe: " + file + what);
}
