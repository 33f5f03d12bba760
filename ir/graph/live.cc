#include "ir/graph/live.h"

#include <fmt/core.h>
#include <rapidjson/stringbuffer.h>
#include <rapidjson/writer.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <memory_resource>
#include <unordered_map>

#include "ir/error.h"
#include "ir/graph/ffi.h"
#include "ir/limits.h"

namespace tircheck::ir::graph {
namespace {

using ffi::Any;
using ffi::Owned;

/// A level of the program may take an object, an array and a few wrappers.
constexpr int kDeepest = 8 * kMaxNesting;

// TVM writes NaN and Infinity bare.
using JsonWriter = rapidjson::Writer<rapidjson::StringBuffer, rapidjson::UTF8<>, rapidjson::UTF8<>,
                                     rapidjson::CrtAllocator, rapidjson::kWriteNanAndInfFlag>;

/// The text of a copy. Each value ends in a comma, of which the last in an object or a list is taken back.
class JsonText {
 public:
  /// Types and fields have names that need no escapes.
  void Add(std::string_view text) { std::ranges::copy(text, buffer_.Push(text.size())); }
  void Key(std::string_view name) {
    Add("\"");
    Add(name);
    Add("\":");
  }
  void Integer(int64_t number) {
    constexpr size_t kRoom = 24;
    char* start = buffer_.Push(kRoom);
    char* end = std::to_chars(start, start + kRoom, number).ptr;
    *end++ = ',';
    buffer_.Pop(start + kRoom - end);
  }
  void Real(double number) {
    JsonWriter(buffer_).Double(number);
    Add(",");
  }
  void Text(std::string_view text) {
    JsonWriter(buffer_).String(text.data(), text.size());
    Add(",");
  }
  void Close(char bracket) {
    if (*buffer_.stack_.Top<char>() == ',') buffer_.Pop(1);
    Add(std::string_view(std::array{bracket, ','}));
  }
  std::string Finish() { return {buffer_.GetString(), buffer_.GetSize() - 1}; }

 private:
  rapidjson::StringBuffer buffer_;
};

/// Takes the same calls, and writes nothing.
struct NoText {
  void Add(std::string_view /*text*/) {}
  void Key(std::string_view /*name*/) {}
  void Integer(int64_t /*number*/) {}
  void Real(double /*number*/) {}
  void Text(std::string_view /*text*/) {}
  void Close(char /*bracket*/) {}
  static std::string Finish() { return ""; }
};

/// What reflection says of a type.
struct Kind {
  std::string_view key;
  uint64_t hash;
  /// Without `span`.
  std::vector<const ffi::Field*> fields;
  /// Null unless it is a statement.
  const ffi::Field* span;
};

const Kind& KindOf(int32_t type) {
  static thread_local std::vector<std::unique_ptr<const Kind>> kinds;
  if (std::ssize(kinds) <= type) kinds.resize(type + 1);
  if (kinds[type]) return *kinds[type];
  const std::string_view key = type == ffi::kNone ? "None" : ffi::InfoOf(type).key.view();
  std::vector<const ffi::Field*> fields = type == ffi::kNone ? decltype(fields){} : ffi::FieldsOf(type);
  const ffi::Field* span = nullptr;
  if (const auto field = std::ranges::find(fields, "span", [](auto* each) { return each->name.view(); });
      field != fields.end()) {
    const ffi::TypeInfo& info = ffi::InfoOf(type);
    const auto is_statement = [](const ffi::TypeInfo* base) { return base->key.view().ends_with(".Stmt"); };
    if (std::ranges::any_of(std::span(info.ancestors, info.depth), is_statement)) span = *field;
    fields.erase(field);
  }
  kinds[type] = std::make_unique<const Kind>(key, std::hash<std::string_view>()(key), std::move(fields), span);
  return *kinds[type];
}

std::string_view NameOfDataType(const Any& value) {
  static thread_local std::unordered_map<uint32_t, std::string> names;
  const auto [name, is_new] = names.try_emplace(static_cast<uint32_t>(value.integer));
  if (is_new) name->second = ffi::DataTypeName(value);
  return name->second;
}

template <typename Writer>
class Copier {
 public:
  /// With `expected` it gives up at the first function that has another digest there.
  explicit Copier(const Digests* expected = nullptr) : expected_(expected) {}

  LiveCopy Copy(const Any& root, const std::string& version) {
    json_.Add(R"({"nodes":[)");
    const int64_t position = ffi::InfoOf(root.type).key.view() == "ir.IRModule" ? AddModule(root) : Add(root);
    json_.Close(']');
    json_.Key("root_index");
    json_.Integer(position);
    json_.Add(R"("metadata":{"tvm_version":)");
    Write(version);
    digests_.context = digest_;
    json_.Close('}');
    json_.Close('}');
    return {json_.Finish(), std::move(digests_)};
  }

