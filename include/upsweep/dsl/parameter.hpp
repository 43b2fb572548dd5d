#pragma once

#include <string>

#include "upsweep/dsl/value.hpp"
#include "upsweep/ir/size.hpp"

namespace upsweep {

/// A scalar that is passed when the program runs, so that a new value compiles nothing.
class Parameter : public detail::Traced {
 public:
  Parameter(std::string name, Type type) : bits_(Size::parameter(std::move(name))), type_(type) {}

  operator Value() const;
  Type type() const { return type_; }

  // For the library: the program's parameter that carries the scalar's bits.
  const Size& bits() const { return bits_; }

 private:
  Size bits_;
  Type type_;
};

}  // namespace upsweep
