#include <fmt/format.h>

#include "base/refuse.hpp"
#include "upsweep/array/call.hpp"

namespace upsweep::detail {

Extent common_extent(std::initializer_list<std::optional<Extent>> extents) {
  std::optional<Extent> common;
  for (const std::optional<Extent>& extent : extents) {
    if (!extent) continue;
    if (!common) common = extent;
    if (extent->size != common->size) {
      refuse(fmt::format("inputs that are read side by side have {} and {} elements", common->size, extent->size),
             "make them equal, with slice() if need be.");
    }
    if (extent->count && common->count && extent->count->data() != common->count->data()) {
      refuse("inputs that are read side by side have different counts on the device", "take() both with one count.");
    }
    if (!common->device) common->device = extent->device;
    if (!common->count) common->count = extent->count;
  }
  return common.value_or(Extent{1, {}, {}});
}

Device choose_device(const std::optional<Device>& asked, const std::optional<Device>& input,
                     const std::optional<Device>& output) {
  if (asked) return *asked;
  if (input) return *input;
  return output ? *output : Device::best();
}

}  // namespace upsweep::detail
