#pragma once

#include <string>

#include "upsweep/collective/sink.hpp"
#include "upsweep/ir/program.hpp"

namespace upsweep {

/// `program`, which refuses to run unless `sink` has room for `needed` elements.
inline Program requiring_room(Program program, const std::string& what, const Sink& sink, const Size& needed) {
  program.requirements.push_back({what, needed, sink.capacity()});
  return program;
}

}  // namespace upsweep
