// These are the only ways into the importers and the farm. With them defined here, the linker takes
// neither from our libraries, nor HDF5 and NATS.

#include "core/base/error.h"
#include "core/formats/model_format.h"
#include "core/formats/zip.h"
#include "core/pipeline/importers.h"
#include "server/jobs/ledger.h"

namespace oned {

constexpr char kNoImporters[] = "this oned is built for serving only, and has no importers";

const Importer* find_importer(const ImportRequest& request) {
  if (!request.bytes.empty() && !is_zip(request.bytes))
    with_context(kNoImporters, [&] { model_format(request.bytes); });
  return nullptr;
}

Model import_with(const Importer&, const ImportRequest&) { fail(kNoImporters); }

std::unique_ptr<Ledger> open_nats_ledger(const NatsSettings&) {
  fail_as(ErrorKind::kUsage, "this oned is built for serving only, and cannot join a farm");
}

}  // namespace oned
