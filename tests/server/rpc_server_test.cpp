// What a client other than onecc can do to the service. tests/e2e covers the rest.

#include "server/rpc_server.h"

#include <gmock/gmock.h>
#include <grpcpp/create_channel_posix.h>
#include <grpcpp/grpcpp.h>
#include <sys/socket.h>

#include "proto/oned/v1/daemon.grpc.pb.h"
#include "proto/oned/v1/protocol.h"
#include "server/access/gatekeeper.h"
#include "server/jobs/queued_jobs.h"
#include "server/serving/serving.h"
#include "tests/server/steps.h"
#include "tests/support/files.h"

namespace oned {
namespace {

using grpc::StatusCode;
using testing::ElementsAre;
using testing::HasSubstr;

class Client {
 public:
  Client(RpcServer& server, const Caller& caller, int protocol = v1::PROTOCOL_CURRENT)
      : protocol_(protocol) {
    int ends[2];
    EXPECT_EQ(socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0, ends), 0);
    server.serve(Descriptor(ends[0]), caller);
    jobs_ = v1::Jobs::NewStub(grpc::CreateInsecureChannelFromFd("oned", ends[1]));
  }

  bool lacks(const std::string& digest) {
    v1::Digests asked;
    v1::Digests missing;
    asked.add_digests(digest);
    EXPECT_TRUE(jobs_->FindMissingBlobs(context().get(), asked, &missing).ok());
    return !missing.digests().empty();
  }

  StatusCode upload(const std::string& data, const std::string& digest) {
    const auto call = context();
    v1::UploadBlobsResponse response;
    const auto stream = jobs_->UploadBlobs(call.get(), &response);
    v1::BlobChunk chunk;
    chunk.set_data(data);
    chunk.set_digest(digest);
    stream->WriteLast(chunk, {});
    return stream->Finish().error_code();
  }

  grpc::Status run(const v1::Step& step) {
    const auto call = context();
    v1::RunRequest request;
    *request.mutable_step() = step;
    const auto stream = jobs_->Run(call.get(), request);
    events.clear();
    for (v1::JobEvent event; stream->Read(&event);) events.push_back(event);
    return stream->Finish();
  }

  /// Of the latest job.
  std::vector<v1::JobEvent> events;

 private:
  std::unique_ptr<grpc::ClientContext> context() const {
    auto context = std::make_unique<grpc::ClientContext>();
    context->AddMetadata(v1::kProtocolMetadataKey, std::to_string(protocol_));
    return context;
  }

  int protocol_;
  std::unique_ptr<v1::Jobs::Stub> jobs_;
};

constexpr char kScript[] = "warn careful\ncopy output_path\n";

v1::Step inspect_folder_step(const std::string& path) {
  v1::Step step;
  step.set_command("inspect");
  v1::Input& input = *step.add_inputs();
  input.set_option("model");
  v1::Tree::File& file = *input.mutable_folder()->add_files();
  file.set_path(path);
  file.set_digest(digest_of(kScript));
  return step;
}

class Service : public testing::Test {
 protected:
  TemporaryFolder folder_;
  std::unique_ptr<Ledger> ledger_ = open_sqlite_ledger(folder_ / "jobs");
  Gatekeeper keeper_{{folder_ / "tokens", folder_ / "audit"}};
  BlobStore store_{folder_ / "store", {.bytes = 1 << 20}, ledger_.get()};
  WorkerPool workers_{SCRIPTED_ONED, folder_.path()};
  JobRunner jobs_{store_, workers_, {1, folder_.path()}};
  BackendSurvey survey_{{}, nullptr};
  Activity activity_{[] {}};
  Serving serving_{{activity_, store_, workers_, jobs_, keeper_.audit, nullptr, folder_ / "models"},
                   {}};
  StepCache cache_{*ledger_, store_, SCRIPTED_ONED};
  QueuedJobs queued_{*ledger_, store_, cache_, jobs_, activity_, {}};
  RpcServer server_{
      {activity_, store_, jobs_, folder_.path(), survey_, serving_, queued_, keeper_}};
  Client client_{server_, {"1000", Role::kCompile}};
};

TEST_F(Service, NumbersAJobsEventsFromAcceptanceToOutcome) {
  ASSERT_EQ(client_.upload(kScript, digest_of(kScript)), StatusCode::OK);
  ASSERT_TRUE(client_.run(import_step(kScript)).ok());
  std::vector<v1::JobEvent::EventCase> kinds;
  for (const v1::JobEvent& event : client_.events) {
    kinds.push_back(event.event_case());
    EXPECT_EQ(event.sequence(), kinds.size());
  }
  using enum v1::JobEvent::EventCase;
  ASSERT_THAT(kinds, ElementsAre(kAccepted, kLog, kArtifact, kArtifactData, kOutcome));
  EXPECT_EQ(client_.events[3].artifact_data(), kScript);
  EXPECT_EQ(client_.events[4].outcome().exit_status(), 0);
}

TEST_F(Service, KnowingADigestDoesNotOpenAnotherUsersBlob) {
  ASSERT_EQ(client_.upload(kScript, digest_of(kScript)), StatusCode::OK);
  Client other(server_, {"1001", Role::kCompile});
  EXPECT_FALSE(client_.lacks(digest_of(kScript)));
  EXPECT_TRUE(other.lacks(digest_of(kScript)));
  ASSERT_TRUE(other.run(import_step(kScript)).ok());
  EXPECT_THAT(other.events.back().outcome().message(), HasSubstr("does not have the content"));
}

TEST_F(Service, KeepsNothingOfAFalseOrUnfinishedUpload) {
  EXPECT_EQ(client_.upload("forged", digest_of(kScript)), StatusCode::DATA_LOSS);
  EXPECT_EQ(client_.upload(kScript, ""), StatusCode::DATA_LOSS);
  EXPECT_TRUE(client_.lacks(digest_of(kScript)));
  EXPECT_TRUE(client_.lacks(digest_of("forged")));
}

TEST_F(Service, RefusesMalformedSteps) {
  const auto changed = [](const auto& change) {
    v1::Step step = import_step(kScript);
    change(step);
    return step;
  };
  const std::vector<std::pair<v1::Step, std::string>> cases = {
      {changed([](v1::Step& it) { it.set_command("status"); }), "no step 'status'"},
      {changed([](v1::Step& it) { it.clear_inputs(); }), "--input_path is required"},
      {changed([](v1::Step& it) { it.MergeFrom(import_step(kScript)); }), "only one file"},
      {changed([](v1::Step& it) { it.mutable_inputs(0)->set_file("../x"); }), "malformed digest"},
      {changed([](v1::Step& it) { (*it.mutable_options())["output_path"] = "x"; }), "no setting"},
      {inspect_folder_step("../outside"), "not a path inside a folder"},
      {inspect_folder_step("/outside"), "not a path inside a folder"},
  };
  for (const auto& [step, message] : cases) {
    const grpc::Status status = client_.run(step);
    EXPECT_EQ(status.error_code(), StatusCode::INVALID_ARGUMENT) << message;
    EXPECT_THAT(status.error_message(), HasSubstr(message));
  }
}

TEST_F(Service, RefusesAClientOfAnotherProtocol) {
  const grpc::Status status =
      Client(server_, {"1000", Role::kCompile}, v1::PROTOCOL_CURRENT + 1).run(import_step(kScript));
  EXPECT_EQ(status.error_code(), StatusCode::FAILED_PRECONDITION);
  EXPECT_THAT(status.error_message(), HasSubstr("use a client of the same version"));
}

}  // namespace
}  // namespace oned
