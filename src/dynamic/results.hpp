// The types of results, and the tensors that take them.
#pragma once

#include "dynamic/operations.hpp"

namespace upsweep::dynamic {

/// The type of a sum or product: as in NumPy, 64 bits for integers and bool.
Type sum_type(Type type);

/// The dtype, or else the types of `out`, or else `natural`.
Types result_types(const Request& request, Types natural);

/// The request's `out`, or new tensors. An `out` for a flat result may have any shape of that size.
Results outputs(const Request& request, const Types& types, const Shape& shape, bool flat);
Tensor allocate(const Request& request, Type type, const Shape& shape);

/// Pushes one sink that deals a record's fields out to `tensors`.
void describe_outputs(detail::Call& call, const Results& tensors);

}  // namespace upsweep::dynamic
