#include "ir/graph/recorder.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <memory>
#include <memory_resource>
#include <unordered_map>

#include "ir/error.h"
#include "ir/limits.h"

namespace tircheck::ir::graph {
namespace {

using ffi::Any;
using ffi::Owned;

/// A level of the program may take an object, an array and a few wrappers.
constexpr int kDeepest = 8 * kMaxNesting;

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

class Recorder {
 public:
  explicit Recorder(Tape& tape) : tape_(tape) {}

  uint64_t Run(const Any& root) {
    tape_.Clear();
    Add(root);
    return digest_;
  }

 private:
  using Form = Tape::Form;
  using Sort = Tape::Sort;

  /// A field's value in place, or else the position of its node.
  struct Member {
    std::string_view name;
    Any value = {};
    int64_t position = -1;
  };

  /// An object with no more references than `own`, which are those on the way to it, cannot be met again.
  int64_t Add(const Any& value, uint32_t own = 0) {
    if (!value.is_object() && value.type != ffi::kNone) return AddPlain(value);
    const void* identity = value.is_object() ? value.object : nullptr;
    const bool is_shared = !identity || value.object->references() > own;
    if (const auto found = is_shared ? known_.find(identity) : known_.end(); found != known_.end())
      return found->second;
    if (++depth_ > kDeepest)
      throw Unsupported(fmt::format("a program that nests deeper than the limit of {}", kMaxNesting));
    const int64_t position = identity ? AddNew(value) : End(KindOf(ffi::kNone), Form::kObject, members_.size());
    --depth_;
    if (is_shared) known_.emplace(identity, position);
    return position;
  }

  int64_t AddNew(const Any& object) {
    const Kind& type = KindOf(object.type);
    const size_t first = members_.size();
    const auto add_item = [&](const Any& item, uint32_t own) {
      const int64_t position = Add(item, own);
      members_.push_back({{}, {}, position});
    };
    switch (object.type) {
      case ffi::kString:
        return AddPlain(object);
      case ffi::kTensor:
      case ffi::kModule:
        return End(type, Form::kObject, first);
      case ffi::kArray:
      case ffi::kList:
        for (const Any& item : ffi::ItemsOf(object)) add_item(item, 1);
        return End(type, Form::kList, first);
      case ffi::kMap:
      case ffi::kDict:
        for (const auto& [key, value] : ffi::EntriesOf(object)) {
          add_item(key, 0);
          add_item(value, 0);
        }
        return End(type, Form::kList, first);
      default:
        break;
    }
    if (const Owned form = ffi::SavedForm(object); form.type != ffi::kNone) return AddPlain(form, &type);
    for (const ffi::Field* field : type.fields) {
      const std::string_view name = field->name.view();
      Owned value = ffi::Get(object, *field);
      const bool is_in_place = field->static_type >= ffi::kNone && field->static_type <= ffi::kDataType;
      const Member member = is_in_place ? Member{name, value} : Member{name, {}, Add(value, 2)};
      members_.push_back(member);
      // If the getter made the object, no address in it may come up again as another's.
      if (value.is_object() && value.object->references() == 1) held_.push_back(std::move(value));
    }
    return End(type, Form::kObject, first, type.span ? AddSpan(ffi::Get(object, *type.span)) : -1);
  }

  /// Its file and line alone, or -1. It adds nothing to the digest.
  int64_t AddSpan(const Any& span) {
    if (!span.is_object()) return -1;
    if (KindOf(span.type).key == "ir.SequentialSpan") {
      const Owned spans = FieldNamed(span, "spans");
      return spans.type != ffi::kArray || ffi::ItemsOf(spans).empty() ? -1 : AddSpan(ffi::ItemsOf(spans).back());
    }
    const Owned source = FieldNamed(span, "source_name");
    if (!source.is_object()) return -1;
    const auto end = [&](const Any& object, Form form) {
      ordinals_.push_back(counted_);
      return tape_.End(KindOf(object.type).key, form);
    };
    const auto [file, is_new] = files_.try_emplace(source.object);
    if (is_new) {
      tape_.AddText({}, ffi::TextOf(FieldNamed(source, "name")));
      file->second = end(source, Form::kPlain);
    }
    tape_.Add("source_name", Sort::kNode, file->second);
    tape_.Add("line", Sort::kInt, FieldNamed(span, "line").integer);
    return end(span, Form::kObject);
  }

  int64_t AddPlain(const Any& value, const Kind* type = nullptr) {
    members_.push_back({{}, value});
    return End(type ? *type : KindOf(value.type == ffi::kSmallString ? ffi::kString : value.type), Form::kPlain,
               members_.size() - 1);
  }

  /// Makes a node of the members from `first` on.
  int64_t End(const Kind& type, Form form, size_t first, int64_t span = -1) {
    Mix(type.hash);
    for (const Member& member : std::span(members_).subspan(first)) {
      if (member.position < 0) {
        Write(member.name, member.value);
      } else {
        tape_.Add(member.name, Sort::kNode, member.position);
        Mix(ordinals_[member.position]);
      }
    }
    members_.resize(first);
    if (span >= 0) tape_.Add("span", Sort::kNode, span);
    ordinals_.push_back(counted_++);
    return tape_.End(type.key, form);
  }

  void Write(std::string_view key, const Any& value) {
    if (value.type == ffi::kString || value.type == ffi::kSmallString) {
      tape_.AddText(key, ffi::TextOf(value));
      return Mix(std::hash<std::string_view>()(ffi::TextOf(value)));
    }
    if (value.type == ffi::kDataType) {
      tape_.AddText(key, NameOfDataType(value));
      return Mix(static_cast<uint32_t>(value.integer));
    }
    tape_.Add(key,
              value.type == ffi::kInt     ? Sort::kInt
              : value.type == ffi::kBool  ? Sort::kBool
              : value.type == ffi::kFloat ? Sort::kFloat
                                          : Sort::kNull,
              value.integer);
    if (value.type <= ffi::kFloat) Mix(value.integer);
  }

  void Mix(uint64_t word) {
    digest_ = (digest_ + word + 1) * 0x9e3779b97f4a7c15;
    digest_ = (digest_ ^ digest_ >> 32) * 0xd6e8feb86659fd93;
    digest_ ^= digest_ >> 32;
  }

  Tape& tape_;
  /// Enough for a small function.
  std::array<std::byte, 1 << 16> room_;
  std::pmr::monotonic_buffer_resource arena_{room_.data(), room_.size()};
  std::pmr::unordered_map<const void*, int64_t> known_{509, &arena_};
  std::pmr::unordered_map<const void*, int64_t> files_{&arena_};
  /// Of the objects that are open, innermost last.
  std::pmr::vector<Member> members_{&arena_};
  std::vector<Owned> held_;
  /// The nodes that the digest counts, and how many of them come before each position.
  int32_t counted_ = 0;
  std::pmr::vector<int32_t> ordinals_{&arena_};
  uint64_t digest_ = 0;
  int depth_ = 0;
};

}  // namespace

uint64_t Record(const ffi::Any& root, Tape& tape) { return Recorder(tape).Run(root); }

ffi::Owned FieldNamed(const ffi::Any& object, std::string_view name) {
  for (const ffi::Field* field : KindOf(object.type).fields) {
    if (field->name.view() == name) return ffi::Get(object, *field);
  }
  throw Unsupported(fmt::format("an {} without {}", ffi::InfoOf(object.type).key.view(), name));
}

}  // namespace tircheck::ir::graph
