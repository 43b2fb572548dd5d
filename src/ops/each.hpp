#pragma once

#include "upsweep/collective/source.hpp"
#include "upsweep/dsl/kernel.hpp"

namespace upsweep {

/// Runs `body(index, element)` once for each element. Neighbouring lanes get neighbouring elements.
Program for_each_element(std::string name, const Target& target, const Source& source,
                         const std::function<void(Value, const Record&)>& body);

}  // namespace upsweep
