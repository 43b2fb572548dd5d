#pragma once

#include "upsweep/array/operation.hpp"

namespace upsweep {

struct CopyOptions {
  std::optional<Device> device{};  ///< Only needed where no array says which.
};

/// Evaluates a view.
template <Input In, Output Out>
void copy(const In& input, const Out& output, const CopyOptions& options = {}) {
  const detail::Extent& extent = detail::extent_of(input);
  detail::run_copy(detail::choose_device(options.device, extent.device, detail::device_of(output)), extent.size,
                   [&](detail::Call& call) {
                     detail::describe_input(call, input);
                     detail::describe_output<ElementOf<In>>(call, output);
                   });
}

template <Input In>
[[nodiscard]] auto copy(const In& input, const CopyOptions& options = {}) {
  return detail::with_new_output<ElementOf<In>>(input, options.device,
                                                [&](const auto& output) { copy(input, output); });
}

}  // namespace upsweep