  /// Nothing depends on it but a line of the summary, so one that cannot be walked is taken to stay as it is.
  uint64_t DigestOther(const Any& function) {
    try {
      Add(function);
    } catch (const Unsupported&) {
      return 0;
    }
    return digest_;
  }

 private:
  static constexpr bool kWrites = !std::is_same_v<Writer, NoText>;

  /// A field's value in place, or else the position of its node.
  struct Member {
    std::string_view name;
    Any value = {};
    int64_t position = -1;
  };

  Owned FieldNamed(const Any& object, std::string_view name) {
    for (const ffi::Field* field : KindOf(object.type).fields) {
      if (field->name.view() == name) return ffi::Get(object, *field);
    }
    throw Unsupported(fmt::format("an {} without {}", ffi::InfoOf(object.type).key.view(), name));
  }

  int64_t AddModule(const Any& module) {
    std::vector<int64_t> entries;
    for (const auto& [name, function] : ffi::EntriesOf(FieldNamed(module, "functions"))) {
      entries.push_back(Add(name));
      const Kind& type = KindOf(function.type);
      const std::string hint(ffi::TextOf(FieldNamed(name, "name_hint")));
      if (!type.key.ends_with(".PrimFunc")) {
        entries.push_back(AddObject(type, {}));
        digests_.others[hint] = Copier<NoText>().DigestOther(function);
        continue;
      }
      entries.push_back(AddApart(function));
      digests_.prim_funcs[hint] = digest_;
      if (expected_ && (!expected_->prim_funcs.contains(hint) || expected_->prim_funcs.at(hint) != digest_)) return 0;
    }
    const int64_t functions = AddList(KindOf(ffi::kMap), entries);
    const int64_t attrs = AddApart(FieldNamed(module, "attrs"));
    const uint64_t of_attrs = digest_;
    const int64_t position =
        AddObject(KindOf(module.type), std::to_array<Member>({{"functions", {}, functions}, {"attrs", {}, attrs}}));
    digest_ = of_attrs;
    return position;
  }

  /// It shares no node with its neighbours, so that its digest does not depend on them.
  int64_t AddApart(const Any& value) {
    known_.clear();
    first_ = counted_;
    digest_ = 0;
    return Add(value);
  }

  /// An object with no more references than `own`, which are those on the way to it, cannot be met again.
  int64_t Add(const Any& value, uint32_t own = 0) {
    if (!value.is_object() && value.type != ffi::kNone) return AddPlain(value);
    const void* identity = value.is_object() ? value.object : nullptr;
    const bool is_shared = !identity || value.object->references() > own;
    if (const auto found = is_shared ? known_.find(identity) : known_.end(); found != known_.end())
      return found->second;
    if (++depth_ > kDeepest)
      throw Unsupported(fmt::format("a program that nests deeper than the limit of {}", kMaxNesting));
    const int64_t position = identity ? AddNew(value) : AddObject(KindOf(ffi::kNone), {});
    --depth_;
    if (is_shared) known_.emplace(identity, position);
    return position;
  }

  int64_t AddNew(const Any& object) {
    const Kind& type = KindOf(object.type);
    std::vector<int64_t> items;
    switch (object.type) {
      case ffi::kString:
        return AddPlain(object);
      case ffi::kTensor:
      case ffi::kModule:
        return AddObject(type, {});
      case ffi::kArray:
      case ffi::kList:
        for (const Any& item : ffi::ItemsOf(object)) items.push_back(Add(item, 1));
        return AddList(type, items);
      case ffi::kMap:
      case ffi::kDict:
        for (const auto& [key, value] : ffi::EntriesOf(object)) items.insert(items.end(), {Add(key), Add(value)});
        return AddList(type, items);
      default:
        break;
    }
    if (const Owned form = ffi::SavedForm(object); form.type != ffi::kNone) return AddPlain(form, &type);
    const size_t first = members_.size();
    for (const ffi::Field* field : type.fields) {
      const std::string_view name = field->name.view();
      Owned value = ffi::Get(object, *field);
      const bool is_in_place = field->static_type >= ffi::kNone && field->static_type <= ffi::kDataType;
      const Member member = is_in_place ? Member{name, value} : Member{name, {}, Add(value, 2)};
      members_.push_back(member);
      // If the getter made the object, no address in it may come up again as another's.
      if (value.is_object() && value.object->references() == 1) held_.push_back(std::move(value));
    }
    const int64_t span = kWrites && type.span ? AddSpan(ffi::Get(object, *type.span)) : -1;
    const int64_t position = AddObject(type, std::span(members_).subspan(first), span);
    members_.resize(first);
    return position;
  }

