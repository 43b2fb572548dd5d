// What the subcommands do, once their flags are parsed.
#pragma once

#include "flags.hpp"

namespace upsweep::cli {

void run_operation(const CallFlags& flags);
/// In `flags`, an array may be given as its type and shape, or left out.
void emit(const CallFlags& flags, const std::string& language);
void list_devices();
/// Returns whether all conform.
bool check(const CallFlags& flags, const std::string& filter);
bool check_at_random(const CallFlags& flags, const std::string& filter, std::size_t cases, std::size_t seed);

}  // namespace upsweep::cli
