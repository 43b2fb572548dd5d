// From the options that cut a call's input to the Segments of its program.
#pragma once

#include "array/call_builder.hpp"
#include "upsweep/array/segments.hpp"

namespace upsweep::detail {

/// Throws unless the shape that `axis` belongs to has `size` elements.
void require_elements(const Axis& axis, std::size_t size);
void require_whole_rows(std::size_t size, std::size_t row, std::string_view whose);

/// The last part of a call's walk.
void describe(Call& call, const Cuts& cuts);
Segments segments_of(const CallParts& parts, const Cuts& cuts);

}  // namespace upsweep::detail