  /// Its file and line alone, or -1. Digests pass over spans, so that they stay the same when code moves.
  int64_t AddSpan(const Any& span) {
    if (!span.is_object()) return -1;
    if (KindOf(span.type).key == "ir.SequentialSpan") {
      const Owned spans = FieldNamed(span, "spans");
      return spans.type != ffi::kArray || ffi::ItemsOf(spans).empty() ? -1 : AddSpan(ffi::ItemsOf(spans).back());
    }
    const Owned source = FieldNamed(span, "source_name");
    if (!source.is_object()) return -1;
    const uint64_t digest = digest_;
    const int64_t counted = counted_;
    const auto [file, is_new] = files_.try_emplace(source.object);
    if (is_new) file->second = AddPlain(FieldNamed(source, "name"), &KindOf(source.type));
    const int64_t position =
        AddObject(KindOf(span.type),
                  std::to_array<Member>({{"source_name", {}, file->second}, {"line", FieldNamed(span, "line")}}));
    digest_ = digest;
    counted_ = counted;
    return position;
  }

  int64_t AddPlain(const Any& value, const Kind* type = nullptr) {
    Begin(type ? *type : KindOf(value.type == ffi::kSmallString ? ffi::kString : value.type));
    Write(value);
    return End();
  }

  int64_t AddList(const Kind& type, const std::vector<int64_t>& items) {
    Begin(type);
    json_.Add("[");
    for (const int64_t item : items) Refer(item);
    json_.Close(']');
    return End();
  }

  int64_t AddObject(const Kind& type, std::span<const Member> members, int64_t span = -1) {
    Begin(type);
    json_.Add("{");
    for (const Member& member : members) {
      json_.Key(member.name);
      member.position < 0 ? Write(member.value) : Refer(member.position);
    }
    if (span >= 0) {
      json_.Key("span");
      json_.Integer(span);
    }
    json_.Close('}');
    return End();
  }

  void Begin(const Kind& type) {
    json_.Add(R"({"type":")");
    json_.Add(type.key);
    json_.Add(R"(","data":)");
    Mix(type.hash);
  }

  int64_t End() {
    json_.Close('}');
    if (kWrites) ordinals_.push_back(counted_);
    ++counted_;
    return count_++;
  }

  void Refer(int64_t position) {
    json_.Integer(position);
    Mix((kWrites ? ordinals_[position] : position) - first_);
  }

  void Write(std::string_view text) {
    json_.Text(text);
    Mix(std::hash<std::string_view>()(text));
  }

  void Write(const Any& value) {
    if (value.type == ffi::kString || value.type == ffi::kSmallString) return Write(ffi::TextOf(value));
    if (value.type == ffi::kDataType) {
      if (kWrites) json_.Text(NameOfDataType(value));
      return Mix(static_cast<uint32_t>(value.integer));
    }
    value.type == ffi::kInt     ? json_.Integer(value.integer)
    : value.type == ffi::kBool  ? json_.Add(value.integer != 0 ? "true," : "false,")
    : value.type == ffi::kFloat ? json_.Real(value.real)
                                : json_.Add("null,");
    if (value.type <= ffi::kFloat) Mix(value.integer);
  }

  void Mix(uint64_t word) {
    digest_ = (digest_ + word + 1) * 0x9e3779b97f4a7c15;
    digest_ = (digest_ ^ digest_ >> 32) * 0xd6e8feb86659fd93;
    digest_ ^= digest_ >> 32;
  }

  const Digests* expected_;
  Writer json_;
  std::pmr::monotonic_buffer_resource arena_;
  std::pmr::unordered_map<const void*, int64_t> known_{&arena_};
  /// Of the objects that are open, innermost last.
  std::vector<Member> members_;
  std::vector<Owned> held_;
  Digests digests_;
  int64_t count_ = 0;
  /// The nodes that digests count, and how many of them come before each position.
  int64_t counted_ = 0;
  std::vector<int64_t> ordinals_;
  std::unordered_map<const void*, int64_t> files_;
  /// How many come before the function being copied.
  int64_t first_ = 0;
  uint64_t digest_ = 0;
  int depth_ = 0;
};

}  // namespace

LiveCopy CopyLive(void* handle, const std::string& version) {
  return Copier<JsonText>().Copy(ffi::ViewOf(handle), version);
}

bool HasDigests(void* handle, const std::string& version, const Digests& digests) {
  return Copier<NoText>(&digests).Copy(ffi::ViewOf(handle), version).digests == digests;
}

}  // namespace tircheck::ir::graph
