#include "ir/graph/live.h"

#include <algorithm>

#include "ir/error.h"
#include "ir/graph/importer.h"
#include "ir/graph/recorder.h"
#include "ir/read.h"

namespace tircheck::ir::graph {

LiveCopy::LiveCopy(void* handle, std::string version, const LiveCopy* earlier) : version_(std::move(version)) {
  const auto type_of = [](const ffi::Any& object) { return ffi::InfoOf(object.type).key.view(); };
  const auto name_of = [](const std::shared_ptr<const Part>& part) -> const std::string& { return part->name; };
  const ffi::Any root = ffi::ViewOf(handle);
  Tape scratch;
  if (type_of(root) != "ir.IRModule") {
    Record(root, scratch);
    parts_.push_back(std::make_shared<const Part>("", std::move(scratch)));
    return;
  }
  module_type_ = type_of(root);
  if (earlier && earlier->version_ != version_) earlier = nullptr;
  for (const auto& [key, function] : ffi::EntriesOf(FieldNamed(root, "functions"))) {
    name_type_ = type_of(key);
    const std::string name(ffi::TextOf(FieldNamed(key, "name_hint")));
    if (!type_of(function).ends_with(".PrimFunc")) {
      other_types_[name] = type_of(function);
      try {
        digests_.others[name] = Record(function, scratch);
      } catch (const Unsupported&) {
        // Nothing depends on it but a line of the summary, so it is taken to stay as it is.
        digests_.others[name] = 0;
      }
      continue;
    }
    const uint64_t digest = digests_.prim_funcs[name] = Record(function, scratch);
    const bool is_known =
        earlier && earlier->digests_.prim_funcs.contains(name) && earlier->digests_.prim_funcs.at(name) == digest;
    parts_.push_back(is_known ? *std::ranges::lower_bound(earlier->parts_, name, {}, name_of)
                              : std::make_shared<const Part>(name, scratch));
  }
  std::ranges::sort(parts_, {}, name_of);
  digests_.context = Record(FieldNamed(root, "attrs"), attrs_) ^ std::hash<std::string>()(version_);
}

Tape LiveCopy::Frame(bool has_functions) const {
  using enum Tape::Form;
  using enum Tape::Sort;
  Tape frame = attrs_;
  std::vector<int64_t> entries;
  const auto add = [&](const std::string& name, int64_t function) {
    frame.AddText({}, name);
    frame.Add("name_hint", kNode, frame.End("ffi.String", kPlain));
    entries.insert(entries.end(), {frame.End(name_type_, kObject), function});
  };
  // Their roots lie before the frame's first node.
  int64_t root = -1;
  for (size_t i = has_functions ? parts_.size() : 0; i-- > 0; root -= parts_[i]->tape.size())
    add(parts_[i]->name, root);
  for (const auto& [name, type] : other_types_) {
    if (has_functions) add(name, frame.End(type, kObject));
  }
  for (const int64_t entry : entries) frame.Add({}, kNode, entry);
  frame.Add("functions", kNode, frame.End("ffi.Map", kList));
  frame.Add("attrs", kNode, attrs_.size() - 1);
  frame.End(module_type_, kObject);
  return frame;
}

std::string LiveCopy::ToJson() const {
  std::vector<const Tape*> tapes;
  for (const auto& part : parts_) tapes.push_back(&part->tape);
  const Tape frame = module_type_.empty() ? Tape() : Frame(true);
  tapes.push_back(&frame);
  return Tape::ToJson(tapes, version_);
}

void LiveCopy::Prepare(size_t function, const std::string& source) const {
  const Part& part = *parts_[function];
  const std::scoped_lock lock(part.mutex);
  if (part.function) return;
  part.function = std::move(Import(part.tape.ToGraph(source, version_)).functions[0]);
  part.function->name = part.name;
}

Module LiveCopy::Read(const std::string& source) const {
  Module module = Import(Frame(false).ToGraph(source, version_));
  for (size_t i = 0; i < parts_.size(); ++i) {
    Prepare(i, source);
    module.functions.push_back(*parts_[i]->function);
    module.fixes_vscale |= MentionsVscale(parts_[i]->tape.texts());
  }
  return module;
}

}  // namespace tircheck::ir::graph
