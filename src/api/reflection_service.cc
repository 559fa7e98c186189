// gRPC's server reflection, which lets grpcurl work without our .proto files.
#include <google/protobuf/descriptor.pb.h>

#include "api/handler.h"
#include "api/methods.h"
#include "standard/reflection_v1alpha.pb.h"

namespace watchkv::api {
namespace {

using google::protobuf::FileDescriptor;
using Request = grpc::reflection::v1::ServerReflectionRequest;
using Response = grpc::reflection::v1::ServerReflectionResponse;

// The file first, then all that it imports.
void AddFile(const FileDescriptor* file, std::vector<const FileDescriptor*>& files) {
  if (std::ranges::count(files, file) > 0) return;
  files.push_back(file);
  for (int i = 0; i < file->dependency_count(); ++i) AddFile(file->dependency(i), files);
}

void SetNotFound(Response& response) {
  response.mutable_error_response()->set_error_code(static_cast<int>(absl::StatusCode::kNotFound));
  response.mutable_error_response()->set_error_message("not found");
}

void SetFile(const FileDescriptor* found, Response& response) {
  if (!found) return SetNotFound(response);
  std::vector<const FileDescriptor*> files;
  AddFile(found, files);
  for (const FileDescriptor* file : files) {
    google::protobuf::FileDescriptorProto proto;
    file->CopyTo(&proto);
    file->CopyJsonNameTo(&proto);
    proto.SerializeToString(
        response.mutable_file_descriptor_response()->add_file_descriptor_proto());
  }
}

Response Reflect(const Request& request) {
  const auto& pool = *google::protobuf::DescriptorPool::generated_pool();
  Response response;
  response.set_valid_host(request.host());
  *response.mutable_original_request() = request;
  if (request.has_list_services()) {
    for (const std::string& service : AllServices()) {
      response.mutable_list_services_response()->add_service()->set_name(service);
    }
  } else if (request.has_file_by_filename()) {
    SetFile(pool.FindFileByName(request.file_by_filename()), response);
  } else if (request.has_file_containing_symbol()) {
    // A method's file is loaded, and so can be found, only once its service has been asked for.
    for (const std::string& service : AllServices()) pool.FindServiceByName(service);
    SetFile(pool.FindFileContainingSymbol(request.file_containing_symbol()), response);
  } else if (pool.FindMessageTypeByName(request.all_extension_numbers_of_type())) {
    // None of our messages has extensions.
    response.mutable_all_extension_numbers_response()->set_base_type_name(
        request.all_extension_numbers_of_type());
  } else {
    SetNotFound(response);
  }
  return response;
}

class ReflectionHandler final : public Handler<Request> {
 public:
  using Handler::Handler;

  void OnHalfClose() override { call_.Finish(absl::OkStatus()); }
  void OnWritable() override { call_.ResumeReading(); }
  void OnDrain() override { Fail(Refuse(Refusal::kStopping)); }

 private:
  Freshness FreshnessOf(const Request&) const override { return Freshness::kAsItIs; }

  void OnRequest(Request request, std::string_view) override {
    call_.Send(Reflect(request).SerializeAsString());
    if (!call_.writable()) call_.PauseReading();
  }
};

// That file defines no message, so nothing else would make the linker keep its descriptor.
[[gnu::used]] const auto* const kKeepV1Alpha =
    &descriptor_table_standard_2freflection_5fv1alpha_2eproto;

}  // namespace

std::vector<Method> ReflectionMethods() {
  constexpr std::string_view kMethod = "ServerReflectionInfo";
  return {
      Method::Of<ReflectionHandler, Anyone>("grpc.reflection.v1.ServerReflection", kMethod),
      Method::Of<ReflectionHandler, Anyone>("grpc.reflection.v1alpha.ServerReflection", kMethod)};
}

}  // namespace watchkv::api
