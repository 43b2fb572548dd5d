// upsweep: the operations on files, and a look at the devices and programs behind them.
#include <CLI/CLI.hpp>
#include <fmt/format.h>
#include <fmt/ranges.h>

#include "commands.hpp"
#include "output.hpp"
#include "upsweep/base/threads.hpp"

namespace upsweep::cli {
namespace {

using dynamic::Role;

constexpr int mismatch_status = 1, error_status = 2;

void add_threads(CLI::App& app) {
  const auto set = [](const std::string& word) {
    set_num_threads(static_cast<int>(std::min<std::size_t>(parse_count(word, "--threads"), INT_MAX)));
  };
  app.add_option_function<std::string>("--threads", set, "The most threads of the cpu device")->type_name("N");
}

/// Where the call is only `shown`, it needs no arrays and has no output.
void add_call(CLI::App& parent, const dynamic::OpSpec& operation, CallFlags& flags, bool shown) {
  CLI::App& app =
      *parent.add_subcommand(std::string(operation.name), std::string(operation.summary))->group("Operations");
  app.parse_complete_callback([&flags, name = operation.name] { flags.operation = name; })->fallthrough(shown);
  const auto has = [&](std::string_view flag) { return operation.takes(flag); };
  const auto option = [&](const std::string& name, Word& word, const char* type, const std::string& help) {
    return app.add_option(name, word, help)->type_name(type);
  };
  // As one value of two words, both are taken even if they look like flags, as -.5 does.
  const auto interval = [&](const std::string& name, std::vector<std::string>& words, const std::string& help) {
    app.add_option(name, words, help)->type_size(2)->expected(1)->allow_extra_args(false)->type_name("LOW HIGH");
  };
  dynamic::Keywords& keywords = flags.keywords;

  option("input", flags.files[Role::x], "FILE", "A .npy or text file, or - for standard input")->required(!shown);
  if (has("keep")) option("keep", flags.files[Role::keep], "FILE", "The mask: not zero means keep")->required(!shown);
  if (has("indices")) option("indices", flags.files[Role::indices], "FILE", "Into the first axis")->required(!shown);
  if (has("other")) option("other", flags.files[Role::other], "FILE", "The other input")->required(!shown);
  if (has("values")) {
    option("values", flags.files[Role::values], "FILE", "One for each key")
        ->required(!shown && operation.needs == Role::values);
  }
  if (has("other_values")) option("other_values", flags.files[Role::other_values], "FILE", "Those of the other input");
  if (has("queries")) option("queries", flags.files[Role::queries], "FILE", "What to look for")->required(!shown);
  if (has("counts")) option("counts", flags.files[Role::counts], "FILE", "One for each value")->required(!shown);
  if (has("transitions")) {
    option("transitions", flags.files[Role::transitions], "FILE",
           "The next state: a row for each state, and a column for each symbol")
        ->required(!shown);
    option("--outputs", flags.files[Role::outputs], "FILE", "A table like that of what to give in place of the states");
  }
  if (operation.writes == detail::Writes::slots) {
    option("base", flags.base, "FILE", "What the slots hold beforehand")
        ->excludes(option("--size", flags.size, "N", "Start from this many zeros"));
  }
  if (has("op")) option("--op", flags.op, "OP", "add, mul, min, max, and, or, xor or logaddexp");
  if (has("exclusive")) app.add_flag("--exclusive", keywords.exclusive, "Leave each element out of its own result");
  if (has("reverse")) app.add_flag("--reverse", keywords.reverse, "Go from the end");
  if (has("init")) option("--init", flags.init, "NUMBER", "Comes before the first element of each segment");
  if (has("bins")) {
    option("--bins", flags.bins, has("range") ? "N|FILE" : "N",
           has("range") ? "How many, or a file of edges" : "How many")
        ->required(!shown);
  }
  if (has("deterministic") || operation.updates())
    app.add_flag("--deterministic", keywords.deterministic, "Combine floats in a fixed order");
  if (has("range")) interval("--range", flags.range, "The first edge and the last");
  if (has("weights")) option("--weights", flags.files[Role::weights], "FILE", "Count these in place of ones");
  if (has("descending")) app.add_flag("--descending", keywords.descending, "The greatest first");
  if (has("bits")) interval("--bits", flags.bits, "Compare only the bits from LOW up to HIGH");
  if (has("k")) {
    option("-k,--k", flags.k, "N", "How many")->required(!shown);
    app.add_flag("--smallest", keywords.smallest, "The least instead");
  }
  if (has("unsorted")) app.add_flag("--unsorted", keywords.unsorted, "In any order, which is faster for many");
  if (has("place")) {
    option("-k,--k", flags.place, "N|FILE", "The place, from 0, or a file with one for each line")->required(!shown);
    app.add_flag("--largest", keywords.descending, "Count from the greatest");
  }
  if (has("shares")) {
    app.add_option("-q,--q", flags.shares, "From 0 to 1, with commas between")
        ->delimiter(',')
        ->allow_extra_args(false)
        ->type_name("SHARES")
        ->required(!shown);
  }
  if (has("side")) option("--side", flags.side, "SIDE", "Of equal elements: left or right");
  if (has("how")) option("--how", flags.how, "KIND", "inner, or left to pair what has no match with -1");
  if (has("return_inverse")) app.add_flag("--inverse", keywords.return_inverse, "Also where each is among them");
  if (has("return_counts")) app.add_flag("--counts", keywords.return_counts, "Also how often each occurs");
  if (has("dtype")) option("--dtype", flags.dtype, "TYPE", "Of the result, such as u32 or float32");
  if (has("axis")) app.add_option("--axis", keywords.axis, "Work along this axis; in text, each line is a row");
  if (has("offsets"))
    option("--offsets", flags.files[Role::offsets], "FILE", "Segment i is from offset i up to offset i + 1");
  if (has("keys")) option("--keys", flags.files[Role::keys], "FILE", "A segment is a run of equal keys");
  if (has("unique")) app.add_flag("--unique", keywords.unique, "Promise that no two indices are equal");
  if (has("fill")) option("--fill", flags.fill, "NUMBER", "What a bad index gives");
  if (has("bounds")) option("--bounds", flags.bounds, "MODE", "For a bad index: drop, raise or wrap");
  if (has("capacity")) option("--capacity", flags.capacity, "N", "Keep at most this many");
  option("--raw", flags.raw, "TYPE", "Read the input as little-endian binary of this type")
      ->excludes(app.add_option("--column", flags.columns, "Read this column of a CSV or TSV; once for each such input")
                     ->allow_extra_args(false)
                     ->type_name("NAME"));
  option("--device", flags.device, "D",
         shown ? "Build for this device's limits" : "cuda[:N], vulkan[:N], cpu or check; otherwise the best");
  app.add_option("--strategy", keywords.strategy, fmt::format("{}", fmt::join(operation.strategies, ", ")))
      ->type_name("NAME");
  if (shown) return;

  add_threads(app);
  app.add_option("-o,--out", flags.outputs,
                 "A .npy file, binary if .raw or .bin, and otherwise text; once for each result")
      ->allow_extra_args(false)
      ->type_name("FILE");
  if (dynamic::streams(operation))
    option("--budget", flags.budget, "SIZE", "Stream larger binary files through this much memory; otherwise 256M");
  if (has("bins")) {
    app.add_flag("--accumulate", keywords.accumulate, "Add to the counts in the output file");
    app.add_flag("--plot", flags.plot, "Draw the counts")->excludes("--axis");
  }
}

/// In reverse, as CLI11 takes them. `emit scan.chained` becomes `emit scan --strategy chained`.
std::vector<std::string> words_of(std::span<char*> arguments) {
  std::vector<std::string> words(arguments.begin() + 1, arguments.end());
  const auto id = std::ranges::find_if(words, [](const std::string& word) {
    return std::ranges::count(dynamic::operations(), word.substr(0, word.find('.')), &dynamic::OpSpec::name) > 0;
  });
  if (id != words.end() && words[0] == "emit" && id->find('.') != std::string::npos) {
    const std::string strategy = "--strategy=" + id->substr(id->find('.') + 1);
    id->resize(id->find('.'));
    words.insert(id + 1, strategy);
  }
  return {words.rbegin(), words.rend()};
}

int run(std::span<char*> arguments) {
  CLI::App app("Data-parallel primitives on files, on a GPU or the CPU.", "upsweep");
  app.set_version_flag("--version", UPSWEEP_VERSION);
  app.require_subcommand(0, 1)->failure_message([](const CLI::App*, const CLI::Error& error) {
    return fmt::format("upsweep: {}\nFix: see --help, which each subcommand has too.\n", error.what());
  });
  CallFlags flags;
  std::string filter, seed = "1", language = "ir";
  Word cases;

  const CLI::App* listing = app.add_subcommand("devices", "List each device, or why it is missing");
  CLI::App* checking = app.add_subcommand("check", "Hold every operation and strategy to its reference");
  checking->add_option("--device", flags.device, "cuda[:N], vulkan[:N], cpu or check; otherwise the best")
      ->type_name("D");
  add_threads(*checking);
  checking->add_option("--filter", filter, "Only the ids that have this in them");
  CLI::Option* at_random =
      checking->add_option("--random", cases, "Try this many random calls instead")->type_name("N");
  checking->add_option("--seed", seed, "Chooses those calls; 1 unless given")->type_name("N")->needs(at_random);
  CLI::App* emitting = app.add_subcommand("emit", "Show the program that a call would run");
  emitting->add_option("--target", language, "The language")->check(CLI::IsMember({"ir", "cuda", "glsl", "llvm"}));
  emitting->require_subcommand(0, 1)->footer(
      "An array may be a file, or a type and shape such as 'f32[64,4096]', or left out.");
  for (const dynamic::OpSpec* operation : dynamic::operations()) {
    add_call(app, *operation, flags, false);
    add_call(*emitting, *operation, flags, true);
  }

  try {
    app.parse(words_of(arguments));
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? 0 : error_status;
  }
  if (listing->parsed()) return list_devices(), 0;
  if (checking->parsed()) {
    const bool passed =
        cases ? check_at_random(flags, filter, parse_count(*cases, "--random"), parse_count(seed, "--seed"))
              : check(flags, filter);
    return passed ? 0 : mismatch_status;
  }
  if (flags.operation.empty()) return std::fputs(app.help().c_str(), stderr), error_status;
  emitting->parsed() ? emit(flags, language) : run_operation(flags);
  return 0;
}

}  // namespace
}  // namespace upsweep::cli

int main(int count, char** arguments) try {
  upsweep::cli::handle_signals();
  const int status = upsweep::cli::run({arguments, arguments + count});
  upsweep::cli::finish_writing(stdout, "-");
  return status;
} catch (const std::bad_alloc&) {
  std::fputs("upsweep: the arrays do not fit in memory\nFix: work on smaller files, or ask for a smaller result.\n",
             stderr);
  return upsweep::cli::error_status;
} catch (const std::exception& error) {
  std::fprintf(stderr, "upsweep: %s\n", error.what());
  return upsweep::cli::error_status;
}
