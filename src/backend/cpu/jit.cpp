#include "backend/cpu/jit.hpp"

#include <fmt/core.h>
#include <llvm-c/Core.h>
#include <llvm-c/IRReader.h>
#include <llvm-c/Transforms/PassBuilder.h>
#include <llvm/Config/llvm-config.h>

#include <algorithm>
#include <memory>

#include "upsweep/base/error.hpp"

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

}  // namespace

Jit::Jit() : processor_(take(LLVMGetHostCPUName())), features_(take(LLVMGetHostCPUFeatures())) {
  // LLVM would use SSE4a for some shuffles of bytes, which makes them several times slower.
  if (features_.find("+sse4a") != std::string::npos) features_ += ",-sse4a";
  LLVMInitializeNativeTarget();
  LLVMInitializeNativeAsmPrinter();

  // Kernels call the C library.
  check(LLVMOrcCreateLLJIT(&jit_, nullptr));
  LLVMOrcDefinitionGeneratorRef process = nullptr;
  check(LLVMOrcCreateDynamicLibrarySearchGeneratorForProcess(&process, LLVMOrcLLJITGetGlobalPrefix(jit_), nullptr,
                                                             nullptr));
  LLVMOrcJITDylibAddGenerator(LLVMOrcLLJITGetMainJITDylib(jit_), process);
}

InstructionSet Jit::instructions() const {
  const auto has_all = [&](std::initializer_list<const char*> names) {
    return std::ranges::all_of(names, [&](const char* name) { return (features_ + ",").find(fmt::format("+{},", name)) != std::string::npos; });
  };
  if (!has_all({"avx2", "f16c"})) return InstructionSet::portable;
  if (!has_all({"avx512f", "avx512vl", "avx512bw"})) return InstructionSet::avx2;
  return has_all({"avx512vbmi2"}) ? InstructionSet::avx512_vbmi2 : InstructionSet::avx512;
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
                                                   LLVMCodeGenLevelDefault, LLVMRelocPIC, LLVMCodeModelSmall), LLVMDisposeTargetMachine);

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

void* Jit::load(const std::string& object, const std::string& name) {
  const std::scoped_lock lock(mutex_);
  check(LLVMOrcLLJITAddObjectFile(jit_, LLVMOrcLLJITGetMainJITDylib(jit_), buffer_of(object)));
  LLVMOrcExecutorAddress address = 0;
  check(LLVMOrcLLJITLookup(jit_, &address, name.c_str()));
  return reinterpret_cast<void*>(address);
}

}  // namespace upsweep
