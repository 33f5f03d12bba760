#include "interpreter/word.h"

#include <fmt/core.h>

#include <algorithm>

#include "ir/float_format.h"

namespace tircheck::interpreter {

uint64_t ToBits(ir::Type type, Word word) {
  return type.is_float() ? ir::FormatOf(type).Encode(ToReal(word)) : Wrap(ir::Type::UInt(type.bits), word);
}

Word FromBits(ir::Type type, uint64_t bits) {
  if (type.is_bool()) return (bits & 0xff) != 0 ? 1 : 0;
  return type.is_float() ? FromReal(ir::FormatOf(type).Decode(bits)) : Wrap(type, static_cast<Word>(bits));
}

Word FromNumber(ir::Type type, double number) {
  if (type.is_float()) return FromReal(type.bits == 64 ? number : ir::FormatOf(type).Round(number));
  if (std::isnan(number)) return 0;
  return Wrap(type, static_cast<Word>(std::clamp(number, -0x1p63, 0x1.fffffffffffffp62)));
}

double ToNumber(ir::Type type, Word word) {
  if (type.is_float()) return ToReal(word);
  return type.is_signed() ? static_cast<double>(word) : static_cast<double>(static_cast<uint64_t>(word));
}

std::string Show(ir::Type type, Word word) {
  if (IsPoison(word)) return word == kUndef ? "undef" : "uninitialised";
  if (type.is_bool()) return word != 0 ? "true" : "false";
  if (type.is_signed()) return std::to_string(word);
  if (!type.is_float()) return std::to_string(static_cast<uint64_t>(word));
  if (std::isnan(ToReal(word))) return "nan";
  return type.bits == 64 ? fmt::format("{}", ToReal(word)) : fmt::format("{}", static_cast<float>(ToReal(word)));
}

}  // namespace tircheck::interpreter
