// Python's numbers and keywords, as the library has them.
#pragma once

#include "arrays.hpp"

namespace upsweep::python {

dynamic::Number number_of(nb::handle number);
std::vector<dynamic::Number> numbers_of(nb::handle numbers);

/// Sets those that are not None, through the `checks` of _keywords.py. The caller sets `monoid`, which may have arrays.
void set_keywords(dynamic::Keywords& keywords, const nb::dict& given, nb::handle checks);
/// `monoid` has the traced lambda, of which `combine` is the node, the identity, and whether it commutes.
detail::Node monoid_of(const detail::Node& combine, nb::handle monoid);

}  // namespace upsweep::python
