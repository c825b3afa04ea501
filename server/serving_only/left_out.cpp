// These are the only ways into the importers, HDF5 and the farm. With them defined here, the linker
// takes none of those from our libraries.

#include "core/base/error.h"
#include "core/formats/model_format.h"
#include "core/formats/zip.h"
#include "core/pipeline/hdf5_tensors.h"
#include "core/pipeline/importers.h"
#include "server/jobs/ledger.h"

namespace oned {

constexpr char kNoImporters[] = "this oned is built for serving only, and has no importers";
constexpr char kNoHdf5[] = "this oned is built for serving only, and has no HDF5";

const Importer* find_importer(const ImportRequest& request) {
  if (!request.bytes.empty() && !is_zip(request.bytes))
    with_context(kNoImporters, [&] { model_format(request.bytes); });
  return nullptr;
}

Model import_with(const Importer&, const ImportRequest&) { fail(kNoImporters); }

std::vector<Tensor> read_hdf5_inputs(const InputFile&, std::span<const ValueInfo>, Stacked,
                                     Reporter&) {
  fail(kNoHdf5);
}

std::vector<Tensor> read_test_tensors(const Bytes&, std::span<const ValueInfo>) { fail(kNoHdf5); }

void write_test_tensors(const std::filesystem::path&, std::span<const Tensor>) { fail(kNoHdf5); }

std::unique_ptr<Ledger> open_nats_ledger(const NatsSettings&) {
  fail_as(ErrorKind::kUsage, "this oned is built for serving only, and cannot join a farm");
}

}  // namespace oned
