#include "ops/sort/job.hpp"

#include <algorithm>

#include "collective/digit_tile.hpp"
#include "dsl/trace.hpp"
#include "ops/each.hpp"

namespace upsweep {
namespace {

bool writes_what_is_read(const Target& target, const Source& source, const Sink& sink) {
  const auto buffers_of = [&](const Block& body) { return kernel("probe", target, {}, body).buffers(); };
  const auto read = buffers_of([&] { source.at(0); });
  const auto written = buffers_of([&] { sink.write(0, zeros(source.types())); });
  return std::ranges::find_first_of(read, written) != read.end();
}

}  // namespace

Sink scratch_records(const char* name, const Types& types, const Size& size) {
  return packed_records(types, [&](const Layout& layout) { return Buffer::scratch(name, layout, size); });
}

SortJob::SortJob(const SortRequest& request, const Size& moved)
    : SortRequest(request),
      sink_is_home(sink.contents() && sink.contents()->types() == records.types()),
      home(sink_is_home ? sink : scratch_records("home", records.types(), moved)),
      spare(scratch_records("spare", records.types(), moved)),
      start(writes_what_is_read(target, records, sink) ? Start::in_sink : Start::apart),
      count_type(tuning::count_type(target, records.capacity())) {}

void SortJob::read_back(Value left, const std::function<void(const Source&)>& read) const {
  if_(left % 2 == 0, [&] { read(*spare.contents()); }, [&] { read(*home.contents()); });
}

void SortJob::write_on(Value left, const std::function<void(const Sink&)>& write) const {
  const auto write_between = [&] { if_(left % 2 == 0, [&] { write(home); }, [&] { write(spare); }); };
  sink_is_home ? write_between() : if_(left == 0, [&] { write(sink); }, write_between);
}

Fetch Move::fetch(const Types& types) const {
  return [choose = from, types](Value index) {
    RecordVariable record(zeros(types));
    choose([&](const Source& source) { record = source.at(index); });
    return record.get();
  };
}

Passes::Passes(const SortJob& sort, u32 width)
    : job(sort),
      digits{job.key.bits(), width},
      varying(Buffer::scratch("varying", layout_of<u32>(), job.key.words())) {}

Words Passes::varying_bits() const {
  Words bits;
  for (u32 word = 0; word < job.key.words(); ++word) bits.push_back(varying.load(word));
  return bits;
}

Value Passes::varies(const Words& bits, u32 digit) const {
  return (bits[digit / digits.per_word()] >> digit % digits.per_word() * digits.width) % digits.radix() != 0;
}

Value Passes::running(Value index) const {
  const Words bits = varying_bits();
  Value seen = 0U, pass = 0U;
  for (u32 digit = 0; digit < digits.count(); ++digit) {
    seen += varies(bits, digit);
    pass += seen <= index;
  }
  return pass;
}

Passes::Step Passes::step(Value pass) const {
  const Words bits = varying_bits();
  Value total = 0U, earlier = 0U;
  for (u32 digit = 0; digit < digits.count(); ++digit) {
    const Value runs = varies(bits, digit);
    total += runs;
    earlier += runs && digit < pass;
  }
  // The first pass must not write the memory that it reads.
  Value copies = total == 0;
  if (job.start != SortJob::Start::apart)
    copies = copies || total % 2 == (job.start == SortJob::Start::in_sink ? 1 : 0);
  return {where(pass < digits.count(), digits[pass](bits) != 0, copies), earlier, total + copies - earlier - 1};
}

Move Passes::move(const Step& step) const {
  const auto from = [this, step](const auto& read) {
    if_(step.index == 0, [&] { read(job.records); }, [&] { job.read_back(step.left, read); });
  };
  return {from, [this, step](const auto& write) { job.write_on(step.left, write); }};
}

Program Passes::repeat(const Program& pass) const {
  std::vector<Program> all;
  for (u32 digit = 0; digit < digits.count(); ++digit) all.push_back(once(pass, digit));
  return fuse(all);
}

Program Passes::once(const Program& pass, u32 number) const { return with_argument(pass, current_, number); }

void for_each_between(const Source& source, const Tiling& tiling, Value begin, Value end,
                      const std::function<void(Value, const Record&)>& body) {
  if (tiling.serial) return for_(begin, end, [&](Value index) { body(index, source.at(index)); });
  const u32 round_size = subgroup_size() * tiling.run, stretch = round_size * tiling.rounds;
  const auto next_stretch = [&](Value start) {
    const Value first = start + subgroup_lane() * tiling.run;
    const auto whole = [&] {
      std::vector<Run> runs;
      for (u32 round = 0; round < tiling.rounds; ++round)
        runs.push_back(source.read(first + round * round_size, tiling.run));
      for (u32 round = 0; round < tiling.rounds; ++round) {
        for (u32 k = 0; k < tiling.run; ++k) body(first + (round * round_size + k), runs[round][k]);
      }
    };
    if_(start + stretch <= end, whole, [&] {
      for_(start + subgroup_lane(), end, [&](Value index) { body(index, source.at(index)); },
           {.step = subgroup_size(), .unroll = 1});
    });
  };
  for_(begin + subgroup_index() * stretch, end, next_stretch, {.step = tiling.tile_size(), .unroll = 1});
}

}  // namespace upsweep
