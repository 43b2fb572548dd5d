#include "upsweep/base/layout.hpp"

#include <algorithm>

#include "base/scalars.hpp"

namespace upsweep {

Layout Layout::of(const Types& types) {
  Layout layout{.types = types, .offsets = {}, .size = 0};
  u32 alignment = 1;
  for (const Type type : types) {
    layout.offsets.push_back(round_up(layout.size, size_of(type)));
    layout.size = layout.offsets.back() + size_of(type);
    alignment = std::max(alignment, size_of(type));
  }
  layout.size = round_up(layout.size, alignment);
  return layout;
}

}  // namespace upsweep
