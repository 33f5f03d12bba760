#include "ir/graph/ffi.h"

#include <dlfcn.h>
#include <fmt/core.h>

#include <array>

#include "ir/error.h"

namespace tircheck::ir::graph::ffi {
namespace {

/// TVMFFITypeAttrColumn.
struct Column {
  const Any* values;
  int32_t size, first;
};

/// What follows the header of an array or a list.
struct Sequence {
  const Any* items;
  size_t size;
};

template <typename Cell>
const Cell& CellOf(const Object* object) {
  return *reinterpret_cast<const Cell*>(object + 1);
}

template <typename Signature>
Signature* Symbol(const char* name) {
  void* address = dlsym(RTLD_DEFAULT, name);
  if (!address) throw Unsupported(fmt::format("a live object in a process without tvm-ffi's {}", name));
  return reinterpret_cast<Signature*>(address);
}

struct Library {
  Library() {
    std::array<uint32_t, 3> version{};
    Symbol<void(uint32_t*)>("TVMFFIGetVersion")(version.data());
    if (version[0] != 0 || version[1] != 1)
      throw Unsupported(fmt::format("a live object of tvm-ffi {}.{}", version[0], version[1]));
  }

  void Require(int status) const {
    if (status == 0) return;
    Object* error = nullptr;
    take_error(&error);
    const std::string message(CellOf<std::array<Bytes, 2>>(error)[1].view());
    release(error);
    throw Unsupported("an object that tvm-ffi cannot reflect: " + message);
  }

  Owned Call(Object* function, Any argument) const {
    Owned result;
    Require(call(function, &argument, 1, &result));
    return result;
  }

  Owned Call(std::string_view global, const Any& argument) const {
    const Bytes name{global.data(), global.size()};
    Object* function = nullptr;
    Require(find_global(&name, &function));
    if (!function) throw Unsupported(fmt::format("a live object of a tvm-ffi without {}", global));
    Owned result = Call(function, argument);
    release(function);
    return result;
  }

  int (*release)(Object*) = Symbol<int(Object*)>("TVMFFIObjectDecRef");
  void (*take_error)(Object**) = Symbol<void(Object**)>("TVMFFIErrorMoveFromRaised");
  int (*call)(Object*, Any*, int32_t, Any*) = Symbol<int(Object*, Any*, int32_t, Any*)>("TVMFFIFunctionCall");
  int (*find_global)(const Bytes*, Object**) = Symbol<int(const Bytes*, Object**)>("TVMFFIFunctionGetGlobal");
  int (*name_type)(const void*, Any*) = Symbol<int(const void*, Any*)>("TVMFFIDataTypeToString");
  const TypeInfo* (*type_info)(int32_t) = Symbol<const TypeInfo*(int32_t)>("TVMFFIGetTypeInfo");
  const Column* (*column)(const Bytes*) = Symbol<const Column*(const Bytes*)>("TVMFFIGetTypeAttrColumn");
};

const Library& Loaded() {
  static const Library kLibrary;
  return kLibrary;
}

}  // namespace

Owned::~Owned() {
  if (is_object()) Loaded().release(object);
}

Any ViewOf(void* handle) {
  Any view;
  view.object = static_cast<Object*>(handle);
  view.type = view.object ? view.object->type : kNone;
  return view;
}

const TypeInfo& InfoOf(int32_t type) { return *Loaded().type_info(type); }

std::vector<const Field*> FieldsOf(int32_t type) {
  const TypeInfo& info = InfoOf(type);
  std::vector<const Field*> fields;
  for (int32_t depth = 1; depth <= info.depth; ++depth) {
    const TypeInfo& owner = depth < info.depth ? *info.ancestors[depth] : info;
    for (const Field& field : std::span(owner.fields, owner.field_count)) fields.push_back(&field);
  }
  return fields;
}

Owned Get(const Any& object, const Field& field) {
  Owned value;
  Loaded().Require(field.getter(reinterpret_cast<char*>(object.object) + field.offset, &value));
  return value;
}

std::string_view TextOf(const Any& value) {
  if (value.type == kSmallString) return {reinterpret_cast<const char*>(&value.integer), value.small_length};
  return value.type == kString ? CellOf<Bytes>(value.object).view() : "";
}

std::string DataTypeName(const Any& value) {
  Owned name;
  Loaded().Require(Loaded().name_type(&value.integer, &name));
  return std::string(TextOf(name));
}

std::span<const Any> ItemsOf(const Any& value) {
  const auto& cell = CellOf<Sequence>(value.object);
  return {cell.items, cell.size};
}

std::vector<std::pair<Owned, Owned>> EntriesOf(const Any& value) {
  const Library& library = Loaded();
  const bool is_map = value.type == kMap;
  std::vector<std::pair<Owned, Owned>> entries;
  const int64_t size = library.Call(is_map ? "ffi.MapSize" : "ffi.DictSize", value).integer;
  if (size == 0) return entries;
  const Owned iterator = library.Call(is_map ? "ffi.MapForwardIterFunctor" : "ffi.DictForwardIterFunctor", value);
  enum Command : uint8_t { kKey, kValue, kAdvance };
  const auto ask = [&](Command command) {
    Any number{kInt};
    number.integer = command;
    return library.Call(iterator.object, number);
  };
  for (int64_t i = 0; i < size; ++i) {
    entries.emplace_back(ask(kKey), ask(kValue));
    ask(kAdvance);
  }
  return entries;
}

Owned SavedForm(const Any& object) {
  static const Column* const kColumn = [] {
    constexpr std::string_view kName = "__data_to_json__";
    const Bytes name{kName.data(), kName.size()};
    return Loaded().column(&name);
  }();
  const int32_t row = kColumn ? object.type - kColumn->first : -1;
  if (row < 0 || row >= kColumn->size || !kColumn->values[row].is_object()) return {};
  return Loaded().Call(kColumn->values[row].object, object);
}

}  // namespace tircheck::ir::graph::ffi
