#include "backend/cpu/jit.hpp"

#include <fmt/format.h>
#include <llvm-c/Core.h>
#include <llvm-c/IRReader.h>
#include <llvm-c/Transforms/PassBuilder.h>
#include <llvm/Config/llvm-config.h>

#include <algorithm>
#include <memory>

#include "base/refuse.hpp"

namespace upsweep {
namespace {

constexpr const char* passes = "default<O2>";

template <class T>
std::unique_ptr<T, void (*)(T*)> own(T* object, void (*dispose)(T*)) {
  return {object, dispose};
}

std::string take(char* message) { return own(message, LLVMDisposeMessage).get(); }

[[noreturn]] void fail(std::string_view message) {
  throw Error(ErrorKind::device, fmt::format("LLVM failed: {}", message.substr(0, message.find('\n'))),
              "this is a bug in Upsweep; please report it, with the version of LLVM.");
}

void check(LLVMErrorRef error) {
  if (error != nullptr) fail(own(LLVMGetErrorMessage(error), LLVMDisposeErrorMessage).get());
}

LLVMMemoryBufferRef buffer_of(const std::string& bytes) {
  return LLVMCreateMemoryBufferWithMemoryRangeCopy(bytes.data(), bytes.size(), "kernel");
}

/// The features of x86-64 that kernels do without. LLVM also drops each feature that builds on one of them.
std::vector<std::string_view> unwanted_features() {
  // LLVM would use SSE4a for some shuffles of bytes, which makes them several times slower.
  std::vector<std::string_view> names{"sse4a"};
  const char* given = std::getenv("UPSWEEP_MAX_ISA");
  const std::string_view limit = given != nullptr ? given : "";
  if (limit.empty()) return names;
  constexpr std::array limits{"sse4", "avx2", "avx512"}, firsts_beyond{"avx", "avx512f", "avx512vbmi2"};
  const auto* found = std::ranges::find(limits, limit);
  if (found == limits.end())
    refuse(fmt::format("UPSWEEP_MAX_ISA is '{}'", limit), "set it to sse4, avx2 or avx512, or leave it empty.");
  names.emplace_back(firsts_beyond[found - limits.begin()]);
  return names;
}

}  // namespace

Jit::Jit() : processor_(take(LLVMGetHostCPUName())), features_(take(LLVMGetHostCPUFeatures())) {
  for (const std::string_view name : unwanted_features()) {
    if (has(name)) features_ += fmt::format(",-{}", name);
  }
  LLVMInitializeNativeTarget();
  LLVMInitializeNativeAsmPrinter();

  // Kernels call the C library.
  check(LLVMOrcCreateLLJIT(&jit_, nullptr));
  LLVMOrcDefinitionGeneratorRef process = nullptr;
  check(LLVMOrcCreateDynamicLibrarySearchGeneratorForProcess(&process, LLVMOrcLLJITGetGlobalPrefix(jit_), nullptr,
                                                             nullptr));
  LLVMOrcJITDylibAddGenerator(LLVMOrcLLJITGetMainJITDylib(jit_), process);
}

bool Jit::has(std::string_view feature) const {
  const auto lists = [&](char sign) {
    return (features_ + ",").find(fmt::format("{}{},", sign, feature)) != std::string::npos;
  };
  return lists('+') && !lists('-');
}

InstructionSet Jit::instructions() const {
  if (!has("avx") || !has("avx2") || !has("f16c")) return InstructionSet::portable;
  if (!has("avx512f") || !has("avx512vl") || !has("avx512bw")) return InstructionSet::avx2;
  return has("avx512vbmi2") ? InstructionSet::avx512_vbmi2 : InstructionSet::avx512;
}

std::string Jit::identity() const {
  return fmt::format("LLVM {} {} {} {}", LLVM_VERSION_STRING, passes, processor_, features_);
}

std::string Jit::compile(const std::string& text, const std::string& name) const {
  const std::string triple = take(LLVMGetDefaultTargetTriple());
  LLVMTargetRef target = nullptr;
  char* message = nullptr;
  if (LLVMGetTargetFromTriple(triple.c_str(), &target, &message) != 0) fail(take(message));
  const auto machine = own(LLVMCreateTargetMachine(target, triple.c_str(), processor_.c_str(), features_.c_str(),
                                                   LLVMCodeGenLevelDefault, LLVMRelocPIC, LLVMCodeModelSmall),
                           LLVMDisposeTargetMachine);

  // The context owns the module.
  const auto context = own(LLVMContextCreate(), LLVMContextDispose);
  LLVMModuleRef module = nullptr;
  if (LLVMParseIRInContext(context.get(), buffer_of(text), &module, &message) != 0) fail(take(message));
  LLVMSetValueName2(LLVMGetNamedFunction(module, llvm_entry_name), name.data(), name.size());
  LLVMSetTarget(module, triple.c_str());
  LLVMSetModuleDataLayout(module, own(LLVMCreateTargetDataLayout(machine.get()), LLVMDisposeTargetData).get());

  const auto options = own(LLVMCreatePassBuilderOptions(), LLVMDisposePassBuilderOptions);
  LLVMPassBuilderOptionsSetLoopVectorization(options.get(), 1);
  LLVMPassBuilderOptionsSetSLPVectorization(options.get(), 1);
  check(LLVMRunPasses(module, passes, machine.get(), options.get()));

  LLVMMemoryBufferRef object = nullptr;
  if (LLVMTargetMachineEmitToMemoryBuffer(machine.get(), module, LLVMObjectFile, &message, &object) != 0)
    fail(take(message));
  const auto owner = own(object, LLVMDisposeMemoryBuffer);
  return {LLVMGetBufferStart(object), LLVMGetBufferSize(object)};
}

std::shared_ptr<void> Jit::load(const std::string& object, const std::string& name) {
  const std::shared_ptr<LLVMOrcOpaqueResourceTracker> code(
      LLVMOrcJITDylibCreateResourceTracker(LLVMOrcLLJITGetMainJITDylib(jit_)), [this](LLVMOrcResourceTrackerRef used) {
        const std::scoped_lock lock(mutex_);
        LLVMConsumeError(LLVMOrcResourceTrackerRemove(used));
        LLVMOrcReleaseResourceTracker(used);
        LLVMOrcSymbolStringPoolClearDeadEntries(
            LLVMOrcExecutionSessionGetSymbolStringPool(LLVMOrcLLJITGetExecutionSession(jit_)));
      });
  const std::scoped_lock lock(mutex_);
  check(LLVMOrcLLJITAddObjectFileWithRT(jit_, code.get(), buffer_of(object)));
  LLVMOrcExecutorAddress address = 0;
  check(LLVMOrcLLJITLookup(jit_, &address, name.c_str()));
  return {code, reinterpret_cast<void*>(address)};
}

}  // namespace upsweep
