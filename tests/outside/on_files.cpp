// Runs every operation on a raw array, and writes each result to a file for NumPy to judge.
#include <filesystem>
#include <fstream>

#include "base/scalars.hpp"
#include "upsweep/upsweep.hpp"

namespace {

using namespace upsweep;

template <class T>
void run(const Device& device) {
  std::vector<T> values(std::filesystem::file_size("input") / sizeof(T));
  std::ifstream("input", std::ios::binary).read(reinterpret_cast<char*>(values.data()), std::ssize(values) * sizeof(T));
  const Array in(device, values);
  const auto save = [](const std::string& name, const auto& result) {
    const auto host = result.to_vector();
    std::ofstream(name, std::ios::binary)
        .write(reinterpret_cast<const char*>(host.data()), std::ssize(host) * sizeof(host[0]));
  };
  for (const auto& [name, op] :
       {std::pair{"add", Op::add},
        {"minimum", Op::min},
        {"maximum", Op::max},
        is_float(type_of<T>) ? std::pair{"logaddexp", Op::logaddexp} : std::pair{"bitwise_xor", Op::bit_xor}}) {
    save(std::string(name) + ".accumulate", scan(in, op));
    save(std::string(name) + ".reduce", reduce(in, op));
  }
  save("even", histogram(in, 37, {-2.9, 101}));
  save("uneven", histogram(in, Array<double>(device, {-100, -0.25, 0, 0, 1.75, 3, 1e19})));
  save("argmin", argmin(in));
  save("argmax", argmax(in));
  save("count_nonzero", count_nonzero(in));
  save("flatnonzero", nonzero(in));
  save("partition", partition(in, [](auto x) { return x > 1; }).items);
}

}  // namespace

int main(int count, char** arguments) try {
  if (count != 3) return 2;
  const Device device(arguments[1]);
  const std::string type = arguments[2];
  if (type == "int8") run<std::int8_t>(device);
  if (type == "uint64") run<u64>(device);
  if (type == "float16") run<float16>(device);
  if (type == "float64") run<double>(device);
  return 0;
} catch (const std::exception& error) {
  std::fputs(error.what(), stderr);
  return 1;
}
