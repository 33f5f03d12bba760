#include "interpreter/npz.h"

#include <fmt/core.h>
#include <minizip/unzip.h>
#include <minizip/zip.h>
#include <unistd.h>

#include <array>
#include <cstring>
#include <system_error>

#include "interpreter/inputs.h"
#include "ir/error.h"
#include "ir/script/syntax.h"
#include "ir/text.h"

namespace tircheck::interpreter {
namespace {

using ir::Type;
using ir::TypeCode;

constexpr std::string_view kMagic = "\x93NUMPY";
constexpr int64_t kMaxArrayBytes = int64_t{8} << 30;
constexpr size_t kChunk = 1 << 20;

bool IsNative(Type type) { return type.is_bool() || type.is_integer() || type.code == TypeCode::kFloat; }

std::optional<Type> ParseDescriptor(std::string_view text) {
  if (text.size() != 3 || (text[0] == '>' && text[2] != '1') ||
      std::string_view("1248").find(text[2]) == std::string_view::npos)
    return std::nullopt;
  const int bits = 8 * (text[2] - '0');
  if (text[1] == 'b' && bits == 8) return Type::Bool();
  if (text[1] == 'i' || text[1] == 'u') return text[1] == 'i' ? Type::Int(bits) : Type::UInt(bits);
  if (text[1] == 'f' && bits > 8) return Type::Float(bits);
  return text[1] == 'V' || text[1] == 'f' ? std::optional(Type{TypeCode::kVoid, static_cast<uint8_t>(bits)})
                                          : std::nullopt;
}

std::string ToRowMajor(std::string_view bytes, const std::vector<int64_t>& shape, size_t size) {
  Argument column_major{.shape = shape};
  for (size_t i = 0; i < shape.size(); ++i)
    column_major.strides.push_back(i == 0 ? 1 : column_major.strides.back() * shape[i - 1]);
  std::string result(bytes.size(), '\0');
  for (size_t i = 0; i * size < bytes.size(); ++i)
    bytes.copy(&result[i * size], size, column_major.CellOf(static_cast<int64_t>(i)) * size);
  return result;
}

Array ParseNpy(const std::string& path, const std::string& name, std::string file) {
  const auto bad = [&](std::string_view cause) {
    return InputError(fmt::format("{}: the array {} {}", path, name, cause));
  };
  if (file.size() < 12 || !file.starts_with(kMagic)) throw bad("is not in NumPy's format");
  const size_t start = file[6] == 1 ? 10 : 12;
  uint32_t length = 0;
  std::memcpy(&length, &file[8], start - 8);
  if (start + length > file.size()) throw bad("is cut off");
  // The header is a Python dict.
  const std::string text = file.substr(start, length);
  const ir::script::Syntax header = ir::script::ParseExpression(text, path, 1);
  Array array{name, {}};
  bool is_column_major = false;
  std::optional<Type> type;
  for (size_t i = 0; i + 1 < header.parts.size(); i += 2) {
    const ir::script::Syntax& value = header.parts[i + 1];
    if (header.parts[i].text == "descr") type = ParseDescriptor(value.text);
    if (header.parts[i].text == "fortran_order") is_column_major = value.text == "True";
    for (size_t k = 0; header.parts[i].text == "shape" && k < value.parts.size(); ++k) {
      array.shape.push_back(std::strtoll(std::string(value.parts[k].text).c_str(), nullptr, 10));
    }
  }
  if (!type) throw bad("does not hold little-endian bools, integers or floats");
  array.type = *type;
  file.erase(0, start + length);
  if (Span(array.shape, {}, 0) * (type->bits / 8) != std::ssize(file))
    throw bad("does not have the size that its shape needs");
  array.bytes = std::make_shared<const std::string>(is_column_major ? ToRowMajor(file, array.shape, type->bits / 8)
                                                                    : std::move(file));
  return array;
}

std::string HeaderOf(const Array& array) {
  std::string text = fmt::format("{{'descr': '{}', 'fortran_order': False, 'shape': ({}), }}", NumpyName(array.type),
                                 Join(array.shape, "", [](int64_t extent) { return std::to_string(extent) + ", "; }));
  text.append(63 - (text.size() + 10) % 64, ' ') += '\n';
  return std::string(kMagic) + '\1' + '\0' + static_cast<char>(text.size() & 0xff) +
         static_cast<char>(text.size() >> 8) + text;
}

bool WriteEntry(zipFile archive, const Array& array) {
  const std::string name = array.name + ".npy";
  const zip_fileinfo info{.tmz_date = {.tm_mday = 1, .tm_year = 1980}};
  bool is_written =
      zipOpenNewFileInZip64(archive, name.c_str(), &info, nullptr, 0, nullptr, 0, nullptr, 0, 0, 1) == ZIP_OK;
  const std::string header = HeaderOf(array);
  for (const std::string* part : {&header, array.bytes.get()}) {
    for (size_t at = 0; is_written && at < part->size(); at += kChunk) {
      is_written = zipWriteInFileInZip(archive, part->data() + at, std::min(kChunk, part->size() - at)) == ZIP_OK;
    }
  }
  return is_written && zipCloseFileInZip(archive) == ZIP_OK;
}

}  // namespace

std::string NumpyName(Type type) {
  const char letter = !IsNative(type)     ? 'V'
                      : type.is_bool()    ? 'b'
                      : type.is_signed()  ? 'i'
                      : type.is_integer() ? 'u'
                                          : 'f';
  return fmt::format("{}{}{}", type.element_bytes() == 1 ? '|' : '<', letter, type.element_bytes());
}

bool Array::Holds(Type element) const {
  if (IsNative(element)) return type.code == element.code && type.element_bytes() == element.element_bytes();
  return type.bits == element.bits && (type.is_void() || type.code == TypeCode::kUInt || type == element);
}

Word Array::At(int64_t position, Type element) const {
  uint64_t bits = 0;
  std::memcpy(&bits, bytes->data() + position * type.element_bytes(), type.element_bytes());
  return FromBits(element, bits);
}

std::vector<Array> ReadNpz(const std::string& path) {
  const auto damaged = [&] { return InputError(path + ": this is not a whole .npz file"); };
  if (access(path.c_str(), R_OK) != 0) throw InputError(path + ": " + std::generic_category().message(errno));
  const std::unique_ptr<void, int (*)(unzFile)> archive(unzOpen64(path.c_str()), unzClose);
  unz_global_info64 contents{};
  if (!archive || unzGetGlobalInfo64(archive.get(), &contents) != UNZ_OK) throw damaged();
  std::vector<Array> arrays;
  for (uint64_t entry = 0; entry < contents.number_entry; ++entry) {
    std::array<char, 1024> name{};
    unz_file_info64 info{};
    if ((entry > 0 && unzGoToNextFile(archive.get()) != UNZ_OK) ||
        unzGetCurrentFileInfo64(archive.get(), &info, name.data(), name.size() - 1, nullptr, 0, nullptr, 0) != UNZ_OK ||
        unzOpenCurrentFile(archive.get()) != UNZ_OK) {
      throw damaged();
    }
    if (info.uncompressed_size > kMaxArrayBytes)
      throw InputError(path + ": an array is larger than the limit of 8 GiB");
    std::string file;
    for (int count = 1; count > 0;) {
      const size_t at = file.size();
      file.resize(at + std::min<size_t>(kChunk, info.uncompressed_size + 1));
      count = unzReadCurrentFile(archive.get(), &file[at], file.size() - at);
      if (count < 0) throw damaged();
      file.resize(at + count);
    }
    if (unzCloseCurrentFile(archive.get()) != UNZ_OK) throw damaged();
    std::string key = name.data();
    if (key.ends_with(".npy")) key.resize(key.size() - 4);
    arrays.push_back(ParseNpy(path, key, std::move(file)));
  }
  return arrays;
}

void WriteNpz(const std::string& path, const std::vector<Array>& arrays) {
  const std::string partial = fmt::format("{}.{}.partial", path, getpid());
  zipFile archive = zipOpen64(partial.c_str(), APPEND_STATUS_CREATE);
  bool is_written = archive != nullptr;
  for (const Array& array : arrays) is_written = is_written && WriteEntry(archive, array);
  is_written = archive && zipClose(archive, nullptr) == ZIP_OK && is_written;
  if (is_written && std::rename(partial.c_str(), path.c_str()) == 0) return;
  const std::string cause = std::generic_category().message(errno);
  std::remove(partial.c_str());
  throw InputError(path + ": " + cause);
}

}  // namespace tircheck::interpreter
