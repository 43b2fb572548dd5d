// Fuzzes the command's parsers. The sanitizer run is what finds their memory errors.
#include "../cli/npy.hpp"
#include "../cli/text.hpp"
#include "support.hpp"

namespace upsweep::test {
namespace {

using catalog::HostArray;

std::string npy_of(const HostArray& array) {
  return cli::npy_header(array.type, array.shape) +
         std::string(reinterpret_cast<const char*>(array.bytes.data()), array.bytes.size());
}

/// Changes, repeats, drops and splices a few pieces of a sample, many times. Each mutant must be refused with a fix, or
/// give an array that survives `again`.
void fuzz(const std::vector<std::string>& samples, const std::vector<std::string>& pieces,
          const std::function<HostArray(const std::string&)>& parse,
          const std::function<HostArray(const HostArray&)>& again) {
  std::mt19937 random(11);
  int accepted = 0, refused = 0;
  for (int i = 0; i < 20'000; ++i) {
    std::string file = samples[random() % samples.size()];
    for (u32 edits = 1 + random() % 3; edits > 0 && !file.empty(); --edits) {
      const std::size_t at = random() % file.size(), length = random() % 4;
      switch (random() % 5) {
        case 0: file[at] = static_cast<char>(random()); break;
        case 1: file.erase(at, random() % 8 == 0 ? std::string::npos : length); break;
        case 2: file.insert(at, file.substr(random() % file.size(), length)); break;
        default: {
          const std::string& piece = pieces[random() % pieces.size()];
          file.replace(at, random() % 2 == 0 ? piece.size() : length, piece);
        }
      }
    }
    std::optional<HostArray> array;
    try {
      array = parse(file);
    } catch (const Error& error) {
      ++refused;
      ASSERT_LT(std::string(error.what()).size(), 500) << file;
      continue;
    }
    ++accepted;
    ASSERT_LE(array->size(), file.size());
    ASSERT_TRUE(same(again(*array).values<double>(), array->values<double>())) << file;
  }
  EXPECT_GT(accepted, 1000);
  EXPECT_GT(refused, 1000);
}

TEST(Formats, NpySurvivesFuzzing) {
  const std::string matrix = npy_of(HostArray::of(Type::i16, random_words(24), {{2, 3, 4}}));
  std::string turned = matrix;
  turned.replace(turned.find("False"), 5, "True ").replace(turned.find('<'), 1, ">");
  fuzz({matrix, turned, npy_of(HostArray(Type::f64, {})), npy_of(HostArray(Type::boolean, {0, 5}))},
       {"(", ")", ",", "'", "0", "-1", "4294967296, ", "18446744073709551615,", "True", "[", "}", "\x02", "\xff\xff"},
       cli::parse_npy, [](const HostArray& array) { return cli::parse_npy(npy_of(array)); });
}

TEST(Formats, TextSurvivesFuzzing) {
  const auto printed_and_parsed = [](const HostArray& array) {
    std::string text;
    for (std::size_t i = 0; i < array.size(); ++i) text += cli::element_text(array, i) + "\n";
    return cli::parse_text(text);
  };
  fuzz(
      {"\xEF\xBB\xBFx y\r\n1 2\r\n\r\n3 -4 # five\r\n", "1.5e3\t-inf\n+.5 nan\n", "18446744073709551615\r0\r"},
      {"\n", " ", "#", ",", "-", "+", ".", "e", "e999", "9223372036854775808", "x"},
      [](const std::string& text) { return cli::parse_text(text, {text.size() % 2 == 0}); }, printed_and_parsed);
}

}  // namespace
}  // namespace upsweep::test
