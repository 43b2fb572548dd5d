#include "collective/handover.hpp"

#include "dsl/trace.hpp"

namespace upsweep {

Handover::Handover(const Source& like, const Types& types)
    : read_(std::make_shared<Read>([types](Value, u32 count) { return Run(count, zeros(types)); })),
      source_(like.replaced(types, [read = read_, types](Value first, u32 count) {
        Run run = (*read)(first, count);
        for (Record& record : run) record = record.as(types);
        return run;
      })) {}

void Handover::during(const Read& read, const Block& body) const {
  const Read outer = std::exchange(*read_, read);
  body();
  *read_ = outer;
}

Run Handover::read_with(std::span<const Record> results, const Source& view, Value first, RunOptions options) const {
  Run run;
  options.cache = Cache::normal;
  during([&](Value, u32) { return Run(results.begin(), results.end()); },
         [&] { run = view.read(first, results.size(), options); });
  return run;
}

}  // namespace upsweep
