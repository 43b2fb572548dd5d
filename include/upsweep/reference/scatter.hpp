// Scatter and gather as plain serial loops. Bad indices are dropped.
#pragma once

#include <vector>

#include "upsweep/reference/reference.hpp"

namespace upsweep::reference {

struct ScatterOptions {
  std::optional<Op> op{};
  std::size_t row = 1;
};

namespace detail {

template <class Wide, class Values, class Indices, class Out, class Update>
void scatter_with(const Values& values, const Indices& indices, Out& out, std::size_t width, const Update& update) {
  require_length(values.size(), indices.size() * width);
  std::vector<Wide> slots(out.size());
  reference::copy(out, slots);
  for (std::size_t i = 0; i < values.size(); ++i) {
    const auto row = cast<std::uint64_t>(indices[i / width]);
    if (row >= out.size() / width) continue;
    const std::size_t slot = row * width + i % width;
    slots[slot] = update(slots[slot], ElementOf<Values>(values[i]));
  }
  reference::copy(slots, out);
}

}  // namespace detail

template <class Values, class Indices, class Out>
void scatter(const Values& values, const Indices& indices, Out&& out, const ScatterOptions& options = {}) {
  using Wide = detail::Widened<detail::ElementOf<Out>>;
  detail::scatter_with<Wide>(values, indices, out, options.row, [&](const Wide& slot, const auto& value) {
    if (!options.op) return detail::convert<Wide>(value);
    return detail::combine(*options.op, slot, detail::admit<Wide>(*options.op, value));
  });
}

template <class Values, class Indices, class Out, class Combine, class T>
void scatter(const Values& values, const Indices& indices, Out&& out, const UserMonoid<Combine, T>& op,
             const ScatterOptions& options = {}) {
  using Wide = detail::Widened<T>;
  detail::scatter_with<Wide>(values, indices, out, options.row, [&](const Wide& slot, const auto& value) {
    return detail::combine(op, slot, detail::convert<Wide>(value));
  });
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
