#pragma once

#include "upsweep/array/call.hpp"

namespace upsweep {

struct CopyOptions {
  std::optional<Device> device{};  ///< Only needed where no array says which.
};

namespace detail {
extern const OpSpec copy_spec;
}

/// Evaluates a view.
template <Input In, Output Out>
void copy(const In& input, const Out& output, const CopyOptions& options = {}) {
  detail::Call(detail::copy_spec, options).of(input).template run_into<ElementOf<In>>(output);
}

template <Input In>
[[nodiscard]] auto copy(const In& input, const CopyOptions& options = {}) {
  const detail::Fresh<ElementOf<In>> output;
  upsweep::copy(input, output, options);
  return detail::counted_like(output, input);
}

}  // namespace upsweep
