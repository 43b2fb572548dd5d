// Finds the position and line of every token of a C or C++ file, on the best device.
#include <algorithm>
#include <chrono>
#include <cstdio>
#include <filesystem>
#include <fstream>
#include <sstream>

#include "tokenizer.hpp"

namespace {

using upsweep::Error, upsweep::ErrorKind;

constexpr const char* usage =
    "usage: tokenize [--all] [--device cuda|vulkan|cpu|check] [FILE]\n"
    "Tokenizes FILE, or else the preprocessed standard headers. --all lists every token.\n";

std::string read_source(const std::string& path) {
  const auto refuse = [&](const char* why, const char* fix) {
    throw Error(ErrorKind::argument, "'" + path + "' " + why, fix);
  };
  const std::ifstream file(path, std::ios::binary);
  if (!file || std::filesystem::is_directory(path)) refuse("is not a file that can be read", "name a C or C++ file.");
  std::string text = (std::ostringstream() << file.rdbuf()).str();
  if (text.find('\0') != std::string::npos) refuse("has zero bytes, so it is binary or UTF-16", "save it as UTF-8.");
  if (text.size() >= UINT32_MAX) refuse("has 4 GiB or more", "split it.");
  if (text.find('\r') != std::string::npos && text.find('\n') == std::string::npos) {
    refuse("ends its lines with CR alone", "save it with LF or CRLF.");
  }
  if (text.starts_with("\xEF\xBB\xBF")) text.replace(0, 3, "   ");  // A byte-order mark is no token.
  return text;
}

/// The median of several runs, after one that compiles.
double seconds_per_run(const auto& work) {
  std::array<double, 6> seconds{};
  for (double& taken : seconds) {
    const auto start = std::chrono::steady_clock::now();
    work();
    taken = std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
  }
  std::sort(seconds.begin() + 1, seconds.end());
  return seconds[3];
}

/// The token that starts `text`.
std::string_view spelling(std::string_view text) {
  std::size_t length = 0;
  lexer::State state = lexer::code;
  do {
    state = lexer::next(state, static_cast<unsigned char>(text[length++]));
  } while (length < text.size() && text[length] != '\n' && text[length] != '\r' &&
           lexer::continued(state, static_cast<unsigned char>(text[length])) != lexer::state_count);
  return text.substr(0, std::min<std::size_t>(length, 60));
}

int run(const std::string& path, const std::string& device_name, bool list_all) {
  const std::string text = read_source(path);
  const upsweep::Device device = device_name.empty() ? upsweep::Device::best() : upsweep::Device(device_name);
  const bool settled = device_name.empty() && device.name() == "cpu";
  std::printf("device:     %s (%s)%s\n", device.name().c_str(), device.description().c_str(),
              settled ? ", as there is no usable GPU" : "");
  std::printf("input:      %s, %zu bytes\n", path.c_str(), text.size());

  const lexer::Tokenizer tokenizer({device, std::vector<std::uint8_t>(text.begin(), text.end())});
  const double seconds = seconds_per_run([&] {
    tokenizer.run();
    device.synchronize();
  });
  const std::vector<lexer::Token> tokens = tokenizer.tokens.to_vector();
  std::vector<lexer::Token> expected(text.size() + 1);
  std::size_t count = 0;
  const double serial_seconds =
      seconds_per_run([&, serial = lexer::SerialLexer()] { count = serial.run(text, expected.data()); });
  expected.resize(count);

  std::printf("tokens:     %zu\n", tokens.size());
  for (const auto [position, line] : std::span(tokens).first(std::min(tokens.size(), list_all ? tokens.size() : 8))) {
    const std::string_view token = spelling(std::string_view(text).substr(position));
    std::printf("  line %u, byte %u: %.*s\n", line, position, static_cast<int>(token.size()), token.data());
  }
  const double gigabytes = static_cast<double>(text.size()) / 1e9;
  std::printf("throughput: %.2f GB/s (%.3f ms), against %.2f GB/s (%.3f ms) for a serial loop without branches\n",
              gigabytes / seconds, seconds * 1e3, gigabytes / serial_seconds, serial_seconds * 1e3);
  const bool correct = tokens == expected;
  std::printf("check:      %s the serial loop\n", correct ? "matches" : "DIFFERS FROM");
  return correct ? 0 : 1;
}

}  // namespace

int main(int count, char** arguments) try {
  std::string path, device;
  bool list_all = false;
  for (int i = 1; i < count; ++i) {
    const std::string argument = arguments[i];
    if (argument == "--all") {
      list_all = true;
    } else if (argument == "--device" && i + 1 < count) {
      device = arguments[++i];
    } else if (argument.starts_with('-') || !path.empty()) {
      std::fputs(usage, argument == "--help" ? stdout : stderr);
      return argument == "--help" ? 0 : 2;
    } else {
      path = argument;
    }
  }
  // The build puts the default input beside the program.
  if (path.empty()) path = std::filesystem::read_symlink("/proc/self/exe").replace_filename("standard_headers.ii");
  return run(path, device, list_all);
} catch (const std::exception& error) {
  std::fprintf(stderr, "tokenize: %s\n", error.what());
  return 2;
}
