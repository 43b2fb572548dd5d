// How the options of scan and reduce cut an input into segments.
#pragma once

#include "upsweep/array/views.hpp"
#include "upsweep/base/axis.hpp"

namespace upsweep {

/// Holds an Array, a Counted or a view of any type, so that an option can take one.
class AnyInput {
 public:
  template <Input In>
  AnyInput(const In& input) : extent_(detail::extent_of(input)) {
    if constexpr (requires { memory_of(input); }) {
      array_ = memory_of(input);
    } else if constexpr (requires { memory_of(input.items); }) {
      array_ = memory_of(input.items);
    } else {
      owner_.emplace(view_ = new In(input), [](const void* view) { delete static_cast<const In*>(view); });
      describe_ = [](detail::Call& call, const void* view) { static_cast<const In*>(view)->describe(call); };
    }
  }

  // For the library.
  const detail::Extent& extent() const { return extent_; }
  void describe(detail::Call& call) const;

 private:
  detail::Extent extent_;
  std::optional<detail::Memory> array_;
  std::optional<detail::Shared> owner_;
  const void* view_ = nullptr;
  void (*describe_)(detail::Call&, const void*) = nullptr;
};

namespace detail {

/// Refers to those options of a call that cut its input.
struct Cuts {
  template <class Options>
  static Cuts of(const Options& options) {
    const auto pointer = [](const auto& option) { return option ? &*option : nullptr; };
    Cuts cuts{pointer(options.axis)};
    if constexpr (requires { options.offsets; }) cuts.offsets = pointer(options.offsets);
    if constexpr (requires { options.row; }) cuts.row = options.row;
    if constexpr (requires { options.keys; }) cuts.keys = pointer(options.keys);
    return cuts;
  }

  bool any() const { return axis != nullptr || offsets != nullptr || keys != nullptr; }
  /// The input's device, or else that of the offsets or keys.
  std::optional<Device> device(const Extent& input) const;
  /// Throws unless they fit the input.
  void check(const Extent& input) const;
  /// The length of the result of a reduction.
  std::size_t reduced_size(const Extent& input) const;

  const Axis* axis = nullptr;
  const AnyInput* offsets = nullptr;
  const AnyInput* keys = nullptr;
  std::size_t row = 1;
};

}  // namespace detail
}  // namespace upsweep
