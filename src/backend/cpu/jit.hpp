// LLVM IR to machine code for this processor, through LLVM's C API, which is stable across versions.
#pragma once

#include <llvm-c/LLJIT.h>
#include <llvm-c/TargetMachine.h>

#include <memory>
#include <mutex>
#include <string>

#include "emit/llvm.hpp"

namespace upsweep {

/// Safe to use from any number of threads.
class Jit {
 public:
  Jit();

  const std::string& processor() const { return processor_; }
  InstructionSet instructions() const;
  /// LLVM's version and the processor's features, for cache keys.
  std::string identity() const;

  /// Returns an object file, in which the module's entry is called `name`.
  std::string compile(const std::string& text, const std::string& name) const;
  /// Points to the entry, and unloads the code in the end.
  std::shared_ptr<void> load(const std::string& object, const std::string& name);

 private:
  bool has(std::string_view feature) const;

  std::string processor_;
  std::string features_;
  std::mutex mutex_;
  LLVMOrcLLJITRef jit_ = nullptr;
};

}  // namespace upsweep
