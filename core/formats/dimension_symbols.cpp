#include "core/formats/dimension_symbols.h"

#include "core/formats/flat.h"
#include "proto/models/dimension_symbols_generated.h"

namespace oned {

constexpr uint32_t kVersion = 1;

Bytes encode_symbols(const Model& model) {
  flat::Builder builder;
  std::vector<flat::Offset<symbols::Symbol>> all;
  for (uint32_t subgraph = 0; subgraph < model.graphs.size(); ++subgraph) {
    uint32_t tensor = 0;
    for (const Value& value : model.graphs[subgraph].values()) {
      for (int axis = 0; axis < value.shape().rank(); ++axis) {
        if (value.shape()[axis].name().empty()) continue;
        const auto tensor_name = builder.CreateString(value.name);
        const auto name = builder.CreateSharedString(value.shape()[axis].name());
        all.push_back(symbols::CreateSymbol(builder, subgraph, tensor, tensor_name, axis, name));
      }
      ++tensor;
    }
  }
  if (all.empty()) return {};
  symbols::FinishSymbolsBuffer(builder, symbols::CreateSymbolsDirect(builder, kVersion, &all));
  return Bytes::of(std::span(builder.GetBufferPointer(), builder.GetSize()));
}

void restore_symbols(const Bytes& entry, std::vector<std::vector<ValueInfo>>& tensors) {
  const Bytes aligned = Bytes::copy_of(entry.span());
  flatbuffers::Verifier verifier = flat::verifier_of(aligned);
  require(symbols::VerifySymbolsBuffer(verifier), "metadata '", kSymbolsEntry, "' is corrupt");
  const symbols::Symbols& root = *symbols::GetSymbols(aligned.data());
  if (root.version() != kVersion) return;
  for (const symbols::Symbol* symbol : *root.symbols()) {
    if (symbol->subgraph() >= tensors.size()) continue;
    if (symbol->tensor() >= tensors[symbol->subgraph()].size()) continue;
    ValueInfo& value = tensors[symbol->subgraph()][symbol->tensor()];
    if (value.name != symbol->tensor_name()->string_view()) continue;
    if (std::cmp_greater_equal(symbol->axis(), value.type.shape.rank())) continue;
    Dim& dim = value.type.shape[static_cast<int>(symbol->axis())];
    if (!dim.is_known()) dim = Dim::symbol(symbol->name()->str());
  }
}

}  // namespace oned
