// Scatter and gather as plain serial loops. Bad indices are dropped.
#pragma once

#include "upsweep/reference/reference.hpp"

namespace upsweep::reference {

struct ScatterOptions {
  std::optional<Op> op{};
  std::size_t row = 1;
};

template <class Values, class Indices, class Out>
void scatter(const Values& values, const Indices& indices, Out&& out, const ScatterOptions& options = {}) {
  using T = detail::ElementOf<Out>;
  using Wide = detail::Widened<T>;
  detail::require_length(values.size(), indices.size() * options.row);
  std::vector<Wide> slots(out.size());
  reference::copy(out, slots);
  for (std::size_t i = 0; i < values.size(); ++i) {
    const auto row = cast<std::uint64_t>(indices[i / options.row]);
    if (row >= out.size() / options.row) continue;
    const std::size_t slot = row * options.row + i % options.row;
    const auto value = detail::convert<Wide>(detail::ElementOf<Values>(values[i]));
    slots[slot] = options.op ? detail::combine<Wide>(*options.op, slots[slot], value) : value;
  }
  reference::copy(slots, out);
}

template <class T>
struct GatherOptions {
  T fill{};
  std::size_t row = 1;
};

template <class Values, class Indices, class Out>
void gather(const Values& values, const Indices& indices, Out&& out,
            const GatherOptions<detail::ElementOf<Values>>& options = {}) {
  detail::require_length(out.size(), indices.size() * options.row);
  for (std::size_t i = 0; i < out.size(); ++i) {
    const auto row = cast<std::uint64_t>(indices[i / options.row]);
    const detail::ElementOf<Values> value =
        row < values.size() / options.row ? values[row * options.row + i % options.row] : options.fill;
    out[i] = detail::convert<detail::ElementOf<Out>>(value);
  }
}

}  // namespace upsweep::reference
