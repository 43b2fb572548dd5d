// State and control flow inside a kernel. A plain C++ loop runs while the kernel is built, and so unrolls.
#pragma once

#include <functional>
#include <source_location>
#include <utility>

#include "upsweep/dsl/value.hpp"

namespace upsweep {

/// One lane's mutable scalar. Its type is that of its first value; later ones are cast to it.
class Variable : public detail::CompoundAssignment<Variable> {
 public:
  explicit Variable(Value initial);
  Variable(const Variable&) = delete;
  Variable(Variable&& other) noexcept : slot_(std::exchange(other.slot_, {})) {}

  Variable& operator=(Value value);
  Variable& operator=(const Variable& other) { return *this = other.get(); }

  Value get() const;
  operator Value() const { return get(); }
  Type type() const { return slot_.type(); }

 private:
  Value slot_;
};

class RecordVariable {
 public:
  explicit RecordVariable(const Record& initial);

  RecordVariable& operator=(const Record& record);

  Record get() const;
  operator Record() const { return get(); }

 private:
  std::vector<Variable> fields_;
};

using Block = std::function<void()>;

void if_(Value condition, const Block& then, const Block& otherwise = {});

void while_(const std::function<Value()>& condition, const Block& body,
            std::source_location location = std::source_location::current());

struct LoopOptions {
  Value step = 1;
  std::uint32_t unroll = 0;  ///< A hint; 0 leaves it to the compiler.
};

/// Runs `body(i)` for i from `begin` up to, but not including, `end`.
void for_(Value begin, Value end, const std::function<void(Value)>& body, const LoopOptions& options = {},
          std::source_location location = std::source_location::current());

}  // namespace upsweep
