// Putting records together from their parts, taking them apart, and keeping a run of them in variables.
#pragma once

#include <algorithm>

#include "upsweep/dsl/buffer.hpp"
#include "upsweep/dsl/control.hpp"

namespace upsweep {

inline Record joined(Record first, const Record& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

inline Record joined(std::span<const Record> parts) {
  Record whole;
  for (const Record& part : parts) whole.insert(whole.end(), part.begin(), part.end());
  return whole;
}

inline Record slice(const Record& record, std::size_t first, std::size_t count) {
  const auto fields = std::span(record).subspan(first, count);
  return {fields.begin(), fields.end()};
}

inline Record first_fields(const Record& record, std::size_t count) { return slice(record, 0, count); }
inline Record fields_after(const Record& record, std::size_t count) {
  return slice(record, count, record.size() - count);
}

/// Cuts a record into `count` parts, which have the same number of fields.
inline Run equal_parts(const Record& record, std::size_t count) {
  Run parts;
  for (std::size_t k = 0; k < count; ++k)
    parts.push_back(slice(record, k * record.size() / count, record.size() / count));
  return parts;
}

/// This holds a RecordVariable for each element of a run.
class RunVariable {
 public:
  explicit RunVariable(const Run& initial) : records_(initial.begin(), initial.end()) {}
  RunVariable(std::size_t count, const Record& each) : RunVariable(Run(count, each)) {}

  RecordVariable& operator[](std::size_t k) { return records_[k]; }
  void set(const Run& run) { std::ranges::copy(run, records_.begin()); }
  Run get() const { return {records_.begin(), records_.end()}; }

 private:
  std::vector<RecordVariable> records_;
};

}  // namespace upsweep
