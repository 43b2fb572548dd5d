#include "flags.hpp"

#include <fmt/format.h>

#include "base/refuse.hpp"
#include "text.hpp"

namespace upsweep::cli {
namespace {

using dynamic::Role;

bool names_edges(const CallFlags& flags) {
  return flags.operation == "histogram" && flags.bins &&
         flags.bins->find_first_not_of("+-0123456789") != std::string::npos;
}

bool names_places(const CallFlags& flags) {
  return flags.place &&
         (*flags.place == "-" || flags.place->find_first_not_of("+-.,0123456789eE") != std::string::npos);
}

/// The names go to the files in the order of the command's arguments.
Word column_of(const CallFlags& flags, Role role) {
  using enum Role;
  Word found;
  std::size_t files = 0;
  for (const Role each : {x, keep, indices, other, values, other_values, queries, counts, weights, keys}) {
    if (each != x && !flags.files[each]) continue;
    if (each == role && files < flags.columns.size()) found = flags.columns[files];
    ++files;
  }
  if (flags.columns.size() > files) {
    refuse(fmt::format("--column is given {} times, for {} file(s)", flags.columns.size(), files),
           "pass it once for each input that is a table, in their order.");
  }
  return found;
}

}  // namespace

std::size_t parse_count(const std::string& word, std::string_view flag) {
  const dynamic::Number number = parse_number(word, flag);
  if (number.type != Type::i64 || static_cast<i64>(number.bits) < 0) {
    refuse(fmt::format("{} is {}", flag, word), "pass a whole number that is not negative.");
  }
  return number.bits;
}

dynamic::Keywords CallFlags::parse() const {
  dynamic::Keywords parsed = keywords;
  if (op) parsed.op = dynamic::op_named(*op);
  if (init) parsed.init = {parse_number(*init, "--init")};
  if (dtype) parsed.dtype = dynamic::type_named(*dtype);
  if (bins && !names_edges(*this)) parsed.bins = parse_count(*bins, "--bins");
  if (fill) parsed.fill = {parse_number(*fill, "--fill")};
  if (bounds) parsed.bounds = dynamic::bounds_named(*bounds);
  if (capacity) parsed.capacity = parse_count(*capacity, "--capacity");
  if (k) parsed.k = parse_count(*k, "-k");
  if (place && !names_places(*this)) parsed.at = {parse_number(*place, "-k")};
  for (const std::string& share : shares) parsed.at.push_back(parse_number(share, "-q"));
  if (side) parsed.side = dynamic::side_named(*side);
  if (how) parsed.how = dynamic::join_named(*how);
  const auto bit = [](const std::string& word) {
    const std::size_t position = parse_count(word, "--bits");
    if (position > 64) refuse(fmt::format("--bits has {}", word), "pass two numbers from 0 to 64.");
    return static_cast<u32>(position);
  };
  if (!bits.empty()) parsed.bits = BitRange{bit(bits.at(0)), bit(bits.at(1))};
  const auto real = [](const std::string& word) {
    const dynamic::Number number = parse_number(word, "--range");
    return detail::from_bits<double>(cast_bits(Type::f64, number.type, number.bits));
  };
  if (!range.empty()) parsed.range = Range{real(range.at(0)), real(range.at(1))};
  return parsed;
}

dynamic::ByRole<std::string> CallFlags::paths() const {
  dynamic::ByRole<std::string> all = files;
  if (names_edges(*this)) all[Role::edges] = bins;
  if (names_places(*this)) all[Role::queries] = place;
  return all;
}

ReadOptions CallFlags::read_options(Role role) const {
  const Word column = column_of(*this, role);
  if (role != Role::x) return {.table = role == Role::transitions || role == Role::outputs, .column = column};
  ReadOptions options{.table = keywords.axis.has_value(), .column = column};
  if (raw) options.raw = dynamic::type_named(*raw);
  return options;
}

Device CallFlags::device_to_use() const { return device ? Device(*device) : Device::best(); }

Outline slots_for(const Outline& values, const dynamic::Shape& indices, std::size_t size) {
  Outline slots{values.type, {size}};
  for (std::size_t axis = indices.size(); axis < values.shape.size(); ++axis) slots.shape.push_back(values.shape[axis]);
  return slots;
}

void require_outputs(const CallFlags& flags, std::size_t results) {
  if (flags.outputs.size() == results) return;
  refuse(fmt::format("{} has {} result(s), but -o names {} file(s)", flags.operation, results, flags.outputs.size()),
         "pass -o once for each result.");
}

}  // namespace upsweep::cli
