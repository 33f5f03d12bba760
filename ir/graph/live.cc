#include "ir/graph/live.h"

#include <fmt/core.h>
#include <rapidjson/reader.h>
#include <rapidjson/stringbuffer.h>
#include <rapidjson/writer.h>

#include <algorithm>
#include <array>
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

/// Takes the same calls, and writes nothing.
struct NoWriter : rapidjson::BaseReaderHandler<> {
  explicit NoWriter(rapidjson::StringBuffer& /*text*/) {}
  // NOLINTBEGIN(readability-identifier-naming, readability-convert-member-functions-to-static)
  bool Key(const char* /*name*/, size_t /*length*/ = 0) { return true; }
  bool String(const char* /*text*/, size_t /*length*/) { return true; }
  bool EndObject() { return true; }
  bool EndArray() { return true; }
  // NOLINTEND(readability-identifier-naming, readability-convert-member-functions-to-static)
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
  LiveCopy Copy(const Any& root, const std::string& version) {
    json_.StartObject();
    json_.Key("nodes");
    json_.StartArray();
    const int64_t position = ffi::InfoOf(root.type).key.view() == "ir.IRModule" ? AddModule(root) : Add(root);
    json_.EndArray();
    json_.Key("root_index");
    json_.Int64(position);
    json_.Key("metadata");
    json_.StartObject();
    json_.Key("tvm_version");
    Write(version);
    digests_.context = digest_;
    json_.EndObject();
    json_.EndObject();
    return {{text_.GetString(), text_.GetSize()}, std::move(digests_)};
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
  static constexpr bool kWrites = !std::is_same_v<Writer, NoWriter>;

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
        digests_.others[hint] = Copier<NoWriter>().DigestOther(function);
        continue;
      }
      entries.push_back(AddApart(function));
      digests_.prim_funcs[hint] = digest_;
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
    const int64_t position = AddObject(
        KindOf(span.type), std::to_array<Member>({{"source_name", {}, file->second}, {"line", FieldNamed(span, "line")}}));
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
    json_.StartArray();
    for (const int64_t item : items) Refer(item);
    json_.EndArray();
    return End();
  }

  int64_t AddObject(const Kind& type, std::span<const Member> members, int64_t span = -1) {
    Begin(type);
    json_.StartObject();
    for (const Member& member : members) {
      json_.Key(member.name.data(), member.name.size());
      member.position < 0 ? Write(member.value) : Refer(member.position);
    }
    if (span >= 0) {
      json_.Key("span");
      json_.Int64(span);
    }
    json_.EndObject();
    return End();
  }

  void Begin(const Kind& type) {
    json_.StartObject();
    json_.Key("type");
    json_.String(type.key.data(), type.key.size());
    Mix(type.hash);
    json_.Key("data");
  }

  int64_t End() {
    json_.EndObject();
    if (kWrites) ordinals_.push_back(counted_);
    ++counted_;
    return count_++;
  }

  void Refer(int64_t position) {
    json_.Int64(position);
    Mix((kWrites ? ordinals_[position] : position) - first_);
  }

  void Write(std::string_view text) {
    json_.String(text.data(), text.size());
    Mix(std::hash<std::string_view>()(text));
  }

  void Write(const Any& value) {
    if (value.type == ffi::kString || value.type == ffi::kSmallString) return Write(ffi::TextOf(value));
    if (value.type == ffi::kDataType) {
      const std::string_view name = kWrites ? NameOfDataType(value) : std::string_view();
      json_.String(name.data(), name.size());
      return Mix(static_cast<uint32_t>(value.integer));
    }
    value.type == ffi::kInt     ? json_.Int64(value.integer)
    : value.type == ffi::kBool  ? json_.Bool(value.integer != 0)
    : value.type == ffi::kFloat ? json_.Double(value.real)
                                : json_.Null();
    if (value.type <= ffi::kFloat) Mix(value.integer);
  }

  void Mix(uint64_t word) {
    digest_ = (digest_ + word + 1) * 0x9e3779b97f4a7c15;
    digest_ = (digest_ ^ digest_ >> 32) * 0xd6e8feb86659fd93;
    digest_ ^= digest_ >> 32;
  }

  rapidjson::StringBuffer text_;
  Writer json_{text_};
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
  return Copier<JsonWriter>().Copy(ffi::ViewOf(handle), version);
}

Digests DigestLive(void* handle, const std::string& version) {
  return Copier<NoWriter>().Copy(ffi::ViewOf(handle), version).digests;
}

}  // namespace tircheck::ir::graph
