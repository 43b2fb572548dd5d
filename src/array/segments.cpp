#include "array/segments.hpp"

#include <fmt/format.h>

#include "base/refuse.hpp"
#include "ops/segmented.hpp"

namespace upsweep {

void AnyInput::describe(detail::Call& call) const {
  if (!array_) return describe_(call, view_);
  call.read(*array_);
  if (extent_.count) call.take(memory_of(*extent_.count));
}

namespace detail {
namespace {

const AnyInput* list_of(const Cuts& cuts) { return cuts.offsets != nullptr ? cuts.offsets : cuts.keys; }
std::size_t columns_of(const Cuts& cuts) { return cuts.axis != nullptr ? cuts.axis->inner() : cuts.row; }

}  // namespace

void require_elements(const Axis& axis, std::size_t size) {
  const u64 elements = saturating_product(saturating_product(axis.outer(), axis.inner()), axis.length());
  if (elements == size) return;
  refuse(fmt::format("the axis belongs to a shape of {} elements, but the input has {}", elements, size),
         "give Axis the input's whole shape.");
}

void require_whole_rows(std::size_t size, std::size_t row, std::string_view whose) {
  if (row > 0 && size % row == 0) return;
  refuse(fmt::format("the {} elements of {} are not whole rows of {}", size, whose, row),
         "set `row` to the number of elements that move together.");
}

std::optional<Device> Cuts::device(const Extent& input) const {
  return input.device || list_of(*this) == nullptr ? input.device : list_of(*this)->extent().device;
}

void Cuts::check(const Extent& input) const {
  require_one_cut_at_most(axis != nullptr, offsets != nullptr, keys != nullptr);
  if (row != 1 && offsets == nullptr) refuse("`row` goes with offsets only", "leave it out, or pass offsets.");
  if (axis != nullptr) require_elements(*axis, input.size);
  if (offsets != nullptr) {
    require_whole_rows(input.size, row, "the input");
    if (offsets->extent().size == 0) refuse("the list of offsets is empty", "pass one more than there are segments.");
  }
  if (keys != nullptr && common_extent({input, keys->extent()}).count && !input.count) {
    refuse("the keys have a count on the device, but the input has none", "take() the input with that count.");
  }
}

std::size_t Cuts::reduced_size(const Extent& input) const {
  check(input);
  if (!any()) return 1;
  return saturating_product(axis != nullptr ? axis->outer() : offsets->extent().size - 1, columns_of(*this));
}

void describe(Call& call, const Cuts& cuts) {
  if (const AnyInput* list = list_of(cuts)) call.aside([&] { list->describe(call); });
  if (cuts.axis != nullptr) call.size(cuts.axis->outer()), call.size(cuts.axis->length());
  if (columns_of(cuts) != 1) call.width(columns_of(cuts));
}

Segments segments_of(const CallParts& parts, const Cuts& cuts) {
  Segments segments;
  if (cuts.axis != nullptr) segments.axis = {parts.sizes[0], parts.sizes[1]};
  if (cuts.offsets != nullptr) segments.offsets = parts.sources.back();
  if (cuts.keys != nullptr) segments.keys = parts.sources.back();
  if (columns_of(cuts) != 1) segments.row = parts.sizes.back();
  return segments;
}

}  // namespace detail
}  // namespace upsweep
