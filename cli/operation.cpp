// An operation on files.
#include <fmt/core.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "base/refuse.hpp"
#include "commands.hpp"
#include "files.hpp"
#include "large.hpp"
#include "output.hpp"
#include "plot.hpp"
#include "text.hpp"
#include "upsweep/reference/histogram.hpp"

namespace upsweep::cli {
namespace {

using catalog::HostArray;
using dynamic::Role;

bool names_edges(const CallFlags& flags) {
  return flags.operation == "histogram" && flags.bins &&
         flags.bins->find_first_not_of("+-0123456789") != std::string::npos;
}

/// What scatter's output holds beforehand.
HostArray base_of(const CallFlags& flags, const catalog::Problem& problem) {
  const HostArray &values = *problem.arrays[Role::x], &indices = *problem.arrays[Role::indices];
  if (flags.base) {
    const HostArray given = read_array(*flags.base);
    HostArray base(problem.keywords.dtype.value_or(given.type), given.shape);
    for (std::size_t i = 0; i < base.size(); ++i) base.set(i, cast_bits(base.type, given.type, given.bits(i)));
    return base;
  }
  if (!flags.size)
    refuse("scatter has nothing to write into", "name a third file, or pass --size for that many zeros.");
  const Outline slots = slots_for({values.type, values.shape}, indices.shape, parse_count(*flags.size, "--size"));
  return {problem.keywords.dtype.value_or(slots.type), slots.shape};
}

catalog::Problem read_problem(const CallFlags& flags, const dynamic::Keywords& keywords, const MappedArrays& mapped) {
  catalog::Problem problem{.keywords = keywords};
  const dynamic::ByRole<std::string> paths = flags.paths();
  int from_standard_input = flags.base == "-" ? 1 : 0;
  for (const Role role : dynamic::roles) from_standard_input += paths[role] == "-" ? 1 : 0;
  if (from_standard_input > 1) refuse("standard input is named twice", "put all arrays but one in files.");

  for (const Role role : dynamic::roles) {
    if (paths[role] && !mapped[role]) problem.arrays[role] = read_array(*paths[role], flags.read_options(role));
  }
  if (dynamic::operation_named(flags.operation).updates) problem.out = base_of(flags, problem);
  if (flags.keywords.accumulate) {
    if (!flags.outputs[0].ends_with(".npy"))
      refuse("--accumulate adds to the counts in a .npy file", "name that file with -o.");
    problem.out = read_array(flags.outputs[0]);
  }
  return problem;
}

void draw(const catalog::Problem& problem, const HostArray& counts) {
  std::vector<double> edges;
  if (const auto& given = problem.arrays[Role::edges]) edges = given->values<double>();
  if (const auto& range = problem.keywords.range) edges = reference::even_edges(counts.size(), *range);
  winsize terminal{};
  ioctl(STDOUT_FILENO, TIOCGWINSZ, &terminal);
  fmt::print("{}", plot(counts.values<double>(), edges, terminal.ws_col > 0 ? terminal.ws_col : 80));
}

/// Each result goes to a file of its own, or else all are the columns of one text.
void write_results(const CallFlags& flags, std::span<const HostArray> results) {
  const std::vector<std::string>& paths = flags.outputs;
  if (paths.size() == 1 && (results.size() == 1 || !is_binary(paths[0]))) return write_arrays(paths[0], results);
  require_outputs(flags, results.size());
  if (paths.size() == 2 && paths[0] == paths[1])
    refuse(fmt::format("-o names {} twice", paths[0]), "give each result a file of its own.");
  for (std::size_t i = 0; i < paths.size(); ++i) write_arrays(paths[i], results.subspan(i, 1));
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
  if (side) parsed.side = dynamic::side_named(*side);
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
  return all;
}

ReadOptions CallFlags::read_options(Role role) const {
  if (role != Role::x) return {};
  ReadOptions options{.table = keywords.axis.has_value()};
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

void run_operation(const CallFlags& flags) try {
  const dynamic::Operation& operation = dynamic::operation_named(flags.operation);
  const dynamic::Keywords keywords = flags.parse();
  const MappedArrays mapped = map_large_inputs(flags);
  require_room(flags, mapped);
  const catalog::Problem problem = read_problem(flags, keywords, mapped);
  const Device device = flags.device_to_use();
  const catalog::Answer answer =
      mapped[Role::x] ? solve_streamed(flags, problem, mapped, device) : catalog::solve(operation, problem, device);
  if (answer.empty()) return;
  if (flags.plot) draw(problem, answer[0]);
  const bool counts_kept = operation.count == dynamic::Count::divides_results;
  if (!flags.plot || flags.outputs != std::vector<std::string>{"-"})
    write_results(flags, std::span(answer).first(counts_kept ? 1 : answer.size()));
  if (counts_kept) fmt::print(stderr, "{} kept\n", element_text(answer[1], 0));
} catch (const std::bad_alloc&) {
  explain_shortage(flags);
  throw;
} catch (const Error& error) {
  if (error.kind() == ErrorKind::memory) explain_shortage(flags);
  throw;
}

}  // namespace upsweep::cli
